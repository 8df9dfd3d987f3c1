/* Drops channels that never change or that nothing uses.
 *
 * A chain runs from a convolution, through steps that treat each channel apart, to another convolution, and
 * nothing else reads what lies between. A channel can leave the chain if the last step gives it no weight, or
 * if it arrives there as a constant, which then joins the biases. */
#include "compiler/plan/lowering.h"

#include "compiler/plan/step.h"

enum { VARIES = 256, CHANNEL_MULTIPLE = 4, LONGEST_CHAIN = 8, MOST_ROUNDS = 8, FEW_WEIGHTS = 16 };

typedef struct {
    int length, channels;
    tk_step *steps[LONGEST_CHAIN];
} chain;

static bool is_whole_conv(const tk_step *step)
{
    return step->kind == TK_STEP_CONV && step->layer.conv.groups == 1;
}

static bool keeps_channels_apart(const tk_step *step, int channels)
{
    const tk_window *window = tk_step_window(step);
    if (step->kind == TK_STEP_REDUCE)
        return step->layer.reduce.row_size == channels;
    return (step->kind == TK_STEP_DEPTHWISE || step->kind == TK_STEP_POOL) && window->in_c == channels &&
           window->out_c == channels;
}

static bool find_chain(tk_step *step, tk_step *const *readers, chain *found)
{
    if (!is_whole_conv(step))
        return false;
    *found = (chain){1, step->layer.conv.window.out_c, {step}};
    while (found->length < LONGEST_CHAIN && (step = readers[step->output])) {
        found->steps[found->length++] = step;
        if (!keeps_channels_apart(step, found->channels)) /* a dense layer sees them repeated */
            return is_whole_conv(step) && step->layer.conv.window.in_c % found->channels == 0;
    }
    return false;
}

/* Padding stands for zero, so other constants differ at the edges. */
static bool is_even_input(const tk_conv *conv, int value)
{
    return value == conv->input_zero || (value != VARIES && !tk_window_pads(&conv->window));
}

static inline int constant_of(const tk_conv *conv, int channel, tk_int_range sums)
{
    if (!tk_range_is_monotone(sums, conv->factors[channel]))
        return VARIES;
    const tk_finish *finish = &conv->finish;
    int32_t low = tk_rescale((int32_t)sums.low, conv->factors[channel]);
    int32_t high = tk_rescale((int32_t)sums.high, conv->factors[channel]);
    bool constant = low == high || high <= finish->low - finish->zero || low >= finish->high - finish->zero;
    return constant ? tk_finish_value(finish, low) : VARIES;
}

/* What a step makes of a channel that holds `value` throughout. */
static int constant_after(const tk_step *step, int channel, int value)
{
    if (step->kind == TK_STEP_POOL)
        return value == VARIES ? VARIES : tk_finish_value(&step->layer.pool.finish, value);
    if (step->kind == TK_STEP_REDUCE) {
        const tk_reduction *reduce = &step->layer.reduce;
        if (value == VARIES)
            return VARIES;
        if (reduce->averages)
            value = tk_rescale((value - reduce->input_zero) * reduce->count, reduce->factor);
        return tk_finish_value(&reduce->finish, value);
    }
    const tk_conv *conv = &step->layer.conv;
    if (is_even_input(conv, value)) {
        tk_filter filter = tk_step_filter(step, channel);
        int64_t sum = conv->biases[channel];
        for (int i = 0; i < filter.count; i++)
            sum += filter.first[i * filter.step] * (value - conv->input_zero);
        return constant_of(conv, channel, (tk_int_range){sum, sum});
    }
    /* A few weights are enough to show that most channels vary. */
    if (constant_of(conv, channel, tk_step_partial_sum_range(step, channel, FEW_WEIGHTS)) == VARIES)
        return VARIES;
    return constant_of(conv, channel, tk_step_sum_range(step, channel));
}

static bool is_weighted(const tk_step *last, int channels, int channel)
{
    for (size_t i = (size_t)channel, count = tk_step_weight_count(last); i < count; i += (size_t)channels)
        if (last->layer.conv.weights[i])
            return true;
    return false;
}

/* Of [outer][channels][size bytes], the kept channels. */
static void *select_channels(tk_pool *pool, const void *data, size_t outer, int channels, size_t size,
                             const bool *kept)
{
    int *list = TK_NEW(pool, int, channels), count = 0;
    for (int channel = 0; channel < channels; channel++)
        if (kept[channel])
            list[count++] = channel;
    char *result = tk_pool_alloc(pool, outer * (size_t)count, size), *next = result;
    const char *from = data;
    for (size_t i = 0; i < outer; i++, from += (size_t)channels * size)
        if (size == 1)
            for (int k = 0; k < count; k++)
                *next++ = from[list[k]];
        else
            for (int k = 0; k < count; k++)
                next = mempcpy(next, from + (size_t)list[k] * size, size);
    return result;
}

