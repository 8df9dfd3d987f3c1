/* The images that would be flashed, run in Renode against the simulator's device models. */
#include "base/numbers.h"
#include "common/tracks.h"
#include "node/boards/nrf52840/storage.h"
#include "node/core/update.h"
#include "node/host/upload.h"
#include "renode/bridge.h"
#include "sim/outcome.h"
#include "sim/view.h"
#include "tests/support/testing.h"

enum { ELEPHANT_US = 27000000, SKIPPED = 77 };

static tk_sim_model model;
static const char *images, *activation = "true";

/* Writes a rendered frame on which the model is sure, one way or the other, and gives its probability. */
static tk_alert write_picture(const char *path, int width, bool elephant)
{
    tk_sim_setup setup = {0};
    tk_sim_set_view(&tk_test_pool, &model, 0, &setup);
    float threshold = setup.model.threshold > 0 ? setup.model.threshold : 0.5f, scores[TK_NODE_MOST_CLASSES];
    static uint16_t pixels[TK_LEPTON_MOST_PIXELS];
    tk_frame frame = {pixels, width, width * 3 / 4, 1, UINT16_MAX};
    for (uint64_t seed = 0; seed < 200; seed++) {
        tk_scene_render(&(tk_scene){seed, seed, elephant ? TK_SUBJECT_ELEPHANT : TK_SUBJECT_HUMAN}, width,
                        frame.height, pixels);
        setup.model.score(setup.model.context, &frame, scores);
        float probability = scores[setup.model.alert_class];
        tk_error error;
        if (elephant ? probability >= (1 + threshold) / 2 : probability <= threshold / 2) {
            TK_CHECK(tk_file_write(path, pixels, sizeof pixels, &error), "%s", error.message);
            tk_alert alert = {
                0, (uint8_t)lroundf(probability * 255), 1, 1, .sightings = 1, .reports_end = true};
            if (setup.model.boxes) { /* a detector takes three frames */
                tk_tracks tracks = {0};
                tk_tracks_add(&tracks, setup.model.boxes, setup.model.alert_class);
                alert.votes = alert.frames = 3;
                alert.count = tracks.count ? tracks.count : 1;
            }
            return alert;
        }
    }
    TK_CHECK(false, "the model is never sure");
    return (tk_alert){0};
}

static const void *read_result(const char *bench, const char *name, size_t *size, const char *log)
{
    tk_error error;
    const void *data = tk_file_read(&tk_test_pool, tk_pool_printf(&tk_test_pool, "%s/%s", bench, name),
                                    1 << 20, size, &error);
    TK_CHECK(data, "%s\n%s", error.message, log);
    return data;
}

static void assert_sent(const tk_transmission *sent, tk_uplink expected)
{
    uint8_t bytes[TK_MESSAGE_MAX_BYTES];
    assert_true(sent->arrived && sent->confirmed && sent->port == TK_MESSAGE_PORT);
    assert_int_equal(sent->size, tk_uplink_encode(&expected, bytes));
    assert_memory_equal(sent->bytes, bytes, sent->size);
}

static const char *open_bench(const char *name)
{
    const char *bench = tk_test_scratch(name);
    tk_error error;
    TK_CHECK(tk_folder_make(bench, &error), "%s", error.message);
    return bench;
}

/* Gives what the console printed. */
static const char *run_renode(const char *bench, const char *build, const char *first_image, int width,
                              const char *scenario)
{
    tk_pool *pool = &tk_test_pool;
    const char *scripts = tk_test_source("tests/node/renode"), *log;
    const char *script =
        tk_pool_printf(pool,
                       "logLevel 3; $first=\"%s/%s.hex\"; $second=\"%s/two-chip-stm32f767.hex\"; "
                       "$console=\"%s/console\"; $width=%d; $keys=\"" TK_BRIDGE_KEYS "\"; "
                       "include \"%s/%s.resc\"; include \"%s/%s.resc\"",
                       images, first_image, images, bench, width, scripts, build, scripts, scenario);
    int status = tk_test_shell(
        &log,
        "%s && TUSKER_BENCH='%s' XDG_CONFIG_HOME='%s' LD_LIBRARY_PATH=\"$TUSKER_BUILD/tests/node\" "
        "timeout 500 renode --console --disable-gui --plain -e '%s' -e quit </dev/null",
        activation, bench, bench, script);
    TK_CHECK(status == 0, "exit status %d\n%s", status, log);

    size_t size;
    assert_string_equal(read_result(bench, "violations", &size, log), "none");
    return read_result(bench, "console", &size, log);
}

