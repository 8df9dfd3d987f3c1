/* What Modem-E does with its commands, and the events that follow. */
#include "base/numbers.h"
#include "common/bytes.h"
#include "node/drivers/modem_e_protocol.h"
#include "sim/devices/modem.h"

#include <string.h>

enum {
    HAS_TCXO = 1,
    HAS_RF_SWITCH = 2,
    HAS_AMPLIFIERS = 4,
    HAS_ALL = 7,
    BOOT_US = 600000,
    REJOIN_US = 20000000,
    TIME_SYNC_EVENT = 0x0d
};

void tk_modem_e_model_reset(tk_modem_e_model *modem, uint64_t now_us, bool held)
{
    if (!held && !modem->in_reset)
        return;
    modem->in_reset = held;
    memset(&modem->live, 0, sizeof modem->live);
    modem->live.mac.identity.region = -1;
    modem->live.phase = TK_MODEM_E_BOOTING;
    modem->live.phase_end_us = held || modem->firmware == TK_LR1110_TRANSCEIVER ? TK_NEVER : now_us + BOOT_US;
}

void tk_modem_e_model_raise(tk_modem_e_model *modem, uint8_t type, const uint8_t *data, size_t size)
{
    if (modem->live.event_count == TK_MODEM_E_EVENTS)
        return;
    int at = modem->live.event_count++;
    modem->live.events[at].size = 2 + size;
    modem->live.events[at].bytes[0] = type;
    modem->live.events[at].bytes[1] = 0;
    if (size)
        memcpy(modem->live.events[at].bytes + 2, data, size);
}

static void begin_join(tk_modem_e_model *modem, uint64_t now_us)
{
    tk_mac_model *mac = &modem->live.mac;
    if (!modem->live.own_uplinks_off)
        tk_bench_violate(modem->air->bench, now_us, "the modem was left to send uplinks of its own");
    modem->live.rejoin_us = 0;
    tk_mac_model_join(mac, modem->air, now_us, tk_regions[mac->identity.region].slowest_spreading,
                      modem->live.board_settings == HAS_ALL);
}

static void end_uplink(tk_modem_e_model *modem)
{
    const tk_air_outcome *outcome = &modem->live.mac.outcome;
    if (tk_modem_strikes(modem->air, modem->fault, TK_MODEM_RESTARTING)) {
        uint64_t now_us = outcome->end_us;
        tk_modem_e_model_reset(modem, now_us, true);
        tk_modem_e_model_reset(modem, now_us, false);
    } else if (!tk_modem_strikes(modem->air, modem->fault, TK_MODEM_FORGETFUL)) {
        tk_modem_e_model_raise(modem, TK_MODEM_E_EVENT_TX_DONE, (uint8_t[]){1 + outcome->answered}, 1);
        uint8_t downlink[4 + TK_AIR_MOST_BYTES] = {(uint8_t)-40, 20, 0, TK_MESSAGE_PORT};
        memcpy(downlink + 4, outcome->downlink, outcome->downlink_size);
        if (outcome->downlink_size)
            tk_modem_e_model_raise(modem, TK_MODEM_E_EVENT_DOWNLINK, downlink, 4u + outcome->downlink_size);
    }
}

void tk_modem_e_model_work(tk_modem_e_model *modem, uint64_t now_us)
{
    tk_mac_model *mac = &modem->live.mac;
    if (modem->live.rejoin_us && now_us >= modem->live.rejoin_us)
        begin_join(modem, now_us);
    if (!mac->busy || now_us < mac->outcome.end_us)
        return;
    mac->busy = false;
    if (!mac->joining) {
        end_uplink(modem);
    } else if (mac->outcome.answered) {
        mac->joined = true;
        tk_modem_e_model_raise(modem, TIME_SYNC_EVENT, (uint8_t[]){0}, 1); /* one for the host to skip */
        tk_modem_e_model_raise(modem, TK_MODEM_E_EVENT_JOINED, NULL, 0);
    } else {
        modem->live.rejoin_us = modem->fault == TK_MODEM_DEAD ? 0 : now_us + REJOIN_US;
        tk_modem_e_model_raise(modem, TK_MODEM_E_EVENT_JOIN_FAILED, NULL, 0);
    }
}

static uint32_t firmware_of(const tk_modem_e_model *modem)
{
    return modem->firmware == TK_LR1110_OLD_MODEM_E ? 0x010007 : 0x010109;
}

