/* CenterNet's loss (Zhou, Wang and Krähenbühl, "Objects as Points"): a focal loss on the heat of each class,
 * which is lenient near a centre, and the absolute error of the box in the cells around each centre.
 * A heat says both whether a centre is there and whose it is, and only one cell teaches the second. So every
 * cell on a subject also learns which class is hottest, whether or not it is the centre.
 *
 * A class whose subjects may lack boxes has no loss where it is hot. If it has no box at all, its hottest
 * cell is taught to be a centre, so that pictures with only a class still teach the map. */
#include "base/numbers.h"
#include "train/loss.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* The shares of the terms, beside the frame's cross-entropy. */
#define HEAT_WEIGHT 1.0f
#define BOX_WEIGHT 5.0f
#define CLASS_WEIGHT 2.0f
#define UNBOXED_WEIGHT 0.3f

#define SIDE_IN_SIGMAS 6.0f /* the leniency around a centre fades out at the box's edge */
#define LEAST_SIGMA 0.5f    /* cells */

typedef struct {
    tk_loss loss;
    tk_box_layout layout;
} heat_map_loss;

/* A box in units of cells. */
typedef struct {
    const tk_box *box;
    float x, y, width, height;
    int row, column;
} subject;

static float logistic(float logit)
{
    return 1 / (1 + expf(-logit));
}

/* -ln(logistic(logit)), without overflow. */
static float surprise(float logit)
{
    return TK_MAX(-logit, 0) + log1pf(expf(-fabsf(logit)));
}

/* (1 - p)^2 (-ln p), where p is the chance given to the right answer. */
static float focal(float logit, bool is_centre, float weight, float *dlogit)
{
    float sign = is_centre ? 1 : -1, right = logistic(sign * logit), wrong = 1 - right,
          cost = surprise(sign * logit);
    *dlogit -= weight * sign * wrong * wrong * (2 * right * cost + wrong);
    return weight * wrong * wrong * cost;
}

static bool is_ignored(const subject *one)
{
    return one->box->score <= 0;
}

/* How much a cell of a class may be hot: 1 at a centre, and below 0 where it is not judged. */
static float target_heat(const subject *subjects, int count, int label, int row, int column)
{
    float heat = 0;
    bool ignored = false;
    for (const subject *one = subjects; one < subjects + count; one++) {
        if (is_ignored(one)) {
            ignored |= fabsf((float)column + 0.5f - one->x) < (one->width + 1) / 2 &&
                       fabsf((float)row + 0.5f - one->y) < (one->height + 1) / 2;
        } else if (one->box->label == label) {
            float across = (float)(column - one->column) / TK_MAX(one->width / SIDE_IN_SIGMAS, LEAST_SIGMA);
            float down = (float)(row - one->row) / TK_MAX(one->height / SIDE_IN_SIGMAS, LEAST_SIGMA);
            heat = fmaxf(heat, expf(-(across * across + down * down) / 2));
        }
    }
    return ignored && heat < 1 ? -1 : heat;
}

static float heat_loss(const tk_box_layout *layout, const subject *subjects, int count, int unboxed,
                       float weight, const float *logits, float *dlogits)
{
    float loss = 0;
    for (int cell = 0; cell < layout->rows * layout->columns; cell++)
        for (int label = 0; label < layout->classes; label++) {
            int at = cell * tk_box_cell_values(layout) + label;
            float heat = target_heat(subjects, count, label, cell / layout->columns, cell % layout->columns);
            float cold = (1 - heat) * (1 - heat);
            if (heat >= 1)
                loss += focal(logits[at], true, weight, &dlogits[at]);
            else if (heat >= 0 && label != unboxed)
                loss += focal(logits[at], false, weight * cold * cold, &dlogits[at]);
        }
    return loss;
}

/* The subject whose box a cell should give: the nearest that has its centre there, or next to it and covers
 * it. */
static const subject *owner_of(const subject *subjects, int count, int row, int column)
{
    const subject *owner = NULL;
    float nearest = INFINITY;
    for (const subject *one = subjects; one < subjects + count; one++) {
        float across = fabsf((float)column + 0.5f - one->x), down = fabsf((float)row + 0.5f - one->y);
        bool centre = row == one->row && column == one->column;
        bool beside = abs(row - one->row) <= 1 && abs(column - one->column) <= 1 && 2 * across < one->width &&
                      2 * down < one->height;
        if (!is_ignored(one) && (centre || beside) && across * across + down * down < nearest)
            owner = one, nearest = across * across + down * down;
    }
    return owner;
}

