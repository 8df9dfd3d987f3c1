#pragma once

#include "node/core/node.h"

enum { TK_SELFTEST_USUAL_WAIT_S = 20, TK_SELFTEST_MOST_WAIT_S = 60 };

/* Goes through every wire and part; see findings.h for its lines. It waits so long for somebody to set the
 * PIR off. The modem is reset, so the node joins anew. */
void tk_selftest(tk_node *node, uint32_t pir_wait_s, const tk_reply *reply);
