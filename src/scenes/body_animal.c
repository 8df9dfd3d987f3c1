/* Every animal but the elephant. Many of those in training belong to no species: their build is drawn at
 * random, so that a model cannot learn "four legs, and none of these" for an elephant. */
#include "base/numbers.h"
#include "scenes/limbs.h"

/* Lengths are shares of the height at the shoulder, which is in metres. */
typedef struct {
    float height, half_length, girth, waist; /* the waist is a share of the girth */
    float neck, neck_radius, neck_angle;     /* the angle is that with the head up */
    float head, head_radius, leg_radius;
    float horn, ear, tail, tail_radius, tail_angle, hump;
    bool paws; /* it sits and sprawls, where hoofed animals graze */
} build;

/* clang-format off */
static const build cattle[] = {
    {1.45f, .37f, .30f, .80f, .33f, .22f, 1.95f, .26f, .11f, .050f, .12f, .16f, .60f, .022f, -.1f, .17f}, /* bull */
    {1.30f, .37f, .25f, .80f, .36f, .16f, 1.85f, .27f, .10f, .038f, .17f, .14f, .62f, .022f, -.1f, .11f}, /* zebu */
    {1.20f, .36f, .23f, .80f, .36f, .14f, 1.80f, .27f, .10f, .033f, .08f, .14f, .62f, .022f, -.1f, .07f}, /* village cow */
    {1.40f, .42f, .28f, .85f, .36f, .17f, 1.70f, .27f, .11f, .045f, 0,    .12f, .60f, .022f, -.1f, 0},    /* dairy cow */
    {1.35f, .39f, .31f, .85f, .34f, .19f, 1.60f, .28f, .11f, .052f, .33f, .13f, .50f, .022f, -.1f, 0},    /* buffalo */
};
static const build others[] = {
    {0.95f, .30f, .20f, .80f, .32f, .12f, 2.00f, .22f, .10f, .034f, 0,    .14f, .45f, .02f, -.15f, 0},   /* calf */
    {0.70f, .33f, .23f, .80f, .38f, .11f, 2.30f, .21f, .09f, .032f, .13f, .15f, .16f, .03f, -2.2f, 0},   /* goat */
    {0.70f, .35f, .32f, .95f, .30f, .18f, 1.90f, .24f, .10f, .035f, 0,    .12f, .20f, .04f, -.20f, 0},   /* sheep */
    {0.55f, .38f, .20f, .70f, .30f, .13f, 2.15f, .27f, .12f, .042f, 0,    .13f, .50f, .04f, -1.6f, 0, true}, /* dog */
    {0.35f, .50f, .29f, .85f, .28f, .20f, 2.10f, .28f, .19f, .070f, 0,    .16f, .40f, .06f, -2.3f, 0, true}, /* stocky dog */
    {0.75f, .42f, .33f, .85f, .25f, .27f, 1.50f, .38f, .20f, .050f, 0,    .20f, .22f, .02f, -.40f, 0},   /* pig, boar */
    {1.00f, .32f, .18f, .85f, .46f, .10f, 2.45f, .20f, .08f, .024f, .25f, .15f, .14f, .03f, -.50f, 0},   /* deer */
    {1.50f, .31f, .21f, .95f, .52f, .15f, 2.25f, .29f, .09f, .032f, 0,    .10f, .60f, .04f, -.25f, 0},   /* horse */
    {1.10f, .32f, .24f, .85f, .40f, .15f, 2.00f, .33f, .11f, .036f, 0,    .22f, .50f, .02f, -.15f, 0},   /* donkey */
    {1.90f, .27f, .19f, .70f, .55f, .09f, 2.10f, .20f, .06f, .026f, 0,    .05f, .30f, .02f, -.10f, .15f}, /* camel */
    {1.70f, .45f, .34f, .90f, .25f, .26f, 1.55f, .40f, .17f, .080f, .08f, .14f, .35f, .02f, -.20f, 0},   /* rhino */
    {0.85f, .38f, .33f, .95f, .28f, .23f, 1.60f, .28f, .16f, .085f, 0,    .07f, .06f, .04f, -.50f, 0, true}, /* bear */
    {0.50f, .32f, .18f, .80f, .16f, .13f, 2.10f, .13f, .14f, .050f, 0,    .04f, .80f, .03f, -2.2f, 0, true}, /* monkey */
    {0.30f, .45f, .42f, 1.1f, .20f, .28f, 1.50f, .35f, .20f, .070f, 0,    .08f, .45f, .10f, -1.2f, 0, true}, /* badger */
    {0.25f, .30f, .33f, 1.2f, .25f, .22f, 2.30f, .30f, .18f, .050f, 0,    .45f, .10f, .08f, -1.5f, 0, true}, /* hare */
};
/* For rehearsals only. Training never renders these. */
static const build unseen_species[] = {
    {0.95f, .52f, .24f, .85f, .28f, .18f, 1.70f, .17f, .15f, .070f, 0,    .06f, .95f, .035f, -.6f, 0, true}, /* tiger */
    {0.45f, .42f, .19f, .70f, .30f, .13f, 1.95f, .30f, .11f, .034f, 0,    .17f, .60f, .070f, -.6f, 0, true}, /* jackal */
    {1.80f, .36f, .30f, .75f, .28f, .22f, 1.65f, .26f, .11f, .045f, .20f, .12f, .45f, .020f, -.1f, .12f},  /* gaur */
    {1.35f, .30f, .21f, .75f, .42f, .14f, 2.35f, .22f, .07f, .026f, .08f, .11f, .35f, .020f, -.1f, .04f},  /* nilgai */
    {1.30f, .35f, .22f, .90f, .42f, .14f, 2.25f, .24f, .09f, .032f, .45f, .16f, .20f, .040f, -.3f, 0},     /* sambar */
    {1.00f, .45f, .31f, 1.0f, .28f, .22f, 1.60f, .40f, .15f, .060f, 0,    .12f, .06f, .030f, -.3f, 0},     /* tapir */
};
/* clang-format on */

