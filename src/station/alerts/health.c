#include "station/alerts/health.h"

#include "station/alerts/outbox.h"

#include <stdio.h>

enum {
    CAMERA_FAULTS = TK_FAULT_CAMERA | TK_FAULT_PROCESSOR,
    OTHER_FAULTS = TK_FAULT_MODEM | TK_FAULT_STORAGE | TK_FAULT_PIR,
    NEW_BATTERY_RISE_MV = 200, /* more than a warm day gives a tired one */
};

/* Returns the voltage that the maintainers know of, or 0 when the battery is good. */
static int64_t check_battery(tk_station *station, tk_notice notice, const tk_status *status, int64_t told_mv)
{
    bool low =
        status->faults & TK_FAULT_BATTERY || status->battery_mv < station->config->low_battery_volts * 1000;
    if (told_mv)
        return !low && status->battery_mv >= told_mv + NEW_BATTERY_RISE_MV ? 0 : told_mv;
    if (!low)
        return 0;
    char volts[16];
    snprintf(volts, sizeof volts, "%.2f", status->battery_mv / 1000.0);
    notice.kind = TK_TEXT_BATTERY;
    notice.extra = (tk_field){"volts", volts};
    tk_outbox_tell_maintainers(station, &notice);
    return status->battery_mv ? status->battery_mv : 1;
}

static void check_faults(tk_station *station, tk_notice notice, int before, int now)
{
    notice.kind = TK_TEXT_CAMERA;
    if (now & CAMERA_FAULTS && !(before & CAMERA_FAULTS))
        tk_outbox_tell_maintainers(station, &notice);
    notice.kind = TK_TEXT_FAULT;
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++) {
        notice.extra = (tk_field){"fault", tk_fault_name(bit)};
        if (now & ~before & OTHER_FAULTS & 1 << bit)
            tk_outbox_tell_maintainers(station, &notice);
    }
}

void tk_health_status(tk_station *station, const char *eui, tk_time time, const tk_status *status)
{
    tk_db_row *before = tk_db_first(
        station->db, "SELECT faults, low_battery_mv FROM nodes WHERE eui = ? AND ifnull(status_at, 0) <= ?",
        TK_TEXT(eui), TK_INT(time));
    if (!before)
        return;
    tk_notice notice = {.about = time, .eui = eui};
    int64_t told_mv = check_battery(station, notice, status, tk_row_int(before, 1));
    check_faults(station, notice, (int)tk_row_int(before, 0), status->faults);
    tk_db_run(
        station->db,
        "UPDATE nodes SET status_at = ?, battery_mv = ?, temperature_c = ?, faults = ?, reset_reason = ?,"
        " alerts_lost = ?, model = ?, low_battery_mv = ? WHERE eui = ?",
        TK_INT(time), TK_INT(status->battery_mv), TK_INT(status->temperature_c), TK_INT(status->faults),
        TK_TEXT(tk_reset_reason_name(status->reset_reason)), TK_INT(status->alerts_lost),
        TK_INT(status->model), TK_INT_OR_NULL(told_mv, told_mv), TK_TEXT(eui));
}

/* One status may be lost on the air, so a node is silent when it has missed two. */
static void check_silence(tk_station *station)
{
    tk_db_row *row =
        tk_db_query(station->db,
                    "UPDATE nodes SET silent = 1 WHERE NOT silent AND ifnull(heard, added) +"
                    " (2 * ifnull(status_minutes, ?) + 60) * 60000 < ? RETURNING eui, ifnull(heard, added)",
                    TK_INT(TK_UNTOLD_STATUS_MINUTES), TK_INT(tk_now()));
    while (tk_db_next(station->db, row))
        tk_outbox_tell_maintainers(
            station, &(tk_notice){TK_TEXT_SILENT, tk_row_int(row, 1), .eui = tk_row_text(row, 0)});
}

static void tell_once(tk_station *station, tk_text_kind kind, tk_time since)
{
    if (tk_db_run(station->db, "INSERT OR IGNORE INTO meta VALUES ('told_' || ?, 1)",
                  TK_TEXT(tk_text_rules[kind].name)))
        tk_outbox_tell_maintainers(station, &(tk_notice){kind, since});
}

static void forget(tk_station *station, tk_text_kind kind)
{
    tk_db_run(station->db, "DELETE FROM meta WHERE name = 'told_' || ?", TK_TEXT(tk_text_rules[kind].name));
}

void tk_health_check(tk_station *station)
{
    tk_time lost = tk_station_trouble(station, TK_PART_BROKER).since;
    if (!lost)
        forget(station, TK_TEXT_LINK);
    else if (lost + station->config->late < tk_now())
        tell_once(station, TK_TEXT_LINK, lost);
    if (station->reserve_spent)
        tell_once(station, TK_TEXT_DISK, tk_now());
    else
        forget(station, TK_TEXT_DISK);
    /* Without a link, every node would seem silent. */
    if (!lost && station->doubted_at + station->config->quiet <= tk_now())
        check_silence(station);
}
