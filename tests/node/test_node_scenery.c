/* A site with a warm rock that fools the model. */
#include "rig.h"

enum { GROUND = 29000, ROCK_CORNER = 8, ROCK_SIDE = 20, BIG = 200 /* warm pixels */ };

static void paint(uint16_t *pixels, int left, int top, int width, int height, int warmth)
{
    for (int y = top; y < top + height; y++)
        for (int x = left; x < left + width; x++)
            pixels[y * 80 + x] = GROUND + warmth;
}

/* The rock cools by a third in twelve hours, and the whole scene by 3 K. */
static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *pixels)
{
    (void)context;
    double night = (double)now_us / (double)TK_HOURS(12);
    paint(pixels, 0, 0, width, height, 0);
    paint(pixels, ROCK_CORNER, ROCK_CORNER, ROCK_SIDE, ROCK_SIDE, (int)(900 - 300 * night));
    int shift = trigger ? (int)(trigger->us / TK_HOURS(1)) : 0;
    if (trigger && trigger->subject == TK_SUBJECT_HUMAN)
        paint(pixels, 50 + 2 * shift, 30, 5, 16, 1000);
    if (trigger && trigger->subject == TK_SUBJECT_ELEPHANT)
        paint(pixels, trigger->seed % 2 ? 40 + shift : 14, 16, 24, 20, 500);
    tk_random noise = {now_us};
    for (int i = 0; i < width * height; i++)
        pixels[i] += tk_random_below(&noise, 12) - (int)(300 * night);
}

/* Anything big and warm is an elephant. */
static void score(void *context, const tk_frame *frame, float *probabilities)
{
    (void)context;
    const uint16_t *pixels = frame->pixels;
    int warm = 0;
    for (int i = 0; i < frame->width * frame->height; i++)
        warm += pixels[i] > pixels[0] + 200;
    probabilities[TK_SUBJECT_ELEPHANT] = warm >= BIG ? 1.0f : 0;
    probabilities[TK_SUBJECT_NONE] = 1 - probabilities[TK_SUBJECT_ELEPHANT];
    probabilities[TK_SUBJECT_HUMAN] = probabilities[TK_SUBJECT_LIVESTOCK] = 0;
}

static void the_rock_does_not_alert_but_elephants_do(void **state)
{
    (void)state;
    for (int build = ONE_CHIP; build <= TWO_CHIP; build += TWO_CHIP) {
        rig r;
        rig_open(&r, build);
        r.setup.render = render;
        r.setup.model.score = score;
        for (int hour = 1; hour < 12; hour++) {
            rig_trigger(&r, TK_HOURS(hour), hour % 2 ? TK_SUBJECT_NONE : TK_SUBJECT_HUMAN);
            if (hour % 3 == 0) /* beside the rock, and once in front of it */
                rig_trigger(&r, TK_HOURS(hour) + MINUTES(20) + (hour == 6), TK_SUBJECT_ELEPHANT);
        }
        rig_trouble(&r, TK_SIM_FAULT_POWER, 0, MINUTES(270), MINUTES(271));
        tk_outcome outcome = rig_run(&r, TK_HOURS(12));
        assert_int_equal(outcome.false_visits, 1); /* when it is installed */
        int count;
        rig_arrived(&r, TK_UPLINK_DOUBT, &count);
        assert_in_range(count, 1, 5); /* then, after the reset, and after each elephant */
        rig_arrived(&r, TK_UPLINK_VISIT_END, &count);
        assert_int_equal(count,
                         2); /* only once it has stood for eight hours: then, and after the last elephant */
        assert_true(rig_arrived(&r, TK_UPLINK_VISIT_END, &count)[0].us > TK_HOURS(8));
        assert_in_range(outcome.scenery, 7, 8);
        assert_int_equal(outcome.elephants_found, 3);
        rig_close(&r);
    }
}

static void a_rock_that_the_installer_stands_beside_holds_up_no_end(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, TWO_CHIP);
    r.setup.render = render;
    r.setup.model.score = score;
    rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
    rig_run(&r, MINUTES(1));
    tk_sim_type(r.sim, "MOUNT 300 10");
    assert_int_equal(rig_run(&r, TK_HOURS(2)).elephants_found, 1);
    assert_in_range(rig_last(&r, TK_UPLINK_VISIT_END).visit_end.sequence, 3, 4);
    rig_close(&r);
}

static void an_elephant_that_stands_still_alerts_for_twenty_minutes(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    for (int minute = 0; minute < 19; minute++) {
        rig_trigger(&r, MINUTES(60 + minute), TK_SUBJECT_ELEPHANT);
        r.triggers[minute].seed = 1;
    }
    assert_int_equal(rig_run(&r, TK_HOURS(2)).elephants_found, 19);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rock_does_not_alert_but_elephants_do),
        cmocka_unit_test(a_rock_that_the_installer_stands_beside_holds_up_no_end),
        cmocka_unit_test(an_elephant_that_stands_still_alerts_for_twenty_minutes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
