#include "scenes/subjects.h"

#include "base/numbers.h"
#include "scenes/figure.h"
#include "scenes/landscape.h"

/* Heights in scene units. */
static const struct {
    float least, most, closest; /* the usual range, and the most when only a part is in view */
    float close_chance, group_chance, end_on_chance;
    int largest_group;
} ranges[TK_SUBJECT_COUNT] = {
    [TK_SUBJECT_ELEPHANT] = {10.5f, 54, 74, 0.06f, 0.5f, 0.5f, 7},
    [TK_SUBJECT_HUMAN] = {7, 60, 260, 0.15f, 0.45f, 0.3f, 6},
    [TK_SUBJECT_LIVESTOCK] = {8, 56, 120, 0.14f, 0.45f, 0.15f, 6},
    [TK_SUBJECT_NONE] = {10, 55, 80, 0.05f, 0.3f, 0, 3},
};

/* A smaller subject is never partly hidden: what is left would be a blob, and teach false alarms. */
#define LEAST_HIDDEN_HEIGHT 22

#define HUDDLE_CHANCE 0.35f /* of a group: several animals that overlap have the bulk of an elephant */

#define CUTOUT_CHANCE 0.4f /* for a class that has plenty */
/* Nearly all real cut-outs are elephants. So that looking real does not make an elephant, rendered animals
 * borrow their skin, and an elephant turned on its back or its head stands for some other animal. */
#define HIDE_CHANCE 0.4f
#define TURNED_CHANCE 0.1f
#define LEAST_TURNED_HEIGHT 18

typedef struct {
    float height, contrast, yaw, pitch;
    tk_point feet;
    uint64_t species;
    bool huddles;
} placing;

static float choose_yaw(tk_renderer *renderer, tk_subject subject)
{
    float side_on = tk_any(renderer, -0.6f, 0.6f) + (tk_maybe(renderer, 0.5f) ? (float)M_PI : 0);
    if (tk_maybe(renderer, ranges[subject].end_on_chance))
        return side_on + (float)M_PI / 2;
    return tk_maybe(renderer, 0.6f) ? side_on + tk_any(renderer, 0, (float)M_PI) : side_on;
}

static placing place_leader(tk_renderer *renderer, const tk_subject_spec *spec)
{
    float least = ranges[spec->subject].least, most = ranges[spec->subject].most;
    placing p = {.contrast = tk_landscape_contrast(renderer),
                 .yaw = choose_yaw(renderer, spec->subject),
                 .species = tk_random_bits(&renderer->random),
                 .huddles = tk_maybe(renderer, HUDDLE_CHANCE)};
    bool close = !spec->whole && tk_maybe(renderer, ranges[spec->subject].close_chance);
    p.height =
        close ? tk_any_scale(renderer, most, ranges[spec->subject].closest)
              : (tk_any_scale(renderer, least, most) + tk_any_scale(renderer, least, most) * 0.3f) / 1.2f;
    bool from_above = renderer->horizon < 4 || tk_maybe(renderer, 0.2f);
    p.pitch = from_above ? tk_any(renderer, 0.1f, 0.7f) : tk_any(renderer, -0.05f, 0.35f);
    bool may_hide = p.height > LEAST_HIDDEN_HEIGHT;
    float margin = (may_hide && tk_maybe(renderer, 0.25f) ? 0.12f : 0.4f) * p.height;
    if (close)
        margin = 0.25f * renderer->width;
    p.feet.x = tk_any(renderer, margin, renderer->width - margin);
    if (close) { /* people are seen from the head down, animals anywhere */
        float hidden = p.height - TK_SCENE_UNITS_HIGH;
        p.feet.y = p.height + (spec->subject == TK_SUBJECT_HUMAN && tk_maybe(renderer, 0.8f)
                                   ? tk_any(renderer, -4, 18)
                                   : tk_any(renderer, -fminf(hidden, 0.45f * p.height) - 4, 10));
    } else {
        float highest = fmaxf(renderer->horizon + 0.15f * p.height,
                              (may_hide && tk_maybe(renderer, 0.1f) ? 0.8f : 1.05f) * p.height);
        float lowest = TK_SCENE_UNITS_HIGH + (may_hide ? 0.3f * p.height : 0), far = tk_any(renderer, 0, 1);
        p.feet.y = fminf(highest + (lowest - highest) * far * sqrtf(far), lowest);
    }
    if (spec->subject == TK_SUBJECT_HUMAN) /* clothes hide their warmth */
        p.contrast *= tk_any(renderer, 0.55f, 1);
    if (spec->subject == TK_SUBJECT_ELEPHANT) /* and a faint elephant is only a smudge */
        p.contrast *= 1.25f;
    if (tk_maybe(renderer, 0.015f))
        p.contrast *= -0.6f;
    return p;
}

