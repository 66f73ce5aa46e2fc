/* The reader of summaries, the merge, and the reports on what it accepts. */
#include "fuzz.h"

#include "formats/report.h"
#include "result/summary/save.h"

#include <glob.h>

/* Summaries are not kept in the tree, since they change with every rule. */
static char *make_seeds(void)
{
    char *folder = scratch_path("");
    glob_t found;
    require(!glob(SOURCE_FOLDER "/tests/fixtures/[a-i]*-broken.db", 0, NULL, &found),
            "there are recordings");
    source_list sources = sources_find(found.gl_pathv, found.gl_pathc);
    require(summaries_save_in(folder, &sources, &(analysis_options){0}) == sources.count,
            "each recording has a summary");
    sources_free(&sources);
    globfree(&found);
    free(folder);
    return scratch_path("*.summary");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *seeds;
    seeds = seeds ? seeds : make_seeds();
    fuzz_input in = {data, size};
    uint8_t choices = (uint8_t)take_bytes(&in, 1);
    char *path = scratch_path("edited");
    write_edited_seed(path, seeds, &in);
    /* Only the choices that a summary can honour. */
    require(analyse_trace(path, choices & 7) || size > 2, "a seed without edits is accepted");
    free(path);
    return 0;
}
