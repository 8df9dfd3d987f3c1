#include "station/web/call.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ID_DIGITS = 18 };

static bool read_number(const char *text, size_t length, int64_t *value)
{
    if (length == 0 || length > MAX_ID_DIGITS || strspn(text, "0123456789") != length)
        return false;
    *value = strtoll(text, NULL, 10);
    return true;
}

static bool path_matches(tk_api_call *call, const char *pattern, const char *path)
{
    for (; *pattern; pattern++) {
        size_t length = *pattern == '#' || *pattern == '@' ? strcspn(path, "/") : 1;
        char part[32];
        snprintf(part, sizeof part, "%.*s", (int)length, path);
        if (*pattern == '#'   ? !read_number(path, length, &call->id)
            : *pattern == '@' ? length >= sizeof part || !tk_eui_parse(part, &call->eui)
                              : *pattern != *path)
            return false;
        path += length;
    }
    return !*path;
}

static int run_route(tk_api_call *call, const tk_route *route, bool reading)
{
    json_error_t failure;
    if (!reading && !route->takes_csv) {
        call->object = call->request->size ? json_loadb(call->request->body, call->request->size, 0, &failure)
                                           : json_object();
        if (!json_is_object(call->object))
            return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "the body must be a JSON object");
    }
    call->db = reading ? call->station->reader : call->station->db;
    (reading ? tk_db_begin_read : tk_db_begin_write)(call->db);
    putc('{', call->out);
    int status = route->handle(call);
    fputs("}\n", call->out);
    tk_error refusal = call->error;
    if (status >= MHD_HTTP_BAD_REQUEST)
        tk_db_abort(call->db, &refusal);
    if (reading ? tk_db_end(call->db, &call->error) : tk_station_commit(call->station, &call->error))
        return status;
    return strcmp(refusal.message, call->error.message) == 0 ? status : MHD_HTTP_SERVICE_UNAVAILABLE;
}

int tk_api_call_run(tk_api_call *call, const char *method, const char *path)
{
    bool reading = strcmp(method, "GET") == 0;
    for (const tk_route *route = reading ? tk_read_routes : tk_change_routes; route->method; route++) {
        call->id = 0;
        if (strcmp(route->method, method) != 0 || !path_matches(call, route->path, path))
            continue;
        int status = run_route(call, route, reading);
        json_decref(call->object);
        return status;
    }
    return tk_refuse(call, MHD_HTTP_NOT_FOUND, "the API has no such call");
}

bool tk_api_call_number(tk_api_call *call, const char *name, int64_t usual, int64_t most, int64_t *value)
{
    const char *text = tk_request_argument(call->request, name);
    *value = usual;
    return !text || (read_number(text, strlen(text), value) && *value <= most) ||
           tk_fail(&call->error, "%s must be a whole number from 0 to %lld", name, (long long)most);
}

static void put_name(tk_api_call *call, const char *name)
{
    fprintf(call->out, "%s\"%s\":", call->members++ ? "," : "", name);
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
