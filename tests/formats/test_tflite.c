#include "exercise.h"

#include "base/numbers.h"
#include "base/random.h"
#include "tests/support/testing.h"

static const char *const small_models[] = {
    "dense_per_channel", "dilated_depthwise", "dynamic_batch_reshape", "harmonious_block", "mish",
    "squeeze_excite"};

static uint8_t *read_model(const char *path, size_t *size)
{
    tk_error error;
    uint8_t *data = tk_file_read(&tk_test_pool, path, TK_MODEL_FILE_LIMIT, size, &error);
    TK_CHECK(data, "%s", error.message);
    return data;
}

static uint8_t *small_model(int index, size_t *size)
{
    return read_model(tk_test_shared(tk_pool_printf(&tk_test_pool, "models/%s.tflite", small_models[index])),
                      size);
}

/* On a copy of just that size, so that the sanitizers see any read past its end. */
static bool accepts(const uint8_t *data, size_t size, tk_error *error)
{
    void *copy = malloc(size + !size);
    TK_CHECK(copy, "out of memory");
    *error->message = 0;
    bool accepted = exercise_model(memcpy(copy, data, size), size, error);
    free(copy);
    TK_CHECK(accepted || *error->message, "refused without a message");
    return accepted;
}

static void cut_files_are_refused(void **state)
{
    (void)state;
    for (int m = 0; m < TK_COUNT(small_models); m++) {
        size_t size;
        const uint8_t *data = small_model(m, &size);
        tk_error error;
        TK_CHECK(accepts(data, size, &error), "%s", error.message);
        for (size_t cut = 0; cut < size - 16; cut += 7) /* the last bytes may be padding */
            TK_CHECK(!accepts(data, cut, &error), "%s was accepted with %zu of %zu bytes", small_models[m],
                     cut, size);
    }
}

static void mutated_files_are_refused_or_run(void **state)
{
    (void)state;
    int refused = 0, accepted = 0;
    tk_random random = {2};
    for (int m = 0; m < TK_COUNT(small_models); m++) {
        size_t size;
        const uint8_t *data = small_model(m, &size);
        for (int round = 0; round < 150; round++) {
            uint8_t *mutant = tk_pool_copy(&tk_test_pool, data, size);
            for (int changes = 1 + round % 4; changes; changes--)
                mutant[tk_random_below(&random, (int)size)] = (uint8_t)tk_random_bits(&random) >> round % 8;
            ++*(accepts(mutant, size, &(tk_error){""}) ? &accepted : &refused);
        }
    }
    TK_CHECK(refused > 100 && accepted > 100, "%d refused, %d accepted", refused, accepted);
}

static void notes_come_back_as_they_were(void **state)
{
    (void)state;
    const char *labels[] = {"हाथी", " two words ", ""};
    const tk_notes notes = {3, labels, true, TK_FIT_PAD, true, -0.1f, 1e-30f, true, 2, 0.7f};
    const char *text = tk_notes_format(&tk_test_pool, &notes);
    tk_notes read;
    tk_error error;
    TK_CHECK(tk_notes_parse(&tk_test_pool, text, strlen(text), &read, &error), "%s", error.message);
    assert_string_equal(read.labels[1], labels[1]);
    assert_true(read.threshold == notes.threshold && read.input_high == notes.input_high &&
                read.fit == TK_FIT_PAD);
    assert_string_equal(tk_notes_format(&tk_test_pool, &read), text);

    assert_false(tk_notes_parse(&tk_test_pool, "tusker-notes 9\n", 15, &read, &error));
    assert_contains(error.message, "newer Tusker");
    assert_false(tk_notes_parse(&tk_test_pool, "tusker-notes 1\nalert 0 3f000000\n", 32, &read, &error));
    assert_contains(error.message, "line 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cut_files_are_refused),
        cmocka_unit_test(mutated_files_are_refused_or_run),

        cmocka_unit_test(notes_come_back_as_they_were),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
