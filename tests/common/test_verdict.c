#include "base/numbers.h"
#include "base/random.h"
#include "common/verdict.h"
#include "tests/support/testing.h"

enum { FRAMES = 5, ELEPHANT = 0, COW = 2 };
#define THRESHOLD 0.6f
#define SCORES(...) ((const float[2 *FRAMES]){__VA_ARGS__})

static const tk_ground ground = {0.2f,
                                 3}; /* so a subject with its feet at 0.8 has 5 m to the picture's height */

static tk_box standing(float x, float metres, int label)
{
    return (tk_box){x, 0.8f - metres / 5, x + 0.2f, 0.8f, 0.9f, label};
}

static void check_look(tk_verdict *verdict, const float *scores, const tk_boxes *boxes,
                       tk_verdict_result expected, int frames)
{
    tk_verdict_result result = TK_VERDICT_OPEN;
    for (int i = 0; result == TK_VERDICT_OPEN && i < 2 * FRAMES; i++)
        result = tk_verdict_add(verdict, scores[i] >= THRESHOLD, scores[i], boxes);
    assert_int_equal(result, expected);
    assert_int_equal(verdict->yes + verdict->no, frames);
}

#define LOOK(...) (&(tk_verdict){FRAMES, THRESHOLD, ELEPHANT, __VA_ARGS__})

static void a_look_stops_when_it_is_sure_and_goes_on_when_it_is_not(void **state)
{
    (void)state;
    check_look(LOOK(), SCORES(0.9f), NULL, TK_VERDICT_ELEPHANT, 1);
    check_look(LOOK(), SCORES(0.1f), NULL, TK_VERDICT_NONE, 1);
    check_look(LOOK(), SCORES(0.5f, 0.5f, 0.5f), NULL, TK_VERDICT_NONE, 3);
    check_look(LOOK(), SCORES(0.5f, 0.7f, 0.7f, 0.9f), NULL, TK_VERDICT_ELEPHANT, 4);
    check_look(LOOK(), SCORES(0.7f, 0.7f, 0.7f, 0.7f, 0.7f), NULL, TK_VERDICT_ELEPHANT, 10);
    check_look(LOOK(), SCORES(0.7f), NULL, TK_VERDICT_NONE, 10);
    const float *faint = SCORES(0.7f, 0.7f, 0.7f, 0.9f, 0.7f, 0.7f, 0.7f, 0.7f, 0.7f, 0.7f);
    check_look(LOOK(), faint, &(tk_boxes){0}, TK_VERDICT_POSSIBLE, 10);
    check_look(LOOK(), SCORES(0.7f, 0.7f, 0.9f, 0.9f), &(tk_boxes){0}, TK_VERDICT_ELEPHANT, 4);
    tk_verdict *glimpse = LOOK();
    check_look(glimpse, SCORES(0.5f, 0.99f), NULL, TK_VERDICT_POSSIBLE, 10);
    assert_true(glimpse->doubt == TK_DOUBT_UNSURE && tk_verdict_count(glimpse) == 0);
}

static void size_only_lowers_to_possible(void **state)
{
    (void)state;
    const float *sure = SCORES(0.9f, 0.9f, 0.9f);
    tk_boxes calf = {1, {standing(0.1f, 1.2f, ELEPHANT)}}, dog = {1, {standing(0.1f, 0.6f, COW)}};
    tk_boxes with_mother = {2, {calf.items[0], standing(0.5f, 2.4f, ELEPHANT)}};
    tk_boxes cut_off = {1, {{0.1f, 0.6f, 0.8f, 1, 0.9f, ELEPHANT}}}; /* a back, close by */
    tk_boxes legs_hidden = {1, {{0.1f, 0.7f, 0.4f, 1, 0.9f, ELEPHANT}}};
    tk_boxes on_a_hill = {1, {{0.1f, 0.1f, 0.2f, 0.2f, 0.9f, ELEPHANT}}};
    tk_verdict *alone = LOOK(ground), *both = LOOK(ground), *unboxed = LOOK(ground);
    check_look(alone, sure, &calf, TK_VERDICT_POSSIBLE, 3);
    assert_int_equal(alone->doubt, TK_DOUBT_SIZE);
    check_look(LOOK(ground), sure, &dog, TK_VERDICT_POSSIBLE, 3);
    check_look(LOOK(), sure, &calf, TK_VERDICT_ELEPHANT, 3);
    check_look(LOOK(ground), sure, &cut_off, TK_VERDICT_ELEPHANT, 3);
    check_look(LOOK(ground), sure, &legs_hidden, TK_VERDICT_POSSIBLE, 3);
    check_look(LOOK(ground), sure, &on_a_hill, TK_VERDICT_ELEPHANT, 3);
    check_look(LOOK(ground), SCORES(0.1f), &with_mother, TK_VERDICT_NONE, 1);
    check_look(both, sure, &with_mother, TK_VERDICT_ELEPHANT, 3);
    check_look(unboxed, sure, &(tk_boxes){0}, TK_VERDICT_ELEPHANT, 3);
    assert_true(tk_verdict_count(both) == 2 && tk_verdict_count(unboxed) == 1);
    assert_int_equal(tk_tracks_direction(&both->tracks), TK_DIRECTION_UNKNOWN);
}

