/* Whole runs, through the library and through `tusker train`. */
#include "base/numbers.h"
#include "base/random.h"
#include "formats/tflite/tflite.h"
#include "tests/support/testing.h"
#include "train/run.h"

enum { SIDE = 16, PER_CLASS = 40 };

static const char *const classes[] = {"across", "down", "elephant"};
static const char *home;

/* Noise with a bright row, column or square. */
static void write_picture(int label, int number, tk_random *random)
{
    uint8_t pixels[SIDE * SIDE];
    int at = tk_random_below(random, SIDE - 5);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            bool bright = label == 0   ? y == at
                          : label == 1 ? x == at
                                       : y >= at && y < at + 5 && x >= at && x < at + 5;
            pixels[y * SIDE + x] = (uint8_t)(tk_random_below(random, 80) + bright * 160);
        }
    tk_error error;
    const char *folder = tk_pool_printf(&tk_test_pool, "%s/data/%s", home, classes[label]);
    assert_true(tk_folder_make(folder, &error));
    assert_true(tk_image_write(tk_pool_printf(&tk_test_pool, "%s/%d.png", folder, number),
                               &(tk_frame){pixels, SIDE, SIDE, 1, 255}, &error));
}

static void write_text(const char *name, const char *text)
{
    assert_true(tk_file_write(tk_pool_printf(&tk_test_pool, "%s/%s", home, name), text, strlen(text),
                              &(tk_error){0}));
}

static int make_data(void **state)
{
    (void)state;
    home = tk_test_scratch("caf\xe9 runs"); /* not UTF-8 */
    tk_random random = {1};
    for (int i = 0; i < 3 * PER_CLASS; i++)
        write_picture(i % 3, i, &random);
    write_text("net.arch",
               "input 16x16x1\nconv c=8 s=2 act=mish\nir t=2 c=8\nconv c=12\nglobal max\nhead dropout=0.1\n");
    write_text("recipe", "arch net.arch\ndata data\nsplit random\nepochs 8\nbatch 32\nrate 0.02\naugment "
                         "none,flip=0.5\nthreads 1\ntarget none\n");
    return 0;
}

static const char *shell(int status, const char *command)
{
    const char *output;
    int got = tk_test_shell(&output, "cd '%s' && train() { tusker train --recipe recipe \"$@\"; } && %s",
                            home, command);
    TK_CHECK(got == status, "`%s` gave %d: %s", command, got, output);
    return output;
}

static json_t *report_of(const char *command)
{
    json_t *report = json_loads(shell(0, command), 0, NULL);
    assert_non_null(report);
    return report;
}

static double int8_accuracy(const char *command)
{
    json_t *report = report_of(command);
    double accuracy = json_number_value(json_object_get(json_object_get(report, "int8"), "accuracy"));
    json_decref(report);
    return accuracy;
}

static const char *path(const char *name)
{
    return tk_pool_printf(&tk_test_pool, "%s/%s", home, name);
}

static tk_run *open_run(tk_pool *pool, const char *changes, const char *folder)
{
    tk_train_options options = tk_train_defaults();
    tk_error error;
    assert_true(tk_recipe_read(&tk_test_pool, path("recipe"), &options, &error));
    assert_true(tk_recipe_parse(&tk_test_pool, changes, &options, &error));
    options.arch = path("net.arch"), options.data = path("data");
    const tk_corpus *corpus = tk_train_data_open(pool, &options, &error);
    tk_run *run = corpus ? tk_run_open(pool, &options, corpus, folder, &error) : NULL;
    TK_CHECK(run, "%s", error.message);
    return run;
}

static void a_run_learns_and_leaves_its_files(void **state)
{
    (void)state;
    assert_true(int8_accuracy("train -o first --normalise image --json") > 0.9);
    tk_graph graph = {0};
    assert_true(tk_tflite_read(path("first/model.tflite"), &graph, &(tk_error){0}));
    assert_int_equal(graph.tensors[graph.inputs[0]].type, TK_INT8);
    assert_true(graph.notes.stretch && graph.notes.has_threshold);
    assert_string_equal(graph.notes.labels[graph.notes.alert_class], "elephant");
    tk_graph_free(&graph);
    const char *page = shell(0, "test -s first/model-float.tflite && cat first/report.html");
    static const char *const parts[] = {"<svg", "worst mistakes", "Float against int8", "On the device",
                                        "Alert threshold"};
    for (int i = 0; i < TK_COUNT(parts); i++)
        assert_contains(page, parts[i]);
    shell(0, "tusker train --recipe first/recipe.txt -o again && cmp first/model.tflite again/model.tflite");
    shell(1, "train -o other --normalise image --seed 2 && cmp first/model.tflite other/model.tflite");
}

