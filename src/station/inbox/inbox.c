#include "station/inbox/inbox.h"

#include "station/alerts/codes.h"
#include "station/alerts/incidents.h"
#include "station/alerts/sightings.h"
#include "station/store/audit.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEXT_BYTES = 1000,
    MAX_WORDS_BYTES = 120, /* of a name, or of what is passed on to rangers */
    LEAST_DIGITS = 8,      /* fewer is an operator's short code */
    MOST_DIGITS = 15,
    /* In an hour. These bound what the answers cost, and make a code too slow to guess. */
    PER_RANGER = 60,
    PER_VILLAGER = 10,
    PER_STRANGER = 3,
    FROM_ALL_STRANGERS = 30,
    FROM_ALL_VILLAGERS = 600,
    MAX_JOIN_REQUESTS = 1000,
};
#define LAST_SIGHTING_SPAN (7 * TK_DAY)

typedef enum { STRANGER, VILLAGER, MAINTAINER, RANGER } standing;

typedef struct {
    tk_station *station;
    tk_pool pool;
    tk_recipient from; /* on the channel that it came by */
    standing standing;
    const char *village, *text, *rest; /* the last is what follows the first word */
} conversation;

static void answer_with(conversation *c, tk_notice notice)
{
    notice.about = notice.about ? notice.about : tk_now();
    tk_outbox_queue(c->station, &notice, &c->from);
}

static void answer(conversation *c, tk_text_kind kind)
{
    answer_with(c, (tk_notice){kind});
}

static void challenge(conversation *c, tk_text_kind kind, const tk_grant *grant)
{
    tk_reply_code code = tk_code_issue(c->station, c->from.address, grant);
    answer_with(c, (tk_notice){kind, .node = grant->name, .fields = {{"code", code.text}}});
}

/* Valid UTF-8 on one line with single spaces, cut between letters. */
static const char *tidy(tk_pool *pool, const char *text, size_t limit)
{
    char *out = tk_pool_alloc(pool, limit + 1, 1);
    size_t size = 0;
    for (; *text && size < limit; text++) {
        bool blank = *text == ' ' || iscntrl((unsigned char)*text);
        if (!blank || (size && out[size - 1] != ' '))
            out[size++] = (char)(blank ? ' ' : *text);
    }
    for (bool inside = (*text & 0xc0) == 0x80; inside && size;)
        inside = (out[--size] & 0xc0) == 0x80;
    size -= size && out[size - 1] == ' ';
    out[size] = 0;
    json_t *valid = json_string(out);
    for (char *at = out; !valid && *at; at++)
        if (*at & 0x80)
            *at = '?';
    json_decref(valid);
    return out;
}

/* Services give a number with +, with 00, with neither, or as it is dialled at home. */
static bool identify(conversation *c, const char *sender)
{
    char digits[MOST_DIGITS + 1] = "";
    size_t count = 0;
    for (const char *at = sender; *at; at++) {
        if (isdigit((unsigned char)*at) ? count == MOST_DIGITS : !strchr("+ -()", *at))
            return false;
        if (isdigit((unsigned char)*at) && (count || *at != '0'))
            digits[count++] = *at;
    }
    if (count < LEAST_DIGITS)
        return false;
    bool whole = strchr(sender, '+') || strncmp(sender, "00", 2) == 0;
    tk_db_row *row = tk_db_first(
        c->station->db,
        "SELECT address, name, language, CASE role WHEN 'ranger' THEN 3 WHEN 'maintainer' THEN 2 ELSE 1 END"
        " AS standing, village, latitude, longitude FROM contacts WHERE address GLOB iif(?2, '+', '+*') || ?1"
        " ORDER BY standing DESC, latitude IS NULL, id",
        TK_TEXT(digits), TK_INT(whole));
    if (!row) {
        c->from.name = c->from.address = tk_pool_printf(&c->pool, "+%s", digits);
        return whole || *sender != '0'; /* otherwise its country is unknown */
    }
    enum { ADDRESS, NAME, LANGUAGE, STANDING, VILLAGE, HOME };
    c->from.address = tk_row_copy(&c->pool, row, ADDRESS);
    c->from.name = tk_row_copy(&c->pool, row, NAME);
    c->from.language = tk_row_copy(&c->pool, row, LANGUAGE);
    c->from.home = tk_row_place(row, HOME);
    c->standing = (standing)tk_row_int(row, STANDING);
    c->village = tk_row_copy(&c->pool, row, VILLAGE);
    return true;
}

