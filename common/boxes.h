/* A detector's output, and the boxes that it stands for. No heap.
 *
 * The output is one flat tensor, and every value in it lies between 0 and 1, so that one int8 scale suits
 * all: the frame's scores      `classes` values that sum to 1, as a classifier gives them the centre heat map
 * rows x columns cells, top row first, each of `classes` + TK_BOX_VALUES values A cell holds, for each class,
 * the chance that a subject's centre lies in it, and then that subject's box: across, down            0.5 is
 * the cell's middle; 0 and 1 lie 1.5 cells to either side of it width, height           the square root of
 * the share of the picture The cells divide the picture evenly. A class such as "empty" has its value too,
 * which stays near 0. */
#pragma once

#include <stdint.h>

enum { TK_BOX_VALUES = 4, TK_MOST_BOXES = 16 };

/* A centre counts from this score. */
#define TK_BOX_LEAST_SCORE 0.35f

static inline float tk_unit(float value)
{
    value = value > 0 ? value : 0;
    return value < 1 ? value : 1;
}

/* Edges are shares of the picture's width and height, from its top left corner. */
typedef struct {
    float x0, y0, x1, y1;
    float score;
    int label;
} tk_box;

typedef struct {
    int count;
    tk_box items[TK_MOST_BOXES];
} tk_boxes;

typedef struct {
    int classes, rows, columns; /* a classifier has no rows */
} tk_box_layout;

/* A whole output, the frame's scores included: floats or, if `values` is NULL, int8. */
typedef struct {
    const float *values;
    const int8_t *quantised;
    float scale;
    int32_t zero_point;
} tk_box_output;

static inline int tk_box_cell_values(const tk_box_layout *layout)
{
    return layout->classes + TK_BOX_VALUES;
}

static inline int tk_box_output_values(const tk_box_layout *layout)
{
    return layout->classes + layout->rows * layout->columns * tk_box_cell_values(layout);
}

/* The subjects, best first: one box for each, whichever cells and classes claimed it. */
void tk_boxes_decode(const tk_box_layout *layout, const tk_box_output *output, float least_score,
                     tk_boxes *boxes);

/* What a cell should say of a box, for training. Meant for the cell of its centre and the eight around it. */
void tk_box_encode(const tk_box_layout *layout, const tk_box *box, int row, int column,
                   float values[TK_BOX_VALUES]);

/* Intersection over union. */
float tk_box_overlap(const tk_box *a, const tk_box *b);
