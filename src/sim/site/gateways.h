/* The air between a site's nodes and its gateways: range, fading, collisions, and gateways that cannot
 * listen while they send. */
#pragma once

#include "sim/site/fleet.h"
#include "sim/site/site.h"

enum { TK_FADING_DB = 6, TK_DOWNLINKS_REMEMBERED = 32 };

typedef struct {
    int gateway;
    double dbm;
} tk_hearing;

typedef struct {
    bool dead;
    int downlink_count;
    struct {
        uint64_t start_us, end_us;
    } downlinks[TK_DOWNLINKS_REMEMBERED];
} tk_gateway_radio;

typedef struct {
    const tk_site *site;
    tk_region region;
    uint64_t seed;
    tk_gateway_radio radios[TK_SITE_MOST_GATEWAYS];
    /* Frames that no gateway heard for that reason, and answers for which none was free: */
    int collisions, drowned_by_downlinks, downlinks_dropped;
    int downlinks;
} tk_gateways;

/* By how much a frame exceeds what the gateway needs, before fading. Below -TK_FADING_DB none gets through.
 */
double tk_link_margin_db(const tk_site *site, int node, int gateway, int spreading);
double tk_best_margin_db(const tk_site *site, int node, int spreading);

/* Gives the number of gateways that hear the frame, and lists them with the strongest first. */
int tk_gateways_hear(tk_gateways *gateways, const tk_radio_frame *frame, const tk_radio_frame *rivals,
                     int rival_count, tk_hearing *hearings);

typedef struct {
    bool sent;
    int window; /* 1 or 2 if it reaches the node, else 0 */
} tk_downlink_fate;

/* Answers the frame through the first of those gateways that is free in either receive window. */
tk_downlink_fate tk_gateways_answer(tk_gateways *gateways, const tk_radio_frame *frame,
                                    const tk_hearing *hearings, int hearing_count, int bytes);