static bool is_within_limits(conversation *c)
{
    static const int each[] = {PER_STRANGER, PER_VILLAGER, PER_VILLAGER, PER_RANGER};
    static const int all[] = {FROM_ALL_STRANGERS, FROM_ALL_VILLAGERS, FROM_ALL_VILLAGERS, INT32_MAX};
    tk_db_row *row = tk_db_first(
        c->station->db, "SELECT total(address = ?), count(*) FROM inbox WHERE time > ? AND standing = ?",
        TK_TEXT(c->from.address), TK_INT(tk_now() - TK_HOUR), TK_INT(c->standing));
    return row && tk_row_int(row, 0) < each[c->standing] && tk_row_int(row, 1) < all[c->standing];
}

static void help(conversation *c)
{
    static const tk_text_kind kinds[] = {TK_TEXT_HELP_STRANGER, TK_TEXT_HELP, TK_TEXT_HELP,
                                         TK_TEXT_HELP_RANGER};
    /* Once a day, or a machine that answers back would keep it up. */
    if (!tk_db_integer(c->station->db, "SELECT 1 FROM inbox WHERE time > ? AND address = ? AND helped",
                       TK_INT(tk_now() - TK_DAY), TK_TEXT(c->from.address)))
        answer(c, kinds[c->standing]);
    tk_db_run(c->station->db, "UPDATE inbox SET helped = 1 WHERE id = (SELECT max(id) FROM inbox)");
}

/* JOIN NAME, VILLAGE */
static void join(conversation *c)
{
    tk_db *db = c->station->db;
    if (c->standing != STRANGER) {
        if (tk_db_run(db, "UPDATE contacts SET stopped = NULL WHERE address = ? AND stopped",
                      TK_TEXT(c->from.address)))
            tk_audit(db, c->from.name, "asked by text to be warned again");
        answer(c, TK_TEXT_WELCOME);
        return;
    }
    int length = (int)strcspn(c->rest, ",");
    const char *name = tidy(&c->pool, tk_pool_printf(&c->pool, "%.*s", length, c->rest), MAX_WORDS_BYTES);
    const char *village = tidy(&c->pool, c->rest + length + (c->rest[length] != 0), MAX_WORDS_BYTES);
    if (tk_db_integer(db, "SELECT count(*) FROM join_requests") >= MAX_JOIN_REQUESTS)
        return;
    tk_db_run(db,
              "INSERT INTO join_requests (time, channel, address, name, village) VALUES (?1, ?2, ?3, ?4,"
              " nullif(?5, '')) ON CONFLICT DO UPDATE SET name = ?4, village = nullif(?5, '')",
              TK_INT(tk_now()), TK_TEXT(c->from.channel), TK_TEXT(c->from.address),
              TK_TEXT(*name ? name : c->from.address), TK_TEXT(village));
    answer(c, TK_TEXT_JOINING);
}

/* A villager learns of a forged one by the answer. */
static void stop(conversation *c)
{
    tk_db *db = c->station->db;
    tk_db_run(db, "DELETE FROM join_requests WHERE address = ?", TK_TEXT(c->from.address));
    if (tk_db_run(db, "UPDATE contacts SET stopped = ? WHERE address = ? AND stopped IS NULL",
                  TK_INT(tk_now()), TK_TEXT(c->from.address)))
        tk_audit(db, c->from.name, "asked by text for no more warnings");
    tk_db_run(db,
              "UPDATE outbox SET state = 'cancelled', problem = 'asked to stop', finished = ?"
              " WHERE state = 'pending' AND address = ?",
              TK_INT(tk_now()), TK_TEXT(c->from.address));
    answer(c, TK_TEXT_STOPPED);
}

