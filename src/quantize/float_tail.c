#include "quantize/float_tail.h"

#include <math.h>

#define UNLIKE 8 /* the narrowest part would lose over three bits */

static float reach(tk_range range)
{
    return fmaxf(range.high, 0) - fminf(range.low, 0);
}

/* A join of unlike tensors, or arithmetic with a constant whose elements differ that much. */
static bool mixes_ranges(tk_pool *pool, const tk_graph *graph, const tk_op *op,
                         const tk_histogram *histograms)
{
    float least = INFINITY, most = 0;
    for (int i = 0; i < op->input_count; i++) {
        if (!tk_is_operand(graph, op, i))
            continue;
        const tk_tensor *input = tk_op_input(graph, op, i);
        const float *constant = tk_float_constant(pool, input);
        bool counts = constant ? op->kind == TK_OP_MUL || op->kind == TK_OP_DIV || op->kind == TK_OP_ADD
                               : op->kind == TK_OP_CONCATENATION || op->kind == TK_OP_PACK;
        for (size_t k = 0; counts && k < (constant ? tk_shape_elements(&input->shape) : 1); k++) {
            float size = constant ? fabsf(constant[k]) : reach(histograms[op->inputs[i]].extent);
            least = fminf(least, size);
            most = fmaxf(most, size);
        }
    }
    if (op->kind == TK_OP_ADD) /* offsets matter only beside what they are added to */
        least = fminf(reach(histograms[op->outputs[0]].extent),
                      reach(histograms[op->inputs[graph->tensors[op->inputs[0]].data != NULL]].extent));
    return most > UNLIKE * least;
}

bool *tk_find_float_tail(tk_pool *pool, const tk_chains *chains, const tk_histogram *histograms)
{
    const tk_graph *graph = chains->graph;
    bool *feeds_layer = TK_NEW(pool, bool, graph->tensor_count),
         *stays = TK_NEW(pool, bool, graph->tensor_count);
    for (int k = graph->op_count - 1; k >= 0; k--) {
        const tk_op *op = &graph->ops[k];
        bool feeds = tk_operator_of(op->kind)->form == TK_FORM_OTHER;
        for (int i = 0; i < op->output_count; i++)
            feeds |= feeds_layer[op->outputs[i]];
        for (int i = 0; i < op->input_count; i++)
            if (op->inputs[i] != TK_NO_TENSOR)
                feeds_layer[op->inputs[i]] |= feeds;
    }
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        bool real = !feeds_layer[op->outputs[0]] && !tk_chains_hold(chains, op) &&
                    mixes_ranges(pool, graph, op, histograms);
        for (int i = 0; i < op->input_count; i++)
            real |= op->inputs[i] != TK_NO_TENSOR && stays[op->inputs[i]];
        for (int i = 0; i < op->output_count; i++)
            stays[op->outputs[i]] = real;
    }
    return stays;
}
