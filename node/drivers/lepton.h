/* The FLIR Lepton 2.x (80x60) and 3.x (160x120). The caller switches its power. */
#pragma once

#include "common/prepare.h"
#include "node/board.h"

enum { TK_LEPTON_MOST_PIXELS = 160 * 120 };

typedef enum {
    TK_LEPTON_OK,
    TK_LEPTON_SILENT,
    TK_LEPTON_REFUSED,
    TK_LEPTON_UNKNOWN_PART,
    TK_LEPTON_NO_VIDEO,
    TK_LEPTON_FROZEN,
    TK_LEPTON_BLANK,
    TK_LEPTON_CORRECTING,
} tk_lepton_result;

typedef struct {
    const tk_board *board;
    int width, height;
    uint64_t idle_since_us; /* of the video port */
    bool has_previous;
    uint32_t previous_counter, previous_digest;
    const char *part;    /* "2.5" */
    uint8_t corrections; /* times that the shutter has closed since the start, asked or not */
    /* Of the last frame: */
    bool corrected;      /* a flat-field correction came before it */
    bool shutter_locked; /* by frost or heat, so none can be made */
    uint16_t sensor_centikelvin;
    uint16_t coldest, hottest;
    uint16_t pixels[TK_LEPTON_MOST_PIXELS]; /* hundredths of a kelvin; raw counts without radiometry */
} tk_lepton;

/* Waits for a camera that was switched on at `powered_us`, sets it to raw video with telemetry, and asks it
 * to leave its shutter alone. A correction that it has begun all the same is waited for. Takes at most 8 s.
 */
tk_lepton_result tk_lepton_start(tk_lepton *lepton, const tk_board *board, int64_t powered_us);

/* Closes the shutter for a flat-field correction and waits for its end: a second, and the charge of
 * three looks without it. */
tk_lepton_result tk_lepton_correct(tk_lepton *lepton);

/* Reads a frame that is whole, new, not blank and not taken during a correction. Never closes the shutter.
 * Takes at most 4 s. */
tk_lepton_result tk_lepton_capture(tk_lepton *lepton);

static inline tk_frame tk_lepton_frame(const tk_lepton *lepton)
{
    return (tk_frame){lepton->pixels, lepton->width, lepton->height, 1, UINT16_MAX};
}

const char *tk_lepton_result_text(tk_lepton_result result);
