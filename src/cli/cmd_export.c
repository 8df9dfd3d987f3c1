#include "base/numbers.h"
#include "base/text.h"
#include "cli/convert.h"
#include "formats/tflite/tflite.h"
#include "quantize/weights.h"

#include <string.h>

typedef enum { FLOAT32, FLOAT16, INT8_WEIGHTS, INT8, ONNX } format;
static const char *const format_names[] = {"float32", "float16", "int8-weights", "int8", "onnx"};

static const char *format_name, *output_path;

static const struct poptOption options[] = {
    {"format", 0, POPT_ARG_STRING, &format_name, 0, "float32, float16, int8-weights, int8 or onnx", "FORMAT"},
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "the file to write", "FILE"},
    TK_OPTIONS_FROM(tk_convert_options, "For a model from elsewhere:"),
    POPT_TABLEEND,
};

static bool write_as(tk_converter *converter, format wanted, tk_error *error)
{
    static const tk_type weights[] = {
        [FLOAT32] = TK_FLOAT32, [FLOAT16] = TK_FLOAT16, [INT8_WEIGHTS] = TK_INT8};
    const tk_graph *graph = converter->graph;
    if (wanted == ONNX)
        return tk_onnx_write(output_path, graph, error);
    if (tk_graph_is_float(graph))
        graph = wanted == INT8 ? tk_converter_quantize(converter, error)
                               : tk_store_weights(converter->pool, graph, weights[wanted]);
    return graph && tk_tflite_write(output_path, graph, error);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    if (!output_path)
        return tk_bad_usage(error, "name the file to write with -o");
    const char *dot = strrchr(output_path, '.'), *name = format_name ? format_name : dot ? dot + 1 : "";
    int wanted = tk_word_find(name, format_names, TK_COUNT(format_names));
    if (wanted < 0)
        return tk_bad_usage(error, "--format must be float32, float16, int8-weights, int8 or onnx");
    /* A run's int8 model may have been fine-tuned, so it is better than a new one. */
    bool ready_made = wanted == INT8 && !tk_converter_has_data();
    tk_converter converter;
    return tk_converter_open(pool, &converter, arguments[0], TK_PORTS_NHWC, ready_made, error) &&
           (!tk_converter_has_data() || tk_converter_read_data(&converter, error)) &&
           write_as(&converter, (format)wanted, error);
}

const tk_command tk_command_export = {
    .name = "export",
    .summary = "Write a trained or float model as .tflite or ONNX",
    .arguments = "RUN|MODEL -o FILE",
    .example = "tusker export runs/first --format float16 -o model-f16.tflite",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
