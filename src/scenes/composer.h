/* Training scenes: the data's own subjects and rendered ones, on the data's own backgrounds and rendered
 * ones. The class is chosen apart from all else, so only the subject can tell it. */
#pragma once

#include "scenes/subjects.h"

typedef struct {
    const tk_corpus *corpus;
    tk_cutouts cutouts;     /* its backgrounds include the frames labelled empty */
    tk_subject_spec *specs; /* by class */
    int empty_class;
} tk_composer;

/* Needs grey pictures. Fails if a class has neither cut-outs nor a rendered body. */
bool tk_composer_init(tk_pool *pool, tk_composer *composer, const tk_corpus *corpus, tk_error *error);

/* Paints a scene with the renderer, which has the corpus's shape, in the range 0..1. Returns its class.
 * The scene may take its texture or background from the sample, whatever its class. */
int tk_composer_draw(const tk_composer *composer, tk_renderer *renderer, int sample, tk_random random,
                     tk_boxes *boxes);

/* Shrinks the picture on the renderer's canvas, and its boxes, into a wider view: its subjects at a
 * distance. */
void tk_composer_recede(const tk_composer *composer, tk_renderer *renderer, int sample, tk_random random,
                        tk_boxes *boxes);
