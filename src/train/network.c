#include "train/network.h"

#include "base/numbers.h"

static bool within(int value, int low, int high)
{
    return value >= low && value <= high;
}

static bool slide(int size, int kernel, const tk_layer_spec *spec, int *outputs, int *before, int *after)
{
    int stride = spec->stride;
    *before = spec->edge == TK_EDGE_SYMMETRIC ? (kernel - 1) / 2 : 0;
    if (spec->edge == TK_EDGE_SAME) {
        *outputs = TK_CEIL_DIV(size, stride);
        *before = TK_MAX((*outputs - 1) * stride + kernel - size, 0) / 2;
    } else if (size + 2 * *before < kernel) {
        return false;
    } else {
        *outputs = (size + 2 * *before - kernel) / stride + 1;
    }
    *after = TK_MAX((*outputs - 1) * stride + kernel - size - *before, 0);
    return true;
}

static bool shape_window(tk_layer *layer, const tk_layer *input, tk_error *error)
{
    const tk_layer_spec *spec = &layer->spec;
    int largest = tk_layer_has_kernel(layer) ? TK_MAX_KERNEL : TK_MAX_SIDE;
    if (!within(spec->height, 1, largest) || !within(spec->width, 1, largest))
        return tk_fail(error, "a kernel's sides must be 1 to %d", largest);
    if (!within(spec->stride, 1, largest))
        return tk_fail(error, "the stride must be 1 to %d", largest);
    if (!within(spec->edge, 0, tk_layer_has_kernel(layer) ? TK_EDGES - 1 : TK_EDGE_VALID))
        return tk_fail(error, "this kind of padding cannot be trained");
    if (input->flat && (spec->kind != TK_LAYER_CONV || spec->height * spec->width > 1))
        return tk_fail(error, "this needs a picture, but the layers before it have flattened that");
    if (!slide(input->height, spec->height, spec, &layer->height, &layer->pad_top, &layer->pad_bottom) ||
        !slide(input->width, spec->width, spec, &layer->width, &layer->pad_left, &layer->pad_right))
        return tk_fail(error,
                       "a %dx%d window does not fit the %dx%d picture; pool less or use a larger input",
                       spec->height, spec->width, input->height, input->width);
    return true;
}

static bool shape_join(tk_layer *layer, const tk_layer *input, const tk_layer *other, tk_error *error)
{
    bool adds = layer->spec.kind == TK_LAYER_ADD;
    if (input->height != other->height || input->width != other->width || input->flat != other->flat ||
        (adds && input->channels != other->channels))
        return tk_fail(error, "cannot join %dx%dx%d with %dx%dx%d", input->height, input->width,
                       input->channels, other->height, other->width, other->channels);
    layer->channels += adds ? 0 : other->channels;
    return true;
}

static bool shape_layer(const tk_network *network, tk_layer *layer, tk_error *error)
{
    const tk_layer_spec *spec = &layer->spec;
    if (spec->kind == TK_LAYER_INPUT) {
        layer->height = spec->height, layer->width = spec->width, layer->channels = spec->channels;
        return spec->channels == 1 || spec->channels == 3 ||
               tk_fail(error, "the input must have 1 channel (grey) or 3 (colour)");
    }
    const tk_layer *input = &network->layers[spec->input];
    layer->height = input->height, layer->width = input->width, layer->channels = input->channels;
    layer->flat = input->flat;
    switch (spec->kind) {
    case TK_LAYER_CONV: layer->channels = spec->channels; return shape_window(layer, input, error);
    case TK_LAYER_DEPTHWISE:
    case TK_LAYER_MAX_POOL:
    case TK_LAYER_AVERAGE_POOL: return shape_window(layer, input, error);
    case TK_LAYER_FLATTEN: layer->channels = (int)tk_layer_values(input); /* fall through */
    case TK_LAYER_GLOBAL_MAX:
    case TK_LAYER_GLOBAL_MEAN:
        layer->height = layer->width = 1;
        layer->flat = true;
        return !input->flat || tk_fail(error, "the layers before this have flattened the picture already");
    case TK_LAYER_DROPOUT:
        return within(spec->dropout_permille, 0, 999) || tk_fail(error, "dropout must be from 0 to below 1");
    case TK_LAYER_SLICE:
        layer->channels = spec->channels;
        return (within(spec->first_channel, 0, input->channels) &&
                within(spec->channels, 1, input->channels - spec->first_channel)) ||
               tk_fail(error, "cannot take %d of %d channels", spec->channels, input->channels);
    case TK_LAYER_UPSAMPLE:
        layer->height *= 2, layer->width *= 2;
        return !input->flat || tk_fail(error, "only a picture can be enlarged");
    default: return shape_join(layer, input, &network->layers[spec->other], error);
    }
}

static size_t add_slot(tk_pool *pool, tk_network *network, tk_role role, int rows, int columns)
{
    size_t start = network->weight_count, count = (size_t)rows * (size_t)columns;
    *TK_APPEND(pool, network->slots, network->slot_count) =
        (tk_slot){role, network->layer_count, rows, columns, start, count};
    network->weight_count += count;
    return start;
}

