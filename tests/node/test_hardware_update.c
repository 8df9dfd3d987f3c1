/* Updates of a simulated node. Its slots hold made-up firmware; test_node_renode runs the real one. */
#include "cable.h"

#include "node/core/update.h"
#include "node/host/upload.h"
#include "sim/board.h"
#include "sim/slots.h"

enum { FIRST_ADDRESS = 0x2000, SLOT_BYTES = 0x3000, SMALL = 800, LARGE = 9000 };
#define BUILD "one-chip-rak3172"

static uint8_t *make_firmware(rig *r, const char *build, int version, int slot, uint32_t bytes)
{
    uint8_t *firmware = tk_pool_alloc(&r->pool, bytes, 1);
    tk_random random = {(uint64_t)version};
    for (uint32_t i = TK_FIRMWARE_HEADER_BYTES; i < bytes; i++)
        firmware[i] = (uint8_t)tk_random_bits(&random);
    tk_firmware_header *header = (tk_firmware_header *)firmware;
    *header = (tk_firmware_header){TK_FIRMWARE_MAGIC, .rejected = TK_UNMARKED, bytes,
                                   FIRST_ADDRESS + (uint32_t)slot * SLOT_BYTES};
    snprintf(header->build, sizeof header->build, "%s", build);
    snprintf(header->version, sizeof header->version, "v%d", version);
    header->crc = tk_firmware_crc(firmware, bytes);
    return firmware;
}

/* It runs version 1, and has a setting, a frame and an alert that it could not send. */
static void open_node(rig *r, uint32_t firmware_bytes)
{
    rig_open(r, ONE_CHIP_RAK3172);
    rig_trouble(r, TK_SIM_FAULT_COVERAGE, TK_COVERAGE_NONE, 0, TK_HOURS(1));
    rig_trigger(r, TK_SECONDS(20), TK_SUBJECT_ELEPHANT);
    rig_run(r, TK_SECONDS(60));
    assert_contains(tk_sim_type(r->sim, "SET HOLDOFF 777"), "\nOK");
    tk_sim_flash_firmware(&r->sim->first, make_firmware(r, BUILD, 1, 0, firmware_bytes), SLOT_BYTES);
}

static void expect(rig *r, const char *line, const char *part)
{
    const char *reply = tk_sim_type(r->sim, line);
    assert_contains(reply, part);
}

static void assert_nothing_is_lost(rig *r)
{
    expect(r, "STATUS", "DevEUI 7475736B00000001");
    expect(r, "STATUS", "holdoff 777");
    expect(r, "FRAMES", "frame alerting 1 ");
    assert_true(rig_run(r, TK_HOURS(6)).visits == 1 &&
                !rig_run(r, TK_HOURS(6)).visits_missing); /* so its key works */
}

/* Gives the first answer that is not OK, or NULL. */
static const char *send_firmware(rig *r, const uint8_t *firmware)
{
    uint32_t bytes = ((const tk_firmware_header *)firmware)->bytes;
    for (uint32_t offset = 0;; offset += TK_UPDATE_PIECE_BYTES) {
        const char *reply = tk_sim_type(
            r->sim, offset < bytes ? tk_upload_command(&r->pool, firmware, bytes, offset) : "UPDATE START");
        if (!strstr(reply, "\nOK"))
            return reply;
        if (offset >= bytes)
            break;
    }
    tk_sim_run(r->sim, r->sim->now_us + TK_SECONDS(5));
    return NULL;
}

static const tk_slots *slots_of(const rig *r)
{
    return r->sim->first.board.slots;
}

static int running_version(const rig *r)
{
    assert_true(tk_slot_is_whole(slots_of(r), slots_of(r)->running));
    return tk_slot_header(slots_of(r), slots_of(r)->running)->version[1] - '0';
}

static bool update_to(rig *r, int version)
{
    return !send_firmware(r, make_firmware(r, BUILD, version, !slots_of(r)->running, SMALL)) &&
           running_version(r) == version && strstr(tk_sim_type(r->sim, "UPDATE KEEP"), "\nOK");
}

