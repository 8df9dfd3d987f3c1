#include "station/core/pattern.h"

#include <regex.h>

bool tk_pattern_valid(const char *pattern)
{
    regex_t expression;
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    regfree(&expression);
    return true;
}

const char *tk_pattern_find(tk_pool *pool, const char *pattern, const char *text)
{
    regex_t expression;
    regmatch_t found[2];
    if (!pattern || regcomp(&expression, pattern, REG_EXTENDED) != 0)
        return NULL;
    bool matched = regexec(&expression, text, 2, found, 0) == 0;
    regfree(&expression);
    if (!matched)
        return NULL;
    return found[1].rm_so < 0
               ? ""
               : tk_pool_printf(pool, "%.*s", (int)(found[1].rm_eo - found[1].rm_so), text + found[1].rm_so);
}