static void a_stopped_run_resumes_to_the_same_model(void **state)
{
    (void)state;
    static const char *const changes[] = {"optimiser muon\nthreads 2\nnorm-batch 16",
                                          "optimiser sgd\nschedule plateau\npatience 1"};
    for (int i = 0; i < TK_COUNT(changes); i++) {
        write_text("changes", changes[i]);
        shell(0,
              "rm -rf whole broken; cat recipe changes > changed && tusker train --recipe changed -o whole");
        tk_pool pool = {0};
        tk_run *run = open_run(&pool, changes[i], path("broken"));
        for (int epoch = 0; epoch < 3; epoch++)
            assert_true(tk_run_epoch(run, &(tk_error){0}));
        assert_contains(shell(1, "tusker train --recipe changed -o broken"), "another run is training");
        tk_pool_free(&pool);
        assert_contains(
            shell(
                0,
                "echo half > broken/checkpoint.safetensors.1.part; tusker train --recipe changed -o broken"),
            "checkpoint of epoch 3");
        shell(0, "cmp whole/model.tflite broken/model.tflite && cmp whole/model-float.tflite "
                 "broken/model-float.tflite && ! ls broken/*.part");
    }
}

static void failures_leave_earlier_results_whole(void **state)
{
    (void)state;
    shell(0, "train -o kept --epochs 2 && cp -r kept copy && mkdir none one && cp -r data/down one/ && cp -r "
             "data hurt &&"
             "head -c 60 data/down/1.png > hurt/down/1.png && cp -r data fewer && rm fewer/down/1.png &&"
             "printf 'input 16x16x1\\n\\nconv c=four\\n' > bad.arch");
    static const char *const cases[][2] = {
        {"train -o kept --data missing", "missing"},
        {"train -o kept --data none", "none"},
        {"train -o kept --data one", "class"},
        {"train -o kept --data hurt", "hurt/down/1.png"},
        {"train -o kept --data fewer", "its pictures or labels are not these"},
        {"train -o kept --arch bad.arch", "bad.arch, line 3: c must be"},
        {"train -o kept --width 2", "\"width 1\" where this has \"width 2\""},
        {"train -o kept --epochs 1", "has done 2 epochs"},
        {"train -o kept --alert cow", "no class \"cow\""},
        {"train -o kept --restart --optimiser sgd --rate 1e6", "lower --rate"},
        {"trap '' XFSZ; ulimit -f 8; train -o kept --epochs 3", "cannot write"},
        {"trap '' XFSZ; ulimit -f 1; train -o kept --epochs 2", "cannot write"},
    };
    for (int i = 0; i < TK_COUNT(cases); i++) {
        assert_contains(shell(1, cases[i][0]), cases[i][1]);
        shell(0, "diff -r kept copy");
    }
    assert_contains(shell(2, "train -o kept --epochs many"), "epochs must be");
    assert_contains(shell(2, "tusker train --arch 0b -o kept"), "--data is missing");
    assert_contains(shell(1, "truncate -s -9 kept/checkpoint.safetensors; train -o kept"), "damaged");
    shell(0, "cmp kept/model.tflite copy/model.tflite && train -o kept --epochs 2 --restart && cmp "
             "kept/model.tflite copy/model.tflite");
}

static void any_damage_to_a_checkpoint_is_noticed(void **state)
{
    (void)state;
    shell(0, "train -o sound --epochs 1");
    size_t size;
    tk_error error;
    char *bytes = tk_file_read(&tk_test_pool, path("sound/checkpoint.safetensors"), 1 << 20, &size, &error);
    assert_non_null(bytes);
    tk_random random = {5};
    for (int i = 0; i < 60; i++) {
        int at = tk_random_below(&random, i % 2 ? 2000 : (int)size);
        bytes[at] ^= 1;
        assert_true(tk_file_write(path("damaged"), bytes, i % 5 ? size : (size_t)at, &error));
        bytes[at] ^= 1;
        tk_checkpoint damaged;
        assert_false(tk_checkpoint_read(&tk_test_pool, path("damaged"), &damaged, &error));
        assert_contains(error.message, "cannot use the checkpoint");
    }
}

