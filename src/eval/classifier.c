#include "eval/classifier.h"

#include "base/numbers.h"
#include "base/progress.h"
#include "common/tensor.h"
#include "engine/picture.h"

#include <omp.h>

/* An integer input was calibrated on real pictures, so its range is theirs. */
static void guess_preparation(const tk_port *port, tk_notes *notes)
{
    notes->fit = TK_FIT_SQUASH;
    notes->input_low = 0, notes->input_high = 1;
    if (port->type == TK_FLOAT32)
        return;
    if (port->type == TK_INT16) { /* its range is even about zero, whatever the pictures' */
        notes->input_high = INT16_MAX * port->scale;
        return;
    }
    notes->input_low = (float)((port->type == TK_INT8 ? -128 : 0) - port->zero_point) * port->scale;
    notes->input_high = notes->input_low + 255 * port->scale;
}

bool tk_classifier_init_input(tk_classifier *classifier, const tk_model *runner, tk_error *error)
{
    const tk_description *model = tk_model_describe(runner);
    *classifier = (tk_classifier){.runner = runner, .notes = tk_model_graph(runner)->notes};
    if (model->input_count != 1 || !tk_port_picture_shape(model->inputs, &classifier->preparation))
        return tk_fail(error,
                       "the model's input is not one grey or RGB image; feed it with `tusker run --raw`");
    tk_notes *notes = &classifier->notes;
    if (!notes->has_preparation)
        guess_preparation(model->inputs, notes);
    classifier->stretch_deep = !notes->has_preparation;
    classifier->preparation.fit = notes->fit;
    classifier->preparation.stretch = notes->stretch;
    return true;
}

bool tk_classifier_init(tk_pool *pool, tk_classifier *classifier, const tk_model *runner, tk_error *error)
{
    if (!tk_classifier_init_input(classifier, runner, error))
        return false;
    const tk_description *model = tk_model_describe(runner);
    const tk_port *output = model->outputs;
    if (model->output_count != 1 || (output->type > TK_FLOAT32 && output->type != TK_INT16) ||
        (output->rank && (int)tk_port_elements(output) != output->dims[output->rank - 1]))
        return tk_fail(error, "the model's output is not one list of scores; get it with `tusker run --raw`");

    tk_notes *notes = &classifier->notes;
    classifier->layout = (tk_box_layout){notes->label_count, notes->grid_rows, notes->grid_columns};
    classifier->scores = *output;
    if (notes->grid_rows) {
        size_t cells = (size_t)notes->grid_rows * notes->grid_columns, values = tk_port_elements(output);
        if (output->type == TK_UINT8 || output->type == TK_INT16 ||
            values != notes->label_count + cells * tk_box_cell_values(&classifier->layout))
            return tk_fail(error, "the model's output is not the heat map that its notes describe");
        classifier->scores.bytes = output->bytes / values * notes->label_count;
    }
    int classes = TK_MAX((int)tk_port_elements(&classifier->scores),
                         2); /* a single score is that of the second class */
    if (notes->label_count && notes->label_count != classes)
        return tk_fail(error, "the model has %d labels for %d classes", notes->label_count, classes);
    if (!notes->label_count) {
        notes->labels = TK_NEW(pool, const char *, classes);
        for (; notes->label_count < classes; notes->label_count++)
            notes->labels[notes->label_count] = tk_pool_printf(pool, "%d", notes->label_count);
    }
    classifier->gives_logits = tk_graph_gives_logits(tk_model_graph(runner));
    return true;
}

tk_classifier_memory tk_classifier_memory_make(tk_pool *pool, const tk_classifier *classifier)
{
    const tk_description *model = tk_model_describe(classifier->runner);
    return (tk_classifier_memory){tk_pool_alloc(pool, tk_prepared_bytes(&classifier->preparation), 1),
                                  tk_pool_alloc(pool, model->input_bytes, 1),
                                  tk_pool_alloc(pool, model->output_bytes, 1),
                                  tk_pool_alloc(pool, model->workspace_bytes, 1)};
}

void tk_classify_picture(const tk_classifier *classifier, const tk_classifier_memory *memory,
                         const uint8_t *picture, float *scores)
{
    const tk_description *model = tk_model_describe(classifier->runner);
    const tk_notes *notes = &classifier->notes;
    tk_input_encode(model->inputs, notes->input_low, notes->input_high, picture, memory->input);
    tk_model_run_afresh(classifier->runner, memory->input, memory->output, memory->workspace);
    tk_output_decode(&classifier->scores, classifier->gives_logits, memory->output, scores);
}

void tk_classifier_boxes(const tk_classifier *classifier, const tk_classifier_memory *memory,
                         float least_score, tk_boxes *boxes)
{
    const tk_port *port = &classifier->scores;
    tk_box_output output = {port->type == TK_FLOAT32 ? memory->output : NULL, memory->output, port->scale,
                            port->zero_point};
    tk_boxes_decode(&classifier->layout, &output, least_score, boxes);
}

