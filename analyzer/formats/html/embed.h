/* JSON that can stand inside a script element. */
#ifndef CUWHY_FORMATS_HTML_EMBED_H
#define CUWHY_FORMATS_HTML_EMBED_H

#include <jansson.h>

/* A new string of JSON with no "<" in it, so that no text can end the element that holds it. */
char *embeddable_json(const json_t *value);
size_t embedded_bytes(const json_t *value);

/* A name can have any length. This cuts the longest texts in the value until it takes at most
 * `bytes`, or none is long. Returns what it then takes. */
size_t shorten_to_fit(json_t *value, size_t bytes);

#endif
