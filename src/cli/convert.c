#include "cli/convert.h"

#include "base/file.h"
#include "base/numbers.h"
#include "base/random.h"
#include "cli/reading.h"
#include "formats/load/fuse.h"
#include "train/train.h"

#include <stdlib.h>

static const char *data_path, *mean, *deviation;
static int sample_count = 256;

const struct poptOption tk_convert_options[] = {
    {"data", 0, POPT_ARG_STRING, &data_path, 0, "a data set, or any folder of pictures, to calibrate on",
     "DATA"},
    {"samples", 0, POPT_ARG_INT, &sample_count, 0, "how many of them to calibrate on (256)", "N"},
    {"mean", 0, POPT_ARG_STRING, &mean, 0, "what training subtracted from the input, to build in", "R,G,B"},
    {"std", 0, POPT_ARG_STRING, &deviation, 0, "what training then divided it by", "R,G,B"},
    TK_OPTIONS_FROM(tk_reading_options, NULL),
    TK_CLASSIFY_OPTIONS,
    POPT_TABLEEND,
};

/* One number for all channels, or one for each. */
static bool parse_channels(const char *text, int channels, float numbers[3])
{
    int count = 0;
    for (char *end; count < 3; text = end + 1) {
        numbers[count] = strtof(text, &end);
        if (end == text || !isfinite(numbers[count++]) || (*end && (*end != ',' || count == 3)))
            return false;
        if (!*end)
            break;
    }
    if (count == 1)
        numbers[1] = numbers[2] = numbers[0];
    return count == 1 || count == channels;
}

static bool normalise(tk_graph *graph, tk_error *error)
{
    const tk_shape *shape = graph->input_count == 1 ? &graph->tensors[graph->inputs[0]].shape : NULL;
    int channels = shape && shape->rank == 4 ? shape->dims[3] : 0;
    float means[3] = {0}, deviations[3] = {0};
    if ((channels != 1 && channels != 3) || !tk_graph_is_float(graph))
        return tk_fail(error, "--mean and --std need a float model that takes one grey or RGB picture");
    if (!parse_channels(mean ? mean : "0", channels, means) ||
        !parse_channels(deviation ? deviation : "1", channels, deviations) ||
        !(deviations[0] > 0 && deviations[1] > 0 && deviations[2] > 0))
        return tk_fail(error,
                       "--mean and --std take one number or one for each of the model's %d channels, "
                       "and --std must be above 0",
                       channels);
    tk_graph_normalise_input(graph, means, deviations);
    return true;
}

static bool open_runner(tk_converter *c, const char *path, tk_port_layout layout, bool int8, tk_error *error)
{
    if (!tk_graph_load(path, tk_reading(layout), c->graph, error))
        return false;
    if (tk_graph_is_float(c->graph) == int8)
        return tk_fail(error,
                       int8 ? "%s is a float model, which needs --data to become int8"
                            : "%s is already int8; give the float model, or the run that it came from",
                       path);
    if ((mean || deviation) && !normalise(c->graph, error))
        return tk_blame_usage();
    c->runner = tk_model_from_graph(c->pool, c->graph, 0, error);
    return c->runner || tk_fail_within(error, "%s", path);
}

/* A preparation that is only a guess is not stored, so that whoever runs the model is still told so. */
static bool take_notes(tk_converter *c, tk_error *error)
{
    tk_notes guess = c->classifier.notes, *notes = &c->graph->notes;
    if (!tk_classify_take_options(c->pool, &c->classifier, error))
        return false;
    *notes = c->classifier.notes;
    notes->has_preparation |= mean || deviation || !c->classifier.stretch_deep || notes->fit != guess.fit ||
                              notes->input_low != guess.input_low || notes->input_high != guess.input_high;
    if (c->classifies && !tk_classify_has_labels(&c->classifier)) {
        if (notes->has_threshold)
            return tk_bad_usage(error, "a threshold can be stored only with --labels");
        notes->label_count = 0;
    }
    return true;
}

bool tk_converter_open(tk_pool *pool, tk_converter *c, const char *path, tk_port_layout layout, bool int8,
                       tk_error *error)
{
    if (sample_count < 1)
        return tk_bad_usage(error, "--samples must be at least 1");
    *c = (tk_converter){pool, .graph = tk_graph_new(pool)};
    if (!open_runner(c, tk_file_within(pool, path, int8 ? TK_RUN_MODEL : TK_RUN_FLOAT_MODEL), layout, int8,
                     error))
        return false;
    c->classifies = layout == TK_PORTS_NHWC && tk_classifier_init(c->pool, &c->classifier, c->runner, error);
    if (c->classifies ||
        (layout == TK_PORTS_NHWC && tk_classifier_init_input(&c->classifier, c->runner, error)))
        return take_notes(c, error);
    c->classifier.runner = NULL;
    return true;
}

bool tk_converter_has_data(void)
{
    return data_path;
}

static bool match_classes(tk_converter *c, tk_error *why_not)
{
    const tk_notes *notes = &c->graph->notes;
    if (!c->classifies)
        return tk_fail(why_not, "the model gives no list of scores");
    if (notes->label_count)
        return tk_dataset_use_classes(&c->dataset, notes->labels, notes->label_count, why_not);
    return c->dataset.class_count == c->classifier.notes.label_count ||
           tk_fail(why_not, "the data has %d classes and the model %d, which --labels can name",
                   c->dataset.class_count, c->classifier.notes.label_count);
}

