/* The configuration file; share/station.conf explains each setting. Texts that are not set are NULL. */
#pragma once

#include "base/pool.h"
#include "station/core/clock.h"
#include "station/core/texts.h"

enum { TK_MAX_ARGUMENTS = 32, TK_NO_DUSK = -1 };

/* A section that describes another program to talk to. */
typedef struct {
    const char *name;
    int line; /* of its first setting; 0 if the section is absent */
    const char *type, *url, *user, *secret, *ca_file, *certificate, *key;
    tk_time timeout;
    double concurrency, capacity, cost; /* 0: as is usual for its type */
    const char *from, *event_type, *program, *arguments[TK_MAX_ARGUMENTS + 1]; /* channels */
    const char *topic, *client_id;                                             /* the broker */
    const char *database, *organisation, *bucket;                              /* InfluxDB */
    const char *application;                                                   /* the network server */
    tk_time interval; /* between heartbeats or probes */
    bool no_probe;
    const char *spool, *recording;                    /* gammu and voice */
    const char *body, *headers[TK_MAX_ARGUMENTS + 1]; /* a request's templates */
    const char *success, *refused, *reference;        /* patterns for its answer */
    const char *incoming_secret, *delivered,
        *undelivered; /* /incoming, and patterns for a receipt's status */
    const char *from_field, *text_field, *id_field, *status_field;
} tk_service;

typedef struct {
    const char *path;
    const char *database, *timezone;
    tk_time keep; /* 0: for ever */
    const char *listen, *public_url, *certificate, *key, *webhook_secret, *tiles, *tiles_credit, *mbtiles;
    tk_time quiet, ask_timeout, late, stale, link_timeout, escalate, fallback;
    tk_time dusk; /* the local time of day; 0 goes by the sun */
    double herd_km, low_battery_volts;
    tk_service broker, network, downlink, influxdb, heartbeat;
    tk_service *channels;   /* "log" is always the first */
    tk_language *languages; /* "en" is always the first */
    int channel_count, language_count;
} tk_config;

/* A NULL path gives the defaults. Messages name the line, and never a secret. */
bool tk_config_read(tk_pool *pool, const char *path, tk_config *config, tk_error *error);
/* Relative paths start at `folder`, which ends with a slash. */
bool tk_config_parse(tk_pool *pool, const char *text, const char *folder, tk_config *config, tk_error *error);

/* Both ignore letter case, and give NULL for an unknown name. */
const tk_service *tk_config_channel(const tk_config *config, const char *name);
const tk_language *tk_config_language(const tk_config *config, const char *code);

const char *tk_config_text(const tk_config *config, const char *code, tk_text_kind kind);

bool tk_service_is(const tk_service *service, const char *type);
/* Whether its url, body or a header has this {field}. */
bool tk_service_uses(const tk_service *service, const char *field);

/* The id of the text that tk_config_text() gives, or NULL. */
const char *tk_config_template_id(const tk_config *config, const char *code, const char *kind, bool late);

/* Whether texts can come in by any channel. */
bool tk_config_takes_texts(const tk_config *config);
