/* No command destroys its own input, or a file that it did not write. */
#include "base/numbers.h"
#include "tests/support/testing.h"

#define CHECKSUMS "find . -type f | sort | xargs cksum"

static int run(const char **output, const char *command)
{
    return tk_test_shell(output, "cd '%s' && %s", tk_test_scratch(""), command);
}

static int make_files(void **state)
{
    (void)state;
    return run(NULL,
               tk_pool_printf(&tk_test_pool,
                              "cp '%s' m.tflite && cp m.tflite other.tflite && ln -s m.tflite link && "
                              "tusker data --render 16 -o data && cp $(ls data/*/*.png | head -1) p.png && "
                              "head -c 4800 /dev/zero > in.bin && echo a,b,c,d > labels.txt && "
                              "echo '<html>mine' > mine.html && mkdir c && echo 'int mine;' > c/model.c",
                              tk_test_source("models/elephant.tflite")));
}

static void nothing_is_lost(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "tusker eval m.tflite data --report m.tflite",
        "tusker eval m.tflite data --report ./link",
        "tusker eval m.tflite data --report other.tflite",
        "tusker eval m.tflite data --report mine.html",
        "tusker eval m.tflite data --report p.png",
        "tusker run m.tflite data --csv -o m.tflite",
        "tusker run m.tflite data --csv -o other.tflite",
        "tusker run m.tflite data --csv -o $(ls data/*/*.png | head -1)",
        "tusker run m.tflite p.png --labels labels.txt -o labels.txt",
        "tusker run m.tflite --raw in.bin -o in.bin",
        "tusker eval m.tflite data --report data/index.csv",
        "tusker simulate m.tflite --nodes 1 --inference-ms 100 --uplinks m.tflite",
        "tusker simulate m.tflite --nodes 1 --inference-ms 100 --report other.tflite",
        "tusker quantize m.tflite --data data -o m.tflite",
        "tusker adapt m.tflite data -o m.tflite",
        "tusker export m.tflite -o m.tflite",
        "tusker compile m.tflite --target portable -o c",
    };
    const char *before, *after, *message;
    run(&before, CHECKSUMS);
    for (int i = 0; i < TK_COUNT(commands); i++) {
        TK_CHECK(run(&message, commands[i]) == 1, "%s: %s", commands[i], message);
        assert_contains(message, "choose another name");
        run(&after, CHECKSUMS);
        TK_CHECK(strcmp(before, after) == 0, "%s changed a file", commands[i]);
    }
}

static void a_command_replaces_its_own_output(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "tusker eval m.tflite data --report report.html",
        "tusker run m.tflite data --csv -o data/scores.csv",
        "tusker run m.tflite --raw in.bin -o out.bin",
        "tusker compile m.tflite --target portable -o generated",
    };
    const char *message;
    for (int i = 0; i < 2 * TK_COUNT(commands); i++)
        TK_CHECK(run(&message, commands[i / 2]) == 0, "%s: %s", commands[i / 2], message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_is_lost),
                                       cmocka_unit_test(a_command_replaces_its_own_output)};
    return cmocka_run_group_tests(tests, make_files, NULL);
}
