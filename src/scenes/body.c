#include "scenes/body.h"

#include "base/numbers.h"

#include <assert.h>

#define HALF_TURN ((float)M_PI)
#define AT(x, y, z) ((tk_vector){x, y, z})

static tk_vector moved(tk_vector v, float x, float y, float z)
{
    return AT(v.x + x, v.y + y, v.z + z);
}

/* Angles are measured from straight down, positive forwards. */
static tk_vector towards(tk_vector v, float angle, float length, float sideways)
{
    return moved(v, length * sinf(angle), -length * cosf(angle), length * sideways);
}

/* Returns `to`, where the next part of a limb starts. */
static tk_vector add(tk_body *body, tk_vector from, float from_radius, tk_vector to, float to_radius,
                     float heat)
{
    assert(body->count < TK_MOST_PARTS);
    body->parts[body->count++] = (tk_part){from, to, from_radius, to_radius, heat};
    return to;
}

static void ball(tk_body *body, tk_vector centre, float radius, float heat)
{
    add(body, centre, radius, centre, radius, heat);
}

typedef struct {
    float upper, lower, radii[3], heats[2];
} limb;

static tk_vector add_limb(tk_body *body, const limb *l, tk_vector root, float angle, float bend,
                          float sideways)
{
    tk_vector joint =
        add(body, root, l->radii[0], towards(root, angle, l->upper, sideways), l->radii[1], l->heats[0]);
    return add(body, joint, l->radii[1], towards(joint, angle + bend, l->lower, sideways / 2), l->radii[2],
               l->heats[1]);
}

/* A four-legged walk: each foot follows the last by a quarter of the cycle. */
static void add_leg_pair(tk_body *body, const limb *leg, tk_vector root, float stride, float swing,
                         float crook)
{
    for (int side = -1; side <= 1; side += 2) {
        float phase = stride + (side > 0 ? HALF_TURN : 0);
        add_limb(body, leg, AT(root.x, root.y, root.z * (float)side), swing * sinf(phase) - crook,
                 1.3f * crook - 1.5f * swing * fmaxf(cosf(phase), 0), 0);
    }
}

/* Swings the parts from `first` on about a vertical line, as when a head turns. */
static void turn_parts(tk_body *body, int first, float pivot_x, float angle)
{
    float cosine = cosf(angle), sine = sinf(angle);
    for (int i = 2 * first; i < 2 * body->count; i++) {
        tk_vector *v = i % 2 ? &body->parts[i / 2].to : &body->parts[i / 2].from;
        *v = AT(pivot_x + cosine * (v->x - pivot_x) - sine * v->z, v->y,
                sine * (v->x - pivot_x) + cosine * v->z);
    }
}

static void add_trunk(tk_body *body, tk_renderer *renderer, tk_vector at, float heat)
{
    bool raised = tk_maybe(renderer, 0.12f), curled = tk_maybe(renderer, 0.3f);
    float angle = raised ? tk_any(renderer, 0.7f, 1.3f) : tk_any(renderer, -0.05f, 0.55f);
    float curve = raised ? tk_any(renderer, 0.15f, 0.55f) : tk_any(renderer, -0.2f, 0.08f);
    float tip_curve = curled ? tk_any(renderer, -1.1f, 0.9f) : curve, length = tk_any(renderer, 0.24f, 0.31f);
    float radius = tk_any(renderer, 0.2f, 0.25f), sideways = tk_any(renderer, -0.15f, 0.15f);
    for (int i = 0; i < 6; i++) {
        at = add(body, at, radius, towards(at, angle, length, sideways), radius * 0.83f, heat);
        radius *= 0.83f;
        angle += i < 2 ? curve : tip_curve;
    }
}

