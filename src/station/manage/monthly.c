#include "station/manage/monthly.h"

#include "base/numbers.h"
#include "base/report/report.h"

#include <time.h>

enum { HOURS = 24, NOON = 12, HOURS_A_COLUMN = 3, PROMPT_S = 120 };

typedef struct {
    tk_report page;
    tk_db *db;
    const tk_config *config;
    tk_time from, to;
} monthly;

/* In each query ?1 is the month's start and ?2 its end. */
#define QUERY(m, sql) tk_db_query((m)->db, sql, TK_INT((m)->from), TK_INT((m)->to))
#define VISITS " FROM visits WHERE first_seen >= ?1 AND first_seen < ?2"
#define TALLIES " FROM tallies WHERE quarter >= ?1 / 900000 AND quarter < (?2 + 899999) / 900000"
#define ELEPHANTS VISITS " AND outcome IS NOT 'false' AND (kind = 'seen' OR audience = 'all')"
#define HOUR "(0 + strftime('%H', first_seen / 1000, 'unixepoch', 'localtime'))"

/* A query as a table, with its columns' names as the headings. */
static void put_rows(monthly *m, tk_db_row *row, const char *if_none)
{
    const char *headings[8];
    int count = 0;
    for (; tk_db_next(m->db, row); count++) {
        const int columns = TK_MIN(sqlite3_column_count(row), TK_COUNT(headings));
        for (int i = 0; i < columns; i++)
            headings[i] = sqlite3_column_name(row, i);
        if (count == 0)
            tk_report_table(&m->page, headings, columns);
        for (int i = 0; i < columns; i++)
            tk_report_cell(&m->page, "%s", tk_row_text(row, i));
    }
    if (count == 0)
        tk_report_text(&m->page, "%s", if_none);
}

/* Rounded down, so that only all is 100%. */
static void put_share(monthly *m, const char *name, double part, double whole)
{
    if (whole > 0)
        tk_report_figure(&m->page, name, "%g%%", floor(1000 * TK_MIN(part / whole, 1)) / 10);
}

static void put_summary(monthly *m)
{
    tk_db *db = m->db;
    tk_report_figure(&m->page, "visits by elephants", "%lld",
                     (long long)tk_db_step_integer(db, QUERY(m, "SELECT count(*)" ELEPHANTS)));
    tk_report_figure(
        &m->page, "false alarms", "%lld",
        (long long)tk_db_step_integer(db, QUERY(m, "SELECT count(*)" VISITS " AND outcome = 'false'")));
    tk_db_row *row = tk_db_first(db,
                                 "SELECT sum(messages), sum(messages * (within_s BETWEEN 1 AND ?3))" TALLIES
                                 " AND is_warning AND state != 'cancelled'",
                                 TK_INT(m->from), TK_INT(m->to), TK_INT(PROMPT_S));
    if (row) {
        tk_report_figure(&m->page, "warnings", "%lld", (long long)tk_row_int(row, 0));
        put_share(m, "of them sent within two minutes", tk_row_real(row, 1), tk_row_real(row, 0));
    }
}

static void put_hours(monthly *m)
{
    double hours[HOURS], visits[HOURS] = {0};
    for (int hour = 0; hour < HOURS; hour++)
        hours[hour] = hour;
    for (tk_db_row *row = QUERY(m, "SELECT " HOUR ", count(*)" ELEPHANTS " GROUP BY 1");
         tk_db_next(m->db, row);)
        visits[tk_row_int(row, 0) % HOURS] = tk_row_real(row, 1);
    const tk_series bars = {"Visits", TK_CHART_BARS, HOURS, hours, visits};
    tk_report_chart(&m->page, &(tk_chart){"Visits by the hour in which they began",
                                          {"Hour of the day", -0.5, HOURS - 0.5},
                                          {"Visits"},
                                          &bars,
                                          1});
}

