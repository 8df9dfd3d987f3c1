/* Architecture files and recipes. */
#include "base/numbers.h"
#include "formats/tflite/tflite.h"
#include "tests/support/testing.h"
#include "train/arch.h"

/* What it returns is good until the next call but one. */
static tk_trainable build(tk_train_options options, int classes)
{
    static tk_pool kept[2];
    static int turn;
    tk_pool_free(&kept[++turn % 2]);
    tk_error error;
    const tk_trainable *trainable =
        tk_arch_build(&kept[turn % 2], &(tk_arch_request){&options, classes}, &error);
    TK_CHECK(trainable, "%s", error.message);
    return *trainable;
}

static tk_train_options recipe(const char *text)
{
    tk_train_options options = tk_train_defaults();
    tk_error error;
    TK_CHECK(tk_recipe_parse(&tk_test_pool, text, &options, &error), "%s", error.message);
    return options;
}

static tk_train_options with_text(const char *text)
{
    tk_train_options options = tk_train_defaults();
    options.arch_text = text;
    return options;
}

static void counts_are_the_published_ones(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t parameters[5];
        uint64_t multiply_adds, at_stride_1;
    } networks[] = {{"hbonet", {6647518, 2977126, 1868298, 980758, 360698}, 6219520, 24830080},
                    {"hbonext-v1.1", {2048210, 945786, 550578, 268162, 92490}, 5051328, 20174592},
                    {"hbonext-v1.2a", {929886, 524510, 364458, 221642, 104986}, 3032320, 12098560},
                    {"HBONext-v1.2b", {812526, 473918, 336882, 210170, 102706}, 2828416, 11282944}};
    for (int i = 0; i < TK_COUNT(networks); i++) {
        tk_train_options options = tk_train_defaults();
        options.arch = networks[i].name;
        assert_int_equal(build(options, 10).multiply_adds, networks[i].multiply_adds);
        options.stem_stride = 1;
        assert_int_equal(build(options, 10).multiply_adds, networks[i].at_stride_1);
        for (int w = 0; w < 5; w++) {
            options.width = (float[]){1.5f, 1, 0.75f, 0.5f, 0.25f}[w];
            assert_int_equal(build(options, 10).parameters, networks[i].parameters[w]);
        }
    }
    assert_int_equal(build(recipe("arch hbonet\ninput 224"), 1000).parameters, 4562116);
    assert_int_equal(build(recipe("arch mobilenet-v2"), 1000).parameters, 3504872);
}

static void sagadins_family_has_his_sizes(void **state)
{
    (void)state;
    static const char *const recipes[] = {"arch 0a",   "arch 2a",   "arch 0b",  "arch 0b\nset F1=44",
                                          "arch 172b", "arch 338b", "arch 460b"};
    static const size_t parameters[] = {1514404, 656796, 303204, 304216, 60672, 20290, 13114};
    for (int i = 0; i < TK_COUNT(recipes); i++)
        assert_int_equal(build(recipe(recipes[i]), 4).parameters, parameters[i]);
}

static void options_change_the_network(void **state)
{
    (void)state;
    tk_trainable trainable =
        build(recipe("arch hbonext-v1.1\nactivation Swish\ninput 64x96x1\ndropout 0.3"), 3);
    assert_int_equal(trainable.layers[0].channels, 1);
    assert_int_equal(trainable.layers[1].width, 48);
    assert_float_equal(trainable.layers[trainable.layer_count - 2].op->options.rate, 0.3, 1e-6);
    int linear = 0, swish = 0;
    for (int i = 0; i < trainable.layer_count; i++) {
        linear += trainable.layers[i].activation == TK_LINEAR;
        swish += trainable.layers[i].activation == TK_SWISH;
    }
    assert_true(swish > 0 && linear + swish == trainable.layer_count);
}

