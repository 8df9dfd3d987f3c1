#include "station/alerts/outbox.h"

#include "base/numbers.h"
#include "station/alerts/codes.h"
#include "station/alerts/wording.h"
#include "station/channels/channel.h"
#include "station/core/sms.h"

#include <assert.h>

#define PROBLEM_LIFE (7 * TK_DAY)
enum { RINGS_PER_KM = 20 };

tk_recipient tk_recipient_read(tk_db_row *row)
{
    return (tk_recipient){tk_row_text(row, 0), tk_row_text(row, 1), tk_row_text(row, 2),
                          tk_row_text(row, 3), tk_row_text(row, 4), tk_row_text(row, 5),
                          tk_row_int(row, 6),  tk_row_place(row, 7)};
}

typedef struct {
    tk_time late_at, expires;
} lifetime;

static lifetime lifetime_of(const tk_config *config, const tk_notice *notice, const tk_recipient *to,
                            tk_time now)
{
    if (tk_text_is_problem(notice->kind))
        return (lifetime){TK_END_OF_TIME, now + PROBLEM_LIFE};
    if (notice->kind == TK_TEXT_FALSE_ALARM ||
        (notice->kind >= TK_TEXT_NOTICE && notice->kind <= TK_TEXT_DUSK_TROUBLE))
        return (lifetime){TK_END_OF_TIME, now + config->stale};
    if (!tk_text_is_sighting(notice->kind)) /* "no sighting" is only true when it is written */
        return (lifetime){TK_END_OF_TIME, now + config->late};
    tk_time late_at = notice->doubtful_age ? notice->about - TK_DAY : notice->about + config->late;
    if (to->is_staff) /* a ranger still wants to know */
        return (lifetime){late_at, now + TK_MAX(config->stale, TK_DAY)};
    return (lifetime){late_at, (notice->corrects ? now : notice->about) + config->stale};
}

static int urgency_of(const tk_notice *notice, const tk_recipient *to)
{
    if (notice->kind == TK_TEXT_CONFIRM_REPORT) /* a warning waits for it */
        return TK_URGENCY_STAFF;
    if (tk_text_is_problem(notice->kind))
        return TK_URGENCY_PROBLEM;
    if (!tk_text_is_sighting(notice->kind))
        return TK_URGENCY_NEWS;
    if (to->is_staff)
        return TK_URGENCY_STAFF;
    /* An address with no position may be a siren, or a whole village's group. */
    double km = notice->place ? tk_place_distance_km(to->home, *notice->place) : NAN;
    return 1 + (isnan(km) ? 0 : (int)fmin(km * RINGS_PER_KM, TK_URGENCY_STALLED - 2));
}

static const tk_channel_type *type_named(const tk_config *config, const char *channel)
{
    return channel && *channel ? tk_channel_type_of(tk_config_channel(config, channel)) : NULL;
}

/* A ranger who can answer by text gets the code for it, except where the added words would spoil a registered
 * text. */
static const char *add_code(tk_pool *pool, tk_station *station, const tk_notice *notice,
                            const tk_recipient *to, const char *text)
{
    const tk_config *config = station->config;
    const tk_service *channel = tk_config_channel(config, to->channel);
    const tk_channel_type *type = tk_channel_type_of(channel);
    if (!to->is_staff || !notice->visit || !tk_text_is_sighting(notice->kind) || *to->address != '+' ||
        !type || !(type->is_sms || type == &tk_channel_program || type == &tk_channel_webhook) ||
        tk_service_uses(channel, "{template}") || !tk_config_takes_texts(config))
        return text;
    tk_reply_code code =
        tk_code_issue(station, to->address, &(tk_grant){TK_CODE_VISIT, notice->visit, .place = TK_NOWHERE});
    bool undecided =
        notice->kind == TK_TEXT_ASK || (notice->kind >= TK_TEXT_POSSIBLE && notice->kind <= TK_TEXT_REPORT);
    return tk_template_fill(
        pool, tk_config_text(config, to->language, undecided ? TK_TEXT_REPLY_TO_CONFIRM : TK_TEXT_REPLY),
        (const tk_field[]){{"text", text}, {"code", code.text}, {0}});
}

