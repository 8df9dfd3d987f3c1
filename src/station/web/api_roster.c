#include "station/web/api_roster.h"

#include "station/manage/import.h"
#include "station/manage/workbook.h"

#include <string.h>

int tk_api_save_row(tk_api_call *call, const tk_roster *roster)
{
    tk_roster_row row = {.db = call->db, .config = call->station->config, .id = call->id};
    int status =
        tk_roster_save(roster, &row, call->object, &call->error) ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST;
    const char *change = status == MHD_HTTP_OK ? tk_roster_row_change(&row) : NULL;
    if (change)
        tk_audit(call->db, call->user.name, "%s", change);
    call->id = row.id;
    tk_pool_free(&row.pool);
    return status;
}

static const tk_roster *roster_of(const tk_api_call *call)
{
    return strcmp(basename(call->request->path), tk_roster_nodes.name) == 0 ? &tk_roster_nodes
                                                                            : &tk_roster_contacts;
}

static int read_workbook(tk_api_call *call)
{
    const tk_roster *roster = roster_of(call);
    const char *file = call->request->body;
    call->prepared_size = call->request->size;
    const bool read = tk_workbook_to_csv(&call->pool, roster->columns, roster->column_count, &file,
                                         &call->prepared_size, &call->error);
    call->prepared = file;
    return read ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST;
}

static int import(tk_api_call *call)
{
    int64_t replace, preview;
    if (!tk_api_call_number(call, "replace", 0, 1, &replace) ||
        !tk_api_call_number(call, "preview", 0, 1, &preview))
        return MHD_HTTP_BAD_REQUEST;
    const tk_import_options options = {replace, preview, call->user.name};
    call->details = json_object();
    if (!tk_roster_import(roster_of(call), call->db, call->station->config, call->prepared,
                          call->prepared_size, options, call->details, &call->error))
        return MHD_HTTP_BAD_REQUEST;
    const char *name;
    json_t *value;
    json_object_foreach(call->details, name, value) tk_api_call_put(call, name, json_incref(value));
    return MHD_HTTP_OK;
}

const tk_api_route tk_import_routes[] = {
    {"POST", "import/nodes", TK_ROLE_ADMINISTRATOR, import, NULL, read_workbook, TK_MAX_ROSTER_BYTES},
    {"POST", "import/contacts", TK_ROLE_ADMINISTRATOR, import, NULL, read_workbook, TK_MAX_ROSTER_BYTES},
    {0},
};
