/* The API's calls that change something. */
#include "http/access.h"
#include "station/alerts/incidents.h"
#include "station/alerts/outbox.h"
#include "station/manage/downlink.h"
#include "station/manage/roster.h"
#include "station/web/access.h"
#include "station/web/call.h"

enum { LONGEST_MUTE_MINUTES = 7 * 24 * 60 };

static int found(tk_api_call *call, bool exists, const char *what)
{
    return exists ? MHD_HTTP_OK : tk_refuse(call, MHD_HTTP_NOT_FOUND, "there is no such %s", what);
}

static int acknowledge(tk_api_call *call)
{
    return found(call, tk_incident_acknowledge(call->station, call->id), "incident, or it is marked false");
}

static int mark_false(tk_api_call *call)
{
    return found(call,
                 tk_incident_mark_false(call->station, call->id,
                                        json_string_value(json_object_get(call->object, "eui"))),
                 "incident, or it has several nodes and no eui was given");
}

static int clear(tk_api_call *call)
{
    return found(call, tk_incident_clear(call->station, call->id), "open incident");
}

static int save_node(tk_api_call *call)
{
    json_object_set_new(call->object, "eui", json_string(call->eui.text));
    bool saved = tk_roster_save(&tk_roster_nodes, call->db, call->station->config, call->object, &call->id,
                                &call->error);
    return saved ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST;
}

static int remove_node(tk_api_call *call)
{
    return found(call, tk_roster_remove_node(call->db, call->eui.text), "node");
}

static int mute(tk_api_call *call)
{
    const json_t *value = json_object_get(call->object, "minutes");
    double minutes = json_number_value(value);
    if (!json_is_number(value) || minutes < 0 || minutes > LONGEST_MUTE_MINUTES)
        return tk_refuse(call, MHD_HTTP_BAD_REQUEST, "minutes must be from 0 to %d", LONGEST_MUTE_MINUTES);
    return found(call,
                 tk_db_run(call->db, "UPDATE nodes SET muted_until = ? WHERE eui = ?",
                           TK_INT(minutes > 0 ? tk_now() + (tk_time)(minutes * TK_MINUTE) : 0),
                           TK_TEXT(call->eui.text)),
                 "node");
}

static int send_settings(tk_api_call *call)
{
    return tk_downlink_queue(call->station, call->eui.text, call->object, &call->error)
               ? MHD_HTTP_OK
               : MHD_HTTP_BAD_REQUEST;
}

static int add_contact(tk_api_call *call)
{
    if (!tk_roster_save(&tk_roster_contacts, call->db, call->station->config, call->object, &call->id,
                        &call->error))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put(call, "id", json_integer(call->id));
    return MHD_HTTP_OK;
}

static int change_contact(tk_api_call *call)
{
    bool exists = tk_db_integer(call->db, "SELECT 1 FROM contacts WHERE id = ?", TK_INT(call->id));
    return exists ? add_contact(call) : found(call, false, "contact");
}

static int remove_contact(tk_api_call *call)
{
    return found(call, tk_roster_remove_contact(call->db, call->id), "contact");
}

static int test_contact(tk_api_call *call)
{
    int64_t message = tk_outbox_test(call->station, call->id);
    tk_api_call_put(call, "message", json_integer(message));
    return found(call, message, "contact");
}

static int import(tk_api_call *call, const tk_roster *roster)
{
    tk_roster_changes changes;
    int64_t replace;
    if (!tk_api_call_number(call, "replace", 0, 1, &replace) ||
        !tk_roster_import(roster, call->db, call->station->config, call->request->body, call->request->size,
                          replace, &changes, &call->error))
        return MHD_HTTP_BAD_REQUEST;
    tk_api_call_put(call, "added", json_integer(changes.added));
    tk_api_call_put(call, "updated", json_integer(changes.updated));
    tk_api_call_put(call, "removed", json_integer(changes.removed));
    return MHD_HTTP_OK;
}

static int import_nodes(tk_api_call *call)
{
    return import(call, &tk_roster_nodes);
}

static int import_contacts(tk_api_call *call)
{
    return import(call, &tk_roster_contacts);
}

static int log_out(tk_api_call *call)
{
    tk_access_log_out(call->db, tk_request_bearer_token(call->request));
    return MHD_HTTP_OK;
}

const tk_route tk_change_routes[] = {
    {"POST", "incidents/#/acknowledge", acknowledge},
    {"POST", "incidents/#/false", mark_false},
    {"POST", "incidents/#/clear", clear},
    {"PUT", "nodes/@", save_node},
    {"DELETE", "nodes/@", remove_node},
    {"POST", "nodes/@/mute", mute},
    {"POST", "nodes/@/settings", send_settings},
    {"POST", "contacts", add_contact},
    {"PUT", "contacts/#", change_contact},
    {"DELETE", "contacts/#", remove_contact},
    {"POST", "contacts/#/test", test_contact},
    {"POST", "import/nodes", import_nodes, true},
    {"POST", "import/contacts", import_contacts, true},
    {"POST", "logout", log_out},
    {0},
};
