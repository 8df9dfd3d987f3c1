#include "station/ingest/record.h"

#include "common/message.h"
#include "station/alerts/gateways.h"
#include "station/alerts/health.h"
#include "station/alerts/pictures.h"
#include "station/alerts/sightings.h"
#include "station/alerts/timekeeping.h"
#include "station/alerts/warn.h"
#include "station/ingest/route.h"

/* How much later a repeat may seem to have happened, having waited in the node's modem. */
#define REPEAT_SLACK (5 * TK_MINUTE)
/* The Things Stack's last retry of a webhook comes within this time. */
#define LAST_RETRY (2 * TK_HOUR)
enum { MOST_OVERTAKEN = 64 }; /* a counter further back than this has started again */

typedef struct {
    tk_station *station;
    const tk_envelope *envelope;
    const char *eui, *kind, *problem;
    tk_time arrived, heard, happened;
    tk_arrival how;
    bool ours; /* `uplink` is valid */
    bool is_repeat;
    tk_uplink uplink;
} event;

static bool has_sighting(const event *e)
{
    return e->ours && (e->uplink.kind == TK_UPLINK_ALERT || e->uplink.kind == TK_UPLINK_DOUBT);
}

/* A sequence number comes back when the node repeats an alert, but also when its flash was wiped. */
static bool is_repeat(const event *e)
{
    const tk_alert *alert = &e->uplink.alert;
    tk_time earlier =
        tk_db_integer(e->station->db, "SELECT time FROM sequences WHERE eui = ? AND sequence = ?",
                      TK_TEXT(e->eui), TK_INT(alert->sequence));
    return earlier && e->happened <= earlier + (alert->age_is_minimum ? 7 * TK_DAY : REPEAT_SLACK);
}

/* Some modems send empty uplinks, to answer the network. */
static void decode(event *e)
{
    const tk_envelope *envelope = e->envelope;
    e->kind = "undecoded";
    if (envelope->kind == TK_ENVELOPE_BROKEN) {
        e->problem = envelope->problem;
    } else if (envelope->port != TK_MESSAGE_PORT || !envelope->payload_size) {
        e->kind = envelope->kind == TK_ENVELOPE_JOIN ? "join" : "other";
    } else {
        tk_message_result result = tk_uplink_decode(envelope->payload, envelope->payload_size, &e->uplink);
        e->ours = result == TK_MESSAGE_OK;
        if (e->ours)
            e->kind = tk_uplink_kind_name(e->uplink.kind);
        else
            e->problem = tk_message_result_text(result);
    }
    if (envelope->simulated)
        e->kind = "simulated";
}

/* A position that someone typed stands until the node is moved on the network server. */
static void update_position(const event *e)
{
    tk_db_run(e->station->db,
              "UPDATE nodes SET server_latitude = ?2, server_longitude = ?3,"
              " latitude = iif(latitude IS NULL OR server_latitude IS NOT NULL, ?2, latitude),"
              " longitude = iif(latitude IS NULL OR server_latitude IS NOT NULL, ?3, longitude)"
              " WHERE eui = ?1 AND (latitude IS NULL OR server_latitude IS NOT ?2"
              " OR server_longitude IS NOT ?3)",
              TK_TEXT(e->eui), TK_PLACE(e->envelope->place));
}

/* Other people's devices never become nodes. */
static void update_node(const event *e, int64_t id, bool known)
{
    const tk_envelope *envelope = e->envelope;
    tk_db *db = e->station->db;
    if (!known)
        tk_db_run(db, "INSERT INTO nodes (eui, name, added, listed) VALUES (?, ?, ?, 0)", TK_TEXT(e->eui),
                  TK_TEXT(envelope->name), TK_INT(e->arrived));
    tk_db_run(
        db,
        "UPDATE nodes SET last_event = ?2, last_key = ?3, heard = max(ifnull(heard, 0), ?4), silent = 0,"
        " gap_at = iif(?5 IS NULL OR ?5 > counter + 1, ?6, gap_at), counter = iif(?4 < heard, counter,"
        " ?5), rssi = iif(?4 < heard, rssi, ifnull(?7, rssi)), snr = iif(?4 < heard, snr, ifnull(?8,"
        " snr)), application = ifnull(nullif(?9, ''), application), device = nullif(?10, ''),"
        " server_time = iif(?4 < heard, server_time, ?11) WHERE eui = ?1",
        TK_TEXT(e->eui), TK_INT(id), TK_INT(envelope->key), TK_INT(e->heard),
        TK_INT_OR_NULL(envelope->kind == TK_ENVELOPE_UPLINK, envelope->counter), TK_INT(e->arrived),
        TK_REAL(envelope->rssi), TK_REAL(envelope->snr), TK_TEXT(envelope->application),
        TK_TEXT(envelope->device), TK_INT(envelope->received));
    if (tk_place_valid(envelope->place) && e->how != TK_ARRIVED_OUT_OF_ORDER)
        update_position(e);
    if (envelope->gateway_count)
        tk_gateways_expect(e->station, e->eui);
    for (int i = 0; i < envelope->gateway_count; i++)
        tk_gateway_heard_node(e->station, envelope->gateways[i], e->eui, e->heard);
}