static void ordinary_files_give_the_clean_result(void **state)
{
    (void)state;
    size_t clean_size, size;
    tk_trainable trainable = build(with_text("input 8x8x1\nconv c=4 k=3x2\ndropout 0.25\nhead"), 2);
    const void *clean = tk_tflite_serialize(&tk_test_pool, &trainable.graph, &clean_size);
    static const char *const texts[] = {
        "\xef\xbb\xbf# mine\r\nINPUT 8X8X1\r\n\r\n  Conv\tC = 4   K= 3x2 # first\r\ndropout .25\r\nhead\r\n",
        "input 8\xc3\x97"
        "8\xc3\x97"
        "1\rconv\xc2\xa0"
        "c=4, k=3x2\rdropout 0.250\rhead",
        "\"input\";\"8x8x1\";\n;;\nconv;c=4.0;k=3x2\ndropout;0.25;\nhead;;\n"};
    for (int i = 0; i < TK_COUNT(texts); i++) {
        trainable = build(with_text(texts[i]), 2);
        const void *bytes = tk_tflite_serialize(&tk_test_pool, &trainable.graph, &size);
        assert_int_equal(size, clean_size);
        assert_memory_equal(bytes, clean, size);
    }
}

static void mistakes_are_named_by_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "without \"head\""},
        {"My trainable\ninput 8x8x1", "line 1: expected a line such as"},
        {"input 8x8\nhead", "line 1: the input needs"},
        {"input 8x8x2\nhead", "line 1: the input must have 1 channel"},
        {"input 8x8x1\n\r\n# note\nconvv c=3", "line 4: \"convv\" is not a block"},
        {"input 8x8x1\nconv k=3", "line 2: c= is missing"},
        {"input 8x8x1\nconv c=0", "line 2: c must be a whole number"},
        {"input 8x8x1\nconv c=4 c=5", "line 2: c= is given twice"},
        {"input 8x8x1\nconv c=4 t=5", "line 2: t= is given twice, or does not belong"},
        {"input 8x8x1\nconv c=4 k=13", "line 2: a kernel's sides"},
        {"input 8x8x1\nconv c=$wide", "line 2: $wide has no value"},
        {"input 8x8x1\nconv c=4 act=gelu", "line 2: act must be linear, relu"},
        {"input 8x8x1\ndropout 0,25\nhead", "line 2: did not expect \"25\""},
        {"input 8x8x1\nmaxpool k=4\nmaxpool k=4", "line 3: a 4x4 window does not fit the 2x2"},
        {"input 7x8x3\ndh t=1 c=4", "line 2: this block halves"},
        {"input 8x8x3\nhb t=1 c=8", "line 2: this block's channels"},
        {"input 8x8x1\nflatten\nconv c=3", "line 3: this needs a picture"},
        {"input 8x8x1\npretrained", "line 2: \"pretrained\" stands for"},
        {"input 8x8x1\nhead\ndense c=3", "line 3: nothing may follow"},
        {"input 2000x2000x3\nconv c=20", "line 2: the layers hold more"},
        {"input 8x8x1\nflatten\nboxes", "line 3: \"boxes\" stands once"},
        {"input 8x8x3\ndense c=65536 n=9", "line 2: a network can have at most"},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        tk_train_options options = with_text(cases[i][0]);
        tk_error error;
        assert_null(tk_arch_build(&tk_test_pool, &(tk_arch_request){&options, 2}, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void recipes_read_back(void **state)
{
    (void)state;
    tk_train_options options =
        recipe("\xef\xbb\xbf--Weight_Decay = 5e-4 # usual\r\ndata: \"my #1 pictures\"\r\nsplit RANDOM\r\n");
    assert_true(options.weight_decay == 5e-4f && options.split == 1);
    assert_string_equal(options.data, "my #1 pictures");
    const char *text = tk_recipe_format(&tk_test_pool, &options);
    tk_train_options again = recipe(text);
    assert_string_equal(again.data, options.data);
    assert_string_equal(tk_recipe_format(&tk_test_pool, &again), text);

    static const char *const cases[][2] = {{"epochs 3\nrate 0,01", "line 2: rate must be a number"},
                                           {"epoch 3", "line 1: there is no option"},
                                           {"batch", "line 1: \"batch\" needs a value"},
                                           {"batch 1.5", "whole number"},
                                           {"schedule step", "constant|cosine|plateau"}};
    for (int i = 0; i < TK_COUNT(cases); i++) {
        tk_error error;
        assert_false(tk_recipe_parse(&tk_test_pool, cases[i][0], &options, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_are_the_published_ones),
                                       cmocka_unit_test(sagadins_family_has_his_sizes),
                                       cmocka_unit_test(options_change_the_network),
                                       cmocka_unit_test(ordinary_files_give_the_clean_result),
                                       cmocka_unit_test(mistakes_are_named_by_line),
                                       cmocka_unit_test(recipes_read_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
