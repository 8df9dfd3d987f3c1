/* A detector's last step: boxes decoded from their anchors, and those suppressed that overlap a better one.
 * Of equal scores the earlier anchor or class wins.
 *
 * The inputs are [anchors][code_size] and [anchors][score_count] floats. The output is [slots][4] corners,
 * [slots] classes, [slots] scores and the number found; slots that are left over hold zeros. */
#pragma once

#include "compiler/kernels/exp_f32.h"

typedef struct {
    int32_t anchor_count, code_size, score_count,
        classes; /* any scores before the classes' are the background's */
    int32_t most, slots;
    int32_t by_class;  /* each class is suppressed on its own; else each anchor counts with its best score */
    int32_t most_each; /* boxes of a class, or else classes of a box */
    float least_score, most_overlap;
    float scales[4];      /* y, x, height, width */
    const float *anchors; /* the same */
} tk_detection;

/* The scratch memory has one for each anchor. */
typedef struct TK_MAY_ALIAS {
    float corners[4]; /* top, left, bottom, right */
    float score;
    int32_t anchor;
} tk_candidate;

TK_KERNEL const tk_f32 *tk_detect_scores(const tk_detection *layer, const tk_call *call, int32_t anchor)
{
    return TK_READ(tk_f32, call->b) + (anchor + 1) * layer->score_count - layer->classes;
}

/* The class that comes next after `previous` in order of score; the best for -1. */
TK_KERNEL int32_t tk_detect_class(const tk_f32 *scores, int32_t classes, int32_t previous)
{
    int32_t best = -1;
    for (int32_t i = 0; i < classes; i++)
        if ((previous < 0 || scores[i] < scores[previous] ||
             (scores[i] == scores[previous] && i > previous)) &&
            (best < 0 || scores[i] > scores[best]))
            best = i;
    return best < 0 ? 0 : best;
}

/* Lists the anchors that score enough, and returns how many. */
TK_KERNEL int32_t tk_detect_candidates(const tk_detection *layer, const tk_call *call, int32_t label,
                                       tk_candidate *list)
{
    tk_candidate *next = list;
    for (int32_t i = 0; i < layer->anchor_count; i++) {
        const tk_f32 *scores = tk_detect_scores(layer, call, i),
                     *code = TK_READ(tk_f32, call->a) + i * layer->code_size;
        const float *anchor = layer->anchors + 4 * i;
        next->score = scores[layer->by_class ? label : tk_detect_class(scores, layer->classes, -1)];
        if (!(next->score >= layer->least_score))
            continue;
        for (int32_t axis = 0; axis < 2; axis++) {
            const float centre = code[axis] / layer->scales[axis] * anchor[2 + axis] + anchor[axis];
            const float half = 0.5f * tk_exp(code[2 + axis] / layer->scales[2 + axis]) * anchor[2 + axis];
            next->corners[axis] = centre - half;
            next->corners[2 + axis] = centre + half;
        }
        next++->anchor = i;
    }
    return (int32_t)(next - list);
}

/* Intersection over union. */
TK_KERNEL float tk_detect_overlap(const float *a, const float *b)
{
    float shared = 1, a_area = 1, b_area = 1;
    for (int32_t axis = 0; axis < 2; axis++) {
        const float low = a[axis] > b[axis] ? a[axis] : b[axis],
                    high = a[2 + axis] < b[2 + axis] ? a[2 + axis] : b[2 + axis];
        shared *= high > low ? high - low : 0;
        a_area *= a[2 + axis] - a[axis];
        b_area *= b[2 + axis] - b[axis];
    }
    return a_area > 0 && b_area > 0 ? shared / (a_area + b_area - shared) : 0;
}

/* Takes the best from the list, with all that it suppresses. */
TK_KERNEL tk_candidate tk_detect_take(const tk_detection *layer, tk_candidate *list, int32_t *count)
{
    int32_t at = 0, left = 0;
    for (int32_t i = 1; i < *count; i++)
        at = list[i].score > list[at].score ? i : at;
    const tk_candidate best = list[at];
    for (int32_t i = 0; i < *count; i++)
        if (i != at && !(tk_detect_overlap(best.corners, list[i].corners) > layer->most_overlap))
            list[left++] = list[i];
    *count = left;
    return best;
}

TK_KERNEL void tk_detect_put(const tk_detection *layer, tk_f32 *out, int32_t slot, const void *corners,
                             float label, float score)
{
    memcpy(out + 4 * slot, corners, 4 * sizeof *out);
    out[4 * layer->slots + slot] = label;
    out[5 * layer->slots + slot] = score;
}

/* Keeps the output in order of score. */
TK_KERNEL void tk_detect_insert(const tk_detection *layer, tk_f32 *out, int32_t found,
                                const tk_candidate *box, int32_t label)
{
    const tk_f32 *labels = out + 4 * layer->slots, *scores = labels + layer->slots;
    int32_t slot = found;
    for (; slot > 0 && scores[slot - 1] < box->score; slot--)
        if (slot < layer->most)
            tk_detect_put(layer, out, slot, out + 4 * (slot - 1), labels[slot - 1], scores[slot - 1]);
    if (slot < layer->most)
        tk_detect_put(layer, out, slot, box->corners, (float)label, box->score);
}

TK_KERNEL void tk_detect_f32(const tk_detection *layer, const tk_call *call)
{
    tk_candidate *list = TK_WRITE(tk_candidate, call->scratch);
    tk_f32 *out = TK_WRITE(tk_f32, call->out);
    int32_t found = 0;
    memset(out, 0, 6 * (size_t)layer->slots * sizeof *out);
    for (int32_t label = 0; label < (layer->by_class ? layer->classes : 1); label++) {
        int32_t count = tk_detect_candidates(layer, call, label, list);
        for (int32_t taken = 0; count && taken < (layer->by_class ? layer->most_each : layer->most);
             taken++) {
            const tk_candidate box = tk_detect_take(layer, list, &count);
            const tk_f32 *scores = tk_detect_scores(layer, call, box.anchor);
            if (layer->by_class)
                tk_detect_insert(layer, out, found, &box, label);
            for (int32_t k = 0, best = -1; !layer->by_class && k < layer->most_each && k < layer->classes;
                 k++) {
                best = tk_detect_class(scores, layer->classes, best);
                tk_detect_put(layer, out, found * layer->most_each + k, box.corners, (float)best,
                              scores[best]);
            }
            found += found < layer->most;
        }
    }
    out[6 * layer->slots] = (float)found;
}
