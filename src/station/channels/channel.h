/* The ways a message can leave. A new one is a tk_channel_type and a line in types.c. */
#pragma once

#include "station/core/config.h"
#include "station/core/place.h"

#include <curl/curl.h>
#include <jansson.h>
#include <pthread.h>

typedef struct {
    int64_t id, incident, visit;
    const char *address, *kind, *text, *eui, *node; /* "" when there is none, as below */
    const char *language;
    const char *subject;     /* the channel, gateway or node that a problem is about */
    const char *reference;   /* the service's name for it or, in a false alarm, for the warning */
    const char *template_id; /* or NULL */
    tk_place place;
    tk_time about;
    tk_time expires; /* from then on it must not arrive with this text */
    bool is_unicode; /* as an SMS */
    bool late;       /* the text says so already */
    const void *png; /* of a picture, for staff */
    size_t png_size;
    bool urgent; /* a fresh sighting */
} tk_outgoing;

typedef enum {
    TK_SENT,
    TK_RETRY,
    TK_FAILED,    /* for good, because of the address or the message */
    TK_DELIVERED, /* a receipt says so */
    TK_NO_NEWS,   /* there is no receipt yet */
} tk_result;

typedef enum {
    TK_UNTHROTTLED,
    TK_THROTTLED,         /* the address or the whole channel; the service does not say */
    TK_CHANNEL_THROTTLED, /* every address must wait */
} tk_throttle;

typedef struct {
    tk_result result;
    tk_time retry_after;
    tk_throttle throttle;
    char problem[160]; /* shown and logged, so never a URL or a secret */
    char new_address[32];
    char reference[64];
} tk_delivery;

/* What one channel's requests share: a token that expires. */
typedef struct {
    pthread_mutex_t lock;
    char token[512], refresh_token[512];
    tk_time expires; /* by tk_monotonic() */
} tk_channel_token;

typedef struct {
    long status; /* 0 if there was no answer */
    char *body;  /* in the pool, with a zero after it */
    size_t size;
    json_t *json; /* see tk_http_json() */
} tk_http_reply;

/* The tools of one request at a time. The pool is emptied after each; the handle keeps its connection. */
typedef struct {
    const tk_service *service;
    tk_pool pool;
    CURL *curl;
    tk_channel_token *login;
    tk_http_reply reply; /* to the latest tk_http_send() */
} tk_sending;

/* Frees its pool, and ends its connection. */
void tk_sending_close(tk_sending *sending);

typedef tk_delivery tk_send_function(tk_sending *sending, const tk_outgoing *message);

enum {
    TK_NEEDS_USER = 1,
    TK_NEEDS_SECRET = 2,
    TK_NEEDS_FROM = 4,
    TK_NEEDS_PROGRAM = 8,
    TK_NEEDS_SPOOL = 16,
    TK_NEEDS_SUCCESS = 32,
    TK_NEEDS_RECORDING = 64
};

/* The usual one serves 2,000 addresses in 20 s on a service that takes a second for each. */
enum { TK_WEB_CONCURRENCY = 100, TK_MAX_CONCURRENCY = 256 };

/* Keeps the order in which they start, which threads alone would not. */
#define TK_WEB_GAP 3

#define TK_PHONE_ADDRESSES   \
    "^\\+[1-9][0-9]{6,14}$", \
        "a phone number with + and its country code (in a spreadsheet, format the column as text)"

#define TK_KIND(kind) (UINT64_C(1) << (kind))
#define TK_WARNING_KINDS (TK_KIND(TK_TEXT_ASK) | TK_KIND(TK_TEXT_WARNING) | TK_KIND(TK_TEXT_UPDATE))

typedef struct {
    const char *name;
    tk_send_function *send;
    const char *scheme; /* of the url that it needs */
    int needs;
    const char *address_pattern, *address_hint; /* a regular expression; NULL if any text will do */
    int concurrency;                            /* requests at once; 0 is one */
    tk_time gap;                                /* between their starts */
    int capacity;                               /* messages that it can send in two minutes; 0 if plenty */
    tk_send_function *probe;                    /* asks whether the service works, and reaches nobody */
    tk_send_function *check;                    /* asks for the receipt of message->reference */
    uint64_t kinds;                             /* the TK_KIND()s that it carries; 0 for all */
    bool phone_numbers, is_sms, cannot_say_late;
    bool pictures;
    bool keeps_each_sighting; /* so it hears of each false alarm, whatever else has been seen */
} tk_channel_type;

extern const tk_channel_type tk_channel_log, tk_channel_twilio, tk_channel_telegram, tk_channel_ntfy,
    tk_channel_email, tk_channel_earthranger, tk_channel_webhook, tk_channel_mqtt, tk_channel_program,
    tk_channel_gammu, tk_channel_android, tk_channel_sms, tk_channel_voice;

/* These carry a node's settings: the address is a topic or a device, and the text is the server's JSON. */
extern const tk_channel_type tk_channel_mqtt_downlink, tk_channel_http_downlink;

/* These have only a probe. */
extern const tk_channel_type tk_channel_heartbeat, tk_channel_network;

/* NULL for a NULL service or an unknown type. */
const tk_channel_type *tk_channel_type_of(const tk_service *service);

bool tk_channel_carries(const tk_channel_type *type, tk_text_kind kind);

bool tk_channels_check(const tk_config *config, tk_error *error);
/* Only that each has a type: enough where nothing is really sent. */
bool tk_channels_check_types(const tk_config *config, tk_error *error);

/* The message for other programs; see docs/station-api.md. */
const char *tk_outgoing_json(tk_pool *pool, const tk_outgoing *message);

/* Runs the service's program with these arguments, which may have {address}, {text} and {kind}. */
tk_delivery tk_program_run(tk_sending *sending, const tk_outgoing *message, const char *const *patterns);

TK_PRINTF(2) tk_delivery tk_delivery_problem(tk_result result, const char *format, ...);