static void the_smaller_the_subject_the_surer_the_model_must_be(void **state)
{
    (void)state;
    static const struct {
        float metres, score;
        tk_doubt doubt;
    } looks[] = {{2.5f, 0.82f, TK_DOUBT_NONE},    {2.2f, 0.95f, TK_DOUBT_NONE},
                 {2.2f, 0.85f, TK_DOUBT_UNSURE},  {1.8f, 1, TK_DOUBT_NONE},
                 {1.8f, 0.985f, TK_DOUBT_UNSURE}, {1.8f, 0.9f, TK_DOUBT_SIZE},
                 {1.2f, 1, TK_DOUBT_SIZE}};
    for (int i = 0; i < TK_COUNT(looks); i++) {
        float p = looks[i].score;
        tk_verdict *verdict = LOOK(ground);
        check_look(verdict, SCORES(p, p, p), &(tk_boxes){1, {standing(0.1f, looks[i].metres, ELEPHANT)}},
                   looks[i].doubt ? TK_VERDICT_POSSIBLE : TK_VERDICT_ELEPHANT, 3);
        TK_CHECK(verdict->doubt == looks[i].doubt, "look %d: doubt %d", i, verdict->doubt);
    }
    tk_boxes calf_and_bush = {2, {standing(0.1f, 1.2f, ELEPHANT), standing(0.5f, 3, ELEPHANT)}};
    calf_and_bush.items[1].score = 0.4f;
    check_look(LOOK(ground), SCORES(0.9f, 0.9f, 0.9f), &calf_and_bush, TK_VERDICT_POSSIBLE, 3);
    tk_boxes scrap = {1, {{0, 0.85f, 0.15f, 1, 0.9f, ELEPHANT}}},
             back = {1, {{0, 0.45f, 0.55f, 1, 0.9f, ELEPHANT}}};
    check_look(LOOK(ground), SCORES(0.9f, 0.9f, 0.9f), &scrap, TK_VERDICT_POSSIBLE, 3);
    check_look(LOOK(ground), SCORES(0.9f, 0.9f, 0.9f), &back, TK_VERDICT_ELEPHANT, 3);
}

/* Whatever the frames show, a ground plane never raises a look, nor silences one. */
static void size_never_raises_or_silences(void **state)
{
    (void)state;
    int lowered = 0;
    for (int seed = 0; seed < 2000; seed++) {
        tk_random random = tk_random_stream(5, seed);
        tk_verdict *plain = LOOK(), *sized = LOOK(ground);
        tk_verdict_result without = TK_VERDICT_OPEN, with = TK_VERDICT_OPEN;
        while (without == TK_VERDICT_OPEN) {
            float p = sqrtf(tk_random_between(&random, 0, 1));
            tk_boxes boxes = {
                tk_random_below(&random, 3),
                {standing(0.1f, tk_random_between(&random, 0.5f, 3), tk_random_below(&random, 3)),
                 standing(0.5f, tk_random_between(&random, 0.5f, 3), tk_random_below(&random, 3))}};
            without = tk_verdict_add(plain, p >= THRESHOLD, p, &boxes);
            with = tk_verdict_add(sized, p >= THRESHOLD, p, &boxes);
        }
        bool is_lowered = without == TK_VERDICT_ELEPHANT && with == TK_VERDICT_POSSIBLE;
        TK_CHECK((with == without || is_lowered) && plain->doubt != TK_DOUBT_SIZE, "seed %d", seed);
        lowered += is_lowered;
    }
    assert_true(lowered > 100);
}

