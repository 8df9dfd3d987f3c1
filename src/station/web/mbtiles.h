/* A map for use without the internet: pictures in an MBTiles 1.3 file. The file is opened for each call, so
 * it can be replaced, and a bad one never stops the station. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

/* An object with min_zoom, max_zoom and credit; or with a problem. */
json_t *tk_mbtiles_describe(const char *path);

/* Writes the tile that web maps call z/x/y, and gives its media type. NULL if there is none. */
const char *tk_mbtiles_write_tile(const char *path, int64_t z, int64_t x, int64_t y, FILE *out);
