/* Follows the subjects of one class from frame to frame, to count them and tell which way they go. No heap.
 * Nothing here decides whether to alert, so an elephant that stands still is reported like any other. */
#pragma once

#include "common/boxes.h"
#include "common/message.h"

typedef struct {
    tk_box first, last;
    int frames; /* in which it was seen */
} tk_track;

/* Starts zeroed. */
typedef struct {
    int frames, count;
    tk_track items[TK_MOST_BOXES];
} tk_tracks;

/* Takes one frame's boxes, and follows those with that label. */
void tk_tracks_add(tk_tracks *tracks, const tk_boxes *boxes, int label);

/* The subjects that were seen in at least half of the frames. */
int tk_tracks_count(const tk_tracks *tracks);

/* That of the group as a whole, as the camera sees it; unknown if it has moved too little to tell. */
tk_direction tk_tracks_direction(const tk_tracks *tracks);
