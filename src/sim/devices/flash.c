#include "sim/devices/flash.h"

#include <string.h>

static const tk_area *find_area(const tk_flash_model *flash, uint32_t offset, size_t bytes)
{
    for (const tk_area *area = flash->areas; area < flash->areas + TK_AREA_COUNT; area++)
        if (offset >= area->offset && offset + bytes <= area->offset + area->block_bytes * area->blocks)
            return area;
    return NULL;
}

bool tk_flash_model_write(tk_flash_model *flash, uint64_t *us, uint32_t offset, const void *words,
                          size_t bytes)
{
    if (offset % 4 || bytes % 4 || (uintptr_t)words % 4 || !find_area(flash, offset, bytes)) {
        tk_bench_violate(flash->bench, *us, "a flash write that is unaligned or outside the storage");
        return true;
    }
    for (size_t at = 0; at < bytes; at += 4, *us += flash->word_us) {
        uint32_t old, word;
        memcpy(&old, flash->bytes + offset + at, 4);
        memcpy(&word, (const uint8_t *)words + at, 4);
        if (old != UINT32_MAX)
            tk_bench_violate(flash->bench, *us, "a flash word written twice without an erasure");
        bool cut = --flash->cut_countdown == 0;
        word = old & (flash->worn_out ? UINT32_MAX
                      : cut           ? word | (uint32_t)tk_random_bits(&flash->bench->random)
                                      : word);
        memcpy(flash->bytes + offset + at, &word, 4);
        if (cut)
            return false;
    }
    return true;
}

bool tk_flash_model_erase(tk_flash_model *flash, uint64_t *us, uint32_t offset, size_t bytes)
{
    const tk_area *area = find_area(flash, offset, bytes);
    if (!area || bytes != area->block_bytes || (offset - area->offset) % bytes) {
        tk_bench_violate(flash->bench, *us, "a flash erasure that is not of one block");
        return true;
    }
    flash->erasures[area - flash->areas]++;
    *us += bytes / 1024 * flash->erase_us_per_kib;
    if (--flash->cut_countdown != 0) {
        memset(flash->bytes + offset, 0xff, bytes);
        return true;
    }
    float progress = tk_random_between(&flash->bench->random, 0, 1);
    for (size_t at = 0; at < bytes; at++)
        if (tk_random_chance(&flash->bench->random, progress * progress))
            flash->bytes[offset + at] |= (uint8_t)tk_random_bits(&flash->bench->random);
    return false;
}
