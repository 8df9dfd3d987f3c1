/* Decides what leaves the outbox and when: order, concurrency, pacing, retries, receipts, probes and the
 * heartbeat. It makes no request itself, but hands each to a transport. One thread calls tk_sender_run(). */
#pragma once

#include "station/channels/channel.h"
#include "station/station.h"

typedef struct tk_sender tk_sender;

/* One request. The transport has it from start() until it calls tk_sender_finish(). */
typedef struct {
    const tk_channel_type *type;
    tk_send_function *call;
    tk_sending sending;
    tk_outgoing message; /* of kind "probe" for a probe */
    void *context;       /* the transport's */
} tk_send;

typedef struct {
    void (*start)(tk_send *send); /* must not wait; it is called outside any transaction */
    void *context;
} tk_transport;

/* Close it only once the transport has let go of every request. */
tk_sender *tk_sender_open(tk_station *station, tk_transport transport);
void tk_sender_close(tk_sender *sender);

/* Stores the outcomes that have come, and starts what is due. Returns when to call it next, by
 * tk_monotonic(), if nothing finishes or is queued before. */
tk_time tk_sender_run(tk_sender *sender);

/* From any thread. */
void tk_sender_finish(tk_send *send, const tk_delivery *delivery);

/* Whether any request is under way, or a message waits only for its turn. */
bool tk_sender_is_busy(const tk_sender *sender);
