/* A data set's survey as text, as JSON and as a page. */
#pragma once

#include "data/augment.h"
#include "data/survey.h"

#include <jansson.h>
#include <stdio.h>

void tk_overview_print(const tk_survey *survey);
json_t *tk_overview_json(const tk_survey *survey);

/* A contact sheet of each class and, unless `augment` is NULL, of pictures as training would vary them. */
bool tk_overview_sheet(const tk_survey *survey, const tk_augment *augment, const char *path, tk_error *error);
