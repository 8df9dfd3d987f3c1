#include "scenes/loader.h"

#include "base/numbers.h"
#include "scenes/composer.h"

#include "scenes/sensor.h"

#include <string.h>

enum { MOST_REPEATS = 100 };

/* Of a real frame, where there are scenes. An elephant of unknown size may shrink to a blob, so seldom does.
 */
#define RECEDE_CHANCE 0.35f
#define ELEPHANT_RECEDE_CHANCE 0.1f

struct tk_loader {
    tk_pool *pool;
    const tk_corpus *corpus;
    tk_augment augment;
    uint64_t seed;
    int *deck; /* the training samples, the rare ones several times; dealt in a new order each round */
    int64_t deck_size;
    tk_composer composer; /* if there are scenes */
};

static int repeats_for(int64_t size, int64_t largest, float strength)
{
    return (int)TK_MIN(llround(pow((double)largest / (double)size, strength)), MOST_REPEATS);
}

static void build_deck(tk_loader *loader)
{
    const tk_corpus *corpus = loader->corpus;
    const tk_sample *samples = corpus->dataset->samples;
    tk_pool scratch = {0};
    int *group_size = TK_NEW(&scratch, int, corpus->dataset->count);
    int *repeats = TK_NEW(&scratch, int, corpus->train_count);
    int64_t *class_size = TK_NEW(&scratch, int64_t, corpus->dataset->class_count);
    int64_t largest_group = 0, largest_class = 0;
    for (int i = 0; i < corpus->train_count; i++) {
        int size = ++group_size[corpus->groups[corpus->train[i]]];
        largest_group = TK_MAX(largest_group, size);
    }
    for (int i = 0; i < corpus->train_count; i++) {
        int sample = corpus->train[i];
        repeats[i] = repeats_for(group_size[corpus->groups[sample]], largest_group, loader->augment.variety);
        class_size[samples[sample].label] += repeats[i];
        largest_class = TK_MAX(largest_class, class_size[samples[sample].label]);
    }
    for (int i = 0; i < corpus->train_count; i++) {
        int64_t size = class_size[samples[corpus->train[i]].label];
        repeats[i] *= repeats_for(size, largest_class, loader->augment.balance);
        loader->deck_size += repeats[i];
    }
    int *card = loader->deck = TK_NEW(loader->pool, int, loader->deck_size);
    for (int i = 0; i < corpus->train_count; i++)
        for (int copy = 0; copy < repeats[i]; copy++)
            *card++ = corpus->train[i];
    tk_pool_free(&scratch);
}

/* A shuffle that needs no table: a Feistel network, applied again until the result is in range. */
static int64_t shuffled(uint64_t key, int64_t position, int64_t size)
{
    int half = 1;
    while (size > (int64_t)1 << 2 * half)
        half++;
    uint64_t mask = ((uint64_t)1 << half) - 1, value = (uint64_t)position;
    do {
        for (uint64_t round = 0; round < 4; round++) {
            uint64_t mixed = tk_random_bits(&(tk_random){key + (round << 56) + (value & mask)});
            value = (value & mask) << half | ((value >> half ^ mixed) & mask);
        }
    } while (value >= (uint64_t)size);
    return (int64_t)value;
}

static int deal(const tk_loader *loader, int64_t number)
{
    uint64_t key = tk_random_stream(~loader->seed, (uint64_t)(number / loader->deck_size)).state;
    return loader->deck[shuffled(key, number % loader->deck_size, loader->deck_size)];
}

static bool shows(const tk_dataset *dataset, int label, tk_subject wanted)
{
    tk_subject subject;
    return tk_subject_parse(dataset->classes[label], &subject) && subject == wanted;
}

static void draw_sample(const tk_loader *loader, int sample, tk_renderer *renderer, tk_random *random,
                        tk_truth *truth)
{
    const tk_augment *augment = &loader->augment;
    const tk_dataset *dataset = loader->corpus->dataset;
    int label = dataset->samples[sample].label;
    tk_corpus_boxes(loader->corpus, sample, &truth->boxes);
    truth->unboxed = shows(dataset, label, TK_SUBJECT_NONE) ? -1 : label;
    for (int i = 0; i < truth->boxes.count; i++) {
        truth->boxes.items[i].score = 1;
        if (truth->boxes.items[i].label == label)
            truth->unboxed = -1;
    }
    tk_canvas_warp(&renderer->canvas, tk_corpus_picture(loader->corpus, sample), augment, random,
                   &truth->boxes);
    float recede_chance = shows(dataset, label, TK_SUBJECT_ELEPHANT) ? ELEPHANT_RECEDE_CHANCE : RECEDE_CHANCE;
    if (augment->scenes > 0 && tk_random_chance(random, recede_chance))
        tk_composer_recede(&loader->composer, renderer, sample, (tk_random){tk_random_bits(random)},
                           &truth->boxes);
    if (augment->sensor > 0 && tk_random_chance(random, augment->sensor))
        tk_sensor_vary(&renderer->canvas, random, renderer->heat);
}

