/* A plan as C. */
#pragma once

#include "compiler/emit/files.h"
#include "compiler/emit/target.h"
#include "compiler/plan/layout.h"

typedef struct {
    const tk_target *target;
    const char *name;          /* a C identifier, which starts every public name */
    size_t max_ram, max_flash; /* 0: no limit */
    bool caller_arena;         /* the program gives the arena, with NAME_use_arena() */
} tk_compile_options;

/* More than any generated code was seen to need at -O1 and above. */
enum { TK_STACK_BYTES = 384 };

typedef struct {
    const tk_plan *plan;
    tk_compile_options options;
    tk_code *codes; /* by step */
    tk_layout layout;
    size_t ram_bytes;               /* the arena, the state and TK_STACK_BYTES */
    size_t data_bytes, flash_bytes; /* the constants exactly, and with an estimate of the code */
} tk_program;

/* Plans the graph, which must outlive the pool, and chooses kernels and stages. With a limit on RAM it takes
 * the fastest plan that fits; without, it gives up a little speed for much RAM. */
bool tk_program_choose(tk_pool *pool, const tk_graph *graph, const tk_compile_options *options,
                       tk_program *program, tk_error *error);

/* Adds NAME.h, NAME.c, and the two files that NAME.c includes. */
void tk_program_files(const tk_program *program, tk_files *files);

/* Adds a file of src/compiler/kernels once, after those that it includes. `added` starts at 0. */
void tk_add_kernel_file(tk_text *text, const char *name, uint64_t *added);

/* The text of NAME.h. */
void tk_program_header(const tk_program *program, tk_text *text);
/* NAME in capitals. */
const char *tk_program_macro_prefix(tk_pool *pool, const tk_program *program);

bool tk_program_check_name(const char *name, tk_error *error);

/* Step k is the function TK_STEP_FUNCTION followed by k, and the arena is TK_ARENA_SYMBOL. */
#define TK_STEP_FUNCTION "step"
#define TK_ARENA_SYMBOL "arena"
