/* The LR1110's pins and SPI handshake. */
#include "common/bytes.h"
#include "common/crc.h"
#include "node/drivers/modem_e_protocol.h"
#include "sim/devices/modem.h"

#include <string.h>

enum { WAKE_US = 700, WORK_US = 500, SETTLE_US = 3000 };

#define DAMAGE_CHANCE 0.03f

static void enter(tk_modem_e_model *modem, int phase, uint64_t end_us)
{
    modem->live.phase = phase;
    modem->live.phase_end_us = end_us;
}

static void advance(tk_modem_e_model *modem, uint64_t now_us)
{
    tk_modem_e_model_work(modem, now_us);
    if (now_us < modem->live.phase_end_us)
        return;
    if (modem->live.phase == TK_MODEM_E_BOOTING)
        tk_modem_e_model_raise(modem, TK_MODEM_E_EVENT_RESET, (uint8_t[]){0, 1}, 2);
    enter(modem,
          modem->live.phase == TK_MODEM_E_WAKING    ? TK_MODEM_E_LISTENING
          : modem->live.phase == TK_MODEM_E_WORKING ? TK_MODEM_E_REPLYING
                                                    : TK_MODEM_E_ASLEEP,
          TK_NEVER);
}

bool tk_modem_e_model_busy(tk_modem_e_model *modem, uint64_t now_us)
{
    advance(modem, now_us);
    int phase = modem->live.phase;
    return modem->fault == TK_MODEM_DEAD || phase == TK_MODEM_E_ASLEEP || phase == TK_MODEM_E_WAKING ||
           phase == TK_MODEM_E_REPLYING;
}

bool tk_modem_e_model_event(tk_modem_e_model *modem, uint64_t now_us)
{
    advance(modem, now_us);
    return modem->fault != TK_MODEM_DEAD && modem->live.event_count;
}

uint64_t tk_modem_e_model_next(const tk_modem_e_model *modem)
{
    return modem->live.phase == TK_MODEM_E_BOOTING ? modem->live.phase_end_us
           : modem->live.mac.busy                  ? modem->live.mac.outcome.end_us
           : modem->live.rejoin_us                 ? modem->live.rejoin_us
                                                   : TK_NEVER;
}

static void take_command(tk_modem_e_model *modem, uint64_t now_us)
{
    tk_bench *bench = modem->air->bench;
    uint8_t *frame = modem->live.frame, reply[TK_MODEM_E_FRAME_BYTES] = {TK_MODEM_E_BAD_FRAME};
    size_t size = modem->live.frame_at, reply_size = 1;
    bool whole = size >= 3 && tk_crc8(TK_CRC8_START, frame, size - 1) == frame[size - 1];
    float chance = modem->fault == TK_MODEM_NOISY ? DAMAGE_CHANCE : 0;
    if (!whole)
        tk_bench_violate(bench, now_us, "a modem command with a wrong CRC");
    else if (!tk_bench_damage(bench, chance, frame, (int)size))
        reply_size = tk_modem_e_model_run(modem, now_us, frame, size - 1, reply);
    reply[reply_size] = tk_crc8(TK_CRC8_START, reply, reply_size);
    modem->live.frame_is_valid = !tk_bench_damage(bench, chance, reply, (int)reply_size + 1);
    memcpy(frame, reply, modem->live.frame_size = reply_size + 1);
    enter(modem, TK_MODEM_E_WORKING, now_us + WORK_US);
}

void tk_modem_e_model_select(tk_modem_e_model *modem, uint64_t now_us, bool selected)
{
    bool changed = selected != modem->selected;
    modem->selected = selected;
    if (changed && modem->firmware == TK_LR1110_TRANSCEIVER)
        modem->live.frame_at = 0;
    if (!changed || modem->fault == TK_MODEM_DEAD || modem->live.phase == TK_MODEM_E_BOOTING)
        return;
    advance(modem, now_us);
    int phase = modem->live.phase;
    if (selected) {
        modem->live.frame_at = 0;
        if (phase == TK_MODEM_E_ASLEEP)
            enter(modem, TK_MODEM_E_WAKING, now_us + WAKE_US);
        else if (phase != TK_MODEM_E_LISTENING && phase != TK_MODEM_E_REPLYING)
            tk_bench_violate(modem->air->bench, now_us, "the modem was selected without waiting for BUSY");
    } else if (phase == TK_MODEM_E_LISTENING && modem->live.frame_at) {
        take_command(modem, now_us);
    } else if (phase == TK_MODEM_E_REPLYING) {
        if (modem->live.frame_is_valid && modem->live.frame_at != modem->live.frame_size)
            tk_bench_violate(modem->air->bench, now_us, "a modem reply read with the wrong length");
        enter(modem, TK_MODEM_E_SETTLING, now_us + SETTLE_US);
    }
}

/* It knows one command, whose reply comes in the next frame. */
static uint8_t exchange_as_transceiver(tk_modem_e_model *modem, uint8_t byte)
{
    static const uint8_t version[] = {0x06, 0x22, TK_TRANSCEIVER_TYPE, 0x03, 0x07};
    size_t at = modem->live.frame_at++;
    if (at == 0)
        modem->live.frame_is_valid = tk_big_endian_get(modem->live.frame, 2) == TK_TRANSCEIVER_GET_VERSION;
    modem->live.frame[at] = byte;
    return modem->live.frame_is_valid && at < sizeof version ? version[at] : 0;
}

uint8_t tk_modem_e_model_exchange(tk_modem_e_model *modem, uint8_t byte)
{
    size_t at = modem->live.frame_at;
    if (!modem->selected || modem->fault == TK_MODEM_DEAD || at == sizeof modem->live.frame)
        return 0;
    if (modem->firmware == TK_LR1110_TRANSCEIVER)
        return exchange_as_transceiver(modem, byte);
    if (modem->live.phase == TK_MODEM_E_LISTENING)
        modem->live.frame[modem->live.frame_at++] = byte;
    else if (modem->live.phase == TK_MODEM_E_REPLYING && modem->live.frame_at++ < modem->live.frame_size)
        return modem->live.frame[at];
    return 0;
}
