#include "base/random.h"
#include "common/boxes.h"
#include "tests/support/testing.h"

enum { CLASSES = 4, ROWS = 8, COLUMNS = 10, VALUES = CLASSES + ROWS * COLUMNS * (CLASSES + TK_BOX_VALUES) };
static const tk_box_layout layout = {CLASSES, ROWS, COLUMNS};

static void claim(float *output, const tk_box *box, int row, int column)
{
    float *cell = output + CLASSES + (row * COLUMNS + column) * tk_box_cell_values(&layout);
    cell[box->label] = box->score;
    tk_box_encode(&layout, box, row, column, cell + CLASSES);
}

static void a_box_comes_back_from_any_cell_near_its_centre(void **state)
{
    (void)state;
    assert_int_equal(tk_box_output_values(&layout), VALUES);
    for (int seed = 0; seed < 200; seed++) {
        tk_random random = tk_random_stream(2, seed);
        float x = tk_random_between(&random, 0.2f, 0.8f), y = tk_random_between(&random, 0.2f, 0.8f);
        float half = tk_random_between(&random, 0.05f, 0.2f), output[VALUES] = {1};
        tk_box box = {x - half, y - half, x + half, y + half, 0.9f, seed % CLASSES};
        for (int i = 0; i < 9; i += 1 + seed % 4)
            claim(output, &box, (int)(y * ROWS) + i / 3 - 1, (int)(x * COLUMNS) + i % 3 - 1);
        int8_t quantised[VALUES];
        for (int i = 0; i < VALUES; i++)
            quantised[i] = (int8_t)(fminf(roundf(output[i] * 256), 255) - 128);
        tk_box_output either = {seed % 2 ? output : NULL, quantised, 1 / 256.0f, -128};
        tk_boxes found;
        tk_boxes_decode(&layout, &either, TK_BOX_LEAST_SCORE, &found);
        TK_CHECK(found.count == 1 && found.items[0].label == box.label &&
                     tk_box_overlap(&found.items[0], &box) > 0.95f,
                 "seed %d", seed);
    }
}

static void neighbours_stay_apart_and_the_best_come_first(void **state)
{
    (void)state;
    float output[VALUES] = {0};
    claim(output, &(tk_box){0.1f, 0.1f, 0.3f, 0.3f, 0.5f, 0}, 1, 2);
    claim(output, &(tk_box){0.2f, 0.1f, 0.4f, 0.3f, 0.8f, 0}, 1, 3);
    claim(output, &(tk_box){0.2f, 0.1f, 0.4f, 0.31f, 0.6f, 2}, 2, 3);
    claim(output, &(tk_box){0.6f, 0.6f, 0.8f, 0.8f, 0.2f, 1}, 5, 7);
    tk_boxes found;
    tk_boxes_decode(&layout, &(tk_box_output){output}, TK_BOX_LEAST_SCORE, &found);
    assert_int_equal(found.count, 2);
    assert_true(found.items[0].score == 0.8f && found.items[1].score == 0.5f);
}

static void a_crowd_is_cut_off_and_a_classifier_has_none(void **state)
{
    (void)state;
    float output[VALUES];
    for (int i = 0; i < VALUES; i++)
        output[i] = 0.3f;
    tk_boxes found;
    tk_boxes_decode(&layout, &(tk_box_output){output}, 0, &found);
    assert_int_equal(found.count, TK_MOST_BOXES);
    tk_boxes_decode(&(tk_box_layout){CLASSES}, &(tk_box_output){output}, 0, &found);
    assert_int_equal(found.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_comes_back_from_any_cell_near_its_centre),
        cmocka_unit_test(neighbours_stay_apart_and_the_best_come_first),
        cmocka_unit_test(a_crowd_is_cut_off_and_a_classifier_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