static void put_places(monthly *m)
{
    static const char *const headings[] = {"Place", "All", "12–15", "15–18", "18–21",
                                           "21–24", "0–3", "3–6",   "6–9",   "9–12"};
    enum { COLUMNS = HOURS / HOURS_A_COLUMN };
    tk_db_row *row =
        QUERY(m, "SELECT iif(rank <= 20, place, 'All other places'), sum(n), group_concat(hours, '') FROM "
                 "(SELECT place,"
                 " count(*) AS n, group_concat(char(" HOUR
                 " + 1), '') AS hours, row_number() OVER (ORDER BY count(*) DESC,"
                 " place) AS rank" ELEPHANTS " GROUP BY 1) GROUP BY min(rank, 21) ORDER BY min(rank)");
    double most = 0;
    while (tk_db_next(m->db, row)) {
        int counts[COLUMNS] = {0};
        for (const char *hour = tk_row_text(row, 2); *hour; hour++)
            counts[(*hour - 1 + NOON) % HOURS / HOURS_A_COLUMN]++;
        if (most == 0) {
            most = tk_row_real(row, 1);
            tk_report_table(&m->page, headings, TK_COUNT(headings));
        }
        tk_report_cell(&m->page, "%s", tk_row_text(row, 0));
        tk_report_cell(&m->page, "%s", tk_row_text(row, 1));
        for (int i = 0; i < COLUMNS; i++)
            tk_report_shaded_cell(&m->page, -2 * counts[i] / most, "%.0d", counts[i]);
    }
    if (most > 0)
        put_hours(m);
    else
        tk_report_text(&m->page,
                       "No elephant was seen or reported. See under Uptime whether one could have been.");
}

static void put_warnings(monthly *m)
{
    tk_report_heading(&m->page, "Time to warn");
    tk_report_text(
        &m->page,
        "From the sighting until the alert service took the message, including any wait for a ranger.");
    put_rows(
        m,
        QUERY(
            m,
            "SELECT CASE WHEN within_s = 0 THEN 'never sent' WHEN within_s <= 60 THEN within_s || ' seconds'"
            " WHEN within_s <= 3600 THEN (within_s / 60) || ' minutes' ELSE 'over an hour' END AS 'Within',"
            " n AS 'Warnings', iif(within_s, printf('%.1f%%', 1000 * sum(n) OVER (ORDER BY within_s = 0, "
            "within_s)"
            " / sum(n) OVER () / 10.0), '') AS 'Share by then' FROM (SELECT within_s, sum(messages) AS "
            "n" TALLIES " AND is_warning AND state != 'cancelled' GROUP BY 1 HAVING n > 0) ORDER BY within_s "
            "= 0, within_s"),
        "No warning was due.");
    tk_report_heading(&m->page, "Who was reached");
    tk_report_text(&m->page,
                   "A warning counts as delivered only on a receipt, which not every channel gives.");
    put_rows(
        m,
        QUERY(
            m,
            "SELECT iif(village = '', 'Staff and others', village) AS 'Village', sum(messages) AS 'Warnings',"
            " sum(messages * (state = 'sent')) AS 'Sent', sum(delivered) AS 'Delivered', sum(messages * "
            "(state"
            " != 'sent')) AS 'Not sent'" TALLIES " AND is_warning AND state != 'cancelled' GROUP BY village"
            " HAVING sum(messages) > 0 ORDER BY 5 DESC, 1"),
        "No warning was due.");
}

static void put_false_alarms(monthly *m)
{
    tk_report_heading(&m->page, "False alarms");
    put_rows(m,
             QUERY(m,
                   "SELECT place AS 'Place', count(*) AS 'Sightings', sum(outcome IS 'false') AS 'False', "
                   "sum(verdict IS"
                   " 'cattle') AS 'Cattle', sum(verdict IS 'person') AS 'Person', sum(verdict IS 'nothing') "
                   "AS 'Nothing'"
                   " FROM (SELECT id, place, outcome" VISITS ") LEFT JOIN verdicts ON visit = id GROUP BY 1"
                   " HAVING sum(outcome IS 'false') ORDER BY 3 DESC, 1"),
             "None was marked false.");
}

#define OUTAGES                                                                                          \
    " FROM (SELECT subject, text, max(since, ?1) AS a, min(until, ?2) AS z FROM (SELECT subject, text, " \
    "since, until"                                                                                       \
    " FROM outages WHERE until > ?1 UNION ALL SELECT subject, text, since, ?2 FROM problems WHERE "      \
    "critical) WHERE a < z)"

