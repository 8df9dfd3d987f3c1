#include "base/file.h"
#include "base/numbers.h"
#include "formats/onnx/exporter.h"
#include "formats/onnx/onnx.h"
#include "graph/chains.h"

#include <ctype.h>
#include <string.h>

enum { IR_VERSION = 7, OPSET = 13 };

static Onnx__ValueInfoProto *describe_port(tk_exporter *ex, const char *stem, int index, int tensor)
{
    const tk_shape *shape = &ex->graph->tensors[tensor].shape;
    Onnx__TensorShapeProto sizes = ONNX__TENSOR_SHAPE_PROTO__INIT;
    for (int axis = 0; axis < shape->rank; axis++) {
        Onnx__TensorShapeProto__Dimension size = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT;
        size.value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        size.dim_value = shape->dims[shape->rank == 4 ? (int[]){0, 3, 1, 2}[axis] : axis];
        *TK_APPEND(&ex->pool, sizes.dim, sizes.n_dim) = TK_EXPORT_COPY(ex, size);
    }
    Onnx__TypeProto__Tensor floats = ONNX__TYPE_PROTO__TENSOR__INIT;
    floats.has_elem_type = true;
    floats.elem_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    floats.shape = TK_EXPORT_COPY(ex, sizes);
    Onnx__TypeProto type = ONNX__TYPE_PROTO__INIT;
    type.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    type.tensor_type = TK_EXPORT_COPY(ex, floats);
    Onnx__ValueInfoProto port = ONNX__VALUE_INFO_PROTO__INIT;
    port.name = index ? tk_pool_printf(&ex->pool, "%s%d", stem, index + 1) : (char *)stem;
    port.type = TK_EXPORT_COPY(ex, type);
    return TK_EXPORT_COPY(ex, port);
}

/* Whether it computes on floats, none of them empty, with constant weights. */
static bool is_float(tk_exporter *ex, const tk_op *op)
{
    const char *roles = tk_operator_of(op->kind)->operands;
    for (int i = 0; i < op->input_count; i++) {
        const tk_tensor *input = tk_op_input(ex->graph, op, i);
        int role = toupper(roles[TK_MIN((size_t)i, strcspn(roles, "+>") - 1)]);
        if (!input || role == 'K')
            continue;
        bool computed = role == 'X' && ex->names[op->inputs[i]] && input->type == TK_FLOAT32;
        if (!tk_shape_elements(&input->shape) || !(computed || tk_float_constant(&ex->pool, input)))
            return false;
    }
    return true;
}

static bool export_graph(tk_exporter *ex, tk_error *error)
{
    const tk_graph *graph = ex->graph;
    for (int i = 0; i < graph->input_count; i++) {
        Onnx__ValueInfoProto *port = describe_port(ex, "input", i, graph->inputs[i]);
        *TK_APPEND(&ex->pool, ex->proto.input, ex->proto.n_input) = port;
        ex->names[graph->inputs[i]] = port->name;
    }
    for (int k = 0; k < graph->op_count; k++) {
        const tk_op *op = &graph->ops[k];
        if (!tk_op_is_known(op) || !is_float(ex, op) || !tk_export_operator(ex, op))
            return tk_fail(error, "operator %d (%s) cannot be written as ONNX", k, tk_op_name(op));
    }
    for (int i = 0; i < graph->output_count; i++) {
        Onnx__ValueInfoProto *port = describe_port(ex, "output", i, graph->outputs[i]);
        *TK_APPEND(&ex->pool, ex->proto.output, ex->proto.n_output) = port;
        if (!ex->names[graph->outputs[i]])
            return tk_fail(error, "its output %d is a constant", i + 1);
        TK_NODE(ex, "Identity", ex->names[graph->outputs[i]]);
        ex->proto.node[ex->proto.n_node - 1]->output[0] = port->name;
    }
    return true;
}

static bool write_model(tk_exporter *ex, const char *path, tk_error *error)
{
    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT, *opsets[] = {&opset};
    opset.domain = "";
    opset.has_version = true;
    opset.version = OPSET;
    Onnx__StringStringEntryProto notes = ONNX__STRING_STRING_ENTRY_PROTO__INIT, *metadata[] = {&notes};
    notes.key = TK_NOTES_KEY;
    notes.value = (char *)tk_notes_format(&ex->pool, &ex->graph->notes);
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = ex->proto.name = "tusker";
    model.producer_version = TUSKER_VERSION;
    model.n_opset_import = model.n_metadata_props = 1;
    model.opset_import = opsets;
    model.metadata_props = metadata;
    model.graph = &ex->proto;
    uint8_t *bytes = tk_pool_alloc(&ex->pool, onnx__model_proto__get_packed_size(&model), 1);
    return tk_file_write(path, bytes, onnx__model_proto__pack(&model, bytes), error);
}

bool tk_onnx_write(const char *path, const tk_graph *graph, tk_error *error)
{
    tk_exporter ex = {.proto = ONNX__GRAPH_PROTO__INIT};
    tk_graph view = *graph;
    view.ops = tk_pool_copy(&ex.pool, graph->ops, (size_t)graph->op_count * sizeof *graph->ops);
    tk_graph_join_mish(&ex.pool, &view);
    ex.graph = &view;
    ex.names = TK_NEW(&ex.pool, char *, graph->tensor_count);
    bool ok = export_graph(&ex, error) && write_model(&ex, path, error);
    tk_pool_free(&ex.pool);
    return ok;
}
