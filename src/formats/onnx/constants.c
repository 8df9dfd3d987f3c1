/* ONNX's operators that make constants, and those with which exporters work out sizes. */
#include "base/numbers.h"
#include "formats/onnx/importer.h"

#include <math.h>
#include <string.h>

static void output_constant(tk_importer *im, tk_shape shape, const float *numbers, bool whole)
{
    tk_onnx_output(im, (tk_onnx_value){shape, tk_onnx_constant(im, shape, numbers), TK_NO_TENSOR, whole});
}

static void constant(tk_importer *im)
{
    const Onnx__AttributeProto *attribute = im->node->n_attribute == 1 ? im->node->attribute[0] : NULL;
    if (attribute && attribute->t) {
        tk_onnx_output(im, tk_onnx_load(im, attribute->t));
        return;
    }
    const char *name = attribute && attribute->name ? attribute->name : "";
    bool whole = strncmp(name, "value_int", 9) == 0;
    if (!whole && strncmp(name, "value_float", 11) != 0)
        tk_onnx_refuse(im, "it does not hold numbers");
    tk_onnx_list list = tk_onnx_setting(im, name, -1);
    tk_shape shape = {name[strlen(name) - 1] == 's' || list.count != 1, {list.count}};
    output_constant(im, shape, list.at, whole);
}

static void constant_of_shape(tk_importer *im)
{
    tk_onnx_list sizes = tk_onnx_numbers(im, tk_onnx_input(im, 0)), fill = {0};
    tk_shape shape = tk_onnx_shape(im, tk_onnx_sizes(im, sizes), sizes.count);
    const Onnx__AttributeProto *attribute = tk_onnx_attribute(im, "value");
    tk_onnx_value value = {0};
    if (attribute && attribute->t) {
        value = tk_onnx_load(im, attribute->t);
        fill = tk_onnx_numbers(im, &value);
    }
    size_t count = tk_shape_elements(&shape);
    float *numbers = tk_onnx_allocate(im, count);
    for (size_t i = 0; fill.count && i < count; i++)
        numbers[i] = *fill.at;
    output_constant(im, shape, numbers, value.whole);
}

static void shape_of(tk_importer *im)
{
    tk_shape of = tk_onnx_input(im, 0)->shape, shape = {1};
    int start = tk_onnx_from_end(tk_onnx_int(im, "start", 0), of.rank),
        end = tk_onnx_from_end(tk_onnx_int(im, "end", of.rank), of.rank);
    float *sizes = tk_onnx_allocate(im, TK_MAX_RANK);
    for (int axis = TK_MAX(start, 0); axis < TK_MIN(end, of.rank); axis++)
        sizes[shape.dims[0]++] = (float)of.dims[axis];
    output_constant(im, shape, sizes, true);
}

static float only_number(tk_importer *im, int index)
{
    tk_onnx_list list = tk_onnx_numbers(im, tk_onnx_input(im, index));
    if (list.count != 1)
        tk_onnx_refuse(im, "its input %d must be one number", index + 1);
    return *list.at;
}

static void range(tk_importer *im)
{
    float start = only_number(im, 0), step = only_number(im, 2);
    tk_shape shape = TK_SHAPE(tk_onnx_whole(fmaxf(ceilf((only_number(im, 1) - start) / step), 0)));
    float *numbers = tk_onnx_allocate(im, shape.dims[0]);
    for (int i = 0; i < shape.dims[0]; i++)
        numbers[i] = start + (float)i * step;
    output_constant(im, shape, numbers, tk_onnx_input(im, 0)->whole);
}

/* Equal and Where, on lists of one length and single numbers, as PyTorch uses them for `expand`. */
static void compare_or_choose(tk_importer *im)
{
    bool chooses = strcmp(im->node->op_type, "Where") == 0;
    tk_onnx_list lists[3] = {{0}};
    tk_shape shape = {0};
    for (int i = 0; i < 2 + chooses; i++) {
        const tk_shape *own = &tk_onnx_input(im, i)->shape;
        lists[i] = tk_onnx_numbers(im, tk_onnx_input(im, i));
        if (tk_shape_elements(&shape) == 1 && own->rank >= shape.rank)
            shape = *own;
        else if (!tk_shape_equal(own, &shape) && (lists[i].count != 1 || own->rank > shape.rank))
            tk_onnx_refuse(im, "its inputs must have one shape");
    }
    size_t count = tk_shape_elements(&shape);
    float *numbers = tk_onnx_allocate(im, count);
    for (size_t i = 0; i < count; i++) {
        float first = lists[0].at[i % lists[0].count];
        const tk_onnx_list *other = &lists[chooses && first == 0 ? 2 : 1];
        numbers[i] = chooses ? other->at[i % other->count] : (float)(first == other->at[i % other->count]);
    }
    output_constant(im, shape, numbers, !chooses || tk_onnx_input(im, 1)->whole);
}

const tk_onnx_operator tk_onnx_constants[] = {
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"Equal", compare_or_choose},
    {"Range", range},
    {"Shape", shape_of},
    {"Where", compare_or_choose},
    {0},
};
