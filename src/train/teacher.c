#include "train/teacher.h"

#include "base/file.h"
#include "base/numbers.h"
#include "eval/classifier.h"
#include "train/train.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    tk_classifier_memory memory;
    uint8_t *pixels;
    float *scores;
} worker_memory;

struct tk_teacher {
    tk_teacher *next; /* of an ensemble */
    tk_classifier classifier;
    const tk_corpus *corpus;
    int *outputs; /* the teacher's output for each class */
    worker_memory *workers_memory;
};

static bool match_classes(tk_pool *pool, tk_teacher *teacher, tk_error *error)
{
    const tk_dataset *dataset = teacher->corpus->dataset;
    teacher->outputs = TK_NEW(pool, int, dataset->class_count);
    for (int c = 0; c < dataset->class_count; c++)
        if ((teacher->outputs[c] = tk_notes_find_label(&teacher->classifier.notes, dataset->classes[c])) < 0)
            return tk_fail(error, "it has no label \"%s\"", dataset->classes[c]);
    return true;
}

static bool open_member(tk_pool *pool, tk_teacher *teacher, const char *path, int workers, tk_error *error)
{
    const tk_model *runner = tk_runner_open(pool, path, error);
    if (!runner || !tk_classifier_init(pool, &teacher->classifier, runner, error) ||
        !match_classes(pool, teacher, error))
        return tk_fail_within(error, "cannot learn from %s", path);
    teacher->workers_memory = TK_NEW(pool, worker_memory, workers);
    for (int i = 0; i < workers; i++)
        teacher->workers_memory[i] =
            (worker_memory){tk_classifier_memory_make(pool, &teacher->classifier),
                            TK_NEW(pool, uint8_t, tk_prepared_bytes(&teacher->corpus->preparation)),
                            TK_NEW(pool, float, teacher->classifier.notes.label_count)};
    return true;
}

tk_teacher *tk_teacher_open(tk_pool *pool, const char *paths, const tk_corpus *corpus, int workers,
                            tk_error *error)
{
    tk_teacher *ensemble = NULL;
    const char *separator = access(paths, F_OK) == 0 ? "" : ",";
    for (char *rest = tk_pool_printf(pool, "%s", paths); rest;) {
        ensemble = tk_pool_copy(pool, &(tk_teacher){ensemble, .corpus = corpus}, sizeof *ensemble);
        if (!open_member(pool, ensemble, tk_file_within(pool, strsep(&rest, separator), TK_RUN_MODEL),
                         workers, error))
            return NULL;
    }
    return ensemble;
}

static void add_advice(const tk_teacher *teacher, int worker, const float *images, int count,
                       float *soft_targets)
{
    const worker_memory *place = &teacher->workers_memory[worker];
    size_t size = tk_prepared_bytes(&teacher->corpus->preparation);
    tk_frame frame = tk_corpus_frame(teacher->corpus, 0);
    frame.pixels = place->pixels;
    for (int n = 0; n < count; n++, images += size) {
        for (size_t i = 0; i < size; i++)
            place->pixels[i] = (uint8_t)TK_CLAMP(images[i] * 255 + 0.5f, 0, 255);
        tk_classifier_prepare(&teacher->classifier, &frame, place->memory.picture);
        tk_classify_picture(&teacher->classifier, &place->memory, place->memory.picture, place->scores);
        /* An int8 teacher rounds small probabilities to zero; they are taken as a fraction of its step. */
        for (int c = 0; c < teacher->corpus->dataset->class_count; c++)
            *soft_targets++ += TK_MAX(place->scores[teacher->outputs[c]], 1e-4f);
    }
}

void tk_teacher_advise(const tk_teacher *teacher, int worker, const float *images, int count,
                       float *soft_targets)
{
    size_t values = (size_t)count * teacher->corpus->dataset->class_count;
    int members = 0;
    memset(soft_targets, 0, values * sizeof *soft_targets);
    for (; teacher; teacher = teacher->next, members++)
        add_advice(teacher, worker, images, count, soft_targets);
    for (size_t i = 0; i < values; i++)
        soft_targets[i] /= (float)members;
}
