#include "train/pretrained.h"

#include "formats/load/load.h"
#include "train/arch.h"
#include "train/checkpoint.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static bool read_model(tk_pool *pool, const char *path, tk_pretrained *pretrained, tk_error *error)
{
    tk_graph graph = {0};
    bool read =
        tk_graph_load(path, &graph, error) && (tk_pretrained_from_graph(pool, &graph, pretrained, error) ||
                                               tk_fail_within(error, "cannot train %s", path));
    if (read) {
        pretrained->notes.labels = TK_NEW(pool, const char *, graph.notes.label_count);
        for (int i = 0; i < graph.notes.label_count; i++)
            pretrained->notes.labels[i] = tk_pool_printf(pool, "%s", graph.notes.labels[i]);
    }
    tk_graph_free(&graph);
    return read;
}

bool tk_pretrained_read(tk_pool *pool, const char *path, tk_pretrained *pretrained, tk_error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        path = tk_pool_printf(pool, "%s/" TK_CHECKPOINT_NAME, path);
    const char *extension = strrchr(path, '.');
    if (!extension || strcasecmp(extension, ".safetensors") != 0)
        return read_model(pool, path, pretrained, error);
    tk_checkpoint checkpoint;
    if (!tk_checkpoint_read(pool, path, &checkpoint, error))
        return false;
    *pretrained = (tk_pretrained){checkpoint.network, checkpoint.kept, checkpoint.notes};
    return true;
}

bool tk_train_network(tk_pool *pool, const tk_train_options *options, int class_count, tk_network *network,
                      tk_pretrained *pretrained, tk_error *error)
{
    *pretrained = (tk_pretrained){0};
    if (options->init && !tk_pretrained_read(pool, options->init, pretrained, error))
        return false;
    tk_arch_request request = {options, class_count, options->init ? &pretrained->network : NULL};
    return tk_arch_build(pool, &request, network, error);
}

int tk_notes_find_label(const tk_notes *notes, const char *label)
{
    for (int i = 0; i < notes->label_count; i++)
        if (strcasecmp(notes->labels[i], label) == 0)
            return i;
    return -1;
}

static int channels_into(const tk_network *network, int layer)
{
    return network->layers[network->layers[layer].spec.input].channels;
}

/* Strides, activations and, but for the first convolution's, the number of channels in do not matter. */
static bool layers_match(const tk_network *old, const tk_network *network, int index)
{
    tk_layer_spec a = old->layers[index].spec, b = network->layers[index].spec;
    if (index == network->layer_count - 1) /* the classes may differ */
        b.channels = a.channels;
    return tk_layer_specs_alike(&a, &b) && a.norm == b.norm &&
           (channels_into(old, index) == channels_into(network, index) ||
            (a.input == 0 && a.kind == TK_LAYER_CONV));
}

/* Between grey and colour inputs, a grey picture gets the answer that three equal channels got. */
static void copy_kernel_row(const float *from, int from_channels, float *to, int channels, int taps)
{
    if (from_channels == channels) {
        memcpy(to, from, sizeof *to * channels * taps);
        return;
    }
    for (int tap = 0; tap < taps; tap++) {
        float sum = 0;
        for (int c = 0; c < from_channels; c++)
            sum += from[c * taps + tap];
        for (int c = 0; c < channels; c++)
            to[c * taps + tap] = sum / (float)channels;
    }
}

static void copy_channel(const tk_pretrained *pretrained, const tk_network *network, int index, int from_row,
                         int row, float *weights)
{
    const tk_layer *old = &pretrained->network.layers[index], *layer = &network->layers[index];
    bool full = layer->spec.kind == TK_LAYER_CONV;
    int taps = layer->spec.height * layer->spec.width;
    int old_inputs = full ? channels_into(&pretrained->network, index) : 1,
        inputs = full ? channels_into(network, index) : 1;
    copy_kernel_row(pretrained->weights + old->kernel + (size_t)from_row * old_inputs * taps, old_inputs,
                    weights + layer->kernel + (size_t)row * inputs * taps, inputs, taps);
    weights[layer->bias + row] = pretrained->weights[old->bias + from_row];
    if (layer->spec.norm) {
        weights[layer->scale + row] = pretrained->weights[old->scale + from_row];
        weights[layer->mean + row] = pretrained->weights[old->mean + from_row];
        weights[layer->variance + row] = pretrained->weights[old->variance + from_row];
    }
}

int tk_pretrained_transfer(const tk_pretrained *pretrained, const tk_network *network, const tk_notes *notes,
                           float *weights)
{
    const tk_network *old = &pretrained->network;
    int last = network->layer_count - 1;
    for (int i = 1; i <= last; i++) {
        const tk_layer *layer = &network->layers[i];
        if (i == old->layer_count || !layers_match(old, network, i) ||
            (i == last) != (i == old->layer_count - 1 && tk_layer_has_kernel(layer)))
            return i;
        for (int row = 0; tk_layer_has_kernel(layer) && row < layer->channels; row++) {
            int from_row = i < last ? row : tk_notes_find_label(&pretrained->notes, notes->labels[row]);
            if (from_row >= 0 && from_row < old->layers[i].channels)
                copy_channel(pretrained, network, i, from_row, row, weights);
        }
    }
    return last;
}
