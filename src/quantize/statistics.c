/* A tensor's bins lie evenly on both sides of zero, up to a power of two. When a larger value comes they are
 * merged in pairs, which is exact, so one pass is enough and the order of the samples does not matter. */
#include "quantize/statistics.h"

#include "base/numbers.h"
#include "engine/watch.h"

#include <float.h>
#include <math.h>
#include <omp.h>

enum { SIDE = TK_HISTOGRAM_MOST_BINS / 2, LEAST_EXPONENT = -60, CHUNK = 512 };

typedef struct {
    tk_range extent;
    int exponent;              /* every value is smaller than 2 to this power */
    uint64_t counts[2 * SIDE]; /* zero lies between the two halves */
} tally;

typedef struct {
    tally **tallies; /* by tensor; NULL for one that is not stored */
    float *input;
    void *workspace;
} surveyor;

int tk_samples_threads(const tk_samples *samples)
{
    return samples->threads > 0 ? samples->threads : omp_get_max_threads();
}

/* A max pool's input is padded with the least float, which saturates and so needs no room. */
static tk_range extent_of(const float *values, size_t count)
{
    float low = 0, high = 0;
    int undefined = 0;
#pragma omp simd simdlen(16) reduction(min : low) reduction(max : high) reduction(| : undefined)
    for (size_t i = 0; i < count; i++) {
        float value = values[i] == -FLT_MAX ? 0 : values[i];
        low = TK_MIN(value, low);
        high = TK_MAX(value, high);
        undefined |= isnan(value);
    }
    return (tk_range){low, undefined ? INFINITY : high};
}

static void merge_pairs(uint64_t *next_to_zero, ptrdiff_t outwards)
{
    for (int i = 0; i < SIDE; i++)
        next_to_zero[i * outwards] =
            i < SIDE / 2 ? next_to_zero[2 * i * outwards] + next_to_zero[(2 * i + 1) * outwards] : 0;
}

/* False once the tensor has overflowed. */
static bool make_room(tally *t, tk_range extent)
{
    t->extent = (tk_range){fminf(t->extent.low, extent.low), fmaxf(t->extent.high, extent.high)};
    float largest = fmaxf(-t->extent.low, t->extent.high);
    if (largest > 1e30f)
        return false;
    for (; largest >= ldexpf(1, t->exponent); t->exponent++) {
        merge_pairs(&t->counts[SIDE], 1);
        merge_pairs(&t->counts[SIDE - 1], -1);
    }
    return true;
}

static int bin_of(float value, float bins_per_unit)
{
    return SIDE + (int)(value * bins_per_unit) - (value < 0);
}

/* Half of a ReLU's outputs are zero. Dropping those first spares a mispredicted branch on each. */
static void count_values(void *context, int tensor, float *values, size_t count)
{
    tally *t = ((surveyor *)context)->tallies[tensor];
    if (!t || !make_room(t, extent_of(values, count)))
        return;
    float bins_per_unit = ldexpf(SIDE, -t->exponent), kept[CHUNK] = {0};
    for (size_t start = 0; start < count; start += CHUNK) {
        int kept_count = 0;
        for (size_t i = start; i < TK_MIN(start + CHUNK, count); i++) {
            kept[kept_count] = values[i];
            kept_count += (fabsf(values[i]) > 0) & (values[i] > -FLT_MAX);
        }
        for (int i = 0; i < kept_count; i++)
            t->counts[bin_of(kept[i], bins_per_unit)]++;
    }
}

static surveyor make_surveyor(tk_pool *pool, const tk_chains *chains, const tk_description *model)
{
    surveyor s = {TK_NEW(pool, tally *, chains->graph->tensor_count),
                  tk_pool_alloc(pool, model->input_bytes, 1), tk_pool_alloc(pool, model->workspace_bytes, 1)};
    for (int t = 0; t < chains->graph->tensor_count; t++)
        if (chains->stored[t])
            (s.tallies[t] = TK_NEW(pool, tally, 1))->exponent = LEAST_EXPONENT;
    return s;
}

static bool add_up(const surveyor *surveyors, int threads, int tensor, tk_histogram *histogram)
{
    tally *total = surveyors->tallies[tensor];
    for (int i = 0; i < threads; i++) {
        tally *other = surveyors[i].tallies[tensor];
        if (!make_room(total, other->extent) || !make_room(other, total->extent))
            return false;
        for (int bin = 0; i > 0 && bin < 2 * SIDE; bin++)
            total->counts[bin] += other->counts[bin];
    }
    float bins_per_unit = ldexpf(SIDE, -total->exponent);
    int first = bin_of(total->extent.low, bins_per_unit), last = bin_of(total->extent.high, bins_per_unit);
    *histogram = (tk_histogram){total->extent, (float)(first - SIDE) / bins_per_unit, 1 / bins_per_unit,
                                last + 1 - first, total->counts + first};
    return true;
}

tk_histogram *tk_histograms_gather(tk_pool *pool, const tk_chains *chains, const tk_samples *samples,
                                   tk_error *error)
{
    const tk_graph *graph = chains->graph;
    if (samples->count < 1)
        return tk_fail_null(error, "there is nothing to calibrate on");
    const tk_model *model = tk_model_open_watched(pool, graph, error);
    if (!model)
        return NULL;
    int threads = tk_samples_threads(samples);
    surveyor *surveyors = TK_NEW(pool, surveyor, threads);
    for (int i = 0; i < threads; i++)
        surveyors[i] = make_surveyor(pool, chains, tk_model_describe(model));
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads)
    for (int i = 0; i < samples->count; i++) {
        surveyor *s = &surveyors[omp_get_thread_num()];
        samples->fill(samples->context, i, s->input);
        tk_model_watch(model, s->input, s->workspace, count_values, s);
    }
    tk_histogram *histograms = TK_NEW(pool, tk_histogram, graph->tensor_count);
    for (int t = 0; t < graph->tensor_count; t++)
        if (chains->stored[t] && !add_up(surveyors, threads, t, &histograms[t]))
            return tk_fail_null(
                error, "\"%s\" overflows or is not a number: check the weights and the range of the input",
                graph->tensors[t].name);
    return histograms;
}
