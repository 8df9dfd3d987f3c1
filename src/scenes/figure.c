#include "scenes/figure.h"

#include "base/numbers.h"

#define LEAST_SHOWING 0.35f /* of a subject, for it to count */
#define LEAST_AREA 6        /* in square scene units, likewise */

static void clear(const tk_renderer *renderer, tk_pixel_box box)
{
    for (int y = box.top; y < box.bottom; y++) {
        for (int i = y * renderer->canvas.width + box.left; i < y * renderer->canvas.width + box.right; i++) {
            renderer->cover[i] = renderer->heat[i] = 0;
            renderer->depth[i] = -1e9f;
        }
    }
}

TK_WIDE_LOOPS static void blend(tk_renderer *renderer, tk_pixel_box box, float contrast, float mottling)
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

/* Notes the figure in `cover` as a subject. */
static void add_box(tk_renderer *renderer, tk_pixel_box region, int label)
{
    if (label < 0 || renderer->boxes.count == TK_MOST_BOXES)
        return;
    int width = renderer->canvas.width, area = 0;
    tk_pixel_box tight = {region.right, region.bottom, 0, 0};
    for (int y = region.top; y < region.bottom; y++) {
        for (int x = region.left; x < region.right; x++) {
            if (renderer->cover[y * width + x] < 0.4f)
                continue;
            renderer->owner[y * width + x] = (uint8_t)(renderer->boxes.count + 1);
            tight = (tk_pixel_box){TK_MIN(tight.left, x), TK_MIN(tight.top, y), TK_MAX(tight.right, x + 1),
                                   y + 1};
            area++;
        }
    }
    float across = 1 / (float)width, down = 1 / (float)renderer->canvas.height;
    if (area > 0)
        renderer->boxes.items[renderer->boxes.count++] = (tk_box){(float)tight.left * across,
                                                                  (float)tight.top * down,
                                                                  (float)tight.right * across,
                                                                  (float)tight.bottom * down,
                                                                  (float)area,
                                                                  label};
}

void tk_figure_boxes(const tk_renderer *renderer, tk_boxes *boxes)
{
    int showing[TK_MOST_BOXES + 1] = {0};
    for (int i = 0, size = tk_canvas_size(&renderer->canvas); i < size; i++)
        if (renderer->owner[i])
            showing[renderer->owner[i]]++;
    *boxes = renderer->boxes;
    float least = LEAST_AREA * renderer->scale * renderer->scale;
    for (int i = 0; i < boxes->count; i++)
        boxes->items[i].score = (float)showing[i + 1] >= fmaxf(LEAST_SHOWING * boxes->items[i].score, least);
}

/* Lays a real animal's markings, upside down, over a body. Else real skin would be a sign of the classes that
 * have the most cut-outs. */
static void add_markings(tk_renderer *renderer, tk_pixel_box box, const tk_cutout *hide)
{
    float strength = tk_any(renderer, 0.5f, 1.3f), share = tk_any(renderer, 0.6f, 0.9f);
    float across = share * (float)hide->width / (float)TK_MAX(box.right - box.left, 1);
    float down = share * (float)hide->height / (float)TK_MAX(box.bottom - box.top, 1);
    float left = (1 - share) * (float)hide->width * tk_any(renderer, 0, 1);
    for (int y = box.top; y < box.bottom; y++) {
        for (int x = box.left, i = y * renderer->canvas.width + x; x < box.right; x++, i++) {
            if (renderer->cover[i] == 0)
                continue;
            float cover, heat;
            sample_cutout(hide, left + across * (float)(x - box.left), down * (float)(box.bottom - y), &cover,
                          &heat);
            renderer->heat[i] *= 1 + strength * cover * (heat - 1);
        }
    }
}

/* To pixels, with z towards the camera. Nearer parts are larger, which matters only close up. */
static tk_vector project(const tk_renderer *renderer, const tk_pose *pose, const tk_body *body, tk_vector v,
                         float *radius)
{
    float across = v.x * cosf(pose->yaw) - v.z * sinf(pose->yaw),
          near = v.x * sinf(pose->yaw) + v.z * cosf(pose->yaw);
    float up = v.y * cosf(pose->pitch) - near * sinf(pose->pitch), middle = body->height / 2;
    near = near * cosf(pose->pitch) + v.y * sinf(pose->pitch);
    float scale = pose->scale / fmaxf(1 - near * pose->scale / TK_SCENE_FOCAL_LENGTH / 2, 0.7f);
    *radius *= scale * renderer->scale;
    return (tk_vector){(pose->feet.x + across * scale) * renderer->scale,
                       (pose->feet.y - middle * pose->scale - (up - middle) * scale) * renderer->scale,
                       near * pose->scale * renderer->scale};
}

static tk_pixel_box box_of(const tk_renderer *renderer, const tk_body_part *p)
{
    float unit = 1 / renderer->scale;
    return tk_renderer_pixels(renderer, unit * fminf(p->from.x - p->from_radius, p->to.x - p->to_radius),
                              unit * fminf(p->from.y - p->from_radius, p->to.y - p->to_radius),
                              unit * fmaxf(p->from.x + p->from_radius, p->to.x + p->to_radius),
                              unit * fmaxf(p->from.y + p->from_radius, p->to.y + p->to_radius));
}

