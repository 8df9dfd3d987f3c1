#include "base/file.h"
#include "base/numbers.h"
#include "cli/command.h"
#include "common/cells.h"
#include "data/image.h"
#include "node/core/selftest.h"
#include "node/host/diagram.h"
#include "node/host/download.h"
#include "node/host/enrol.h"
#include "node/host/upload.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LINK_LIMIT_S = 90, SELFTEST_SILENCE_S = 90 };

static const char *site = ".", *name, *position, *region_name, *dev_eui, *join_eui, *chemistry_name,
                  *output_path;
static int spreading = TK_DEFAULT_SPREADING, cells, solar, replace, pir_wait_s = TK_SELFTEST_USUAL_WAIT_S,
           no_link, views;

static const struct poptOption setup_options[] = {
    {"site", 0, POPT_ARG_STRING, &site, 0, "the folder with nodes.csv and the files of keys (this one)",
     "DIR"},
    {"name", 0, POPT_ARG_STRING, &name, 0, "of its place; a name that is listed gets its keys again", "NAME"},
    {"position", 0, POPT_ARG_STRING, &position, 0, "in degrees, as in 26.6006,93.4000", "LAT,LON"},
    {"region", 0, POPT_ARG_STRING, &region_name, 0, "IN865, EU868, US915, AU915 or AS923-1 to -3", "NAME"},
    {"spreading", 0, POPT_ARG_INT, &spreading, 0, "LoRa spreading factor (10)", "N"},
    {"chemistry", 0, POPT_ARG_STRING, &chemistry_name, 0,
     "of the full cells just fitted: Li-ion, LiFePO4 or Li-SOCl2", "NAME"},
    {"cells", 0, POPT_ARG_INT, &cells, 0, "how many (6, or 2 of Li-SOCl2)", "N"},
    {"solar", 0, POPT_ARG_NONE, &solar, 0, "a panel charges them", NULL},
    {"dev-eui", 0, POPT_ARG_STRING, &dev_eui, 0, "such as the one on the modem's label (a random one)",
     "HEX"},
    {"join-eui", 0, POPT_ARG_STRING, &join_eui, 0, "if the network gives one (zeros)", "HEX"},
    {"replace", 0, POPT_ARG_NONE, &replace, 0, "the keys of a node that has others", NULL},
    POPT_TABLEEND,
};

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0,
     "also write the report, the view (.png) or the diagram (.svg)", "FILE"},
    {"wait", 0, POPT_ARG_INT, &pir_wait_s, 0, "test: for a hand in front of the PIR (20)", "SECONDS"},
    {"no-link", 0, POPT_ARG_NONE, &no_link, 0, "test: do not try the network", NULL},
    {"count", 0, POPT_ARG_INT, &views, 0, "view: pictures to show (until Ctrl-C, or one with -o)", "N"},
    TK_OPTIONS_FROM(setup_options, "For setup:"),
    POPT_TABLEEND,
};

typedef struct {
    tk_pool *pool;
    tk_console console;
    const char *const *arguments; /* after the action */
} job;

static bool connect_node(job *j, tk_error *error)
{
    return tk_console_open(j->pool, j->arguments[0], &j->console, error) ||
           tk_fail_within(error, "%s", j->arguments[0]);
}

static bool parse_position(tk_enrolment *wanted)
{
    char *comma, *end;
    wanted->latitude = strtod(position, &comma);
    if (comma == position || *comma != ',')
        return false;
    wanted->longitude = strtod(comma + 1, &end);
    return end > comma + 1 && !*end && fabs(wanted->latitude) <= 90 && fabs(wanted->longitude) <= 180;
}

/* Leaves *command NULL if nothing was said about the cells. */
static bool describe_cells(tk_pool *pool, const char **command, tk_error *error)
{
    tk_chemistry chemistry;
    if (!chemistry_name)
        return !(cells || solar) || tk_bad_usage(error, "--cells and --solar need --chemistry");
    if (!tk_chemistry_parse(chemistry_name, &chemistry) || cells < 0 || cells > 20)
        return tk_bad_usage(error,
                            "--chemistry is Li-ion, LiFePO4 or Li-SOCl2, and --cells goes from 1 to 20");
    const tk_cell *cell = &tk_cells[chemistry];
    if (solar && !cell->rechargeable)
        return tk_bad_usage(error, "%s cells must never be charged", tk_chemistry_name(chemistry));
    *command = tk_pool_printf(pool, "BATTERY %s %d%s", tk_chemistry_name(chemistry),
                              (cells ? cells : cell->usual_count) * cell->usable_mah, solar ? " SOLAR" : "");
    return true;
}