static void add_elephant_head(tk_body *body, tk_renderer *renderer, float shoulder_y)
{
    int first = body->count;
    float heat = tk_any(renderer, 0.9f, 1.15f), size = tk_any(renderer, 0.38f, 0.51f);
    tk_vector head = AT(tk_any(renderer, 1.3f, 1.55f), shoulder_y + tk_any(renderer, -0.3f, 0.42f), 0);
    add(body, AT(0.7f, shoulder_y + 0.1f, 0), 0.56f, head, size * 0.9f, 1);
    tk_vector snout = add(body, head, size, moved(head, 0.36f, -0.36f, 0), 0.26f, heat);
    add(body, head, 0.35f, moved(head, 0.02f, -0.5f, 0), 0.2f, heat);
    add_trunk(body, renderer, snout, tk_any(renderer, 0.75f, 1.15f));
    float flare = tk_maybe(renderer, 0.6f) ? tk_any(renderer, 0, 0.35f) : tk_any(renderer, 0.3f, 1.4f);
    float ear = tk_maybe(renderer, 0.15f) ? tk_any(renderer, 0.65f, 0.9f) : tk_any(renderer, 0.35f, 0.6f);
    float ear_heat = tk_maybe(renderer, 0.5f) ? heat : tk_any(renderer, 0.4f, 1.1f),
          tusk = tk_maybe(renderer, 0.25f) ? tk_any(renderer, 0.4f, 0.9f) : 0;
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side;
        ball(body, moved(head, 0.08f, 0.28f, 0.16f * z), 0.27f, heat);
        for (int rib = 0; rib < 5; rib++) {
            tk_vector hinge = moved(head, -0.2f, 0.15f - 0.085f * (float)rib, 0.8f * size * z);
            float reach = ear * (1 - 0.035f * (float)(rib * rib));
            add(body, hinge, 0.13f,
                moved(hinge, -reach * cosf(flare), -0.2f * ear * (float)rib,
                      z * (0.08f + reach * sinf(flare))),
                0.17f, ear_heat);
        }
        if (tusk > 0)
            add(body, moved(snout, -0.05f, -0.15f, 0.2f * z), 0.06f,
                moved(snout, 0.7f * tusk, -0.6f * tusk, 0.25f * z), 0.03f, 0.3f);
    }
    turn_parts(body, first, 0.8f, tk_any(renderer, -0.4f, 0.4f));
}

void tk_body_elephant(tk_body *body, tk_renderer *renderer, float stride)
{
    body->count = 0, body->height = 2.7f, body->mottling = tk_any(renderer, 0.04f, 0.22f);
    float leg = tk_any(renderer, 0.58f, 0.78f), y = 2 * leg + 0.42f, girth = tk_any(renderer, 0.55f, 0.76f);
    float rump = tk_any(renderer, -1.0f, -0.7f), stout = girth * tk_any(renderer, 1.05f, 1.5f),
          heat = tk_any(renderer, 0.85f, 1.15f);
    tk_vector back = AT(rump / 4, y + tk_any(renderer, 0.05f, 0.22f), 0);
    add(body, AT(rump, y - 0.12f, 0), girth * 0.95f, back, girth, 1);
    add(body, back, girth, AT(0.55f, y, 0), girth * 0.93f, 1);
    add(body, AT(rump / 2, y - 0.2f, 0), girth * tk_any(renderer, 0.9f, 1.1f), AT(0.2f, y - 0.15f, 0), girth,
        tk_any(renderer, 0.95f, 1.05f));
    tk_vector ridge =
        moved(back, 0, girth * tk_any(renderer, 0.6f, 1.05f), 0); /* it stands out on a lean one */
    add(body, AT(rump, y + girth * 0.5f, 0), 0.22f, ridge, 0.25f, 1);
    add(body, ridge, 0.25f, AT(0.6f, y + girth * 0.6f, 0), 0.22f, 1);
    float swing = tk_any(renderer, 0.03f, 0.38f);
    limb front = {leg, leg, {0.33f * stout, 0.21f * stout, 0.19f * stout}, {1, heat}};
    limb hind = {leg, leg, {0.42f * stout, 0.24f * stout, 0.19f * stout}, {1, heat}};
    add_leg_pair(body, &front, AT(0.62f, 2 * leg + 0.12f, girth * 0.45f), stride, swing, 0);
    add_leg_pair(body, &hind, AT(rump - 0.15f, 2 * leg + 0.12f, girth * 0.45f), stride + HALF_TURN / 2, swing,
                 -0.05f);
    limb tail = {0.55f, 0.6f, {0.08f, 0.045f, 0.035f}, {0.8f, 0.6f}};
    add_limb(body, &tail, AT(rump - girth * 0.85f, y + 0.1f, 0), tk_any(renderer, -0.6f, -0.15f), 0.2f,
             tk_any(renderer, -0.3f, 0.3f));
    add_elephant_head(body, renderer, y);
    if (tk_maybe(renderer, 0.06f)) { /* a mahout */
        tk_vector neck =
            add(body, AT(0.85f, y + girth, 0), 0.19f, AT(0.88f, y + girth + 0.5f, 0), 0.18f, 0.8f);
        ball(body, moved(neck, 0, 0.3f, 0), 0.11f, 1.2f);
    }
}

