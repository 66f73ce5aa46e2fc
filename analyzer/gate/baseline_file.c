/* Reads a baseline, and brings its text up to date without touching what people wrote in it. */
#include "gate/gate.h"

#include "cli/complain.h"
#include "common/text.h"
#include "gate/catalog.h"
#include "gate/source_path.h"

#include <errno.h>
#include <string.h>

static const char introduction[] =
    "# Findings that 'cuwhy check' accepts, one entry to a line:\n"
    "#   RULE [file=GLOB] [function=GLOB] [library=GLOB] [module=GLOB] [api=GLOB] [count=N]\n"
    "# count is how many source lines may have the finding; without it, any number may.\n"
    "# --write-baseline keeps comments, and entries that have no count.\n";

bool load_baseline(entry_list *entries, const char *path, char **text)
{
    FILE *file = fopen(path, "re");
    /* One byte more than the limit shows that a file is past it. */
    char *bytes = NEW_ARRAY(char, BASELINE_LARGEST_FILE + 2);
    size_t length = file ? fread(bytes, 1, BASELINE_LARGEST_FILE + 1, file) : 0;
    char *problem = !file || ferror(file)
                        ? format_string("cannot read %s: %s", path, strerror(errno))
                        : parse_baseline(entries, path, bytes, length);
    bool loaded = !problem;
    if (problem)
        complain("%s", problem);
    if (file)
        fclose(file);
    if (text)
        *text = copy_string(bytes);
    free(problem);
    free(bytes);
    return loaded;
}

/* Only what is the same in every run: the API and the library are those of a line's costliest call,
 * and so is the place of a finding that covers a whole process. */
static void choose_stable_names(const hazard *h, const char *names[FIELD_COUNT])
{
    names[FIELD_RULE] = h->names[FIELD_RULE];
    if (rule_named(names[FIELD_RULE])->grouping == BY_PROCESS)
        return;
    names[FIELD_FUNCTION] = h->names[FIELD_FUNCTION];
    if (h->file)
        names[FIELD_FILE] =
            path_in_checkout(h->file) ? path_in_checkout(h->file) : base_name(h->file);
    else if (h->names[FIELD_MODULE])
        names[FIELD_MODULE] = base_name(h->names[FIELD_MODULE]);
    else
        names[FIELD_API] = h->names[FIELD_API];
}

typedef struct {
    const char *names[FIELD_COUNT];
} new_entry;

static int by_place(const void *left, const void *right)
{
    static const baseline_field keys[] = {FIELD_FILE, FIELD_MODULE, FIELD_FUNCTION, FIELD_RULE,
                                          FIELD_API};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(keys); i++) {
        const char *a = ((const new_entry *)left)->names[keys[i]];
        const char *b = ((const new_entry *)right)->names[keys[i]];
        order = strcmp(a ? a : "", b ? b : "");
    }
    return order;
}

static void write_new_entries(FILE *out, const gate *g, const char *path, const char *line_end)
{
    VECTOR(new_entry) added = {0};
    EACH (h, g->hazards) {
        if (h->accepted_by || !belongs_in_baseline(&g->policy, h->names[FIELD_RULE], h->level) ||
            (h->outgrown && h->outgrown->path == path))
            continue;
        PUSH(added, (new_entry){{0}});
        choose_stable_names(h, LAST(added).names);
    }
    SORT(added, by_place);
    size_t count = 0;
    EACH (item, added) {
        count++;
        if (item < &LAST(added) && !by_place(item, item + 1))
            continue;
        write_baseline_entry(out, item->names, count);
        fputs(line_end, out);
        count = 0;
    }
    free(added.items);
}

static void write_old_text(FILE *out, const gate *g, const char *path, const char *old)
{
    size_t copied = 0;
    EACH (entry, g->entries) {
        if (entry->path != path || !entry->allowed || !(entry->excess || is_stale(g, entry)))
            continue;
        size_t found = entry->accepted + entry->excess;
        text_span replaced = found ? entry->count_digits : entry->whole_line;
        fwrite(old + copied, 1, replaced.start - copied, out);
        if (found)
            fprintf(out, "%zu", found);
        copied = replaced.end;
    }
    fputs(old + copied, out);
}

char *updated_baseline(const gate *g, const char *path, const char *old)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = checked(open_memstream(&text, &length));
    const char *line_end = old && strstr(old, "\r\n") ? "\r\n" : "\n";
    if (old)
        write_old_text(out, g, path, old);
    else
        fprintf(out, BASELINE_MAGIC " %d\n%s\n", BASELINE_VERSION, introduction);
    fflush(out);
    if (length && text[length - 1] != '\n')
        fputs(line_end, out);
    write_new_entries(out, g, path, line_end);
    fclose(out);
    return checked(text);
}
