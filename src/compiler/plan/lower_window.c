/* Convolutions, dense layers and pools. */
#include "compiler/plan/lowering.h"
#include "graph/quantization.h"

#include "base/numbers.h"
#include "compiler/plan/dot_weights.h"
#include "compiler/plan/fixed_point.h"
#include "graph/shapes.h"

enum { MOST_PHASES = 1024 };

static tk_window window_from(tk_window_axis rows, tk_window_axis columns, int32_t depth, int32_t channels)
{
    return (tk_window){rows.in,       columns.in,       depth,          rows.out,       columns.out,
                       channels,      rows.kernel,      columns.kernel, rows.stride,    columns.stride,
                       rows.dilation, columns.dilation, rows.before,    columns.before, 1};
}

static tk_window window_of(const tk_graph *graph, const tk_op *op)
{
    const tk_shape *in = &tk_op_input(graph, op, 0)->shape, *out = &graph->tensors[op->outputs[0]].shape;
    tk_window_axis rows = {1, 1, 1, 1, 1, 0}, columns = rows;
    int32_t depth, channels = out->dims[out->rank - 1];
    if (op->kind == TK_OP_FULLY_CONNECTED) {
        depth = tk_op_input(graph, op, 1)->shape.dims[1];
        columns.in = columns.out = (int32_t)tk_shape_elements(in) / depth;
    } else {
        depth = in->dims[3];
        tk_op_window(graph, op, &rows, &columns);
    }
    return window_from(rows, columns, depth, channels);
}

/* Looks through a PAD of rows and columns, whose zeros the window can supply itself. */
static int unpadded_input(const tk_lowering *l, const tk_op *op, tk_window *window)
{
    const tk_op *pad = l->tensors[op->inputs[0]].writer;
    int32_t margins[4][2];
    if (op->kind == TK_OP_FULLY_CONNECTED || l->plan->flags & TK_PLAN_KEEPS_TENSORS || !pad ||
        pad->kind != TK_OP_PAD || !tk_op_integers(l->graph, pad, 1, 8, (int32_t *)margins, &(tk_error){""}) ||
        margins[0][0] + margins[0][1] + margins[3][0] + margins[3][1] ||
        !tk_shape_elements(&tk_op_input(l->graph, pad, 0)->shape))
        return op->inputs[0];
    window->in_h -= margins[1][0] + margins[1][1];
    window->in_w -= margins[2][0] + margins[2][1];
    window->pad_top += margins[1][0];
    window->pad_left += margins[2][0];
    return pad->inputs[0];
}

static const char *check_weights(const tk_lowering *l, const tk_op *op)
{
    const tk_tensor *weights = tk_op_operand(l->graph, op, 'W'), *bias = tk_op_operand(l->graph, op, 'B');
    const tk_tensor *in = tk_op_operand(l->graph, op, 'X');
    const char *fault = tk_lowering_check_types_to(
        l, op, in->type == TK_INT8 && op->kind == TK_OP_FULLY_CONNECTED ? TK_INT16 : in->type);
    if (fault)
        return fault;
    if (!weights->data || (bias && !bias->data))
        return "with weights that are not constant";
    if (in->type == TK_FLOAT32) {
        bool usable = weights->type == TK_FLOAT32 ||
                      (l->plan->flags & TK_PLAN_WIDENS_WEIGHTS && tk_float_constant(l->pool, weights));
        return usable && (!bias || tk_float_constant(l->pool, bias)) ? NULL : TK_HYBRID_FAULT;
    }
    if (weights->type != TK_INT8 || !weights->scale_count ||
        (bias && bias->type != TK_INT32 &&
         !(in->type == TK_INT16 && (bias->type == TK_INT64 || bias->type == TK_INT16))))
        return "without int8 weights and integer biases";
    if (weights->zero_point < INT8_MIN || weights->zero_point > INT8_MAX ||
        (in->type == TK_INT16 && in->zero_point))
        return "with a zero point out of range";
    if (weights->scale_count > 1 && weights->scale_axis != tk_filter_axis(op))
        return "with scales along the wrong axis";
    return NULL;
}

static const tk_factor *factors_of(tk_lowering *l, const tk_op *op, int32_t channels)
{
    const tk_tensor *weights = tk_op_operand(l->graph, op, 'W');
    float in_scale = tk_op_operand(l->graph, op, 'X')->scales[0];
    tk_factor *factors = TK_NEW(l->pool, tk_factor, channels);
    for (int channel = 0; channel < channels; channel++) {
        float scale = weights->scales[weights->scale_count > 1 ? channel : 0];
        /* The reference rounds this product to float in a dense layer with one scale, and only there. */
        bool rounds = op->kind == TK_OP_FULLY_CONNECTED && weights->scale_count == 1;
        double product = rounds ? (double)(in_scale * scale) : (double)in_scale * scale;
        factors[channel] = tk_factor_of(product / l->graph->tensors[op->outputs[0]].scales[0]);
    }
    return factors;
}

