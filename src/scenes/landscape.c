#include "scenes/landscape.h"

#include "base/numbers.h"
#include "scenes/figure.h"

#include <string.h>

#define BOTTOM TK_SCENE_UNITS_HIGH
#define QUAD(...) ((const tk_point[]){__VA_ARGS__})

/* The lower part of the frame, which is seldom sky. */
static tk_pixel_box land(const tk_renderer *renderer)
{
    return tk_renderer_pixels(renderer, 0, TK_CLAMP(renderer->horizon + 4, 10, 45), renderer->width, BOTTOM);
}

static tk_ink textured(tk_renderer *renderer, float level, float strength)
{
    return (tk_ink){level, strength * tk_any(renderer, 0, 1), strength * tk_any(renderer, 0, 0.7f),
                    strength * tk_any(renderer, -3, 3)};
}

static float ground_at(tk_renderer *renderer, float nearness)
{
    float top = TK_CLAMP(renderer->horizon, 5, BOTTOM);
    return top + nearness * (BOTTOM + 4 - top);
}

/* Patches flatten with distance; by day, sun and shade give them hard edges. */
static void paint_ground(tk_renderer *renderer)
{
    int width = renderer->canvas.width, height = renderer->canvas.height;
    float *patches = renderer->heat, *restrict pixels = renderer->canvas.pixels;
    float cells = tk_any_scale(renderer, 3, 16), flatness = tk_any(renderer, 1, 3.2f);
    memset(patches, 0, (size_t)width * height * sizeof *patches);
    float slant =
        tk_maybe(renderer, 0.4f) ? tk_any(renderer, -4, 4) : 0; /* furrows, banks and long shadows */
    tk_point size = {cells, slant != 0 ? cells * flatness / (1 + fabsf(slant)) : cells * flatness};
    tk_renderer_add_noise(renderer, patches, height, size, slant, 1.4f);
    float soft = tk_any_scale(renderer, 0.08f, 0.9f),
          hard = tk_maybe(renderer, 0.3f) ? tk_any_scale(renderer, 0.6f, 4) : 0;
    float rough = tk_any_scale(renderer, 0.05f, 0.6f), grain = tk_any_scale(renderer, 0.03f, 0.5f),
          shade = tk_any(renderer, -1, 1.2f);
    float down = tk_any(renderer, -1.5f, 3.5f) / (float)height,
          across = tk_any(renderer, -1, 1) / (float)width;
    for (int y = 0; y < height; y++) {
        float nearness = 0.3f + tk_unit(((float)y / renderer->scale - renderer->horizon) / 30);
        for (int x = 0, i = y * width; x < width; x++, i++)
            pixels[i] = down * (float)(y - height / 2.0) + across * (float)x + soft * patches[i] +
                        rough * renderer->coarse[i] + nearness * grain * renderer->fine[i] +
                        hard * tk_unit(2.5f * (patches[i] + 0.45f * renderer->fine[i] - shade));
    }
}

/* Paints everything above a skyline: sky behind trees, or trees behind a field. */
static void paint_above(tk_renderer *renderer, float line, float ragged, tk_ink ink)
{
    int width = renderer->canvas.width, offset = tk_renderer_texture_offset(renderer);
    float tilt = tk_any(renderer, -0.4f, 0.4f) * tk_any(renderer, 0, 1) / renderer->scale,
          sharpness = tk_any_scale(renderer, 0.15f, 1);
    float leafy = ragged * tk_any(renderer, 0.1f, 0.7f), *restrict pixels = renderer->canvas.pixels;
    const float *coarse = renderer->coarse + offset, *fine = renderer->fine + offset;
    for (int y = 0;
         y <
         tk_renderer_pixels(renderer, 0, 0, 0, line + 3 * ragged + 8 + fabsf(tilt) * (float)width / 2).bottom;
         y++) {
        float above = line - (float)y / renderer->scale, level = ink.level + ink.slope * above / 30;
        for (int x = 0, i = y * width; x < width; x++, i++) {
            float inside = above + tilt * ((float)x - (float)width / 2) + ragged * coarse[x] +
                           ragged / 2 * coarse[i] + leafy * fine[i];
            pixels[i] += tk_unit(0.5f + sharpness * inside) * (level + ink.rough * renderer->coarse[i] +
                                                               ink.grain * renderer->fine[i] - pixels[i]);
        }
    }
}

