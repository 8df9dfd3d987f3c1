/* ONNX's operators that move or select elements without computing on them. */
#include "base/numbers.h"
#include "formats/onnx/importer.h"

#include <string.h>

static void identity(tk_importer *im)
{
    tk_onnx_list training = tk_onnx_setting(im, NULL, 2);
    if (training.count && *training.at != 0)
        tk_onnx_refuse(im, "the model was exported for training; call eval() on it first");
    tk_onnx_output(im, *tk_onnx_any_input(im, 0));
}

static void reshape_to(tk_importer *im, tk_shape shape)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    if (tk_shape_equal(&shape, &input->shape))
        tk_onnx_output(im, *input);
    else
        tk_onnx_result(im, tk_onnx_reshape(im, tk_onnx_tensor(im, input, TK_ONNX_PLAIN), shape),
                       TK_ONNX_PLAIN);
}

void tk_onnx_read_reshape(tk_importer *im)
{
    tk_shape from = tk_onnx_input(im, 0)->shape;
    tk_onnx_list list = tk_onnx_setting(im, "shape", 1);
    int64_t *sizes = tk_onnx_sizes(im, list);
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

static void flatten(tk_importer *im)
{
    tk_shape from = tk_onnx_input(im, 0)->shape, shape = TK_SHAPE(1, 1);
    int axis = tk_onnx_from_end(tk_onnx_int(im, "axis", 1), from.rank);
    for (int i = 0; i < from.rank; i++)
        shape.dims[i >= axis] *= from.dims[i];
    reshape_to(im, shape);
}

static void squeeze(tk_importer *im)
{
    tk_shape from = tk_onnx_input(im, 0)->shape, shape = {0};
    unsigned dropped = tk_onnx_axis_set(im, tk_onnx_setting(im, "axes", 1), from.rank);
    for (int i = 0; i < from.rank; i++)
        if (dropped ? !(dropped >> i & 1) : from.dims[i] != 1)
            shape.dims[shape.rank++] = from.dims[i];
    reshape_to(im, shape);
}

static void unsqueeze(tk_importer *im)
{
    tk_onnx_list axes = tk_onnx_setting(im, "axes", 1);
    tk_shape from = tk_onnx_input(im, 0)->shape, shape = {from.rank + axes.count};
    if (shape.rank > TK_MAX_RANK)
        tk_onnx_refuse(im, "a tensor has %d axes; the most is %d", shape.rank, TK_MAX_RANK);
    unsigned added = tk_onnx_axis_set(im, axes, shape.rank);
    for (int i = 0, next = 0; i < shape.rank; i++)
        shape.dims[i] = added >> i & 1 || next == from.rank ? 1 : from.dims[next++];
    reshape_to(im, shape);
}

void tk_onnx_read_transpose(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list given = tk_onnx_setting(im, "perm", -1);
    int rank = input->shape.rank;
    if (given.count && (given.count != rank || tk_onnx_axis_set(im, given, rank) != (1u << rank) - 1))
        tk_onnx_refuse(im, "perm does not name each axis once");
    /* With channels last, a 1-D tensor has one more axis, of size 1, which goes in front. */
    int layout = tk_onnx_layout(input), spare = layout == 3, tensor = tk_onnx_tensor(im, input, layout);
    int32_t order[TK_MAX_RANK + 1] = {1};
    tk_shape shape = {rank};
    for (int i = 0; i < rank; i++) {
        int axis = given.count ? tk_onnx_from_end(tk_onnx_whole(given.at[i]), rank) : rank - 1 - i;
        order[spare + i] = tk_onnx_place(axis, layout);
        shape.dims[i] = input->shape.dims[axis];
    }
    if (rank == 4 && memcmp(order, (int32_t[]){0, 3, 1, 2}, 4 * sizeof *order) == 0)
        tk_onnx_result(im, tensor, 4);
    else if (rank == 3 && !spare && memcmp(order, (int32_t[]){0, 2, 1}, 3 * sizeof *order) == 0)
        tk_onnx_result(
            im, tk_onnx_reshape(im, tensor, TK_SHAPE(shape.dims[0], 1, shape.dims[2], shape.dims[1])), 3);
    else
        tk_onnx_result(im, tk_onnx_reshape(im, tk_onnx_transpose(im, tensor, order), shape), TK_ONNX_PLAIN);
}

void tk_onnx_read_concatenation(tk_importer *im)
{
    int rank = tk_onnx_input(im, 0)->shape.rank, inputs = (int)im->node->n_input, count = 0;
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 1), rank), *parts = TK_NEW(&im->pool, int, inputs);
    int layout = TK_ONNX_PLAIN;
    for (int i = 0; i < inputs; i++) {
        if (tk_onnx_input(im, i)->shape.rank != rank)
            tk_onnx_refuse(im, "its inputs differ in rank");
        layout |= tk_onnx_layout(tk_onnx_input(im, i));
    }
    for (int i = 0; i < inputs; i++)
        if (tk_shape_elements(&tk_onnx_input(im, i)->shape) || (i == inputs - 1 && !count))
            parts[count++] = tk_onnx_tensor(im, tk_onnx_input(im, i), layout);
    const tk_op_options options = {.axis = tk_onnx_place(axis, layout)};
    tk_onnx_result(im, count == 1 ? *parts : tk_onnx_emit(im, TK_OP_CONCATENATION, &options, count, parts),
                   layout);
}

