/* Wavelet coefficients are coded a bit plane at a time, from the top. A coefficient's first 1 makes it
 * significant, and raises the activity of its neighbours, siblings and children, which predicts theirs.
 * Within a plane the likeliest go first, because they buy the most picture for each bit. */
#include "common/thumbnail.h"

#include "common/range_coder.h"
#include "common/thumbnail_model.h"
#include "common/wavelet.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = TK_THUMBNAIL_WIDTH,
    HEIGHT = TK_THUMBNAIL_HEIGHT,
    LEVELS = TK_THUMBNAIL_LEVELS,
    GREY = 128,
    PIXEL_SCALE = 4, /* the most that leaves the coarsest band within 16 bits */
    TOP_PLANE = 14,
    LAST_PLANE = 3,
};

/* These, the neighbours' weights and the passes' chances gave the best pictures on the frames of the prior.
 */
enum {
    INERTIA = 7,     /* a chance moves 1/128 of the way to each bit */
    FIRST_MEAN = 13, /* where in its interval a value lies on average, in 32nds; small ones are more common */
    REFINED_MEAN = 15,
    QUIET_ROW_CHANCE = 400,
    SMOOTHING_ROUNDS = 8,
};

/* A coefficient's state: its last coded plane (0 before the first), and what is known of it. */
enum { PLANE = 0x0f, SIGNIFICANT = 0x10, NEGATIVE = 0x20, REFINED = 0x40 };

/* Bit 0: high-pass along rows. Bit 1: along columns. */
enum { LOW_PASS, UPRIGHT_EDGES, LEVEL_EDGES, DIAGONAL };

typedef struct {
    int first, width, height;          /* `first` is its top left coefficient */
    int level, orientation;            /* level 0 is the finest */
    uint8_t most_activity[HEIGHT / 2]; /* in each row, so that most rows need no look */
} band;

typedef struct {
    tk_range_coder range;
    tk_thumbnail_work *work;
    tk_thumbnail_model model;
    band bands[LEVELS][4];
    int plane;
    int finest_level; /* that may have a significant coefficient */
} coder;

static band band_of(int level, int orientation)
{
    int left = tk_wavelet_side(WIDTH, level + 1), top = tk_wavelet_side(HEIGHT, level + 1);
    band b = {0, left, top, level, orientation};
    if (orientation & UPRIGHT_EDGES) {
        b.first += left;
        b.width = tk_wavelet_side(WIDTH, level) - left;
    }
    if (orientation & LEVEL_EDGES) {
        b.first += top * WIDTH;
        b.height = tk_wavelet_side(HEIGHT, level) - top;
    }
    return b;
}

static inline bool code_bit(coder *c, uint16_t *chance, bool bit)
{
    bit = tk_range_code(&c->range, *chance, bit);
    if (bit)
        *chance += (uint16_t)((UINT16_MAX - *chance) >> INERTIA);
    else
        *chance -= *chance >> INERTIA;
    return bit;
}

static uint8_t saturate(int activity)
{
    return (uint8_t)(activity > UINT8_MAX ? UINT8_MAX : activity);
}

/* Adds to `count` neighbours in a row, from column x, as far as they lie in the band. */
static inline void raise_activity(coder *c, band *b, int x, int y, const uint8_t *amounts, int count)
{
    if (y < 0 || y >= b->height)
        return;
    uint8_t *row = c->work->activity + b->first + y * WIDTH, most = b->most_activity[y];
    for (int i = x < 0 ? -x : 0, end = x + count > b->width ? b->width - x : count; i < end; i++) {
        uint8_t activity = row[x + i] = saturate(row[x + i] + amounts[i]);
        most = activity > most ? activity : most;
    }
    b->most_activity[y] = most;
}

