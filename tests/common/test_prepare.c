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
        cmocka_unit_test(crops_and_pads_about_the_middle),
        cmocka_unit_test(hot_pixels_saturate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
