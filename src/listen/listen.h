/* An HTTP server that classifies pictures. One thread of its own serves every connection, so pictures are
 * decoded and timed one at a time. */
#pragma once

#include "listen/answers.h"

typedef struct {
    const tk_served_model *models; /* the first is the default */
    int model_count;
    size_t upload_limit;
    const char *token; /* if it is NULL away from loopback, starting makes one */

    const char *url; /* set by starting */
    struct MHD_Daemon *daemon;
    size_t bytes_held; /* by unfinished uploads */
} tk_listener;

/* Port 0 takes any that is free. */
bool tk_listener_start(tk_pool *pool, tk_listener *listener, const char *host, int port, tk_error *error);
void tk_listener_stop(tk_listener *listener);
