/* Functions for the station's queries. The schema uses none, so any SQLite tool can open the file.
 *
 *   distance_km(lat, lon, lat, lon)   NULL if a place is unknown
 *   payload_json(payload)             the uplink's numbers as a JSON object
 *   payload_field(payload, name)      one of them, or NULL
 *   fault_names(bits)                 a JSON array
 *   printable(bytes)                  ASCII, with other bytes as \xNN
 *   local_time(time)                  RFC 3339
 */
#pragma once

#include <sqlite3.h>

void tk_sql_add_functions(sqlite3 *handle);
