/* Who stands where in a scene. */
#pragma once

#include "scenes/cutouts.h"
#include "scenes/renderer.h"
#include "scenes/scene.h"

typedef struct {
    tk_subject subject;            /* rendered bodies; TK_SUBJECT_NONE for cut-outs only */
    const tk_cutout_list *cutouts; /* may be NULL */
    bool plain;                    /* in full view and warm, rather than as hard as training wants */
    float seconds;
    bool whole; /* never so close that only a part is in view */
} tk_subject_spec;

/* Puts one subject or a group of them in the scene. Returns whether it can bear being partly hidden. */
bool tk_subjects_place(tk_renderer *renderer, const tk_subject_spec *spec);
