#include "station/web/access.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "http/access.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

/* Argon2id, sized for a small computer: little memory, and more passes to make up for it. */
enum { HASH_BYTES = 12 << 20, HASH_PASSES = 4, MIN_PASSWORD_LENGTH = 8 };
enum { FREE_TRIES = 5, SECONDS_PER_TRY = 60 };
#define SESSION_LIFE (90 * TK_DAY)

typedef struct {
    unsigned char bytes[crypto_generichash_BYTES];
} digest;

static digest digest_of(const void *data, size_t size)
{
    digest d;
    crypto_generichash(d.bytes, sizeof d.bytes, data, size, NULL, 0);
    return d;
}

bool tk_password_set(tk_db *db, const char *password, tk_error *error)
{
    char hash[crypto_pwhash_STRBYTES];
    if (strlen(password) < MIN_PASSWORD_LENGTH || strlen(password) > TK_MAX_PASSWORD_BYTES)
        return tk_fail(error, "a password has %d to %d characters", MIN_PASSWORD_LENGTH,
                       TK_MAX_PASSWORD_BYTES);
    if (crypto_pwhash_str(hash, password, strlen(password), HASH_PASSES, HASH_BYTES) != 0)
        return tk_fail(error, "out of memory");
    tk_db_begin_write(db);
    tk_db_run(db, "REPLACE INTO meta VALUES ('password', ?)", TK_TEXT(hash));
    tk_db_run(db, "DELETE FROM sessions");
    return tk_db_end(db, error);
}

tk_access tk_access_check(tk_db *db, const char *token)
{
    digest d = digest_of(token, token ? strlen(token) : 0);
    tk_error ignored;
    tk_db_begin_read(db);
    bool locked = tk_db_integer(db, "SELECT 1 FROM meta WHERE name = 'password'");
    bool known = tk_db_integer(db, "SELECT 1 FROM sessions WHERE token_hash = ? AND expires > ?",
                               TK_BLOB(&d, sizeof d), TK_INT(tk_now()));
    if (!tk_db_end(db, &ignored))
        return TK_ACCESS_DENIED;
    return !locked ? TK_ACCESS_OPEN : known ? TK_ACCESS_GRANTED : TK_ACCESS_DENIED;
}

/* One at a time, which bounds the memory. Each wrong try costs a minute, and five may be owed. */
static tk_login try_password(const struct sockaddr *client, const char *hash, const char *password)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static double paid_off_at[TK_CLIENT_SLOTS];
    pthread_mutex_lock(&lock);
    double now = tk_seconds(), *debt = &paid_off_at[tk_client_slot(client)];
    tk_login result = TK_LOGIN_TOO_OFTEN;
    if (*debt - now <= (FREE_TRIES - 1) * SECONDS_PER_TRY)
        result =
            crypto_pwhash_str_verify(hash, password, strlen(password)) == 0 ? TK_LOGIN_DONE : TK_LOGIN_WRONG;
    if (result == TK_LOGIN_WRONG)
        *debt = TK_MAX(*debt, now) + SECONDS_PER_TRY;
    pthread_mutex_unlock(&lock);
    return result;
}

tk_login tk_access_log_in(tk_station *station, const struct sockaddr *client, const char *password,
                          char token[TK_TOKEN_SIZE], tk_error *error)
{
    char hash[crypto_pwhash_STRBYTES] = "";
    tk_db_begin_read(station->reader);
    tk_db_row *row = tk_db_first(station->reader, "SELECT value FROM meta WHERE name = 'password'");
    snprintf(hash, sizeof hash, "%s", row ? tk_row_text(row, 0) : "");
    if (!tk_db_end(station->reader, error))
        return TK_LOGIN_FAILED;
    tk_login result = try_password(client, hash, password);
    if (result != TK_LOGIN_DONE)
        return result;
    unsigned char random[TK_TOKEN_SIZE / 2];
    randombytes_buf(random, sizeof random);
    digest d = digest_of(sodium_bin2hex(token, TK_TOKEN_SIZE, random, sizeof random), TK_TOKEN_SIZE - 1);
    tk_db_begin_write(station->db);
    tk_db_run(station->db, "INSERT INTO sessions VALUES (?, ?)", TK_BLOB(&d, sizeof d),
              TK_INT(tk_now() + SESSION_LIFE));
    return tk_station_commit(station, error) ? TK_LOGIN_DONE : TK_LOGIN_FAILED;
}

void tk_access_log_out(tk_db *db, const char *token)
{
    digest d = digest_of(token, token ? strlen(token) : 0);
    tk_db_run(db, "DELETE FROM sessions WHERE token_hash = ?", TK_BLOB(&d, sizeof d));
}
