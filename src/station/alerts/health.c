#include "station/alerts/health.h"

#include "base/numbers.h"
#include "station/alerts/gateways.h"
#include "station/alerts/problems.h"
#include "station/alerts/timekeeping.h"
#include "station/core/names.h"

#include <stdio.h>

enum {
    CAMERA_FAULTS = TK_FAULT_CAMERA | TK_FAULT_PROCESSOR,
    CRITICAL_FAULTS = TK_FAULT_MODEM | TK_FAULT_PIR | TK_FAULT_AIRTIME | TK_FAULT_COVERED | TK_FAULT_MOVED,
    MINOR_FAULTS = TK_FAULT_STORAGE | TK_FAULT_SHUTTER | TK_FAULT_UPDATE,
    NEW_BATTERY_RISE_MV = 200, /* more than a warm day gives a tired one */
    BATTERY_NOTICE_DAYS = 30,  /* enough to buy cells and plan a round */
};
#define SILENCE_MARGIN (10 * TK_MINUTE) /* so that staff know before the second status is due */
#define TIME_TO_RETURN (30 * TK_MINUTE) /* for a node to be heard again after an outage */
#define LINK_PATIENCE (5 * TK_MINUTE)
#define TELLING_TIME (5 * TK_MINUTE)

/* A stranger on a bench is nobody's problem. */
static void set_problem(tk_station *station, bool present, tk_severity severity, tk_notice notice)
{
    notice.subject = notice.subject ? notice.subject : notice.eui;
    if (!present)
        tk_problem_resolve(station, notice.kind, notice.subject);
    else if (tk_db_integer(station->db, "SELECT " TK_NODE_IS_TRUSTED " FROM nodes n WHERE eui = ?",
                           TK_TEXT(notice.eui)))
        tk_problem_raise(station, severity, notice);
}

static void set_fault(tk_station *station, bool present, tk_severity severity, tk_notice notice,
                      const char *fault)
{
    char subject[TK_EUI_DIGITS + 32];
    snprintf(subject, sizeof subject, "%s/%s", notice.eui, fault);
    notice.kind = TK_TEXT_FAULT;
    notice.subject = subject;
    notice.fields[0] = (tk_field){"fault", fault};
    set_problem(station, present, severity, notice);
}

static void check_faults(tk_station *station, tk_notice notice, int before, int now)
{
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
        if ((before | now) & (CRITICAL_FAULTS | MINOR_FAULTS) & 1 << bit)
            set_fault(station, now & 1 << bit, CRITICAL_FAULTS & 1 << bit ? TK_CRITICAL : TK_MINOR, notice,
                      tk_fault_name(bit));
}

/* Returns the voltage that the maintainers know of, or 0 when the battery is good. */
static int64_t check_battery(tk_station *station, tk_notice notice, const tk_status *status, int64_t told_mv)
{
    bool low =
        status->faults & TK_FAULT_BATTERY || status->battery_mv < station->config->low_battery_volts * 1000;
    if (told_mv ? low || status->battery_mv < told_mv + NEW_BATTERY_RISE_MV : !low)
        return told_mv;
    char volts[16];
    snprintf(volts, sizeof volts, "%.2f", status->battery_mv / 1000.0);
    notice.kind = TK_TEXT_BATTERY;
    notice.fields[0] = (tk_field){"volts", volts};
    set_problem(station, low, TK_MINOR, notice);
    return low ? TK_MAX(status->battery_mv, 1) : 0;
}

void tk_health_status(tk_station *station, const char *eui, tk_time time, const tk_status *status)
{
    tk_db_row *before =
        tk_db_first(station->db,
                    "SELECT faults, low_battery_mv, ifnull(alerts_lost, ?3), status_at FROM nodes"
                    " WHERE eui = ?1 AND ifnull(status_at, 0) <= ?2",
                    TK_TEXT(eui), TK_INT(time), TK_INT(status->alerts_lost));
    if (!before)
        return;
    int faults = (int)tk_row_int(before, 0);
    bool lost = status->alerts_lost && status->alerts_lost != tk_row_int(before, 2);
    bool held_back = status->faults & TK_FAULT_COVERAGE && status->elephants &&
                     !tk_gateways_explain(station, eui, tk_row_int(before, 3));
    tk_notice notice = {TK_TEXT_CAMERA, time, eui};
    int64_t told_mv = check_battery(station, notice, status, tk_row_int(before, 1));
    set_problem(station, status->faults & CAMERA_FAULTS, TK_CRITICAL, notice);
    check_faults(station, notice, faults & TK_STATUS_FAULTS, status->faults);
    set_fault(station, lost, TK_CRITICAL, notice, "alerts lost");
    set_fault(station, held_back, TK_CRITICAL, notice, "coverage");
    tk_db_run(
        station->db,
        "UPDATE nodes SET status_at = ?, battery_mv = ?, temperature_c = ?, faults = ?, reset_reason = ?,"
        " alerts_lost = ?, model = ?, low_battery_mv = ? WHERE eui = ?",
        TK_INT(time), TK_INT(status->battery_mv), TK_INT(status->temperature_c),
        TK_INT((faults & ~TK_STATUS_FAULTS) | status->faults),
        TK_TEXT(tk_reset_reason_name(status->reset_reason)), TK_INT(status->alerts_lost),
        TK_INT(status->model), TK_INT_OR_NULL(told_mv, told_mv), TK_TEXT(eui));
}

