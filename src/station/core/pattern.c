#include "station/core/pattern.h"

#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_TERMS = 5000 };

/* regcomp() writes out what + and {m,n} repeat, so repeats of repeats multiply. This errs on the large side.
 */
static double count_terms(const char *pattern)
{
    double terms = 0, copies = 1;
    for (const char *c = pattern; *c; c++) {
        double times = *c == '+' ? 2 : 1;
        for (char *end = (char *)c; *c == '{' && (end == c || *end == ',');)
            times = fmax(times, (double)strtol(end + 1, &end, 10) + 1);
        if (c > pattern && strchr(")+*?}", c[-1]))
            copies *= times;
        terms += times;
    }
    return terms * copies;
}

bool tk_pattern_check(const char *pattern, tk_error *error)
{
    regex_t expression;
    if (count_terms(pattern) > MOST_TERMS)
        return tk_fail(error, "with its repeats written out, it has more than %d terms", MOST_TERMS);
    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return tk_fail(error, "it is not an extended regular expression");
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
