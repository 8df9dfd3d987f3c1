/* A network as the trainer sees it: layers in running order, each with one output, and one array of weights.
 * Layer 0 is the input, and the last layer gives the logits. */
#pragma once

#include "base/pool.h"
#include "base/random.h"

enum {
    TK_MAX_LAYERS = 2000,
    TK_MAX_SIDE = 2048,
    TK_MAX_CHANNELS = 1 << 20,
    TK_MAX_KERNEL = 11,
    TK_MAX_WEIGHTS = 100 * 1000 * 1000,
    TK_MAX_VALUES = 64 * 1000 * 1000, /* of all layers' outputs, for one picture */
};

#define TK_NORM_EPSILON 1e-5f

/* Checkpoints store these numbers. */
typedef enum {
    TK_LAYER_INPUT,
    TK_LAYER_CONV, /* on a flat input, a dense layer */
    TK_LAYER_DEPTHWISE,
    TK_LAYER_MAX_POOL,
    TK_LAYER_AVERAGE_POOL,
    TK_LAYER_GLOBAL_MAX,
    TK_LAYER_GLOBAL_MEAN,
    TK_LAYER_FLATTEN,
    TK_LAYER_DROPOUT,
    TK_LAYER_ADD,
    TK_LAYER_SLICE,
    TK_LAYER_CONCAT,
    TK_LAYER_UPSAMPLE,
    TK_LAYER_KINDS
} tk_layer_kind;

typedef enum { TK_LINEAR, TK_RELU, TK_RELU6, TK_ELU, TK_SWISH, TK_MISH, TK_ACTIVATIONS } tk_activation;

/* TensorFlow's SAME puts an odd row of padding at the bottom; symmetric is (k - 1) / 2 on every side. */
typedef enum { TK_EDGE_VALID, TK_EDGE_SAME, TK_EDGE_SYMMETRIC, TK_EDGES } tk_edge;

/* What defines a layer. Checkpoints store it as it stands, so new fields go at the end. */
typedef struct {
    int32_t kind;
    int32_t input, other;  /* earlier layers; `other` is the second input of ADD and CONCAT */
    int32_t channels;      /* of INPUT, CONV and SLICE */
    int32_t height, width; /* of the kernel, the window or the INPUT */
    int32_t stride, edge;
    int32_t norm; /* batch normalisation in place of a bias; for INPUT, a mean to subtract and a scale */
    int32_t activation;
    int32_t first_channel; /* of SLICE */
    int32_t dropout_permille;
} tk_layer_spec;

typedef struct {
    tk_layer_spec spec;
    int height, width, channels;
    bool flat;                                    /* a vector of features, not a picture */
    int pad_top, pad_left, pad_bottom, pad_right; /* as far as the kernel reaches */
    int line;                                     /* of the architecture file, or 0 */
    size_t kernel, bias, scale, mean, variance;   /* where they start among the weights */
    size_t parameters;
    uint64_t multiply_adds;
} tk_layer;

typedef enum {
    TK_ROLE_KERNEL, /* [out][in][height][width]; a depthwise one has one input */
    TK_ROLE_BIAS,
    TK_ROLE_SCALE,
    TK_ROLE_MEAN, /* running statistics */
    TK_ROLE_VARIANCE,
    TK_ROLE_INPUT_MEAN, /* [height][width][channels] */
    TK_ROLE_INPUT_SCALE,
} tk_role;

/* One tensor among the weights. */
typedef struct {
    tk_role role;
    int layer, rows, columns;
    size_t start, count;
} tk_slot;

/* A zeroed tk_network is empty. */
typedef struct {
    tk_layer *layers;
    tk_slot *slots;
    int layer_count, slot_count;
    size_t weight_count, parameters, values;
    uint64_t multiply_adds;
} tk_network;

/* Checks the layer, works out its shape, and returns its index, or -1. Pointers to layers go stale. */
int tk_network_add(tk_pool *pool, tk_network *network, tk_layer_spec spec, tk_error *error);

void tk_network_randomise(const tk_network *network, uint64_t seed, float *weights);

/* The layer that turns the last picture into features, or -1. */
int tk_network_features(const tk_network *network);

const char *tk_layer_name(const tk_layer *layer);
const char *tk_role_name(tk_role role);
const char *tk_activation_name(tk_activation activation);

static inline const tk_layer *tk_network_output(const tk_network *network)
{
    return &network->layers[network->layer_count - 1];
}

static inline size_t tk_layer_values(const tk_layer *layer)
{
    return (size_t)layer->height * (size_t)layer->width * (size_t)layer->channels;
}

static inline int tk_layer_input_count(const tk_layer_spec *spec)
{
    return spec->kind == TK_LAYER_ADD || spec->kind == TK_LAYER_CONCAT ? 2 : spec->kind != TK_LAYER_INPUT;
}

/* Whether they have the same place and kernels of the same shape. */
static inline bool tk_layer_specs_alike(const tk_layer_spec *a, const tk_layer_spec *b)
{
    return a->kind == b->kind && a->input == b->input && a->height == b->height && a->width == b->width &&
           (a->kind != TK_LAYER_CONV || a->channels == b->channels);
}

static inline bool tk_layer_has_kernel(const tk_layer *layer)
{
    return layer->spec.kind == TK_LAYER_CONV || layer->spec.kind == TK_LAYER_DEPTHWISE;
}