/* Undergrowth, rock faces and banks that fill the view: strong, folded patterns at every scale. */
static void paint_thicket(tk_renderer *renderer)
{
    int size = tk_canvas_size(&renderer->canvas);
    float *folds = renderer->heat, *restrict pixels = renderer->canvas.pixels;
    float stretch = tk_any_scale(renderer, 0.5f, 2), slant = tk_any(renderer, -1, 1),
          cells = tk_any_scale(renderer, 2, 6);
    float fade = tk_any(renderer, 0.35f, 0.75f), strength = 1.5f;
    memset(folds, 0, size * sizeof *folds);
    for (int octave = 0; octave < 4; octave++) {
        tk_point grid = {cells * stretch, 0.75f * cells / stretch};
        tk_renderer_add_noise(renderer, folds, renderer->canvas.height, grid,
                              slant + tk_any(renderer, -0.5f, 0.5f), strength);
        cells *= 2.1f, strength *= fade;
    }
    float rise = tk_any(renderer, -2, 2) / (float)size, level = tk_any(renderer, -0.8f, 0.8f);
    float edge = tk_any_scale(renderer, 0.4f, 4), step = tk_any_scale(renderer, 0.7f, 4),
          soft = tk_any(renderer, 0.2f, 1);
    for (int i = 0; i < size; i++)
        pixels[i] += soft * folds[i] +
                     step * (tk_unit(edge * (folds[i] + rise * (2 * (float)i - (float)size) - level)) - 0.5f);
}

/* Tussocks, reeds and palm leaves. */
static void paint_fronds(tk_renderer *renderer, float level)
{
    tk_point root = {tk_any(renderer, 0, renderer->width), tk_any(renderer, 10, BOTTOM + 5)};
    float length = tk_any_scale(renderer, 8, 40), spread = tk_any(renderer, 0.3f, 2.2f),
          width = tk_any(renderer, 0, 12);
    for (int i = tk_any_count(renderer, 5, 14); i > 0; i--) {
        float angle = tk_any(renderer, -spread, spread), reach = length * tk_any(renderer, 0.5f, 1);
        tk_point from = {root.x + width * angle / spread, root.y};
        tk_paint_line(renderer, from, (tk_point){from.x + reach * sinf(angle), from.y - reach * cosf(angle)},
                      tk_any_scale(renderer, 0.4f, 2),
                      (tk_ink){level + tk_any(renderer, -0.7f, 0.7f), 0.2f, 0.2f});
    }
}

static void paint_road(tk_renderer *renderer)
{
    tk_ink ink = textured(renderer, tk_any(renderer, -2, 4.5f), 0.35f);
    float top = fmaxf(renderer->horizon, -5), width = renderer->width;
    if (tk_maybe(renderer, 0.35f)) { /* across the view */
        float y = ground_at(renderer, tk_any(renderer, 0.05f, 0.9f)), rise = tk_any(renderer, -10, 10);
        tk_paint_line(renderer, (tk_point){-5, y - rise}, (tk_point){width + 5, y + rise},
                      tk_any_scale(renderer, 1.5f, 16), ink);
        return;
    }
    float far = tk_any(renderer, 0, width), near = tk_any(renderer, 0, width), half = tk_any(renderer, 8, 60),
          end = tk_any(renderer, 1, 8);
    tk_paint_quad(renderer,
                  QUAD({far - end, top}, {far + end, top}, {near + half, BOTTOM}, {near - half, BOTTOM}),
                  ink);
    for (int i = tk_any_count(renderer, 0, 3); i > 0; i--) /* ruts, kerbs and markings */
        tk_paint_line(
            renderer, (tk_point){far, top}, (tk_point){near + half * tk_any(renderer, -1.2f, 1.2f), BOTTOM},
            tk_any(renderer, 0.4f, 2), (tk_ink){ink.level + tk_any(renderer, -1.5f, 1.5f), 0.2f, 0.2f});
}

