#include "scenes/loader.h"
#include "tests/data/fixtures.h"

#include <math.h>

enum { SIZE = 32 * 32 * 3, COUNT = 50, CLASSES = 10 };

static tk_dataset dataset;
static tk_corpus corpus;
static float images[COUNT][SIZE], targets[COUNT][CLASSES];

static tk_loader *open_loader(const char *settings, uint64_t seed)
{
    tk_augment augment = {0};
    tk_error error;
    TK_CHECK(tk_augment_parse(settings, &augment, &error), "%s", error.message);
    tk_loader *loader = tk_loader_open(&tk_test_pool, &corpus, &augment, seed, &error);
    TK_CHECK(loader, "%s", error.message);
    return loader;
}

static void load(const char *settings, int64_t first)
{
    tk_loader *loader = open_loader(settings, 1);
    tk_loader_batch(loader, first, COUNT, *images, *targets, NULL);
}

/* The sample whose middle the image shows at this shift, or -1. */
static int source_of(const float *image, int dx, int dy, bool mirror)
{
    for (int sample = 0; sample < COUNT; sample++) {
        bool same = true;
        for (int x = 8; same && x < 24; x++)
            same = lroundf(255 * image[(16 * 32 + x) * 3]) ==
                   tk_corpus_picture(&corpus, sample)[((16 + dy) * 32 + (mirror ? 31 - x : x) + dx) * 3];
        if (same)
            return sample;
    }
    return -1;
}

static void an_epoch_deals_every_picture_once(void **state)
{
    (void)state;
    int opening[2];
    for (int epoch = 0; epoch < 2; epoch++) {
        load("none", epoch * COUNT);
        int seen[COUNT] = {0};
        for (int i = 0; i < COUNT; i++) {
            int sample = source_of(images[i], 0, 0, false);
            TK_CHECK(sample >= 0 && !seen[sample]++ && targets[i][sample % CLASSES] == 1, "picture %d", i);
        }
        opening[epoch] = source_of(images[0], 0, 0, false) * COUNT + source_of(images[1], 0, 0, false);
    }
    assert_int_not_equal(opening[0], opening[1]);
}

static void shifts_by_whole_pixels_and_mirrors(void **state)
{
    (void)state;
    load("photo,cutout=0", 0);
    int found = 0, mirrored = 0, farthest = 0;
    for (int i = 0; i < COUNT; i++)
        for (int move = 0; move < 2 * 81; move++)
            if (source_of(images[i], move % 9 - 4, move / 9 % 9 - 4, move >= 81) >= 0)
                found++, mirrored += move >= 81, farthest += abs(move % 9 - 4) == 4;
    assert_int_equal(found, COUNT);
    assert_in_range(mirrored, 12, 38);
    assert_in_range(farthest, 3, 25);
}

static void a_picture_depends_only_on_its_number(void **state)
{
    (void)state;
    const char *everything = "photo,zoom=0.3,rotate=10,intensity=1,colour=1,mixup=0.5";
    load(everything, 1000);
    tk_loader *loader = open_loader(everything, 1);
    int mixed = 0;
    for (int i = COUNT - 1; i >= 0; i--) {
        float image[SIZE], target[CLASSES], sum = 0;
        tk_loader_batch(loader, 1000 + i, 1, image, target, NULL);
        for (int j = 0; j < SIZE; j++)
            TK_CHECK(image[j] == images[i][j] && image[j] >= 0 && image[j] <= 1.0001f, "picture %d", i);
        for (int c = 0; c < CLASSES; c++)
            sum += target[c], mixed += target[c] > 0 && target[c] < 0.5f;
        assert_float_equal(sum, 1, 1e-6);
    }
    assert_in_range(mixed, 10, 40);
}

static void balances_rare_classes(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT; i++)
        dataset.samples[i].label = i < 5;
    for (int balance = 0; balance < 2; balance++) {
        float rare = 0;
        for (int round = 0; round < 9; round++) {
            load(balance ? "balance=1" : "balance=0", round * COUNT);
            for (int i = 0; i < COUNT; i++)
                rare += targets[i][1];
        }
        assert_int_equal(rare, balance ? 225 : 45);
    }
}

static void settings_are_read_from_text(void **state)
{
    (void)state;
    tk_augment augment = {0};
    tk_error error;
    assert_true(tk_augment_parse("Field, mixup=0.25", &augment, &error));
    assert_true(augment.mixup == 0.25f && augment.scenes > 0);
    assert_false(tk_augment_parse("flip=2", &augment, &error));
    assert_contains(error.message, "from 0 to 1");
    assert_false(tk_augment_parse("blur=1", &augment, &error));
    assert_contains(error.message, "no augmentation \"blur\"");
}

int main(void)
{
    dataset = tk_fixture_open(tk_fixture_cifar("set.bin", COUNT));
    corpus = tk_fixture_corpus(&dataset, (tk_corpus_options){{32, 32, 3}});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_epoch_deals_every_picture_once),
        cmocka_unit_test(shifts_by_whole_pixels_and_mirrors),
        cmocka_unit_test(a_picture_depends_only_on_its_number),
        cmocka_unit_test(balances_rare_classes),
        cmocka_unit_test(settings_are_read_from_text),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return failed;
}
