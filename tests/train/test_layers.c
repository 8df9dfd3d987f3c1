/* Random networks: every back end against the float engine running the exported graph, the graph imported
 * again, and gradients against differences of the loss. */
#include "base/numbers.h"
#include "engine/model.h"
#include "tests/support/testing.h"
#include "train/arch.h"
#include "train/deploy.h"
#include "train/learner.h"
#include "train/pretrained.h"
#include "train/weights.h"

enum { CLASSES = 3, PICTURES = 19, NETWORKS = 40 };

typedef struct {
    tk_pool pool;
    tk_train_options options;
    const tk_trainable *trainable;
    float *images, *weights;
    tk_source source;
} trial;

static void fill(void *context, int worker, int64_t first, int count, const tk_minibatch *minibatch)
{
    (void)worker;
    const trial *t = context;
    size_t size = tk_layer_values(t->trainable->layers);
    memcpy(minibatch->images, t->images + first * size, count * size * sizeof(float));
    for (int i = 0; i < count * CLASSES; i++)
        minibatch->targets[i] = (float)((first + i / CLASSES) % CLASSES == i % CLASSES);
}

static const char *random_line(tk_pool *pool, tk_random *random)
{
    static const char *const fixed[] = {"maxpool",           "maxpool k=3 s=2",  "avgpool k=2 s=1",
                                        "dropout 0.2",       "norm none",        "norm batch",
                                        "padding symmetric", "padding same",     "activation relu6",
                                        "activation elu",    "activation swish", "activation mish"};
    static const char *const blocks[] = {
        "conv", "conv padding=valid", "sep", "ir t=2", "hb t=1", "dh t=2", "fir t=2", "fir t=3"};
    if (tk_random_chance(random, 0.45f))
        return fixed[tk_random_below(random, TK_COUNT(fixed))];
    int numbers[5];
    for (int i = 0; i < 5; i++)
        numbers[i] = tk_random_below(random, (int[]){TK_COUNT(blocks), 12, 5, 5, 3}[i]);
    return tk_pool_printf(pool, "%s c=%d k=%dx%d s=%d", blocks[numbers[0]], 2 + numbers[1], 1 + numbers[2],
                          1 + numbers[3], 1 + numbers[4] / 2);
}

static void draw_values(trial *t, uint64_t seed)
{
    tk_random random = {seed};
    t->images = TK_NEW(&t->pool, float, PICTURES *tk_layer_values(t->trainable->layers));
    for (size_t i = 0; i < PICTURES * tk_layer_values(t->trainable->layers); i++)
        t->images[i] = tk_random_between(&random, 0, 1);
    t->weights = TK_NEW(&t->pool, float, t->trainable->weight_count);
    tk_weights_randomise(t->trainable, seed, t->weights);
    for (size_t i = 0; i < t->trainable->weight_count; i++)
        t->weights[i] += tk_random_between(&random, -0.15f, 0.15f);
}

static void start_trial(trial *t, int seed, const char *activation)
{
    static const char *const endings[] = {"", "global max", "dense c=5", "global mean\ndense c=7 norm=batch"};
    tk_random random = tk_random_stream(3, (uint64_t)seed);
    *t = (trial){.options = tk_train_defaults(), .source = {fill, t}};
    t->options.threads = 1;
    t->options.activation = activation;
    t->options.normalise = seed % 3;
    do {
        const char *text =
            tk_pool_printf(&t->pool, "input %dx%dx%d\nnorm %s\n", 6 + seed % 7, 8 + seed % 5 * 2,
                           seed % 2 ? 1 : 3, seed % 4 < 2 ? "none" : "batch");
        for (int i = 0; i < 6; i++)
            text = tk_pool_printf(&t->pool, "%s%s\n", text, random_line(&t->pool, &random));
        t->options.arch_text = tk_pool_printf(&t->pool, "%s%s\nhead", text, endings[seed / 4 % 4]);
    } while (
        !(t->trainable = tk_arch_build(&t->pool, &(tk_arch_request){&t->options, CLASSES}, &(tk_error){0})));
    draw_values(t, (uint64_t)seed);
}