static void tell_last_sighting(conversation *c)
{
    tk_stored_visit visit;
    int64_t id =
        tk_db_integer(c->station->db,
                      "SELECT id FROM visits v WHERE first_seen > ?1 AND audience = 'all'"
                      " AND outcome IS NOT 'false' AND EXISTS (SELECT 1 FROM contacts c WHERE address = ?2"
                      " AND ifnull(distance_km(c.latitude, c.longitude, v.latitude,"
                      " v.longitude) <= radius_km, 1)) ORDER BY last_seen DESC LIMIT 1",
                      TK_INT(tk_now() - LAST_SIGHTING_SPAN), TK_TEXT(c->from.address));
    if (tk_visit_read(c->station->db, id, &visit))
        answer_with(c, (tk_notice){TK_TEXT_LAST, visit.last_seen, NULL, visit.name, &visit.place});
    else
        answer(c, TK_TEXT_NO_LAST);
}

/* The longest name of a node or village that the words hold. A villager may name only what is in their range,
 * or trying names would map the site. */
static bool find_named_place(conversation *c, tk_grant *place)
{
    tk_db_row *row = tk_db_first(
        c->station->db,
        "SELECT name, latitude, longitude FROM (SELECT name, latitude, longitude FROM nodes UNION ALL"
        " SELECT village, avg(latitude), avg(longitude) FROM contacts WHERE village IS NOT NULL"
        " GROUP BY village) p WHERE latitude IS NOT NULL AND instr(' ' || replace(replace(lower(?1), ',',"
        " ' '), '. ', ' ') || ' ', ' ' || lower(name) || ' ') AND (?2 OR EXISTS (SELECT 1 FROM contacts c"
        " WHERE address = ?3 AND ifnull(distance_km(c.latitude, c.longitude, p.latitude,"
        " p.longitude) <= radius_km, 1))) ORDER BY length(name) DESC",
        TK_TEXT(tk_pool_printf(&c->pool, "%s ", c->rest)), TK_INT(c->standing == RANGER),
        TK_TEXT(c->from.address));
    if (row) {
        place->name = tk_row_copy(&c->pool, row, 0);
        place->place = tk_row_place(row, 1);
    }
    return row;
}

static bool read_degrees(conversation *c, tk_grant *place)
{
    char *between, *end;
    double latitude = strtod(c->rest, &between);
    const char *second = between + strspn(between, ", ");
    tk_place typed = {latitude, strtod(second, &end)};
    if (c->standing != RANGER || between == c->rest || end == second || *end || !strchr(c->rest, '.') ||
        !tk_place_valid(typed))
        return false;
    place->name = tk_pool_printf(&c->pool, "%.4f, %.4f", typed.latitude, typed.longitude);
    place->place = typed;
    return true;
}

/* A report with no place would warn everyone if it were confirmed, so only its words are passed on: to the
 * rangers or, as with any sighting, to the maintainers where there is none. */
static void pass_on(conversation *c, const char *words)
{
    tk_outbox_queue_each(
        c->station,
        &(tk_notice){TK_TEXT_TIP, tk_now(), .fields = {{"reporter", c->from.name}, {"words", words}}},
        tk_db_query(
            c->station->db,
            "SELECT " TK_RECIPIENT " FROM contacts c WHERE role != 'villager' AND (role = 'ranger'"
            " OR NOT EXISTS (SELECT 1 FROM contacts WHERE role = 'ranger')) GROUP BY channel, address"));
    answer(c, TK_TEXT_THANKS);
}

