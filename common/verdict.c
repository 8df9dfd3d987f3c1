#include "common/verdict.h"

#include <math.h>
#include <stddef.h>

enum { TRACKED_FRAMES = 3 };

/* A grown cow elephant stands about 2.4 m, to which tk_ground_most_metres() adds its allowance. The largest
 * wild cattle reach 2.2 m, and the village's seldom 1.6 m. */
#define GROWN_METRES 2.6f
/* The log-odds that each metre less takes from a score. */
#define DOUBT_PER_METRE 6.0f
/* A box that scores this share of the best one may be what the frame's score is about. */
#define RIVAL_SHARE 0.75f

/* The most that the frame's elephant can stand. It is one of the best boxes of the alert class or, if there
 * is none, of the subjects that it may have been mistaken for. */
static float most_metres(const tk_verdict *verdict, const tk_boxes *boxes)
{
    const tk_box *own = NULL;
    for (int i = boxes->count - 1; i >= 0; i--)
        if (boxes->items[i].label == verdict->alert_class)
            own = &boxes->items[i];
    float metres = boxes->count > 0 ? 0 : INFINITY;
    for (const tk_box *box = boxes->items; box < boxes->items + boxes->count; box++)
        if (!own || (box->label == own->label && box->score >= RIVAL_SHARE * own->score))
            metres = fmaxf(metres, tk_ground_most_metres(&verdict->ground, box));
    return metres;
}

static float lowered_by_size(float probability, float metres)
{
    if (metres >= GROWN_METRES)
        return probability;
    float odds = probability * expf(DOUBT_PER_METRE * (metres - GROWN_METRES));
    return odds / (odds + fmaxf(1 - probability, 1.0f / 256)); /* int8 cannot be surer than that */
}

static bool is_sure(const tk_verdict *verdict, float probability)
{
    return probability >= (1 + verdict->threshold) / 2;
}

static tk_verdict_result possible(tk_verdict *verdict)
{
    verdict->doubt = 2 * verdict->small > verdict->yes ? TK_DOUBT_SIZE : TK_DOUBT_UNSURE;
    return TK_VERDICT_POSSIBLE;
}

static tk_verdict_result by_size(tk_verdict *verdict)
{
    return !verdict->has_boxes || 2 * verdict->sure_for_size >= verdict->yes ? TK_VERDICT_ELEPHANT
                                                                             : possible(verdict);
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
    return possible(verdict);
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
        verdict->sure += is_sure(verdict, probability);
        if (boxes) {
            float lowered = lowered_by_size(probability, most_metres(verdict, boxes));
            verdict->sure_for_size += is_sure(verdict, lowered);
            verdict->small += lowered < fminf(verdict->threshold, probability);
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