typedef struct {
    float lean, thigh, knee, swing; /* angles */
    float hip;                      /* height, as a share of standing */
} posture;

static posture choose_posture(tk_renderer *renderer, bool *riding)
{
    float choice = tk_any(renderer, 0, 1);
    *riding = choice > 0.9f;
    if (choice < 0.72f)
        return (posture){tk_any(renderer, -0.05f, 0.2f), 0, 0, tk_any(renderer, 0, 0.48f), 1};
    if (choice < 0.8f) /* stooping */
        return (posture){tk_any(renderer, 0.4f, 1.3f), 0.2f, -0.3f, tk_any(renderer, 0, 0.25f), 0.96f};
    if (choice < 0.84f) /* squatting */
        return (posture){tk_any(renderer, 0.2f, 0.6f), 1.8f, -2.3f, 0.1f, 0.33f};
    return (posture){tk_any(renderer, -0.1f, 0.45f), 1.15f, -1.3f, *riding ? 0.3f : 0.1f,
                     *riding ? 0.95f : 0.7f};
}

static void add_cycle(tk_body *body, tk_renderer *renderer)
{
    bool motor = tk_maybe(renderer, 0.5f);
    float heat = tk_any(renderer, 0.15f, 0.6f), tyre = motor ? 0.06f : 0.025f;
    for (int wheel = 0; wheel < 2; wheel++) {
        tk_vector hub = AT(wheel ? 0.85f : -0.3f, 0.33f, 0);
        for (int i = 0; i < 8; i++)
            add(body, towards(hub, (float)i * HALF_TURN / 4, 0.3f, 0), tyre,
                towards(hub, (float)(i + 1) * HALF_TURN / 4, 0.3f, 0), tyre, heat);
        add(body, hub, tyre, AT(wheel ? 0.6f : 0, 0.9f, 0), 2 * tyre, heat);
    }
    if (motor)
        add(body, AT(-0.4f, 0.35f, 0.12f), 0.06f, AT(0.35f, 0.42f, 0), 0.18f, tk_any(renderer, 1, 2.2f));
}

static void add_belongings(tk_body *body, tk_renderer *renderer, tk_vector hip, tk_vector neck,
                           tk_vector head)
{
    float choice = tk_any(renderer, 0, 1), heat = tk_any(renderer, 0, 0.5f);
    if (choice < 0.1f) /* on the back */
        add(body, moved(neck, -0.2f, -0.15f, 0), 0.15f, moved(hip, -0.2f, 0.2f, 0), 0.17f, heat);
    else if (choice < 0.15f) /* on the head */
        add(body, moved(head, -0.2f, 0.22f, -0.1f), 0.13f, moved(head, 0.2f, 0.22f, 0.1f), 0.13f, heat);
    else if (choice < 0.22f) /* a stick or a tool */
        add(body, moved(hip, 0.2f, 0.4f, 0.25f), 0.02f, moved(hip, tk_any(renderer, 0, 0.9f), -hip.y, 0.3f),
            0.02f, heat);
    else if (choice < 0.3f) /* a bag */
        add(body, moved(hip, 0, -0.1f, 0.3f), 0.1f, moved(hip, 0, -0.3f, 0.3f), 0.14f, heat);
}

