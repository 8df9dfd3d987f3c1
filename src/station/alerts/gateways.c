#include "station/alerts/gateways.h"

#include "base/numbers.h"
#include "station/alerts/health.h"
#include "station/alerts/problems.h"
#include "station/alerts/timekeeping.h"

#define STATS_SILENCE (12 * TK_MINUTE) /* they come every 30 s by default */
#define OFFLINE_PATIENCE (3 * TK_MINUTE)
#define STATUS_SLACK (15 * TK_MINUTE)
#define FORGOTTEN_AFTER (7 * TK_DAY)

/* The longer a gateway has been silent, the fewer of its nodes need to have been missed. */
static const struct {
    tk_time silence;
    int missed;
} signs[] = {{TK_HOUR, 5}, {3 * TK_HOUR, 3}, {6 * TK_HOUR, 2}, {11 * TK_HOUR, 1}};

bool tk_gateways_explain(tk_station *station, const char *eui, tk_time since)
{
    return tk_timekeeping_resumed(station) > since ||
           tk_db_integer(station->db,
                         "SELECT min(dead OR ifnull(revived > ?, 0)) FROM gateway_nodes JOIN gateways"
                         " ON id = gateway WHERE eui = ? AND " TK_HEARS_MOST,
                         TK_INT(since), TK_TEXT(eui));
}

void tk_gateways_expect(tk_station *station, const char *eui)
{
    tk_db_run(station->db, "UPDATE gateway_nodes SET unheard = unheard + 1 WHERE eui = ?", TK_TEXT(eui));
}

/* `share` follows how much of the node's traffic it hears. A passer-by starts low, so it is not missed. */
void tk_gateway_heard_node(tk_station *station, const char *gateway, const char *eui, tk_time time)
{
    tk_db_run(station->db,
              "INSERT INTO gateways (id, heard) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET heard ="
              " max(heard, ?2), offline_at = iif(?2 > offline_at, NULL, offline_at)",
              TK_TEXT(gateway), TK_INT(time));
    tk_db_run(station->db,
              "INSERT INTO gateway_nodes VALUES (?1, ?2, iif(EXISTS (SELECT 1 FROM gateway_nodes"
              " WHERE eui = ?1 AND age), 0.2, 1), 0, 0) ON CONFLICT DO UPDATE SET share = 0.2 + 0.8 *"
              " share / (0.75 + 0.25 * max(unheard, 1)), unheard = 0, age = age + 1",
              TK_TEXT(eui), TK_TEXT(gateway));
}

void tk_gateway_stats(tk_station *station, const char *gateway, tk_time time)
{
    if (tk_db_integer(station->db,
                      "UPDATE gateways SET heard = max(heard, ?), has_stats = 1, offline_at = NULL"
                      " WHERE id = ? RETURNING dead",
                      TK_INT(time), TK_TEXT(gateway)))
        station->changed = true;
}

void tk_gateway_connection(tk_station *station, const char *gateway, bool online, tk_time time)
{
    tk_db_run(station->db,
              "UPDATE gateways SET offline_at = iif(?, NULL, ifnull(offline_at, ?)) WHERE id = ?",
              TK_INT(online), TK_INT(time), TK_TEXT(gateway));
}

/* A node is missed if another gateway has heard it since, or if its status has fallen due and not come. */
static bool has_missed_nodes(tk_db *db, const char *gateway, tk_time since, tk_time now)
{
    if (now - since < signs[0].silence)
        return false;
    tk_db_row *row =
        tk_db_first(db,
                    "SELECT count(*), total(n.heard > ?2 OR ifnull(status_at,"
                    " n.heard) + " TK_STATUS_INTERVAL " BETWEEN ?2 AND ?3 OR ifnull(status_at,"
                    " n.heard) + 2 * " TK_STATUS_INTERVAL " BETWEEN ?2 AND ?3) FROM gateway_nodes"
                    " JOIN nodes n USING (eui) WHERE gateway = ?1 AND " TK_HEARS_MOST,
                    TK_TEXT(gateway), TK_INT(since), TK_INT(now - STATUS_SLACK));
    for (int i = 0; row && tk_row_int(row, 0) > 1 && i < TK_COUNT(signs); i++)
        if (now - since >= signs[i].silence && tk_row_int(row, 1) >= signs[i].missed)
            return true;
    return false;
}

enum { ID, HEARD, HAS_STATS, OFFLINE_AT, DEAD };

static bool is_dead(tk_station *station, tk_db_row *row, tk_time now)
{
    tk_time heard = tk_row_int(row, HEARD), offline_at = tk_row_int(row, OFFLINE_AT);
    if (offline_at)
        return now - offline_at >= OFFLINE_PATIENCE || tk_row_int(row, DEAD);
    if (now - heard < STATS_SILENCE)
        return false;
    if (tk_row_int(row, DEAD))
        return true;
    /* What the station could not hear proves nothing. */
    if (tk_station_deaf_since(station))
        return false;
    if (tk_row_int(row, HAS_STATS))
        return tk_monotonic() - station->doubted_at >= STATS_SILENCE / 2;
    return now - heard >= signs[0].silence &&
           has_missed_nodes(station->db, tk_row_text(row, ID), TK_MAX(heard, tk_timekeeping_resumed(station)),
                            now);
}

void tk_gateways_check(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    tk_db_row *row = tk_db_query(db, "SELECT id, heard, has_stats, offline_at, dead FROM gateways");
    while (tk_db_next(db, row)) {
        const char *id = tk_row_text(row, ID);
        bool forgotten =
            now - tk_row_int(row, HEARD) > FORGOTTEN_AFTER && !tk_station_deaf_since(station) &&
            !tk_db_integer(
                db, "SELECT 1 FROM gateway_nodes JOIN nodes n USING (eui) WHERE gateway = ? AND n.heard <= ?",
                TK_TEXT(id), TK_INT(tk_row_int(row, HEARD)));
        bool dead = !forgotten && is_dead(station, row, now);
        if (dead != tk_row_int(row, DEAD)) {
            if (dead)
                tk_problem_raise(station, TK_CRITICAL,
                                 (tk_notice){TK_TEXT_GATEWAY, tk_row_int(row, HEARD), .subject = id,
                                             .fields = {{"gateway", id}}});
            else
                tk_problem_resolve(station, TK_TEXT_GATEWAY, id);
            tk_db_run(db, "UPDATE gateways SET dead = ?1, revived = iif(?1, revived, ?2) WHERE id = ?3",
                      TK_INT(dead), TK_INT(now), TK_TEXT(id));
        }
        if (forgotten) {
            tk_db_run(db, "DELETE FROM gateway_nodes WHERE gateway = ?", TK_TEXT(id));
            tk_db_run(db, "DELETE FROM gateways WHERE id = ?", TK_TEXT(id));
        }
    }
}
