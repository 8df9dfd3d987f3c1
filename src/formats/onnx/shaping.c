/* ONNX's operators that make, move or select elements without computing on them. */
#include "base/numbers.h"
#include "formats/onnx/importer.h"

#include <string.h>

/* The result has the element type of the first input. */
static void result(tk_importer *im, int tensor, bool last)
{
    tk_onnx_value value = tk_onnx_value_of(im, tensor, last);
    value.whole = tk_onnx_input(im, 0)->whole;
    tk_onnx_output(im, value);
}

static void identity(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_list training = tk_onnx_setting(im, NULL, 2);
    if (training.count && *training.at != 0)
        tk_onnx_refuse(im, "the model was exported for training; call eval() on it first");
    tk_onnx_output(im, *tk_onnx_input(im, 0));
}

static void constant(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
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
    tk_onnx_output(im, (tk_onnx_value){shape, tk_onnx_constant(im, shape, list.at), TK_NO_TENSOR, whole});
}

static int64_t *sizes_in(tk_importer *im, tk_onnx_list list)
{
    if (list.count > TK_MAX_RANK)
        tk_onnx_refuse(im, "a tensor has %d axes; the most is %d", list.count, TK_MAX_RANK);
    int64_t *sizes = TK_NEW(&im->pool, int64_t, list.count);
    for (int i = 0; i < list.count; i++)
        sizes[i] = tk_onnx_whole(list.at[i]);
    return sizes;
}

static void constant_of_shape(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_list sizes = tk_onnx_numbers(im, tk_onnx_input(im, 0)), fill = {0};
    tk_shape shape = tk_onnx_shape(im, sizes_in(im, sizes), sizes.count);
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
    tk_onnx_output(im,
                   (tk_onnx_value){shape, tk_onnx_constant(im, shape, numbers), TK_NO_TENSOR, value.whole});
}

static int from_end(int index, int size)
{
    return index < 0 ? index + size : index;
}

static void shape_of(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_shape of = tk_onnx_input(im, 0)->shape, shape = {1};
    int start = from_end(tk_onnx_int(im, "start", 0), of.rank),
        end = from_end(tk_onnx_int(im, "end", of.rank), of.rank);
    float *sizes = tk_onnx_allocate(im, TK_MAX_RANK);
    for (int axis = TK_MAX(start, 0); axis < TK_MIN(end, of.rank); axis++)
        sizes[shape.dims[0]++] = (float)of.dims[axis];
    tk_onnx_output(im, (tk_onnx_value){shape, tk_onnx_constant(im, shape, sizes), TK_NO_TENSOR, true});
}

static void reshape_to(tk_importer *im, tk_shape shape)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    if (tk_shape_equal(&shape, &input->shape))
        tk_onnx_output(im, *input);
    else
        result(im, tk_onnx_reshape(im, tk_onnx_tensor(im, input, false), shape), false);
}

void tk_onnx_read_reshape(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_shape from = tk_onnx_input(im, 0)->shape;
    tk_onnx_list list = tk_onnx_numbers(im, tk_onnx_input(im, 1));
    int64_t *sizes = sizes_in(im, list);
    int open = -1;
    for (int i = 0; i < list.count; i++) {
        if (sizes[i] == 0 && i < from.rank && !tk_onnx_int(im, "allowzero", 0))
            sizes[i] = from.dims[i];
        if (sizes[i] == -1 && open < 0)
            sizes[open = i] = 1;
    }
    tk_shape shape = tk_onnx_shape(im, sizes, list.count);
    if (open >= 0 && tk_shape_elements(&shape))
        shape.dims[open] = (int32_t)(tk_shape_elements(&from) / tk_shape_elements(&shape));
    reshape_to(im, shape);
}

static void flatten(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_shape from = tk_onnx_input(im, 0)->shape, shape = TK_SHAPE(1, 1);
    int axis = from_end(tk_onnx_int(im, "axis", 1), from.rank);
    for (int i = 0; i < from.rank; i++)
        shape.dims[i >= axis] *= from.dims[i];
    reshape_to(im, shape);
}

static unsigned axis_set(tk_importer *im, tk_onnx_list axes, int rank)
{
    unsigned set = 0;
    for (int i = 0; i < axes.count; i++)
        set |= 1u << tk_onnx_axis(im, tk_onnx_whole(axes.at[i]), rank);
    return set;
}

static void squeeze(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_shape from = tk_onnx_input(im, 0)->shape, shape = {0};
    unsigned dropped = axis_set(im, tk_onnx_setting(im, "axes", 1), from.rank);
    for (int i = 0; i < from.rank; i++)
        if (dropped ? !(dropped >> i & 1) : from.dims[i] != 1)
            shape.dims[shape.rank++] = from.dims[i];
    reshape_to(im, shape);
}

