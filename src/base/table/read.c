#include "base/table/table.h"

#include "base/file.h"
#include "base/numbers.h"

#include <assert.h>
#include <csv.h>
#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TITLE_LINES = 100, NO_BREAK_SPACE_BYTES = 2 };
static const char separators[] = ",;\t|", no_break_space[] = "\xc2\xa0";

typedef struct {
    int matches, width;
    int place[TK_TABLE_MAX_COLUMNS]; /* of each column asked for, from 1; 0 when absent */
    int doubled;                     /* a column that stands twice, from 1 */
    char separator;
    const char *line;
    size_t length;
} header;

typedef struct {
    tk_pool *pool;
    const tk_column *columns;
    int column_count;
    header header;
    tk_table *table;
    const char **cells; /* of the row being read; NULL while it has none */
    int field, line, row_line, overfull_line;
    bool overfull;
} reader;

static bool is_ignored(char c)
{
    return (unsigned char)c < 128 && !isalnum((unsigned char)c);
}

static bool is_heading(const char *text, const char *names)
{
    for (const char *name = names;; name++) {
        const char *end = strchrnul(name, '|'), *at = text;
        for (;; name++, at++) {
            while (name < end && is_ignored(*name))
                name++;
            while (*at && is_ignored(*at))
                at++;
            if (name == end || tolower((unsigned char)*name) != tolower((unsigned char)*at))
                break;
        }
        if (name == end && !*at)
            return true;
        if (!*(name = end))
            return false;
    }
}

/* Takes off no-break spaces, and the two guards that keep a cell text: 'x and ="x". */
static char *clean_cell(char *text, size_t length)
{
    while (strncmp(text, no_break_space, NO_BREAK_SPACE_BYTES) == 0)
        text += NO_BREAK_SPACE_BYTES, length -= NO_BREAK_SPACE_BYTES;
    while (length >= NO_BREAK_SPACE_BYTES &&
           strcmp(text + length - NO_BREAK_SPACE_BYTES, no_break_space) == 0)
        text[length -= NO_BREAK_SPACE_BYTES] = 0;
    if (length >= 3 && strncmp(text, "=\"", 2) == 0 && strchr(text + 2, '"') == text + length - 1) {
        text[length - 1] = 0;
        return text + 2;
    }
    return text + (*text == '\'' && tk_table_looks_like_formula(text));
}

static void take_heading(void *text, size_t length, void *context)
{
    reader *r = context;
    const char *heading = clean_cell(text, length);
    r->header.width++;
    for (int i = 0; i < r->column_count; i++) {
        if (!is_heading(heading, r->columns[i].names))
            continue;
        if (r->header.place[i])
            r->header.doubled = i + 1;
        else
            r->header.matches++;
        r->header.place[i] = r->header.width;
    }
}

static void start_parser(struct csv_parser *parser, char separator)
{
    csv_init(parser, CSV_STRICT | CSV_STRICT_FINI | CSV_APPEND_NULL);
    csv_set_delim(parser, (unsigned char)separator);
    csv_set_blk_size(parser, 1 << 16);
}

/* The best reading of one line as the header. */
static header read_header(reader *r, const char *line, size_t length)
{
    header best = {0};
    for (const char *separator = separators; *separator; separator++) {
        struct csv_parser parser;
        start_parser(&parser, *separator);
        r->header = (header){.separator = *separator, .line = line, .length = length};
        if (csv_parse(&parser, line, length, take_heading, NULL, r) == length &&
            csv_fini(&parser, take_heading, NULL, r) == 0 && r->header.matches > best.matches)
            best = r->header;
        csv_free(&parser);
    }
    return best;
}

static void take_other_heading(void *text, size_t length, void *context)
{
    reader *r = context;
    const char *heading = clean_cell(text, length);
    for (int i = 0; i < r->column_count; i++)
        if (is_heading(heading, r->columns[i].names))
            return;
    if (*heading)
        *TK_APPEND(r->pool, r->table->other_headings, r->table->other_count) =
            tk_pool_printf(r->pool, "%s", heading);
}

static void list_other_headings(reader *r)
{
    struct csv_parser parser;
    start_parser(&parser, r->header.separator);
    csv_parse(&parser, r->header.line, r->header.length, take_other_heading, NULL, r);
    csv_fini(&parser, take_other_heading, NULL, r);
    csv_free(&parser);
}

/* With its LF, CR LF or CR. */
static size_t line_length(const char *text, const char *end)
{
    const char *at = text;
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    at += end - at > 1 && at[0] == '\r' && at[1] == '\n';
    return (size_t)(at - text) + (at < end);
}

static int name_length(const tk_column *column)
{
    return (int)strcspn(column->names, "|");
}

