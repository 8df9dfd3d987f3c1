/* On a workstation: fetches the frames that a node has kept. */
#pragma once

#include "base/pool.h"
#include "node/core/look.h"

typedef struct {
    const char *shelf, *path;
    uint32_t number, clock_s, coldest, hottest;
    tk_look look;
    bool is_new; /* its file was not there before */
} tk_stored_frame;

typedef struct {
    tk_stored_frame *frames;
    int count;
} tk_download;

/* Writes FOLDER/SHELF/NUMBER-CLOCK-VERDICT.png. Files that are there already are not fetched again. */
bool tk_download_frames(tk_pool *pool, const char *port, const char *folder, tk_download *download,
                        tk_error *error);
