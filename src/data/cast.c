#include "data/cast.h"

#include "base/numbers.h"
#include "data/figure.h"
#include "data/landscape.h"

/* Heights in stage units. */
static const struct {
    float least, most, closest; /* the usual range, and the most when only a part is in view */
    float close_chance, group_chance;
    int largest_group;
} ranges[TK_SUBJECT_COUNT] = {
    [TK_SUBJECT_ELEPHANT] = {9, 56, 85, 0.1f, 0.45f, 7},
    [TK_SUBJECT_HUMAN] = {8, 60, 260, 0.15f, 0.45f, 6},
    [TK_SUBJECT_LIVESTOCK] = {10, 52, 80, 0.1f, 0.45f, 6},
    [TK_SUBJECT_NONE] = {10, 55, 80, 0.05f, 0.3f, 3},
};

/* A smaller subject is never partly hidden: what is left would be a blob, and teach false alarms. */
#define LEAST_HIDDEN_HEIGHT 22

typedef struct {
    float height, contrast, yaw, pitch;
    tk_point feet;
    unsigned species;
} placing;

static float choose_yaw(tk_stage *stage)
{
    float side_on = tk_any(stage, -0.6f, 0.6f) + (tk_maybe(stage, 0.5f) ? (float)M_PI : 0);
    return side_on + (tk_maybe(stage, 0.3f)   ? (float)M_PI / 2
                      : tk_maybe(stage, 0.6f) ? tk_any(stage, 0, (float)M_PI)
                                              : 0);
}

static placing place_leader(tk_stage *stage, const tk_cast *cast)
{
    float least = ranges[cast->subject].least, most = ranges[cast->subject].most;
    placing p = {.contrast = tk_landscape_contrast(stage),
                 .yaw = choose_yaw(stage),
                 .species = (unsigned)tk_random_bits(&stage->random)};
    bool close = !cast->plain && !cast->whole && tk_maybe(stage, ranges[cast->subject].close_chance);
    p.height = close ? tk_any_scale(stage, most, ranges[cast->subject].closest)
               : cast->plain
                   ? tk_any(stage, 20, 42)
                   : (tk_any_scale(stage, least, most) + tk_any_scale(stage, least, most) * 0.3f) / 1.2f;
    p.pitch = stage->horizon < 4 ? tk_any(stage, 0.1f, 0.75f) : tk_any(stage, -0.05f, 0.35f);
    bool may_hide = !cast->plain && p.height > LEAST_HIDDEN_HEIGHT;
    float margin = cast->plain ? 0.3f * stage->width
                   : close     ? 0.2f * stage->width
                               : (may_hide && tk_maybe(stage, 0.25f) ? 0.08f : 0.4f) * p.height;
    p.feet.x = tk_any(stage, margin, stage->width - margin);
    if (close) { /* people are seen from the head down, animals anywhere */
        float hidden = p.height - TK_STAGE_HEIGHT;
        p.feet.y = p.height + (cast->subject == TK_SUBJECT_HUMAN && tk_maybe(stage, 0.8f)
                                   ? tk_any(stage, -4, 18)
                                   : tk_any(stage, -fminf(hidden, 0.45f * p.height) - 4, 10));
    } else {
        float highest = fmaxf(stage->horizon + 0.15f * p.height,
                              (may_hide && tk_maybe(stage, 0.1f) ? 0.8f : 1.05f) * p.height);
        float lowest = TK_STAGE_HEIGHT + (may_hide ? 0.3f * p.height : 0), far = tk_any(stage, 0, 1);
        p.feet.y = fminf(highest + (lowest - highest) * far * sqrtf(far), lowest);
    }
    if (cast->subject == TK_SUBJECT_HUMAN) /* clothes hide their warmth */
        p.contrast *= tk_any(stage, 0.55f, 1);
    if (cast->plain)
        p.contrast = fmaxf(p.contrast, 4);
    else if (tk_maybe(stage, 0.03f))
        p.contrast *= -0.6f;
    return p;
}

