/* The modem's session, and the choice of what to send next.
 *
 *     stopped -> unjoined <-> joining -> idle <-> sending        and from any of them back to stopped
 *
 * Airtime is paid for and saved before the modem is asked, so neither a reset nor a lost reply can make the
 * node overspend. A server that has forgotten the session is as silent as one out of reach, so after a run of
 * unanswered uplinks the node joins anew, and the joins then find out when the network is back. */
#pragma once

#include "node/core/picture_sender.h"
#include "node/core/shell.h"
#include "node/core/status.h"
#include "node/core/visit.h"

typedef enum {
    TK_RADIO_STOPPED,
    TK_RADIO_UNJOINED,
    TK_RADIO_JOINING,
    TK_RADIO_IDLE,
    TK_RADIO_SENDING
} tk_radio_phase;

typedef struct {
    tk_state *state;
    tk_battery *battery;
    const tk_modem_driver *driver;
    tk_modem modem;
    tk_reply notices;
    tk_alerts alerts;
    tk_visit visit;
    tk_picture_sender picture;
    tk_reporter reporter;

    tk_radio_phase phase;
    bool stirred;          /* since the last tk_radio_serve() */
    uint32_t wait_until_s; /* before the next start, join or send; or until the modem must have answered */
    uint32_t wake_s;       /* when the next uplink or join is due and can be paid for */
    uint32_t started_s;    /* when the modem was last reset */
    uint64_t listen_until_us;
    uint8_t breakdowns, failed_joins, unanswered; /* each in a row */
    tk_uplink_job job;                            /* being sent */
    bool link_test_due;
    uint8_t link_tests;
} tk_radio;

void tk_radio_init(tk_radio *radio, tk_battery *battery, const tk_modem_driver *driver, tk_reply notices);

/* Hears the modem, and begins whatever is due. True if anything happened. */
bool tk_radio_serve(tk_radio *radio);
/* Hears the modem, and sends only an alert that cannot wait. */
void tk_radio_serve_urgent(tk_radio *radio);
/* When it next wants to be served, on the node's clock, or UINT32_MAX. */
uint32_t tk_radio_wake_time(const tk_radio *radio);

/* Cuts a back-off short, because somebody is waiting. */
void tk_radio_hurry(tk_radio *radio);
/* After a change of keys, region or rate. */
void tk_radio_restart(tk_radio *radio);
