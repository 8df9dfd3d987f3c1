/* Boxes as labelling tools export them. Each layout holds the same three 32x24 pictures: a has a person and a
 * smaller elephant, b a person, and c nothing. */
#include "base/numbers.h"
#include "base/random.h"
#include "tests/data/fixtures.h"

#include <math.h>

#define VOC_OBJECT(name, x0, y0, x1, y1)                                                                \
    "<object><name>" name "</name><part><name>head</name></part><bndbox><xmin>" #x0 "</xmin><ymin>" #y0 \
    "</ymin><xmax>" #x1 "</xmax><ymax>" #y1 "</ymax></bndbox></object>\n"

static const char *const coco =
    "{\"categories\": [{\"id\": 0, \"name\": \"unused\"}, {\"id\": 7, \"name\": \"human\"}, {\"id\": 3, "
    "\"name\": \"elephant\"}],"
    "\"images\": [{\"id\": 5, \"file_name\": \"a.png\"}, {\"id\": 2, \"file_name\": \"b.png\"}, {\"id\": 9, "
    "\"file_name\": \"c.png\"}],"
    "\"annotations\": [{\"image_id\": 2, \"category_id\": 7, \"bbox\": [0, 0, 16, 12]},"
    "{\"image_id\": 5, \"category_id\": 7, \"bbox\": [0, 0, 16, 12]}, {\"image_id\": 5, \"category_id\": 3, "
    "\"bbox\": [16, 12, 8, 6]}]}";
static const char *const table =
    "file,label,x0,y0,x1,y1\n./a.png,human,0,0,16,12\nb.png,Human,0,0,16,12\na.png,elephant,16,12,24,18\n";

static const char *in(const char *folder, const char *name)
{
    return tk_pool_printf(&tk_test_pool, "%s/%s", folder, name);
}

static void write_pictures(const char *folder)
{
    for (int i = 0; i < 3; i++)
        tk_fixture_picture(tk_pool_printf(&tk_test_pool, "%s/%c.png", folder, 'a' + i), i, 0);
}

static void write_yolo(const char *folder)
{
    tk_fixture_text(in(folder, "a.txt"), "\xef\xbb\xbf"
                                         "0 0.25 0.25 0.5 0.5\r\r1 .5 .5 .75 .5 .75 .75 .6 .7\r");
    tk_fixture_text(in(folder, "b.txt"), "0\t0.25 0.25 0.5 0.5 0.93\r\n");
    tk_fixture_text(in(folder, "c.txt"), "");
}

static void expect_the_three(const char *name)
{
    static const char *const labels[] = {"elephant", "human", "empty"};
    const tk_box expected[] = {{0, 0, 0.5f, 0.5f, 1, 2}, {0.5f, 0.5f, 0.75f, 0.75f, 1, 0}};
    tk_dataset dataset = tk_fixture_open(tk_test_scratch(name));
    TK_CHECK(dataset.count == 3 && dataset.class_count == 3, "%s", name);
    for (int i = 0; i < 3; i++) {
        tk_frame frame;
        tk_boxes boxes;
        assert_true(tk_sample_read(&tk_test_pool, &dataset.samples[i], &frame, &(tk_error){""}));
        tk_sample_boxes(&dataset.samples[i], frame.width, frame.height, &boxes);
        assert_string_equal(dataset.classes[dataset.samples[i].label], labels[i]);
        assert_int_equal(boxes.count, 2 - i);
        TK_CHECK(memcmp(boxes.items, expected, boxes.count * sizeof(tk_box)) == 0, "%s, picture %d", name, i);
    }
}

