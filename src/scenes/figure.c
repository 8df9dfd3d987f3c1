#include "scenes/figure.h"

#include "base/numbers.h"

static void clear(const tk_renderer *renderer, tk_region box)
{
    for (int y = box.top; y < box.bottom; y++) {
        for (int i = y * renderer->canvas.width + box.left; i < y * renderer->canvas.width + box.right; i++) {
            renderer->cover[i] = renderer->heat[i] = 0;
            renderer->depth[i] = -1e9f;
        }
    }
}

static void blend(tk_renderer *renderer, tk_region box, float contrast, float mottling)
{
    float mean, spread;
    tk_renderer_measure(renderer, box, &mean, &spread);
    float base = mean + copysignf(spread, contrast) * tk_any(renderer, 0.2f, 0.9f);
    contrast = copysignf(fmaxf(fabsf(contrast), 1.1f * spread), contrast);
    float rough = mottling * tk_any(renderer, 0.3f, 1), grain = mottling * tk_any(renderer, 0.15f, 0.8f);
    float mud = tk_maybe(renderer, 0.3f) ? mottling * tk_any(renderer, 1, 2.5f) : 0; /* or a patchy coat */
    float slope = tk_any(renderer, -0.35f, 0.35f) / (float)TK_MAX(box.bottom - box.top, 1);
    int offset = tk_renderer_texture_offset(renderer);
    const float *coarse = renderer->coarse + offset, *fine = renderer->fine + offset;
    float *restrict pixels = renderer->canvas.pixels;
    for (int y = box.top; y < box.bottom; y++) {
        float gain = 1 + slope * (float)(2 * y - box.top - box.bottom) / 2;
        for (int i = y * renderer->canvas.width + box.left; i < y * renderer->canvas.width + box.right; i++) {
            float surface = gain + rough * coarse[i] + grain * fine[i] -
                            mud * tk_unit(3 * coarse[i] + 1.5f * fine[i] - 1.5f);
            pixels[i] += renderer->cover[i] * (base + contrast * renderer->heat[i] * surface - pixels[i]);
        }
    }
}

/* To pixels, with z towards the camera. Nearer parts are larger, which matters only close up. */
static tk_vector project(const tk_renderer *renderer, const tk_pose *pose, const tk_body *body, tk_vector v,
                         float *radius)
{
    const float focal_length = 90;
    float across = v.x * cosf(pose->yaw) - v.z * sinf(pose->yaw),
          near = v.x * sinf(pose->yaw) + v.z * cosf(pose->yaw);
    float up = v.y * cosf(pose->pitch) - near * sinf(pose->pitch), middle = body->height / 2;
    near = near * cosf(pose->pitch) + v.y * sinf(pose->pitch);
    float scale = pose->scale / fmaxf(1 - near * pose->scale / focal_length / 2, 0.7f);
    *radius *= scale * renderer->scale;
    return (tk_vector){(pose->feet.x + across * scale) * renderer->scale,
                       (pose->feet.y - middle * pose->scale - (up - middle) * scale) * renderer->scale,
                       near * pose->scale * renderer->scale};
}

static tk_region box_of(const tk_renderer *renderer, const tk_part *p)
{
    float unit = 1 / renderer->scale;
    return tk_renderer_region(renderer, unit * fminf(p->from.x - p->from_radius, p->to.x - p->to_radius),
                              unit * fminf(p->from.y - p->from_radius, p->to.y - p->to_radius),
                              unit * fmaxf(p->from.x + p->from_radius, p->to.x + p->to_radius),
                              unit * fmaxf(p->from.y + p->from_radius, p->to.y + p->to_radius));
}

/* `rim` is how much cooler a surface looks at a grazing angle. */
static void draw_part(const tk_renderer *renderer, tk_part p, float rim)
{
    tk_region box = box_of(renderer, &p);
    float dx = p.to.x - p.from.x, dy = p.to.y - p.from.y, inverse = 1 / (dx * dx + dy * dy + 1e-3f);
    for (int y = box.top; y < box.bottom; y++) {
        int row = y * renderer->canvas.width;
        float *cover = renderer->cover + row, *heat = renderer->heat + row, *depth = renderer->depth + row;
#pragma omp simd
        for (int x = box.left; x < box.right; x++) {
            float u = (float)x - p.from.x, v = (float)y - p.from.y, t = tk_unit((u * dx + v * dy) * inverse);
            float radius = p.from_radius + t * (p.to_radius - p.from_radius);
            float distance = sqrtf((u - t * dx) * (u - t * dx) + (v - t * dy) * (v - t * dy));
            float share = tk_unit(radius - distance + 0.5f) * tk_unit(2 * radius);
            float out = tk_unit(distance / (radius + 0.5f)), facing = sqrtf(1 - out * out);
            float near = p.from.z + t * (p.to.z - p.from.z) + radius * facing - 100 * tk_unit(0.5f - share);
            float wins = tk_unit(0.5f + 0.7f * (near - depth[x])) * tk_unit(100 * share);
            heat[x] += wins * (p.heat * (1 - rim * (1 - facing)) - heat[x]);
            depth[x] = wins > 0.5f ? near : depth[x];
            cover[x] = TK_MAX(cover[x], share);
        }
    }
}

