/* Finding pictures that are all but the same. */
#pragma once

#include "base/pool.h"
#include "common/prepare.h"

enum { TK_FINGERPRINT_WIDTH = 16, TK_FINGERPRINT_HEIGHT = 12 };

typedef struct {
    uint8_t pixels[TK_FINGERPRINT_WIDTH * TK_FINGERPRINT_HEIGHT];
} tk_fingerprint;

tk_fingerprint tk_fingerprint_make(const tk_frame *frame);

/* Sets groups[i] to the lowest number among the pictures that a chain of near-duplicates links to picture i.
 * Each picture is compared only with its neighbours in several orders, so the time grows as n log n. */
void tk_group_alike(const tk_fingerprint *fingerprints, int count, int *groups);

/* A hash that continues from `hash`. Not for secrets. */
uint64_t tk_hash_bytes(uint64_t hash, const void *data, size_t size);
