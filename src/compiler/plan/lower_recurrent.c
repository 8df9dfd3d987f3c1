/* LSTM and SVDF. Nothing else sees their state, so each lays it out as suits its kernel. */
#include "compiler/plan/lowering.h"

#include "base/numbers.h"
#include "compiler/plan/dot_weights.h"
#include "compiler/plan/fixed_point.h"
#include "graph/shapes.h"

#include <math.h>

enum { TANH_ACTIVATION = 4 }; /* in the .tflite schema */
static const float GATE_INPUT_SCALE = 0x1p-12f, GATE_SCALE = 0x1p-15f;

static bool is_constant(const tk_tensor *tensor, tk_type type)
{
    return tensor->data && tensor->type == type &&
           (type == TK_FLOAT32 || tk_type_size(type) > 2 ||
            (tensor->scale_count == 1 && !tensor->zero_point));
}

static const char *check_state(const tk_lowering *l, const tk_op *op, int position, tk_type type)
{
    const tk_tensor *state = tk_op_input(l->graph, op, position);
    if (l->readers[op->inputs[position]] > 1)
        return "with a state that something else uses";
    return state->type == type && (type == TK_FLOAT32 || tk_tensor_is_quantized(state))
               ? NULL
               : "with a state of another type";
}

static const char *check_lstm(const tk_lowering *l, const tk_op *op)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *bias = tk_op_input(l->graph, op, TK_LSTM_BIASES);
    bool floats = in->type == TK_FLOAT32;
    for (int i = 1; i < op->input_count; i++) {
        const tk_tensor *input = tk_op_input(l->graph, op, i);
        char role = tk_operator_of(op->kind)->operands[i];
        if (!input)
            continue;
        if (role == 'w' || role == 'b')
            return "with peepholes, a projection or layer normalisation";
        if (role == 'W' && !is_constant(input, floats ? TK_FLOAT32 : TK_INT8))
            return floats ? TK_HYBRID_FAULT : "without constant int8 weights of one scale";
        if (role == 'B' &&
            !(is_constant(input, bias->type) &&
              (floats ? bias->type == TK_FLOAT32 : bias->type == TK_INT32 || bias->type == TK_INT64)))
            return "without constant biases of its type";
    }
    if (op->options.cell_activation != TANH_ACTIVATION)
        return "with an activation other than tanh";
    if (in->type == TK_INT16 && (in->zero_point || tk_op_input(l->graph, op, TK_LSTM_OUTPUTS)->zero_point))
        return "on int16 with a zero point";
    const char *fault = check_state(l, op, TK_LSTM_OUTPUTS, in->type);
    return fault ? fault : check_state(l, op, TK_LSTM_CELLS, floats ? TK_FLOAT32 : TK_INT16);
}

static tk_float_lstm float_lstm_of(tk_lowering *l, const tk_op *op, tk_sequence s)
{
    const int32_t parts[][2] = {
        {TK_LSTM_BIASES, 1}, {TK_LSTM_INPUT_WEIGHTS, s.inputs}, {TK_LSTM_RECURRENT_WEIGHTS, s.cells}};
    float *weights = TK_NEW(l->pool, float, (size_t)s.cells *(size_t)(1 + s.inputs + s.cells) * TK_GATES),
          *next = weights;
    for (int32_t cell = 0; cell < s.cells; cell++)
        for (int part = 0; part < TK_COUNT(parts); part++)
            for (int32_t i = 0; i < parts[part][1] * TK_GATES; i++)
                *next++ = ((const float *)tk_op_input(l->graph, op, parts[part][0] + i % TK_GATES)
                               ->data)[cell * parts[part][1] + i / TK_GATES];
    const float clip = op->options.cell_clip > 0 ? op->options.cell_clip : 0;
    return (tk_float_lstm){s, {clip > 0, clip > 0, -clip, clip}, weights};
}

