/* tusker simulate --site, as an installer runs it. */
#include "base/numbers.h"
#include "tests/support/json.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#define SIMULATE "tusker simulate \"$TUSKER_SOURCE/models/elephant.tflite\" --inference-ms 100 "
#define VALLEY SIMULATE "--site \"$TUSKER_SOURCE/examples/valley\" "

static json_t *run_json(const char *command)
{
    return tk_test_json(tk_pool_printf(&tk_test_pool, "%s --json", command));
}

/* A copy of the demo's site, changed by a shell command. */
static const char *changed_demo(const char *change)
{
    static int count;
    const char *folder = tk_test_scratch(tk_pool_printf(&tk_test_pool, "site%d", count++));
    assert_int_equal(tk_test_shell(NULL, "cp -r \"$TUSKER_SOURCE/examples/demo\" %s && cd %s && %s", folder,
                                   folder, change),
                     0);
    return folder;
}

static void a_short_season_with_every_fault_meets_the_figures(void **state)
{
    (void)state;
    json_t *json = run_json(SANITIZED ? VALLEY "--nights 2 --herds 2 --events 2 --faults all"
                                      : VALLEY "--nights 12 --herds 2 --events 4 --faults all");
    print_message("%.0f of %.0f warnings and %.0f of %.0f all-clears in time, %.0f outages\n",
                  tk_test_json_number(json, "warned_in_time"), tk_test_json_number(json, "warnings_due"),
                  tk_test_json_number(json, "all_clears_in_time"),
                  tk_test_json_number(json, "all_clears_due"), tk_test_json_number(json, "outages_due"));
    assert_true(tk_test_json_number(json, "nodes") == 20 && tk_test_json_number(json, "gateways") == 2 &&
                tk_test_json_number(json, "people") == 200);
    assert_true(tk_test_json_number(json, "warnings_due") > 100 &&
                tk_test_json_number(json, "outages_due") > 0);
    assert_true(tk_test_json_number(json, "wrong_all_clears") == 0 &&
                tk_test_json_number(json, "unreported_outages") == 0);
    /* One visit is a hundredth of so short a run, so these are wider than a season's 99.5% and 95%. */
    assert_true(tk_test_json_number(json, "warned_in_time") >=
                0.985 * tk_test_json_number(json, "warnings_due"));
    assert_true(tk_test_json_number(json, "all_clears_in_time") >=
                0.9 * tk_test_json_number(json, "all_clears_due"));
    assert_true(tk_test_json_number(json, "picture_airtime_share") <= 1 / 3.0 &&
                tk_test_json_number(json, "most_pictures_ahead_of_an_alert") <= 1);
    json_decref(json);
}

static void a_seed_gives_the_same_nights_on_one_core_as_on_all(void **state)
{
    (void)state;
    const char *command = SIMULATE "--site \"$TUSKER_SOURCE/examples/demo\" --nights 2 --events 2 --faults "
                                   "radio,gateway,server,station,clock --timeline";
    const char *first, *second, *other;
    assert_int_equal(tk_test_shell(&first, "%s", command), 0);
    assert_int_equal(
        tk_test_shell(&second, "taskset -c $(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status) %s",
                      command),
        0);
    assert_int_equal(tk_test_shell(&other, "%s --seed 2", command), 0);
    assert_string_equal(first, second);
    assert_string_not_equal(first, other);
    assert_contains(first, "to West village: ");
}

static void nothing_leaves_whatever_the_configuration_says(void **state)
{
    (void)state;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    TK_CHECK(listener >= 0 && bind(listener, (struct sockaddr *)&address, size) == 0 &&
                 listen(listener, 8) == 0 && getsockname(listener, (struct sockaddr *)&address, &size) == 0,
             "cannot listen");
    const char *host = tk_pool_printf(&tk_test_pool, "127.0.0.1:%d", ntohs(address.sin_port)),
               *marker = tk_test_scratch("reached");
    const char *folder = changed_demo(tk_pool_printf(
        &tk_test_pool,
        "printf '[station]\\ndatabase = real.db\\n[mqtt]\\nserver = tts\\nurl = "
        "mqtt://%s\\n[heartbeat]\\nurl = http://%s\\n"
        "[influxdb]\\nurl = http://%s\\ndatabase = d\\n[channel web]\\ntype = webhook\\nurl = http://%s\\n"
        "[channel modem]\\ntype = program\\nprogram = /usr/bin/touch\\nargument = %s\\n' > station.conf && "
        "printf 'name,role,channel,address\\nA,villager,web,a\\nB,ranger,modem,+99900000001\\n' > "
        "contacts.csv",
        host, host, host, host, marker));
    json_t *json = run_json(tk_pool_printf(&tk_test_pool, SIMULATE "--site %s --events 2", folder));
    assert_true(tk_test_json_number(json, "warned_in_time") >= 2);
    json_decref(json);
    assert_true(accept(listener, NULL, NULL) < 0 && access(marker, F_OK) != 0);
    assert_int_equal(tk_test_shell(NULL, "test $(ls %s | wc -l) = 3", folder), 0);
    close(listener);
}