void tk_classifier_prepare(const tk_classifier *classifier, const tk_frame *frame, uint8_t *picture)
{
    tk_preparation preparation = classifier->preparation;
    preparation.stretch |= classifier->stretch_deep && frame->white > 255 && frame->channels == 1;
    tk_prepare(&preparation, frame, picture);
}

tk_classified tk_classify_samples(tk_pool *pool, const tk_classifier *classifier, const tk_sample *samples,
                                  int count, const char *title)
{
    size_t classes = (size_t)classifier->notes.label_count;
    const tk_classified out = {TK_NEW(pool, float, classes *count), TK_NEW(pool, const char *, count),
                               classifier->layout.rows ? TK_NEW(pool, tk_detections, count) : NULL};
    tk_progress progress = tk_progress_start(title, 0, count);
    progress.visible &= title != NULL;
#pragma omp parallel if (count > 1)
    {
        tk_pool thread_pool = {0};
        tk_classifier_memory memory = tk_classifier_memory_make(&thread_pool, classifier);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < count; i++) {
            tk_pool image_pool = {0};
            tk_frame frame;
            tk_error error;
            if (tk_sample_read(&image_pool, &samples[i], &frame, &error)) {
                tk_classifier_prepare(classifier, &frame, memory.picture);
                tk_classify_picture(classifier, &memory, memory.picture, out.scores + i * classes);
                if (out.detections) {
                    out.detections[i].width = frame.width, out.detections[i].height = frame.height;
                    tk_classifier_boxes(classifier, &memory, TK_BOX_MEASURED_SCORE, &out.detections[i].boxes);
                }
            } else {
#pragma omp critical
                out.problems[i] = tk_pool_printf(pool, "%s", error.message);
            }
            tk_pool_free(&image_pool);
            if (omp_get_thread_num() == 0)
                tk_progress_update(&progress, i + 1, "");
        }
        tk_pool_free(&thread_pool);
    }
    tk_progress_clear(&progress);
    return out;
}

tk_results tk_classify_corpus(tk_pool *pool, const tk_classifier *classifier, const tk_corpus *corpus,
                              const int *samples, int count)
{
    size_t classes = (size_t)classifier->notes.label_count;
    float *scores = TK_NEW(pool, float, count *classes);
    tk_boxes *boxes = classifier->layout.rows ? TK_NEW(pool, tk_boxes, 2 * count) : NULL;
#pragma omp parallel
    {
        tk_pool thread_pool = {0};
        tk_classifier_memory memory = tk_classifier_memory_make(&thread_pool, classifier);
#pragma omp for schedule(dynamic, 4)
        for (int i = 0; i < count; i++) {
            tk_classify_picture(classifier, &memory, tk_corpus_picture(corpus, samples[i]),
                                scores + i * classes);
            if (boxes) {
                tk_classifier_boxes(classifier, &memory, TK_BOX_MEASURED_SCORE, &boxes[i]);
                tk_corpus_boxes(corpus, samples[i], &boxes[count + i]);
            }
        }
        tk_pool_free(&thread_pool);
    }
    tk_results results = tk_results_of_samples(pool, corpus->dataset, samples, count, scores);
    if (boxes)
        results.boxes = boxes, results.true_boxes = boxes + count;
    return results;
}

tk_results tk_classify_draws(tk_pool *pool, const tk_classifier *classifier, const tk_loader *loader,
                             int64_t first, int count)
{
    int classes = classifier->notes.label_count, *truth = TK_NEW(pool, int, count);
    float *scores = TK_NEW(pool, float, (size_t)count *classes);
#pragma omp parallel
    {
        tk_pool thread_pool = {0};
        tk_classifier_memory memory = tk_classifier_memory_make(&thread_pool, classifier);
        float *target = TK_NEW(&thread_pool, float, classes);
#pragma omp for schedule(dynamic, 4)
        for (int i = 0; i < count; i++) {
            tk_loader_picture(loader, first + i, memory.picture, target);
            truth[i] = tk_called_class(target, classes, NULL);
            tk_classify_picture(classifier, &memory, memory.picture, scores + (size_t)i * classes);
        }
        tk_pool_free(&thread_pool);
    }
    return (tk_results){count, classes, classifier->notes.labels, truth, scores};
}

tk_results tk_results_of_samples(tk_pool *pool, const tk_dataset *dataset, const int *samples, int count,
                                 const float *scores)
{
    int *truth = TK_NEW(pool, int, count), *recording = TK_NEW(pool, int, count);
    for (int i = 0; i < count; i++) {
        truth[i] = dataset->samples[samples[i]].label;
        recording[i] = dataset->samples[samples[i]].recording;
    }
    return (tk_results){count,     dataset->class_count, dataset->classes,        truth, scores,
                        recording, dataset->recordings,  dataset->recording_count};
}
