#include "base/numbers.h"
#include "formats/onnx/importer.h"

#include <math.h>
#include <search.h>
#include <string.h>

typedef struct {
    const char *name;
    tk_onnx_value value;
} entry;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

void tk_onnx_define(tk_importer *im, const char *name, tk_onnx_value value)
{
    if (!name || tk_onnx_find(im, name))
        tk_onnx_refuse(im, "the tensor \"%s\" is made twice or has no name", name ? name : "");
    if (!tsearch(tk_pool_copy(&im->pool, &(entry){name, value}, sizeof(entry)), &im->values, by_name))
        tk_onnx_refuse(im, "out of memory");
}

tk_onnx_value *tk_onnx_find(tk_importer *im, const char *name)
{
    entry **found = name ? tfind(&(entry){name}, &im->values, by_name) : NULL;
    return found ? &(*found)->value : NULL;
}

bool tk_onnx_has_input(const tk_importer *im, int index)
{
    return (size_t)index < im->node->n_input && *im->node->input[index];
}

tk_onnx_value *tk_onnx_any_input(tk_importer *im, int index)
{
    if (!tk_onnx_has_input(im, index))
        tk_onnx_refuse(im, "input %d is missing", index + 1);
    tk_onnx_value *value = tk_onnx_find(im, im->node->input[index]);
    if (!value)
        tk_onnx_refuse(im, "nothing before it makes its input \"%s\"", im->node->input[index]);
    return value;
}

tk_onnx_value *tk_onnx_input(tk_importer *im, int index)
{
    tk_onnx_value *value = tk_onnx_any_input(im, index);
    if (value->is_quantized)
        tk_onnx_refuse(im, "it computes on integers; quantise the model in the QDQ format");
    return value;
}

void tk_onnx_output(tk_importer *im, tk_onnx_value value)
{
    tk_onnx_define(im, im->node->output[0], value);
}

void tk_onnx_result(tk_importer *im, int tensor, int layout)
{
    tk_onnx_value value = tk_onnx_value_of(im, tensor, layout);
    value.whole = tk_onnx_any_input(im, 0)->whole;
    tk_onnx_output(im, value);
}

const Onnx__AttributeProto *tk_onnx_attribute(const tk_importer *im, const char *name)
{
    for (size_t i = 0; name && i < im->node->n_attribute; i++)
        if (im->node->attribute[i]->name && strcmp(im->node->attribute[i]->name, name) == 0)
            return im->node->attribute[i];
    return NULL;
}

int tk_onnx_whole(float number)
{
    return (int)fminf(fmaxf(number, -0x1p28f), 0x1p28f);
}

int tk_onnx_int(const tk_importer *im, const char *name, int fallback)
{
    const Onnx__AttributeProto *attribute = tk_onnx_attribute(im, name);
    return attribute ? tk_onnx_whole((float)attribute->i) : fallback;
}

float tk_onnx_float(const tk_importer *im, const char *name, float fallback)
{
    const Onnx__AttributeProto *attribute = tk_onnx_attribute(im, name);
    return attribute ? attribute->f : fallback;
}

const char *tk_onnx_text(tk_importer *im, const char *name, const char *fallback)
{
    const Onnx__AttributeProto *attribute = tk_onnx_attribute(im, name);
    if (!attribute || !attribute->s.len)
        return fallback;
    return tk_pool_printf(&im->pool, "%.*s", (int)TK_MIN(attribute->s.len, 100), attribute->s.data);
}

tk_onnx_list tk_onnx_numbers(tk_importer *im, tk_onnx_value *value)
{
    if (!tk_onnx_is_constant(im, value))
        tk_onnx_refuse(im, "its weights and settings must be constant, but one depends on the model's input");
    int tensor = tk_onnx_tensor(im, value, TK_ONNX_PLAIN);
    return (tk_onnx_list){(int)tk_shape_elements(&value->shape), im->graph->tensors[tensor].data};
}

tk_onnx_list tk_onnx_setting(tk_importer *im, const char *name, int index)
{
    if (tk_onnx_has_input(im, index))
        return tk_onnx_numbers(im, tk_onnx_input(im, index));
    const Onnx__AttributeProto *attribute = tk_onnx_attribute(im, name);
    if (!attribute)
        return (tk_onnx_list){0};
    size_t count = TK_MAX(attribute->n_ints, attribute->n_floats);
    float *numbers = tk_onnx_allocate(im, count + 1);
    for (size_t i = 0; i < count; i++)
        numbers[i] = i < attribute->n_ints ? (float)attribute->ints[i] : attribute->floats[i];
    if (attribute->has_f || attribute->has_i)
        numbers[count++] = attribute->has_f ? attribute->f : (float)attribute->i;
    return (tk_onnx_list){(int)count, numbers};
}

int tk_onnx_axis(tk_importer *im, int axis, int rank)
{
    if (axis < -rank || axis >= rank)
        tk_onnx_refuse(im, "a tensor of rank %d has no axis %d", rank, axis);
    return axis < 0 ? axis + rank : axis;
}

unsigned tk_onnx_axis_set(tk_importer *im, tk_onnx_list axes, int rank)
{
    unsigned set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1u << tk_onnx_axis(im, tk_onnx_whole(axes.at[i]), rank);
    return set;
}

int64_t *tk_onnx_sizes(tk_importer *im, tk_onnx_list list)
{
    if (list.count > TK_MAX_RANK)
        tk_onnx_refuse(im, "a tensor has %d axes; the most is %d", list.count, TK_MAX_RANK);
    int64_t *sizes = TK_NEW(&im->pool, int64_t, list.count);
    for (int i = 0; i < list.count; i++)
        sizes[i] = tk_onnx_whole(list.at[i]);
    return sizes;
}
