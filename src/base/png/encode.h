#pragma once

#include "base/pool.h"
#include "common/prepare.h"

/* As PNG, in 16 bits if the frame is. */
void *tk_image_encode(tk_pool *pool, const tk_frame *frame, size_t *size);
