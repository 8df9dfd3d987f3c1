/* Float graphs to int8, with ranges taken from sample inputs. See also graph/to_int8.h. */
#pragma once

#include "graph/quantization.h"

/* Inputs like those the model will meet. A few hundred are enough. */
typedef struct {
    int count;
    /* Writes the real values of the graph's inputs. Called from several threads at once, and perhaps more
     * than once for each index. */
    void (*fill)(void *context, int index, float *input);
    void *context;
    int threads; /* 0: all cores. The result does not depend on it. */
    /* Where an output has parts of unlike ranges, such as boxes and scores, the last operators stay in float.
     * Their tensors get infinite ranges. */
    bool allows_float_outputs;
} tk_samples;

/* The range that loses least, for each tensor of the graph by its index. Tensors that must share a scale get
 * the same range. An input whose notes give its preparation gets exactly input_low to input_high. */
tk_range *tk_calibrate(tk_pool *pool, const tk_graph *graph, const tk_samples *samples, tk_error *error);

/* The int8 graph lives in the pool. Notes and tensor names carry over. */
tk_graph *tk_quantize(tk_pool *pool, const tk_graph *graph, const tk_range *ranges, tk_error *error);

/* Fails, naming the part, if an output of the int8 graph has little in common with the float graph's. Both
 * must outlive the pool. */
bool tk_quantize_check(tk_pool *pool, const tk_graph *graph, const tk_graph *int8, const tk_samples *samples,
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
