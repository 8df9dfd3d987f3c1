#include "station/manage/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static tk_pool pool;
    static tk_config config;
    static tk_db *db;
    tk_error error;
    if (!db && tk_config_parse(&pool, "[channel sms]\ntype = twilio", "./", &config, &error))
        db = tk_db_open(":memory:", TK_DB_CREATE, &error);
    tk_db_begin_write(db);
    tk_roster_import(&tk_roster_nodes, db, &config, (const char *)data, size, (tk_import_options){0}, NULL,
                     &error);
    tk_roster_import(&tk_roster_contacts, db, &config, (const char *)data, size,
                     (tk_import_options){.replace = true, .who = "fuzzer"}, NULL, &error);
    tk_db_abort(db, &(tk_error){"undone"});
    tk_db_end(db, &error);
    return 0;
}
