#include "base/numbers.h"
#include "tests/support/testing.h"
#include "train/search/score.h"
#include "train/search/space.h"

static tk_error error;

static tk_space parsed(const char *text)
{
    tk_space space;
    TK_CHECK(tk_space_parse(&tk_test_pool, text, &space, &error), "%s: %s", text, error.message);
    return space;
}

static void spellings_mean_the_same(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "F1 4 to 48 step 2\nrate 1e-4 | 3e-4\n",
        "\xef\xbb\xbf# ranges\r\n\r\nF1 = 4..48 STEP 2  # filters\r\nRate: 1e-4, 3e-4",
        "\tF1\t4-48 step 2\rRATE=1e-4|3e-4|\r",
    };
    for (int i = 0; i < TK_COUNT(spellings); i++) {
        tk_space space = parsed(spellings[i]);
        assert_string_equal(tk_space_format(&tk_test_pool, &space), spellings[0]);
    }
}

static void mistakes_are_named_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"F1 4 | 6\ndropout 0,25", "line 2: the comma"},
        {"F1 8 to 4", "must rise"},
        {"F1 4 to 8 step 0", "step"},
        {"F1 4 to 8 by 2", "\"by 2\""},
        {"rate 0 to 1 log", "above 0"},
        {"F1 4 | 6\n\nf1 8", "line 3: f1 is given twice"},
        {"optimiser adam | lion", "lion"},
        {"seed 1 | 2", "the same for all trials"},
        {"F1", "no value"},
        {"F1 4", "nothing to search"},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        assert_false(tk_space_parse(&tk_test_pool, cases[i][0], &(tk_space){0}, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void a_small_space_is_drawn_whole_and_once(void **state)
{
    (void)state;
    tk_space space = parsed("dropout 0.2 to 0.5 step 0.05\nK 3x3 | 3x4");
    int count = 100, fewer = 5;
    tk_point *points = tk_space_draw(&tk_test_pool, &space, 1, &count),
             *first = tk_space_draw(&tk_test_pool, &space, 1, &fewer);
    assert_int_equal(count, 7 * 2);
    for (int i = 0; i < count; i++)
        assert_contains(" 0.2 0.25 0.3 0.35 0.4 0.45 0.5 ",
                        tk_pool_printf(&tk_test_pool, " %s ", points[i][0]));
    for (int i = 0; i < fewer; i++)
        assert_string_equal(points[i][0], first[i][0]);
}

static void a_logarithmic_range_favours_no_decade(void **state)
{
    (void)state;
    tk_space space = parsed("rate 1e-5 to 1e-1 log");
    int count = 400, low = 0;
    tk_point *points = tk_space_draw(&tk_test_pool, &space, 1, &count);
    for (int i = 0; i < count; i++)
        low += strtod(points[i][0], NULL) < 1e-3;
    assert_in_range(low, 160, 240);
}

static void the_built_in_spaces_give_options(void **state)
{
    (void)state;
    for (const char *const *name = (const char *[]){"a", "b", NULL}; *name; name++) {
        tk_space space;
        tk_train_options options;
        TK_CHECK(tk_space_read(&tk_test_pool, *name, &space, &error) &&
                     tk_point_options(&tk_test_pool, &space,
                                      *tk_space_draw(&tk_test_pool, &space, 1, &(int){1}), &options, &error),
                 "%s", error.message);
        assert_int_equal(options.epochs, 25);
        assert_contains(options.set, "F1=");
    }
}

static void the_score_has_sagadins_weights(void **state)
{
    (void)state;
    const char *const classes[] = {"elephant", "human", "livestock", "empty"};
    tk_score_weights weights;
    TK_CHECK(tk_score_weights_parse(&tk_test_pool, NULL, classes, 4, &weights, &error), "%s", error.message);
    tk_trial trials[] = {
        {.cost = {100, 10, 10}, .quality = (double[]){0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5}},
        {.cost = {300, 30, 30}, .quality = (double[]){0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9, 0.9}},
        {.cost = {200, 10, 30}, .quality = (double[]){0.9, 0.7, 0.5, 0.5, 0.5, 0.5, 0.5, 0.9}},
    };
    tk_score_trials(&weights, trials, 3);
    assert_float_equal(trials[0].score, 50, 1e-4);
    assert_float_equal(trials[1].score, 50, 1e-4);
    assert_float_equal(trials[2].score, 15 + 5 + 7 + 3.5 + 4, 1e-4);
    assert_false(tk_score_weights_parse(&tk_test_pool, "speed=3", classes, 4, &weights, &error));
    assert_contains(error.message, "speed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_mean_the_same),
        cmocka_unit_test(mistakes_are_named_with_their_line),
        cmocka_unit_test(a_small_space_is_drawn_whole_and_once),
        cmocka_unit_test(a_logarithmic_range_favours_no_decade),
        cmocka_unit_test(the_built_in_spaces_give_options),
        cmocka_unit_test(the_score_has_sagadins_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