void tk_body_human(tk_body *body, tk_renderer *renderer, float stride)
{
    body->count = 0, body->height = 1.7f, body->mottling = tk_any(renderer, 0.02f, 0.14f);
    bool riding;
    posture p = choose_posture(renderer, &riding);
    float build = tk_any(renderer, 0.85f, 1.35f), skin = tk_any(renderer, 1, 1.3f);
    float shirt = tk_maybe(renderer, 0.7f) ? tk_any(renderer, 0.75f, 1.05f) : tk_any(renderer, 0.35f, 0.75f);
    float trousers = tk_any(renderer, 0.55f, 1.05f), shins = tk_maybe(renderer, 0.3f) ? skin : trousers;
    limb leg = {0.43f, 0.43f, {0.09f * build, 0.06f * build, 0.042f * build}, {trousers, shins}};
    limb arm = {0.29f,
                0.32f,
                {0.052f * build, 0.043f * build, 0.034f},
                {shirt, tk_maybe(renderer, 0.5f) ? skin : shirt}};
    tk_vector hip = AT(0, 0.91f * p.hip, 0), neck = towards(hip, HALF_TURN - p.lean, 0.52f, 0);
    tk_vector chest = towards(hip, HALF_TURN - p.lean, 0.41f, 0),
              head = towards(neck, HALF_TURN - p.lean - 0.15f, 0.18f, 0);
    bool skirt = p.hip > 0.95f && tk_maybe(renderer, 0.2f);
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side, phase = stride + (side > 0 ? HALF_TURN : 0), step = p.swing * sinf(phase);
        add(body, moved(hip, 0, 0.06f, 0.05f * z), 0.105f * build, moved(chest, 0, 0, 0.065f * z),
            0.11f * build, shirt);
        tk_vector foot = add_limb(body, &leg, moved(hip, 0, 0, 0.085f * z), p.thigh + step,
                                  p.knee - 2 * p.swing * fmaxf(cosf(phase + 0.6f), 0),
                                  z * tk_any(renderer, -0.02f, 0.13f));
        add(body, foot, 0.045f, moved(foot, 0.14f, -0.02f, 0), 0.035f, shins * 0.8f);
        if (skirt)
            add(body, moved(hip, 0, 0, 0.04f * z), 0.13f * build, moved(foot, -foot.x / 2, 0.25f, 0), 0.13f,
                trousers * 0.9f);
        bool busy = tk_maybe(renderer, 0.22f);
        float reach = riding ? 0.8f : busy ? tk_any(renderer, -0.3f, 2.2f) : -step;
        add_limb(body, &arm, moved(chest, 0, 0.04f, (0.12f + 0.07f * build) * z), reach,
                 tk_any(renderer, 0.05f, busy ? 2 : 0.7f), z * tk_any(renderer, 0.02f, busy ? 0.8f : 0.25f));
    }
    add(body, chest, 0.06f, head, 0.05f, skin);
    add(body, moved(head, 0.015f, 0.01f, 0), 0.088f, moved(head, 0.035f, -0.05f, 0), 0.068f, skin);
    ball(body, moved(head, -0.012f, 0.03f, 0), tk_any(renderer, 0.09f, 0.11f),
         skin * tk_any(renderer, 0.5f, 1));
    if (riding)
        add_cycle(body, renderer);
    else
        add_belongings(body, renderer, hip, neck, head);
}

/* Lengths are shares of the height at the shoulder. */
typedef struct {
    float height, half_length, girth, neck, neck_radius, head, head_radius, leg_radius;
    float alert_angle; /* of the neck when the head is up */
    float horn, ear, tail, tail_angle, hump;
} animal;

