/* Types, shapes and the elements of constants. */
#include "graph/graph.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [TK_INT8] = {"int8", 1},       [TK_UINT8] = {"uint8", 1}, [TK_FLOAT32] = {"float32", 4},
    [TK_FLOAT16] = {"float16", 2}, [TK_INT16] = {"int16", 2}, [TK_INT32] = {"int32", 4},
    [TK_INT64] = {"int64", 8},     [TK_BOOL] = {"bool", 1},   [TK_OTHER_TYPE] = {"another type", 0},
};

size_t tk_type_size(tk_type type)
{
    return types[type].size;
}

const char *tk_type_name(tk_type type)
{
    return types[type].name;
}

size_t tk_shape_elements(const tk_shape *shape)
{
    size_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= (size_t)shape->dims[axis];
    return count;
}

int32_t tk_shape_channels(const tk_shape *shape)
{
    return shape->rank ? shape->dims[shape->rank - 1] : 1;
}

bool tk_shape_equal(const tk_shape *a, const tk_shape *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0;
}

bool tk_shape_check(const tk_shape *shape, tk_error *error)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        count *= shape->dims[axis] ? shape->dims[axis] : 1;
        if (count < 0)
            return tk_fail(error, "an axis has the size %d", shape->dims[axis]);
        if (count > TK_MOST_ELEMENTS)
            return tk_fail(error, "a tensor has more than %d elements", TK_MOST_ELEMENTS);
    }
    return true;
}

void tk_shape_steps(const tk_shape *shape, int32_t steps[TK_MAX_RANK])
{
    for (int32_t axis = shape->rank - 1, step = 1; axis >= 0; step *= shape->dims[axis--])
        steps[axis] = step;
}

void tk_broadcast_steps(const tk_shape *part, const tk_shape *whole, int32_t steps[TK_MAX_RANK])
{
    int32_t own[TK_MAX_RANK] = {0};
    tk_shape_steps(part, own);
    for (int axis = 0, k = part->rank - whole->rank; axis < whole->rank; axis++, k++)
        steps[axis] = k >= 0 && part->dims[k] > 1 ? own[k] : 0;
}

bool tk_axis_resolve(int32_t given, int rank, int *axis, tk_error *error)
{
    if (given < -rank || given >= rank)
        return tk_fail(error, "there is no axis %d among %d", given, rank);
    *axis = given < 0 ? given + rank : given;
    return true;
}

bool tk_shape_insert(tk_shape *shape, int axis, int32_t size, tk_error *error)
{
    if (shape->rank == TK_MAX_RANK)
        return tk_fail(error, "its output has more than %d axes", TK_MAX_RANK);
    memmove(shape->dims + axis + 1, shape->dims + axis, (size_t)(shape->rank++ - axis) * sizeof *shape->dims);
    shape->dims[axis] = size;
    return true;
}

size_t tk_tensor_bytes(const tk_tensor *tensor)
{
    return tk_shape_elements(&tensor->shape) * tk_type_size(tensor->type);
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

double tk_tensor_element(const tk_tensor *tensor, size_t index)
{
    switch (tensor->type) {
    case TK_INT8: return ((const int8_t *)tensor->data)[index];
    case TK_BOOL:
    case TK_UINT8: return ((const uint8_t *)tensor->data)[index];
    case TK_INT16: return ((const int16_t *)tensor->data)[index];
    case TK_INT32: return ((const int32_t *)tensor->data)[index];
    case TK_INT64: return (double)((const int64_t *)tensor->data)[index];
    case TK_FLOAT16: return half_value(((const uint16_t *)tensor->data)[index]);
    case TK_FLOAT32: return ((const float *)tensor->data)[index];
    default: return NAN;
    }
}

float tk_tensor_real(const tk_tensor *tensor, size_t index)
{
    double value = tk_tensor_element(tensor, index);
    if (!tensor->scale_count)
        return (float)value;
    for (int axis = tensor->scale_axis + 1; tensor->scale_count > 1 && axis < tensor->shape.rank; axis++)
        index /= (size_t)tensor->shape.dims[axis];
    return (float)((value - tensor->zero_point) * tensor->scales[index % (size_t)tensor->scale_count]);
}

const float *tk_float_constant(tk_pool *pool, const tk_tensor *tensor)
{
    if (!tensor->data || tensor->type == TK_FLOAT32)
        return tensor->data;
    if (tensor->type == TK_OTHER_TYPE || (tensor->type != TK_FLOAT16 && !tensor->scale_count))
        return NULL;
    size_t count = tk_shape_elements(&tensor->shape);
    float *values = TK_NEW(pool, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = tk_tensor_real(tensor, i);
    return values;
}

bool tk_is_number(const tk_tensor *tensor, float number)
{
    return tensor->data && tensor->type == TK_FLOAT32 && tk_shape_elements(&tensor->shape) == 1 &&
           *(const float *)tensor->data == number;
}
