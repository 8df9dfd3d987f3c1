#include "station/ingest/envelope.h"

#include "base/numbers.h"
#include "base/table/table.h"
#include "station/core/json.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

static void refuse(tk_envelope *e, const char *subject, const char *fault)
{
    e->kind = TK_ENVELOPE_BROKEN;
    snprintf(e->problem, sizeof e->problem, "%s %s", subject, fault);
}

/* Stored keys must match in later releases, so neither this hash nor what goes into it may change. */
static int64_t hash(const void *data, size_t size)
{
    static const unsigned char fixed[crypto_shorthash_KEYBYTES];
    unsigned char digest[crypto_shorthash_BYTES];
    crypto_shorthash(digest, data, size, fixed);
    uint64_t value = 0;
    for (size_t i = 0; i < sizeof digest; i++)
        value = value << 8 | digest[i];
    return (int64_t)value;
}

/* `scope` is the session or delivery. Without one, the time tells a restarted counter from a repeat. */
static void make_key(tk_envelope *e, const char *scope, const char *payload)
{
    char text[600];
    snprintf(text, sizeof text, "%s %d %lld %lld %.100s %.400s", e->eui.text, e->kind == TK_ENVELOPE_JOIN,
             (long long)e->counter, *scope ? 0 : (long long)e->received, scope, payload);
    e->key = hash(text, strlen(text));
}

static int64_t read_count(tk_envelope *e, const json_t *object, const char *key, double limit)
{
    const json_t *value = json_object_get(object, key);
    double number = json_number_value(value);
    if ((!value || json_is_null(value) || json_is_number(value)) && number >= 0 && number <= limit &&
        number == floor(number))
        return (int64_t)number;
    refuse(e, key, "is not a whole number in its range");
    return 0;
}