static void paint_tree(tk_renderer *renderer, float level)
{
    float size = tk_any_scale(renderer, 12, 90), thickness = size * tk_any(renderer, 0.03f, 0.1f);
    tk_point root = {tk_any(renderer, 0, renderer->width), ground_at(renderer, size / 110)};
    tk_point fork = {root.x + size * tk_any(renderer, -0.12f, 0.12f),
                     root.y - size * tk_any(renderer, 0.4f, 0.9f)};
    tk_ink bark = textured(renderer, level + tk_any(renderer, 0, 2.5f), 0.3f);
    tk_paint_line(renderer, root, fork, thickness, bark);
    for (int i = tk_any_count(renderer, 0, 3); i > 0; i--)
        tk_paint_line(renderer, fork,
                      (tk_point){fork.x + size * tk_any(renderer, -0.35f, 0.35f),
                                 fork.y - size * tk_any(renderer, 0.1f, 0.45f)},
                      thickness / 2, bark);
    if (tk_maybe(renderer, 0.75f))
        tk_paint_blob(renderer,
                      (tk_blob){{fork.x, fork.y - size * 0.15f},
                                {size * tk_any(renderer, 0.2f, 0.45f), size * tk_any(renderer, 0.13f, 0.3f)},
                                0.15f,
                                tk_any(renderer, 0.08f, 0.3f),
                                tk_any(renderer, 0, 2)},
                      textured(renderer, level + tk_any(renderer, -1, 1), 0.6f));
}

/* A point on a wall whose far end is `shrink` times as high: u runs along it and v up. */
static tk_point on_wall(tk_point corner, tk_point size, float shrink, float u, float v)
{
    return (tk_point){corner.x + u * size.x,
                      corner.y - size.y * (0.25f + (v - 0.25f) * (1 + u * (shrink - 1)))};
}

static void paint_panel(tk_renderer *renderer, tk_point corner, tk_point size, float shrink, tk_point low,
                        tk_point high, tk_ink ink)
{
    tk_paint_quad(
        renderer,
        QUAD(on_wall(corner, size, shrink, low.x, low.y), on_wall(corner, size, shrink, high.x, low.y),
             on_wall(corner, size, shrink, high.x, high.y), on_wall(corner, size, shrink, low.x, high.y)),
        ink);
}

static void paint_building(tk_renderer *renderer, float height, float level, float detail)
{
    tk_point size = {height * tk_any(renderer, 0.7f, 2.2f) * (tk_maybe(renderer, 0.5f) ? 1.0f : -1.0f),
                     height};
    tk_point corner = {tk_any(renderer, 0, renderer->width) - size.x / 2,
                       ground_at(renderer, height / 120 + tk_any(renderer, 0, 0.2f))};
    float shrink = tk_maybe(renderer, 0.5f) ? 1 : tk_any(renderer, 0.35f, 1);
    paint_panel(renderer, corner, size, shrink, (tk_point){0, 0}, (tk_point){1, 1},
                textured(renderer, level, detail / 8));
    if (tk_maybe(renderer, 0.55f)) {
        float ridge = tk_any(renderer, 0.05f, 0.48f), peak = tk_any(renderer, 1.2f, 1.7f);
        tk_paint_quad(renderer,
                      QUAD(on_wall(corner, size, shrink, -0.08f, 1), on_wall(corner, size, shrink, 1.08f, 1),
                           on_wall(corner, size, shrink, 1 - ridge, peak),
                           on_wall(corner, size, shrink, ridge, peak)),
                      textured(renderer, level + detail * tk_any(renderer, -2, 1.5f), detail / 6));
    }
    int columns = tk_any_count(renderer, 1, 5), floors = tk_any_count(renderer, 1, height > 20 ? 4 : 1);
    float glass = detail * tk_any(renderer, -1.3f, 1.3f), wide = tk_any(renderer, 0.15f, 0.38f),
          tall = tk_any(renderer, 0.15f, 0.35f);
    for (int floor = 0; floor < floors; floor++) {
        for (int column = 0; column < columns; column++) {
            float u = (float)column + 0.5f, v = (float)floor + 0.55f,
                  sill = floor == 0 && tk_maybe(renderer, 0.3f) ? 0 : v - tall;
            paint_panel(renderer, corner, size, shrink,
                        (tk_point){(u - wide) / (float)columns, sill / (float)floors},
                        (tk_point){(u + wide) / (float)columns, (v + tall) / (float)floors},
                        (tk_ink){level + glass * tk_any(renderer, 0.3f, 1.3f)});
        }
    }
}

static void paint_fence(tk_renderer *renderer, float level)
{
    tk_point size = {renderer->width * tk_any(renderer, 0.5f, 1.2f), tk_any_scale(renderer, 5, 45)};
    tk_point corner = {-2, ground_at(renderer, size.y / 60)};
    if (tk_maybe(renderer, 0.5f))
        corner.x = renderer->width + 2, size.x = -size.x;
    float shrink = tk_any(renderer, 0.2f, 1), thickness = size.y * tk_any(renderer, 0.025f, 0.07f);
    int posts = tk_any_count(renderer, 2, 11), rails = tk_any_count(renderer, 0, 5);
    tk_ink ink = {level, 0.2f, 0.1f};
    for (int i = 0; i < posts; i++) {
        float u = ((float)i + 0.5f) / (float)posts;
        tk_paint_line(renderer, on_wall(corner, size, shrink, u, 0), on_wall(corner, size, shrink, u, 1),
                      thickness, ink);
    }
    for (int i = 1; i <= rails; i++) {
        float v = 0.95f * (float)i / (float)rails;
        tk_paint_line(renderer, on_wall(corner, size, shrink, 0, v), on_wall(corner, size, shrink, 1, v),
                      thickness * 0.6f, ink);
    }
}

