#include "data/canvas.h"

#include "base/numbers.h"

#define LEAST_IN_VIEW 0.35f /* of a box, for it to teach */

static inline int reflect(int i, int size)
{
    i = i < 0 ? -1 - i : i >= size ? 2 * size - 1 - i : i;
    return TK_CLAMP(i, 0, size - 1);
}

static void copy_shifted(const tk_canvas *canvas, const uint8_t *picture, int dx, int dy, bool mirror)
{
    int width = canvas->width, channels = canvas->channels;
    float *out = canvas->pixels;
    for (int y = 0; y < canvas->height; y++) {
        const uint8_t *row = picture + reflect(y + dy, canvas->height) * width * channels;
        for (int x = 0; x < width; x++) {
            const uint8_t *pixel = row + reflect((mirror ? width - 1 - x : x) + dx, width) * channels;
            for (int channel = 0; channel < channels; channel++)
                *out++ = (float)pixel[channel] * (1.0f / 255);
        }
    }
}

static inline void sample_between(const tk_canvas *canvas, const uint8_t *picture, float x, float y,
                                  float *out)
{
    enum { BIAS = 8192 }; /* makes truncation round down */
    int left = (int)(x + BIAS) - BIAS, top = (int)(y + BIAS) - BIAS, channels = canvas->channels;
    float across = x - (float)left, down = y - (float)top;
    int x0 = reflect(left, canvas->width) * channels, x1 = reflect(left + 1, canvas->width) * channels;
    const uint8_t *above = picture + reflect(top, canvas->height) * canvas->width * channels;
    const uint8_t *below = picture + reflect(top + 1, canvas->height) * canvas->width * channels;
    for (int c = 0; c < channels; c++) {
        float upper = (float)above[x0 + c] + across * (float)(above[x1 + c] - above[x0 + c]);
        float lower = (float)below[x0 + c] + across * (float)(below[x1 + c] - below[x0 + c]);
        out[c] = (upper + down * (lower - upper)) * (1.0f / 255);
    }
}

/* The inverse of what tk_canvas_warp() does to a pixel. A box is small, so only its middle is turned. */
static void move_boxes(const tk_canvas *canvas, tk_boxes *boxes, int dx, int dy, bool mirror, float scale,
                       float angle)
{
    float width = (float)canvas->width, height = (float)canvas->height;
    float cosine = cosf(angle) / scale, sine = sinf(angle) / scale;
    int kept = 0;
    for (int i = 0; i < boxes->count; i++) {
        tk_box b = boxes->items[i];
        float u = (b.x0 + b.x1 - 1) / 2 * width - (float)dx, v = (b.y0 + b.y1 - 1) / 2 * height - (float)dy;
        float x = 0.5f + (mirror ? -1.0f : 1.0f) * (cosine * u + sine * v) / width;
        float y = 0.5f + (cosine * v - sine * u) / height;
        float across = (b.x1 - b.x0) / scale / 2, down = (b.y1 - b.y0) / scale / 2;
        b = (tk_box){TK_MAX(x - across, 0),
                     TK_MAX(y - down, 0),
                     TK_MIN(x + across, 1),
                     TK_MIN(y + down, 1),
                     b.score,
                     b.label};
        if ((b.x1 - b.x0) * (b.y1 - b.y0) < LEAST_IN_VIEW * 4 * across * down)
            b.score = 0;
        if (b.x1 > b.x0 && b.y1 > b.y0)
            boxes->items[kept++] = b;
    }
    boxes->count = kept;
}