static const animal animals[] = {
    {1.45f, 0.37f, 0.3f, 0.33f, 0.21f, 0.26f, 0.11f, 0.047f, 1.95f, 0.12f, 0.16f, 0.6f, -0.1f,
     0.16f}, /* bull */
    {1.3f, 0.37f, 0.25f, 0.36f, 0.16f, 0.27f, 0.10f, 0.036f, 1.85f, 0.17f, 0.14f, 0.62f, -0.1f,
     0.11f}, /* zebu */
    {1.2f, 0.36f, 0.23f, 0.36f, 0.14f, 0.27f, 0.095f, 0.033f, 1.8f, 0.08f, 0.14f, 0.62f, -0.1f,
     0.07f}, /* village cow */
    {1.4f, 0.42f, 0.27f, 0.36f, 0.17f, 0.27f, 0.105f, 0.042f, 1.7f, 0, 0.12f, 0.6f, -0.1f, 0}, /* dairy cow */
    {1.35f, 0.39f, 0.3f, 0.34f, 0.18f, 0.28f, 0.11f, 0.048f, 1.6f, 0.33f, 0.13f, 0.5f, -0.1f,
     0},                                                                                     /* buffalo */
    {0.95f, 0.3f, 0.2f, 0.32f, 0.12f, 0.22f, 0.095f, 0.034f, 2, 0, 0.14f, 0.45f, -0.15f, 0}, /* calf */
    {0.7f, 0.33f, 0.23f, 0.38f, 0.11f, 0.21f, 0.09f, 0.032f, 2.3f, 0.13f, 0.15f, 0.16f, -2.2f,
     0}, /* goat, sheep */
    {0.55f, 0.38f, 0.19f, 0.3f, 0.13f, 0.27f, 0.115f, 0.04f, 2.15f, 0, 0.13f, 0.5f, -1.6f, 0}, /* dog */
    {0.75f, 0.42f, 0.33f, 0.25f, 0.27f, 0.38f, 0.2f, 0.05f, 1.5f, 0, 0.2f, 0.22f, -0.4f, 0},   /* pig, boar */
    {1, 0.32f, 0.18f, 0.46f, 0.1f, 0.2f, 0.075f, 0.024f, 2.45f, 0.25f, 0.15f, 0.14f, -0.5f, 0}, /* deer */
    {1.5f, 0.31f, 0.21f, 0.52f, 0.15f, 0.29f, 0.085f, 0.032f, 2.25f, 0, 0.1f, 0.6f, -0.25f, 0}, /* horse */
};

static void add_animal_head(tk_body *body, tk_renderer *renderer, const animal *a, tk_vector shoulder,
                            bool grazing)
{
    int first = body->count;
    float angle = grazing ? tk_any(renderer, 0.6f, 1.2f) : a->alert_angle + tk_any(renderer, -0.35f, 0.35f);
    float heat = tk_any(renderer, 0.9f, 1.3f),
          horn = tk_maybe(renderer, 0.7f) ? a->horn * tk_any(renderer, 0.5f, 1.3f) : 0;
    tk_vector poll = add(body, shoulder, a->neck_radius * 1.15f,
                         towards(shoulder, angle, a->neck * (grazing ? 1.35f : 1.1f), 0), a->head_radius, 1);
    int skull = body->count;
    float nod = grazing ? tk_any(renderer, 0.2f, 0.7f) : tk_any(renderer, 0.7f, 1.4f),
          droop = tk_any(renderer, -0.5f, 0.8f);
    add(body, poll, a->head_radius, towards(poll, nod, a->head, 0), a->head_radius * 0.56f, heat);
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side;
        tk_vector root = moved(poll, -0.02f, a->head_radius / 2, a->head_radius * 0.8f * z);
        add(body, root, 0.03f, moved(root, -0.03f, droop * a->ear, 0.8f * a->ear * z), 0.033f, heat * 0.75f);
        limb spike = {horn * 0.6f, horn * 0.6f, {0.028f, 0.02f, 0.01f}, {0.9f, 0.6f}};
        if (horn > 0)
            add_limb(body, &spike, moved(root, 0, 0.03f, 0), HALF_TURN + 0.3f, -0.3f, z);
    }
    turn_parts(body, skull, poll.x, tk_any(renderer, -0.7f, 0.7f));
    turn_parts(body, first, shoulder.x, tk_any(renderer, -0.5f, 0.5f));
}

static void scale_body(tk_body *body, float factor)
{
    for (tk_part *p = body->parts; p < body->parts + body->count; p++)
        *p = (tk_part){AT(p->from.x * factor, p->from.y * factor, p->from.z * factor),
                       AT(p->to.x * factor, p->to.y * factor, p->to.z * factor), p->from_radius * factor,
                       p->to_radius * factor, p->heat};
}

