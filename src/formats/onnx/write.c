#include "base/file.h"
#include "engine/float_model.h"
#include "formats/onnx/exporter.h"
#include "formats/onnx/onnx.h"
#include "graph/moves.h"
#include "graph/shapes.h"

#include <string.h>

enum { IR_VERSION = 7, OPSET = 13 };

#define COPY(ex, ...) tk_pool_copy(&(ex)->pool, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static char *new_name(tk_exporter *ex, const char *stem)
{
    return tk_pool_printf(&ex->pool, "%s_%d", stem, ++ex->serial);
}

static int64_t *widened(tk_exporter *ex, int count, const int32_t *values)
{
    int64_t *wide = TK_NEW(&ex->pool, int64_t, count);
    for (int i = 0; i < count; i++)
        wide[i] = values[i];
    return wide;
}

char *tk_export_node(tk_exporter *ex, const char *type, char *const *inputs)
{
    Onnx__NodeProto node = ONNX__NODE_PROTO__INIT;
    node.op_type = (char *)type;
    node.name = new_name(ex, type);
    while (*inputs)
        *TK_APPEND(&ex->pool, node.input, node.n_input) = *inputs++;
    *TK_APPEND(&ex->pool, node.output, node.n_output) = node.name;
    *TK_APPEND(&ex->pool, ex->proto.node, ex->proto.n_node) = COPY(ex, node);
    return node.name;
}

static Onnx__AttributeProto *add_attribute(tk_exporter *ex, const char *name,
                                           Onnx__AttributeProto__AttributeType type)
{
    Onnx__NodeProto *node = ex->proto.node[ex->proto.n_node - 1];
    Onnx__AttributeProto attribute = ONNX__ATTRIBUTE_PROTO__INIT;
    attribute.name = (char *)name;
    attribute.has_type = true;
    attribute.type = type;
    return *TK_APPEND(&ex->pool, node->attribute, node->n_attribute) = COPY(ex, attribute);
}

void tk_export_int(tk_exporter *ex, const char *name, int value)
{
    Onnx__AttributeProto *attribute = add_attribute(ex, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT);
    attribute->has_i = true;
    attribute->i = value;
}

void tk_export_ints(tk_exporter *ex, const char *name, int count, const int32_t *values)
{
    Onnx__AttributeProto *attribute = add_attribute(ex, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS);
    attribute->n_ints = count;
    attribute->ints = widened(ex, count, values);
}

void tk_export_float(tk_exporter *ex, const char *name, float value)
{
    Onnx__AttributeProto *attribute = add_attribute(ex, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT);
    attribute->has_f = true;
    attribute->f = value;
}

