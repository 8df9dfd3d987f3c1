#include "scenes/sensor.h"

#include "base/numbers.h"

#include <assert.h>

TK_WIDE_LOOPS void tk_sensor_blur(const tk_canvas *canvas, float amount, float *spare)
{
    int width = canvas->width, height = canvas->height;
    float *pixels = canvas->pixels, keep = 1 - 2 * amount;
    for (int y = 0; y < height; y++) {
        const float *row = pixels + y * width;
        const float *above = y > 0 ? row - width : row, *below = y + 1 < height ? row + width : row;
        for (int x = 0; x < width; x++)
            spare[y * width + x] = keep * row[x] + amount * (above[x] + below[x]);
    }
    for (int y = 0; y < height; y++) {
        const float *in = spare + y * width;
        float *out = pixels + y * width;
        out[0] = in[0], out[width - 1] = in[width - 1];
        for (int x = 1; x + 1 < width; x++)
            out[x] = keep * in[x] + amount * (in[x - 1] + in[x + 1]);
    }
}

/* The sum of two random bytes is near enough to normal, and one draw gives four of them. */
static void fill_noise(float *values, int count, float strength, tk_random *random)
{
    uint64_t bits = 0;
    for (int i = 0; i < count; i++, bits >>= 16) {
        if (i % 4 == 0)
            bits = tk_random_bits(random);
        values[i] = (float)((int)(bits & 255) - (int)(bits >> 8 & 255)) * (strength / 104.5f);
    }
}

TK_WIDE_LOOPS static void add_noise(const tk_canvas *canvas, float strength, float stripes, tk_random *random,
                                    float *spare)
{
    assert(canvas->width > 0 && canvas->height > 0);
    float columns[canvas->width], rows[canvas->height];
    fill_noise(columns, canvas->width, strength * stripes, random);
    fill_noise(rows, canvas->height, strength * tk_random_between(random, 0, 0.35f), random);
    fill_noise(spare, tk_canvas_size(canvas), strength, random);
    for (int y = 0; y < canvas->height; y++)
        for (int x = 0; x < canvas->width; x++)
            canvas->pixels[y * canvas->width + x] += spare[y * canvas->width + x] + columns[x] + rows[y];
}

void tk_sensor_noise(const tk_canvas *canvas, float strength, tk_random *random, float *spare)
{
    add_noise(canvas, strength, tk_random_between(random, 0, 0.7f), random, spare);
}

/* What preparation leaves of a fire, a lamp or a dead pixel: a patch at one end of the scale or just beyond.
 */
static void add_spot(const tk_canvas *canvas, tk_random *random)
{
    bool hot = tk_random_chance(random, 0.8f);
    int side = hot ? 1 + tk_random_below(random, 1 + TK_MIN(canvas->width, canvas->height) / 8) : 1;
    int left = tk_random_below(random, canvas->width - side + 1);
    int top = tk_random_below(random, canvas->height - side + 1);
    float level = hot ? tk_random_between(random, 0.85f, side > 3 ? 1.1f : 1.7f) : 0;
    for (int y = top; y < top + side; y++)
        for (int x = left; x < left + side; x++)
            canvas->pixels[y * canvas->width + x] = level;
}

/* Likewise of a cold sky. */
static void add_sky(const tk_canvas *canvas, tk_random *random)
{
    int rows = 1 + tk_random_below(random, 1 + canvas->height / 10);
    for (int i = 0; i < rows * canvas->width; i++)
        canvas->pixels[i] = 0;
}

/* A lens that is warmer or colder than when the camera last calibrated itself. */
static void shade(const tk_canvas *canvas, float strength, tk_random *random)
{
    float centre_x = tk_random_between(random, 0.35f, 0.65f),
          centre_y = tk_random_between(random, 0.35f, 0.65f);
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++) {
            float u = (float)x / (float)canvas->width - centre_x,
                  v = (float)y / (float)canvas->height - centre_y;
            canvas->pixels[y * canvas->width + x] += strength * (u * u + v * v);
        }
    }
}

/* Histogram equalisation with a plateau, as a Lepton's gain control does, blended with a straight line. */
static void equalise(const tk_canvas *canvas, float share, float plateau)
{
    float counts[TK_CURVE_POINTS] = {0}, curve[TK_CURVE_POINTS + 1] = {0};
    int size = tk_canvas_size(canvas);
    for (int i = 0; i < size; i += 3)
        counts[(int)(TK_CLAMP(canvas->pixels[i], 0, 0.999f) * TK_CURVE_POINTS)] += 3.0f / (float)size;
    for (int i = 0; i < TK_CURVE_POINTS; i++)
        curve[i + 1] = curve[i] + fminf(counts[i], plateau);
    for (int i = 0; i <= TK_CURVE_POINTS; i++)
        curve[i] = share * curve[i] / curve[TK_CURVE_POINTS] + (1 - share) * (float)i / TK_CURVE_POINTS;
    tk_canvas_apply_curve(canvas, curve);
}

void tk_sensor_vary(const tk_canvas *canvas, tk_random *random, float *spare)
{
    for (int pass = 0; pass < 3 && tk_random_chance(random, pass ? 0.17f : 0.6f); pass++)
        tk_sensor_blur(canvas, tk_random_between(random, pass ? 0.2f : 0.05f, 0.3f), spare);
    if (tk_random_chance(random, 0.3f))
        shade(canvas, tk_random_between(random, -0.4f, 0.5f), random);
    /* Most of a node's frames have no flat-field correction, and so strong columns and grain. */
    bool uncorrected = tk_random_chance(random, 0.35f);
    if (uncorrected)
        add_noise(canvas, tk_random_between(random, 0.008f, 0.036f), tk_random_between(random, 0.7f, 1.6f),
                  random, spare);
    else
        tk_sensor_noise(canvas, 0.0015f * powf(9, tk_random_between(random, 0, 1)), random, spare);
    if (!uncorrected && tk_random_chance(random, 0.35f)) {
        tk_canvas_stretch(canvas);
        equalise(canvas, tk_random_between(random, 0.3f, 1), tk_random_between(random, 0.03f, 0.2f));
    }
    if (!uncorrected && tk_random_chance(random, 0.25f))
        tk_sensor_blur(canvas, tk_random_between(random, -0.35f, 0), spare);
    tk_canvas_stretch(canvas);
    if (tk_random_chance(random, 0.06f))
        add_sky(canvas, random);
    if (tk_random_chance(random, 0.12f)) {
        add_spot(canvas, random);
        tk_canvas_stretch(canvas);
    }
}
