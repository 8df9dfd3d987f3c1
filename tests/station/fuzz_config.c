#include "station/channels/channel.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_pool pool = {0};
    tk_config config;
    tk_error error;
    if (tk_config_parse(&pool, memcpy(tk_pool_alloc(&pool, size + 1, 1), data, size), "./", &config, &error))
        tk_channels_check(&config, &error);
    tk_pool_free(&pool);
    return 0;
}
