/* A sender, a line break and a text. No text may fail the transaction, or warn a villager without a code. */
#include "station/inbox/inbox.h"

#include <assert.h>
#include <sodium.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tk_config config;
    static tk_station station = {&config, .lock = PTHREAD_MUTEX_INITIALIZER};
    tk_error error, undo = {"undone"};
    if (!station.db && sodium_init() >= 0 && tk_config_parse(&station.pool, "", "./", &config, &error))
        station.db = tk_db_open(":memory:", TK_DB_CREATE, &error);
    tk_pool pool = {0};
    char *sender = tk_pool_printf(&pool, "%.*s\n", (int)size, size ? (const char *)data : ""),
         *text = strchr(sender, '\n');
    *text++ = 0;
    tk_db_begin_write(station.db);
    tk_db_run(station.db, "INSERT INTO contacts (name, role, channel, address, language, latitude,"
                          " longitude, radius_km, ask_first, village) VALUES ('a', 'ranger', 'log',"
                          " '+915550000001', 'en', 26, 93, 3, 0, NULL), ('b', 'villager', 'log',"
                          " '+915550000002', 'en', 26, 93, 3, 0, 'Ford')");
    tk_inbox_text(&station, "log", sender, text, "");
    assert(!tk_db_integer(station.db, "SELECT 1 FROM outbox WHERE kind IN ('warning', 'notice')"));
    tk_db_abort(station.db, &undo);
    tk_db_end(station.db, &error);
    assert(strcmp(error.message, undo.message) == 0);
    tk_pool_free(&pool);
    return 0;
}
