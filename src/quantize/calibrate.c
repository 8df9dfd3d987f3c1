/* Chooses each tensor's range: a narrow one clips, a wide one rounds coarsely. The error is judged where the
 * values are used. So the input of a max pool is judged by the maxima, and the input of Mish by Mish's
 * output, which frees it from covering the flat negative side. */
#include "base/numbers.h"
#include "graph/quantization.h"
#include "quantize/float_tail.h"
#include "quantize/statistics.h"

#include <math.h>

/* Tensors that have one scale. */
typedef struct {
    int leader; /* the tensor that stands for the group; the other fields are kept there */
    tk_range range;
    bool pinned;    /* the range is set by an operator or by the preparation */
    bool unclipped; /* scores, where the largest values matter most */
    int *uses, use_count;
} group;

/* A histogram of a tensor, and what its reader makes of each bin's lower edge. */
typedef struct {
    const tk_histogram *histogram;
    float *effect;
    double power;
} use;

typedef struct {
    tk_pool pool;
    const tk_graph *graph;
    tk_chains chains;
    const tk_histogram *histograms;
    group *groups;
    int *readers;
    const bool *stays_float;
    use *uses;
    int use_count;
} calibration;

static group *group_of(const calibration *c, int tensor)
{
    while (c->groups[tensor].leader != tensor)
        tensor = c->groups[tensor].leader;
    return &c->groups[tensor];
}

static float width(tk_range range)
{
    return range.high - range.low;
}

static void join(group *into, group *other)
{
    if (other->pinned)
        into->range = other->range;
    else if (!into->pinned)
        into->range =
            (tk_range){fminf(into->range.low, other->range.low), fmaxf(into->range.high, other->range.high)};
    into->pinned |= other->pinned;
    other->leader = into->leader;
}

/* Where several tensors meet, one is rescaled instead if sharing would move a pinned range or cost its other
 * readers more than two bits. */
static void share_scale(calibration *c, const tk_op *op)
{
    int operands = 0;
    for (int i = 0; i < op->input_count; i++)
        operands += tk_is_operand(c->graph, op, i);
    for (int i = 1; i < op->output_count; i++)
        join(group_of(c, op->outputs[0]), group_of(c, op->outputs[i]));
    for (int i = 0; i < op->input_count; i++) {
        if (!tk_is_operand(c->graph, op, i) || !c->chains.stored[op->inputs[i]])
            continue;
        group *input = group_of(c, op->inputs[i]), *output = group_of(c, op->outputs[0]);
        bool alone = c->readers[op->inputs[i]] == 1 && input->leader == op->inputs[i];
        if (operands == 1 || (!input->pinned && (alone || 4 * width(input->range) > width(output->range))))
            join(input, output);
    }
}

static void form_groups(calibration *c)
{
    const tk_graph *graph = c->graph;
    for (int t = 0; t < graph->tensor_count; t++)
        c->groups[t] = (group){t, c->histograms[t].extent};
    if (graph->notes.has_preparation && graph->input_count == 1) {
        float black = graph->notes.input_low, white = graph->notes.input_high;
        c->groups[graph->inputs[0]] =
            (group){graph->inputs[0], {fminf(black, white), fmaxf(black, white)}, true};
    }
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        tk_rule rule = tk_rule_of(&c->chains, op);
        tk_range fixed;
        if (c->stays_float[op->outputs[0]])
            for (int i = 0; i < op->output_count; i++)
                c->groups[op->outputs[i]] = (group){op->outputs[i], {-INFINITY, INFINITY}, true};
        else if (tk_rule_range(rule, &fixed))
            c->groups[op->outputs[0]] = (group){op->outputs[0], fixed, true};
        else if (rule == TK_RULE_SELECTS || rule == TK_RULE_BLENDS)
            share_scale(c, op);
    }
}

static float edge(const tk_histogram *histogram, int bin)
{
    float place = histogram->start + histogram->bin_width * (float)bin;
    return TK_CLAMP(place, histogram->extent.low, histogram->extent.high);
}

