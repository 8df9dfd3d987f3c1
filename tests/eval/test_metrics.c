#include "base/random.h"
#include "eval/box_metrics.h"
#include "eval/sections.h"
#include "eval/vote.h"
#include "tests/support/testing.h"

static const char *const classes[] = {"elephant", "<b>human</b>", "empty"};

static void intervals_are_wilsons(void **state)
{
    (void)state;
    tk_rate rate = tk_rate_make(81, 263);
    assert_float_equal(rate.low, 0.2553, 1e-4);
    assert_float_equal(rate.high, 0.3662, 1e-4);
    assert_float_equal(tk_rate_make(0, 20).high, 0.1611, 1e-4);
}

static void counts_with_and_without_a_threshold(void **state)
{
    (void)state;
    const float scores[] = {0.9f, 0.1f, 0, 0.3f, 0.7f, 0, 0.6f, 0.1f, 0.3f, 0.5f, 0.4f, 0.1f};
    tk_results results = {4, 3, classes, (int[]){0, 0, 0, 1}, scores};
    tk_metrics metrics = tk_metrics_measure(&tk_test_pool, &results, NULL);
    assert_memory_equal(metrics.confusion, ((int[]){2, 1, 0, 1, 0, 0, 0, 0, 0}), 9 * sizeof(int));
    assert_float_equal(metrics.balanced_accuracy, 1 / 3.0, 1e-6);
    assert_float_equal(metrics.precision[0].value, 2 / 3.0, 1e-6);
    int mistakes;
    assert_int_equal(*tk_worst_mistakes(&tk_test_pool, &results, NULL, &mistakes), 1);
    assert_int_equal(mistakes, 2);

    metrics =
        tk_metrics_measure(&tk_test_pool, &results, &(tk_notes){.has_threshold = true, .threshold = 0.8f});
    assert_memory_equal(metrics.confusion, ((int[]){1, 1, 1, 0, 1, 0, 0, 0, 0}), 9 * sizeof(int));
}

static tk_results random_results(int seed, int count)
{
    tk_random random = tk_random_stream(5, seed);
    int *truth = TK_NEW(&tk_test_pool, int, count), *recording = TK_NEW(&tk_test_pool, int, count);
    float *scores = TK_NEW(&tk_test_pool, float, 3 * count);
    for (int i = 0; i < count; i++) {
        truth[i] = tk_random_below(&random, 3), recording[i] = tk_random_below(&random, 2);
        scores[3 * i] = (float)(tk_random_below(&random, 200) + (truth[i] ? 0 : 55)) / 256;
        scores[3 * i + 1] = 1 - scores[3 * i];
    }
    return (tk_results){count, 3, classes, truth, scores, recording, classes, 2};
}

static void the_threshold_is_the_lowest_that_keeps_the_rate(void **state)
{
    (void)state;
    for (int seed = 0; seed < 50; seed++) {
        tk_results results = random_results(seed, 300);
        double rate = seed / 200.0;
        float threshold = tk_threshold_choose(&results, 0, rate);
        assert_true(tk_threshold_measure(&results, 0, threshold).false_alarms.value <= rate);
        assert_true(tk_threshold_measure(&results, 0, threshold - 1 / 256.0f).false_alarms.value > rate);
        assert_true(tk_threshold_choose(&results, 0, 1) >= 1 / 3.0f);
    }
}

static tk_votes votes_for(const float *scores, int count, const int *recordings)
{
    float *rows = TK_NEW(&tk_test_pool, float, 3 * count);
    for (int i = 0; i < count; i++)
        rows[3 * i] = scores[i];
    tk_results results = {count, 3, classes, TK_NEW(&tk_test_pool, int, count), rows, recordings};
    return tk_votes_measure(&results, 0, 0.5f);
}

