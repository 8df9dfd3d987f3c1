/* Tables in UTF-8 CSV, read as spreadsheets save them and written so that a spreadsheet runs nothing. */
#pragma once

#include "base/pool.h"

#include <stdio.h>

enum { TK_TABLE_MAX_BYTES = 256 << 20, TK_TABLE_MAX_COLUMNS = 32 };

/* A column to look for. Letter case, spaces and ASCII punctuation in its heading do not matter. */
typedef struct {
    const char *names; /* its name, then other accepted ones: "latitude|lat" */
    bool required;
} tk_column;

typedef struct {
    int line;           /* where the row starts in the file, from 1 */
    const char **cells; /* in the order of the columns asked for; "" when empty or absent, never NULL */
    bool overfull;      /* it has more cells than the header */
} tk_row;

typedef struct {
    tk_row *rows;
    int row_count;
    bool present[TK_TABLE_MAX_COLUMNS]; /* which of the columns asked for the header has */
    int place[TK_TABLE_MAX_COLUMNS];    /* where, from 1 */
    int width;
    char separator;
    const char **other_headings;
    int other_count;
    bool only_overfull; /* reading failed for such rows alone, so a caller may go on and name them all */
} tk_table;

/* Finds the header, below any title, and its separator (comma, semicolon, tab or bar). Other columns, empty
 * rows, repeated headers and spaces around cells are dropped. Messages name the line. */
bool tk_table_parse(tk_pool *pool, const char *text, size_t size, const tk_column *columns, int column_count,
                    tk_table *table, tk_error *error);
bool tk_table_read(tk_pool *pool, const char *path, const tk_column *columns, int column_count,
                   tk_table *table, tk_error *error);

/* A finite decimal number, with a point or a comma before its fraction. */
bool tk_table_number(const char *cell, double *value);

/* Start one as (tk_table_writer){stream}. Write errors stay on the stream. */
typedef struct {
    FILE *stream;
    bool in_row;
    char separator; /* 0 is a comma */
} tk_table_writer;

/* Text that a spreadsheet would take for a formula gets an apostrophe, which the reader takes off again. */
void tk_table_put_text(tk_table_writer *writer, const char *text);
/* Written as it is, so only for numbers and times that the program formats. */
TK_PRINTF(2) void tk_table_put_number(tk_table_writer *writer, const char *format, ...);
void tk_table_end_row(tk_table_writer *writer);

/* Whether `text` gets that apostrophe. */
bool tk_table_looks_like_formula(const char *text);