static const char *read_payload(tk_envelope *e, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = tk_json_member(object, key);
    if ((value && !json_is_string(value) && !json_is_null(value)) ||
        sodium_base642bin(e->payload, sizeof e->payload, text, strlen(text), NULL, &e->payload_size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        refuse(e, key, "is not a radio payload in base64");
    return text;
}

static void add_gateway(tk_envelope *e, const char *id)
{
    id = *id && tk_id_valid(id) && strlen(id) <= TK_MAX_GATEWAY_ID_BYTES ? id : "unnamed";
    for (int i = 0; i < e->gateway_count; i++)
        if (strcmp(e->gateways[i], id) == 0)
            return;
    if (e->gateway_count < TK_MAX_GATEWAYS)
        memcpy(e->gateways[e->gateway_count++], id, strlen(id) + 1);
}

/* Both servers leave zeros out. */
static void read_antennas(tk_envelope *e, const json_t *antennas)
{
    for (size_t i = 0; i < json_array_size(antennas); i++) {
        const json_t *antenna = json_array_get(antennas, i), *ids = json_object_get(antenna, "gateway_ids");
        add_gateway(e, ids ? tk_json_member(ids, "gateway_id") : tk_json_member(antenna, "gatewayId"));
        double rssi = json_number_value(json_object_get(antenna, "rssi"));
        if (rssi == 0 || rssi <= e->rssi)
            continue;
        e->rssi = rssi;
        e->snr = json_number_value(json_object_get(antenna, "snr"));
    }
}

/* A number, or ChirpStack's tags, which are text. */
static double read_degrees(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double degrees = json_number_value(value);
    return json_is_string(value) && !tk_table_number(json_string_value(value), &degrees) ? NAN : degrees;
}

static void read_place(tk_envelope *e, const json_t *object, bool zeros_omitted)
{
    tk_place place = {read_degrees(object, "latitude"), read_degrees(object, "longitude")};
    bool whole =
        zeros_omitted || (json_object_get(object, "latitude") && json_object_get(object, "longitude"));
    if (whole && tk_place_valid(place) && (place.latitude != 0 || place.longitude != 0))
        e->place = place;
}

/* Identifiers go into topics and paths, so others are dropped. */
static void copy_id(char *out, const char *id)
{
    if (tk_id_valid(id) && strlen(id) <= TK_MAX_ID_BYTES)
        memcpy(out, id, strlen(id) + 1);
}

static void read_common(tk_envelope *e, const char *eui, const char *name, const char *time)
{
    if (!tk_eui_parse(eui, &e->eui))
        refuse(e, "the device's EUI", "is missing or is not 16 hexadecimal digits");
    snprintf(e->name, sizeof e->name, "%s", tk_name_valid(name) ? name : e->eui.text);
    /* An odd time is no reason to hold a warning back. */
    if (!tk_time_parse(time, &e->received) || e->received < 0)
        e->received = 0;
}

/* A device that was activated by hand may have no EUI. It gets a steady one, so that its alerts count. */
static void read_device(tk_envelope *e, const json_t *ids, const char *time)
{
    const char *eui = tk_json_member(ids, "dev_eui"), *device = tk_json_member(ids, "device_id");
    char made[TK_EUI_DIGITS + 1];
    snprintf(made, sizeof made, "%016llX", (unsigned long long)hash(device, strlen(device)));
    read_common(e, *eui || !*device ? eui : made, device, time);
    copy_id(e->application, tk_json_member(json_object_get(ids, "application_ids"), "application_id"));
    copy_id(e->device, device);
}

static void read_failed_downlink(tk_envelope *e, const json_t *failure, const json_t *ids)
{
    const char *cause = tk_json_member(json_object_get(failure, "error"), "name");
    e->kind = TK_ENVELOPE_DOWNLINK_FAILED;
    snprintf(e->problem, sizeof e->problem, "the network server refused it: %.60s",
             *cause && tk_id_valid(cause) ? cause : "no reason given");
    read_device(e, ids, "");
    e->port = read_count(e, json_object_get(failure, "downlink"), "f_port", UINT8_MAX);
    read_payload(e, json_object_get(failure, "downlink"), "frm_payload");
}

static void read_things_stack(tk_envelope *e, const json_t *root, const json_t *ids)
{
    const json_t *up = json_object_get(root, "uplink_message"),
                 *body = up ? up : json_object_get(root, "join_accept");
    const json_t *failure = json_object_get(root, "downlink_failed");
    e->kind = TK_ENVELOPE_IGNORED;
    if (failure)
        read_failed_downlink(e, failure, ids);
    if (!body)
        return;
    e->kind = up ? TK_ENVELOPE_UPLINK : TK_ENVELOPE_JOIN;
    if (!json_is_object(body))
        refuse(e, up ? "uplink_message" : "join_accept", "is not an object");
    const char *time = tk_json_member(body, "received_at");
    read_device(e, ids, *time ? time : tk_json_member(root, "received_at"));
    e->simulated = json_is_true(json_object_get(root, "simulated"));
    e->port = read_count(e, up, "f_port", UINT8_MAX);
    e->counter = read_count(e, up, "f_cnt", UINT32_MAX);
    read_antennas(e, json_object_get(up, "rx_metadata"));
    read_place(e, json_object_get(json_object_get(up, "locations"), "user"), true);
    make_key(e, tk_json_member(body, "session_key_id"), read_payload(e, up, "frm_payload"));
}

static void read_chirpstack(tk_envelope *e, const json_t *root, const json_t *info, const char *event)
{
    if (!event && json_object_get(root, "devAddr"))
        event = json_object_get(root, "rxInfo") || json_object_get(root, "fPort") ? "up" : "join";
    else if (!event)
        event = json_object_get(root, "data") ? "up" : "";
    e->kind = TK_ENVELOPE_IGNORED;
    if (strcmp(event, "up") == 0)
        e->kind = TK_ENVELOPE_UPLINK;
    else if (strcmp(event, "join") == 0)
        e->kind = TK_ENVELOPE_JOIN;
    else
        return;
    /* `time` is the gateway's, and often wrong. */
    const char *time = tk_json_member(json_array_get(json_object_get(root, "rxInfo"), 0), "nsTime");
    read_common(e, tk_json_member(info, "devEui"), tk_json_member(info, "deviceName"),
                *time ? time : tk_json_member(root, "time"));
    copy_id(e->application, tk_json_member(info, "applicationId"));
    e->port = read_count(e, root, "fPort", UINT8_MAX);
    e->counter = read_count(e, root, "fCnt", UINT32_MAX);
    read_antennas(e, json_object_get(root, "rxInfo"));
    read_place(e, json_object_get(info, "tags"), false);
    make_key(e, tk_json_member(root, "deduplicationId"), read_payload(e, root, "data"));
}

/* A garbled name, or a formatter's odd output beside the payload, is no reason to lose an alert. */
static json_t *parse_json(const char *text, size_t size)
{
    enum { FLAGS = JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL | JSON_DECODE_ANY, DELETE = 0x7f };
    json_error_t error;
    json_t *root = json_loadb(text, size, FLAGS, &error);
    if (root || json_error_code(&error) != json_error_invalid_utf8)
        return root;
    tk_pool pool = {0};
    char *ascii = tk_pool_copy(&pool, text, size);
    for (size_t i = 0; i < size; i++)
        if (ascii[i] & 0x80)
            ascii[i] = DELETE;
    root = json_loadb(ascii, size, FLAGS, NULL);
    tk_pool_free(&pool);
    return root;
}

void tk_envelope_parse(const char *text, size_t size, const char *event, tk_envelope *e)
{
    *e = (tk_envelope){.rssi = NAN, .snr = NAN, .place = TK_NOWHERE};
    json_t *root = size <= TK_MAX_ENVELOPE_BYTES ? parse_json(text, size) : NULL;
    const json_t *ids = json_object_get(root, "end_device_ids"), *info = json_object_get(root, "deviceInfo");
    if (size > TK_MAX_ENVELOPE_BYTES)
        refuse(e, "the message", "is over the limit of 64 KiB");
    else if (!root)
        refuse(e, "the message", "is not JSON (ChirpStack's Protobuf will not do), or is nested too deeply");
    else if (json_is_object(ids))
        read_things_stack(e, root, ids);
    else if (json_is_object(info))
        read_chirpstack(e, root, info, event);
    else
        refuse(e, "the message", "is from neither The Things Stack v3 nor ChirpStack v4");
    json_decref(root);
    if (e->kind == TK_ENVELOPE_BROKEN)
        e->key = hash(text, TK_MIN(size, TK_MAX_ENVELOPE_BYTES));
}

/* gw.ConnState: field 2 is the state, left out when it is 0 (offline); the others are short strings. */
static bool says_online(const char *payload, size_t size)
{
    enum { STATE_TAG = 2 << 3, LENGTH_DELIMITED = 2, ONLINE = 1 };
    json_t *root = size && *payload == '{' ? parse_json(payload, size) : NULL;
    if (root) {
        const json_t *state = json_object_get(root, "state");
        bool online =
            json_number_value(state) == ONLINE || strcmp(tk_json_member(root, "state"), "ONLINE") == 0;
        json_decref(root);
        return online;
    }
    const uint8_t *bytes = (const uint8_t *)payload;
    for (size_t at = 0; at + 1 < size; at += 2 + ((bytes[at] & 7) == LENGTH_DELIMITED ? bytes[at + 1] : 0))
        if (bytes[at] == STATE_TAG)
            return bytes[at + 1] == ONLINE;
    return false;
}

void tk_envelope_parse_published(const char *topic, const char *payload, size_t size, tk_envelope *e)
{
    const char *gateway = strstr(topic, "gateway/"), *event = strstr(topic, "/event/");
    if (!gateway || (gateway > topic && gateway[-1] != '/') || strstr(topic, "/device")) {
        tk_envelope_parse(payload, size, event ? event + strlen("/event/") : NULL, e);
        return;
    }
    char id[TK_MAX_ID_BYTES];
    gateway += strlen("gateway/");
    const char *rest = gateway + strcspn(gateway, "/");
    snprintf(id, sizeof id, "%.*s", (int)(rest - gateway), gateway);
    *e = (tk_envelope){TK_ENVELOPE_IGNORED};
    add_gateway(e, id);
    if (strcmp(rest, "/event/stats") == 0)
        e->kind = TK_ENVELOPE_GATEWAY_STATS;
    else if (strcmp(rest, "/state/conn") == 0 && size <= TK_MAX_ENVELOPE_BYTES)
        e->kind = says_online(payload, size) ? TK_ENVELOPE_GATEWAY_ONLINE : TK_ENVELOPE_GATEWAY_OFFLINE;
}
