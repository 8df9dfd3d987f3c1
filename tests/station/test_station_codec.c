/* Runs share/codec.js in Duktape, an ES5.1 engine, in strict mode, against the C codec. */
#include "tests/support/testing.h"

#include "base/random.h"
#include "station/core/fields.h"

#include <jansson.h>

enum { CASES = 2000, LARGEST_SCRIPT = 40960 };

static json_t *call_for_each(const char *function, json_t *inputs)
{
    const char *output, *path = tk_test_scratch("run.js");
    if (tk_test_shell(NULL, "command -v duk") != 0) {
        print_message("duktape is not installed\n");
        json_decref(inputs);
        skip();
    }
    size_t size;
    tk_error error;
    const char *codec = tk_file_read(&tk_test_pool, tk_test_source("src/station/share/codec.js"),
                                     LARGEST_SCRIPT, &size, &error);
    FILE *script = fopen(path, "w");
    TK_CHECK(codec && script, "cannot prepare the script");
    fprintf(script, "'use strict';\n%s\nprint(JSON.stringify(", codec);
    json_dumpf(inputs, script, 0);
    fprintf(script, ".map(%s)));\n", function);
    fclose(script);
    json_decref(inputs);
    TK_CHECK(tk_test_shell(&output, "duk '%s'", path) == 0, "%s", output);
    json_t *results = json_loads(output, 0, NULL);
    assert_int_equal(json_array_size(results), CASES);
    return results;
}

static json_t *as_input(const uint8_t *bytes, size_t size)
{
    json_t *list = json_array();
    for (size_t i = 0; i < size; i++)
        json_array_append_new(list, json_integer(bytes[i]));
    return json_pack("{so si}", "bytes", list, "fPort", TK_MESSAGE_PORT);
}

/* The script gives names where the station keeps numbers. */
static double as_number(const json_t *value)
{
    int bits = 0;
    for (size_t i = 0; i < json_array_size(value); i++)
        for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
            bits |= (strcmp(json_string_value(json_array_get(value, i)), tk_fault_name(bit)) == 0) << bit;
    for (int reason = 0; json_is_string(value) && reason <= TK_RESET_OTHER; reason++)
        if (strcmp(json_string_value(value), tk_reset_reason_name(reason)) == 0)
            return reason;
    return json_is_array(value)     ? bits
           : json_is_boolean(value) ? json_is_true(value)
           : json_is_number(value)  ? json_number_value(value)
                                    : NAN;
}

static void assert_text(const json_t *data, const char *name, const char *expected)
{
    assert_string_equal(json_string_value(json_object_get(data, name)), expected);
}

static void assert_number(const json_t *data, const char *name, double expected)
{
    TK_CHECK(as_number(json_object_get(data, name)) == expected, "%s differs", name);
}

static void assert_later_fields_alike(const json_t *data, const tk_uplink *uplink)
{
    assert_text(data, "kind", tk_uplink_kind_name(uplink->kind));
    if (uplink->kind == TK_UPLINK_ALERT) {
        assert_text(data, "direction", tk_direction_name(uplink->alert.direction));
    } else if (uplink->kind == TK_UPLINK_DOUBT) {
        assert_text(data, "doubt", tk_doubt_name(uplink->alert.doubt));
        assert_text(data, "direction", tk_direction_name(uplink->alert.direction));
        assert_number(data, "count", uplink->alert.count);
    } else if (uplink->kind == TK_UPLINK_VISIT_END) {
        assert_number(data, "sighting_age_s", uplink->visit_end.sighting_age_s);
        assert_number(data, "look_age_s", uplink->visit_end.look_age_s);
    } else if (uplink->kind == TK_UPLINK_PICTURE) {
        assert_number(data, "offset", uplink->picture.offset);
        assert_number(data, "visit", uplink->picture.visit);
        assert_number(data, "size", uplink->picture.size);
    } else if (uplink->kind == TK_UPLINK_CONDITION) {
        assert_text(data, "chemistry", tk_chemistry_name(uplink->condition.chemistry));
        assert_number(data, "faults", uplink->condition.faults % (1 << TK_FAULT_COUNT));
        assert_number(data, "status_minutes", uplink->condition.settings.status_minutes);
        if (uplink->condition.charge_percent != TK_CHARGE_UNKNOWN)
            assert_number(data, "charge_percent", uplink->condition.charge_percent);
        if (uplink->condition.days_left != TK_DAYS_UNKNOWN)
            assert_number(data, "days_left", uplink->condition.days_left);
        assert_number(data, "picture_bytes", uplink->condition.settings.picture_bytes);
    }
}

