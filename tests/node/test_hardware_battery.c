/* `tusker battery`, as users call it, and the cells. */
#include "base/numbers.h"
#include "common/cells.h"
#include "tests/support/json.h"

#include <math.h>

#define SAGADIN "--preset sagadin-2020 "

static json_t *report(const char *options)
{
    return tk_test_json(tk_pool_printf(&tk_test_pool, "tusker battery --json %s", options));
}

static double number(const json_t *object, const char *key)
{
    TK_CHECK(json_object_get(object, key), "no \"%s\"", key);
    return json_is_null(json_object_get(object, key)) ? INFINITY
                                                      : json_number_value(json_object_get(object, key));
}

static double months(const char *options)
{
    json_t *json = report(options);
    double result = number(json, "months");
    json_decref(json);
    return result;
}

static void without_losses_the_formula_gives_sagadins_figures(void **state)
{
    (void)state;
    assert_float_equal(months(SAGADIN "--ideal --cells 6 --events-per-day 600"), 9.9, 0.05);
    assert_float_equal(months(SAGADIN "--ideal --cells 6 --events-per-day 100"), 44, 0.5);
    assert_float_equal(months(SAGADIN "--ideal --sleep-ua 21 --pir-ua 0"), 10.5, 0.05);
    assert_float_equal(months(SAGADIN "--ideal --event-seconds 4"), 18.5, 0.05);
    assert_float_equal(months(SAGADIN "--ideal --solar-mwh 121.92"), 2 * 9.8915, 0.01);
}

static void losses_count_by_default(void **state)
{
    (void)state;
    assert_float_equal(months(SAGADIN), 1 / (3350 / (9.8915 * 3000 * 0.9) + 0.02), 0.01);
    assert_float_equal(months(SAGADIN "--usable 100 --efficiency 100 --self-discharge 0"), 9.8915, 0.01);
    assert_float_equal(months(SAGADIN "--chemistry li-socl2"),
                       1 / (6 * 3350 / (9.8915 * 28000 * 0.9) + 0.0015), 0.01);
    assert_true(months(SAGADIN "--chemistry LiFePO4") < months(SAGADIN));
    assert_true(isinf(months(SAGADIN "--panel-watts 1")));
    assert_true(isfinite(months(SAGADIN "--panel-watts 1 --sun-hours 0.5")));
}

/* The simulated day is costly, so other packs take its figures. */
static void the_shipped_node_lasts_three_years_ideally_and_four_on_two_d_cells(void **state)
{
    (void)state;
    json_t *json = report("--preset one-chip --ideal --cells 6 --events-per-day 600");
    const json_t *used = json_object_get(json, "figures");
    const char *options = SAGADIN "--chemistry Li-SOCl2 --cells 2";
    static const char *const names[] = {"event-ma",       "event-seconds", "status-ma",
                                        "status-seconds", "sleep-ua",      "pir-ua"};
    for (int i = 0; i < TK_COUNT(names); i++)
        options = tk_pool_printf(&tk_test_pool, "%s --%s %f", options, names[i], number(used, names[i]));
    TK_CHECK(number(json, "months") >= 36 && months(options) >= 48, "%.1f and %.1f months",
             number(json, "months"), months(options));
    json_decref(json);
}

static void the_shutter_and_the_second_chip_cost_what_they_should(void **state)
{
    (void)state;
    json_t *plain = report("--frames 1 --places 1"),
           *worst = report("--frames 1 --places 1 --shutter-at-start");
    assert_true(number(worst, "event_mc") - number(plain, "event_mc") >= 800 / 3.3 * 0.95);
    assert_true(months("--frames 1 --places 1 --preset two-chip") < 0.8 * number(plain, "months"));
    json_t *lossy = report("--frames 1 --places 1 --frame-loss 0.4");
    assert_true(number(json_object_get(lossy, "simulated_day"), "uplinks") >
                number(json_object_get(plain, "simulated_day"), "uplinks"));
    json_decref(plain);
    json_decref(worst);
    json_decref(lossy);
}

static void each_chemistry_warns_before_it_is_flat_and_is_flat_only_at_the_end(void **state)
{
    (void)state;
    for (int chemistry = 0; chemistry < TK_CHEMISTRY_COUNT; chemistry++) {
        const tk_cell *cell = &tk_cells[chemistry];
        assert_in_range(cell->flat_mv, tk_cell_millivolts(chemistry, 5), tk_cell_millivolts(chemistry, 30));
        assert_in_range(cell->low_mv, tk_cell_millivolts(chemistry, 30), tk_cell_millivolts(chemistry, 150));
        for (int permille = 0; permille < 1000; permille++)
            assert_true(tk_cell_millivolts(chemistry, permille) <=
                        tk_cell_millivolts(chemistry, permille + 1));
    }
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *options, *message;
    } cases[] = {
        {"--preset nuclear", "--preset is"},
        {"--cells 0", "above 0"},
        {SAGADIN "--events-per-day 20000", "do not fit in a day"},
        {"--chemistry lead", "--chemistry is"},
        {"--chemistry Li-SOCl2 --panel-watts 1", "never be charged"},
        {"--efficiency 120", "at most 100"},
    };
    const char *output;
    for (int i = 0; i < TK_COUNT(cases); i++) {
        assert_int_equal(tk_test_shell(&output, "tusker battery %s", cases[i].options), 2);
        assert_contains(output, cases[i].message);
    }
    assert_int_equal(tk_test_shell(&output, "tusker battery --frames 1 --type 'SET FRAMES 9'"), 1);
    assert_contains(output, "from 1 to 5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_losses_the_formula_gives_sagadins_figures),
        cmocka_unit_test(losses_count_by_default),
        cmocka_unit_test(the_shipped_node_lasts_three_years_ideally_and_four_on_two_d_cells),
        cmocka_unit_test(the_shutter_and_the_second_chip_cost_what_they_should),
        cmocka_unit_test(each_chemistry_warns_before_it_is_flat_and_is_flat_only_at_the_end),
        cmocka_unit_test(mistakes_are_named),
    };
    if (SANITIZED) /* sixteen days with the real model are too slow there */
        cmocka_set_skip_filter("the_shipped_node*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
