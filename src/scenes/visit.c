#include "scenes/visit.h"

#include "base/numbers.h"
#include "scenes/figure.h"
#include "scenes/landscape.h"

#include <stdlib.h>

enum { LARGEST_GROUP = 6, ATTEMPTS = 8 };

#define ELEPHANT_METRES 2.7f
#define FARTHEST_SCALE 6.5f /* scene units for each metre: about 13 m, as far as a PIR reaches */
#define LEAST_KELVIN 4      /* above the background */
#define WALK_SHARE \
    0.15f /* of the frame's width, to either side: to and fro, so that a long visit stays in view */
#define WALK_SPEED 0.7f /* metres a second */

typedef struct {
    tk_point feet;
    float yaw, size; /* size is a share of an adult's */
} member;

/* An installer puts the camera where an elephant at the frame's foot nearly fills it. */
tk_ground tk_visit_ground(float horizon)
{
    float nearest = TK_CLAMP(48 + 0.4f * horizon, 36, 58);
    return (tk_ground){horizon / TK_SCENE_UNITS_HIGH,
                       ELEPHANT_METRES * (TK_SCENE_UNITS_HIGH - horizon) / nearest};
}

static float scale_at(const tk_renderer *renderer, float row)
{
    return (row - renderer->horizon) / tk_visit_ground(renderer->horizon).metres;
}

static float row_at(const tk_renderer *renderer, float scale)
{
    return renderer->horizon + scale * tk_visit_ground(renderer->horizon).metres;
}

/* The gap to the nearest of the others, in bodies of that height. */
static float room_for(const tk_renderer *renderer, const member *group, int count, tk_point feet,
                      float metres)
{
    float room = INFINITY;
    for (const member *m = group; m < group + count; m++) {
        float body = metres * scale_at(renderer, fmaxf(feet.y, m->feet.y));
        room = fminf(room, hypotf(feet.x - m->feet.x, feet.y - m->feet.y) / body);
    }
    return room;
}

static int from_the_back(const void *a, const void *b)
{
    float first = ((const member *)a)->feet.y, second = ((const member *)b)->feet.y;
    return (first > second) - (first < second);
}

static int gather(tk_renderer *renderer, tk_subject subject, member *group)
{
    int count =
        tk_maybe(renderer, 0.5f) ? tk_any_count(renderer, 2, tk_any_count(renderer, 2, LARGEST_GROUP)) : 1;
    bool elephants = subject == TK_SUBJECT_ELEPHANT;
    float metres = elephants ? ELEPHANT_METRES : 1.4f, nearest = scale_at(renderer, TK_SCENE_UNITS_HIGH - 2);
    float farthest = elephants ? FARTHEST_SCALE : 0.65f * nearest; /* a PIR sees small things only close by */
    while (row_at(renderer, farthest) < metres * farthest &&
           farthest < 0.9f * nearest) /* the head is in view */
        farthest *= 1.05f;
    if (elephants)
        nearest = TK_CLAMP(count > 2 ? 10.0f : 15.0f, 1.1f * farthest, nearest);
    float heading = tk_any(renderer, -0.9f, 0.9f) +
                    (float)M_PI / 2 * (float)(tk_maybe(renderer, 0.2f) + 2 * tk_maybe(renderer, 0.5f));
    for (int i = 0; i < count; i++) {
        float best = -1, margin = (i == 0 ? 0.3f : 0.12f) * renderer->width;
        for (int attempt = 0; attempt < ATTEMPTS && best < 0.8f; attempt++) {
            tk_point feet = {tk_any(renderer, margin, renderer->width - margin), 0};
            feet.y = row_at(renderer, tk_any(renderer, farthest, nearest));
            float room = room_for(renderer, group, i, feet, metres);
            if (room > best)
                best = room, group[i].feet = feet;
        }
        group[i].yaw = heading + tk_any(renderer, -0.3f, 0.3f);
        bool young = i > 0 && tk_maybe(renderer, 0.25f);
        group[i].size = young ? tk_any(renderer, 0.5f, 0.8f) : tk_any(renderer, 0.88f, 1.08f);
    }
    qsort(group, count, sizeof *group, from_the_back);
    return count;
}

void tk_visit_draw(tk_renderer *renderer, const tk_scene *scene)
{
    member group[LARGEST_GROUP] = {0};
    int count = gather(renderer, scene->subject, group);
    tk_species species = {tk_random_bits(&renderer->random), scene->unseen};
    float contrast = fmaxf(tk_landscape_contrast(renderer), LEAST_KELVIN),
          seconds = scene->still ? 0 : scene->seconds;
    float reach = WALK_SHARE * renderer->width / scale_at(renderer, group[count - 1].feet.y);
    float walked = reach * sinf(WALK_SPEED * seconds / reach); /* metres */
    for (const member *m = group; m < group + count; m++) {
        tk_body body;
        float stride = tk_any(renderer, 0, 2 * (float)M_PI) + 4 * seconds,
              scale = scale_at(renderer, m->feet.y);
        if (scene->subject == TK_SUBJECT_ELEPHANT)
            tk_body_elephant(&body, renderer, stride, scene->unseen);
        else if (scene->subject == TK_SUBJECT_HUMAN)
            tk_body_human(&body, renderer, stride);
        else
            tk_body_animal(&body, renderer, stride, species);
        scale /= 1 - walked * sinf(m->yaw) * scale / TK_SCENE_FOCAL_LENGTH;
        tk_point feet = {m->feet.x + walked * cosf(m->yaw) * scale, row_at(renderer, scale)};
        float pitch = atanf((feet.y - scale * body.height / 2 - renderer->horizon) / TK_SCENE_FOCAL_LENGTH);
        tk_figure_body(renderer, &body,
                       (tk_pose){feet, scale * m->size, m->yaw, pitch,
                                 contrast * tk_any(renderer, 0.85f, 1.15f), (int)scene->subject});
    }
}
