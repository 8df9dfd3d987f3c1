/* Who stands where in a training scene: anywhere, at any size, and often hard to see. */
#pragma once

#include "scenes/cutouts.h"
#include "scenes/renderer.h"
#include "scenes/scene.h"

typedef struct {
    tk_subject subject;              /* rendered bodies; TK_SUBJECT_NONE for cut-outs only */
    int label;                       /* of their boxes */
    const tk_cutout_list *cutouts;   /* of the class */
    const tk_cutout_list *elephants; /* lend their skin to every animal; may be NULL */
    bool whole;                      /* never so close that only a part is in view */
} tk_subject_spec;

/* Puts one subject or a group of them in the scene. Returns whether it can bear being partly hidden. */
bool tk_subjects_place(tk_renderer *renderer, const tk_subject_spec *spec);