static build any_build(tk_random *random)
{
    build b = {.height = tk_random_between(random, 0.4f, 1.5f)};
    b.half_length = tk_random_between(random, 0.27f, 0.58f);
    b.girth = tk_random_between(random, 0.16f, 0.35f);
    b.waist = tk_random_between(random, 0.6f, 1.05f);
    b.neck = tk_random_between(random, 0.2f, 0.5f);
    b.neck_radius = b.girth * tk_random_between(random, 0.45f, 0.85f);
    b.neck_angle = tk_random_between(random, 1.4f, 2.5f);
    b.head = tk_random_between(random, 0.1f, 0.34f);
    b.head_radius = tk_random_between(random, 0.08f, 0.17f);
    b.leg_radius = tk_random_between(random, 0.025f, 0.075f);
    b.paws = tk_random_chance(random, 0.6f);
    b.horn = b.paws ? 0 : tk_random_between(random, 0, 0.35f);
    b.ear = tk_random_between(random, 0.03f, 0.2f);
    b.tail = tk_random_between(random, 0.1f, 1.1f);
    b.tail_radius = tk_random_between(random, 0.02f, 0.07f);
    b.tail_angle = tk_random_between(random, -1.5f, 0) * tk_random_between(random, 0.3f, 1.5f);
    b.hump = tk_random_chance(random, 0.15f) ? tk_random_between(random, 0.05f, 0.16f) : 0;
    return b;
}

static build build_of(tk_species species)
{
    tk_random random = {species.number};
    float choice = tk_random_between(&random, 0, 1);
    if (species.unseen)
        return unseen_species[tk_random_below(&random, TK_COUNT(unseen_species))];
    if (choice < 0.3f)
        return cattle[tk_random_below(&random, TK_COUNT(cattle))];
    if (choice < 0.6f)
        return others[tk_random_below(&random, TK_COUNT(others))];
    return any_build(&random);
}

typedef enum { STANDING, GRAZING, RUNNING, SITTING, LYING, SPRAWLING } posture;

