/* ONNX's operators with weights. */
#include "base/numbers.h"
#include "formats/onnx/window.h"
#include "graph/shapes.h"

#include <math.h>
#include <string.h>

static int zeros(tk_importer *im, int count)
{
    return tk_onnx_constant(im, TK_SHAPE(count), tk_onnx_allocate(im, count));
}

static int weights_input(tk_importer *im, int index, int rank)
{
    tk_onnx_value *weights = tk_onnx_input(im, index);
    if (!tk_onnx_numbers(im, weights).count || weights->shape.rank != rank)
        tk_onnx_refuse(im, "its input %d must have %d axes and not be empty", index + 1, rank);
    return tk_onnx_tensor(im, weights, TK_ONNX_PLAIN);
}

/* With four axes, the third 1 for a 1-D layer. */
static int filter_input(tk_importer *im)
{
    tk_onnx_image_input(im);
    int rank = tk_onnx_input(im, 0)->shape.rank, filter = weights_input(im, 1, rank);
    const int32_t *dims = im->graph->tensors[filter].shape.dims;
    return tk_onnx_reshape(im, filter, TK_SHAPE(dims[0], dims[1], rank == 4 ? dims[2] : 1, dims[rank - 1]));
}

static int bias_input(tk_importer *im, int channels)
{
    return tk_onnx_has_input(im, 2) ? weights_input(im, 2, 1) : zeros(im, channels);
}

/* Weights that the file stores quantised keep their scales, if those are by output channel. */
static int with_scales(tk_importer *im, int filter, int axis)
{
    tk_onnx_list scales = tk_onnx_input(im, 1)->scales;
    tk_tensor given = im->graph->tensors[filter];
    if (scales.count != 1 && scales.count != given.shape.dims[axis])
        return filter;
    filter = tk_onnx_constant(im, given.shape, given.data);
    tk_tensor *copy = &im->graph->tensors[filter];
    copy->scale_count = scales.count;
    copy->scales = scales.at;
    copy->scale_axis = axis;
    return filter;
}

void tk_onnx_read_convolution(tk_importer *im)
{
    int filter = filter_input(im), groups = tk_onnx_int(im, "group", 1);
    tk_shape shape = im->graph->tensors[filter].shape;
    int channels = tk_onnx_input(im, 0)->shape.dims[1];
    if (groups < 1 || (int64_t)shape.dims[1] * groups != channels)
        tk_onnx_refuse(im, "its filter and groups do not match the %d channels of its input", channels);
    tk_onnx_window w = tk_onnx_window_read(im, shape.dims + 2);
    bool same = tk_onnx_window_is_same(&w);
    tk_op_options options = tk_onnx_window_options(&w, same ? TK_PADDING_SAME : TK_PADDING_VALID);
    const tk_op_kind kind = groups > 1 && groups == channels ? TK_OP_DEPTHWISE_CONV_2D : TK_OP_CONV_2D;
    if (kind == TK_OP_DEPTHWISE_CONV_2D) {
        options.depth_multiplier = shape.dims[0] / channels;
        filter = with_scales(im, tk_onnx_transpose(im, filter, (int32_t[]){1, 2, 3, 0}), 3);
    } else {
        filter = with_scales(im, tk_onnx_transpose(im, filter, (int32_t[]){0, 2, 3, 1}), 0);
    }
    int input = same ? tk_onnx_image_input(im) : tk_onnx_window_pad(im, &w, 0);
    int output = TK_EMIT(im, kind, &options, input, filter, bias_input(im, shape.dims[0]));
    tk_onnx_result(im, output, w.layout);
}

