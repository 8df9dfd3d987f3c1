#include "train/teacher.h"

#include "base/numbers.h"
#include "eval/classifier.h"
#include "train/pretrained.h"
#include "train/train.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    tk_classifier_memory memory;
    uint8_t *pixels;
    float *scores;
} workplace;

struct tk_teacher {
    tk_teacher *next; /* of an ensemble */
    tk_pool pool;
    tk_model *runner;
    tk_classifier classifier;
    const tk_corpus *corpus;
    int *outputs; /* the teacher's output for each class */
    workplace *workplaces;
};

static bool match_classes(tk_teacher *teacher, tk_error *error)
{
    const tk_dataset *dataset = teacher->corpus->dataset;
    const tk_notes *notes = &teacher->classifier.notes;
    teacher->outputs = TK_NEW(&teacher->pool, int, dataset->class_count);
    for (int c = 0; c < dataset->class_count; c++)
        if ((teacher->outputs[c] = tk_notes_find_label(notes, dataset->classes[c])) < 0)
            return tk_fail(error, "it has no label \"%s\"", dataset->classes[c]);
    return true;
}

static tk_teacher *open_one(const char *path, const tk_corpus *corpus, int workers, tk_error *error)
{
    tk_pool first = {0};
    tk_teacher *teacher = TK_NEW(&first, tk_teacher, 1);
    *teacher = (tk_teacher){.pool = first, .corpus = corpus};
    tk_pool *pool = &teacher->pool;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        path = tk_pool_printf(pool, "%s/" TK_RUN_MODEL, path);
    teacher->runner = tk_runner_open(path, error);
    if (!teacher->runner || !tk_classifier_init(pool, &teacher->classifier, teacher->runner, error) ||
        !match_classes(teacher, error)) {
        tk_error_prefix(error, "cannot learn from %s", path);
        tk_teacher_close(teacher);
        return NULL;
    }
    teacher->workplaces = TK_NEW(pool, workplace, workers);
    for (int i = 0; i < workers; i++)
        teacher->workplaces[i] = (workplace){tk_classifier_memory_make(pool, &teacher->classifier),
                                             TK_NEW(pool, uint8_t, tk_prepared_bytes(&corpus->preparation)),
                                             TK_NEW(pool, float, teacher->classifier.notes.label_count)};
    return teacher;
}

tk_teacher *tk_teacher_open(const char *paths, const tk_corpus *corpus, int workers, tk_error *error)
{
    tk_pool pool = {0};
    tk_teacher *ensemble = NULL, *last = NULL;
    char *rest = tk_pool_printf(&pool, "%s", paths);
    const char *separator = access(paths, F_OK) == 0 ? "" : ",";
    while (rest && (last = open_one(strsep(&rest, separator), corpus, workers, error)))
        last->next = ensemble, ensemble = last;
    tk_pool_free(&pool);
    if (!last)
        tk_teacher_close(ensemble);
    return last;
}

void tk_teacher_close(tk_teacher *teacher)
{
    if (!teacher)
        return;
    tk_teacher_close(teacher->next);
    if (teacher->runner)
        tk_model_close(teacher->runner);
    tk_pool pool = teacher->pool;
    tk_pool_free(&pool);
}

static void add_advice(const tk_teacher *teacher, int worker, const float *images, int count,
                       float *soft_targets)
{
    const workplace *place = &teacher->workplaces[worker];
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
