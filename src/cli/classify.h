/* What the commands that classify images share. */
#pragma once

#include "cli/command.h"
#include "eval/classifier.h"

/* --labels, --input-range, --fit, --stretch, --threshold and --alert-class. */
extern const struct poptOption tk_classify_options[];

#define TK_CLASSIFY_OPTIONS TK_OPTIONS_FROM(tk_classify_options, "Instead of what the model says:")

/* Sets the classifier up with those options and, if the model holds no preparation or an option changes it,
 * says on standard error which was taken. */
bool tk_classify_start(tk_pool *pool, const tk_model *runner, tk_classifier *classifier, tk_error *error);
/* The same for one that is set up already. */
bool tk_classify_take_options(tk_pool *pool, tk_classifier *classifier, tk_error *error);

/* tk_image_find() for each of the paths, which end with NULL. */
bool tk_images_find(tk_pool *pool, const char *const *paths, tk_paths *images, tk_error *error);
/* Whether the model or --labels names the classes. */
bool tk_classify_has_labels(const tk_classifier *classifier);

const char *tk_classify_describe(tk_pool *pool, const tk_classifier *classifier);