void tk_canvas_warp(const tk_canvas *canvas, const uint8_t *picture, const tk_augment *augment,
                    tk_random *random, tk_boxes *boxes)
{
    int reach_x = (int)lroundf(augment->shift * (float)canvas->width);
    int reach_y = (int)lroundf(augment->shift * (float)canvas->height);
    int dx = tk_random_below(random, 2 * reach_x + 1) - reach_x;
    int dy = tk_random_below(random, 2 * reach_y + 1) - reach_y;
    bool mirror = tk_random_chance(random, augment->flip);
    if (augment->zoom == 0 && augment->rotate == 0) {
        copy_shifted(canvas, picture, dx, dy, mirror);
        if (boxes)
            move_boxes(canvas, boxes, dx, dy, mirror, 1, 0);
        return;
    }
    float scale = powf(1 + augment->zoom, tk_random_between(random, -1, 1));
    float angle = tk_random_between(random, -1, 1) * augment->rotate * (float)M_PI / 180;
    if (boxes)
        move_boxes(canvas, boxes, dx, dy, mirror, scale, angle);
    float cosine = scale * cosf(angle), sine = scale * sinf(angle);
    float middle_x = (float)(canvas->width - 1) / 2, middle_y = (float)(canvas->height - 1) / 2;
    float *out = canvas->pixels;
    for (int row = 0; row < canvas->height; row++) {
        for (int column = 0; column < canvas->width; column++, out += canvas->channels) {
            float x = mirror ? middle_x - (float)column : (float)column - middle_x, y = (float)row - middle_y;
            sample_between(canvas, picture, middle_x + (float)dx + cosine * x - sine * y,
                           middle_y + (float)dy + sine * x + cosine * y, out);
        }
    }
}

TK_WIDE_LOOPS void tk_canvas_apply_curve(const tk_canvas *canvas, const float curve[TK_CURVE_POINTS + 1])
{
    for (int i = 0, size = tk_canvas_size(canvas); i < size; i++) {
        float place = TK_CLAMP(canvas->pixels[i], 0, 0.99999f) * TK_CURVE_POINTS;
        int point = (int)place;
        canvas->pixels[i] = curve[point] + (place - (float)point) * (curve[point + 1] - curve[point]);
    }
}

void tk_canvas_vary_intensity(const tk_canvas *canvas, float strength, tk_random *random)
{
    float gamma = expf(strength * tk_random_between(random, -1, 1));
    float contrast = expf(strength * tk_random_between(random, -0.6f, 0.6f));
    float brightness = strength * tk_random_between(random, -0.2f, 0.2f);
    float curve[TK_CURVE_POINTS + 1];
    for (int i = 0; i <= TK_CURVE_POINTS; i++) {
        float level = (powf((float)i / TK_CURVE_POINTS, gamma) - 0.5f) * contrast + 0.5f + brightness;
        curve[i] = TK_CLAMP(level, 0, 1);
    }
    tk_canvas_apply_curve(canvas, curve);
}

void tk_canvas_vary_colour(const tk_canvas *canvas, float strength, tk_random *random)
{
    float saturation = 1 + strength * tk_random_between(random, -1, 1), tint[3];
    for (int c = 0; c < 3; c++)
        tint[c] = 1 + strength * tk_random_between(random, -0.2f, 0.2f);
    for (float *pixel = canvas->pixels; pixel < canvas->pixels + tk_canvas_size(canvas); pixel += 3) {
        float grey = (pixel[0] + pixel[1] + pixel[2]) / 3;
        for (int c = 0; c < 3; c++) {
            float level = (grey + saturation * (pixel[c] - grey)) * tint[c];
            pixel[c] = TK_CLAMP(level, 0, 1);
        }
    }
}

void tk_canvas_cut_out(const tk_canvas *canvas, float share, tk_random *random)
{
    int side = (int)lroundf(share * (float)TK_MIN(canvas->width, canvas->height));
    int left = tk_random_below(random, canvas->width) - side / 2;
    int top = tk_random_below(random, canvas->height) - side / 2;
    int first = TK_MAX(left, 0) * canvas->channels,
        end = TK_MIN(left + side, canvas->width) * canvas->channels;
    for (int y = TK_MAX(top, 0); y < TK_MIN(top + side, canvas->height); y++)
        for (int i = first; i < end; i++)
            canvas->pixels[y * canvas->width * canvas->channels + i] = 0.5f;
}

TK_WIDE_LOOPS void tk_canvas_stretch(const tk_canvas *canvas)
{
    float *pixels = canvas->pixels, low = pixels[0], high = pixels[0];
    int size = tk_canvas_size(canvas);
#pragma omp simd reduction(min : low) reduction(max : high)
    for (int i = 0; i < size; i++) {
        low = TK_MIN(low, pixels[i]);
        high = TK_MAX(high, pixels[i]);
    }
    float range = high > low ? high - low : 1;
    for (int i = 0; i < size; i++)
        pixels[i] = (pixels[i] - low) / range;
}