void tk_onnx_read_slice(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list starts = tk_onnx_setting(im, "starts", 1), ends = tk_onnx_setting(im, "ends", 2);
    tk_onnx_list axes = tk_onnx_setting(im, "axes", 3), steps = tk_onnx_setting(im, NULL, 4);
    if (!starts.count || ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        tk_onnx_refuse(im, "its starts, ends, axes and steps differ in number");
    int layout = tk_onnx_layout(input);
    int tensor = tk_onnx_tensor(im, input, layout);
    tk_onnx_selection s = tk_onnx_select_all(im, tensor);
    for (int i = 0; i < starts.count; i++) {
        int axis = tk_onnx_axis(im, axes.count ? tk_onnx_whole(axes.at[i]) : i, input->shape.rank);
        int size = input->shape.dims[axis], step = steps.count ? tk_onnx_whole(steps.at[i]) : 1;
        int start = tk_onnx_from_end(tk_onnx_whole(starts.at[i]), size),
            end = tk_onnx_from_end(tk_onnx_whole(ends.at[i]), size);
        if (step == 0)
            tk_onnx_refuse(im, "a step is zero");
        start = TK_CLAMP(start, 0, size - (step < 0));
        end = TK_CLAMP(end, -(step < 0), size - (step < 0));
        int span = step > 0 ? end - start : start - end, place = tk_onnx_place(axis, layout);
        s.first[place] = start;
        s.step[place] = step;
        s.shape.dims[place] = span > 0 ? TK_CEIL_DIV(span, step > 0 ? step : -step) : 0;
    }
    tk_onnx_result(im, tk_onnx_take(im, tensor, &s), layout);
}

static void split(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list sizes = tk_onnx_setting(im, "split", 1);
    int layout = tk_onnx_layout(input);
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 0), input->shape.rank),
        place = tk_onnx_place(axis, layout);
    int tensor = tk_onnx_tensor(im, input, layout), parts = (int)im->node->n_output,
        total = input->shape.dims[axis];
    tk_onnx_selection s = tk_onnx_select_all(im, tensor);
    for (int i = 0; i < parts; i++) {
        int left = total - s.first[place];
        int size = i < sizes.count ? tk_onnx_whole(sizes.at[i]) : TK_MIN(TK_CEIL_DIV(total, parts), left);
        if (size < 1 || size > left)
            tk_onnx_refuse(im, "its parts do not add up to %d", total);
        s.shape.dims[place] = size;
        tk_onnx_value part = tk_onnx_value_of(im, tk_onnx_take(im, tensor, &s), layout);
        part.whole = input->whole;
        tk_onnx_define(im, im->node->output[i], part);
        s.first[place] += size;
    }
}

