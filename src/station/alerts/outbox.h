/* Putting messages into the outbox. Everything here runs inside a write transaction. */
#pragma once

#include "station/core/template.h"
#include "station/station.h"

/* A message before it is worded for anyone. */
typedef struct {
    tk_text_kind kind;
    tk_time about;
    bool doubtful_age; /* it may be much older than `about` */
    int64_t incident;
    const char *eui;
    tk_field extra;
} tk_notice;

/* Queries for tk_outbox_queue() select these columns, of a contact `c` and a node `n`. */
#define TK_RECIPIENT                                                                                  \
    "c.channel, c.address, c.name, c.language, c.role, c.latitude, c.longitude, n.name, n.latitude, " \
    "n.longitude"

/* Whether `n` matters to `c`. With a place unknown, it may. */
#define TK_IN_RANGE "ifnull(distance_km(c.latitude, c.longitude, n.latitude, n.longitude) <= c.radius_km, 1)"

/* Returns the message's number, or 0 if the contact's channel does not carry this kind. */
int64_t tk_outbox_queue(tk_station *station, const tk_notice *notice, tk_db_row *recipient);

void tk_outbox_tell_maintainers(tk_station *station, const tk_notice *notice);

/* Tests one contact. Returns the message's number, or 0 if there is no such contact. */
int64_t tk_outbox_test(tk_station *station, int64_t contact);

/* Gives up on messages that are too old to help. */
void tk_outbox_expire(tk_station *station);

/* `text` as it must read when it goes out late. */
const char *tk_outbox_late_text(tk_pool *pool, const tk_config *config, const char *language,
                                const char *text, tk_time about);
