/* The drivers against what the parts' makers say. */
#include "rig.h"

#include "common/crc.h"
#include "node/boards/nrf52840/wiring.h"

static int count_frames(const rig *r, bool joins, int size)
{
    int count = 0;
    for (int i = 0; i < r->sim->transmission_count; i++)
        count +=
            r->sim->transmissions[i].is_join == joins && (joins || r->sim->transmissions[i].size == size);
    return count;
}

static void a_week_with_mac_commands_pending_has_no_needless_join(void **state)
{
    (void)state;
    static const tk_region regions[] = {TK_REGION_US915, TK_REGION_AU915, TK_REGION_AS923_1};
    enum { RAK3172, SHIELD, SHIELD_THAT_HIDES_ANSWERS, MODEMS, VISITS = 7 * 3 };
    for (int run = 0; run < TK_COUNT(regions) * MODEMS; run++) {
        rig r;
        rig_open(&r, run % MODEMS == RAK3172 ? ONE_CHIP_RAK3172 : ONE_CHIP);
        r.setup.region = regions[run / MODEMS];
        for (int i = 0; i < VISITS; i++)
            rig_trigger(&r, TK_HOURS(8 * i + 1), TK_SUBJECT_ELEPHANT);
        rig_run(&r, 1);
        r.sim->modem_e.hides_answers = run % MODEMS == SHIELD_THAT_HIDES_ANSWERS;
        tk_outcome outcome = rig_run(&r, TK_HOURS(7 * 24));
        TK_CHECK(count_frames(&r, true, 0) == 1, "run %d: %d joins", run, count_frames(&r, true, 0));
        TK_CHECK(count_frames(&r, false, 0) >= 3, "run %d: MAC answers were never in the way", run);
        TK_CHECK(outcome.visits == VISITS && !outcome.visits_missing && !outcome.faults_reported,
                 "run %d: %d visits, %d missing, faults %x", run, outcome.visits, outcome.visits_missing,
                 outcome.faults_reported);
        TK_CHECK(tk_outcome_delay_s(&outcome, 1) < 7, "run %d: an alert took %.1f s", run,
                 tk_outcome_delay_s(&outcome, 1));
        rig_close(&r);
    }
}

static void every_payload_that_a_region_allows_fits_its_dwell_time(void **state)
{
    (void)state;
    assert_int_equal(tk_most_payload(TK_REGION_US915, 10), 11);
    assert_int_equal(tk_most_payload(TK_REGION_AS923_1, 9), 53);
    assert_int_equal(tk_most_payload(TK_REGION_IN865, 10), 51);
    for (int spreading = TK_FASTEST_SPREADING; spreading <= 10; spreading++)
        assert_true(tk_airtime_us(spreading, tk_most_payload(TK_REGION_US915, spreading)) <= 400000);
}

/* A modem on the board of a node that is not running. */
typedef struct {
    rig rig;
    tk_lorawan_settings network;
    tk_modem modem;
} bench;

static tk_sim *open_bench(bench *b, rig_build build)
{
    rig_open(&b->rig, build);
    tk_sim *sim = b->rig.sim = tk_sim_make(&b->rig.pool, &b->rig.setup);
    const tk_air_identity *identity = &sim->air.registered;
    b->network = (tk_lorawan_settings){.has_keys = true, true, TK_REGION_IN865, TK_FASTEST_SPREADING};
    memcpy(b->network.dev_eui, identity->dev_eui, sizeof identity->dev_eui);
    memcpy(b->network.join_eui, identity->join_eui, sizeof identity->join_eui);
    memcpy(b->network.app_key, identity->app_key, sizeof identity->app_key);
    b->modem = (tk_modem){&sim->first.board, &b->network};
    return sim;
}

static tk_modem_news await_news(bench *b, const tk_modem_driver *driver, tk_modem_news at_once)
{
    assert_int_equal(at_once, TK_MODEM_NOTHING);
    tk_board_wait(b->modem.board, TK_SECONDS(10));
    tk_modem_downlink downlink;
    tk_modem_news news = driver->poll(&b->modem, &downlink);
    driver->rest(&b->modem);
    return news;
}

