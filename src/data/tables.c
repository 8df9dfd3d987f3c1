
#include "base/numbers.h"
#include "base/table/table.h"
#include "data/readers.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_NAME, LABEL, RECORDING, EDGES = LABEL + 1 };

bool tk_index_add(tk_listing *listing, const char *path, tk_error *error)
{
    static const tk_column columns[] = {
        {"file|filename|path|image", true}, {"label|class", true}, {"recording", false}};
    tk_pool *pool = listing->dataset->pool;
    tk_table table;
    if (!tk_table_read(pool, path, columns, TK_COUNT(columns), &table, error))
        return false;
    if (table.row_count == 0)
        return tk_fail(error, "%s lists no images", path);
    for (const tk_row *row = table.rows; row && row < table.rows + table.row_count; row++) {
        const char **cells = row->cells;
        if (!*cells[FILE_NAME] || !*cells[LABEL])
            return tk_fail(error, "%s, line %d: there is no %s", path, row->line,
                           *cells[LABEL] ? "file" : "label");
        tk_sample *sample =
            tk_listing_add(listing, tk_listed_path(pool, path, cells[FILE_NAME]), cells[LABEL]);
        if (*cells[RECORDING])
            sample->recording = tk_names_number(pool, &listing->recordings, cells[RECORDING]);
    }
    return true;
}

static const char *plain_path(const void *entry)
{
    const char *path = (*(tk_sample *const *)entry)->path;
    return strncmp(path, "./", 2) == 0 ? path + 2 : path;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(plain_path(a), plain_path(b));
}

static bool add_box(tk_listing *listing, tk_sample *sample, const tk_row *row, tk_error *error)
{
    double edges[4];
    for (int i = 0; i < 4; i++)
        if (!tk_table_number(row->cells[EDGES + i], &edges[i]))
            return tk_fail(error, "the edge \"%s\" is not a number", row->cells[EDGES + i]);
    return tk_listing_add_box(listing, sample, row->cells[LABEL], edges, error);
}

static bool check_and_label(tk_listing *listing, int first, const char *path, tk_error *error)
{
    tk_dataset *dataset = listing->dataset;
    int bare = 0;
    float furthest = 0;
    for (tk_sample *sample = dataset->samples + first; sample < dataset->samples + dataset->count; sample++) {
        for (int i = 0; i < sample->box_count; i++)
            furthest = TK_MAX(furthest, TK_MAX(sample->boxes[i].x1, sample->boxes[i].y1));
        bare += sample->label < 0 && sample->box_count == 0;
        if (sample->label < 0)
            tk_listing_label_by_boxes(listing, sample);
    }
    if (furthest > 0 && furthest <= 1)
        return tk_fail(error, "%s: no edge is above 1; give them in pixels, not as shares of the picture",
                       path);
    if (bare > 0)
        fprintf(stderr, "warning: %d picture(s) have no row in %s, and count as empty\n", bare, path);
    return true;
}

bool tk_boxes_table_add(tk_listing *listing, int first, const char *path, tk_error *error)
{
    static const tk_column columns[] = {{"file|filename|path|image", true},
                                        {"label|class", true},
                                        {"x0|xmin|left", true},
                                        {"y0|ymin|top", true},
                                        {"x1|xmax|right", true},
                                        {"y1|ymax|bottom", true}};
    tk_dataset *dataset = listing->dataset;
    tk_table table;
    if (!tk_table_read(dataset->pool, path, columns, TK_COUNT(columns), &table, error))
        return false;
    int count = dataset->count - first, strays = 0, first_stray = 0;
    tk_sample **sorted = TK_NEW(dataset->pool, tk_sample *, count);
    for (int i = 0; i < count; i++)
        sorted[i] = &dataset->samples[first + i];
    qsort(sorted, (size_t)count, sizeof(tk_sample *), by_path);
    for (const tk_row *row = table.rows; row && row < table.rows + table.row_count; row++) {
        tk_sample *key = &(tk_sample){tk_listed_path(dataset->pool, path, row->cells[FILE_NAME])};
        tk_sample **found = bsearch(&key, sorted, (size_t)count, sizeof(tk_sample *), by_path);
        if (!found && strays++ == 0)
            first_stray = row->line;
        if (found && !add_box(listing, *found, row, error))
            return tk_fail_within(error, "%s, line %d", path, row->line);
    }
    if (strays > 0 && strays == table.row_count)
        return tk_fail(error, "%s names none of the set's pictures; its paths start at its own folder", path);
    if (strays > 0)
        fprintf(stderr, "warning: %s: %d box(es), the first on line %d, are of pictures that the set lacks\n",
                path, strays, first_stray);
    return check_and_label(listing, first, path, error);
}
