#include "data/names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static int *find_slot(const tk_names *set, const char *name)
{
    uint32_t hash = 2166136261u; /* FNV-1a */
    for (const char *c = name; *c; c++)
        hash = (hash ^ (uint32_t)tolower((unsigned char)*c)) * 16777619u;
    for (;; hash++) {
        int *slot = &set->slots[hash % (uint32_t)set->slot_count];
        if (!*slot || (set->any_case ? strcasecmp : strcmp)(set->names[*slot - 1], name) == 0)
            return slot;
    }
}

int tk_names_number(tk_pool *pool, tk_names *set, const char *name)
{
    if (2 * set->count >= set->slot_count) {
        set->slot_count = 4 * set->count + 61;
        set->slots = TK_NEW(pool, int, set->slot_count);
        for (int i = 0; i < set->count; i++)
            *find_slot(set, set->names[i]) = i + 1;
    }
    int *slot = find_slot(set, name);
    if (!*slot) {
        *TK_APPEND(pool, set->names, set->count) = name;
        *slot = set->count;
    }
    return *slot - 1;
}
