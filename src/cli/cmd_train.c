#include "cli/train_options.h"
#include "train/train.h"

#include <math.h>
#include <stdio.h>

static const char *folder, *recipe;
static int restart, as_json;

static void print_epoch(const tk_epoch *epoch, int number, int epochs)
{
    printf("epoch %d/%d  loss %.4f  accuracy %.2f%%", number, epochs, epoch->loss, 100 * epoch->accuracy);
    if (!isnan(epoch->validation_loss))
        printf("  validation: loss %.4f  accuracy %.2f%%  balanced %.2f%%", epoch->validation_loss,
               100 * epoch->validation_accuracy, 100 * epoch->validation_balanced_accuracy);
    printf("  %.1f s\n", epoch->seconds);
    fflush(stdout);
}

static void print_outcome(const tk_run_outcome *outcome, const tk_train_options *options,
                          const tk_corpus *corpus)
{
    const tk_metrics *exact = &outcome->float_metrics, *int8 = &outcome->int8_metrics;
    printf("Epoch %d on %d %s pictures:\n", outcome->kept_epoch, int8->accuracy.of,
           corpus->validation_count ? "validation" : "training");
    printf("  float  accuracy %.2f%%  balanced %.2f%%\n", 100 * exact->accuracy.value,
           100 * exact->balanced_accuracy);
    printf("  int8   accuracy %.2f%%  balanced %.2f%%%s\n", 100 * int8->accuracy.value,
           100 * int8->balanced_accuracy,
           outcome->qat_epochs ? "  after quantisation-aware fine-tuning" : "");
    if (outcome->box_metrics.pictures)
        printf("  boxes  mean average precision %.1f%% in the %d pictures that have true ones\n",
               100 * outcome->box_metrics.mean_average_precision, outcome->box_metrics.pictures);
    const tk_notes *notes = &outcome->int8->notes;
    if (notes->has_threshold)
        printf("Alerts for %s from a score of %.3f\n", notes->labels[notes->alert_class], notes->threshold);
    if (outcome->has_cost)
        printf("On %s: %.2f M modelled cycles, %.1f KiB RAM, %.1f KiB flash\n", tk_train_target(options),
               (double)outcome->cost.cycles / 1e6, (double)outcome->cost.ram_bytes / 1024,
               (double)outcome->cost.flash_bytes / 1024);
    printf("Wrote %s/" TK_RUN_MODEL " and %s/" TK_RUN_REPORT "\n", folder, folder);
}

static json_t *history_json(const tk_run *run)
{
    int count;
    const tk_epoch *history = tk_run_history(run, &count);
    json_t *list = json_array();
    for (const tk_epoch *epoch = history; epoch < history + count; epoch++)
        json_array_append_new(
            list, json_pack("{sf sf sf sf so? so? so?}", "rate", epoch->rate, "seconds", epoch->seconds,
                            "loss", epoch->loss, "accuracy", epoch->accuracy, "validation_loss",
                            json_real(epoch->validation_loss), "validation_accuracy",
                            json_real(epoch->validation_accuracy), "validation_balanced_accuracy",
                            json_real(epoch->validation_balanced_accuracy)));
    return list;
}

static json_t *outcome_json(const tk_run *run, const tk_run_outcome *outcome, const tk_corpus *corpus)
{
    const tk_cost *cost = &outcome->cost;
    const tk_notes *notes = &outcome->int8->notes;
    json_t *device = outcome->has_cost ? json_pack("{sI sI sI}", "cycles", (json_int_t)cost->cycles,
                                                   "ram_bytes", (json_int_t)cost->ram_bytes, "flash_bytes",
                                                   (json_int_t)cost->flash_bytes)
                                       : NULL;
    return json_pack(
        "{sI sI si si si si so so so so? so? so}", "parameters", (json_int_t)outcome->parameters,
        "multiply_adds", (json_int_t)outcome->multiply_adds, "training_pictures", corpus->train_count,
        "validation_pictures", corpus->validation_count, "kept_epoch", outcome->kept_epoch, "qat_epochs",
        outcome->qat_epochs, "float", tk_metrics_json(&outcome->float_metrics), "int8",
        tk_metrics_json(&outcome->int8_metrics), "boxes", tk_box_metrics_json(&outcome->box_metrics),
        "threshold", notes->has_threshold ? json_real(notes->threshold) : NULL, "device", device, "epochs",
        history_json(run));
}

static void name_frozen_layers(const tk_trainable *trainable)
{
    for (int i = 1; i < trainable->frozen; i++)
        if (trainable->layers[i].gradient == TK_GRADIENT_NONE)
            fprintf(stderr,
                    "note: layer %d (%s) has no gradient, so it and the layers before it stay frozen\n", i,
                    tk_op_name(trainable->layers[i].op));
}

static bool train(tk_run *run, const tk_train_options *options, const tk_corpus *corpus, tk_error *error)
{
    int done;
    const tk_epoch *history = tk_run_history(run, &done);
    if (!as_json)
        printf("%d classes, %d training and %d validation pictures\n", corpus->dataset->class_count,
               corpus->train_count, corpus->validation_count);
    if (!as_json && options->init)
        printf("%.1f%% of the parameters start from %s\n", 100 * tk_run_inherited_share(run), options->init);
    name_frozen_layers(tk_run_trainable(run));
    if (!as_json && done > 0)
        printf("Continuing from the checkpoint of epoch %d\n", done);
    for (; done < options->epochs; done++) {
        if (!tk_run_epoch(run, error))
            return false;
        if (!as_json)
            print_epoch(&history[done], done + 1, options->epochs);
    }
    tk_run_outcome outcome;
    if (!tk_run_finish(run, true, &outcome, error))
        return false;
    if (as_json)
        tk_print_json(outcome_json(run, &outcome, corpus));
    else
        print_outcome(&outcome, options, corpus);
    return true;
}

static bool run_command(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    (void)arguments;
    tk_train_options options;
    if (!tk_train_options_gather(pool, recipe, &options, error))
        return false;
    if (!folder || !options.data || (!options.arch && !options.init))
        return tk_bad_usage(error, "%s is missing",
                            !options.data ? "--data"
                            : !folder     ? "-o RUN_DIR"
                                          : "--arch");
    options.restart = restart;
    const tk_corpus *corpus = tk_train_data_open(pool, &options, error);
    tk_run *run = corpus ? tk_run_open(pool, &options, corpus, folder, error) : NULL;
    return run && train(run, &options, corpus, error);
}

static const struct poptOption option_table[] = {
    {"output", 'o', POPT_ARG_STRING, (void *)&folder, 0, "the run's folder; a checkpoint there is continued",
     "RUN_DIR"},
    {"recipe", 0, POPT_ARG_STRING, (void *)&recipe, 0, "read options from a file; those given here win",
     "FILE"},
    {"restart", 0, POPT_ARG_NONE, &restart, 0, "replace the run that is in the folder", NULL},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print the result as JSON", NULL},
    TK_OPTIONS_FROM(tk_arch_option_table, "The network:"),
    TK_OPTIONS_FROM(tk_run_option_table, "Data and training (defaults in brackets):"),
    POPT_TABLEEND,
};

const tk_command tk_command_train = {
    .name = "train",
    .summary = "Train a network on labelled pictures, and leave an int8 model and a report",
    .arguments = "--arch NAME|FILE --data DATA -o RUN_DIR",
    .example = "tusker train --arch 338b --data pictures --epochs 20 -o runs/first",
    .options = option_table,
    .run = run_command,
};