static placing place_follower(tk_stage *stage, const tk_cast *cast, const placing *leader, float nearness)
{
    placing p = *leader;
    float spread = tk_any(stage, 0.5f, cast->subject == TK_SUBJECT_HUMAN ? 1.4f : 2);
    p.height = fminf(leader->height, 70) * nearness;
    p.feet.y = stage->horizon + (fminf(leader->feet.y, 80) - stage->horizon) *
                                    (stage->horizon < 4 ? nearness * nearness : nearness);
    p.feet.x = tk_maybe(stage, 0.6f) ? leader->feet.x + spread * p.height * tk_any(stage, -1, 1)
                                     : tk_any(stage, 0, stage->width);
    p.yaw = tk_maybe(stage, 0.5f) ? leader->yaw + tk_any(stage, -0.4f, 0.4f) : choose_yaw(stage);
    p.height *=
        tk_maybe(stage, 0.25f) ? tk_any(stage, 0.5f, 0.8f) : tk_any(stage, 0.9f, 1.05f); /* young ones */
    p.contrast *= tk_any_scale(stage, 0.6f, 1.4f);
    return p;
}

/* A cut-out of about that height, or NULL. */
static const tk_cutout *choose_cutout(tk_stage *stage, const tk_cast *cast, float height)
{
    bool must = cast->subject == TK_SUBJECT_NONE;
    int count = cast->cutouts ? cast->cutouts->count : 0;
    if (count == 0 || !(must || tk_maybe(stage, 0.5f * (float)count / (float)(count + 200))))
        return NULL;
    const tk_cutout *cutout = NULL;
    for (int attempt = 0; attempt < 6; attempt++) {
        cutout = &cast->cutouts->items[tk_random_below(&stage->random, count)];
        float enlargement = height * stage->scale / (float)cutout->height;
        bool cut_off = cutout->at_left || cutout->at_right || cutout->at_bottom;
        if ((!cut_off || height > LEAST_HIDDEN_HEIGHT) && enlargement > 0.45f &&
            enlargement < (cutout->height > 16 ? 2.1f : 1.5f))
            return cutout;
    }
    return must ? cutout : NULL;
}

static void draw(tk_stage *stage, const tk_cast *cast, placing p)
{
    tk_pose pose = {p.feet, 0, p.yaw, p.pitch, p.contrast};
    const tk_cutout *cutout = choose_cutout(stage, cast, p.height);
    if (cutout) {
        pose.scale = p.height / (float)cutout->height;
        tk_figure_cutout(stage, cutout, pose);
        return;
    }
    tk_body body;
    float stride = tk_any(stage, 0, 2 * (float)M_PI) + 4 * cast->seconds;
    if (cast->subject == TK_SUBJECT_ELEPHANT)
        tk_body_elephant(&body, stage, stride);
    else if (cast->subject == TK_SUBJECT_HUMAN)
        tk_body_human(&body, stage, stride);
    else
        tk_body_livestock(&body, stage, stride, p.species);
    pose.scale = p.height / body.height;
    /* To and fro, so that a long visit stays in view. */
    pose.feet.x += 0.2f * stage->width * cosf(p.yaw) * sinf(0.035f * pose.scale * cast->seconds);
    tk_figure_body(stage, &body, pose);
}

bool tk_cast_place(tk_stage *stage, const tk_cast *cast)
{
    placing leader = place_leader(stage, cast);
    bool group = tk_maybe(stage, ranges[cast->subject].group_chance);
    int followers =
        group ? tk_any_count(stage, 1, tk_any_count(stage, 1, ranges[cast->subject].largest_group - 1)) : 0;
    float depth = tk_any(stage, 0, 0.55f);
    for (int i = followers; i > 0; i--) /* from the back */
        draw(stage, cast, place_follower(stage, cast, &leader, 1 - depth * (float)i / (float)followers));
    draw(stage, cast, leader);
    bool in_front = group && !cast->plain && !cast->whole && leader.height < 45 && leader.feet.y < 52 &&
                    tk_maybe(stage, 0.3f);
    for (int i = in_front ? tk_any_count(stage, 1, 2) : 0; i > 0; i--) { /* only their tops show */
        placing p = place_follower(stage, cast, &leader, tk_any(stage, 1.1f, 1.6f));
        p.feet.y = TK_STAGE_HEIGHT + p.height * tk_any(stage, 0.15f, 0.6f);
        draw(stage, cast, p);
    }
    return leader.height > LEAST_HIDDEN_HEIGHT;
}