/* The server acknowledges an alert even while the station is down, so the node waits for the station's own
 * word. */
static void say_heard(const event *e, uint16_t visit)
{
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    tk_error ignored;
    if (e->heard + TK_MINUTE > e->arrived &&
        !tk_db_integer(e->station->db, "SELECT fair_use FROM nodes WHERE eui = ?", TK_TEXT(e->eui)))
        tk_route_downlink(e->station, e->eui, TK_ROUTE_HEARD, bytes, tk_heard_encode(visit, bytes), &ignored);
}

/* A node waits for that word only once it has had one, so it gets one at its start, for a visit far from its
 * own. */
static void take_condition(const event *e)
{
    tk_health_condition(e->station, e->eui, e->heard, &e->uplink.condition);
    say_heard(e, (uint16_t)(tk_db_integer(e->station->db, "SELECT last_sequence FROM nodes WHERE eui = ?",
                                          TK_TEXT(e->eui)) +
                            INT16_MAX));
}

static void take_sighting(const event *e)
{
    const tk_alert *alert = &e->uplink.alert;
    tk_db *db = e->station->db;
    if (alert->reports_end)
        say_heard(e, tk_alert_visit(alert));
    if (e->is_repeat)
        return;
    tk_db_run(db, "REPLACE INTO sequences VALUES (?, ?, ?)", TK_TEXT(e->eui), TK_INT(alert->sequence),
              TK_INT(e->happened));
    int count = tk_sighting_by_node(e->station, e->eui, e->happened, alert);
    if (!alert->doubt)
        tk_db_run(db,
                  "INSERT INTO activity VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sightings = sightings + ?2",
                  TK_INT(e->happened / (15 * TK_MINUTE)), TK_INT(count));
}

#define REQUESTED_DOWNLINK \
    "eui = ?1 AND number = (SELECT max(number) FROM downlinks WHERE eui = ?1 AND number % 256 = ?2)"

static void take_receipt(const event *e)
{
    const tk_receipt *receipt = &e->uplink.receipt;
    const tk_settings *settings = &receipt->settings;
    tk_db *db = e->station->db;
    tk_db_run(db,
              "UPDATE nodes SET settings_at = ?2, threshold_permille = ?3, frames = ?4, holdoff_s = ?5,"
              " status_minutes = ?6, fair_use = iif(?7, ?8, fair_use), picture_bytes = iif(?7, ?9,"
              " picture_bytes), timer_minutes = iif(?7, ?10, timer_minutes) WHERE eui = ?1"
              " AND ifnull(settings_at, 0) <= ?2",
              TK_TEXT(e->eui), TK_INT(e->heard), TK_INT(settings->threshold_permille),
              TK_INT(settings->frames), TK_INT(settings->holdoff_s), TK_INT(settings->status_minutes),
              TK_INT(receipt->has_options), TK_INT(settings->fair_use), TK_INT(settings->picture_bytes),
              TK_INT(settings->timer_minutes));
    tk_db_run(
        db,
        "UPDATE downlinks SET answered = ?3, accepted = ?4 WHERE answered IS NULL AND " REQUESTED_DOWNLINK,
        TK_TEXT(e->eui), TK_INT(receipt->request), TK_INT(e->heard), TK_INT(receipt->accepted));
    tk_health_settings(e->station, e->eui, e->heard);
}

static void take_uplink(const event *e)
{
    switch (e->uplink.kind) {
    case TK_UPLINK_ALERT:
    case TK_UPLINK_DOUBT: take_sighting(e); break;
    case TK_UPLINK_STATUS:
        tk_sighting_status(e->station, e->eui, e->heard, &e->uplink.status);
        tk_health_status(e->station, e->eui, e->heard, &e->uplink.status);
        break;
    case TK_UPLINK_RECEIPT: take_receipt(e); break;
    case TK_UPLINK_VISIT_END: tk_sighting_ended(e->station, e->eui, e->heard, &e->uplink.visit_end); break;
    case TK_UPLINK_PICTURE: tk_picture_add(e->station, e->eui, &e->uplink.picture); break;
    case TK_UPLINK_CONDITION: take_condition(e); break;
    case TK_UPLINK_LINK_TEST: break;
    }
}

