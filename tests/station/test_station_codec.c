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

static void add(json_t *data, json_t *members)
{
    assert_int_equal(json_object_update_new(data, members), 0);
}

static void add_options(json_t *data, const tk_settings *settings)
{
    add(data, json_pack("{si si si}", "fair_use", settings->fair_use, "picture_bytes",
                        settings->picture_bytes, "timer_minutes", settings->timer_minutes));
}

static json_t *fault_names(int faults)
{
    json_t *names = json_array();
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
        if (faults >> bit & 1)
            json_array_append_new(names, json_string(tk_fault_name(bit)));
    return names;
}

static void complete_alert(json_t *data, const tk_alert *alert)
{
    add(data, json_pack("{sb sb ss ss}", "age_is_minimum", alert->age_is_minimum, "reports_end",
                        alert->reports_end, "direction", tk_direction_name(alert->direction), "doubt",
                        (const char *[]){"none", "unsure", "size", "scenery"}[alert->doubt]));
    json_object_del(data, alert->doubt ? "alerts_lost" : "doubt");
    if (alert->reports_end)
        add(data, json_pack("{si}", "visit", tk_alert_visit(alert)));
}

static void complete_condition(json_t *data, const tk_condition *condition)
{
    add(data, json_pack("{so ss}", "faults", fault_names(condition->faults), "chemistry",
                        tk_chemistry_name(condition->chemistry)));
    add_options(data, &condition->settings);
    if (condition->charge_percent == TK_CHARGE_UNKNOWN)
        json_object_del(data, "charge_percent");
    if (condition->days_left == TK_DAYS_UNKNOWN)
        json_object_del(data, "days_left");
}

/* All that the script must give: the station's numbers, but with words and truth values for some, without
 * what does not apply or is unknown, and with the rest of the message. */
static json_t *expected_data(const tk_uplink *u, tk_numbers numbers)
{
    json_t *data = json_pack("{ss}", "kind", tk_uplink_kind_name(u->kind));
    for (const tk_number *n = numbers.at; n->name; n++)
        json_object_set_new(data, n->name,
                            n->value == floor(n->value) ? json_integer((json_int_t)n->value)
                                                        : json_real(n->value));
    switch (u->kind) {
    case TK_UPLINK_ALERT:
    case TK_UPLINK_DOUBT: complete_alert(data, &u->alert); break;
    case TK_UPLINK_STATUS:
        add(data, json_pack("{so ss}", "faults", fault_names(u->status.faults), "reset_reason",
                            tk_reset_reason_name(u->status.reset_reason)));
        break;
    case TK_UPLINK_RECEIPT:
        add(data, json_pack("{sb}", "accepted", u->receipt.accepted));
        if (u->receipt.has_options)
            add_options(data, &u->receipt.settings);
        break;
    case TK_UPLINK_LINK_TEST: break;
    case TK_UPLINK_VISIT_END:
        add(data, json_pack("{sb}", "age_is_minimum", u->visit_end.age_is_minimum));
        break;
    case TK_UPLINK_PICTURE:
        json_object_del(data, "bytes");
        add(data, json_pack("{si}", "size", u->picture.size));
        break;
    case TK_UPLINK_CONDITION: complete_condition(data, &u->condition); break;
    }
    return data;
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
        json_t *wanted =
            expected == TK_MESSAGE_OK ? expected_data(&uplink, tk_payload_numbers(bytes[i], sizes[i])) : NULL;
        TK_CHECK(wanted ? json_equal(data, wanted) : !data, "case %d: %s, not %s", i,
                 json_dumps(data, JSON_SORT_KEYS), json_dumps(wanted, JSON_SORT_KEYS));
        json_decref(wanted);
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
