/* The RAK3172 with RUI3. In class A it speaks only after a command, so its port is closed in between. */
#include "node/drivers/rak3172.h"

#include "common/cells.h"
#include "node/drivers/modem.h"
#include "node/drivers/serial.h"

#include <string.h>

#define REPLY_LIMIT_US TK_SECONDS(2)
#define BOOT_LIMIT_US TK_SECONDS(3)
#define WAKE_US TK_MS(5)

enum { TRIES = 3, MOST_LINES = 16 };

static void open_port(tk_modem *modem, bool open)
{
    modem->board->serial_open(modem->board->context, TK_SERIAL_MODEM, open);
}

static bool is_banner(const char *text)
{
    return strstr(text, "Current Work Mode:") != NULL;
}

/* NULL when the time is up. */
static const char *next_line(tk_modem *modem, uint64_t deadline_us)
{
    if (!tk_serial_receive(modem->board, TK_SERIAL_MODEM, &modem->reader, deadline_us))
        return NULL;
    return modem->reader.spoiled ? "" : modem->reader.line.text;
}

typedef enum { REPLY_OK, REPLY_BUSY, REPLY_BAD_PARAMETER, REPLY_OTHER_ERROR, REPLY_NONE } reply;

/* Echoes and stray events are passed over. `value`, if not NULL, gets the answer to a query. */
static reply exchange(tk_modem *modem, const tk_line *command, tk_line *value)
{
    tk_serial_send(modem->board, TK_SERIAL_MODEM, command);
    uint64_t deadline_us = tk_board_now(modem->board) + REPLY_LIMIT_US;
    const char *text;
    for (int i = 0; i < MOST_LINES && (text = next_line(modem, deadline_us)); i++) {
        if (strcmp(text, "OK") == 0)
            return REPLY_OK;
        if (strcmp(text, "AT_BUSY_ERROR") == 0 || tk_text_after(text, "Restricted_Wait_"))
            return REPLY_BUSY;
        if (strcmp(text, "AT_PARAM_ERROR") == 0)
            return REPLY_BAD_PARAMETER;
        if (tk_text_after(text, "AT_") || is_banner(text))
            return REPLY_OTHER_ERROR;
        const char *equals = strchr(text, '=');
        if (value && *text && strcmp(text, command->text) != 0) {
            *value = (tk_line){0};
            tk_line_add(value, "%s", equals ? equals + 1 : text);
        }
    }
    return REPLY_NONE;
}

/* The byte that wakes the module may be garbled, so it gets an empty line to spoil. */
static void wake(tk_modem *modem)
{
    open_port(modem, true);
    tk_serial_send(modem->board, TK_SERIAL_MODEM, &(tk_line){0});
    uint64_t deadline_us = tk_board_now(modem->board) + WAKE_US;
    for (int i = 0; i < MOST_LINES && next_line(modem, deadline_us); i++)
        continue;
}

/* Settings and queries are safe to repeat. */
static bool repeat(tk_modem *modem, const tk_line *command, tk_line *value)
{
    for (int i = 0; i < TRIES; i++)
        if (exchange(modem, command, value) == REPLY_OK)
            return true;
    return false;
}

static bool query(tk_modem *modem, const char *name, tk_line *value)
{
    tk_line command = {0};
    tk_line_add(&command, "AT+%s=?", name);
    return repeat(modem, &command, value);
}

static bool set_number(tk_modem *modem, const char *name, int value)
{
    tk_line command = {0};
    tk_line_add(&command, "AT+%s=%d", name, value);
    return repeat(modem, &command, NULL);
}

static bool set_hex(tk_modem *modem, const char *name, const uint8_t *bytes, size_t size)
{
    tk_line command = {0};
    tk_line_add(&command, "AT+%s=", name);
    tk_line_add_hex(&command, bytes, size);
    return repeat(modem, &command, NULL);
}