void tk_export_text(tk_exporter *ex, const char *name, const char *text)
{
    Onnx__AttributeProto *attribute = add_attribute(ex, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING);
    attribute->has_s = true;
    attribute->s = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static char *add_initializer(tk_exporter *ex, int type, tk_shape shape, void *data, size_t element_size)
{
    Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
    tensor.name = new_name(ex, "constant");
    tensor.has_data_type = tensor.has_raw_data = true;
    tensor.data_type = type;
    tensor.n_dims = shape.rank;
    tensor.dims = widened(ex, shape.rank, shape.dims);
    tensor.raw_data = (ProtobufCBinaryData){tk_shape_elements(&shape) * element_size, data};
    *TK_APPEND(&ex->pool, ex->proto.initializer, ex->proto.n_initializer) = COPY(ex, tensor);
    return tensor.name;
}

char *tk_export_floats(tk_exporter *ex, tk_shape shape, const float *values, const int32_t *order)
{
    int32_t steps[TK_MAX_RANK];
    tk_shape_steps(&shape, steps);
    tk_move move = {.dims = shape};
    for (int i = 0; i < shape.rank; i++) {
        move.dims.dims[i] = shape.dims[order ? order[i] : i];
        move.from_steps[i] = steps[order ? order[i] : i];
    }
    tk_shape_steps(&move.dims, move.to_steps);
    float *moved = TK_NEW(&ex->pool, float, tk_shape_elements(&shape));
    tk_move_apply(&move, values, moved, sizeof *moved);
    return add_initializer(ex, ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT, move.dims, moved, sizeof *moved);
}

char *tk_export_number(tk_exporter *ex, float number)
{
    return tk_export_floats(ex, (tk_shape){0}, &number, NULL);
}

char *tk_export_sizes(tk_exporter *ex, int count, const int32_t *sizes)
{
    return add_initializer(ex, ONNX__TENSOR_PROTO__DATA_TYPE__INT64, TK_SHAPE(count),
                           widened(ex, count, sizes), 8);
}

static Onnx__ValueInfoProto *describe_port(tk_exporter *ex, const char *stem, int index, int tensor)
{
    const tk_shape *shape = &ex->graph->tensors[tensor].shape;
    Onnx__TensorShapeProto sizes = ONNX__TENSOR_SHAPE_PROTO__INIT;
    for (int axis = 0; axis < shape->rank; axis++) {
        Onnx__TensorShapeProto__Dimension size = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT;
        size.value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
        size.dim_value = shape->dims[shape->rank == 4 ? (int[]){0, 3, 1, 2}[axis] : axis];
        *TK_APPEND(&ex->pool, sizes.dim, sizes.n_dim) = COPY(ex, size);
    }
    Onnx__TypeProto__Tensor floats = ONNX__TYPE_PROTO__TENSOR__INIT;
    floats.has_elem_type = true;
    floats.elem_type = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT;
    floats.shape = COPY(ex, sizes);
    Onnx__TypeProto type = ONNX__TYPE_PROTO__INIT;
    type.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    type.tensor_type = COPY(ex, floats);
    Onnx__ValueInfoProto port = ONNX__VALUE_INFO_PROTO__INIT;
    port.name = index ? tk_pool_printf(&ex->pool, "%s%d", stem, index + 1) : (char *)stem;
    port.type = COPY(ex, type);
    return COPY(ex, port);
}

static bool export_graph(tk_exporter *ex, tk_error *error)
{
    const tk_graph *graph = ex->graph;
    const int *readers = tk_count_readers(&ex->pool, graph);
    for (int i = 0; i < graph->input_count; i++) {
        Onnx__ValueInfoProto *port = describe_port(ex, "input", i, graph->inputs[i]);
        *TK_APPEND(&ex->pool, ex->proto.input, ex->proto.n_input) = port;
        ex->names[graph->inputs[i]] = port->name;
    }
    for (int k = 0; k < graph->op_count; k++) {
        const tk_op *op = &graph->ops[k];
        char *x = ex->names[op->inputs[0]];
        if (x && tk_is_mish(graph, readers, k)) {
            k += TK_MISH_OPS - 1;
            ex->names[graph->ops[k].outputs[0]] =
                TK_NODE(ex, "Mul", x, TK_NODE(ex, "Tanh", TK_NODE(ex, "Softplus", x)));
        } else if (!tk_export_operator(ex, op)) {
            return tk_fail(error, "operator %d (%s) cannot be written as ONNX", k, tk_op_name(op));
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        Onnx__ValueInfoProto *port = describe_port(ex, "output", i, graph->outputs[i]);
        *TK_APPEND(&ex->pool, ex->proto.output, ex->proto.n_output) = port;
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
    tk_float_model *runnable = tk_float_open(graph, error); /* which checks types and weights */
    if (!runnable)
        return false;
    tk_float_close(runnable);
    tk_exporter ex = {.graph = graph, .proto = ONNX__GRAPH_PROTO__INIT};
    ex.names = TK_NEW(&ex.pool, char *, graph->tensor_count);
    bool ok = export_graph(&ex, error) && write_model(&ex, path, error);
    tk_pool_free(&ex.pool);
    return ok;
}