static posture choose_posture(tk_renderer *renderer, const build *b)
{
    float choice = tk_any(renderer, 0, 1);
    if (choice < 0.5f)
        return STANDING;
    if (choice < 0.62f)
        return GRAZING;
    if (choice < 0.67f)
        return RUNNING;
    if (choice < 0.76f)
        return LYING;
    if (choice < 0.89f)
        return b->paws ? SITTING : GRAZING;
    if (!b->paws)
        return STANDING;
    return choice < 0.95f ? LYING : SPRAWLING;
}

/* `coat` is how warm the fur looks; the face is nearly bare. */
static void add_head(tk_body *body, tk_renderer *renderer, const build *b, tk_vector shoulder, bool grazing,
                     float coat)
{
    int first = body->count;
    float angle = grazing ? tk_any(renderer, 0.6f, 1.25f) : b->neck_angle + tk_any(renderer, -0.4f, 0.4f);
    float heat = tk_any(renderer, 0.9f, 1.3f);
    float horn = tk_maybe(renderer, 0.7f) ? b->horn * tk_any(renderer, 0.5f, 1.3f) : 0;
    tk_vector poll =
        add(body, shoulder, b->neck_radius * 1.15f,
            towards(shoulder, angle, b->neck * (grazing ? 1.35f : 1.1f), 0), b->head_radius * 0.9f, coat);
    int skull = body->count;
    float nod = grazing ? tk_any(renderer, 0.3f, 0.9f) : tk_any(renderer, b->paws ? 1.1f : 0.7f, 1.6f);
    float droop = tk_any(renderer, b->paws ? 0.2f : -0.7f, 1), ear_heat = heat * tk_any(renderer, 0.4f, 1.1f);
    add(body, poll, b->head_radius, towards(poll, nod, b->head, 0), b->head_radius * 0.56f, heat);
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side;
        tk_vector root = moved(poll, -0.02f, b->head_radius * 0.6f, b->head_radius * 0.7f * z);
        add(body, root, 0.035f, moved(root, -0.03f, droop * b->ear, (1 - 0.7f * fabsf(droop)) * b->ear * z),
            0.033f, ear_heat);
        limb spike = {horn * 0.6f, horn * 0.6f, {0.028f, 0.02f, 0.01f}, {0.9f, 0.6f}};
        if (horn > 0)
            add_limb(body, &spike, moved(root, 0, 0.03f, 0), HALF_TURN + 0.3f, -0.3f, z);
    }
    turn_parts(body, skull, poll.x, tk_any(renderer, -1, 1));
    turn_parts(body, first, shoulder.x, tk_any(renderer, -0.7f, 0.7f));
}

static void add_tail(tk_body *body, tk_renderer *renderer, const build *b, tk_vector at, float coat)
{
    float angle = b->tail_angle + tk_any(renderer, -0.4f, 0.1f), sideways = tk_any(renderer, -0.4f, 0.4f);
    float curve = b->paws ? tk_any(renderer, -0.5f, 0.2f) : 0.05f, heat = coat * tk_any(renderer, 0.5f, 1);
    for (int i = 0; i < 4; i++) {
        tk_vector next = towards(at, angle + curve * (float)i, b->tail / 4, sideways);
        next.y = fmaxf(next.y, b->tail_radius);
        at = add(body, at, b->tail_radius * 1.15f, next, b->tail_radius, heat);
    }
}