/* The sample, or a scene in its place. Returns the label of what it drew. */
static int draw(const tk_loader *loader, int sample, const tk_canvas *canvas, tk_renderer *renderer,
                tk_random *random, tk_truth *truth)
{
    const tk_augment *augment = &loader->augment;
    int label = loader->corpus->dataset->samples[sample].label;
    renderer->canvas = *canvas;
    if (augment->scenes > 0 && tk_random_chance(random, augment->scenes)) {
        label = tk_composer_draw(&loader->composer, renderer, sample, (tk_random){tk_random_bits(random)},
                                 &truth->boxes);
        truth->unboxed = -1;
    } else {
        draw_sample(loader, sample, renderer, random, truth);
    }
    if (augment->intensity > 0)
        tk_canvas_vary_intensity(canvas, augment->intensity, random);
    if (augment->colour > 0 && canvas->channels == 3)
        tk_canvas_vary_colour(canvas, augment->colour, random);
    if (loader->corpus->preparation.stretch)
        tk_canvas_stretch(canvas);
    if (augment->cutout > 0)
        tk_canvas_cut_out(canvas, augment->cutout, random);
    return label;
}

static bool needs_stage(const tk_augment *augment)
{
    return augment->scenes > 0 || augment->sensor > 0;
}

/* The fainter picture of a blend teaches nothing about places. */
static void add_faint(tk_truth *truth, const tk_truth *faint)
{
    for (int i = 0; i < faint->boxes.count && truth->boxes.count < TK_MOST_BOXES; i++) {
        truth->boxes.items[truth->boxes.count] = faint->boxes.items[i];
        truth->boxes.items[truth->boxes.count++].score = 0;
    }
}

void tk_loader_batch(const tk_loader *loader, int64_t first, int count, float *images, float *targets,
                     tk_truth *truths)
{
    const tk_preparation *shape = &loader->corpus->preparation;
    size_t size = tk_prepared_bytes(shape);
    int classes = loader->corpus->dataset->class_count;
    tk_pool pool = {0};
    tk_canvas other = {TK_NEW(&pool, float, size), shape->width, shape->height, shape->channels};
    tk_renderer renderer = {0};
    if (needs_stage(&loader->augment))
        renderer = tk_renderer_make(&pool, shape->width, shape->height);
    memset(targets, 0, (size_t)count * classes * sizeof *targets);
    for (int i = 0; i < count; i++, images += size, targets += classes) {
        tk_random random = tk_random_stream(loader->seed, (uint64_t)(first + i));
        tk_canvas canvas = {images, shape->width, shape->height, shape->channels};
        tk_truth unwanted, faint, *truth = truths ? &truths[i] : &unwanted;
        int label = draw(loader, deal(loader, first + i), &canvas, &renderer, &random, truth);
        targets[label] = 1;
        if (!tk_random_chance(&random, loader->augment.mixup))
            continue;
        int partner = loader->deck[tk_random_bits(&random) % (uint64_t)loader->deck_size];
        float weight = tk_random_between(&random, 0, 0.5f);
        targets[label] -= weight;
        targets[draw(loader, partner, &other, &renderer, &random, &faint)] += weight;
        add_faint(truth, &faint);
        for (size_t j = 0; j < size; j++)
            images[j] += weight * (other.pixels[j] - images[j]);
    }
    tk_pool_free(&pool);
}

void tk_loader_picture(const tk_loader *loader, int64_t number, uint8_t *picture, float *target)
{
    tk_pool pool = {0};
    size_t size = tk_prepared_bytes(&loader->corpus->preparation);
    float *image = TK_NEW(&pool, float, size);
    tk_loader_batch(loader, number, 1, image, target, NULL);
    for (size_t i = 0; i < size; i++)
        picture[i] = (uint8_t)(255 * tk_unit(image[i]) + 0.499f);
    tk_pool_free(&pool);
}

tk_loader *tk_loader_open(tk_pool *pool, const tk_corpus *corpus, const tk_augment *augment, uint64_t seed,
                          tk_error *error)
{
    if (needs_stage(augment) && corpus->preparation.channels != 1)
        return tk_fail_null(error,
                            "the augmentations \"scenes\" and \"sensor\" need a model with a grey input");
    tk_loader *loader = TK_NEW(pool, tk_loader, 1);
    *loader = (tk_loader){pool, corpus, *augment, seed};
    build_deck(loader);
    return augment->scenes <= 0 || tk_composer_init(pool, &loader->composer, corpus, error) ? loader : NULL;
}
