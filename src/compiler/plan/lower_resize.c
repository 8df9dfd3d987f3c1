/* Where each resized row and column comes from, worked out as the reference does. */
#include "compiler/plan/lowering.h"

#include "base/numbers.h"
#include "graph/shapes.h"

#include <math.h>

enum { LARGEST_SIDE = 1 << 16 };

static tk_resize_source source_of(const tk_op *op, int32_t method, int32_t in, int32_t out, int32_t at)
{
    if (method == TK_BILINEAR) {
        int32_t aligned = op->options.align_corners && out > 1, from = in - aligned, to = out - aligned;
        int32_t scale = (TK_RESIZE_ONE * from + to / 2) / to;
        int32_t place = at * scale + (op->options.half_pixel_centers ? scale / 2 - TK_RESIZE_ONE / 2 : 0);
        int32_t low = TK_CLAMP(place / TK_RESIZE_ONE, 0, in - 1);
        int32_t high = TK_MIN((place + TK_RESIZE_ONE - 1) / TK_RESIZE_ONE, in - 1);
        return (tk_resize_source){low, high, low == high ? 0 : place - low * TK_RESIZE_ONE};
    }
    float place = tk_op_resize_position(op, at, in, out);
    if (method == TK_NEAREST) {
        int32_t nearest = TK_MIN((int32_t)place, in - 1);
        return (tk_resize_source){nearest, nearest, 0};
    }
    tk_resize_source source = {TK_CLAMP((int32_t)floorf(place), 0, in - 1),
                               TK_MIN((int32_t)ceilf(place), in - 1)};
    memcpy(&source.share, &(float){place - (float)source.low}, sizeof(float));
    return source;
}

const char *tk_lower_resize(tk_lowering *l, const tk_op *op)
{
    const tk_tensor *in = tk_op_input(l->graph, op, 0), *out = &l->graph->tensors[op->outputs[0]];
    const char *fault = tk_lowering_check_types(l, op);
    if (fault)
        return fault;
    const int32_t *from = in->shape.dims, *to = out->shape.dims;
    if (TK_MAX(from[1], from[2]) > LARGEST_SIDE || TK_MAX(to[1], to[2]) > LARGEST_SIDE)
        return "with a side above 65536";
    int32_t method = in->type == TK_FLOAT32 ? TK_BILINEAR_FLOAT : TK_BILINEAR;
    if (op->kind == TK_OP_RESIZE_NEAREST_NEIGHBOR)
        method = TK_NEAREST;
    tk_resize_source *sources = TK_NEW(l->pool, tk_resize_source, to[1] + to[2]), *next = sources;
    for (int axis = 1; axis <= 2; axis++)
        for (int32_t at = 0; at < to[axis]; at++)
            *next++ = source_of(op, method, from[axis], to[axis], at);
    tk_lowering_add_layer(l, TK_STEP_RESIZE, op, op->inputs[0])->layer.resize =
        (tk_resize){method, from[1], from[2], to[1], to[2], to[3] * (int32_t)tk_type_size(in->type), sources};
    return NULL;
}