static void both_modems_wake_for_a_join_and_send_their_longest_frame(void **state)
{
    (void)state;
    for (int build = ONE_CHIP; build <= ONE_CHIP_RAK3172; build++) {
        const tk_modem_driver *driver = build == ONE_CHIP ? &tk_modem_e : &tk_rak3172;
        bench b;
        tk_sim *sim = open_bench(&b, build);
        assert_true(driver->start(&b.modem));
        driver->rest(&b.modem);
        tk_board_wait(b.modem.board, TK_SECONDS(20));
        assert_int_equal(await_news(&b, driver, driver->join(&b.modem)), TK_MODEM_JOINED);
        uint8_t bytes[TK_MODEM_MOST_BYTES] = {[TK_MODEM_MOST_BYTES - 1] = 0x5a};
        assert_int_equal(driver->room(&b.modem), sizeof bytes);
        assert_int_equal(await_news(&b, driver, driver->send(&b.modem, bytes, sizeof bytes, false)),
                         TK_MODEM_SENT);
        assert_memory_equal(sim->transmissions[1].bytes, bytes, sizeof bytes);
        assert_int_equal(sim->bench.violations, 0);
        rig_close(&b.rig);
    }
}

static void a_rak3172_changes_mode_only_once_and_tells_its_lorawan_version(void **state)
{
    (void)state;
    bench b;
    tk_rak3172_model *model = &open_bench(&b, ONE_CHIP_RAK3172)->rak3172;
    assert_true(tk_rak3172.start(&b.modem));
    assert_int_equal(model->starts, 2);
    assert_string_equal(b.modem.lorawan, "1.0.4");
    model->version = "RUI_4.1.1_RAK3172-E";
    assert_true(tk_rak3172.start(&b.modem));
    assert_int_equal(model->starts, 3);
    assert_string_equal(b.modem.lorawan, "1.0.3");
    assert_string_equal(b.modem.firmware, model->version);
    assert_null(b.modem.problem);
    model->before_rui3 = true;
    assert_false(tk_rak3172.start(&b.modem));
    assert_contains(b.modem.problem, "load RUI3");
    rig_close(&b.rig);
}

static void an_lr1110_with_the_wrong_firmware_says_so(void **state)
{
    (void)state;
    bench b;
    tk_modem_e_model *model = &open_bench(&b, ONE_CHIP)->modem_e;
    model->firmware = TK_LR1110_TRANSCEIVER;
    assert_false(tk_modem_e.start(&b.modem));
    assert_contains(b.modem.problem, "transceiver firmware");
    model->firmware = TK_LR1110_OLD_MODEM_E;
    assert_false(tk_modem_e.start(&b.modem));
    assert_contains(b.modem.problem, "lacks the region");
    b.network.region = TK_REGION_EU868;
    assert_true(tk_modem_e.start(&b.modem));
    assert_string_equal(b.modem.firmware, "Modem-E_1.0.7");
    assert_int_equal(b.rig.sim->bench.violations, 0);
    rig_close(&b.rig);
}

static void no_wire_of_a_shield_build_meets_the_shields_own_pins(void **state)
{
    (void)state;
    static const char *const taken[] = {"D3",  "D4",  "D5",  "D7", "D8", "D11", "D12",
                                        "D13", "D14", "D15", "A0", "A3", "A4",  "A5"};
    for (const tk_wiring_row *row = tk_nrf52840_wiring; row->builds; row++) {
        bool is_shields = row->part && strstr(row->part, "shield");
        for (int i = 0; i < TK_COUNT(taken) && row->builds & TK_SHIELD_BUILDS && !is_shields; i++)
            assert_string_not_equal(row->label, taken[i]);
        for (const tk_wiring_row *other = row + 1; other->builds; other++)
            assert_false(row->builds & other->builds &&
                         (row->number == other->number || row->pin == other->pin));
    }
}

static tk_lepton lepton;

