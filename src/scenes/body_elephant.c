#include "scenes/limbs.h"

static void add_trunk(tk_body *body, tk_renderer *renderer, tk_vector at, float heat, float size)
{
    bool raised = tk_maybe(renderer, 0.08f), curled = tk_maybe(renderer, 0.3f);
    float angle = raised ? tk_any(renderer, 0.7f, 1.3f) : tk_any(renderer, -0.05f, 0.5f);
    float curve = raised ? tk_any(renderer, 0.15f, 0.55f) : tk_any(renderer, -0.2f, 0.08f);
    float tip_curve = curled ? tk_any(renderer, -1.1f, 0.9f) : curve;
    float length = size * tk_any(renderer, 0.25f, 0.33f), radius = size * tk_any(renderer, 0.21f, 0.27f);
    float sideways = tk_any(renderer, -0.15f, 0.15f);
    for (int i = 0; i < 6; i++) {
        tk_vector next = towards(at, angle, length, sideways);
        next.y = fmaxf(next.y, radius);
        at = add(body, at, radius, next, radius * 0.84f, heat);
        radius *= 0.84f;
        angle += i < 2 ? curve : tip_curve;
    }
}

/* An ear is a fan of ribs. Blood runs through it by turns, so it may be as warm as the head or far colder. */
static void add_ears(tk_body *body, tk_renderer *renderer, tk_vector head, float size, float heat)
{
    float flare = tk_maybe(renderer, 0.72f) ? tk_any(renderer, 0, 0.3f) : tk_any(renderer, 0.3f, 1.4f);
    float ear = tk_maybe(renderer, 0.15f) ? tk_any(renderer, 0.65f, 0.95f) : tk_any(renderer, 0.25f, 0.55f);
    float ear_heat = tk_maybe(renderer, 0.45f) ? heat : tk_any(renderer, 0.2f, 1.1f);
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side;
        for (int rib = 0; rib < 5; rib++) {
            tk_vector hinge = moved(head, -0.2f, 0.15f - 0.085f * (float)rib, 0.85f * size * z);
            float reach = ear * (1 - 0.035f * (float)(rib * rib));
            add(body, hinge, 0.13f,
                moved(hinge, -reach * cosf(flare), -0.2f * ear * (float)rib,
                      z * (0.1f + reach * sinf(flare))),
                0.17f, ear_heat);
        }
    }
}

static void add_head(tk_body *body, tk_renderer *renderer, float shoulder_y, bool calf)
{
    int first = body->count;
    float heat = tk_any(renderer, 0.9f, 1.2f), size = tk_any(renderer, 0.38f, 0.52f);
    bool feeding = tk_maybe(renderer, 0.35f);
    float lift = feeding ? tk_any(renderer, -0.55f, -0.1f) : tk_any(renderer, -0.1f, 0.42f);
    tk_vector head = AT(tk_any(renderer, 1.25f, 1.55f), shoulder_y + lift, 0);
    add(body, AT(0.7f, shoulder_y + 0.05f, 0), 0.56f, head, size * 0.9f, 1);
    tk_vector snout = add(body, head, size, moved(head, feeding ? 0.26f : 0.36f, -0.4f, 0), 0.27f, heat);
    add(body, head, 0.35f, moved(head, 0.02f, -0.5f, 0), 0.2f, heat);
    add_trunk(body, renderer, snout, tk_any(renderer, 0.7f, 1.2f), calf ? 0.85f : 1);
    add_ears(body, renderer, head, size, heat);
    float tusk = !calf && tk_maybe(renderer, 0.25f) ? tk_any(renderer, 0.4f, 0.9f) : 0;
    for (int side = -1; side <= 1; side += 2) {
        float z = (float)side;
        ball(body, moved(head, 0.08f, 0.26f, 0.15f * z), 0.27f, heat);
        if (tusk > 0)
            add(body, moved(snout, -0.05f, -0.15f, 0.2f * z), 0.06f,
                moved(snout, 0.7f * tusk, -0.6f * tusk, 0.25f * z), 0.03f, 0.3f);
    }
    turn_parts(body, first, 0.8f, tk_any(renderer, -0.45f, 0.45f));
}

