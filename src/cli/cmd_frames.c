#include "cli/command.h"
#include "node/host/download.h"

#include <stdio.h>

static const char *folder = "frames";
static int as_json;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &folder, 0, "where the PNG files go (frames)", "FOLDER"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "report as JSON", NULL},
    POPT_TABLEEND,
};

static void report(const tk_download *download)
{
    json_t *list = json_array();
    for (const tk_stored_frame *frame = download->frames; frame < download->frames + download->count;
         frame++) {
        if (!as_json)
            printf("%s  %s, %.0f%% elephant%s\n", frame->path, tk_seen_name(frame->look.seen),
                   frame->look.confidence / 2.55, frame->is_new ? "" : " (already there)");
        json_array_append_new(list, json_pack("{so? ss sb sI ss si sf si si}", "file",
                                              json_string(frame->path), "shelf", frame->shelf, "new",
                                              frame->is_new, "clock_s", (json_int_t)frame->clock_s, "seen",
                                              tk_seen_name(frame->look.seen), "class", frame->look.label,
                                              "confidence", frame->look.confidence / 255.0, "coldest",
                                              (int)frame->coldest, "hottest", (int)frame->hottest));
    }
    if (as_json) {
        tk_print_json(json_pack("{so}", "frames", list));
        return;
    }
    json_decref(list);
    if (!download->count)
        puts("The node holds no frames yet.");
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    tk_download download;
    tk_console console;
    bool done = (tk_console_open(pool, arguments[0], &console, error) &&
                 tk_download_frames(&console, folder, &download, error)) ||
                tk_fail_within(error, "%s", arguments[0]);
    tk_console_close(&console);
    if (done)
        report(&download);
    return done;
}

const tk_command tk_command_frames = {"frames", "Read a node's stored frames over its serial port",
                                      "PORT",   "tusker frames /dev/ttyACM0 -o ridge-3",
                                      1,        1,
                                      options,  run};
