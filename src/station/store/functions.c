#include "station/store/functions.h"

#include "base/numbers.h"
#include "station/core/clock.h"
#include "station/core/fields.h"
#include "station/core/place.h"

#include <string.h>

static bool any_null(int count, sqlite3_value **values)
{
    for (int i = 0; i < count; i++)
        if (sqlite3_value_type(values[i]) == SQLITE_NULL)
            return true;
    return false;
}

static void give_text(sqlite3_context *context, sqlite3_str *text)
{
    sqlite3_result_text(context, sqlite3_str_finish(text), -1, sqlite3_free);
}

static tk_place place_of(sqlite3_value **values)
{
    return (tk_place){sqlite3_value_double(values[0]), sqlite3_value_double(values[1])};
}

static void distance_km(sqlite3_context *context, int count, sqlite3_value **values)
{
    if (!any_null(count, values))
        sqlite3_result_double(context, tk_place_distance_km(place_of(values), place_of(values + 2)));
}

static tk_numbers numbers_of(sqlite3_value *value)
{
    const void *payload = sqlite3_value_blob(value);
    return tk_payload_numbers(payload, (size_t)sqlite3_value_bytes(value));
}

static void payload_json(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    tk_numbers numbers = numbers_of(values[0]);
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "{");
    for (const tk_number *n = numbers.at; n->name; n++)
        sqlite3_str_appendf(text, "%s\"%s\":%.10g", n == numbers.at ? "" : ",", n->name, n->value);
    sqlite3_str_appendall(text, "}");
    give_text(context, text);
}

static void payload_field(sqlite3_context *context, int count, sqlite3_value **values)
{
    if (any_null(count, values))
        return;
    tk_numbers numbers = numbers_of(values[0]);
    for (const tk_number *n = numbers.at; n->name; n++)
        if (strcmp(n->name, (const char *)sqlite3_value_text(values[1])) == 0)
            sqlite3_result_double(context, n->value);
}

static void fault_names(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "[");
    for (int bit = 0; bit < TK_FAULT_COUNT; bit++)
        if (sqlite3_value_int(values[0]) >> bit & 1)
            sqlite3_str_appendf(text, "%s\"%s\"", sqlite3_str_length(text) > 1 ? "," : "",
                                tk_fault_name(bit));
    sqlite3_str_appendall(text, "]");
    give_text(context, text);
}

static void printable(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const unsigned char *bytes = sqlite3_value_blob(values[0]);
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (int i = 0, size = sqlite3_value_bytes(values[0]); i < size; i++)
        sqlite3_str_appendf(text, bytes[i] >= ' ' && bytes[i] <= '~' ? "%c" : "\\x%02x", bytes[i]);
    give_text(context, text);
}

static void local_time(sqlite3_context *context, int count, sqlite3_value **values)
{
    tk_timestamp stamp = tk_time_stamp(sqlite3_value_int64(values[0]));
    if (!any_null(count, values))
        sqlite3_result_text(context, stamp.text, -1, SQLITE_TRANSIENT);
}

void tk_sql_add_functions(sqlite3 *handle)
{
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {{"distance_km", 4, distance_km},     {"payload_json", 1, payload_json},
                     {"payload_field", 2, payload_field}, {"fault_names", 1, fault_names},
                     {"printable", 1, printable},         {"local_time", 1, local_time}};
    for (int i = 0; i < TK_COUNT(functions); i++)
        sqlite3_create_function(handle, functions[i].name, functions[i].arguments,
                                SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, functions[i].call, NULL, NULL);
}
