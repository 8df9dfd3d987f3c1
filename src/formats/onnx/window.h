/* The window of a convolution or a pool. A 1-D one has a height of 1. */
#pragma once

#include "formats/onnx/importer.h"

typedef struct {
    int layout; /* of its input and output */
    int32_t in[2], out[2], kernel[2], strides[2], dilations[2];
    int32_t pads[2][2];  /* by axis, before and after */
    int32_t overhang[2]; /* what ceil_mode adds after them */
} tk_onnx_window;

/* The first input as NHWC. */
int tk_onnx_image_input(tk_importer *im);

/* An attribute with `each` numbers for every spatial axis, as [each][2]. Those left out are `least`. */
void tk_onnx_window_setting(tk_importer *im, const char *name, int each, int least, int32_t *sizes);

tk_onnx_window tk_onnx_window_read(tk_importer *im, const int32_t kernel[2]);

/* Whether TensorFlow Lite's SAME padding gives the same windows, and needs some. */
bool tk_onnx_window_is_same(const tk_onnx_window *window);
tk_op_options tk_onnx_window_options(const tk_onnx_window *window, tk_padding padding);
/* The input with its pads and overhang, for VALID padding. */
int tk_onnx_window_pad(tk_importer *im, const tk_onnx_window *window, float fill);
