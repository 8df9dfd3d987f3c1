#pragma once

#include "station/channels/channel.h"
#include "station/core/json.h"

#define TK_JSON_TYPE "application/json"
#define TK_FORM_TYPE "application/x-www-form-urlencoded"

typedef struct {
    const char *path;         /* after the service's url; may be NULL */
    const char *type, *body;  /* a NULL body makes it a GET */
    const char *token_scheme; /* as in "Bearer"; with a user, the login is Basic instead */
    const char *headers[TK_MAX_ARGUMENTS];
    const char *url;    /* instead of the service's */
    const char *method; /* if it is neither GET nor POST */
    size_t body_size;   /* if the body is not text */
    curl_mime *form;    /* instead of a body */
    bool own_login;     /* the service's user and token are not sent */
    size_t reply_limit; /* the most to keep of the answer, if that is over 64 KiB */
} tk_http_request;

/* The sender's handle, cleared and set up with the service's time-out, certificates and login. */
CURL *tk_curl_prepare(tk_sending *sending, const char *url);

/* Follows redirects that stay on the host, and leaves the answer in sending->reply. */
tk_delivery tk_http_send(tk_sending *sending, const tk_http_request *request);
/* That answer as JSON, or NULL. It is in the pool. */
const json_t *tk_http_json(tk_sending *sending);

/* The same, where the service's `refused`, `success` and `reference` patterns say what a 2xx answer means. */
tk_delivery tk_http_send_judged(tk_sending *sending, const tk_http_request *request);

/* Whether a status says that nothing is there to answer. */
bool tk_http_is_down(long status);

/* What a status means. Only a refusal of the message itself is final: one of the account or the URL can be
 * put right. Status 0 is no answer. */
tk_delivery tk_http_judge(long status, tk_time retry_after);

/* Whether the service at its url is there and takes the login, for one that has no call to ask with. */
tk_delivery tk_http_probe(tk_sending *sending, const tk_outgoing *unused);

/* Adds the service's own words to delivery->problem, as printable ASCII. NULL adds nothing. */
void tk_delivery_explain(tk_delivery *delivery, const char *cause);

/* Keeps the service's name for a message, if it is fit for a URL. */
void tk_delivery_refer(tk_delivery *delivery, const char *reference);
