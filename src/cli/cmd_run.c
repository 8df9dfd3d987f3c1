#include "base/file.h"
#include "base/numbers.h"
#include "base/table/table.h"
#include "cli/classify.h"
#include "cli/reading.h"
#include "eval/raw.h"

enum { CHUNK = 512, MOST_SCORE_COLUMNS = 32 };

static const char *raw_path, *output_path;
static int as_csv, as_json, as_boxes;

static const struct poptOption options[] = {
    {"csv", 0, POPT_ARG_NONE, &as_csv, 0, "print a table: file, label, score, then each class's score", NULL},
    {"boxes", 0, POPT_ARG_NONE, &as_boxes, 0,
     "print a detector's subjects: file, label, score, x0, y0, x1, y1", NULL},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    {"raw", 0, POPT_ARG_STRING, &raw_path, 0, "run on input tensors that lie back to back", "IN.bin"},
    {"output", 'o', POPT_ARG_STRING, &output_path, 0, "write to a file (needed with --raw)", "FILE"},
    TK_OPTIONS_FROM(tk_reading_options, NULL),
    TK_CLASSIFY_OPTIONS,
    POPT_TABLEEND,
};

typedef struct {
    FILE *stream;
    const tk_notes *notes;
    int listed_classes; /* how many have their own score printed */
    int rows;
} printer;

static const char *const edge_names[] = {"x0", "y0", "x1", "y1"};

static void print_csv_header(const printer *out)
{
    tk_table_writer writer = {out->stream};
    tk_table_put_text(&writer, "file");
    tk_table_put_text(&writer, "label");
    tk_table_put_text(&writer, "score");
    for (int i = 0; as_boxes && i < TK_COUNT(edge_names); i++)
        tk_table_put_text(&writer, edge_names[i]);
    for (int c = 0; c < out->listed_classes; c++)
        tk_table_put_text(&writer, out->notes->labels[c]);
    tk_table_end_row(&writer);
}

static void print_csv_row(const printer *out, const char *path, const float *scores, int verdict)
{
    tk_table_writer writer = {out->stream};
    tk_table_put_text(&writer, path);
    tk_table_put_text(&writer, out->notes->labels[verdict]);
    tk_table_put_number(&writer, "%.4f", scores[verdict]);
    for (int c = 0; c < out->listed_classes; c++)
        tk_table_put_number(&writer, "%.4f", scores[c]);
    tk_table_end_row(&writer);
}

/* Those that count, in the file's own pixels. */
static tk_boxes boxes_in_file(const tk_classifier *classifier, const tk_detections *seen)
{
    tk_boxes boxes = seen->boxes;
    while (boxes.count > 0 && boxes.items[boxes.count - 1].score < TK_BOX_LEAST_SCORE)
        boxes.count--;
    tk_boxes_fit(&classifier->preparation, seen->width, seen->height, TK_TO_FRAME, &boxes);
    for (tk_box *box = boxes.items; box < boxes.items + boxes.count; box++) {
        box->x0 *= (float)seen->width, box->x1 *= (float)seen->width;
        box->y0 *= (float)seen->height, box->y1 *= (float)seen->height;
    }
    return boxes;
}

static void print_box_rows(const printer *out, const char *path, const tk_boxes *boxes)
{
    tk_table_writer writer = {out->stream};
    for (const tk_box *box = boxes->items; box < boxes->items + boxes->count; box++) {
        tk_table_put_text(&writer, path);
        tk_table_put_text(&writer, out->notes->labels[box->label]);
        tk_table_put_number(&writer, "%.4f", box->score);
        const float edges[] = {box->x0, box->y0, box->x1, box->y1};
        for (int i = 0; i < TK_COUNT(edges); i++)
            tk_table_put_number(&writer, "%.1f", edges[i]);
        tk_table_end_row(&writer);
    }
}

static json_t *boxes_json(const tk_notes *notes, const tk_boxes *boxes)
{
    json_t *list = json_array();
    for (const tk_box *box = boxes->items; box < boxes->items + boxes->count; box++)
        json_array_append_new(list, json_pack("{so sf sf sf sf sf}", "label",
                                              tk_name_json(notes->labels[box->label]), "score", box->score,
                                              "x0", box->x0, "y0", box->y0, "x1", box->x1, "y1", box->y1));
    return list;
}

static void print_json_row(printer *out, json_t *row)
{
    fputs(out->rows++ ? ",\n  " : "\n  ", out->stream);
    json_dumpf(row, out->stream, JSON_REAL_PRECISION(6));
    json_decref(row);
}

