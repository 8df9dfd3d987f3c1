/* What `tusker listen` says about its models and about a picture. */
#pragma once

#include "eval/classifier.h"

#include <jansson.h>

typedef struct {
    const char *name;
    tk_classifier classifier;
    tk_classifier_memory memory;
} tk_served_model;

json_t *tk_answer_models(const tk_served_model *models, int count);

/* `file` is an image file's bytes. NULL if it cannot be used. */
json_t *tk_answer_picture(const tk_served_model *model, const void *file, size_t size, tk_error *error);

/* The last picture as the model saw it. */
json_t *tk_answer_prepared(const tk_served_model *model);
