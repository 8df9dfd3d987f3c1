/* Putting messages into the outbox. Everything here runs inside a write transaction.
 *
 * A message is pending, and then sent, failed, expired or cancelled. The invariants, of which
 * tk_outbox_is_sound() checks those that the table shows:
 *   - It is queued in the transaction that stores its cause, and stays pending until its outcome is stored.
 *   - A pending message has no `finished` and no receipt; a sent, failed or expired one has `finished`.
 *   - Only a sent message is `delivered`, or is waiting for its receipt.
 *   - Its text never changes. A sighting that goes out from `late_at` on is marked late as it leaves, and
 * nothing leaves from `expires` on.
 *   - It has at most one copy in a fallback channel, and cancelling it cancels that too.
 *   - A warning or a reassurance that later news has taken back is neither copied nor sent again.
 *   - Only a receipt that reports a passing failure makes a sent message pending again. */
#pragma once

#include "station/core/template.h"
#include "station/station.h"

enum { TK_NOTICE_FIELDS = 3 };

/* A message before it is worded for anyone. */
typedef struct {
    tk_text_kind kind;
    tk_time about;
    const char *eui, *node; /* the node, if there is one, and the name of its place */
    const tk_place *place;  /* NULL if it is about none */
    int64_t incident, visit;
    const char *subject;
    bool doubtful_age; /* it may be much older than `about` */
    bool corrects;     /* it takes back a false alarm, so it is worth sending however old it is */
    tk_field fields[TK_NOTICE_FIELDS];
} tk_notice;

/* Its texts last as long as the row that it was read from. */
typedef struct {
    const char *channel, *address, *name, *language;
    const char *fallback_channel, *fallback_address;
    bool is_staff;
    tk_place home;
} tk_recipient;

/* The first TK_RECIPIENT_COLUMNS of a query, from a contact `c`. */
#define TK_RECIPIENT                                                                    \
    "c.channel, c.address, c.name, c.language, c.fallback_channel, c.fallback_address," \
    " c.role != 'villager', c.latitude, c.longitude"
enum { TK_RECIPIENT_COLUMNS = 9 };
tk_recipient tk_recipient_read(tk_db_row *row);

/* The distance of contact `c` from the place ?1, ?2, and whether that place matters to them. If either
 * position is unknown, it may. */
#define TK_DISTANCE "distance_km(c.latitude, c.longitude, ?1, ?2)"
#define TK_IN_RANGE "(c.stopped IS NULL AND ifnull(" TK_DISTANCE " <= c.radius_km, 1))"

#define TK_ALL_STAFF                                                                       \
    "SELECT " TK_RECIPIENT " FROM contacts c WHERE role != 'villager' AND stopped IS NULL" \
    " GROUP BY +channel, address"

/* Lowest first. Between the first two come villagers' warnings, by distance. */
enum {
    TK_URGENCY_STAFF = 0,
    TK_URGENCY_STALLED = 1000, /* a villager's address that has kept a request waiting in vain */
    TK_URGENCY_PROBLEM = 2000,
    TK_URGENCY_NEWS = 3000,
};

/* Returns the message's number, or 0 if the recipient's channel does not carry this kind. */
int64_t tk_outbox_queue(tk_station *station, const tk_notice *notice, const tk_recipient *to);

/* Queues it for each row of a query for TK_RECIPIENT. Returns how many got it. */
int tk_outbox_queue_each(tk_station *station, const tk_notice *notice, tk_db_row *recipients);

/* For a text with no fields of its own. Returns the message's number, or 0 as above or for no such contact.
 */
int64_t tk_outbox_tell_contact(tk_station *station, int64_t contact, tk_text_kind kind);

/* Sends a ranger's own words to everyone in a village. Returns how many addresses get them. */
int tk_village_write(tk_station *station, const char *village, const char *text);

/* A receipt that the service has sent of its own accord. The first gives the message that it names, or 0. */
int64_t tk_outbox_find(tk_station *station, const char *channel, const char *reference);
void tk_outbox_receipt(tk_station *station, int64_t message, bool delivered);

/* Copies messages that are stuck to their fallback channel, and gives up on those that are too old to help.
 * Returns when there is next something to do. */
tk_time tk_outbox_advance(tk_station *station);

bool tk_outbox_is_sound(tk_db *db);
