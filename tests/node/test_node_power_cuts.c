#include "rig.h"

enum { FORMAT = 0x54535401, RECORD_WORDS = 250 };

/* False if the power failed. */
static bool append(tk_sim *sim, tk_ring *ring, uint32_t value)
{
    uint32_t record[RECORD_WORDS];
    for (int i = 0; i < RECORD_WORDS; i++)
        record[i] = value;
    if (setjmp(sim->reset))
        return false;
    sim->fed_us = sim->now_us;
    assert_true(tk_ring_append(ring, record));
    return true;
}

static void a_ring_keeps_its_newest_record_through_repeated_cuts(void **state)
{
    (void)state;
    rig r;
    rig_open(&r, ONE_CHIP);
    tk_sim *sim = tk_sim_make(&r.pool, &r.setup);
    tk_random random = {3};
    uint32_t kept = 0, value = 0;
    for (int cut = 0; cut < 4000; cut++) {
        tk_ring ring;
        tk_ring_mount(&ring, &sim->first.board, TK_AREA_SCENERY, FORMAT, RECORD_WORDS * 4);
        const uint32_t *newest = tk_ring_newest(&ring);
        TK_CHECK(!kept || (newest && (newest[0] == kept || newest[0] == value) &&
                           newest[RECORD_WORDS - 1] == newest[0]),
                 "cut %d", cut);
        kept = newest ? newest[0] : 0;
        /* Half of the cuts fall at the start or the end of an append, where the erasures are. */
        int words = RECORD_WORDS + 3, whole = tk_random_below(&random, 3) * words;
        sim->first.flash.cut_countdown = 1 + whole + tk_random_below(&random, cut % 2 ? words : 2);
        while (append(sim, &ring, ++value))
            kept = value;
    }
    assert_int_equal(sim->bench.violations, 0);
    assert_true(sim->first.flash.erasures[TK_AREA_SCENERY] > 100);
    rig_close(&r);
}

/* Wherever the old record lies, it outlasts the writing of the first new one. */
static void a_ring_changes_its_format_through_any_cut(void **state)
{
    (void)state;
    static const tk_ring_format formats[] = {{FORMAT + 1, RECORD_WORDS * 4}, {FORMAT, 100 * 4}};
    for (uint32_t old = 1; old <= 120; old += 7) {
        rig r;
        rig_open(&r, ONE_CHIP);
        tk_sim *sim = tk_sim_make(&r.pool, &r.setup);
        tk_ring ring;
        tk_ring_mount(&ring, &sim->first.board, TK_AREA_SCENERY, FORMAT, formats[1].record_bytes);
        for (uint32_t value = 1; value <= old; value++)
            append(sim, &ring, value);
        uint32_t record[RECORD_WORDS] = {0};
        for (int cut = 1; record[0] != UINT16_MAX; cut += 20) {
            record[0] = 0;
            tk_ring_load(&ring, &sim->first.board, TK_AREA_SCENERY, formats, 2, record);
            TK_CHECK(record[0] == old || record[0] == UINT16_MAX, "record %u, cut %d", old, cut);
            sim->first.flash.cut_countdown = cut;
            append(sim, &ring, UINT16_MAX);
        }
        rig_close(&r);
    }
}

/* Gives the number of cuts tried. */
static int cut_at_every_write(rig_build build, bool on_second_chip, int stride)
{
    for (int cut = 1;; cut++) {
        rig r;
        rig_open(&r, build);
        r.setup.seed = (uint64_t)cut;
        rig_trigger(&r, MINUTES(2), TK_SUBJECT_ELEPHANT);
        rig_trigger(&r, MINUTES(3), TK_SUBJECT_ELEPHANT);
        rig_trouble(&r, TK_SIM_FAULT_COVERAGE, 1, MINUTES(1), TK_SECONDS(130));
        rig_run(&r, MINUTES(1));
        tk_flash_model *flash = on_second_chip ? &r.sim->second.flash : &r.sim->first.flash;
        flash->cut_countdown = (cut - 1) * stride + 1;
        tk_sim_type(r.sim, "SET HOLDOFF 120");
        tk_sim_run(r.sim, MINUTES(12));
        bool was_cut = r.sim->resets;
        flash->cut_countdown = 0;
        tk_outcome o = rig_run(&r, MINUTES(40));
        TK_CHECK(o.visits > 0 && o.visits_missing <= o.losses_reported && o.losses_reported <= 1,
                 "cut %d: %d visits, %d missing, %d reported", cut, o.visits, o.visits_missing,
                 o.losses_reported);
        tk_lorawan_settings network = r.sim->node.state.saved.network;
        assert_memory_equal(network.app_key, r.sim->air.registered.app_key, sizeof network.app_key);
        rig_close(&r);
        if (!was_cut)
            return cut;
    }
}

static void no_alert_is_lost_uncounted_whichever_write_is_cut(void **state)
{
    (void)state;
    int stride = SANITIZED ? 23 : 1;
    int first = cut_at_every_write(ONE_CHIP, false, stride),
        second = cut_at_every_write(TWO_CHIP, true, 13 * stride);
    print_message("cut %d and %d writes\n", first, second);
    assert_true(first * stride > 3000 && second * 13 * stride > 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ring_keeps_its_newest_record_through_repeated_cuts),
        cmocka_unit_test(a_ring_changes_its_format_through_any_cut),
        cmocka_unit_test(no_alert_is_lost_uncounted_whichever_write_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
