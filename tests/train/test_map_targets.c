#include "tests/support/testing.h"
#include "train/loss.h"

#include <math.h>

enum { CLASSES = 3, CELL = CLASSES + TK_BOX_VALUES };
static const tk_box_layout layout = {CLASSES, 1, 2};

static void the_hottest_cell_sets_the_first_target_and_the_head_the_rest(void **state)
{
    (void)state;
    float logits[CLASSES + 2 * CELL] = {
        0, logf(3), 0, [CLASSES] = -5, [CLASSES + 1] = 9, [CLASSES + CELL] = -4};
    float cold[CLASSES] = {1, 0, 0}, hot[CLASSES] = {1, 0, 0};
    tk_targets_from_map(&layout, logits, cold);
    assert_true(cold[0] < 0.01f && fabsf(cold[1] - 0.75f) < 0.01f && fabsf(cold[2] - 0.25f) < 0.01f);
    logits[CLASSES + CELL] = 0.5f;
    tk_targets_from_map(&layout, logits, hot);
    assert_true(hot[0] > 0.9f && fabsf(hot[1] - 3 * hot[2]) + fabsf(hot[0] + hot[1] + hot[2] - 1) < 1e-5f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hottest_cell_sets_the_first_target_and_the_head_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
