/* The vote over the frames of one trigger. It ends as soon as a sure frame has no other against it, or the
 * majority can no longer change. A tie counts as an elephant. */
#pragma once

#include <stdbool.h>

typedef struct {
    int most_frames;
    float threshold;
    int yes, no;
} tk_vote;

typedef enum { TK_VOTE_OPEN, TK_VOTE_YES, TK_VOTE_NO } tk_vote_result;

/* `probability` is the alert class's. A frame is sure if that lies at least halfway from the threshold to 1,
 * or to 0. */
static inline tk_vote_result tk_vote_cast(tk_vote *vote, bool alerting, float probability)
{
    if (alerting) {
        bool sure = vote->no == 0 && probability >= (1 + vote->threshold) / 2;
        return 2 * ++vote->yes >= vote->most_frames || sure ? TK_VOTE_YES : TK_VOTE_OPEN;
    }
    bool sure = vote->yes == 0 && probability <= vote->threshold / 2;
    return 2 * ++vote->no > vote->most_frames || sure ? TK_VOTE_NO : TK_VOTE_OPEN;
}
