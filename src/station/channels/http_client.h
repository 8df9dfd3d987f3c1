#pragma once

#include "station/channels/channel.h"

typedef struct {
    const char *url;
    const char *type, *body;  /* a NULL body makes it a GET */
    const char *token_scheme; /* as in "Bearer"; with a user, the login is Basic instead */
    const char *headers[2];
} tk_http_request;

typedef struct {
    long status; /* 0 if there was no answer */
    char body[4096];
    size_t size;
} tk_http_reply;

/* The thread's handle, cleared and set up with the service's time-out, certificates and login. */
CURL *tk_curl_prepare(tk_sending *sending, const char *url);

/* 2xx is sent; no answer, 408, 409, 429 and 5xx are worth trying again. `reply` may be NULL. */
tk_delivery tk_http_send(tk_sending *sending, const tk_http_request *request, tk_http_reply *reply);