static uint8_t set_region(tk_modem_e_model *modem, uint8_t code)
{
    tk_mac_model *mac = &modem->live.mac;
    for (int region = 0; region < TK_REGION_COUNT; region++) {
        if (tk_modem_e_region(region) == code && tk_modem_e_has_region(firmware_of(modem), region)) {
            mac->identity.region = region;
            mac->spreading = 0;
            return TK_MODEM_E_OK;
        }
    }
    return TK_MODEM_E_INVALID;
}

static uint8_t set_rates(tk_modem_e_model *modem, const uint8_t *profile)
{
    tk_mac_model *mac = &modem->live.mac;
    if (mac->identity.region < 0 || profile[0] != TK_MODEM_E_CUSTOM_RATES)
        return TK_MODEM_E_INVALID;
    uint8_t slowest = UINT8_MAX;
    for (int i = 1; i <= TK_MODEM_E_RATE_COUNT; i++)
        slowest = TK_MIN(slowest, profile[i]);
    int spreading = tk_regions[mac->identity.region].spreading_of_rate_0 - slowest;
    if (!tk_air_fits(modem->air, spreading, 0))
        return TK_MODEM_E_INVALID;
    mac->spreading = spreading;
    return TK_MODEM_E_OK;
}

static uint8_t request_uplink(tk_modem_e_model *modem, uint64_t now_us, const uint8_t *request, size_t size)
{
    tk_mac_model *mac = &modem->live.mac;
    if (size < 2 || request[0] < 1 || request[0] > 223 || request[1] > 1)
        return TK_MODEM_E_INVALID;
    if (!mac->joined)
        return TK_MODEM_E_FAILED;
    if (mac->busy || tk_modem_strikes(modem->air, modem->fault, TK_MODEM_REFUSING))
        return TK_MODEM_E_BUSY;
    mac->confirmed = request[1];
    if (!tk_mac_model_send(mac, modem->air, now_us, request[0], request + 2, size - 2))
        tk_modem_e_model_raise(modem, TK_MODEM_E_EVENT_TX_DONE, (uint8_t[]){0}, 1);
    return TK_MODEM_E_OK;
}

static uint8_t act(tk_modem_e_model *modem, uint64_t now_us, uint16_t code, const uint8_t *parameters,
                   size_t size)
{
    tk_mac_model *mac = &modem->live.mac;
    switch (code) {
    case TK_MODEM_E_SET_TCXO: modem->live.board_settings |= HAS_TCXO; break;
    case TK_MODEM_E_SET_RF_SWITCH: modem->live.board_settings |= HAS_RF_SWITCH; break;
    case TK_MODEM_E_SET_AMPLIFIERS: modem->live.board_settings |= HAS_AMPLIFIERS; break;
    case TK_MODEM_E_SET_MANAGEMENT_INTERVAL: modem->live.own_uplinks_off = (parameters[0] & 63) == 0; break;
    case TK_MODEM_E_SET_DEV_EUI: memcpy(mac->identity.dev_eui, parameters, size); break;
    case TK_MODEM_E_SET_JOIN_EUI: memcpy(mac->identity.join_eui, parameters, size); break;
    case TK_MODEM_E_SET_APP_KEY: memcpy(mac->identity.app_key, parameters, size); break;
    case TK_MODEM_E_SET_REGION: return set_region(modem, parameters[0]);
    case TK_MODEM_E_SET_DUTY_CYCLE:
        if (parameters[0] != (mac->identity.region == TK_REGION_EU868))
            tk_bench_violate(modem->air->bench, now_us,
                             "the modem's duty cycle is for EU868, and only there");
        break;
    case TK_MODEM_E_GET_NEXT_MAX_PAYLOAD: return mac->joined ? TK_MODEM_E_OK : TK_MODEM_E_FAILED;
    case TK_MODEM_E_SET_ADR_PROFILE: return set_rates(modem, parameters);
    case TK_MODEM_E_REQUEST_TX: return request_uplink(modem, now_us, parameters, size);
    case TK_MODEM_E_JOIN:
        if (mac->identity.region < 0)
            return TK_MODEM_E_NOT_INITIALISED;
        if (!mac->joined && !mac->busy && !modem->live.rejoin_us)
            begin_join(modem, now_us);
        break;
    case TK_MODEM_E_LEAVE:
        mac->joined = mac->busy = false;
        modem->live.rejoin_us = 0;
        break;
    default: break;
    }
    return TK_MODEM_E_OK;
}