void tk_health_condition(tk_station *station, const char *eui, tk_time time, const tk_condition *condition)
{
    const tk_settings *settings = &condition->settings;
    tk_db_row *before =
        tk_db_first(station->db, "SELECT faults FROM nodes WHERE eui = ? AND ifnull(settings_at, 0) <= ?",
                    TK_TEXT(eui), TK_INT(time));
    if (!before)
        return;
    int faults = (int)tk_row_int(before, 0);
    check_faults(station, (tk_notice){.about = time, .eui = eui}, faults & ~TK_STATUS_FAULTS,
                 condition->faults);
    /* An estimate that wavers about the notice is not a new pack. */
    if (condition->days_left > 2 * BATTERY_NOTICE_DAYS)
        tk_problem_resolve(station, TK_TEXT_BATTERY_DUE, eui);
    tk_db_run(station->db,
              "UPDATE nodes SET reports_end = 1, faults = ?, chemistry = ?, charge_percent = ?,"
              " battery_due = ?, status_minutes = ?, fair_use = ?, picture_bytes = ?, timer_minutes = ?"
              " WHERE eui = ?",
              TK_INT((faults & TK_STATUS_FAULTS) | condition->faults),
              TK_TEXT(tk_chemistry_name(condition->chemistry)),
              TK_INT_OR_NULL(condition->charge_percent != TK_CHARGE_UNKNOWN, condition->charge_percent),
              TK_INT_OR_NULL(condition->days_left != TK_DAYS_UNKNOWN, time + condition->days_left * TK_DAY),
              TK_INT(settings->status_minutes), TK_INT(settings->fair_use), TK_INT(settings->picture_bytes),
              TK_INT(settings->timer_minutes), TK_TEXT(eui));
}

void tk_health_settings(tk_station *station, const char *eui, tk_time time)
{
    int64_t threshold =
        tk_db_integer(station->db, "SELECT threshold_permille FROM nodes WHERE eui = ?", TK_TEXT(eui));
    set_fault(station, threshold > TK_MAX_THRESHOLD, TK_CRITICAL, (tk_notice){.about = time, .eui = eui},
              "threshold too high to alert");
}

/* The voltage of some cells is flat until their last days, so this goes by the charge that the node has
 * counted. */
static void check_packs(tk_station *station, tk_time now)
{
    tk_db_row *row = tk_db_query(
        station->db, "SELECT eui, max(battery_due - ?1, 0) / ?2 FROM nodes WHERE battery_due < ?1 + ?2 * ?3",
        TK_INT(now), TK_INT(TK_DAY), TK_INT(BATTERY_NOTICE_DAYS));
    while (tk_db_next(station->db, row))
        set_problem(station, true, TK_MINOR,
                    (tk_notice){TK_TEXT_BATTERY_DUE, now, tk_row_text(row, 0),
                                .fields = {{"days", tk_row_text(row, 1)}}});
}

/* If the station may itself have missed the first status, the second is waited for. A stranger's silence
 * becomes a problem when it is listed. */
static void check_silence(tk_station *station, tk_time now)
{
    tk_db_row *row = tk_db_query(
        station->db,
        "SELECT eui, ifnull(heard, added) AS since FROM nodes n WHERE (NOT silent OR"
        " eui NOT IN (SELECT subject FROM problems WHERE kind = 'silent') AND " TK_NODE_IS_TRUSTED ")"
        " AND since + 2 * " TK_STATUS_INTERVAL " < ?1 + iif(since + " TK_STATUS_INTERVAL " -"
        " ?2 < ?3, -?2, ?2)",
        TK_INT(now), TK_INT(SILENCE_MARGIN), TK_INT(tk_timekeeping_resumed(station)));
    while (tk_db_next(station->db, row)) {
        if (tk_gateways_explain(station, tk_row_text(row, 0), now - TIME_TO_RETURN))
            continue;
        set_problem(station, true, TK_CRITICAL,
                    (tk_notice){TK_TEXT_SILENT, tk_row_int(row, 1), tk_row_text(row, 0)});
        tk_db_run(station->db, "UPDATE nodes SET silent = 1 WHERE eui = ?", TK_TEXT(tk_row_text(row, 0)));
    }
}

static void check_link(tk_station *station, tk_time now)
{
    tk_time lost = tk_station_deaf_since(station), away = tk_monotonic() - lost;
    if (!lost)
        tk_problem_resolve(station, TK_TEXT_LINK, NULL);
    else if (away >= TK_MIN(LINK_PATIENCE, station->config->late))
        tk_problem_raise(station, TK_CRITICAL, (tk_notice){TK_TEXT_LINK, now - away});
    if (station->reserve_spent)
        tk_problem_raise(station, TK_MINOR, (tk_notice){TK_TEXT_DISK, now});
    else
        tk_problem_resolve(station, TK_TEXT_DISK, NULL);
}

void tk_health_check(tk_station *station)
{
    tk_db *db = station->db;
    tk_time now = tk_now();
    check_link(station, now);
    check_packs(station, now);
    /* Without a link, every node would seem silent. */
    if (!tk_station_deaf_since(station) &&
        tk_monotonic() - station->doubted_at >= TK_MIN(TK_MINUTE, station->config->quiet))
        check_silence(station, now);
    tk_db_run(db, "DELETE FROM problems WHERE kind IN ('silent', 'battery', 'battery_due', 'camera',"
                  " 'fault') AND NOT EXISTS (SELECT 1 FROM nodes WHERE eui = substr(subject, 1, 16)"
                  " AND (silent OR kind != 'silent'))");
    station->unreported = tk_db_integer(
        db, "SELECT 1 FROM problems WHERE critical AND NOT told AND since < ?", TK_INT(now - TELLING_TIME));
}
