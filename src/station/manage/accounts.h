/* Who may log in. Once there is an account there is always an administrator. Only hashes of passwords are
 * stored. What takes a database runs inside a write transaction, which the caller must abort on failure. */
#pragma once

#include "station/store/db.h"

#include <sodium.h>

enum { TK_MAX_PASSWORD_BYTES = 1024 };

/* Each may do all that those before it may. */
typedef enum { TK_ROLE_NONE, TK_ROLE_VIEWER, TK_ROLE_RANGER, TK_ROLE_ADMINISTRATOR } tk_role;

const char *tk_role_name(tk_role role);
/* TK_ROLE_NONE for any other word. */
tk_role tk_role_named(const char *name);

typedef struct {
    char text[crypto_pwhash_STRBYTES];
} tk_password_hash;

/* Both take long, so they do not belong inside a transaction. An empty hash matches nothing. */
bool tk_password_hash_make(const char *password, tk_password_hash *hash, tk_error *error);
bool tk_password_matches(const tk_password_hash *hash, const char *password);

/* Whom a password with no name belongs to. */
#define TK_FIRST_ADMINISTRATOR \
    "ifnull((SELECT name FROM accounts WHERE role = 'administrator' ORDER BY id), 'admin')"

/* Adds or changes an account. A new password ends its sessions; NULL keeps the old one. */
bool tk_account_save(tk_db *db, const char *name, tk_role role, const tk_password_hash *password,
                     tk_error *error);
bool tk_account_remove(tk_db *db, int64_t id, tk_error *error);
