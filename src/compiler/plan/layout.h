/* When each step runs and where each buffer lies. */
#pragma once

#include "compiler/plan/plan.h"

/* Steps that run together. One step makes its whole output at once. Several take turns, a row at a time, and
 * the buffers between them keep only the rows that are still needed. */
typedef struct {
    int first, count;
    int turn_count;
    const uint8_t *turns; /* for each turn, its step counted from `first`; NULL for one step */
    size_t scratch_offset;
} tk_stage;

typedef struct {
    size_t offset, bytes;
    int32_t ring; /* see tk_call */
} tk_placement;

enum { TK_LONGEST_STAGE = 16 };

typedef struct {
    int stage_count;
    tk_stage *stages;
    tk_placement *places; /* by buffer; constants and state have none */
    size_t bytes;
} tk_layout;

/* How a kernel goes through the rows of one call, which says how far its output may lie over its input. */
typedef enum {
    TK_ANY_ORDER,
    TK_ROWS_IN_ORDER,        /* it has done with the input of a row before it writes past that row's turn */
    TK_READS_BEFORE_WRITING, /* in order, and it has done with a pixel's input before it writes that pixel */
} tk_access_order;

/* What a step's kernel asks of its caller. */
typedef struct {
    size_t scratch_bytes;
    int rows_at_once;
    tk_access_order order;
} tk_needs;

/* Works out the turns of steps `first` to `first + count - 1`, and sets rings[k] to the rows that the output
 * of the k-th must keep (0: all). False if they cannot take turns. `last_readers` is by buffer. */
bool tk_stage_schedule(tk_pool *pool, const tk_plan *plan, const int *last_readers, const tk_needs *needs,
                       tk_stage *stage, int32_t *rings);

/* A stage's last output may overwrite an input that nothing later reads, if it starts `lead` bytes before. */
typedef struct {
    int buffer; /* the input, or TK_NO_BUFFER */
    size_t lead, saved_bytes;
} tk_overlap;

/* For a stage that has been scheduled. */
tk_overlap tk_stage_overlap(const tk_plan *plan, const int *last_readers, const tk_needs *needs,
                            const tk_stage *stage);

/* For each buffer, the last step that reads it; step_count for the output and variables, and -1 if none does.
 */
int *tk_plan_last_readers(tk_pool *pool, const tk_plan *plan);

/* Places buffers and each step's scratch memory in one arena, at multiples of `alignment`. `stage_sizes`
 * gives the steps in each stage, in order; NULL runs one at a time. The input may be overwritten once it has
 * been read. */
tk_layout tk_plan_lay_out(tk_pool *pool, const tk_plan *plan, const int *stage_sizes, const tk_needs *needs,
                          size_t alignment);