static void add_legs(tk_body *body, tk_renderer *renderer, const build *b, posture p, tk_vector hip,
                     tk_vector shoulder, float stride, float coat)
{
    float length = 1 - b->girth, radius = b->leg_radius * tk_any(renderer, 0.85f, 1.25f);
    float heat = tk_any(renderer, 0.55f, 1.25f), track = b->girth * tk_any(renderer, 0.35f, 0.55f);
    float swing = p == RUNNING ? tk_any(renderer, 0.5f, 0.9f) : tk_any(renderer, 0.03f, 0.4f);
    limb front = {length * 0.52f,
                  length * 0.43f,
                  {fminf(radius * 2.3f, b->girth * 0.6f), radius, radius * 0.85f},
                  {coat, heat}};
    limb hind = {length * 0.58f,
                 length * 0.46f,
                 {fminf(radius * 3.6f, b->girth * 0.8f), radius, radius * 0.85f},
                 {coat, heat}};
    shoulder = AT(shoulder.x, shoulder.y * 0.95f, track), hip.z = track;
    if (p != SITTING && p != LYING) {
        add_leg_pair(body, &front, shoulder, stride, swing, 0);
        add_leg_pair(body, &hind, hip, stride + HALF_TURN / 2, swing, b->paws ? -0.3f : 0.22f);
        return;
    }
    hind.upper *= 0.7f;
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side;
        shoulder.z = hip.z = track * z;
        if (p == SITTING)
            add_limb(body, &front, shoulder, 0.1f, 0, 0);
        else
            add_limb(body, &front, shoulder, 1.1f, b->paws ? 0.45f : -2.6f, 0);
        add_limb(body, &hind, hip, 1.6f, -2.6f, 0.35f * z);
    }
}

/* From its feet on to its side. */
static void roll_over(tk_body *body, float girth, float side)
{
    for (int i = 0; i < 2 * body->count; i++) {
        tk_vector *v = i % 2 ? &body->parts[i / 2].to : &body->parts[i / 2].from;
        *v = AT(v->x, fmaxf(girth * fminf(v->y / (1 - girth), 1.3f) + 0.6f * v->z, 0.04f),
                side * (v->y - 1 + girth));
    }
}

void tk_body_animal(tk_body *body, tk_renderer *renderer, float stride, tk_species species)
{
    build b = build_of(species);
    body->count = 0, body->height = b.height * 1.1f, body->mottling = tk_any(renderer, 0.03f, 0.28f);
    body->shaggy = tk_any(renderer, 0, 0.018f);
    posture p = choose_posture(renderer, &b);
    float girth = b.girth * tk_any(renderer, 0.88f, 1.18f),
          half = b.half_length * tk_any(renderer, 0.88f, 1.12f);
    float coat = tk_maybe(renderer, 0.6f) ? 1 : tk_any(renderer, 0.4f, 1),
          y = p == LYING ? girth : 1 - b.girth;
    tk_vector shoulder = AT(half, y, 0), hip = AT(-half, y + girth * tk_any(renderer, -0.15f, 0.3f), 0);
    if (p == SITTING)
        shoulder.x = half * 0.3f, hip = AT(-half * tk_any(renderer, 0.4f, 0.9f), girth, 0);
    tk_vector belly = AT((shoulder.x + hip.x) / 2, (shoulder.y + hip.y) / 2 - 0.1f * girth, 0);
    add(body, hip, girth * b.waist, shoulder, girth * 0.9f, coat);
    add(body, belly, girth * tk_any(renderer, 0.85f, 1.08f), moved(shoulder, -0.4f * half, -0.05f * girth, 0),
        girth * 0.97f, coat * tk_any(renderer, 0.92f, 1.1f));
    if (b.hump > 0) { /* and a dewlap */
        ball(body, moved(shoulder, tk_any(renderer, -0.08f, 0.05f), girth * 0.85f, 0),
             b.hump * tk_any(renderer, 0.7f, 1.15f), coat);
        add(body, moved(shoulder, 0.1f, -girth * 0.7f, 0), 0.09f, moved(shoulder, 0.32f, -0.05f, 0), 0.06f,
            coat);
    }
    add_legs(body, renderer, &b, p, hip, shoulder, stride, coat);
    add_tail(body, renderer, &b, moved(hip, -girth * b.waist * 0.85f, girth * 0.4f, 0), coat);
    add_head(body, renderer, &b, moved(shoulder, 0.05f, 0.2f * girth, 0), p == GRAZING, coat);
    if (p == SPRAWLING)
        roll_over(body, girth, tk_maybe(renderer, 0.5f) ? 1.0f : -1.0f);
    scale_body(body, b.height);
}
