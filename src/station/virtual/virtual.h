/* The station's own code, driven by its caller in virtual time.
 *
 * It starts no thread, opens no socket and runs no program. Every message leaves through the callbacks below,
 * and nothing here calls a channel's own functions, so no configuration can make it
 * reach a real service. One thread drives one station, and tk_now() on that thread reads the virtual clock
 * while the station is open. Callbacks must not call back into the station. */
#pragma once

#include "station/channels/channel.h"
#include "station/station.h"

typedef struct tk_virtual_station tk_virtual_station;

/* A request to an alert service. Its texts last until the callback returns. */
typedef struct {
    int64_t ticket; /* for tk_virtual_answer() */
    const char *channel;
    const tk_outgoing *message; /* of kind "probe", and for nobody, when it asks whether the service works */
} tk_virtual_request;

typedef struct {
    void *context;
    /* The caller moves both. The wall clock may be wrong and may step. The monotonic one never goes back
     * while the station is open. */
    const tk_clock *clock;
    /* Answer now or later; with no answer the station gives up after the channel's timeout. */
    void (*request)(void *context, const tk_virtual_request *request);
    /* These return whether they got through, and may be NULL. */
    bool (*downlink)(void *context, const char *eui, const uint8_t *bytes, size_t size);
    bool (*heartbeat)(void *context);
} tk_virtual_world;

/* Starts on config->database, with the broker connected. To restart, close it and open it again: requests
 * under way are forgotten, as in a crash. The configuration must outlive it. Nodes and contacts are imported
 * through tk_virtual_core(). */
tk_virtual_station *tk_virtual_open(const tk_config *config, const tk_virtual_world *world, tk_error *error);
void tk_virtual_close(tk_virtual_station *v);

/* For what a ranger does and sees: tk_station_begin(core), then any of alerts/ or manage/, then
 * tk_station_commit(core). */
tk_station *tk_virtual_core(tk_virtual_station *v);

/* A message from the network server: by MQTT with its topic (uplinks, joins, and ChirpStack's
 * REGION/gateway/ID/event/stats and .../state/conn), or by webhook with a NULL topic. False if not stored. */
bool tk_virtual_receive(tk_virtual_station *v, const char *topic, const char *payload, size_t size);

/* The network server is lost or back: its [mqtt] broker, and what [network] probes. Hand over what the broker
 * kept straight after. */
void tk_virtual_link(tk_virtual_station *v, bool connected);

/* The service's answer: an HTTP status, or 0 for no connection, and its Retry-After or 0. A ticket that has
 * timed out is ignored. This one may be called from the request callback. */
void tk_virtual_answer(tk_virtual_station *v, int64_t ticket, int status, tk_time retry_after);

/* Does all that is due. Returns the monotonic time at which to call it again at the latest; call it also
 * after each of the functions above. */
tk_time tk_virtual_run(tk_virtual_station *v);
