#include "station/web/sessions.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "http/access.h"
#include "station/core/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { FREE_TRIES = 5, SECONDS_PER_TRY = 60, TOKEN_BYTES = 32 };
#define SESSION_LIFE (90 * TK_DAY)

typedef struct {
    unsigned char bytes[crypto_generichash_BYTES];
} token_hash;

static token_hash hash_of(const char *token)
{
    token_hash hash;
    crypto_generichash(hash.bytes, sizeof hash.bytes, (const unsigned char *)token, token ? strlen(token) : 0,
                       NULL, 0);
    return hash;
}

/* From id, role and name. */
static tk_user user_of(tk_db_row *row)
{
    if (!row)
        return (tk_user){0};
    tk_user user = {tk_row_int(row, 0), tk_role_named(tk_row_text(row, 1))};
    snprintf(user.name, sizeof user.name, "%s", tk_row_text(row, 2));
    return user;
}

bool tk_accounts_exist(tk_db *db)
{
    tk_db_begin_read(db);
    const bool exist = tk_db_integer(db, "SELECT 1 FROM accounts");
    return !tk_db_end(db, NULL) || exist;
}

int tk_user_identify(tk_db *db, const tk_request *request, tk_user *user, tk_error *error)
{
    if (!tk_accounts_exist(db)) {
        *user = (tk_user){0, TK_ROLE_ADMINISTRATOR, "this computer"};
        return tk_request_check_local(request, error);
    }
    const token_hash hash = hash_of(tk_request_bearer_token(request));
    tk_db_begin_read(db);
    *user = user_of(tk_db_first(db,
                                "SELECT id, role, name FROM sessions JOIN accounts ON id = account"
                                " WHERE token_hash = ? AND expires > ?",
                                TK_BLOB(&hash, sizeof hash), TK_INT(tk_now())));
    if (!tk_db_end(db, error))
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    return user->role ? 0 : tk_refusal(MHD_HTTP_UNAUTHORIZED, error, "log in first");
}

/* Each try costs a minute, which a right one gives back, and five may be owed. */
static bool charge(const tk_request *request, int seconds)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static double paid_off_at[TK_CLIENT_SLOTS];
    pthread_mutex_lock(&lock);
    double now = tk_seconds(), *debt = &paid_off_at[tk_client_slot(tk_client_address(request->connection))];
    const bool allowed = *debt + seconds - now <= FREE_TRIES * SECONDS_PER_TRY;
    if (allowed)
        *debt = TK_MAX(*debt, now) + seconds;
    pthread_mutex_unlock(&lock);
    return allowed;
}

int tk_user_check_password(tk_db *db, const tk_request *request, const char *name, const char *password,
                           tk_user *user, tk_error *error)
{
    tk_password_hash hash;
    tk_db_begin_read(db);
    tk_db_row *row = tk_db_first(db,
                                 "SELECT id, role, name, password FROM accounts WHERE name ="
                                 " iif(?1 = '', " TK_FIRST_ADMINISTRATOR ", trim(?1))",
                                 TK_TEXT(name));
    *user = user_of(row);
    snprintf(hash.text, sizeof hash.text, "%s", row ? tk_row_text(row, 3) : "");
    if (!tk_db_end(db, error))
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    if (!charge(request, SECONDS_PER_TRY))
        return tk_refusal(MHD_HTTP_TOO_MANY_REQUESTS, error, "too many tries; wait a minute");
    if (!tk_password_matches(&hash, password))
        return tk_refusal(MHD_HTTP_UNAUTHORIZED, error, "wrong name or password");
    charge(request, -SECONDS_PER_TRY);
    return 0;
}

json_t *tk_session_open(tk_db *db, int64_t account)
{
    unsigned char random[TOKEN_BYTES];
    char token[2 * TOKEN_BYTES + 1];
    randombytes_buf(random, sizeof random);
    const token_hash hash = hash_of(sodium_bin2hex(token, sizeof token, random, sizeof random));
    tk_db_run(db, "INSERT INTO sessions (token_hash, expires, account) VALUES (?, ?, ?)",
              TK_BLOB(&hash, sizeof hash), TK_INT(tk_now() + SESSION_LIFE), TK_INT(account));
    return json_string(token);
}

void tk_session_close(tk_db *db, const tk_request *request)
{
    const token_hash hash = hash_of(tk_request_bearer_token(request));
    tk_db_run(db, "DELETE FROM sessions WHERE token_hash = ?", TK_BLOB(&hash, sizeof hash));
}