static void a_herd_is_counted_through_flicker_and_followed(void **state)
{
    (void)state;
    static const struct {
        float step, growth;
    } ways[TK_DIRECTION_COUNT] = {[TK_DIRECTION_LEFT] = {-0.015f, 0},
                                  [TK_DIRECTION_RIGHT] = {0.015f, 0},
                                  [TK_DIRECTION_NEARER] = {0, 0.15f},
                                  [TK_DIRECTION_AWAY] = {0, -0.15f}};
    for (int way = 0; way < TK_DIRECTION_COUNT; way++) {
        tk_tracks tracks = {0};
        for (int frame = 0; frame < FRAMES; frame++) {
            tk_boxes boxes = {
                2, {standing(0.4f, 1.4f, COW), {0.9f, 0.1f, 1, 0.2f, 0.4f, frame == 1 ? ELEPHANT : COW}}};
            for (int i = 0; i < 3; i++)
                if (i != frame) /* each is missed once */
                    boxes.items[boxes.count++] =
                        standing(0.1f + 0.17f * (float)i + ways[way].step * (float)frame,
                                 2.5f + ways[way].growth * (float)frame, ELEPHANT);
            tk_tracks_add(&tracks, &boxes, ELEPHANT);
        }
        assert_int_equal(tk_tracks_count(&tracks), 3);
        assert_int_equal(tk_tracks_direction(&tracks), way);
    }
}

/* The exact picture of an upright thing through a pinhole. */
static tk_box seen(tk_mount mount, float distance, float metres)
{
    float focal = 0.5f / tanf(TK_LEPTON_2_VIEW_DEGREES * (float)M_PI / 360),
          tilt = mount.tilt_degrees * (float)M_PI / 180;
    return (tk_box){0.4f, 0.5f + focal * tanf(atanf((mount.height_m - metres) / distance) - tilt), 0.6f,
                    0.5f + focal * tanf(atanf(mount.height_m / distance) - tilt)};
}

static void a_mount_or_a_walk_tells_a_dog_from_an_elephant(void **state)
{
    (void)state;
    for (int seed = 0; seed < 100; seed++) {
        tk_random random = tk_random_stream(3, seed);
        tk_mount mount = {tk_random_between(&random, 2, 4), tk_random_between(&random, 8, 20)};
        tk_walk walk = {0}, one_place = {0};
        for (int i = 0; i < 40; i++) {
            tk_box person = seen(mount, 5 + 0.3f * (float)i, 1.7f), same = seen(mount, 10, 1.7f);
            person.y0 += tk_random_between(&random, -0.01f, 0.01f);
            person.y1 += tk_random_between(&random, -0.01f, 0.01f);
            same.y1 += tk_random_between(&random, -0.02f, 0.02f);
            tk_walk_add(&walk, &person);
            tk_walk_add(&one_place, &same);
        }
        tk_ground grounds[2] = {tk_ground_from_mount(mount, TK_LEPTON_2_VIEW_DEGREES)};
        assert_false(tk_ground_from_walk(&one_place, 1.7f, &grounds[1]));
        assert_true(tk_ground_from_walk(&walk, 1.7f, &grounds[1]));
        tk_mount back = tk_ground_mount(&grounds[0], TK_LEPTON_2_VIEW_DEGREES);
        assert_true(fabsf(back.height_m - mount.height_m) + fabsf(back.tilt_degrees - mount.tilt_degrees) <
                    0.01f);
        tk_box dog = seen(mount, 9, 0.6f), elephant = seen(mount, 15, 2.4f);
        for (int i = 0; i < 2; i++) {
            float small = tk_ground_most_metres(&grounds[i], &dog),
                  large = tk_ground_most_metres(&grounds[i], &elephant);
            TK_CHECK(small > 0.6f && small < 1 && large > 2.3f, "seed %d: %f and %f", seed, small, large);
        }
    }
    assert_true(tk_ground_from_mount((tk_mount){0, 10}, TK_LEPTON_2_VIEW_DEGREES).metres == 0);
    assert_true(tk_ground_from_mount((tk_mount){3, 70}, TK_LEPTON_2_VIEW_DEGREES).metres == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_look_stops_when_it_is_sure_and_goes_on_when_it_is_not),
        cmocka_unit_test(size_only_lowers_to_possible),
        cmocka_unit_test(the_smaller_the_subject_the_surer_the_model_must_be),
        cmocka_unit_test(size_never_raises_or_silences),
        cmocka_unit_test(a_herd_is_counted_through_flicker_and_followed),
        cmocka_unit_test(a_mount_or_a_walk_tells_a_dog_from_an_elephant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
