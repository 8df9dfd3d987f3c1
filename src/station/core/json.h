#pragma once

#include "base/pool.h"

#include <jansson.h>

/* Has the pool release `value`, which may be NULL, and gives it back. */
json_t *tk_json_keep(tk_pool *pool, json_t *value);

/* Writes `value` out and releases it. */
char *tk_json_text(tk_pool *pool, json_t *value);

/* JSON's null for NAN. */
json_t *tk_json_number(double value);

const char *tk_base64(tk_pool *pool, const void *bytes, size_t size);

/* "" if it is absent or is not text. */
static inline const char *tk_json_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