static placing place_follower(tk_renderer *renderer, const tk_subject_spec *spec, const placing *leader,
                              float nearness)
{
    placing p = *leader;
    float spread = tk_any(renderer, 0.5f, spec->subject == TK_SUBJECT_HUMAN ? 1.4f : 2);
    p.height = fminf(leader->height, 70) * nearness;
    p.feet.y = renderer->horizon + (fminf(leader->feet.y, 80) - renderer->horizon) *
                                       (renderer->horizon < 4 ? nearness * nearness : nearness);
    if (leader->huddles || tk_maybe(renderer, 0.5f))
        p.feet.x = leader->feet.x + spread * p.height * tk_any(renderer, -1, 1);
    else
        p.feet.x = tk_any(renderer, 0, renderer->width);
    p.yaw = tk_maybe(renderer, 0.5f) ? leader->yaw + tk_any(renderer, -0.4f, 0.4f)
                                     : choose_yaw(renderer, spec->subject);
    p.height *= tk_maybe(renderer, 0.25f) ? tk_any(renderer, 0.5f, 0.8f)
                                          : tk_any(renderer, 0.9f, 1.05f); /* young ones */
    p.contrast *= tk_any_scale(renderer, 0.6f, 1.4f);
    return p;
}

/* A cut-out of about that height, or NULL. */
static const tk_cutout *choose_cutout(tk_renderer *renderer, const tk_cutout_list *list, float height)
{
    for (int attempt = 0; list && list->count > 0 && attempt < 6; attempt++) {
        const tk_cutout *cutout = &list->items[tk_random_below(&renderer->random, list->count)];
        float enlargement = height * renderer->scale / (float)cutout->height;
        bool cut_off = cutout->at_left || cutout->at_right || cutout->at_bottom;
        if ((!cut_off || height > LEAST_HIDDEN_HEIGHT) && enlargement > 0.3f &&
            enlargement < (cutout->height > 16 ? 2.1f : 1.5f))
            return cutout;
    }
    return NULL;
}

/* Returns whether it drew one. */
static bool draw_cutout(tk_renderer *renderer, const tk_subject_spec *spec, tk_pose pose, float height)
{
    bool must = spec->subject == TK_SUBJECT_NONE;
    int count = spec->cutouts->count;
    const tk_cutout *cutout = NULL;
    float roll = 0;
    if (must || tk_maybe(renderer, CUTOUT_CHANCE * (float)count / (float)(count + 200))) {
        cutout = choose_cutout(renderer, spec->cutouts, height);
        if (!cutout && must)
            cutout = &spec->cutouts->items[tk_random_below(&renderer->random, count)];
    } else if (spec->subject == TK_SUBJECT_LIVESTOCK && height > LEAST_TURNED_HEIGHT &&
               tk_maybe(renderer, TURNED_CHANCE)) {
        cutout = choose_cutout(renderer, spec->elephants, height);
        roll = tk_any(renderer, 0.45f, 1.55f) * (float)M_PI;
        if (cutout && (cutout->at_left || cutout->at_right || cutout->at_bottom))
            return false;
    }
    if (!cutout)
        return false;
    pose.scale = height / (float)cutout->height;
    tk_figure_cutout(renderer, cutout, pose, roll);
    return true;
}

static void draw(tk_renderer *renderer, const tk_subject_spec *spec, placing p)
{
    tk_pose pose = {p.feet, 0, p.yaw, p.pitch, p.contrast, spec->label};
    if (draw_cutout(renderer, spec, pose, p.height))
        return;
    tk_body body;
    float stride = tk_any(renderer, 0, 2 * (float)M_PI);
    if (spec->subject == TK_SUBJECT_ELEPHANT)
        tk_body_elephant(&body, renderer, stride, false);
    else if (spec->subject == TK_SUBJECT_HUMAN)
        tk_body_human(&body, renderer, stride);
    else
        tk_body_animal(&body, renderer, stride, (tk_species){p.species});
    if (spec->subject != TK_SUBJECT_HUMAN && tk_maybe(renderer, HIDE_CHANCE))
        pose.hide = choose_cutout(renderer, spec->elephants, fmaxf(p.height, LEAST_HIDDEN_HEIGHT));
    pose.scale = p.height / body.height;
    tk_figure_body(renderer, &body, pose);
}

bool tk_subjects_place(tk_renderer *renderer, const tk_subject_spec *spec)
{
    placing leader = place_leader(renderer, spec);
    bool group = tk_maybe(renderer, ranges[spec->subject].group_chance);
    int followers =
        group ? tk_any_count(renderer, 1, tk_any_count(renderer, 1, ranges[spec->subject].largest_group - 1))
              : 0;
    float depth = tk_any(renderer, 0, leader.huddles ? 0.25f : 0.55f);
    for (int i = followers; i > 0; i--) /* from the back */
        draw(renderer, spec,
             place_follower(renderer, spec, &leader, 1 - depth * (float)i / (float)followers));
    draw(renderer, spec, leader);
    bool in_front =
        group && !spec->whole && leader.height < 45 && leader.feet.y < 52 && tk_maybe(renderer, 0.3f);
    for (int i = in_front ? tk_any_count(renderer, 1, 2) : 0; i > 0; i--) { /* only their tops show */
        placing p = place_follower(renderer, spec, &leader, tk_any(renderer, 1.1f, 1.6f));
        p.feet.y = TK_SCENE_UNITS_HIGH + p.height * tk_any(renderer, 0.15f, 0.6f);
        draw(renderer, spec, p);
    }
    return leader.height > LEAST_HIDDEN_HEIGHT;
}