static tk_checkpoint checkpoint_of(const char *folder)
{
    tk_checkpoint checkpoint;
    tk_error error;
    TK_CHECK(tk_checkpoint_read(&tk_test_pool,
                                tk_pool_printf(&tk_test_pool, "%s/" TK_CHECKPOINT_NAME, folder), &checkpoint,
                                &error),
             "%s", error.message);
    return checkpoint;
}

/* The file is from the first release; every later one must read it. */
static void version_1_checkpoints_open(void **state)
{
    (void)state;
    tk_checkpoint old = checkpoint_of(tk_test_source("tests/train/version1"));
    assert_int_equal(old.epochs, 2);
    assert_int_equal(old.trainable->parameters, 31);
    assert_string_equal(old.notes.labels[2], "elephant");
    assert_true(tk_recipe_parse(&tk_test_pool, old.recipe, &(tk_train_options){0}, &(tk_error){0}));
}

static void learning_is_transferred(void **state)
{
    (void)state;
    shell(0, "train -o base --normalise channels && mkdir two && cp -r data/down two/ && cp -r data/elephant "
             "two/block");
    assert_true(int8_accuracy("train -o frozen --init base --data two --freeze 99 --keep last --json") > 0.9);
    tk_checkpoint base = checkpoint_of(path("base")), frozen = checkpoint_of(path("frozen"));
    const tk_layer *head = tk_trainable_output(frozen.trainable, 0);
    assert_int_equal(head->channels, 2);
    assert_memory_equal(base.kept, frozen.kept, head->kernel * sizeof(float));
    /* Steps too small to teach anything show what was inherited, the head included. */
    assert_true(int8_accuracy(
                    "train -o same --arch '' --init base/model.tflite --rate 1e-9 --epochs 1 --json") > 0.9);
    assert_contains(shell(0, "train -o folded --init base/model-float.tflite --epochs 1"),
                    "97.3% of the parameters");
    write_text("tl.arch", "input 16x16x3\npretrained\ndense c=8\nhead\n");
    assert_true(int8_accuracy("train -o colour --arch tl.arch --init base/model-float.tflite --freeze 4 "
                              "--rate 0.005 --epochs 16 --json") > 0.9);
    assert_contains(shell(1, "train -o unlike --arch 338b --init base"),
                    "does not start with the layers of base");
}

static void pretrained_features_fit_their_architecture(void **state)
{
    (void)state;
    const char *model = tk_test_shared("models/pretrained/mobilenet_v2_035_96_features.tflite");
    const char *command = tk_pool_printf(&tk_test_pool,
                                         "train -o mobile --arch mobilenet-v2 --width 0.35 --input 32x32x1 "
                                         "--rate 0.002 --freeze 99 --qat-epochs 0 --init '%s'",
                                         model);
    assert_contains(shell(0, command), "99.0% of the parameters");
}

static void a_teacher_overrules_wrong_labels(void **state)
{
    (void)state;
    shell(0, "train -o teacher && mkdir swapped && cp -r data/across swapped/down && cp -r data/down "
             "swapped/across && cp -r data/elephant swapped/");
    shell(0, "train -o pupil --data swapped --teacher teacher --teacher-share 0.99 --keep last --input 20x20 "
             "--epochs 12");
    shell(
        0,
        "train -o outvoted --data swapped && train -o class --data swapped --teacher teacher,pupil,outvoted "
        "--teacher-share 0.99 --temperature 1 --keep last --epochs 12");
    for (int i = 0; i < 2; i++) {
        json_t *report = report_of(i ? "tusker eval class/model.tflite data --json"
                                     : "tusker eval pupil/model.tflite data --json");
        assert_true(json_number_value(json_object_get(report, "accuracy")) > 0.9);
        json_decref(report);
    }
    assert_contains(shell(1, "train -o none --teacher teacher,missing"), "cannot learn from missing");
}

