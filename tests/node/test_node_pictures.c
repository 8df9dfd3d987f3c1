#include "common/thumbnail.h"
#include "rig.h"

#include <math.h>

/* The stand-in's subjects on a rendered landscape, so that a picture has detail to spare. */
static void (*render_subject)(void *, const tk_trigger *, uint64_t, int, int, uint16_t *);

static void render(void *context, const tk_trigger *trigger, uint64_t now_us, int width, int height,
                   uint16_t *pixels)
{
    render_subject(context, trigger, now_us, width, height, pixels);
    for (int i = 0; i < width * height; i++)
        if (pixels[i] < 29500)
            pixels[i] += (uint16_t)(250 + 250 * sin(i % width * 0.4) * cos(i / (double)width * 0.3));
}

static void open_rig(rig *r, rig_build build)
{
    rig_open(r, build);
    render_subject = r->setup.render;
    r->setup.render = render;
}

/* The unbroken beginning of a visit's stream, as the station would put it together. */
static size_t gather(rig *r, uint16_t visit, uint8_t *stream)
{
    int count;
    size_t size = 0;
    const rig_uplink *packets = rig_arrived(r, TK_UPLINK_PICTURE, &count);
    for (int i = 0; i < count; i++) {
        const tk_picture_packet *packet = &packets[i].uplink.picture;
        if (packet->visit == (uint8_t)visit && packet->offset <= size) {
            memcpy(stream + packet->offset, packet->bytes, packet->size);
            size = TK_MAX(size, (size_t)packet->offset + packet->size);
        }
    }
    return size;
}

static void a_picture_follows_its_alert_and_shows_the_frame_that_is_kept(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        open_rig(&r, build);
        rig_trigger(&r, MINUTES(10), TK_SUBJECT_ELEPHANT);
        rig_run(&r, MINUTES(10) + TK_SECONDS(30));
        int count;
        rig_uplink alert = rig_arrived(&r, TK_UPLINK_ALERT, &count)[0];
        assert_true(rig_arrived(&r, TK_UPLINK_PICTURE, &count)[0].us > alert.us);
        assert_int_equal(count, 4);
        uint16_t visit = tk_alert_visit(&alert.uplink.alert);
        uint8_t stream[TK_PICTURE_MAX_BYTES], picture[TK_THUMBNAIL_PIXELS];
        size_t size = gather(&r, visit, stream);
        assert_in_range(size, 180, 192); /* MAC answers take some room */
        tk_picture_boxes boxes;
        size_t at = tk_picture_boxes_decode(stream, size, &boxes);
        tk_thumbnail_decode(TK_NEW(&r.pool, tk_thumbnail_work, 1), stream + at, size - at, picture);
        const uint8_t *kept = (const uint8_t *)r.sim->second_program.vision.picture.pixels;
        int error = 0;
        for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
            error += abs(picture[i] - kept[i]);
        assert_in_range(error / TK_THUMBNAIL_PIXELS, 0, 10);
        tk_sim_press_button(r.sim);
        rig_run(&r, MINUTES(11));
        assert_contains(tk_sim_type(r.sim, "FRAMES"),
                        tk_pool_printf(&r.pool, "votes 1 of 1 visit %d\r", visit));
        rig_close(&r);
    }
}

static void it_is_coarser_where_payloads_are_small_or_slow(void **state)
{
    (void)state;
    static const struct {
        tk_region region;
        int spreading, least, most;
    } cases[] = {
        {TK_REGION_US915, 10, 96, 160}, {TK_REGION_US915, 9, 180, 192}, {TK_REGION_EU868, 12, 48, 96}};
    for (int i = 0; i < TK_COUNT(cases); i++) {
        rig r;
        open_rig(&r, ONE_CHIP_RAK3172);
        r.setup.region = cases[i].region;
        r.setup.spreading = cases[i].spreading;
        rig_trigger(&r, TK_HOURS(1), TK_SUBJECT_ELEPHANT);
        rig_run(&r, TK_HOURS(2));
        uint8_t stream[TK_PICTURE_MAX_BYTES];
        assert_in_range(gather(&r, 0, stream), cases[i].least, cases[i].most);
        rig_close(&r);
    }
}

