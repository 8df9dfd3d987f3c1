/* From a network server's message to the outbox. No message may make the transaction fail. */
#include "station/ingest/record.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tk_config config;
    static tk_station station = {&config, .lock = PTHREAD_MUTEX_INITIALIZER};
    tk_error error, undo = {"undone"};
    if (!station.db && tk_config_parse(&station.pool, "", "./", &config, &error))
        station.db = tk_db_open(":memory:", TK_DB_CREATE, &error);
    tk_envelope envelope;
    tk_envelope_parse_published("in865/gateway/a/state/conn", (const char *)data, size, &envelope);
    tk_envelope_parse((const char *)data, size, NULL, &envelope);
    tk_db_begin_write(station.db);
    tk_db_run(station.db,
              "INSERT INTO contacts (id, name, role, channel, address, language, latitude, longitude, "
              "radius_km, ask_first) VALUES (1, 'a', 'ranger', 'log', 'a', 'en', 26, 93, 400, 1)");
    if (envelope.kind != TK_ENVELOPE_IGNORED)
        tk_record(&station, &envelope, tk_now(), false, (const char *)data, size);
    tk_db_abort(station.db, &undo);
    tk_db_end(station.db, &error);
    assert(strcmp(error.message, undo.message) == 0);
    return 0;
}
