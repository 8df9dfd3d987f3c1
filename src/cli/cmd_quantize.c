#include "base/file.h"
#include "base/numbers.h"
#include "cli/convert.h"
#include "formats/tflite/tflite.h"

#include <string.h>

enum { MOST_COMPARED = 10000, LISTED_LAYERS = 5 };

static const char *output_path, *raw_path;
static int as_json;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "the int8 model (NAME-int8.tflite)", "FILE"},
    {"raw", 0, POPT_ARG_STRING, &raw_path, 0, "calibrate on float32 input tensors that lie back to back",
     "IN.bin"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    TK_OPTIONS_FROM(tk_convert_options, NULL),
    POPT_TABLEEND,
};

typedef struct {
    const char *path;
    int compared, agreeing, right[2]; /* float, then int8 */
    tk_layer_loss *layers;
    int layer_count;
} outcome;

typedef struct {
    const char *tensors;
    size_t bytes_each;
} raw_inputs;

static void fill_raw(void *context, int index, float *input)
{
    const raw_inputs *raw = context;
    memcpy(input, raw->tensors + index * raw->bytes_each, raw->bytes_each);
}

static bool read_raw(tk_converter *c, tk_error *error)
{
    size_t size, each = tk_model_describe(c->runner)->input_bytes;
    raw_inputs raw = {tk_file_read(c->pool, raw_path, INT32_MAX, &size, error), each};
    if (!raw.tensors)
        return false;
    if (!size || !each || size % each)
        return tk_fail(error, "%s has %zu bytes, but each input takes %zu", raw_path, size, each);
    c->calibration = (tk_samples){(int)(size / each), fill_raw, tk_pool_copy(c->pool, &raw, sizeof raw)};
    return true;
}

/* The last pictures are taken, so those that were calibrated on count only in a small set. */
static bool compare(tk_converter *c, const tk_model *int8, outcome *o, tk_error *error)
{
    if (!c->classifies)
        return true;
    tk_classifier models[2] = {c->classifier};
    if (!tk_classifier_init(c->pool, &models[1], int8, error))
        return false;
    models[1].notes = c->classifier.notes;
    models[1].preparation = c->classifier.preparation;
    o->compared = TK_MIN(c->picture_count, MOST_COMPARED);
    const tk_sample *pictures = c->pictures + c->picture_count - o->compared;
    const int classes = c->classifier.notes.label_count;
    int *verdicts = TK_NEW(c->pool, int, o->compared);
    for (int m = 0; m < 2; m++) {
        tk_classified all = tk_classify_samples(c->pool, &models[m], pictures, o->compared, "Comparing");
        for (int i = 0; i < o->compared; i++) {
            if (all.problems[i])
                return tk_fail(error, "%s", all.problems[i]);
            int verdict = tk_called_class(all.scores + (size_t)i * classes, classes, &models[m].notes);
            o->right[m] += verdict == pictures[i].label;
            o->agreeing += m == 1 && verdict == verdicts[i];
            verdicts[i] = verdict;
        }
    }
    return true;
}

/* Nothing is written unless the int8 model runs. */
static bool convert(tk_converter *c, outcome *o, tk_error *error)
{
    const tk_graph *graph = tk_converter_quantize(c, error);
    const tk_model *int8 = graph ? tk_model_from_graph(c->pool, graph, 0, error) : NULL;
    return int8 && compare(c, int8, o, error) &&
           (o->layers =
                tk_quantize_losses(c->pool, c->graph, c->ranges, &c->calibration, &o->layer_count, error)) &&
           tk_tflite_write(o->path, graph, error);
}

static const char *kind_of(const tk_layer_loss *layer)
{
    return layer->chain ? "activation" : tk_op_name(&(tk_op){layer->kind});
}

static void print_json(const tk_converter *c, const outcome *o)
{
    json_t *layers = json_array();
    for (const tk_layer_loss *layer = o->layers; layer < o->layers + o->layer_count; layer++)
        json_array_append_new(layers,
                              json_pack("{so ss sf sf}", "name", tk_name_json(layer->name), "operator",
                                        kind_of(layer), "share", layer->share, "noise", layer->noise));
    json_t *report = json_pack("{so si si}", "output", tk_name_json(o->path), "calibrated",
                               c->calibration.count, "compared", o->compared);
    double all = o->compared;
    if (o->compared)
        json_object_set_new(report, "agreement", json_real(o->agreeing / all));
    if (o->compared && !c->unlabelled)
        json_object_update_new(report, json_pack("{sf sf sf}", "float_accuracy", o->right[0] / all,
                                                 "int8_accuracy", o->right[1] / all, "accuracy_lost",
                                                 (o->right[0] - o->right[1]) / all));
    json_object_set_new(report, "layers", layers);
    tk_print_json(report);
}

static void print_text(const tk_converter *c, const outcome *o)
{
    printf("Wrote %s, calibrated on %d inputs.\n", o->path, c->calibration.count);
    double percent = 100.0 / TK_MAX(o->compared, 1);
    if (o->compared)
        printf("Float and int8 give the same class for %.2f%% of %d pictures.\n", o->agreeing * percent,
               o->compared);
    if (o->compared && !c->unlabelled)
        printf("Accuracy: %.2f%% in float, %.2f%% in int8; %.2f points lost.\n", o->right[0] * percent,
               o->right[1] * percent, (o->right[0] - o->right[1]) * percent);
    puts("\nThe layers that lose most, by their share of the error in the scores:");
    for (int i = 0; i < TK_MIN(o->layer_count, LISTED_LAYERS); i++)
        printf("  %5.1f%%  %-18s %s\n", 100 * o->layers[i].share, kind_of(&o->layers[i]), o->layers[i].name);
}

static void print_warnings(const tk_converter *c, const outcome *o)
{
    if (c->unlabelled)
        fprintf(stderr, "Accuracy was not measured: %s\n", c->unlabelled);
    else if (o->compared && o->right[0] < 1.25 * o->compared / c->classifier.notes.label_count)
        fputs("Even the float model does little better than chance. Check that --mean, --std, --input-range "
              "and "
              "--labels match its training.\n",
              stderr);
}

static const char *default_output(tk_pool *pool, const char *model)
{
    const char *name = basename(tk_file_within(pool, model, "model")), *dot = strrchr(name, '.');
    return tk_pool_printf(pool, "%.*s-int8.tflite", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    if (!raw_path == !tk_converter_has_data())
        return tk_bad_usage(error, "give either --data or --raw to calibrate on");
    tk_converter c;
    outcome o = {output_path ? output_path : default_output(pool, arguments[0])};
    if (!tk_converter_open(pool, &c, arguments[0], raw_path ? TK_PORTS_AS_STORED : TK_PORTS_NHWC, false,
                           error) ||
        !(raw_path ? read_raw(&c, error) : tk_converter_read_data(&c, error)) || !convert(&c, &o, error))
        return false;
    print_warnings(&c, &o);
    (as_json ? print_json : print_text)(&c, &o);
    return true;
}

const tk_command tk_command_quantize = {
    .name = "quantize",
    .summary = "Turn a float ONNX or .tflite model into int8",
    .arguments = "MODEL --data DATA",
    .example = "tusker quantize net.onnx --data pictures/ --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