static void run_build(const char *build, const char *first_image, int width)
{
    tk_pool *pool = &tk_test_pool;
    const char *bench = open_bench(build);
    write_picture(tk_pool_printf(pool, "%s/empty", bench), width, false);
    tk_alert alert = write_picture(tk_pool_printf(pool, "%s/elephant", bench), width, true);
    const char *console = run_renode(bench, build, first_image, width, "scenario");
    size_t size;
    const tk_transmission *sent = read_result(bench, "air", &size, console);
    TK_CHECK(size >= 5 * sizeof *sent && sent[0].is_join, "%zu frames\n%s", size / sizeof *sent, console);
    uint16_t identity = (uint16_t)tk_graph_identity(tk_model_graph(model.runner));
    assert_sent(&sent[1], (tk_uplink){TK_UPLINK_STATUS, .status = {3900, 24, .model = identity}});
    tk_condition condition = {0, TK_CHEMISTRY_LI_ION, TK_CHARGE_UNKNOWN, TK_DAYS_UNKNOWN,
                              TK_DEFAULT_SETTINGS};
    assert_sent(&sent[2], (tk_uplink){TK_UPLINK_CONDITION, .condition = condition});
    assert_sent(&sent[3], (tk_uplink){TK_UPLINK_ALERT, .alert = alert});
    tk_uplink picture;
    assert_int_equal(tk_uplink_decode(sent[4].bytes, sent[4].size, &picture), TK_MESSAGE_OK);
    assert_true(picture.kind == TK_UPLINK_PICTURE && picture.picture.offset == 0 &&
                picture.picture.size > 40);
    print_message("%s: on the air %.3f s after the PIR's edge\n", build,
                  (double)(sent[3].start_us - ELEPHANT_US) / 1e6);
    assert_contains(console, "triggers 2, elephants 1");
    assert_contains(console, "alerts waiting 0");
    assert_contains(console, "frame alerting 1 ");
    TK_CHECK(!strstr(console, "fault"), "%s", console);
}

static void one_chip_with_a_lepton_3_5(void **state)
{
    (void)state;
    run_build("one-chip", "one-chip", 160);
}

static void one_chip_with_a_lepton_2_5_and_a_rak3172(void **state)
{
    (void)state;
    run_build("one-chip-rak3172", "one-chip-rak3172", 80);
}

static void two_chips_with_a_lepton_2_5(void **state)
{
    (void)state;
    run_build("two-chip", "two-chip-nrf52840", 80);
}

static FILE *open_lines(const char *bench, const char *name, const char *first)
{
    FILE *lines = fopen(tk_pool_printf(&tk_test_pool, "%s/%s", bench, name), "w");
    TK_CHECK(lines, "cannot write %s", name);
    fputs(first, lines);
    return lines;
}

static void put_firmware(FILE *lines, const void *firmware, uint32_t bytes)
{
    for (uint32_t offset = 0; offset < bytes; offset += TK_UPDATE_PIECE_BYTES)
        fprintf(lines, "%s\n", tk_upload_command(&tk_test_pool, firmware, bytes, offset));
    fputs("UPDATE START\n", lines);
    fclose(lines);
}

static tk_update_file read_update(const char *name)
{
    tk_update_file file;
    tk_error error;
    TK_CHECK(tk_update_file_read(&tk_test_pool, tk_pool_printf(&tk_test_pool, "%s/%s.update", images, name),
                                 &file, &error),
             "%s", error.message);
    return file;
}

/* The smallest real image, without its second chip. */
static void an_update_goes_through_and_bad_ones_do_not(void **state)
{
    (void)state;
    enum { WAIT_FOR_EVER = 0xe7fdbf30 }; /* wfi, and a branch back to it */
    const char *bench = open_bench("update");
    tk_update_file good = read_update("two-chip-nrf52840"), foreign = read_update("one-chip-rak3172");
    struct {
        tk_firmware_header header;
        uint8_t padding[TK_FIRMWARE_HEADER_BYTES - sizeof(tk_firmware_header)];
        uint32_t stack, reset, code;
    } hanging = {good.headers[1], .stack = 0x20001000,
                 good.headers[1].address + TK_FIRMWARE_HEADER_BYTES + 8 + 1, WAIT_FOR_EVER};
    hanging.header.bytes = sizeof hanging;

    FILE *lines = open_lines(bench, "refused", TK_BRIDGE_KEYS "\nSET HOLDOFF 777\nVERSION\n");
    fprintf(lines, "%s\n", tk_upload_command(&tk_test_pool, foreign.bytes[1], foreign.headers[1].bytes, 0));
    put_firmware(lines, &hanging, sizeof hanging); /* with the good one's CRC */
    hanging.header.crc = tk_firmware_crc((const uint8_t *)&hanging, sizeof hanging);
    put_firmware(open_lines(bench, "hanging", ""), &hanging, sizeof hanging);
    put_firmware(open_lines(bench, "good", "VERSION\n"), good.bytes[1], good.headers[1].bytes);
    fclose(open_lines(bench, "keep", "VERSION\nUPDATE KEEP\n"));
    fclose(open_lines(bench, "after", "VERSION\nSTATUS\n"));

    const char *console = run_renode(bench, "first-chip", "two-chip-nrf52840", 80, "update");
    const char *expected[] = {
        tk_pool_printf(&tk_test_pool, "%08X proven\r\nspare slot at 331776, empty", good.headers[0].crc),
        "NOT OK that firmware is for another board",
        "NOT OK the firmware is damaged",
        "Tusker node",
        tk_pool_printf(&tk_test_pool, "%08X proven\r\nspare slot at 331776, unproven", good.headers[0].crc),
        "Tusker node",
        tk_pool_printf(&tk_test_pool, "%08X unproven\r\nspare slot at 8192, proven", good.headers[1].crc),
        "Tusker node",
        tk_pool_printf(&tk_test_pool, "%08X proven\r\nspare slot at 8192, proven", good.headers[1].crc),
        "DevEUI 0102030405060708",
        "holdoff 777",
    };
    for (int i = 0; i < TK_COUNT(expected); i++) {
        const char *found = strstr(console, expected[i]);
        TK_CHECK(found, "no \"%s\" in:\n%s", expected[i], console + TK_MAX((int)strlen(console) - 3000, 0));
        console = found + 1;
    }
    /* The debug port is left open, the reset pin is enabled, and errata 246 and 66 are worked around. */
    size_t size;
    assert_string_equal(read_result(bench, "words", &size, ""), "5a 5a 12 12 2 50 ");
}

