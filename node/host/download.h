/* On a workstation: fetches the frames that a node has kept, and what its camera sees now. */
#pragma once

#include "node/core/vision.h"
#include "node/host/console.h"

typedef struct {
    const char *shelf, *path;
    uint32_t number, clock_s, coldest, hottest;
    int visit; /* as tk_alert_visit() names it, or -1 */
    tk_look look;
    bool is_new; /* its file was not there before */
} tk_stored_frame;

typedef struct {
    tk_stored_frame *frames;
    int count;
} tk_download;

/* Writes FOLDER/SHELF/NUMBER-CLOCK-VERDICT.png, and lists them in FOLDER/frames.csv for the station to label.
 * Files that are there already are not fetched again. */
bool tk_download_frames(tk_console *console, const char *folder, tk_download *download, tk_error *error);

typedef uint8_t tk_grey_picture[TK_PICTURE_HEIGHT][TK_PICTURE_WIDTH];

bool tk_download_view(tk_console *console, tk_grey_picture pixels, tk_error *error);