void tk_body_livestock(tk_body *body, tk_renderer *renderer, float stride, unsigned species)
{
    enum { CATTLE = 5 }; /* the first kinds, which come twice as often */
    const animal *a = &animals[species % (TK_COUNT(animals) + CATTLE) % TK_COUNT(animals)];
    body->count = 0, body->height = a->height * 1.1f, body->mottling = tk_any(renderer, 0.03f, 0.2f);
    bool lying = tk_maybe(renderer, 0.08f);
    float girth = a->girth * tk_any(renderer, 0.9f, 1.12f),
          half = a->half_length * tk_any(renderer, 0.9f, 1.1f);
    float y = lying ? girth : 1 - a->girth, swing = tk_any(renderer, 0.03f, 0.4f),
          heat = tk_any(renderer, 0.6f, 1.15f);
    add(body, AT(-half, y + 0.2f * girth, 0), girth * 0.78f, AT(half, y + 0.05f * girth, 0), girth * 0.88f,
        1);
    add(body, AT(-half * 0.35f, y - 0.08f * girth, 0), girth, AT(half * 0.4f, y - 0.05f * girth, 0),
        girth * 0.96f, tk_any(renderer, 0.92f, 1.08f));
    if (a->hump > 0) {
        ball(body, AT(half, y + girth * 0.85f, 0), a->hump, 1);
        add(body, AT(half + 0.1f, y - girth * 0.6f, 0), 0.07f, AT(half + 0.32f, y - 0.03f, 0), 0.05f, 1);
    }
    limb front = {
        y * 0.52f, y * 0.42f, {a->leg_radius * 2.3f, a->leg_radius, a->leg_radius * 0.85f}, {1, heat}};
    limb hind = {
        y * 0.58f, y * 0.45f, {a->leg_radius * 3.5f, a->leg_radius, a->leg_radius * 0.85f}, {1, heat}};
    add_leg_pair(body, &front, AT(half, y * 0.95f, girth * 0.48f), stride, swing, lying ? -1.2f : 0);
    add_leg_pair(body, &hind, AT(-half, y, girth * 0.45f), stride + HALF_TURN / 2, swing,
                 lying ? -1.2f : 0.22f);
    limb tail = {a->tail / 2, a->tail / 2, {0.028f, 0.016f, 0.022f}, {0.8f, 0.55f}};
    add_limb(body, &tail, AT(-half - girth * 0.7f, y + girth * 0.6f, 0),
             a->tail_angle + tk_any(renderer, -0.3f, 0.1f), 0.1f, tk_any(renderer, -0.3f, 0.3f));
    add_animal_head(body, renderer, a, AT(half + 0.05f, y + 0.2f * girth, 0),
                    !lying && tk_maybe(renderer, 0.35f));
    scale_body(body, a->height);
}

void tk_body_object(tk_body *body, tk_renderer *renderer)
{
    body->count = 0, body->height = 1.5f, body->mottling = tk_any(renderer, 0.03f, 0.3f);
    bool branches = tk_maybe(renderer, 0.35f), upright = tk_maybe(renderer, 0.3f);
    for (int i = tk_any_count(renderer, 1, branches ? 8 : 4); i > 0; i--) {
        float radius = branches ? tk_any(renderer, 0.03f, 0.16f) : tk_any(renderer, 0.15f, 0.6f);
        tk_vector from = AT(tk_any(renderer, -0.9f, 0.9f), radius * tk_any(renderer, 0.3f, 1),
                            tk_any(renderer, -0.6f, 0.6f));
        float angle = upright    ? HALF_TURN + tk_any(renderer, -0.1f, 0.1f)
                      : branches ? tk_any(renderer, 1.5f, 4.7f)
                                 : tk_any(renderer, 1.4f, 1.9f);
        add(body, from, radius,
            towards(from, angle, tk_any(renderer, 0, branches ? 2 : 1.2f), tk_any(renderer, -0.3f, 0.3f)),
            radius * tk_any(renderer, 0.5f, 1.05f), tk_any(renderer, 0.6f, 1.2f));
    }
}