static void unsqueeze(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_list axes = tk_onnx_setting(im, "axes", 1);
    tk_shape from = tk_onnx_input(im, 0)->shape, shape = {from.rank + axes.count};
    if (shape.rank > TK_MAX_RANK)
        tk_onnx_refuse(im, "a tensor has %d axes; the most is %d", shape.rank, TK_MAX_RANK);
    unsigned added = axis_set(im, axes, shape.rank);
    for (int i = 0, next = 0; i < shape.rank; i++)
        shape.dims[i] = added >> i & 1 || next == from.rank ? 1 : from.dims[next++];
    reshape_to(im, shape);
}

void tk_onnx_read_transpose(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list given = tk_onnx_setting(im, "perm", -1);
    int rank = input->shape.rank;
    if (given.count && (given.count != rank || axis_set(im, given, rank) != (1u << rank) - 1))
        tk_onnx_refuse(im, "perm does not name each axis once");
    bool last = tk_onnx_is_last(input);
    int32_t order[TK_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        order[i] =
            tk_onnx_place(given.count ? from_end(tk_onnx_whole(given.at[i]), rank) : rank - 1 - i, last);
    int tensor = tk_onnx_tensor(im, input, last);
    if (rank == 4 && memcmp(order, (int32_t[]){0, 3, 1, 2}, 4 * sizeof *order) == 0)
        result(im, tensor, true);
    else
        result(im, tk_onnx_transpose(im, tensor, order), false);
}

static int join(tk_importer *im, int *parts, int count, int axis)
{
    tk_op_options options = tk_op_default_options();
    options.axis = axis;
    return count == 1 ? *parts : tk_onnx_emit(im, TK_OP_CONCATENATION, &options, count, parts);
}

void tk_onnx_read_concatenation(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    int rank = tk_onnx_input(im, 0)->shape.rank, inputs = (int)im->node->n_input, count = 0;
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 1), rank), *parts = TK_NEW(&im->pool, int, inputs);
    bool last = false;
    for (int i = 0; i < inputs; i++) {
        if (tk_onnx_input(im, i)->shape.rank != rank)
            tk_onnx_refuse(im, "its inputs differ in rank");
        last |= tk_onnx_is_last(tk_onnx_input(im, i));
    }
    for (int i = 0; i < inputs; i++)
        if (tk_shape_elements(&tk_onnx_input(im, i)->shape) || (i == inputs - 1 && !count))
            parts[count++] = tk_onnx_tensor(im, tk_onnx_input(im, i), last);
    result(im, join(im, parts, count, tk_onnx_place(axis, last)), last);
}

typedef struct {
    int32_t first[TK_MAX_RANK], step[TK_MAX_RANK];
    tk_shape shape;
} selection;

static selection everything(const tk_importer *im, int tensor)
{
    return (selection){{0}, {1, 1, 1, 1, 1, 1}, im->graph->tensors[tensor].shape};
}

static int take(tk_importer *im, int tensor, const selection *s)
{
    if (!tk_shape_elements(&s->shape))
        return tk_onnx_constant(im, s->shape, tk_onnx_allocate(im, 0));
    tk_op_options options = tk_op_default_options();
    int32_t end[TK_MAX_RANK];
    for (int i = 0; i < s->shape.rank; i++) {
        end[i] = s->first[i] + (s->shape.dims[i] - 1) * s->step[i] + (s->step[i] > 0 ? 1 : -1);
        options.end_mask |= (end[i] < 0) << i;
    }
    tk_shape list = TK_SHAPE(s->shape.rank);
    return TK_EMIT(im, TK_OP_STRIDED_SLICE, &options, tensor, tk_onnx_indices(im, list, s->first),
                   tk_onnx_indices(im, list, end), tk_onnx_indices(im, list, s->step));
}

