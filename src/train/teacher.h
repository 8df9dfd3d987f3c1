/* A model whose answers another learns from. */
#pragma once

#include "data/corpus.h"

typedef struct tk_teacher tk_teacher;

/* `paths` is a run's folder or a model file, which must know the corpus's classes; or several with commas
 * between them, whose answers are averaged. */
tk_teacher *tk_teacher_open(tk_pool *pool, const char *paths, const tk_corpus *corpus, int workers,
                            tk_error *error);

/* The probabilities of the corpus's classes for `count` images like the loader's. */
void tk_teacher_advise(const tk_teacher *teacher, int worker, const float *images, int count,
                       float *soft_targets);
