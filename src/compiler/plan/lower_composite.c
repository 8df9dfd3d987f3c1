/* Operators that are lowered by way of others. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/fixed_point.h"

static const float LEAST_NORM = 1e-6f;

static int apply(tk_lowering *l, tk_op_kind kind, int tensor)
{
    return TK_LOWER(l, kind, NULL, tk_lowering_like(l, tensor), tensor);
}

const char *tk_lower_l2_pool(tk_lowering *l, const tk_op *op)
{
    tk_op_options window = op->options, activation = {op->options.activation};
    window.activation = TK_FUSED_NONE;
    int squares = apply(l, TK_OP_SQUARE, op->inputs[0]);
    int means = TK_LOWER(l, TK_OP_AVERAGE_POOL_2D, &window, tk_lowering_like(l, squares), squares);
    TK_LOWER(l, TK_OP_SQRT, &activation, op->outputs[0], means);
    return NULL;
}

const char *tk_lower_l2_norm(tk_lowering *l, const tk_op *op)
{
    const char *fault = op->options.activation ? "with a fused activation" : tk_lowering_check_types(l, op);
    if (fault)
        return fault;
    const tk_tensor in = *tk_op_input(l->graph, op, 0);
    const int32_t axis = in.shape.rank - 1;
    if (in.type == TK_INT8) {
        tk_step *step = tk_lowering_add_layer(l, TK_STEP_L2_NORM, op, op->inputs[0]);
        step->layer.normalization = (tk_normalization){in.shape.dims[axis], in.zero_point};
        step->rows = (int32_t)tk_shape_elements(&in.shape) / in.shape.dims[axis];
        return NULL;
    }
    int squares = apply(l, TK_OP_SQUARE, op->inputs[0]), axes = tk_lowering_constant(l, TK_INT32, 1, &axis);
    int sums = TK_LOWER(l, TK_OP_SUM, &(tk_op_options){.keep_dims = true}, tk_lowering_like(l, squares),
                        squares, axes);
    int roots = apply(l, TK_OP_SQRT, sums), least = tk_lowering_constant(l, TK_FLOAT32, 1, &LEAST_NORM);
    int norms = TK_LOWER(l, TK_OP_MAXIMUM, NULL, tk_lowering_like(l, roots), roots, least);
    TK_LOWER(l, TK_OP_DIV, NULL, op->outputs[0], op->inputs[0], norms);
    return NULL;
}

/* The reference gives all the inputs the first one's scale, and sums them as a running sum does. */
const char *tk_lower_add_n(tk_lowering *l, const tk_op *op)
{
    int stack = tk_lowering_emit(l, TK_OP_PACK, NULL, tk_lowering_like(l, op->inputs[0]), op->input_count,
                                 op->inputs);
    if (l->fault)
        return NULL;
    int inputs[] = {stack, tk_lowering_constant(l, TK_INT32, 1, &(int32_t){0})};
    return tk_lower_reduction(l, &(tk_op){op->kind, NULL, 2, 1, inputs, op->outputs});
}

