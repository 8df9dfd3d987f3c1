/* The ways a message can leave. A new one is a tk_channel_type and a line in channel.c. */
#pragma once

#include "station/core/config.h"
#include "station/core/place.h"

#include <curl/curl.h>

typedef struct {
    int64_t id, incident;
    const char *address, *kind, *text, *eui, *node; /* "" when there is none */
    tk_place place;
    tk_time about, expires;
    bool late;   /* the text says so already */
    bool urgent; /* a fresh sighting */
} tk_outgoing;

typedef enum { TK_SENT, TK_RETRY, TK_FAILED } tk_result;

typedef struct {
    tk_result result;
    tk_time retry_after;
    bool slow_down;    /* the whole channel is over the service's rate */
    char problem[160]; /* shown and logged, so never a URL or a reply's text */
    char new_address[32];
} tk_delivery;

/* One thread's tools. The pool is emptied after each message; the handle keeps its connection. */
typedef struct {
    const tk_service *service;
    tk_pool pool;
    CURL *curl;
} tk_sending;

enum { TK_NEEDS_USER = 1, TK_NEEDS_SECRET = 2, TK_NEEDS_FROM = 4, TK_NEEDS_PROGRAM = 8 };

typedef struct {
    const char *name;
    tk_delivery (*send)(tk_sending *sending, const tk_outgoing *message);
    const char *scheme; /* of the url that it needs */
    int needs;
    const char *address_pattern, *address_hint; /* a regular expression; NULL if any text will do */
    int threads;
    double gap_s; /* between messages */
    bool phone_numbers, cannot_say_late, sightings_only;
} tk_channel_type;

extern const tk_channel_type tk_channel_log, tk_channel_twilio, tk_channel_telegram, tk_channel_ntfy,
    tk_channel_email, tk_channel_earthranger, tk_channel_webhook, tk_channel_mqtt, tk_channel_program;

/* These carry a node's settings: the address is a topic or a device, and the text is the server's JSON. */
extern const tk_channel_type tk_channel_mqtt_downlink, tk_channel_http_downlink;

/* NULL for a NULL service or an unknown type. */
const tk_channel_type *tk_channel_type_of(const tk_service *service);

bool tk_channels_check(const tk_config *config, tk_error *error);

/* The address as the channel wants it, or NULL. */
const char *tk_channel_address(tk_pool *pool, const tk_channel_type *type, const char *typed,
                               tk_error *error);

/* The message for other programs; see docs/station-api.md. */
const char *tk_outgoing_json(tk_pool *pool, const tk_outgoing *message);

TK_PRINTF(2) tk_delivery tk_delivery_problem(tk_result result, const char *format, ...);