/* A depthwise filter in the order of an ordinary one. */
static const int8_t *by_channel(tk_pool *pool, const int8_t *given, const tk_window *w)
{
    int32_t taps = w->kernel_h * w->kernel_w;
    int8_t *weights = TK_NEW(pool, int8_t, taps * w->out_c);
    for (int32_t i = 0; i < taps * w->out_c; i++)
        weights[i % w->out_c * taps + i / w->out_c] = given[i];
    return weights;
}

/* The reference heeds a zero point only in a dense layer with one scale. There it is taken off the weights if
 * they still fit a byte. Returns what is left of it. */
static int32_t centre_weights(tk_pool *pool, const tk_op *op, tk_tensor *weights)
{
    if (op->kind != TK_OP_FULLY_CONNECTED || weights->scale_count > 1 || !weights->zero_point)
        return 0;
    int8_t *centred = TK_NEW(pool, int8_t, tk_tensor_bytes(weights));
    for (size_t i = 0, count = tk_tensor_bytes(weights); i < count; i++) {
        int32_t weight = ((const int8_t *)weights->data)[i] - weights->zero_point;
        if ((centred[i] = (int8_t)weight) != weight)
            return weights->zero_point;
    }
    weights->data = centred;
    return 0;
}

static const int32_t *pack_filters(tk_pool *pool, const tk_conv_wide *layer, const int8_t *filters)
{
    const tk_window *w = &layer->window;
    const int32_t each = w->out_c / layer->groups,
                  depth = w->kernel_h * w->kernel_w * (w->in_c / layer->groups);
    int32_t *words = TK_NEW(pool, int32_t, tk_conv_wide_words(layer)), *next = words;
    for (int32_t group = 0; group < layer->groups; group++)
        for (int32_t first = 0; first < each; first += TK_DOT_ROWS) {
            const int8_t *rows[TK_DOT_ROWS];
            for (int32_t c = 0; c < TK_DOT_ROWS; c++)
                rows[c] = first + c < each ? filters + (group * each + first + c) * depth : NULL;
            next = tk_dot_pack(next, layer->method, rows, depth);
        }
    return words;
}

/* Biases take as few words as hold them all, and a factor that all channels share is given once. */
static void set_channels(tk_pool *pool, tk_conv_wide *layer, const tk_tensor *bias, const tk_factor *given)
{
    const int32_t count = layer->window.out_c;
    tk_factor *factors = TK_NEW(pool, tk_factor, count);
    int32_t *words = TK_NEW(pool, int32_t, 2 * count);
    for (int32_t c = 0; c < count; c++) {
        factors[c] = tk_sum_factor(layer->is_long, given[c]);
        if (memcmp(&factors[c], factors, sizeof *factors) != 0)
            layer->factors = factors;
        tk_long_bias_pack(words + 2 * c, bias, c);
        layer->bias_words =
            TK_MAX(layer->bias_words, words[2 * c + 1] == words[2 * c] >> 31 ? words[2 * c] != 0 : 2);
    }
    for (int32_t c = 0; layer->bias_words == 1 && c < count; c++)
        words[c] = words[2 * c];
    layer->factor = *factors;
    layer->biases = layer->bias_words ? words : NULL;
}

/* Turns the step of an int8 convolution into one of any integers. */
static void widen(tk_lowering *l, const tk_op *op, tk_step *step, const tk_tensor *weights,
                  int32_t weight_zero)
{
    const tk_conv conv = step->layer.conv;
    const tk_window *w = &conv.window;
    const tk_tensor *bias = tk_op_operand(l->graph, op, 'B');
    const size_t bytes = tk_type_size(tk_op_operand(l->graph, op, 'X')->type);
    const bool is_long = bytes == 2 && !(bias && bias->type == TK_INT32);
    tk_conv_wide *layer = &step->layer.wide;
    *layer = (tk_conv_wide){
        *w,
        conv.groups,
        (int32_t)bytes,
        (int32_t)tk_type_size(l->graph->tensors[op->outputs[0]].type),
        conv.input_zero,
        weight_zero,
        tk_dot_method(weights, bytes, TK_DOT_BYTES),
        is_long,
        .finish = conv.finish,
    };
    set_channels(l->pool, layer, bias, conv.factors);
    if (step->kind == TK_STEP_DEPTHWISE && w->in_c == w->out_c &&
        w->kernel_h * w->kernel_w <= TK_MOST_DEPTHWISE_TAPS) {
        step->kind = TK_STEP_DEPTHWISE_S16;
        layer->weights = memcpy(TK_NEW(l->pool, int32_t, tk_tensor_bytes(weights) / 4 + 1), conv.weights,
                                tk_tensor_bytes(weights));
    } else {
        layer->weights = pack_filters(
            l->pool, layer, step->kind == TK_STEP_CONV ? conv.weights : by_channel(l->pool, conv.weights, w));
        step->kind = TK_STEP_CONV_S16;
    }
}

