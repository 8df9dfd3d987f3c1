/* Finds what is wrong with the nodes, the link and the disk. Runs inside a write transaction. */
#pragma once

#include "common/message.h"
#include "station/station.h"

/* Whether node `n` may wake villagers. One that only turned up on the air may, unless it was removed, or the
 * site has a list and a ranger to ask and nobody knows where it stands. */
#define TK_NODE_IS_TRUSTED                                                                             \
    "(n.listed OR NOT EXISTS (SELECT 1 FROM contacts WHERE role != 'villager' AND role = 'ranger') OR" \
    " NOT EXISTS (SELECT 1 FROM removed_nodes WHERE eui = n.eui) AND"                                  \
    " (n.latitude IS NOT NULL OR NOT EXISTS (SELECT 1 FROM nodes WHERE listed)))"

/* Milliseconds between the statuses of node `n`. */
#define TK_STATUS_INTERVAL "(ifnull(n.status_minutes, 1440) * 60000)"
_Static_assert(TK_UNTOLD_STATUS_MINUTES == 1440, "as in TK_STATUS_INTERVAL");

void tk_health_status(tk_station *station, const char *eui, tk_time time, const tk_status *status);
void tk_health_condition(tk_station *station, const char *eui, tk_time time, const tk_condition *condition);
/* A node of the first release accepts a threshold with which it can never alert. */
void tk_health_settings(tk_station *station, const char *eui, tk_time time);

void tk_health_check(tk_station *station);
