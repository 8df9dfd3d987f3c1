/* Who may make a request. Each returns 0 to let it in, or an HTTP status and the reason. */
#pragma once

#include "station/web/server.h"

#include <microhttpd.h>

int tk_gate_webhook(const tk_web_server *server, struct MHD_Connection *connection, tk_error *error);

/* Keeps other sites out; the login itself needs no more. */
int tk_gate_own_site(struct MHD_Connection *connection, const char *method, tk_error *error);

int tk_gate_session(const tk_web_server *server, struct MHD_Connection *connection, tk_error *error);

/* NULL when absent. */
const char *tk_header(struct MHD_Connection *connection, const char *name);
const char *tk_bearer_token(struct MHD_Connection *connection);
