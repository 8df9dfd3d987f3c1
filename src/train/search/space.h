/* What a search may try: training options and architecture parameters, each with a value, a list or a range.
 */
#pragma once

#include "train/options.h"

typedef struct {
    const char *name;
    bool is_option;
    const char **choices; /* NULL for a range */
    int choice_count;
    double low, high, step; /* step 0: any number between */
    bool logarithmic;
} tk_dimension;

typedef struct {
    tk_dimension *dimensions;
    int count;
} tk_space;

bool tk_space_parse(tk_pool *pool, const char *text, tk_space *space, tk_error *error);

/* `name` is a file, or else a built-in space. */
bool tk_space_read(tk_pool *pool, const char *name, tk_space *space, tk_error *error);

/* Gives a training option one value, in place of any that the file gave it. */
bool tk_space_fix(tk_pool *pool, tk_space *space, const char *name, const char *value, tk_error *error);

static inline bool tk_dimension_varies(const tk_dimension *dimension)
{
    return dimension->choice_count != 1;
}

/* The space in one spelling, without the options that do not change results. */
const char *tk_space_format(tk_pool *pool, const tk_space *space);

/* A value for each dimension. */
typedef const char **tk_point;

/* Different random points; fewer than *count if the space has no more. A longer list starts with the shorter.
 */
tk_point *tk_space_draw(tk_pool *pool, const tk_space *space, uint64_t seed, int *count);

/* The values that vary, as "F1=4 K=3x3". */
const char *tk_point_describe(tk_pool *pool, const tk_space *space, tk_point point);

bool tk_point_options(tk_pool *pool, const tk_space *space, tk_point point, tk_train_options *options,
                      tk_error *error);