static void put_uptime(monthly *m)
{
    tk_report_heading(&m->page, "Uptime");
    /* What the first release stored has marks below zero, which say nothing of how long it ran. */
    tk_db_row *row = tk_db_step_first(
        m->db,
        QUERY(
            m,
            "SELECT total(min(ran - r, time - t) * share), total((time - t) * share) FROM (SELECT *, 1.0 *"
            " (min(time, ?2) - max(t, ?1)) / (time - t) AS share FROM (SELECT ran, time, lag(ran) OVER w AS "
            "r,"
            " lag(time) OVER w AS t FROM runtime WHERE ran >= max(0, ifnull((SELECT max(ran) FROM runtime"
            " WHERE time <= ?1), 0)) AND ran <= ifnull((SELECT min(ran) FROM runtime WHERE time >= ?2), ran)"
            " WINDOW w AS (ORDER BY ran))) WHERE time > t AND share > 0"));
    if (row)
        put_share(m, "of the time the station ran", tk_row_real(row, 0), tk_row_real(row, 1));
    /* Faults of one node that overlap count once. */
    row = tk_db_step_first(
        m->db,
        QUERY(
            m,
            "SELECT (SELECT total(?2 - max(added, ?1)) FROM nodes WHERE added < ?2), total(max(0, z - max(a,"
            " ifnull(covered, a)))) FROM (SELECT a, z, max(z) OVER (PARTITION BY subject ORDER BY a ROWS "
            "BETWEEN"
            " UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered" OUTAGES
            " WHERE subject IN (SELECT eui FROM nodes))"));
    if (row)
        put_share(m, "of the time nodes had no known fault",
                  TK_MAX(0, tk_row_real(row, 0) - tk_row_real(row, 1)), tk_row_real(row, 0));
    put_rows(
        m,
        QUERY(
            m,
            "SELECT text AS 'The longest faults that could hold back a warning', strftime('%d, %H:%M', a / "
            "1000,"
            " 'unixepoch', 'localtime') AS 'From day', printf('%.1f', (z - a) / 3600000.0) AS 'Hours'" OUTAGES
            " ORDER BY z - a DESC LIMIT 15"),
        "No fault that could hold back a warning is on record.");
}

static void put_messages(monthly *m)
{
    static const char *const headings[] = {"Channel", "Sent", "Parts", "Not sent", "Cost"};
    double total = 0;
    tk_report_heading(&m->page, "Messages and their cost");
    tk_report_table(&m->page, headings, TK_COUNT(headings));
    tk_db_row *row =
        QUERY(m, "SELECT channel, sum(messages * (state = 'sent')), sum(parts * (state = 'sent')),"
                 " sum(messages * (state IN ('failed', 'expired')))" TALLIES " GROUP BY 1");
    while (tk_db_next(m->db, row)) {
        const tk_service *channel = tk_config_channel(m->config, tk_row_text(row, 0));
        for (int i = 0; i < sqlite3_column_count(row); i++)
            tk_report_cell(&m->page, "%s", tk_row_text(row, i));
        if (channel && channel->cost > 0) {
            tk_report_cell(&m->page, "%.2f", channel->cost * tk_row_real(row, 2));
            total += channel->cost * tk_row_real(row, 2);
        } else {
            tk_report_cell(&m->page, "no price set");
        }
    }
    if (total > 0)
        tk_report_text(&m->page,
                       "In all %.2f, at the prices for one part that the configuration gives today.", total);
}

bool tk_monthly_write(tk_db *db, const tk_config *config, const char *month, FILE *stream, tk_error *error)
{
    struct tm start = {.tm_mday = 1, .tm_isdst = -1};
    const char *rest = strptime(month, "%Y-%m", &start);
    if (!rest || *rest || start.tm_year < 70)
        return tk_fail(error, "the month must be written as 2025-03");
    struct tm end = start;
    end.tm_mon++;
    monthly m = {
        .db = db, .config = config, .from = mktime(&start) * TK_SECOND, .to = mktime(&end) * TK_SECOND};
    const bool unfinished = m.to > tk_now();
    char text[80];
    m.to = TK_CLAMP(tk_now() + 1, m.from, m.to);
    tk_report_start(&m.page, stream,
                    tk_time_format(m.from, "Elephants and warnings in %B %Y", text, sizeof text));
    if (unfinished)
        tk_report_text(&m.page, "The month is not over; this was written on %s.",
                       tk_time_format(tk_now(), "%e %B at %H:%M", text, sizeof text));
    put_summary(&m);
    tk_report_heading(&m.page, "Visits by place and hour");
    put_places(&m);
    put_warnings(&m);
    put_false_alarms(&m);
    put_uptime(&m);
    put_messages(&m);
    tk_report_finish(&m.page);
    return true;
}
