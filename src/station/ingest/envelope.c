/* Read with cJSON, which takes a third of Jansson's time here. */
#include "station/ingest/envelope.h"

#include "base/numbers.h"
#include "base/table/table.h"

#include <cjson/cJSON.h>
#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

static cJSON *parse_whole(const char *text, size_t size)
{
    const char *end = text;
    cJSON *root = cJSON_ParseWithLengthOpts(text, size, &end, false);
    while (root && end < text + size && isspace((unsigned char)*end))
        end++;
    if (end == text + size)
        return root;
    cJSON_Delete(root);
    return NULL;
}

static const cJSON *member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

/* Both servers leave zeros out. */
static double number_of(const cJSON *value)
{
    double number = cJSON_GetNumberValue(value);
    return isfinite(number) ? number : 0;
}

static const char *text_at(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member(object, key));
    return text ? text : "";
}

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

static int64_t read_count(tk_envelope *e, const cJSON *object, const char *key, double limit)
{
    const cJSON *value = member(object, key);
    double number = number_of(value);
    if ((!value || cJSON_IsNull(value) || cJSON_IsNumber(value)) && number >= 0 && number <= limit &&
        number == floor(number))
        return (int64_t)number;
    refuse(e, key, "is not a whole number in its range");
    return 0;
}

static const char *read_payload(tk_envelope *e, const cJSON *object, const char *key)
{
    const cJSON *value = member(object, key);
    const char *text = text_at(object, key);
    if ((value && !cJSON_IsString(value) && !cJSON_IsNull(value)) ||
        sodium_base642bin(e->payload, sizeof e->payload, text, strlen(text), NULL, &e->payload_size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        refuse(e, key, "is not a radio payload in base64");
    return text;
}

static void read_signal(tk_envelope *e, const cJSON *antennas)
{
    for (const cJSON *antenna = antennas ? antennas->child : NULL; antenna; antenna = antenna->next) {
        double rssi = number_of(member(antenna, "rssi"));
        if (rssi == 0 || rssi <= e->rssi)
            continue;
        e->rssi = rssi;
        e->snr = number_of(member(antenna, "snr"));
    }
}

/* A number, or ChirpStack's tags, which are text. */
static double read_degrees(const cJSON *object, const char *key)
{
    const cJSON *value = member(object, key);
    double degrees = number_of(value);
    return cJSON_IsString(value) && !tk_table_number(cJSON_GetStringValue(value), &degrees) ? NAN : degrees;
}

static void read_place(tk_envelope *e, const cJSON *object, bool zeros_omitted)
{
    tk_place place = {read_degrees(object, "latitude"), read_degrees(object, "longitude")};
    bool whole = zeros_omitted || (member(object, "latitude") && member(object, "longitude"));
    if (whole && tk_place_valid(place) && (place.latitude != 0 || place.longitude != 0))
        e->place = place;
}

/* Identifiers go into topics and paths, so others are dropped. */
static void copy_id(char *out, const char *id)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    if (!id[strspn(id, allowed)] && strlen(id) <= TK_MAX_ID_BYTES)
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

static void read_things_stack(tk_envelope *e, const cJSON *root, const cJSON *ids)
{
    const cJSON *up = member(root, "uplink_message"), *join = member(root, "join_accept");
    e->kind = up ? TK_ENVELOPE_UPLINK : join ? TK_ENVELOPE_JOIN : TK_ENVELOPE_IGNORED;
    if (e->kind == TK_ENVELOPE_IGNORED)
        return;
    if (!cJSON_IsObject(up ? up : join))
        refuse(e, up ? "uplink_message" : "join_accept", "is not an object");
    const char *time = text_at(up ? up : join, "received_at");
    read_common(e, text_at(ids, "dev_eui"), text_at(ids, "device_id"),
                *time ? time : text_at(root, "received_at"));
    copy_id(e->application, text_at(member(ids, "application_ids"), "application_id"));
    copy_id(e->device, text_at(ids, "device_id"));
    e->port = read_count(e, up, "f_port", UINT8_MAX);
    e->counter = read_count(e, up, "f_cnt", UINT32_MAX);
    read_signal(e, member(up, "rx_metadata"));
    read_place(e, member(member(up, "locations"), "user"), true);
    make_key(e, text_at(up ? up : join, "session_key_id"), read_payload(e, up, "frm_payload"));
}

static void read_chirpstack(tk_envelope *e, const cJSON *root, const cJSON *info, const char *event)
{
    if (!event && member(root, "devAddr"))
        event = member(root, "rxInfo") || member(root, "fPort") ? "up" : "join";
    else if (!event)
        event = member(root, "data") ? "up" : "";
    e->kind = strcmp(event, "up") == 0     ? TK_ENVELOPE_UPLINK
              : strcmp(event, "join") == 0 ? TK_ENVELOPE_JOIN
                                           : TK_ENVELOPE_IGNORED;
    if (e->kind == TK_ENVELOPE_IGNORED)
        return;
    read_common(e, text_at(info, "devEui"), text_at(info, "deviceName"), text_at(root, "time"));
    copy_id(e->application, text_at(info, "applicationId"));
    e->port = read_count(e, root, "fPort", UINT8_MAX);
    e->counter = read_count(e, root, "fCnt", UINT32_MAX);
    read_signal(e, member(root, "rxInfo"));
    read_place(e, member(info, "tags"), false);
    make_key(e, text_at(root, "deduplicationId"), read_payload(e, root, "data"));
}

void tk_envelope_parse(const char *text, size_t size, const char *event, tk_envelope *e)
{
    *e = (tk_envelope){.rssi = NAN, .snr = NAN, .place = TK_NOWHERE};
    cJSON *root = size <= TK_MAX_ENVELOPE_BYTES ? parse_whole(text, size) : NULL;
    const cJSON *ids = member(root, "end_device_ids"), *info = member(root, "deviceInfo");
    if (size > TK_MAX_ENVELOPE_BYTES)
        refuse(e, "the message", "is over the limit of 64 KiB");
    else if (!root)
        refuse(e, "the message", "is not JSON (ChirpStack's Protobuf will not do), or is nested too deeply");
    else if (cJSON_IsObject(ids))
        read_things_stack(e, root, ids);
    else if (cJSON_IsObject(info))
        read_chirpstack(e, root, info, event);
    else
        refuse(e, "the message", "is from neither The Things Stack v3 nor ChirpStack v4");
    cJSON_Delete(root);
    if (e->kind == TK_ENVELOPE_BROKEN)
        e->key = hash(text, TK_MIN(size, TK_MAX_ENVELOPE_BYTES));
}
