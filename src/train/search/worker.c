#include "train/search/worker.h"

#include "base/file.h"
#include "base/progress.h"
#include "train/checkpoint.h"
#include "train/pretrained.h"

#include <stdlib.h>
#include <string.h>

bool tk_worker_prepare(tk_worker *w, int number, tk_train_options *o, tk_error *error)
{
    if (!tk_point_options(&w->pool, &w->plan->space, w->points[number - 1], o, error))
        return false;
    o->threads = o->threads ? o->threads : w->cores;
    if (o->qat_epochs < 0) /* it would be spent mostly on trials that are stopped */
        o->qat_epochs = 0;
    tk_pool pool = {0};
    const tk_trainable *built = tk_train_graph(&pool, o, 2, &(tk_pretrained){0}, error);
    const tk_layer *input = built ? built->layers : &(tk_layer){0};
    const char *key = tk_pool_printf(&w->pool, "%dx%dx%d %d %d %s", input->height, input->width,
                                     input->channels, o->fit, o->stretch, o->init && !o->arch ? o->init : "");
    tk_pool_free(&pool);
    if (!built)
        return false;
    if (w->corpus && strcmp(key, w->corpus_key) == 0)
        return true;
    tk_pool_free(&w->corpus_pool);
    w->corpus_key = key;
    if ((w->corpus = tk_train_data_open(&w->corpus_pool, o, error)))
        w->class_count = w->corpus->dataset->class_count;
    return w->corpus != NULL;
}

static int tell_leader(tk_worker *w, const tk_trial *trial)
{
    json_t *json = tk_trial_json(trial, w->class_count);
    char *text = json_dumps(json, JSON_COMPACT);
    int reply = tk_mpi_group_ask(TK_ASK_UPDATE, text ? text : "", text ? strlen(text) : 0);
    free(text);
    json_decref(json);
    return reply;
}

static bool is_over(const tk_cost *cost, const tk_cost *budget)
{
    return (budget->cycles && cost->cycles > budget->cycles) ||
           (budget->ram_bytes && cost->ram_bytes > budget->ram_bytes) ||
           (budget->flash_bytes && cost->flash_bytes > budget->flash_bytes);
}

/* After a 27th, a ninth and a third of the epochs. */
static bool is_review(int epoch, int epochs)
{
    for (int i = 0, part = 3; i < TK_MOST_REVIEWS; i++, part *= 3)
        if (epoch == (epochs + part - 1) / part)
            return epoch < epochs;
    return false;
}

/* A budget holds for the trained model, whose weights can change its costs a little. */
static bool judge(tk_worker *w, tk_pool *pool, tk_run *run, const char *target, tk_trial *trial,
                  tk_error *error)
{
    const tk_cost *budget = &w->plan->budget;
    bool limited = budget->cycles || budget->ram_bytes || budget->flash_bytes;
    tk_run_outcome outcome;
    if (!tk_run_finish(run, false, &outcome, error) ||
        (limited && !tk_profile_cost(outcome.int8, target, &trial->cost, error)))
        return false;
    if (is_over(&trial->cost, budget)) {
        trial->state = TK_TRIAL_OVER_BUDGET;
    } else {
        trial->quality = tk_quality_of(pool, &outcome.int8_metrics);
        trial->accuracy = outcome.int8_metrics.accuracy.value;
        trial->balanced_accuracy = outcome.int8_metrics.balanced_accuracy;
    }
    return true;
}

static bool train(tk_worker *w, tk_pool *pool, tk_run *run, int epochs, tk_trial *trial, tk_error *error)
{
    bool promising = true;
    while (promising && trial->epochs < epochs) {
        if (!tk_run_epoch(run, error))
            return false;
        if (!is_review(++trial->epochs, epochs) || !w->plan->early_stopping)
            continue;
        tk_results results = tk_run_validate(run, pool);
        tk_metrics metrics = tk_metrics_measure(pool, &results, NULL);
        trial->reviews[trial->review_count++] = tk_quality_of(pool, &metrics);
        promising = tell_leader(w, trial) > 0;
    }
    trial->state = promising ? TK_TRIAL_COMPLETE : TK_TRIAL_STOPPED;
    return true;
}

/* The leader may be on another machine, with another disk. */
static bool hand_over(tk_pool *pool, const char *folder, int number, tk_error *error)
{
    static const char *const names[] = {TK_CHECKPOINT_NAME, "recipe.txt", TK_RUN_FLOAT_MODEL, TK_RUN_MODEL,
                                        NULL};
    for (const char *const *name = names; *name; name++) {
        size_t size;
        const char *contents =
            tk_file_read(pool, tk_pool_printf(pool, "%s/%s", folder, *name), 1 << 30, &size, error);
        if (!contents)
            return false;
        char *message = tk_pool_alloc(pool, size + 64, 1);
        size_t start = sprintf(message, "%d/%s", number, *name) + 1;
        memcpy(message + start, contents, size);
        tk_mpi_group_ask(TK_ASK_KEEP, message, start + size);
    }
    return true;
}

static bool try_trial(tk_worker *w, tk_pool *pool, const char *folder, tk_trial *trial, tk_error *error)
{
    tk_train_options options;
    if (!tk_worker_prepare(w, trial->number, &options, error) ||
        !tk_train_untrained_cost(pool, &options, w->class_count, &trial->cost, &trial->parameters, error))
        return false;
    if (is_over(&trial->cost, &w->plan->budget)) {
        trial->state = TK_TRIAL_OVER_BUDGET;
        return true;
    }
    tk_run *run = tk_run_open(pool, &options, w->corpus, folder, error);
    return run && train(w, pool, run, options.epochs, trial, error) &&
           judge(w, pool, run, tk_train_target(&options), trial, error) &&
           hand_over(pool, folder, trial->number, error);
}

void tk_worker_run(tk_worker *w)
{
    const char *folder = tk_pool_printf(&w->pool, "%s/.rank-%d", w->plan->folder, tk_mpi_group_rank());
    for (int number; tk_folder_remove(folder), (number = tk_mpi_group_ask(TK_ASK_CLAIM, "", 0)) > 0;) {
        tk_pool pool = {0};
        tk_error error;
        tk_trial trial = {number, TK_TRIAL_RUNNING,
                          tk_point_describe(&pool, &w->plan->space, w->points[number - 1]), ""};
        double started = tk_seconds();
        if (!try_trial(w, &pool, folder, &trial, &error)) {
            trial.state = TK_TRIAL_FAILED;
            trial.problem = error.message;
            trial.quality = NULL;
        }
        trial.seconds = tk_seconds() - started;
        tell_leader(w, &trial);
        tk_pool_free(&pool);
    }
}
