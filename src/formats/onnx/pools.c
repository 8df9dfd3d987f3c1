/* MaxPool and AveragePool, with any padding, ceil_mode and dilation. */
#include "formats/onnx/window.h"

#include <float.h>

enum { MOST_DILATED_TAPS = 256 };

/* TensorFlow Lite's pools have no dilation, so each tap along an axis is a slice. Gives their maximum or sum.
 */
static int combine_taps(tk_importer *im, const tk_onnx_window *w, int axis, int tensor, tk_op_kind kind)
{
    if (w->kernel[axis] > MOST_DILATED_TAPS)
        tk_onnx_refuse(im, "a dilated pool may have at most %d taps along an axis", MOST_DILATED_TAPS);
    tk_onnx_selection tap = tk_onnx_select_all(im, tensor);
    tap.step[1 + axis] = w->strides[axis];
    tap.shape.dims[1 + axis] = w->out[axis];
    int result = tk_onnx_take(im, tensor, &tap);
    for (int k = 1; k < w->kernel[axis]; k++) {
        tap.first[1 + axis] = k * w->dilations[axis];
        result = TK_EMIT(im, kind, NULL, result, tk_onnx_take(im, tensor, &tap));
    }
    return result;
}

/* How many of a window's taps along one axis the average is taken over. */
static int counted_taps(const tk_onnx_window *w, int axis, int position, bool counts_pads)
{
    int low = counts_pads ? -w->pads[axis][0] : 0, end = w->in[axis] + (counts_pads ? w->pads[axis][1] : 0),
        count = 0;
    for (int k = 0; k < w->kernel[axis]; k++) {
        int place = position * w->strides[axis] - w->pads[axis][0] + k * w->dilations[axis];
        count += place >= low && place < end;
    }
    return count;
}

/* `tensor` holds each window's sum over `divisor`. */
static int correct_average(tk_importer *im, const tk_onnx_window *w, int tensor, int divisor,
                           bool counts_pads)
{
    float *factors = tk_onnx_allocate(im, (size_t)w->out[0] * w->out[1]);
    bool needed = false;
    for (int y = 0; y < w->out[0]; y++)
        for (int x = 0, rows = counted_taps(w, 0, y, counts_pads); x < w->out[1]; x++) {
            int count = rows * counted_taps(w, 1, x, counts_pads);
            factors[y * w->out[1] + x] = count ? (float)divisor / (float)count : 0;
            needed |= count != divisor;
        }
    if (!needed)
        return tensor;
    return TK_EMIT(im, TK_OP_MUL, NULL, tensor,
                   tk_onnx_constant(im, TK_SHAPE(1, w->out[0], w->out[1], 1), factors));
}

void tk_onnx_read_pool(tk_importer *im)
{
    int input = tk_onnx_image_input(im), output;
    int32_t kernel[2];
    tk_onnx_window_setting(im, "kernel_shape", 1, 1, kernel);
    tk_onnx_window w = tk_onnx_window_read(im, kernel);
    bool averages = im->kind == TK_OP_AVERAGE_POOL_2D, dilated = w.dilations[0] > 1 || w.dilations[1] > 1;
    bool counts_pads = averages && tk_onnx_int(im, "count_include_pad", 0) &&
                       (w.pads[0][0] || w.pads[0][1] || w.pads[1][0] || w.pads[1][1]);
    bool same = !dilated && !counts_pads && tk_onnx_window_is_same(&w);
    if (!same)
        input = tk_onnx_window_pad(im, &w, averages ? 0 : -FLT_MAX);
    if (dilated) {
        tk_op_kind kind = averages ? TK_OP_ADD : TK_OP_MAXIMUM;
        output = combine_taps(im, &w, 1, combine_taps(im, &w, 0, input, kind), kind);
    } else {
        tk_op_options options = tk_onnx_window_options(&w, same ? TK_PADDING_SAME : TK_PADDING_VALID);
        options.filter_h = kernel[0];
        options.filter_w = kernel[1];
        output = TK_EMIT(im, im->kind, &options, input);
    }
    if (averages && !same)
        output = correct_average(im, &w, output, dilated ? 1 : kernel[0] * kernel[1], counts_pads);
    tk_onnx_result(im, output, w.layout);
}
