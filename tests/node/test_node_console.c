#include "rig.h"

#include "data/image.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEY "2B7E151628AED2A6ABF7158809CF4F3C"

static const char *expect(rig *r, const char *line, const char *part)
{
    const char *reply = tk_sim_type(r->sim, line);
    assert_contains(reply, part);
    return reply;
}

static void a_node_without_keys_is_silent_and_keys_are_never_printed(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trigger(&r, MINUTES(1), TK_SUBJECT_ELEPHANT);
    r.sim = tk_sim_make(&r.pool, &r.setup);
    assert_int_equal(rig_run(&r, MINUTES(2)).transmissions, 0);
    expect(&r, "status", "no keys");
    expect(&r, "LINK", "NOT OK it needs KEYS");
    expect(&r, "KEYS 0011223344556677 0000000000000001 00000000000000000000000000000000", "can be guessed");
    expect(&r, "KEYS 00112233445566 0000000000000001 " KEY, "16 hex digits");
    assert_null(strstr(expect(&r, "KEY 0011223344556677 0000000000000001 " KEY, "no such command"), "2B7E"));
    assert_null(
        strstr(expect(&r, "  keys 00:11:22:33:44:55:66:77\t00-00-00-00-00-00-00-01  " KEY, "\nOK"), "2B7E"));
    assert_null(strstr(expect(&r, "STATUS", "DevEUI 0011223344556677"), "2B7E"));
    assert_int_equal(rig_run(&r, MINUTES(4)).transmissions, 0); /* it has no region yet */
    rig_close(&r);
}

static void commands_answer_on_every_build(void **state)
{
    (void)state;
    for (int build = 0; build < BUILD_COUNT; build++) {
        rig r;
        rig_open(&r, build);
        rig_run(&r, MINUTES(1));
        expect(&r, "help", "FLIR [FFC]: ");
        expect(&r, "BLINK", "\nOK");
        expect(&r, "FLIX\bR", "80x60 coldest");
        expect(&r, "FLIR ffc", "80x60 coldest");
        expect(&r, "ML", "other class 3 confidence 0 votes 0 of 1");
        expect(&r, "ML 6", "NOT OK frames go from 1 to 5");
        expect(&r, "SET FRAMES", "usage: SET");
        expect(&r, "SET holdoff 5", "NOT OK it goes from 30");
        expect(&r, "REGION US915 12", "NOT OK the spreading factor");
        expect(&r, "BLINK*0000", "NOT OK the line is damaged");
        expect(&r, tk_pool_printf(&r.pool, "BLINK%300s", "x"), "too long");
        expect(&r, "FRAME LATEST 1", "NOT OK no such frame");
        rig_run(&r, TK_HOURS(1));
        assert_false(r.sim->console_in.open);
        rig_close(&r);
    }
}

static void the_button_starts_the_walk_and_link_tests(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    rig_trigger(&r, MINUTES(61), TK_SUBJECT_HUMAN);
    rig_trigger(&r, MINUTES(62), TK_SUBJECT_NONE);
    rig_run(&r, TK_HOURS(1));
    tk_sim_press_button(r.sim);
    rig_run(&r, MINUTES(62) + TK_SECONDS(1));
    assert_true(r.sim->pins[TK_PIN_LED]);
    rig_run(&r, MINUTES(63));
    assert_false(r.sim->pins[TK_PIN_LED]);
    const char *told = expect(&r, "STATUS", "link test 1: heard");
    assert_contains(told, "person class 1");
    r.sim->air.loss = 1;
    expect(&r, "LINK", "\nOK");
    rig_run(&r, MINUTES(64));
    expect(&r, "STATUS", "link test 2: not heard");
    rig_close(&r);
}

/* Plays the node on a pseudo-terminal until the command ends, and gives its exit status. */
static int serve_command(rig *r, const char *folder)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY), status;
    TK_CHECK(master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0, "no pseudo-terminal");
    const char *port = ptsname(master), *tool = tk_pool_printf(&r->pool, "%s/tusker", getenv("TUSKER_BUILD"));
    TK_CHECK(port, "no pseudo-terminal");
    int keeper = open(port, O_RDWR | O_NOCTTY);
    pid_t child = fork();
    if (child == 0) {
        execl(tool, tool, "frames", port, "-o", folder, NULL);
        _exit(127);
    }
    tk_line_reader reader = {0};
    while (waitpid(child, &status, WNOHANG) == 0) {
        uint8_t byte;
        if (poll(&(struct pollfd){master, POLLIN}, 1, 20) <= 0 || read(master, &byte, 1) != 1 ||
            !tk_line_read(&reader, byte))
            continue;
        const char *reply = tk_sim_type(r->sim, reader.line.text);
        assert_int_equal(write(master, reply, strlen(reply)), strlen(reply));
        assert_int_equal(write(master, "\n", 1), 1);
    }
    close(keeper);
    close(master);
    return WEXITSTATUS(status);
}

static void stored_frames_come_back_as_png_files(void **state)
{
    (void)state;
    for (int build = ONE_CHIP; build <= TWO_CHIP; build += TWO_CHIP) {
        rig r;
        rig_open(&r, build);
        r.setup.camera_width = build == TWO_CHIP ? 160 : 80;
        rig_trigger(&r, MINUTES(1), TK_SUBJECT_HUMAN);
        rig_trigger(&r, MINUTES(2), TK_SUBJECT_ELEPHANT);
        rig_run(&r, MINUTES(3));
        tk_picture alerting = r.sim->second_program.vision.picture;
        r.sim->console_out.noise = build == TWO_CHIP ? 0.0001f : 0;
        const char *folder = tk_test_scratch(build == TWO_CHIP ? "two" : "one");
        assert_int_equal(serve_command(&r, folder), 0);

        tk_paths found = {0};
        tk_frame frame;
        tk_error error;
        TK_CHECK(tk_image_find(&r.pool, folder, &found, &error) && found.count == 2, "%d files", found.count);
        assert_contains(found.paths[0], "-elephant.png");
        assert_contains(found.paths[1], "latest/000001-");
        TK_CHECK(tk_image_read(&r.pool, found.paths[0], &frame, &error), "%s", error.message);
        assert_memory_equal(frame.pixels, alerting.pixels, sizeof alerting.pixels);
        rig_close(&r);
    }
    const char *output;
    assert_int_equal(tk_test_shell(&output, "tusker frames /dev/null"), 1);
    assert_contains(output, "not a serial port");
}

/* Flash is good for 10,000 erasures. */
static void flash_lasts_five_years_at_600_events_a_day(void **state)
{
    (void)state;
    enum { DAYS = 3 };
    rig r;
    rig_open(&r, ONE_CHIP);
    for (int i = 1; i <= 600 * DAYS; i++)
        rig_trigger(&r, TK_SECONDS(144 * i), i % 10 ? TK_SUBJECT_HUMAN : TK_SUBJECT_ELEPHANT);
    rig_run(&r, TK_HOURS(24 * DAYS));
    for (int area = 0; area < TK_AREA_COUNT; area++) {
        double daily =
            (double)r.sim->first.flash.erasures[area] / r.sim->first.board.areas[area].blocks / DAYS;
        TK_CHECK(daily > 0 && daily * 365 * 5 < 10000, "area %d: %.1f erasures a day", area, daily);
    }
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_without_keys_is_silent_and_keys_are_never_printed),
        cmocka_unit_test(commands_answer_on_every_build),
        cmocka_unit_test(the_button_starts_the_walk_and_link_tests),
        cmocka_unit_test(stored_frames_come_back_as_png_files),
        cmocka_unit_test(flash_lasts_five_years_at_600_events_a_day),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
