/* `tusker simulate`, as users call it. */
#include "base/numbers.h"
#include "data/image.h"
#include "scenes/scene.h"
#include "tests/support/json.h"

#define SIMULATE "tusker simulate \"$TUSKER_SOURCE/models/elephant.tflite\" "
#define QUICKLY SIMULATE "--inference-ms 200 "

static void a_night_gives_alerts_in_three_seconds(void **state)
{
    (void)state;
    const char *page = tk_test_scratch("night.html"), *output;
    json_t *json = tk_test_json(
        tk_pool_printf(&tk_test_pool, SIMULATE "--nodes 3 --events 4 --herds 2 --json --report '%s'", page));
    assert_true(tk_test_json_number(json, "elephants_found") >=
                0.8 * tk_test_json_number(json, "elephants_shown"));
    assert_true(tk_test_json_number(json, "visits") >= 3 && tk_test_json_number(json, "visits_missing") == 0);
    assert_true(tk_test_json_number(json_object_get(json, "time_to_alert_s"), "median") <= 3);
    json_decref(json);
    assert_int_equal(tk_test_shell(&output, "grep -q 'Current during one alert' '%s'", page), 0);
}

/* Every look's label is in the rows that `tusker run` prints. */
static void assert_same_verdicts(const char *folder, const char *options, int least)
{
    const char *rows;
    assert_int_equal(
        tk_test_shell(&rows, "tusker run \"$TUSKER_SOURCE/models/elephant.tflite\" '%s' --csv", folder), 0);
    json_t *json = tk_test_json(
               tk_pool_printf(&tk_test_pool, QUICKLY "--frames '%s' --verdicts %s", folder, options)),
           *look;
    size_t i, elephants = 0;
    json_array_foreach(json_object_get(json, "verdicts"), i, look)
    {
        const char *label = json_string_value(json_object_get(look, "label"));
        TK_CHECK(label, "look %zu failed", i);
        const char *row = tk_pool_printf(&tk_test_pool, "\n%s,%s,",
                                         json_string_value(json_object_get(look, "file")), label);
        TK_CHECK(strstr(rows, row), "%s: `tusker run` disagrees with%s", options, row);
        elephants += strcmp(label, "elephant") == 0;
    }
    assert_true((int)i >= least && elephants > 0 && elephants < i);
    json_decref(json);
}

static void frames_get_the_verdicts_of_their_files(void **state)
{
    (void)state;
    enum { COUNT = 32 };
    const char *folder = tk_test_scratch("frames");
    tk_error error;
    TK_CHECK(tk_folder_make(folder, &error), "%s", error.message);
    for (int i = 0; i < COUNT; i++) {
        static uint16_t raw[80 * 60];
        static uint8_t levels[80 * 60];
        tk_scene_render(&(tk_scene){i, i, i / 2 % TK_SUBJECT_COUNT}, 80, 60, raw);
        tk_frame frame = {raw, 80, 60, 1, UINT16_MAX};
        tk_prepare(&(tk_preparation){80, 60, 1, TK_FIT_SQUASH, true}, &frame, levels);
        frame = i % 2 ? frame : (tk_frame){levels, 80, 60, 1, UINT8_MAX};
        TK_CHECK(tk_image_write(tk_pool_printf(&tk_test_pool, "%s/%d.png", folder, i), &frame, &error), "%s",
                 error.message);
    }
    assert_same_verdicts(folder, "--nodes 1", COUNT);
    assert_same_verdicts(folder, "--camera 3.5 --build two-chip", COUNT);
}

static void real_frames_do_too(void **state)
{
    (void)state;
    const char *archive = tk_test_shared("data/thermal/test.tar.gz"), *folder = tk_test_scratch("real");
    assert_int_equal(tk_test_shell(NULL, "mkdir '%s' && tar -xzf '%s' -C '%s'", folder, archive, folder), 0);
    if (SANITIZED)
        tk_test_shell(NULL, "find '%s' -name '*[1-9].png' -delete", folder);
    assert_same_verdicts(folder, "", SANITIZED ? 50 : 1000);
}

static void uplinks_take_each_servers_form(void **state)
{
    (void)state;
    const char *path = tk_test_scratch("uplinks.jsonl"), *text, *eui, *time, *payload;
    const char *first_line = QUICKLY "--nodes 1 --events 0 --start 2026-03-09T18:00:00+05:30 --uplinks '%s' "
                                     "--server %s >/dev/null && head -1 '%s'";
    int port, counter = -1;
    json_t *json = tk_test_json(tk_pool_printf(&tk_test_pool, first_line, path, "tts", path));
    assert_int_equal(json_unpack(json, "{s{ss} ss s{si s?i ss}}", "end_device_ids", "dev_eui", &eui,
                                 "received_at", &time, "uplink_message", "f_port", &port, "f_cnt", &counter,
                                 "frm_payload", &payload),
                     0);
    assert_true(strcmp(eui, "7475736B00000001") == 0 && port == 42 && counter == -1 && strlen(payload) == 16);
    assert_contains(time, "2026-03-09T12:30:");
    json_decref(json);

    json = tk_test_json(tk_pool_printf(&tk_test_pool, first_line, path, "chirpstack", path));
    assert_int_equal(json_unpack(json, "{s{ss} ss si si ss}", "deviceInfo", "devEui", &eui, "time", &time,
                                 "fPort", &port, "fCnt", &counter, "deduplicationId", &text),
                     0);
    assert_true(strcmp(eui, "7475736b00000001") == 0 && counter == 0 && strlen(text) == 36);
    assert_contains(time, "+00:00");
    json_decref(json);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *command, *message;
        int status;
    } cases[] = {
        {QUICKLY "--faults camera,gremlins", "\"gremlins\"", 2},
        {QUICKLY "--region US915 --spreading 12", "7 to 10", 2},
        {QUICKLY "--start yesterday", "--start is", 2},
        {QUICKLY "--type 'SET FRAMES 9'", "from 1 to 5", 1},
        {QUICKLY "--frames \"$TUSKER_SOURCE/cmake\"", "cmake", 1},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        const char *output;
        assert_int_equal(tk_test_shell(&output, "%s", cases[i].command), cases[i].status);
        assert_contains(output, cases[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_night_gives_alerts_in_three_seconds),
        cmocka_unit_test(frames_get_the_verdicts_of_their_files),
        cmocka_unit_test(real_frames_do_too),
        cmocka_unit_test(uplinks_take_each_servers_form),
        cmocka_unit_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
