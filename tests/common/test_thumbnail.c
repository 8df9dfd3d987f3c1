#include "base/random.h"
#include "common/crc.h"
#include "common/range_coder.h"
#include "common/thumbnail.h"
#include "tests/support/testing.h"

#include <math.h>

static tk_thumbnail_work work;
static uint8_t picture[TK_THUMBNAIL_PIXELS], bytes[TK_THUMBNAIL_MOST_BYTES];

/* A bright disc on a slope, with this much noise. */
static void draw(tk_random *random, int noise)
{
    int cx = (int)tk_random_below(random, 80), cy = (int)tk_random_below(random, 60);
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++) {
        int x = i % TK_THUMBNAIL_WIDTH - cx, y = i / TK_THUMBNAIL_WIDTH - cy;
        picture[i] = (uint8_t)((x * x + y * y < 200 ? 220 : 70 + y) + tk_random_below(random, noise + 1));
    }
}

static double psnr_of_prefix(size_t size)
{
    uint8_t decoded[TK_THUMBNAIL_PIXELS];
    tk_thumbnail_decode(&work, bytes, size, decoded);
    double squares = 1;
    for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++)
        squares += (picture[i] - decoded[i]) * (picture[i] - decoded[i]);
    return 10 * log10(255.0 * 255 * TK_THUMBNAIL_PIXELS / squares);
}

static void a_cut_code_gives_only_right_bits(void **state)
{
    (void)state;
    enum { BITS = 400 };
    for (uint64_t seed = 0; seed < 200; seed++) {
        tk_random random = {seed};
        uint32_t chances[BITS];
        bool bits[BITS];
        tk_range_coder coder;
        tk_range_encode_start(&coder, bytes, sizeof bytes);
        for (int i = 0; i < BITS; i++) {
            chances[i] = 1 + (tk_random_below(&random, UINT16_MAX) >> tk_random_below(&random, 16));
            bits[i] = tk_range_code(&coder, chances[i], tk_random_below(&random, 8) < (int)(seed % 8));
        }
        size_t size = tk_range_encode_finish(&coder);
        for (size_t cut = size % 7; cut <= size; cut += 7) {
            tk_range_decode_start(&coder, bytes, cut);
            for (int i = 0; i < BITS && !coder.ended; i++)
                TK_CHECK(tk_range_code(&coder, chances[i], false) == bits[i] || coder.ended, "seed %d",
                         (int)seed);
            TK_CHECK(cut < size || !coder.ended, "seed %d: the whole code leaves a bit open", (int)seed);
        }
    }
}

static void each_packet_sharpens_the_picture(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        draw(&(tk_random){seed}, 12);
        assert_int_equal(tk_thumbnail_encode(&work, picture, bytes, 288), 288);
        double before = 0;
        for (size_t size = 48; size <= 288; size += 48) {
            uint8_t shorter[288];
            assert_int_equal(tk_thumbnail_encode(&work, picture, shorter, size), size);
            assert_memory_equal(shorter, bytes, size);
            double now = psnr_of_prefix(size);
            TK_CHECK(now > before && now > 24, "seed %d: %.1f dB at %zu bytes", (int)seed, now, size);
            before = now;
        }
    }
}

static void the_whole_code_is_all_but_lossless(void **state)
{
    (void)state;
    tk_random random = {1};
    for (int kind = 0; kind < 5; kind++) {
        for (int i = 0; i < TK_THUMBNAIL_PIXELS; i++) {
            int white[] = {0, 1, (i + i / 80) % 2, i % 80 / 16 % 2 != i / 80 / 16 % 2,
                           tk_random_below(&random, 2)};
            picture[i] = white[kind] ? UINT8_MAX : 0;
        }
        size_t size = tk_thumbnail_encode(&work, picture, bytes, sizeof bytes);
        TK_CHECK(size < sizeof bytes && psnr_of_prefix(size) > 42, "kind %d: %zu bytes, %.1f dB", kind, size,
                 psnr_of_prefix(size));
    }
}

/* Nodes in the field go on sending this code. */
static void the_format_stays(void **state)
{
    (void)state;
    draw(&(tk_random){1}, 12);
    assert_int_equal(tk_crc16(0, bytes, tk_thumbnail_encode(&work, picture, bytes, 1000)), 0xb66d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cut_code_gives_only_right_bits),
                                       cmocka_unit_test(each_packet_sharpens_the_picture),
                                       cmocka_unit_test(the_whole_code_is_all_but_lossless),
                                       cmocka_unit_test(the_format_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
