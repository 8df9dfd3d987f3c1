/* Slices, joins, pads and transposes, as a fill and copies; and variables, whose history is never moved. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/fixed_point.h"
#include "graph/moves.h"

/* The latest rows of a stream, along an axis that no larger one precedes. */
typedef struct tk_stream_end {
    int axis;
    int32_t rows, new_rows;
    int added;           /* the buffer of a run's new rows */
    const void *initial; /* the rows before the first run's */
} stream_end;

const char *tk_lower_reshape(tk_lowering *l, const tk_op *op)
{
    if (l->tensors[op->inputs[0]].buffer == TK_NO_BUFFER)
        tk_lowering_buffer(l, op->inputs[0]);
    l->tensors[op->outputs[0]] = l->tensors[op->inputs[0]];
    l->tensors[op->outputs[0]].history = NULL;
    l->roots[op->outputs[0]] = l->roots[op->inputs[0]];
    return NULL;
}

const char *tk_lower_variable(tk_lowering *l, const tk_op *op)
{
    int state = tk_lowering_buffer(l, op->inputs[0]);
    if (op->kind == TK_OP_READ_VARIABLE) {
        tk_lowering_add_copy(l, tk_op_name(op), state, op->outputs[0]);
        return NULL;
    }
    if (tk_op_input(l->graph, op, 1)->type != tk_op_input(l->graph, op, 0)->type)
        return "on mixed types";
    int value = l->tensors[op->outputs[0]].buffer = tk_lowering_buffer(l, op->inputs[1]);
    if (value != state)
        tk_lowering_add_copy(l, tk_op_name(op), value, op->inputs[0]);
    return NULL;
}

static void add_history(tk_lowering *l, int tensor, stream_end end)
{
    const size_t bytes = tk_tensor_bytes(&l->graph->tensors[tensor]),
                 added = bytes / (size_t)end.rows * (size_t)end.new_rows;
    char *initial = tk_pool_alloc(l->pool, TK_HISTORY_HEAD + bytes, 1);
    memset(initial + TK_HISTORY_HEAD, *(const char *)end.initial,
           added); /* never read; most often all is then one byte */
    memcpy(initial + TK_HISTORY_HEAD + added, end.initial, bytes - added);
    tk_step *step = tk_lowering_add_step(l, TK_STEP_HISTORY, "history", tensor);
    step->inputs[0] = end.added;
    step->rows = 1;
    step->layer.history = (tk_history){(int32_t)bytes, (int32_t)added};
    l->plan->buffers[step->output].state = TK_HISTORY;
    l->plan->buffers[step->output].initial = initial;
    l->tensors[tensor].history = tk_pool_copy(l->pool, &end, sizeof end);
}

const char *tk_lower_history(tk_lowering *l, const tk_op *op)
{
    const int axis = op->options.axis;
    add_history(l, op->outputs[0],
                (stream_end){axis, l->graph->tensors[op->outputs[0]].shape.dims[axis],
                             tk_op_input(l->graph, op, 1)->shape.dims[axis],
                             tk_lowering_buffer(l, op->inputs[1]), tk_op_input(l->graph, op, 0)->initial});
    return NULL;
}

static void add_move(tk_lowering *l, const char *title, const tk_move *move, int input)
{
    tk_lowering_add_move(l, title, move, input, tk_type_size(l->graph->tensors[move->output].type));
}

/* Some channels of the latest rows of a history are the history of those channels, so only new rows are
 * copied. */
static bool narrow_history(tk_lowering *l, const tk_op *op, const tk_move *move)
{
    const stream_end *whole = l->tensors[move->input].history;
    const tk_tensor out = l->graph->tensors[move->output];
    if (!whole || (op->kind != TK_OP_SLICE && op->kind != TK_OP_STRIDED_SLICE && op->kind != TK_OP_SPLIT &&
                   op->kind != TK_OP_SPLIT_V))
        return false;
    const int32_t rows = move->dims.dims[whole->axis],
                  row_size = (int32_t)tk_shape_elements(&l->graph->tensors[move->input].shape) / whole->rows;
    if (move->from_steps[whole->axis] != row_size || move->from / row_size + rows != whole->rows ||
        rows <= whole->new_rows)
        return false;
    tk_move part = *move;
    part.dims.dims[whole->axis] = rows - whole->new_rows;
    void *initial = tk_pool_alloc(l->pool, tk_tensor_bytes(&out), 1);
    tk_move_apply(&part, whole->initial, initial, tk_type_size(out.type));
    part.dims.dims[whole->axis] = whole->new_rows;
    part.from %= row_size;
    part.output = tk_lowering_like(l, move->output);
    l->graph->tensors[part.output].shape = part.dims;
    add_move(l, tk_op_name(op), &part, whole->added);
    add_history(l, move->output,
                (stream_end){whole->axis, rows, whole->new_rows, l->tensors[part.output].buffer, initial});
    if (!tk_shape_equal(&move->dims, &out.shape))
        l->tensors[move->output].history = NULL;
    return true;
}