int64_t tk_outbox_queue(tk_station *station, const tk_notice *notice, const tk_recipient *to)
{
    const tk_config *config = station->config;
    const tk_channel_type *type = type_named(config, to->channel),
                          *fallback = type_named(config, to->fallback_channel);
    bool can_fall_back = fallback && tk_channel_carries(fallback, notice->kind);
    assert(notice->kind < TK_TEXT_LATE);
    if (!tk_channel_carries(type, notice->kind) && !can_fall_back)
        return 0;
    tk_pool pool = {0};
    tk_time now = tk_now();
    lifetime life = lifetime_of(config, notice, to, now);
    const char *text = add_code(&pool, station, notice, to, tk_word(&pool, station, notice, to)),
               *channel = to->channel, *address = to->address;
    if (!tk_channel_carries(type, notice->kind)) {
        channel = to->fallback_channel;
        address = to->fallback_address;
        type = fallback;
        can_fall_back = false;
    }
    tk_db_run(
        station->db,
        "INSERT INTO outbox (channel, address, name, language, kind, urgency, text, incident, visit, eui,"
        " subject, about, created, late_at, expires, parts, fallback_channel, fallback_address,"
        " fallback_at) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?,"
        " ?)",
        TK_TEXT(channel), TK_TEXT(address), TK_TEXT(to->name), TK_TEXT(to->language),
        TK_TEXT(tk_text_rules[notice->kind].name), TK_INT(urgency_of(notice, to)), TK_TEXT(text),
        TK_INT(notice->incident), TK_INT(notice->visit), TK_TEXT(notice->eui), TK_TEXT(notice->subject),
        TK_INT(notice->about), TK_INT(now), TK_INT(life.late_at),
        TK_INT(type && type->cannot_say_late ? TK_MIN(life.late_at, life.expires) : life.expires),
        TK_INT_OR_NULL(type && type->is_sms, tk_sms_measure(text).parts),
        TK_TEXT(can_fall_back ? to->fallback_channel : NULL),
        TK_TEXT(can_fall_back ? to->fallback_address : NULL),
        TK_INT_OR_NULL(can_fall_back, now + config->fallback));
    tk_pool_free(&pool);
    station->queued = true;
    return tk_db_inserted_id(station->db);
}

int tk_outbox_queue_each(tk_station *station, const tk_notice *notice, tk_db_row *recipients)
{
    int count = 0;
    while (tk_db_next(station->db, recipients)) {
        tk_recipient to = tk_recipient_read(recipients);
        count += tk_outbox_queue(station, notice, &to) != 0;
    }
    return count;
}

int64_t tk_outbox_tell_contact(tk_station *station, int64_t contact, tk_text_kind kind)
{
    tk_db_row *row =
        tk_db_first(station->db, "SELECT " TK_RECIPIENT " FROM contacts c WHERE id = ?", TK_INT(contact));
    if (!row)
        return 0;
    tk_recipient to = tk_recipient_read(row);
    return tk_outbox_queue(station, &(tk_notice){kind, tk_now()}, &to);
}

int tk_village_write(tk_station *station, const char *village, const char *text)
{
    return tk_outbox_queue_each(station, &(tk_notice){TK_TEXT_NOTICE, tk_now(), .fields = {{"text", text}}},
                                tk_db_query(station->db,
                                            "SELECT " TK_RECIPIENT
                                            " FROM contacts c WHERE village = ? COLLATE NOCASE"
                                            " AND stopped IS NULL GROUP BY channel, address",
                                            TK_TEXT(village)));
}

int64_t tk_outbox_find(tk_station *station, const char *channel, const char *reference)
{
    return tk_db_integer(station->db, "SELECT max(id) FROM outbox WHERE reference = ? AND +channel = ?",
                         TK_TEXT(reference), TK_TEXT(channel));
}

