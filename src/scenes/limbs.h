/* What every body is put together with. Private to the files that build bodies. */
#pragma once

#include "scenes/body.h"

#include <assert.h>

#define HALF_TURN ((float)M_PI)
#define AT(x, y, z) ((tk_vector){x, y, z})

static inline tk_vector moved(tk_vector v, float x, float y, float z)
{
    return AT(v.x + x, v.y + y, v.z + z);
}

/* Angles are measured from straight down, positive forwards. */
static inline tk_vector towards(tk_vector v, float angle, float length, float sideways)
{
    return moved(v, length * sinf(angle), -length * cosf(angle), length * sideways);
}

/* Returns `to`, where the next part of a limb starts. */
static inline tk_vector add(tk_body *body, tk_vector from, float from_radius, tk_vector to, float to_radius,
                            float heat)
{
    assert(body->count < TK_MOST_PARTS);
    body->parts[body->count++] = (tk_body_part){from, to, from_radius, to_radius, heat};
    return to;
}

static inline void ball(tk_body *body, tk_vector centre, float radius, float heat)
{
    add(body, centre, radius, centre, radius, heat);
}

typedef struct {
    float upper, lower, radii[3], heats[2];
} limb;

static inline tk_vector add_limb(tk_body *body, const limb *l, tk_vector root, float angle, float bend,
                                 float sideways)
{
    tk_vector joint =
        add(body, root, l->radii[0], towards(root, angle, l->upper, sideways), l->radii[1], l->heats[0]);
    return add(body, joint, l->radii[1], towards(joint, angle + bend, l->lower, sideways / 2), l->radii[2],
               l->heats[1]);
}

/* A four-legged walk: each foot follows the last by a quarter of the cycle. */
static inline void add_leg_pair(tk_body *body, const limb *leg, tk_vector root, float stride, float swing,
                                float crook)
{
    for (int side = -1; side <= 1; side += 2) {
        float phase = stride + (side > 0 ? HALF_TURN : 0);
        add_limb(body, leg, AT(root.x, root.y, root.z * (float)side), swing * sinf(phase) - crook,
                 1.3f * crook - 1.5f * swing * fmaxf(cosf(phase), 0), 0);
    }
}

/* Swings the parts from `first` on about a vertical line, as when a head turns. */
static inline void turn_parts(tk_body *body, int first, float pivot_x, float angle)
{
    float cosine = cosf(angle), sine = sinf(angle);
    for (int i = 2 * first; i < 2 * body->count; i++) {
        tk_vector *v = i % 2 ? &body->parts[i / 2].to : &body->parts[i / 2].from;
        *v = AT(pivot_x + cosine * (v->x - pivot_x) - sine * v->z, v->y,
                sine * (v->x - pivot_x) + cosine * v->z);
    }
}

static inline void scale_body(tk_body *body, float factor)
{
    for (tk_body_part *p = body->parts; p < body->parts + body->count; p++)
        *p = (tk_body_part){AT(p->from.x * factor, p->from.y * factor, p->from.z * factor),
                            AT(p->to.x * factor, p->to.y * factor, p->to.z * factor), p->from_radius * factor,
                            p->to_radius * factor, p->heat};
}