/* The step that slides `weights` over a tensor, with the operator's bias, scales and activation. */
static tk_step *add_convolution(tk_lowering *l, const tk_op *op, int input, tk_window window,
                                const tk_tensor *weights)
{
    const tk_tensor *in = tk_op_operand(l->graph, op, 'X'), *bias = tk_op_operand(l->graph, op, 'B');
    bool depthwise = op->kind == TK_OP_DEPTHWISE_CONV_2D;
    int32_t groups = depthwise ? window.in_c : window.in_c / weights->shape.dims[weights->shape.rank - 1];
    const void *zeros = TK_NEW(l->pool, int32_t, window.out_c);
    tk_step *step = tk_lowering_add_layer(l, depthwise ? TK_STEP_DEPTHWISE : TK_STEP_CONV, op, input);
    if (in->type == TK_FLOAT32) {
        step->kind = depthwise ? TK_STEP_DEPTHWISE_F32 : TK_STEP_CONV_F32;
        step->layer.window_f32 =
            (tk_window_f32){window, groups, .limits = tk_limits_of(op->options.activation),
                            .weights = tk_float_constant(l->pool, weights),
                            .biases = bias ? tk_float_constant(l->pool, bias) : zeros};
        return step;
    }
    tk_tensor centred = *weights;
    int32_t weight_zero = centre_weights(l->pool, op, &centred);
    step->layer.conv = (tk_conv){
        .window = window,
        .groups = groups,
        .input_zero = in->zero_point,
        .finish = tk_finish_of(&l->graph->tensors[op->outputs[0]], op->options.activation),
        .weights = centred.data,
        .biases = bias ? bias->data : zeros,
        .factors = factors_of(l, op, window.out_c),
    };
    if (depthwise && window.in_c == 1) { /* an ordinary convolution has faster kernels */
        step->kind = TK_STEP_CONV;
        step->layer.conv.weights = by_channel(l->pool, centred.data, &window);
    }
    if (weight_zero || l->graph->tensors[op->outputs[0]].type == TK_INT16)
        widen(l, op, step, &centred, weight_zero);
    return step;
}

/* A single column is the same bytes as a single row, along which the kernels use each input for several
 * outputs. */
static void lay_column_flat(tk_step *step)
{
    tk_window *w = &step->layer.conv.window;
    if (w->in_w > 1 || w->out_w > 1 || w->kernel_w > 1 || w->pad_left)
        return;
    const tk_window_axis one = {1, 1, 1, 1, 1},
                         column = {w->in_h, w->out_h, w->kernel_h, w->stride_h, w->dilation_h, w->pad_top};
    step->rows /= w->out_h;
    *w = window_from(one, column, w->in_c, w->out_c);
}

const char *tk_lower_convolution(tk_lowering *l, const tk_op *op)
{
    const char *fault = check_weights(l, op);
    if (fault)
        return fault;
    tk_window window = window_of(l->graph, op);
    int input = unpadded_input(l, op, &window);
    tk_step *step = add_convolution(l, op, input, window, tk_op_operand(l->graph, op, 'W'));
    if (op->kind == TK_OP_FULLY_CONNECTED)
        step->rows = 1;
    if (step->kind == TK_STEP_DEPTHWISE)
        lay_column_flat(step);
    return NULL;
}

/* The outputs `phase`, `phase + stride`... of a transposed convolution are an ordinary one of stride 1. Its
 * tap t is the filter's `last_tap - t * stride`, or zero if that lies past the end. */
static tk_window_axis phase_of(tk_window_axis whole, int32_t phase, int32_t *last_tap)
{
    int32_t first_tap = (phase + whole.before) % whole.stride, ahead = (phase + whole.before) / whole.stride;
    int32_t taps = TK_MAX(TK_CEIL_DIV(whole.kernel - first_tap, whole.stride), ahead + 1);
    *last_tap = first_tap + (taps - 1) * whole.stride;
    return (tk_window_axis){whole.in,        TK_CEIL_DIV(whole.out - phase, whole.stride), taps, 1, 1,
                            taps - 1 - ahead};
}

