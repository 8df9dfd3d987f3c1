#include "station/ingest/record.h"

#include "common/message.h"
#include "station/alerts/health.h"
#include "station/alerts/incidents.h"

/* How much later a repeat may seem to have happened, having waited in the node's modem. */
#define REPEAT_SLACK (5 * TK_MINUTE)

typedef struct {
    tk_station *station;
    const tk_envelope *envelope;
    const char *eui, *kind, *problem;
    tk_time arrived, heard, happened;
    bool ours; /* `uplink` is valid */
    tk_uplink uplink;
} event;

/* A sequence number comes back when the node repeats an alert, but also when its flash was wiped. */
static bool is_repeat(const event *e)
{
    const tk_alert *alert = &e->uplink.alert;
    tk_time earlier =
        tk_db_integer(e->station->db, "SELECT time FROM sequences WHERE eui = ? AND sequence = ?",
                      TK_TEXT(e->eui), TK_INT(alert->sequence));
    return earlier && e->happened <= earlier + (alert->age_is_minimum ? 7 * TK_DAY : REPEAT_SLACK);
}

static void decode(event *e)
{
    const tk_envelope *envelope = e->envelope;
    e->kind = "undecoded";
    if (envelope->kind == TK_ENVELOPE_BROKEN) {
        e->problem = envelope->problem;
    } else if (envelope->port != TK_MESSAGE_PORT) {
        e->kind = envelope->kind == TK_ENVELOPE_JOIN ? "join" : "other";
    } else {
        tk_message_result result = tk_uplink_decode(envelope->payload, envelope->payload_size, &e->uplink);
        e->ours = result == TK_MESSAGE_OK;
        if (e->ours)
            e->kind = tk_uplink_kind_name(e->uplink.kind);
        else
            e->problem = tk_message_result_text(result);
    }
}

/* Other people's devices never become nodes. */
static void update_node(const event *e, int64_t id, bool known)
{
    const tk_envelope *envelope = e->envelope;
    tk_db *db = e->station->db;
    if (!known && e->ours)
        tk_db_run(db, "INSERT INTO nodes (eui, name, added) VALUES (?, ?, ?)", TK_TEXT(e->eui),
                  TK_TEXT(envelope->name), TK_INT(e->arrived));
    tk_db_run(
        db,
        "UPDATE nodes SET last_event = ?2, last_key = ?3, heard = max(ifnull(heard, 0), ?4), silent = 0,"
        " gap_at = iif(?5 IS NULL OR ?5 > counter + 1, ?6, gap_at), counter = iif(?4 < heard, counter, ?5),"
        " rssi = iif(?4 < heard, rssi, ifnull(?7, rssi)), snr = iif(?4 < heard, snr, ifnull(?8, snr)),"
        " application = ifnull(nullif(?9, ''), application), device = nullif(?10, ''),"
        " latitude = ifnull(latitude, ?11), longitude = ifnull(longitude, ?12) WHERE eui = ?1",
        TK_TEXT(e->eui), TK_INT(id), TK_INT(envelope->key), TK_INT(e->heard),
        TK_INT_OR_NULL(envelope->kind == TK_ENVELOPE_UPLINK, envelope->counter), TK_INT(e->arrived),
        TK_REAL(envelope->rssi), TK_REAL(envelope->snr), TK_TEXT(envelope->application),
        TK_TEXT(envelope->device), TK_PLACE(envelope->place));
}

/* An alert gives the total for its visit so far. */
static int count_new_sightings(const event *e)
{
    tk_db *db = e->station->db;
    int total = e->uplink.alert.sightings;
    int before = (int)tk_db_integer(db, "SELECT visit_sightings FROM nodes WHERE eui = ?", TK_TEXT(e->eui));
    tk_db_run(db, "UPDATE nodes SET visit_sightings = ? WHERE eui = ?", TK_INT(total), TK_TEXT(e->eui));
    return total > before ? total - before : total < before ? total : 1;
}