static void report(conversation *c)
{
    const tk_config *config = c->station->config;
    const char *words = tidy(&c->pool, c->text, MAX_WORDS_BYTES);
    tk_grant grant = {TK_CODE_REPORT,
                      .name = *c->village ? c->village : tk_config_text(config, "en", TK_TEXT_SOMEONES_HOME),
                      .place = c->from.home};
    bool named = c->standing != STRANGER && (read_degrees(c, &grant) || find_named_place(c, &grant));
    if (c->standing == RANGER) {
        /* A ranger who names a place that is not known is not at home. */
        if (named || (!*c->rest && tk_place_valid(grant.place)))
            challenge(c, TK_TEXT_CONFIRM_REPORT, &grant);
        else
            answer(c, TK_TEXT_WHERE);
        return;
    }
    if (!tk_place_valid(grant.place)) {
        pass_on(c, words);
        return;
    }
    tk_db_row *earlier =
        tk_db_first(c->station->db,
                    "SELECT id, reporter_address = ?3 FROM visits WHERE ended IS NULL AND kind = 'report'"
                    " AND (audience = 'rangers' OR reporter_address = ?3) AND last_seen > ?4"
                    " AND distance_km(latitude, longitude, ?1, ?2) <= ?5 ORDER BY 2, 1 DESC",
                    TK_PLACE(grant.place), TK_TEXT(c->from.address), TK_INT(tk_now() - config->quiet),
                    TK_REAL(config->herd_km));
    if (earlier && !tk_row_int(earlier, 1)) {
        challenge(c, TK_TEXT_CONFIRM_REPORT,
                  &(tk_grant){TK_CODE_SECOND, tk_row_int(earlier, 0), grant.name, .place = grant.place});
        return;
    }
    if (!earlier)
        tk_sighting_by_person(c->station, &(tk_person_report){grant.place, grant.name, c->from.name,
                                                              c->from.address, .words = words});
    answer(c, TK_TEXT_THANKS);
}

/* TELL VILLAGE TEXT */
static void tell_village(conversation *c)
{
    tk_db_row *row =
        tk_db_first(c->station->db,
                    "SELECT village, ltrim(substr(?1, length(village) + 1), ' :,') AS text FROM contacts"
                    " WHERE village IS NOT NULL AND lower(substr(?1, 1, length(village))) = lower(village)"
                    " AND substr(?1, length(village) + 1, 1) IN (' ', ':', ',') AND text != ''"
                    " ORDER BY length(village) DESC",
                    TK_TEXT(c->rest));
    if (row)
        challenge(c, TK_TEXT_CONFIRM_TELL,
                  &(tk_grant){TK_CODE_TELL, 0, tk_row_copy(&c->pool, row, 0), tk_row_copy(&c->pool, row, 1),
                              TK_NOWHERE});
    else
        answer(c, TK_TEXT_WHERE);
}

static bool decide(conversation *c, tk_text_kind word, int64_t id)
{
    tk_station *station = c->station;
    tk_stored_visit visit;
    if (!tk_visit_read(station->db, id, &visit))
        return false;
    const char *deed = NULL;
    if (word == TK_TEXT_WORDS_OK && tk_incident_acknowledge(station, visit.incident))
        deed = "acknowledged";
    else if (word == TK_TEXT_WORDS_YES && tk_visit_confirm(station, id))
        deed = "confirmed";
    else if (word == TK_TEXT_WORDS_FALSE && tk_visit_mark_false(station, id))
        deed = "marked as false";
    else if (word == TK_TEXT_WORDS_CLEAR && tk_visit_clear(station, id))
        deed = "ended";
    if (deed)
        tk_audit(station->db, c->from.name, "%s by text the sighting at %s (incident %lld)", deed, visit.name,
                 (long long)visit.incident);
    return deed;
}

static bool carry_out(conversation *c, tk_text_kind word, const tk_grant *grant)
{
    tk_station *station = c->station;
    bool agrees = word == TK_TEXT_WORDS_YES || word == TK_TEXT_WORDS_OK;
    if (grant->right == TK_CODE_SECOND) {
        if (!agrees || !tk_visit_promote(station, grant->visit))
            return false;
        tk_audit(station->db, c->from.name, "confirmed by text a neighbour's report near %s", grant->name);
        return true;
    }
    if (c->standing != RANGER)
        return false;
    if (grant->right == TK_CODE_VISIT)
        return decide(c, word, grant->visit);
    if (agrees && grant->right == TK_CODE_REPORT) {
        tk_sighting_by_person(
            station, &(tk_person_report){grant->place, grant->name, c->from.name, c->from.address, true});
        tk_audit(station->db, c->from.name, "reported by text an elephant at %s", grant->name);
    } else if (agrees) {
        tk_village_write(station, grant->name, grant->text);
        tk_audit(station->db, c->from.name, "wrote by text to %s: %s", grant->name, grant->text);
    }
    return agrees;
}