/* TRANSPOSE_CONV has neither groups nor dilation, so its filter, [out][h][w][in], gets zeros for both. */
static int transposed_filter(tk_importer *im, const int32_t dilations[2])
{
    int filter = filter_input(im), groups = tk_onnx_int(im, "group", 1);
    const tk_tensor given = im->graph->tensors[filter];
    const int32_t *dims = given.shape.dims;
    if (groups < 1 || dims[0] % groups)
        tk_onnx_refuse(im, "its groups do not divide its channels");
    const int64_t sizes[] = {(int64_t)dims[1] * groups, (dims[2] - 1ll) * dilations[0] + 1,
                             (dims[3] - 1ll) * dilations[1] + 1, dims[0]};
    tk_shape shape = tk_onnx_shape(im, sizes, 4);
    float *spread = tk_onnx_allocate(im, tk_shape_elements(&shape));
    const float *next = given.data;
    for (int in = 0; in < dims[0]; in++)
        for (int out = in / (dims[0] / groups) * dims[1], end = out + dims[1]; out < end; out++)
            for (int y = 0; y < sizes[1]; y += dilations[0])
                for (int x = 0; x < sizes[2]; x += dilations[1])
                    spread[((out * sizes[1] + y) * sizes[2] + x) * sizes[3] + in] = *next++;
    return with_scales(im, tk_onnx_constant(im, shape, spread), 0);
}

/* Pads that are not SAME's are cut off afterwards. */
void tk_onnx_read_transposed(tk_importer *im)
{
    int input = tk_onnx_image_input(im), layout = tk_onnx_input(im, 0)->shape.rank;
    int32_t strides[2], dilations[2], pads[4], extra[2], wanted[2];
    tk_onnx_window_setting(im, "strides", 1, 1, strides);
    tk_onnx_window_setting(im, "dilations", 1, 1, dilations);
    tk_onnx_window_setting(im, "pads", 2, 0, pads);
    tk_onnx_window_setting(im, "output_padding", 1, 0, extra);
    tk_onnx_window_setting(im, "output_shape", 1, 0, wanted);
    int filter = transposed_filter(im, dilations);
    const tk_shape kernel = im->graph->tensors[filter].shape, in = im->graph->tensors[input].shape;
    const char *automatic = tk_onnx_text(im, "auto_pad", "NOTSET");
    tk_shape full = TK_SHAPE(in.dims[0], 0, 0, kernel.dims[0]);
    tk_onnx_selection out = {{0}, {1, 1, 1, 1}, full};
    bool same = true;
    for (int i = 0; i < 2; i++) {
        int64_t size = (int64_t)(in.dims[1 + i] - 1) * strides[i] + kernel.dims[1 + i] + extra[i];
        if (size > TK_MOST_ELEMENTS)
            tk_onnx_refuse(im, "its output is too large");
        if (!wanted[i] && strncmp(automatic, "SAME", 4) == 0)
            wanted[i] = in.dims[1 + i] * strides[i];
        if (wanted[i]) {
            size = TK_MAX(size, wanted[i]);
            int32_t total = (int32_t)size - wanted[i];
            pads[i] = strcmp(automatic, "SAME_UPPER") == 0 ? total / 2 : total - total / 2;
            pads[2 + i] = total - pads[i];
        }
        full.dims[1 + i] = (int32_t)size;
        out.first[1 + i] = pads[i];
        if ((out.shape.dims[1 + i] = (int32_t)size - pads[i] - pads[2 + i]) < 1)
            tk_onnx_refuse(im, "its pads leave no output");
        tk_window_axis axis =
            tk_window_axis_of(TK_PADDING_SAME, out.shape.dims[1 + i], kernel.dims[1 + i], strides[i], 1);
        same &= axis.before == pads[i] && axis.out == in.dims[1 + i];
    }
    tk_op_options options = tk_op_default_options();
    options.stride_h = strides[0];
    options.stride_w = strides[1];
    options.padding = same ? TK_PADDING_SAME : TK_PADDING_VALID;
    int sizes = tk_onnx_indices(im, TK_SHAPE(4), same ? out.shape.dims : full.dims);
    int output =
        TK_EMIT(im, TK_OP_TRANSPOSE_CONV, &options, sizes, filter, input, bias_input(im, kernel.dims[0]));
    tk_onnx_result(im, same ? output : tk_onnx_take(im, output, &out), layout);
}

