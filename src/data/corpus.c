#include "data/corpus.h"

#include "base/progress.h"
#include "data/cifar.h"
#include "data/near_duplicates.h"
#include "data/split.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_IN_MEMORY = 256 << 20, CHUNK = 2048, DAMAGED = -1 };

static void unmap_pictures(void *mapped)
{
    const tk_corpus *corpus = mapped;
    munmap(corpus->pictures, corpus->dataset->count * tk_prepared_bytes(&corpus->preparation));
}

/* /tmp is often memory itself, so the default is /var/tmp. */
static bool map_temporary_file(tk_corpus *corpus, size_t bytes, tk_error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/var/tmp";
    char *path = tk_pool_printf(corpus->dataset->pool, "%s/tusker-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC), problem = errno;
    if (file >= 0) {
        unlink(path);
        problem = posix_fallocate(file, 0, (off_t)bytes); /* or a full disk would be a SIGBUS later */
        void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        if (memory != MAP_FAILED) {
            corpus->pictures = memory;
            tk_pool_defer(corpus->dataset->pool, unmap_pictures, corpus);
        } else if (!problem) {
            problem = errno;
        }
        close(file);
    }
    return (corpus->pictures && !problem) ||
           tk_fail(error,
                   "cannot keep %zu MB of prepared pictures in %s: %s; set TMPDIR to a folder with room",
                   bytes / 1000000, folder, strerror(problem));
}

static bool prepare_sample(const tk_corpus *corpus, int i, tk_error *error)
{
    tk_pool pool = {0};
    tk_frame frame;
    bool ok = tk_sample_read(&pool, &corpus->dataset->samples[i], &frame, error);
    if (ok) {
        tk_prepare(&corpus->preparation, &frame,
                   corpus->pictures + i * tk_prepared_bytes(&corpus->preparation));
        corpus->sizes[i][0] = frame.width, corpus->sizes[i][1] = frame.height;
    }
    tk_pool_free(&pool);
    return ok;
}

static bool prepare_all(tk_corpus *corpus, bool skip_damaged, tk_error *error)
{
    int count = corpus->dataset->count;
    tk_progress progress = tk_progress_start("reading", 0, count);
    for (int first = 0; first < count; first += CHUNK) {
        int end = count - first > CHUNK ? first + CHUNK : count;
#pragma omp parallel for schedule(dynamic, 8)
        for (int i = first; i < end; i++) {
            tk_error ignored;
            corpus->groups[i] = prepare_sample(corpus, i, &ignored) ? i : DAMAGED;
        }
        tk_cifar_release(corpus->dataset);
        tk_progress_clear(&progress);
        /* The damaged ones again, one by one, for their messages. */
        for (int i = first; i < end; i++) {
            if (corpus->groups[i] != DAMAGED || prepare_sample(corpus, i, error))
                continue;
            if (!skip_damaged)
                return tk_fail_within(error, "a file is unusable (`tusker data` lists all such files)");
            fprintf(stderr, "warning: left out: %s\n", error->message);
        }
        tk_progress_update(&progress, end, "");
    }
    tk_progress_clear(&progress);
    return true;
}

static void group_samples(tk_corpus *corpus)
{
    const tk_dataset *dataset = corpus->dataset;
    tk_pool pool = {0};
    int *opener = TK_NEW(&pool, int, dataset->recording_count); /* each recording's first sample + 1 */
    int *loose = TK_NEW(&pool, int, dataset->count), loose_count = 0;
    for (int i = 0; i < dataset->count; i++) {
        int recording = dataset->samples[i].recording;
        if (corpus->groups[i] == DAMAGED)
            continue;
        if (recording < 0) {
            loose[loose_count++] = i;
            continue;
        }
        if (!opener[recording])
            opener[recording] = i + 1;
        corpus->groups[i] = opener[recording] - 1;
    }
    tk_fingerprint *fingerprints = TK_NEW(&pool, tk_fingerprint, loose_count);
#pragma omp parallel for
    for (int i = 0; i < loose_count; i++) {
        tk_frame frame = tk_corpus_frame(corpus, loose[i]);
        fingerprints[i] = tk_fingerprint_make(&frame);
    }
    int *alike = TK_NEW(&pool, int, loose_count);
    tk_group_alike(fingerprints, loose_count, alike);
    for (int i = 0; i < loose_count; i++)
        corpus->groups[loose[i]] = loose[alike[i]];
    tk_pool_free(&pool);
}

static void list_samples(tk_corpus *corpus, const bool *held_out)
{
    const tk_dataset *dataset = corpus->dataset;
    corpus->train = TK_NEW(dataset->pool, int, dataset->count);
    corpus->validation = TK_NEW(dataset->pool, int, dataset->count);
    for (int i = 0; i < dataset->count; i++) {
        if (corpus->groups[i] == DAMAGED)
            continue;
        if (held_out[i])
            corpus->validation[corpus->validation_count++] = i;
        else
            corpus->train[corpus->train_count++] = i;
        uint64_t hash = corpus->fingerprint + 2 * (uint64_t)dataset->samples[i].label + held_out[i];
        corpus->fingerprint =
            tk_hash_bytes(hash, tk_corpus_picture(corpus, i), tk_prepared_bytes(&corpus->preparation));
    }
}

static bool check_classes(const tk_corpus *corpus, bool one_class, tk_error *error)
{
    const tk_dataset *dataset = corpus->dataset;
    if (corpus->train_count == 0)
        return tk_fail(error, "%s holds no usable images", dataset->path);
    int label = dataset->samples[corpus->train[0]].label;
    for (int i = 1; i < corpus->train_count; i++)
        if (dataset->samples[corpus->train[i]].label != label)
            return true;
    return one_class ||
           tk_fail(error, "%s has only one class, \"%s\"; a classifier needs pictures of at least two",
                   dataset->path, dataset->classes[label]);
}

tk_corpus *tk_corpus_open(const tk_dataset *dataset, const tk_corpus_options *options, tk_error *error)
{
    tk_corpus *corpus = TK_NEW(dataset->pool, tk_corpus, 1);
    *corpus = (tk_corpus){tk_pool_copy(dataset->pool, dataset, sizeof *dataset), options->preparation};
    size_t bytes = dataset->count * tk_prepared_bytes(&options->preparation);
    if (bytes <= MOST_IN_MEMORY)
        corpus->pictures = tk_pool_alloc(dataset->pool, bytes, 1);
    else if (!map_temporary_file(corpus, bytes, error))
        return NULL;
    corpus->groups = TK_NEW(dataset->pool, int, dataset->count);
    corpus->sizes = tk_pool_alloc(dataset->pool, (size_t)dataset->count, sizeof *corpus->sizes);
    if (!prepare_all(corpus, options->skip_damaged, error))
        return NULL;

    bool *held_out = TK_NEW(dataset->pool, bool, dataset->count);
    if (options->split == TK_SPLIT_RECORDING)
        group_samples(corpus);
    if (options->validation_share > 0)
        tk_split_choose(dataset, corpus->groups, options->validation_share, options->seed, held_out);
    list_samples(corpus, held_out);
    return check_classes(corpus, options->one_class, error) ? corpus : NULL;
}

void tk_corpus_boxes(const tk_corpus *corpus, int sample, tk_boxes *boxes)
{
    const int *size = corpus->sizes[sample];
    tk_sample_boxes(&corpus->dataset->samples[sample], size[0], size[1], boxes);
    tk_boxes_fit(&corpus->preparation, size[0], size[1], TK_TO_PICTURE, boxes);
}

void tk_corpus_batch(const tk_corpus *corpus, const int *samples, int count, float *images)
{
    size_t size = tk_prepared_bytes(&corpus->preparation);
    for (int i = 0; i < count; i++) {
        const uint8_t *picture = tk_corpus_picture(corpus, samples[i]);
        for (size_t j = 0; j < size; j++)
            images[i * size + j] = (float)picture[j] / 255;
    }
}
