#include "formats/onnx/window.h"

#include "graph/shapes.h"

#include <string.h>

enum { LARGEST_WINDOW = 4096 };

int tk_onnx_image_input(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    if (input->shape.rank != 3 && input->shape.rank != 4)
        tk_onnx_refuse(im, "its input has %d axes; only 1-D and 2-D layers, with 3 or 4, are supported",
                       input->shape.rank);
    return tk_onnx_tensor(im, input, input->shape.rank);
}

void tk_onnx_window_setting(tk_importer *im, const char *name, int each, int least, int32_t *sizes)
{
    int axes = tk_onnx_input(im, 0)->shape.rank - 2;
    tk_onnx_list list = tk_onnx_setting(im, name, -1);
    if (list.count && list.count != each * axes)
        tk_onnx_refuse(im, "%s must be %d numbers", name, each * axes);
    for (int i = 0; i < 2 * each; i++)
        sizes[i] = least;
    for (int i = 0; i < list.count; i++) {
        int32_t size = sizes[axes == 2 ? i : 2 * i + 1] = tk_onnx_whole(list.at[i]);
        if (size < least || size > LARGEST_WINDOW)
            tk_onnx_refuse(im, "%s must be numbers from %d to %d", name, least, LARGEST_WINDOW);
    }
}

static tk_window_axis same_axis(const tk_onnx_window *w, int i)
{
    return tk_window_axis_of(TK_PADDING_SAME, w->in[i], w->kernel[i], w->strides[i], w->dilations[i]);
}

tk_onnx_window tk_onnx_window_read(tk_importer *im, const int32_t kernel[2])
{
    int input = tk_onnx_image_input(im);
    tk_onnx_window w = {tk_onnx_input(im, 0)->shape.rank, .kernel = {kernel[0], kernel[1]}};
    int32_t pads[4];
    tk_onnx_window_setting(im, "strides", 1, 1, w.strides);
    tk_onnx_window_setting(im, "dilations", 1, 1, w.dilations);
    tk_onnx_window_setting(im, "pads", 2, 0, pads);
    if (kernel[0] > LARGEST_WINDOW || kernel[1] > LARGEST_WINDOW)
        tk_onnx_refuse(im, "its kernel is larger than %d", LARGEST_WINDOW);
    const char *automatic = tk_onnx_text(im, "auto_pad", "NOTSET");
    for (int i = 0; i < 2; i++) {
        int32_t size = w.in[i] = im->graph->tensors[input].shape.dims[1 + i], before = pads[i],
                after = pads[2 + i];
        if (strncmp(automatic, "SAME", 4) == 0) {
            tk_window_axis same = same_axis(&w, i);
            before = strcmp(automatic, "SAME_LOWER") == 0 ? same.after : same.before;
            after = same.before + same.after - before;
        }
        int32_t stride = w.strides[i], room = size + before + after - ((kernel[i] - 1) * w.dilations[i] + 1);
        int32_t spare = (room % stride + stride) % stride;
        /* One more window, if it starts before the padding at the end. */
        if (tk_onnx_int(im, "ceil_mode", 0) && spare && room - spare + stride < size + before)
            w.overhang[i] = stride - spare;
        if (room + w.overhang[i] < 0)
            tk_onnx_refuse(im, "its window is larger than its input");
        w.out[i] = (room + w.overhang[i]) / stride + 1;
        w.pads[i][0] = before;
        w.pads[i][1] = after;
    }
    return w;
}

bool tk_onnx_window_is_same(const tk_onnx_window *w)
{
    bool same = true, padded = false;
    for (int i = 0; i < 2; i++) {
        same &= w->pads[i][0] == same_axis(w, i).before && w->out[i] == same_axis(w, i).out;
        padded |= w->pads[i][0] || w->pads[i][1] || w->overhang[i];
    }
    return same && padded;
}

tk_op_options tk_onnx_window_options(const tk_onnx_window *w, tk_padding padding)
{
    tk_op_options options = tk_op_default_options();
    options.padding = padding;
    options.stride_h = w->strides[0];
    options.stride_w = w->strides[1];
    options.dilation_h = w->dilations[0];
    options.dilation_w = w->dilations[1];
    return options;
}

int tk_onnx_window_pad(tk_importer *im, const tk_onnx_window *w, float fill)
{
    int32_t amounts[TK_MAX_RANK][2] = {{0},
                                       {w->pads[0][0], w->pads[0][1] + w->overhang[0]},
                                       {w->pads[1][0], w->pads[1][1] + w->overhang[1]}};
    return tk_onnx_pad(im, tk_onnx_image_input(im), amounts, fill);
}
