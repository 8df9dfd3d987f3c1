/* The LR1110 with Modem-E. BUSY is high while it sleeps and, after a command, once the reply is ready. */
#include "common/bytes.h"
#include "common/cells.h"
#include "common/crc.h"
#include "node/drivers/modem.h"
#include "node/drivers/modem_e_protocol.h"

#include <string.h>

/* Beside the modem's own codes. */
enum { NOT_AWAKE = -1, NO_REPLY = -2 };
enum { MOST_PARAMETERS = 2 + TK_MODEM_MOST_BYTES, MOST_EVENT_BYTES = 260, MOST_EVENTS = 16, TRIES = 3 };

static bool wait_for(const tk_board *board, tk_pin pin, bool level, uint64_t limit_us)
{
    uint64_t start_us = tk_board_now(board);
    while (tk_board_get(board, pin) != level) {
        uint64_t waited_us = tk_board_now(board) - start_us;
        if (waited_us >= limit_us)
            return false;
        tk_board_wait(board, 100 + waited_us / 8);
    }
    return true;
}

static bool send_command(const tk_board *board, uint16_t code, const uint8_t *parameters, size_t size)
{
    uint8_t frame[2 + MOST_PARAMETERS + 1];
    tk_big_endian_put(frame, 2, code);
    if (size)
        memcpy(frame + 2, parameters, size);
    frame[2 + size] = tk_crc8(TK_CRC8_START, frame, 2 + size);

    if (!wait_for(board, TK_PIN_MODEM_BUSY, true, TK_SECONDS(10)))
        return false;
    tk_board_set(board, TK_PIN_MODEM_SELECT, false);
    tk_board_wait(board, 100);
    tk_board_set(board, TK_PIN_MODEM_SELECT, true);
    if (!wait_for(board, TK_PIN_MODEM_BUSY, false, TK_SECONDS(1)))
        return false;
    tk_board_set(board, TK_PIN_MODEM_SELECT, false);
    board->spi(board->context, TK_SPI_MODEM, frame, NULL, size + 3);
    tk_board_set(board, TK_PIN_MODEM_SELECT, true);
    return true;
}

static int read_reply(const tk_board *board, uint8_t *reply, size_t size)
{
    if (!wait_for(board, TK_PIN_MODEM_BUSY, true, TK_SECONDS(1)))
        return NO_REPLY;
    uint8_t code, crc;
    tk_board_set(board, TK_PIN_MODEM_SELECT, false);
    board->spi(board->context, TK_SPI_MODEM, NULL, &code, 1);
    size = code == TK_MODEM_E_OK ? size : 0;
    if (size)
        board->spi(board->context, TK_SPI_MODEM, NULL, reply, size);
    board->spi(board->context, TK_SPI_MODEM, NULL, &crc, 1);
    tk_board_set(board, TK_PIN_MODEM_SELECT, true);
    bool whole = crc == tk_crc8(tk_crc8(TK_CRC8_START, &code, 1), reply, size);
    return wait_for(board, TK_PIN_MODEM_BUSY, false, TK_SECONDS(1)) && whole ? code : NO_REPLY;
}

/* Gives the modem's code, or one of ours. Only a command that the modem saw to be damaged is safe to repeat.
 */
static int exchange(const tk_modem *modem, uint16_t code, const uint8_t *parameters, size_t size,
                    uint8_t *reply, size_t reply_size)
{
    int result = TK_MODEM_E_BAD_FRAME;
    for (int i = 0; i < TRIES && result == TK_MODEM_E_BAD_FRAME; i++)
        result = send_command(modem->board, code, parameters, size)
                     ? read_reply(modem->board, reply, reply_size)
                     : NOT_AWAKE;
    return result;
}

static bool set(const tk_modem *modem, uint16_t code, const uint8_t *parameters, size_t size)
{
    return exchange(modem, code, parameters, size, NULL, 0) == TK_MODEM_E_OK;
}

static bool get(const tk_modem *modem, uint16_t code, uint8_t *reply, size_t size)
{
    return exchange(modem, code, NULL, 0, reply, size) == TK_MODEM_E_OK;
}

/* Gives the size of the event: its type, a count of missed ones, and its data. 0 on failure. */
static size_t read_event(const tk_modem *modem, uint8_t *event)
{
    if (!get(modem, TK_MODEM_E_GET_EVENT_SIZE, event, 2))
        return 0;
    size_t size = tk_big_endian_get(event, 2);
    return size >= 2 && size <= MOST_EVENT_BYTES && get(modem, TK_MODEM_E_GET_EVENT, event, size) ? size : 0;
}

