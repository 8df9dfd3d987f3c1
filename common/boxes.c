#include "common/boxes.h"

#include <math.h>
#include <stdbool.h>

#define OFFSET_CELLS 3.0f /* that the range of a centre's offset spans */
#define SAME_OVERLAP                                                                       \
    0.45f /* boxes that overlap by more show one subject; a herd's members overlap by less \
           */

static float value_at(const tk_box_output *output, int index)
{
    if (output->values)
        return output->values[index];
    return (float)(output->quantised[index] - output->zero_point) * output->scale;
}

float tk_box_overlap(const tk_box *a, const tk_box *b)
{
    float width = fminf(a->x1, b->x1) - fmaxf(a->x0, b->x0),
          height = fminf(a->y1, b->y1) - fmaxf(a->y0, b->y0);
    if (width <= 0 || height <= 0)
        return 0;
    float both = width * height;
    return both / ((a->x1 - a->x0) * (a->y1 - a->y0) + (b->x1 - b->x0) * (b->y1 - b->y0) - both);
}

void tk_box_encode(const tk_box_layout *layout, const tk_box *box, int row, int column,
                   float values[TK_BOX_VALUES])
{
    float across = (box->x0 + box->x1) / 2 * (float)layout->columns - ((float)column + 0.5f);
    float down = (box->y0 + box->y1) / 2 * (float)layout->rows - ((float)row + 0.5f);
    values[0] = tk_unit(0.5f + across / OFFSET_CELLS);
    values[1] = tk_unit(0.5f + down / OFFSET_CELLS);
    values[2] = sqrtf(tk_unit(box->x1 - box->x0));
    values[3] = sqrtf(tk_unit(box->y1 - box->y0));
}

static int first_value(const tk_box_layout *layout, int cell)
{
    return layout->classes + cell * tk_box_cell_values(layout);
}

/* The cell's likeliest class and its score, with no edges yet. */
static tk_box claim_of(const tk_box_layout *layout, const tk_box_output *output, int cell)
{
    tk_box box = {0};
    for (int label = 0; label < layout->classes; label++) {
        float score = value_at(output, first_value(layout, cell) + label);
        if (score > box.score)
            box.score = score, box.label = label;
    }
    return box;
}

static void find_edges(const tk_box_layout *layout, const tk_box_output *output, int cell, tk_box *box)
{
    int at = first_value(layout, cell) + layout->classes, row = cell / layout->columns,
        column = cell % layout->columns;
    float x = ((float)column + 0.5f + (value_at(output, at) - 0.5f) * OFFSET_CELLS) / (float)layout->columns;
    float y = ((float)row + 0.5f + (value_at(output, at + 1) - 0.5f) * OFFSET_CELLS) / (float)layout->rows;
    float width = value_at(output, at + 2), height = value_at(output, at + 3);
    box->x0 = tk_unit(x - width * width / 2), box->x1 = tk_unit(x + width * width / 2);
    box->y0 = tk_unit(y - height * height / 2), box->y1 = tk_unit(y + height * height / 2);
}

static bool is_new(const tk_boxes *boxes, const tk_box *box)
{
    for (int i = 0; i < boxes->count; i++)
        if (tk_box_overlap(&boxes->items[i], box) > SAME_OVERLAP)
            return false;
    return box->x1 > box->x0 && box->y1 > box->y0;
}

/* Non-maximum suppression. With nowhere to sort the cells, each pass takes those of one score and notes the
 * next score below it. */
void tk_boxes_decode(const tk_box_layout *layout, const tk_box_output *output, float least_score,
                     tk_boxes *boxes)
{
    boxes->count = 0;
    float score = INFINITY;
    while (score >= least_score && score > 0 && boxes->count < TK_MOST_BOXES) {
        float next = 0;
        for (int cell = 0; cell < layout->rows * layout->columns; cell++) {
            tk_box box = claim_of(layout, output, cell);
            if (box.score < score) {
                next = fmaxf(next, box.score);
            } else if (box.score == score && boxes->count < TK_MOST_BOXES) {
                find_edges(layout, output, cell, &box);
                if (is_new(boxes, &box))
                    boxes->items[boxes->count++] = box;
            }
        }
        score = next;
    }
}
