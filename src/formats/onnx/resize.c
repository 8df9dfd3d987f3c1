/* Resize and Upsample. ONNX has many ways to place and blend pixels, and TensorFlow Lite three of each kind.
 * One that reads the same pixels is taken if there is one; any other is a gather or a matrix along each axis.
 */
#include "base/numbers.h"
#include "formats/onnx/importer.h"
#include "graph/shapes.h"

#include <math.h>
#include <string.h>

enum { LONGEST_SIDE = 1 << 16 };

typedef struct {
    int32_t in, out;
    double scale, start, end; /* the last two bound the region of interest, from 0 to 1 */
} resized_axis;

typedef struct {
    enum { NEAREST, LINEAR, CUBIC } mode;
    const char *transformation, *rounding;
    bool crops, antialias, excludes_outside;
    double cubic_a;
    int rank;
    resized_axis axes[TK_MAX_RANK];
} resizing;

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

static double source_position(tk_importer *im, const resizing *r, const resized_axis *a, int index)
{
    const char *way = r->transformation;
    double length = a->scale * a->in, last = a->in - 1;
    if (is(way, "asymmetric"))
        return index / a->scale;
    if (is(way, "align_corners"))
        return a->out > 1 ? index * last / (a->out - 1) : 0;
    if (r->crops)
        return last * (a->start + (a->end - a->start) * (a->out > 1 ? index / (a->out - 1.0) : 0.5));
    if (is(way, "tf_half_pixel_for_nn"))
        return (index + 0.5) / a->scale;
    if (is(way, "pytorch_half_pixel") && a->out == 1)
        return 0;
    double offset = is(way, "half_pixel_symmetric") ? a->in / 2.0 * (1 - a->out / length) : 0;
    if (!strstr(way, "half_pixel"))
        tk_onnx_refuse(im, "coordinate_transformation_mode \"%s\" is unknown", way);
    return offset + (index + 0.5) / a->scale - 0.5;
}

static int32_t nearest(const resizing *r, const resized_axis *a, double x)
{
    const double slack = 1e-6; /* so that a ratio's rounding does not decide a tie */
    if (is(r->rounding, "floor"))
        x = floor(x + slack);
    else if (is(r->rounding, "ceil"))
        x = ceil(x - slack);
    else if (is(r->rounding, "round_prefer_ceil"))
        x = floor(x + 0.5 + slack);
    else
        x = ceil(x - 0.5 - slack);
    return (int32_t)fmin(fmax(x, 0), a->in - 1);
}

