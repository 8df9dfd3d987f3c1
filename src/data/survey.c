#include "data/survey.h"

#include "base/numbers.h"
#include "data/near_duplicates.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    tk_format_count format;
    uint64_t hash;
    int sample;
} finding;

static void examine(tk_pool *pool, tk_survey *survey, int i, finding *found, tk_fingerprint *fingerprint)
{
    tk_pool image_pool = {0};
    tk_frame frame;
    tk_error error;
    if (tk_sample_read(&image_pool, &survey->dataset->samples[i], &frame, &error)) {
        tk_format_count format = {frame.width, frame.height, frame.channels, frame.white > 255 ? 16 : 8};
        size_t bytes = (size_t)frame.width * frame.height * frame.channels * format.bits / 8;
        *found = (finding){format,
                           tk_hash_bytes(tk_hash_bytes(0, &format, sizeof format), frame.pixels, bytes), i};
        *fingerprint = tk_fingerprint_make(&frame);
    } else {
#pragma omp critical
        survey->problems[i] = tk_pool_printf(pool, "%s", error.message);
    }
    tk_pool_free(&image_pool);
}

static int by_format_and_hash(const void *left, const void *right)
{
    const finding *a = left, *b = right;
    int order = memcmp(&a->format, &b->format, sizeof a->format);
    if (order)
        return order;
    return a->hash != b->hash ? TK_ORDER(a->hash, b->hash) : a->sample - b->sample;
}

static int by_falling_count(const void *a, const void *b)
{
    return ((const tk_format_count *)b)->count - ((const tk_format_count *)a)->count;
}

static void count_formats_and_copies(tk_pool *pool, tk_survey *survey, finding *found, int count)
{
    const tk_sample *samples = survey->dataset->samples;
    qsort(found, count, sizeof *found, by_format_and_hash);
    for (int i = 0; i < count; i++) {
        if (i == 0 || memcmp(&found[i].format, &found[i - 1].format, sizeof found->format) != 0)
            *TK_APPEND(pool, survey->formats, survey->format_count) = found[i].format;
        survey->formats[survey->format_count - 1].count++;
        if (i == 0 || found[i].hash != found[i - 1].hash)
            continue;
        int original = survey->original[found[i].sample] = survey->original[found[i - 1].sample];
        survey->duplicates++;
        survey->conflicts += samples[original].label != samples[found[i].sample].label;
    }
    if (survey->formats)
        qsort(survey->formats, survey->format_count, sizeof *survey->formats, by_falling_count);
}

static void count_classes(tk_pool *scratch, tk_survey *survey)
{
    const tk_dataset *dataset = survey->dataset;
    bool *seen = TK_NEW(scratch, bool, (size_t)dataset->class_count * dataset->recording_count);
    for (const tk_sample *s = dataset->samples; s < dataset->samples + dataset->count; s++) {
        if (survey->problems[s - dataset->samples])
            continue;
        survey->class_sizes[s->label]++;
        if (s->recording < 0)
            continue;
        bool *met = &seen[(size_t)s->label * dataset->recording_count + s->recording];
        survey->class_recordings[s->label] += !*met;
        *met = true;
    }
}

tk_survey tk_survey_make(tk_pool *pool, const tk_dataset *dataset)
{
    tk_survey survey = {dataset, TK_NEW(pool, const char *, dataset->count),
                        TK_NEW(pool, int, dataset->count), TK_NEW(pool, int, dataset->class_count),
                        TK_NEW(pool, int, dataset->class_count)};
    tk_pool scratch = {0};
    finding *found = TK_NEW(&scratch, finding, dataset->count);
    tk_fingerprint *fingerprints = TK_NEW(&scratch, tk_fingerprint, dataset->count);
#pragma omp parallel for schedule(dynamic, 8)
    for (int i = 0; i < dataset->count; i++)
        examine(pool, &survey, i, &found[i], &fingerprints[i]);

    int usable = 0, *groups = TK_NEW(&scratch, int, dataset->count);
    for (int i = 0; i < dataset->count; i++) {
        survey.original[i] = i;
        if (!survey.problems[i])
            found[usable] = found[i], fingerprints[usable++] = fingerprints[i];
    }
    survey.damaged = dataset->count - usable;
    tk_group_alike(fingerprints, usable, groups);
    for (int i = 0; i < usable; i++)
        survey.distinct += groups[i] == i;
    count_formats_and_copies(pool, &survey, found, usable);
    count_classes(&scratch, &survey);
    tk_pool_free(&scratch);
    return survey;
}
