#include "cli/classify.h"

#include "base/file.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { MAX_LABEL_FILE_BYTES = 16 << 20 };

static const char *labels, *input_range, *fit, *stretch, *threshold, *alert_class;

const struct poptOption tk_classify_options[] = {
    {"labels", 0, POPT_ARG_STRING, &labels, 0, "class names in output order, or a file with one a line",
     "A,B,..."},
    {"input-range", 0, POPT_ARG_STRING, &input_range, 0, "the input values for black and white", "LOW,HIGH"},
    {"fit", 0, POPT_ARG_STRING, &fit, 0, "for images of another shape", "crop|squash|pad"},
    {"stretch", 0, POPT_ARG_STRING, &stretch, 0, "stretch each image to its own range", "yes|no"},
    {"threshold", 0, POPT_ARG_STRING, &threshold, 0, "the least score that raises an alert, or none",
     "SCORE"},
    {"alert-class", 0, POPT_ARG_STRING, &alert_class, 0, "the class that raises it (elephant)", "NAME"},
    POPT_TABLEEND,
};

static bool take_labels(tk_pool *pool, tk_notes *notes, tk_error *error)
{
    bool is_file = !strchr(labels, ',') || access(labels, F_OK) == 0;
    char *rest = is_file ? tk_file_read_text(pool, labels, MAX_LABEL_FILE_BYTES, error)
                         : tk_pool_printf(pool, "%s", labels);
    if (!rest)
        return false;
    rest = tk_text_trim(rest);
    const char *separators = strpbrk(rest, "\r\n") ? "\r\n" : ",", **names = NULL;
    int count = 0;
    for (char *name; (name = strsep(&rest, separators));)
        if (*(name = tk_text_trim(name)))
            *TK_APPEND(pool, names, count) = name;
    if (count != notes->label_count)
        return tk_fail(error, "--labels gives %d names, but the model has %d classes", count,
                       notes->label_count);
    notes->labels = names;
    return true;
}

static bool take_range(tk_notes *notes, tk_error *error)
{
    char *middle, *end;
    notes->input_low = strtof(input_range, &middle);
    const char *second = middle + (*middle == ',' || *middle == ':');
    notes->input_high = strtof(second, &end);
    if (middle == input_range || end == second || *end || !isfinite(notes->input_high - notes->input_low) ||
        notes->input_low == notes->input_high)
        return tk_fail(error, "--input-range needs two different numbers, such as 0,1 or -1,1 or 0,255");
    return true;
}

static bool take_preparation(tk_classifier *classifier, tk_error *error)
{
    tk_notes *notes = &classifier->notes;
    if (fit && !tk_fit_parse(fit, &notes->fit))
        return tk_fail(error, "--fit must be crop, squash or pad");
    if (stretch) {
        notes->stretch = strcasecmp(stretch, "yes") == 0;
        classifier->stretch_deep = false;
        if (!notes->stretch && strcasecmp(stretch, "no") != 0)
            return tk_fail(error, "--stretch must be yes or no");
    }
    classifier->preparation.fit = notes->fit;
    classifier->preparation.stretch = notes->stretch;
    return !input_range || take_range(notes, error);
}

static bool take_alert(tk_notes *notes, tk_error *error)
{
    if (alert_class || !notes->has_threshold) {
        int found = tk_notes_find_label(notes, alert_class ? alert_class : "elephant");
        if (found < 0 && alert_class)
            return tk_fail(error, "the model has no class \"%s\"", alert_class);
        notes->has_threshold &= found == notes->alert_class;
        notes->alert_class = found;
    }
    if (!threshold)
        return true;
    notes->has_threshold = strcasecmp(threshold, "none") != 0;
    if (!notes->has_threshold)
        return true;
    char *end;
    notes->threshold = strtof(threshold, &end);
    if (*end || !(notes->threshold > 0 && notes->threshold <= 1))
        return tk_fail(error, "--threshold must be above 0 and at most 1, or none");
    return notes->alert_class >= 0 || tk_fail(error, "--threshold needs --alert-class for this model");
}

const char *tk_classify_describe(tk_pool *pool, const tk_classifier *classifier)
{
    const tk_preparation *p = &classifier->preparation;
    const char *range = p->stretch                 ? "stretched"
                        : classifier->stretch_deep ? "stretched only if 16-bit grey"
                                                   : "not stretched";
    return tk_pool_printf(pool, "%s to %dx%d %s, %s, input range %.4g to %.4g", tk_fit_name(p->fit), p->width,
                          p->height, p->channels == 1 ? "grey" : "RGB", range, classifier->notes.input_low,
                          classifier->notes.input_high);
}

bool tk_classify_has_labels(const tk_classifier *classifier)
{
    return labels || tk_model_graph(classifier->runner)->notes.label_count;
}

bool tk_classify_start(tk_pool *pool, const tk_model *runner, tk_classifier *classifier, tk_error *error)
{
    return tk_classifier_init(pool, classifier, runner, error) &&
           tk_classify_take_options(pool, classifier, error);
}

bool tk_classify_take_options(tk_pool *pool, tk_classifier *classifier, tk_error *error)
{
    if (labels && !take_labels(pool, &classifier->notes, error))
        return false;
    if (!take_preparation(classifier, error) || !take_alert(&classifier->notes, error))
        return tk_blame_usage();
    bool stored = classifier->notes.has_preparation;
    if (!stored || input_range || fit || stretch)
        fprintf(stderr, "Preparation: %s%s\n", tk_classify_describe(pool, classifier),
                stored ? "" : " (the model does not say; see --fit, --stretch and --input-range)");
    return true;
}

bool tk_images_find(tk_pool *pool, const char *const *paths, tk_paths *images, tk_error *error)
{
    while (*paths && tk_image_find(pool, *paths, images, error))
        paths++;
    return !*paths;
}
