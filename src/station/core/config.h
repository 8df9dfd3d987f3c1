/* The configuration file; share/station.conf explains each setting. Texts that are not set are NULL. */
#pragma once

#include "base/pool.h"
#include "station/core/clock.h"
#include "station/core/texts.h"

enum { TK_MAX_ARGUMENTS = 32 };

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
} tk_service;

typedef struct {
    const char *path;
    const char *database, *timezone;
    tk_time keep; /* 0: for ever */
    const char *listen, *public_url, *certificate, *key, *webhook_secret, *tiles, *tiles_credit, *mbtiles;
    tk_time quiet, ask_timeout, late, stale, link_timeout, escalate, fallback;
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