static void batch_norm(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    if (tk_onnx_int(im, "training_mode", 0) || im->node->n_output > 1)
        tk_onnx_refuse(im, "the model was exported for training; call eval() on it first");
    int channels = input->shape.dims[tk_onnx_axis(im, 1, input->shape.rank)];
    const float *given[4]; /* scale, shift, mean, variance */
    for (int i = 0; i < 4; i++) {
        tk_onnx_list list = tk_onnx_numbers(im, tk_onnx_input(im, i + 1));
        if (list.count != channels)
            tk_onnx_refuse(im, "its statistics do not match the %d channels of its input", channels);
        given[i] = list.at;
    }
    float *scale = tk_onnx_allocate(im, channels), *shift = tk_onnx_allocate(im, channels);
    for (int c = 0; c < channels; c++) {
        scale[c] = given[0][c] / sqrtf(given[3][c] + tk_onnx_float(im, "epsilon", 1e-5f));
        shift[c] = given[1][c] - given[2][c] * scale[c];
    }
    int layout = input->shape.rank == 3 || input->shape.rank == 4 ? input->shape.rank : TK_ONNX_PLAIN;
    tk_shape shape = {layout ? 1 : input->shape.rank - 1, {channels, 1, 1, 1, 1}};
    int scaled =
        TK_EMIT(im, TK_OP_MUL, NULL, tk_onnx_tensor(im, input, layout), tk_onnx_constant(im, shape, scale));
    int output = TK_EMIT(im, TK_OP_ADD, NULL, scaled, tk_onnx_constant(im, shape, shift));
    tk_onnx_result(im, output, layout);
}

static int times(tk_importer *im, int tensor, float factor)
{
    return factor == 1 ? tensor : TK_EMIT(im, TK_OP_MUL, NULL, tensor, tk_onnx_number(im, factor));
}

void tk_onnx_read_dense(tk_importer *im)
{
    static const int32_t swapped[] = {1, 0};
    tk_onnx_value *value = tk_onnx_input(im, 0);
    int input = tk_onnx_tensor(im, value, TK_ONNX_PLAIN), weights = weights_input(im, 1, 2);
    if (tk_onnx_int(im, "transA", 0) && value->shape.rank == 2)
        input = tk_onnx_transpose(im, input, swapped);
    if (!tk_onnx_int(im, "transB", 0))
        weights = tk_onnx_transpose(im, weights, swapped);
    weights = with_scales(im, times(im, weights, tk_onnx_float(im, "alpha", 1)), 0);
    int output = TK_EMIT(im, TK_OP_FULLY_CONNECTED, &(tk_op_options){.keep_dims = true}, input, weights,
                         zeros(im, im->graph->tensors[weights].shape.dims[0]));
    if (tk_onnx_has_input(im, 2)) {
        int bias = tk_onnx_tensor(im, tk_onnx_input(im, 2), TK_ONNX_PLAIN);
        output = TK_EMIT(im, TK_OP_ADD, NULL, output, times(im, bias, tk_onnx_float(im, "beta", 1)));
    }
    tk_onnx_result(im, output, TK_ONNX_PLAIN);
}

/* A product with a constant matrix is a dense layer. A vector counts as a matrix of one row or column. */
void tk_onnx_read_product(tk_importer *im)
{
    tk_onnx_value *a = tk_onnx_input(im, 0), *b = tk_onnx_input(im, 1);
    if (b->shape.rank == 2 && tk_onnx_is_constant(im, b)) {
        tk_onnx_read_dense(im);
        return;
    }
    int left = tk_onnx_tensor(im, a, TK_ONNX_PLAIN), right = tk_onnx_tensor(im, b, TK_ONNX_PLAIN);
    if (a->shape.rank == 1)
        left = tk_onnx_reshape(im, left, TK_SHAPE(1, a->shape.dims[0]));
    if (b->shape.rank == 1)
        right = tk_onnx_reshape(im, right, TK_SHAPE(b->shape.dims[0], 1));
    int product = TK_EMIT(im, TK_OP_BATCH_MATMUL, NULL, left, right);
    tk_shape shape = im->graph->tensors[product].shape;
    if (a->shape.rank == 1)
        shape.dims[shape.rank - 2] = shape.dims[shape.rank - 1];
    shape.rank -= (a->shape.rank == 1) + (b->shape.rank == 1);
    tk_onnx_result(im, tk_onnx_reshape(im, product, shape), TK_ONNX_PLAIN);
}

const tk_onnx_operator tk_onnx_layers[] = {
    {"BatchNormalization", batch_norm},
    {"DequantizeLinear", tk_onnx_read_dequantize},
    {"QuantizeLinear", tk_onnx_read_quantize},
    {"Upsample", tk_onnx_read_resize},
    {0},
};
