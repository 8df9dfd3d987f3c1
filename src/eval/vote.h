/* What a node would make of the frames, by the rule of common/verdict.h. */
#pragma once

#include "eval/threshold.h"

enum { TK_VOTE_FRAMES = 5 }; /* a node's usual setting */

typedef struct {
    tk_operating_point alerts;   /* looks that end as an elephant */
    tk_operating_point possible; /* those that go to a ranger instead */
} tk_votes;

/* A look starts at every TK_VOTE_FRAMES frames in a row that share a recording and a class. A doubtful one
 * goes on into those that follow. */
tk_votes tk_votes_measure(const tk_results *results, int alert_class, float threshold);