static bool set_region(tk_modem *modem, tk_region region)
{
    static const uint8_t second_sub_band[] = {0x00, 0x02}; /* channels 8 to 15, as most gateways have */
    bool has_sub_bands = region == TK_REGION_US915 || region == TK_REGION_AU915;
    return set_number(modem, "BAND", tk_rak3172_band(region)) &&
           (!has_sub_bands || set_hex(modem, "MASK", second_sub_band, sizeof second_sub_band)) &&
           (region != TK_REGION_EU868 || set_number(modem, "DCS", 1));
}

static bool set_rate(tk_modem *modem)
{
    return set_number(modem, "DR", tk_data_rate(modem->network->region, modem->network->spreading));
}

typedef enum { HEARD_BANNER, HEARD_NOISE, HEARD_NOTHING } greeting;

static greeting await_banner(tk_modem *modem)
{
    uint64_t deadline_us = tk_board_now(modem->board) + BOOT_LIMIT_US;
    bool noise = false;
    const char *text;
    while (tk_board_now(modem->board) < deadline_us && (text = next_line(modem, deadline_us))) {
        if (is_banner(text))
            return HEARD_BANNER;
        noise |= modem->reader.spoiled;
    }
    return noise || modem->reader.spoiled ? HEARD_NOISE : HEARD_NOTHING;
}

/* "RUI_4.0.6_RAK3172-E". RUI3 moved to LoRaWAN 1.0.4 with 4.2.0. */
static void note_version(tk_modem *modem, const char *version)
{
    for (size_t i = 0; version[i] && i + 1 < sizeof modem->firmware; i++)
        modem->firmware[i] = version[i];
    const char *number = version + strcspn(version, "0123456789");
    bool is_old =
        tk_text_after(number, "3.") || tk_text_after(number, "4.0.") || tk_text_after(number, "4.1.");
    modem->lorawan = is_old ? "1.0.3" : "1.0.4";
}

static bool identify(tk_modem *modem)
{
    open_port(modem, true);
    tk_modem_pulse_reset(modem);
    greeting heard = await_banner(modem);
    wake(modem);
    tk_line version = {0};
    if (query(modem, "VER", &version)) {
        note_version(modem, version.text);
        if (heard != HEARD_BANNER)
            tk_modem_blame(modem, "the RAK3172 answers, but does not restart when reset",
                           TK_PINS(MODEM_RESET));
        return true;
    }
    switch (heard) {
    case HEARD_BANNER:
        return tk_modem_blame(modem, "the RAK3172 speaks, but does not hear", TK_PINS(MODEM_TX));
    case HEARD_NOISE:
        return tk_modem_blame(modem, "the RAK3172 does not speak 115200 baud; load RUI3 onto it", 0);
    default: return tk_modem_blame(modem, "the RAK3172 is silent, or has no supply", TK_PINS(MODEM_RX));
    }
}

/* Setting the mode restarts the module even if it is unchanged, and its OK has no line end. */
static bool enter_lorawan_mode(tk_modem *modem)
{
    for (int i = 0; i < TRIES; i++) {
        tk_line mode = {0};
        if (!query(modem, "NWM", &mode))
            return false;
        if (strcmp(mode.text, "1") == 0)
            return true;
        tk_serial_send(modem->board, TK_SERIAL_MODEM, &(tk_line){"AT+NWM=1", 8});
        await_banner(modem);
    }
    return false;
}

static bool configure(tk_modem *modem)
{
    const tk_lorawan_settings *network = modem->network;
    return enter_lorawan_mode(modem) && set_number(modem, "NJM", 1) &&
           repeat(modem, &(tk_line){"AT+CLASS=A", 10}, NULL) && set_region(modem, network->region) &&
           set_number(modem, "ADR", 0) && set_rate(modem) && set_number(modem, "RETY", 0) &&
           set_number(modem, "LPM", 1) &&
           set_hex(modem, "DEVEUI", network->dev_eui, sizeof network->dev_eui) &&
           set_hex(modem, "APPEUI", network->join_eui, sizeof network->join_eui) &&
           set_hex(modem, "APPKEY", network->app_key, sizeof network->app_key);
}

static bool start(tk_modem *modem)
{
    return identify(modem) &&
           (configure(modem) || tk_modem_blame(modem, "the RAK3172 refuses its settings", 0));
}

