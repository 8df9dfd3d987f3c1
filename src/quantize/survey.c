#include "quantize/survey.h"

#include "base/numbers.h"
#include "engine/float_model.h"

#include <float.h>
#include <math.h>
#include <omp.h>

enum { CHUNK = 512 };

typedef struct {
    const tk_chains *chains;
    tk_histogram *histograms; /* this thread's */
    float *input;
    void *workspace;
} surveyor;

int tk_samples_threads(const tk_samples *samples)
{
    return samples->threads > 0 ? samples->threads : omp_get_max_threads();
}

/* What a max pool's input is padded with. It saturates, and so stays the least. */
static bool is_padding(float value)
{
    return value == -FLT_MAX;
}

static void widen_extent(void *context, int tensor, float *values, size_t count)
{
    surveyor *s = context;
    if (!s->chains->stored[tensor])
        return;
    float low = s->histograms[tensor].extent.low, high = s->histograms[tensor].extent.high;
    int undefined = 0;
#pragma omp simd simdlen(16) reduction(min : low) reduction(max : high) reduction(| : undefined)
    for (size_t i = 0; i < count; i++) {
        float value = is_padding(values[i]) ? 0 : values[i];
        low = TK_MIN(value, low);
        high = TK_MAX(value, high);
        undefined |= isnan(value);
    }
    s->histograms[tensor].extent = undefined ? (tk_range){0, INFINITY} : (tk_range){low, high};
}

/* Half of a ReLU's outputs are zero. Dropping those first spares a mispredicted branch on each. */
static void count_values(void *context, int tensor, float *values, size_t count)
{
    const tk_histogram *histogram = &((surveyor *)context)->histograms[tensor];
    float low = histogram->extent.low,
          per_unit = TK_SURVEY_BINS / fmaxf(histogram->extent.high - low, 1e-20f);
    for (size_t start = 0; histogram->counts && start < count; start += CHUNK) {
        float kept[CHUNK];
        int kept_count = 0;
        for (size_t i = start; i < TK_MIN(start + CHUNK, count); i++) {
            kept[kept_count] = values[i];
            kept_count += (fabsf(values[i]) > 0) & (values[i] > -FLT_MAX);
        }
        for (int i = 0; i < kept_count; i++) {
            unsigned bin = (unsigned)(int)((kept[i] - low) * per_unit);
            histogram->counts[TK_MIN(bin, TK_SURVEY_BINS - 1)]++;
        }
    }
}

static void run_samples(const tk_float_model *model, const tk_samples *samples, surveyor *surveyors,
                        int threads, tk_float_watcher *watcher)
{
#pragma omp parallel for schedule(dynamic, 4) num_threads(threads)
    for (int i = 0; i < samples->count; i++) {
        surveyor *s = &surveyors[omp_get_thread_num()];
        samples->fill(samples->context, i, s->input);
        tk_float_watch(model, s->input, NULL, s->workspace, watcher, s);
    }
}

/* Gives every thread the extent that they saw between them, and empty bins. */
static bool share_extent(tk_pool *pool, surveyor *surveyors, int threads, int tensor, tk_error *error)
{
    tk_range extent = {0, 0};
    for (int i = 0; i < threads; i++) {
        tk_range seen = surveyors[i].histograms[tensor].extent;
        extent = (tk_range){fminf(extent.low, seen.low), fmaxf(extent.high, seen.high)};
    }
    if (!isfinite(extent.high - extent.low))
        return tk_fail(error,
                       "\"%s\" overflows or is not a number: check the weights and the range of the input",
                       surveyors->chains->graph->tensors[tensor].name);
    for (int i = 0; i < threads; i++)
        surveyors[i].histograms[tensor] = (tk_histogram){extent, TK_NEW(pool, uint64_t, TK_SURVEY_BINS)};
    return true;
}

tk_histogram *tk_survey(tk_pool *pool, const tk_chains *chains, const tk_samples *samples, tk_error *error)
{
    const tk_graph *graph = chains->graph;
    if (samples->count < 1) {
        tk_error_set(error, "there is nothing to calibrate on");
        return NULL;
    }
    tk_float_model *model = tk_float_open(graph, error);
    if (!model)
        return NULL;
    const tk_description *about = tk_float_describe(model);
    int threads = tk_samples_threads(samples);
    surveyor *surveyors = TK_NEW(pool, surveyor, threads);
    for (int i = 0; i < threads; i++)
        surveyors[i] = (surveyor){chains, TK_NEW(pool, tk_histogram, graph->tensor_count),
                                  tk_pool_alloc(pool, about->input_bytes, 1),
                                  tk_pool_alloc(pool, about->workspace_bytes, 1)};
    run_samples(model, samples, surveyors, threads, widen_extent);
    bool ok = true;
    for (int t = 0; ok && t < graph->tensor_count; t++)
        ok = !chains->stored[t] || share_extent(pool, surveyors, threads, t, error);
    if (ok)
        run_samples(model, samples, surveyors, threads, count_values);
    tk_float_close(model);
    tk_histogram *total = surveyors[0].histograms;
    for (int i = 1; i < threads; i++)
        for (int t = 0; t < graph->tensor_count; t++)
            for (int bin = 0; total[t].counts && bin < TK_SURVEY_BINS; bin++)
                total[t].counts[bin] += surveyors[i].histograms[t].counts[bin];
    return ok ? total : NULL;
}
