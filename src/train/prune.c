/* Layers that must keep the same channels, such as the two sides of a shortcut, form a group. A channel's
 * importance is the square of the change in the loss that removing it would bring, to first order (Molchanov
 * and others, "Importance Estimation for Neural Network Pruning"). Those that matter least for what they cost
 * go first. */
#include "train/prune.h"

#include "base/numbers.h"
#include "base/rank.h"
#include "graph/fold.h"
#include "train/deploy.h"

#include <stdlib.h>

enum { MEASURED_BATCHES = 48 };
enum { BLOCK = 4 }; /* channels go, and stay, in multiples of this, which the kernels of every target like */

#define BUDGET_SHARE 0.99 /* later weights change the cycles a little */

typedef struct {
    int parent; /* towards the layer that stands for the group, and holds the rest */
    int channels;
    bool fixed;
    double cost; /* multiply-adds for each channel */
    double *importance;
    int *order; /* least important first */
    bool *keeps;
} group;

/* Channels order[first] to order[end - 1] of a group. */
typedef struct {
    group *from;
    int first, end;
    double worth;
} cut;

typedef struct {
    tk_pool pool;
    const tk_trainable *whole;
    const float *weights;
    group *groups; /* by layer */
    cut *cuts;
    int cut_count;
} pruner;

static group *group_of(const pruner *p, int layer)
{
    while (p->groups[layer].parent != layer)
        layer = p->groups[layer].parent;
    return &p->groups[layer];
}

/* A flattened picture repeats its channels. */
static bool keeps(const pruner *p, int layer, int channel)
{
    const group *own = group_of(p, layer);
    return own->fixed || own->keeps[channel % own->channels];
}

static int count_kept(const pruner *p, int layer)
{
    int count = 0;
    for (int c = 0; c < p->whole->layers[layer].channels; c++)
        count += keeps(p, layer, c);
    return count;
}

/* Whether each of the layer's channels comes from that channel of its inputs alone. */
static bool passes_channels_on(const pruner *p, const tk_layer *layer)
{
    const tk_layer *input = &p->whole->layers[*layer->inputs];
    const tk_op *op = layer->op;
    if (layer->gradient == TK_GRADIENT_GATHER) {
        bool resizes = op->kind == TK_OP_RESIZE_NEAREST_NEIGHBOR || op->kind == TK_OP_RESIZE_BILINEAR;
        return op->kind == TK_OP_RESHAPE
                   ? layer->flat
                   : (resizes || op->kind == TK_OP_PAD) && layer->channels == input->channels;
    }
    for (int i = 0; layer->gradient == TK_GRADIENT_ELEMENTWISE && i < op->input_count; i++) {
        const tk_tensor *operand = tk_op_input(&p->whole->graph, op, i);
        if (operand->data && tk_shape_elements(&operand->shape) > 1)
            return false;
    }
    for (int i = 0; i < layer->input_count; i++)
        if (p->whole->layers[layer->inputs[i]].channels != layer->channels ||
            group_of(p, layer->inputs[i])->channels != group_of(p, *layer->inputs)->channels)
            return false;
    return layer->gradient != TK_GRADIENT_NONE;
}

static void find_groups(pruner *p)
{
    const tk_trainable *whole = p->whole;
    for (int i = 0; i < whole->layer_count; i++) {
        const tk_layer *layer = &whole->layers[i];
        bool makes = layer->gradient == TK_GRADIENT_CONVOLUTION,
             passes = i > 0 && !makes && passes_channels_on(p, layer);
        bool can_be_cut =
            makes && (layer->op->kind == TK_OP_CONV_2D || layer->op->kind == TK_OP_FULLY_CONNECTED);
        bool fixed = i < whole->frozen || !(can_be_cut || passes);
        p->groups[i] = (group){i, layer->channels, fixed};
        for (int k = 0; k < layer->input_count; k++) {
            group *input = group_of(p, layer->inputs[k]), *own = group_of(p, i);
            if (passes)
                input->fixed |= own->fixed, own->parent = input->parent;
            else if (!makes)
                input->fixed = true;
        }
    }
    for (int i = 0; i < whole->graph.output_count; i++)
        group_of(p, whole->outputs[i])->fixed = true;
    for (int i = 0; i < whole->layer_count; i++) {
        const tk_layer *layer = &whole->layers[i];
        group *own = group_of(p, i),
              *input = layer->gradient == TK_GRADIENT_CONVOLUTION ? group_of(p, *layer->inputs) : NULL;
        own->cost += (double)layer->multiply_adds / own->channels;
        if (input)
            input->cost += (double)layer->multiply_adds / input->channels;
        p->groups[i].importance = TK_NEW(&p->pool, double, layer->channels);
    }
}

