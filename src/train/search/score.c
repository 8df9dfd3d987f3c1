#include "train/search/score.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { TIME, RAM, FLASH, FIRST_QUALITY };

/* He gives 7 to each animal and to people, and 4 to nature, which makes 50 in all. Other classes share 50
 * alike. */
static void share_among_classes(tk_score_weights *weights, const char *const *classes)
{
    double total = 0;
    for (int c = 0; c < weights->class_count; c++)
        total += weights->classes[c] =
            strcasecmp(classes[c], "empty") == 0 || strcasecmp(classes[c], "nature") == 0 ? 4 : 7;
    for (int c = 0; c < weights->class_count; c++)
        weights->classes[c] *= 25 / total;
}

static double *weight_named(tk_score_weights *weights, const char *const *classes, const char *name)
{
    if (strcasecmp(name, "time") == 0)
        return &weights->time;
    if (strcasecmp(name, "ram") == 0)
        return &weights->ram;
    if (strcasecmp(name, "flash") == 0)
        return &weights->flash;
    int c = tk_word_find(name, classes, weights->class_count);
    return c < 0 ? NULL : &weights->classes[c];
}

bool tk_score_weights_parse(tk_pool *pool, const char *text, const char *const *classes, int class_count,
                            tk_score_weights *weights, tk_error *error)
{
    *weights = (tk_score_weights){30, 15, 5, TK_NEW(pool, double, class_count), class_count};
    share_among_classes(weights, classes);
    for (char *rest = text ? tk_pool_printf(pool, "%s", text) : NULL; rest;) {
        char *value = strsep(&rest, ","), *name = strsep(&value, "="), *end = NULL;
        double *weight = weight_named(weights, classes, name + strspn(name, " "));
        if (!weight)
            return tk_fail(error, "--weights: \"%s\" is not time, ram, flash or a class", name);
        if (!value || !((*weight = strtod(value, &end)) >= 0 && *weight < 1e9) || end == value || *end)
            return tk_fail(error, "--weights: %s needs a number that is not negative, as in %s=10", name,
                           name);
    }
    double total = weights->time + weights->ram + weights->flash;
    for (int c = 0; c < class_count; c++)
        total += 2 * weights->classes[c];
    if (total == 0)
        return tk_fail(error, "--weights: all are zero");
    weights->time *= 100 / total;
    weights->ram *= 100 / total;
    weights->flash *= 100 / total;
    for (int c = 0; c < class_count; c++)
        weights->classes[c] *= 100 / total;
    return true;
}

/* More is better. */
static double measure(const tk_trial *trial, int which)
{
    switch (which) {
    case TIME: return -(double)trial->cost.cycles;
    case RAM: return -(double)trial->cost.ram_bytes;
    case FLASH: return -(double)trial->cost.flash_bytes;
    default: return trial->quality[which - FIRST_QUALITY];
    }
}

void tk_score_trials(const tk_score_weights *weights, tk_trial *trials, int count)
{
    for (int i = 0; i < count; i++)
        trials[i].score = 0;
    for (int which = 0; which < FIRST_QUALITY + 2 * weights->class_count; which++) {
        double weight = which < FIRST_QUALITY ? (double[]){weights->time, weights->ram, weights->flash}[which]
                                              : weights->classes[(which - FIRST_QUALITY) / 2];
        double worst = INFINITY, best = -INFINITY;
        for (int i = 0; i < count; i++) {
            worst = fmin(worst, measure(&trials[i], which));
            best = fmax(best, measure(&trials[i], which));
        }
        for (int i = 0; i < count; i++)
            trials[i].score +=
                weight * (best > worst ? (measure(&trials[i], which) - worst) / (best - worst) : 1);
    }
}
