#include "data/formats.h"

#include <webp/decode.h>

bool tk_webp_decode(tk_pool *pool, const uint8_t *data, size_t size, tk_frame *frame, tk_error *error)
{
    WebPBitstreamFeatures features;
    if (WebPGetFeatures(data, size, &features) != VP8_STATUS_OK)
        return tk_fail(error, "its header cannot be read");
    if (features.has_animation)
        return tk_fail(error, "it is an animation; save its frames as pictures");
    if (!tk_frame_allocate(pool, frame, (uint32_t)features.width, (uint32_t)features.height, 3, 255, error))
        return false;
    size_t bytes = (size_t)4 * features.width * features.height;
    uint8_t *pixels = TK_NEW(pool, uint8_t, bytes);
    if (!WebPDecodeRGBAInto(data, size, pixels, bytes, 4 * features.width))
        return tk_fail(error, "its pixels are damaged or cut short");
    tk_frame_take_pixels(frame, pixels, 4, features.has_alpha);
    return true;
}
