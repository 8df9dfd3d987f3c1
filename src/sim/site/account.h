/* A rehearsal as text, as JSON, as the installer's page and as a timeline. */
#pragma once

#include "sim/site/score.h"

#include <jansson.h>

void tk_account_print(const tk_rehearsal *rehearsal, const tk_score *score, FILE *stream);
json_t *tk_account_json(const tk_rehearsal *rehearsal, const tk_score *score);
bool tk_account_write_page(const tk_rehearsal *rehearsal, const tk_score *score, const char *path,
                           tk_error *error);

/* Elephants, faults and messages as they happened. `traced_node` adds one node's looks and frames; or -1. */
void tk_account_print_timeline(const tk_rehearsal *rehearsal, int traced_node, FILE *stream);
