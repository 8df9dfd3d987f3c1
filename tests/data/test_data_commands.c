/* tusker run, eval, data and adapt, as users call them. */
#include "tests/data/fixtures.h"

#include <jansson.h>

static const char *model, *scenes, *output;

#define EXPECT(status, ...) TK_CHECK(tk_test_shell(&output, __VA_ARGS__) == (status), "%s", output)

static json_t *parsed(void)
{
    json_t *value = json_loads(output, 0, NULL);
    TK_CHECK(value, "not JSON: %s", output);
    return value;
}

static double number_in(const json_t *object, const char *key)
{
    TK_CHECK(json_is_number(json_object_get(object, key)), "no number \"%s\"", key);
    return json_number_value(json_object_get(object, key));
}

static void the_shipped_model_knows_rendered_scenes(void **state)
{
    (void)state;
    EXPECT(0, "tusker eval '%s' '%s' --json --report '%s'", model, scenes, tk_test_scratch("eval.html"));
    json_t *report = parsed();
    assert_int_equal(number_in(report, "count"), 80);
    assert_true(number_in(report, "balanced_accuracy") > 0.85);
    assert_int_equal(json_array_size(json_object_get(report, "confusion")), 4);
    assert_int_equal(json_array_size(json_object_get(json_object_get(report, "alerts"), "recordings")), 20);
    int right = (int)(80 * number_in(report, "accuracy") + 0.5);
    json_decref(report);
    EXPECT(0, "grep -c '<svg' '%s'", tk_test_scratch("eval.html"));

    EXPECT(0, "cd '%s' && tusker run '%s' . --csv | grep -cE '^./([a-z]+)/[^,]*,\\1,'", scenes, model);
    assert_int_equal(strtol(output, NULL, 10), right);
}

static void a_damaged_file_is_named_and_the_rest_are_classified(void **state)
{
    (void)state;
    tk_fixture_picture("mixed/human/=a, b.png", 1, 0);
    tk_fixture_text("mixed/human/cut.png", "\x89PNG\r\n\x1a\n");
    tk_fixture_picture("mixed/empty/z.PNG", 2, 0);
    const char *folder = tk_test_scratch("mixed");
    EXPECT(1, "cd '%s/human' && tusker run '%s' = * ../empty --csv 2>&1", folder, model);
    assert_contains(output, "cannot read =");
    EXPECT(1, "cd '%s/human' && tusker run '%s' * ../empty --csv", folder, model);
    assert_contains(output, "file,label,score,elephant,human,livestock,empty");
    assert_contains(output, "\"'=a, b.png\",");
    assert_contains(output, "../empty/z.PNG,");
    assert_contains(output, "cut.png: damaged");
    EXPECT(1, "tusker run '%s' '%s' --json 2>/dev/null", model, folder);
    json_t *rows = parsed();
    assert_int_equal(json_array_size(rows), 3);
    json_decref(rows);
    EXPECT(1, "tusker eval '%s' '%s'", model, folder);
    assert_contains(output, "Balanced accuracy");
    assert_contains(output, "1 of 3 images could not be read");
}

static void options_replace_what_the_model_says(void **state)
{
    (void)state;
    const char *labels = tk_fixture_text("labels.txt", "\xef\xbb\xbfjumbo, wild\r\nb\r\n\r\nc \r\nd\r\n");
    EXPECT(0, "tusker run '%s' '%s/elephant' --csv --labels '%s' --fit PAD --input-range -1,1", model, scenes,
           labels);
    assert_contains(output, "score,\"jumbo, wild\",b,c,d");
    assert_contains(output, "pad to 80x60 grey, stretched, input range -1 to 1");
    EXPECT(0, "tusker run '%s' '%s/elephant' --threshold 1 | cut -c1-10", model, scenes);
    assert_null(strstr(output, "elephant"));
    EXPECT(1, "tusker run '%s' '%s' --labels a,b", model, scenes);
    assert_contains(output, "2 names, but the model has 4");
    EXPECT(2, "tusker run '%s' '%s' --input-range 3", model, scenes);
    EXPECT(2, "tusker run '%s'", model);
}

static void raw_input_must_be_whole(void **state)
{
    (void)state;
    const char *out = tk_test_scratch("out.bin");
    EXPECT(0, "head -c 14400 /dev/zero | tusker run '%s' --raw /dev/stdin -o '%s'", model, out);
    EXPECT(1, "head -c 4801 /dev/zero | tusker run '%s' --raw /dev/stdin -o '%s'", model, out);
    assert_contains(output, "inputs of 4800 bytes");
    EXPECT(0, "test $(wc -c < '%s') = 1932", out); /* three of 644 values */
}

static void another_persons_model_needs_labels(void **state)
{
    (void)state;
    const char *other = tk_test_shared("models/thermal_338b.tflite");
    EXPECT(1, "tusker eval '%s' '%s'", other, scenes);
    assert_contains(output, "with --labels");
    EXPECT(0, "tusker eval '%s' '%s' --labels elephant,human,livestock,empty", other, scenes);
    assert_contains(output, "Preparation: squash to 80x60 grey");
}

