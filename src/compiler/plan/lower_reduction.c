/* Operators that combine the elements along an axis. */
#include "compiler/plan/lowering.h"

#include "base/numbers.h"
#include "compiler/plan/fixed_point.h"
#include "graph/shapes.h"

enum { MOST_SUMMED = 1 << 23 };         /* so that a sum of bytes fits 32 bits */
enum { MOST_16_BIT_CLASSES = 1 << 16 }; /* so that their exponentials do */

/* A transposed copy of the input, with the reduced axes last. */
static int gather_reduced_axes(tk_lowering *l, const tk_op *op, int input, unsigned reduced)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0);
    int32_t order[TK_MAX_RANK], count = 0;
    for (unsigned pass = 0; pass < 2; pass++)
        for (int axis = 0; axis < in->shape.rank; axis++)
            if ((reduced >> axis & 1) == pass)
                order[count++] = axis;
    tk_move move = tk_move_transposing(&in->shape, order);
    move.output = op->outputs[0];
    tk_step *step = tk_lowering_add_move(l, tk_op_name(op), &move, input, tk_type_size(in->type));
    step->output = tk_lowering_add_buffer(l, in->type, tk_tensor_bytes(in));
    return step->output;
}

/* The reference folds the division into the multiplier. */
static tk_factor mean_factor(double ratio, int32_t count)
{
    tk_factor factor = tk_factor_of(ratio);
    int bits = TK_MIN(31 - __builtin_clz((unsigned)count), 31 + factor.shift);
    return (tk_factor){(int32_t)(((int64_t)factor.multiplier << bits) / count), factor.shift - bits};
}

static int32_t operation_of(tk_op_kind kind)
{
    switch (kind) {
    case TK_OP_REDUCE_MAX:
    case TK_OP_REDUCE_ANY: return TK_LARGEST;
    case TK_OP_REDUCE_MIN:
    case TK_OP_REDUCE_ALL: return TK_SMALLEST;
    case TK_OP_ARG_MAX: return TK_INDEX_OF_LARGEST;
    case TK_OP_ARG_MIN: return TK_INDEX_OF_SMALLEST;
    case TK_OP_MEAN: return TK_MEAN;
    case TK_OP_CUMSUM: return TK_RUNNING_SUM;
    default: return TK_SUM;
    }
}

static void scale_sum(tk_any_reduction *layer, const tk_op *op, const tk_tensor *in, const tk_tensor *out)
{
    const double ratio = (double)in->scales[0] / out->scales[0];
    layer->headroom = op->kind == TK_OP_CUMSUM || op->kind == TK_OP_ADD_N ? TK_ADD_HEADROOM - 1 : 0;
    layer->factor = op->kind == TK_OP_MEAN ? mean_factor(ratio, layer->count)
                                           : tk_factor_of(ldexp(ratio, -layer->headroom));
    layer->finish = tk_finish_of(out, TK_FUSED_NONE);
}

const char *tk_lower_reduction(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    tk_any_reduction layer = {1,
                              1,
                              operation_of(op->kind),
                              tk_element_type(in->type),
                              tk_element_type(out->type),
                              in->zero_point,
                              .exclusive = op->options.exclusive,
                              .reverse = op->options.reverse,
                              .finish = {0, INT8_MIN, INT8_MAX}};
    const char *fault = tk_lowering_check_types(l, op);
    if (op->kind == TK_OP_ARG_MAX || op->kind == TK_OP_ARG_MIN)
        fault = out->type == TK_INT32 || out->type == TK_INT64 ? NULL : "to another type than int32 or int64";
    if (fault)
        return fault;
    unsigned reduced = tk_op_reduced_axes(l->graph, op);
    bool scattered = false;
    for (int axis = 0; axis < in->shape.rank; axis++) {
        int32_t size = in->shape.dims[axis];
        if (reduced >> axis & 1) {
            scattered |= size > 1 && layer.row_size > 1;
            layer.count *= size;
        } else if (layer.count > 1) {
            layer.row_size *= size;
        }
    }
    if (!layer.count || (layer.count > MOST_SUMMED && in->type != TK_FLOAT32))
        return "over no elements, or over more than 8 million";
    int input = tk_lowering_buffer(l, op->inputs[0]);
    if (scattered) {
        input = gather_reduced_axes(l, op, input, reduced);
        layer.row_size = 1;
    }
    bool sums = layer.operation >= TK_SUM;
    if (sums && in->type != TK_FLOAT32)
        scale_sum(&layer, op, in, out);
    bool has_own_kernels = in->type == TK_INT8 && (sums ? !layer.headroom : layer.operation == TK_LARGEST);
    tk_step *step = tk_lowering_add_step(l, has_own_kernels ? TK_STEP_REDUCE : TK_STEP_REDUCE_ANY,
                                         tk_op_name(op), op->outputs[0]);
    step->inputs[0] = input;
    step->rows = (int32_t)tk_shape_elements(&in->shape) / layer.count / layer.row_size;
    if (has_own_kernels)
        step->layer.reduce =
            (tk_reduction){layer.count, layer.row_size, sums, layer.input_zero, layer.factor, layer.finish};
    else
        step->layer.any_reduction = layer;
    return NULL;
}

static float one_over_one_plus(float x)
{
    return 1 / (1 + x);
}

static tk_normalization softmax_16_of(tk_pool *pool, float scale, float beta)
{
    int16_t *knots = TK_NEW(pool, int16_t, 2 * TK_CURVE_KNOTS);
    tk_curve_knots(expf, 10.0f / UINT16_MAX, INT16_MAX, 2.0f / UINT16_MAX, knots);
    tk_curve_knots(one_over_one_plus, 1.0f / UINT16_MAX, INT16_MIN, 2.0f / UINT16_MAX,
                   knots + TK_CURVE_KNOTS);
    return (tk_normalization){.factor = tk_factor_of((double)scale * beta / (10.0 / UINT16_MAX)),
                              .knots = knots};
}

const char *tk_lower_softmax(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    const bool logarithm = op->kind == TK_OP_LOG_SOFTMAX;
    const int32_t classes = in->shape.dims[in->shape.rank - 1];
    const char *fault =
        tk_lowering_check_types_to(l, op, in->type == TK_INT8 && !logarithm ? TK_INT16 : in->type);
    if (fault)
        return fault;
    if (!(op->options.beta >= 0))
        return "with a negative beta";
    if (in->type == TK_INT16 && classes > MOST_16_BIT_CLASSES)
        return "on int16 over more than 65536 classes";
    tk_step *step = tk_lowering_add_layer(l, TK_STEP_SOFTMAX_F32, op, op->inputs[0]);
    step->rows = (int32_t)tk_shape_elements(&in->shape) / classes;
    if (in->type == TK_FLOAT32) {
        step->layer.exponentials = (tk_exponentials){classes, logarithm, op->options.beta};
    } else if (in->type == TK_INT16 || logarithm) {
        step->kind = logarithm ? TK_STEP_LOG_SOFTMAX : TK_STEP_SOFTMAX_S16;
        step->layer.normalization =
            (logarithm ? tk_softmax_of : softmax_16_of)(l->pool, in->scales[0], op->options.beta);
        step->layer.normalization.row_size = classes;
    } else {
        step->kind = out->type == TK_INT16 ? TK_STEP_SOFTMAX_TO_S16 : TK_STEP_SOFTMAX;
        step->layer.softmax =
            (tk_softmax){classes, tk_softmax_of(l->pool, in->scales[0], op->options.beta).exponentials};
    }
    return NULL;
}
