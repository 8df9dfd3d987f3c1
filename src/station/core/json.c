#include "station/core/json.h"

#include <math.h>

char *tk_json_text(tk_pool *pool, json_t *value)
{
    const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(10);
    size_t size = json_dumpb(value, NULL, 0, flags);
    char *text = tk_pool_alloc(pool, size + 1, 1);
    json_dumpb(value, text, size, flags);
    json_decref(value);
    return text;
}

json_t *tk_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}
