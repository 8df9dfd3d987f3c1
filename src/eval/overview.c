#include "eval/overview.h"

#include "base/numbers.h"
#include "base/report/report.h"
#include "eval/metrics.h"
#include "scenes/loader.h"

#include <string.h>

enum { MOST_LISTED = 10, SHOWN_PER_CLASS = 24, MOST_SHOWN = 600, SHOWN_AUGMENTED = 96 };

static const char *sample_name(const tk_dataset *dataset, int i)
{
    const tk_sample *sample = &dataset->samples[i];
    return sample->record ? tk_pool_printf(dataset->pool, "%s (image %d of the set)", sample->path, i + 1)
                          : sample->path;
}

static const char *label_of(const tk_dataset *dataset, int i)
{
    return dataset->classes[dataset->samples[i].label];
}

static bool conflicts(const tk_survey *survey, int i)
{
    return survey->dataset->samples[i].label != survey->dataset->samples[survey->original[i]].label;
}

static void print_copies(const tk_survey *survey, bool conflicting)
{
    const tk_dataset *dataset = survey->dataset;
    int listed = 0;
    for (int i = 0; i < dataset->count; i++) {
        int original = survey->original[i];
        if (original != i && conflicts(survey, i) == conflicting && listed++ < MOST_LISTED)
            printf("  %s (%s) repeats %s (%s)\n", sample_name(dataset, i), label_of(dataset, i),
                   sample_name(dataset, original), label_of(dataset, original));
    }
    if (listed > MOST_LISTED)
        printf("  and %d more, which --json lists\n", listed - MOST_LISTED);
}

void tk_overview_print(const tk_survey *survey)
{
    const tk_dataset *dataset = survey->dataset;
    printf("%d usable images, %d classes, %d recordings, %d groups of near-duplicates\n\n%-20s %8s %11s\n",
           dataset->count - survey->damaged, dataset->class_count, dataset->recording_count, survey->distinct,
           "class", "images", "recordings");
    for (int c = 0; c < dataset->class_count; c++)
        printf("%-20s %8d %11d\n", dataset->classes[c], survey->class_sizes[c], survey->class_recordings[c]);
    printf("\nSizes and depths: %d\n", survey->format_count);
    for (int i = 0; i < TK_MIN(survey->format_count, MOST_LISTED); i++) {
        const tk_format_count *f = &survey->formats[i];
        printf("  %dx%d, %d-bit %s: %d\n", f->width, f->height, f->bits, f->channels == 1 ? "grey" : "RGB",
               f->count);
    }
    printf("Damaged files: %d\n", survey->damaged);
    for (int i = 0; i < dataset->count; i++)
        if (survey->problems[i])
            printf("  %s\n", survey->problems[i]);
    printf("Duplicates: %d\n", survey->duplicates - survey->conflicts);
    print_copies(survey, false);
    printf("Conflicting labels: %d\n", survey->conflicts);
    print_copies(survey, true);
}

json_t *tk_overview_json(const tk_survey *survey)
{
    const tk_dataset *dataset = survey->dataset;
    json_t *classes = json_array(), *sizes = json_array(), *damaged = json_array();
    json_t *copies[2] = {json_array(), json_array()};
    for (int c = 0; c < dataset->class_count; c++)
        json_array_append_new(classes,
                              json_pack("{so si si}", "name", tk_name_json(dataset->classes[c]), "count",
                                        survey->class_sizes[c], "recordings", survey->class_recordings[c]));
    for (int i = 0; i < survey->format_count; i++) {
        const tk_format_count *f = &survey->formats[i];
        json_array_append_new(sizes, json_pack("{si si si si si}", "width", f->width, "height", f->height,
                                               "channels", f->channels, "bits", f->bits, "count", f->count));
    }
    for (int i = 0; i < dataset->count; i++) {
        if (survey->problems[i])
            json_array_append_new(damaged,
                                  json_pack("{so so}", "file", tk_name_json(dataset->samples[i].path),
                                            "error", tk_name_json(survey->problems[i])));
        if (survey->original[i] != i)
            json_array_append_new(copies[conflicts(survey, i)],
                                  json_pack("{so so}", "file", tk_name_json(sample_name(dataset, i)),
                                            "repeats",
                                            tk_name_json(sample_name(dataset, survey->original[i]))));
    }
    return json_pack("{si si si so so so so so}", "count", dataset->count - survey->damaged, "recordings",
                     dataset->recording_count, "near_duplicate_groups", survey->distinct, "classes", classes,
                     "sizes", sizes, "damaged", damaged, "duplicates", copies[0], "conflicts", copies[1]);
}

