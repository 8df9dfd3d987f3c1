/* What the cycle models need to know about a Thumb-2 instruction. */
#pragma once

#include <capstone/capstone.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TK_INSN_OTHER,
    TK_INSN_ALU,
    TK_INSN_QUICK, /* an add, move or shift that the Cortex-M7 can finish a stage early */
    TK_INSN_SIMD,  /* also extends, saturations and bit fields */
    TK_INSN_MULTIPLY,
    TK_INSN_LOAD,
    TK_INSN_STORE,
    TK_INSN_MULTIPLE, /* loads or stores several words */
    TK_INSN_IT,
    TK_INSN_FLOAT,
} tk_insn_kind;

/* The Cortex-M7 has one of each for a cycle's two instructions. The last two are the even and odd words of
 * RAM. */
enum { TK_USES_MULTIPLIER = 1, TK_USES_SHIFTER = 2, TK_USES_FPU = 4, TK_USES_BRANCH = 8, TK_USES_BANK = 16 };

/* Register masks: r0 to r15, the flags, and s0 to s31 from bit 32. */
enum { TK_MASK_SP = 1 << 13, TK_MASK_PC = 1 << 15, TK_MASK_FLAGS = 1 << 16 };

typedef struct {
    tk_insn_kind kind;
    uint64_t reads[4]; /* by Cortex-M7 stage: addresses and shifted operands, operands, accumulators, stored
                          data */
    uint64_t writes, written_base;
    bool conditional;
    uint8_t bytes;
    uint8_t words;     /* of memory that it touches */
    uint8_t free_bits; /* the low address bits that a byte or halfword access may have set */
    uint8_t m4_cycles;
    uint8_t refill; /* Cortex-M4 cycles to refill the pipeline when it branches; 0 if it cannot */
    uint8_t units;
    uint8_t latency;      /* on the Cortex-M7 */
    uint8_t cycles_alone; /* on the Cortex-M7, if nothing can issue beside it */
} tk_insn;

tk_insn tk_insn_decode(csh disassembler, const cs_insn *decoded);
