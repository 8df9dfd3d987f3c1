/* A float graph made ready for training: its operators grouped into layers, each of which the back end runs
 * as one step, and its weights listed as slots of one array.
 *
 * Invariants: each layer is a run of consecutive operators, and together they cover the graph in order; layer
 * 0 is the input; of a layer's tensors only `tensor` is read from outside it; slots lie back to back, in the
 * order of their layers. The graph's outputs are logits: the classes', then a detector's heat map. */
#pragma once

#include "common/boxes.h"
#include "engine/runner.h"
#include "graph/shapes.h"

enum {
    TK_MAX_LAYERS = 2000,
    TK_MAX_SIDE = 2048,
    TK_MAX_KERNEL = 11,
    TK_MAX_WEIGHTS = 100 * 1000 * 1000,
    TK_MAX_VALUES = 64 * 1000 * 1000, /* of all layers' outputs, for one picture */
};

#define TK_NORM_EPSILON 1e-5f

/* The `gradient` column of the operator table: which step of the back end trains an operator. */
typedef enum {
    TK_GRADIENT_NONE,
    TK_GRADIENT_CONVOLUTION,
    TK_GRADIENT_DEPTHWISE,
    TK_GRADIENT_MAXIMUM,
    TK_GRADIENT_MEAN,
    TK_GRADIENT_GATHER, /* each output is a fixed weighted sum of a few inputs, often just one */
    TK_GRADIENT_ELEMENTWISE,
    TK_GRADIENT_DROPOUT,
    TK_GRADIENT_ACTIVATION, /* of no row: a known activation that follows nothing that could apply it */
    TK_GRADIENTS
} tk_gradient;

/* Architecture files and version 1 checkpoints name those up to TK_MISH. */
typedef enum {
    TK_LINEAR,
    TK_RELU,
    TK_RELU6,
    TK_ELU,
    TK_SWISH,
    TK_MISH,
    TK_CLIP,
    TK_HARD_SWISH,
    TK_LOGISTIC,
    TK_ACTIVATIONS
} tk_activation;

typedef struct {
    tk_gradient gradient;
    int first_op, end_op;
    const tk_op *op; /* the main one; NULL for the input */
    int own_tensor;  /* what `op` writes */
    int tensor;
    int *inputs, input_count; /* layers: one for each operand that is no constant */
    int height, width, channels;
    bool flat;                    /* a vector of features, not a picture */
    bool gives_logits;            /* it is the filter that ends a classifier or a heat map */
    tk_window_axis rows, columns; /* with any PAD before `op`; all zero without a window */
    bool norm; /* batch normalisation in place of a bias; for the input, a mean to subtract and a scale */
    tk_activation activation;
    float low, high;                            /* the activation's bounds, if it only clamps */
    size_t kernel, bias, scale, mean, variance; /* where they start among the weights */
    size_t parameters;
    uint64_t multiply_adds;
    const tk_model *runner; /* runs an operator that has no gradient */
    int line;               /* of the architecture file, or 0 */
} tk_layer;

typedef enum {
    TK_ROLE_KERNEL, /* [out][in][height][width]; a depthwise one has one input */
    TK_ROLE_BIAS,
    TK_ROLE_SCALE,
    TK_ROLE_MEAN, /* running statistics */
    TK_ROLE_VARIANCE,
    TK_ROLE_INPUT_MEAN, /* [height][width][channels] */
    TK_ROLE_INPUT_SCALE,
} tk_slot_role;

typedef struct {
    tk_slot_role role;
    int layer, rows, columns;
    size_t start, count;
    int tensor; /* the graph's constant, or TK_NO_TENSOR where the graph leaves it out */
} tk_slot;

/* Starts zeroed, and everything lives in its graph's pool. */
typedef struct {
    tk_graph graph;
    tk_layer *layers;
    tk_slot *slots;
    int layer_count, slot_count;
    int outputs[2]; /* layers, one for each of the graph's outputs */
    int frozen;     /* no gradient reaches the layers before this one */
    size_t weight_count, parameters, values, output_values;
    uint64_t multiply_adds;
} tk_trainable;

/* An empty one that is freed with the pool. */
tk_trainable *tk_trainable_new(tk_pool *pool);
/* Finds the layers of trainable->graph, which must be folded, and must not change afterwards. */
bool tk_trainable_index(tk_trainable *trainable, tk_error *error);

bool tk_size_check(int layers, size_t values, size_t weights, tk_error *error);

/* Its rows are 0 unless the graph is a detector. */
tk_box_layout tk_trainable_layout(const tk_trainable *trainable);

const char *tk_layer_name(const tk_layer *layer);

/* The next filter after the layer that gives no logits, or NULL. */
const tk_layer *tk_next_hidden_filter(const tk_trainable *trainable, const tk_layer *layer);

static inline const tk_layer *tk_trainable_output(const tk_trainable *trainable, int output)
{
    return &trainable->layers[trainable->outputs[output]];
}

static inline size_t tk_layer_values(const tk_layer *layer)
{
    return (size_t)layer->height * (size_t)layer->width * (size_t)layer->channels;
}

static inline bool tk_layer_has_kernel(const tk_layer *layer)
{
    return layer->gradient == TK_GRADIENT_CONVOLUTION || layer->gradient == TK_GRADIENT_DEPTHWISE;
}

static inline int tk_layer_taps(const tk_layer *layer)
{
    return layer->rows.kernel * layer->columns.kernel;
}