static void every_layout_gives_the_same_boxes(void **state)
{
    (void)state;
    static const char *const folders[] = {
        "table", "indexed",          "yolo/images/train", "darknet", "roboflow/train/images",
        "coco",  "coco2017/val2017", "voc/JPEGImages"};
    for (int i = 0; i < TK_COUNT(folders); i++)
        write_pictures(folders[i]);
    tk_fixture_text("table/boxes.csv", table);
    tk_fixture_text("indexed/Boxes.CSV", table);
    tk_fixture_text("indexed/index.csv", "file,label\na.png,elephant\nb.png,human\nc.png,empty\n");
    write_yolo("yolo/labels/train"), write_yolo("darknet"), write_yolo("roboflow/train/labels");
    tk_fixture_text("yolo/data.yaml", "path: .\nnames:\n  1: elephant\n  0: 'human' # people\n");
    tk_fixture_text("darknet/classes.txt", "human \r\nelephant\r\n");
    tk_fixture_text("roboflow/data.yaml", "nc: 2\nnames: [human, \"elephant\"]\n");
    tk_fixture_text("coco/_annotations.coco.json", coco);
    tk_fixture_text("coco2017/annotations/instances_val2017.json", coco);
    tk_fixture_text("voc/Annotations/a.xml", "<annotation>" VOC_OBJECT("human", 1, 1, 16, 12)
                                                 VOC_OBJECT("elephant", 17, 13, 24, 18) "</annotation>");
    tk_fixture_text("voc/Annotations/b.xml", "<?xml version=\"1.0\"?>\n<annotation>" VOC_OBJECT(
                                                 "human", 1, 1, 16, 12) "</annotation>");
    assert_int_equal(
        tk_test_shell(NULL, "cd '%s' && cmake -E tar cf ../set.zip --format=zip *", tk_test_scratch("yolo")),
        0);
    static const char *const names[] = {"set.zip",
                                        "table",
                                        "table/boxes.csv",
                                        "indexed",
                                        "indexed/index.csv",
                                        "yolo",
                                        "yolo/data.yaml",
                                        "yolo/images/train",
                                        "darknet",
                                        "roboflow/train",
                                        "coco",
                                        "coco2017",
                                        "coco2017/annotations/instances_val2017.json",
                                        "voc"};
    for (int i = 0; i < TK_COUNT(names); i++)
        expect_the_three(names[i]);
    tk_dataset both = tk_fixture_open(
        tk_pool_printf(&tk_test_pool, "%s,%s", tk_test_scratch("voc"), tk_test_scratch("yolo")));
    assert_true(both.count == 6 && both.class_count == 3 && both.samples[3].box_count == 2);
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"labels/a.txt", "0 0.5 0.5 0.1 0.1\n0 16 12 4 4", "a.txt, line 2: YOLO's boxes are shares"},
        {"labels/a.txt", "cow 0.5 0.5 0.1 0.1", "line 1: expected a class number"},
        {"labels/a.txt", "0 0,5 0,5 0,1 0,1", "line 1: expected a class number"},
        {"annotations/a.xml", "<annotation><object>", "a.xml is damaged"},
        {"annotations/a.xml", "<annotation><object><name>x</name></object></annotation>", "has no xmin"},
        {"boxes.csv", "file,label,x0,y0,x1,y1\nimages/a.png,x,9,0,3,5",
         "line 2: the box from 9, 0 to 3, 5 has no area"},
        {"boxes.csv", "file,label,x0,y0,x1,y1\nelsewhere.png,x,0,0,3,5", "names none of the set's pictures"},
        {"boxes.csv", "file,label,x0,y0,x1,y1\nimages/a.png,x,0,0,0.3,0.5", "give them in pixels"},
        {"coco.json",
         "{\"images\": [{\"id\": 1, \"file_name\": \"a.png\"}], \"annotations\": [{\"image_id\": 1}]}",
         "annotation 1: its category is not listed"}};
    for (int i = 0; i < TK_COUNT(cases); i++) {
        const char *folder = tk_pool_printf(&tk_test_pool, "bad%d", i);
        write_pictures(in(folder, "images"));
        tk_fixture_text(in(folder, cases[i][0]), cases[i][1]);
        tk_dataset dataset;
        tk_error error;
        assert_false(tk_dataset_open(&tk_test_pool, &dataset, tk_test_scratch(folder), &error));
        assert_contains(error.message, cases[i][2]);
    }
}

/* A white box on black must be where the preparation put it, and come back to where it was. */
static void boxes_follow_the_preparation(void **state)
{
    (void)state;
    tk_random random = {8};
    for (int trial = 0; trial < 30; trial++) {
        int width = 40 + tk_random_below(&random, 60), height = 40 + tk_random_below(&random, 60);
        uint8_t *pixels = TK_NEW(&tk_test_pool, uint8_t, width * height), picture[48 * 64];
        for (int y = height * 2 / 5; y < height * 3 / 5; y++)
            memset(pixels + y * width + width * 2 / 5, 255, (size_t)(width / 2 - width * 2 / 5));
        tk_preparation preparation = {64, 48, 1, (tk_fit)(trial % 3)};
        tk_prepare(&preparation, &(tk_frame){pixels, width, height, 1, 255}, picture);
        tk_box seen = {1, 1, 0, 0};
        for (int y = 0; y < 48; y++)
            for (int x = 0; x < 64; x++)
                if (picture[y * 64 + x] > 127)
                    seen = (tk_box){fminf(seen.x0, (float)x / 64), fminf(seen.y0, (float)y / 48),
                                    fmaxf(seen.x1, (float)(x + 1) / 64), fmaxf(seen.y1, (float)(y + 1) / 48)};
        tk_boxes boxes = {1, {{0.4f, 0.4f, 0.5f, 0.6f}}};
        tk_boxes_fit(&preparation, width, height, TK_TO_PICTURE, &boxes);
        const tk_box *box = boxes.items;
        assert_true(fabsf(box->x0 - seen.x0) + fabsf(box->x1 - seen.x1) < 0.07f &&
                    fabsf(box->y0 - seen.y0) + fabsf(box->y1 - seen.y1) < 0.07f);
        tk_boxes_fit(&preparation, width, height, TK_TO_FRAME, &boxes);
        assert_true(tk_box_overlap(box, &(tk_box){0.4f, 0.4f, 0.5f, 0.6f}) > 0.999f);
    }
}

static void no_file_is_passed_over_in_silence(void **state)
{
    (void)state;
    write_pictures("mixed/human"), write_pictures("mixed/elephant"), write_pictures("listed");
    tk_fixture_text("mixed/human/d.heic", "");
    tk_fixture_text("listed/index.csv", "file,label\na.png,elephant\n");
    const char *output;
    assert_int_equal(tk_test_shell(&output, "cd '%s' && tusker data mixed,listed", tk_test_scratch("")), 0);
    assert_contains(output, "mixed/human/d.heic is left out");
    assert_contains(output, "listed holds 3 pictures and lists only 1");
}

static void folders_from_the_field(void **state)
{
    (void)state;
    tk_dataset dataset = tk_fixture_open(tk_test_shared("cases/folders/yolo"));
    assert_true(dataset.count == 6 && dataset.class_count == 2 && dataset.samples[5].box_count == 1);
    const char *output;
    assert_int_equal(tk_test_shell(&output, "tusker data '%s'", tk_test_shared("cases/folders/mixed")), 0);
    assert_contains(output, "6 usable images");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_boxes), cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(boxes_follow_the_preparation), cmocka_unit_test(no_file_is_passed_over_in_silence),
        cmocka_unit_test(folders_from_the_field)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
