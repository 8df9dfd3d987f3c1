/* What nodes and the station say to each other over LoRaWAN. Freestanding: no heap, no library.
 *
 * Every message travels on port TK_MESSAGE_PORT. All but picture packets have at most 11 bytes, the least
 * that any region allows. Byte 0 holds the format version (high four bits) and the kind (low four). Wider
 * numbers are big-endian. Bytes never change their meaning: what is new takes a new kind, or bits that were
 * ignored. The first release knew only the kinds 1 to 4 and 8, and only bit 0 of an alert's last byte.
 *
 *   alert      0x11 | 1-2 sequence | 3 confidence | 4 votes << 4, frames | 5-7 age in s | 8 sightings
 *                   | 9 alerts lost | 10 count << 5, direction << 2, reports its end << 1, age is a minimum
 *   status     0x12 | 1 battery in 20 mV | 2 signed degrees C | 3 faults | 4-5 reset reason << 12, triggers
 *                   | 6 elephants | 7 people | 8 alerts lost | 9-10 model
 *   receipt    0x13 | 1 request | 2 1 accepted, 0 refused | 3-9 the settings now in force
 *              0x1b   the same, and 10 options: the answer to 0x19
 *   link test  0x14 | 1 number
 *   doubt      0x15   as an alert, but 9 is the reason
 *   visit end  0x16 | 1-2 sequence | 3 empty looks | 4-6 age of the last sighting in s | 7-9 of the last look
 *                   | 10 bit 0: the sighting's age is a minimum
 *   picture    0x17 | 1 the visit's low byte | 2 offset / 2 | 3... at most 48 bytes of its stream
 *   condition  0x1a | 1 faults >> 8 | 2 chemistry | 3 charge in % | 4-5 days left | 6-7 status interval
 *                   | 8 options
 *   downlink   0x18 | 1 request | 2 which settings to change | 3-9 settings
 *              0x19   the same, and 10 options: used only if one of those changes
 *   heard      0x1c | 1-2 visit
 *
 *   settings   two bytes threshold, one frames, two hold-off, two status interval
 *   options    timer / 2 << 4, picture bytes / 48 << 1, fair use
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TK_MESSAGE_PORT = 42,
    TK_MESSAGE_VERSION = 1,
    TK_MESSAGE_MAX_BYTES = 11,
    TK_UPLINK_MAX_BYTES = 51, /* of a picture packet; no other uplink passes TK_MESSAGE_MAX_BYTES */
    TK_MAX_AGE_S = 0xffffff,
    TK_MAX_TRIGGERS = 0xfff,
    TK_MAX_COUNT = 7,
};

typedef enum {
    TK_MESSAGE_OK,
    TK_MESSAGE_BAD_LENGTH,
    TK_MESSAGE_BAD_VERSION,
    TK_MESSAGE_BAD_KIND,
    TK_MESSAGE_BAD_VALUE,
} tk_message_result;

/* As the camera sees it. */
typedef enum {
    TK_DIRECTION_UNKNOWN, /* also standing still, and any direction that this release does not know */
    TK_DIRECTION_LEFT,
    TK_DIRECTION_RIGHT,
    TK_DIRECTION_NEARER,
    TK_DIRECTION_AWAY,
    TK_DIRECTION_COUNT
} tk_direction;

/* Why a sighting is for rangers only. */
typedef enum {
    TK_DOUBT_NONE,    /* in an alert */
    TK_DOUBT_UNSURE,  /* a possible elephant: the frames did not settle it. Also any reason not known here */
    TK_DOUBT_SIZE,    /* a possible elephant: it looks like one, but is far too small for its distance */
    TK_DOUBT_SCENERY, /* it looks like one, but has not moved for twenty minutes */
    TK_DOUBT_COUNT
} tk_doubt;

/* An alert or a doubt. Sightings less than a hold-off apart are one visit. Its first alert leaves at once;
 * each later one has a new sequence, replaces those before, and says that the visit goes on. Until it is
 * acknowledged, an alert is repeated with a greater age.
 *
 * Doubts make visits of their own. A possible elephant goes to rangers, and to villagers once a ranger or a
 * second node confirms it; one that is too small needs the ranger. Scenery goes to rangers only. Neither of
 * those two confirms anything. No doubt ends a visit: after an alert, it means that the node cannot tell
 * whether the elephant has gone. */
typedef struct {
    uint16_t sequence;  /* orders alerts, doubts and ends; has gaps, wraps, and restarts on a wiped flash */
    uint8_t confidence; /* of 255 */
    uint8_t votes, frames; /* frames that showed an elephant, and frames classified; votes <= frames <= 15 */
    uint32_t age_s;        /* since the latest sighting it stands for, when handed to the modem */
    bool age_is_minimum;   /* the node restarted in between, so the sighting may be much older */
    uint8_t sightings;     /* in this visit so far */
    uint8_t alerts_lost;   /* as in a status; 0 in a doubt */
    bool reports_end;      /* so until a visit end comes, no silence or status means that it has gone */
    uint8_t count;         /* the most in one look of this visit; TK_MAX_COUNT is that or more, 0 unknown */
    tk_direction direction;
    tk_doubt doubt;
} tk_alert;

