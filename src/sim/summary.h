/* A run as text, as JSON and as a page. */
#pragma once

#include "sim/nodes.h"

#include <jansson.h>
#include <stdio.h>

void tk_summary_print(const tk_nodes_run *run, FILE *stream);
/* With `looks`, lists every look that the PIR set off. */
json_t *tk_summary_json(const tk_nodes_run *run, bool looks);
bool tk_summary_write_page(const tk_nodes_run *run, const char *path, tk_error *error);
