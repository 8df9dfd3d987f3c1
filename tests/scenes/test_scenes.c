#include "scenes/cutouts.h"
#include "scenes/loader.h"
#include "scenes/scene.h"
#include "tests/data/fixtures.h"

#include <math.h>

enum { WIDTH = 80, HEIGHT = 60, SIZE = WIDTH * HEIGHT, FRAMES = 12 };

static int count_changed(tk_scene first, tk_scene second)
{
    static uint16_t a[SIZE], b[SIZE];
    tk_scene_render(&first, WIDTH, HEIGHT, a);
    tk_scene_render(&second, WIDTH, HEIGHT, b);
    int changed = 0;
    for (int i = 0; i < SIZE; i++)
        changed += abs(a[i] - b[i]) > 80;
    return changed;
}

static void a_place_stays_and_its_visitors_show(void **state)
{
    (void)state;
    for (uint64_t place = 0; place < 100; place++) {
        tk_scene empty = {place, 1, TK_SUBJECT_NONE};
        assert_int_equal(count_changed(empty, (tk_scene){place, 2, TK_SUBJECT_NONE, 30}), 0);
        for (tk_subject subject = 0; subject < TK_SUBJECT_NONE; subject++) {
            int changed = count_changed(empty, (tk_scene){place, place, subject, (float)place});
            TK_CHECK(changed > 25, "%s at place %d shows %d pixels", tk_subject_name(subject), (int)place,
                     changed);
        }
    }
}

/* A still camera; a warm 12x20 block moves across the tiger frames. */
static void open_recording(tk_dataset *dataset, tk_corpus *corpus, const char *other_class, int width,
                           int height)
{
    tk_error error;
    const char *index = "file,label,recording\n";
    for (int frame = 0; frame < 2 * FRAMES; frame++) {
        uint8_t pixels[SIZE];
        for (int i = 0; i < SIZE; i++) {
            int x = i % WIDTH - 4 - 5 * frame, y = i / WIDTH - 25;
            bool subject = frame < FRAMES && x >= 0 && x < 12 && y >= 0 && y < 20;
            pixels[i] = (uint8_t)(subject ? 220 : 20 + i / WIDTH);
        }
        const char *name = tk_pool_printf(&tk_test_pool, "%d.png", frame);
        assert_true(
            tk_image_write(tk_test_scratch(name), &(tk_frame){pixels, WIDTH, HEIGHT, 1, 255}, &error));
        index = tk_pool_printf(&tk_test_pool, "%s%s,%s,r%d\n", index, name,
                               frame < FRAMES ? "tiger" : other_class, frame / FRAMES);
    }
    *dataset = tk_fixture_open(tk_fixture_text("index.csv", index));
    assert_true(tk_corpus_open(corpus, dataset, &(tk_corpus_options){{width, height, 1, TK_FIT_SQUASH, true}},
                               &error));
}

static void subjects_come_away_from_their_background(void **state)
{
    (void)state;
    tk_dataset dataset;
    tk_corpus corpus;
    open_recording(&dataset, &corpus, "empty", WIDTH, HEIGHT);
    tk_cutouts found = tk_cutouts_collect(&tk_test_pool, &corpus, 0);
    assert_int_equal(found.by_class[0].count, 0);
    assert_int_equal(found.by_class[1].count, 1); /* the others repeat it */
    const tk_cutout *cutout = found.by_class[1].items;
    int covered = 0;
    for (int i = 0; i < cutout->width * cutout->height; i++)
        covered += cutout->cover[i] > 127;
    assert_int_equal(covered, 12 * 20);
    assert_true(found.background_count > 0);
    for (int i = 0; i < found.background_count * SIZE; i++)
        assert_true(found.backgrounds[i / SIZE][i % SIZE] < 128);
    tk_corpus_close(&corpus);
    tk_dataset_close(&dataset);
}

static void check_scenes(const char *other_class, int width, int height)
{
    enum { COUNT = 300 };
    tk_dataset dataset;
    tk_corpus corpus;
    tk_augment augment = {0};
    tk_error error;
    open_recording(&dataset, &corpus, other_class, width, height);
    assert_true(tk_augment_parse("field", &augment, &error));
    tk_loader *loader = tk_loader_open(&corpus, &augment, 1, &error);
    TK_CHECK(loader, "%s", error.message);
    int size = width * height;
    float *images = TK_NEW(&tk_test_pool, float, (COUNT + 1) * size), *alone = images + COUNT * size;
    float targets[COUNT][2], tigers = 0;
    tk_loader_batch(loader, 0, COUNT, images, *targets);
    for (int i = 0; i < COUNT; i++) {
        tigers += targets[i][1];
        tk_loader_batch(loader, i, 1, alone, targets[i]);
        for (int j = 0; j < size; j++)
            TK_CHECK(alone[j] == images[i * size + j] && alone[j] >= 0 && alone[j] <= 1, "picture %d", i);
    }
    assert_in_range(tigers, 90, 180);
    tk_loader_close(loader);
    tk_corpus_close(&corpus);
    tk_dataset_close(&dataset);
}

static void scenes_are_repeatable_at_any_size_for_any_class(void **state)
{
    (void)state;
    check_scenes("empty", WIDTH, HEIGHT);
    check_scenes("elephant", 37, 64);
    check_scenes("people", 96, 96);
    check_scenes("cow", 48, 24);
}

static void a_class_that_cannot_be_shown_is_named(void **state)
{
    (void)state;
    tk_dataset dataset;
    tk_corpus corpus;
    tk_error error;
    open_recording(&dataset, &corpus, "ghost", WIDTH, HEIGHT);
    assert_null(tk_loader_open(&corpus, &(tk_augment){.scenes = 1}, 1, &error));
    assert_contains(error.message, "cannot show \"ghost\"");
    tk_corpus_close(&corpus);
    tk_dataset_close(&dataset);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_place_stays_and_its_visitors_show),
        cmocka_unit_test(subjects_come_away_from_their_background),
        cmocka_unit_test(scenes_are_repeatable_at_any_size_for_any_class),
        cmocka_unit_test(a_class_that_cannot_be_shown_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