static void measure_importance(pruner *p, tk_learner *learner, const tk_source *source)
{
    const tk_trainable *whole = p->whole;
    for (int batch = 0; batch < MEASURED_BATCHES; batch++) {
        const float *gradients = tk_learner_gradients(learner, source, (int64_t)batch * learner->pass_size,
                                                      learner->pass_size, &(tk_tally){0});
        for (int i = 0; i < whole->layer_count; i++) {
            const tk_layer *layer = &whole->layers[i];
            group *own = group_of(p, i);
            size_t depth = (layer->bias - layer->kernel) / (size_t)layer->channels;
            for (size_t c = 0; tk_layer_has_kernel(layer) && !own->fixed && c < (size_t)layer->channels;
                 c++) {
                double change = gradients[layer->bias + c] * p->weights[layer->bias + c];
                size_t first = layer->norm ? layer->scale + c : layer->kernel + c * depth;
                for (size_t k = first; k < first + (layer->norm ? 1 : depth); k++)
                    change += gradients[k] * p->weights[k];
                own->importance[c % (size_t)own->channels] += change * change;
            }
        }
    }
}

static int by_worth(const void *left, const void *right)
{
    const cut *a = left, *b = right;
    if (a->worth != b->worth)
        return a->worth > b->worth ? 1 : -1;
    return a->from != b->from ? TK_ORDER(a->from, b->from) : a->first - b->first;
}

static void list_cuts(pruner *p)
{
    for (group *own = p->groups; own < p->groups + p->whole->layer_count; own++) {
        if (own->fixed || own->parent != own - p->groups)
            continue;
        own->keeps = TK_NEW(&p->pool, bool, own->channels);
        double *needlessness = TK_NEW(&p->pool, double, own->channels);
        for (int c = 0; c < own->channels; c++)
            needlessness[c] = -own->importance[c], own->keeps[c] = true;
        own->order = tk_rank(&p->pool, needlessness, own->channels);
        for (int first = 0, end = (own->channels - 1) % BLOCK + 1; end < own->channels;
             first = end, end += BLOCK) {
            double sum = 0;
            for (int i = first; i < end; i++)
                sum += own->importance[own->order[i]];
            *TK_APPEND(&p->pool, p->cuts, p->cut_count) =
                (cut){own, first, end, sum / (end - first) / own->cost};
        }
    }
    if (p->cuts)
        qsort(p->cuts, (size_t)p->cut_count, sizeof *p->cuts, by_worth);
}

/* The constants only shrink in shape: the array of weights stands in for their elements. */
static void shrink_op(const pruner *p, int index, const tk_op *original, tk_graph *graph, const tk_op *op)
{
    const tk_layer *layer = &p->whole->layers[index];
    int outputs = count_kept(p, index);
    tk_shape *shape = &graph->tensors[op->outputs[0]].shape;
    if (op->kind == TK_OP_RESHAPE && outputs < layer->channels)
        shape->dims[shape->rank - 1] = outputs;
    bool filters = tk_layer_has_kernel(layer) && (original == layer->op || op->kind == TK_OP_BATCH_NORM);
    for (int i = 0; i < op->input_count; i++) {
        if (op->inputs[i] == TK_NO_TENSOR || !graph->tensors[op->inputs[i]].data)
            continue;
        tk_tensor *constant = &graph->tensors[op->inputs[i]];
        int32_t *dims = constant->shape.dims, last = constant->shape.rank - 1;
        if (op->kind == TK_OP_RESHAPE && outputs < layer->channels && constant->type == TK_INT32)
            ((int32_t *)constant->data)[dims[0] - 1] = outputs;
        if (!filters || constant->type != TK_FLOAT32)
            continue;
        if (layer->gradient == TK_GRADIENT_CONVOLUTION && original == layer->op &&
            i == tk_op_position(op, 'W'))
            dims[0] = outputs, dims[last] = count_kept(p, *layer->inputs);
        else
            constant->shape = last < 3 ? TK_SHAPE(outputs) : TK_SHAPE(1, dims[1], dims[2], outputs);
    }
}