static void lost_packets_are_sent_again(void **state)
{
    (void)state;
    enum { VISITS = 100 };
    rig r;
    open_rig(&r, ONE_CHIP_RAK3172);
    rig_trouble(&r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_LOSSY, MINUTES(5), TK_NEVER);
    for (int i = 1; i <= VISITS; i++)
        rig_trigger(&r, TK_HOURS(3 * i), TK_SUBJECT_ELEPHANT);
    rig_run(&r, TK_HOURS(3 * VISITS + 1));
    size_t total = 0;
    uint8_t stream[TK_PICTURE_MAX_BYTES];
    for (int i = 0; i < r.sim->look_count; i++)
        total += r.sim->looks[i].report.sightings ? gather(&r, r.sim->looks[i].report.visit, stream) : 0;
    print_message("%zu of 192 bytes arrived unbroken, on average\n", total / VISITS);
    assert_true(total / VISITS > 150);
    rig_close(&r);
}

/* A new visit every minute or two, so that a picture is always waiting. */
static void pictures_take_a_third_at_most_and_hold_up_no_alert(void **state)
{
    (void)state;
    rig r;
    open_rig(&r, ONE_CHIP_RAK3172);
    tk_random random = {1};
    for (uint64_t us = MINUTES(10); us < TK_HOURS(8); us += TK_SECONDS(35 + tk_random_below(&random, 300)))
        rig_trigger(&r, us, TK_SUBJECT_ELEPHANT);
    rig_run(&r, MINUTES(1));
    tk_sim_type(r.sim, "SET HOLDOFF 30");
    tk_sim_type(r.sim, "SET PICTURE 336");
    tk_outcome outcome = rig_run(&r, TK_HOURS(9));
    TK_CHECK(tk_outcome_delay_s(&outcome, 1) < 5 && outcome.visits == r.setup.trigger_count, "%.1f s",
             tk_outcome_delay_s(&outcome, 1));
    int count;
    uint32_t busiest_ms = 0;
    const rig_uplink *packets = rig_arrived(&r, TK_UPLINK_PICTURE, &count);
    for (int first = 0; first < count; first++) {
        uint32_t hour_ms = 0;
        for (int i = first; i < count && packets[i].us < packets[first].us + TK_HOURS(1); i++)
            hour_ms += tk_airtime_ms(10, TK_PICTURE_HEADER_BYTES + packets[i].uplink.picture.size);
        busiest_ms = TK_MAX(busiest_ms, hour_ms);
    }
    assert_in_range(busiest_ms, 7000, TK_HOURLY_DUTY_MS / 3);
    rig_close(&r);
}

static void none_leaves_for_people_or_if_pictures_are_off(void **state)
{
    (void)state;
    rig r;
    open_rig(&r, TWO_CHIP);
    rig_trigger(&r, MINUTES(2), TK_SUBJECT_HUMAN);
    rig_trigger(&r, MINUTES(20), TK_SUBJECT_ELEPHANT);
    rig_run(&r, MINUTES(4));
    tk_sim_type(r.sim, "SET PICTURE 0");
    assert_int_equal(rig_run(&r, TK_HOURS(1)).visits, 1);
    int count;
    rig_arrived(&r, TK_UPLINK_PICTURE, &count);
    assert_int_equal(count, 0);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_picture_follows_its_alert_and_shows_the_frame_that_is_kept),
        cmocka_unit_test(it_is_coarser_where_payloads_are_small_or_slow),
        cmocka_unit_test(lost_packets_are_sent_again),
        cmocka_unit_test(pictures_take_a_third_at_most_and_hold_up_no_alert),
        cmocka_unit_test(none_leaves_for_people_or_if_pictures_are_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
