/* The processors that models are compiled for. */
#pragma once

#include "compiler/emit/code.h"

/* What a kernel should give up speed for. */
typedef struct {
    bool saves_ram, saves_flash;
    bool spends_ram; /* the opposite: any that is within the limit is free */
} tk_savings;

/* Of the caches of a core that has `dual_issue`. */
enum { TK_USABLE_CACHE_BYTES = 12 << 10 };
static const double TK_CYCLES_PER_MISSED_BYTE = 0.25;

typedef struct tk_target tk_target;

/* Fills `code` and returns true if it has a kernel for the step. Else leaves it untouched. */
typedef bool tk_offer(const tk_target *target, const tk_step *step, tk_savings savings, tk_code *code);

struct tk_target {
    const char *name;
    tk_offer *offer; /* of kernels faster than the plain ones; may be NULL */
    /* Of kernels that may be faster still, for much more flash or RAM; NULL, or a list that ends with it. */
    tk_offer *const *large_offers;
    const char *toolchain; /* the compiler and its flags for `tusker profile`; NULL if that cannot run it */
    int default_mhz;
    bool dual_issue;        /* and flash behind 16 KiB caches, as on the Cortex-M7 */
    bool has_few_registers; /* eight that most instructions can use */
    bool is_riscv;
    bool counts_instructions; /* there is no cycle model, so each counts as one */
};

/* NULL, with a message that lists them, if there is no such target. */
const tk_target *tk_target_find(const char *name, tk_error *error);
