/* The RAK3172's AT commands. */
#include "node/drivers/rak3172.h"

#include "sim/devices/modem.h"

#include <ctype.h>
#include <string.h>

enum { BOOT_US = 400000, REPLY_US = 3000, DOZE_US = 100000 };

static const char ok[] = "OK", bad_parameter[] = "AT_PARAM_ERROR", busy[] = "AT_BUSY_ERROR";

static void say(tk_rak3172_model *modem, uint64_t now_us, const char *text)
{
    if (modem->fault == TK_MODEM_DEAD)
        return;
    if (modem->before_rui3) { /* each slow bit reads as a byte of all zeros or nearly all ones */
        for (; *text; text++)
            tk_wire_send(modem->out, modem->air->bench, now_us, "\x80\x00\xf8", 3);
        return;
    }
    tk_wire_send(modem->out, modem->air->bench, now_us, text, strlen(text));
    tk_wire_send(modem->out, modem->air->bench, now_us, "\r\n", 2);
}

static void restart(tk_rak3172_model *modem, uint64_t boot_us)
{
    memset(&modem->live, 0, sizeof modem->live);
    modem->live.mac.identity.region = -1;
    modem->live.retries = 3;
    modem->live.boot_us = boot_us;
}

void tk_rak3172_model_reset(tk_rak3172_model *modem, uint64_t now_us, bool held)
{
    if (held || modem->in_reset)
        restart(modem, held ? TK_NEVER : now_us + BOOT_US);
    modem->in_reset = held;
}

static void tell_uplink(tk_rak3172_model *modem)
{
    static const char *const verdicts[] = {"+EVT:SEND_CONFIRMED_FAILED(4)", "+EVT:SEND_CONFIRMED_OK"};
    const tk_mac_model *mac = &modem->live.mac;
    uint64_t now_us = mac->outcome.end_us;
    if (tk_modem_strikes(modem->air, modem->fault, TK_MODEM_RESTARTING))
        restart(modem, now_us + BOOT_US);
    else if (!tk_modem_strikes(modem->air, modem->fault, TK_MODEM_FORGETFUL))
        say(modem, now_us, mac->confirmed ? verdicts[mac->outcome.answered] : "+EVT:TX_DONE");
    if (!mac->outcome.downlink_size)
        return;
    tk_line line = {0};
    tk_line_add(&line, "+EVT:RX_1:-104:5:UNICAST:%d:", TK_MESSAGE_PORT);
    size_t payload_at = line.length;
    tk_line_add_hex(&line, mac->outcome.downlink, mac->outcome.downlink_size);
    for (char *digit = line.text + payload_at; *digit; digit++)
        *digit = (char)tolower(*digit);
    say(modem, now_us + REPLY_US, line.text);
}

uint64_t tk_rak3172_model_work(tk_rak3172_model *modem, uint64_t now_us)
{
    tk_mac_model *mac = &modem->live.mac;
    if (mac->busy && now_us >= mac->outcome.end_us) {
        mac->busy = false;
        mac->joined |= mac->joining && mac->outcome.answered;
        if (mac->joining)
            say(modem, mac->outcome.end_us, mac->joined ? "+EVT:JOINED" : "+EVT:JOIN_FAILED_RX_TIMEOUT");
        else
            tell_uplink(modem);
    }
    if (now_us >= modem->live.boot_us) {
        say(modem, modem->live.boot_us, "RAKwireless RAK3172 Example\r\n------------------------------");
        say(modem, modem->live.boot_us,
            modem->in_lorawan_mode ? "Current Work Mode: LoRaWAN." : "Current Work Mode: LoRa P2P.");
        modem->live.boot_us = TK_NEVER;
        modem->starts++;
    }
    return mac->busy ? mac->outcome.end_us : modem->live.boot_us;
}

static int spreading(const tk_rak3172_model *modem)
{
    const tk_region_rules *rules = &tk_regions[modem->live.mac.identity.region];
    return modem->live.fixed_rate ? rules->spreading_of_rate_0 - (int)modem->live.rate
                                  : rules->slowest_spreading;
}

static const char *join(tk_rak3172_model *modem, uint64_t now_us, const char *value)
{
    tk_mac_model *mac = &modem->live.mac;
    if (strcmp(value, "1:0:10:0") != 0 || !modem->live.otaa || mac->identity.region < 0)
        return bad_parameter; /* repeated joins are not modelled */
    if (mac->busy)
        return busy;
    tk_mac_model_join(mac, modem->air, now_us, spreading(modem), true);
    return ok;
}

static const char *send(tk_rak3172_model *modem, uint64_t now_us, char *value)
{
    tk_mac_model *mac = &modem->live.mac;
    char *colon = strchr(value, ':');
    uint8_t bytes[TK_AIR_MOST_BYTES];
    uint32_t port;
    if (!colon)
        return bad_parameter;
    *colon = 0;
    int size = tk_text_hex(colon + 1, bytes, sizeof bytes);
    if (size < 1 || !tk_text_number(value, 223, &port) || !port)
        return bad_parameter;
    if (!mac->joined)
        return "AT_NO_NETWORK_JOINED";
    if (mac->busy)
        return busy;
    mac->spreading = spreading(modem);
    if (tk_air_wait_us(modem->air, now_us, mac->spreading, size) ||
        tk_modem_strikes(modem->air, modem->fault, TK_MODEM_REFUSING))
        return "Restricted_Wait_20000_ms";
    if (mac->confirmed && modem->live.retries)
        tk_bench_violate(modem->air->bench, now_us, "the modem was left to repeat uplinks on its own");
    if (tk_mac_model_send(mac, modem->air, now_us, (int)port, bytes, (size_t)size))
        return ok;
    mac->confirmed = false; /* an empty frame takes the MAC answers away */
    tk_mac_model_send(mac, modem->air, now_us, 0, bytes, 0);
    return bad_parameter;
}

