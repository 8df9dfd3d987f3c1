/* ONNX's operators with weights or windows. */
#include "base/numbers.h"
#include "formats/onnx/importer.h"
#include "graph/shapes.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { LARGEST_WINDOW = 4096 };

static int image_input(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    if (input->shape.rank != 4)
        tk_onnx_refuse(im, "its input has %d axes; only 2D images, with 4, are supported", input->shape.rank);
    return tk_onnx_tensor(im, input, true);
}

static void read_sizes(tk_importer *im, const char *name, int count, int least, int32_t *sizes)
{
    tk_onnx_list list = tk_onnx_setting(im, name, -1);
    for (int i = 0; i < count; i++) {
        sizes[i] = i < list.count ? tk_onnx_whole(list.at[i]) : least;
        if ((list.count && list.count != count) || sizes[i] < least || sizes[i] > LARGEST_WINDOW)
            tk_onnx_refuse(im, "%s must be %d numbers from %d to %d", name, count, least, LARGEST_WINDOW);
    }
}

typedef struct {
    tk_op_options options;
    int32_t pads[TK_MAX_RANK][2]; /* by NHWC axis */
    bool none, same;              /* whether the pads are what VALID or SAME padding gives */
    bool overhangs;               /* ceil_mode added to them */
} window;

static window read_window(tk_importer *im, const int32_t kernel[2])
{
    int32_t strides[2], dilations[2], pads[4];
    read_sizes(im, "strides", 2, 1, strides);
    read_sizes(im, "dilations", 2, 1, dilations);
    read_sizes(im, "pads", 4, 0, pads);
    if (kernel[0] > LARGEST_WINDOW || kernel[1] > LARGEST_WINDOW)
        tk_onnx_refuse(im, "its kernel is larger than %d", LARGEST_WINDOW);
    const char *automatic = tk_onnx_text(im, "auto_pad", "NOTSET");
    window w = {tk_op_default_options(), .none = true, .same = true};
    for (int i = 0; i < 2; i++) {
        int32_t size = tk_onnx_input(im, 0)->shape.dims[2 + i], span = (kernel[i] - 1) * dilations[i] + 1;
        tk_window_axis same = tk_window_axis_of(TK_PADDING_SAME, size, kernel[i], strides[i], dilations[i]);
        int32_t before = pads[i], after = pads[2 + i];
        if (strncmp(automatic, "SAME", 4) == 0) {
            before = strcmp(automatic, "SAME_LOWER") == 0 ? same.after : same.before;
            after = same.before + same.after - before;
        }
        int32_t room = size + before + after - span, spare = room % strides[i];
        if (tk_onnx_int(im, "ceil_mode", 0) && spare && room - spare + strides[i] < size + before) {
            after += strides[i] - spare;
            room += strides[i] - spare;
            w.overhangs = true;
        }
        w.pads[1 + i][0] = before;
        w.pads[1 + i][1] = after;
        w.none &= !before && !after;
        w.same &= before == same.before && room >= 0 && room / strides[i] + 1 == same.out;
    }
    w.options.stride_h = strides[0];
    w.options.stride_w = strides[1];
    w.options.dilation_h = dilations[0];
    w.options.dilation_w = dilations[1];
    w.options.padding = w.same && !w.none ? TK_PADDING_SAME : TK_PADDING_VALID;
    return w;
}

static int padded_input(tk_importer *im, window *w, float fill)
{
    return w->options.padding == TK_PADDING_SAME ? image_input(im)
                                                 : tk_onnx_pad(im, image_input(im), w->pads, fill);
}

static int zeros(tk_importer *im, int count)
{
    return tk_onnx_constant(im, TK_SHAPE(count), tk_onnx_allocate(im, count));
}

static int weights_input(tk_importer *im, int index, int rank)
{
    tk_onnx_value *weights = tk_onnx_input(im, index);
    if (!tk_onnx_numbers(im, weights).count || weights->shape.rank != rank)
        tk_onnx_refuse(im, "its input %d must have %d axes and not be empty", index + 1, rank);
    return tk_onnx_tensor(im, weights, false);
}