void tk_outbox_receipt(tk_station *station, int64_t message, bool delivered)
{
    tk_db_run(station->db,
              "UPDATE outbox SET delivered = iif(?2, ?3, NULL), state = iif(?2, state, 'failed'),"
              " problem = iif(?2, problem, 'the receipt says that it was not delivered'), check_at = NULL,"
              " fallback_at = iif(?2 OR fallback_channel IS NULL, NULL, ?3) WHERE id = ?1"
              " AND state = 'sent' AND delivered IS NULL",
              TK_INT(message), TK_INT(delivered), TK_INT(tk_now()));
}

/* A sighting cancels the reassurances that are still pending. One that had left by then may fail later, and
 * must not come after the warning by the other channel. */
static bool is_overtaken(tk_db *db, int64_t id)
{
    return tk_db_integer(db,
                         "SELECT 1 FROM outbox o CROSS JOIN contacts c USING (channel, address) CROSS JOIN"
                         " (SELECT latitude, longitude, heard FROM nodes WHERE busy_until > ?2 UNION ALL"
                         " SELECT latitude, longitude, iif(audience = 'all', ?2, arrived) FROM visits"
                         " WHERE ended IS NULL) seen WHERE o.id = ?1 AND kind IN ('clear', 'false_alarm')"
                         " AND state != 'pending' AND heard >= created AND ifnull(distance_km(c.latitude,"
                         " c.longitude, seen.latitude, seen.longitude) <= radius_km, 1)",
                         TK_INT(id), TK_INT(tk_now()));
}

static void fall_back(tk_station *station, tk_db_row *row)
{
    tk_db *db = station->db;
    int64_t id = tk_row_int(row, 0);
    const tk_channel_type *type = type_named(station->config, tk_row_text(row, 1));
    int parts = tk_sms_measure(tk_row_text(row, 2)).parts;
    sqlite3_reset(row);
    bool copied = type && !is_overtaken(db, id) &&
                  tk_db_run(db,
                            "INSERT INTO outbox (channel, address, name, language, kind, urgency,"
                            " text, incident, visit, eui, subject, about, created, late_at,"
                            " expires, parts) SELECT fallback_channel, fallback_address, name,"
                            " language, kind, urgency, text, incident, visit, eui, subject, about,"
                            " ?2, late_at, iif(?3, min(late_at, expires), expires), ?4 FROM outbox"
                            " WHERE id = ?1 AND state != 'cancelled' AND copy IS NULL",
                            TK_INT(id), TK_INT(tk_now()), TK_INT(type->cannot_say_late),
                            TK_INT_OR_NULL(type->is_sms, parts));
    tk_db_run(db, "UPDATE outbox SET fallback_at = NULL, copy = ifnull(copy, ?) WHERE id = ?",
              TK_INT_OR_NULL(copied, tk_db_inserted_id(db)), TK_INT(id));
    station->queued |= copied;
}

tk_time tk_outbox_advance(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    for (tk_db_row *row;
         (row = tk_db_first(db, "SELECT id, fallback_channel, text FROM outbox WHERE fallback_at <= ?",
                            TK_INT(now)));)
        fall_back(station, row);
    tk_db_run(db, "DELETE FROM outbox WHERE state = 'pending' AND kind = 'heard' AND expires <= ?",
              TK_INT(now));
    station->queued |=
        tk_db_run(db,
                  "UPDATE outbox SET state = 'expired', finished = ?1, problem = ifnull(problem,"
                  " 'too old to send') WHERE state = 'pending' AND expires <= ?1",
                  TK_INT(now)) > 0;
    tk_time next =
        tk_db_integer(db, "SELECT min(time) FROM (SELECT min(fallback_at) AS time FROM outbox"
                          " WHERE fallback_at IS NOT NULL UNION ALL SELECT min(expires) FROM outbox"
                          " WHERE state = 'pending')");
    return next ? next : TK_END_OF_TIME;
}

bool tk_outbox_is_sound(tk_db *db)
{
    return !tk_db_integer(
        db, "SELECT 1 FROM outbox o WHERE state NOT IN ('pending', 'sent', 'failed', 'expired',"
            " 'cancelled') OR state != 'cancelled' AND (state = 'pending') != (finished IS NULL)"
            " OR state != 'sent' AND (delivered OR check_at) OR state = 'cancelled' AND EXISTS (SELECT 1"
            " FROM outbox WHERE id = o.copy AND state = 'pending')");
}
