#include "data/canvas.h"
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

static void a_lone_elephant_has_its_true_height_and_can_stand_still(void **state)
{
    (void)state;
    static uint16_t empty[SIZE], visited[SIZE];
    int measured = 0, herds = 0;
    for (uint64_t place = 0; place < 100; place++) {
        tk_scene scene = {place, place, TK_SUBJECT_ELEPHANT, .unseen = place % 2, .still = true},
                 later = scene;
        later.seconds = 40;
        assert_int_equal(count_changed(scene, later), 0);
        assert_int_equal(tk_scene_render(&(tk_scene){place, place, TK_SUBJECT_NONE}, WIDTH, HEIGHT, empty),
                         0);
        int count = tk_scene_render(&scene, WIDTH, HEIGHT, visited);
        assert_in_range(count, 1, 6);
        herds += count > 1;
        tk_box box = {0, 1, 1, 0};
        for (int i = 0, row = 0; i < SIZE; row = ++i / WIDTH)
            if (abs(empty[i] - visited[i]) > 80)
                box.y0 = fminf(box.y0, (float)row / HEIGHT), box.y1 = (float)(row + 1) / HEIGHT;
        tk_ground ground = tk_ground_from_mount(tk_scene_mount(place), TK_LEPTON_2_VIEW_DEGREES);
        float metres = tk_ground_most_metres(&ground, &box);
        if (count == 1 && isfinite(metres)) {
            TK_CHECK(metres > 2 && metres < 5, "%f m at place %d", metres, (int)place);
            measured++;
        }
    }
    assert_true(measured > 20 && herds > 20);
}

static void a_box_moves_with_its_picture(void **state)
{
    (void)state;
    static uint8_t picture[SIZE];
    static float warped[SIZE];
    for (int i = 0; i < SIZE; i++)
        picture[i] = i % WIDTH / 10 == 2 && i / WIDTH / 10 == 2 ? 255 : 0;
    for (int seed = 0; seed < 50; seed++) {
        tk_boxes boxes = {1, {{20.0f / WIDTH, 20.0f / HEIGHT, 30.0f / WIDTH, 30.0f / HEIGHT, 1}}};
        tk_augment augment = {
            .shift = 0.08f, .flip = 0.5f, .zoom = seed % 2 ? 0.2f : 0, .rotate = seed % 2 ? 10 : 0};
        tk_canvas_warp(&(tk_canvas){warped, WIDTH, HEIGHT, 1}, picture, &augment, &(tk_random){seed}, &boxes);
        float sum = 0, x = 0, y = 0;
        for (int i = 0, row = 0; i < SIZE; row = ++i / WIDTH)
            sum += warped[i], x += warped[i] * ((float)(i % WIDTH) + 0.5f),
                y += warped[i] * ((float)row + 0.5f);
        const tk_box *b = boxes.items;
        TK_CHECK(fabsf(x / sum - (b->x0 + b->x1) / 2 * WIDTH) < 0.2f &&
                     fabsf(y / sum - (b->y0 + b->y1) / 2 * HEIGHT) < 0.2f &&
                     fabsf(sum - (b->x1 - b->x0) * (b->y1 - b->y0) * SIZE) < 3,
                 "seed %d", seed);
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
    *corpus = tk_fixture_corpus(dataset, (tk_corpus_options){{width, height, 1, TK_FIT_SQUASH, true}});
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
    tk_loader *loader = tk_loader_open(&tk_test_pool, &corpus, &augment, 1, &error);
    TK_CHECK(loader, "%s", error.message);
    int size = width * height;
    float *images = TK_NEW(&tk_test_pool, float, (COUNT + 1) * size), *alone = images + COUNT * size;
    float targets[COUNT][2], tigers = 0;
    tk_truth *truths = TK_NEW(&tk_test_pool, tk_truth, COUNT);
    tk_loader_batch(loader, 0, COUNT, images, *targets, truths);
    for (int i = 0; i < COUNT; i++) {
        tigers += targets[i][1];
        TK_CHECK(!targets[i][1] || truths[i].unboxed == 1 || truths[i].boxes.count > 0, "picture %d", i);
        for (const tk_box *b = truths[i].boxes.items; b < truths[i].boxes.items + truths[i].boxes.count; b++)
            TK_CHECK(targets[i][b->label] == 1 && b->x0 >= 0 && b->x0 < b->x1 && b->x1 < 1.001f &&
                         b->y0 >= 0 && b->y0 < b->y1 && b->y1 < 1.001f,
                     "picture %d", i);
        tk_loader_batch(loader, i, 1, alone, targets[i], NULL);
        for (int j = 0; j < size; j++)
            TK_CHECK(alone[j] == images[i * size + j] && alone[j] >= 0 && alone[j] <= 1, "picture %d", i);
    }
    assert_in_range(tigers, 60, 180); /* fewer beside elephants or cattle */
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
    assert_null(tk_loader_open(&tk_test_pool, &corpus, &(tk_augment){.scenes = 1}, 1, &error));
    assert_contains(error.message, "cannot show \"ghost\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_place_stays_and_its_visitors_show),
        cmocka_unit_test(a_lone_elephant_has_its_true_height_and_can_stand_still),
        cmocka_unit_test(a_box_moves_with_its_picture),
        cmocka_unit_test(subjects_come_away_from_their_background),
        cmocka_unit_test(scenes_are_repeatable_at_any_size_for_any_class),
        cmocka_unit_test(a_class_that_cannot_be_shown_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