void tk_onnx_read_convolution(tk_importer *im, tk_op_kind kind)
{
    image_input(im);
    int filter = weights_input(im, 1, 4), groups = tk_onnx_int(im, "group", 1);
    tk_shape shape = im->graph->tensors[filter].shape;
    int channels = tk_onnx_input(im, 0)->shape.dims[1];
    if (groups < 1 || (int64_t)shape.dims[1] * groups != channels)
        tk_onnx_refuse(im, "its filter and groups do not match the %d channels of its input", channels);
    window w = read_window(im, shape.dims + 2);
    if (groups > 1 && groups == channels) {
        kind = TK_OP_DEPTHWISE_CONV_2D;
        w.options.depth_multiplier = shape.dims[0] / channels;
    }
    filter = tk_onnx_transpose(im, filter,
                               kind == TK_OP_CONV_2D ? (int32_t[]){0, 2, 3, 1} : (int32_t[]){1, 2, 3, 0});
    int bias = tk_onnx_has_input(im, 2) ? weights_input(im, 2, 1) : zeros(im, shape.dims[0]);
    int output = TK_EMIT(im, kind, &w.options, padded_input(im, &w, 0), filter, bias);
    tk_onnx_output(im, tk_onnx_value_of(im, output, true));
}

/* Pads that are not SAME's are cut off afterwards. */
void tk_onnx_read_transposed(tk_importer *im, tk_op_kind kind)
{
    int input = image_input(im),
        filter = tk_onnx_transpose(im, weights_input(im, 1, 4), (int32_t[]){1, 2, 3, 0});
    const tk_shape kernel = im->graph->tensors[filter].shape, in = im->graph->tensors[input].shape;
    int32_t strides[2], dilations[2], pads[4], extra[2], begin[4] = {0};
    read_sizes(im, "strides", 2, 1, strides);
    read_sizes(im, "dilations", 2, 1, dilations);
    read_sizes(im, "pads", 4, 0, pads);
    read_sizes(im, "output_padding", 2, 0, extra);
    if (tk_onnx_int(im, "group", 1) != 1 || dilations[0] * dilations[1] != 1 ||
        tk_onnx_attribute(im, "output_shape") || strncmp(tk_onnx_text(im, "auto_pad", ""), "SAME", 4) == 0)
        tk_onnx_refuse(im, "groups, dilations, output_shape and auto_pad are not supported");
    tk_shape full = TK_SHAPE(in.dims[0], 0, 0, kernel.dims[0]), out = full;
    bool same = true;
    for (int i = 0; i < 2; i++) {
        int64_t size = (int64_t)(in.dims[1 + i] - 1) * strides[i] + kernel.dims[1 + i] + extra[i];
        full.dims[1 + i] = (int32_t)TK_MIN(size, TK_MOST_ELEMENTS);
        out.dims[1 + i] = full.dims[1 + i] - (begin[1 + i] = pads[i]) - pads[2 + i];
        tk_window_axis axis =
            tk_window_axis_of(TK_PADDING_SAME, out.dims[1 + i], kernel.dims[1 + i], strides[i], 1);
        same &= axis.before == pads[i] && axis.out == in.dims[1 + i];
    }
    tk_op_options options = tk_op_default_options();
    options.stride_h = strides[0];
    options.stride_w = strides[1];
    options.padding = same ? TK_PADDING_SAME : TK_PADDING_VALID;
    int bias = tk_onnx_has_input(im, 2) ? weights_input(im, 2, 1) : zeros(im, kernel.dims[0]);
    int output = TK_EMIT(im, kind, &options, tk_onnx_indices(im, TK_SHAPE(4), same ? out.dims : full.dims),
                         filter, input, bias);
    if (!same && !tk_shape_equal(&full, &out)) {
        int corner = tk_onnx_indices(im, TK_SHAPE(4), begin);
        output = TK_EMIT(im, TK_OP_SLICE, NULL, output, corner, tk_onnx_indices(im, TK_SHAPE(4), out.dims));
    }
    tk_onnx_output(im, tk_onnx_value_of(im, output, true));
}

void tk_onnx_read_pool(tk_importer *im, tk_op_kind kind)
{
    image_input(im);
    int32_t kernel[2];
    read_sizes(im, "kernel_shape", 2, 1, kernel);
    window w = read_window(im, kernel);
    w.options.filter_h = kernel[0];
    w.options.filter_w = kernel[1];
    if (w.options.dilation_h != 1 || w.options.dilation_w != 1)
        tk_onnx_refuse(im, "a dilated pool is not supported");
    if (kind == TK_OP_AVERAGE_POOL_2D && !w.none) {
        bool padded = w.pads[1][0] || w.pads[2][0] || !w.overhangs;
        bool counts_zeros = padded && tk_onnx_int(im, "count_include_pad", 0);
        if (counts_zeros ? w.overhangs : !w.same)
            tk_onnx_refuse(im, "this mix of pads, ceil_mode and count_include_pad is not supported");
        w.options.padding = counts_zeros ? TK_PADDING_VALID : TK_PADDING_SAME;
    }
    int input = padded_input(im, &w, kind == TK_OP_MAX_POOL_2D ? -FLT_MAX : 0);
    tk_onnx_output(im, tk_onnx_value_of(im, TK_EMIT(im, kind, &w.options, input), true));
}

