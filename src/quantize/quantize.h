/* A float graph as an int8 one: weights per channel, activations per tensor, int8 in and out.
 *
 * An activation that has no int8 operator (Mish, Swish, GELU, any chain of elementwise operators on one
 * tensor) stays in float between a DEQUANTIZE and a QUANTIZE. Every runtime loads that, it rounds only once,
 * and Tusker compiles it into one table. */
#pragma once

#include "graph/graph.h"

/* Inputs like those the model will meet. A few hundred are enough. */
typedef struct {
    int count;
    /* Writes the real values of the graph's inputs. Called from several threads at once, and perhaps more
     * than once for each index. */
    void (*fill)(void *context, int index, float *input);
    void *context;
    int threads; /* 0: all cores. The result does not depend on it. */
} tk_samples;

/* Real values outside the range saturate. */
typedef struct {
    float low, high;
} tk_range;

/* The range that loses least, for each tensor of the graph by its index. Tensors that must share a scale get
 * the same range. An input whose notes give its preparation gets exactly input_low to input_high. */
tk_range *tk_calibrate(tk_pool *pool, const tk_graph *graph, const tk_samples *samples, tk_error *error);

/* The int8 scale and zero point that tk_quantize() gives a range. */
typedef struct {
    float scale;
    int32_t zero_point;
} tk_grid;
tk_grid tk_range_grid(tk_range range);

/* Fills an empty graph, which the caller frees whatever the result. Notes and tensor names carry over. */
bool tk_quantize(const tk_graph *graph, const tk_range *ranges, tk_graph *result, tk_error *error);

/* The two steps in one. */
bool tk_quantize_calibrated(const tk_graph *graph, const tk_samples *samples, tk_graph *result,
                            tk_error *error);

typedef struct {
    const char *name; /* of the layer's output tensor, in the graph's pool */
    tk_op_kind kind;
    bool chain;   /* it is the last operator of an activation that has several */
    double share; /* of the sum over all layers */
    double noise; /* the squared error at the outputs when this layer alone is int8, over their mean square */
} tk_layer_loss;

/* The layers in order, worst first. Runs the graph once for each layer and sample, on at most 16 samples. */
tk_layer_loss *tk_quantize_losses(tk_pool *pool, const tk_graph *graph, const tk_range *ranges,
                                  const tk_samples *samples, int *count, tk_error *error);
