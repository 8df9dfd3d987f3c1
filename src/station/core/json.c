#include "station/core/json.h"

#include <math.h>
#include <sodium.h>

static void release(void *value)
{
    json_decref(value);
}

json_t *tk_json_keep(tk_pool *pool, json_t *value)
{
    tk_pool_defer(pool, release, value);
    return value;
}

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

const char *tk_base64(tk_pool *pool, const void *bytes, size_t size)
{
    size_t room = sodium_base64_ENCODED_LEN(size, sodium_base64_VARIANT_ORIGINAL);
    return sodium_bin2base64(tk_pool_alloc(pool, room, 1), room, bytes, size, sodium_base64_VARIANT_ORIGINAL);
}