static void take_code(conversation *c, tk_text_kind word)
{
    tk_grant grant;
    const char *code = tk_pool_printf(&c->pool, "%.*s", (int)strspn(c->rest, "0123456789"), c->rest);
    if (tk_code_redeem(c->station, &c->pool, c->from.address, code, &grant) && carry_out(c, word, &grant))
        answer(c, TK_TEXT_DONE);
    else
        answer(c, TK_TEXT_NOT_DONE);
}

static bool is_among(const char *words, const char *word, size_t length)
{
    for (; *(words += strspn(words, ", ")); words += strcspn(words, ", "))
        if (strcspn(words, ", ") == length && strncasecmp(words, word, length) == 0)
            return true;
    return false;
}

/* Every language's words work for everyone, and English always does. Returns TK_TEXT_COUNT for any other. */
static tk_text_kind read_word(conversation *c, const char *text)
{
    const tk_config *config = c->station->config;
    size_t length = strcspn(text, " ,.:!?0123456789");
    c->rest = text + length + strspn(text + length, " ,.:!?");
    for (tk_text_kind word = TK_TEXT_WORDS_ELEPHANT; word <= TK_TEXT_WORDS_TELL; word++) {
        if (is_among(tk_text_rules[word].english, text, length))
            return word;
        for (const tk_language *language = config->languages;
             language < config->languages + config->language_count; language++) {
            if (!language->texts[word] || !is_among(language->texts[word], text, length))
                continue;
            if (c->standing == STRANGER)
                c->from.language = language->code;
            return word;
        }
    }
    return TK_TEXT_COUNT;
}

/* "Two elephants at the well" is a report too. */
static bool mentions_elephant(conversation *c, const char *text)
{
    bool found = false;
    for (const char *at = text; at && !found; at = strchr(at + 1, ' '))
        found = read_word(c, at + (*at == ' ')) == TK_TEXT_WORDS_ELEPHANT;
    c->rest = text;
    return found;
}

static bool may_use(standing sender, tk_text_kind word)
{
    /* Staff are not silenced by a text, which anyone could forge. */
    if (word == TK_TEXT_WORDS_STOP)
        return sender <= VILLAGER;
    if (word == TK_TEXT_WORDS_TELL)
        return sender == RANGER;
    return sender != STRANGER || word == TK_TEXT_WORDS_ELEPHANT || word == TK_TEXT_WORDS_JOIN;
}

static void obey(conversation *c, tk_text_kind word)
{
    switch (may_use(c->standing, word) ? word : TK_TEXT_COUNT) {
    case TK_TEXT_WORDS_ELEPHANT: report(c); break;
    case TK_TEXT_WORDS_JOIN: join(c); break;
    case TK_TEXT_WORDS_STOP: stop(c); break;
    case TK_TEXT_WORDS_LAST: tell_last_sighting(c); break;
    case TK_TEXT_WORDS_TELL: tell_village(c); break;
    case TK_TEXT_COUNT: help(c); break;
    default: take_code(c, word);
    }
}

void tk_inbox_text(tk_station *station, const char *channel, const char *sender, const char *text,
                   const char *id)
{
    conversation c = {station, .from = {channel, .language = "en", .home = TK_NOWHERE}, .village = ""};
    c.text = text = tidy(&c.pool, text, MAX_TEXT_BYTES);
    if (*text && identify(&c, sender)) {
        tk_text_kind word = read_word(&c, text);
        bool plain_yes =
            word >= TK_TEXT_WORDS_OK && word <= TK_TEXT_WORDS_CLEAR && !isdigit((unsigned char)*c.rest);
        if ((word == TK_TEXT_COUNT || plain_yes) && mentions_elephant(&c, text))
            word = TK_TEXT_WORDS_ELEPHANT;
        if (is_within_limits(&c) &&
            tk_db_run(station->db,
                      "INSERT OR IGNORE INTO inbox (time, channel, reference, address, standing, text)"
                      " VALUES (?, ?, nullif(?, ''), ?, ?, ?)",
                      TK_INT(tk_now()), TK_TEXT(channel), TK_TEXT(tidy(&c.pool, id, MAX_WORDS_BYTES)),
                      TK_TEXT(c.from.address), TK_INT(c.standing), TK_TEXT(text)))
            obey(&c, word);
    }
    tk_pool_free(&c.pool);
}
