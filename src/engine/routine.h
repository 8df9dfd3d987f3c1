/* A step made ready to run, and the kernel sets that make them. */
#pragma once

#include "compiler/plan/plan.h"

/* Kernels may read, but never use, this many bytes past the end of an input. */
enum { TK_READ_SLACK = 256 };

/* A routine makes the whole output of its step in one call, without rings. */
typedef struct {
    void (*run)(const void *layer, const tk_call *call);
    const void *layer;
    size_t scratch_bytes;
} tk_routine;

/* As a set's `prepare`. Unless it fuses multiply-adds, every one gives the same bits. */
typedef tk_routine tk_float_preparer(tk_pool *pool, const tk_step *step, bool fuses);
tk_float_preparer tk_floats_avx512, tk_floats_avx2, tk_floats_128;

typedef struct {
    const char *name;
    /* Packs what the step needs into the pool. `run` is NULL for a step that it leaves to the plain kernel.
     */
    tk_routine (*prepare)(tk_pool *pool, const tk_step *step);
    tk_float_preparer *prepare_floats;
} tk_kernel_set;

extern const tk_kernel_set tk_kernels_avx512_vnni, tk_kernels_avx2, tk_kernels_neon_dot, tk_kernels_neon;

/* The set that $TUSKER_KERNELS names, or else the fastest that this processor runs. */
const tk_kernel_set *tk_kernel_set_choose(tk_error *error);

tk_routine tk_routine_prepare(const tk_kernel_set *set, tk_pool *pool, const tk_step *step, bool fuses);
