/* A node with a detector whose findings the test dictates: doubts, count, direction and size. */
#include "common/ground.h"
#include "rig.h"

#include <math.h>

/* What each trigger shows, by its seed. */
typedef struct {
    float scores[2]; /* of an elephant, in even frames and odd */
    int every;       /* if not 0, only one frame in this many has the first score */
    int label, count;
    float metres, distance_m, step; /* the step is a share of the picture's width for each frame */
} subject;

static struct {
    const subject *subjects, *in_view;
    int frame, view;
    tk_boxes boxes;
} world;

#define CAMERA_METRES 2.5f
#define HORIZON 0.3f
#define FOCAL (0.5f / tanf(TK_LEPTON_2_VIEW_DEGREES / 2 * (float)M_PI / 180))

static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *pixels)
{
    (void)context;
    const subject *shown = trigger ? &world.subjects[trigger->seed] : NULL;
    world.frame = shown == world.in_view ? world.frame : 0;
    world.in_view = shown;
    for (int i = 0; i < width * height; i++) {
        int x = i % width, y = i / width;
        bool is_rock = world.view ? x > 60 : x < 20 && y > 30,
             is_subject = trigger && x / 4 == 6 + (int)(trigger->seed % 8);
        pixels[i] = (uint16_t)(29000 + now_us / 100000 % 7 + (is_rock ? 300 : 0) + (is_subject ? 900 : 0));
    }
}

static void score(void *context, const tk_frame *frame, float *probabilities)
{
    (void)context, (void)frame;
    const subject *s = world.in_view ? world.in_view : &(subject){.label = TK_SUBJECT_NONE};
    memset(probabilities, 0, TK_SUBJECT_COUNT * sizeof *probabilities);
    float elephant = s->scores[s->every && world.frame % s->every];
    probabilities[s->label ? s->label : TK_SUBJECT_LIVESTOCK] = 1 - elephant;
    probabilities[TK_SUBJECT_ELEPHANT] = elephant;
    world.boxes.count = s->count;
    for (int i = 0; i < s->count; i++) {
        float left = 0.05f + 0.3f * (float)i + s->step * (float)world.frame,
              feet = HORIZON + FOCAL * CAMERA_METRES / s->distance_m;
        world.boxes.items[i] =
            (tk_box){left, feet - FOCAL * s->metres / s->distance_m, left + 0.2f, feet, 0.9f, s->label};
    }
    world.frame++;
}

static void open_world(rig *r, rig_build build, const subject *subjects)
{
    rig_open(r, build);
    memset(&world, 0, sizeof world);
    world.subjects = subjects;
    r->setup.camera_pattern_centikelvin = 60;
    r->setup.render = render;
    r->setup.model.score = score;
    r->setup.model.boxes = &world.boxes;
}

static void show(rig *r, uint64_t us, int which)
{
    rig_trigger(r, us, TK_SUBJECT_LIVESTOCK);
    r->triggers[r->setup.trigger_count - 1].seed = (uint64_t)which;
}

static int arrivals(rig *r, tk_uplink_kind kind)
{
    int count;
    rig_arrived(r, kind, &count);
    return count;
}

static void an_alert_has_the_count_the_direction_and_boxes(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        open_world(&r, build, &(subject){{0.95f}, 0, TK_SUBJECT_ELEPHANT, 3, 2.7f, 14, 0.03f});
        show(&r, MINUTES(10), 0);
        rig_run(&r, MINUTES(11));
        tk_alert alert = rig_last(&r, TK_UPLINK_ALERT).alert;
        assert_true(alert.count == 3 && alert.direction == TK_DIRECTION_RIGHT && alert.votes == 3);
        int count;
        tk_picture_packet first = rig_arrived(&r, TK_UPLINK_PICTURE, &count)[0].uplink.picture;
        tk_picture_boxes boxes;
        assert_int_equal(tk_picture_boxes_decode(first.bytes, first.size, &boxes), 10);
        assert_true(boxes.at[1].x0 == 28 && boxes.at[1].x1 == 44 && boxes.at[1].y0 == 17 &&
                    boxes.at[1].y1 == 33);
        rig_close(&r);
    }
}

