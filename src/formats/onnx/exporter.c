#include "formats/onnx/exporter.h"

#include "graph/moves.h"

#include <string.h>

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
    *TK_APPEND(&ex->pool, ex->proto.node, ex->proto.n_node) = TK_EXPORT_COPY(ex, node);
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
    return *TK_APPEND(&ex->pool, node->attribute, node->n_attribute) = TK_EXPORT_COPY(ex, attribute);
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
    *TK_APPEND(&ex->pool, ex->proto.initializer, ex->proto.n_initializer) = TK_EXPORT_COPY(ex, tensor);
    return tensor.name;
}

char *tk_export_floats(tk_exporter *ex, tk_shape shape, const float *values, const int32_t *order)
{
    const tk_move move = tk_move_transposing(&shape, order ? order : (int32_t[]){0, 1, 2, 3, 4, 5});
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