static void the_page_shows_who_would_be_missed_and_why(void **state)
{
    (void)state;
    const char *folder = changed_demo("printf 'Name;Lat;Lon\\nHill;26,6;93,6\\n' > gateways.csv && "
                                      "echo '<b>Far farm,villager,log,,en,26.7,93.4,1,no' >> contacts.csv");
    const char *page = tk_test_scratch("site.html"), *text;
    json_t *json = run_json(
        tk_pool_printf(&tk_test_pool, SIMULATE "--site %s --nights 2 --events 2 --report %s", folder, page));
    assert_true(tk_test_json_number(json, "warnings_due") > 0 &&
                tk_test_json_number(json, "warned_in_time") == 0);
    json_decref(json);
    assert_int_equal(tk_test_shell(&text, "cat %s", page), 0);
    assert_contains(text, "Far farm: no node is in range");
    assert_null(strstr(text, "<b>Far"));
    assert_contains(text, "Range office: no gateway is in reach of the node");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const struct {
        const char *change, *options, *message;
        int status;
    } cases[] = {
        {"rm nodes.csv", "", "nodes.csv", 1},
        {"sed -i 2,9d nodes.csv", "", "nodes.csv", 1},
        {"sed -i s/,log,/,pigeon,/ contacts.csv", "", "pigeon", 1},
        {"echo 'nonsense' >> station.conf", "", "station.conf: line", 1},
        {"printf 'name,lat,lon\\nA,126,93\\n' > gateways.csv", "", "gateways.csv: line 2", 1},
        {"printf 'id,lat,lon\\nA,26,93\\na,26,93\\n' > gateways.csv", "", "another gateway", 1},
        {"true", "--trace Nowhere", "no node \"Nowhere\"", 1},
        {"true", "--type 'SET FRAMES 99'", "refuses", 1},
        {"true", "--mqtt network.invalid", "sends nothing out", 2},
        {"true", "--nodes 3", "nodes.csv", 2},
    };
    const char *output;
    for (int i = 0; i < TK_COUNT(cases); i++) {
        int status =
            tk_test_shell(&output, SIMULATE "--site %s %s", changed_demo(cases[i].change), cases[i].options);
        TK_CHECK(status == cases[i].status, "%s: %d, %s", cases[i].change, status, output);
        assert_contains(output, cases[i].message);
    }
    assert_int_equal(tk_test_shell(&output, SIMULATE "--faults gateway"), 2);
    assert_contains(output, "needs --site");
}

static void a_plain_run_counts_every_elephant_and_times_alerts_until_they_arrive(void **state)
{
    (void)state;
    json_t *json = run_json(SIMULATE "--nodes 3 --herds 5 --events 2000");
    assert_true(tk_test_json_number(json, "elephants_shown") == 45 &&
                tk_test_json_number(json, "elephants_looked_at") >= 40);
    json_decref(json);
    json = run_json(SIMULATE "--nodes 3 --herds 5 --events 0 --spreading 12");
    assert_true(tk_test_json_number(json_object_get(json, "time_to_alert_s"), "fastest") >
                1.2 + 1.48); /* the camera, and the air */
    json_decref(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_season_with_every_fault_meets_the_figures),
        cmocka_unit_test(a_seed_gives_the_same_nights_on_one_core_as_on_all),
        cmocka_unit_test(nothing_leaves_whatever_the_configuration_says),
        cmocka_unit_test(the_page_shows_who_would_be_missed_and_why),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(a_plain_run_counts_every_elephant_and_times_alerts_until_they_arrive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
