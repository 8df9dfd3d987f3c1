/* libtusker's promises about memory and errors. The linker sends its allocations through this file. */
#include "tests/support/testing.h"

#include "base/numbers.h"
#include "base/random.h"

#include <fenv.h>
#include <unistd.h>

static const char *const sets[] = {"portable", "avx2", "avx512-vnni", "neon", "neon-dot"};
static long allocations, alive, failing; /* `failing` is the number of the one that fails, or 0 */

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

void *__wrap_malloc(size_t size)
{
    return ++allocations == failing ? NULL : (alive++, __real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return ++allocations == failing ? NULL : (alive++, __real_calloc(count, size));
}

void __wrap_free(void *memory)
{
    alive -= memory != NULL;
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const char *elephant(void)
{
    return tk_test_source("models/elephant.tflite");
}

/* The output for seeded noise, from a workspace that starts `misalignment` bytes off and ends with its block.
 */
static const void *output_of(const tk_model *model, size_t misalignment)
{
    const tk_description *d = tk_model_describe(model);
    uint8_t *input = tk_pool_alloc(&tk_test_pool, d->input_bytes, 1);
    void *output = tk_pool_alloc(&tk_test_pool, d->output_bytes, 1);
    char *workspace = malloc(misalignment + d->workspace_bytes);
    TK_CHECK(workspace, "no memory");
    tk_random random = {1};
    for (size_t i = 0; i < d->input_bytes; i++)
        input[i] = (uint8_t)tk_random_bits(&random);
    const long before = allocations;
    tk_model_run(model, input, output, workspace + misalignment);
    assert_int_equal(allocations, before);
    free(workspace);
    return output;
}

static void the_callers_rounding_mode_changes_nothing(void **state)
{
    (void)state;
    tk_model *model = tk_model_open(elephant(), &(tk_error){0});
    assert_non_null(model);
    const void *expected = output_of(model, 0);
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (int i = 0; i < TK_COUNT(modes); i++) {
        fesetround(modes[i]);
        const void *output = output_of(model, 0);
        int after = fegetround();
        fesetround(FE_TONEAREST);
        assert_int_equal(after, modes[i]);
        assert_memory_equal(output, expected, tk_model_describe(model)->output_bytes);
    }
    tk_model_close(model);
}

static void check_sets_agree(const char *path)
{
    const void *expected = NULL;
    for (int i = 0; i < TK_COUNT(sets); i++) {
        tk_error error;
        setenv("TUSKER_KERNELS", sets[i], 1);
        tk_model *model = tk_model_open(path, &error);
        unsetenv("TUSKER_KERNELS");
        if (!model) {
            assert_contains(error.message, "this processor runs only");
            continue;
        }
        assert_string_equal(tk_model_describe(model)->kernels, sets[i]);
        const void *output = output_of(model, 17 * (size_t)i);
        expected = expected ? expected : output;
        TK_CHECK(!memcmp(output, expected, tk_model_describe(model)->output_bytes), "%s on %s", path,
                 sets[i]);
        tk_model_close(model);
    }
    assert_non_null(expected);
}

static void sets_agree_on_the_shipped_model(void **state)
{
    (void)state;
    check_sets_agree(elephant());
}

static void sets_agree_on_other_models(void **state)
{
    (void)state;
    static const char *const names[] = {"thermal_338b",       "mlperf_anomaly",   "mlperf_resnet",
                                        "mobilenet_v2_035",   "depth_multiplier", "harmonious_block",
                                        "mcunet_vww_pytorch", "squeeze_excite",   "mish"};
    for (int i = 0; i < TK_COUNT(names); i++)
        check_sets_agree(tk_test_shared(tk_pool_printf(&tk_test_pool, "models/%s.tflite", names[i])));
}

static void running_out_of_memory_is_an_error_and_leaks_nothing(void **state)
{
    (void)state;
    const char *path = elephant();
    long failures = 0;
    /* Under a sanitizer there are thousands, so later ones are sampled. */
    for (long n = 1;; n += 1 + n / 16, failures++) {
        tk_error error;
        const long before = alive;
        failing = allocations + n;
        tk_model *model = tk_model_open(path, &error);
        failing = 0;
        const bool opened = model;
        tk_model_close(model);
        TK_CHECK(alive == before, "a leak when allocation %ld fails", n);
        if (opened)
            break;
        assert_contains(error.message, "not enough memory");
    }
    assert_true(failures > 3);
}

static void an_open_model_needs_neither_its_file_nor_its_bytes(void **state)
{
    (void)state;
    enum { WAYS = 3 };
    tk_error error;
    size_t size;
    const char *path = tk_test_scratch("copy.tflite");
    for (int portable = 0; portable < 2; portable++) {
        char *bytes = tk_file_read(&tk_test_pool, elephant(), 1 << 24, &size, &error);
        TK_CHECK(bytes && tk_file_write(path, bytes, size, &error), "%s", error.message);
        setenv("TUSKER_KERNELS", portable ? "Portable" : "", 1);
        tk_model *models[WAYS] = {tk_model_open(elephant(), &error), tk_model_open(path, &error),
                                  tk_model_open_memory(bytes, size, &error)};
        unsetenv("TUSKER_KERNELS");
        TK_CHECK(models[0] && models[1] && models[2], "%s", error.message);
        memset(bytes, 0x7f, size);
        assert_int_equal(truncate(path, 0), 0);
        const void *expected = output_of(models[0], 0);
        for (int i = 0; i < WAYS; i++) {
            assert_memory_equal(output_of(models[i], 0), expected,
                                tk_model_describe(models[i])->output_bytes);
            assert_string_equal(tk_model_describe(models[i])->labels[0], "elephant");
            tk_model_close(models[i]);
        }
    }
}

static void errors_name_the_cause(void **state)
{
    (void)state;
    tk_error error;
    assert_null(tk_model_open(tk_test_scratch("missing.tflite"), NULL));
    assert_null(tk_model_open(tk_test_scratch("missing.tflite"), &error));
    assert_contains(error.message, "missing.tflite: No such file");
    assert_null(tk_model_open(tk_test_source("models"), &error));
    assert_contains(error.message, "cannot read");
    assert_null(tk_model_open(tk_test_source("LICENSE"), &error));
    assert_contains(error.message, "LICENSE: not a .tflite model");
    assert_null(tk_model_open_memory(NULL, 0, &error));
    assert_contains(error.message, "empty");
    tk_model_close(NULL);
}

static void a_model_that_does_not_say_how_is_given_no_image(void **state)
{
    (void)state;
    tk_error error;
    tk_model *model = tk_model_open(tk_test_shared("models/thermal_338b.tflite"), &error);
    TK_CHECK(model, "%s", error.message);
    int8_t input[60 * 80];
    assert_false(tk_model_prepare(model, &(tk_image){"abcd", 2, 2, 1, 8}, input, &error));
    assert_contains(error.message, "does not say how");
    tk_model_close(model);
}

/* Two streams take turns on one model, and each gives what the model's own state gives alone. */
static void streams_keep_their_own_state(void **state)
{
    (void)state;
    enum { RUNS = 79, INPUT_BYTES = 120 };
    tk_error error;
    tk_model *model = tk_model_open(tk_test_shared("models/wide/wake_okay_nabu.tflite"), &error);
    TK_CHECK(model, "%s", error.message);
    size_t size;
    const char *speech = tk_file_read(&tk_test_pool, tk_test_shared("models/wide/inputs/wake_okay_nabu.bin"),
                                      1 << 20, &size, &error);
    TK_CHECK(speech && size >= (size_t)RUNS * INPUT_BYTES, "%s", error.message);
    const tk_description *d = tk_model_describe(model);
    char *workspace = TK_NEW(&tk_test_pool, char, d->workspace_bytes);
    char *first = TK_NEW(&tk_test_pool, char, 2 * d->state_bytes + 1) + 1, *second = first + d->state_bytes;
    uint8_t alone[RUNS], score, highest = 0;
    const long before = allocations;
    tk_model_reset(model, first);
    tk_model_reset(model, second);
    for (int i = 0; i < RUNS; i++) {
        tk_model_run(model, speech + i * INPUT_BYTES, &alone[i], workspace);
        highest = TK_MAX(highest, alone[i]);
    }
    tk_model_reset(model, NULL);
    for (int i = 0; i < RUNS; i++) {
        tk_model_run_with_state(model, speech, &score, workspace, second);
        tk_model_run_with_state(model, speech + i * INPUT_BYTES, &score, workspace, first);
        assert_int_equal(score, alone[i]);
        tk_model_run(model, speech + i * INPUT_BYTES, &score, workspace);
        assert_int_equal(score, alone[i]);
    }
    assert_true(highest > 200 && allocations == before);
    tk_model_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_rounding_mode_changes_nothing),
        cmocka_unit_test(sets_agree_on_the_shipped_model),
        cmocka_unit_test(sets_agree_on_other_models),
        cmocka_unit_test(running_out_of_memory_is_an_error_and_leaks_nothing),
        cmocka_unit_test(an_open_model_needs_neither_its_file_nor_its_bytes),
        cmocka_unit_test(streams_keep_their_own_state),
        cmocka_unit_test(errors_name_the_cause),
        cmocka_unit_test(a_model_that_does_not_say_how_is_given_no_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
