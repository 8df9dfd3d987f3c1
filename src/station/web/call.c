#include "station/web/call.h"

#include "station/core/json.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ID_DIGITS = 18, USUAL_PAGE = 50, LARGEST_PAGE = 1000 };

bool tk_whole_number_parse(const char *text, size_t length, int64_t *value)
{
    if (length == 0 || length > MAX_ID_DIGITS || strspn(text, "0123456789") != length)
        return false;
    *value = strtoll(text, NULL, 10);
    return true;
}

const char *tk_api_call_text(const tk_api_call *call, const char *name)
{
    return tk_json_member(call->object, name);
}

const char *tk_api_call_find(tk_api_call *call, const char *what, tk_db_row *rows)
{
    if (tk_db_next(call->db, rows))
        return tk_row_copy(&call->pool, rows, 0);
    tk_error_set(&call->error, "there is no such %s", what);
    return NULL;
}

bool tk_api_call_number(tk_api_call *call, const char *name, int64_t usual, int64_t most, int64_t *value)
{
    const char *text = tk_request_argument(call->request, name);
    *value = usual;
    return !text || (tk_whole_number_parse(text, strlen(text), value) && *value <= most) ||
           tk_fail(&call->error, "%s must be a whole number from 0 to %lld", name, (long long)most);
}

static void put_name(tk_api_call *call, const char *name)
{
    fprintf(call->out, "%s\"%s\":", call->members++ ? "," : "{", name);
}

static void put_value(FILE *out, json_t *value)
{
    json_dumpf(value ? value : json_null(), out, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(10));
    json_decref(value);
}

void tk_api_call_put(tk_api_call *call, const char *name, json_t *value)
{
    put_name(call, name);
    put_value(call->out, value);
}

static void put_column(FILE *out, tk_db_row *row, int column)
{
    const char *name = sqlite3_column_name(row, column), *form = strchrnul(name, ':');
    int type = sqlite3_column_type(row, column);
    fputs(column ? ",\"" : "{\"", out);
    fwrite(name, 1, (size_t)(form - name), out);
    fputs("\":", out);
    if (type == SQLITE_NULL)
        fputs("null", out);
    else if (strcmp(form, ":bool") == 0)
        fputs(tk_row_int(row, column) ? "true" : "false", out);
    else if (type != SQLITE_TEXT || strcmp(form, ":json") == 0)
        fputs(tk_row_text(row, column), out);
    else
        put_value(out, json_string(tk_row_text(row, column)));
}

static void put_object(FILE *out, tk_db_row *row)
{
    for (int column = 0; column < sqlite3_column_count(row); column++)
        put_column(out, row, column);
    putc('}', out);
}

void tk_api_call_put_rows(tk_api_call *call, const char *name, tk_db_row *rows)
{
    put_name(call, name);
    putc('[', call->out);
    for (int count = 0; tk_db_next(call->db, rows); count++) {
        fputs(count ? "," : "", call->out);
        put_object(call->out, rows);
    }
    putc(']', call->out);
}

bool tk_api_call_put_row(tk_api_call *call, const char *name, tk_db_row *rows)
{
    if (!tk_db_next(call->db, rows))
        return false;
    put_name(call, name);
    put_object(call->out, rows);
    return true;
}

bool tk_api_call_page(tk_api_call *call, int64_t *before, int64_t *limit)
{
    return tk_api_call_number(call, "before", INT64_MAX, INT64_MAX, before) &&
           tk_api_call_number(call, "limit", USUAL_PAGE, LARGEST_PAGE, limit);
}

int tk_api_get_all(tk_api_call *call)
{
    tk_api_call_put_rows(call, call->route->list.name, tk_db_query(call->db, call->route->list.sql));
    return MHD_HTTP_OK;
}

int tk_api_get_page(tk_api_call *call)
{
    int64_t before, limit;
    if (!tk_api_call_page(call, &before, &limit))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put_rows(call, call->route->list.name,
                         tk_db_query(call->db, call->route->list.sql, TK_INT(before), TK_INT(limit)));
    return MHD_HTTP_OK;
}