static void a_doubtful_look_goes_on_with_the_shutter_and_is_then_possible(void **state)
{
    (void)state;
    const subject subjects[] = {{{0.6f, 0.4f}, 3, TK_SUBJECT_LIVESTOCK, 1, 2.7f, 14},
                                {{0.95f}, 0, TK_SUBJECT_ELEPHANT, 1, 2.7f, 14},
                                {{0.6f, 0.4f}, 3, TK_SUBJECT_HUMAN, 1, 1.7f, 14}};
    rig r;
    open_world(&r, TWO_CHIP, subjects);
    show(&r, MINUTES(10), 0);
    show(&r, MINUTES(12), 1);
    show(&r, MINUTES(14), 0);
    show(&r, MINUTES(130), 2);
    rig_run(&r, MINUTES(11));
    tk_alert doubt = rig_last(&r, TK_UPLINK_DOUBT).alert;
    assert_true(doubt.doubt == TK_DOUBT_UNSURE && doubt.frames == 10 && doubt.votes == 4);
    assert_int_equal(r.sim->looks[r.sim->look_count - 1].report.look.shutters, 1);
    assert_true(arrivals(&r, TK_UPLINK_ALERT) == 0 && arrivals(&r, TK_UPLINK_PICTURE) > 0);

    /* A doubt does not hold a clear elephant back, and adds nothing to one but time. */
    rig_run(&r, MINUTES(12) + TK_SECONDS(5));
    assert_int_equal(arrivals(&r, TK_UPLINK_ALERT), 1);
    rig_run(&r, MINUTES(44));
    assert_true(arrivals(&r, TK_UPLINK_DOUBT) == 1 && arrivals(&r, TK_UPLINK_VISIT_END) == 0);
    rig_run(&r, TK_HOURS(1));
    assert_int_equal(arrivals(&r, TK_UPLINK_VISIT_END), 1);

    int pictures = arrivals(&r, TK_UPLINK_PICTURE);
    rig_run(&r, MINUTES(139)); /* this one may be only a person, and being alone it is soon over */
    assert_int_equal(arrivals(&r, TK_UPLINK_VISIT_END), 2);
    assert_true(arrivals(&r, TK_UPLINK_DOUBT) == 2 && arrivals(&r, TK_UPLINK_PICTURE) == pictures);
    assert_in_range(rig_last(&r, TK_UPLINK_VISIT_END).visit_end.sighting_age_s, 450, 470); /* a lone doubt */
    rig_close(&r);
}

static void an_unchanged_elephant_is_not_gone_because_the_model_wavers(void **state)
{
    (void)state;
    subject bull = {{0.95f}, 0, TK_SUBJECT_ELEPHANT, 1, 2.7f, 14};
    rig r;
    open_world(&r, ONE_CHIP, &bull);
    show(&r, MINUTES(10), 0);
    r.triggers[0].stay_us = TK_HOURS(2);
    rig_run(&r, MINUTES(11));
    bull.scores[0] = 0.4f;
    rig_run(&r, TK_HOURS(2));
    assert_true(arrivals(&r, TK_UPLINK_VISIT_END) == 0 && arrivals(&r, TK_UPLINK_DOUBT) == 1);
    rig_run(&r, TK_HOURS(3));
    assert_int_equal(arrivals(&r, TK_UPLINK_VISIT_END), 1);
    rig_close(&r);
}

/* The station lets a second node confirm only the second kind, so it must not wait for a follow-up. */
static void a_weightier_doubt_goes_at_once(void **state)
{
    (void)state;
    const subject subjects[] = {{{0.95f}, 0, TK_SUBJECT_ELEPHANT, 1, 0.6f, 7},
                                {{0.6f, 0.4f}, 3, TK_SUBJECT_ELEPHANT, 1, 2.7f, 14}};
    rig r;
    open_world(&r, ONE_CHIP, subjects);
    for (int i = 0; i < 3; i++)
        show(&r, MINUTES(30 + 2 * i), i % 2);
    rig_run(&r, MINUTES(1));
    assert_contains(tk_sim_type(r.sim, "MOUNT 250 8"), "degrees down\r");
    rig_run(&r, MINUTES(31));
    assert_int_equal(rig_last(&r, TK_UPLINK_DOUBT).alert.doubt, TK_DOUBT_SIZE);
    rig_run(&r, MINUTES(33));
    assert_int_equal(rig_last(&r, TK_UPLINK_DOUBT).alert.doubt, TK_DOUBT_UNSURE);
    rig_run(&r, MINUTES(36));
    assert_int_equal(arrivals(&r, TK_UPLINK_DOUBT), 2);
    rig_close(&r);
}