static void data_finds_copies_and_imports_arribada(void **state)
{
    (void)state;
    tk_fixture_picture("clone/Elephant/Object/goat/a.png", 1, 0);
    tk_fixture_picture("clone/Elephant/Object/goat/b.png", 2, 0);
    tk_fixture_picture("clone/Elephant/Object/single_elephant/b.png", 2, 0);
    tk_fixture_picture("clone/Elephant/Object/human/00022_16082019_1440.png", 3, 0);
    tk_fixture_picture("clone/Elephant/Object/human/copy.png", 3, 0);
    tk_fixture_picture("clone/Elephant/Object/human_and_elephant/b.png", 4, 0);
    const char *clone = tk_test_scratch("clone"), *copy = tk_test_scratch("copy");
    EXPECT(0, "tusker data '%s/Elephant/Object' --sheet '%s' --augment thermal", clone,
           tk_test_scratch("sheet.html"));
    assert_contains(output, "Duplicates: 1");
    assert_contains(output, "Conflicting labels: 1");
    EXPECT(0, "tusker data '%s' --arribada -o '%s' && cat '%s/index.csv'", clone, copy, copy);
    assert_contains(output, "Copied 3 frames");
    assert_contains(output, "elephant/2-b.png,elephant,");
    assert_contains(output, "human/00022_16082019_1440.png,human,16082019");
    EXPECT(1, "tusker data --render 4 -o '%s'", copy);
    assert_contains(output, "is not empty");
}

static void adapting_learns_one_class_and_keeps_the_rest(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++)
        tk_fixture_picture(tk_pool_printf(&tk_test_pool, "site/livestock/%d.png", i), 9, i);
    const char *adapted = tk_test_scratch("site.tflite");
    EXPECT(0, "tusker adapt '%s' '%s' -o '%s' --steps 70 --json", model, tk_test_scratch("site"), adapted);
    json_t *report = parsed();
    assert_int_equal(number_in(json_object_get(json_object_get(report, "before"), "local"), "count"), 0);
    assert_int_equal(number_in(json_object_get(json_object_get(report, "after"), "local"), "count"), 8);
    json_decref(report);
    EXPECT(0, "tusker eval '%s' '%s' --json", adapted, scenes);
    report = parsed();
    assert_true(number_in(report, "balanced_accuracy") > 0.8);
    json_decref(report);
}

static void adapting_to_wrong_labels_is_refused(void **state)
{
    (void)state;
    const char *wrong = tk_test_scratch("wrong"), *adapted = tk_test_scratch("wrong.tflite");
    EXPECT(0, "mkdir '%s' && cp -r '%s/elephant' '%s/empty'", wrong, scenes, wrong);
    EXPECT(1, "tusker adapt '%s' '%s' -o '%s' --steps 70 --check '%s'", model, wrong, adapted, scenes);
    assert_contains(output, "is refused");
    EXPECT(1, "test -e '%s'", adapted);
}

static void no_picture_sees_the_state_that_another_left(void **state)
{
    (void)state;
    const char *lstm = tk_test_shared("models/wide/mnist_lstm_float.tflite");
    const char *picture = tk_test_shared("cases/pictures/clean.png");
    EXPECT(0, "OMP_NUM_THREADS=1 tusker run '%1$s' '%2$s' '%2$s' --csv 2>/dev/null | uniq | wc -l", lstm,
           picture);
    assert_string_equal(output, "2\n");
    if (tk_test_shell(NULL, "command -v arm-none-eabi-gcc") == 0)
        EXPECT(0, "tusker profile '%1$s' -t cortex-m4 '%2$s' '%2$s'", lstm, picture);
}

static void a_label_that_is_not_utf8_keeps_its_score(void **state)
{
    (void)state;
    EXPECT(0, "tusker run '%s' '%s' --labels 'a,b,c,caf\xe9' --json", model,
           tk_fixture_picture("one.png", 1, 0));
    assert_contains(output, "\"caf?\": ");
}

int main(void)
{
    model = tk_test_source("models/elephant.tflite");
    scenes = tk_test_scratch("scenes");
    if (tk_test_shell(&output, "tusker data --render 80 -o '%s'", scenes) != 0)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shipped_model_knows_rendered_scenes),
        cmocka_unit_test(a_damaged_file_is_named_and_the_rest_are_classified),
        cmocka_unit_test(options_replace_what_the_model_says),
        cmocka_unit_test(raw_input_must_be_whole),
        cmocka_unit_test(a_label_that_is_not_utf8_keeps_its_score),
        cmocka_unit_test(no_picture_sees_the_state_that_another_left),
        cmocka_unit_test(another_persons_model_needs_labels),
        cmocka_unit_test(data_finds_copies_and_imports_arribada),
        cmocka_unit_test(adapting_learns_one_class_and_keeps_the_rest),
        cmocka_unit_test(adapting_to_wrong_labels_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
