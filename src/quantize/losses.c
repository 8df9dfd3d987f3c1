/* Rounds one layer at a time, in an otherwise float graph, and measures what that does to the scores. */
#include "base/numbers.h"
#include "engine/watch.h"
#include "graph/quantization.h"
#include "quantize/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 16 };

typedef struct {
    const tk_graph *graph;
    const tk_range *ranges;
    int sample_count;
    float *inputs[MOST_SAMPLES];
    int scores; /* the tensor that is compared: the first output, before any softmax */
} experiment;

typedef struct {
    const experiment *experiment;
    int rounded; /* a tensor, or TK_NO_TENSOR */
    float *scores;
} probe;

static void round_and_record(void *context, int tensor, float *values, size_t count)
{
    probe *p = context;
    if (tensor == p->rounded) {
        tk_grid grid = tk_range_grid(p->experiment->ranges[tensor]);
        for (size_t i = 0; i < count; i++)
            values[i] = (float)(tk_grid_round(grid, values[i]) - grid.zero_point) * grid.scale;
    }
    if (tensor == p->experiment->scores) {
        memcpy(p->scores, values, count * sizeof *values);
        p->scores += count;
    }
}

static size_t score_count(const experiment *e)
{
    return e->sample_count * tk_shape_elements(&e->graph->tensors[e->scores].shape);
}

/* The scores of all samples, with `op` in int8 unless it is NULL. The unchanged graph is known to open. */
static float *scores_with(tk_pool *pool, const experiment *e, const tk_op *op, bool weighted)
{
    tk_graph graph = *e->graph;
    if (weighted) {
        graph.tensors = tk_pool_copy(pool, graph.tensors, graph.tensor_count * sizeof *graph.tensors);
        tk_tensor *filter = &graph.tensors[op->inputs[1]];
        *filter = tk_filter_quantize(pool, filter, tk_filter_axis(op), NULL);
    }
    const tk_model *model = tk_model_open_watched(pool, &graph, &(tk_error){""});
    void *workspace = tk_pool_alloc(pool, tk_model_describe(model)->workspace_bytes, 1);
    float *scores = TK_NEW(pool, float, score_count(e));
    probe p = {e, op ? op->outputs[0] : TK_NO_TENSOR, scores};
    for (int i = 0; i < e->sample_count; i++)
        tk_model_watch(model, e->inputs[i], workspace, round_and_record, &p);
    return scores;
}

static double noise_of(const experiment *e, const float *exact, const tk_op *op, bool weighted)
{
    tk_pool pool = {0};
    const float *scores = scores_with(&pool, e, op, weighted);
    double noise = 0, power = 0;
    for (size_t i = 0; i < score_count(e); i++) {
        noise += pow(scores[i] - exact[i], 2);
        power += pow(exact[i], 2);
    }
    tk_pool_free(&pool);
    return power > 0 ? noise / power : 0;
}

static int worst_first(const void *a, const void *b)
{
    const tk_layer_loss *first = a, *second = b;
    return first->noise == second->noise ? strcmp(first->name, second->name)
                                         : TK_ORDER(second->noise, first->noise);
}

static void measure(tk_pool *pool, const experiment *e, const tk_chains *chains, const int *layers,
                    tk_layer_loss *losses, int count, int threads)
{
    const float *exact = scores_with(pool, e, NULL, false);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int i = 0; i < count; i++) {
        const tk_op *op = &e->graph->ops[layers[i]];
        tk_rule rule = tk_rule_of(chains, op);
        losses[i] = (tk_layer_loss){e->graph->tensors[op->outputs[0]].name, op->kind, rule == TK_RULE_NONE, 0,
                                    noise_of(e, exact, op, rule == TK_RULE_WEIGHTED)};
    }
    double total = 0;
    for (int i = 0; i < count; i++)
        total += losses[i].noise;
    for (int i = 0; total > 0 && i < count; i++)
        losses[i].share = losses[i].noise / total;
    qsort(losses, count, sizeof *losses, worst_first);
}

tk_layer_loss *tk_quantize_losses(tk_pool *pool, const tk_graph *graph, const tk_range *ranges,
                                  const tk_samples *samples, int *count, tk_error *error)
{
    const tk_model *model = tk_model_open_watched(pool, graph, error);
    if (!model)
        return NULL;
    tk_chains chains = tk_chains_find(pool, graph);
    experiment e = {graph, ranges, TK_MIN(samples->count, MOST_SAMPLES), .scores = graph->outputs[0]};
    for (int i = 0; i < e.sample_count; i++) {
        e.inputs[i] = tk_pool_alloc(pool, tk_model_describe(model)->input_bytes, 1);
        samples->fill(samples->context, (int)((int64_t)i * samples->count / e.sample_count), e.inputs[i]);
    }

    int last = chains.producer[e.scores], *layers = TK_NEW(pool, int, graph->op_count);
    if (last >= 0 && graph->ops[last].kind == TK_OP_SOFTMAX)
        e.scores = graph->ops[last].inputs[0];
    *count = 0;
    for (int i = 0; i <= chains.producer[e.scores]; i++)
        if (chains.stored[graph->ops[i].outputs[0]] &&
            tk_rule_of(&chains, &graph->ops[i]) != TK_RULE_SELECTS &&
            isfinite(ranges[graph->ops[i].outputs[0]].high))
            layers[(*count)++] = i;
    tk_layer_loss *losses = TK_NEW(pool, tk_layer_loss, *count);
    measure(pool, &e, &chains, layers, losses, *count, tk_samples_threads(samples));
    return losses;
}
