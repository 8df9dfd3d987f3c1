/* Logging in, accounts, and the log of who did what. */
#include "station/web/call.h"

static const tk_api_subject account = {"account", "SELECT name FROM accounts WHERE id = ?"};

static int check_login(tk_api_call *call)
{
    const int status =
        tk_user_check_password(call->station->reader, call->request, tk_api_call_text(call, "name"),
                               tk_api_call_text(call, "password"), &call->user, &call->error);
    return status ? status : MHD_HTTP_OK;
}

static int log_in(tk_api_call *call)
{
    tk_api_call_put(call, "token", tk_session_open(call->db, call->user.account));
    return tk_done(call, "Logged in");
}

static int log_out(tk_api_call *call)
{
    tk_session_close(call->db, call->request);
    return tk_done(call, "Logged out");
}

static int hash_password(tk_api_call *call)
{
    tk_password_hash *hash = TK_NEW(&call->pool, tk_password_hash, 1);
    call->prepared = hash;
    return tk_password_hash_make(tk_api_call_text(call, "password"), hash, &call->error)
               ? MHD_HTTP_OK
               : MHD_HTTP_BAD_REQUEST;
}

static int hash_any_password(tk_api_call *call)
{
    return *tk_api_call_text(call, "password") ? hash_password(call) : MHD_HTTP_OK;
}

/* Or a phone left lying open would give the account away. */
static int check_old_password(tk_api_call *call)
{
    const int status = tk_user_check_password(call->station->reader, call->request, call->user.name,
                                              tk_api_call_text(call, "old"), &call->user, &call->error);
    if (status == MHD_HTTP_UNAUTHORIZED)
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "the old password is wrong");
    return status ? status : hash_password(call);
}

static int change_own_password(tk_api_call *call)
{
    if (!tk_account_save(call->db, call->user.name, call->user.role, call->prepared, &call->error))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put(call, "token", tk_session_open(call->db, call->user.account));
    return tk_done(call, "Changed their password");
}

static int save_account(tk_api_call *call)
{
    const char *name = call->name;
    const tk_role role = tk_role_named(tk_api_call_text(call, "role"));
    if (!tk_account_save(call->db, name, role, call->prepared, &call->error))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put(
        call, "id",
        json_integer(tk_db_integer(call->db, "SELECT id FROM accounts WHERE name = ?", TK_TEXT(name))));
    return tk_done(call, "Gave %s the role of %s%s", name, tk_role_name(role),
                   call->prepared ? " and a password" : "");
}

static int add_account(tk_api_call *call)
{
    call->name = tk_api_call_text(call, "name");
    if (tk_db_integer(call->db, "SELECT 1 FROM accounts WHERE name = ?", TK_TEXT(call->name)))
        return tk_refuse(call, MHD_HTTP_CONFLICT, "there is an account of that name already");
    return save_account(call);
}

static int remove_account(tk_api_call *call)
{
    return tk_account_remove(call->db, call->id, &call->error)
               ? tk_done(call, "Removed the account of %s", call->name)
               : MHD_HTTP_BAD_REQUEST;
}

const tk_api_route tk_account_routes[] = {
    {"POST", "login", TK_ROLE_NONE, log_in, .prepare = check_login},
    {"POST", "logout", TK_ROLE_VIEWER, log_out},
    {"POST", "password", TK_ROLE_VIEWER, change_own_password, .prepare = check_old_password},
    {"GET", "audit", TK_ROLE_RANGER, tk_api_get_page,
     .list = {"audit", "SELECT id, time, who, what FROM audit WHERE" TK_NEWEST_FIRST}},
    {"GET", "accounts", TK_ROLE_ADMINISTRATOR, tk_api_get_all,
     .list = {"accounts", "SELECT id, name, role FROM accounts ORDER BY name"}},
    {"POST", "accounts", TK_ROLE_ADMINISTRATOR, add_account, .prepare = hash_password},
    {"PUT", "accounts/#", TK_ROLE_ADMINISTRATOR, save_account, &account, hash_any_password},
    {"DELETE", "accounts/#", TK_ROLE_ADMINISTRATOR, remove_account, &account},
    {0},
};