static bool set_up(job *j, tk_error *error)
{
    tk_enrolment wanted = {site, name, NAN, NAN, .spreading = spreading, dev_eui, join_eui, replace};
    if (!name || !region_name || !tk_region_parse(region_name, &wanted.region))
        return tk_bad_usage(
            error, "setup needs --name, and --region as IN865, EU868, US915, AU915 or AS923-1 to -3");
    if (spreading < TK_FASTEST_SPREADING || spreading > tk_regions[wanted.region].slowest_spreading)
        return tk_bad_usage(error, "--spreading goes from 7 to %d there",
                            tk_regions[wanted.region].slowest_spreading);
    if (position && !parse_position(&wanted))
        return tk_bad_usage(error, "--position is latitude and longitude in degrees, as in 26.6006,93.4000");
    const char *battery = NULL;
    tk_enrolled enrolled;
    if (!describe_cells(j->pool, &battery, error) || !connect_node(j, error) ||
        !tk_enrol(&j->console, &wanted, &enrolled, error) ||
        (battery && !tk_console_ask(&j->console, battery, NULL, error)))
        return false;
    printf("%s is %s, with LoRaWAN %s in %s.\n", name, enrolled.dev_eui, enrolled.lorawan,
           tk_regions[wanted.region].name);
    if (enrolled.was_listed)
        puts("It has the keys that were listed under that name. If its modem is another one, reset the "
             "device's nonces on the network server.");
    else
        printf(
            "Register it with %s/things-stack.csv or %s/chirpstack.csv. They hold its key: keep them safe.\n",
            site, site);
    printf("Import %s/nodes.csv at the station%s.\n", site,
           position ? "" : ", once it has the node's position");
    return true;
}

static void show_line(const char *line)
{
    printf("%s%s\n", tk_text_after(line, "CHECK ") ? "     " : "", line);
    fflush(stdout);
}

static void add_finding(job *j, tk_answer *report, const char *line)
{
    *TK_APPEND(j->pool, report->lines, report->count) = tk_pool_printf(j->pool, "%s", line);
    show_line(line);
}

static const char *test_link(job *j)
{
    const char *eui;
    tk_error error;
    if (!tk_console_ask_eui(&j->console, &eui, &error) || !eui)
        return "NOTE network: it has no keys yet, so this was not tried";
    if (!tk_console_ask(&j->console, "LINK", NULL, &error))
        return tk_pool_printf(j->pool, "NOTE network: not tried; %s", error.message);
    const char *notice = tk_console_await_notice(&j->console, "link test ", LINK_LIMIT_S);
    if (notice && strstr(notice, ": heard"))
        return "PASS network: an uplink was acknowledged";
    return tk_pool_printf(j->pool,
                          "FAIL network: %s; check the antenna, the gateway, and that %s is registered",
                          notice ? notice : "it did not join", eui);
}

static bool write_report(const tk_answer *report, tk_error *error)
{
    tk_output output;
    if (!tk_output_open(&output, output_path, error))
        return false;
    fprintf(output.stream, "Self-test of a node. Made by Tusker " TUSKER_VERSION ". It holds no key.\n");
    for (int i = 0; i < report->count; i++)
        fprintf(output.stream, "%s\n", report->lines[i]);
    return tk_output_commit(&output, error);
}

static bool test(job *j, tk_error *error)
{
    if (pir_wait_s < 0 || pir_wait_s > TK_SELFTEST_MOST_WAIT_S)
        return tk_bad_usage(error, "--wait goes from 0 to %d seconds", TK_SELFTEST_MOST_WAIT_S);
    if (!connect_node(j, error))
        return false;
    j->console.silence_s = SELFTEST_SILENCE_S;
    tk_answer report =
        tk_console_exchange(&j->console, tk_pool_printf(j->pool, "SELFTEST %d", pir_wait_s), show_line);
    if (report.refusal)
        return tk_fail(error, "the node says: %s; one of the first release must be flashed first",
                       report.refusal);
    if (!report.ended || report.damaged)
        add_finding(j, &report,
                    report.ended ? "FAIL console: lines arrived damaged, so this report is not whole"
                                 : "FAIL console: the node stopped answering; a weak supply resets it when "
                                   "the next part starts");
    if (report.ended && !no_link && tk_answer_find(&report, "PASS modem"))
        add_finding(j, &report, test_link(j));
    static const char *const questions[] = {"VERSION", "STATUS"};
    for (int i = 0; report.ended && i < TK_COUNT(questions); i++) {
        tk_answer answer = tk_console_exchange(&j->console, questions[i], NULL);
        for (int line = 0; line < answer.count; line++)
            add_finding(j, &report, tk_pool_printf(j->pool, "NOTE node: %s", answer.lines[line]));
    }
    int failures = 0;
    for (int i = 0; i < report.count; i++)
        failures += tk_text_after(report.lines[i], "FAIL ") != NULL;
    if (output_path && !write_report(&report, error))
        return false;
    if (!failures)
        puts("Everything that was tried works.");
    return !failures || tk_fail(error, "%d part%s failed", failures, failures > 1 ? "s" : "");
}

/* Two rows of pixels to a line, in the terminal's 24 greys. */
static void draw(tk_grey_picture pixels, bool over_the_last)
{
    enum { FIRST_GREY = 232, GREYS = 24 };
    if (over_the_last)
        printf("\033[%dA", TK_PICTURE_HEIGHT / 2);
    for (int y = 0; y < TK_PICTURE_HEIGHT; y += 2) {
        for (int x = 0; x < TK_PICTURE_WIDTH; x++)
            printf("\033[38;5;%d;48;5;%dm▀", FIRST_GREY + pixels[y][x] * GREYS / 256,
                   FIRST_GREY + pixels[y + 1][x] * GREYS / 256);
        puts("\033[0m");
    }
    fflush(stdout);
}

