#include "scenes/limbs.h"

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
    body->shaggy = tk_any(renderer, 0, 0.01f);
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