static void batch_norm(tk_importer *im, tk_op_kind kind)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    if (tk_onnx_int(im, "training_mode", 0) || im->node->n_output > 1)
        tk_onnx_refuse(im, "the model was exported for training; call eval() on it first");
    int channels = input->shape.dims[tk_onnx_axis(im, 1, input->shape.rank)];
    const float *given[4]; /* scale, shift, mean, variance */
    for (int i = 0; i < 4; i++) {
        tk_onnx_list list = tk_onnx_numbers(im, tk_onnx_input(im, i + 1));
        if (list.count != channels)
            tk_onnx_refuse(im, "its statistics do not match the %d channels of its input", channels);
        given[i] = list.at;
    }
    float *scale = tk_onnx_allocate(im, channels), *shift = tk_onnx_allocate(im, channels);
    for (int c = 0; c < channels; c++) {
        scale[c] = given[0][c] / sqrtf(given[3][c] + tk_onnx_float(im, "epsilon", 1e-5f));
        shift[c] = given[1][c] - given[2][c] * scale[c];
    }
    bool last = input->shape.rank == 4;
    tk_shape shape = {last ? 1 : input->shape.rank - 1, {channels, 1, 1, 1, 1}};
    int scaled = TK_EMIT(im, kind, NULL, tk_onnx_tensor(im, input, last), tk_onnx_constant(im, shape, scale));
    int output = TK_EMIT(im, TK_OP_ADD, NULL, scaled, tk_onnx_constant(im, shape, shift));
    tk_onnx_output(im, tk_onnx_value_of(im, output, last));
}

static int times(tk_importer *im, int tensor, float factor)
{
    return factor == 1 ? tensor : TK_EMIT(im, TK_OP_MUL, NULL, tensor, tk_onnx_number(im, factor));
}

/* Gemm and MatMul. */
void tk_onnx_read_dense(tk_importer *im, tk_op_kind kind)
{
    static const int32_t swapped[] = {1, 0};
    tk_onnx_value *value = tk_onnx_input(im, 0);
    int input = tk_onnx_tensor(im, value, false), weights = weights_input(im, 1, 2);
    if (tk_onnx_int(im, "transA", 0) && value->shape.rank == 2)
        input = tk_onnx_transpose(im, input, swapped);
    if (!tk_onnx_int(im, "transB", 0))
        weights = tk_onnx_transpose(im, weights, swapped);
    weights = times(im, weights, tk_onnx_float(im, "alpha", 1));
    tk_op_options options = tk_op_default_options();
    options.keep_dims = true;
    int output =
        TK_EMIT(im, kind, &options, input, weights, zeros(im, im->graph->tensors[weights].shape.dims[0]));
    if (tk_onnx_has_input(im, 2)) {
        int bias = times(im, tk_onnx_tensor(im, tk_onnx_input(im, 2), false), tk_onnx_float(im, "beta", 1));
        output = TK_EMIT(im, TK_OP_ADD, NULL, output, bias);
    }
    tk_onnx_output(im, tk_onnx_value_of(im, output, false));
}

typedef struct {
    const char *transformation, *rounding; /* rounding is NULL for linear */
    int32_t in[2], out[2];
    float scale[2];
} resizing;

/* The input position that ONNX reads for an output position; NAN for an unknown mode. */
static float source_position(const resizing *r, int axis, int index)
{
    const char *mode = r->transformation;
    float x = (float)index, last = (float)(r->in[axis] - 1), scale = r->scale[axis];
    bool pytorch = strcmp(mode, "pytorch_half_pixel") == 0;
    if (strcmp(mode, "align_corners") == 0 || (pytorch && r->out[axis] == 1))
        x = r->out[axis] > 1 ? x * last / (float)(r->out[axis] - 1) : 0;
    else if (pytorch || strcmp(mode, "half_pixel") == 0)
        x = (x + 0.5f) / scale - 0.5f;
    else if (strcmp(mode, "tf_half_pixel_for_nn") == 0)
        x = (x + 0.5f) / scale;
    else if (strcmp(mode, "asymmetric") == 0)
        x /= scale;
    else
        return NAN;
    if (r->rounding)
        x = strcmp(r->rounding, "floor") == 0               ? floorf(x)
            : strcmp(r->rounding, "ceil") == 0              ? ceilf(x)
            : strcmp(r->rounding, "round_prefer_ceil") == 0 ? floorf(x + 0.5f)
                                                            : ceilf(x - 0.5f);
    return TK_CLAMP(x, 0, last);
}

