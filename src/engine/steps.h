/* A model's steps one by one, for timing or watching them. */
#pragma once

#include "compiler/plan/plan.h"

const tk_plan *tk_model_plan(const tk_model *model);

/* Runs on whatever the workspace holds. A NULL state is the model's own. */
void tk_model_run_step(const tk_model *model, int index, void *workspace, void *state);

int8_t *tk_model_address(const tk_model *model, int buffer, void *workspace);
