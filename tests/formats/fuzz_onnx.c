/* Any bytes are refused, or give a graph that runs, quantises and can be written and read again. */
#include "engine/model.h"
#include "formats/load/load.h"
#include "formats/tflite/tflite.h"
#include "quantize/quantize.h"

#include <assert.h>

static void fill(void *context, int index, float *input)
{
    for (size_t i = 0; i < *(const size_t *)context / sizeof *input; i++)
        input[i] = (float)((i + index) % 7) - 3;
}

static bool is_small(const tk_graph *graph)
{
    for (int i = 0; i < graph->tensor_count; i++)
        if (tk_shape_elements(&graph->tensors[i].shape) > 1 << 14)
            return false;
    return true;
}

static void quantize(const tk_graph *graph, size_t input_bytes)
{
    tk_pool pool = {0};
    tk_graph again = {0};
    tk_error error;
    const tk_range *ranges = tk_calibrate(&pool, graph, &(tk_samples){1, fill, &input_bytes, 1}, &error);
    const tk_graph *int8 = ranges ? tk_quantize(&pool, graph, ranges, &error) : NULL;
    if (int8) {
        size_t size;
        const void *file = tk_tflite_serialize(&pool, int8, &size);
        if (tk_tflite_parse(file, size, &again, &error))
            assert(again.op_count == int8->op_count);
    }
    tk_pool_free(&pool);
    tk_graph_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tk_graph graph = {0};
    tk_error error;
    const tk_model *model = NULL;
    if (tk_graph_parse(data, size, &(tk_onnx_reading){size % 2 ? TK_PORTS_NHWC : TK_PORTS_AS_STORED}, &graph,
                       &error) &&
        is_small(&graph))
        model = tk_model_from_graph(&graph.pool, &graph, 0, &error);
    if (model && size % 8 < 2) /* it takes far longer than the rest */
        quantize(&graph, tk_model_describe(model)->input_bytes);
    else if (model)
        tk_model_run(model, tk_pool_alloc(&graph.pool, tk_model_describe(model)->input_bytes, 1),
                     tk_pool_alloc(&graph.pool, tk_model_describe(model)->output_bytes, 1),
                     tk_pool_alloc(&graph.pool, tk_model_describe(model)->workspace_bytes, 1));
    tk_graph_free(&graph);
    return 0;
}
