#include "scenes/renderer.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CELLS = 128 };

tk_renderer tk_renderer_make(tk_pool *pool, int width, int height)
{
    size_t size = (size_t)width * height;
    float scale = (float)height / TK_SCENE_UNITS_HIGH;
    return (tk_renderer){.canvas = {TK_NEW(pool, float, size), width, height, 1},
                         .width = (float)width / scale,
                         .scale = scale,
                         .coarse = TK_NEW(pool, float, 2 * size),
                         .fine = TK_NEW(pool, float, 2 * size),
                         .backdrop = TK_NEW(pool, float, size),
                         .source = TK_NEW(pool, float, size),
                         .cover = TK_NEW(pool, float, size),
                         .heat = TK_NEW(pool, float, size),
                         .depth = TK_NEW(pool, float, size),
                         .owner = TK_NEW(pool, uint8_t, size)};
}

/* The row wraps round, and is written twice so that it can be read from any start. */
TK_WIDE_LOOPS static void noise_row(tk_random *random, float *row, int width, int cells)
{
    float knots[MOST_CELLS + 2] = {0}, step = (float)cells / (float)width;
    for (int i = 0; i < cells; i++)
        knots[i] = tk_random_between(random, -1, 1);
    knots[cells] = knots[cells + 1] = knots[0];
    for (int x = 0; x < width; x++) {
        int knot = (int)((float)x * step);
        float t = (float)x * step - (float)knot;
        row[x] = row[width + x] = knots[knot] + t * t * (3 - 2 * t) * (knots[knot + 1] - knots[knot]);
    }
}

TK_WIDE_LOOPS void tk_renderer_add_noise(tk_renderer *renderer, float *plane, int rows, tk_point cells,
                                         float slant, float strength)
{
    int width = renderer->canvas.width, across = (int)TK_CLAMP(cells.x + 0.5f, 2, MOST_CELLS);
    float buffers[2][2 * width], *above = buffers[0], *below = buffers[1];
    tk_random random = {tk_random_bits(&renderer->random)}; /* its own: some resolutions draw more */
    float t = 1 + tk_random_between(&random, 0, 1), start = tk_random_between(&random, 32, 33) * (float)width;
    noise_row(&random, below, width, across);
    for (int y = 0; y < rows; y++, plane += width) {
        while (t >= 1) {
            float *spare = above;
            above = below;
            below = spare;
            noise_row(&random, below, width, across);
            t -= 1;
        }
        int first = abs((int)(start + slant * (float)y)) % width;
        float blend = t * t * (3 - 2 * t);
        for (int x = first; x < first + width; x++)
            plane[x - first] += strength * (above[x] + blend * (below[x] - above[x]));
        t += cells.y / (float)renderer->canvas.height;
    }
}

static void make_texture(tk_renderer *renderer, float *plane, float cells, float stretch)
{
    int rows = 2 * renderer->canvas.height;
    memset(plane, 0, (size_t)rows * renderer->canvas.width * sizeof *plane);
    tk_point size = {cells / stretch, 0.75f * cells * stretch};
    tk_renderer_add_noise(renderer, plane, rows, size, tk_any(renderer, -0.6f, 0.6f), 1.5f);
    size = (tk_point){2.2f * size.x, 2.2f * size.y};
    float slant = tk_any(renderer, -0.7f, 0.7f);
    tk_renderer_add_noise(renderer, plane, rows, size, slant, tk_any(renderer, 0.5f, 1.1f));
}

float tk_renderer_horizon(tk_random *random)
{
    return tk_random_chance(random, 0.2f) ? tk_random_between(random, -30, 4)
                                          : tk_random_between(random, 4, 44);
}

void tk_renderer_begin(tk_renderer *renderer, tk_random random)
{
    renderer->random = random;
    renderer->boxes.count = 0;
    memset(renderer->owner, 0, tk_canvas_size(&renderer->canvas));
    renderer->horizon = tk_renderer_horizon(&renderer->random);
    make_texture(renderer, renderer->coarse, tk_any_scale(renderer, 4, 10),
                 tk_any_scale(renderer, 0.8f, 1.3f));
    make_texture(renderer, renderer->fine, tk_any_scale(renderer, 14, 30),
                 tk_any_scale(renderer, 0.75f, 1.3f));
}

tk_pixel_box tk_renderer_pixels(const tk_renderer *renderer, float left, float top, float right, float bottom)
{
    float width = (float)renderer->canvas.width, height = (float)renderer->canvas.height,
          scale = renderer->scale;
    return (tk_pixel_box){
        (int)TK_CLAMP(left * scale - 1, 0, width), (int)TK_CLAMP(top * scale - 1, 0, height),
        (int)TK_CLAMP(right * scale + 2, 0, width), (int)TK_CLAMP(bottom * scale + 2, 0, height)};
}

void tk_renderer_keep_backdrop(const tk_renderer *renderer)
{
    memcpy(renderer->backdrop, renderer->canvas.pixels, tk_canvas_size(&renderer->canvas) * sizeof(float));
}

void tk_renderer_measure(const tk_renderer *renderer, tk_pixel_box box, float *mean, float *spread)
{
    float sum = 0, squares = 0, count = 0;
    for (int y = box.top; y < box.bottom; y += 2) {
        for (int x = box.left; x < box.right; x += 2) {
            float value = renderer->backdrop[y * renderer->canvas.width + x];
            sum += value, squares += value * value, count++;
        }
    }
    count = TK_MAX(count, 1);
    *mean = sum / count;
    *spread = sqrtf(TK_MAX(squares / count - *mean * *mean, 0));
}

