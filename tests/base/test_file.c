#include "tests/support/testing.h"

static const char *contents(const char *path)
{
    size_t size;
    tk_error error;
    const char *text = tk_file_read(&tk_test_pool, path, 100, &size, &error);
    TK_CHECK(text, "%s", error.message);
    return text;
}

static void old_file_stays_until_commit(void **state)
{
    (void)state;
    const char *path = tk_test_scratch("file");
    tk_error error;
    tk_output output;
    assert_true(tk_file_write(path, "old", 3, &error));
    assert_true(tk_output_open(&output, path, &error));
    fputs("lost", output.stream);
    tk_output_abandon(&output);
    assert_string_equal(contents(path), "old");
    assert_true(tk_file_write(path, "new", 3, &error));
    assert_string_equal(contents(path), "new");
}

static void failures_name_their_cause(void **state)
{
    (void)state;
    size_t size;
    tk_error error;
    assert_false(tk_file_write("/dev/full", "x", 1, &error));
    assert_contains(error.message, "No space left");
    assert_null(tk_file_read(&tk_test_pool, "/dev/zero", 10000, &size, &error));
    assert_contains(error.message, "limit of 10000 bytes");
    assert_null(tk_file_read(&tk_test_pool, tk_test_scratch(""), 1 << 20, &size, &error));
    assert_contains(error.message, "Is a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(old_file_stays_until_commit),
                                       cmocka_unit_test(failures_name_their_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
