/* What the frames of one look add up to: an elephant, a possible one, or none. The node and `tusker eval`
 * both decide by this. No heap.
 *
 * A frame is sure if its score lies at least halfway from the threshold to 1, or to 0.
 *   none      A sure frame before any that alerts, or a majority of `frames` with none that alerts.
 *   elephant  A majority of `frames`, of which one is sure. A classifier's sure frame with none against it is
 *             enough; a detector's look takes three frames, to count and to see the direction.
 *   Any other look is doubtful, and goes on to twice `frames`. It is then an elephant if at least half of its
 *   frames alert, possible if two do or one sure one, and otherwise none.
 *   A detector's look is an elephant only if at least half of the frames that alert are sure.
 * Size can only lower an elephant to possible. The smaller the subject, the more it takes from each frame's
 * score, and half of the frames that alert must still be sure. Where most would then not alert at all, the
 * doubt is TK_DOUBT_SIZE. Motion decides nothing. */
#pragma once

#include "common/ground.h"
#include "common/tracks.h"

typedef enum { TK_VERDICT_OPEN, TK_VERDICT_ELEPHANT, TK_VERDICT_POSSIBLE, TK_VERDICT_NONE } tk_verdict_result;

/* Set the first four, and zero the rest. */
typedef struct {
    int frames; /* the setting; a doubtful look takes up to twice as many */
    float threshold;
    int alert_class;
    tk_ground ground; /* zeroed with no calibration, or once the view has moved */

    int yes, no;       /* frames so far */
    int sure;          /* of those that alert */
    int sure_for_size; /* and still sure once size has lowered the score */
    int small;         /* would no longer alert then */
    bool has_boxes;
    tk_doubt doubt;   /* why the result is only possible */
    tk_tracks tracks; /* of the alert class, in the frames that alert */
} tk_verdict;

/* Takes the next frame. `probability` is the alert class's, and `boxes` is NULL for a classifier. */
tk_verdict_result tk_verdict_add(tk_verdict *verdict, bool alerting, float probability,
                                 const tk_boxes *boxes);

/* The result of a look that is still open and can have no more frames. */
tk_verdict_result tk_verdict_close(tk_verdict *verdict);

/* How many elephants: at least 1 if a detector's frame alerted, and 0 from a classifier. */
int tk_verdict_count(const tk_verdict *verdict);
