#include "station/alerts/problems.h"

#include "station/alerts/wording.h"
#include "station/channels/channel.h"

enum { MOST_LISTED = 100 };

static void tell_staff(tk_station *station, const tk_notice *notice)
{
    tk_db *db = station->db;
    if (notice->eui && notice->kind != TK_TEXT_UNREACHED) {
        static const char *const roles[] = {"maintainer", "ranger"};
        for (int i = 0; i < 2; i++)
            if (tk_outbox_queue_each(
                    station, notice,
                    tk_db_query(db,
                                "SELECT " TK_RECIPIENT " FROM contacts c WHERE role != 'villager'"
                                " AND role = ?3 AND " TK_IN_RANGE " GROUP BY channel, address",
                                TK_PLACE(*notice->place), TK_TEXT(roles[i]))))
                return;
    }
    tk_outbox_queue_each(station, notice, tk_db_query(db, TK_ALL_STAFF));
}

void tk_problem_raise(tk_station *station, tk_severity severity, tk_notice notice)
{
    tk_db *db = station->db;
    const char *kind = tk_text_rules[notice.kind].name;
    notice.subject = notice.subject ? notice.subject : "";
    if (tk_db_integer(db, "SELECT 1 FROM problems WHERE kind = ? AND subject = ?", TK_TEXT(kind),
                      TK_TEXT(notice.subject)))
        return;
    tk_pool pool = {0};
    tk_place place = TK_NOWHERE;
    if (!notice.place) {
        tk_db_row *node =
            tk_db_first(db, "SELECT name, latitude, longitude FROM nodes WHERE eui = ?", TK_TEXT(notice.eui));
        if (node) {
            notice.node = tk_row_copy(&pool, node, 0);
            place = tk_row_place(node, 1);
        }
        notice.place = &place;
    }
    const char *text =
        tk_word(&pool, station, &notice, &(tk_recipient){.language = "en", .home = TK_NOWHERE});
    tk_db_run(db, "INSERT INTO problems (kind, subject, text, since, critical) VALUES (?, ?, ?, ?, ?)",
              TK_TEXT(kind), TK_TEXT(notice.subject), TK_TEXT(text), TK_INT(tk_now()),
              TK_INT(severity == TK_CRITICAL));
    tell_staff(station, &notice);
    tk_pool_free(&pool);
}

void tk_problem_resolve(tk_station *station, tk_text_kind kind, const char *subject)
{
    tk_db_run(station->db, "DELETE FROM problems WHERE kind = ? AND subject = ?",
              TK_TEXT(tk_text_rules[kind].name), TK_TEXT(subject ? subject : ""));
}

/* A service's words may have been cut inside a letter. */
static void add(json_t *list, json_t *text)
{
    json_array_append_new(list, text ? text : json_string("There is a problem whose text is not UTF-8"));
}

static void add_rows(json_t *list, tk_db *db, tk_db_row *texts)
{
    while (tk_db_next(db, texts))
        add(list, json_string(tk_row_text(texts, 0)));
}

static void list_contact_problems(const tk_config *config, tk_db *db, json_t *list)
{
    bool anyone = false;
    int staff_channels = 0;
    tk_db_row *row =
        tk_db_query(db, "SELECT channel, count(*), total(role != 'maintainer'), total(role != 'villager'),"
                        " count(DISTINCT address) FROM contacts WHERE stopped IS NULL GROUP BY 1");
    while (tk_db_next(db, row)) {
        const tk_service *channel = tk_config_channel(config, tk_row_text(row, 0));
        anyone |= tk_row_int(row, 2) > 0;
        staff_channels += tk_row_int(row, 3) > 0;
        if (!channel) {
            add(list, json_sprintf("%s contacts cannot be reached: the configuration has no [channel %s]",
                                   tk_row_text(row, 1), tk_row_text(row, 0)));
            continue;
        }
        int capacity =
            channel->capacity > 0 ? (int)fmin(channel->capacity, 1e9) : tk_channel_type_of(channel)->capacity;
        if (capacity && tk_row_int(row, 4) > capacity)
            add(list,
                json_sprintf("%s has %s addresses, but can send only about %d messages in two minutes. Let a "
                             "village share an address, or set the channel's capacity if it is higher",
                             channel->name, tk_row_text(row, 4), capacity));
    }
    if (!anyone)
        add(list, json_string("Nobody will be warned: there are no villagers or rangers among the contacts"));
    else if (!staff_channels)
        add(list, json_string(
                      "Nobody will hear of a fault: there are no rangers or maintainers among the contacts"));
}

json_t *tk_problems_list(tk_station *station, tk_db *db)
{
    const tk_config *config = station->config;
    json_t *list = json_array();
    for (int part = 0; part < TK_PART_COUNT; part++) {
        tk_link_fault trouble = tk_station_trouble(station, part);
        if (trouble.since)
            add(list, json_string(trouble.text));
    }
    if (station->reserve_spent)
        add(list, json_string("The disk is full, or nearly"));
    if (!config->broker.url && !config->webhook_secret)
        add(list,
            json_string("No uplink can arrive: the configuration has neither [mqtt] nor a webhook_secret"));
    add_rows(
        list, db,
        tk_db_query(db,
                    "SELECT text FROM problems WHERE kind NOT IN ('link', 'disk') ORDER BY critical DESC,"
                    " kind IN ('silent', 'camera', 'fault'), since LIMIT ?",
                    TK_INT(MOST_LISTED)));
    list_contact_problems(config, db, list);
    add_rows(
        list, db,
        tk_db_query(db,
                    "SELECT 'Messages: ' || count(*) || ' waiting for ' || channel || ': ' || max(problem)"
                    " FROM outbox WHERE state = 'pending' AND attempts AND problem IS NOT NULL"
                    " GROUP BY channel UNION ALL SELECT 'Messages: ' || count(*) || ' not delivered by ' ||"
                    " channel || ' in the last day: ' || max(problem) FROM outbox WHERE state IN ('failed',"
                    " 'expired') AND finished > ? GROUP BY +channel",
                    TK_INT(tk_now() - TK_DAY)));
    return list;
}

bool tk_station_healthy(tk_station *station)
{
    if (tk_station_deaf_since(station))
        return false;
    tk_db_begin_read(station->reader);
    bool critical =
        tk_db_integer(station->reader, "SELECT 1 FROM problems WHERE critical AND kind != 'link'");
    return tk_db_end(station->reader, NULL) && !critical;
}
