#include "sim/network_server.h"

#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <sodium.h>
#include <stdio.h>
#include <time.h>

#define APPLICATION "tusker"
#define APPLICATION_UUID "7475736b-0000-4000-8000-000000000001"

enum { NOISE_FLOOR_DBM = -117, BEST_SNR = 10 };

static const int first_channel_hz[TK_REGION_COUNT] = {865062500, 868100000, 903900000, 916800000,
                                                      923200000, 921400000, 916600000};

static json_t *base64(const uint8_t *bytes, size_t size)
{
    char text[sodium_base64_ENCODED_LEN(TK_AIR_MOST_BYTES, sodium_base64_VARIANT_ORIGINAL)];
    return json_string(sodium_bin2base64(text, sizeof text, bytes, size, sodium_base64_VARIANT_ORIGINAL));
}

static json_t *timestamp(int64_t us, const char *zone)
{
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){us / 1000000}, &parts));
    return json_sprintf("%s.%06d%s", text, (int)(us % 1000000), zone);
}

static double snr(const tk_reception *reception)
{
    return fmin(reception->rssi - NOISE_FLOOR_DBM, BEST_SNR) + 0.25;
}

static uint32_t address(const tk_server_uplink *uplink)
{
    return 0x26000000u | (uplink->transmission->session & 0xff) << 16 | (uint16_t)uplink->dev_eui;
}

static json_t *things_stack_uplink(const tk_server_uplink *uplink)
{
    const tk_transmission *sent = uplink->transmission;
    json_t *receptions = json_array(), *locations = NULL;
    for (int i = 0; i < uplink->reception_count; i++) {
        const tk_reception *heard = &uplink->receptions[i];
        json_array_append_new(receptions,
                              json_pack("{s{ss} so si si sf}", "gateway_ids", "gateway_id", heard->gateway,
                                        "time", timestamp(heard->time_us, "Z"), "rssi", heard->rssi,
                                        "channel_rssi", heard->rssi, "snr", snr(heard)));
    }
    if (!isnan(uplink->latitude))
        locations = json_pack("{s{sf sf ss}}", "user", "latitude", uplink->latitude, "longitude",
                              uplink->longitude, "source", "SOURCE_REGISTRY");
    return json_pack("{si so* so so s{s{s{si si}} so} so* so so*}", "f_port", sent->port, "f_cnt",
                     sent->counter ? json_integer(sent->counter) : NULL, "frm_payload",
                     base64(sent->bytes, sent->size), "rx_metadata", receptions, "settings", "data_rate",
                     "lora", "bandwidth", 125000, "spreading_factor", sent->spreading, "frequency",
                     json_sprintf("%d", first_channel_hz[uplink->region]), "confirmed",
                     sent->confirmed ? json_true() : NULL, "consumed_airtime",
                     json_sprintf("%.6fs", sent->airtime_us / 1e6), "locations", locations);
}

static json_t *things_stack(const tk_server_uplink *uplink)
{
    bool is_join = uplink->transmission->is_join;
    uint64_t session[] = {uplink->dev_eui, uplink->transmission->session};
    json_t *body = is_join ? json_object() : things_stack_uplink(uplink);
    json_object_set_new(body, "session_key_id", base64((const uint8_t *)session, sizeof session));
    json_object_set_new(body, "received_at", timestamp(uplink->received_us, "Z"));
    return json_pack("{s{ss s{ss} so ss so} so so}", "end_device_ids", "device_id", uplink->device,
                     "application_ids", "application_id", APPLICATION, "dev_eui",
                     json_sprintf("%016" PRIX64, uplink->dev_eui), "join_eui", "0000000000000001", "dev_addr",
                     json_sprintf("%08X", address(uplink)), "received_at",
                     timestamp(uplink->received_us, "Z"), is_join ? "join_accept" : "uplink_message", body);
}