static float box_loss(const tk_box_layout *layout, const subject *subjects, int count, const float *logits,
                      float *dlogits)
{
    int cells = layout->rows * layout->columns, owned = 0;
    for (int cell = 0; cell < cells; cell++)
        owned += owner_of(subjects, count, cell / layout->columns, cell % layout->columns) != NULL;
    float loss = 0, weight = BOX_WEIGHT / (float)TK_MAX(owned, 1);
    for (int cell = 0; cell < cells && owned > 0; cell++) {
        const subject *owner = owner_of(subjects, count, cell / layout->columns, cell % layout->columns);
        if (!owner)
            continue;
        float wanted[TK_BOX_VALUES];
        tk_box_encode(layout, owner->box, cell / layout->columns, cell % layout->columns, wanted);
        for (int i = 0, at = cell * tk_box_cell_values(layout) + layout->classes; i < TK_BOX_VALUES;
             i++, at++) {
            float value = logistic(logits[at]);
            loss += weight * fabsf(value - wanted[i]);
            dlogits[at] += copysignf(weight * value * (1 - value), value - wanted[i]);
        }
    }
    return loss;
}

/* The subject that a cell lies on: of those whose box's ellipse holds it, the one that it is deepest in. */
static const subject *subject_under(const subject *subjects, int count, int row, int column)
{
    const subject *under = NULL;
    float deepest = 1;
    for (const subject *one = subjects; one < subjects + count; one++) {
        float across = 2 * ((float)column + 0.5f - one->x) / one->width;
        float down = 2 * ((float)row + 0.5f - one->y) / one->height;
        float out = row == one->row && column == one->column ? 0 : across * across + down * down;
        if (out < deepest)
            under = one, deepest = out;
    }
    return under && !is_ignored(under) ? under : NULL;
}

static float class_loss(const tk_box_layout *layout, const subject *subjects, int count, const float *logits,
                        float *dlogits)
{
    assert(layout->classes > 0);
    int cells = layout->rows * layout->columns, covered = 0;
    for (int cell = 0; cell < cells; cell++)
        covered += subject_under(subjects, count, cell / layout->columns, cell % layout->columns) != NULL;
    float loss = 0, weight = CLASS_WEIGHT / (float)TK_MAX(covered, 1), chances[layout->classes];
    for (int cell = 0; cell < cells && covered > 0; cell++) {
        const subject *under = subject_under(subjects, count, cell / layout->columns, cell % layout->columns);
        if (!under)
            continue;
        int at = cell * tk_box_cell_values(layout), label = under->box->label;
        loss += weight * (tk_softmax(logits + at, layout->classes, 1, chances) - logits[at + label]);
        for (int c = 0; c < layout->classes; c++)
            dlogits[at + c] += weight * (chances[c] - (float)(c == label));
    }
    return loss;
}

static float unboxed_loss(const tk_box_layout *layout, int label, const float *logits, float *dlogits)
{
    int hottest = label, step = tk_box_cell_values(layout);
    for (int at = label; at < layout->rows * layout->columns * step; at += step)
        hottest = logits[at] > logits[hottest] ? at : hottest;
    dlogits[hottest] -= UNBOXED_WEIGHT * (1 - logistic(logits[hottest]));
    return UNBOXED_WEIGHT * surprise(logits[hottest]);
}

static float measure(const tk_loss *loss, const tk_minibatch *minibatch, int picture, const float *logits,
                     float *dlogits)
{
    const tk_box_layout *layout = &((const heat_map_loss *)loss)->layout;
    const tk_truth *truth = &minibatch->truths[picture];
    subject subjects[TK_MOST_BOXES];
    int count = truth->boxes.count, centres = 0;
    bool lacks_box = truth->unboxed >= 0;
    for (int i = 0; i < count; i++) {
        const tk_box *box = &truth->boxes.items[i];
        float columns = (float)layout->columns, rows = (float)layout->rows;
        float x = (box->x0 + box->x1) / 2 * columns, y = (box->y0 + box->y1) / 2 * rows;
        subjects[i] = (subject){box,
                                x,
                                y,
                                (box->x1 - box->x0) * columns,
                                (box->y1 - box->y0) * rows,
                                TK_CLAMP((int)y, 0, layout->rows - 1),
                                TK_CLAMP((int)x, 0, layout->columns - 1)};
        centres += !is_ignored(&subjects[i]);
        lacks_box &= box->label != truth->unboxed;
    }
    float weight = HEAT_WEIGHT / (float)TK_MAX(centres, 1);
    return heat_loss(layout, subjects, count, truth->unboxed, weight, logits, dlogits) +
           box_loss(layout, subjects, count, logits, dlogits) +
           class_loss(layout, subjects, count, logits, dlogits) +
           (lacks_box ? unboxed_loss(layout, truth->unboxed, logits, dlogits) : 0);
}

const tk_loss *tk_heat_map_loss(tk_pool *pool, tk_box_layout layout)
{
    heat_map_loss made = {{measure}, layout};
    return tk_pool_copy(pool, &made, sizeof made);
}