static void a_vote_is_the_nodes(void **state)
{
    (void)state;
    /* A plain majority would decide each of the first three the other way. */
    assert_int_equal(votes_for((float[]){0.9f, 0, 0, 0, 0}, 5, NULL).alerts.found.count, 1);
    assert_int_equal(votes_for((float[]){0.1f, 1, 1, 1, 1}, 5, NULL).alerts.found.count, 0);
    tk_votes doubtful = votes_for((float[]){0.6f, 0.6f, 0.6f, 0.4f, 0.4f, 0.4f, 0.4f, 0.4f, 0.4f}, 9, NULL);
    assert_true(doubtful.alerts.found.of == 1 && doubtful.alerts.found.count == 0);
    assert_int_equal(doubtful.possible.found.count, 1);
    assert_int_equal(votes_for((float[]){1, 1, 1, 1, 1, 1}, 6, (int[]){0, 0, 0, 1, 1, 1}).alerts.found.of, 0);
}

static void boxes_match_once_and_by_class(void **state)
{
    (void)state;
    const tk_box left = {0, 0, 0.4f, 0.4f, 1, 0}, right = {0.5f, 0.5f, 1, 1, 1, 0};
    const tk_boxes truth[] = {{2, {left, right}}, {1, {left}}, {0}};
    const tk_boxes found[] = {
        {3, {{0, 0, 0.4f, 0.3f, 0.9f, 0}, {0, 0, 0.4f, 0.4f, 0.8f, 0}, {0.5f, 0.5f, 1, 1, 0.1f, 0}}},
        {1, {{0, 0, 0.4f, 0.4f, 0.7f, 1}}},
        {1, {left}}};
    tk_results results = {3, 3, classes, (int[]){0, 0, 0}, .boxes = found, .true_boxes = truth};
    tk_box_metrics metrics = tk_box_metrics_measure(&tk_test_pool, &results);
    assert_int_equal(metrics.pictures, 2);
    assert_true(metrics.by_class[0].recall.count == 1 && metrics.by_class[0].recall.of == 3);
    assert_true(metrics.by_class[0].precision.of == 2 && metrics.by_class[1].precision.count == 0);
    assert_float_equal(metrics.mean_average_precision, (1 + 2 / 3.0) / 3, 1e-6);
    assert_true(metrics.faults[0] == 2 && metrics.faults[1] == 2 && metrics.faults[2] == 0);
}

static void names_stay_text_and_odd_numbers_are_left_out(void **state)
{
    (void)state;
    const char *path = tk_test_scratch("page.html");
    tk_results results = random_results(1, 40);
    tk_metrics metrics = tk_metrics_measure(&tk_test_pool, &results, NULL);
    tk_report report;
    tk_error error;
    assert_true(tk_report_open(&report, path, "<script>", &error));
    tk_report_metrics(&report, &metrics);
    tk_report_threshold(&report, &results, 1, 0.5f);
    tk_report_picture(&report, &(tk_frame){"ab", 2, 1, 1, 255}, "%s", classes[1]);
    for (int i = 0; i < 12; i++) {
        tk_series series = {classes[1], i % 3, i / 3, NULL, (double[]){0, NAN, INFINITY}, classes};
        tk_report_chart(
            &report, &(tk_chart){classes[1], .y.logarithmic = i % 2, .series = &series, .series_count = 1});
    }
    assert_true(tk_report_close(&report, &error));
    size_t size;
    const char *page = tk_file_read(&tk_test_pool, path, 1 << 20, &size, &error);
    assert_contains(page, "&#60;b&#62;human");
    assert_contains(page, "data:image/png;base64,iVBOR");
    assert_null(strstr(page, "<b>human"));
    assert_null(strstr(page, "<script"));
    assert_null(strstr(page, "nan"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_are_wilsons),
        cmocka_unit_test(counts_with_and_without_a_threshold),
        cmocka_unit_test(the_threshold_is_the_lowest_that_keeps_the_rate),
        cmocka_unit_test(a_vote_is_the_nodes),
        cmocka_unit_test(boxes_match_once_and_by_class),
        cmocka_unit_test(names_stay_text_and_odd_numbers_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
