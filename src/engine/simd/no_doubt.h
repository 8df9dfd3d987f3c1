/* For outputs that are never estimated. */
#pragma once

typedef bool doubt;

INLINE doubt join_doubts(doubt a, doubt b)
{
    return a || b;
}

INLINE bool is_doubtful(doubt found)
{
    return found;
}
