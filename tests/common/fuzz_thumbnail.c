#include "common/thumbnail.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tk_thumbnail_work work;
    uint8_t picture[TK_THUMBNAIL_PIXELS];
    tk_thumbnail_decode(&work, data, size, picture);
    return 0;
}
