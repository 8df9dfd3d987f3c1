/* Who is making a request. Only hashes of the sessions' tokens are stored. */
#pragma once

#include "http/request.h"
#include "station/core/names.h"
#include "station/manage/accounts.h"

typedef struct {
    int64_t account; /* 0 while there are no accounts */
    tk_role role;
    char name[TK_MAX_NAME_BYTES + 1];
} tk_user;

/* These three open a transaction of their own. The last two return 0, or an HTTP status and the reason. */
bool tk_accounts_exist(tk_db *db);
/* With no accounts, whoever sits at this computer is an administrator. */
int tk_user_identify(tk_db *db, const tk_request *request, tk_user *user, tk_error *error);
/* An empty name is the first administrator's. */
int tk_user_check_password(tk_db *db, const tk_request *request, const char *name, const char *password,
                           tk_user *user, tk_error *error);

/* Inside a write transaction. The first gives the new session's token, as JSON text. */
json_t *tk_session_open(tk_db *db, int64_t account);
void tk_session_close(tk_db *db, const tk_request *request);
