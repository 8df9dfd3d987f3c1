/* An HTTP server that classifies pictures. One thread of its own serves every connection, so pictures are
 * decoded and timed one at a time. */
#pragma once

#include "http/server.h"
#include "listen/answers.h"

typedef struct {
    const tk_served_model *models; /* the first is the default */
    int model_count;
    size_t upload_limit;
    const char *token;      /* if it is NULL away from loopback, starting makes one */
    tk_http_server *server; /* set by starting, also if that fails; the caller closes it */
} tk_listener;

/* NULL on failure. */
const char *tk_token_read(tk_pool *pool, const char *path, tk_error *error);

/* Port 0 takes any that is free. */
bool tk_listener_start(tk_pool *pool, tk_listener *listener, const char *host, int port, tk_error *error);
