#include "listen/answers.h"

#include "base/progress.h"
#include "data/image.h"

json_t *tk_answer_models(const tk_served_model *models, int count)
{
    json_t *list = json_array();
    for (const tk_served_model *model = models; model < models + count; model++) {
        const tk_classifier *classifier = &model->classifier;
        const tk_preparation *shape = &classifier->preparation;
        json_t *labels = tk_names_json(classifier->notes.labels, classifier->notes.label_count);
        json_array_append_new(list, json_pack("{so si si si so ss?}", "name", tk_name_json(model->name),
                                              "width", shape->width, "height", shape->height, "channels",
                                              shape->channels, "labels", labels, "kernels",
                                              tk_model_describe(classifier->runner)->kernels));
    }
    return json_pack("{so}", "models", list);
}

static json_t *classify(tk_pool *pool, const tk_served_model *model, const void *file, size_t size,
                        tk_error *error)
{
    const tk_notes *notes = &model->classifier.notes;
    float *scores = TK_NEW(pool, float, notes->label_count);
    const double start = tk_seconds();
    tk_frame frame;
    if (!tk_image_decode(pool, file, size, &frame, error))
        return tk_fail_within_null(error, "the picture cannot be used");
    const double decoded = tk_seconds();
    tk_classifier_prepare(&model->classifier, &frame, model->memory.picture);
    const double prepared = tk_seconds();
    tk_classify_picture(&model->classifier, &model->memory, model->memory.picture, scores);
    const double done = tk_seconds();

    const int verdict = tk_called_class(scores, notes->label_count, notes);
    return json_pack("{so so sf so s{sf sf sf}}", "model", tk_name_json(model->name), "label",
                     tk_name_json(notes->labels[verdict]), "score", scores[verdict], "scores",
                     tk_scores_json(scores, notes), "milliseconds", "decode", (decoded - start) * 1e3,
                     "prepare", (prepared - decoded) * 1e3, "run", (done - prepared) * 1e3);
}

/* A small file can hold a picture that a board has no memory for, and the server must outlive it. */
static json_t *classify_or_run_out(tk_pool *pool, const tk_served_model *model, const void *file, size_t size,
                                   tk_error *error)
{
    jmp_buf out_of_memory;
    json_t *answer;
    pool->out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory))
        answer = tk_fail_null(error, "there is not enough memory for a picture of that size");
    else
        answer = classify(pool, model, file, size, error);
    pool->out_of_memory = NULL;
    return answer;
}

json_t *tk_answer_picture(const tk_served_model *model, const void *file, size_t size, tk_error *error)
{
    tk_pool pool = {0};
    json_t *answer = classify_or_run_out(&pool, model, file, size, error);
    tk_pool_free(&pool);
    return answer;
}

json_t *tk_answer_prepared(const tk_served_model *model)
{
    const tk_preparation *shape = &model->classifier.preparation;
    json_t *values = json_array();
    for (size_t i = 0; i < tk_prepared_bytes(shape); i++)
        json_array_append_new(values, json_integer(model->memory.picture[i]));
    return json_pack("{si si si so}", "width", shape->width, "height", shape->height, "channels",
                     shape->channels, "values", values);
}