static void tuning_for_int8_changes_only_the_int8_model(void **state)
{
    (void)state;
    shell(0, "train -o plain --qat-epochs 0 --validation 0 && cp -r plain tuned");
    assert_true(int8_accuracy("train -o tuned --qat-epochs 3 --validation 0 --json") > 0.9);
    shell(0, "! cmp -s plain/model.tflite tuned/model.tflite && cmp plain/model-float.tflite "
             "tuned/model-float.tflite");
}

static void pruning_meets_its_budget_and_keeps_what_matters(void **state)
{
    (void)state;
    if (tk_test_shell(NULL, "command -v arm-none-eabi-gcc") != 0)
        skip();
    write_text(
        "wide.arch",
        "input 16x16x1\nconv c=16 s=2\nir t=1 c=16\nconv c=14 s=2 norm=none\nmaxpool\ndense c=12\nhead\n");
    assert_true(int8_accuracy("train -o wide --arch wide.arch --rate 0.01 --epochs 12 --json") > 0.9);
    json_t *report = report_of("train -o narrow --arch '' --init wide --target cortex-m4 --prune-to 150K "
                               "--rate 0.005 --epochs 4 --json");
    assert_in_range(json_integer_value(json_object_get(json_object_get(report, "device"), "cycles")), 110000,
                    150000);
    assert_true(json_number_value(json_object_get(json_object_get(report, "int8"), "accuracy")) > 0.9);
    json_decref(report);
    assert_contains(shell(1, "train -o tiny --arch '' --init wide --target cortex-m4 --prune-to 1K"),
                    "as few channels as it can have");
    assert_contains(shell(1, "train -o tiny --prune-to 1M"), "--prune-to needs");
}

static void schedules_give_their_rates(void **state)
{
    (void)state;
    tk_pool pool = {0};
    tk_run *run = open_run(&pool, "rate 1\nepochs 100\nwarmup 0.1\npatience 1", NULL);
    assert_int_equal(run->steps, 3);
    assert_float_equal(tk_run_rate(run, 0), 1 / 30.0, 1e-6);
    assert_float_equal(tk_run_rate(run, 100), 0.75, 1e-6);
    assert_true(tk_run_rate(run, 299) < 1e-4);
    run->options.schedule = TK_SCHEDULE_PLATEAU;
    static const double losses[] = {3, 2, 2.5, 1, 1.5, 1, 1.2, 1.1},
                        rates[] = {1, 1, 1, 1, 1, 0.1, 0.1, 0.01};
    for (int i = 0; i < TK_COUNT(losses); i++) {
        run->state.history[run->state.epochs++].validation_loss = losses[i];
        assert_float_equal(tk_run_rate(run, 100), rates[i], 1e-6);
    }
    run->options.schedule = TK_SCHEDULE_CONSTANT;
    assert_float_equal(tk_run_rate(run, 200), 1, 0);
    tk_pool_free(&pool);
}

static void summary_lists_the_layers(void **state)
{
    (void)state;
    assert_contains(shell(0, "tusker summary 338b"), "20290");
    assert_contains(shell(0, "tusker summary --arch hbonext-v1.2b --stem-stride 1 --json"), "11282944");
    assert_contains(shell(1, "tusker summary resnet"), "hbonext-v1.2b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_run_learns_and_leaves_its_files),
                                       cmocka_unit_test(a_stopped_run_resumes_to_the_same_model),
                                       cmocka_unit_test(failures_leave_earlier_results_whole),
                                       cmocka_unit_test(any_damage_to_a_checkpoint_is_noticed),
                                       cmocka_unit_test(version_1_checkpoints_open),
                                       cmocka_unit_test(learning_is_transferred),
                                       cmocka_unit_test(pretrained_features_fit_their_architecture),
                                       cmocka_unit_test(a_teacher_overrules_wrong_labels),
                                       cmocka_unit_test(tuning_for_int8_changes_only_the_int8_model),
                                       cmocka_unit_test(pruning_meets_its_budget_and_keeps_what_matters),
                                       cmocka_unit_test(schedules_give_their_rates),
                                       cmocka_unit_test(summary_lists_the_layers)};
    return cmocka_run_group_tests(tests, make_data, NULL);
}