static int exchange_last_axes(tk_lowering *l, int tensor)
{
    int32_t rank = l->graph->tensors[tensor].shape.rank, order[TK_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    int given = tk_lowering_constant(l, TK_INT32, rank, order);
    return TK_LOWER(l, TK_OP_TRANSPOSE, NULL, tk_lowering_like(l, tensor), tensor, given);
}

/* A matrix for each of the output's. */
static int repeat_matrices(tk_lowering *l, int tensor, tk_shape shape)
{
    const tk_shape own = l->graph->tensors[tensor].shape;
    memcpy(shape.dims + shape.rank - 2, own.dims + own.rank - 2, 2 * sizeof *shape.dims);
    if (tk_shape_elements(&own) == tk_shape_elements(&shape))
        return tensor;
    int sizes = tk_lowering_constant(l, TK_INT32, shape.rank, shape.dims);
    return TK_LOWER(l, TK_OP_BROADCAST_TO, NULL, tk_lowering_like(l, tensor), tensor, sizes);
}

const char *tk_lower_matmul(tk_lowering *l, const tk_op *op)
{
    const tk_tensor left = *tk_op_input(l->graph, op, 0), right = *tk_op_input(l->graph, op, 1),
                    out = l->graph->tensors[op->outputs[0]];
    if (left.type == TK_FLOAT32 && right.type == TK_INT8)
        return TK_HYBRID_FAULT;
    const char *fault = tk_lowering_check_types(l, op);
    if (fault || right.scale_count > 1)
        return fault;
    int a = op->options.adjoint_a ? exchange_last_axes(l, op->inputs[0]) : op->inputs[0];
    int b = op->options.adjoint_b ? op->inputs[1] : exchange_last_axes(l, op->inputs[1]);
    const tk_shape columns = l->graph->tensors[b].shape;
    const int32_t depth = columns.dims[columns.rank - 1], width = columns.dims[columns.rank - 2];
    if (l->graph->tensors[b].data && out.type != TK_INT16 &&
        tk_shape_elements(&columns) == (size_t)depth * (size_t)width) {
        int weights = tk_lowering_like(l, b);
        l->graph->tensors[weights].shape = TK_SHAPE(width, depth);
        l->graph->tensors[weights].data = l->graph->tensors[b].data;
        TK_LOWER(l, TK_OP_FULLY_CONNECTED, NULL, op->outputs[0], a, weights);
        l->graph->tensors[op->outputs[0]].shape = out.shape;
        return NULL;
    }
    int second = tk_lowering_buffer(l, repeat_matrices(l, b, out.shape));
    tk_step *step = tk_lowering_add_layer(l, TK_STEP_MATMUL, op, repeat_matrices(l, a, out.shape));
    step->inputs[1] = second;
    step->rows = (int32_t)tk_shape_elements(&out.shape) / width;
    tk_matmul *layer = &step->layer.matmul;
    *layer = (tk_matmul){out.shape.dims[out.shape.rank - 2], width,           depth,
                         tk_element_type(out.type),          left.zero_point, right.zero_point};
    if (out.type != TK_FLOAT32) {
        layer->factor = tk_sum_factor(
            out.type == TK_INT16, tk_factor_of((double)(left.scales[0] * right.scales[0]) / out.scales[0]));
        layer->finish = tk_finish_of(&out, TK_FUSED_NONE);
    }
    return NULL;
}

static int as_floats(tk_lowering *l, int tensor)
{
    if (l->graph->tensors[tensor].type == TK_FLOAT32)
        return tensor;
    int floats = tk_lowering_add_tensor(l, (tk_tensor){l->graph->tensors[tensor].name, TK_FLOAT32});
    return TK_LOWER(l, TK_OP_DEQUANTIZE, NULL, floats, tensor);
}

const char *tk_lower_detection(tk_lowering *l, const tk_op *op)
{
    const tk_op_options *o = &op->options;
    const float *anchors = tk_float_constant(l->pool, tk_op_input(l->graph, op, 2));
    const tk_shape codes = tk_op_input(l->graph, op, 0)->shape;
    for (int i = 0; i < op->output_count; i++)
        if (!anchors || l->graph->tensors[op->outputs[i]].type != TK_FLOAT32)
            return "without constant anchors and float outputs";
    const int32_t slots = o->most_detections * o->classes_per_detection;
    int all = tk_lowering_add_tensor(l, (tk_tensor){"detections", TK_FLOAT32, TK_SHAPE(6 * slots + 1)});
    int boxes = tk_lowering_buffer(l, as_floats(l, op->inputs[0])),
        scores = tk_lowering_buffer(l, as_floats(l, op->inputs[1]));
    tk_step *step = tk_lowering_add_step(l, TK_STEP_DETECT, tk_op_name(op), all);
    step->inputs[0] = boxes;
    step->inputs[1] = scores;
    step->layer.detection = (tk_detection){codes.dims[1],
                                           codes.dims[2],
                                           tk_op_input(l->graph, op, 1)->shape.dims[2],
                                           o->classes,
                                           o->most_detections,
                                           slots,
                                           o->by_class != 0,
                                           o->by_class ? o->detections_per_class : o->classes_per_detection,
                                           o->least_score,
                                           o->most_overlap,
                                           .anchors = anchors};
    memcpy(step->layer.detection.scales, o->box_scales, sizeof o->box_scales);
    for (int32_t i = 0, from = 0; i < op->output_count; i++) {
        int32_t bytes = (int32_t)tk_tensor_bytes(&l->graph->tensors[op->outputs[i]]);
        tk_lowering_add_copy(l, tk_op_name(op), l->tensors[all].buffer, op->outputs[i])->layer.copy.from =
            from;
        from += bytes;
    }
    return NULL;
}