void tk_onnx_read_gather(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0), *chosen = tk_onnx_input(im, 1);
    tk_onnx_list given = tk_onnx_numbers(im, chosen);
    int layout = chosen->shape.rank == 1 ? tk_onnx_layout(input) : TK_ONNX_PLAIN;
    int axis = tk_onnx_axis(im, tk_onnx_int(im, "axis", 0), input->shape.rank),
        size = input->shape.dims[axis];
    int32_t *indices = TK_NEW(&im->pool, int32_t, given.count);
    for (int i = 0; i < given.count; i++) {
        indices[i] = tk_onnx_from_end(tk_onnx_whole(given.at[i]), size);
        if (indices[i] < 0 || indices[i] >= size)
            tk_onnx_refuse(im, "index %g lies outside the %d elements", given.at[i], size);
    }
    int tensor = tk_onnx_tensor(im, input, layout);
    tk_onnx_result(im, tk_onnx_gather(im, tensor, tk_onnx_place(axis, layout), chosen->shape, indices),
                   layout);
}

/* Pads one axis with its own elements, in the mode "edge", "reflect" or "wrap". */
static int pad_from_within(tk_importer *im, int tensor, int axis, const int32_t amounts[2], const char *mode)
{
    int size = im->graph->tensors[tensor].shape.dims[axis], count = size + amounts[0] + amounts[1];
    int period = strcmp(mode, "wrap") == 0 ? size : TK_MAX(2 * size - 2, 1);
    if (size < 1 || count > 1 << 16)
        tk_onnx_refuse(im, "it cannot pad %d elements to %d", size, count);
    int32_t *indices = TK_NEW(&im->pool, int32_t, count);
    for (int i = 0; i < count; i++) {
        int from = i - amounts[0], phase = (from % period + period) % period;
        if (strcmp(mode, "edge") == 0)
            indices[i] = TK_CLAMP(from, 0, size - 1);
        else
            indices[i] = phase < size ? phase : period - phase;
    }
    return tk_onnx_gather(im, tensor, axis, TK_SHAPE(count), indices);
}

void tk_onnx_read_pad(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list pads = tk_onnx_setting(im, im->opset < 2 ? "paddings" : "pads", 1);
    tk_onnx_list fill = tk_onnx_setting(im, "value", 2), axes = tk_onnx_setting(im, NULL, 3);
    const char *mode = tk_onnx_text(im, "mode", "constant");
    int rank = input->shape.rank, count = axes.count ? axes.count : rank;
    if (pads.count != 2 * count)
        tk_onnx_refuse(im, "it needs two pads for each axis");
    int layout = tk_onnx_layout(input), tensor = tk_onnx_tensor(im, input, layout);
    int32_t amounts[TK_MAX_RANK][2] = {{0}};
    tk_onnx_selection kept = tk_onnx_select_all(im, tensor); /* a negative pad cuts */
    for (int i = 0; i < count; i++) {
        int place = tk_onnx_place(tk_onnx_axis(im, axes.count ? tk_onnx_whole(axes.at[i]) : i, rank), layout);
        int before = tk_onnx_whole(pads.at[i]), after = tk_onnx_whole(pads.at[count + i]);
        amounts[place][0] = TK_MAX(before, 0);
        amounts[place][1] = TK_MAX(after, 0);
        kept.first[place] = TK_MAX(-before, 0);
        if ((kept.shape.dims[place] += TK_MIN(before, 0) + TK_MIN(after, 0)) < 0)
            tk_onnx_refuse(im, "its negative pads cut more than there is");
    }
    tensor = tk_onnx_take(im, tensor, &kept);
    if (strcmp(mode, "constant") == 0)
        tensor = tk_onnx_pad(im, tensor, amounts, fill.count ? *fill.at : 0);
    else
        for (int place = 0; place < kept.shape.rank; place++)
            if (amounts[place][0] || amounts[place][1])
                tensor = pad_from_within(im, tensor, place, amounts[place], mode);
    tk_onnx_result(im, tensor, layout);
}