int tk_renderer_texture_offset(tk_renderer *renderer)
{
    return tk_random_below(&renderer->random, renderer->canvas.height) * renderer->canvas.width;
}

/* Lays ink over one row, as far as renderer->cover says. `down` runs from 0 at the shape's top to 1. */
static void lay_ink(const tk_renderer *renderer, tk_pixel_box box, int y, tk_ink ink, float down, int offset)
{
    int row = y * renderer->canvas.width;
    float *restrict pixels = renderer->canvas.pixels + row, level = ink.level + ink.slope * (down - 0.5f);
    const float *coarse = renderer->coarse + offset + row, *fine = renderer->fine + offset + row;
    for (int x = box.left; x < box.right; x++)
        pixels[x] += renderer->cover[x] * (level + ink.rough * coarse[x] + ink.grain * fine[x] - pixels[x]);
}

TK_WIDE_LOOPS static void paint_quad(tk_renderer *renderer, const tk_point corners[4], tk_ink ink,
                                     float opacity)
{
    tk_point low = corners[0], high = corners[0];
    float area = 0, across[4], down[4], constant[4];
    for (int i = 0; i < 4; i++) {
        tk_point a = corners[i], b = corners[(i + 1) % 4];
        low = (tk_point){fminf(low.x, a.x), fminf(low.y, a.y)};
        high = (tk_point){fmaxf(high.x, a.x), fmaxf(high.y, a.y)};
        area += a.x * b.y - b.x * a.y;
    }
    for (int i = 0; i < 4; i++) { /* each edge as a distance in pixels, positive inside */
        tk_point a = corners[i], b = corners[(i + 1) % 4];
        float length = copysignf(hypotf(b.x - a.x, b.y - a.y) + 1e-6f, area);
        across[i] = (a.y - b.y) / length, down[i] = (b.x - a.x) / length;
        constant[i] = 0.5f - (across[i] * a.x + down[i] * a.y) * renderer->scale;
    }
    tk_pixel_box box = tk_renderer_pixels(renderer, low.x, low.y, high.x, high.y);
    int offset = tk_renderer_texture_offset(renderer);
    for (int y = box.top; y < box.bottom; y++) {
        float *restrict cover = renderer->cover;
        for (int x = box.left; x < box.right; x++) {
            float inside = 1;
            for (int i = 0; i < 4; i++)
                inside = TK_MIN(inside, across[i] * (float)x + (down[i] * (float)y + constant[i]));
            cover[x] = opacity * TK_MAX(inside, 0);
        }
        lay_ink(renderer, box, y, ink, ((float)y / renderer->scale - low.y) / (high.y - low.y + 1), offset);
    }
}

void tk_paint_quad(tk_renderer *renderer, const tk_point corners[4], tk_ink ink)
{
    paint_quad(renderer, corners, ink, 1);
}

void tk_paint_rectangle(tk_renderer *renderer, float left, float top, float right, float bottom, tk_ink ink)
{
    paint_quad(renderer, (tk_point[]){{left, top}, {right, top}, {right, bottom}, {left, bottom}}, ink, 1);
}

void tk_paint_line(tk_renderer *renderer, tk_point from, tk_point to, float thickness, tk_ink ink)
{
    float drawn = fmaxf(thickness, 1 / renderer->scale); /* a thinner line is fainter instead */
    float reach = drawn / 2 / (hypotf(to.x - from.x, to.y - from.y) + 1e-6f);
    float x = (from.y - to.y) * reach, y = (to.x - from.x) * reach;
    paint_quad(
        renderer,
        (tk_point[]){
            {from.x + x, from.y + y}, {to.x + x, to.y + y}, {to.x - x, to.y - y}, {from.x - x, from.y - y}},
        ink, thickness / drawn);
}

TK_WIDE_LOOPS void tk_paint_blob(tk_renderer *renderer, tk_blob blob, tk_ink ink)
{
    tk_point c = blob.centre, r = blob.radius;
    float reach = 1 + 2 * (blob.lumpy + blob.leafy), margin = blob.softness / 2, scale = renderer->scale;
    float floor = blob.floor > 0 ? blob.floor : reach * r.y + margin;
    float sharpness = fminf(r.x, r.y) / (blob.softness + 1 / scale), step = 1 / (scale * r.x);
    tk_pixel_box box = tk_renderer_pixels(renderer, c.x - reach * r.x - margin, c.y - reach * r.y - margin,
                                          c.x + reach * r.x + margin, c.y + floor);
    int outline = tk_renderer_texture_offset(renderer), offset = tk_renderer_texture_offset(renderer);
    for (int y = box.top; y < box.bottom; y++) {
        float v = ((float)y / scale - c.y) / r.y, *restrict cover = renderer->cover;
        const float *coarse = renderer->coarse + outline + y * renderer->canvas.width;
        const float *fine = renderer->fine + outline + y * renderer->canvas.width;
        for (int x = box.left; x < box.right; x++) {
            float u = (float)x * step - c.x / r.x;
            float inside = 1 - sqrtf(u * u + v * v) + blob.lumpy * coarse[x] + blob.leafy * fine[x];
            cover[x] = tk_unit(inside * sharpness + 0.5f) * tk_unit(floor - v * r.y + 0.6f * fine[x]);
        }
        lay_ink(renderer, box, y, ink, 0.5f + v / 2, offset);
    }
}
