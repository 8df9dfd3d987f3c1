/* Who may make a request: whoever shows a secret or, where none is set, this computer alone. The checks
 * return 0 to let it in, or an HTTP status and the reason. */
#pragma once

#include "http/request.h"

/* Keeps out the pages of other sites. */
int tk_request_check_site(const tk_request *request, tk_error *error);
/* The same, and keeps out other computers too, also behind a proxy. */
int tk_request_check_local(const tk_request *request, tk_error *error);
/* Takes it as a bearer token, or as the password of basic authentication. */
int tk_request_check_secret(const tk_request *request, const char *secret, tk_error *error);

/* NULL when absent. */
const char *tk_request_bearer_token(const tk_request *request);

/* In a time that does not depend on where they differ. */
bool tk_secrets_equal(const char *one, const char *other);

/* An IPv6 address has no brackets. */
bool tk_host_is_loopback(const char *host);

/* A number below TK_CLIENT_SLOTS, the same for all of one client's addresses. */
enum { TK_CLIENT_SLOTS = 256 };
int tk_client_slot(const struct sockaddr *client);
