#include "station/web/mbtiles.h"

#include <sqlite3.h>
#include <string.h>

enum { MAX_ZOOM = 30, MAX_TILE_BYTES = 2 << 20 };

#define METADATA(name) "(SELECT value FROM metadata WHERE name = '" name "')"

/* Closing *map is the caller's, also after a failure. */
static sqlite3_stmt *query(const char *path, sqlite3 **map, const char *sql)
{
    sqlite3_stmt *row = NULL;
    if (sqlite3_open_v2(path, map, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK) {
        sqlite3_limit(*map, SQLITE_LIMIT_LENGTH, MAX_TILE_BYTES);
        sqlite3_prepare_v2(*map, sql, -1, &row, NULL);
    }
    return row;
}

/* The metadata's `format` is often wrong, and some files mix two. */
static const char *picture_type(sqlite3_stmt *row)
{
    const char *bytes = sqlite3_column_blob(row, 0);
    if (sqlite3_column_bytes(row, 0) < 12)
        return NULL;
    if (memcmp(bytes, "\x89PNG", 4) == 0)
        return "image/png";
    if (memcmp(bytes, "\xff\xd8", 2) == 0)
        return "image/jpeg";
    return memcmp(bytes + 8, "WEBP", 4) == 0 ? "image/webp" : NULL;
}

json_t *tk_mbtiles_describe(const char *path)
{
    sqlite3 *map;
    sqlite3_stmt *row = query(
        path, &map,
        "SELECT tile_data, ifnull(" METADATA(
            "minzoom") ", (SELECT min(zoom_level) FROM tiles)),"
                       " ifnull(" METADATA("maxzoom") ", (SELECT max(zoom_level) FROM tiles)), " METADATA(
                           "attribution") " FROM tiles LIMIT 1");
    const int result = row ? sqlite3_step(row) : SQLITE_ERROR;
    json_t *description;
    if (result != SQLITE_ROW)
        description =
            json_pack("{ss}", "problem", result == SQLITE_DONE ? "it has no tiles" : sqlite3_errmsg(map));
    else if (!picture_type(row))
        description =
            json_pack("{ss}", "problem", "it holds vector tiles, and only PNG, JPEG and WebP can be shown");
    else
        description = json_pack("{si si so?}", "min_zoom", sqlite3_column_int(row, 1), "max_zoom",
                                sqlite3_column_int(row, 2), "credit",
                                json_string((const char *)sqlite3_column_text(row, 3)));
    sqlite3_finalize(row);
    sqlite3_close(map);
    return description;
}

const char *tk_mbtiles_write_tile(const char *path, int64_t z, int64_t x, int64_t y, FILE *out)
{
    if (z > MAX_ZOOM)
        return NULL;
    sqlite3 *map;
    sqlite3_stmt *row = query(
        path, &map, "SELECT tile_data FROM tiles WHERE zoom_level = ? AND tile_column = ? AND tile_row = ?");
    const int64_t key[] = {z, x, (INT64_C(1) << z) - 1 - y}; /* its rows count from the south */
    for (int i = 0; row && i < 3; i++)
        sqlite3_bind_int64(row, i + 1, key[i]);
    const char *type = row && sqlite3_step(row) == SQLITE_ROW ? picture_type(row) : NULL;
    if (type)
        fwrite(sqlite3_column_blob(row, 0), 1, (size_t)sqlite3_column_bytes(row, 0), out);
    sqlite3_finalize(row);
    sqlite3_close(map);
    return type;
}
