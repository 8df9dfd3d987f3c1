#include "station/alerts/dusk.h"

#include "station/alerts/gateways.h"
#include "station/alerts/health.h"
#include "station/alerts/outbox.h"

#include <string.h>
#include <time.h>

#define BEFORE_SUNSET (30 * TK_MINUTE)
#define STILL_USEFUL (4 * TK_HOUR)  /* a station that was down at dusk makes up for it */
#define SETTING_UP (10 * TK_MINUTE) /* a new station has nothing to tell yet */
#define WITHOUT_PLACE (17 * TK_HOUR + 30 * TK_MINUTE)
enum { LIST_BYTES = 200 };

/* What keeps node `n` from warning tonight, or NULL. ?1 is now. */
#define HINDRANCE                                                                         \
    "CASE WHEN n.muted_until > ?1 THEN 'muted' WHEN n.heard IS NULL THEN 'never heard'"   \
    " WHEN silent THEN 'silent' WHEN " TK_NODE_IS_CUT_OFF " THEN 'no gateway'"            \
    " WHEN EXISTS (SELECT 1 FROM problems WHERE kind IN ('camera', 'fault') AND critical" \
    " AND substr(subject, 1, 16) = n.eui) THEN 'fault' END"

/* The time of day, to within a quarter of an hour, which is what the sun runs ahead of the clock or behind
 * it. */
static tk_time sunset_utc(tk_place place, int day_of_year)
{
    double declination = -23.44 * M_PI / 180 * cos(2 * M_PI * (day_of_year + 10) / 365);
    double half_day =
        acos(fmax(-1, fmin(1, -tan(place.latitude * M_PI / 180) * tan(declination)))) * 12 / M_PI;
    return (tk_time)((12 - place.longitude / 15 + half_day) * TK_HOUR);
}

static tk_time since_dusk(tk_station *station, tk_time now)
{
    struct tm local = {0};
    localtime_r(&(time_t){now / TK_SECOND}, &local);
    tk_time chosen = station->config->dusk,
            dusk = (chosen > 0 ? chosen : WITHOUT_PLACE) - local.tm_gmtoff * TK_SECOND;
    tk_db_row *row =
        chosen ? NULL
               : tk_db_first(station->db, "SELECT latitude, longitude FROM nodes WHERE latitude IS NOT NULL");
    if (row)
        dusk = sunset_utc(tk_row_place(row, 0), local.tm_yday) - BEFORE_SUNSET;
    return ((now - dusk) % TK_DAY + TK_DAY) % TK_DAY;
}

/* The gravest first, as many as fit a few SMS. */
static const char *list_trouble(tk_pool *pool, tk_station *station, tk_time now)
{
    const char *list = "";
    int more = 0;
    tk_db_row *row = tk_db_query(station->db,
                                 "SELECT 0, trim(kind || ' ' || iif(kind = 'unreached',"
                                 " ifnull((SELECT name FROM nodes WHERE eui = subject), ''), subject))"
                                 " FROM problems WHERE kind IN ('link', 'gateway', 'channel', 'clock',"
                                 " 'unreached', 'disk') UNION ALL SELECT 1,"
                                 " name || ' (' || " HINDRANCE " || ')' AS what FROM nodes n"
                                 " WHERE what IS NOT NULL AND " TK_NODE_IS_TRUSTED " UNION ALL"
                                 " SELECT DISTINCT 2, name || ' (battery)' FROM problems JOIN nodes"
                                 " ON eui = subject WHERE kind IN ('battery', 'battery_due') UNION ALL"
                                 " SELECT 3, count(*) || ' waiting to join' FROM join_requests"
                                 " HAVING count(*) ORDER BY 1, 2",
                                 TK_INT(now));
    while (tk_db_next(station->db, row)) {
        if (strlen(list) >= LIST_BYTES)
            more++;
        else
            list = tk_pool_printf(pool, "%s%s%s", list, *list ? ", " : "", tk_row_text(row, 1));
    }
    return more ? tk_pool_printf(pool, "%s, +%d", list, more) : list;
}

void tk_dusk_advance(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    if (station->config->dusk == TK_NO_DUSK || since_dusk(station, now) > STILL_USEFUL ||
        tk_db_integer(db, "SELECT value FROM meta WHERE name = 'ran'") < SETTING_UP ||
        !tk_db_run(db,
                   "INSERT INTO meta VALUES ('dusk', ?1) ON CONFLICT DO UPDATE SET value = ?1"
                   " WHERE abs(?1 - value) > ?2",
                   TK_INT(now), TK_INT(2 * STILL_USEFUL)))
        return;
    tk_pool pool = {0};
    const char *trouble = list_trouble(&pool, station, now);
    tk_db_row *counts = tk_db_first(db,
                                    "SELECT count(*) FILTER (WHERE " HINDRANCE " IS NULL), count(*)"
                                    " FROM nodes n WHERE " TK_NODE_IS_TRUSTED,
                                    TK_INT(now));
    if (counts)
        tk_outbox_queue_each(station,
                             &(tk_notice){*trouble ? TK_TEXT_DUSK_TROUBLE : TK_TEXT_DUSK, now,
                                          .fields = {{"ready", tk_row_text(counts, 0)},
                                                     {"nodes", tk_row_text(counts, 1)},
                                                     {"trouble", trouble}}},
                             tk_db_query(db, TK_ALL_STAFF));
    tk_pool_free(&pool);
}