static double blend_weight(const resizing *r, double distance)
{
    double a = r->cubic_a;
    if (r->mode == LINEAR)
        return fmax(1 - distance, 0);
    if (distance <= 1)
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/* The share of each input in the output at x. */
static void fill_row(const resizing *r, const resized_axis *a, double x, float *row)
{
    if (r->mode == NEAREST) {
        row[nearest(r, a, x)] = 1;
        return;
    }
    double stretch = r->antialias ? fmin(a->scale, 1) : 1, reach = (r->mode == CUBIC ? 2 : 1) / stretch,
           total = 0;
    for (int k = (int)floor(x - reach); k <= x + reach; k++) {
        double weight =
            r->excludes_outside && (k < 0 || k >= a->in) ? 0 : blend_weight(r, fabs(k - x) * stretch);
        row[TK_CLAMP(k, 0, a->in - 1)] += (float)weight;
        total += weight;
    }
    for (int k = 0; total != 0 && k < a->in; k++)
        row[k] /= (float)total;
}

static int resize_axis(tk_importer *im, const resizing *r, const resized_axis *a, int tensor, int place)
{
    if (r->mode == NEAREST && !r->crops) {
        int32_t *indices = TK_NEW(&im->pool, int32_t, a->out);
        for (int i = 0; i < a->out; i++)
            indices[i] = nearest(r, a, source_position(im, r, a, i));
        return tk_onnx_gather(im, tensor, place, TK_SHAPE(a->out), indices);
    }
    float *matrix = tk_onnx_allocate(im, (size_t)a->out * a->in), *outside = tk_onnx_allocate(im, a->out);
    for (int i = 0; i < a->out; i++) {
        double x = source_position(im, r, a, i);
        if (r->crops && !(x >= 0 && x <= a->in - 1))
            outside[i] = tk_onnx_float(im, "extrapolation_value", 0);
        else
            fill_row(r, a, x, matrix + (size_t)i * a->in);
    }
    int resized = TK_EMIT(im, TK_OP_FULLY_CONNECTED, &(tk_op_options){.keep_dims = true},
                          tk_onnx_swap_with_last(im, tensor, place),
                          tk_onnx_constant(im, TK_SHAPE(a->out, a->in), matrix),
                          tk_onnx_constant(im, TK_SHAPE(a->out), outside));
    return tk_onnx_swap_with_last(im, resized, place);
}

static bool is_unchanged(const resized_axis *a)
{
    return a->scale == 1 && a->start == 0 && a->end == 1;
}

static bool reads_the_same(tk_importer *im, const resizing *r, const tk_op *op)
{
    for (const resized_axis *a = r->axes + 2; a < r->axes + r->rank; a++)
        for (int i = 0; i < a->out; i++) {
            double x = source_position(im, r, a, i), ours = tk_op_resize_position(op, i, a->in, a->out);
            x = r->mode == NEAREST ? nearest(r, a, x) : TK_CLAMP(x, 0, a->in - 1);
            if ((r->antialias && a->scale < 1) || !(fabs(x - TK_CLAMP(ours, 0, a->in - 1)) < 1e-4))
                return false;
        }
    return true;
}

static bool find_operator(tk_importer *im, const resizing *r, tk_op *op)
{
    if ((r->rank != 3 && r->rank != 4) || r->mode == CUBIC || r->crops || !is_unchanged(&r->axes[0]) ||
        !is_unchanged(&r->axes[1]))
        return false;
    *op = (tk_op){r->mode == LINEAR ? TK_OP_RESIZE_BILINEAR : TK_OP_RESIZE_NEAREST_NEIGHBOR,
                  .options = tk_op_default_options()};
    for (int way = 0; way < 3; way++) {
        op->options.half_pixel_centers = way == 1;
        op->options.align_corners = way == 2;
        if (reads_the_same(im, r, op))
            return true;
    }
    return false;
}

static tk_onnx_list read_scales(tk_importer *im)
{
    if (!tk_onnx_attribute(im, "height_scale"))
        return tk_onnx_setting(im, "scales", im->opset < 11 ? 1 : 2);
    const float scales[] = {1, 1, tk_onnx_float(im, "height_scale", 1), tk_onnx_float(im, "width_scale", 1)};
    return (tk_onnx_list){4, tk_pool_copy(&im->pool, scales, sizeof scales)};
}

static void read_axes(tk_importer *im, resizing *r)
{
    const tk_shape shape = tk_onnx_input(im, 0)->shape;
    tk_onnx_list sizes = tk_onnx_setting(im, NULL, 3), named = tk_onnx_setting(im, "axes", -1);
    tk_onnx_list given = sizes.count ? sizes : read_scales(im),
                 region = tk_onnx_setting(im, NULL, r->crops ? 1 : -1);
    if (given.count != (named.count ? named.count : r->rank) || given.count > r->rank ||
        (r->crops && region.count != 2 * given.count))
        tk_onnx_refuse(im, "it needs a scale or a size for each axis");
    for (int i = 0; i < r->rank; i++)
        r->axes[i] = (resized_axis){shape.dims[i], shape.dims[i], 1, 0, 1};
    resized_axis *chosen[TK_MAX_RANK];
    double least = INFINITY, most = 0;
    for (int i = 0; i < given.count; i++) {
        resized_axis *a = chosen[i] =
            &r->axes[tk_onnx_axis(im, named.count ? tk_onnx_whole(named.at[i]) : i, r->rank)];
        a->scale = sizes.count ? (double)given.at[i] / a->in : given.at[i];
        a->start = r->crops ? region.at[i] : 0;
        a->end = r->crops ? region.at[given.count + i] : 1;
        least = fmin(least, a->scale);
        most = fmax(most, a->scale);
    }
    const char *policy = sizes.count ? tk_onnx_text(im, "keep_aspect_ratio_policy", "stretch") : "stretch";
    for (int i = 0; i < given.count; i++) {
        resized_axis *a = chosen[i];
        if (!is(policy, "stretch"))
            a->scale = is(policy, "not_larger") ? least : most;
        a->out = tk_onnx_whole((float)(a->in * a->scale + (sizes.count ? 0.5 : 0)));
        if (a->in < 1 || a->out < 1 || a->out > LONGEST_SIDE)
            tk_onnx_refuse(im, "an axis must get from 1 to %d elements", LONGEST_SIDE);
    }
}

void tk_onnx_read_resize(tk_importer *im)
{
    tk_onnx_value *input = tk_onnx_input(im, 0);
    const char *mode = tk_onnx_text(im, "mode", "nearest");
    bool old = im->opset < 11;
    resizing r = {NEAREST,
                  tk_onnx_text(im, "coordinate_transformation_mode", old ? "asymmetric" : "half_pixel"),
                  tk_onnx_text(im, "nearest_mode", old ? "floor" : "round_prefer_floor"),
                  .antialias = tk_onnx_int(im, "antialias", 0),
                  .excludes_outside = tk_onnx_int(im, "exclude_outside", 0),
                  .cubic_a = tk_onnx_float(im, "cubic_coeff_a", -0.75f),
                  .rank = input->shape.rank};
    r.crops = is(r.transformation, "tf_crop_and_resize");
    if (is(mode, "linear") || is(mode, "bilinear"))
        r.mode = LINEAR;
    else if (is(mode, "cubic"))
        r.mode = CUBIC;
    else if (!is(mode, "nearest"))
        tk_onnx_refuse(im, "mode \"%s\" is unknown", mode);
    read_axes(im, &r);

    tk_op op;
    bool has_operator = find_operator(im, &r, &op);
    int layout = has_operator ? r.rank : tk_onnx_layout(input), tensor = tk_onnx_tensor(im, input, layout);
    if (has_operator) {
        int32_t sizes[] = {r.rank == 4 ? r.axes[2].out : 1, r.axes[r.rank - 1].out};
        tensor = TK_EMIT(im, op.kind, &op.options, tensor, tk_onnx_indices(im, TK_SHAPE(2), sizes));
    }
    for (int axis = 0; !has_operator && axis < r.rank; axis++)
        if (!is_unchanged(&r.axes[axis]))
            tensor = resize_axis(im, &r, &r.axes[axis], tensor, tk_onnx_place(axis, layout));
    tk_onnx_result(im, tensor, layout);
}
