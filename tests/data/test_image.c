#include "base/random.h"
#include "common/bytes.h"
#include "data/formats.h"
#include "tests/support/testing.h"

#include <jpeglib.h>
#include <png.h>
#include <tiffio.h>

enum { WIDTH = 21, HEIGHT = 18, COUNT = WIDTH * HEIGHT };

typedef struct {
    uint8_t *data;
    size_t size;
} bytes;

static uint16_t deep[COUNT * 3];
static uint8_t shallow[COUNT * 3];

static tk_frame decode(bytes file)
{
    tk_frame frame;
    tk_error error;
    TK_CHECK(tk_image_decode(&tk_test_pool, file.data, file.size, &frame, &error), "%s", error.message);
    return frame;
}

static bytes text(const char *contents)
{
    return (bytes){(uint8_t *)contents, strlen(contents)};
}

static bytes make_png(int channels, int white)
{
    bytes file;
    tk_frame frame = {white > 255 ? (void *)deep : shallow, WIDTH, HEIGHT, channels, white};
    file.data = tk_image_encode(&tk_test_pool, &frame, &file.size);
    return file;
}

static bytes make_jpeg(bool turned)
{
    /* Exif with one tag: Orientation 6, "turn clockwise to view". */
    static const uint8_t exif[] = "Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0";
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    unsigned char *data = NULL;
    unsigned long size = 0;
    jpeg.err = jpeg_std_error(&errors);
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &data, &size);
    jpeg.image_width = WIDTH, jpeg.image_height = HEIGHT;
    jpeg.input_components = 1, jpeg.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    if (turned)
        jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif, sizeof exif);
    for (int y = 0; y < HEIGHT; y++)
        jpeg_write_scanlines(&jpeg, (JSAMPROW[]){shallow + y * WIDTH}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    bytes file = {tk_pool_copy(&tk_test_pool, data, size), size};
    free(data);
    return file;
}

static const char *no_data; /* for the TIFF files that follow */

/* `mode` chooses the byte order. */
static bytes make_tiff(const char *mode, const void *pixels, int channels, int bits, bool tiled)
{
    enum { TILE = 16 };
    const char *path = tk_test_scratch("made.tiff");
    TIFF *tiff = TIFFOpen(path, mode);
    const int fields[][2] = {{TIFFTAG_IMAGEWIDTH, WIDTH},
                             {TIFFTAG_IMAGELENGTH, HEIGHT},
                             {TIFFTAG_BITSPERSAMPLE, bits},
                             {TIFFTAG_SAMPLESPERPIXEL, channels},
                             {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
                             {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                             {TIFFTAG_PHOTOMETRIC, channels == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
                             {TIFFTAG_SAMPLEFORMAT, bits == 32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT},
                             {tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_ROWSPERSTRIP, TILE},
                             {tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TILE}};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        TIFFSetField(tiff, fields[i][0], fields[i][1]);
    static const TIFFFieldInfo gdal = {TIFFTAG_GDAL_NODATA, -1, -1, TIFF_ASCII,
                                       FIELD_CUSTOM,        1,  0,  "GDAL_NODATA"};
    if (no_data && TIFFMergeFieldInfo(tiff, &gdal, 1) == 0)
        TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, no_data);
    if (channels == 2)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_UNASSALPHA});
    size_t step = (size_t)channels * bits / 8;
    uint8_t *padded = tk_pool_alloc(&tk_test_pool, 4 * COUNT, step),
            *tile = tk_pool_alloc(&tk_test_pool, TILE * TILE, step);
    memcpy(padded, pixels, COUNT * step);
    for (int y = 0; !tiled && y < HEIGHT; y++)
        TIFFWriteScanline(tiff, padded + y * WIDTH * step, y, 0);
    for (int i = 0; tiled && i < 4; i++) {
        for (int y = 0; y < TILE; y++)
            memcpy(tile + y * TILE * step, padded + ((i / 2 * TILE + y) * WIDTH + i % 2 * TILE) * step,
                   TILE * step);
        TIFFWriteTile(tiff, tile, i % 2 * TILE, i / 2 * TILE, 0, 0);
    }
    TIFFClose(tiff);
    bytes file;
    tk_error error;
    file.data = tk_file_read(&tk_test_pool, path, 1 << 20, &file.size, &error);
    return file;
}

