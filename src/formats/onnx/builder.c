#include "formats/onnx/importer.h"
#include "graph/fold.h"
#include "graph/shapes.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tk_onnx_refuse(tk_importer *im, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(im->error->message, sizeof im->error->message, format, arguments);
    va_end(arguments);
    longjmp(im->refused, 1);
}

static void spend(tk_importer *im, size_t count)
{
    if (count > im->budget)
        tk_onnx_refuse(im, "it computes far more constants than the file holds");
    im->budget -= count;
}

float *tk_onnx_allocate(tk_importer *im, size_t count)
{
    spend(im, count);
    return TK_NEW(&im->graph->pool, float, count);
}

static int add_tensor(tk_importer *im, tk_type type, tk_shape shape)
{
    spend(im, 16);
    return tk_graph_add_tensor(im->graph, tk_pool_printf(&im->pool, "%.255s", im->name), type, shape);
}

int tk_onnx_constant(tk_importer *im, tk_shape shape, const float *data)
{
    int tensor = add_tensor(im, TK_FLOAT32, shape);
    im->graph->tensors[tensor].data = data;
    return tensor;
}

int tk_onnx_number(tk_importer *im, float number)
{
    return tk_onnx_constant(im, (tk_shape){0}, tk_pool_copy(&im->graph->pool, &number, sizeof number));
}

int tk_onnx_indices(tk_importer *im, tk_shape shape, const int32_t *indices)
{
    int tensor = add_tensor(im, TK_INT32, shape);
    im->graph->tensors[tensor].data =
        tk_pool_copy(&im->graph->pool, indices, tk_shape_elements(&shape) * sizeof *indices);
    return tensor;
}

int tk_onnx_emit(tk_importer *im, tk_op_kind kind, const tk_op_options *options, int count, const int *inputs)
{
    tk_graph *graph = im->graph;
    int output = add_tensor(im, TK_FLOAT32, (tk_shape){0});
    tk_op *op = tk_graph_add_op(graph, kind, count, inputs, 1, &output);
    if (options)
        op->options = *options;
    if (!tk_op_infer_shapes(graph, op, im->error))
        longjmp(im->refused, 1);
    for (int i = 0; i < count; i++)
        if (!graph->tensors[inputs[i]].data)
            return output;
    spend(im, tk_shape_elements(&graph->tensors[output].shape));
    graph->op_count -= tk_op_fold(graph, op);
    return output;
}

int tk_onnx_reshape(tk_importer *im, int tensor, tk_shape shape)
{
    const tk_tensor *from = &im->graph->tensors[tensor];
    if (tk_shape_equal(&from->shape, &shape))
        return tensor;
    if (from->data && tk_shape_elements(&from->shape) == tk_shape_elements(&shape))
        return tk_onnx_constant(im, shape, from->data);
    return TK_EMIT(im, TK_OP_RESHAPE, NULL, tensor, tk_onnx_indices(im, TK_SHAPE(shape.rank), shape.dims));
}

int tk_onnx_transpose(tk_importer *im, int tensor, const int32_t *order)
{
    tk_shape from = im->graph->tensors[tensor].shape, to = from;
    bool moves = false;
    for (int i = 0, previous = -1; i < from.rank; i++) {
        to.dims[i] = from.dims[order[i]];
        if (to.dims[i] != 1) {
            moves |= order[i] < previous;
            previous = order[i];
        }
    }
    if (!moves)
        return tk_onnx_reshape(im, tensor, to);
    return TK_EMIT(im, TK_OP_TRANSPOSE, NULL, tensor, tk_onnx_indices(im, TK_SHAPE(from.rank), order));
}

int tk_onnx_pad(tk_importer *im, int tensor, int32_t amounts[TK_MAX_RANK][2], float fill)
{
    if (memcmp(amounts, (int32_t[TK_MAX_RANK][2]){{0}}, TK_MAX_RANK * sizeof *amounts) == 0)
        return tensor;
    int sizes = tk_onnx_indices(im, TK_SHAPE(im->graph->tensors[tensor].shape.rank, 2), (int32_t *)amounts);
    return fill == 0 ? TK_EMIT(im, TK_OP_PAD, NULL, tensor, sizes)
                     : TK_EMIT(im, TK_OP_PADV2, NULL, tensor, sizes, tk_onnx_number(im, fill));
}

int tk_onnx_swap_with_last(tk_importer *im, int tensor, int axis)
{
    int32_t order[TK_MAX_RANK] = {0, 1, 2, 3, 4, 5}, last = im->graph->tensors[tensor].shape.rank - 1;
    order[axis] = last;
    order[last] = axis;
    return tk_onnx_transpose(im, tensor, order);
}

