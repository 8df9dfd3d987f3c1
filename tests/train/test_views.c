/* Empty views among frames with no label, with the shipped model on rendered frames. */
#include "base/random.h"
#include "tests/support/testing.h"
#include "train/views.h"

enum { WIDTH = 80, HEIGHT = 60, ELEPHANT = 0, EMPTY = 3, UNLABELLED = 4 };

static const tk_model *runner;
static tk_classifier classifier;

/* A rendered frame of that class which the model calls so too. */
static tk_frame sure_frame(int number)
{
    const char *label = classifier.notes.labels[number];
    tk_paths found = {0};
    tk_error error;
    assert_true(tk_image_find(&tk_test_pool,
                              tk_pool_printf(&tk_test_pool, "%s/%s", tk_test_scratch("scenes"), label),
                              &found, &error));
    tk_classifier_memory memory = tk_classifier_memory_make(&tk_test_pool, &classifier);
    tk_frame best = {0};
    float scores[4], most = 0;
    for (int i = 0; i < found.count; i++) {
        tk_frame frame;
        assert_true(tk_image_read(&tk_test_pool, found.paths[i], &frame, &error));
        tk_classifier_prepare(&classifier, &frame, memory.picture);
        tk_classify_picture(&classifier, &memory, memory.picture, scores);
        if (scores[number] > most)
            most = scores[number], best = frame;
    }
    TK_CHECK(best.pixels && most > 0.6f, "the model knows no frame as %s", label);
    return best;
}

/* Frames of one view with sensor noise. A small subject, as warm as the warmest of the view, crosses every
 * third. */
static void write_frames(const char *folder, const char *name, tk_frame view, int count, bool passers)
{
    tk_random random = {7};
    const char *path = tk_test_scratch(folder);
    tk_error error;
    assert_true(tk_folder_make(path, &error));
    const uint16_t *plain = view.pixels;
    uint16_t pixels[WIDTH * HEIGHT], warmest = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        warmest = plain[i] > warmest ? plain[i] : warmest;
    for (int n = 0; n < count; n++) {
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            bool passer =
                passers && n % 3 == 0 && (unsigned)(i % WIDTH - 2 * n) < 5 && (unsigned)(i / WIDTH - 25) < 8;
            pixels[i] = passer ? warmest : (uint16_t)(plain[i] + tk_random_below(&random, 2));
        }
        assert_true(tk_image_write(tk_pool_printf(&tk_test_pool, "%s/%s%d.png", path, name, n),
                                   &(tk_frame){pixels, WIDTH, HEIGHT, 1, 65535}, &error));
    }
}

/* *furthest gets the largest difference of a picture found from the view itself. */
static tk_views find_views(const char *folder, tk_frame view, int *furthest)
{
    static const char *const labels[] = {"elephant", "human", "livestock", "empty", "unlabelled"};
    tk_dataset dataset;
    tk_corpus *corpus = NULL;
    tk_error error;
    TK_CHECK(
        tk_dataset_open_with(&tk_test_pool, &dataset, tk_test_scratch(folder), labels[UNLABELLED], &error) &&
            tk_dataset_use_classes(&dataset, labels, 5, &error) &&
            (corpus = tk_corpus_open(
                 &dataset, &(tk_corpus_options){classifier.preparation, .one_class = true}, &error)),
        "%s", error.message);
    tk_views views = tk_views_find(&tk_test_pool, &classifier, corpus, UNLABELLED, EMPTY);
    assert_int_equal(corpus->train_count, views.pictures);
    uint8_t picture[WIDTH * HEIGHT];
    tk_classifier_prepare(&classifier, &view, picture);
    *furthest = 0;
    for (int n = 0; n < corpus->train_count; n++) {
        assert_int_equal(dataset.samples[corpus->train[n]].label, EMPTY);
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int difference = abs(tk_corpus_picture(corpus, corpus->train[n])[i] - picture[i]);
            *furthest = difference > *furthest ? difference : *furthest;
        }
    }
    return views;
}

static void what_passes_and_what_stands_a_while_is_left_out(void **state)
{
    (void)state;
    tk_frame empty = sure_frame(EMPTY);
    write_frames("site", "night", empty, 35, true);
    write_frames("site", "visit", sure_frame(ELEPHANT), 25, false);
    int furthest;
    tk_views views = find_views("site", empty, &furthest);
    assert_true(views.frames == 60 && views.views >= 1 && views.doubted_count == 1 &&
                views.mistaken_count == 0);
    assert_in_range(furthest, 0, 20);
}

static void only_what_lasts_is_scenery_against_the_models_word(void **state)
{
    (void)state;
    tk_frame rock = sure_frame(ELEPHANT);
    int furthest;
    write_frames("rock", "night", rock, 15, false);
    assert_int_equal(find_views("rock", rock, &furthest).pictures, 0);
    write_frames("rock", "night", rock, 30, false);
    tk_views views = find_views("rock", rock, &furthest);
    assert_true(views.pictures == 6 && views.mistaken_count == 1);
}

int main(void)
{
    tk_error error;
    runner = tk_runner_open(&tk_test_pool, tk_test_source("models/elephant.tflite"), &error);
    if (!runner || !tk_classifier_init(&tk_test_pool, &classifier, runner, &error) ||
        tk_test_shell(NULL, "tusker data --render 40 -o '%s'", tk_test_scratch("scenes")) != 0)
        return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_passes_and_what_stands_a_while_is_left_out),
                                       cmocka_unit_test(only_what_lasts_is_scenery_against_the_models_word)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