void tk_figure_body(tk_renderer *renderer, const tk_body *body, tk_pose pose)
{
    tk_part parts[TK_MOST_PARTS];
    tk_region box = {renderer->canvas.width, renderer->canvas.height, 0, 0};
    float rim = tk_any(renderer, 0, 0.55f), unevenness = tk_any(renderer, 0, 0.1f);
    for (int i = 0; i < body->count; i++) {
        tk_part *p = &parts[i];
        *p = body->parts[i];
        p->from = project(renderer, &pose, body, p->from, &p->from_radius);
        p->to = project(renderer, &pose, body, p->to, &p->to_radius);
        p->heat += unevenness * tk_any(renderer, -1, 1);
        tk_region own = box_of(renderer, p);
        box = (tk_region){TK_MIN(box.left, own.left), TK_MIN(box.top, own.top), TK_MAX(box.right, own.right),
                          TK_MAX(box.bottom, own.bottom)};
    }
    clear(renderer, box);
    for (int i = 0; i < body->count; i++)
        draw_part(renderer, parts[i], rim);
    blend(renderer, box, pose.contrast, body->mottling);
}

static void sample_cutout(const tk_cutout *cutout, float x, float y, float *cover, float *heat)
{
    int left = (int)(x + 256) - 256, top = (int)(y + 256) - 256;
    float covered = 0, warmth = 0;
    for (int v = TK_MAX(top, 0); v <= TK_MIN(top + 1, cutout->height - 1); v++) {
        for (int u = TK_MAX(left, 0); u <= TK_MIN(left + 1, cutout->width - 1); u++) {
            float weight = (1 - fabsf(x - (float)u)) * (1 - fabsf(y - (float)v)) *
                           (float)cutout->cover[v * cutout->width + u];
            covered += weight;
            warmth += weight * (float)cutout->heat[v * cutout->width + u];
        }
    }
    *cover = covered / 255;
    *heat = warmth / (covered * TK_CUTOUT_WARM + 1e-3f);
}

void tk_figure_cutout(tk_renderer *renderer, const tk_cutout *cutout, tk_pose pose)
{
    bool mirror = cosf(pose.yaw) < 0;
    float across = pose.scale * tk_any_scale(renderer, 0.75f, 1.15f);
    float width = across * (float)(cutout->width - 1), height = pose.scale * (float)(cutout->height - 1);
    float left = pose.feet.x - width / 2, top = pose.feet.y - height;
    if (cutout->at_left || cutout->at_right)
        left = cutout->at_left != mirror ? 0 : renderer->width - width;
    if (cutout->at_bottom)
        top = TK_SCENE_UNITS_HIGH - height;
    float texture = tk_any(renderer, 0.3f, 1.1f), sharpness = TK_CLAMP(pose.scale, 1, 2);
    float lean = tk_any(renderer, -0.2f, 0.2f) * (cutout->at_left || cutout->at_right ? 0.0f : 1.0f),
          slack = fabsf(lean) * height / 2;
    tk_region box = tk_renderer_region(renderer, left - slack, top, left + width + slack, top + height);
    for (int y = box.top; y < box.bottom; y++) {
        for (int x = box.left; x < box.right; x++) {
            float down = (float)y / renderer->scale - top, v = down / pose.scale;
            float u = ((float)x / renderer->scale - left + lean * (down - height / 2)) / across;
            float cover, heat;
            sample_cutout(cutout, mirror ? (float)(cutout->width - 1) - u : u, v, &cover, &heat);
            renderer->cover[y * renderer->canvas.width + x] = tk_unit(0.5f + (cover - 0.5f) * sharpness);
            renderer->heat[y * renderer->canvas.width + x] = 1 + texture * (heat - 1);
        }
    }
    blend(renderer, box, pose.contrast, tk_any(renderer, 0, 0.08f) * sharpness);
}