static void take_failed_downlink(tk_station *station, const tk_envelope *envelope)
{
    tk_downlink downlink;
    if (envelope->port == TK_MESSAGE_PORT &&
        tk_downlink_decode(envelope->payload, envelope->payload_size, &downlink) == TK_MESSAGE_OK)
        tk_db_run(station->db,
                  "UPDATE outbox SET state = 'failed', problem = ?3, finished = ?4"
                  " WHERE state != 'cancelled' AND id = (SELECT message FROM downlinks"
                  " WHERE " REQUESTED_DOWNLINK ")",
                  TK_TEXT(envelope->eui.text), TK_INT(downlink.request), TK_TEXT(envelope->problem),
                  TK_INT(tk_now()));
}

enum { LAST_EVENT, LAST_KEY, COUNTER, LAST_RECEIVED };

/* Both its counter and its time lie a little before those of the node's latest. */
static bool was_overtaken(const tk_envelope *envelope, tk_db_row *node)
{
    int64_t behind = tk_row_int(node, COUNTER) - envelope->counter;
    tk_time earlier = tk_row_int(node, LAST_RECEIVED) - envelope->received;
    return envelope->kind == TK_ENVELOPE_UPLINK && behind > 0 && behind <= MOST_OVERTAKEN && earlier > 0 &&
           earlier <= LAST_RETRY;
}

static void record_event(event *e, const char *raw, size_t raw_size)
{
    const tk_envelope *envelope = e->envelope;
    tk_db *db = e->station->db;
    decode(e);
    tk_db_row *node = tk_db_first(
        db, "SELECT last_event, last_key, counter, server_time FROM nodes WHERE eui = ?", TK_TEXT(e->eui));
    if ((node && tk_row_int(node, LAST_KEY) == envelope->key) ||
        tk_db_integer(db, "SELECT 1 FROM events WHERE received = ? AND key = ?", TK_INT(envelope->received),
                      TK_INT(envelope->key)))
        return;
    bool whole = envelope->kind != TK_ENVELOPE_BROKEN,
         from_node = whole && (node || e->ours) && !envelope->simulated;
    if (node && was_overtaken(envelope, node))
        e->how = TK_ARRIVED_OUT_OF_ORDER;
    /* A join to ChirpStack has only the gateway's time. */
    if (from_node && (envelope->kind != TK_ENVELOPE_JOIN || e->how == TK_ARRIVED_KEPT))
        e->heard = e->happened = tk_timekeeping_heard(e->station, envelope->received, e->arrived, e->how);
    if (from_node && has_sighting(e)) {
        e->happened -= e->uplink.alert.age_s * TK_SECOND;
        e->is_repeat = is_repeat(e);
    }
    tk_db_run(db,
              "INSERT INTO events (received, key, previous, eui, time, kind, port, counter, payload, rssi,"
              " snr, problem, raw) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
              TK_INT(envelope->received), TK_INT(envelope->key),
              TK_INT(node ? tk_row_int(node, LAST_EVENT) : 0), TK_TEXT(e->eui), TK_INT(e->happened),
              TK_TEXT(e->is_repeat ? "repeat" : e->kind), TK_INT(envelope->port), TK_INT(envelope->counter),
              TK_BLOB(envelope->payload, envelope->payload_size), TK_REAL(envelope->rssi),
              TK_REAL(envelope->snr), TK_TEXT(e->problem), TK_BLOB(whole ? NULL : raw, raw_size));
    if (envelope->simulated && has_sighting(e))
        tk_warn_of_exercise(e->station, TK_TEXT_SIMULATED, e->eui, envelope->name);
    if (!from_node)
        return;
    e->station->heard_at = tk_monotonic();
    update_node(e, tk_db_inserted_id(db), node);
    if (e->ours)
        take_uplink(e);
}

void tk_record(tk_station *station, const tk_envelope *envelope, tk_time arrived, bool kept, const char *raw,
               size_t raw_size)
{
    event e = {station,
               envelope,
               *envelope->eui.text ? envelope->eui.text : NULL,
               .arrived = arrived,
               .heard = arrived,
               .happened = arrived,
               .how = kept ? TK_ARRIVED_KEPT : TK_ARRIVED_LIVE};
    switch (envelope->kind) {
    case TK_ENVELOPE_GATEWAY_STATS: tk_gateway_stats(station, envelope->gateways[0], arrived); break;
    case TK_ENVELOPE_GATEWAY_ONLINE:
    case TK_ENVELOPE_GATEWAY_OFFLINE:
        tk_gateway_connection(station, envelope->gateways[0], envelope->kind == TK_ENVELOPE_GATEWAY_ONLINE,
                              arrived);
        break;
    case TK_ENVELOPE_DOWNLINK_FAILED: take_failed_downlink(station, envelope); break;
    case TK_ENVELOPE_IGNORED: break;
    default: record_event(&e, raw, raw_size);
    }
}
