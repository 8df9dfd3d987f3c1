#include "station/manage/accounts.h"

#include "station/core/names.h"

#include <pthread.h>
#include <string.h>

/* Argon2id, sized for a small computer: little memory, and more passes to make up for it. */
enum { HASH_BYTES = 12 << 20, HASH_PASSES = 4, MIN_PASSWORD_LENGTH = 8 };

static const char *const role_names[] = {"", "viewer", "ranger", "administrator"};

/* One hash at a time, which bounds the memory. */
static pthread_mutex_t hashing = PTHREAD_MUTEX_INITIALIZER;

const char *tk_role_name(tk_role role)
{
    return role_names[role];
}

tk_role tk_role_named(const char *name)
{
    tk_role role = TK_ROLE_ADMINISTRATOR;
    while (role != TK_ROLE_NONE && strcasecmp(name, role_names[role]) != 0)
        role--;
    return role;
}

bool tk_password_hash_make(const char *password, tk_password_hash *hash, tk_error *error)
{
    if (strlen(password) < MIN_PASSWORD_LENGTH || strlen(password) > TK_MAX_PASSWORD_BYTES)
        return tk_fail(error, "a password has %d to %d characters", MIN_PASSWORD_LENGTH,
                       TK_MAX_PASSWORD_BYTES);
    pthread_mutex_lock(&hashing);
    const int failure = crypto_pwhash_str(hash->text, password, strlen(password), HASH_PASSES, HASH_BYTES);
    pthread_mutex_unlock(&hashing);
    return !failure || tk_fail(error, "out of memory");
}

bool tk_password_matches(const tk_password_hash *hash, const char *password)
{
    if (!*hash->text) { /* as slowly, or the time would tell which names have an account */
        tk_password_hash_make("any password", &(tk_password_hash){""}, &(tk_error){""});
        return false;
    }
    pthread_mutex_lock(&hashing);
    const bool matches = crypto_pwhash_str_verify(hash->text, password, strlen(password)) == 0;
    pthread_mutex_unlock(&hashing);
    return matches;
}

static bool check_administrator(tk_db *db, tk_error *error)
{
    return tk_db_integer(db, "SELECT 1 FROM accounts WHERE role = 'administrator'") ||
           tk_fail(error, "there must be an administrator; add one first");
}

bool tk_account_save(tk_db *db, const char *name, tk_role role, const tk_password_hash *password,
                     tk_error *error)
{
    if (!tk_name_valid(name) || *name == ' ' || name[strlen(name) - 1] == ' ')
        return tk_fail(error, "the name is empty or too long, or has a line break or a space at its end");
    if (role == TK_ROLE_NONE)
        return tk_fail(error, "the role is not viewer, ranger or administrator");
    const int64_t id = tk_db_integer(
        db, "UPDATE accounts SET role = ?, password = ifnull(?, password) WHERE name = ? RETURNING id",
        TK_TEXT(role_names[role]), TK_TEXT(password ? password->text : NULL), TK_TEXT(name));
    if (!password)
        return id ? check_administrator(db, error) : tk_fail(error, "a new account needs a password");
    if (id)
        tk_db_run(db, "DELETE FROM sessions WHERE account = ?", TK_INT(id));
    else
        tk_db_run(db, "INSERT INTO accounts (name, role, password) VALUES (?, ?, ?)", TK_TEXT(name),
                  TK_TEXT(role_names[role]), TK_TEXT(password->text));
    return check_administrator(db, error);
}

bool tk_account_remove(tk_db *db, int64_t id, tk_error *error)
{
    tk_db_run(db, "DELETE FROM sessions WHERE account = ?", TK_INT(id));
    tk_db_run(db, "DELETE FROM accounts WHERE id = ?", TK_INT(id));
    return check_administrator(db, error);
}