/* Expand and Tile. */
static void repeat(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    tk_onnx_list given = tk_onnx_numbers(im, tk_onnx_input(im, 1));
    tk_shape wanted = tk_onnx_shape(im, tk_onnx_sizes(im, given), given.count);
    tk_shape shape = {TK_MAX(wanted.rank, input->shape.rank), {1, 1, 1, 1, 1, 1}};
    memcpy(shape.dims + shape.rank - input->shape.rank, input->shape.dims,
           input->shape.rank * sizeof *shape.dims);
    int tensor = tk_onnx_reshape(im, tk_onnx_tensor(im, input, TK_ONNX_PLAIN), shape);
    bool tiles = strcmp(im->node->op_type, "Tile") == 0;
    for (int i = 0; i < wanted.rank; i++) {
        int axis = shape.rank - wanted.rank + i, size = shape.dims[axis], times = wanted.dims[i];
        if (times == 1 || (!tiles && times == size))
            continue;
        if ((!tiles && size != 1) || times < 1 || (int64_t)size * times > 1 << 16)
            tk_onnx_refuse(im, "it cannot repeat an axis of %d elements %d times", size, times);
        tensor = pad_from_within(im, tensor, axis, (int32_t[]){0, size * (times - 1)}, "wrap");
    }
    tk_onnx_result(im, tensor, TK_ONNX_PLAIN);
}

/* DepthToSpace and SpaceToDepth. */
static void exchange_depth_and_space(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    const int32_t *d = input->shape.dims, b = tk_onnx_int(im, "blocksize", 0);
    bool to_space = strcmp(im->node->op_type, "DepthToSpace") == 0;
    if (input->shape.rank != 4 || b < 1 || b > 1024 || (to_space ? d[1] % (b * b) : d[2] % b || d[3] % b) ||
        tk_shape_elements(&input->shape) < (size_t)b * b)
        tk_onnx_refuse(im, "its blocksize does not suit its input");
    int32_t channels = to_space ? d[1] / b / b : d[1], height = to_space ? d[2] : d[2] / b,
            width = to_space ? d[3] : d[3] / b;
    bool channels_first = strcmp(tk_onnx_text(im, "mode", "DCR"), "CRD") == 0;
    int tensor = tk_onnx_tensor(im, input, 4);
    int32_t rows = d[0] * height; /* TensorFlow Lite Micro transposes at most five axes */
    if (to_space) {
        tk_shape blocks =
            channels_first ? TK_SHAPE(rows, width, channels, b, b) : TK_SHAPE(rows, width, b, b, channels);
        tensor = tk_onnx_transpose(im, tk_onnx_reshape(im, tensor, blocks),
                                   channels_first ? (int32_t[]){0, 3, 1, 4, 2} : (int32_t[]){0, 2, 1, 3, 4});
        tk_onnx_result(im, tk_onnx_reshape(im, tensor, TK_SHAPE(d[0], height * b, width * b, channels)), 4);
    } else {
        tensor = tk_onnx_transpose(im, tk_onnx_reshape(im, tensor, TK_SHAPE(rows, b, width, b, channels)),
                                   channels_first ? (int32_t[]){0, 2, 4, 1, 3} : (int32_t[]){0, 2, 1, 3, 4});
        tk_onnx_result(im, tk_onnx_reshape(im, tensor, TK_SHAPE(d[0], height, width, b * b * channels)), 4);
    }
}

const tk_onnx_operator tk_onnx_shaping[] = {
    {"DepthToSpace", exchange_depth_and_space},
    {"Dropout", identity},
    {"Expand", repeat},
    {"Flatten", flatten},
    {"Identity", identity},
    {"SpaceToDepth", exchange_depth_and_space},
    {"Split", split},
    {"Squeeze", squeeze},
    {"Tile", repeat},
    {"Unsqueeze", unsqueeze},
    {0},
};
