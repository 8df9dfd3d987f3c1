#include "cli/command.h"
#include "formats/tflite/tflite.h"
#include "train/adapt.h"

#include <stdio.h>

static const char *output_path, *check_path;
static int steps, seed = 1, as_json;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "the adapted int8 model", "FILE.tflite"},
    {"check", 0, POPT_ARG_STRING, &check_path, 0,
     "labelled pictures, not trained on, in which it must find no fewer elephants", "DATA"},
    {"steps", 0, POPT_ARG_INT, &steps, 0, "batches of 64 pictures (600; 150 for empty views alone)", "N"},
    {"seed", 0, POPT_ARG_INT, &seed, 0, "for the augmentation", "N"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    POPT_TABLEEND,
};

static json_t *measures_json(const tk_adapt_measure *measures)
{
    static const char *const keys[] = {"local", "scenes", "check"};
    json_t *sets = json_object();
    for (int set = 0; set < TK_ADAPT_SETS; set++) {
        json_t *own = tk_rate_json(measures[set].accuracy);
        json_object_set_new(own, "found", tk_rate_json(measures[set].found));
        json_object_set_new(own, "false_alarms", tk_rate_json(measures[set].false_alarms));
        json_object_set_new(sets, keys[set], own);
    }
    return sets;
}

static json_t *result_json(const tk_adaptation *result)
{
    return json_pack("{so so si si so? so?}", "before", measures_json(result->before), "after",
                     measures_json(result->after), "unlabelled_frames", result->views.frames, "empty_views",
                     result->views.views, "threshold",
                     result->threshold > 0 ? json_real(result->threshold) : NULL, "refusal",
                     result->refusal ? tk_name_json(result->refusal) : NULL);
}

static void print_change(const char *name, tk_rate before, tk_rate after)
{
    if (before.of > 0)
        printf("  %-13s %5d before, %5d after, of %d\n", name, before.count, after.count, before.of);
}

static void print_result(const tk_adaptation *result)
{
    if (result->views.frames)
        printf("Empty views found among the %d frames with no label: %d\n", result->views.frames,
               result->views.views);
    for (int set = 0; set < TK_ADAPT_SETS; set++) {
        const tk_adapt_measure *before = &result->before[set], *after = &result->after[set];
        if (before->accuracy.of > 0)
            printf("On %s:\n", tk_adapt_set_name(set));
        print_change("right", before->accuracy, after->accuracy);
        print_change("found", before->found, after->found);
        print_change("false alarms", before->false_alarms, after->false_alarms);
    }
    if (result->threshold < result->old_threshold)
        printf("The threshold is lowered from %.3f to %.3f, so that it finds %s no less often.\n",
               result->old_threshold, result->threshold, result->alert);
}

static void name_views(const tk_views *views)
{
    for (int i = 0; i < views->doubted_count; i++)
        fprintf(stderr, "note: frames like %s may show an animal, and are left out\n", views->doubted[i]);
    for (int i = 0; i < views->mistaken_count; i++)
        fprintf(stderr,
                "note: the model saw something in frames like %s. It hardly ever moves, so it is learnt as "
                "scenery; "
                "look at that frame before you use the result\n",
                views->mistaken[i]);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    if (!output_path || steps < 0 || steps > 1000000)
        return tk_bad_usage(error,
                            output_path ? "--steps must be from 1 to 1000000" : "-o FILE.tflite is missing");
    tk_adaptation result;
    if (!tk_adapt(pool, &(tk_adapt_request){arguments[0], arguments[1], check_path, steps, seed}, &result,
                  error))
        return false;
    name_views(&result.views);
    if (as_json)
        tk_print_json(result_json(&result));
    else
        print_result(&result);
    if (result.refusal)
        return tk_fail(error,
                       "the adapted model is refused, and nothing is written: %s. Look for wrong labels, or "
                       "add pictures of %s",
                       result.refusal, result.alert);
    if (!tk_tflite_write(output_path, result.model, error))
        return false;
    if (!as_json)
        printf("Wrote %s. It has trained on these frames: judge it with `tusker eval` on another day's.\n",
               output_path);
    return true;
}

const tk_command tk_command_adapt = {
    .name = "adapt",
    .summary = "Adapt a model to a site, given frames from there with few labels or none",
    .arguments = "MODEL DATA -o FILE.tflite",
    .example = "tusker adapt models/elephant.tflite site-frames -o site.tflite",
    .fewest_arguments = 2,
    .most_arguments = 2,
    .options = options,
    .run = run,
};
