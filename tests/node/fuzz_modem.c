/* Either modem's driver under the radio's logic, from any phase. */
#include "fuzzed_board.h"
#include "node/core/radio.h"

static void ignore(void *context, tk_line *line)
{
    (void)context, (void)line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fuzzed_board fuzzed;
    static tk_state state;
    static tk_battery battery;
    static tk_radio radio;
    fuzzed_board_open(&fuzzed, data, size);
    tk_state_load(&state, &fuzzed.board);
    uint8_t choice = fuzzed_byte(&fuzzed), sightings = fuzzed_byte(&fuzzed);
    state.saved.network.has_keys = state.saved.network.has_region = true;
    state.saved.network.region = (choice >> 4) % TK_REGION_COUNT;
    state.saved.airtime.fair_use = sightings & 1;
    tk_battery_init(&battery, &state, 0);
    tk_radio_init(&radio, &battery, choice & 1 ? &tk_rak3172 : &tk_modem_e, (tk_reply){NULL, ignore});
    radio.phase = choice >> 1 & 3;
    radio.link_test_due = choice & 8;
    radio.wait_until_s = radio.phase == TK_RADIO_JOINING ? 60 : 0;
    for (int steps = 0; steps < 40 && fuzzed.size; steps++) {
        if (sightings >> steps % 8 & 1)
            tk_alerts_add(&radio.alerts, &(tk_look){TK_SEEN_ELEPHANT, 0, 200, 1, 1},
                          !radio.alerts.sightings || steps % 3 == 0, tk_state_now(&state));
        uint64_t start_us = fuzzed.now_us;
        tk_radio_serve(&radio);
        assert(fuzzed.now_us - start_us < TK_SECONDS(TK_WATCHDOG_S));
        assert(state.saved.queued <= TK_QUEUE_LENGTH);
        assert(state.saved.airtime.all.full_at_s <= tk_state_now(&state) + 3600 / 2 + 120);
        fuzzed.now_us += TK_SECONDS(steps % 4 == 3 ? 700 : 1);
    }
    return 0;
}
