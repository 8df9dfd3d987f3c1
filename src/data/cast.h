/* Who stands where in a scene. */
#pragma once

#include "data/cutouts.h"
#include "data/scene.h"
#include "data/stage.h"

typedef struct {
    tk_subject subject;            /* rendered bodies; TK_SUBJECT_NONE for cut-outs only */
    const tk_cutout_list *cutouts; /* may be NULL */
    bool plain;                    /* in full view and warm, rather than as hard as training wants */
    float seconds;
    bool whole; /* never so close that only a part is in view */
} tk_cast;

/* Puts one subject or a group of them on the stage. Returns whether it can bear being partly hidden. */
bool tk_cast_place(tk_stage *stage, const tk_cast *cast);
