#include "train/search/space.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_pool pool = {0};
    tk_space space;
    tk_error error;
    if (tk_space_parse(&pool, tk_pool_printf(&pool, "%.*s", (int)size, data), &space, &error)) {
        int count = 2;
        tk_point *points = tk_space_draw(&pool, &space, 1, &count);
        tk_space_format(&pool, &space);
        tk_point_describe(&pool, &space, points[count - 1]);
        tk_point_options(&pool, &space, points[count - 1], &(tk_train_options){0}, &error);
    }
    tk_pool_free(&pool);
    return 0;
}
