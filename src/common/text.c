#include "common/text.h"

#include "common/memory.h"

#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>
#include <wchar.h>

static short_text scaled(double value, double step, const char *const *units, size_t unit_count)
{
    size_t unit = 0;
    for (; unit + 1 < unit_count && (value >= step - 0.5 || value <= -step); unit++)
        value /= step;
    short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit && value < 9.95 && value > -9.95,
             value, units[unit]);
    return result;
}

short_text duration_text(int64_t nanoseconds)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    return scaled((double)nanoseconds, 1000, units, COUNT_OF(units));
}

short_text bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled((double)bytes, 1024, units, COUNT_OF(units));
}

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool is_control(wchar_t character)
{
    bool reorders_text = (character >= 0x2028 && character <= 0x202e) ||
                         (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || character > 0x10ffff ||
           reorders_text;
}

char *printable(const char *text)
{
    static once_flag once = ONCE_FLAG_INIT;
    if (!text)
        return NULL;
    call_once(&once, open_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    size_t left = strlen(text);
    char *result = NEW_ARRAY(char, left * 4 + 1);
    for (char *out = result; left;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, left, &(mbstate_t){0});
        if (length > left || is_control(character)) {
            length = 1;
            out += sprintf(out, "\\x%02x", (unsigned char)*text);
        } else {
            out = mempcpy(out, text, length);
        }
        text += length;
        left -= length;
    }
    uselocale(previous);
    return result;
}

char *short_function_name(const char *demangled)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *name = NEW_ARRAY(char, strlen(demangled) + 1);
    size_t length = 0;
    int depth = 0;
    for (const char *at = demangled; *at; at++) {
        if (!strncmp(at, anonymous, sizeof anonymous - 1)) {
            at += sizeof anonymous - 2;
        } else if (!depth && !strncmp(at, "operator", 8) && strchr("()<>[=+-*/! ", at[8])) {
            memcpy(name + length, at, 8);
            length += 8;
            break;
        } else if (strchr("<({[", *at)) {
            depth++;
        } else if (strchr(">)}]", *at)) {
            depth--;
        } else if (!depth && *at == ' ') {
            if (!strncmp(at, " const", 6) || at[1] == '[' || at[1] == '&')
                break;
            length = 0; /* what came before was the return type */
        } else if (!depth && !(*at == ':' && length >= 2 && !memcmp(name + length - 2, "::", 2))) {
            name[length++] = *at;
        }
    }
    if (!length)
        length = strlen(memcpy(name, demangled, strlen(demangled) + 1));
    name[length] = '\0';
    return name;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
