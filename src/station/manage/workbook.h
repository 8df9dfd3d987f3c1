#pragma once

#include "base/table/table.h"

/* Turns an .xlsx file into the CSV of its one sheet that has these columns, and leaves any other file as it
 * is. It runs xlsx2csv, so it does not belong inside a transaction. */
bool tk_workbook_to_csv(tk_pool *pool, const tk_column *columns, int column_count, const char **file,
                        size_t *size, tk_error *error);