static void take_alert(const event *e)
{
    const tk_alert *alert = &e->uplink.alert;
    tk_db *db = e->station->db;
    int count = count_new_sightings(e);
    tk_db_run(db, "REPLACE INTO sequences VALUES (?, ?, ?)", TK_TEXT(e->eui), TK_INT(alert->sequence),
              TK_INT(e->happened));
    tk_db_run(db, "INSERT INTO activity VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sightings = sightings + ?2",
              TK_INT(e->happened / (15 * TK_MINUTE)), TK_INT(count));
    tk_incident_sighting(e->station, &(tk_sighting){e->eui, e->happened, count, alert->age_is_minimum});
}

static void take_receipt(const event *e)
{
    const tk_receipt *receipt = &e->uplink.receipt;
    const tk_settings *settings = &receipt->settings;
    tk_db *db = e->station->db;
    tk_db_run(db,
              "UPDATE nodes SET settings_at = ?2, threshold_permille = ?3, frames = ?4, holdoff_s = ?5,"
              " status_minutes = ?6 WHERE eui = ?1 AND ifnull(settings_at, 0) <= ?2",
              TK_TEXT(e->eui), TK_INT(e->heard), TK_INT(settings->threshold_permille),
              TK_INT(settings->frames), TK_INT(settings->holdoff_s), TK_INT(settings->status_minutes));
    tk_db_run(
        db,
        "UPDATE downlinks SET answered = ?3, accepted = ?4 WHERE eui = ?1 AND answered IS NULL AND number ="
        " (SELECT max(number) FROM downlinks WHERE eui = ?1 AND number % 256 = ?2)",
        TK_TEXT(e->eui), TK_INT(receipt->request), TK_INT(e->heard), TK_INT(receipt->accepted));
}

void tk_record(tk_station *station, const tk_envelope *envelope, tk_time arrived, const char *raw,
               size_t raw_size)
{
    tk_db *db = station->db;
    tk_time heard = envelope->received && envelope->received < arrived ? envelope->received : arrived;
    event e = {
        station,        envelope,         *envelope->eui.text ? envelope->eui.text : NULL, .arrived = arrived,
        .heard = heard, .happened = heard};
    decode(&e);
    bool alert = e.ours && e.uplink.kind == TK_UPLINK_ALERT;
    if (alert)
        e.happened -= e.uplink.alert.age_s * TK_SECOND;
    if (alert && is_repeat(&e))
        e.kind = "repeat", alert = false;

    bool whole = envelope->kind != TK_ENVELOPE_BROKEN;
    tk_db_row *node = tk_db_first(db, "SELECT last_event, last_key FROM nodes WHERE eui = ?", TK_TEXT(e.eui));
    if (node && tk_row_int(node, 1) == envelope->key)
        return;
    if (!tk_db_run(
            db,
            "INSERT OR IGNORE INTO events (received, key, previous, eui, time, kind, port, counter, payload,"
            " rssi, snr, problem, raw) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            TK_INT(envelope->received), TK_INT(envelope->key), TK_INT(node ? tk_row_int(node, 0) : 0),
            TK_TEXT(e.eui), TK_INT(e.happened), TK_TEXT(e.kind), TK_INT(envelope->port),
            TK_INT(envelope->counter), TK_BLOB(envelope->payload, envelope->payload_size),
            TK_REAL(envelope->rssi), TK_REAL(envelope->snr), TK_TEXT(e.problem),
            TK_BLOB(whole ? NULL : raw, raw_size)) ||
        !whole || (!node && !e.ours))
        return;
    station->heard_at = arrived;
    update_node(&e, tk_db_inserted_id(db), node);
    if (alert)
        take_alert(&e);
    else if (e.ours && e.uplink.kind == TK_UPLINK_STATUS)
        tk_health_status(station, e.eui, heard, &e.uplink.status);
    else if (e.ours && e.uplink.kind == TK_UPLINK_RECEIPT)
        take_receipt(&e);
}
