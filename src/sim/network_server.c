#include "sim/network_server.h"

#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <time.h>

#define APPLICATION "tusker"
#define APPLICATION_UUID "7475736b-0000-4000-8000-000000000001"
#define GATEWAY_EUI 0x7475736bffff0001u
/* The line runs east along the edge of Kaziranga, a node every 400 m. */
#define LATITUDE 26.6
#define FIRST_LONGITUDE 93.4
#define LONGITUDE_STEP 0.004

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

static double longitude(const tk_server_uplink *delivery)
{
    return FIRST_LONGITUDE + LONGITUDE_STEP * delivery->node;
}

/* Nodes further along the line are further from the gateway. */
static int rssi(const tk_server_uplink *delivery)
{
    return -92 - delivery->node % 12 * 2 - (int)(delivery->transmission->start_us / 1000 % 5);
}

static double snr(const tk_server_uplink *delivery)
{
    return (rssi(delivery) + 112) * 0.5 + 0.25;
}

static uint32_t address(const tk_server_uplink *delivery)
{
    return 0x26000000u | (delivery->transmission->session & 0xff) << 16 | (uint32_t)(delivery->node + 1);
}

static json_t *things_stack(const tk_server_uplink *delivery)
{
    const tk_transmission *sent = delivery->transmission;
    uint64_t session[] = {tk_line_dev_eui(delivery->node), sent->session};
    json_t *message = json_pack(
        "{so si so* so s[{s{ss so} si si sf}] s{s{s{si si}} so} so so* so s{s{sf sf ss}}}", "session_key_id",
        base64((const uint8_t *)session, sizeof session), "f_port", sent->port, "f_cnt",
        sent->counter ? json_integer(sent->counter) : NULL, "frm_payload", base64(sent->bytes, sent->size),
        "rx_metadata", "gateway_ids", "gateway_id", "ridge", "eui", json_sprintf("%016" PRIX64, GATEWAY_EUI),
        "rssi", rssi(delivery), "channel_rssi", rssi(delivery), "snr", snr(delivery), "settings", "data_rate",
        "lora", "bandwidth", 125000, "spreading_factor", sent->spreading, "frequency",
        json_sprintf("%d", first_channel_hz[delivery->region]), "received_at",
        timestamp(delivery->received_us, "Z"), "confirmed", sent->confirmed ? json_true() : NULL,
        "consumed_airtime", json_sprintf("%.6fs", sent->airtime_us / 1e6), "locations", "user", "latitude",
        LATITUDE, "longitude", longitude(delivery), "source", "SOURCE_REGISTRY");
    return json_pack("{s{so s{ss} so ss so} so so}", "end_device_ids", "device_id",
                     json_sprintf(TK_NODE_NAME, delivery->node + 1), "application_ids", "application_id",
                     APPLICATION, "dev_eui", json_sprintf("%016" PRIX64, tk_line_dev_eui(delivery->node)),
                     "join_eui", "0000000000000001", "dev_addr", json_sprintf("%08X", address(delivery)),
                     "received_at", timestamp(delivery->received_us, "Z"), "uplink_message", message);
}

static json_t *chirpstack(const tk_server_uplink *delivery)
{
    const tk_transmission *sent = delivery->transmission;
    tk_random random =
        tk_random_stream((uint64_t)delivery->received_us, (uint64_t)delivery->node << 32 | sent->counter);
    uint64_t high = tk_random_bits(&random), low = tk_random_bits(&random);
    json_t *device =
        json_pack("{ss ss so so s{so so}}", "applicationId", APPLICATION_UUID, "applicationName", APPLICATION,
                  "deviceName", json_sprintf(TK_NODE_NAME, delivery->node + 1), "devEui",
                  json_sprintf("%016" PRIx64, tk_line_dev_eui(delivery->node)), "tags", "latitude",
                  json_sprintf("%.4f", LATITUDE), "longitude", json_sprintf("%.4f", longitude(delivery)));
    return json_pack(
        "{so so so so sb si si si sb so s[{so si si sf}] s{si s{s{si si ss}}}}", "deduplicationId",
        json_sprintf("%08x-%04x-4%03x-8%03x-%012" PRIx64, (unsigned)(high >> 32),
                     (unsigned)(high >> 16 & 0xffff), (unsigned)(high & 0xfff), (unsigned)(low >> 52),
                     low & 0xffffffffffff),
        "time", timestamp(delivery->received_us, "+00:00"), "deviceInfo", device, "devAddr",
        json_sprintf("%08x", address(delivery)), "adr", false, "dr",
        tk_data_rate(delivery->region, sent->spreading), "fCnt", (int)sent->counter, "fPort", sent->port,
        "confirmed", sent->confirmed, "data", base64(sent->bytes, sent->size), "rxInfo", "gatewayId",
        json_sprintf("%016" PRIx64, GATEWAY_EUI), "uplinkId", 1 + (int)(low & 0x7fff), "rssi", rssi(delivery),
        "snr", snr(delivery), "txInfo", "frequency", first_channel_hz[delivery->region], "modulation", "lora",
        "bandwidth", 125000, "spreadingFactor", sent->spreading, "codeRate", "CR_4_5");
}

json_t *tk_delivery_json(const tk_server_uplink *delivery)
{
    return delivery->server == TK_SERVER_TTS ? things_stack(delivery) : chirpstack(delivery);
}

void tk_delivery_topic(const tk_server_uplink *delivery, char *topic, size_t size)
{
    if (delivery->server == TK_SERVER_TTS)
        snprintf(topic, size, "v3/" APPLICATION "/devices/" TK_NODE_NAME "/up", delivery->node + 1);
    else
        snprintf(topic, size, "application/" APPLICATION_UUID "/device/%016" PRIx64 "/event/up",
                 tk_line_dev_eui(delivery->node));
}
