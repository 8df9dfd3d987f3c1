/* What nodes and the station say to each other over LoRaWAN. Freestanding: no heap, no library.
 *
 * Every message travels on port TK_MESSAGE_PORT and has at most 11 bytes, the least that any region allows.
 * Byte 0 holds the format version (high four bits) and the kind (low four). Wider numbers are big-endian.
 *
 *   alert      0x11 | 1-2 sequence | 3 confidence | 4 votes << 4, frames | 5-7 age in s | 8 sightings
 *                   | 9 alerts lost | 10 bit 0: the age is a lower bound; other bits are ignored
 *   status     0x12 | 1 battery in 20 mV | 2 signed degrees C | 3 faults | 4-5 reset reason << 12, triggers
 *                   | 6 elephants | 7 people | 8 alerts lost | 9-10 model
 *   receipt    0x13 | 1 request | 2 1 accepted, 0 refused | 3-9 the settings now in force
 *   link test  0x14 | 1 number
 *   downlink   0x18 | 1 request | 2 which settings to change | 3-9 settings
 *
 *   settings   two bytes threshold, one frames, two hold-off, two status interval
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TK_MESSAGE_PORT = 42,
    TK_MESSAGE_VERSION = 1,
    TK_MESSAGE_MAX_BYTES = 11,
    TK_MAX_AGE_S = 0xffffff,
    TK_MAX_TRIGGERS = 0xfff,
};

typedef enum {
    TK_MESSAGE_OK,
    TK_MESSAGE_BAD_LENGTH,
    TK_MESSAGE_BAD_VERSION,
    TK_MESSAGE_BAD_KIND,
    TK_MESSAGE_BAD_VALUE,
} tk_message_result;

/* Sightings less than a hold-off apart are one visit. Its first alert leaves at once; each later one has a
 * new sequence and replaces those before. Until it is acknowledged, an alert is repeated with a greater age.
 */
typedef struct {
    uint16_t sequence;     /* counts alerts across resets; wraps, and restarts if the flash is wiped */
    uint8_t confidence;    /* of 255 */
    uint8_t votes, frames; /* frames that showed an elephant, and frames classified; votes <= frames <= 15 */
    uint32_t age_s;        /* since the latest sighting it stands for, when handed to the modem */
    bool age_is_minimum;   /* the node restarted in between, so the sighting may be much older */
    uint8_t sightings;     /* in this visit so far */
    uint8_t alerts_lost;   /* as in a status */
} tk_alert;

enum {
    TK_FAULT_CAMERA = 1 << 0,
    TK_FAULT_MODEM = 1 << 1,
    TK_FAULT_PROCESSOR = 1 << 2, /* the second chip does not answer */
    TK_FAULT_STORAGE = 1 << 3,
    TK_FAULT_PIR = 1 << 4, /* it never stops firing, so the node looks less often */
    TK_FAULT_BATTERY = 1 << 5,
    TK_FAULT_AIRTIME = 1 << 6,  /* the daily budget held a message back */
    TK_FAULT_COVERAGE = 1 << 7, /* the network stopped acknowledging for a while */
    TK_FAULT_COUNT = 8,
};

typedef enum {
    TK_RESET_POWER,
    TK_RESET_PIN,
    TK_RESET_WATCHDOG,
    TK_RESET_REQUESTED,
    TK_RESET_CRASH,
    TK_RESET_OTHER, /* also any reason that this release does not know */
} tk_reset_reason;

/* Sent after a start, at every status interval, and early when a new fault appears. Counts and faults cover
 * the time since the last one that the node knows or takes to have arrived; counts stop at their largest
 * value. */
typedef struct {
    uint16_t battery_mv; /* in steps of 20 */
    int8_t temperature_c;
    uint8_t faults;
    tk_reset_reason reset_reason; /* of the latest start */
    uint16_t triggers;
    uint8_t elephants, people; /* triggers with that verdict */
    uint8_t alerts_lost;       /* a running total, modulo 256, of alerts given up unacknowledged */
    uint16_t model;            /* the low half of the model's identity */
} tk_status;

typedef struct {
    uint16_t threshold_permille; /* 1 to 1000, or 0 for the model's own */
    uint8_t frames;              /* 1 to TK_MAX_FRAMES */
    uint16_t holdoff_s;          /* repeats within this time are folded into one later alert */
    uint16_t status_minutes;
} tk_settings;

enum {
    TK_MAX_FRAMES = 5,
    TK_MIN_HOLDOFF_S = 30,
    TK_MAX_HOLDOFF_S = 6 * 3600,
    TK_MIN_STATUS_MINUTES = 60,
    TK_MAX_STATUS_MINUTES = 7 * 24 * 60,
};

#define TK_DEFAULT_SETTINGS ((tk_settings){0, TK_MAX_FRAMES, 600, 24 * 60})

/* The answer to a downlink. */
typedef struct {
    uint8_t request;
    bool accepted;
    tk_settings settings;
} tk_receipt;

typedef enum { TK_UPLINK_ALERT = 1, TK_UPLINK_STATUS, TK_UPLINK_RECEIPT, TK_UPLINK_LINK_TEST } tk_uplink_kind;

typedef struct {
    tk_uplink_kind kind;
    union {
        tk_alert alert;
        tk_status status;
        tk_receipt receipt;
        uint8_t link_test; /* counts the tries */
    };
} tk_uplink;

enum {
    TK_SET_THRESHOLD = 1 << 0,
    TK_SET_FRAMES = 1 << 1,
    TK_SET_HOLDOFF = 1 << 2,
    TK_SET_STATUS_INTERVAL = 1 << 3,
};

/* With no changes it only asks for a receipt. */
typedef struct {
    uint8_t request; /* any number; the receipt repeats it */
    uint8_t changes; /* TK_SET_ bits */
    tk_settings settings;
} tk_downlink;

/* Each writes at most TK_MESSAGE_MAX_BYTES and returns the length. */
size_t tk_uplink_encode(const tk_uplink *uplink, uint8_t *bytes);
size_t tk_downlink_encode(const tk_downlink *downlink, uint8_t *bytes);

tk_message_result tk_uplink_decode(const uint8_t *bytes, size_t size, tk_uplink *uplink);
tk_message_result tk_downlink_decode(const uint8_t *bytes, size_t size, tk_downlink *downlink);

/* Makes all of the changes or, if one is unknown or out of range, none. */
bool tk_downlink_apply(const tk_downlink *downlink, tk_settings *settings);

const char *tk_message_result_text(tk_message_result result);
const char *tk_fault_name(int bit); /* 0 to TK_FAULT_COUNT - 1 */
const char *tk_reset_reason_name(tk_reset_reason reason);
