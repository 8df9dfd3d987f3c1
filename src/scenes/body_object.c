#include "scenes/limbs.h"

void tk_body_object(tk_body *body, tk_renderer *renderer)
{
    body->count = 0, body->height = 1.5f, body->mottling = tk_any(renderer, 0.03f, 0.3f);
    body->shaggy = tk_any(renderer, 0, 0.02f);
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
