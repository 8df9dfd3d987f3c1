/* Operators that combine the elements along an axis: MEAN, REDUCE_MAX and SOFTMAX. */
#include "compiler/plan/lowering.h"

#include "base/numbers.h"
#include "compiler/plan/fixed_point.h"
#include "graph/shapes.h"

enum { MOST_SUMMED = 1 << 23 }; /* so that a sum of bytes fits 32 bits */

/* A transposed copy of the input, with the reduced axes last. */
static int gather_reduced_axes(tk_lowering *l, const tk_op *op, int input, unsigned reduced)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0);
    int32_t steps[TK_MAX_RANK], from_steps[TK_MAX_RANK], to_steps[TK_MAX_RANK];
    tk_shape_steps(&in->shape, steps);
    tk_shape order = {0};
    for (unsigned pass = 0; pass < 2; pass++)
        for (int axis = 0; axis < in->shape.rank; axis++)
            if ((reduced >> axis & 1) == pass) {
                from_steps[order.rank] = steps[axis];
                order.dims[order.rank++] = in->shape.dims[axis];
            }
    tk_shape_steps(&order, to_steps);
    tk_step *step = tk_lowering_add_step(l, TK_STEP_COPY, tk_op_name(op), op->outputs[0]);
    step->inputs[0] = input;
    step->output = tk_lowering_add_buffer(l, in->type, tk_tensor_bytes(in));
    step->layer.copy = tk_copy_of(&order, from_steps, to_steps, (int32_t)tk_type_size(in->type));
    step->rows = step->layer.copy.axes[0].size;
    return step->output;
}

/* The reference folds the division into the multiplier. */
static tk_factor mean_factor(double ratio, int32_t count)
{
    tk_factor factor = tk_factor_of(ratio);
    int bits = TK_MIN(31 - __builtin_clz((unsigned)count), 31 + factor.shift);
    return (tk_factor){(int32_t)(((int64_t)factor.multiplier << bits) / count), factor.shift - bits};
}

const char *tk_lower_reduction(tk_lowering *l, const tk_op *op)
{
    const char *fault = tk_lowering_check_types(l, op);
    if (fault)
        return fault;
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    unsigned reduced = tk_op_reduced_axes(l->graph, op);
    tk_reduction reduction = {1, 1, op->kind == TK_OP_MEAN, in->zero_point,
                              .finish = {0, INT8_MIN, INT8_MAX}};
    bool scattered = false;
    for (int axis = 0; axis < in->shape.rank; axis++) {
        int32_t size = in->shape.dims[axis];
        if (reduced >> axis & 1) {
            scattered |= size > 1 && reduction.row_size > 1;
            reduction.count *= size;
        } else if (reduction.count > 1) {
            reduction.row_size *= size;
        }
    }
    if (!reduction.count || (reduction.count > MOST_SUMMED && in->type != TK_FLOAT32))
        return "over no elements, or over more than 8 million";
    int input = tk_lowering_buffer(l, op->inputs[0]);
    if (scattered) {
        input = gather_reduced_axes(l, op, input, reduced);
        reduction.row_size = 1;
    }
    bool floats = in->type == TK_FLOAT32;
    if (reduction.averages && !floats) {
        reduction.factor = mean_factor((double)in->scales[0] / out->scales[0], reduction.count);
        reduction.finish.zero = out->zero_point;
    }
    tk_step *step =
        tk_lowering_add_step(l, floats ? TK_STEP_REDUCE_F32 : TK_STEP_REDUCE, tk_op_name(op), op->outputs[0]);
    step->inputs[0] = input;
    step->rows = (int32_t)tk_shape_elements(&out->shape) / reduction.row_size;
    step->layer.reduce = reduction;
    return NULL;
}

const char *tk_lower_softmax(tk_lowering *l, const tk_op *op)
{
    const char *fault = tk_lowering_check_types(l, op);
    if (fault)
        return fault;
    if (!(op->options.beta >= 0))
        return "with a negative beta";
    const tk_tensor *in = tk_op_input(l->graph, op, 0);
    int32_t classes = in->shape.dims[in->shape.rank - 1];
    tk_step *step = tk_lowering_add_layer(l, in->type == TK_FLOAT32 ? TK_STEP_SOFTMAX_F32 : TK_STEP_SOFTMAX,
                                          op, op->inputs[0]);
    step->rows = (int32_t)tk_shape_elements(&in->shape) / classes;
    if (in->type == TK_FLOAT32) {
        step->layer.exponentials = (tk_exponentials){classes, op->options.beta};
        return NULL;
    }
    int32_t *exponentials = TK_NEW(l->pool, int32_t, 256);
    tk_softmax_exponentials(in->scales[0], op->options.beta, exponentials);
    step->layer.softmax = (tk_softmax){classes, exponentials};
    return NULL;
}
