/* The camera's power and its I2C port. */
#include "common/bytes.h"
#include "sim/devices/lepton.h"

#include <string.h>

enum { COMMAND_US = 1000, BAD_RANGE = -3, BAD_SIZE = -6, UNKNOWN_FUNCTION = -7 };
enum { FIRST_CORRECTION_US = 3000000 }; /* Sagadin's camera made none in its first 2.86 s */

void tk_lepton_model_correct(tk_lepton_model *lepton, uint64_t start_us)
{
    if (lepton->fault == TK_CAMERA_FROSTY)
        return;
    lepton->corrections++;
    lepton->live.correction_start_us = start_us;
    lepton->live.correction_end_us = start_us + TK_SHUTTER_US;
    tk_meter_add(lepton->bench->meter, TK_LOAD_SHUTTER, start_us, TK_SHUTTER_US);
}

void tk_lepton_model_work(tk_lepton_model *lepton, uint64_t now_us)
{
    uint64_t due_us =
        lepton->live.on_us + (lepton->setup.corrects_at_start ? lepton->setup.ready_us : FIRST_CORRECTION_US);
    if (lepton->live.on && now_us >= due_us && !lepton->live.correction_end_us &&
        (lepton->setup.corrects_at_start || !lepton->live.manual))
        tk_lepton_model_correct(lepton, due_us);
}

void tk_lepton_model_power(tk_lepton_model *lepton, uint64_t now_us, bool on)
{
    if (on == lepton->live.on)
        return;
    tk_lepton_model_work(lepton, now_us);
    memset(&lepton->live, 0, sizeof lepton->live);
    lepton->live.on = on;
    lepton->live.on_us = lepton->live.idle_since_us = now_us;
    lepton->live.footer = true;
    lepton->live.image = -1;
    lepton->power_ups += on;
}

static int8_t set_switch(tk_lepton_model *lepton, uint64_t now_us, bool *setting)
{
    if (lepton->live.length != 2)
        return BAD_SIZE;
    if (lepton->live.data[0] > 1 || lepton->live.data[1])
        return BAD_RANGE;
    if (*setting != lepton->live.data[0]) { /* a new format */
        lepton->live.in_step = false;
        lepton->live.idle_since_us = now_us;
        lepton->live.image = -1;
    }
    *setting = lepton->live.data[0];
    return 0;
}

static int8_t get_part_number(tk_lepton_model *lepton)
{
    const char *usual = lepton->setup.width > TK_VOSPI_PACKET_WORDS ? "500-0771-01" : "500-0763-01";
    char text[2 * TK_CCI_MOST_WORDS] = {0};
    strncpy(text, lepton->setup.part_number ? lepton->setup.part_number : usual, sizeof text - 1);
    for (int i = 0; i < TK_CCI_MOST_WORDS; i++)
        lepton->live.data[i] = (uint16_t)(text[2 * i] | text[2 * i + 1] << 8);
    return lepton->live.length == TK_CCI_MOST_WORDS ? 0 : BAD_SIZE;
}

/* The block's other words must come back as they were read. */
static int8_t exchange_mode(tk_lepton_model *lepton, bool sets)
{
    const uint16_t block[TK_CCI_MOST_WORDS] = {
        !lepton->live.manual, [4] = 1, [10] = 0xbf20, 2, [13] = 150, 52};
    if (lepton->live.length != TK_CCI_MOST_WORDS)
        return BAD_SIZE;
    if (!sets)
        memcpy(lepton->live.data, block, sizeof block);
    else if (lepton->live.data[0] > 1 ||
             memcmp(lepton->live.data + 1, block + 1, sizeof block - sizeof *block) != 0)
        return BAD_RANGE;
    lepton->live.manual = !lepton->live.data[0];
    return 0;
}

