/* Cycle models of two cores, fed with the instructions that ran.
 *
 * Cortex-M4: the timings of its Technical Reference Manual, with no wait states. Cortex-M7: in-order dual
 * issue, flash behind 16 KiB caches that start cold, and RAM without wait states, like DTCM. Left out: fetch
 * bandwidth, store buffers, prefetching, interrupts and bus contention. */
#pragma once

#include "compiler/profile/instruction.h"

/* A run of instructions that is entered at the top and ends at a branch. */
typedef struct {
    uint32_t address, bytes;
    int count;
    uint32_t words, conditional_words; /* of memory that it touches */
    uint32_t confidence, target;       /* of the Cortex-M7's branch prediction */
    const tk_insn *instructions;
} tk_basic_block;

typedef struct {
    uint32_t seed, lines[512];
} tk_cache;

typedef struct {
    bool is_m7;
    uint64_t cycles;
    const tk_insn *previous; /* Cortex-M4 */
    uint64_t misses, ready[64], loaded;
    uint32_t issued, units; /* in the current cycle */
    tk_cache code, data;
} tk_timing;

tk_timing tk_timing_start(bool is_m7);
uint64_t tk_timing_cycles(const tk_timing *timing);

void tk_timing_read_flash(tk_timing *timing, uint32_t address);

/* `accesses` are the words that the block touched. `next` is where the core went on, and `next_straddles`
 * says that a 32-bit instruction lies across a word boundary there. */
void tk_timing_retire(tk_timing *timing, tk_basic_block *block, const uint32_t *accesses,
                      uint32_t access_count, uint32_t next, bool next_straddles);