static void build_firmware(const char *model_path, const char *target)
{
    const char *log;
    int status = tk_test_shell(
        &log,
        "cmake -S '%s' -B '%s' -DMODEL='%s' -DTUSKER=\"$TUSKER_BUILD/tusker\" -DTUSKER_WERROR=ON && "
        "cmake --build '%s' -j 2 -t %s && ! arm-none-eabi-nm '%s'/*.elf | grep -E 'malloc|sbrk'",
        tk_test_source("node/firmware"), images, model_path, images, target, images);
    TK_CHECK(status == 0, "exit status %d\n%s", status, log);
}

static void the_rest_of_the_firmware_leaves_a_model_the_room_that_the_manual_promises(void **state)
{
    (void)state;
    const char *sizes;
    assert_int_equal(
        tk_test_shell(&sizes, "arm-none-eabi-size '%s/libnrf52840_model.a' | grep -w model.c.obj", images),
        0);
    tk_update_file file = read_update("one-chip-rak3172");
    long room = (long)(file.headers[1].address - file.headers[0].address) - (long)file.headers[0].bytes +
                strtol(sizes, NULL, 10);
    TK_CHECK(room >= TK_NRF52840_SLOT_MODEL_KIB * 1024L, "a slot has only %ld bytes for the model", room);
}

/* It builds over the other tests' images, so it comes last. */
static void a_model_too_large_for_a_slot_builds_and_starts(void **state)
{
    (void)state;
    build_firmware(tk_test_shared("models/thermal_0b.tflite"), "one-chip-rak3172");
    assert_int_equal(tk_test_shell(NULL, "test -e '%s/one-chip-rak3172.update'", images), 1);
    const char *bench = open_bench("oversize");
    fclose(open_lines(bench, "ask", "VERSION\nPUT 0 00000000\n"));
    const char *console = run_renode(bench, "first-chip", "one-chip-rak3172", 80, "version");
    assert_contains(console, " proven\r\nOK");
    assert_contains(console, "takes both slots");
}

static int build_images(void **state)
{
    (void)state;
    const char *path =
        getenv("TUSKER_MODEL") ? getenv("TUSKER_MODEL") : tk_test_source("models/elephant.tflite");
    tk_error error;
    TK_CHECK(tk_sim_model_open(&tk_test_pool, path, &model, &error), "%s", error.message);
    images = tk_pool_printf(&tk_test_pool, "%s/firmware", getenv("TUSKER_BUILD"));
    build_firmware(path, "all");
    return 0;
}

static int close_model(void **state)
{
    (void)state;
    return 0;
}

int main(int argc, char **argv)
{
    if (getenv("TUSKER_CONDA")) /* conda-forge's launcher needs these */
        activation =
            "export CONDA_PREFIX=\"$TUSKER_CONDA\" DOTNET_ROOT=\"$TUSKER_CONDA/lib/dotnet\" DOTNET_LTTNG=0 "
            "PATH=\"$PATH:$TUSKER_CONDA/bin\"";
    if (tk_test_shell(NULL, "%s && command -v renode && command -v arm-none-eabi-gcc", activation) != 0) {
        puts("Skipped: this test needs Renode 1.16 (conda-forge's renode-cli) and arm-none-eabi-gcc.");
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_chip_with_a_lepton_3_5),
        cmocka_unit_test(one_chip_with_a_lepton_2_5_and_a_rak3172),
        cmocka_unit_test(two_chips_with_a_lepton_2_5),
        cmocka_unit_test(an_update_goes_through_and_bad_ones_do_not),
        cmocka_unit_test(the_rest_of_the_firmware_leaves_a_model_the_room_that_the_manual_promises),
        cmocka_unit_test(a_model_too_large_for_a_slot_builds_and_starts),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, build_images, close_model);
}
