/* Who may use the server. */
#pragma once

#include "base/pool.h"

#include <microhttpd.h>

bool tk_address_is_loopback(const struct sockaddr *address);

/* NULL on failure. */
const char *tk_token_make(tk_pool *pool, tk_error *error);
const char *tk_token_read(tk_pool *pool, const char *path, tk_error *error);

bool tk_request_has_token(struct MHD_Connection *connection, const char *token);

/* Whether it names this machine and does not come from another site's page. Without a token, that is all that
 * keeps a page in the user's browser from using the server. */
bool tk_request_is_local(struct MHD_Connection *connection);