static void narrow_output(tk_plan *plan, tk_step *step, int channels, int remaining, const bool *kept)
{
    tk_pool *pool = &plan->graph.pool;
    tk_window *window = (tk_window *)tk_step_window(step);
    if (step->kind == TK_STEP_CONV || step->kind == TK_STEP_DEPTHWISE) {
        tk_conv *conv = &step->layer.conv;
        size_t count = (size_t)tk_step_filter(step, 0).count;
        conv->weights = step->kind == TK_STEP_CONV
                            ? select_channels(pool, conv->weights, 1, channels, count, kept)
                            : select_channels(pool, conv->weights, count, channels, 1, kept);
        conv->biases = select_channels(pool, conv->biases, 1, channels, sizeof *conv->biases, kept);
        conv->factors = select_channels(pool, conv->factors, 1, channels, sizeof *conv->factors, kept);
        if (step->kind == TK_STEP_DEPTHWISE)
            conv->groups = remaining;
    }
    if (!window)
        step->layer.reduce.row_size = remaining;
    else if (step->kind == TK_STEP_CONV)
        window->out_c = remaining;
    else
        window->in_c = window->out_c = remaining;
    if (step->shape.rank && step->shape.dims[step->shape.rank - 1] == channels)
        step->shape.dims[step->shape.rank - 1] = remaining;
    plan->buffers[step->output].bytes =
        plan->buffers[step->output].bytes / (size_t)channels * (size_t)remaining;
}

static void narrow_input(tk_pool *pool, tk_step *step, int channels, int remaining, const bool *kept,
                         const int *values)
{
    tk_conv *conv = &step->layer.conv;
    uint32_t *biases = tk_pool_copy(pool, conv->biases, (size_t)conv->window.out_c * sizeof *biases);
    const int32_t count = tk_step_filter(step, 0).count;
    for (int channel = 0; channel < channels; channel++) {
        int32_t value = kept[channel] ? 0 : values[channel] - conv->input_zero;
        for (int i = channel; value && i < count; i += channels)
            for (int out = 0; out < conv->window.out_c; out++)
                biases[out] += (uint32_t)(conv->weights[out * count + i] * value);
    }
    conv->biases = (const int32_t *)biases;
    conv->weights = select_channels(pool, conv->weights, tk_step_weight_count(step) / (size_t)channels,
                                    channels, 1, kept);
    conv->window.in_c = conv->window.in_c / channels * remaining;
}

static bool prune_chain(tk_plan *plan, const chain *c)
{
    tk_pool *pool = &plan->graph.pool;
    tk_step *last = c->steps[c->length - 1];
    int *values = TK_NEW(pool, int, c->channels), remaining = 0;
    bool *kept = TK_NEW(pool, bool, c->channels);
    for (int channel = 0; channel < c->channels; channel++) {
        values[channel] = VARIES;
        for (int k = 0; k < c->length - 1; k++)
            values[channel] = constant_after(c->steps[k], channel, values[channel]);
        kept[channel] =
            !is_even_input(&last->layer.conv, values[channel]) && is_weighted(last, c->channels, channel);
        remaining += kept[channel];
    }
    /* Kernels are fastest on whole words of channels. */
    for (int channel = 0; channel < c->channels && (!remaining || remaining % CHANNEL_MULTIPLE); channel++) {
        remaining += !kept[channel];
        kept[channel] = true;
    }
    if (remaining == c->channels)
        return false;
    for (int k = 0; k < c->length - 1; k++)
        narrow_output(plan, c->steps[k], c->channels, remaining, kept);
    narrow_input(pool, last, c->channels, remaining, kept, values);
    return true;
}

void tk_plan_prune(tk_plan *plan)
{
    tk_step **readers = tk_plan_sole_readers(plan);
    bool *pending = TK_NEW(&plan->graph.pool, bool, plan->step_count);
    memset(pending, true, (size_t)plan->step_count);
    for (int round = 0; round < MOST_ROUNDS; round++)
        for (int k = 0; k < plan->step_count; k++) {
            chain found;
            if (!find_chain(&plan->steps[k], readers, &found)) {
                pending[k] = false;
                continue;
            }
            /* Fewer outputs of its last step may leave more channels unused. */
            bool *last_narrowed = &pending[found.steps[found.length - 1] - plan->steps];
            if (pending[k] || *last_narrowed) {
                pending[k] = prune_chain(plan, &found);
                *last_narrowed |= pending[k];
            }
        }
}