static bool configure(const tk_modem *modem)
{
    static const struct {
        uint16_t code;
        uint8_t size, parameters[8];
    } fixed[] = {
        /* Semtech's shield: a 1.8 V TCXO that settles in 5 ms, its RF switch, both amplifiers, the LDO. */
        {TK_MODEM_E_SET_TCXO, 4, {0x02, 0x00, 0x00, 0xa3}},
        {TK_MODEM_E_SET_RF_SWITCH, 8, {0x0f, 0x00, 0x09, 0x0b, 0x0a, 0x00, 0x04, 0x00}},
        {TK_MODEM_E_SET_AMPLIFIERS, 1, {2}},
        {TK_MODEM_E_SET_REGULATOR, 1, {0}},
        {TK_MODEM_E_SET_CLASS, 1, {0}},
        {TK_MODEM_E_SET_NETWORK_TYPE, 1, {1}},
        /* No uplinks, changes of rate or resets of its own accord, which the airtime log would miss. */
        {TK_MODEM_E_SET_MANAGEMENT_INTERVAL, 1, {0}},
        {TK_MODEM_E_SET_CONNECTION_TIMEOUT, 4, {0}},
    };
    const tk_lorawan_settings *network = modem->network;
    if (!set(modem, TK_MODEM_E_SET_REGION, (uint8_t[]){tk_modem_e_region(network->region)}, 1))
        return false;
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (!set(modem, fixed[i].code, fixed[i].parameters, fixed[i].size))
            return false;
    return set(modem, TK_MODEM_E_SET_DUTY_CYCLE, (uint8_t[]){network->region == TK_REGION_EU868}, 1) &&
           set(modem, TK_MODEM_E_SET_DEV_EUI, network->dev_eui, sizeof network->dev_eui) &&
           set(modem, TK_MODEM_E_SET_JOIN_EUI, network->join_eui, sizeof network->join_eui) &&
           set(modem, TK_MODEM_E_SET_APP_KEY, network->app_key, sizeof network->app_key);
}

/* The transceiver firmware rests with BUSY low, and needs neither waking nor a CRC. */
static bool is_transceiver(const tk_board *board)
{
    uint8_t bytes[5] = {TK_TRANSCEIVER_GET_VERSION >> 8, TK_TRANSCEIVER_GET_VERSION & 0xff};
    for (int reading = 0; reading < 2; reading++) {
        if (!wait_for(board, TK_PIN_MODEM_BUSY, false, TK_MS(10)))
            return false;
        tk_board_set(board, TK_PIN_MODEM_SELECT, false);
        board->spi(board->context, TK_SPI_MODEM, reading ? NULL : bytes, reading ? bytes : NULL,
                   reading ? sizeof bytes : 2);
        tk_board_set(board, TK_PIN_MODEM_SELECT, true);
        tk_board_wait(board, 100);
    }
    return bytes[TK_TRANSCEIVER_TYPE_AT] == TK_TRANSCEIVER_TYPE;
}

static bool read_version(tk_modem *modem, uint32_t *firmware)
{
    uint8_t version[TK_MODEM_E_VERSION_BYTES];
    switch (exchange(modem, TK_MODEM_E_GET_VERSION, NULL, 0, version, sizeof version)) {
    case TK_MODEM_E_OK: break;
    case NOT_AWAKE:
        return tk_modem_blame(modem, "the LR1110 does not wake", TK_PINS(MODEM_SELECT) | TK_PINS(MODEM_BUSY));
    case TK_MODEM_E_BAD_FRAME:
        return tk_modem_blame(modem, "the LR1110 hears its commands damaged", TK_PINS(MODEM_MOSI));
    default:
        return tk_modem_blame(modem, "the LR1110 wakes, but no whole reply arrives",
                              TK_PINS(MODEM_MISO) | TK_PINS(MODEM_SCK));
    }
    const uint8_t *number = version + TK_MODEM_E_FIRMWARE_AT;
    tk_line name = {0};
    tk_line_add(&name, "Modem-E_%d.%d.%d", number[0], number[1], number[2]);
    memcpy(modem->firmware, name.text, name.length);
    modem->lorawan = version[TK_MODEM_E_LORAWAN_AT + 1] < 4 ? "1.0.3" : "1.0.4";
    *firmware = tk_big_endian_get(number, 3);
    return true;
}

static bool identify(tk_modem *modem)
{
    tk_board_set(modem->board, TK_PIN_MODEM_SELECT, true);
    tk_modem_pulse_reset(modem);
    if (!wait_for(modem->board, TK_PIN_MODEM_EVENT, true, TK_SECONDS(3))) {
        if (is_transceiver(modem->board))
            return tk_modem_blame(modem,
                                  "the LR1110 has the transceiver firmware; load Modem-E 1.1.7 or later", 0);
        return tk_modem_blame(modem, "the LR1110 does not announce its start",
                              TK_PINS(MODEM_EVENT) | TK_PINS(MODEM_RESET));
    }
    uint32_t firmware;
    uint8_t event[MOST_EVENT_BYTES];
    if (!read_version(modem, &firmware))
        return false;
    if (!read_event(modem, event) || event[0] != TK_MODEM_E_EVENT_RESET)
        return tk_modem_blame(modem, "the LR1110 does not restart when reset", TK_PINS(MODEM_RESET));
    return !modem->network->has_region || tk_modem_e_has_region(firmware, modem->network->region) ||
           tk_modem_blame(modem, "this Modem-E lacks the region; load 1.1.7 or later", 0);
}

static bool start(tk_modem *modem)
{
    return identify(modem) &&
           (configure(modem) || tk_modem_blame(modem, "the LR1110 refuses its settings", 0));
}

