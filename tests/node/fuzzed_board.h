/* A board on which everything that arrives comes from a fuzzer's input, and then silence. */
#pragma once

#include "node/board.h"

#include <assert.h>

typedef struct {
    tk_board board;
    const uint8_t *data;
    size_t size;
    uint64_t now_us, fed_us; /* when the watchdog was */
    uint8_t reply_crc;       /* of a Modem-E reply so far */
    bool busy;
    _Alignas(4) uint8_t flash[0x9000];
} fuzzed_board;

void fuzzed_board_open(fuzzed_board *fuzzed, const uint8_t *data, size_t size);

/* 0 once the input is used up. */
uint8_t fuzzed_byte(fuzzed_board *fuzzed);