void tk_onnx_read_slice(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list starts = tk_onnx_setting(im, "starts", 1), ends = tk_onnx_setting(im, "ends", 2);
    tk_onnx_list axes = tk_onnx_setting(im, "axes", 3), steps = tk_onnx_setting(im, NULL, 4);
    if (!starts.count || ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        tk_onnx_refuse(im, "its starts, ends, axes and steps differ in number");
    bool last = tk_onnx_is_last(input);
    int tensor = tk_onnx_tensor(im, input, last);
    selection s = everything(im, tensor);
    for (int i = 0; i < starts.count; i++) {
        int axis = tk_onnx_axis(im, axes.count ? tk_onnx_whole(axes.at[i]) : i, input->shape.rank);
        int size = input->shape.dims[axis], step = steps.count ? tk_onnx_whole(steps.at[i]) : 1;
        int start = from_end(tk_onnx_whole(starts.at[i]), size),
            end = from_end(tk_onnx_whole(ends.at[i]), size);
        if (step == 0)
            tk_onnx_refuse(im, "a step is zero");
        start = TK_CLAMP(start, 0, size - (step < 0));
        end = TK_CLAMP(end, -(step < 0), size - (step < 0));
        int span = step > 0 ? end - start : start - end, place = tk_onnx_place(axis, last);
        s.first[place] = start;
        s.step[place] = step;
        s.shape.dims[place] = span > 0 ? TK_CEIL_DIV(span, step > 0 ? step : -step) : 0;
    }
    result(im, take(im, tensor, &s), last);
}

static void split(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list sizes = tk_onnx_setting(im, "split", 1);
    bool last = tk_onnx_is_last(input);
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 0), input->shape.rank),
        place = tk_onnx_place(axis, last);
    int tensor = tk_onnx_tensor(im, input, last), parts = (int)im->node->n_output,
        total = input->shape.dims[axis];
    selection s = everything(im, tensor);
    for (int i = 0; i < parts; i++) {
        int left = total - s.first[place];
        int size = i < sizes.count ? tk_onnx_whole(sizes.at[i]) : TK_MIN(TK_CEIL_DIV(total, parts), left);
        if (size < 1 || size > left)
            tk_onnx_refuse(im, "its parts do not add up to %d", total);
        s.shape.dims[place] = size;
        tk_onnx_value part = tk_onnx_value_of(im, take(im, tensor, &s), last);
        part.whole = input->whole;
        tk_onnx_define(im, im->node->output[i], part);
        s.first[place] += size;
    }
}

void tk_onnx_read_gather(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_value *input = tk_onnx_input(im, 0), *chosen = tk_onnx_input(im, 1);
    tk_onnx_list indices = tk_onnx_numbers(im, chosen);
    if (chosen->shape.rank > 1 || indices.count < 1 || indices.count > 64)
        tk_onnx_refuse(im, "only one index or a list of up to 64 is supported");
    bool last = tk_onnx_is_last(input) && chosen->shape.rank == 1;
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 0), input->shape.rank),
        place = tk_onnx_place(axis, last);
    int tensor = tk_onnx_tensor(im, input, last), size = input->shape.dims[axis], parts[64];
    selection s = everything(im, tensor);
    s.shape.dims[place] = 1;
    for (int i = 0; i < indices.count; i++) {
        s.first[place] = from_end(tk_onnx_whole(indices.at[i]), size);
        if (s.first[place] < 0 || s.first[place] >= size)
            tk_onnx_refuse(im, "index %g lies outside the %d elements", indices.at[i], size);
        parts[i] = take(im, tensor, &s);
    }
    tensor = join(im, parts, indices.count, place);
    if (chosen->shape.rank == 0) {
        memmove(&s.shape.dims[axis], &s.shape.dims[axis + 1], (--s.shape.rank - axis) * sizeof(int32_t));
        tensor = tk_onnx_reshape(im, tensor, s.shape);
    }
    result(im, tensor, last);
}

void tk_onnx_read_pad(tk_importer *im, tk_op_kind kind)
{
    (void)kind;
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list pads = tk_onnx_setting(im, "pads", 1), fill = tk_onnx_setting(im, "value", 2);
    tk_onnx_list axes = tk_onnx_setting(im, NULL, 3);
    const char *mode = tk_onnx_text(im, "mode", "constant");
    int rank = input->shape.rank, count = axes.count ? axes.count : rank;
    if (strcmp(mode, "constant") != 0)
        tk_onnx_refuse(im, "mode \"%s\" is not supported, only \"constant\"", mode);
    if (pads.count != 2 * count)
        tk_onnx_refuse(im, "it needs two pads for each axis");
    bool last = tk_onnx_is_last(input);
    int32_t amounts[TK_MAX_RANK][2] = {{0}};
    for (int i = 0; i < count; i++) {
        int axis = tk_onnx_axis(im, axes.count ? tk_onnx_whole(axes.at[i]) : i, rank);
        for (int side = 0; side < 2; side++)
            amounts[tk_onnx_place(axis, last)][side] = tk_onnx_whole(pads.at[side * count + i]);
    }
    result(im, tk_onnx_pad(im, tk_onnx_tensor(im, input, last), amounts, fill.count ? *fill.at : 0), last);
}

const tk_onnx_operator tk_onnx_shaping[] = {
    {"Constant", constant},   {"ConstantOfShape", constant_of_shape},
    {"Dropout", identity},    {"Flatten", flatten},
    {"Identity", identity},   {"Shape", shape_of},
    {"Split", split},         {"Squeeze", squeeze},
    {"Unsqueeze", unsqueeze}, {0},
};