static int8_t run(tk_lepton_model *lepton, uint64_t now_us, uint16_t command)
{
    tk_lepton_model_work(lepton, now_us);
    switch (command) {
    case TK_CCI_GET_FFC_MODE: return exchange_mode(lepton, false);
    case TK_CCI_SET_FFC_MODE: return exchange_mode(lepton, true);
    case TK_CCI_SET_AGC: return set_switch(lepton, now_us, &lepton->live.agc);
    case TK_CCI_SET_TELEMETRY: return set_switch(lepton, now_us, &lepton->live.telemetry);
    case TK_CCI_SET_TELEMETRY_PLACE: return set_switch(lepton, now_us, &lepton->live.footer);
    case TK_CCI_GET_PART_NUMBER: return get_part_number(lepton);
    case TK_CCI_RUN_FFC: tk_lepton_model_correct(lepton, now_us); return 0;
    case TK_CCI_GET_FFC_STATUS:
        lepton->live.data[0] =
            now_us < lepton->live.correction_end_us || now_us < lepton->live.on_us + lepton->setup.ready_us;
        lepton->live.data[1] = 0;
        return lepton->live.length == 2 ? 0 : BAD_SIZE;
    default: return UNKNOWN_FUNCTION;
    }
}

static void lock(tk_lepton_model *lepton, uint64_t now_us, const char *why)
{
    lepton->live.locked = true;
    tk_bench_violate(lepton->bench, now_us, why);
}

static bool answers(tk_lepton_model *lepton, uint64_t now_us)
{
    if (lepton->live.on && now_us < lepton->live.on_us + TK_CCI_QUIET_US)
        lock(lepton, now_us, "I2C traffic in the camera's first 950 ms");
    return lepton->live.on && !lepton->live.locked && lepton->fault != TK_CAMERA_SILENT;
}

static uint16_t status(const tk_lepton_model *lepton, uint64_t now_us)
{
    if (now_us < lepton->live.on_us + lepton->setup.boot_us)
        return TK_CCI_BOOT_MODE;
    return (uint16_t)((uint8_t)lepton->live.result << 8 | TK_CCI_BOOTED | TK_CCI_BOOT_MODE |
                      (now_us < lepton->live.busy_until_us ? TK_CCI_BUSY : 0));
}

static uint16_t *pointed_register(tk_lepton_model *lepton)
{
    int at = (lepton->live.pointer - TK_CCI_DATA) / 2;
    if (lepton->live.pointer == TK_CCI_LENGTH)
        return &lepton->live.length;
    return lepton->live.pointer >= TK_CCI_DATA && at < TK_CCI_MOST_WORDS ? &lepton->live.data[at] : NULL;
}

bool tk_lepton_model_i2c_write(tk_lepton_model *lepton, uint64_t now_us, const uint8_t *bytes, size_t size)
{
    if (!answers(lepton, now_us) || size < 2 || size % 2)
        return false;
    lepton->live.pointer = tk_big_endian_get(bytes, 2);
    for (size_t at = 2; at < size; at += 2, lepton->live.pointer += 2) {
        uint16_t word = tk_big_endian_get(bytes + at, 2), *target = pointed_register(lepton);
        if ((status(lepton, now_us) & (TK_CCI_BOOTED | TK_CCI_BUSY)) != TK_CCI_BOOTED) {
            lock(lepton, now_us, "a write to a camera that is booting or busy");
        } else if (lepton->live.pointer == TK_CCI_COMMAND) {
            lepton->live.result = run(lepton, now_us, word);
            lepton->live.busy_until_us = now_us + COMMAND_US;
        } else if (target) {
            *target = word;
        }
    }
    return true;
}

bool tk_lepton_model_i2c_read(tk_lepton_model *lepton, uint64_t now_us, uint8_t *bytes, size_t size)
{
    if (!answers(lepton, now_us) || size % 2)
        return false;
    for (size_t at = 0; at < size; at += 2, lepton->live.pointer += 2) {
        const uint16_t *source = pointed_register(lepton);
        tk_big_endian_put(bytes + at, 2,
                          lepton->live.pointer == TK_CCI_STATUS ? status(lepton, now_us)
                          : source                              ? *source
                                                                : 0);
    }
    return true;
}