int tk_onnx_gather(tk_importer *im, int tensor, int axis, tk_shape shape, const int32_t *indices)
{
    return TK_EMIT(im, TK_OP_GATHER, &(tk_op_options){.axis = axis}, tensor,
                   tk_onnx_indices(im, shape, indices));
}

int tk_onnx_reduce(tk_importer *im, tk_op_kind kind, int tensor, unsigned axes, bool keep_dims)
{
    int32_t list[TK_MAX_RANK], count = 0;
    for (int axis = 0; axis < im->graph->tensors[tensor].shape.rank; axis++)
        if (axes >> axis & 1)
            list[count++] = axis;
    return TK_EMIT(im, kind, &(tk_op_options){.keep_dims = keep_dims}, tensor,
                   tk_onnx_indices(im, TK_SHAPE(count), list));
}

tk_onnx_selection tk_onnx_select_all(const tk_importer *im, int tensor)
{
    return (tk_onnx_selection){{0}, {1, 1, 1, 1, 1, 1}, im->graph->tensors[tensor].shape};
}

int tk_onnx_take(tk_importer *im, int tensor, const tk_onnx_selection *s)
{
    if (!tk_shape_elements(&s->shape))
        return tk_onnx_constant(im, s->shape, tk_onnx_allocate(im, 0));
    tk_op_options options = tk_op_default_options();
    int32_t end[TK_MAX_RANK];
    bool is_all = tk_shape_equal(&s->shape, &im->graph->tensors[tensor].shape);
    for (int i = 0; i < s->shape.rank; i++) {
        end[i] = s->first[i] + (s->shape.dims[i] - 1) * s->step[i] + (s->step[i] > 0 ? 1 : -1);
        options.end_mask |= (end[i] < 0) << i;
        is_all &= s->step[i] > 0;
    }
    if (is_all)
        return tensor;
    tk_shape list = TK_SHAPE(s->shape.rank);
    return TK_EMIT(im, TK_OP_STRIDED_SLICE, &options, tensor, tk_onnx_indices(im, list, s->first),
                   tk_onnx_indices(im, list, end), tk_onnx_indices(im, list, s->step));
}

bool tk_onnx_is_constant(const tk_importer *im, const tk_onnx_value *value)
{
    return im->graph->tensors[value->plain == TK_NO_TENSOR ? value->last : value->plain].data;
}

int tk_onnx_layout(const tk_onnx_value *value)
{
    return value->last == TK_NO_TENSOR ? TK_ONNX_PLAIN : value->shape.rank;
}

int tk_onnx_tensor(tk_importer *im, tk_onnx_value *value, int layout)
{
    int rank = value->shape.rank;
    if (layout != TK_ONNX_PLAIN && layout == tk_onnx_layout(value))
        return value->last;
    if (value->plain == TK_NO_TENSOR)
        value->plain =
            tk_onnx_reshape(im, tk_onnx_transpose(im, value->last, (int32_t[]){0, 3, 1, 2}), value->shape);
    if (layout == TK_ONNX_PLAIN || (rank < layout && tk_shape_elements(&value->shape) == 1))
        return value->plain;
    if (rank > layout)
        tk_onnx_refuse(im, "a tensor with %d axes meets one with %d", rank, layout);
    tk_shape full = TK_SHAPE(1, 1, 1, 1);
    memcpy(full.dims + layout - rank, value->shape.dims, rank * sizeof *full.dims);
    if (layout == 3)
        full = TK_SHAPE(full.dims[0], full.dims[1], 1, full.dims[2]);
    int last = tk_onnx_transpose(im, tk_onnx_reshape(im, value->plain, full), (int32_t[]){0, 2, 3, 1});
    if (rank == layout)
        value->last = last;
    return last;
}

tk_onnx_value tk_onnx_value_of(const tk_importer *im, int tensor, int layout)
{
    tk_shape held = im->graph->tensors[tensor].shape, shape = {layout};
    if (layout == TK_ONNX_PLAIN)
        return (tk_onnx_value){held, tensor, TK_NO_TENSOR};
    for (int axis = 0; axis < layout; axis++)
        shape.dims[axis] = held.dims[tk_onnx_place(axis, layout)];
    return (tk_onnx_value){shape, TK_NO_TENSOR, tensor};
}

int tk_onnx_place(int axis, int layout)
{
    if (layout == TK_ONNX_PLAIN || axis == 0)
        return axis;
    return axis == 1 ? 3 : axis + 3 - layout;
}