/* With `reports_end`, every sighting takes a sequence, so this is the same in all alerts of one visit. With
 * the DevEUI it names the visit's picture, and the frame that the node keeps of it. */
static inline uint16_t tk_alert_visit(const tk_alert *alert)
{
    return (uint16_t)(alert->sequence - alert->sightings + 1);
}

/* The evidence for an all-clear: a working camera has looked again and again for TK_VISIT_QUIET_S, and has
 * seen no elephant, possible elephant or scenery. It ends every visit of this node with an earlier sequence,
 * even one whose alert is still to come, and none with a later. It is repeated until it is acknowledged or
 * something is seen, each time after a new look. */
typedef struct {
    uint16_t sequence;
    uint8_t empty_looks; /* since the last sighting */
    uint32_t sighting_age_s, look_age_s;
    bool age_is_minimum; /* of the sighting */
} tk_visit_end;

enum { TK_VISIT_QUIET_S = 30 * 60 }; /* a quarter of it after one lone look at a possible elephant */

static inline bool tk_sequence_before(uint16_t a, uint16_t b)
{
    return (uint16_t)(a - b) >= 0x8000;
}

enum {
    TK_PICTURE_HEADER_BYTES = 3,
    TK_PICTURE_PACKET_BYTES = TK_UPLINK_MAX_BYTES - TK_PICTURE_HEADER_BYTES,
    TK_PICTURE_MAX_BYTES = 7 * TK_PICTURE_PACKET_BYTES,
    TK_PICTURE_MAX_BOXES = 4,
};

/* A piece of the stream of one visit's picture, for staff only. It belongs to the node's latest alert or
 * doubt whose tk_alert_visit() has this low byte. Pieces may repeat or be missing, and none is marked as the
 * last: show the stream's unbroken beginning. */
typedef struct {
    uint8_t visit;
    uint16_t offset; /* even; offset + size <= TK_PICTURE_MAX_BYTES */
    uint8_t size;
    uint8_t bytes[TK_PICTURE_PACKET_BYTES];
} tk_picture_packet;

/* Around the elephants, in the pixels of the 80x60 picture; x1 and y1 lie just outside. A stream opens with
 * their number and three bytes for each (x0 / 2, y0, x1 / 2, y1 in six bits); the thumbnail follows. */
typedef struct {
    uint8_t count;
    struct {
        uint8_t x0, y0, x1, y1;
    } at[TK_PICTURE_MAX_BOXES];
} tk_picture_boxes;

/* Both give the offset of the thumbnail. Decoding gives 0 if the stream is too short or impossible. */
size_t tk_picture_boxes_encode(const tk_picture_boxes *boxes, uint8_t *stream);
size_t tk_picture_boxes_decode(const uint8_t *stream, size_t size, tk_picture_boxes *boxes);

enum {
    TK_FAULT_CAMERA = 1 << 0,
    TK_FAULT_MODEM = 1 << 1,
    TK_FAULT_PROCESSOR = 1 << 2, /* the second chip does not answer */
    TK_FAULT_STORAGE = 1 << 3,
    TK_FAULT_PIR = 1 << 4, /* it never stops firing, so the node looks less often */
    TK_FAULT_BATTERY = 1 << 5,
    TK_FAULT_AIRTIME = 1 << 6,  /* the airtime allowed held an elephant back */
    TK_FAULT_COVERAGE = 1 << 7, /* the network stopped acknowledging for a while */
    TK_STATUS_FAULTS = 0xff,    /* those above come in a status, those below in a condition */
    TK_FAULT_COVERED = 1 << 8,  /* the camera works but sees nothing, so the node is blind */
    TK_FAULT_MOVED = 1 << 9,    /* its view is not the one that it was installed with */
    TK_FAULT_SHUTTER = 1 << 10, /* frames need the shutter at every look, so the battery lasts less */
    TK_FAULT_UPDATE = 1 << 11,  /* an update did not prove itself, and the old firmware is back */
    TK_FAULT_COUNT = 12,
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
    uint16_t threshold_permille; /* 1 to TK_MAX_THRESHOLD, or 0 for the model's own */
    uint8_t frames;              /* 1 to TK_MAX_FRAMES */
    uint16_t holdoff_s;          /* repeats within this time are folded into one later alert */
    uint16_t status_minutes;
    /* The options, which nodes of the first release lack: */
    bool fair_use;          /* keep to The Things Network's daily limits, even if an elephant must wait */
    uint16_t picture_bytes; /* a multiple of TK_PICTURE_PACKET_BYTES; 0 sends no pictures */
    uint8_t timer_minutes;  /* between looks that need no PIR; even, and 0 for none */
} tk_settings;

