/* One request and its answer. A refusal reads {"error": "why"}. */
#pragma once

#include "base/embedded.h"
#include "base/error.h"

#include <jansson.h>
#include <microhttpd.h>

typedef struct tk_request tk_request;
struct tk_request {
    void *context; /* the server's */
    const char *content_policy;
    bool on_loopback; /* the server listens nowhere else */
    struct MHD_Connection *connection;
    const char *method, *path;

    /* Set on admitting it. */
    void (*answer)(tk_request *request);
    const void *subject; /* whatever `answer` needs */
    size_t body_limit;
    bool trusted; /* it passed the access policy, so its connection is not closed to make room */

    char *body; /* followed by a zero byte */
    size_t size;
    bool answered;
};

/* For `return tk_refusal(404, error, "...")`. */
#define tk_refusal(status, ...) (tk_error_set(__VA_ARGS__), (status))

/* NULL when absent. */
const char *tk_request_header(const tk_request *request, const char *name);
const char *tk_request_argument(const tk_request *request, const char *name);

bool tk_request_is(const tk_request *request, const char *method);
bool tk_request_has_type(const tk_request *request, const char *type);
const struct sockaddr *tk_client_address(struct MHD_Connection *connection);

/* Each releases what it sends. */
void tk_request_answer(tk_request *request, int status, const char *type, struct MHD_Response *response);
void tk_request_answer_json(tk_request *request, int status, json_t *value);
void tk_request_refuse(tk_request *request, int status, const char *reason);

/* Admits a GET of one of `files`, where / is index.html. Anyone may have them, so they must hold no data. */
bool tk_request_admit_file(tk_request *request, const tk_embedded *files);
