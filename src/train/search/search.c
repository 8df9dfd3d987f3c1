#include "train/search/search.h"

#include "base/file.h"
#include "base/progress.h"
#include "train/pretrained.h"
#include "train/search/worker.h"

#include <inttypes.h>
#include <libgen.h>
#include <omp.h>
#include <string.h>

typedef struct {
    tk_study study;
    tk_progress progress;
    bool abandoned;
    tk_error error; /* why */
} leader;

static bool keep_file(leader *l, const char *data, size_t size)
{
    tk_pool pool = {0};
    size_t start = strlen(data) + 1;
    const char *path = tk_pool_printf(&pool, "%s/trials/%s", l->study.folder, data);
    bool ok = tk_folder_make(dirname(tk_pool_printf(&pool, "%s", path)), &l->error) &&
              tk_file_write(path, data + start, size - start, &l->error);
    tk_pool_free(&pool);
    return ok;
}

/* On a terminal each trial draws its own bar, and the search's stays behind as a line for each trial. */
static void show_trial(leader *l, const tk_trial *trial)
{
    char note[64];
    snprintf(note, sizeof note, "trial %d %s", trial->number, tk_trial_state_name(trial->state));
    l->progress.drawn = 0;
    tk_progress_update(&l->progress, l->study.ended, note);
    if (l->progress.visible)
        fputc('\n', stderr);
}

static int answer(void *context, int request, const char *data, size_t size)
{
    leader *l = context;
    if (l->abandoned)
        return TK_SEARCH_ABANDONED;
    if (request == TK_ASK_CLAIM)
        return tk_study_claim(&l->study);
    if (request == TK_ASK_KEEP) {
        l->abandoned = !keep_file(l, data, size);
        return 0;
    }
    const tk_trial *trial = tk_study_update(&l->study, data, &l->error);
    l->abandoned = !trial;
    if (trial && trial->state != TK_TRIAL_RUNNING)
        show_trial(l, trial);
    return trial && trial->state == TK_TRIAL_RUNNING && tk_study_is_promising(&l->study, trial);
}

static bool open_study(tk_pool *pool, leader *l, const tk_worker *w, int count, tk_search_result *result,
                       tk_error *error)
{
    const tk_search_plan *plan = w->plan;
    const tk_dataset *dataset = w->corpus->dataset;
    const char **classes = TK_NEW(pool, const char *, dataset->class_count);
    for (int c = 0; c < dataset->class_count; c++)
        classes[c] = tk_pool_printf(pool, "%s", dataset->classes[c]);
    result->classes = classes;
    result->space = tk_space_format(pool, &plan->space);
    if (!tk_score_weights_parse(pool, plan->weights, classes, dataset->class_count, &result->weights, error))
        return false;
    json_t *identity = json_pack("{so ss s[III] sb sb}", "space", tk_name_json(result->space), "data",
                                 tk_pool_printf(pool, "%016" PRIx64, w->corpus->fingerprint), "budget",
                                 (json_int_t)plan->budget.cycles, (json_int_t)plan->budget.ram_bytes,
                                 (json_int_t)plan->budget.flash_bytes, "early_stopping", plan->early_stopping,
                                 "stretch", w->corpus->preparation.stretch);
    bool ok = tk_study_open(pool, &l->study, plan->folder, identity, count, result->weights, error);
    json_decref(identity);
    l->progress = tk_progress_start("Searching", l->study.ended, count);
    return ok;
}

static bool copy_from_best(tk_pool *pool, const tk_study *study, int best, const char *name, tk_error *error)
{
    size_t size;
    const char *from = tk_pool_printf(pool, "%s/%s", tk_study_trial_folder(pool, study, best), name);
    const void *contents = tk_file_read(pool, from, 1 << 30, &size, error);
    return contents &&
           tk_file_write(tk_pool_printf(pool, "%s/%s", study->folder, name), contents, size, error);
}

static bool explain_no_model(const tk_search_result *result, tk_error *error)
{
    const tk_trial *fastest = result->trials;
    for (const tk_trial *trial = result->trials; trial < result->trials + result->count; trial++) {
        if (trial->state == TK_TRIAL_FAILED)
            return tk_fail(error, "no trial gave a model; trial %d: %s", trial->number, trial->problem);
        fastest = trial->cost.cycles < fastest->cost.cycles ? trial : fastest;
    }
    return tk_fail(error,
                   "every trial is over the budget; the fastest takes %" PRIu64
                   " cycles, %zu bytes of RAM and "
                   "%zu of flash",
                   fastest->cost.cycles, fastest->cost.ram_bytes, fastest->cost.flash_bytes);
}

static bool conclude(tk_pool *pool, leader *l, tk_search_result *result, tk_error *error)
{
    tk_progress_clear(&l->progress);
    if (l->abandoned)
        return tk_fail(error, "%s", l->error.message);
    result->count = l->study.count;
    result->trials = tk_study_rank(pool, &l->study, &result->ranked);
    if (!result->ranked)
        return explain_no_model(result, error);
    return copy_from_best(pool, &l->study, result->trials->number, TK_RUN_MODEL, error) &&
           copy_from_best(pool, &l->study, result->trials->number, TK_RUN_FLOAT_MODEL, error) &&
           tk_search_report(result, tk_pool_printf(pool, "%s/report.html", l->study.folder), error);
}

/* Some settings may give no network, which fails only their own trials. If none gives one, this is 1. */
static int first_that_builds(const tk_worker *w, int count)
{
    for (int i = 0; i < count; i++) {
        tk_pool pool = {0};
        tk_train_options options;
        tk_error error;
        bool builds = tk_point_options(&pool, &w->plan->space, w->points[i], &options, &error) &&
                      tk_train_graph(&pool, &options, 2, &(tk_pretrained){0}, &error);
        tk_pool_free(&pool);
        if (builds)
            return i + 1;
    }
    return 1;
}

static bool get_ready(tk_pool *pool, tk_worker *w, int *count, tk_search_result *result, tk_error *error)
{
    const tk_space *space = &w->plan->space;
    tk_train_options options;
    if (!tk_point_options(pool, space, *tk_space_draw(pool, space, 0, &(int){1}), &options, error))
        return false;
    w->cores = options.threads ? options.threads : tk_mpi_group_cores();
    omp_set_num_threads(w->cores);
    w->points = tk_space_draw(pool, space, options.seed, count);
    if (!(result->target = tk_train_target(&options)))
        return tk_fail(error, "a search needs a target to count cycles on: cortex-m4 or cortex-m7");
    return tk_worker_prepare(w, first_that_builds(w, *count), &options, error) &&
           (w->corpus->validation_count || tk_fail(error, "a search needs validation pictures to judge by"));
}

bool tk_search(tk_pool *pool, const tk_search_plan *plan, tk_search_result *result, tk_error *error)
{
    *result = (tk_search_result){0};
    tk_worker worker = {plan};
    if (!tk_mpi_group_join(error))
        return false;
    leader l = {0};
    int count = plan->trials;
    bool leads = tk_mpi_group_rank() == 0;
    bool ready = get_ready(pool, &worker, &count, result, error) &&
                 (!leads || open_study(pool, &l, &worker, count, result, error));
    bool ok = tk_mpi_group_start(ready, answer, &l);
    if (ok)
        tk_worker_run(&worker);
    else if (ready)
        tk_error_set(error, "another rank could not start");
    tk_mpi_group_leave();
    tk_pool_free(&worker.corpus_pool);
    tk_pool_free(&worker.pool);
    return ok && (!leads || conclude(pool, &l, result, error));
}
