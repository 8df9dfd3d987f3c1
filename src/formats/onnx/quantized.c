/* QuantizeLinear and DequantizeLinear. Weights become real numbers that remember their scales. Activations
 * get a QUANTIZE and a DEQUANTIZE, for tk_graph_fold_quantization(). uint8 becomes int8, 128 lower. */
#include "formats/onnx/importer.h"

#include <math.h>

typedef struct {
    tk_onnx_list scales, zero_points;
    bool is_unsigned;
    size_t run; /* the elements in a row that share a scale */
} coding;

static coding read_coding(tk_importer *im, const tk_onnx_value *input)
{
    coding c = {tk_onnx_numbers(im, tk_onnx_input(im, 1)), tk_onnx_setting(im, NULL, 2), .run = 1};
    int type = c.zero_points.count ? tk_onnx_input(im, 2)->type : tk_onnx_int(im, "output_dtype", 0);
    c.is_unsigned = type != TK_ONNX_TYPE(INT8);
    if (tk_onnx_int(im, "block_size", 0) || !c.scales.count ||
        tk_onnx_input(im, 1)->type == TK_ONNX_TYPE(FLOAT16) ||
        (c.zero_points.count && c.zero_points.count != c.scales.count))
        tk_onnx_refuse(im, "it needs one float32 scale, or one for each channel");
    if (type && type != TK_ONNX_TYPE(INT8) && type != TK_ONNX_TYPE(UINT8) && type != TK_ONNX_TYPE(INT32))
        tk_onnx_refuse(im, "only 8-bit quantisation is supported");
    for (int i = 0; i < c.scales.count; i++)
        if (!(c.scales.at[i] > 0 && isfinite(c.scales.at[i])))
            tk_onnx_refuse(im, "a scale is %g", c.scales.at[i]);
    if (c.scales.count == 1)
        return c;
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 1), input->shape.rank);
    if (!tk_onnx_is_constant(im, input) || input->shape.dims[axis] != c.scales.count)
        tk_onnx_refuse(im, "only weights may have several scales, one for each index of an axis");
    while (++axis < input->shape.rank)
        c.run *= (size_t)input->shape.dims[axis];
    return c;
}

static float zero_point(const coding *c, size_t channel)
{
    return c->zero_points.count ? c->zero_points.at[channel] : 0;
}

static tk_onnx_value convert_constant(tk_importer *im, tk_onnx_value *input, const coding *c, bool quantizes)
{
    tk_onnx_list given = tk_onnx_numbers(im, input);
    float *numbers = tk_onnx_allocate(im, given.count), lowest = c->is_unsigned ? 0 : INT8_MIN;
    for (int i = 0; i < given.count; i++) {
        size_t channel = i / c->run % c->scales.count;
        float scale = c->scales.at[channel], zero = zero_point(c, channel);
        if (quantizes)
            numbers[i] = fminf(fmaxf(nearbyintf(given.at[i] / scale) + zero, lowest), lowest + UINT8_MAX);
        else
            numbers[i] = (given.at[i] - zero) * scale;
    }
    return tk_onnx_value_of(im, tk_onnx_constant(im, input->shape, numbers), TK_ONNX_PLAIN);
}

static int32_t signed_zero_point(tk_importer *im, const coding *c)
{
    int32_t zero = tk_onnx_whole(zero_point(c, 0)) + (c->is_unsigned ? INT8_MIN : 0);
    if (zero < INT8_MIN || zero > INT8_MAX)
        tk_onnx_refuse(im, "its zero point does not fit 8 bits");
    return zero;
}

void tk_onnx_read_quantize(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    coding c = read_coding(im, input);
    if (tk_onnx_is_constant(im, input)) {
        tk_onnx_output(im, convert_constant(im, input, &c, true));
        return;
    }
    int layout = tk_onnx_layout(input),
        codes = TK_EMIT(im, TK_OP_QUANTIZE, NULL, tk_onnx_tensor(im, input, layout));
    tk_tensor *tensor = &im->graph->tensors[codes];
    tensor->type = TK_INT8;
    tensor->scale_count = 1;
    tensor->scales = c.scales.at;
    tensor->zero_point = signed_zero_point(im, &c);
    tk_onnx_value value = tk_onnx_value_of(im, codes, layout);
    value.is_quantized = true;
    tk_onnx_output(im, value);
}

void tk_onnx_read_dequantize(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_any_input(im, 0);
    coding c = read_coding(im, input);
    if (tk_onnx_is_constant(im, input)) {
        tk_onnx_value weights = convert_constant(im, input, &c, false);
        weights.scales = c.scales;
        tk_onnx_output(im, weights);
        return;
    }
    int layout = tk_onnx_layout(input), codes = tk_onnx_tensor(im, input, layout);
    const tk_tensor *tensor = &im->graph->tensors[codes];
    if (!input->is_quantized || *tensor->scales != *c.scales.at ||
        tensor->zero_point != signed_zero_point(im, &c))
        tk_onnx_refuse(im, "it does not follow a QuantizeLinear with the same scale and zero point");
    tk_onnx_result(im, TK_EMIT(im, TK_OP_DEQUANTIZE, NULL, codes), layout);
}
