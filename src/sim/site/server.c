#include "sim/site/server.h"

#include <assert.h>
#include <string.h>

enum {
    HAND_OVER_US = 300000, /* the wait for other gateways' copies, and the way to the station */
    JOIN_ACCEPT_BYTES = 4, /* as long as an uplink of this size */
};

tk_site_server *tk_site_server_make(tk_pool *pool, const tk_site *site, tk_region region, uint64_t seed)
{
    tk_site_server *server = TK_NEW(pool, tk_site_server, 1);
    server->gateways.site = site;
    server->gateways.region = region;
    server->gateways.seed = seed;
    server->downlinks = TK_NEW(pool, tk_waiting_downlinks, site->node_count);
    return server;
}

static void hold(tk_site_server *server, const tk_radio_frame *frame, const tk_hearing *hearings, int count)
{
    if (server->count == TK_SERVER_MOST_HELD)
        return;
    const tk_site *site = server->gateways.site;
    const tk_site_node *node = &site->nodes[frame->node];
    int64_t end_us = (int64_t)tk_radio_frame_end_us(frame);
    tk_reception receptions[TK_SITE_MOST_GATEWAYS];
    for (int i = 0; i < count; i++)
        receptions[i] = (tk_reception){site->gateways[hearings[i].gateway].id, (int)lround(hearings[i].dbm),
                                       server->gateway_epochs_us[hearings[i].gateway] + end_us};
    int slot = (server->first + server->count++) % TK_SERVER_MOST_HELD;
    server->held[slot].due_us = (uint64_t)end_us + HAND_OVER_US;
    server->held[slot].message = tk_server_uplink_message(
        &(tk_server_uplink){site->server, node->dev_eui, node->eui, NAN, NAN, server->gateways.region,
                            &frame->sent, receptions, count, server->epoch_us + end_us});
}

tk_air_reply tk_site_server_carry(tk_site_server *server, const tk_radio_frame *frame,
                                  const tk_radio_frame *rivals, int rival_count)
{
    tk_hearing hearings[TK_SITE_MOST_GATEWAYS];
    int count = tk_gateways_hear(&server->gateways, frame, rivals, rival_count, hearings);
    tk_air_reply reply = {count && !server->down};
    if (!reply.arrived)
        return reply;
    if (frame->sent.is_join || frame->sent.size)
        hold(server, frame, hearings, count);
    tk_waiting_downlinks *queue = &server->downlinks[frame->node];
    if (frame->sent.is_join)
        queue->count = 0; /* they belong to the old session */
    else if (!frame->sent.confirmed && !queue->count)
        return reply;
    int size = queue->count ? queue->waiting[0].size : 0;
    tk_downlink_fate fate = tk_gateways_answer(&server->gateways, frame, hearings, count,
                                               frame->sent.is_join ? JOIN_ACCEPT_BYTES : size);
    reply.window = fate.window;
    if (fate.sent && queue->count) {
        memcpy(reply.downlink, queue->waiting[0].bytes, reply.downlink_size = (uint8_t)size);
        memmove(queue->waiting, queue->waiting + 1, (size_t)--queue->count * sizeof *queue->waiting);
    }
    return reply;
}

bool tk_site_server_queue_downlink(tk_site_server *server, int node, const uint8_t *bytes, size_t size)
{
    tk_waiting_downlinks *queue = &server->downlinks[node];
    if (queue->count == TK_SERVER_MOST_DOWNLINKS || size > TK_AIR_MOST_BYTES)
        return false;
    memcpy(queue->waiting[queue->count].bytes, bytes, size);
    queue->waiting[queue->count++].size = (uint8_t)size;
    return true;
}

uint64_t tk_site_server_due_us(const tk_site_server *server)
{
    return server->count ? server->held[server->first].due_us : TK_NEVER;
}

tk_server_message tk_site_server_take(tk_site_server *server)
{
    assert(server->count);
    int slot = server->first;
    server->first = (slot + 1) % TK_SERVER_MOST_HELD;
    server->count--;
    return server->held[slot].message;
}
