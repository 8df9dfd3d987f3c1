/* A detector from a user's boxes to `tusker run --boxes`: a square and a bar on noise, in files twice its
 * input's size. */
#include "base/random.h"
#include "common/boxes.h"
#include "data/image.h"
#include "tests/support/testing.h"

#include <jansson.h>

enum { WIDTH = 64, HEIGHT = 48, PICTURES = 240 };

static const char *home;
static tk_box truths[PICTURES];

/* Every third picture is empty, and a fifth of the others have a class but no box. */
static int make_data(void **state)
{
    (void)state;
    static const char *const classes[] = {"elephant", "bar", "empty"};
    home = tk_test_scratch("detector");
    const char *table = "file,label,x0,y0,x1,y1\n";
    tk_random random = {2};
    tk_error error;
    for (int i = 0; i < PICTURES; i++) {
        uint8_t pixels[WIDTH * HEIGHT];
        int label = i % 3, width = label ? 8 : 20, height = label ? 26 : 18;
        int left = tk_random_below(&random, WIDTH - width), top = tk_random_below(&random, HEIGHT - height);
        for (int at = 0; at < WIDTH * HEIGHT; at++) {
            bool inside = (unsigned)(at % WIDTH - left) < (unsigned)width &&
                          (unsigned)(at / WIDTH - top) < (unsigned)height;
            pixels[at] = (uint8_t)(tk_random_below(&random, 60) + (inside && label < 2 ? 180 : 0));
        }
        truths[i] = (tk_box){(float)left, (float)top, (float)(left + width), (float)(top + height)};
        const char *folder = tk_pool_printf(&tk_test_pool, "%s/data/%s", home, classes[label]);
        assert_true(tk_folder_make(folder, &error));
        assert_true(tk_image_write(tk_pool_printf(&tk_test_pool, "%s/%d.png", folder, i),
                                   &(tk_frame){pixels, WIDTH, HEIGHT, 1, 255}, &error));
        if (label < 2 && i % 5)
            table = tk_pool_printf(&tk_test_pool, "%s%s/%d.png,%s,%d,%d,%d,%d\n", table, classes[label], i,
                                   classes[label], left, top, left + width, top + height);
    }
    const char *files[][2] = {
        {"data/boxes.csv", table},
        {"net.arch", "input 24x32x1\nconv c=8 s=2\nconv c=16 s=2\nconv c=16 n=2\nboxes\nglobal max\nhead\n"},
        {"recipe",
         "data data\nsplit random\nstretch no\naugment none,flip=0.5,shift=0.1\nbatch 16\nthreads 1\n"
         "target none\nqat-epochs 0\nkeep last\n"}};
    for (int i = 0; i < 3; i++)
        assert_true(tk_file_write(tk_pool_printf(&tk_test_pool, "%s/%s", home, files[i][0]), files[i][1],
                                  strlen(files[i][1]), &error));
    return tk_test_shell(
        NULL, "cd '%s' && tusker train --recipe recipe --arch net.arch --rate 0.01 --epochs 30 -o run", home);
}

static const char *shell(int status, const char *command)
{
    const char *output;
    int got = tk_test_shell(&output, "cd '%s' && %s", home, command);
    TK_CHECK(got == status, "`%s` gave %d: %s", command, got, output);
    return output;
}

static void assert_detects(const char *command)
{
    const char *output = shell(0, command);
    json_t *report = json_loads(output, 0, NULL);
    double precision =
        json_number_value(json_object_get(json_object_get(report, "boxes"), "mean_average_precision"));
    json_decref(report);
    TK_CHECK(precision > 0.85, "`%s` gave a mean average precision of %g", command, precision);
}

static void boxes_are_learnt_measured_and_shown(void **state)
{
    (void)state;
    assert_detects("tusker eval run/model.tflite data --json --report eval.html");
    assert_contains(shell(0, "cat eval.html"), "average precision");
    assert_contains(shell(0, "cat run/report.html"), "average precision");
    assert_contains(
        shell(0, "tusker compile run/model.tflite --target portable --name model -o c && cat c/model.h"),
        "MODEL_GRID_COLUMNS 8");
}

static void run_gives_boxes_in_the_files_pixels(void **state)
{
    (void)state;
    char *rows = tk_pool_printf(&tk_test_pool, "%s",
                                shell(0, "tusker run run/model.tflite data/elephant data/empty --boxes"));
    assert_string_equal(strsep(&rows, "\r\n"), "file,label,score,x0,y0,x1,y1");
    int right = 0, wrong = 0;
    for (char *row; (row = strsep(&rows, "\r\n"));) {
        if (!*row)
            continue;
        const tk_box *truth = &truths[strtol(strrchr(row, '/') + 1, NULL, 10)];
        char *rest = strstr(row, ".png,elephant,");
        float numbers[5] = {0};
        rest = rest ? rest + strlen(".png,elephant") : NULL;
        for (int i = 0; rest && i < 5; i++)
            numbers[i] = strtof(rest + 1, &rest);
        bool hit = tk_box_overlap(&(tk_box){numbers[1], numbers[2], numbers[3], numbers[4]}, truth) > 0.5f;
        right += hit, wrong += !hit;
    }
    TK_CHECK(right > 0.9 * PICTURES / 3 && wrong < 0.1 * PICTURES / 3, "%d right and %d wrong", right, wrong);
}

/* Steps too small to teach anything show what was kept. */
static void a_detector_stays_one(void **state)
{
    (void)state;
    assert_detects(
        "tusker train --recipe recipe --init run/model.tflite --rate 1e-9 --epochs 1 -o again --json");
    assert_detects(
        "tusker train --recipe recipe --init again --arch net.arch --rate 1e-9 --epochs 1 -o third --json");
    assert_detects("tusker quantize run/model-float.tflite --data data -o int8.tflite >/dev/null 2>&1 && "
                   "tusker eval int8.tflite data --json");
    assert_detects("tusker export run/model-float.tflite -o float.onnx >/dev/null && tusker eval float.onnx "
                   "data --json");
}

static void a_classifier_gives_its_trunk_but_no_boxes(void **state)
{
    (void)state;
    shell(0, "grep -v boxes net.arch > plain.arch && tusker train --recipe recipe --arch plain.arch --epochs "
             "1 -o plain");
    assert_contains(shell(1, "tusker run plain/model.tflite data --boxes"), "needs a detector");
    assert_contains(shell(0, "printf 'input 24x32x1\\npretrained\\nboxes\\nhead' > top.arch && tusker "
                             "summary top.arch --init plain/model.tflite --class-count 3"),
                    "6x8x7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(boxes_are_learnt_measured_and_shown),
                                       cmocka_unit_test(run_gives_boxes_in_the_files_pixels),
                                       cmocka_unit_test(a_detector_stays_one),
                                       cmocka_unit_test(a_classifier_gives_its_trunk_but_no_boxes)};
    return cmocka_run_group_tests(tests, make_data, NULL);
}
