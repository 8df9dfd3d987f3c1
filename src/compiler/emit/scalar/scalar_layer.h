/* What the generators of all the scalar kernels use. Their estimates of cycles are counts of instructions. */
#pragma once

#include "compiler/emit/target.h"
#include "compiler/kernels/scalar_layout.h"
#include "compiler/plan/step.h"

typedef struct {
    tk_step step; /* in which channels that never change have no weights */
    tk_code *code;
    bool is_thumb;
    int depth;        /* weights for each channel */
    int method;       /* of rescaling */
    int pieces;       /* into which Thumb-1 cuts a multiplier; 0 to rescale in C */
    uint32_t *biases; /* for sums of inputs that still have their zero point */
} tk_scalar_generator;

/* False if a sum may need more than 29 bits. */
bool tk_scalar_start(const tk_target *target, const tk_step *step, tk_code *code, tk_scalar_generator *g);

/* Defines a function whose body is `call`, unless another layer has defined one of that name. */
const char *tk_scalar_define_function(tk_code *code, const char *name, const char *parameters,
                                      const char *call);
/* The initialiser of a tk_scalar_layer. */
const char *tk_scalar_common(const tk_scalar_generator *g);

/* To rescale and store one output. */
double tk_scalar_store_cycles(const tk_scalar_generator *g);
/* The code that does so in C. */
size_t tk_scalar_store_bytes(const tk_scalar_generator *g);
