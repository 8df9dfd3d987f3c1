#include "common/tracks.h"

#include <math.h>

#define LEAST_OVERLAP 0.2f /* of a subject's boxes in two frames */
/* A box's middle wavers by under a pixel of 80, and its height by a twentieth. */
#define LEAST_SIDEWAYS 0.011f
#define LEAST_GROWTH 0.1f

void tk_tracks_add(tk_tracks *tracks, const tk_boxes *boxes, int label)
{
    uint32_t taken = 0; /* the tracks that have a box in this frame */
    tracks->frames++;
    for (const tk_box *box = boxes->items; box < boxes->items + boxes->count; box++) {
        if (box->label != label)
            continue;
        int nearest = tracks->count;
        float best = LEAST_OVERLAP;
        for (int i = 0; i < tracks->count; i++) {
            float overlap = taken >> i & 1 ? 0 : tk_box_overlap(&tracks->items[i].last, box);
            if (overlap > best)
                best = overlap, nearest = i;
        }
        if (nearest == TK_MOST_BOXES)
            continue;
        if (nearest == tracks->count)
            tracks->items[tracks->count++] = (tk_track){.first = *box};
        tracks->items[nearest].last = *box;
        tracks->items[nearest].frames++;
        taken |= 1u << nearest;
    }
}

int tk_tracks_count(const tk_tracks *tracks)
{
    int count = 0;
    for (int i = 0; i < tracks->count; i++)
        count += 2 * tracks->items[i].frames >= tracks->frames;
    return count;
}

tk_direction tk_tracks_direction(const tk_tracks *tracks)
{
    float sideways = 0, growth = 0, weights = 0;
    for (const tk_track *t = tracks->items; t < tracks->items + tracks->count; t++) {
        float weight = (float)(t->frames - 1);
        sideways += weight * (t->last.x0 + t->last.x1 - t->first.x0 - t->first.x1) / 2;
        growth += weight * ((t->last.y1 - t->last.y0) / (t->first.y1 - t->first.y0) - 1);
        weights += weight;
    }
    float across = fabsf(sideways) / LEAST_SIDEWAYS, along = fabsf(growth) / LEAST_GROWTH;
    if (fmaxf(across, along) <= weights)
        return TK_DIRECTION_UNKNOWN;
    if (across >= along)
        return sideways < 0 ? TK_DIRECTION_LEFT : TK_DIRECTION_RIGHT;
    return growth > 0 ? TK_DIRECTION_NEARER : TK_DIRECTION_AWAY;
}
