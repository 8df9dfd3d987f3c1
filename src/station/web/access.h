/* The password, and the sessions that it opens. Only hashes of either are stored. */
#pragma once

#include "station/station.h"

#include <sys/socket.h>

enum { TK_TOKEN_SIZE = 65, TK_MAX_PASSWORD_BYTES = 1024 };

/* Also ends every session. */
bool tk_password_set(tk_db *db, const char *password, tk_error *error);

typedef enum { TK_ACCESS_OPEN, TK_ACCESS_GRANTED, TK_ACCESS_DENIED } tk_access;

/* TK_ACCESS_OPEN means that no password is set. `token` may be NULL. */
tk_access tk_access_check(tk_db *db, const char *token);

typedef enum { TK_LOGIN_DONE, TK_LOGIN_WRONG, TK_LOGIN_TOO_OFTEN, TK_LOGIN_FAILED } tk_login;

tk_login tk_access_log_in(tk_station *station, const struct sockaddr *client, const char *password,
                          char token[TK_TOKEN_SIZE], tk_error *error);

/* Runs inside a write transaction. */
void tk_access_log_out(tk_db *db, const char *token);