static void spread_activity(coder *c, band *b, int x, int y)
{
    /* By orientation, since edges go on: the coefficient's own row, the next, and the one after. */
    static const struct {
        uint8_t own[5], next[3], far;
    } rows[4] = {[LOW_PASS] = {{2, 8, 0, 8, 2}, {2, 8, 2}, 2},
                 [UPRIGHT_EDGES] = {{0, 8, 0, 8, 0}, {1, 21, 1}, 2},
                 [LEVEL_EDGES] = {{2, 21, 0, 21, 2}, {1, 8, 1}, 0},
                 [DIAGONAL] = {{2, 8, 0, 8, 2}, {2, 8, 2}, 2}};
    static const uint8_t sibling = 6, parent = 3, children[] = {1, 4, 4, 1}, beside_children[] = {1, 1};
    const int own = b->orientation;
    raise_activity(c, b, x - 2, y, rows[own].own, 5);
    for (int side = -1; side <= 1; side += 2) {
        raise_activity(c, b, x - 1, y + side, rows[own].next, 3);
        raise_activity(c, b, x, y + 2 * side, &rows[own].far, 1);
    }
    if (own == LOW_PASS)
        return;
    for (int other = UPRIGHT_EDGES; other <= DIAGONAL; other++)
        if (other != own)
            raise_activity(c, &c->bands[b->level][other], x, y, &sibling, 1);
    if (b->level + 1 < LEVELS)
        raise_activity(c, &c->bands[b->level + 1][own], x / 2, y / 2, &parent, 1);
    for (int half = 0; half < 2 && b->level > 0; half++) {
        band *finer = &c->bands[b->level - 1][own];
        raise_activity(c, finer, 2 * x - 1, 2 * y + half, children, 4);
        raise_activity(c, finer, 2 * x, 2 * y - 1 + 3 * half, beside_children, 2);
    }
}

static int sign_at(const coder *c, const band *b, int x, int y)
{
    bool inside = x >= 0 && x < b->width && y >= 0 && y < b->height;
    uint8_t state = inside ? c->work->state[b->first + y * WIDTH + x] : 0;
    if (!(state & SIGNIFICANT))
        return 0;
    return state & NEGATIVE ? -1 : 1;
}

static int signum(int value)
{
    return (value > 0) - (value < 0);
}

/* The neighbours' signs predict this one; a mirrored neighbourhood predicts the opposite. */
static bool code_sign(coder *c, const band *b, int x, int y, bool negative)
{
    int beside = signum(sign_at(c, b, x - 1, y) + sign_at(c, b, x + 1, y));
    int above = signum(sign_at(c, b, x, y - 1) + sign_at(c, b, x, y + 1));
    int parent = 0;
    if (b->orientation != LOW_PASS && b->level + 1 < LEVELS)
        parent = sign_at(c, &c->bands[b->level + 1][b->orientation], x / 2, y / 2);
    int pattern = 9 * parent + 3 * beside + above;
    uint16_t *chance = &c->model.negative[b->orientation][abs(pattern)];
    return code_bit(c, chance, negative != (pattern < 0)) != (pattern < 0);
}

static void make_significant(coder *c, band *b, int x, int y)
{
    int i = b->first + y * WIDTH + x;
    int16_t *value = &c->work->coefficients[i];
    bool negative = code_sign(c, b, x, y, *value < 0);
    if (c->range.ended)
        return;
    c->work->state[i] |= SIGNIFICANT | (negative ? NEGATIVE : 0);
    if (!c->range.output)
        *value = (int16_t)(1 << c->plane);
    spread_activity(c, b, x, y);
}

static int bucket_of(unsigned activity)
{
    if (activity < 2)
        return (int)activity;
    int octave = 31 - __builtin_clz(activity);
    return 2 * octave + (int)(activity >> (octave - 1) & 1);
}

/* Has the top bit of the largest magnitude. */
static int largest_of(const int16_t *values, int count)
{
    int largest = 0;
    while (count-- > 0)
        largest |= abs(*values++);
    return largest;
}