/* Gives the size of the data, or 0 if the command asks for none. */
static size_t tell(tk_modem_e_model *modem, uint64_t now_us, uint16_t code, uint8_t *data)
{
    size_t event_size = modem->live.event_count ? modem->live.events[0].size : 0;
    if (code == TK_MODEM_E_GET_EVENT_SIZE) {
        tk_big_endian_put(data, 2, event_size);
        return 2;
    }
    if (code == TK_MODEM_E_GET_VERSION) {
        tk_big_endian_put(data + TK_MODEM_E_FIRMWARE_AT, 3, firmware_of(modem));
        tk_big_endian_put(data + TK_MODEM_E_LORAWAN_AT, 2, 0x0103);
        return TK_MODEM_E_VERSION_BYTES;
    }
    if (code == TK_MODEM_E_GET_NEXT_MAX_PAYLOAD) {
        const tk_mac_model *mac = &modem->live.mac;
        data[0] = (uint8_t)(tk_mac_model_room(mac) + (modem->hides_answers ? mac->answer_bytes : 0));
        return 1;
    }
    if (code == TK_MODEM_E_GET_DUTY_CYCLE) {
        int64_t wait_ms =
            (int64_t)TK_CEIL_DIV(tk_air_wait_us(modem->air, now_us, TK_FASTEST_SPREADING, 0), 1000);
        tk_big_endian_put(data, 4, (uint32_t)(wait_ms ? -wait_ms : 1000));
        return 4;
    }
    if (code != TK_MODEM_E_GET_EVENT || !event_size)
        return 0;
    memcpy(data, modem->live.events[0].bytes, event_size);
    memmove(modem->live.events, modem->live.events + 1,
            (size_t)--modem->live.event_count * sizeof *modem->live.events);
    return event_size;
}

size_t tk_modem_e_model_run(tk_modem_e_model *modem, uint64_t now_us, const uint8_t *command, size_t size,
                            uint8_t *reply)
{
    static const struct {
        uint16_t code;
        int size; /* of the parameters; -1 for any */
    } known[] = {
        {TK_MODEM_E_SET_REGULATOR, 1},
        {TK_MODEM_E_SET_RF_SWITCH, 8},
        {TK_MODEM_E_SET_TCXO, 4},
        {TK_MODEM_E_GET_EVENT, 0},
        {TK_MODEM_E_GET_VERSION, 0},
        {TK_MODEM_E_GET_NEXT_MAX_PAYLOAD, 0},
        {TK_MODEM_E_SET_JOIN_EUI, 8},
        {TK_MODEM_E_SET_DEV_EUI, 8},
        {TK_MODEM_E_SET_APP_KEY, 16},
        {TK_MODEM_E_SET_CLASS, 1},
        {TK_MODEM_E_SET_REGION, 1},
        {TK_MODEM_E_SET_ADR_PROFILE, 17},
        {TK_MODEM_E_SET_MANAGEMENT_INTERVAL, 1},
        {TK_MODEM_E_JOIN, 0},
        {TK_MODEM_E_LEAVE, 0},
        {TK_MODEM_E_REQUEST_TX, -1},
        {TK_MODEM_E_GET_EVENT_SIZE, 0},
        {TK_MODEM_E_SET_AMPLIFIERS, 1},
        {TK_MODEM_E_SET_CONNECTION_TIMEOUT, 4},
        {TK_MODEM_E_GET_DUTY_CYCLE, 0},
        {TK_MODEM_E_SET_DUTY_CYCLE, 1},
        {TK_MODEM_E_SET_NETWORK_TYPE, 1},
    };
    uint16_t code = tk_big_endian_get(command, 2);
    reply[0] = TK_MODEM_E_UNKNOWN;
    for (int i = 0; i < TK_COUNT(known); i++)
        if (known[i].code == code)
            reply[0] = known[i].size >= 0 && (size_t)known[i].size != size - 2
                           ? TK_MODEM_E_BAD_SIZE
                           : act(modem, now_us, code, command + 2, size - 2);
    return 1 + (reply[0] == TK_MODEM_E_OK ? tell(modem, now_us, code, reply + 1) : 0);
}