static json_t *chirpstack_uplink(const tk_server_uplink *uplink)
{
    const tk_transmission *sent = uplink->transmission;
    json_t *receptions = json_array();
    for (int i = 0; i < uplink->reception_count; i++) {
        const tk_reception *heard = &uplink->receptions[i];
        json_array_append_new(receptions, json_pack("{ss si so so si sf}", "gatewayId", heard->gateway,
                                                    "uplinkId", 1 + (int)(sent->start_us & 0x7fff), "gwTime",
                                                    timestamp(heard->time_us, "+00:00"), "nsTime",
                                                    timestamp(uplink->received_us, "+00:00"), "rssi",
                                                    heard->rssi, "snr", snr(heard)));
    }
    return json_pack("{sb si si si sb so so s{si s{s{si si ss}}}}", "adr", false, "dr",
                     tk_data_rate(uplink->region, sent->spreading), "fCnt", (int)sent->counter, "fPort",
                     sent->port, "confirmed", sent->confirmed, "data", base64(sent->bytes, sent->size),
                     "rxInfo", receptions, "txInfo", "frequency", first_channel_hz[uplink->region],
                     "modulation", "lora", "bandwidth", 125000, "spreadingFactor", sent->spreading,
                     "codeRate", "CR_4_5");
}

static json_t *chirpstack(const tk_server_uplink *uplink)
{
    tk_random random =
        tk_random_stream((uint64_t)uplink->received_us ^ uplink->transmission->counter, uplink->dev_eui);
    uint64_t high = tk_random_bits(&random), low = tk_random_bits(&random);
    json_t *tags = isnan(uplink->latitude)
                       ? json_object()
                       : json_pack("{so so}", "latitude", json_sprintf("%.4f", uplink->latitude), "longitude",
                                   json_sprintf("%.4f", uplink->longitude));
    /* An event's time is the gateway's. */
    json_t *event = json_pack("{so so s{ss ss ss so so} so}", "deduplicationId",
                              json_sprintf("%08x-%04x-4%03x-8%03x-%012" PRIx64, (unsigned)(high >> 32),
                                           (unsigned)(high >> 16 & 0xffff), (unsigned)(high & 0xfff),
                                           (unsigned)(low >> 52), low & 0xffffffffffff),
                              "time", timestamp(uplink->receptions->time_us, "+00:00"), "deviceInfo",
                              "applicationId", APPLICATION_UUID, "applicationName", APPLICATION, "deviceName",
                              uplink->device, "devEui", json_sprintf("%016" PRIx64, uplink->dev_eui), "tags",
                              tags, "devAddr", json_sprintf("%08x", address(uplink)));
    if (!uplink->transmission->is_join)
        json_object_update_new(event, chirpstack_uplink(uplink));
    return event;
}

static char *dump(json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(9));
    json_decref(json);
    return text;
}

tk_server_message tk_server_uplink_message(const tk_server_uplink *uplink)
{
    tk_server_message message;
    const char *event = uplink->transmission->is_join ? "join" : "up";
    if (uplink->server == TK_SERVER_TTS) {
        snprintf(message.topic, sizeof message.topic, "v3/" APPLICATION "/devices/%s/%s", uplink->device,
                 event);
        message.payload = dump(things_stack(uplink));
    } else {
        snprintf(message.topic, sizeof message.topic,
                 "application/" APPLICATION_UUID "/device/%016" PRIx64 "/event/%s", uplink->dev_eui, event);
        message.payload = dump(chirpstack(uplink));
    }
    return message;
}

tk_server_message tk_server_stats_message(tk_region region, const char *gateway, int64_t time_us)
{
    tk_server_message message;
    snprintf(message.topic, sizeof message.topic, "%s/gateway/%s/event/stats", tk_regions[region].name,
             gateway);
    for (char *letter = message.topic; *letter != '/'; letter++)
        *letter = *letter == '-' ? '_' : (char)tolower(*letter);
    message.payload = dump(json_pack("{ss so}", "gatewayId", gateway, "time", timestamp(time_us, "+00:00")));
    return message;
}