/* Codes the coefficients that are not yet significant, and at least this likely to become so. */
static void find_significant(coder *c, band *b, uint16_t least_chance)
{
    uint16_t *chances = c->model.significant[b->level][b->orientation == DIAGONAL];
    unsigned least_activity = 0;
    while (least_activity <= UINT8_MAX && chances[bucket_of(least_activity)] < least_chance)
        least_activity += 1 + least_activity / 4;
    const int plane = c->plane, width = b->width;
    for (int y = 0; y < b->height && !c->range.ended; y++) {
        if (b->most_activity[y] < least_activity)
            continue;
        const int16_t *values = c->work->coefficients + b->first + y * WIDTH;
        const uint8_t *activity = c->work->activity + b->first + y * WIDTH;
        uint8_t *state = c->work->state + b->first + y * WIDTH;
        /* In the two finest levels one bit stands for a row with no activity, which saves time. */
        if (b->level < 2 && b->most_activity[y] == 0 && least_chance == 0 &&
            !tk_range_code(&c->range, QUIET_ROW_CHANCE << b->level, largest_of(values, width) >> plane)) {
            memset(state, plane, (size_t)width);
            continue;
        }
        for (int x = 0; x < width; x++) {
            if (activity[x] < least_activity || state[x] == plane || (state[x] & SIGNIFICANT))
                continue;
            state[x] = (uint8_t)plane;
            if (code_bit(c, &chances[bucket_of(activity[x])], abs(values[x]) >> plane))
                make_significant(c, b, x, y);
        }
    }
}

/* Codes the next bit of the coefficients that were significant before this plane. */
static void refine(coder *c, const band *b)
{
    for (int y = 0; y < b->height; y++)
        for (int i = b->first + y * WIDTH, end = i + b->width; b->most_activity[y] && i < end; i++) {
            uint8_t *state = &c->work->state[i];
            if (!(*state & SIGNIFICANT) || (*state & PLANE) == c->plane)
                continue;
            int16_t *value = &c->work->coefficients[i];
            uint16_t *chance = &c->model.larger[(*state & REFINED) != 0][bucket_of(c->work->activity[i]) / 2];
            bool bit = code_bit(c, chance, abs(*value) >> c->plane & 1);
            if (c->range.ended)
                return;
            *state = (uint8_t)((*state & ~PLANE) | REFINED | c->plane);
            if (!c->range.output)
                *value |= (int16_t)(bit << c->plane);
        }
}

static int first_orientation(int level)
{
    return level == LEVELS - 1 ? LOW_PASS : UPRIGHT_EDGES;
}

static int largest_of_level(const coder *c, int level)
{
    int largest = 0;
    for (int orientation = first_orientation(level); orientation <= DIAGONAL; orientation++) {
        const band *b = &c->bands[level][orientation];
        for (int y = 0; y < b->height; y++)
            largest |= largest_of(c->work->coefficients + b->first + y * WIDTH, b->width);
    }
    return largest;
}

enum { REFINEMENT = -1 };

static void code_pass(coder *c, int pass)
{
    for (int level = LEVELS - 1; level >= c->finest_level; level--)
        for (int orientation = first_orientation(level); orientation <= DIAGONAL && !c->range.ended;
             orientation++)
            if (pass == REFINEMENT)
                refine(c, &c->bands[level][orientation]);
            else
                find_significant(c, &c->bands[level][orientation], (uint16_t)pass);
}

/* Against the next plane, all that is known is twice as large. */
static void double_activity(coder *c, band *b)
{
    for (int y = 0; y < b->height; y++) {
        uint8_t *row = c->work->activity + b->first + y * WIDTH;
        for (int x = b->most_activity[y] ? b->width : 0; x-- > 0;)
            row[x] = saturate(2 * row[x]);
        b->most_activity[y] = saturate(2 * b->most_activity[y]);
    }
}

static void code_planes(coder *c)
{
    /* The least chance of each pass, or refinement, in the order of their worth. */
    static const int passes[] = {17000, 7000, 1800, REFINEMENT, 0};
    int largest[LEVELS]; /* of each level and those finer */
    c->model = tk_thumbnail_prior;
    c->finest_level = LEVELS;
    memset(c->work->activity, 0, sizeof c->work->activity);
    memset(c->work->state, 0, sizeof c->work->state);
    for (int level = 0; level < LEVELS; level++) {
        for (int orientation = LOW_PASS; orientation <= DIAGONAL; orientation++)
            c->bands[level][orientation] = band_of(level, orientation);
        largest[level] = largest_of_level(c, level) | (level ? largest[level - 1] : 0);
    }
    for (c->plane = TOP_PLANE; c->plane >= LAST_PLANE && !c->range.ended; c->plane--) {
        while (c->finest_level > 0 && code_bit(c, &c->model.level_starts[c->finest_level - 1][c->plane],
                                               largest[c->finest_level - 1] >> c->plane))
            c->finest_level--;
        for (size_t pass = 0; pass < sizeof passes / sizeof *passes; pass++)
            code_pass(c, passes[pass]);
        for (int level = 0; level < LEVELS && !c->range.ended; level++)
            for (int orientation = LOW_PASS; orientation <= DIAGONAL; orientation++)
                double_activity(c, &c->bands[level][orientation]);
    }
}

