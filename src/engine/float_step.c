#include "engine/float_step.h"

#include "base/numbers.h"
#include "engine/float_model.h"
#include "graph/elementwise.h"
#include "graph/shapes.h"

#include <math.h>
#include <string.h>

static const float *values_of(const tk_float_memory *memory, int tensor)
{
    return memory->constants[tensor] ? memory->constants[tensor]
                                     : memory->workspace + memory->offsets[tensor];
}

/* What most steps work on: their first input and their output. */
typedef struct {
    const float *in;
    float *out;
    const tk_shape *in_shape, *out_shape;
    size_t out_count;
} operands;

static operands operands_of(const tk_float_step *step, const tk_float_memory *memory)
{
    const tk_tensor *tensors = step->graph->tensors;
    int input = step->op.inputs[0], output = step->op.outputs[0];
    return (operands){values_of(memory, input), memory->workspace + memory->offsets[output],
                      &tensors[input].shape, &tensors[output].shape,
                      tk_shape_elements(&tensors[output].shape)};
}

static void fill(float *values, size_t count, float value)
{
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static void clamp(int32_t activation, float *values, size_t count)
{
    float low, high;
    tk_fused_range(activation, &low, &high);
    for (size_t i = 0; activation != TK_FUSED_NONE && i < count; i++) {
        float raised = values[i] < low ? low : values[i];
        values[i] = raised > high ? high : raised;
    }
}

static void run_convolution(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    tk_float_convolve(&step->filter, o.in, o.out);
}

static void run_mish(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    tk_float_mish(o.in, o.out, o.out_count);
}

static void run_pool(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    tk_float_pool(&step->filter.window, step->op.kind == TK_OP_MAX_POOL_2D, o.in, o.out);
}

static void run_copy(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    memcpy(o.out, o.in, o.out_count * sizeof *o.out);
}

static void run_moves(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    if (step->moves.padded)
        fill(o.out, o.out_count, step->op.kind == TK_OP_PADV2 ? *values_of(memory, step->op.inputs[2]) : 0);
    for (const tk_move *move = step->moves.items; move < step->moves.items + step->moves.count; move++)
        tk_move_apply(move, values_of(memory, move->input), memory->workspace + memory->offsets[move->output],
                      sizeof(float));
    clamp(step->op.options.activation, o.out, o.out_count);
}

/* The offset, by `steps`, of the first element in a row of `shape`. */
static size_t row_offset(const tk_shape *shape, const int32_t *steps, size_t row)
{
    size_t offset = 0;
    for (int axis = shape->rank - 2; axis >= 0; row /= shape->dims[axis--])
        offset += row % shape->dims[axis] * steps[axis];
    return offset;
}

static void apply_row(const tk_op *op, const float *a, size_t a_step, const float *b, size_t b_step,
                      float *out, size_t count)
{
    if (op->kind == TK_OP_ADD || op->kind == TK_OP_MUL) {
        for (size_t i = 0; i < count; i++)
            out[i] = op->kind == TK_OP_ADD ? a[i * a_step] + b[i * b_step] : a[i * a_step] * b[i * b_step];
        clamp(op->options.activation, out, count);
    } else {
        for (size_t i = 0; i < count; i++)
            out[i] = tk_elementwise_apply(op, a[i * a_step], b[i * b_step]);
    }
}

static void run_elementwise(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    int second = step->op.inputs[step->op.input_count - 1], last = o.out_shape->rank - 1;
    const tk_shape *b_shape = &step->graph->tensors[second].shape;
    const float *b = values_of(memory, second);
    size_t a_count = tk_shape_elements(o.in_shape), b_count = tk_shape_elements(b_shape);
    if ((a_count == 1 || a_count == o.out_count) && (b_count == 1 || b_count == o.out_count)) {
        apply_row(&step->op, o.in, a_count > 1, b, b_count > 1, o.out, o.out_count);
        return;
    }
    int32_t a_steps[TK_MAX_RANK], b_steps[TK_MAX_RANK];
    tk_broadcast_steps(o.in_shape, o.out_shape, a_steps);
    tk_broadcast_steps(b_shape, o.out_shape, b_steps);
    size_t length = o.out_shape->dims[last];
    for (size_t row = 0; row < o.out_count / length; row++)
        apply_row(&step->op, o.in + row_offset(o.out_shape, a_steps, row), a_steps[last],
                  b + row_offset(o.out_shape, b_steps, row), b_steps[last], o.out + row * length, length);
}

static void run_reduction(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    bool mean = step->op.kind == TK_OP_MEAN;
    tk_shape kept = *o.in_shape;
    unsigned reduced = tk_op_reduced_axes(step->graph, &step->op);
    for (int axis = 0; axis < kept.rank; axis++)
        kept.dims[axis] = reduced >> axis & 1 ? 1 : kept.dims[axis];
    int32_t steps[TK_MAX_RANK] = {0};
    tk_broadcast_steps(&kept, o.in_shape, steps);
    size_t count = tk_shape_elements(o.in_shape), length = kept.rank ? o.in_shape->dims[kept.rank - 1] : 1;
    size_t out_step = steps[TK_MAX(kept.rank - 1, 0)];
    fill(o.out, o.out_count, mean ? 0 : -INFINITY);
    for (size_t row = 0; row < count / length; row++) {
        const float *in = o.in + row * length;
        float *out = o.out + row_offset(o.in_shape, steps, row);
        for (size_t i = 0; i < length; i++, out += out_step)
            *out = mean ? *out + in[i] : TK_MAX(*out, in[i]);
    }
    for (size_t i = 0, each = count / o.out_count; mean && i < o.out_count; i++)
        o.out[i] /= (float)each;
}

static void run_softmax(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    size_t length = o.out_shape->dims[o.out_shape->rank - 1];
    for (size_t start = 0; start < o.out_count; start += length) {
        float largest = -INFINITY, sum = 0;
        for (size_t i = start; i < start + length; i++)
            largest = TK_MAX(largest, o.in[i]);
        for (size_t i = start; i < start + length; i++)
            sum += o.out[i] = expf((o.in[i] - largest) * step->op.options.beta);
        for (size_t i = start; i < start + length; i++)
            o.out[i] /= sum;
    }
}

static float tk_resize_source(const tk_op *op, int index, int in, int out)
{
    return TK_CLAMP(tk_op_resize_position(op, index, in, out), 0, (float)(in - 1));
}

static float between(float from, float to, float share)
{
    return share == 0 ? from : from + (to - from) * share;
}

static void run_resize(const tk_float_step *step, const tk_float_memory *memory)
{
    operands o = operands_of(step, memory);
    const int32_t *in = o.in_shape->dims, *out = o.out_shape->dims;
    size_t channels = in[3], line = in[2] * channels;
    for (int row = 0; row < out[0] * out[1]; row++) {
        float y = tk_resize_source(&step->op, row % out[1], in[1], out[1]), down = y - floorf(y);
        for (int column = 0; column < out[2]; column++) {
            float x = tk_resize_source(&step->op, column, in[2], out[2]), across = x - floorf(x);
            const float *top = o.in + (row / out[1] * in[1] + (size_t)y) * line + (size_t)x * channels;
            const float *bottom = top + (down > 0 ? line : 0);
            size_t right = across > 0 ? channels : 0;
            for (size_t c = 0; c < channels; c++)
                *o.out++ = between(between(top[c], top[right + c], across),
                                   between(bottom[c], bottom[right + c], across), down);
        }
    }
}

static tk_float_window window_of(const tk_graph *graph, const tk_op *op)
{
    const tk_shape *in = &graph->tensors[op->inputs[0]].shape, *out = &graph->tensors[op->outputs[0]].shape;
    tk_window_axis y = {1, 1, 1, 1, 1, 0}, x = y;
    int in_c = in->dims[3], out_c = out->dims[out->rank - 1];
    if (op->kind == TK_OP_FULLY_CONNECTED)
        in_c = graph->tensors[op->inputs[1]].shape.dims[1];
    else
        tk_op_window(graph, op, &y, &x);
    int batch = (int)(tk_shape_elements(in) / ((size_t)y.in * x.in * in_c));
    tk_float_window window = {batch,    y.in,       x.in,       in_c,     y.out,
                              x.out,    out_c,      y.kernel,   x.kernel, y.stride,
                              x.stride, y.dilation, x.dilation, y.before, x.before};
    tk_fused_range(op->options.activation, &window.low, &window.high);
    return window;
}

static bool prepare_filter(tk_pool *pool, tk_float_step *step, tk_error *error)
{
    const tk_tensor *filter = tk_op_input(step->graph, &step->op, 1),
                    *bias = tk_op_input(step->graph, &step->op, 2);
    tk_pool scratch = {0};
    const float *weights = tk_float_constant(&scratch, filter);
    const float *biases = bias ? tk_float_constant(&scratch, bias) : NULL;
    bool constant = weights && (biases || !bias), depthwise = step->op.kind == TK_OP_DEPTHWISE_CONV_2D;
    if (constant) {
        tk_float_window window = window_of(step->graph, &step->op);
        int groups = depthwise ? window.in_c : window.in_c / filter->shape.dims[filter->shape.rank - 1];
        step->filter = tk_float_pack(pool, &window, groups, weights, depthwise, biases);
    }
    tk_pool_free(&scratch);
    return constant || tk_fail(error, "its weights must be constant");
}

bool tk_float_step_prepare(tk_pool *pool, tk_graph *graph, const tk_op *op, tk_float_step *step,
                           tk_error *error)
{
    *step = (tk_float_step){graph, *op};
    switch (op->kind) {
    case TK_OP_CONV_2D:
    case TK_OP_DEPTHWISE_CONV_2D:
    case TK_OP_FULLY_CONNECTED: step->run = run_convolution; return prepare_filter(pool, step, error);
    case TK_OP_AVERAGE_POOL_2D:
    case TK_OP_MAX_POOL_2D:
        step->run = run_pool;
        step->filter.window = window_of(graph, op);
        return true;
    case TK_OP_MEAN:
    case TK_OP_REDUCE_MAX: step->run = run_reduction; return true;
    case TK_OP_SOFTMAX: step->run = run_softmax; return true;
    case TK_OP_RESIZE_BILINEAR:
    case TK_OP_RESIZE_NEAREST_NEIGHBOR: step->run = run_resize; return true;
    default: break;
    }
    if (tk_op_moves_elements(op->kind)) {
        step->run = run_moves;
        return tk_op_moves(pool, graph, op, &step->moves, error);
    }
    step->run = tk_op_only_reshapes(op->kind)    ? run_copy
                : tk_elementwise_arity(op->kind) ? run_elementwise
                                                 : NULL;
    return step->run || tk_fail(error, "it is not supported in a float model");
}

tk_float_step tk_float_step_mish(tk_pool *pool, const tk_graph *graph, const tk_op *op)
{
    tk_float_step step = {graph, *op, run_mish};
    step.op.input_count = 2; /* EXP and MUL both read it */
    step.op.inputs = tk_pool_copy(pool, (int[]){op->inputs[0], op->inputs[0]}, 2 * sizeof(int));
    step.op.outputs = op[TK_MISH_OPS - 1].outputs;
    return step;
}

bool tk_float_step_reads(const tk_float_step *step, int position)
{
    const tk_op *op = &step->op;
    if (op->kind == TK_OP_CONCATENATION || op->kind == TK_OP_PACK || tk_elementwise_arity(op->kind))
        return true;
    return position == (op->kind == TK_OP_SPLIT) || (op->kind == TK_OP_PADV2 && position == 2);
}