/* Overlapping shapes of every size stand in for rooms, yards and whatever else was not foreseen. */
static void paint_jumble(tk_renderer *renderer)
{
    float strength = tk_any_scale(renderer, 0.7f, 3), square = tk_any(renderer, 0, 1.5f);
    for (int i = tk_any_count(renderer, 4, 24); i > 0; i--) {
        tk_point at = {tk_any(renderer, 0, renderer->width), tk_any(renderer, 0, BOTTOM)};
        float size = 1.5f + 1.1f * (float)i;
        tk_point half = {size * tk_any_scale(renderer, 0.2f, 1.2f),
                         size * tk_any_scale(renderer, 0.2f, 1.2f)};
        tk_ink ink = textured(renderer, strength * tk_any(renderer, -1, 1.3f), strength / 6);
        if (tk_maybe(renderer, 0.25f))
            tk_paint_line(renderer, at,
                          (tk_point){at.x + tk_any(renderer, -30, 30), at.y + tk_any(renderer, -30, 30)},
                          tk_any_scale(renderer, 0.5f, 4), ink);
        else if (tk_maybe(renderer, square))
            tk_paint_rectangle(renderer, at.x - half.x, at.y - half.y, at.x + half.x, at.y + half.y, ink);
        else
            tk_paint_blob(renderer,
                          (tk_blob){at, half, tk_any(renderer, 0, 0.25f), tk_any(renderer, 0, 0.15f),
                                    tk_any_scale(renderer, 0.2f, 6)},
                          ink);
    }
}

/* Dung, stones, footprints and birds. */
static void paint_specks(tk_renderer *renderer)
{
    tk_renderer_keep_backdrop(renderer);
    float warmth = tk_any_scale(renderer, 1, 6) * (tk_maybe(renderer, 0.2f) ? -1.0f : 1.0f);
    for (int i = tk_any_count(renderer, 2, 14); i > 0; i--) {
        tk_point at = {tk_any(renderer, 0, renderer->width), tk_any(renderer, 0, BOTTOM)};
        float radius = tk_any_scale(renderer, 0.5f, 1.6f), mean, spread;
        tk_renderer_measure(renderer, tk_renderer_pixels(renderer, at.x, at.y, at.x, at.y), &mean, &spread);
        tk_paint_blob(renderer, (tk_blob){at, {radius * tk_any(renderer, 1, 2), radius}, .softness = 0.5f},
                      (tk_ink){mean + warmth * tk_any(renderer, 0.3f, 1)});
    }
}

void tk_landscape_paint(tk_renderer *renderer)
{
    paint_ground(renderer);
    float foliage = tk_any(renderer, -2.5f, 2), woods = 0;
    if (tk_maybe(renderer, 0.6f)) {
        woods = tk_any_scale(renderer, 3, 30);
        paint_above(renderer, renderer->horizon, tk_any(renderer, 0, 2),
                    textured(renderer, foliage, tk_any_scale(renderer, 0.2f, 1.1f)));
    }
    if (tk_maybe(renderer, 0.55f)) {
        float cold = tk_any_scale(renderer, 1.5f, 20);
        paint_above(renderer, renderer->horizon - woods, tk_any(renderer, 0.1f, 0.4f) * woods + 0.3f,
                    (tk_ink){foliage - cold, cold * tk_any(renderer, 0, 0.12f), 0,
                             -cold * tk_any(renderer, 0, 0.8f)});
    }
    if (tk_maybe(renderer, 0.15f))
        paint_thicket(renderer);
    if (tk_maybe(renderer, 0.3f))
        paint_road(renderer);
    for (int i = tk_maybe(renderer, 0.1f) ? tk_any_count(renderer, 1, 3) : 0; i > 0; i--)
        paint_fronds(renderer, foliage + tk_any(renderer, -1, 2));
    for (int i = tk_maybe(renderer, 0.27f) ? tk_any_count(renderer, 1, 4) : 0; i > 0; i--)
        paint_building(renderer, tk_any_scale(renderer, 8, 55), tk_any(renderer, -1.5f, 3.5f),
                       tk_any_scale(renderer, 0.7f, 3.5f));
    for (int i = tk_maybe(renderer, 0.4f) ? tk_any_count(renderer, 1, 6) : 0; i > 0; i--)
        paint_tree(renderer, foliage + 0.5f);
    if (tk_maybe(renderer, 0.15f))
        paint_fence(renderer, tk_any(renderer, -2, 4));
    if (tk_maybe(renderer, 0.14f))
        paint_jumble(renderer);
    if (tk_maybe(renderer, 0.2f))
        paint_specks(renderer);
}

