#include "base/numbers.h"
#include "base/text.h"
#include "cli/command.h"
#include "train/search/search.h"

#include <math.h>

enum { MOST_TRIALS = 10000, LISTED_TRIALS = 10 };

/* Training options that may stand here instead of in the space's file. */
enum { DATA, EPOCHS, SPLIT, TARGET, SEED, THREADS, PASSED_ON };
static const char *const passed_names[PASSED_ON] = {"data", "epochs", "split", "target", "seed", "threads"};

static const char *passed[PASSED_ON], *folder, *weights, *most_cycles, *most_ram, *most_flash;
static int trials = 50, plain, as_json;

static const struct poptOption options[] = {
    {"data", 0, POPT_ARG_STRING, &passed[DATA], 0, "a folder per class, an index.csv or CIFAR-10's folder",
     "DATA"},
    {"output", 'o', POPT_ARG_STRING, &folder, 0,
     "the search's folder; one that holds it already is continued", "DIR"},
    {"trials", 0, POPT_ARG_INT, &trials, 0, "how many settings to try (50)", "N"},
    {"epochs", 0, POPT_ARG_STRING, &passed[EPOCHS], 0, "of a trial that is not stopped", "N"},
    {"no-early-stopping", 0, POPT_ARG_NONE, &plain, 0, "train poor trials to the end, too", NULL},
    {"target", 0, POPT_ARG_STRING, &passed[TARGET], 0, "cortex-m4 (the default) or cortex-m7", "CORE"},
    {"max-cycles", 0, POPT_ARG_STRING, &most_cycles, 0, "drop slower trials before training, as in 16M", "N"},
    {"max-ram", 0, POPT_ARG_STRING, &most_ram, 0, "drop those that need more RAM, as in 64K", "BYTES"},
    {"max-flash", 0, POPT_ARG_STRING, &most_flash, 0, "drop those that need more flash", "BYTES"},
    {"weights", 0, POPT_ARG_STRING, &weights, 0, "change the score's weights, as in time=10,elephant=20",
     "LIST"},
    {"split", 0, POPT_ARG_STRING, &passed[SPLIT], 0, "how validation pictures are held out",
     "recording|random"},
    {"seed", 0, POPT_ARG_STRING, &passed[SEED], 0, "for the settings and the training (1)", "N"},
    {"threads", 0, POPT_ARG_STRING, &passed[THREADS], 0,
     "for each process; by default its share of the cores", "N"},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    POPT_TABLEEND,
};

static void print_json(const tk_search_result *r)
{
    json_t *classes = tk_names_json(r->classes, r->weights.class_count), *list = json_array();
    for (int i = 0; i < r->count; i++) {
        json_t *trial = tk_trial_json(&r->trials[i], r->weights.class_count);
        json_object_set_new(trial, "score", i < r->ranked ? json_real(r->trials[i].score) : json_null());
        json_array_append_new(list, trial);
    }
    tk_print_json(json_pack("{si ss so so}", "best", r->trials->number, "target", r->target, "classes",
                            classes, "trials", list));
}

static void print_text(const tk_search_result *r)
{
    int states[TK_TRIAL_FAILED + 1] = {0};
    for (int i = 0; i < r->count; i++)
        states[r->trials[i].state]++;
    printf("%d trials: %d complete, %d stopped early, %d over budget, %d failed.\n\n", r->count,
           states[TK_TRIAL_COMPLETE], states[TK_TRIAL_STOPPED], states[TK_TRIAL_OVER_BUDGET],
           states[TK_TRIAL_FAILED]);
    puts("Trial  Score  Accuracy  M cycles  RAM KiB  Flash KiB  Epochs  Settings");
    for (const tk_trial *t = r->trials; t < r->trials + TK_MIN(r->ranked, LISTED_TRIALS); t++)
        printf("%5d  %5.1f  %7.1f%%  %8.2f  %7.1f  %9.1f  %6d  %s\n", t->number, t->score, 100 * t->accuracy,
               (double)t->cost.cycles / 1e6, (double)t->cost.ram_bytes / 1024,
               (double)t->cost.flash_bytes / 1024, t->epochs, t->settings);
    printf("\nCosts are modelled for the %s. The best model is %s/model.tflite; see %s/report.html.\n",
           r->target, folder, folder);
}

static bool make_plan(tk_pool *pool, const char *space, tk_search_plan *plan, tk_error *error)
{
    double cycles = ceil(tk_amount_parse(most_cycles, 1000)), ram = ceil(tk_amount_parse(most_ram, 1024));
    double flash = ceil(tk_amount_parse(most_flash, 1024));
    if (!folder)
        return tk_bad_usage(error, "name the search's folder with -o");
    if (trials < 1 || trials > MOST_TRIALS)
        return tk_bad_usage(error, "--trials must be from 1 to %d", MOST_TRIALS);
    if (isnan(cycles + ram + flash))
        return tk_bad_usage(error, "a budget is a number above 0, perhaps followed by K or M");
    *plan = (tk_search_plan){
        .folder = folder,
        .weights = weights,
        .trials = trials,
        .early_stopping = !plain,
        .budget = {.cycles = (uint64_t)cycles, .ram_bytes = (size_t)ram, .flash_bytes = (size_t)flash}};
    if (!tk_space_read(pool, space, &plan->space, error))
        return false;
    for (int i = 0; i < PASSED_ON; i++)
        if (passed[i] && !tk_space_fix(pool, &plan->space, passed_names[i], passed[i], error))
            return tk_blame_usage();
    return true;
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    tk_search_plan plan;
    tk_search_result result;
    if (!make_plan(pool, arguments[0], &plan, error) || !tk_search(pool, &plan, &result, error))
        return false;
    if (result.ranked)
        (as_json ? print_json : print_text)(&result);
    return true;
}

const tk_command tk_command_search = {
    .name = "search",
    .summary = "Try architectures and training options from a file of ranges",
    .arguments = "a|b|FILE --data DATA -o DIR",
    .example = "tusker search b --data pictures/ --trials 100 --max-ram 64K -o searches/b",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
