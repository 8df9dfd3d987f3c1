/* From options to data, and to a run that is ready for its next epoch. */
#include "base/numbers.h"
#include "base/text.h"
#include "data/near_duplicates.h"
#include "train/deploy.h"
#include "train/prune.h"
#include "train/run.h"

#include <assert.h>
#include <string.h>

static bool order_classes(tk_dataset *dataset, const char *list, tk_error *error)
{
    tk_notes named = {0};
    char *rest, *text = tk_pool_printf(dataset->pool, "%s", list);
    for (char *name = strtok_r(text, ",", &rest); name; name = strtok_r(NULL, ",", &rest)) {
        name = tk_text_trim(name);
        if (tk_notes_find_label(&named, name) >= 0)
            return tk_fail(error, "--classes names \"%s\" twice", name);
        *TK_APPEND(dataset->pool, named.labels, named.label_count) = name;
    }
    return tk_dataset_use_classes(dataset, named.labels, named.label_count, error) ||
           tk_fail_within(error, "--classes");
}

static bool knows_all_classes(const tk_notes *notes, const tk_dataset *dataset)
{
    for (int c = 0; c < dataset->class_count; c++)
        if (tk_notes_find_label(notes, dataset->classes[c]) < 0)
            return false;
    return true;
}

const tk_corpus *tk_train_data_open(tk_pool *pool, const tk_train_options *options, tk_error *error)
{
    if (!options->data)
        return tk_fail_null(error, "name the pictures with --data");
    tk_pretrained pretrained;
    tk_dataset dataset;
    const tk_trainable *trainable = tk_train_graph(pool, options, 2, &pretrained, error);
    if (!trainable || !tk_dataset_open(pool, &dataset, options->data, error))
        return NULL;
    bool whole = options->init && !options->arch && !options->arch_text;
    const tk_notes *inherited = whole ? &pretrained.trainable->graph.notes : NULL;
    if (options->classes && !order_classes(&dataset, options->classes, error))
        return NULL;
    if (!options->classes && inherited && knows_all_classes(inherited, &dataset) &&
        !tk_dataset_use_classes(&dataset, inherited->labels, inherited->label_count, error))
        return NULL;
    const tk_layer *input = trainable->layers;
    tk_corpus_options wanted = {
        {input->width, input->height, input->channels, options->fit, options->stretch},
        options->split,
        options->validation,
        (uint64_t)options->seed,
        options->skip_damaged};
    bool inherits = inherited && inherited->has_preparation;
    if (inherits && options->fit == TK_FIT_SQUASH)
        wanted.preparation.fit = inherited->fit;
    if (options->stretch == TK_STRETCH_AUTO)
        wanted.preparation.stretch = inherits ? inherited->stretch : !tk_dataset_is_colour(&dataset);
    return tk_corpus_open(&dataset, &wanted, error);
}

/* The mean of the training pictures, or of each of their channels, and the scale that leaves a deviation
 * of 1. */
static void measure_input(tk_run *run)
{
    const tk_corpus *corpus = run->corpus;
    const tk_layer *input = run->state.trainable->layers;
    const tk_mode *mode = &run->learner->mode;
    size_t size = tk_layer_values(input), channels = (size_t)input->channels;
    size_t period = run->options.normalise == TK_NORMALISE_IMAGE ? size : channels;
    double *sums = TK_NEW(run->pool, double, size), *squares = TK_NEW(run->pool, double, size),
           spread[3] = {0};
    for (int n = 0; n < corpus->train_count; n++) {
        const uint8_t *picture = tk_corpus_picture(corpus, corpus->train[n]);
        for (size_t i = 0; i < size; i++) {
            sums[i] += picture[i];
            squares[i] += picture[i] * picture[i];
        }
    }
    for (size_t i = period; i < size; i++) {
        sums[i % period] += sums[i];
        squares[i % period] += squares[i];
    }
    double count = (double)corpus->train_count * (double)size / (double)period;
    double step = (mode->input_high - mode->input_low) / 255.0;
    for (size_t i = 0; i < size; i++) {
        double mean = sums[i % period] / count;
        run->learner->weights[input->mean + i] = (float)(mode->input_low + step * mean);
        spread[i % channels] += (squares[i % period] / count - mean * mean) * (double)channels / (double)size;
    }
    for (size_t c = 0; c < channels; c++)
        run->learner->weights[input->scale + c] = (float)(1 / (step * sqrt(TK_MAX(spread[c], 1))));
}

static bool inherit(tk_run *run, const tk_pretrained *pretrained, tk_error *error)
{
    tk_checkpoint *state = &run->state;
    const tk_layer *input = state->trainable->layers, *old = pretrained->trainable->layers;
    state->inherited =
        tk_pretrained_transfer(pretrained, state->trainable, &state->notes, run->learner->weights);
    if ((run->options.arch || run->options.arch_text) && state->trainable->frozen == 1 &&
        tk_run_inherited_share(run) == 0)
        return tk_fail(error,
                       "the architecture does not start with the layers of %s; leave --arch out, or "
                       "make \"pretrained\" its first block",
                       run->options.init);
    const tk_notes *notes = &pretrained->trainable->graph.notes;
    if (notes->input_high > notes->input_low) {
        run->learner->mode.input_low = notes->input_low;
        run->learner->mode.input_high = notes->input_high;
    }
    if (old->norm && old->height == input->height && old->width == input->width &&
        old->channels == input->channels)
        memcpy(run->learner->weights, pretrained->weights, (input->scale + input->channels) * sizeof(float));
    else if (input->norm)
        measure_input(run);
    return true;
}

