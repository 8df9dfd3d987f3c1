#include "base/random.h"
#include "common/prepare.h"
#include "tests/support/testing.h"

/* The share of picture pixel `i` that frame pixel `j` makes up, worked out in floating point. */
static double weight(int source, int size, int i, int j)
{
    double step = (double)source / size, window = fmax(step, 1);
    double start = fmin(fmax((i + 0.5) * step - window / 2, 0), source - window);
    return fmax(fmin(start + window, j + 1) - fmax(start, j), 0) / window;
}

static double plain_value(const tk_frame *frame, const tk_preparation *p, int column, int row, int channel)
{
    static const double luma[] = {77 / 256.0, 150 / 256.0, 29 / 256.0};
    double sum = 0;
    for (int i = 0; i < frame->width * frame->height * frame->channels; i++) {
        int c = i % frame->channels, x = i / frame->channels % frame->width,
            y = i / frame->channels / frame->width;
        double mix = frame->channels == 1 ? 1 : p->channels == 1 ? luma[c] : c == channel;
        sum += mix * weight(frame->width, p->width, column, x) * weight(frame->height, p->height, row, y) *
               ((const uint16_t *)frame->pixels)[i];
    }
    return sum;
}

static void matches_a_plain_resize(void **state)
{
    (void)state;
    for (int seed = 0; seed < 150; seed++) {
        tk_random random = tk_random_stream(1, seed);
        uint16_t pixels[20 * 20 * 3];
        tk_frame frame = {pixels, 2 + tk_random_below(&random, 19), 2 + tk_random_below(&random, 19),
                          seed % 2 ? 3 : 1, 65535};
        tk_preparation p = {2 + tk_random_below(&random, 11), 1 + tk_random_below(&random, 12),
                            seed % 3 ? 1 : 3, TK_FIT_SQUASH, seed % 5 < 2};
        if (seed % 7 == 0)
            frame.width = p.width, frame.height = p.height;
        for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++)
            pixels[i] = (uint16_t)tk_random_bits(&random);
        int size = (int)tk_prepared_bytes(&p);
        uint8_t *picture = TK_NEW(&tk_test_pool, uint8_t, size);
        double *plain = TK_NEW(&tk_test_pool, double, size), low = p.stretch ? 65535 : 0, high = 65535 - low;
        tk_prepare(&p, &frame, picture);
        for (int i = 0; i < size; i++) {
            plain[i] =
                plain_value(&frame, &p, i / p.channels % p.width, i / p.channels / p.width, i % p.channels);
            low = fmin(low, plain[i]), high = fmax(high, plain[i]);
        }
        for (int i = 0; i < size; i++)
            TK_CHECK(fabs((plain[i] - low) / (high - low) * 255 - picture[i]) < 0.501, "seed %d, value %d",
                     seed, i);
    }
}

static void depth_and_offset_do_not_show_after_stretching(void **state)
{
    (void)state;
    uint8_t shallow[24], a[6], b[6];
    uint16_t deep[24];
    for (int i = 0; i < 24; i++)
        shallow[i] = (uint8_t)(i * i % 97), deep[i] = (uint16_t)(29315 + 3 * shallow[i]);
    tk_preparation p = {3, 2, 1, TK_FIT_SQUASH, true};
    tk_prepare(&p, &(tk_frame){shallow, 6, 4, 1, 255}, a);
    tk_prepare(&p, &(tk_frame){deep, 6, 4, 1, 65535}, b);
    assert_memory_equal(a, b, sizeof a);
    tk_prepare(&p, &(tk_frame){deep, 1, 1, 1, 65535}, b);
    assert_memory_equal(b, (uint8_t[6]){0}, sizeof b);
}

enum { WIDTH = 80, HEIGHT = 60, PIXELS = WIDTH * HEIGHT };

static void fill(uint16_t *frame, int zoom, int left, int top, int width, int height, int celsius)
{
    for (int y = top * zoom; y < (top + height) * zoom; y++)
        for (int x = left * zoom; x < (left + width) * zoom; x++)
            frame[y * WIDTH * zoom + x] = (uint16_t)(27315 + 100 * celsius);
}

/* Noisy ground, with an animal whose top left corner is at 40, 30. */
static void paint_field(uint16_t *frame, int zoom, int ground, int animal, int side)
{
    tk_random random = {7};
    for (int i = 0; i < PIXELS * zoom * zoom; i++)
        frame[i] = (uint16_t)(27315 + 100 * ground + tk_random_below(&random, 30));
    fill(frame, zoom, 40, 30, side, side, animal);
}

static const struct {
    int width, height, celsius;
} troubles[] = {{7, 7, 350},  {2, 2, 100},   {12, 10, 200},   {1, 1, 45},
                {1, 1, -273}, {WIDTH, 6, 0}, {WIDTH, 24, -25}};

