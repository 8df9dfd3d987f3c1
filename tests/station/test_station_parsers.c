#include "tests/support/testing.h"

#include "base/numbers.h"
#include "base/random.h"
#include "station/channels/channel.h"
#include "station/ingest/envelope.h"

static bool parse(const char *text, tk_config *config, tk_error *error)
{
    return tk_config_parse(&tk_test_pool, text, "./", config, error) && tk_channels_check(config, error);
}

static void configuration_from_any_editor_reads_alike(void **state)
{
    (void)state;
    const char *files[] = {
        "[alerts]\nquiet = 90min\nherd_km = 1.5\n[channel a]\ntype = log\n",
        "\xef\xbb\xbf; note\r\n[ Alerts ]\r\n  QUIET=1.5 hours \r\n\therd_km: 1,5\n[Channel A]\nType=\"LOG\"",
        "[alerts]\rquiet = 5400s\rherd_km = 1.5\r[channel a]\rtype = log\r",
    };
    for (int i = 0; i < TK_COUNT(files); i++) {
        tk_config config;
        tk_error error;
        TK_CHECK(parse(files[i], &config, &error), "file %d: %s", i, error.message);
        assert_true(config.quiet == 90 * TK_MINUTE && config.herd_km == 1.5);
        assert_ptr_equal(tk_channel_type_of(tk_config_channel(&config, "a")), &tk_channel_log);
    }
}

static void configuration_errors_name_the_line_and_no_secret(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"quiet = 1h", "line 1: quiet: it stands before any [section]"},
        {"[alerts]\n\nquite = 1h", "line 3: quite: [alerts] has no such setting"},
        {"[alerts]\nquiet = 30", "line 2: quiet: expected a time"},
        {"[alerts]\nquiet = 1h\nQuiet = 2h", "line 3: Quiet: it is already set on line 2"},
        {"[alerts]\nlate = 2h", "shorter than stale"},
        {"[station]\ntimezone = Asia", "line 2: timezone: Asia is not a time zone"},
        {"[web]\nwebhook_secret = hush", "at least 16"},
        {"[mqtt]\npassword hush", "line 2: expected [section]"},
        {"[mqtt]\npassword hush==", "line 2: password:"},
        {"[mqtt]\npassword = hush # mine", "line 2: password: put the comment"},
        {"[mqtt]\nurl = mqtt://127.0.0.1", "line 2: [mqtt] needs server"},
        {"[channel a]\nsuccess = (ok", "line 2: success: it is not an extended"},
        {"[channel a]\nsuccess = (o{99}k){1,99}", "more than 5000 terms"},
        {"[channel]\ntype = log", "[channel NAME]"},
        {"[channel a]\ntype = pigeon", "line 2: [channel a] needs a type, one of twilio"},
        {"[channel a]\ntype = telegram\nurl = http://127.0.0.1", "needs a token"},
        {"[text hi]\nwarning = {nod}", "line 2: warning: {nod} is not a field"},
        {"[text hi]\ndirections = a, b", "eight directions"},
        {"[text fr]\nwarning = \xe9l\xe9phant", "line 2 is not UTF-8"},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        tk_config config;
        tk_error error;
        TK_CHECK(!parse(cases[i][0], &config, &error), "%s passed", cases[i][0]);
        assert_contains(error.message, cases[i][1]);
        assert_null(strstr(error.message, "hush"));
    }
}

static void the_example_file_is_sound_and_shows_the_default_texts(void **state)
{
    (void)state;
    const char *text;
    tk_config config;
    tk_error error;
    tk_test_shell(&text,
                  "sed -E 's/^#([a-z])/\\1/' '%s' | sed -E '/^(certificate|key|ca_file|mbtiles) /d; s|^type "
                  "= gammu|type = log|; "
                  "s|/usr/.*bin/.*|/bin/true|'",
                  tk_test_source("src/station/share/station.conf"));
    TK_CHECK(parse(text, &config, &error), "%s", error.message);
    assert_int_equal(config.channel_count, 14);
    for (int kind = 0; kind < TK_TEXT_COUNT; kind++) {
        assert_non_null(config.languages[0].texts[kind]);
        assert_string_equal(config.languages[0].texts[kind], tk_text_rules[kind].english);
    }
}

static void times_come_in_every_documented_form(void **state)
{
    (void)state;
    const char *forms[] = {"2025-03-09T21:14:07.3Z", "2025-03-09T21:14:07.300999999+00:00",
                           "2025-03-10T02:44:07.300+05:30"};
    tk_time time;
    for (int i = 0; i < TK_COUNT(forms); i++)
        assert_true(tk_time_parse(forms[i], &time) && time == 1741554847300);
    assert_true(tk_time_parse("2025-03-09T21:14:07Z", &time) && time == 1741554847000);
    assert_false(tk_time_parse("2025-03-09T21:14:07", &time));
}

static const char sample[] =
    "{\"deduplicationId\":\"6f1c\",\"time\":\"2025-03-09T21:14:07Z\",\"deviceInfo\":{\"devEui\":"
    "\"70b3d57ed0001a2b\",\"tags\":{\"latitude\":\"26.6\",\"longitude\":\"93.4\"}},\"fPort\":42,"
    "\"data\":\"FAE=\",\"rxInfo\":[{\"rssi\":-109}]}";

static void stored_keys_do_not_change(void **state)
{
    (void)state;
    tk_envelope envelope;
    tk_envelope_parse(sample, strlen(sample), "up", &envelope);
    assert_true(envelope.place.latitude == 26.6 && envelope.snr == 0 && envelope.payload_size == 2);
    assert_int_equal(envelope.key, 0x13f0f2d4878f41f9);
}

static void a_damaged_message_is_whole_or_has_a_reason(void **state)
{
    (void)state;
    tk_random random = {1};
    int broken = 0;
    for (int round = 0; round < 5000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof sample);
        text[tk_random_below(&random, sizeof sample - 1)] = (char)tk_random_below(&random, 256);
        tk_envelope envelope;
        tk_envelope_parse(text, sizeof sample - 1, "up", &envelope);
        broken += envelope.kind == TK_ENVELOPE_BROKEN;
        assert_true(envelope.kind == TK_ENVELOPE_BROKEN ? *envelope.problem : tk_name_valid(envelope.name));
    }
    assert_in_range(broken, 1, 4999);
}

static void distances_cross_the_date_line(void **state)
{
    (void)state;
    tk_place west = {60, 179.99}, east = {60, -179.99};
    assert_true(fabs(tk_place_distance_km(west, east) - 1.112) < 0.001);
    assert_int_equal(tk_place_direction(west, east), 2);
    assert_int_equal(tk_place_direction(east, west), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(configuration_from_any_editor_reads_alike),
        cmocka_unit_test(configuration_errors_name_the_line_and_no_secret),
        cmocka_unit_test(the_example_file_is_sound_and_shows_the_default_texts),
        cmocka_unit_test(times_come_in_every_documented_form),
        cmocka_unit_test(stored_keys_do_not_change),
        cmocka_unit_test(a_damaged_message_is_whole_or_has_a_reason),
        cmocka_unit_test(distances_cross_the_date_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
