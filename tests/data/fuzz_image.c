#include "data/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_pool pool = {0};
    tk_frame frame;
    tk_error error;
    if (tk_image_decode(&pool, data, size, &frame, &error) && frame.width * frame.height < 1 << 20) {
        tk_preparation preparation = {8, 6, size % 2 ? 3 : 1, (tk_fit)(size % 3), size % 5 < 2};
        tk_prepare(&preparation, &frame, (uint8_t[8 * 6 * 3]){0});
    }
    tk_pool_free(&pool);
    return 0;
}