static tk_lepton_result start_camera(tk_sim *sim)
{
    const tk_board *board = &sim->first.board;
    tk_board_set(board, TK_PIN_CAMERA_POWER, false);
    tk_board_set(board, TK_PIN_CAMERA_POWER, true);
    tk_lepton_result result = tk_lepton_start(&lepton, board, (int64_t)tk_board_now(board));
    return result == TK_LEPTON_OK ? tk_lepton_capture(&lepton) : result;
}

static void the_shutter_closes_only_on_request_and_costs_what_flir_says(void **state)
{
    (void)state;
    bench b;
    tk_sim *sim = open_bench(&b, ONE_CHIP);
    sim->lepton.setup.pattern_centikelvin = 100;
    assert_int_equal(start_camera(sim), TK_LEPTON_OK);
    while (sim->now_us < TK_SECONDS(6))
        assert_int_equal(tk_lepton_capture(&lepton), TK_LEPTON_OK);
    assert_false(lepton.corrected || lepton.corrections || sim->lepton.corrections);
    assert_int_not_equal(lepton.pixels[80 * 60 - 1], lepton.pixels[80 * 60 - 2]);

    uint64_t asked_us = sim->now_us;
    assert_int_equal(tk_lepton_correct(&lepton), TK_LEPTON_OK);
    assert_true(sim->now_us - asked_us >= TK_SECONDS(1));
    assert_int_equal(tk_lepton_capture(&lepton), TK_LEPTON_OK);
    assert_true(lepton.corrected && lepton.corrections == 1);
    assert_int_equal(lepton.pixels[80 * 60 - 1], lepton.pixels[80 * 60 - 2]);
    assert_float_equal(tk_meter_millicoulombs(&sim->meter, TK_LOAD_SHUTTER), (800 - 160) / 3.3, 0.5);

    sim->lepton.setup.corrects_at_start = true;
    assert_int_equal(start_camera(sim), TK_LEPTON_OK);
    assert_true(lepton.corrected && lepton.corrections == 1);
    sim->lepton.fault = TK_CAMERA_FROSTY;
    assert_int_equal(start_camera(sim), TK_LEPTON_OK);
    assert_true(lepton.shutter_locked && !lepton.corrected && lepton.sensor_centikelvin < 26315);
    assert_int_equal(sim->bench.violations, 0);
    rig_close(&b.rig);
}

static void every_lepton_with_a_known_picture_is_taken(void **state)
{
    (void)state;
    bench b;
    tk_sim *sim = open_bench(&b, ONE_CHIP);
    sim->lepton.setup.width = 160;
    sim->lepton.setup.part_number = "500-0758-03";
    assert_int_equal(start_camera(sim), TK_LEPTON_OK);
    assert_string_equal(lepton.part, "3.1R");
    sim->lepton.setup.part_number = "500-1387-01";
    assert_int_equal(start_camera(sim), TK_LEPTON_OK);
    sim->lepton.setup.part_number = "500-9999-01";
    assert_int_equal(start_camera(sim), TK_LEPTON_UNKNOWN_PART);
    rig_close(&b.rig);
}

static void the_crc_of_firmware_is_that_of_zip_files(void **state)
{
    (void)state;
    assert_int_equal(tk_crc32((const uint8_t *)"123456789", 9), 0xcbf43926);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_week_with_mac_commands_pending_has_no_needless_join),
        cmocka_unit_test(every_payload_that_a_region_allows_fits_its_dwell_time),
        cmocka_unit_test(both_modems_wake_for_a_join_and_send_their_longest_frame),
        cmocka_unit_test(a_rak3172_changes_mode_only_once_and_tells_its_lorawan_version),
        cmocka_unit_test(an_lr1110_with_the_wrong_firmware_says_so),
        cmocka_unit_test(no_wire_of_a_shield_build_meets_the_shields_own_pins),
        cmocka_unit_test(the_shutter_closes_only_on_request_and_costs_what_flir_says),
        cmocka_unit_test(every_lepton_with_a_known_picture_is_taken),
        cmocka_unit_test(the_crc_of_firmware_is_that_of_zip_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
