#include "result/summary/choices.h"

#include "base/text_buffer.h"

#include <inttypes.h>

static void put_time(FILE *out, const char *option, nanos time)
{
    if (!time)
        return;
    const nanos second = MILLISECONDS(1000);
    nanos fraction = time % second;
    int digits = 9;
    for (; digits > 1 && fraction % 10 == 0; digits--)
        fraction /= 10;
    fprintf(out, " --%s %" PRId64 ".%0*" PRId64 "s", option, time / second, digits, fraction);
}

static char *without_first_space(text_buffer *buffer)
{
    char *text = text_buffer_close(buffer);
    if (*text)
        memmove(text, text + 1, strlen(text));
    return text;
}

static char *spell_scope(const scope_request *scope)
{
    text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    if (scope->range)
        fprintf(out, " --range '%s'", scope->range);
    put_time(out, "from", scope->from);
    put_time(out, "to", scope->to);
    /* Beside the others it changes nothing. */
    if (scope->whole && !scope->range && !scope->from && !scope->to)
        fputs(" --whole", out);
    return without_first_space(&buffer);
}

static char *spell_border(const code_border *border)
{
    text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    EACH (glob, border->mine)
        fprintf(out, " --mine '%s'", *glob);
    EACH (glob, border->library)
        fprintf(out, " --library '%s'", *glob);
    return without_first_space(&buffer);
}

summary_choices summary_choices_of(const analysis_options *options)
{
    return (summary_choices){spell_scope(&options->scope), spell_border(&options->border),
                             options->most_rows
                                 ? format_string("--max-rows %" PRId64, options->most_rows)
                                 : copy_string("")};
}

void summary_choices_free(summary_choices *choices)
{
    free(choices->scope);
    free(choices->border);
    free(choices->rows);
}

static char *objection(const char *made, const char *asked)
{
    if (!*asked || !strcmp(made, asked))
        return NULL;
    return format_string("a summary holds one analysis, and this one was made %s%s%s%s; give the "
                         "trace instead, or summarize it with %s",
                         *made ? "with " : "", made, *made ? ", not with " : "without ", asked,
                         asked);
}

char *summary_choices_conflict(const summary_choices *made, const process_result *process,
                               const analysis_options *options)
{
    summary_choices asked = summary_choices_of(options);
    bool has_the_whole = !process->scope && !strcmp(asked.scope, "--whole");
    char *problem = has_the_whole ? NULL : objection(made->scope, asked.scope);
    problem = problem ? problem : objection(made->border, asked.border);
    if (!problem && process->analysed_calls < process->calls)
        problem = objection(made->rows, asked.rows);
    summary_choices_free(&asked);
    return problem;
}
