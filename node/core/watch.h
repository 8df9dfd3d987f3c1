/* When a node looks, and what it does with what it sees. */
#pragma once

#include "node/core/node.h"

/* Looks if the PIR has fired or a look of the node's own is due. True if it did. */
bool tk_watch_serve(tk_node *node);
/* When it next wants to be served, on the node's clock. */
uint32_t tk_watch_wake_time(const tk_node *node);
