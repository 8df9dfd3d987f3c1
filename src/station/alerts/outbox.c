#include "station/alerts/outbox.h"

#include "station/channels/channel.h"

#include <string.h>

enum { CHANNEL, ADDRESS, NAME, LANGUAGE, ROLE, HOME, NODE = HOME + 2, NODE_PLACE };

static const char *format_time(tk_pool *pool, const tk_config *config, const char *language,
                               tk_text_kind format, tk_time time)
{
    enum { SIZE = 200 };
    return tk_time_format(time, tk_config_text(config, language, format), TK_NEW(pool, char, SIZE), SIZE);
}

static const char *describe_place(tk_pool *pool, const tk_config *config, tk_db_row *row)
{
    const char *language = tk_row_text(row, LANGUAGE), *node = tk_row_text(row, NODE);
    tk_place home = tk_row_place(row, HOME), place = tk_row_place(row, NODE_PLACE);
    if (!tk_place_valid(home) || !tk_place_valid(place))
        return node;
    const char *word = tk_config_text(config, language, TK_TEXT_DIRECTIONS);
    for (int skip = tk_place_direction(home, place); skip > 0; skip--)
        word += strcspn(word, ",") + 1;
    word += strspn(word, " ");
    const tk_field fields[] = {{"node", node},
                               {"distance", tk_pool_printf(pool, "%.1f", tk_place_distance_km(home, place))},
                               {"direction", tk_pool_printf(pool, "%.*s", (int)strcspn(word, ","), word)},
                               {0}};
    return tk_template_fill(pool, tk_config_text(config, language, TK_TEXT_PLACE), fields);
}

static const char *format_degrees(tk_pool *pool, double degrees)
{
    return isnan(degrees) ? "?" : tk_pool_printf(pool, "%.5f", degrees);
}

static const char *word(tk_pool *pool, const tk_config *config, const tk_notice *notice, tk_db_row *row)
{
    const char *language = tk_row_text(row, LANGUAGE);
    const tk_field fields[] = {
        {"name", tk_row_text(row, NAME)},
        {"time", format_time(pool, config, language, TK_TEXT_TIME_FORMAT, notice->about)},
        {"date", format_time(pool, config, language, TK_TEXT_DATE_FORMAT, notice->about)},
        {"link", config->public_url},
        {"node", tk_row_text(row, NODE)},
        {"place", describe_place(pool, config, row)},
        {"latitude", format_degrees(pool, tk_row_real(row, NODE_PLACE))},
        {"longitude", format_degrees(pool, tk_row_real(row, NODE_PLACE + 1))},
        notice->extra,
        {0}};
    char *text = tk_template_fill(pool, tk_config_text(config, language, notice->kind), fields);
    for (size_t end = strlen(text); end && text[end - 1] == ' ';)
        text[--end] = 0;
    return text;
}

const char *tk_outbox_late_text(tk_pool *pool, const tk_config *config, const char *language,
                                const char *text, tk_time about)
{
    const tk_field fields[] = {{"text", text},
                               {"time", format_time(pool, config, language, TK_TEXT_TIME_FORMAT, about)},
                               {"date", format_time(pool, config, language, TK_TEXT_DATE_FORMAT, about)},
                               {0}};
    return tk_template_fill(pool, tk_config_text(config, language, TK_TEXT_LATE), fields);
}

typedef struct {
    tk_time late_at, expires;
} lifetime;

static lifetime lifetime_of(const tk_config *config, const tk_notice *notice, const tk_channel_type *type,
                            const char *role, tk_time now)
{
    if (notice->kind > TK_TEXT_TEST)
        return (lifetime){INT64_MAX, now + 7 * TK_DAY};
    if (notice->kind > TK_TEXT_UPDATE) /* "no sighting" is only true when it is written */
        return (lifetime){INT64_MAX,
                          now + (notice->kind == TK_TEXT_FALSE_ALARM ? config->stale : config->late)};
    tk_time late_at = notice->doubtful_age ? 0 : notice->about + config->late;
    if (type && type->cannot_say_late)
        return (lifetime){late_at, late_at};
    bool patient = strcmp(role, "ranger") == 0 && config->stale < TK_DAY; /* a ranger still wants to know */
    return (lifetime){late_at, notice->about + (patient ? TK_DAY : config->stale)};
}

int64_t tk_outbox_queue(tk_station *station, const tk_notice *notice, tk_db_row *recipient)
{
    const tk_config *config = station->config;
    const tk_channel_type *type =
        tk_channel_type_of(tk_config_channel(config, tk_row_text(recipient, CHANNEL)));
    if (type && type->sightings_only && notice->kind > TK_TEXT_UPDATE && notice->kind != TK_TEXT_TEST)
        return 0;
    tk_pool pool = {0};
    tk_time now = tk_now();
    lifetime life = lifetime_of(config, notice, type, tk_row_text(recipient, ROLE), now);
    tk_db_run(
        station->db,
        "INSERT INTO outbox (channel, address, name, language, kind, urgency, text, incident, eui, about,"
        " created, late_at, expires) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        TK_TEXT(tk_row_text(recipient, CHANNEL)), TK_TEXT(tk_row_text(recipient, ADDRESS)),
        TK_TEXT(tk_row_text(recipient, NAME)), TK_TEXT(tk_row_text(recipient, LANGUAGE)),
        TK_TEXT(tk_text_rules[notice->kind].name), TK_INT(notice->kind),
        TK_TEXT(word(&pool, config, notice, recipient)), TK_INT_OR_NULL(notice->incident, notice->incident),
        TK_TEXT(notice->eui), TK_INT(notice->about), TK_INT(now), TK_INT(life.late_at), TK_INT(life.expires));
    tk_pool_free(&pool);
    station->queued = true;
    return tk_db_inserted_id(station->db);
}

void tk_outbox_tell_maintainers(tk_station *station, const tk_notice *notice)
{
    tk_db_row *row = tk_db_query(station->db,
                                 "SELECT " TK_RECIPIENT " FROM contacts c LEFT JOIN nodes n ON n.eui = ?"
                                 " WHERE role = 'maintainer' AND " TK_IN_RANGE " GROUP BY channel, address",
                                 TK_TEXT(notice->eui));
    while (tk_db_next(station->db, row))
        tk_outbox_queue(station, notice, row);
}

int64_t tk_outbox_test(tk_station *station, int64_t contact)
{
    tk_db_row *row = tk_db_first(station->db,
                                 "SELECT " TK_RECIPIENT " FROM contacts c LEFT JOIN nodes n ON n.eui = ''"
                                 " WHERE id = ?",
                                 TK_INT(contact));
    return row ? tk_outbox_queue(station, &(tk_notice){TK_TEXT_TEST, tk_now()}, row) : 0;
}

void tk_outbox_expire(tk_station *station)
{
    tk_db_run(
        station->db,
        "UPDATE outbox SET state = 'expired', finished = ?1, problem = ifnull(problem, 'too old to send')"
        " WHERE state = 'pending' AND expires <= ?1",
        TK_INT(tk_now()));
}