static tk_learner *open_learner(trial *t, const tk_backend *backend)
{
    tk_learner *learner = tk_learner_open(&t->pool, t->trainable, backend, &t->options);
    memcpy(learner->weights, t->weights, t->trainable->weight_count * sizeof(float));
    return learner;
}

static void assert_predicts(trial *t, tk_learner *learner, const float *weights, const float *expected)
{
    float scores[PICTURES * CLASSES];
    tk_learner_predict(learner, weights, &t->source, PICTURES, scores);
    for (int i = 0; i < PICTURES * CLASSES; i++)
        TK_CHECK(fabsf(scores[i] - expected[i]) < 2e-4f, "%s gives %g, not %g, for\n%s",
                 learner->backend->name, scores[i], expected[i], t->options.arch_text);
}

static void end_trial(trial *t)
{
    tk_pool_free(&t->pool);
}

static void run_graph(trial *t, tk_graph *graph, float *scores)
{
    tk_error error;
    const tk_model *model = tk_model_from_graph(&t->pool, graph, 0, &error);
    TK_CHECK(model, "%s", error.message);
    size_t size = tk_layer_values(t->trainable->layers);
    float *input = TK_NEW(&t->pool, float, size);
    void *workspace = tk_pool_alloc(&t->pool, tk_model_describe(model)->workspace_bytes, 1);
    for (int n = 0; n < PICTURES; n++) {
        for (size_t i = 0; i < size; i++)
            input[i] = t->images[n * size + i] * 255 / 128 - 1;
        tk_model_run(model, input, scores + n * CLASSES, workspace);
    }
}

static void exported_and_imported_networks_agree(void **state)
{
    (void)state;
    const tk_backend *backends[4];
    tk_backends_usable(backends);
    for (int seed = 0; seed < NETWORKS; seed++) {
        trial t;
        start_trial(&t, seed, NULL);
        float expected[PICTURES * CLASSES];
        run_graph(&t, tk_trainable_deploy(&t.pool, t.trainable, t.weights, &(tk_notes){0}, NULL), expected);
        for (int b = 0; backends[b]; b++)
            assert_predicts(&t, open_learner(&t, backends[b]), t.weights, expected);
        tk_pretrained origin = {tk_trainable_new(&t.pool)};
        origin.trainable->graph = *tk_trainable_deploy(&t.pool, t.trainable, t.weights, &(tk_notes){0}, NULL);
        origin.trainable->graph.pool = (tk_pool){0};
        tk_error error;
        TK_CHECK(tk_pretrained_prepare(&origin, &error), "%s in\n%s", error.message, t.options.arch_text);
        assert_predicts(&t, tk_learner_open(&t.pool, origin.trainable, backends[0], &t.options),
                        origin.weights, expected);
        assert_int_equal(origin.trainable->frozen, 1);
        end_trial(&t);
    }
}

static double loss_along(trial *t, tk_learner *learner, const float *direction, double distance)
{
    for (size_t i = 0; i < t->trainable->weight_count; i++)
        learner->weights[i] = t->weights[i] + (float)(distance * direction[i]);
    tk_tally tally;
    tk_learner_gradients(learner, &t->source, 0, PICTURES, &tally);
    return tally.loss / PICTURES;
}