static const int32_t *pack_gates(tk_lowering *l, const tk_op *op, const tk_lstm *layer)
{
    const tk_sequence *s = &layer->sequence;
    int32_t *words = TK_NEW(l->pool, int32_t, (size_t)s->cells * (size_t)tk_lstm_cell_words(layer) + 1),
            *next = words;
    for (int32_t cell = 0; cell < s->cells; cell++) {
        for (int gate = 0; gate < TK_GATES; gate++)
            next = tk_long_bias_pack(next, tk_op_input(l->graph, op, TK_LSTM_BIASES + gate), cell) -
                   !layer->is_long;
        for (int recurs = 0; recurs < 2; recurs++) {
            const int8_t *rows[TK_GATES];
            int32_t depth = recurs ? s->cells : s->inputs;
            for (int gate = 0; gate < TK_GATES; gate++)
                rows[gate] = (const int8_t *)tk_op_input(l->graph, op,
                                                         TK_LSTM_INPUT_WEIGHTS + TK_GATES * recurs + gate)
                                 ->data +
                             cell * depth;
            next = tk_dot_pack(next, layer->method, rows, depth);
        }
    }
    return words;
}

static tk_lstm lstm_of(tk_lowering *l, const tk_op *op, tk_sequence s)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *outputs = tk_op_input(l->graph, op, TK_LSTM_OUTPUTS);
    const float cell_scale = tk_op_input(l->graph, op, TK_LSTM_CELLS)->scales[0];
    const int32_t clip = (int32_t)fmax(fmin((double)op->options.cell_clip / cell_scale, INT16_MAX), 0);
    const int32_t shift = TK_CLAMP(12 + (int32_t)roundf(log2f(cell_scale)), -30, 14);
    tk_lstm layer = {
        .sequence = s,
        .bytes = (int32_t)tk_type_size(in->type),
        .input_zero = in->zero_point,
        .is_long = tk_op_input(l->graph, op, TK_LSTM_BIASES)->type == TK_INT64,
        .lowest_cell = op->options.cell_clip > 0 ? -clip : INT16_MIN,
        .highest_cell = op->options.cell_clip > 0 ? clip : INT16_MAX,
        .kept = tk_factor_of(GATE_SCALE),
        .added = tk_factor_of((double)GATE_SCALE * GATE_SCALE / cell_scale),
        .given = tk_factor_of((double)GATE_SCALE * GATE_SCALE / outputs->scales[0]),
        .cell_to_tanh = {3 << TK_MAX(shift, 0), TK_MAX(-shift, 0)},
        .finish = tk_finish_of(outputs, TK_FUSED_NONE),
        .knots = tk_sigmoid_knots(l->pool),
    };
    for (int i = 0; i < 2 * TK_GATES; i++) {
        const tk_tensor *weights = tk_op_input(l->graph, op, TK_LSTM_INPUT_WEIGHTS + i);
        const float product = (i < TK_GATES ? in : outputs)->scales[0] * weights->scales[0];
        layer.factors[i / TK_GATES][i % TK_GATES] =
            tk_sum_factor(layer.is_long, tk_factor_of((double)product / GATE_INPUT_SCALE));
        layer.method = tk_dot_method(weights, (size_t)layer.bytes, layer.method);
    }
    layer.weights = pack_gates(l, op, &layer);
    return layer;
}

const char *tk_lower_lstm(tk_lowering *l, const tk_op *op)
{
    const char *fault = tk_lowering_check_types(l, op);
    if (fault || (fault = check_lstm(l, op)))
        return fault;
    const tk_tensor *in = tk_op_input(l->graph, op, 0);
    const int32_t *dims = in->shape.dims, major = op->options.time_major != 0;
    const tk_sequence s = {dims[major], dims[!major], major, dims[2],
                           l->graph->tensors[op->outputs[0]].shape.dims[2]};
    bool floats = in->type == TK_FLOAT32;
    tk_step *step = tk_lowering_add_layer(l, floats ? TK_STEP_LSTM_F32 : TK_STEP_LSTM, op, op->inputs[0]);
    step->inputs[1] =
        tk_lowering_add_state(l, 2 * tk_tensor_bytes(tk_op_input(l->graph, op, TK_LSTM_CELLS)), NULL);
    if (floats)
        step->layer.lstm_f32 = float_lstm_of(l, op, s);
    else
        step->layer.lstm = lstm_of(l, op, s);
    return NULL;
}

