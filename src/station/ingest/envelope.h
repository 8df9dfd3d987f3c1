/* The JSON in which The Things Stack and ChirpStack wrap an uplink. */
#pragma once

#include "station/core/clock.h"
#include "station/core/names.h"
#include "station/core/place.h"

enum {
    TK_MAX_ENVELOPE_BYTES = 64 << 10,
    TK_MAX_PAYLOAD_BYTES = 255,
    TK_MAX_ID_BYTES = 64,
    TK_MAX_GATEWAYS = 8,
    TK_MAX_GATEWAY_ID_BYTES = 36
};

typedef enum {
    TK_ENVELOPE_BROKEN,
    TK_ENVELOPE_UPLINK,
    TK_ENVELOPE_JOIN,
    TK_ENVELOPE_DOWNLINK_FAILED, /* the payload is the downlink's, and the problem says why */
    TK_ENVELOPE_GATEWAY_STATS,   /* these three have only gateways[0] */
    TK_ENVELOPE_GATEWAY_ONLINE,
    TK_ENVELOPE_GATEWAY_OFFLINE,
    TK_ENVELOPE_IGNORED, /* the server's other events */
} tk_envelope_kind;

/* What the message does not say is empty, 0 or NAN. */
typedef struct {
    tk_envelope_kind kind;
    char problem[100];
    int64_t key; /* the same for every delivery of one uplink */
    tk_eui eui;
    char name[TK_MAX_NAME_BYTES + 1], application[TK_MAX_ID_BYTES + 1], device[TK_MAX_ID_BYTES + 1];
    tk_time received; /* by the network server's clock */
    bool simulated;   /* by its console */
    int64_t port, counter;
    uint8_t payload[TK_MAX_PAYLOAD_BYTES];
    size_t payload_size;
    double rssi, snr; /* at the gateway that heard it best */
    tk_place place;
    char gateways[TK_MAX_GATEWAYS][TK_MAX_GATEWAY_ID_BYTES + 1];
    int gateway_count;
} tk_envelope;

/* `event` is ChirpStack's name for the message, from the topic or query, or NULL. */
void tk_envelope_parse(const char *text, size_t size, const char *event, tk_envelope *envelope);

/* The same for a message by MQTT, which may also be a gateway's own, in JSON or Protobuf. */
void tk_envelope_parse_published(const char *topic, const char *payload, size_t size, tk_envelope *envelope);