static void uplinks_decode_alike(void **state)
{
    (void)state;
    static uint8_t bytes[CASES][12];
    static size_t sizes[CASES];
    tk_random random = {1};
    json_t *inputs = json_array();
    for (int i = 0; i < CASES; i++) {
        for (size_t at = 0; at < sizeof bytes[i]; at++)
            bytes[i][at] = (uint8_t)tk_random_below(&random, at == 2 && i % 2 ? 3 : 256);
        if (i % 10)
            bytes[i][0] = (uint8_t)(0x10 + tk_random_below(&random, 13));
        sizes[i] = i % 7 ? (const size_t[16]){2, 11, 11, 10, 2, 11, 11, 11, 10, 11, 9, 11}[bytes[i][0] % 16]
                         : (size_t)tk_random_below(&random, 13);
        json_array_append_new(inputs, as_input(bytes[i], sizes[i]));
    }
    json_t *results = call_for_each("decodeUplink", inputs);
    int decoded[TK_UPLINK_CONDITION + 1] = {0};
    for (int i = 0; i < CASES; i++) {
        const json_t *result = json_array_get(results, (size_t)i), *data = json_object_get(result, "data");
        tk_uplink uplink;
        tk_message_result expected = tk_uplink_decode(bytes[i], sizes[i], &uplink);
        const char *refusal = json_string_value(json_array_get(json_object_get(result, "errors"), 0));
        assert_string_equal(refusal ? refusal : "ok", tk_message_result_text(expected));
        tk_numbers numbers = tk_payload_numbers(bytes[i], sizes[i]);
        /* Of the later kinds the codec leaves out what does not apply, and gives the rest partly in words. */
        bool is_later = expected == TK_MESSAGE_OK && uplink.kind > TK_UPLINK_LINK_TEST;
        for (const tk_number *n = numbers.at; n->name; n++) {
            const json_t *value = json_object_get(data, n->name);
            bool is_word = strcmp(n->name, "direction") == 0 || strcmp(n->name, "doubt") == 0;
            if ((!is_later && !is_word) || json_is_number(value))
                TK_CHECK(as_number(value) == n->value, "case %d: %s differs", i, n->name);
        }
        if (expected == TK_MESSAGE_OK)
            assert_later_fields_alike(data, &uplink);
        decoded[expected == TK_MESSAGE_OK ? uplink.kind : 0]++;
    }
    for (int kind = 0; kind <= TK_UPLINK_CONDITION; kind++)
        assert_true(decoded[kind] > 25);
    json_decref(results);
}

static json_t *make_downlink(tk_random *random, tk_downlink *downlink)
{
    static const char *const names[] = {"threshold_permille", "frames",   "holdoff_s",
                                        "status_minutes",     "fair_use", "picture_bytes",
                                        "timer_minutes"};
    static const int limits[] = {1100, 7, 22000, 11000, 2, 8, 16}, steps[] = {1, 1, 1, 1, 1, 48, 2};
    int changes = tk_random_below(random, 128), values[7] = {0}, request = tk_random_below(random, 256);
    json_t *data = json_pack("{si}", "request", request);
    for (int bit = 0; bit < 7; bit++) {
        if (!(changes >> bit & 1))
            continue;
        values[bit] = tk_random_below(random, limits[bit]) * steps[bit];
        json_object_set_new(data, names[bit], json_integer(values[bit]));
    }
    *downlink = (tk_downlink){
        request, changes, {values[0], values[1], values[2], values[3], values[4], values[5], values[6]}};
    return data;
}

static void downlinks_encode_and_decode_alike(void **state)
{
    (void)state;
    static tk_downlink downlinks[CASES];
    tk_random random = {2};
    json_t *wishes = json_array(), *payloads = json_array();
    for (int i = 0; i < CASES; i++) {
        uint8_t bytes[TK_MESSAGE_MAX_BYTES];
        json_array_append_new(wishes, json_pack("{so}", "data", make_downlink(&random, &downlinks[i])));
        json_array_append_new(payloads, as_input(bytes, tk_downlink_encode(&downlinks[i], bytes)));
    }
    json_t *encoded = call_for_each("encodeDownlink", json_incref(wishes));
    json_t *decoded = call_for_each("decodeDownlink", json_incref(payloads));
    assert_true(json_equal(decoded, wishes));
    for (size_t i = 0; i < CASES; i++) {
        const json_t *result = json_array_get(encoded, i);
        tk_settings settings = TK_DEFAULT_SETTINGS;
        bool valid = tk_downlink_apply(&downlinks[i], &settings);
        TK_CHECK(valid ? json_equal(result, json_array_get(payloads, i))
                       : json_object_get(result, "errors") != NULL,
                 "case %zu differs", i);
    }
    json_decref(json_pack("[oooo]", wishes, payloads, encoded, decoded));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uplinks_decode_alike),
        cmocka_unit_test(downlinks_encode_and_decode_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
