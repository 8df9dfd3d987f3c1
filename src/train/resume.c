/* A run's folder. A checkpoint in it is continued only if it is of the same training, and is never replaced
 * by another's unless that is asked for. */
#include "base/file.h"
#include "train/lines.h"
#include "train/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define ADVICE "choose another folder, or add --restart to replace it"

const char *tk_run_path(tk_run *run, const char *name)
{
    return tk_pool_printf(run->pool, "%s/%s", run->folder, name);
}

/* Without the options that may change on resuming: paths, whose contents are compared instead, and those that
 * matter only at the end. */
static tk_lines binding_options(tk_pool *pool, tk_train_options options)
{
    options.arch = options.data = options.alert = options.set = options.input = NULL;
    options.init = options.init ? "given" : "absent";
    options.teacher = options.teacher ? "given" : "absent";
    options.epochs = options.threads = options.target = options.qat_epochs = 0;
    options.false_alarms = 0;
    return tk_lines_start(pool, tk_recipe_format(pool, &options));
}

static bool same_options(tk_run *run, const char *recipe, tk_error *error)
{
    tk_train_options stored = tk_train_defaults();
    if (!tk_recipe_parse(run->pool, recipe, &stored, error))
        return false;
    tk_lines before = binding_options(run->pool, stored), now = binding_options(run->pool, run->options);
    for (;;) {
        const char *old = tk_lines_next(&before), *line = tk_lines_next(&now);
        if (!old || !line)
            return true;
        if (strcmp(old, line) != 0)
            return tk_fail(error, "it has \"%s\" where this has \"%s\"", old, line);
    }
}

static bool same_axis(const tk_window_axis *a, const tk_window_axis *b)
{
    return a->kernel == b->kernel && a->before == b->before && (a->out == 1 || a->stride == b->stride);
}

static float dropout_of(const tk_layer *layer)
{
    return layer->gradient == TK_GRADIENT_DROPOUT ? layer->op->options.rate : 0;
}

/* The next layer that computes something. Version 1 listed a model file's reshapes in its own way. */
static const tk_layer *next_layer(const tk_trainable *trainable, const tk_layer *layer)
{
    while (++layer < trainable->layers + trainable->layer_count)
        if (!tk_op_only_reshapes(layer->op->kind))
            return layer;
    return NULL;
}

static bool same_layers(const tk_trainable *first, const tk_trainable *second)
{
    const tk_layer *a = first->layers, *b = second->layers;
    while (a && b && a->gradient == b->gradient && a->height == b->height && a->width == b->width &&
           a->channels == b->channels && same_axis(&a->rows, &b->rows) &&
           same_axis(&a->columns, &b->columns) && a->norm == b->norm && a->activation == b->activation &&
           dropout_of(a) == dropout_of(b))
        a = next_layer(first, a), b = next_layer(second, b);
    return !a && !b && first->weight_count == second->weight_count && first->slot_count == second->slot_count;
}

/* Version 1 hashed pictures that were stretched by an older rule, so for those only the classes can be
 * compared. */
static bool same_data(const tk_checkpoint *stored, const tk_checkpoint *state)
{
    if (stored->data == state->data)
        return true;
    bool alike = stored->version == 1 && stored->notes.stretch && state->notes.stretch;
    for (int c = 0; alike && c < stored->notes.label_count; c++)
        alike = tk_notes_find_label(&state->notes, stored->notes.labels[c]) == c;
    if (alike)
        fputs(TK_UNCOMPARED_NOTE, stderr);
    return alike;
}

static bool same_training(tk_run *run, const tk_checkpoint *stored, tk_error *error)
{
    if (!same_options(run, stored->recipe, error))
        return false;
    if (!same_layers(stored->trainable, run->state.trainable))
        return tk_fail(error, "its network is not this one");
    if (!same_data(stored, &run->state))
        return tk_fail(error, "its pictures or labels are not these");
    if (stored->epochs > run->options.epochs)
        return tk_fail(error, "it has done %d epochs, more than %d", stored->epochs, run->options.epochs);
    return true;
}

static void take_up(tk_checkpoint *state, const tk_checkpoint *stored)
{
    size_t bytes = state->trainable->weight_count * sizeof(float);
    memcpy(state->weights, stored->weights, bytes);
    memcpy(state->kept, stored->kept, bytes);
    memcpy(state->optimiser.first, stored->optimiser.first, bytes);
    memcpy(state->optimiser.second, stored->optimiser.second, bytes);
    for (int i = 0; i < state->trainable->slot_count; i++)
        state->optimiser.steps[state->trainable->slots[i].layer] =
            stored->optimiser.steps[stored->trainable->slots[i].layer];
    memcpy(state->history, stored->history, stored->epochs * sizeof(tk_epoch));
    state->epochs = stored->epochs;
}

static bool resume(tk_run *run, const char *path, tk_error *error)
{
    tk_checkpoint stored;
    if (!tk_checkpoint_read(run->pool, path, &stored, error) ||
        !(same_training(run, &stored, error) || tk_fail_within(error, "%s holds another run", run->folder)))
        return tk_fail(error, "%s; " ADVICE, tk_pool_printf(run->pool, "%s", error->message));
    take_up(&run->state, &stored);
    return true;
}

/* What a run that was killed while writing left behind. */
static void remove_partial_checkpoints(const tk_run *run)
{
    DIR *folder = opendir(run->folder);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch(TK_CHECKPOINT_NAME ".*.part", entry->d_name, 0) == 0)
            unlinkat(run->lock, entry->d_name, 0);
    closedir(folder);
}

static void unlock(void *run)
{
    close(((tk_run *)run)->lock);
}

bool tk_run_claim_folder(tk_run *run, tk_error *error)
{
    if (!tk_folder_make(run->folder, error))
        return false;
    run->lock = open(run->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (run->lock >= 0)
        tk_pool_defer(run->pool, unlock, run);
    if (run->lock < 0 || access(run->folder, W_OK) != 0)
        return tk_fail(error, "cannot write in %s: %s", run->folder, strerror(errno));
    if (flock(run->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return tk_fail(error, "another run is training in %s", run->folder);
    remove_partial_checkpoints(run);
    const char *path = tk_run_path(run, TK_CHECKPOINT_NAME);
    return run->options.restart || access(path, F_OK) != 0 || resume(run, path, error);
}