/* Through an update into each slot, and a return from the second. */
static void with_the_power_cut_at_every_flash_write_the_node_comes_back_with_its_keys(void **state)
{
    (void)state;
    int cuts = 0;
    for (bool was_cut = true; was_cut; cuts += SANITIZED ? 7 : 1) {
        rig r;
        open_node(&r, SMALL);
        tk_flash_model *flash = &r.sim->first.flash;
        flash->cut_countdown = cuts + 1;
        int proven = 1;
        while (proven < 3 && flash->cut_countdown > 0 && update_to(&r, proven + 1))
            proven++;
        if (flash->cut_countdown > 0)
            tk_sim_type(r.sim, "UPDATE BACK");
        was_cut = flash->cut_countdown <= 0;
        flash->cut_countdown = 0;
        rig_run(&r, r.sim->now_us + TK_SECONDS(TK_TRIAL_S + 200));
        TK_CHECK(abs(running_version(&r) - proven) <= 1 &&
                     tk_slot_state_of(slots_of(&r), slots_of(&r)->running) == TK_SLOT_PROVEN,
                 "cut %d: version %d runs after %d was proven", cuts, running_version(&r), proven);
        TK_CHECK(was_cut || running_version(&r) == 2, "version %d runs", running_version(&r));
        tk_sim_press_button(r.sim);
        rig_run(&r, r.sim->now_us + TK_SECONDS(1));
        TK_CHECK(update_to(&r, 9), "cut %d: the next update fails", cuts);
        assert_nothing_is_lost(&r);
        rig_close(&r);
    }
    print_message("%d cuts\n", cuts);
    assert_true(cuts > 2 * SMALL / 4);
}

static bool reports_failed_update(rig *r)
{
    int count;
    rig_run(r, r->sim->now_us + TK_HOURS(6));
    const rig_uplink *conditions = rig_arrived(r, TK_UPLINK_CONDITION, &count);
    assert_true(count > 0);
    tk_sim_press_button(r->sim);
    rig_run(r, r->sim->now_us + TK_SECONDS(1));
    return conditions[count - 1].uplink.condition.faults & TK_FAULT_UPDATE;
}

static void a_firmware_that_is_not_kept_gives_way_and_the_station_hears_of_it(void **state)
{
    (void)state;
    rig r;
    open_node(&r, SMALL);
    assert_null(send_firmware(&r, make_firmware(&r, BUILD, 2, 1, SMALL)));
    assert_int_equal(running_version(&r), 2);
    assert_contains(send_firmware(&r, make_firmware(&r, BUILD, 3, 0, SMALL)), "is on trial");
    assert_true(reports_failed_update(&r));
    assert_int_equal(running_version(&r), 1);
    expect(&r, "UPDATE BACK", "no earlier firmware");
    expect(&r, "UPDATE KEEP", "\nOK");
    assert_false(reports_failed_update(&r));
    rig_close(&r);
}

static void the_node_itself_refuses_what_it_cannot_run(void **state)
{
    (void)state;
    rig r;
    open_node(&r, SMALL);
    assert_contains(send_firmware(&r, make_firmware(&r, "one-chip", 2, 1, SMALL)), "another board");
    assert_contains(send_firmware(&r, make_firmware(&r, BUILD, 2, 0, SMALL)), "the other slot");
    assert_contains(send_firmware(&r, make_firmware(&r, BUILD, 2, 1, SLOT_BYTES + 4)), "too large");
    uint8_t *damaged = make_firmware(&r, BUILD, 2, 1, SMALL);
    damaged[SMALL - 1] ^= 1;
    assert_contains(send_firmware(&r, damaged), "is damaged");
    expect(&r, "UPDATE START", "no whole firmware");
    expect(&r, "PUT 176 00000000", "out of order");
    expect(&r, "PUT 0 00000000", "not a firmware");
    r.sim->first.flash.worn_out = true;
    assert_contains(send_firmware(&r, make_firmware(&r, BUILD, 2, 1, SMALL)), "does not keep");
    r.sim->first.flash.worn_out = false;
    assert_int_equal(running_version(&r), 1);

    assert_true(update_to(&r, 2));
    ((uint8_t *)slots_of(&r)->memory[1])[SMALL - 1] ^= 1; /* it rots */
    tk_sim_cut_power(r.sim);
    rig_run(&r, r.sim->now_us + TK_SECONDS(5));
    assert_int_equal(running_version(&r), 1);
    rig_close(&r);

    open_node(&r, SLOT_BYTES + 4);
    assert_contains(send_firmware(&r, make_firmware(&r, BUILD, 2, 1, SMALL)), "takes both slots");
    rig_close(&r);
}

