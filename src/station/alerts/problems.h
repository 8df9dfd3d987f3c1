/* What is wrong. A problem is told to staff once, when it begins, and is shown until it is resolved. */
#pragma once

#include "station/alerts/outbox.h"

#include <jansson.h>

typedef enum { TK_MINOR, TK_CRITICAL /* it can hold back a warning */ } tk_severity;

/* These run inside a write transaction. A problem is its notice's kind and subject; the notice's time is when
 * it began, and a node's name and place are looked up. Maintainers hear of a node's problems, or rangers
 * where there is no maintainer; both hear of the others. */
void tk_problem_raise(tk_station *station, tk_severity severity, tk_notice notice);
void tk_problem_resolve(tk_station *station, tk_text_kind kind, const char *subject);

/* An array of texts for the first page, the gravest first. Runs inside any transaction on `db`. */
json_t *tk_problems_list(tk_station *station, tk_db *db);

/* False while anything is known that can hold back a warning. Call it outside a transaction. */
bool tk_station_healthy(tk_station *station);
