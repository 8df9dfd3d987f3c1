#include "cli/command.h"
#include "eval/overview.h"
#include "scenes/export.h"

#include <limits.h>

enum { NOT_GIVEN = INT_MIN, MOST_SCENES = 1000000 };

static const char *sheet_path, *augment_text, *output_folder;
static int as_json, from_arribada, scene_count = NOT_GIVEN, seed = 1;

static const struct poptOption options[] = {
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    {"sheet", 0, POPT_ARG_STRING, &sheet_path, 0, "draw a contact sheet", "FILE.html"},
    {"augment", 0, POPT_ARG_STRING, &augment_text, 0, "also draw pictures as this augmentation varies them",
     "LIST"},
    {"arribada", 0, POPT_ARG_NONE, &from_arribada, 0,
     "DATA is a clone of Arribada's repository: copy it to -o", NULL},
    {"render", 0, POPT_ARG_INT, &scene_count, 0, "render this many thermal scenes into -o", "N"},
    {"seed", 0, POPT_ARG_INT, &seed, 0, "chooses the scenes", "N"},
    {"output", 'o', POPT_ARG_STRING, &output_folder, 0, "a new folder for --arribada or --render", "DIR"},
    POPT_TABLEEND,
};

static bool import(const char *clone, tk_error *error)
{
    tk_import_counts counts;
    if (!tk_export_arribada(clone, output_folder, &counts, error))
        return false;
    fprintf(stderr,
            "Copied %d frames. Left out: %d repeated, %d damaged, and %d filed only under goat, since most "
            "goat frames show an elephant too.\n",
            counts.written, counts.repeated, counts.damaged, counts.goats);
    return true;
}

static bool describe(tk_pool *pool, const char *path, const tk_augment *augment, tk_error *error)
{
    tk_dataset dataset;
    if (!tk_dataset_open(pool, &dataset, path, error))
        return false;
    tk_survey survey = tk_survey_make(pool, &dataset);
    if (as_json)
        tk_print_json(tk_overview_json(&survey));
    else
        tk_overview_print(&survey);
    return (!sheet_path || tk_overview_sheet(&survey, augment, sheet_path, error)) &&
           (!survey.damaged ||
            tk_fail(error, "%d of %d images could not be read", survey.damaged, dataset.count));
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    bool render = scene_count != NOT_GIVEN;
    tk_augment augment = {0};
    if (render ? arguments[0] || from_arribada : !arguments[0])
        return tk_bad_usage(error, "expected either DATA or --render");
    if (render && (scene_count < 1 || scene_count > MOST_SCENES))
        return tk_bad_usage(error, "--render needs a number from 1 to %d", MOST_SCENES);
    if ((render || from_arribada) != (output_folder != NULL))
        return tk_bad_usage(error, "-o DIR goes with --render or --arribada, and they need it");
    if (augment_text && !sheet_path)
        return tk_bad_usage(error, "--augment needs --sheet");
    if (augment_text && !tk_augment_parse(augment_text, &augment, error))
        return tk_blame_usage();
    return (!render || tk_export_scenes(scene_count, (uint64_t)seed, output_folder, error)) &&
           (!from_arribada || import(arguments[0], error)) &&
           describe(pool, output_folder ? output_folder : arguments[0], augment_text ? &augment : NULL,
                    error);
}

const tk_command tk_command_data = {
    .name = "data",
    .summary = "Check a data set, draw it, import one or render one",
    .arguments = "[DATA]",
    .example = "tusker data thermal/train --sheet sheet.html",
    .fewest_arguments = 0,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
