#include "formats/load/load.h"

#include "base/file.h"
#include "formats/load/fuse.h"
#include "formats/onnx/onnx.h"
#include "formats/tflite/tflite.h"
#include "formats/tflite/tflite_schema.h"
#include "graph/fold.h"
#include "graph/to_int8.h"

#include <libgen.h>
#include <string.h>

bool tk_graph_is_float(const tk_graph *graph)
{
    for (int i = 0; i < graph->input_count; i++)
        if (graph->tensors[graph->inputs[i]].type != TK_FLOAT32)
            return false;
    for (int k = 0; k < graph->op_count; k++)
        if (graph->ops[k].kind == TK_OP_QUANTIZE)
            return false;
    return true;
}

bool tk_graph_parse(const void *data, size_t size, const tk_onnx_reading *reading, tk_graph *graph,
                    tk_error *error)
{
    bool tflite = size >= 8 && memcmp((const char *)data + 4, TK_TFLITE_IDENTIFIER, 4) == 0;
    if (!(tflite ? tk_tflite_parse(data, size, graph, error)
                 : tk_onnx_parse(data, size, reading, graph, error)) ||
        !tk_graph_fold(graph, error))
        return false;
    bool is_float = tk_graph_is_float(graph);
    if (tflite && !is_float)
        return true;
    tk_graph_fuse(graph);
    if (!is_float)
        tk_graph_fold_quantization(graph);
    return tk_graph_fold(graph, error);
}

bool tk_graph_load(const char *path, tk_onnx_reading reading, tk_graph *graph, tk_error *error)
{
    tk_pool pool = {0};
    size_t size;
    const void *data = tk_file_read(&pool, path, TK_MODEL_FILE_LIMIT, &size, error);
    reading.folder = dirname(tk_pool_printf(&pool, "%s", path));
    bool ok =
        data && (tk_graph_parse(data, size, &reading, graph, error) || tk_fail_within(error, "%s", path));
    tk_pool_free(&pool);
    return ok;
}