static bool reads_the_same(const resizing *r, const tk_op *op)
{
    for (int axis = 0; axis < 2; axis++)
        for (int i = 0; i < r->out[axis]; i++) {
            float ours = tk_op_resize_position(op, i, r->in[axis], r->out[axis]);
            if (!(fabsf(source_position(r, axis, i) - TK_CLAMP(ours, 0, (float)(r->in[axis] - 1))) < 1e-3f))
                return false;
        }
    return true;
}

static void read_resized_sizes(tk_importer *im, resizing *r)
{
    tk_shape shape = tk_onnx_input(im, 0)->shape;
    tk_onnx_list sizes = tk_onnx_setting(im, NULL, 3), axes = tk_onnx_setting(im, "axes", -1);
    tk_onnx_list given = sizes.count ? sizes : tk_onnx_setting(im, "scales", im->opset < 11 ? 1 : 2);
    if (given.count != (axes.count ? axes.count : 4))
        tk_onnx_refuse(im, "it needs a scale or a size for each axis");
    for (int i = 0; i < 2; i++) {
        r->in[i] = r->out[i] = shape.dims[2 + i];
        r->scale[i] = 1;
    }
    for (int i = 0; i < given.count; i++) {
        int axis = tk_onnx_axis(im, axes.count ? tk_onnx_whole(axes.at[i]) : i, 4);
        float in = (float)shape.dims[axis];
        int out = tk_onnx_whole(sizes.count ? given.at[i] : in * given.at[i]);
        if (axis < 2 ? out != shape.dims[axis] : out < 1 || out > 1 << 16)
            tk_onnx_refuse(im, "only height and width can be resized, to at most 65536");
        if (axis >= 2) {
            r->out[axis - 2] = out;
            r->scale[axis - 2] = sizes.count ? (float)out / in : given.at[i];
        }
    }
}

/* ONNX has many ways to place the pixels and TensorFlow Lite three; one that reads the same pixels is taken.
 */
void tk_onnx_read_resize(tk_importer *im, tk_op_kind kind)
{
    int input = image_input(im);
    const char *mode = tk_onnx_text(im, "mode", "nearest");
    bool old = im->opset < 11, linear = strcmp(mode, "linear") == 0;
    if ((!linear && strcmp(mode, "nearest") != 0) || tk_onnx_int(im, "antialias", 0) ||
        strcmp(tk_onnx_text(im, "keep_aspect_ratio_policy", "stretch"), "stretch") != 0)
        tk_onnx_refuse(im,
                       "only nearest and linear resizing, with no antialias or aspect policy, is supported");
    resizing r = {tk_onnx_text(im, "coordinate_transformation_mode", old ? "asymmetric" : "half_pixel"),
                  linear ? NULL : tk_onnx_text(im, "nearest_mode", old ? "floor" : "round_prefer_floor")};
    read_resized_sizes(im, &r);
    kind = linear ? TK_OP_RESIZE_BILINEAR : TK_OP_RESIZE_NEAREST_NEIGHBOR;
    tk_op op = {kind, .options = tk_op_default_options()};
    for (int way = 1; !reads_the_same(&r, &op); way++) {
        if (way == 3)
            tk_onnx_refuse(im, "%s %s resizing from %dx%d to %dx%d is not supported", r.transformation, mode,
                           r.in[0], r.in[1], r.out[0], r.out[1]);
        op.options.half_pixel_centers = way == 1;
        op.options.align_corners = way == 2;
    }
    int output = TK_EMIT(im, op.kind, &op.options, input, tk_onnx_indices(im, TK_SHAPE(2), r.out));
    tk_onnx_output(im, tk_onnx_value_of(im, output, true));
}

const tk_onnx_operator tk_onnx_layers[] = {
    {"BatchNormalization", batch_norm, TK_OP_MUL},
    {"MatMul", tk_onnx_read_dense, TK_OP_FULLY_CONNECTED},
    {"Upsample", tk_onnx_read_resize, TK_OP_RESIZE_NEAREST_NEIGHBOR},
    {0},
};