static void expect_pixels(bytes file, int channels, int white)
{
    tk_frame frame = decode(file);
    assert_true(frame.width == WIDTH && frame.height == HEIGHT && frame.channels == channels &&
                frame.white == white);
    assert_memory_equal(frame.pixels, white > 255 ? (void *)deep : shallow,
                        COUNT * channels * (white > 255 ? 2 : 1));
}

static void lossless_formats_keep_every_bit(void **state)
{
    (void)state;
    for (int channels = 1; channels <= 3; channels += 2) {
        expect_pixels(make_png(channels, 255), channels, 255);
        expect_pixels(make_png(channels, 65535), channels, 65535);
        for (int tiled = 0; tiled < 2; tiled++) {
            expect_pixels(make_tiff("wb", deep, channels, 16, tiled), channels, 65535);
            expect_pixels(make_tiff("wl", deep, channels, 16, tiled), channels, 65535);
        }
        expect_pixels(make_tiff("wl", shallow, channels, 8, false), channels, 255);
    }
}

static void floats_become_temperatures_or_fill_the_range(void **state)
{
    (void)state;
    float degrees[COUNT] = {-5, 35, NAN, 0, 900}, counts[COUNT] = {0, 8000, 2000};
    const uint16_t *pixels = decode(make_tiff("wl", degrees, 1, 32, false)).pixels;
    assert_memory_equal(pixels, ((uint16_t[]){26815, 30815, 27315, 27315, 65535}), 10);
    for (int i = 3; i < COUNT; i++)
        counts[i] = 4000;
    pixels = decode(make_tiff("wl", counts, 1, 32, false)).pixels;
    assert_memory_equal(pixels, ((uint16_t[]){0, 65535, 16384}), 6);
}

static void pixels_with_no_value_take_the_median(void **state)
{
    (void)state;
    float degrees[COUNT] = {10, 30};
    uint16_t counts[COUNT], with_alpha[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        degrees[i] = i < 2 ? degrees[i] : i < COUNT / 3 ? 20 : -9999;
        counts[i] = i == 5 ? 0 : (uint16_t)(3000 + i % 3);
        with_alpha[2 * i] = counts[i], with_alpha[2 * i + 1] = counts[i] ? 65535 : 0;
    }
    no_data = "-9999";
    const uint16_t *pixels = decode(make_tiff("wl", degrees, 1, 32, false)).pixels;
    assert_true(pixels[0] == 28315 && pixels[1] == 30315 && pixels[COUNT - 1] == 29315);
    no_data = "0";
    assert_int_equal(((const uint16_t *)decode(make_tiff("wb", counts, 1, 16, true)).pixels)[5], 3001);
    no_data = NULL;
    assert_int_equal(((const uint16_t *)decode(make_tiff("wl", with_alpha, 2, 16, false)).pixels)[5], 3001);

    uint8_t grey_and_alpha[] = {10, 255, 20, 255, 0, 0, 30, 128}, file[256];
    png_image image = {.version = PNG_IMAGE_VERSION, .width = 4, .height = 1, .format = PNG_FORMAT_GA};
    png_alloc_size_t size = sizeof file;
    assert_true(png_image_write_to_memory(&image, file, &size, 0, grey_and_alpha, 0, NULL));
    assert_memory_equal(decode((bytes){file, size}).pixels, ((uint8_t[]){10, 20, 20, 30}), 4);
}