static void add_phase(tk_lowering *l, const tk_op *op, tk_window_axis rows, tk_window_axis columns,
                      int32_t row, int32_t column)
{
    const tk_tensor *whole = tk_op_operand(l->graph, op, 'W'), *out = &l->graph->tensors[op->outputs[0]];
    int32_t last_y, last_x, channels = whole->shape.dims[0], depth = whole->shape.dims[3];
    tk_window_axis y = phase_of(rows, row, &last_y), x = phase_of(columns, column, &last_x);
    tk_tensor filter = *whole;
    filter.shape = TK_SHAPE(channels, y.kernel, x.kernel, depth);
    size_t run = (size_t)depth * tk_type_size(filter.type);
    char *next = tk_pool_alloc(l->pool, tk_tensor_bytes(&filter), 1);
    filter.data = next;
    for (int32_t i = 0; i < channels * y.kernel * x.kernel; i++, next += run) {
        int32_t ky = last_y - i / x.kernel % y.kernel * rows.stride,
                kx = last_x - i % x.kernel * columns.stride;
        size_t tap = (size_t)((i / x.kernel / y.kernel * rows.kernel + ky) * columns.kernel + kx);
        if (ky < rows.kernel && kx < columns.kernel)
            memcpy(next, (const char *)whole->data + tap * run, run);
    }
    tk_step *step = add_convolution(l, op, op->inputs[2], window_from(y, x, depth, channels), &filter);
    if (rows.stride * columns.stride == 1)
        return;
    tk_move move = {.output = op->outputs[0], .dims = TK_SHAPE(out->shape.dims[0], y.out, x.out, channels)};
    const size_t bytes = tk_type_size(out->type);
    step->output = tk_lowering_add_buffer(l, out->type, tk_shape_elements(&move.dims) * bytes);
    step->shape = move.dims;
    step->rows = tk_shape_rows(&move.dims);
    tk_shape_steps(&move.dims, move.from_steps);
    tk_shape_steps(&out->shape, move.to_steps);
    move.to = row * move.to_steps[1] + column * move.to_steps[2];
    move.to_steps[1] *= TK_MIN(rows.stride, rows.out);
    move.to_steps[2] *= TK_MIN(columns.stride, columns.out);
    tk_lowering_add_move(l, tk_op_name(op), &move, step->output, bytes);
}

const char *tk_lower_transposed(tk_lowering *l, const tk_op *op)
{
    const char *fault = check_weights(l, op);
    if (fault)
        return fault;
    tk_window_axis rows, columns;
    tk_op_window(l->graph, op, &rows, &columns);
    if (rows.stride * columns.stride > MOST_PHASES)
        return "with strides whose product is over 1024";
    for (int32_t row = 0; row < TK_MIN(rows.stride, rows.out); row++)
        for (int32_t column = 0; column < TK_MIN(columns.stride, columns.out); column++)
            add_phase(l, op, rows, columns, row, column);
    return NULL;
}

/* Then padding with zeros changes no maximum. */
static bool is_never_negative(const tk_lowering *l, int index)
{
    const tk_tensor *tensor = &l->graph->tensors[index];
    const tk_op *writer = l->tensors[index].writer;
    const int32_t activation =
        writer && writer->kind != TK_OP_SVDF ? writer->options.activation : TK_FUSED_NONE;
    return tensor->type == TK_INT8 &&
           (tensor->zero_point == INT8_MIN || activation == TK_FUSED_RELU || activation == TK_FUSED_RELU6);
}

static bool always_meets_input(const tk_window *w)
{
    return w->pad_top < w->kernel_h && w->pad_left < w->kernel_w &&
           (w->out_h - 1) * w->stride_h - w->pad_top < w->in_h &&
           (w->out_w - 1) * w->stride_w - w->pad_left < w->in_w;
}

const char *tk_lower_pool(tk_lowering *l, const tk_op *op)
{
    const char *fault = tk_lowering_check_types(l, op);
    if (fault)
        return fault;
    const tk_tensor *out = &l->graph->tensors[op->outputs[0]];
    tk_window window = window_of(l->graph, op), unpadded = window;
    bool averages = op->kind == TK_OP_AVERAGE_POOL_2D;
    int input = unpadded_input(l, op, &unpadded);
    if (!averages && is_never_negative(l, input) && always_meets_input(&unpadded))
        window = unpadded;
    else
        input = op->inputs[0];
    tk_step *step =
        tk_lowering_add_layer(l, out->type == TK_INT8 ? TK_STEP_POOL : TK_STEP_POOL_S16, op, input);
    if (out->type == TK_FLOAT32) {
        step->kind = TK_STEP_POOL_F32;
        step->layer.window_f32 = (tk_window_f32){window, 1, averages, tk_limits_of(op->options.activation)};
    } else {
        step->layer.pool = (tk_pooling){window, averages, tk_finish_of(out, op->options.activation)};
        step->layer.pool.finish.zero = 0;
    }
    return NULL;
}