/* `boxes` is NULL unless they are asked for. */
static void print_verdict(printer *out, const char *path, const float *scores, const tk_boxes *boxes)
{
    const tk_notes *notes = out->notes;
    int verdict = tk_called_class(scores, notes->label_count, notes);
    if (boxes && !as_json) {
        print_box_rows(out, path, boxes);
    } else if (as_csv) {
        print_csv_row(out, path, scores, verdict);
    } else if (as_json) {
        print_json_row(out, json_pack("{so so sf so so*}", "file", tk_name_json(path), "label",
                                      tk_name_json(notes->labels[verdict]), "score", scores[verdict],
                                      "scores", tk_scores_json(scores, notes), "boxes",
                                      boxes ? boxes_json(notes, boxes) : NULL));
    } else {
        fprintf(out->stream, "%-10s %.3f  %s\n", notes->labels[verdict], scores[verdict], path);
    }
}

/* Returns how many images were unusable. */
static int classify_all(const tk_classifier *classifier, const tk_paths *images, printer *out)
{
    int failed = 0, classes = classifier->notes.label_count;
    for (int first = 0; first < images->count && !ferror(out->stream); first += CHUNK) {
        tk_pool pool = {0};
        int count = TK_MIN(CHUNK, images->count - first);
        tk_sample samples[CHUNK];
        for (int i = 0; i < count; i++)
            samples[i] = (tk_sample){images->paths[first + i]};
        const tk_classified all = tk_classify_samples(&pool, classifier, samples, count, NULL);
        for (int i = 0; i < count; i++) {
            if (!all.problems[i]) {
                tk_boxes boxes = as_boxes ? boxes_in_file(classifier, &all.detections[i]) : (tk_boxes){0};
                print_verdict(out, samples[i].path, all.scores + (size_t)i * classes,
                              as_boxes ? &boxes : NULL);
                continue;
            }
            failed++;
            fprintf(stderr, "%s\n", all.problems[i]);
            if (as_json)
                print_json_row(out, json_pack("{so so}", "file", tk_name_json(samples[i].path), "error",
                                              tk_name_json(all.problems[i])));
        }
        tk_pool_free(&pool);
    }
    return failed;
}

static bool classify_and_print(const tk_classifier *classifier, const tk_paths *images, tk_error *error)
{
    tk_output output = {stdout};
    if (output_path && !tk_output_open(&output, output_path, error))
        return false;
    int classes = classifier->notes.label_count;
    printer out = {output.stream, &classifier->notes,
                   classes <= MOST_SCORE_COLUMNS && !as_boxes ? classes : 0};
    if (as_csv || (as_boxes && !as_json))
        print_csv_header(&out);
    fputs(as_json ? "[" : "", out.stream);
    int failed = classify_all(classifier, images, &out);
    fputs(as_json ? "\n]\n" : "", out.stream);
    if (output_path && !tk_output_commit(&output, error))
        return false;
    return !failed || tk_fail(error, "%d of %d images could not be read", failed, images->count);
}

static bool run_images(tk_pool *pool, const tk_model *runner, const char *const *paths, tk_error *error)
{
    tk_classifier classifier;
    tk_paths images = {0};
    if (!tk_classify_start(pool, runner, &classifier, error))
        return false;
    if (as_boxes && !classifier.layout.rows)
        return tk_fail(error, "--boxes needs a detector, and this model only classifies; train one whose "
                              "architecture has the line \"boxes\"");
    return tk_images_find(pool, paths, &images, error) &&
           (images.count || tk_fail(error, "%s holds no " TK_IMAGE_FORMATS " images", paths[0])) &&
           classify_and_print(&classifier, &images, error);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    if (raw_path && (arguments[1] || as_csv || as_json || as_boxes || !output_path))
        return tk_bad_usage(error,
                            "--raw takes a model and -o OUT.bin, and no images, --csv, --boxes or --json");
    if (!raw_path && !arguments[1])
        return tk_bad_usage(error, "name some images or folders, or give --raw");
    if (as_csv && as_json)
        return tk_bad_usage(error, "choose --csv or --json");
    const tk_model *runner = tk_runner_open_as(
        pool, arguments[0], tk_reading(raw_path ? TK_PORTS_AS_STORED : TK_PORTS_NHWC), error);
    if (!runner)
        return false;
    return raw_path ? tk_run_raw(pool, runner, raw_path, output_path, error)
                    : run_images(pool, runner, arguments + 1, error);
}

const tk_command tk_command_run = {
    .name = "run",
    .summary = "Classify images, or run a model on raw tensors",
    .arguments = "MODEL [PATH...]",
    .example = "tusker run models/elephant.tflite frames/ --csv",
    .fewest_arguments = 1,
    .most_arguments = -1,
    .options = options,
    .run = run,
};