size_t tk_thumbnail_encode(tk_thumbnail_work *work, const uint8_t *picture, uint8_t *bytes, size_t capacity)
{
    coder c = {.work = work};
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
        work->coefficients[i] = (int16_t)((picture[i] - GREY) * PIXEL_SCALE);
    tk_wavelet_forward(work->coefficients, WIDTH, HEIGHT, LEVELS);
    tk_range_encode_start(&c.range, bytes, capacity);
    code_planes(&c);
    return tk_range_encode_finish(&c.range);
}

/* Turns the decoded bits into values, and returns the mean width of the intervals that they leave open. */
static float dequantise(const coder *c)
{
    float total = 0;
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++) {
        uint8_t state = c->work->state[i];
        int interval = 1 << (state & PLANE ? state & PLANE : c->plane + 1);
        total += (float)interval;
        if (!(state & SIGNIFICANT))
            continue;
        int16_t *value = &c->work->coefficients[i];
        int magnitude = *value + (state & REFINED ? REFINED_MEAN : FIRST_MEAN) * interval / 32;
        *value = (int16_t)(state & NEGATIVE ? -magnitude : magnitude);
    }
    return total / TK_THUMBNAIL_PIXELS;
}

static void to_pixels(int16_t *values)
{
    tk_wavelet_inverse(values, WIDTH, HEIGHT, LEVELS);
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
        if (values[i] < -GREY * PIXEL_SCALE)
            values[i] = -GREY * PIXEL_SCALE;
        else if (values[i] > (UINT8_MAX - GREY) * PIXEL_SCALE)
            values[i] = (UINT8_MAX - GREY) * PIXEL_SCALE;
}

/* One step down the picture's total variation, which removes ripples and leaves edges. */
static void smooth(int16_t *values, float interval)
{
    float step = 0.02f * interval, softness = 0.15f * interval, from_above[WIDTH] = {0};
    for (int y = 0; y < HEIGHT; y++, values += WIDTH) {
        float from_left = 0;
        for (int x = 0; x < WIDTH; x++) {
            float right = x + 1 < WIDTH ? (float)(values[x + 1] - values[x]) : 0;
            float down = y + 1 < HEIGHT ? (float)(values[x + WIDTH] - values[x]) : 0;
            float share = step / sqrtf(right * right + down * down + softness * softness);
            values[x] = (int16_t)(values[x] + lrintf(share * (right + down) - from_left - from_above[x]));
            from_left = share * right;
            from_above[x] = share * down;
        }
    }
}

void tk_thumbnail_decode(tk_thumbnail_work *work, const uint8_t *bytes, size_t size, uint8_t *picture)
{
    coder c = {.work = work};
    int16_t *values = work->coefficients, decoded[TK_THUMBNAIL_PIXELS];
    memset(values, 0, sizeof decoded);
    tk_range_decode_start(&c.range, bytes, size);
    code_planes(&c);
    float interval = dequantise(&c);
    memcpy(decoded, values, sizeof decoded);
    /* Smoothing guesses the coefficients that were not sent; those that were are drawn back after each round.
     */
    for (int round = 0; round < SMOOTHING_ROUNDS; round++) {
        to_pixels(values);
        smooth(values, interval);
        smooth(values, interval);
        tk_wavelet_forward(values, WIDTH, HEIGHT, LEVELS);
        for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
            if (work->state[i] & SIGNIFICANT)
                values[i] = (int16_t)(decoded[i] + (values[i] - decoded[i]) * 2 / 5);
    }
    to_pixels(values);
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
        picture[i] = (uint8_t)((values[i] + GREY * PIXEL_SCALE + PIXEL_SCALE / 2) / PIXEL_SCALE);
}
