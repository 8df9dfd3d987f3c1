#include "node/core/aim.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAST_SPREAD = 30, /* hundredths of a kelvin between cells; a corrected Lepton's noise gives under 10 */
    MATCHES_TO_LEARN = 3,
    MISSES_FOR_MOVED = 3,
    LEARNING_RATE = 4, /* a view that matches counts for a quarter, so that the seasons are followed */
};

#define LEAST_CORRELATION 0.4f

bool tk_aim_is_flat(const tk_sketch *sketch)
{
    enum { ODD_CELLS = 3 }; /* dead pixels */
    int differing = 0;
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
        differing += abs(sketch->cells[cell]) > LEAST_SPREAD / 2;
    return differing <= ODD_CELLS;
}

/* The root keeps a fire or the sky from outweighing all else. */
static void find_edges(const tk_sketch *sketch, uint8_t *edges)
{
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        int right = cell % TK_SKETCH_WIDTH < TK_SKETCH_WIDTH - 1 ? cell + 1 : cell - 1;
        int below =
            cell + TK_SKETCH_WIDTH < TK_SKETCH_CELLS ? cell + TK_SKETCH_WIDTH : cell - TK_SKETCH_WIDTH;
        int step =
            abs(sketch->cells[right] - sketch->cells[cell]) + abs(sketch->cells[below] - sketch->cells[cell]);
        enum { MOST_STEP = 400 };
        edges[cell] = (uint8_t)(255 * sqrtf((float)(step < MOST_STEP ? step : MOST_STEP) / MOST_STEP));
    }
}

static float correlation(const uint8_t *a, const uint8_t *b)
{
    int32_t sum_a = 0, sum_b = 0, aa = 0, bb = 0, ab = 0;
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++) {
        sum_a += a[cell];
        sum_b += b[cell];
        aa += a[cell] * a[cell];
        bb += b[cell] * b[cell];
        ab += a[cell] * b[cell];
    }
    float mean_a = (float)sum_a / TK_SKETCH_CELLS, mean_b = (float)sum_b / TK_SKETCH_CELLS;
    float variances = ((float)aa - mean_a * (float)sum_a) * ((float)bb - mean_b * (float)sum_b);
    return variances > 1 ? ((float)ab - mean_a * (float)sum_b) / sqrtf(variances) : 0;
}

bool tk_aim_recognises(const tk_aim *aim, const tk_sketch *sketch)
{
    uint8_t edges[TK_SKETCH_CELLS];
    find_edges(sketch, edges);
    return !aim->misses && !tk_aim_is_flat(sketch) && correlation(edges, aim->edges) >= LEAST_CORRELATION;
}

void tk_aim_calibrate(tk_aim *aim, tk_ground ground)
{
    *aim = (tk_aim){.ground = ground, .walk = aim->walk};
}

void tk_aim_allow_change(tk_aim *aim)
{
    if (aim->matches >= MATCHES_TO_LEARN)
        aim->matches = MATCHES_TO_LEARN - 1;
}

tk_aim_result tk_aim_check(tk_aim *aim, const tk_sketch *sketch)
{
    if (tk_aim_is_flat(sketch))
        return TK_AIM_FLAT;
    uint8_t edges[TK_SKETCH_CELLS];
    find_edges(sketch, edges);
    bool matches = correlation(edges, aim->edges) >= LEAST_CORRELATION;
    if (!matches && aim->matches >= MATCHES_TO_LEARN) {
        aim->misses += aim->misses < MISSES_FOR_MOVED;
        return aim->misses < MISSES_FOR_MOVED ? TK_AIM_STRANGE : TK_AIM_MOVED;
    }
    if (!matches && aim->matches)
        aim->ground = (tk_ground){0};
    for (int cell = 0; cell < TK_SKETCH_CELLS; cell++)
        aim->edges[cell] += (edges[cell] - aim->edges[cell]) / (matches ? LEARNING_RATE : 1);
    aim->matches = matches ? aim->matches + (aim->matches < MATCHES_TO_LEARN) : 1;
    aim->misses = 0;
    return aim->matches < MATCHES_TO_LEARN ? TK_AIM_LEARNING : TK_AIM_SAME;
}
