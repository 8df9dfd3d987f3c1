/* What one look through the camera found, and the line that carries it between the chips. */
#pragma once

#include "common/text.h"

enum { TK_LOOK_MOST_FRAMES = 15 }; /* what an alert can tell */

/* Nodes store these numbers. */
typedef enum {
    TK_SEEN_OTHER,
    TK_SEEN_PERSON,
    TK_SEEN_ELEPHANT,
    TK_SEEN_SCENERY,
    TK_SEEN_POSSIBLE,
    TK_SEEN_COUNT
} tk_seen;

/* How a corrected frame with nothing in it compares with the view that the node was installed with. */
typedef enum {
    TK_AIM_UNCHECKED,
    TK_AIM_LEARNING,
    TK_AIM_SAME,
    TK_AIM_STRANGE, /* perhaps only the weather */
    TK_AIM_MOVED,
    TK_AIM_FLAT,       /* there is nothing to be seen at all */
    TK_AIM_RECOGNISED, /* outside a check, and so in any frame */
    TK_AIM_COUNT
} tk_aim_result;

/* When a look closes the shutter for a flat-field correction. */
typedef enum {
    TK_SHUTTER_NEVER,
    TK_SHUTTER_IN_DOUBT,
    TK_SHUTTER_FIRST,
    TK_SHUTTER_CHECK, /* first, and compares the frames before and after it, and the view with the installed
                       */
    TK_SHUTTER_USE_COUNT
} tk_shutter_use;

typedef struct {
    uint8_t seen;       /* a tk_seen */
    uint8_t label;      /* the model's class for the last frame */
    uint8_t confidence; /* of 255: the highest probability of an elephant */
    uint8_t votes, frames;
    /* Each of these is 0 if unknown: */
    uint8_t count, direction, doubt; /* as in a tk_alert */
    uint8_t people;                  /* 1 if a frame showed a person */
    uint8_t shutters;                /* times that it closed */
    uint8_t pattern; /* 1 + what a correction changed in the typical pixel, in hundredths of a kelvin */
    uint8_t aim;     /* a tk_aim_result */
} tk_look;

const char *tk_seen_name(tk_seen seen);

/* "elephant class 0 confidence 243 votes 1 of 1", and then the name and value of each other field but zeros.
 */
void tk_look_format(const tk_look *look, tk_line *line);
/* Cuts up the text. Passes over further names that it does not know. */
bool tk_look_parse(char *text, tk_look *look);