/* Whether the model beats chance with the data's classes in their order, and no exchange of two does better.
 */
static bool answers_fit_order(tk_converter *c)
{
    size_t classes = c->dataset.class_count, size = tk_prepared_bytes(&c->classifier.preparation);
    tk_classifier_memory memory = tk_classifier_memory_make(c->pool, &c->classifier);
    float *scores = TK_NEW(c->pool, float, classes);
    int *seen = TK_NEW(c->pool, int, classes *classes), right = 0;
    for (int i = 0; i < c->calibration.count; i++) {
        tk_classify_picture(&c->classifier, &memory, c->prepared + i * size, scores);
        seen[c->pictures[i].label * classes + tk_called_class(scores, (int)classes, NULL)]++;
    }
    for (size_t i = 0; i < classes; right += seen[i * classes + i], i++)
        for (size_t k = 0; k < i; k++)
            if (seen[i * classes + k] + seen[k * classes + i] > seen[i * classes + i] + seen[k * classes + k])
                return false;
    return (double)right * (double)classes > 1.25 * c->calibration.count;
}

/* The data's classes are sorted as PyTorch's ImageFolder and Keras sort them, and CIFAR-10 fixes its own. */
static void adopt_labels(tk_converter *c)
{
    if (c->pictures[0].record || answers_fit_order(c)) {
        c->graph->notes.labels = c->dataset.classes;
        c->graph->notes.label_count = c->dataset.class_count;
    } else {
        c->unlabelled =
            "the model's answers do not fit the data's classes in sorted order; name its classes with "
            "--labels, and check --mean, --std and --input-range";
    }
}

/* Calibration needs no labels, so pictures that are not a data set for this model still serve. */
static bool list_pictures(tk_converter *c, tk_error *error)
{
    bool listed = tk_dataset_open(c->pool, &c->dataset, data_path, error);
    if (!listed || !match_classes(c, error))
        c->unlabelled = tk_pool_printf(c->pool, "%s", error->message);
    tk_paths loose = {0};
    if (!listed && (!tk_image_find(c->pool, data_path, &loose, &(tk_error){""}) || !loose.count))
        return false;
    c->picture_count = listed ? c->dataset.count : loose.count;
    c->pictures = TK_NEW(c->pool, tk_sample, c->picture_count);
    tk_random random = {1};
    for (int i = 0; i < c->picture_count; i++) {
        int place = tk_random_below(&random, i + 1);
        c->pictures[i] = c->pictures[place];
        c->pictures[place] = listed ? c->dataset.samples[i] : (tk_sample){loose.paths[i]};
    }
    return true;
}

static void fill_picture(void *context, int index, float *input)
{
    const tk_converter *c = context;
    size_t size = tk_prepared_bytes(&c->classifier.preparation);
    float low = c->graph->notes.input_low, high = c->graph->notes.input_high;
    for (size_t i = 0; i < size; i++)
        input[i] = low + (high - low) * (float)c->prepared[index * size + i] / 255;
}

static bool prepare_picture(tk_converter *c, int index, tk_error *error)
{
    tk_classifier *classifier = &c->classifier;
    tk_pool pool = {0};
    tk_frame frame;
    bool ok = tk_sample_read(&pool, &c->pictures[index], &frame, error);
    if (ok && classifier->stretch_deep) { /* the new model must say one way or the other */
        classifier->preparation.stretch |= frame.white > 255 && frame.channels == 1;
        c->graph->notes.stretch = classifier->preparation.stretch;
        classifier->stretch_deep = false;
    }
    if (ok)
        tk_classifier_prepare(classifier, &frame,
                              c->prepared + index * tk_prepared_bytes(&classifier->preparation));
    tk_pool_free(&pool);
    return ok;
}

bool tk_converter_read_data(tk_converter *c, tk_error *error)
{
    if (!c->classifier.runner)
        return tk_fail(error,
                       "the model does not take one picture; calibrate it with `tusker quantize --raw`");
    if (!list_pictures(c, error))
        return false;
    c->graph->notes.has_preparation = true;
    c->calibration = (tk_samples){TK_MIN(sample_count, c->picture_count), fill_picture, c};
    c->prepared = tk_pool_alloc(c->pool, c->calibration.count, tk_prepared_bytes(&c->classifier.preparation));
    for (int i = 0; i < c->calibration.count; i++)
        if (!prepare_picture(c, i, error))
            return false;
    if (!c->unlabelled && !c->graph->notes.label_count)
        adopt_labels(c);
    return true;
}

const tk_graph *tk_converter_quantize(tk_converter *c, tk_error *error)
{
    c->calibration.allows_float_outputs = !c->classifies; /* a node reads scores and boxes as int8 */
    c->ranges = tk_calibrate(c->pool, c->graph, &c->calibration, error);
    const tk_graph *int8 = c->ranges ? tk_quantize(c->pool, c->graph, c->ranges, error) : NULL;
    return int8 && tk_quantize_check(c->pool, c->graph, int8, &c->calibration, error) ? int8 : NULL;
}