static tk_modem_news join(tk_modem *modem)
{
    tk_line command = {0};
    tk_line_add(&command, "AT+JOIN=1:0:10:0"); /* now, not after a reset, and without repeats */
    wake(modem);
    switch (exchange(modem, &command, NULL)) {
    case REPLY_OK: return TK_MODEM_NOTHING;
    case REPLY_BUSY: return TK_MODEM_UNJOINED;
    default: return TK_MODEM_BROKEN;
    }
}

static tk_modem_news send(tk_modem *modem, const uint8_t *bytes, size_t size, bool confirmed)
{
    wake(modem);
    if (!set_rate(modem) || !set_number(modem, "CFM", confirmed))
        return TK_MODEM_BROKEN;
    tk_line command = {0};
    tk_line_add(&command, "AT+SEND=%d:", TK_MESSAGE_PORT);
    tk_line_add_hex(&command, bytes, size);
    reply answer = exchange(modem, &command, NULL);
    /* A frame that does not fit beside the MAC answers is refused, and an empty one goes in its place. */
    modem->flushing = answer == REPLY_BAD_PARAMETER;
    if (answer == REPLY_OK || modem->flushing)
        return TK_MODEM_NOTHING;
    return answer == REPLY_BUSY ? TK_MODEM_HELD : TK_MODEM_BROKEN;
}

/* "1:-70:8:UNICAST:2:01ab": window, RSSI, SNR, kind, port and payload. */
static tk_modem_news parse_downlink(char *text, tk_modem_downlink *downlink)
{
    enum { PORT = 4, PAYLOAD, FIELDS };
    for (char *colon = strchr(text, ':'); colon; colon = strchr(colon, ':'))
        *colon = ' ';
    char *fields[FIELDS];
    uint8_t bytes[TK_LINE_BYTES / 2];
    uint32_t port;
    if (tk_text_split(text, fields, FIELDS) != FIELDS || !tk_text_number(fields[PORT], UINT8_MAX, &port))
        return TK_MODEM_NOTHING;
    int size = tk_text_hex(fields[PAYLOAD], bytes, sizeof bytes);
    if (size < 0)
        return TK_MODEM_NOTHING;
    downlink->port = port;
    downlink->size = (size_t)size < sizeof downlink->bytes ? (size_t)size : sizeof downlink->bytes;
    memcpy(downlink->bytes, bytes, downlink->size);
    return TK_MODEM_DOWNLINK;
}

static tk_modem_news poll(tk_modem *modem, tk_modem_downlink *downlink)
{
    static const struct {
        const char *prefix;
        tk_modem_news news;
    } events[] = {
        {"+EVT:JOINED", TK_MODEM_JOINED},
        {"+EVT:JOIN_FAILED", TK_MODEM_UNJOINED},
        {"+EVT:TX_DONE", TK_MODEM_SENT},
        {"+EVT:SEND_CONFIRMED_OK", TK_MODEM_ACKNOWLEDGED},
        {"+EVT:SEND_CONFIRMED_FAILED", TK_MODEM_SENT},
    };
    static const char downlink_prefix[] = "+EVT:RX_";
    const char *text;
    for (int i = 0; i < MOST_LINES && (text = next_line(modem, 0)); i++) {
        if (is_banner(text))
            return TK_MODEM_BROKEN;
        for (size_t k = 0; k < sizeof events / sizeof *events; k++) {
            if (!tk_text_after(text, events[k].prefix))
                continue;
            bool flushed = modem->flushing;
            modem->flushing = false;
            return flushed ? TK_MODEM_FLUSHED : events[k].news;
        }
        if (tk_text_after(text, downlink_prefix) &&
            parse_downlink(modem->reader.line.text + strlen(downlink_prefix), downlink) == TK_MODEM_DOWNLINK)
            return TK_MODEM_DOWNLINK;
    }
    return TK_MODEM_NOTHING;
}

static void rest(tk_modem *modem)
{
    open_port(modem, false);
}

/* RUI3 does not tell what its MAC answers take of the room. */
const tk_modem_driver tk_rak3172 = {false, identify, start,      join, send, tk_modem_regional_room,
                                    poll,  rest,     TK_SLEEP_UA};