/* Covers what PyTorch cannot be compared on: dropout, a pass filled up with repeats, and frozen layers. */
static void gradients_are_the_slope_of_the_loss(void **state)
{
    (void)state;
    for (int seed = 0; seed < NETWORKS; seed++) {
        trial t;
        start_trial(&t, seed, "mish"); /* differences are poor across a kink */
        tk_learner *learner = open_learner(&t, tk_backend_choose());
        learner->mode.frozen = seed % 5 == 0 ? t.trainable->layer_count / 2 : 0;
        float *direction =
            tk_pool_copy(&t.pool, tk_learner_gradients(learner, &t.source, 0, PICTURES, &(tk_tally){0}),
                         t.trainable->weight_count * sizeof(float));
        double squares = 0;
        for (const tk_slot *slot = t.trainable->slots; slot < t.trainable->slots + t.trainable->slot_count;
             slot++)
            for (size_t i = slot->start; i < slot->start + slot->count; i++) {
                assert_true(slot->layer >= learner->mode.frozen || direction[i] == 0);
                direction[i] = slot->role <= TK_ROLE_SCALE ? direction[i] : 0;
                squares += direction[i] * direction[i];
            }
        double step = 5e-4 / sqrt(squares);
        double slope =
            (loss_along(&t, learner, direction, step) - loss_along(&t, learner, direction, -step)) /
            (2 * step);
        TK_CHECK(fabs(slope / squares - 1) < 0.03, "slope %g, not %g, for\n%s", slope, squares,
                 t.options.arch_text);
        end_trial(&t);
    }
}

static void helping_threads_change_no_bit(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "input 32x32x3\nconv c=24 act=mish n=2\ndh t=2 c=40\ndropout 0.1\nhb t=1 "
        "c=64 s=2\nconv c=9 s=2\ndense c=700\nhead",
        "input 41x50x1\nnorm none\nconv c=30 k=3x4\nmaxpool\nconv "
        "c=7\nmaxpool\nconv c=50\nmaxpool k=3 s=1\ndense c=90\nhead"};
    for (int i = 0; i < TK_COUNT(texts); i++) {
        trial t = {.options = tk_train_defaults(), .source = {fill, &t}};
        t.options.arch_text = texts[i];
        t.options.batch = 16;
        t.trainable = tk_arch_build(&t.pool, &(tk_arch_request){&t.options, CLASSES}, &(tk_error){0});
        assert_non_null(t.trainable);
        draw_values(&t, (uint64_t)i);
        const float *gradients[2];
        for (int j = 0; j < 2; j++) {
            t.options.threads = j ? 5 : 1;
            gradients[j] =
                tk_learner_gradients(open_learner(&t, tk_backend_choose()), &t.source, 0, 16, &(tk_tally){0});
        }
        assert_memory_equal(gradients[0], gradients[1], t.trainable->weight_count * sizeof(float));
        end_trial(&t);
    }
}

/* With no momentum, Muon's step is the gradient with all its singular values brought near to one size. */
static void muon_takes_orthogonal_steps(void **state)
{
    (void)state;
    tk_train_options options = tk_train_defaults();
    options.arch_text = "input 1x21x1\ndense c=5\nhead";
    options.optimiser = TK_OPTIMISER_MUON;
    const tk_trainable *trainable =
        tk_arch_build(&tk_test_pool, &(tk_arch_request){&options, 2}, &(tk_error){0});
    assert_non_null(trainable);
    tk_optimiser optimiser = tk_optimiser_make(&tk_test_pool, trainable, &options);
    float *weights = TK_NEW(&tk_test_pool, float, trainable->weight_count),
          *gradients = TK_NEW(&tk_test_pool, float, trainable->weight_count);
    for (int row = 0; row < 5; row++)
        gradients[row * 21 + 20 - 3 * row] = powf(0.4f, (float)row);
    tk_optimiser_step(&optimiser, tk_backend_choose(), trainable, &(tk_update){1, .threads = 1}, gradients,
                      weights);
    for (int i = 0; i < 5 * 21; i++) {
        float size = -weights[i] / (0.2f * sqrtf(21));
        assert_true(i % 21 == 20 - 3 * (i / 21) ? size > 0.65f && size < 1.25f : size == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(exported_and_imported_networks_agree),
                                       cmocka_unit_test(gradients_are_the_slope_of_the_loss),
                                       cmocka_unit_test(helping_threads_change_no_bit),
                                       cmocka_unit_test(muon_takes_orthogonal_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
