#include "tests/data/fixtures.h"

#define NAME(...) tk_pool_printf(&tk_test_pool, __VA_ARGS__)

static const tk_corpus_options by_recording = {{32, 24, 1, TK_FIT_SQUASH, true}, TK_SPLIT_RECORDING, 0.2f, 1};

static void expect_refusal(const char *path, const char *words)
{
    tk_dataset dataset;
    tk_error error;
    assert_false(tk_dataset_open(&tk_test_pool, &dataset, path, &error) &&
                 tk_corpus_open(&dataset, &by_recording, &error));
    assert_contains(error.message, words);
}

static void reads_class_folders(void **state)
{
    (void)state;
    tk_fixture_picture("folders/human/10.PNG", 1, 0);
    tk_fixture_picture("folders/human/9.png", 2, 0);
    tk_fixture_picture("folders/elephant/night/a.png", 3, 0);
    tk_fixture_text("folders/human/._9.png", "left by macOS");
    tk_fixture_text("folders/human/notes.txt", "not an image");
    tk_dataset dataset = tk_fixture_open(tk_test_scratch("folders/"));
    assert_int_equal(dataset.count, 3);
    assert_int_equal(dataset.class_count, 2);
    assert_string_equal(dataset.classes[dataset.samples[0].label], "elephant");
    assert_contains(dataset.samples[1].path, "human/9.png");
    assert_false(tk_dataset_is_colour(&dataset));

    tk_error error;
    assert_true(tk_dataset_use_classes(&dataset, (const char *[]){"Human", "cow", "ELEPHANT"}, 3, &error));
    assert_int_equal(dataset.samples[0].label, 2);
    assert_false(tk_dataset_use_classes(&dataset, (const char *[]){"cow", "human"}, 2, &error));
    assert_contains(error.message, "\"ELEPHANT\"");
}

static void reads_an_index_saved_by_a_spreadsheet(void **state)
{
    (void)state;
    tk_fixture_text("sheet/Index.CSV",
                    "\xef\xbb\xbfSurvey\r\n\r\nLabel;File;Recording\r\nhuman;a\\1.png;gate\r\n"
                    ";;\r\nElephant;a/2.png;\r\nHUMAN. ;a/3.png;Gate\r\n");
    tk_dataset dataset = tk_fixture_open(tk_test_scratch("sheet"));
    assert_int_equal(dataset.count, 3);
    assert_int_equal(dataset.class_count, 2);
    assert_int_equal(dataset.recording_count, 1);
    assert_string_equal(dataset.samples[0].path, tk_test_scratch("sheet/a/1.png"));
    assert_int_equal(dataset.samples[2].label, 1);
    assert_int_equal(dataset.samples[1].recording, -1);
}

static void reads_cifar(void **state)
{
    (void)state;
    tk_fixture_cifar("cifar/data_batch_1.bin", 20);
    tk_fixture_cifar("cifar/data_batch_2.bin", 10);
    tk_fixture_cifar("cifar/test_batch.bin", 7);
    tk_dataset dataset = tk_fixture_open(tk_test_scratch("cifar"));
    assert_int_equal(dataset.count, 30);
    assert_string_equal(dataset.classes[dataset.samples[13].label], "cat");
    tk_frame frame;
    tk_error error;
    assert_true(tk_sample_read(&tk_test_pool, &dataset.samples[13], &frame, &error));
    assert_int_equal(((const uint8_t *)frame.pixels)[3 * 5 + 2], dataset.samples[13].record[1 + 2048 + 5]);
    assert_true(tk_dataset_is_colour(&dataset));
}

static void names_what_is_wrong(void **state)
{
    (void)state;
    expect_refusal(tk_test_scratch("nowhere"), "No such file");
    tk_fixture_text("bare/readme.txt", "");
    expect_refusal(tk_test_scratch("bare"), "holds no images");
    tk_fixture_picture("one/elephant/a.png", 1, 0);
    expect_refusal(tk_test_scratch("one"), "only one class");
    tk_fixture_text("one/human/b.png", "\x89PNG\r\n");
    expect_refusal(tk_test_scratch("one"), "human/b.png: damaged");
    tk_fixture_picture("both/train/elephant/a.png", 1, 0);
    tk_fixture_picture("both/test/elephant/a.png", 1, 0);
    expect_refusal(tk_test_scratch("both"), "holds data sets");
    expect_refusal(tk_fixture_text("gap.csv", "file,label\na.png,x\nb.png,\n"), "line 3: there is no label");
    expect_refusal(tk_fixture_text("short.bin", "123"), "cut short");
}

/* 40 scenes of 5 frames, in an order that does not keep scenes together. */
static void check_scenes_stay_whole(const char *path, tk_split split, bool whole)
{
    tk_dataset dataset = tk_fixture_open(path);
    tk_corpus_options options = by_recording;
    options.split = split;
    tk_corpus corpus = tk_fixture_corpus(&dataset, options);
    assert_int_equal(corpus.validation_count, 40);
    assert_int_equal(corpus.train_count, 160);
    int held[40] = {0}, by_class[2] = {0}, broken = 0;
    for (int i = 0; i < corpus.validation_count; i++) {
        held[corpus.validation[i] % 40]++;
        by_class[dataset.samples[corpus.validation[i]].label]++;
    }
    for (int scene = 0; scene < 40; scene++)
        broken += held[scene] % 5 != 0;
    assert_int_equal(broken == 0, whole);
    assert_int_equal(by_class[1], 10);
}

static void holds_out_whole_recordings_or_look_alikes(void **state)
{
    (void)state;
    const char *named = "file,label,recording\n", *unnamed = "file,label\n";
    for (int i = 0; i < 200; i++) {
        int scene = i % 40;
        tk_fixture_picture(NAME("split/%d.png", i), scene, i);
        named = NAME("%s%d.png,%s,night-%d\n", named, i / 40, scene < 30 ? "a" : "b", scene);
        unnamed = NAME("%s%d.png,%s\n", unnamed, i, scene < 30 ? "a" : "b");
    }
    check_scenes_stay_whole(tk_fixture_text("split/named.csv", named), TK_SPLIT_RECORDING, true);
    check_scenes_stay_whole(tk_fixture_text("split/unnamed.csv", unnamed), TK_SPLIT_RECORDING, true);
    check_scenes_stay_whole(tk_test_scratch("split/named.csv"), TK_SPLIT_RANDOM, false);
}

static void keeps_a_large_set_in_a_file(void **state)
{
    (void)state;
    tk_dataset dataset = tk_fixture_open(tk_fixture_cifar("large.bin", 3));
    tk_corpus_options options = {{32768, 2750, 1, TK_FIT_PAD, false}, TK_SPLIT_RANDOM};
    tk_corpus corpus = tk_fixture_corpus(&dataset, options);
    assert_contains(
        (char *)tk_file_read(&tk_test_pool, "/proc/self/maps", 1 << 24, &(size_t){0}, &(tk_error){0}),
        " (deleted)");
    assert_int_not_equal(tk_corpus_picture(&corpus, 2)[32768 * 1000 + 16384], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_class_folders),
        cmocka_unit_test(reads_an_index_saved_by_a_spreadsheet),
        cmocka_unit_test(reads_cifar),
        cmocka_unit_test(names_what_is_wrong),
        cmocka_unit_test(holds_out_whole_recordings_or_look_alikes),
        cmocka_unit_test(keeps_a_large_set_in_a_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
