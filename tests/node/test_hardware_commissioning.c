/* The self-test, and `tusker node` against a simulated node. */
#include "cable.h"

#include "base/table/table.h"
#include "data/image.h"
#include "node/boards/nrf52840/wiring.h"
#include "node/boards/stm32f767/wiring.h"

static const tk_build wirings[BUILD_COUNT] = {
    [ONE_CHIP] = TK_BUILD_SHIELD, [ONE_CHIP_RAK3172] = TK_BUILD_RAK3172, [TWO_CHIP] = TK_BUILD_TWO_CHIP};

static int count_of(const char *text, const char *part)
{
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Somebody waves at the PIR every few seconds. */
static void open_on_bench(rig *r, rig_build build)
{
    rig_open(r, build);
    for (int i = 0; i < 100; i++)
        rig_trigger(r, TK_SECONDS(30 + 7 * i), TK_SUBJECT_HUMAN);
    rig_run(r, TK_SECONDS(25));
}

static void assert_cut_is_named(rig_build build, const tk_wiring_row *row, tk_pin_namer name_pin)
{
    rig r;
    open_on_bench(&r, build);
    assert_contains(tk_sim_type(r.sim, "SET SIREN 10"), "\nOK");
    r.sim->cut_wires = 1u << row->pin;
    const char *report = tk_sim_type(r.sim, "SELFTEST 10");
    tk_line wire = {0};
    tk_line_add(&wire, "CHECK ");
    tk_wiring_name_wire(row, name_pin, &wire);
    /* A shield is plugged in and has no resistors, so not all of its wires can be told apart. */
    int most = strstr(row->part, "shield") ? 2 : 1;
    TK_CHECK(strstr(report, wire.text) && count_of(report, "FAIL") == 1 && count_of(report, "CHECK") <= most,
             "build %d, %s:\n%s", build, wire.text, report);
    rig_close(&r);
}

static void with_each_wire_cut_in_turn_the_self_test_names_it(void **state)
{
    (void)state;
    int cuts = 0;
    for (int build = 0; build < BUILD_COUNT; build++)
        for (const tk_wiring_row *row = tk_nrf52840_wiring; row->builds; row++)
            if (row->part && row->builds & wirings[build] && ++cuts)
                assert_cut_is_named(build, row, tk_nrf52840_name_pin);
    for (const tk_wiring_row *row = tk_stm32f767_wiring; row->builds; row++)
        if (row->part && ++cuts)
            assert_cut_is_named(TWO_CHIP, row, tk_stm32f767_name_pin);
    assert_int_equal(cuts, 47);
}

static void a_whole_node_passes_and_tells_what_its_camera_did(void **state)
{
    (void)state;
    for (int run = 0; run < 2 * BUILD_COUNT; run++) {
        rig r;
        open_on_bench(&r, run / 2);
        bool corrects = r.sim->lepton.setup.corrects_at_start = run % 2;
        const char *report = tk_sim_type(r.sim, "SELFTEST 10"), *start = strstr(report, "first frame ");
        TK_CHECK(!strstr(report, "FAIL") && start && !r.sim->pins[TK_PIN_SIREN], "%s", report);
        assert_in_range(strtol(start + strlen("first frame "), NULL, 10), 1200 + corrects * 1000,
                        1500 + corrects * 1000);
        assert_contains(report, corrects ? "closed it by itself before the first frame" : "left it open");
        assert_contains(report, "PASS shutter");
        assert_contains(report, run / 2 == TWO_CHIP ? "100 per cent of the 10800000 modelled"
                                                    : "100 per cent of the 16000000 modelled");
        assert_contains(report, "PASS pir");
        assert_int_equal(rig_run(&r, TK_HOURS(1)).faults_reported & ~TK_FAULT_PIR, 0);
        rig_close(&r);
    }
}

static void the_test_command_writes_a_report_and_tries_the_network(void **state)
{
    (void)state;
    rig r;
    open_on_bench(&r, ONE_CHIP_RAK3172);
    const char *path = tk_test_scratch("report.txt");
    assert_run(&r, 0, "PASS network", "tusker node test $PORT -o %s", path);
    assert_run(&r, 0, "PASS modem: RUI_4.2.0_RAK3172-E, LoRaWAN 1.0.4", "cat %s", path);
    assert_run(&r, 0, "siren 30 s", "tusker node type $PORT 'set siren 30' && tusker node type $PORT status");
    assert_run(&r, 1, "from 1 to 5", "tusker node type $PORT 'SET FRAMES 9'");
    r.sim->cut_wires = TK_PINS(CAMERA_MISO);
    tk_sim_press_button(r.sim);
    assert_run(&r, 1, "CHECK P1.12 (D10) to Lepton breakout MISO",
               "tusker node test $PORT --wait 0 --no-link -o %s", path);
    rig_close(&r);
}

static void open_new_node(rig *r)
{
    rig_open(r, ONE_CHIP_RAK3172);
    r->sim = tk_sim_make(&r->pool, &r->setup);
    rig_run(r, TK_SECONDS(5));
}

static tk_table read_list(const char *site, const char *file, const char *third, const char *fourth)
{
    const tk_column columns[] = {{"eui|dev_eui", true}, {"name", true}, {third, true}, {fourth, true}};
    tk_table table;
    tk_error error;
    TK_CHECK(tk_table_read(&tk_test_pool, tk_pool_printf(&tk_test_pool, "%s/%s", site, file), columns,
                           TK_COUNT(columns), &table, &error),
             "%s", error.message);
    return table;
}

/* The network server gets the row, and the node must then be heard. */
static void assert_joins_with(rig *r, const tk_row *row)
{
    tk_air_identity *registered = &r->sim->air.registered;
    assert_int_equal(tk_text_hex(row->cells[0], registered->dev_eui, 8) +
                         tk_text_hex(row->cells[2], registered->join_eui, 8) +
                         tk_text_hex(row->cells[3], registered->app_key, 16),
                     32);
    assert_true(rig_run(r, r->sim->now_us + TK_HOURS(1)).uplinks_arrived > 0);
}

#define SETUP "tusker node setup $PORT --region in865 --site %s "

static void setup_gives_keys_and_writes_each_servers_rows(void **state)
{
    (void)state;
    const char *site = tk_test_scratch("valley"), *output;
    rig r;
    open_new_node(&r);
    assert_int_equal(cable_run(&r, &output,
                               SETUP "--name 'River; \"ford\"' --position -1.5,36.25 --chemistry li-socl2",
                               site),
                     0);
    tk_table things = read_list(site, "things-stack.csv", "join_eui", "app_key"),
             chirp = read_list(site, "chirpstack.csv", "join_eui", "nwk_key");
    tk_table nodes = read_list(site, "nodes.csv", "latitude", "longitude");
    for (int i = 0; i < 4; i++)
        assert_string_equal(things.rows[0].cells[i], chirp.rows[0].cells[i]);
    assert_true(things.separator == ';' && strstr(output, nodes.rows[0].cells[0]) &&
                !strstr(output, things.rows[0].cells[3]));
    assert_string_equal(nodes.rows[0].cells[1], "River; \"ford\"");
    assert_run(&r, 0, ",-1.500000,36.250000", "cat %s/nodes.csv", site);
    assert_run(&r, 0, ";IN_865_867;MAC_V1_0_4;", "cat %s/things-stack.csv", site);
    assert_run(&r, 0, "600\n600\n", "stat -c %%a %s/things-stack.csv %s/chirpstack.csv", site, site);
    assert_run(&r, 1, "already has keys", SETUP "--name Other", site);
    assert_contains(tk_sim_type(r.sim, "STATUS"), "Li-SOCl2");
    assert_joins_with(&r, &things.rows[0]);
    rig_close(&r);

    open_new_node(&r); /* a board that takes its place */
    assert_run(&r, 0, "keys that were listed", SETUP "--name 'river; \"FORD\"'", site);
    assert_joins_with(&r, &things.rows[0]);
    rig_close(&r);

    open_new_node(&r);
    r.sim->cut_wires = TK_PINS(MODEM_RX);
    assert_run(&r, 1, "RAK3172 is silent", SETUP "--name Second", site);
    r.sim->cut_wires = 0;
    r.sim->rak3172.version = "RUI_4.0.6_RAK3172-E";
    assert_run(&r, 0, "LoRaWAN 1.0.3", SETUP "--name Second", site);
    things = read_list(site, "things-stack.csv", "join_eui", "app_key");
    assert_int_equal(things.row_count, 2);
    assert_string_not_equal(things.rows[0].cells[3], things.rows[1].cells[3]);
    rig_close(&r);
}

static void setup_keeps_a_list_as_its_owner_saved_it(void **state)
{
    (void)state;
    const char *site = tk_test_scratch("theirs");
    rig r;
    open_new_node(&r);
    assert_run(&r, 0, "",
               "mkdir %s; printf 'Our nodes\\r\\nLon;Notes;Node name;Lat;Dev EUI\\r\\n93,4;by the well;Old "
               "well;26,6;74-75-73-6B-00-00-00-03' > %s/nodes.csv",
               site, site);
    assert_run(&r, 0, "Old well is 7475736B00000003", SETUP "--name 'Old well'", site);
    assert_run(&r, 1, "another EUI", SETUP "--name 'Old well' --dev-eui 0102030405060708", site);
    assert_run(&r, 0, "", SETUP "--name Gap --replace --dev-eui 0102030405060708 --position 26.5,93.5", site);
    assert_run(&r, 0,
               "Our nodes\r\nLon;Notes;Node name;Lat;Dev EUI\r\n93,4;by the well;Old "
               "well;26,6;74-75-73-6B-00-00-00-03\n93.500000;;Gap;26.500000;0102030405060708\n",
               "cat %s/nodes.csv", site);
    assert_run(&r, 2, "--position is", SETUP "--name A --position 93.4,266", site);
    assert_run(&r, 2, "never be charged", SETUP "--name A --chemistry Li-SOCl2 --solar", site);
    rig_close(&r);
}

static void the_view_and_the_frames_come_back_as_pictures(void **state)
{
    (void)state;
    for (int build = ONE_CHIP_RAK3172; build <= TWO_CHIP; build++) {
        rig r;
        rig_open(&r, build);
        rig_trigger(&r, TK_SECONDS(30), TK_SUBJECT_HUMAN);
        rig_trigger(&r, TK_SECONDS(70), TK_SUBJECT_ELEPHANT);
        rig_run(&r, TK_SECONDS(110));
        const char *folder = tk_test_scratch(build == TWO_CHIP ? "two" : "one"),
                   *path = tk_pool_printf(&r.pool, "%s.png", folder);
        assert_run(&r, 0, "", "tusker node view $PORT -o %s", path);
        tk_frame frame;
        tk_error error;
        TK_CHECK(tk_image_read(&r.pool, path, &frame, &error), "%s", error.message);
        assert_memory_equal(frame.pixels, r.sim->second_program.vision.picture.pixels,
                            (size_t)TK_PICTURE_WIDTH * TK_PICTURE_HEIGHT);

        int count;
        uint16_t visit = tk_alert_visit(&rig_arrived(&r, TK_UPLINK_ALERT, &count)->uplink.alert);
        const char *row = tk_pool_printf(&r.pool, "-elephant.png,7475736B00000001,%d,elephant,", visit);
        assert_run(&r, 0, row, "tusker frames $PORT -o %s; cat %s/frames.csv", folder, folder);
        assert_run(&r, 0, "rows 3", "tusker frames $PORT -o %s; echo rows $(wc -l < %s/frames.csv)", folder,
                   folder);
        rig_close(&r);
    }
}

static void the_manuals_diagrams_are_those_of_the_firmwares_table(void **state)
{
    (void)state;
    static const char *const builds[] = {"one-chip-rak3172", "one-chip", "two-chip"};
    for (int i = 0; i < TK_COUNT(builds); i++) {
        const char *path = tk_test_scratch("wiring.svg"), *output;
        TK_CHECK(tk_test_shell(&output,
                               "tusker node wiring %s -o %s && cmp %s \"$TUSKER_SOURCE/docs/wiring-%s.svg\"",
                               builds[i], path, path, builds[i]) == 0,
                 "%srun: tusker node wiring %s -o docs/wiring-%s.svg", output, builds[i], builds[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_each_wire_cut_in_turn_the_self_test_names_it),
        cmocka_unit_test(a_whole_node_passes_and_tells_what_its_camera_did),
        cmocka_unit_test(the_test_command_writes_a_report_and_tries_the_network),
        cmocka_unit_test(setup_gives_keys_and_writes_each_servers_rows),
        cmocka_unit_test(setup_keeps_a_list_as_its_owner_saved_it),
        cmocka_unit_test(the_view_and_the_frames_come_back_as_pictures),
        cmocka_unit_test(the_manuals_diagrams_are_those_of_the_firmwares_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