/* `result` is the end of the chain that reads the tensor, or TK_NO_TENSOR. */
static void add_use(calibration *c, int tensor, int result)
{
    group *g = group_of(c, tensor);
    *TK_APPEND(&c->pool, g->uses, g->use_count) = c->use_count;
    use *u = TK_APPEND(&c->pool, c->uses, c->use_count);
    u->histogram = &c->histograms[tensor];
    int bins = u->histogram->bins;
    u->effect = TK_NEW(&c->pool, float, bins + 1);
    for (int bin = 0; bin <= bins; bin++)
        u->effect[bin] = edge(u->histogram, bin);
    if (result != TK_NO_TENSOR)
        tk_chain_apply(&c->chains, result, u->effect, bins + 1);
    for (int bin = 0; bin < bins; bin++)
        u->power += (double)u->histogram->counts[bin] * u->effect[bin] * u->effect[bin];
}

static void find_uses(calibration *c)
{
    const tk_graph *graph = c->graph;
    for (const tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++) {
        int output = op->outputs[0];
        bool selects = tk_rule_of(&c->chains, op) == TK_RULE_SELECTS;
        if (tk_chains_hold(&c->chains, op)) {
            if (c->chains.stored[output] && !selects)
                add_use(c, c->chains.root[output], output);
            continue;
        }
        for (int i = 0; i < op->input_count; i++) {
            int input = op->inputs[i];
            if (!tk_is_operand(graph, op, i) || !c->chains.stored[input])
                continue;
            group_of(c, input)->unclipped |= op->kind == TK_OP_SOFTMAX || c->stays_float[output];
            if (!selects || group_of(c, input) != group_of(c, output))
                add_use(c, input, TK_NO_TENSOR);
        }
    }
    for (int i = 0; i < graph->output_count; i++)
        group_of(c, graph->outputs[i])->unclipped = true;
}

/* The squared error that a range causes to one reader, over the power of what it reads. */
static double relative_error(const use *u, tk_range range)
{
    const tk_histogram *histogram = u->histogram;
    if (!(u->power > 0))
        return 0;
    double bin_width = histogram->bin_width, error = 0;
    int first = (int)fmax(round((range.low - histogram->start) / bin_width), 0);
    int end = (int)fmin(round((range.high - histogram->start) / bin_width), histogram->bins);
    double bins_per_step = width(range) / 255 / bin_width;
    for (int bin = 0; bin < histogram->bins; bin++) {
        double middle = (u->effect[bin] + u->effect[bin + 1]) / 2.0;
        double step = (u->effect[bin + 1] - u->effect[bin]) * bins_per_step;
        double clipped = bin < first ? middle - u->effect[first] : bin >= end ? middle - u->effect[end] : 0;
        error += (double)histogram->counts[bin] * (clipped * clipped + step * step / 12);
    }
    return error / u->power;
}

static tk_range best_range(const calibration *c, const group *g)
{
    tk_range best = g->range;
    double least = INFINITY;
    for (int round = 0; round < 4; round++)
        for (int notch = 0; notch < 64; notch++) {
            float share = exp2f((float)-notch / 8);
            tk_range range = round % 2 ? (tk_range){best.low, g->range.high * share}
                                       : (tk_range){g->range.low * share, best.high};
            double error = 0;
            for (int i = 0; i < g->use_count; i++)
                error += relative_error(&c->uses[g->uses[i]], range);
            if (error < least) {
                least = error;
                best = range;
            }
        }
    return best;
}

tk_range *tk_calibrate(tk_pool *pool, const tk_graph *graph, const tk_samples *samples, tk_error *error)
{
    calibration c = {.graph = graph};
    c.chains = tk_chains_find(&c.pool, graph);
    c.histograms = tk_histograms_gather(&c.pool, &c.chains, samples, error);
    tk_range *ranges = NULL;
    if (c.histograms) {
        c.groups = TK_NEW(&c.pool, group, graph->tensor_count);
        c.readers = tk_count_readers(&c.pool, graph);
        c.stays_float = samples->allows_float_outputs ? tk_find_float_tail(&c.pool, &c.chains, c.histograms)
                                                      : TK_NEW(&c.pool, bool, graph->tensor_count);
        form_groups(&c);
        find_uses(&c);
        for (group *g = c.groups; g < c.groups + graph->tensor_count; g++)
            if (g->use_count && !g->pinned && !g->unclipped)
                g->range = best_range(&c, g);
        ranges = TK_NEW(pool, tk_range, graph->tensor_count);
        for (int t = 0; t < graph->tensor_count; t++)
            ranges[t] = group_of(&c, t)->range;
    }
    tk_pool_free(&c.pool);
    return ranges;
}