/* Leaves *text after the line that has the most headings. */
static bool find_header(reader *r, const char **text, const char *end, tk_error *error)
{
    header best = {0};
    const char *at = *text;
    for (int line = 1; at < end && line <= MAX_TITLE_LINES; line++) {
        size_t length = line_length(at, end);
        header candidate = read_header(r, at, length);
        at += length;
        if (candidate.matches > best.matches)
            best = candidate, *text = at, r->line = line;
    }
    r->header = best;
    for (int i = 0; i < r->column_count; i++) {
        const tk_column *column = &r->columns[i];
        if (!best.matches && (column->required || i == r->column_count - 1))
            return tk_fail(error, "there is no header row with a column \"%.*s\"", name_length(column),
                           column->names);
        if (column->required && !best.place[i])
            return tk_fail(error, "line %d: the header has no column \"%.*s\"", r->line, name_length(column),
                           column->names);
        if (best.doubled == i + 1)
            return tk_fail(error, "line %d: two columns mean \"%.*s\"; remove one", r->line,
                           name_length(column), column->names);
        r->table->present[i] = best.place[i];
        r->table->place[i] = best.place[i];
    }
    r->table->width = best.width;
    r->table->separator = best.separator;
    list_other_headings(r);
    return true;
}

static void take_cell(void *text, size_t length, void *context)
{
    reader *r = context;
    const char *cell = clean_cell(text, length);
    r->field++;
    if (!*cell)
        return;
    r->overfull |= r->field > r->header.width;
    if (r->overfull && !r->overfull_line)
        r->overfull_line = r->row_line;
    for (int i = 0; i < r->column_count; i++) {
        if (r->header.place[i] != r->field)
            continue;
        if (!r->cells)
            r->cells = TK_NEW(r->pool, const char *, r->column_count);
        r->cells[i] = tk_pool_copy(r->pool, cell, strlen(cell) + 1);
    }
}

static void take_row(int terminator, void *context)
{
    (void)terminator;
    reader *r = context;
    int headings = 0;
    if (r->overfull && !r->cells)
        r->cells = TK_NEW(r->pool, const char *, r->column_count);
    for (int i = 0; r->cells && i < r->column_count; i++) {
        r->cells[i] = r->cells[i] ? r->cells[i] : "";
        headings += is_heading(r->cells[i], r->columns[i].names);
    }
    if (r->cells && headings < r->header.matches)
        *TK_APPEND(r->pool, r->table->rows, r->table->row_count) =
            (tk_row){r->row_line, r->cells, r->overfull};
    r->cells = NULL;
    r->overfull = false;
    r->field = r->row_line = 0;
}

static bool read_rows(reader *r, const char *text, const char *end, tk_error *error)
{
    struct csv_parser parser;
    start_parser(&parser, r->header.separator);
    bool parsed = true;
    for (size_t length; parsed && text < end; text += length) {
        length = line_length(text, end);
        r->line++;
        if (!r->row_line && *text != '\n' && *text != '\r')
            r->row_line = r->line;
        parsed = csv_parse(&parser, text, length, take_cell, take_row, r) == length;
    }
    parsed = parsed && csv_fini(&parser, take_cell, take_row, r) == 0;
    csv_free(&parser);
    if (!parsed)
        return tk_fail(error,
                       "line %d: a quotation mark is out of place; put the whole cell in quotation marks "
                       "and double those inside it",
                       r->row_line);
    r->table->only_overfull = r->overfull_line;
    if (r->overfull_line)
        return tk_fail(error,
                       "line %d has more cells than the header; put a cell that contains '%c' in quotation "
                       "marks",
                       r->overfull_line, r->header.separator);
    return true;
}

static bool check_encoding(const char *text, size_t size, tk_error *error)
{
    tk_pool scratch = {0};
    char *in = (char *)text, *out = tk_pool_alloc(&scratch, size, 1);
    size_t left = strnlen(text, size), room = size;
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    tk_pool_free(&scratch);
    if (in == text + size)
        return true;
    int line = 0;
    for (const char *at = text; at <= in; at += line_length(at, text + size))
        line++;
    return tk_fail(error, "line %d is not UTF-8 text; save the file as \"CSV UTF-8\"", line);
}

bool tk_table_parse(tk_pool *pool, const char *text, size_t size, const tk_column *columns, int column_count,
                    tk_table *table, tk_error *error)
{
    assert(column_count > 0 && column_count <= TK_TABLE_MAX_COLUMNS);
    *table = (tk_table){0};
    reader r = {.pool = pool, .columns = columns, .column_count = column_count, .table = table};
    const char *end = text + size;
    if (!check_encoding(text, size, error))
        return false;
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    return find_header(&r, &text, end, error) && read_rows(&r, text, end, error);
}

bool tk_table_read(tk_pool *pool, const char *path, const tk_column *columns, int column_count,
                   tk_table *table, tk_error *error)
{
    tk_pool scratch = {0};
    size_t size;
    const char *text = tk_file_read(&scratch, path, TK_TABLE_MAX_BYTES, &size, error);
    bool read = text && (tk_table_parse(pool, text, size, columns, column_count, table, error) ||
                         tk_fail_within(error, "%s", path));
    tk_pool_free(&scratch);
    return read;
}

bool tk_table_number(const char *cell, double *value)
{
    static const char minus_sign[] = "\xe2\x88\x92";
    bool negative = strncmp(cell, minus_sign, strlen(minus_sign)) == 0;
    char text[64], *end;
    int length =
        snprintf(text, sizeof text, "%s%s", negative ? "-" : "", cell + negative * strlen(minus_sign));
    if (length == 0 || length >= TK_COUNT(text) || text[strspn(text, "0123456789+-.,eE")])
        return false;
    if (strchr(text, ','))
        *strchr(text, ',') = '.';
    *value = strtod(text, &end);
    return !*end && isfinite(*value);
}
