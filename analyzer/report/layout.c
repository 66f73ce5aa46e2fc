#include "report/layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

static char *printable_format(const char *format, va_list arguments)
{
    char *raw = NULL;
    if (vasprintf(&raw, format, arguments) < 0)
        raw = NULL;
    char *safe = printable(checked(raw));
    free(raw);
    return safe;
}

void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = printable_format(format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    while (length && line[length - 1] == ' ')
        length--;
    fprintf(out, "%.*s\n", (int)length, line);
    free(line);
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void print_paragraph(FILE *out, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = printable_format(format, arguments);
    va_end(arguments);
    int indent = text_width(label);
    int column = indent;
    fputs(label, out);
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (column > indent && column + 1 + text_width(word) > LINE_WIDTH) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        fprintf(out, "%s%s", column > indent ? " " : "", word);
        column += (column > indent) + text_width(word);
    }
    fputc('\n', out);
    free(text);
}

phrase site_phrase(const json_t *described)
{
    const char *function = text_of(described, "function");
    phrase place = frame_phrase(&(frame){.file = (char *)text_of(described, "file"),
                                         .line = (int)number_of(described, "line"),
                                         .module = text_of(described, "module"),
                                         .offset = number_of(described, "offset")});
    if (!place.text[0])
        return phrase_of("%s, with no call stack", text_of(described, "api"));
    return function && strcmp(function, place.text) != 0
               ? phrase_of("%s in %.150s()", place.text, function)
               : place;
}

phrase counted(int64_t count, const char *one, const char *many)
{
    return phrase_of("%" PRId64 " %s", count, count == 1 ? one : many);
}

int percent(int64_t part, int64_t whole)
{
    return whole > 0 ? (int)lround(MIN(100.0 * (double)part / (double)whole, 1e6)) : 0;
}
