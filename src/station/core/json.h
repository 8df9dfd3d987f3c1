#pragma once

#include "base/pool.h"

#include <jansson.h>

/* Writes `value` out and releases it. */
char *tk_json_text(tk_pool *pool, json_t *value);

/* JSON's null for NAN. */
json_t *tk_json_number(double value);