/* On one thread, so that a resumed run chooses the same channels. */
static bool prune(tk_run *run, tk_error *error)
{
    tk_pool pool = {0};
    tk_train_options alone = run->options;
    alone.threads = 1, alone.teacher = NULL;
    tk_learner *whole = tk_learner_open(&pool, run->state.trainable, run->learner->backend, &alone);
    tk_mode mode = whole->mode = run->learner->mode;
    whole->weights = run->learner->weights;
    tk_trainable *trainable = run->state.trainable = tk_trainable_new(run->pool);
    const float *weights = tk_prune(whole, &(tk_source){tk_run_fill, run}, tk_train_target(&alone),
                                    tk_amount_parse(alone.prune_to, 1000), trainable, error);
    tk_pool_free(&pool);
    if (!weights)
        return tk_fail_within(error, "--prune-to");
    run->learner = tk_learner_open(run->pool, trainable, run->learner->backend, &run->options);
    run->learner->mode = mode;
    memcpy(run->learner->weights, weights, trainable->weight_count * sizeof(float));
    return true;
}

static bool start_learner(tk_run *run, tk_error *error)
{
    tk_checkpoint *state = &run->state;
    const tk_preparation *shape = &run->corpus->preparation;
    tk_pretrained pretrained;
    state->trainable = tk_train_graph(run->pool, &run->options, state->notes.label_count, &pretrained, error);
    if (!state->trainable)
        return false;
    const tk_layer *input = state->trainable->layers;
    assert(input);
    if (input->height != shape->height || input->width != shape->width || input->channels != shape->channels)
        return tk_fail(error, "the pictures were prepared as %dx%dx%d, but the network takes %dx%dx%d",
                       shape->height, shape->width, shape->channels, input->height, input->width,
                       input->channels);
    run->learner = tk_learner_open(run->pool, state->trainable, tk_backend_choose(), &run->options);
    if (run->options.init && !inherit(run, &pretrained, error))
        return false;
    if (!run->options.init && input->norm)
        measure_input(run);
    if (run->options.init && !tk_trainable_cost(state->trainable, run->learner->weights, NULL, NULL, error))
        return tk_fail_within(error, "training %s would give no int8 model", run->options.init);
    if (run->options.prune_to && !prune(run, error))
        return false;
    for (int i = 0; tk_trainable_layout(state->trainable).rows && i < run->corpus->dataset->count; i++) {
        const tk_sample *sample = &run->corpus->dataset->samples[i];
        state->data = tk_hash_bytes(state->data, sample->boxes, (size_t)sample->box_count * sizeof(tk_box));
    }
    state->notes.input_low = run->learner->mode.input_low;
    state->notes.input_high = run->learner->mode.input_high;
    state->weights = run->learner->weights;
    state->optimiser = run->learner->optimiser;
    state->kept = tk_pool_copy(run->pool, state->weights, state->trainable->weight_count * sizeof(float));
    state->history = TK_NEW(run->pool, tk_epoch, run->options.epochs);
    return true;
}

static bool start_loader(tk_run *run, tk_error *error)
{
    const tk_train_options *options = &run->options;
    if (!tk_augment_parse(run->corpus->preparation.stretch ? "thermal" : "photo", &run->augment, error) ||
        (options->augment && !tk_augment_parse(options->augment, &run->augment, error)))
        return tk_fail_within(error, "--augment");
    run->loader = tk_loader_open(run->pool, run->corpus, &run->augment, (uint64_t)options->seed, error);
    return run->loader != NULL;
}

static bool start_teacher(tk_run *run, tk_error *error)
{
    const char *paths = run->options.teacher;
    return !paths ||
           (run->teacher = tk_teacher_open(run->pool, paths, run->corpus, run->learner->workers, error));
}

static bool check_options(const tk_run *run, tk_error *error)
{
    const tk_train_options *options = &run->options;
    if (options->alert && tk_notes_find_label(&run->state.notes, options->alert) < 0)
        return tk_fail(error, "--alert: the data has no class \"%s\"", options->alert);
    if (options->freeze && !options->init)
        return tk_fail(error, "--freeze keeps the layers that --init brings, and no --init is given");
    if (options->prune_to &&
        (!options->init || !tk_train_target(options) || !(tk_amount_parse(options->prune_to, 1000) > 0)))
        return tk_fail(
            error,
            "--prune-to needs a number of cycles such as 5M, a --target, and a trained model as --init");
    return true;
}

tk_run *tk_run_open(tk_pool *pool, const tk_train_options *options, const tk_corpus *corpus,
                    const char *folder, tk_error *error)
{
    tk_run *run = TK_NEW(pool, tk_run, 1);
    *run =
        (tk_run){pool, *options, corpus, folder, .steps = TK_CEIL_DIV(corpus->train_count, options->batch)};
    if (options->rate == 0) /* inherited layers are near a good answer, and large steps would lose it */
        run->options.rate = tk_optimiser_usual_rate(options->optimiser) / (options->init ? 5.0f : 1.0f);
    run->state = (tk_checkpoint){tk_recipe_format(run->pool, &run->options),
                                 corpus->fingerprint,
                                 {corpus->dataset->class_count, corpus->dataset->classes, true,
                                  corpus->preparation.fit, corpus->preparation.stretch}};
    if (!check_options(run, error) || !start_loader(run, error) || !start_learner(run, error) ||
        !start_teacher(run, error) || (folder && !tk_run_claim_folder(run, error)))
        return NULL;
    run->progress = tk_progress_start("training", run->state.epochs, options->epochs);
    return run;
}

double tk_run_inherited_share(const tk_run *run)
{
    size_t parameters = 0;
    for (int i = 0; i < run->state.inherited; i++)
        parameters += run->state.trainable->layers[i].parameters;
    return (double)parameters / (double)run->state.trainable->parameters;
}

const tk_trainable *tk_run_trainable(const tk_run *run)
{
    return run->state.trainable;
}