static const char *write_update(rig *r, const char *build, int version)
{
    static uint8_t bytes[TK_SLOTS][LARGE];
    for (int slot = 0; slot < TK_SLOTS; slot++)
        memcpy(bytes[slot], make_firmware(r, build, version, slot, LARGE), LARGE);
    const char *path = tk_test_scratch(tk_pool_printf(&r->pool, "%s-%d.update", build, version));
    tk_error error;
    TK_CHECK(tk_file_write(path, bytes, sizeof bytes, &error), "%s", error.message);
    return path;
}

static void one_command_updates_a_node_and_another_takes_it_back(void **state)
{
    (void)state;
    rig r;
    open_node(&r, SMALL);
    const char *second = write_update(&r, BUILD, 2);
    assert_run(&r, 0, "proven itself", "tusker node update $PORT %s", second);
    assert_run(&r, 0, "already", "tusker node update $PORT %s", second);
    assert_run(&r, 0, "proven itself", "tusker node update $PORT %s", write_update(&r, BUILD, 3));
    assert_int_equal(running_version(&r), 3);
    assert_run(&r, 1, "but the update is for a one-chip", "tusker node update $PORT %s",
               write_update(&r, "one-chip", 4));
    assert_run(&r, 1, "cut short", "head -c 17000 %s > %s.cut; tusker node update $PORT %s.cut", second,
               second, second);
    assert_run(&r, 1, "is damaged",
               "printf xy | dd of=%s bs=1 seek=15000 conv=notrunc; tusker node update $PORT %s", second,
               second);
    assert_run(&r, 1, "not an .update file",
               "tusker node update $PORT \"$TUSKER_SOURCE/models/elephant.tflite\"");
    assert_run(&r, 0, "from before", "tusker node rollback $PORT");
    assert_int_equal(running_version(&r), 2);
    assert_run(&r, 1, "no earlier firmware", "tusker node rollback $PORT");
    tk_sim_cut_power(r.sim);
    rig_run(&r, r.sim->now_us + TK_SECONDS(5));
    assert_int_equal(running_version(&r), 2);
    assert_nothing_is_lost(&r);
    rig_close(&r);
}

/* Stands for a new firmware that has a camera's pin wrong. */
static void restart_without_video(void *context)
{
    tk_sim *sim = ((tk_sim_chip *)context)->sim;
    sim->cut_wires ^= TK_PINS(CAMERA_SCK);
    tk_sim_reset(sim, TK_RESET_REQUESTED);
}

static void an_update_that_breaks_a_part_is_taken_back(void **state)
{
    (void)state;
    rig r;
    open_node(&r, SMALL);
    r.sim->first.board.restart = restart_without_video;
    assert_run(&r, 1, "fails its self-test: camera", "tusker node update $PORT %s",
               write_update(&r, BUILD, 2));
    assert_int_equal(running_version(&r), 1);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_the_power_cut_at_every_flash_write_the_node_comes_back_with_its_keys),
        cmocka_unit_test(a_firmware_that_is_not_kept_gives_way_and_the_station_hears_of_it),
        cmocka_unit_test(the_node_itself_refuses_what_it_cannot_run),
        cmocka_unit_test(one_command_updates_a_node_and_another_takes_it_back),
        cmocka_unit_test(an_update_that_breaks_a_part_is_taken_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
