/* A picture with a class but no box does not say where its subject is, so a head learns what its background
 * and camera give away. The heat map must say where, and carries over better to other places. For such
 * pictures it teaches the head. */
#include "base/numbers.h"
#include "train/loss.h"

#include <math.h>

/* The score is a logistic function of the hottest cell's logit. The focal loss leaves a map unsure, so that
 * is steepened, and moved so that a cell just hot enough for a box scores about 0.3. */
#define STEEPNESS 3.0f
#define MIDDLE (-0.35f)

void tk_targets_from_map(const tk_box_layout *layout, const float *logits, float *targets)
{
    float hottest = -INFINITY, likeliest = -INFINITY, rest = 0;
    for (int at = layout->classes; at < tk_box_output_values(layout); at += tk_box_cell_values(layout))
        hottest = TK_MAX(hottest, logits[at]);
    for (int c = 1; c < layout->classes; c++)
        likeliest = TK_MAX(likeliest, logits[c]);
    for (int c = 1; c < layout->classes; c++)
        rest += targets[c] = expf(logits[c] - likeliest);
    targets[0] = 1 / (1 + expf(STEEPNESS * (MIDDLE - hottest)));
    for (int c = 1; c < layout->classes; c++)
        targets[c] *= (1 - targets[0]) / rest;
}
