/* The picture coder as a program for mcycles, which takes 80x60 pictures and models the Cortex-M4's cycles.
 */
#include "common/thumbnail.h"

static tk_thumbnail_work work;
static uint8_t picture[TK_THUMBNAIL_PIXELS], bytes[288];

void *bench_input = picture, *bench_output = bytes;
unsigned bench_input_size = sizeof picture, bench_output_size = sizeof bytes;

void bench_run(void);

void bench_run(void)
{
    tk_thumbnail_encode(&work, picture, bytes, sizeof bytes);
}