static bool view(job *j, tk_error *error)
{
    bool on_terminal = isatty(STDOUT_FILENO);
    if (views < 0 || (!on_terminal && !output_path))
        return tk_bad_usage(error, "view needs a terminal or -o, and a --count of 1 or more");
    if (!connect_node(j, error))
        return false;
    j->console.silence_s = SELFTEST_SILENCE_S;
    int wanted = views || !output_path ? views : 1;
    for (int shown = 0; !wanted || shown < wanted; shown++) {
        tk_grey_picture pixels;
        if (!tk_download_view(&j->console, pixels, error) ||
            (output_path &&
             !tk_image_write(output_path,
                             &(tk_frame){pixels, TK_PICTURE_WIDTH, TK_PICTURE_HEIGHT, 1, UINT8_MAX}, error)))
            return false;
        if (on_terminal)
            draw(pixels, shown);
    }
    return true;
}

static bool type_line(job *j, tk_error *error)
{
    enum { SEAL_BYTES = 5 };
    const char *line = j->arguments[1] + strspn(j->arguments[1], " ");
    if (!*line || strlen(line) >= TK_LINE_BYTES - SEAL_BYTES || strpbrk(line, "*\r\n"))
        return tk_bad_usage(error, "give one console command, such as HELP");
    if (!connect_node(j, error))
        return false;
    j->console.silence_s = SELFTEST_SILENCE_S;
    tk_answer answer = tk_console_exchange(&j->console, line, show_line);
    if (answer.refusal)
        return tk_fail(error, "the node says: %s", answer.refusal);
    return (answer.ended && !answer.damaged) || tk_fail(error, "the answer did not arrive whole");
}

static bool update(job *j, tk_error *error)
{
    tk_update_file file;
    bool changed;
    if (!tk_update_file_read(j->pool, j->arguments[1], &file, error) || !connect_node(j, error) ||
        !tk_upload(&j->console, &file, &changed, error))
        return false;
    puts(changed ? "The node runs the new firmware, which has proven itself. Its keys, settings and frames "
                   "are as they were."
                 : "The node runs that firmware already.");
    return true;
}

static bool roll_back(job *j, tk_error *error)
{
    if (!connect_node(j, error) || !tk_roll_back(&j->console, error))
        return false;
    puts("The node runs the firmware from before its last update.");
    return true;
}

static bool draw_wiring(job *j, tk_error *error)
{
    static const struct {
        const char *name, *title;
        tk_build build;
    } builds[] = {{"one-chip-rak3172", "One chip and a RAK3172", TK_BUILD_RAK3172},
                  {"one-chip", "One chip and an LR1110 shield", TK_BUILD_SHIELD},
                  {"two-chip", "Two chips and an LR1110 shield", TK_BUILD_TWO_CHIP}};
    for (int i = 0; output_path && i < TK_COUNT(builds); i++)
        if (tk_text_same(j->arguments[0], builds[i].name))
            return tk_diagram_write(builds[i].build, builds[i].title, output_path, error);
    return tk_bad_usage(error, "wiring needs -o, and one-chip-rak3172, one-chip or two-chip");
}

/* A step of the firmware's build. */
static bool seal(job *j, tk_error *error)
{
    if (!output_path)
        return tk_bad_usage(error, "seal needs -o");
    return tk_firmware_seal(j->pool, j->arguments[0], output_path, error);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    static const struct {
        const char *name;
        int argument_count;
        bool (*run)(job *j, tk_error *error);
    } actions[] = {{"test", 1, test},          {"setup", 1, set_up},  {"view", 1, view},
                   {"type", 2, type_line},     {"update", 2, update}, {"rollback", 1, roll_back},
                   {"wiring", 1, draw_wiring}, {"seal", 1, seal}};
    for (int i = 0; i < TK_COUNT(actions); i++) {
        if (strcmp(arguments[0], actions[i].name) != 0 || (arguments[2] ? 2 : 1) != actions[i].argument_count)
            continue;
        job j = {pool, .console.descriptor = -1, .arguments = arguments + 1};
        bool done = actions[i].run(&j, error);
        tk_console_close(&j.console);
        return done;
    }
    return tk_bad_usage(error, "it is test PORT, setup PORT, view PORT, type PORT COMMAND, update PORT "
                               "FILE.update, rollback PORT or wiring BUILD");
}

const tk_command tk_command_node = {
    "node",
    "Test, set up, aim and update a node over its serial port",
    "test|setup|view|rollback PORT | type PORT COMMAND | update PORT FILE.update | wiring BUILD",
    "tusker node setup /dev/ttyACM0 --site valley --name 'River ford' --region IN865 --position 26.6006,93.4",
    2,
    3,
    options,
    run};
