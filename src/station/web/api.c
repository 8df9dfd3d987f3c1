#include "station/web/api.h"

#include "base/numbers.h"
#include "http/access.h"
#include "station/web/call.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FORM_BYTES = 8192 };

static bool path_matches(tk_api_call *call, const char *pattern)
{
    const char *path = call->request->path + strlen("/api/");
    call->id = 0;
    for (; *pattern && *pattern != '*'; pattern++) {
        const size_t length = *pattern == '#' || *pattern == '@' ? strcspn(path, "/") : 1;
        char part[32];
        bool matches = *pattern == *path;
        if (*pattern == '#')
            matches = tk_whole_number_parse(path, length, &call->id);
        else if (*pattern == '@')
            matches = snprintf(part, sizeof part, "%.*s", (int)length, path) < TK_COUNT(part) &&
                      tk_eui_parse(part, &call->eui);
        if (!matches)
            return false;
        path += length;
    }
    call->rest = path;
    return *pattern || !*path;
}

static const tk_api_route *find_route(tk_api_call *call)
{
    static const tk_api_route *const tables[] = {
        tk_site_routes,    tk_incident_routes, tk_node_routes, tk_contact_routes,
        tk_account_routes, tk_import_routes,   tk_file_routes, NULL};
    for (int i = 0; tables[i]; i++)
        for (const tk_api_route *route = tables[i]; route->method; route++)
            if (tk_request_is(call->request, route->method) && path_matches(call, route->path))
                return route;
    return NULL;
}

/* A stranger is not even told which calls there are. */
static int authorise(tk_api_call *call)
{
    const tk_api_route *route = call->route = find_route(call);
    if (route && route->role == TK_ROLE_NONE)
        return 0;
    const int status = tk_user_identify(call->station->reader, call->request, &call->user, &call->error);
    if (status)
        return status;
    if (!route)
        return tk_refuse(call, MHD_HTTP_NOT_FOUND, "the API has no such call");
    return call->user.role >= route->role
               ? 0
               : tk_refuse(call, MHD_HTTP_FORBIDDEN, "that needs the role of %s", tk_role_name(route->role));
}

static int handle(tk_api_call *call)
{
    const tk_api_subject *subject = call->route->subject;
    if (subject)
        call->name =
            tk_api_call_find(call, subject->what,
                             tk_db_query(call->db, subject->sql, TK_INT(call->id), TK_TEXT(call->eui.text)));
    return subject && !call->name ? MHD_HTTP_NOT_FOUND : call->route->handle(call);
}

static int run_in_transaction(tk_api_call *call)
{
    const bool reading = tk_request_is(call->request, "GET");
    call->db = reading ? call->station->reader : call->station->db;
    if (reading)
        tk_db_begin_read(call->db);
    else
        tk_station_begin(call->station);
    const int status = handle(call);
    const tk_error refusal = call->error;
    if (status >= MHD_HTTP_BAD_REQUEST)
        tk_db_abort(call->db, &refusal);
    if (reading ? tk_db_end(call->db, &call->error) : tk_station_commit(call->station, &call->error))
        return status;
    return strcmp(refusal.message, call->error.message) == 0 ? status : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static int run(tk_api_call *call)
{
    const tk_request *request = call->request;
    int status = authorise(call); /* again, since a body can take long to arrive */
    if (status)
        return status;
    const tk_api_route *route = call->route;
    if (!route->file_limit) {
        call->object = request->size ? json_loadb(request->body, request->size, 0, NULL) : json_object();
        if (!json_is_object(call->object))
            return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "the body must be a JSON object");
    }
    status = route->prepare ? route->prepare(call) : MHD_HTTP_OK;
    return route->handle && status == MHD_HTTP_OK ? run_in_transaction(call) : status;
}

static void answer(tk_request *request)
{
    char *text = NULL;
    size_t size;
    tk_api_call call = {request->context, request, .out = open_memstream(&text, &size)};
    if (!call.out)
        return;
    const int status = run(&call);
    if (!call.type)
        fputs(call.members ? "}\n" : "{}\n", call.out);
    fclose(call.out);
    if (status >= MHD_HTTP_BAD_REQUEST && call.details) {
        json_object_set_new(call.details, "error", json_string(call.error.message));
        tk_request_answer_json(request, status, json_incref(call.details));
    } else if (status >= MHD_HTTP_BAD_REQUEST) {
        tk_request_refuse(request, status, call.error.message);
    } else if (call.stream) {
        tk_request_answer(request, status, call.type, call.stream);
    } else {
        tk_request_answer(request, status, call.type ? call.type : "application/json",
                          MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE));
        text = NULL;
    }
    free(text);
    json_decref(call.object);
    json_decref(call.details);
    tk_pool_free(&call.pool);
}

/* No form can send these types, and a script elsewhere would need a permission that is never given. */
static bool has_safe_type(const tk_request *request)
{
    return !tk_request_is(request, "POST") || tk_request_has_type(request, "application/json") ||
           tk_request_has_type(request, "text/csv") ||
           tk_request_has_type(request, "application/vnd.openxmlformats");
}

int tk_api_admit(tk_request *request, tk_error *error)
{
    int status = tk_request_check_site(request, error);
    if (status)
        return status;
    if (!has_safe_type(request))
        return tk_refusal(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, error,
                          "Content-Type must be application/json or text/csv");
    tk_api_call call = {request->context, request};
    if ((status = authorise(&call)))
        return tk_refusal(status, error, "%s", call.error.message);
    request->answer = answer;
    request->body_limit = call.route->file_limit ? call.route->file_limit : MAX_FORM_BYTES;
    request->trusted = call.user.role != TK_ROLE_NONE;
    return 0;
}