float tk_landscape_contrast(tk_renderer *renderer)
{
    float mean, spread;
    tk_renderer_measure(renderer, land(renderer), &mean, &spread);
    return fminf(spread, 2.5f) * tk_any_scale(renderer, 1.3f, 6) + tk_any_scale(renderer, 0.5f, 6);
}

static void paint_vehicle(tk_renderer *renderer, tk_point at, float height, float base, float warmth)
{
    bool end_on = tk_maybe(renderer, 0.5f), lorry = tk_maybe(renderer, 0.35f);
    float half = height * (end_on ? tk_any(renderer, 0.42f, 0.7f) : tk_any(renderer, 0.8f, 1.45f));
    float wheel = height * tk_any(renderer, 0.15f, 0.23f),
          waist = at.y - height * tk_any(renderer, 0.52f, 0.65f), top = at.y - height;
    float front = half * (lorry || end_on ? tk_any(renderer, 0.85f, 1) : tk_any(renderer, 0.4f, 0.75f)),
          rake = lorry ? 0.97f : 0.72f;
    tk_ink paint = textured(renderer, base + warmth * tk_any(renderer, 0.1f, 1), fabsf(warmth) / 7);
    tk_ink hot = textured(renderer, base + fabsf(warmth) * tk_any(renderer, 0.6f, 1.8f), fabsf(warmth) / 7);
    tk_paint_rectangle(renderer, at.x - half * 0.8f, at.y - 1.2f * wheel, at.x + half * 0.8f,
                       at.y - wheel * 0.6f, hot);
    tk_paint_rectangle(renderer, at.x - half, waist, at.x + half, at.y - wheel, paint);
    tk_paint_quad(renderer,
                  QUAD({at.x - front, waist + 1}, {at.x + front, waist + 1}, {at.x + front * rake, top},
                       {at.x - front * rake, top}),
                  paint);
    float low = waist - height * 0.02f, high = top + height * 0.08f;
    if (tk_maybe(renderer, 0.8f))
        tk_paint_quad(renderer,
                      QUAD({at.x - front * 0.87f, low}, {at.x + front * 0.87f, low},
                           {at.x + front * rake * 0.87f, high}, {at.x - front * rake * 0.87f, high}),
                      (tk_ink){base + warmth * tk_any(renderer, -0.6f, 0.6f)});
    for (int side = -1; side <= 1; side += 2) {
        tk_point hub = {at.x + (float)side * half * (end_on ? 0.8f : 0.62f), at.y - wheel};
        tk_paint_blob(renderer, (tk_blob){hub, {end_on ? wheel / 2 : wheel, wheel}}, hot);
        if (end_on)
            tk_paint_blob(renderer, (tk_blob){{hub.x, waist + wheel * 0.7f}, {wheel / 2, wheel / 3}}, hot);
        else
            tk_paint_blob(renderer, (tk_blob){hub, {wheel / 2, wheel / 2}}, paint);
    }
}