static void a_fire_a_dead_pixel_or_the_sky_changes_nothing_else(void **state)
{
    (void)state;
    static uint16_t frame[4 * PIXELS];
    for (int i = 0; i < 4 * (int)(sizeof troubles / sizeof *troubles); i++) {
        int zoom = 1 + i % 2;
        tk_preparation p = {WIDTH, i / 2 % 2 ? WIDTH : HEIGHT, 1, TK_FIT_PAD, true};
        tk_frame camera = {frame, WIDTH * zoom, HEIGHT * zoom, 1, 65535};
        uint8_t plain[WIDTH * WIDTH], troubled[WIDTH * WIDTH];
        paint_field(frame, zoom, 20, 28, 15);
        tk_prepare(&p, &camera, plain);
        fill(frame, zoom, 0, 0, troubles[i / 4].width, troubles[i / 4].height, troubles[i / 4].celsius);
        tk_levels window = tk_prepare(&p, &camera, troubled);
        TK_CHECK(abs(window.black - 29315) < 25 && window.white == 30115, "case %d", i);
        for (int at = WIDTH * p.height / 2; at < WIDTH * p.height; at++)
            TK_CHECK(abs(plain[at] - troubled[at]) <= 6, "case %d, pixel %d", i, at);
    }
}

static void a_distant_animal_stays_bright_on_dark_ground(void **state)
{
    (void)state;
    uint16_t frame[PIXELS];
    uint8_t picture[PIXELS];
    for (int i = 0; i < 12; i++) { /* mild and frosty nights, with and without a fire, in three units */
        paint_field(frame, 1, i % 2 ? 22 : -2, 30, 2);
        if (i / 2 % 2)
            fill(frame, 1, 0, 0, 5, 5, 300);
        for (int at = 0; at < PIXELS && i >= 4; at++)
            frame[at] = (uint16_t)(i < 8 ? frame[at] / 2.0 - 7000 : fmin(15.0 * (frame[at] - 27000), 65535));
        tk_prepare(&(tk_preparation){WIDTH, HEIGHT, 1, TK_FIT_SQUASH, true},
                   &(tk_frame){frame, WIDTH, HEIGHT, 1, 65535}, picture);
        TK_CHECK(picture[30 * WIDTH + 40] == 255, "case %d", i);
        for (int at = 40 * WIDTH; at < PIXELS; at++)
            TK_CHECK(picture[at] < 64, "case %d, pixel %d", i, at);
    }
}

static void a_hot_pixel_is_left_out_of_8_bit_grey_but_not_of_colour(void **state)
{
    (void)state;
    uint8_t frame[PIXELS], picture[PIXELS];
    for (int i = 0; i < PIXELS; i++)
        frame[i] = (uint8_t)(i ? 10 + i / 300 : 255);
    tk_levels grey = tk_prepare(&(tk_preparation){WIDTH, HEIGHT, 1, TK_FIT_SQUASH, true},
                                &(tk_frame){frame, WIDTH, HEIGHT, 1, 255}, picture);
    tk_levels colour = tk_prepare(&(tk_preparation){40, 40, 3, TK_FIT_SQUASH, true},
                                  &(tk_frame){frame, 40, 40, 3, 255}, picture);
    assert_true(grey.black == 10 && grey.white == 25);
    assert_true(colour.black == 10 && colour.white == 255);
}

static void crops_and_pads_about_the_middle(void **state)
{
    (void)state;
    tk_frame frame = {(uint8_t[]){1, 2, 3, 4, 5, 6, 7, 8}, 4, 2, 1, 255};
    uint8_t picture[16];
    tk_prepare(&(tk_preparation){2, 2, 1, TK_FIT_CROP, false}, &frame, picture);
    assert_memory_equal(picture, ((uint8_t[]){2, 3, 6, 7}), 4);
    tk_prepare(&(tk_preparation){4, 4, 1, TK_FIT_PAD, false}, &frame, picture);
    assert_memory_equal(picture, ((uint8_t[]){0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0}), 16);
}

static void hot_pixels_saturate(void **state)
{
    (void)state;
    uint8_t picture[] = {0, 100, 200, 255};
    int8_t input[4];
    tk_prepare_int8(&(tk_input_coding){0, 1, 1 / 255.0f, -128}, picture, 4, input);
    assert_memory_equal(input, ((int8_t[]){-128, -28, 72, 127}), 4);
    tk_prepare_int8(&(tk_input_coding){0, 255, 1, 0}, picture, 4, input);
    assert_memory_equal(input, ((int8_t[]){0, 100, 127, 127}), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_a_plain_resize),
        cmocka_unit_test(depth_and_offset_do_not_show_after_stretching),
        cmocka_unit_test(a_fire_a_dead_pixel_or_the_sky_changes_nothing_else),
        cmocka_unit_test(a_distant_animal_stays_bright_on_dark_ground),
        cmocka_unit_test(a_hot_pixel_is_left_out_of_8_bit_grey_but_not_of_colour),
        cmocka_unit_test(crops_and_pads_about_the_middle),
        cmocka_unit_test(hot_pixels_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