static const char *set_band(tk_mac_model *mac, uint32_t band)
{
    for (int region = 0; region < TK_REGION_COUNT; region++) {
        if (tk_rak3172_band(region) == (int)band) {
            mac->identity.region = region;
            return ok;
        }
    }
    return "AT_UNSUPPORTED_BAND";
}

static const char *set_number(tk_rak3172_model *modem, const char *name, uint32_t number)
{
    tk_mac_model *mac = &modem->live.mac;
    if (strcmp(name, "BAND") == 0)
        return set_band(mac, number);
    if (strcmp(name, "DR") == 0) {
        if (mac->identity.region < 0 || !modem->live.fixed_rate ||
            !tk_air_fits(modem->air, tk_regions[mac->identity.region].spreading_of_rate_0 - (int)number, 0))
            return bad_parameter;
        modem->live.rate = number;
    } else if (strcmp(name, "RETY") == 0) {
        modem->live.retries = number;
    } else if (number > 1) {
        return bad_parameter;
    } else if (strcmp(name, "NJM") == 0) {
        modem->live.otaa = number;
    } else if (strcmp(name, "ADR") == 0) {
        modem->live.fixed_rate = !number;
    } else if (strcmp(name, "CFM") == 0) {
        mac->confirmed = number;
    } else if (strcmp(name, "LPM") == 0) {
        modem->live.sleeps = number;
    } else if (strcmp(name, "DCS") != 0) {
        return "AT_COMMAND_NOT_FOUND";
    }
    return ok;
}

static const char *set_bytes(const char *value, uint8_t *bytes, int size)
{
    uint8_t parsed[16];
    if (tk_text_hex(value, parsed, size) != size)
        return bad_parameter;
    memcpy(bytes, parsed, (size_t)size);
    return ok;
}

static const char *set(tk_rak3172_model *modem, uint64_t now_us, const char *name, char *value)
{
    tk_air_identity *identity = &modem->live.mac.identity;
    uint32_t number;
    if (strcmp(name, "JOIN") == 0)
        return join(modem, now_us, value);
    if (strcmp(name, "SEND") == 0)
        return send(modem, now_us, value);
    if (strcmp(name, "DEVEUI") == 0)
        return set_bytes(value, identity->dev_eui, 8);
    if (strcmp(name, "APPEUI") == 0)
        return set_bytes(value, identity->join_eui, 8);
    if (strcmp(name, "APPKEY") == 0)
        return set_bytes(value, identity->app_key, 16);
    if (strcmp(name, "MASK") == 0)
        return set_bytes(value, (uint8_t[2]){0}, 2);
    if (strcmp(name, "CLASS") == 0)
        return strcmp(value, "A") == 0 ? ok : bad_parameter;
    return tk_text_number(value, 15, &number) ? set_number(modem, name, number) : bad_parameter;
}

static const char *query(tk_rak3172_model *modem, uint64_t now_us, const char *name)
{
    tk_line answer = {0};
    if (strcmp(name, "NWM") == 0)
        tk_line_add(&answer, "AT+NWM=%d", modem->in_lorawan_mode);
    else if (strcmp(name, "VER") == 0)
        tk_line_add(&answer, "AT+VER=%s", modem->version ? modem->version : "RUI_4.2.0_RAK3172-E");
    else
        return "AT_COMMAND_NOT_FOUND";
    say(modem, now_us + REPLY_US, answer.text);
    return ok;
}

/* NULL if there is no reply. */
static const char *run(tk_rak3172_model *modem, uint64_t now_us, char *text)
{
    char *name = text + 3, *value = strchr(text, '=');
    if (!tk_text_after(text, "AT+") || !value)
        return "AT_ERROR";
    *value++ = 0;
    if (strcmp(value, "?") == 0)
        return query(modem, now_us, name);
    if (strcmp(name, "NWM") != 0)
        return modem->in_lorawan_mode ? set(modem, now_us, name, value) : "AT_MODE_NO_SUPPORT";
    modem->in_lorawan_mode = strcmp(value, "1") == 0;
    tk_wire_send(modem->out, modem->air->bench, now_us + REPLY_US, ok, strlen(ok)); /* with no line end */
    restart(modem, now_us + BOOT_US);
    return NULL;
}

void tk_rak3172_model_receive(tk_rak3172_model *modem, uint64_t now_us, int byte)
{
    tk_rak3172_model_work(modem, now_us);
    if (modem->live.sleeps && now_us > modem->live.heard_us + DOZE_US)
        byte ^= 0x40; /* the one that wakes it */
    modem->live.heard_us = now_us;
    if (modem->in_reset || modem->live.boot_us != TK_NEVER || modem->fault == TK_MODEM_DEAD ||
        modem->before_rui3 || !tk_line_read(&modem->live.reader, byte))
        return;
    tk_line line = modem->live.reader.line;
    bool garbled = modem->fault == TK_MODEM_NOISY && tk_random_chance(&modem->air->bench->random, 0.05f);
    const char *reply = garbled ? "AT_RX_ERROR" : run(modem, now_us, line.text);
    if (reply)
        say(modem, now_us + REPLY_US, reply);
}
