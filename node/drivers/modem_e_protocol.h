/* Numbers of Modem-E on the LR1110, as Semtech's host driver (v3.1.0) uses them. */
#pragma once

#include "common/lorawan.h"

/* Group and command. */
enum {
    TK_MODEM_E_SET_REGULATOR = 0x0110,
    TK_MODEM_E_SET_RF_SWITCH = 0x0112,
    TK_MODEM_E_SET_TCXO = 0x0117,
    TK_MODEM_E_GET_EVENT = 0x0600,
    TK_MODEM_E_GET_VERSION = 0x0601,
    TK_MODEM_E_SET_JOIN_EUI = 0x0611,
    TK_MODEM_E_SET_DEV_EUI = 0x0613,
    TK_MODEM_E_SET_APP_KEY = 0x0614,
    TK_MODEM_E_SET_CLASS = 0x0616,
    TK_MODEM_E_SET_REGION = 0x0619,
    TK_MODEM_E_SET_ADR_PROFILE = 0x061c,
    TK_MODEM_E_SET_MANAGEMENT_INTERVAL = 0x0620,
    TK_MODEM_E_JOIN = 0x0625,
    TK_MODEM_E_LEAVE = 0x0626,
    TK_MODEM_E_GET_NEXT_MAX_PAYLOAD = 0x0628,
    TK_MODEM_E_REQUEST_TX = 0x0629,
    TK_MODEM_E_GET_EVENT_SIZE = 0x0633,
    TK_MODEM_E_SET_AMPLIFIERS = 0x0636,
    TK_MODEM_E_SET_CONNECTION_TIMEOUT = 0x063c,
    TK_MODEM_E_GET_DUTY_CYCLE = 0x0644,
    TK_MODEM_E_SET_DUTY_CYCLE = 0x0645,
    TK_MODEM_E_SET_NETWORK_TYPE = 0x064d,
};

enum {
    TK_MODEM_E_OK = 0x00,
    TK_MODEM_E_UNKNOWN = 0x01,
    TK_MODEM_E_NOT_INITIALISED = 0x03,
    TK_MODEM_E_INVALID = 0x04,
    TK_MODEM_E_BUSY = 0x05,
    TK_MODEM_E_FAILED = 0x06,
    TK_MODEM_E_BAD_SIZE = 0x0a,
    TK_MODEM_E_BAD_FRAME = 0x0f,
};

enum {
    TK_MODEM_E_EVENT_RESET = 0x00,
    TK_MODEM_E_EVENT_JOINED = 0x02,
    TK_MODEM_E_EVENT_TX_DONE = 0x03, /* then 0 not sent, 1 sent, 2 acknowledged */
    TK_MODEM_E_EVENT_DOWNLINK = 0x04,
    TK_MODEM_E_EVENT_JOIN_FAILED = 0x0a,
};

enum { TK_MODEM_E_CUSTOM_RATES = 3, TK_MODEM_E_RATE_COUNT = 16 };

/* The reply to GetVersion: four bytes for the boot loader, one for the function, and then these. */
enum { TK_MODEM_E_FIRMWARE_AT = 5, TK_MODEM_E_LORAWAN_AT = 8, TK_MODEM_E_VERSION_BYTES = 10 };

/* The transceiver firmware that an LR1110 ships with answers its own GetVersion with a status, the hardware,
 * a type and two bytes of version. */
enum { TK_TRANSCEIVER_GET_VERSION = 0x0101, TK_TRANSCEIVER_TYPE_AT = 2, TK_TRANSCEIVER_TYPE = 0x01 };

/* Before 1.1.7 it knew only EU868 and US915. */
static inline bool tk_modem_e_has_region(uint32_t firmware, tk_region region)
{
    return firmware >= 0x010107 || region == TK_REGION_EU868 || region == TK_REGION_US915;
}

static inline uint8_t tk_modem_e_region(tk_region region)
{
    static const uint8_t codes[TK_REGION_COUNT] = {9, 1, 3, 4, 2, 7, 8};
    return codes[region];
}
