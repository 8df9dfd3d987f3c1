/* Passes over a graph's state. */
#pragma once

#include "graph/graph.h"

/* Makes one state tensor of all the VAR_HANDLE outputs that have one name, drops those operators, and gives
 * each ASSIGN_VARIABLE its output. */
bool tk_graph_resolve_variables(tk_graph *graph, tk_error *error);

/* Takes the initial values from a folded graph that only assigns constants. */
bool tk_graph_initialise_variables(tk_graph *graph, const tk_graph *initialiser, tk_error *error);

/* Where a variable only holds the end of a stream, to which each run joins more, the join becomes a HISTORY
 * and the variable goes. The graph must be folded. */
void tk_graph_find_histories(tk_graph *graph);

bool tk_graph_has_state(const tk_graph *graph);

/* A state's elements after a reset. */
const void *tk_state_initial(tk_pool *pool, const tk_tensor *state);