static void add_weights(tk_pool *pool, tk_network *network, tk_layer *layer)
{
    const tk_layer_spec *spec = &layer->spec;
    int channels = layer->channels;
    if (spec->kind == TK_LAYER_INPUT) {
        if (spec->norm) {
            layer->mean = add_slot(pool, network, TK_ROLE_INPUT_MEAN, (int)tk_layer_values(layer), 1);
            layer->scale = add_slot(pool, network, TK_ROLE_INPUT_SCALE, channels, 1);
        }
        return;
    }
    if (!tk_layer_has_kernel(layer))
        return;
    int depth = spec->height * spec->width;
    if (spec->kind == TK_LAYER_CONV)
        depth *= network->layers[spec->input].channels;
    layer->kernel = add_slot(pool, network, TK_ROLE_KERNEL, channels, depth);
    layer->bias = add_slot(pool, network, TK_ROLE_BIAS, channels, 1);
    if (spec->norm)
        layer->scale = add_slot(pool, network, TK_ROLE_SCALE, channels, 1);
    layer->parameters = network->weight_count - layer->kernel;
    layer->multiply_adds = (uint64_t)depth * tk_layer_values(layer);
    if (spec->norm) {
        layer->mean = add_slot(pool, network, TK_ROLE_MEAN, channels, 1);
        layer->variance = add_slot(pool, network, TK_ROLE_VARIANCE, channels, 1);
    }
}

static bool check_spec(const tk_network *network, const tk_layer *layer, tk_error *error)
{
    const tk_layer_spec *spec = &layer->spec;
    int count = network->layer_count, last = TK_MAX(count - 1, 0);
    if (count == TK_MAX_LAYERS)
        return tk_fail(error, "a network can have at most %d layers", TK_MAX_LAYERS);
    bool sound = within(spec->kind, 0, TK_LAYER_KINDS - 1) &&
                 (spec->kind == TK_LAYER_INPUT) == (count == 0) && within(spec->input, 0, last) &&
                 within(spec->other, 0, last) &&
                 within(spec->activation, 0, tk_layer_has_kernel(layer) ? TK_ACTIVATIONS - 1 : TK_LINEAR);
    return sound || tk_fail(error, "layer %d is not one that this version can train", count);
}

static bool check_size(const tk_network *network, const tk_layer *layer, tk_error *error)
{
    if (!within(layer->height, 1, TK_MAX_SIDE) || !within(layer->width, 1, TK_MAX_SIDE))
        return tk_fail(error, "a picture's sides must be 1 to %d", TK_MAX_SIDE);
    if (!within(layer->channels, 1, TK_MAX_CHANNELS))
        return tk_fail(error, "a layer must have 1 to %d channels, not %d", TK_MAX_CHANNELS, layer->channels);
    if (network->values + tk_layer_values(layer) > TK_MAX_VALUES)
        return tk_fail(error, "the layers hold more than %d values for one picture; use a smaller input",
                       TK_MAX_VALUES);
    return true;
}

int tk_network_add(tk_pool *pool, tk_network *network, tk_layer_spec spec, tk_error *error)
{
    tk_layer layer = {spec};
    if (!check_spec(network, &layer, error) || !shape_layer(network, &layer, error) ||
        !check_size(network, &layer, error))
        return -1;
    add_weights(pool, network, &layer);
    if (network->weight_count > TK_MAX_WEIGHTS) {
        tk_error_set(error, "a network can have at most %d weights", TK_MAX_WEIGHTS);
        return -1;
    }
    network->values += tk_layer_values(&layer);
    network->parameters += layer.parameters;
    network->multiply_adds += layer.multiply_adds;
    *TK_APPEND(pool, network->layers, network->layer_count) = layer;
    return network->layer_count - 1;
}

/* He's rule. Before a norm, where only the size of later steps depends on it, it counts outputs as HBONet
 * does. The classifier starts near zero, so that all classes start equally likely. */
static float kernel_deviation(const tk_network *network, const tk_slot *slot)
{
    const tk_layer_spec *spec = &network->layers[slot->layer].spec;
    if (slot->layer == network->layer_count - 1)
        return 0.01f;
    if (spec->norm)
        return sqrtf(2.0f / (float)(spec->height * spec->width * slot->rows));
    return sqrtf((spec->activation == TK_LINEAR ? 1.0f : 2.0f) / (float)slot->columns);
}

void tk_network_randomise(const tk_network *network, uint64_t seed, float *weights)
{
    for (int s = 0; s < network->slot_count; s++) {
        const tk_slot *slot = &network->slots[s];
        tk_random random = tk_random_stream(seed, (uint64_t)s);
        float deviation = slot->role == TK_ROLE_KERNEL ? kernel_deviation(network, slot) : 0;
        bool one = slot->role == TK_ROLE_SCALE || slot->role == TK_ROLE_VARIANCE ||
                   slot->role == TK_ROLE_INPUT_SCALE;
        for (size_t i = 0; i < slot->count; i++)
            weights[slot->start + i] = deviation > 0 ? deviation * tk_random_normal(&random) : (float)one;
    }
}

int tk_network_features(const tk_network *network)
{
    for (int i = network->layer_count - 1; i > 0; i--)
        if (network->layers[i].flat && !network->layers[network->layers[i].spec.input].flat)
            return i;
    return -1;
}

const char *tk_layer_name(const tk_layer *layer)
{
    static const char *const names[] = {"input",      "conv",        "depthwise", "maxpool", "avgpool",
                                        "global_max", "global_mean", "flatten",   "dropout", "add",
                                        "slice",      "concat",      "upsample"};
    return layer->spec.kind == TK_LAYER_CONV && layer->flat ? "dense" : names[layer->spec.kind];
}

const char *tk_role_name(tk_role role)
{
    static const char *const names[] = {"kernel", "bias", "scale", "mean", "variance", "mean", "scale"};
    return names[role];
}

const char *tk_activation_name(tk_activation activation)
{
    static const char *const names[] = {"linear", "relu", "relu6", "elu", "swish", "mish"};
    return names[activation];
}