static void add_mahout(tk_body *body, float seat_y)
{
    tk_vector neck = add(body, AT(0.85f, seat_y, 0), 0.19f, AT(0.88f, seat_y + 0.5f, 0), 0.18f, 0.8f);
    ball(body, moved(neck, 0, 0.3f, 0), 0.11f, 1.2f);
}

void tk_body_elephant(tk_body *body, tk_renderer *renderer, float stride, bool unseen)
{
    body->count = 0, body->height = 2.7f, body->mottling = tk_any(renderer, 0.02f, 0.17f);
    body->shaggy = tk_any(renderer, 0, 0.007f);
    float leg = tk_any(renderer, 0.6f, 0.84f), girth = tk_any(renderer, 0.5f, 0.75f);
    if (unseen && tk_maybe(renderer, 0.5f)) /* taller, or stouter, than any that training sees */
        leg = tk_any(renderer, 0.85f, 0.88f);
    else if (unseen)
        girth = tk_any(renderer, 0.76f, 0.8f);
    bool calf = tk_maybe(renderer, 0.15f);
    float y = 2 * leg + 0.42f,
          rump = calf ? tk_any(renderer, -0.75f, -0.55f) : tk_any(renderer, -1.0f, -0.7f);
    float stout = (girth + 0.66f) / 2 * tk_any(renderer, 1, 1.5f), heat = tk_any(renderer, 0.85f, 1.2f);
    tk_vector back = AT(rump / 4, y + tk_any(renderer, 0.03f, 0.25f), 0);
    add(body, AT(rump, y - tk_any(renderer, 0.1f, 0.3f), 0), girth * 0.92f, back, girth, 1);
    add(body, back, girth * 0.95f, AT(0.55f, y - 0.03f, 0), girth * 0.88f, 1);
    add(body, AT(rump / 2, y - tk_any(renderer, 0.1f, 0.36f), 0), girth * tk_any(renderer, 0.9f, 1.15f),
        AT(0.2f, y - 0.22f, 0), girth, tk_any(renderer, 0.95f, 1.05f));
    /* The spine stands out on a lean one, and peaks its outline from before and behind. */
    float keel = tk_any(renderer, 0.2f, 0.38f);
    float ridge = back.y + girth * tk_any(renderer, 0.4f, 0.75f) + 0.38f - keel,
          arch = tk_any(renderer, 0, 0.12f);
    tk_vector spine =
        add(body, AT(rump - 0.1f, y + girth * 0.2f, 0), 0.36f, AT(0.62f * rump, ridge - 0.08f, 0), keel, 1);
    spine = add(body, spine, keel, AT(0.1f * rump, ridge + arch - 0.04f, 0), keel, 1);
    add(body, spine, keel, back, girth * 0.95f, 1);
    add(body, spine, keel, AT(0.6f, ridge - tk_any(renderer, 0.15f, 0.45f), 0), 0.32f, 1);
    float swing = tk_any(renderer, 0.02f, 0.36f), track = girth * tk_any(renderer, 0.33f, 0.5f);
    limb front = {leg, leg, {0.36f * stout, 0.22f * stout, 0.19f * stout}, {1, heat}};
    limb hind = {leg, leg, {0.48f * stout, 0.25f * stout, 0.19f * stout}, {1, heat}};
    add_leg_pair(body, &front, AT(0.62f, 2 * leg + 0.12f, track), stride, swing, 0);
    add_leg_pair(body, &hind, AT(rump - 0.15f, 2 * leg + 0.12f, track), stride + HALF_TURN / 2, swing,
                 -0.05f);
    limb tail = {0.55f, 0.6f, {0.08f, 0.045f, 0.035f}, {0.8f, tk_any(renderer, 0.2f, 0.7f)}};
    add_limb(body, &tail, AT(rump - girth * 0.8f, y, 0), tk_any(renderer, -0.55f, -0.1f), 0.2f,
             tk_any(renderer, -0.3f, 0.3f));
    add_head(body, renderer, y, calf);
    if (tk_maybe(renderer, 0.04f))
        add_mahout(body, y + girth);
}