/* A value that is not one byte over and over is copied to each element. */
static bool add_padding(tk_lowering *l, const tk_op *op)
{
    const tk_tensor out = l->graph->tensors[op->outputs[0]];
    const tk_tensor *given = op->kind == TK_OP_PADV2 ? tk_op_input(l->graph, op, 2) : NULL;
    if (given && given->type != out.type)
        return false;
    const size_t bytes = tk_type_size(out.type);
    const int64_t zero = out.zero_point;
    const int8_t *value = given ? given->data : (const void *)&zero;
    if (memcmp(value, value + 1, bytes - 1) == 0) {
        tk_step *step = tk_lowering_add_step(l, TK_STEP_FILL, tk_op_name(op), op->outputs[0]);
        step->layer.fill = (tk_fill){(int32_t)tk_tensor_bytes(&out), *value};
        step->rows = 1;
        return true;
    }
    const tk_move fill = {
        .output = op->outputs[0], .dims = TK_SHAPE((int32_t)tk_shape_elements(&out.shape)), .to_steps = {1}};
    add_move(l, tk_op_name(op), &fill, tk_lowering_buffer(l, tk_lowering_constant(l, out.type, 1, value)));
    return true;
}

/* A quantised table of embeddings for a float model is widened beforehand. */
static const char *add_gather(tk_lowering *l, const tk_op *op)
{
    tk_gathering g;
    tk_op_gathering(l->graph, op, &g, &(tk_error){""});
    int source = op->inputs[tk_op_position(op, 'X')], indices = op->inputs[tk_op_position(op, 'K')];
    const tk_tensor in = l->graph->tensors[source], out = l->graph->tensors[op->outputs[0]];
    const float *reals =
        in.type != out.type && out.type == TK_FLOAT32 ? tk_float_constant(l->pool, &in) : NULL;
    if (reals)
        source = tk_lowering_add_tensor(l, (tk_tensor){in.name, TK_FLOAT32, in.shape, reals});
    else if (in.type != out.type)
        return "on mixed types";
    tk_gather layer = {1, 1, g.depth, (int32_t)tk_type_size(out.type),
                       tk_element_type(l->graph->tensors[indices].type)};
    int32_t rows = 1;
    for (int axis = 0; axis < in.shape.rank; axis++) {
        const int32_t size = in.shape.dims[axis];
        if (axis < g.axis) {
            rows *= size;
            layer.sharing *= axis < g.batch_axes ? 1 : size;
        } else if (axis < g.axis + g.depth) {
            layer.sizes[axis - g.axis] = size;
        } else {
            layer.run *= size;
        }
    }
    layer.count = (int32_t)tk_tensor_bytes(&out) / rows / layer.run;
    int second = tk_lowering_buffer(l, indices);
    tk_step *step = tk_lowering_add_layer(l, TK_STEP_GATHER, op, source);
    step->inputs[1] = second;
    step->rows = rows;
    step->layer.gather = layer;
    return NULL;
}

const char *tk_lower_moves(tk_lowering *l, const tk_op *op)
{
    tk_moves moves;
    if (op->options.activation || !tk_op_moves(l->pool, l->graph, op, &moves, &(tk_error){""}))
        return "with a fused activation";
    if (moves.indexed)
        return add_gather(l, op);
    int *inputs = TK_NEW(l->pool, int, moves.count);
    for (int i = 0; i < moves.count; i++)
        inputs[i] = tk_lowering_buffer(l, moves.items[i].input);
    if (moves.padded && !add_padding(l, op))
        return "with a value of another type";
    for (int i = 0; i < moves.count; i++)
        if (tk_shape_elements(&moves.items[i].dims) && !narrow_history(l, op, &moves.items[i]))
            add_move(l, tk_op_name(op), &moves.items[i], inputs[i]);
    return NULL;
}