static tk_preparation shrunk_to(int side, int width, int height, bool colour)
{
    int longer = TK_MAX(TK_MAX(width, height), side);
    return (tk_preparation){TK_MAX(width * side / longer, 1), TK_MAX(height * side / longer, 1),
                            colour ? 3 : 1, TK_FIT_SQUASH, !colour};
}

static void show_sample(tk_report *report, const tk_sample *sample, bool colour)
{
    tk_pool pool = {0};
    tk_frame frame;
    tk_error ignored; /* the survey has named the damaged ones */
    if (tk_sample_read(&pool, sample, &frame, &ignored)) {
        tk_preparation small = shrunk_to(160, frame.width, frame.height, colour);
        uint8_t *picture = tk_pool_alloc(&pool, tk_prepared_bytes(&small), 1);
        tk_prepare(&small, &frame, picture);
        tk_report_picture(report, &(tk_frame){picture, small.width, small.height, small.channels, 255}, "%s",
                          basename(sample->path));
    }
    tk_pool_free(&pool);
}

static void show_class(tk_report *report, const tk_survey *survey, int label, bool colour)
{
    const tk_dataset *dataset = survey->dataset;
    int64_t size = survey->class_sizes[label], met = 0, shown = 0;
    int wanted = TK_CLAMP(MOST_SHOWN / dataset->class_count, 1, SHOWN_PER_CLASS);
    tk_report_heading(report, "%s: %d images", dataset->classes[label], survey->class_sizes[label]);
    for (int i = 0; i < dataset->count; i++) {
        if (dataset->samples[i].label != label || survey->problems[i] || met++ * wanted < shown * size)
            continue;
        show_sample(report, &dataset->samples[i], colour);
        shown++;
    }
}

static bool show_augmented(tk_report *report, const tk_survey *survey, const tk_augment *augment, bool colour,
                           tk_error *error)
{
    if (!survey->formats)
        return tk_fail(error, "%s holds no usable images", survey->dataset->path);
    tk_corpus_options options = {shrunk_to(80, survey->formats->width, survey->formats->height, colour),
                                 .skip_damaged = true, .one_class = true};
    const tk_corpus *corpus = tk_corpus_open(survey->dataset, &options, error);
    const tk_loader *loader =
        corpus ? tk_loader_open(survey->dataset->pool, corpus, augment, 1, error) : NULL;
    if (!loader)
        return false;
    const tk_dataset *dataset = corpus->dataset;
    float *target = TK_NEW(&report->pool, float, dataset->class_count);
    tk_frame frame = tk_corpus_frame(corpus, 0);
    uint8_t *picture = TK_NEW(&report->pool, uint8_t, tk_prepared_bytes(&corpus->preparation));
    frame.pixels = picture;
    tk_report_heading(report, "As training sees them");
    for (int i = 0; i < SHOWN_AUGMENTED; i++) {
        tk_loader_picture(loader, i, picture, target);
        tk_report_picture(report, &frame, "%s",
                          dataset->classes[tk_called_class(target, dataset->class_count, NULL)]);
    }
    return true;
}

bool tk_overview_sheet(const tk_survey *survey, const tk_augment *augment, const char *path, tk_error *error)
{
    tk_report report;
    if (!tk_report_open(&report, path, survey->dataset->path, error))
        return false;
    tk_report_figure(&report, "usable images", "%d", survey->dataset->count - survey->damaged);
    tk_report_figure(&report, "groups of near-duplicates", "%d", survey->distinct);
    tk_report_figure(&report, "damaged", "%d", survey->damaged);
    tk_report_figure(&report, "duplicates", "%d", survey->duplicates - survey->conflicts);
    tk_report_figure(&report, "conflicting labels", "%d", survey->conflicts);
    bool colour = tk_dataset_is_colour(survey->dataset);
    for (int c = 0; c < survey->dataset->class_count; c++)
        show_class(&report, survey, c, colour);
    if (!augment || show_augmented(&report, survey, augment, colour, error))
        return tk_report_close(&report, error);
    tk_output_abandon(&report.output);
    tk_pool_free(&report.pool);
    return false;
}