/* `rim` is how much cooler a surface looks at a grazing angle. `shaggy` is how uneven the outline is. */
TK_WIDE_LOOPS static void draw_part(const tk_renderer *renderer, tk_body_part p, float rim, float shaggy)
{
    enum { VECTOR = 8 }; /* most parts are narrow, and odd pixels would be drawn one by one */
    tk_pixel_box box = box_of(renderer, &p);
    int columns = TK_MIN(TK_ROUND_UP(box.right - box.left, VECTOR), renderer->canvas.width);
    box.left = TK_MIN(box.left, renderer->canvas.width - columns), box.right = box.left + columns;
    float dx = p.to.x - p.from.x, dy = p.to.y - p.from.y, inverse = 1 / (dx * dx + dy * dy + 1e-3f);
    for (int y = box.top; y < box.bottom; y++) {
        int row = y * renderer->canvas.width;
        float *cover = renderer->cover + row, *heat = renderer->heat + row, *depth = renderer->depth + row;
        const float *fine = renderer->fine + row;
#pragma omp simd
        for (int x = box.left; x < box.right; x++) {
            float u = (float)x - p.from.x, v = (float)y - p.from.y, t = tk_unit((u * dx + v * dy) * inverse);
            float radius = p.from_radius + t * (p.to_radius - p.from_radius);
            radius += TK_MIN(shaggy, 0.25f * radius) * fine[x];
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
    tk_body_part parts[TK_MOST_PARTS];
    tk_pixel_box box = {renderer->canvas.width, renderer->canvas.height, 0, 0};
    float rim = tk_any(renderer, -0.1f, 0.5f), unevenness = tk_any(renderer, 0, 0.08f);
    float shaggy = fminf(body->shaggy * body->height * pose.scale * renderer->scale, 0.6f);
    for (int i = 0; i < body->count; i++) {
        tk_body_part *p = &parts[i];
        *p = body->parts[i];
        p->from = project(renderer, &pose, body, p->from, &p->from_radius);
        p->to = project(renderer, &pose, body, p->to, &p->to_radius);
        p->heat += unevenness * tk_any(renderer, -1, 1);
        tk_pixel_box own = box_of(renderer, p);
        box = (tk_pixel_box){TK_MIN(box.left, own.left), TK_MIN(box.top, own.top),
                             TK_MAX(box.right, own.right), TK_MAX(box.bottom, own.bottom)};
    }
    clear(renderer, box);
    for (int i = 0; i < body->count; i++)
        draw_part(renderer, parts[i], rim, shaggy);
    if (pose.hide)
        add_markings(renderer, box, pose.hide);
    add_box(renderer, box, pose.label);
    blend(renderer, box, pose.contrast, pose.hide ? body->mottling / 3 : body->mottling);
}

/* `step` is the size of a scene pixel in the cut-out's. A shrunken one takes two samples, against aliasing.
 */
static void sample_area(const tk_cutout *cutout, float x, float y, float step, float *cover, float *heat)
{
    if (step < 1.4f) {
        sample_cutout(cutout, x, y, cover, heat);
        return;
    }
    float covers[2], heats[2];
    sample_cutout(cutout, x - step / 4, y - step / 4, &covers[0], &heats[0]);
    sample_cutout(cutout, x + step / 4, y + step / 4, &covers[1], &heats[1]);
    *cover = (covers[0] + covers[1]) / 2;
    *heat = (covers[0] * heats[0] + covers[1] * heats[1]) / (2 * *cover + 1e-3f);
}

void tk_figure_cutout(tk_renderer *renderer, const tk_cutout *cutout, tk_pose pose, float roll)
{
    bool mirror = cosf(pose.yaw) < 0, at_side = cutout->at_left || cutout->at_right;
    float across = pose.scale * tk_any_scale(renderer, 0.75f, 1.15f);
    tk_point half = {across * (float)(cutout->width - 1) / 2, pose.scale * (float)(cutout->height - 1) / 2};
    tk_point middle = {pose.feet.x, (cutout->at_bottom ? TK_SCENE_UNITS_HIGH : pose.feet.y) - half.y};
    if (at_side)
        middle.x = cutout->at_left != mirror ? half.x : renderer->width - half.x;
    float texture = tk_any(renderer, 0.2f, 1.1f), sharpness = TK_CLAMP(pose.scale, 1, 2);
    float lean = at_side ? 0 : tk_any(renderer, -0.15f, 0.15f);
    float rise =
        at_side || cutout->at_bottom ? 0 : tk_any(renderer, -0.25f, 0.25f); /* as if seen from above */
    float cosine = cosf(roll), sine = sinf(roll), step = 1 / (pose.scale * renderer->scale);
    tk_point upright = {half.x + fabsf(lean) * half.y, half.y + fabsf(rise) * half.x};
    tk_point reach = {fabsf(cosine) * upright.x + fabsf(sine) * upright.y,
                      fabsf(sine) * upright.x + fabsf(cosine) * upright.y};
    tk_pixel_box box = tk_renderer_pixels(renderer, middle.x - reach.x, middle.y - reach.y,
                                          middle.x + reach.x, middle.y + reach.y);
    for (int y = box.top; y < box.bottom; y++) {
        for (int x = box.left; x < box.right; x++) {
            tk_point from = {(float)x / renderer->scale - middle.x, (float)y / renderer->scale - middle.y};
            float u = cosine * from.x + sine * from.y, v = cosine * from.y - sine * from.x, cover, heat;
            sample_area(cutout, (half.x + (mirror ? -1.0f : 1.0f) * (u + lean * v)) / across,
                        (half.y + v + rise * u) / pose.scale, step, &cover, &heat);
            renderer->cover[y * renderer->canvas.width + x] = tk_unit(0.5f + (cover - 0.5f) * sharpness);
            renderer->heat[y * renderer->canvas.width + x] = 1 + texture * (heat - 1);
        }
    }
    add_box(renderer, box, pose.label);
    blend(renderer, box, pose.contrast, tk_any(renderer, 0, 0.08f) * sharpness);
}
