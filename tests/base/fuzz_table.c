#include "base/table/table.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const tk_column columns[] = {{"name", true}, {"latitude|lat", false}};
    tk_pool pool = {0};
    tk_table table;
    tk_error error;
    double value;
    if (tk_table_parse(&pool, (const char *)data, size, columns, 2, &table, &error))
        for (int i = 0; i < table.row_count; i++)
            tk_table_number(table.rows[i].cells[1], &value);
    tk_pool_free(&pool);
    return 0;
}
