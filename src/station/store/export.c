#include "station/store/export.h"

#include "base/numbers.h"
#include "base/table/table.h"

#include <string.h>

#define FIELD(name) ", payload_field(iif(kind = 'other', NULL, payload), '" name "') AS " name
#define PIECE " ORDER BY 1 LIMIT 500"

/* The first column, which is not written, is where the next piece starts; 0 if there is only one. */
/* clang-format off */
static const struct {
    const char *name, *sql;
} tables[] = {
    {"events",
     "SELECT id, id, local_time(time) AS time, eui, name AS node, kind" FIELD("confidence") FIELD("sightings")
     FIELD("battery_mv") FIELD("temperature_c") FIELD("faults") FIELD("triggers") FIELD("elephants") FIELD("people")
     ", e.rssi, e.snr, local_time(nullif(received, 0)) AS received, port, e.counter, hex(payload) AS payload, problem,"
     " printable(raw) AS raw FROM events e LEFT JOIN nodes USING (eui) WHERE id > ?1 AND time >= ?2" PIECE},
    {"incidents",
     "SELECT id, id, local_time(started) AS started, local_time(last_seen) AS last_seen, local_time(ended) AS ended,"
     " outcome, local_time(acknowledged) AS acknowledged,"
     " (SELECT sum(sightings) FROM visits WHERE incident = i.id) AS sightings,"
     " (SELECT group_concat(place, ' / ') FROM (SELECT DISTINCT place FROM visits WHERE incident = i.id)) AS nodes"
     " FROM incidents i WHERE id > ?1 AND +started >= ?2" PIECE},
    {"visits",
     "SELECT id, id, incident, eui, place, latitude, longitude, local_time(first_seen) AS first_seen,"
     " local_time(last_seen) AS last_seen, sightings, kind, herd_size, direction, reporter, outcome, verdict, judge"
     " FROM visits LEFT JOIN verdicts ON visit = id WHERE id > ?1 AND +first_seen >= ?2" PIECE},
    {"messages",
     "SELECT id, id, local_time(created) AS created, kind, incident, name, channel, address, state,"
     " local_time(finished) AS finished, attempts, problem, text, local_time(delivered) AS delivered, parts"
     " FROM outbox WHERE kind != 'heard' AND id > ?1 AND created >= ?2" PIECE},
    {"audit", "SELECT id, id, local_time(time) AS time, who, what FROM audit WHERE id > ?1 AND audit.time >= ?2" PIECE},
    {"nodes",
     "SELECT 0, eui, name, latitude, longitude, local_time(heard) AS heard, battery_mv, rssi, snr FROM nodes"},
    {"contacts",
     "SELECT 0, name, role, channel, address, language, latitude, longitude, radius_km,"
     " iif(ask_first, 'yes', 'no') AS ask_first, village, fallback_channel, fallback_address FROM contacts ORDER BY id"},
};
/* clang-format on */

bool tk_export_start(tk_export *export, const char *name, tk_time since)
{
    *export = (tk_export){.since = since};
    for (int i = 0; i < TK_COUNT(tables); i++)
        if (strcmp(tables[i].name, name) == 0)
            export->sql = tables[i].sql;
    return export->sql;
}

static void write_row(tk_table_writer *writer, tk_db_row *row)
{
    for (int i = 1; i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);
        if (type == SQLITE_INTEGER)
            tk_table_put_number(writer, "%s", tk_row_text(row, i));
        else if (type == SQLITE_FLOAT)
            tk_table_put_number(writer, "%.10g", tk_row_real(row, i));
        else
            tk_table_put_text(writer, tk_row_text(row, i));
    }
    tk_table_end_row(writer);
}

bool tk_export_write_piece(tk_export *export, tk_db *db, FILE *stream, tk_error *error)
{
    tk_table_writer writer = {stream};
    tk_db_begin_read(db);
    tk_db_row *row = tk_db_query(db, export->sql, TK_INT(export->last_id), TK_INT(export->since));
    if (row && !export->started) {
        fputs("\xef\xbb\xbf", stream); /* without it Excel misreads every script but Latin */
        for (int i = 1; i < sqlite3_column_count(row); i++)
            tk_table_put_text(&writer, sqlite3_column_name(row, i));
        tk_table_end_row(&writer);
    }
    export->started = true;
    for (export->last_id = 0; tk_db_next(db, row); export->last_id = tk_row_int(row, 0))
        write_row(&writer, row);
    export->finished = !export->last_id;
    return tk_db_end(db, error);
}
