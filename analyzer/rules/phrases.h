/* The pieces that rules build their sentences from. */
#ifndef CUWHY_RULES_PHRASES_H
#define CUWHY_RULES_PHRASES_H

#include "common/text.h"
#include "rules/rule.h"

/* Returned by value, like short_text. Longer names are cut. */
typedef struct {
    char text[512];
} phrase;

phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

phrase stream_phrase(const trace *t, uint32_t stream_index); /* "stream 3" */
phrase kernel_phrase(const trace *t, uint32_t function);     /* "blur()" */
phrase work_phrase(const trace *t, uint32_t index);          /* "blur() in stream 3", of a call */
phrase op_phrase(const trace *t, uint32_t op);
phrase frame_phrase(const frame *f);                 /* "pipeline.cu:40", or empty */
phrase place_phrase(const model *m, uint32_t index); /* the same, of a call's site */

/* A new string: the library that the call was made in, or NULL. */
char *library_of_call(const model *m, uint32_t index);

/* The last earlier operation that the call's wait covered, or 0. */
uint32_t awaited_op(const model *m, uint32_t index);

void relate(finding *f, const char *role, uint32_t index);

/* Each of these is a sentence with a leading space, or empty, and relates the calls it names. */

/* What the thread could not issue while the call held it. */
phrase held_up_sentence(const analysis *a, finding *f);
/* The call that its fence or its stream held up, if any. */
phrase victim_sentence(const analysis *a, finding *f, uint32_t victim);
/* That the call was made by a library on the user's behalf. */
phrase library_sentence(const analysis *a, const finding *f);
/* That the calls also loaded kernels, since the fix's gain counts those loads as gone too. */
phrase preload_sentence(const analysis *a, const finding *f);
/* Where the speed of pinned copies comes from. */
phrase pinned_speed_sentence(const analysis *a, const finding *f);

/* Whether the call was made for the user by the named library. */
bool made_by(const model *m, uint32_t index, const char *library);

#endif