static void telemetry_rows_are_taken_off(void **state)
{
    (void)state;
    static const int cases[][4] = {/* width, height, the first row of telemetry, the height left */
                                   {80, 63, 60, 60},
                                   {80, 63, 0, 60},
                                   {160, 122, 120, 120},
                                   {160, 122, 0, 120},
                                   {80, 63, 63, 63}};
    for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
        int width = cases[n][0], height = cases[n][1], first = cases[n][2], rows = height - width * 3 / 4;
        uint16_t *pixels = TK_NEW(&tk_test_pool, uint16_t, width * height);
        for (int i = 0; i < width * height; i++) {
            bool telemetry = i / width >= first && i / width < first + rows;
            pixels[i] = telemetry ? (i % 4 ? 0 : deep[i % COUNT]) : 29000 + i % 7;
        }
        bytes file;
        file.data = tk_image_encode(&tk_test_pool, &(tk_frame){pixels, width, height, 1, 65535}, &file.size);
        tk_frame frame = decode(file);
        assert_int_equal(frame.height, cases[n][3]);
        for (int i = 0; i < width * frame.height; i++)
            assert_in_range(((const uint16_t *)frame.pixels)[i], 29000, 29006);
    }
}

/* A JPEG whose FLIR record, in two segments, has plain little-endian counts and Planck's constants. */
static bytes make_radiometric(void)
{
    enum {
        RAW = 128,
        CAMERA = RAW + 32 + 2 * COUNT,
        SIZE = CAMERA + 0x310,
        HALF = SIZE / 2,
        SEGMENT = 12 + HALF
    };
    uint8_t record[SIZE] = "FFF";
    const uint32_t words[][2] = {{0x14, 100},      {0x18, 64},        {0x1c, 2},
                                 {64, 1 << 16},    {64 + 12, RAW},    {64 + 16, CAMERA - RAW},
                                 {96, 0x20 << 16}, {96 + 12, CAMERA}, {96 + 16, 0x310}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        tk_big_endian_put(record + words[i][0], 4, words[i][1]);
    memcpy(record + RAW, (uint16_t[]){2, WIDTH, HEIGHT}, 6);
    for (int i = 0; i < COUNT; i++)
        memcpy(record + RAW + 32 + 2 * i, &(uint16_t){12000 + 10 * i}, 2);
    record[CAMERA] = 2;
    memcpy(record + CAMERA + 0x58, (float[]){16500, 1430, 1}, 12);
    memcpy(record + CAMERA + 0x308, &(int32_t){-1300}, 4);
    memcpy(record + CAMERA + 0x30c, &(float){0.0125f}, 4);
    bytes plain = make_jpeg(false),
          file = {tk_pool_alloc(&tk_test_pool, plain.size + 2 * SEGMENT, 1), plain.size + 2 * SEGMENT};
    memcpy(file.data, plain.data, 2);
    for (int i = 0; i < 2; i++) {
        uint8_t *segment = file.data + 2 + i * SEGMENT;
        memcpy(
            segment,
            (uint8_t[]){0xff, 0xe1, (SEGMENT - 2) >> 8, (SEGMENT - 2) & 255, 'F', 'L', 'I', 'R', 0, 1, i, 1},
            12);
        memcpy(segment + 12, record + i * HALF, HALF);
    }
    memcpy(file.data + 2 + 2 * SEGMENT, plain.data + 2, plain.size - 2);
    return file;
}

static void radiometric_jpeg_gives_temperatures(void **state)
{
    (void)state;
    tk_frame frame = decode(make_radiometric());
    assert_true(frame.width == WIDTH && frame.height == HEIGHT && frame.white == 65535);
    for (int i = 0; i < COUNT; i++)
        assert_float_equal(((const uint16_t *)frame.pixels)[i],
                           143000 / log(16500 / (0.0125 * (10700 + 10 * i)) + 1), 0.6);
}

static bytes seed_file(const char *name)
{
    bytes file;
    const char *path = tk_test_source(tk_pool_printf(&tk_test_pool, "tests/corpus/image/%s", name));
    file.data = tk_file_read(&tk_test_pool, path, 1 << 20, &file.size, &(tk_error){""});
    assert_non_null(file.data);
    return file;
}

static void files_from_the_field_match_the_clean_one(void **state)
{
    (void)state;
    static const char *const names[] = {"clean.png", "telemetry-rows.png", "radiometric.jpg"};
    const char *folder = tk_test_shared("cases/pictures");
    uint8_t pictures[3][80 * 60];
    for (int i = 0; i < 3; i++) {
        tk_frame frame;
        tk_error error;
        TK_CHECK(tk_image_read(&tk_test_pool, tk_pool_printf(&tk_test_pool, "%s/%s", folder, names[i]),
                               &frame, &error),
                 "%s", error.message);
        tk_prepare(&(tk_preparation){80, 60, 1, TK_FIT_SQUASH, true}, &frame, pictures[i]);
        for (int j = 0; j < 80 * 60; j++)
            TK_CHECK(abs(pictures[i][j] - pictures[0][j]) <= 1, "%s differs at %d", names[i], j);
    }
}

static void jpeg_stands_upright(void **state)
{
    (void)state;
    tk_frame plain = decode(make_jpeg(false)), turned = decode(make_jpeg(true));
    assert_int_equal(turned.width, HEIGHT);
    for (int i = 0; i < COUNT; i++) {
        int level = ((const uint8_t *)plain.pixels)[i];
        assert_true(abs(level - shallow[i]) <= 2);
        assert_int_equal(((const uint8_t *)turned.pixels)[i % WIDTH * HEIGHT + HEIGHT - 1 - i / WIDTH],
                         level);
    }
}

static void every_orientation_is_undone(void **state)
{
    (void)state;
    static const char *const upright[] = {"abcdef", "cbafed", "fedcba", "defabc",
                                          "adbecf", "daebfc", "fcebda", "cfbead"};
    for (int i = 0; i < 8; i++) {
        tk_frame frame = {"abcdef", 3, 2, 1, 255};
        tk_frame_orient(&tk_test_pool, &frame, i + 1);
        assert_memory_equal(frame.pixels, upright[i], 6);
    }
}

static void pgm_as_text_and_binary(void **state)
{
    (void)state;
    tk_frame frame = decode(text("P2\r\n# a Lepton\r\n2 1 # size\r\n16383\r\n8000\t16383\r\n"));
    assert_int_equal(frame.white, 16383);
    assert_memory_equal(frame.pixels, ((uint16_t[]){8000, 16383}), 4);
    assert_memory_equal(decode(text("P5 1 1 65535\n\x12\x34")).pixels, (uint16_t[]){0x1234}, 2);
    assert_memory_equal(decode(text("P5 2 1 255\n\n ")).pixels, "\n ", 2);
    assert_memory_equal(decode(text("P5\r\n2 1\r\n255\r\nab")).pixels, "ab", 2);
    tk_error error;
    assert_false(tk_image_decode(&tk_test_pool, "P2 1 1 9 10", 11, &frame, &error));
    assert_contains(error.message, "over its stated maximum");
    assert_false(tk_image_decode(&tk_test_pool, "P5 60000 60000 255 x", 20, &frame, &error));
}

/* Whether the file decodes; if so, every pixel is read. */
static bool survives(const uint8_t *data, size_t size)
{
    tk_pool pool = {0};
    tk_frame frame;
    tk_error error = {""};
    bool decoded = tk_image_decode(&pool, tk_pool_copy(&pool, data, size), size, &frame, &error);
    if (decoded)
        tk_prepare(&(tk_preparation){8, 6, 1, TK_FIT_SQUASH, true}, &frame, (uint8_t[48]){0});
    else
        assert_contains(error.message, "damaged");
    tk_pool_free(&pool);
    return decoded;
}

static void cut_and_mutated_files_are_safe(void **state)
{
    (void)state;
    const bytes files[] = {make_png(1, 255),
                           make_png(3, 65535),
                           make_jpeg(true),
                           text("P5 3 2 999 \1a\1b\1c\1d\1e\1f"),
                           make_tiff("wl", deep, 1, 16, true),
                           make_tiff("wb", shallow, 3, 8, false),
                           seed_file("grey.bmp"),
                           seed_file("grey.webp"),
                           make_radiometric()};
    for (size_t f = 0; f < sizeof files / sizeof *files; f++) {
        assert_true(survives(files[f].data, files[f].size));
        /* A TIFF's last bytes may be spare, and a radiometric JPEG's own picture is not read. */
        size_t spare = f < 4 ? 0 : f < 8 ? 32 : make_jpeg(false).size;
        for (size_t size = 0; size + spare < files[f].size; size += 1 + size / 50)
            TK_CHECK(!survives(files[f].data, size), "file %zu was read from its first %zu bytes", f, size);
        for (int seed = 0; seed < 200; seed++) {
            tk_random random = tk_random_stream(f, seed);
            uint8_t *copy = tk_pool_copy(&tk_test_pool, files[f].data, files[f].size);
            for (int i = 0; i <= seed % 3; i++)
                copy[tk_random_below(&random, (int)files[f].size)] ^= 1 << tk_random_below(&random, 8);
            survives(copy, files[f].size);
        }
    }
}

static void files_as_people_save_them(void **state)
{
    (void)state;
    const char *good[] = {"elephant_160x120_gray.png", "elephant_160x120_rgb.png",
                          "lepton25_p2.pgm",           "lepton25_p2_min_subtracted.pgm",
                          "lepton25_out_of_sync.pgm",  "radiometric_640x512_16bit.tiff"};
    const char *folder = tk_test_shared("data/formats");
    tk_frame frame;
    tk_error error;
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        const char *path = tk_pool_printf(&tk_test_pool, "%s/%s", folder, good[i]);
        TK_CHECK(tk_image_read(&tk_test_pool, path, &frame, &error), "%s", error.message);
        uint8_t picture[80 * 60];
        int seen[256] = {0}, levels = 0;
        tk_prepare(&(tk_preparation){80, 60, 1, TK_FIT_SQUASH, true}, &frame, picture);
        for (size_t j = 0; j < sizeof picture; j++)
            levels += !seen[picture[j]]++;
        TK_CHECK(levels > 40 && seen[0] && seen[255], "%s has %d grey levels", good[i], levels);
    }
    for (int i = 0; i < 2; i++) {
        const char *path = tk_pool_printf(&tk_test_pool, "%s/broken_%c.png", folder, 'a' + i);
        assert_false(tk_image_read(&tk_test_pool, path, &frame, &error));
        assert_contains(error.message, ".png: damaged");
    }
}

int main(void)
{
    tk_random random = {3};
    for (int i = 0; i < COUNT * 3; i++)
        deep[i] = (uint16_t)tk_random_bits(&random), shallow[i] = (uint8_t)deep[i];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lossless_formats_keep_every_bit),
        cmocka_unit_test(floats_become_temperatures_or_fill_the_range),
        cmocka_unit_test(pixels_with_no_value_take_the_median),
        cmocka_unit_test(telemetry_rows_are_taken_off),
        cmocka_unit_test(radiometric_jpeg_gives_temperatures),
        cmocka_unit_test(files_from_the_field_match_the_clean_one),
        cmocka_unit_test(jpeg_stands_upright),
        cmocka_unit_test(every_orientation_is_undone),
        cmocka_unit_test(pgm_as_text_and_binary),
        cmocka_unit_test(cut_and_mutated_files_are_safe),
        cmocka_unit_test(files_as_people_save_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