static tk_modem_news join(tk_modem *modem)
{
    return set(modem, TK_MODEM_E_JOIN, NULL, 0) ? TK_MODEM_NOTHING : TK_MODEM_BROKEN;
}

static bool fix_data_rate(const tk_modem *modem)
{
    uint8_t profile[1 + TK_MODEM_E_RATE_COUNT] = {TK_MODEM_E_CUSTOM_RATES};
    memset(profile + 1, tk_data_rate(modem->network->region, modem->network->spreading), sizeof profile - 1);
    return set(modem, TK_MODEM_E_SET_ADR_PROFILE, profile, sizeof profile);
}

static tk_modem_news request(tk_modem *modem, const uint8_t *bytes, size_t size, bool confirmed)
{
    uint8_t parameters[MOST_PARAMETERS] = {TK_MESSAGE_PORT, confirmed};
    if (size)
        memcpy(parameters + 2, bytes, size);
    modem->flushing = !size;
    switch (exchange(modem, TK_MODEM_E_REQUEST_TX, parameters, 2 + size, NULL, 0)) {
    case TK_MODEM_E_OK: return TK_MODEM_NOTHING;
    case TK_MODEM_E_BUSY: return TK_MODEM_HELD;
    default: return TK_MODEM_BROKEN;
    }
}

static tk_modem_news flush(tk_modem *modem)
{
    return request(modem, NULL, 0, false);
}

static size_t room(tk_modem *modem)
{
    size_t most = tk_modem_regional_room(modem);
    uint8_t next;
    return get(modem, TK_MODEM_E_GET_NEXT_MAX_PAYLOAD, &next, 1) && next < most ? next : most;
}

static tk_modem_news send(tk_modem *modem, const uint8_t *bytes, size_t size, bool confirmed)
{
    /* Out of duty cycle, the modem would queue the frame and send it with a stale age. */
    uint8_t budget[4];
    if (!get(modem, TK_MODEM_E_GET_DUTY_CYCLE, budget, sizeof budget))
        return TK_MODEM_BROKEN;
    if (budget[0] & 0x80)
        return TK_MODEM_HELD;
    return size <= room(modem) ? request(modem, bytes, size, confirmed) : flush(modem);
}

static tk_modem_news end_uplink(tk_modem *modem, uint8_t outcome)
{
    enum { NOT_SENT, SENT, ACKNOWLEDGED };
    if (outcome > ACKNOWLEDGED)
        return TK_MODEM_BROKEN;
    if (modem->flushing)
        return outcome == NOT_SENT ? TK_MODEM_HELD : TK_MODEM_FLUSHED;
    if (outcome == NOT_SENT) /* the room that it told may have left the MAC answers out */
        return flush(modem);
    return outcome == SENT ? TK_MODEM_SENT : TK_MODEM_ACKNOWLEDGED;
}

static tk_modem_news interpret(tk_modem *modem, const uint8_t *event, size_t size,
                               tk_modem_downlink *downlink)
{
    enum { PORT_AT = 5, PAYLOAD_AT };
    switch (event[0]) {
    case TK_MODEM_E_EVENT_RESET: return TK_MODEM_BROKEN;
    case TK_MODEM_E_EVENT_JOINED: return fix_data_rate(modem) ? TK_MODEM_JOINED : TK_MODEM_BROKEN;
    case TK_MODEM_E_EVENT_JOIN_FAILED: /* left alone, it may keep trying */
        return set(modem, TK_MODEM_E_LEAVE, NULL, 0) ? TK_MODEM_UNJOINED : TK_MODEM_BROKEN;
    case TK_MODEM_E_EVENT_TX_DONE: return size < 3 ? TK_MODEM_BROKEN : end_uplink(modem, event[2]);
    case TK_MODEM_E_EVENT_DOWNLINK:
        if (size < PAYLOAD_AT)
            return TK_MODEM_BROKEN;
        size -= PAYLOAD_AT;
        downlink->port = event[PORT_AT];
        downlink->size = size < sizeof downlink->bytes ? size : sizeof downlink->bytes;
        memcpy(downlink->bytes, event + PAYLOAD_AT, downlink->size);
        return TK_MODEM_DOWNLINK;
    default: return TK_MODEM_NOTHING;
    }
}

static tk_modem_news poll(tk_modem *modem, tk_modem_downlink *downlink)
{
    for (int i = 0; i < MOST_EVENTS; i++) {
        if (!tk_board_get(modem->board, TK_PIN_MODEM_EVENT))
            return TK_MODEM_NOTHING;
        uint8_t event[MOST_EVENT_BYTES];
        size_t size = read_event(modem, event);
        tk_modem_news news = size ? interpret(modem, event, size, downlink) : TK_MODEM_BROKEN;
        if (news != TK_MODEM_NOTHING)
            return news;
    }
    return TK_MODEM_BROKEN;
}

static void rest(tk_modem *modem)
{
    (void)modem; /* it falls asleep by itself */
}

const tk_modem_driver tk_modem_e = {true, identify, start, join, send, room, poll, rest, TK_SHIELD_SLEEP_UA};
