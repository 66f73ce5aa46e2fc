/* The tracer's settings. Each is an environment variable, and an option of `cuwhy run`. */
#ifndef CUWHY_SETTINGS_H
#define CUWHY_SETTINGS_H

#define SETTING_OUTPUT "CUWHY_OUTPUT"     /* a file name with %p, %h, %n, %q{VAR} and %% */
#define SETTING_CUPTI "CUWHY_CUPTI"       /* the path of libcupti, or a word for off */
#define SETTING_WARNINGS "CUWHY_WARNINGS" /* off: no live warnings */
#define SETTING_STACKS "CUWHY_STACKS"     /* off: no call stacks */
#define SETTING_SAMPLES "CUWHY_SAMPLES"   /* off: no samples of the host */
#define SETTING_MINE "CUWHY_MINE"         /* globs, separated by colons: the user's code */
#define SETTING_LIBRARY "CUWHY_LIBRARY"   /* the same: not the user's code */
#define SETTING_DELAY "CUWHY_DELAY"       /* a time from CUDA's start to the recording's */
#define SETTING_DURATION "CUWHY_DURATION" /* a time from then to its end */
#define SETTING_MAX_SIZE "CUWHY_MAX_SIZE" /* the size at which a trace takes no more calls */
/* on: record only after cudaProfilerStart; off: ignore that call and cudaProfilerStop */
#define SETTING_PROFILER_API "CUWHY_PROFILER_API"
/* on: see the host's touches of pinned memory by page protection; none: do not check uploads */
#define SETTING_WATCH_HOST "CUWHY_WATCH_HOST"

#define TIME_EXAMPLES "a time such as 1.5, 500ms, 2s or 3m"
#define SIZE_EXAMPLES "a size of 1M or more, such as 500M or 2G"

#define DEFAULT_OUTPUT "cuwhy-%n-%p.db"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

static inline bool setting_is_off(const char *variable)
{
    const char *value = getenv(variable);
    return value && (!strcasecmp(value, "0") || !strcasecmp(value, "off") ||
                     !strcasecmp(value, "no") || !strcasecmp(value, "false"));
}

static inline bool setting_is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && (!strcasecmp(value, "1") || !strcasecmp(value, "on") ||
                     !strcasecmp(value, "yes") || !strcasecmp(value, "true"));
}

typedef struct {
    const char *suffix;
    double factor;
} setting_unit;

/* Not strtod, whose decimal point is the traced program's locale's. */
static inline bool parse_quantity(const char *text, const setting_unit *units, int64_t *quantity)
{
    const double largest = 1e18;
    double number = 0, divisor = 1;
    bool has_digit = false, has_point = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !has_point); text++) {
        if (*text == '.') {
            has_point = true;
        } else {
            number = number * 10 + (*text - '0');
            divisor *= has_point ? 10 : 1;
            has_digit = true;
        }
    }
    for (; has_digit && units->suffix; units++)
        if (!strcasecmp(text, units->suffix) && number * units->factor / divisor < largest) {
            *quantity = (int64_t)(number * units->factor / divisor);
            return true;
        }
    return false;
}

static inline bool parse_time(const char *text, int64_t *nanoseconds)
{
    static const setting_unit units[] = {{"", 1e9},   {"ms", 1e6},   {"s", 1e9},
                                         {"m", 60e9}, {"h", 3600e9}, {NULL, 0}};
    return parse_quantity(text, units, nanoseconds);
}

static inline bool parse_size(const char *text, int64_t *bytes)
{
    static const setting_unit units[] = {
        {"", 1},        {"K", 0x1p10},  {"M", 0x1p20},   {"G", 0x1p30},   {"T", 0x1p40},
        {"MB", 0x1p20}, {"GB", 0x1p30}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {NULL, 0}};
    return parse_quantity(text, units, bytes) && *bytes >= 1 << 20;
}

/* Where traces go if the user named no file and the working directory cannot be written. */
static inline const char *spare_trace_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] == '/' ? folder : "/tmp";
}

/* The first of the variables that holds a count, or -1. */
static inline long first_count_among(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *text = getenv(*variables);
        char *end = NULL;
        long count = text && *text ? strtol(text, &end, 10) : -1;
        if (count >= 0 && !*end)
            return count;
    }
    return -1;
}

/* Later ranks keep quiet unless something fails, so that a large job cannot flood a terminal. */
enum { TALKING_RANKS = 8 };

/* Inner launchers come first, since torchrun may run under srun. */
#define RANK_VARIABLES "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"

/* This process's rank, or -1. */
static inline long process_rank(void)
{
    static const char *const variables[] = {RANK_VARIABLES, NULL};
    return first_count_among(variables);
}

#endif
