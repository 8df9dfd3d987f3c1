/* Normalisations that measure their input, spelt with means. */
#include "formats/onnx/importer.h"

/* (x - mean) / sqrt(variance + epsilon), over the axes in a set. */
static int standardise(tk_importer *im, int x, unsigned axes)
{
    int centred = TK_EMIT(im, TK_OP_SUB, NULL, x, tk_onnx_reduce(im, TK_OP_MEAN, x, axes, true));
    int variance = tk_onnx_reduce(im, TK_OP_MEAN, TK_EMIT(im, TK_OP_SQUARE, NULL, centred), axes, true);
    variance =
        TK_EMIT(im, TK_OP_ADD, NULL, variance, tk_onnx_number(im, tk_onnx_float(im, "epsilon", 1e-5f)));
    return TK_EMIT(im, TK_OP_MUL, NULL, centred, TK_EMIT(im, TK_OP_RSQRT, NULL, variance));
}

/* Applies the scale and the shift, as `shape` if that is given. */
static int scale_and_shift(tk_importer *im, int x, const tk_shape *shape)
{
    for (int i = 1; i <= 2 && tk_onnx_has_input(im, i); i++) {
        int given = tk_onnx_tensor(im, tk_onnx_input(im, i), TK_ONNX_PLAIN);
        x = TK_EMIT(im, i == 1 ? TK_OP_MUL : TK_OP_ADD, NULL, x,
                    shape ? tk_onnx_reshape(im, given, *shape) : given);
    }
    return x;
}

static void layer_norm(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    unsigned axes = ~0u << tk_onnx_axis(im, tk_onnx_int(im, "axis", -1), input->shape.rank);
    int x = standardise(im, tk_onnx_tensor(im, input, TK_ONNX_PLAIN), axes);
    tk_onnx_result(im, scale_and_shift(im, x, NULL), TK_ONNX_PLAIN);
}

/* InstanceNormalization has a group for each channel. */
static void group_norm(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_shape shape = input->shape;
    int32_t channels = shape.dims[tk_onnx_axis(im, 1, shape.rank)],
            groups = tk_onnx_int(im, "num_groups", channels);
    if (groups < 1 || channels % groups || !tk_shape_elements(&shape))
        tk_onnx_refuse(im, "its groups do not divide its channels");
    int32_t each = (int32_t)tk_shape_elements(&shape) / shape.dims[0] / groups;
    int x =
        tk_onnx_reshape(im, tk_onnx_tensor(im, input, TK_ONNX_PLAIN), TK_SHAPE(shape.dims[0], groups, each));
    x = standardise(im, x, 1u << 2);
    /* Before opset 21 there is a scale for each group, and later for each channel. */
    int32_t scales = tk_shape_elements(&tk_onnx_input(im, 1)->shape) == (size_t)groups ? groups : channels;
    x = tk_onnx_reshape(im, x, TK_SHAPE(shape.dims[0], scales, each * groups / scales));
    x = tk_onnx_reshape(im, scale_and_shift(im, x, &TK_SHAPE(scales, 1)), shape);
    tk_onnx_result(im, x, TK_ONNX_PLAIN);
}

const tk_onnx_operator tk_onnx_norms[] = {
    {"GroupNormalization", group_norm},
    {"InstanceNormalization", group_norm},
    {"LayerNormalization", layer_norm},
    {0},
};
