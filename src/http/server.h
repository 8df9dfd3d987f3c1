/* The HTTP server of `tusker listen` and of the station. */
#pragma once

#include "http/request.h"

typedef struct tk_http_server tk_http_server;

typedef struct {
    /* Judges a request by its headers, before any of its body is kept. Returns 0 having set its `answer`,
     * or the status of a refusal. */
    int (*admit)(tk_request *request, tk_error *error);
    void *context;
    const char *content_policy;
    size_t bodies_limit;           /* for all requests under way together */
    bool one_thread;               /* otherwise each connection has its own */
    const char *certificate, *key; /* PEM files for HTTPS, read again when they change */
} tk_http_service;

/* Takes the port, but answers nobody yet. Port 0 picks one that is free. NULL on failure. */
tk_http_server *tk_http_bind(const char *host, const char *port, const tk_http_service *service,
                             tk_error *error);
bool tk_http_on_loopback(const tk_http_server *server);
const char *tk_http_url(const tk_http_server *server);

bool tk_http_serve(tk_http_server *server, tk_error *error);
/* Takes NULL too. */
void tk_http_close(tk_http_server *server);