static void copy_kept_weights(const pruner *p, float *to)
{
    const tk_trainable *whole = p->whole;
    for (const tk_slot *slot = whole->slots; slot < whole->slots + whole->slot_count; slot++) {
        const tk_layer *layer = &whole->layers[slot->layer];
        bool reads = slot->role == TK_ROLE_KERNEL && layer->gradient == TK_GRADIENT_CONVOLUTION;
        for (int row = 0; row < slot->rows; row++)
            for (int column = 0; keeps(p, slot->layer, row) && column < slot->columns; column++)
                if (!reads || keeps(p, *layer->inputs, column / tk_layer_taps(layer)))
                    *to++ = p->weights[slot->start + (size_t)row * slot->columns + column];
    }
}

/* With the first `count` cuts made. The weights live in the result. */
static float *make_cuts(const pruner *p, int count, tk_trainable *pruned, tk_error *error)
{
    for (int k = 0; k < p->cut_count; k++)
        for (int i = p->cuts[k].first; i < p->cuts[k].end; i++)
            p->cuts[k].from->keeps[p->cuts[k].from->order[i]] = k >= count;
    const tk_graph *from = &p->whole->graph;
    tk_graph *graph = &pruned->graph;
    int *map = tk_tensor_map(&graph->pool, from);
    map[*from->inputs] =
        tk_graph_add_tensor(graph, "picture", TK_FLOAT32, from->tensors[*from->inputs].shape);
    tk_graph_add_input(graph, map[*from->inputs]);
    for (int i = 0, k = 0; i < p->whole->layer_count; i++)
        for (; k < p->whole->layers[i].end_op; k++)
            shrink_op(p, i, &from->ops[k], graph, tk_graph_copy_op(graph, from, &from->ops[k], map));
    for (int i = 0; i < from->output_count; i++)
        tk_graph_add_output(graph, map[from->outputs[i]]);
    if (!tk_graph_fold(graph, error) || !tk_trainable_index(pruned, error))
        return NULL;
    float *weights = TK_NEW(&graph->pool, float, pruned->weight_count);
    copy_kept_weights(p, weights);
    return weights;
}

static bool count_cycles(const pruner *p, int count, const char *target, double *cycles, tk_error *error)
{
    tk_trainable trial = {0};
    tk_cost cost = {0};
    const float *weights = make_cuts(p, count, &trial, error);
    bool counted = weights && tk_trainable_cost(&trial, weights, target, &cost, error);
    tk_graph_free(&trial.graph);
    *cycles = (double)cost.cycles;
    return counted;
}

/* The fewest cuts that fit, by bisection. */
static bool choose_cuts(const pruner *p, const char *target, double budget, int *count, tk_error *error)
{
    double cycles;
    *count = p->cut_count;
    if (!count_cycles(p, *count, target, &cycles, error))
        return false;
    if (cycles > BUDGET_SHARE * budget)
        return tk_fail(
            error,
            "with as few channels as it can have, it still takes %.2f M cycles on %s; try a smaller --input",
            cycles / 1e6, target);
    for (int low = 0; low < *count;) {
        int middle = (low + *count) / 2;
        if (!count_cycles(p, middle, target, &cycles, error))
            return false;
        if (cycles <= BUDGET_SHARE * budget)
            *count = middle;
        else
            low = middle + 1;
    }
    return true;
}

float *tk_prune(tk_learner *learner, const tk_source *source, const char *target, double cycles,
                tk_trainable *pruned, tk_error *error)
{
    pruner p = {.whole = learner->trainable, .weights = learner->weights};
    p.groups = TK_NEW(&p.pool, group, p.whole->layer_count);
    find_groups(&p);
    measure_importance(&p, learner, source);
    list_cuts(&p);
    int count;
    float *weights =
        choose_cuts(&p, target, cycles, &count, error) ? make_cuts(&p, count, pruned, error) : NULL;
    tk_pool_free(&p.pool);
    return weights;
}
