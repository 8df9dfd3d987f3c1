#include "train/search/study.h"

#include "base/file.h"
#include "base/numbers.h"
#include "train/train.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { VERSION = 2, ONE_IN = 3 };

static bool write_json(const char *path, json_t *json, tk_error *error)
{
    tk_output output;
    if (!tk_output_open(&output, path, error))
        return false;
    json_dumpf(json, output.stream, JSON_INDENT(1));
    return tk_output_commit(&output, error);
}

static bool same_plan(json_t *plan, json_t *stored, tk_error *error)
{
    const char *key;
    json_t *value;
    json_int_t version = json_integer_value(json_object_get(stored, "version"));
    if (version > VERSION)
        return tk_fail(error, "it was written by a newer Tusker");
    if (version == 1) { /* whose hash of stretched pictures followed an older rule */
        json_object_del(plan, "version");
        if (json_is_true(json_object_get(plan, "stretch")) &&
            !json_equal(json_object_get(plan, "data"), json_object_get(stored, "data"))) {
            fputs(TK_UNCOMPARED_NOTE, stderr);
            json_object_del(plan, "data");
        }
        json_object_del(plan, "stretch");
    }
    json_object_foreach(plan, key, value)
    {
        if (!json_equal(value, json_object_get(stored, key)))
            return tk_fail(
                error, "it holds a search whose %s differs; continue with the same, or give another folder",
                key);
    }
    return true;
}

static bool check_plan(tk_study *study, json_t *plan, tk_error *error)
{
    const char *path = tk_pool_printf(study->pool, "%s/search.json", study->folder);
    json_object_set_new(plan, "version", json_integer(VERSION));
    if (access(path, F_OK) != 0) {
        if (access(tk_pool_printf(study->pool, "%s/model.tflite", study->folder), F_OK) == 0)
            return tk_fail(error, "%s already holds a model that is not a search's; give another folder",
                           study->folder);
        return write_json(path, plan, error);
    }
    json_error_t fault;
    json_t *stored = json_load_file(path, 0, &fault);
    bool ok = stored ? same_plan(plan, stored, error) : tk_fail(error, "it is damaged: %s", fault.text);
    json_decref(stored);
    return ok || tk_fail_within(error, "%s", path);
}

const char *tk_study_trial_folder(tk_pool *pool, const tk_study *study, int number)
{
    return tk_pool_printf(pool, "%s/trials/%d", study->folder, number);
}

static const char *record_path(tk_study *study, int number)
{
    return tk_pool_printf(study->pool, "%s/trial.json", tk_study_trial_folder(study->pool, study, number));
}

static bool read_trial(tk_study *study, int number, tk_error *error)
{
    const char *path = record_path(study, number);
    tk_trial *trial = &study->trials[number - 1];
    if (access(path, F_OK) != 0)
        return true;
    json_error_t fault;
    json_t *json = json_load_file(path, 0, &fault);
    bool ok = json ? tk_trial_from_json(study->pool, json, study->weights.class_count, trial, error)
                   : tk_fail(error, "%s", fault.text);
    json_decref(json);
    if (!ok)
        return tk_fail_within(error, "%s is damaged; remove it to run that trial again", path);
    if (trial->state == TK_TRIAL_FAILED || trial->state == TK_TRIAL_RUNNING)
        *trial = (tk_trial){0};
    trial->number = number;
    study->ended += trial->state != TK_TRIAL_WAITING;
    return true;
}

static void unlock(void *lock)
{
    fclose(lock);
}

bool tk_study_open(tk_pool *pool, tk_study *study, const char *folder, json_t *plan, int count,
                   tk_score_weights weights, tk_error *error)
{
    *study = (tk_study){.pool = pool, .folder = folder, .weights = weights, .count = count};
    study->trials = TK_NEW(study->pool, tk_trial, count);
    if (!tk_folder_make(folder, error))
        return false;
    FILE *lock = fopen(tk_pool_printf(pool, "%s/.lock", folder), "ae");
    if (!lock)
        return tk_fail(error, "cannot write in %s: %s", folder, strerror(errno));
    tk_pool_defer(pool, unlock, lock);
    if (flock(fileno(lock), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return tk_fail(error, "another search is running in %s", folder);
    bool ok = check_plan(study, plan, error);
    for (int number = 1; ok && number <= count; number++)
        ok = read_trial(study, number, error);
    return ok;
}

int tk_study_claim(tk_study *study)
{
    for (int i = 0; i < study->count; i++)
        if (study->trials[i].state == TK_TRIAL_WAITING) {
            study->trials[i].state = TK_TRIAL_RUNNING;
            return i + 1;
        }
    return 0;
}

const tk_trial *tk_study_update(tk_study *study, const char *text, tk_error *error)
{
    json_t *json = json_loads(text, 0, NULL);
    tk_trial trial;
    bool ok = tk_trial_from_json(study->pool, json, study->weights.class_count, &trial, error) &&
              ((trial.number > 0 && trial.number <= study->count) ||
               tk_fail(error, "the ranks run different searches"));
    if (ok && trial.state != TK_TRIAL_RUNNING) {
        ok = tk_folder_make(tk_study_trial_folder(study->pool, study, trial.number), error) &&
             write_json(record_path(study, trial.number), json, error);
        study->ended++;
    }
    json_decref(json);
    if (!ok)
        return NULL;
    study->trials[trial.number - 1] = trial;
    return &study->trials[trial.number - 1];
}

bool tk_study_is_promising(const tk_study *study, const tk_trial *trial)
{
    tk_pool pool = {0};
    tk_trial *peers = TK_NEW(&pool, tk_trial, study->count);
    int review = trial->review_count - 1, count = 0, own = 0, better = 0;
    for (const tk_trial *other = study->trials; other < study->trials + study->count; other++)
        if (other->review_count > review) {
            own = other == trial ? count : own;
            peers[count] = *other;
            peers[count++].quality = other->reviews[review];
        }
    tk_score_trials(&study->weights, peers, count);
    for (int i = 0; i < count; i++)
        better += peers[i].score > peers[own].score;
    tk_pool_free(&pool);
    return better * ONE_IN < count;
}

static int best_first(const void *a, const void *b)
{
    const tk_trial *first = a, *second = b;
    return first->score == second->score ? first->number - second->number
                                         : TK_ORDER(second->score, first->score);
}

tk_trial *tk_study_rank(tk_pool *pool, const tk_study *study, int *ranked)
{
    tk_trial *trials = TK_NEW(pool, tk_trial, study->count);
    int count = 0;
    for (int i = 0; i < study->count; i++)
        if (study->trials[i].quality)
            trials[count++] = study->trials[i];
    *ranked = count;
    tk_score_trials(&study->weights, trials, count);
    qsort(trials, count, sizeof *trials, best_first);
    for (int i = 0; i < study->count; i++)
        if (!study->trials[i].quality)
            trials[count++] = study->trials[i];
    return trials;
}