static void paint_thing(tk_renderer *renderer, float choice, float warmth)
{
    float height = tk_any_scale(renderer, 5, 40), mean, spread;
    tk_point at = {tk_any(renderer, 0, renderer->width),
                   ground_at(renderer, tk_unit(height / 70 + tk_any(renderer, 0, 0.5f)))};
    tk_renderer_measure(renderer,
                        tk_renderer_pixels(renderer, at.x - height, at.y - height, at.x + height, at.y),
                        &mean, &spread);
    tk_ink ink = textured(renderer, mean + warmth, fabsf(warmth) * tk_any(renderer, 0.05f, 0.25f));
    tk_blob blob = {{at.x, at.y - height * 0.3f},
                    {height * tk_any(renderer, 0.35f, 1), height * 0.55f},
                    .floor = height * 0.3f};
    if (choice < 0.25f) {
        paint_vehicle(renderer, at, height, mean, warmth);
    } else if (choice < 0.4f) { /* a rock or a haystack */
        blob.lumpy = tk_any(renderer, 0.03f, 0.2f), blob.leafy = tk_any(renderer, 0, 0.04f);
        tk_paint_blob(renderer, blob, ink);
    } else if (choice < 0.53f) { /* a bush */
        blob.lumpy = 0.15f, blob.leafy = tk_any(renderer, 0.1f, 0.35f),
        blob.softness = tk_any(renderer, 0, 4);
        tk_paint_blob(renderer, blob, ink);
    } else if (choice < 0.66f) {
        tk_body body;
        tk_body_object(&body, renderer);
        tk_figure_body(
            renderer, &body,
            (tk_pose){at, height / body.height, tk_any(renderer, 0, 6.3f), 0.1f, warmth, .label = -1});
    } else if (choice < 0.75f) {
        paint_building(renderer, height * 0.7f, mean + warmth, warmth / 2);
    } else if (choice < 0.83f) { /* a post, a door or a box */
        tk_paint_rectangle(renderer, at.x, at.y - height, at.x + height * tk_any_scale(renderer, 0.08f, 1.3f),
                           at.y, ink);
    } else if (choice < 0.91f) { /* bare ground that keeps the day's heat */
        tk_paint_blob(
            renderer,
            (tk_blob){
                at, {height, height * tk_any(renderer, 0.1f, 0.4f)}, 0.25f, 0.12f, tk_any(renderer, 0, 5)},
            ink);
    } else { /* a lamp, a fire or a bird */
        float radius = tk_any_scale(renderer, 0.6f, 3);
        ink.level += fabsf(warmth) * tk_any(renderer, 0, 2);
        tk_paint_blob(renderer,
                      (tk_blob){{at.x, tk_any(renderer, 0, BOTTOM)},
                                {radius * tk_any(renderer, 0.8f, 2), radius},
                                .softness = 1},
                      ink);
    }
}

void tk_landscape_clutter(tk_renderer *renderer)
{
    tk_renderer_keep_backdrop(renderer);
    float contrast = tk_landscape_contrast(renderer), kind = tk_any(renderer, 0, 1);
    for (int i = tk_maybe(renderer, 0.6f) ? tk_any_count(renderer, 1, 4) : 0; i > 0; i--) {
        kind = tk_maybe(renderer, 0.5f) ? kind : tk_any(renderer, 0, 1);
        paint_thing(renderer, kind,
                    contrast * (tk_maybe(renderer, 0.15f) ? -0.5f : tk_any(renderer, 0.3f, 1)));
    }
    tk_renderer_keep_backdrop(renderer);
}

void tk_landscape_foreground(tk_renderer *renderer)
{
    float mean, spread, choice = tk_any(renderer, 0, 0.8f);
    tk_renderer_measure(renderer, land(renderer), &mean, &spread);
    tk_ink ink = textured(renderer, mean + spread * tk_any(renderer, -1, 0.3f), fminf(spread / 3, 0.7f));
    if (choice < 0.1f) { /* a crop or tall grass */
        tk_paint_blob(renderer,
                      (tk_blob){{tk_any(renderer, 0, renderer->width), BOTTOM + 2},
                                {tk_any(renderer, 20, 90), tk_any(renderer, 5, 14)},
                                0.15f,
                                0.25f,
                                1},
                      ink);
    } else if (choice < 0.19f) { /* trunks, bars or stalks */
        for (int i = tk_any_count(renderer, 1, 3); i > 0; i--) {
            float x = tk_any(renderer, 0, renderer->width);
            tk_paint_line(renderer, (tk_point){x, BOTTOM + 2}, (tk_point){x + tk_any(renderer, -12, 12), -2},
                          tk_any_scale(renderer, 0.6f, 4), ink);
        }
    } else if (choice < 0.24f) { /* leaves, or the camera's housing, at an edge */
        tk_point corner = {tk_maybe(renderer, 0.5f) ? 0 : renderer->width, tk_any(renderer, -5, 10)};
        tk_paint_blob(renderer,
                      (tk_blob){corner,
                                {tk_any(renderer, 6, 20), tk_any(renderer, 6, 18)},
                                0.2f,
                                tk_any(renderer, 0, 0.3f),
                                tk_any(renderer, 0, 6)},
                      ink);
    } else if (choice < 0.27f) {
        paint_fence(renderer, ink.level);
    }
}
