#include "engine/short_runs.h"

#include "compiler/kernels/copy.h"
#include "compiler/kernels/resize.h"

#define SHORT_RUNS(X) X(1) X(2) X(3) X(4) X(8) X(12) X(16) X(24) X(32)

void tk_copy_short_runs(const void *copy, const tk_call *call)
{
    const tk_copy layer = *(const tk_copy *)copy;
    const tk_call whole = {call->a, .out = call->out, .end_row = call->end_row};
    switch (layer.run) {
#define COPY(bytes) \
    case bytes: tk_copy_any(&layer, &whole); break;
        SHORT_RUNS(COPY) /* NOLINT(bugprone-branch-clone) */
    default: tk_copy_any(&layer, &whole);
    }
}

void tk_resize_short_runs(const void *resize, const tk_call *call)
{
    tk_resize layer = *(const tk_resize *)resize;
    const tk_call whole = {call->a, .out = call->out, .end_row = call->end_row};
    layer.method = TK_NEAREST;
    switch (layer.pixel_bytes) {
#define RESIZE(bytes) \
    case bytes: tk_resize_any(&layer, &whole); break;
        SHORT_RUNS(RESIZE) /* NOLINT(bugprone-branch-clone) */
    default: tk_resize_any(&layer, &whole);
    }
}
