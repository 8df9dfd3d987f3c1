/* What one look through the camera found, and the line that carries it between the chips. */
#pragma once

#include "common/text.h"

typedef enum { TK_SEEN_OTHER, TK_SEEN_PERSON, TK_SEEN_ELEPHANT, TK_SEEN_SCENERY, TK_SEEN_COUNT } tk_seen;

typedef struct {
    uint8_t seen;       /* a tk_seen */
    uint8_t label;      /* the model's class for the last frame */
    uint8_t confidence; /* of 255: the highest probability of an elephant */
    uint8_t votes, frames;
} tk_look;

const char *tk_seen_name(tk_seen seen);

/* "elephant class 0 confidence 243 votes 1 of 1" */
void tk_look_format(const tk_look *look, tk_line *line);
/* Cuts up the text. */
bool tk_look_parse(char *text, tk_look *look);
