#include "data/names.h"

#include "data/near_duplicates.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static int *find_slot(const tk_names *set, const char *key)
{
    for (uint64_t hash = tk_hash_bytes(0, key, strlen(key));; hash++) {
        int *slot = &set->slots[hash % (uint64_t)set->slot_count];
        if (!*slot || strcmp(set->keys[*slot - 1], key) == 0)
            return slot;
    }
}

int tk_names_number(tk_pool *pool, tk_names *set, const char *name)
{
    if (2 * set->count >= set->slot_count) {
        set->slot_count = 4 * set->count + 61;
        set->slots = TK_NEW(pool, int, set->slot_count);
        for (int i = 0; i < set->count; i++)
            *find_slot(set, set->keys[i]) = i + 1;
    }
    char *folded = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)name); /* NULL unless UTF-8 */
    char *stop = folded ? strrchr(folded, '.') : NULL;
    if (stop && !stop[1])
        *stop = 0;
    const char *key = folded ? folded : name;
    int *slot = find_slot(set, key);
    if (!*slot) {
        *TK_APPEND(pool, set->keys, set->key_count) = tk_pool_printf(pool, "%s", key);
        *TK_APPEND(pool, set->names, set->count) = name;
        *slot = set->count;
    }
    free(folded);
    return *slot - 1;
}