/* As [memory][filters] twice over, and at least 16 bits wide. */
static const void *time_weights_of(tk_pool *pool, const tk_tensor *given)
{
    const size_t filters = (size_t)given->shape.dims[0], memory = (size_t)given->shape.dims[1];
    void *weights = tk_pool_alloc(pool, 2 * filters * memory, sizeof(float));
    for (size_t i = 0; i < 2 * filters * memory; i++) {
        double value = tk_tensor_element(given, i % filters * memory + i / filters % memory);
        if (given->type == TK_FLOAT32)
            ((float *)weights)[i] = (float)value;
        else
            ((int16_t *)weights)[i] = (int16_t)value;
    }
    return weights;
}

/* The features, as 16 bits less their zero point if they are integers. */
static int add_features(tk_lowering *l, const tk_op *op)
{
    const tk_tensor in = *tk_op_input(l->graph, op, 0), weights = *tk_op_input(l->graph, op, 1),
                    state = *tk_op_input(l->graph, op, 4);
    int features = tk_lowering_like(l, op->inputs[4]);
    l->graph->tensors[features].type = in.type == TK_FLOAT32 ? TK_FLOAT32 : TK_INT16;
    TK_LOWER(l, TK_OP_FULLY_CONNECTED, NULL, features, op->inputs[0], op->inputs[1]);
    if (l->fault || in.type == TK_FLOAT32)
        return features;
    tk_conv_wide *dense = &l->plan->steps[l->plan->step_count - 1].layer.wide;
    const tk_finish range = tk_finish_of(&state, TK_FUSED_NONE);
    dense->finish = (tk_finish){0, range.low - range.zero, range.high - range.zero};
    /* Unlike a dense layer's, this is worked out all in double. */
    dense->factor = tk_factor_of((double)in.scales[0] * weights.scales[0] / state.scales[0]);
    return features;
}

const char *tk_lower_svdf(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *times = tk_op_input(l->graph, op, 2), *bias = tk_op_input(l->graph, op, 3);
    const tk_tensor out = l->graph->tensors[op->outputs[0]], state = *tk_op_input(l->graph, op, 4);
    bool floats = out.type == TK_FLOAT32;
    tk_type type = times->type == TK_INT8 ? TK_INT8 : TK_INT16;
    const char *fault = tk_lowering_check_types(l, op);
    if (fault || (fault = check_state(l, op, 4, type = floats ? TK_FLOAT32 : type)))
        return fault;
    if (!is_constant(times, type) || !is_constant(tk_op_input(l->graph, op, 1), out.type) ||
        (bias && !is_constant(bias, floats ? TK_FLOAT32 : TK_INT32)))
        return floats ? TK_HYBRID_FAULT : "without constant weights of one scale";
    if (type == TK_INT16 && state.zero_point)
        return "on int16 with a zero point";
    tk_svdf layer = {out.shape.dims[0],
                     times->shape.dims[0],
                     times->shape.dims[1],
                     op->options.rank,
                     floats ? TK_F32 : TK_S16,
                     .limits = tk_limits_of(op->options.activation),
                     .weights = time_weights_of(l->pool, times),
                     .biases = bias ? bias->data : TK_NEW(l->pool, int32_t, out.shape.dims[1])};
    if (!floats) { /* the reference leaves the activation to the output's range */
        layer.factor = tk_factor_of((double)state.scales[0] * times->scales[0] / out.scales[0]);
        layer.finish = tk_finish_of(&out, TK_FUSED_NONE);
    }
    tk_step *step = tk_lowering_add_layer(l, TK_STEP_SVDF, op, add_features(l, op));
    step->inputs[1] = tk_lowering_add_state(
        l, sizeof(int32_t) + tk_shape_elements(&state.shape) * (size_t)tk_element_bytes(layer.type), NULL);
    step->layer.svdf = layer;
    return NULL;
}
