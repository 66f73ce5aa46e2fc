/* `try --save`: which fixes go into the file. */
#include "commands/trying/experiment.h"

#include "base/complain.h"
#include "base/output_file.h"
#include "base/string_list.h"
#include "base/text_buffer.h"
#include "commands/applying/fix_file.h"
#include "commands/applying/stamp.h"
#include "formats/text/trials.h"
#include "formats/wording.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

/* Whether the trial ran with the fixes of all the proven ones, and was proven itself. */
static bool vouches_for_all(const experiment *e, const trials_result *tried, size_t index)
{
    bool covers = tried->trials.items[index].proven;
    for (size_t i = 0; i < e->trials.count; i++)
        covers &= !tried->trials.items[i].proven ||
                  trial_covers(&e->trials.items[index], &e->trials.items[i]);
    return covers;
}

/* Several fixes are saved only if they were run together, and did as well as the best alone. They
 * are saved as one if they gain only as one. */
static index_list choose(const experiment *e, const trials_result *tried)
{
    const trial_result *results = tried->trials.items, *best = NULL, *all = NULL;
    index_list alone = {0};
    nanos sum = 0;
    for (uint32_t i = 0; i < tried->trials.count; i++) {
        if (vouches_for_all(e, tried, i)) {
            all = &results[i];
        } else if (results[i].proven) {
            PUSH(alone, i);
            sum += results[i].measured + results[i].spread;
            best = !best || results[i].measured > best->measured ? &results[i] : best;
        }
    }
    bool all_is_good =
        all && (!best || all->measured + all->spread >= best->measured - best->spread);
    if (all_is_good && all->is_together && best && all->measured - all->spread <= sum)
        return alone;
    if (!all_is_good && alone.count > 1)
        complain("saving only the best fix, since the fixes were not proven together");
    alone.count = 0;
    if (all || best)
        PUSH(alone, (uint32_t)((all_is_good ? all : best) - results));
    return alone;
}

/* NULL after a complaint. A digest is taken only now, so the file must be older than the trace. */
static char *stamp_of(const experiment *e, const char *name, const code_place *file)
{
    if (file->build_id)
        return format_string(BUILD_ID_STAMP "%s", file->build_id);
    struct stat status;
    char *stamp = digest_stamp(file->path);
    if (!stamp || stat(file->path, &status))
        complain("not saving %s: cannot read %s: %s", name, file->path, strerror(errno));
    else if (status.st_ctime > e->began && status.st_ctime <= time(NULL))
        complain("not saving %s: %s changed during the trials", name, file->path);
    else
        return stamp;
    free(stamp);
    return NULL;
}

static bool write_fix(FILE *out, const experiment *e, const char *name, const fix *saved,
                      const string_list *comments)
{
    string_list stamps = {0};
    bool has_all = true;
    for (size_t i = 0; has_all && i < saved->files.count; i++) {
        PUSH(stamps, stamp_of(e, name, &saved->files.items[i]));
        has_all = LAST(stamps);
    }
    if (has_all) {
        fputc('\n', out);
        EACH (comment, *comments)
            fix_file_write_comment(out, *comment);
        fix_file_write_fix(out, name, saved, stamps.items);
    }
    FREE_STRINGS(stamps);
    return has_all;
}

static bool write_trial(FILE *out, const experiment *e, const trial *t, const trial_result *result)
{
    const finding_result *findings = e->run.findings.items;
    string_list comments = {0};
    EACH (index, t->findings)
        PUSH(comments, format_string("%s at %s", findings[*index].rule,
                                     cause_phrase(&findings[*index]).text));
    PUSH(comments,
         format_string("gained %s", measured_phrase(result->measured, result->spread).text));
    const char *name = t->is_together ? "together" : findings[t->findings.items[0]].id;
    bool written = write_fix(out, e, name, &t->remedy, &comments);
    FREE_STRINGS(comments);
    return written;
}

static void write_kernels(FILE *out, const experiment *e)
{
    bool says_anything = false;
    EACH (each, e->fixes.kernels.arguments)
        says_anything |= argument_says_anything(each);
    char *comment = "What the kernels do with their pointers. Without it, the fixes gain less.";
    if (says_anything)
        write_fix(out, e, "kernels", &e->fixes.kernels, &(string_list){&comment, 1, 1});
}

bool save_proven_fixes(const experiment *e, const trials_result *tried, const char *path)
{
    text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    fix_file_write_head(out, e->runner.argv);
    index_list chosen = choose(e, tried);
    /* As in the verdict, each finding is one fix, though several may be saved as one. */
    bool *is_saved = NEW_ARRAY(bool, e->run.findings.count + 1);
    int64_t count = 0;
    bool with_arguments = false;
    EACH (index, chosen) {
        const trial *t = &e->trials.items[*index];
        if (!write_trial(out, e, t, &tried->trials.items[*index]))
            continue;
        with_arguments |= needs_arguments(e, &t->remedy);
        EACH (member, t->findings) {
            count += !is_saved[*member];
            is_saved[*member] = true;
        }
    }
    free(is_saved);
    if (with_arguments)
        write_kernels(out, e);
    char *text = text_buffer_close(&buffer);
    bool written = !count || write_output(path, text);
    if (!count)
        complain("no proven fix to save, so %s is not written", path);
    else if (written)
        complain("saved %s; use 'cuwhy run --apply %s'", count_phrase(count, "fix", "fixes").text,
                 path);
    if (written && with_arguments && fix_rests_on_sizes(&e->fixes.kernels))
        complain("the whole gain may need the sizes of these trials; see '" SAME_SIZES_WORD
                 "' in %s",
                 path);
    free(text);
    free(chosen.items);
    return written;
}
