#pragma once

#define TK_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define TK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TK_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TK_CLAMP(value, low, high) TK_MIN(TK_MAX(value, low), high)
#define TK_CEIL_DIV(value, step) (((value) + (step)-1) / (step))
#define TK_ROUND_UP(value, step) (TK_CEIL_DIV(value, step) * (step))

/* -1, 0 or 1, as qsort() wants. */
#define TK_ORDER(a, b) (((a) > (b)) - ((a) < (b)))