enum { DOG, ELEPHANT, FIRST_WALKER, WALKERS = 16 };

static void fill_subjects(subject *subjects)
{
    subjects[DOG] = (subject){{0.95f}, 0, TK_SUBJECT_ELEPHANT, 1, 0.6f, 7};
    subjects[ELEPHANT] = (subject){{0.95f}, 0, TK_SUBJECT_ELEPHANT, 1, 2.6f, 15};
    for (int i = 0; i < WALKERS; i++)
        subjects[FIRST_WALKER + i] = (subject){{0}, 0, TK_SUBJECT_HUMAN, 1, 1.7f, 6 + (float)i};
}

static tk_doubt doubt_at(rig *r, uint64_t us)
{
    rig_run(r, us + TK_SECONDS(20));
    const tk_look_report *report = &r->sim->looks[r->sim->look_count - 1].report;
    assert_true(report->triggered && report->sightings);
    return report->look.doubt;
}

static void size_lowers_an_alert_only_while_the_ground_is_known(void **state)
{
    (void)state;
    subject subjects[FIRST_WALKER + WALKERS];
    fill_subjects(subjects);
    for (int run = 0; run < 4; run++) {
        bool walks = run & 2;
        rig r;
        open_world(&r, run & 1 ? TWO_CHIP : ONE_CHIP, subjects);
        show(&r, TK_HOURS(1), DOG);
        for (int i = 0; walks && i < WALKERS; i++)
            show(&r, TK_HOURS(2) + TK_SECONDS(30 + 20 * i), FIRST_WALKER + i);
        show(&r, TK_HOURS(12), DOG);
        show(&r, TK_HOURS(14), ELEPHANT);
        show(&r, TK_HOURS(22), DOG);
        rig_trouble(&r, TK_SIM_FAULT_POWER, TK_POWER_CUT, TK_HOURS(11), TK_HOURS(12));
        assert_int_equal(doubt_at(&r, TK_HOURS(1)), TK_DOUBT_NONE);
        rig_run(&r, TK_HOURS(2));
        tk_sim_press_button(r.sim);
        rig_run(&r, TK_HOURS(2) + MINUTES(walks ? 7 : 1));
        assert_contains(tk_sim_type(r.sim, "MOUNT 250"), "NOT OK");
        assert_contains(tk_sim_type(r.sim, walks ? "MOUNT" : "MOUNT 250 8"), "degrees down\r");
        assert_int_equal(doubt_at(&r, TK_HOURS(12)), TK_DOUBT_SIZE);
        assert_int_equal(doubt_at(&r, TK_HOURS(14)), TK_DOUBT_NONE);
        world.view = 1;
        assert_int_equal(doubt_at(&r, TK_HOURS(22)), TK_DOUBT_NONE);
        tk_sim_press_button(r.sim); /* accepting the new view does not bring the old ground back */
        rig_run(&r, TK_HOURS(22) + MINUTES(12));
        tk_sim_press_button(r.sim); /* to wake the console */
        rig_run(&r, TK_HOURS(22) + MINUTES(13));
        assert_contains(tk_sim_type(r.sim, "MOUNT"), "not calibrated");
        rig_close(&r);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_alert_has_the_count_the_direction_and_boxes),
        cmocka_unit_test(a_doubtful_look_goes_on_with_the_shutter_and_is_then_possible),
        cmocka_unit_test(an_unchanged_elephant_is_not_gone_because_the_model_wavers),
        cmocka_unit_test(a_weightier_doubt_goes_at_once),
        cmocka_unit_test(size_lowers_an_alert_only_while_the_ground_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
