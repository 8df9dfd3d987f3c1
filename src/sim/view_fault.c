#include "sim/view_fault.h"

#define CELSIUS(degrees) (27315 + 100 * (degrees))

enum { MARGIN = 8 }; /* a spot lies this near a side of the frame, where it hides no animal */

/* Sides in pixels of an 80x60 frame; the sky's is its depth. */
static const struct {
    int least_side, most_side, coldest, hottest;
} ranges[] = {
    [TK_VIEW_FIRE] = {2, 7, CELSIUS(100), CELSIUS(350)},
    [TK_VIEW_LAMP] = {1, 3, CELSIUS(45), CELSIUS(90)},
    [TK_VIEW_DEAD_PIXEL] = {1, 1, 0, 0},
    [TK_VIEW_COLD_SKY] = {1, 6, CELSIUS(-30), CELSIUS(-10)},
};

static int between(tk_random *random, int least, int most)
{
    return least + tk_random_below(random, most - least + 1);
}

void tk_view_fault_paint(const tk_episode *episode, int width, int height, uint16_t *centikelvin)
{
    tk_random random = {episode->start_us};
    int kind = episode->variety, zoom = width / TK_PICTURE_WIDTH;
    int rows = zoom * between(&random, ranges[kind].least_side, ranges[kind].most_side), columns = width;
    int temperature = between(&random, ranges[kind].coldest, ranges[kind].hottest), top = 0, left = 0;
    if (kind != TK_VIEW_COLD_SKY) {
        columns = rows;
        top = tk_random_below(&random, height - rows);
        left = tk_random_below(&random, MARGIN * zoom);
        if (tk_random_chance(&random, 0.5f))
            left = width - columns - left;
    }
    for (int y = top; y < top + rows; y++)
        for (int x = left; x < left + columns; x++)
            centikelvin[y * width + x] = (uint16_t)temperature;
}
