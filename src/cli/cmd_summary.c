#include "cli/train_options.h"
#include "train/activation.h"
#include "train/arch.h"
#include "train/pretrained.h"

#include <stdio.h>

static int class_count, as_json;

static void print_layer(const tk_layer *layer, int index)
{
    char inputs[32] = "", detail[64] = "", shape[48];
    if (layer->input_count > 1)
        snprintf(inputs, sizeof inputs, "%d,%d%s", layer->inputs[0], layer->inputs[1],
                 layer->input_count > 2 ? ",.." : "");
    else if (index > 0 && *layer->inputs != index - 1)
        snprintf(inputs, sizeof inputs, "%d", *layer->inputs);
    int used = layer->rows.kernel && !layer->flat
                   ? snprintf(detail, sizeof detail, "%dx%d/%d ", layer->rows.kernel, layer->columns.kernel,
                              layer->rows.stride)
                   : 0;
    snprintf(detail + used, sizeof detail - used, "%s%s", layer->norm ? "norm " : "",
             layer->activation ? tk_activation_name(layer->activation) : "");
    if (layer->gradient == TK_GRADIENT_DROPOUT)
        snprintf(detail, sizeof detail, "%g", layer->op->options.rate);
    if (layer->gradient == TK_GRADIENT_NONE && index > 0)
        snprintf(detail, sizeof detail, "no gradient");
    used = layer->flat ? 0 : snprintf(shape, sizeof shape, "%dx%dx", layer->height, layer->width);
    snprintf(shape + used, sizeof shape - used, "%d", layer->channels);
    printf("%5d %4d  %-11s %-7s %-17s %12s %10zu %13llu\n", index, layer->line, tk_layer_name(layer), inputs,
           detail, shape, layer->parameters, (unsigned long long)layer->multiply_adds);
}

static void print_network(const tk_trainable *trainable)
{
    printf("%5s %4s  %-11s %-25s %12s %10s %13s\n", "layer", "line", "kind", "reads", "output", "parameters",
           "multiply-adds");
    for (int i = 0; i < trainable->layer_count; i++)
        print_layer(&trainable->layers[i], i);
    printf("%-62s %10zu %13llu\n", "total", trainable->parameters,
           (unsigned long long)trainable->multiply_adds);
}

static json_t *network_json(const tk_trainable *trainable)
{
    json_t *layers = json_array();
    for (const tk_layer *layer = trainable->layers; layer < trainable->layers + trainable->layer_count;
         layer++)
        json_array_append_new(layers,
                              json_pack("{ss si s[iii] ss sI sI}", "kind", tk_layer_name(layer), "line",
                                        layer->line, "shape", layer->height, layer->width, layer->channels,
                                        "activation", tk_activation_name(layer->activation), "parameters",
                                        (json_int_t)layer->parameters, "multiply_adds",
                                        (json_int_t)layer->multiply_adds));
    return json_pack("{sI sI so}", "parameters", (json_int_t)trainable->parameters, "multiply_adds",
                     (json_int_t)trainable->multiply_adds, "layers", layers);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    tk_train_options options;
    if (!tk_train_options_gather(pool, NULL, &options, error))
        return false;
    options.arch = arguments[0] ? arguments[0] : options.arch;
    if (!options.arch && !options.init)
        return tk_bad_usage(error, "name an architecture file, or one of %s", tk_arch_names(pool));
    if (class_count < 0 || class_count == 1)
        return tk_bad_usage(error, "--class-count must be at least 2");
    const tk_trainable *trainable = tk_train_graph(pool, &options, class_count, &(tk_pretrained){0}, error);
    if (trainable && as_json)
        tk_print_json(network_json(trainable));
    else if (trainable)
        print_network(trainable);
    return trainable != NULL;
}

static const struct poptOption option_table[] = {
    {"class-count", 0, POPT_ARG_INT, &class_count, 0,
     "how many outputs the head has (4 for a grey input, 10 for colour)", "N"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print the layers as JSON", NULL},
    TK_OPTIONS_FROM(tk_arch_option_table, "The network:"),
    POPT_TABLEEND,
};

const tk_command tk_command_summary = {
    .name = "summary",
    .summary = "Show an architecture's shapes, parameters and multiply-adds by layer",
    .arguments = "[NAME|FILE]",
    .example = "tusker summary hbonext-v1.2b --width 0.5 --stem-stride 1",
    .most_arguments = 1,
    .options = option_table,
    .run = run,
};
