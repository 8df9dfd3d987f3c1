#include "common/verdict.h"

#include <stddef.h>

enum { TRACKED_FRAMES = 3 };

/* A grown cow elephant stands over 2 m, even with her feet in grass; cattle seldom reach 1.6 m. */
#define LEAST_ELEPHANT_METRES 1.85f

/* Judges the alert class's boxes or, if the frame has none, those that it may have been mistaken for. */
static bool is_small(const tk_verdict *verdict, const tk_boxes *boxes)
{
    bool has_own = false;
    for (int i = 0; i < boxes->count; i++)
        has_own |= boxes->items[i].label == verdict->alert_class;
    for (const tk_box *box = boxes->items; box < boxes->items + boxes->count; box++)
        if ((!has_own || box->label == verdict->alert_class) &&
            tk_ground_most_metres(&verdict->ground, box) >= LEAST_ELEPHANT_METRES)
            return false;
    return boxes->count > 0;
}

static tk_verdict_result by_size(tk_verdict *verdict)
{
    if (2 * verdict->small <= verdict->yes)
        return TK_VERDICT_ELEPHANT;
    verdict->doubt = TK_DOUBT_SIZE;
    return TK_VERDICT_POSSIBLE;
}

/* Most of a detector's false alarms only just pass the threshold, and most elephants pass it by far. */
static bool is_convincing(const tk_verdict *v)
{
    return !v->has_boxes || 2 * v->sure >= v->yes;
}

tk_verdict_result tk_verdict_close(tk_verdict *verdict)
{
    if (verdict->yes > 0 && verdict->yes >= verdict->no && is_convincing(verdict))
        return by_size(verdict);
    if (verdict->yes < 2 && verdict->sure == 0)
        return TK_VERDICT_NONE;
    verdict->doubt = TK_DOUBT_UNSURE;
    return TK_VERDICT_POSSIBLE;
}

static bool is_elephant(const tk_verdict *v)
{
    bool majority = 2 * v->yes >= v->frames && v->yes >= v->no;
    bool unopposed = v->no == 0 && (!v->has_boxes || v->yes >= TRACKED_FRAMES);
    return v->sure > 0 && is_convincing(v) && (majority || unopposed);
}

tk_verdict_result tk_verdict_add(tk_verdict *verdict, bool alerting, float probability, const tk_boxes *boxes)
{
    verdict->has_boxes |= boxes != NULL;
    if (alerting) {
        verdict->yes++;
        verdict->sure += probability >= (1 + verdict->threshold) / 2;
        if (boxes) {
            verdict->small += is_small(verdict, boxes);
            tk_tracks_add(&verdict->tracks, boxes, verdict->alert_class);
        }
        if (is_elephant(verdict))
            return by_size(verdict);
    } else {
        verdict->no++;
        bool sure = probability <= verdict->threshold / 2;
        if (verdict->yes == 0 && (sure || 2 * verdict->no > verdict->frames))
            return TK_VERDICT_NONE;
    }
    return verdict->yes + verdict->no < 2 * verdict->frames ? TK_VERDICT_OPEN : tk_verdict_close(verdict);
}

int tk_verdict_count(const tk_verdict *verdict)
{
    int count = tk_tracks_count(&verdict->tracks);
    return count == 0 && verdict->tracks.frames > 0 ? 1 : count;
}
