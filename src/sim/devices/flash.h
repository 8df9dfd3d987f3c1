/* NOR flash: words are written once between erasures, and a power cut leaves an operation half done. */
#pragma once

#include "node/board.h"
#include "sim/devices/bench.h"

typedef struct {
    tk_bench *bench;
    uint8_t *bytes;
    const tk_area *areas;
    uint32_t word_us, erase_us_per_kib;
    bool worn_out;         /* writes do not take */
    int64_t cut_countdown; /* the power fails in the word or erasure that brings this to 0 */
    uint32_t erasures[TK_AREA_COUNT];
} tk_flash_model;

/* Each adds its time to *us, and gives false if the power failed. */
bool tk_flash_model_write(tk_flash_model *flash, uint64_t *us, uint32_t offset, const void *words,
                          size_t bytes);
bool tk_flash_model_erase(tk_flash_model *flash, uint64_t *us, uint32_t offset, size_t bytes);