enum {
    TK_MAX_THRESHOLD = 996, /* an int8 model gives at most 255/256 */
    TK_MAX_TIMER_MINUTES = 30,
    TK_MAX_FRAMES = 5,
    TK_MIN_HOLDOFF_S = 30,
    TK_MAX_HOLDOFF_S = 6 * 3600,
    TK_MIN_STATUS_MINUTES = 60,
    TK_UNTOLD_STATUS_MINUTES = 24 * 60, /* of a node that has not said: the first release's default */
    TK_MAX_STATUS_MINUTES = 7 * 24 * 60,
};

#define TK_DEFAULT_SETTINGS ((tk_settings){0, TK_MAX_FRAMES, 600, 6 * 60, false, 192, 0})

/* The answer to a downlink. */
typedef struct {
    uint8_t request;
    bool accepted;
    tk_settings settings;
    bool has_options;
} tk_receipt;

/* Nodes store these numbers. */
typedef enum {
    TK_CHEMISTRY_LI_ION,
    TK_CHEMISTRY_LIFEPO4,
    TK_CHEMISTRY_LI_SOCL2,
    TK_CHEMISTRY_OTHER, /* any that this release does not know */
} tk_chemistry;

enum { TK_CHARGE_UNKNOWN = 0xff, TK_DAYS_UNKNOWN = 0xffff };

/* How a node is now; it holds until the next one. Sent after a start and whenever it changes, until it is
 * acknowledged. Only nodes that report visit ends and know the options send it. */
typedef struct {
    uint16_t faults; /* none of TK_STATUS_FAULTS */
    tk_chemistry chemistry;
    uint8_t charge_percent; /* left, by the node's own count; unknown with a solar panel or no capacity set */
    uint16_t days_left;     /* from now, at its use so far */
    tk_settings settings;   /* only the status interval and the options */
} tk_condition;

typedef enum {
    TK_UPLINK_ALERT = 1,
    TK_UPLINK_STATUS,
    TK_UPLINK_RECEIPT,
    TK_UPLINK_LINK_TEST,
    TK_UPLINK_DOUBT, /* in `alert` */
    TK_UPLINK_VISIT_END,
    TK_UPLINK_PICTURE,
    TK_UPLINK_CONDITION,
} tk_uplink_kind;

typedef struct {
    tk_uplink_kind kind;
    union {
        tk_alert alert;
        tk_status status;
        tk_receipt receipt;
        uint8_t link_test; /* counts the tries */
        tk_visit_end visit_end;
        tk_picture_packet picture;
        tk_condition condition;
    };
} tk_uplink;

enum {
    TK_SET_THRESHOLD = 1 << 0,
    TK_SET_FRAMES = 1 << 1,
    TK_SET_HOLDOFF = 1 << 2,
    TK_SET_STATUS_INTERVAL = 1 << 3,
    TK_SET_FAIR_USE = 1 << 4,
    TK_SET_PICTURE = 1 << 5,
    TK_SET_TIMER = 1 << 6,
    TK_SET_OPTIONS = TK_SET_FAIR_USE | TK_SET_PICTURE | TK_SET_TIMER, /* the first release does not answer */
    TK_SET_UNKNOWN = 1 << 7,
};

/* With no changes it only asks for a receipt. */
typedef struct {
    uint8_t request; /* any number; the receipt repeats it */
    uint8_t changes; /* TK_SET_ bits */
    tk_settings settings;
} tk_downlink;

/* The network server acknowledges an uplink even while the station is down, and may keep nothing. So a
 * station that can queue downlinks answers every alert and doubt that has `reports_end`, repeats too, with
 * its tk_alert_visit(), unless the node keeps to fair use. A node that has had one such answer repeats each
 * new visit's alert until the next comes. */
size_t tk_heard_encode(uint16_t visit, uint8_t *bytes);
bool tk_heard_decode(const uint8_t *bytes, size_t size, uint16_t *visit);

/* Each writes at most TK_MESSAGE_MAX_BYTES, or TK_UPLINK_MAX_BYTES for a picture, and returns the length. */
size_t tk_uplink_encode(const tk_uplink *uplink, uint8_t *bytes);
size_t tk_downlink_encode(const tk_downlink *downlink, uint8_t *bytes);

tk_message_result tk_uplink_decode(const uint8_t *bytes, size_t size, tk_uplink *uplink);
tk_message_result tk_downlink_decode(const uint8_t *bytes, size_t size, tk_downlink *downlink);

/* Makes all of the changes or, if one is unknown or out of range, none. */
bool tk_downlink_apply(const tk_downlink *downlink, tk_settings *settings);

const char *tk_message_result_text(tk_message_result result);
const char *tk_uplink_kind_name(tk_uplink_kind kind);
const char *tk_direction_name(tk_direction direction);
const char *tk_chemistry_name(tk_chemistry chemistry);
const char *tk_fault_name(int bit); /* 0 to TK_FAULT_COUNT - 1 */
const char *tk_reset_reason_name(tk_reset_reason reason);
