#include "data/split.h"

#include "base/numbers.h"
#include "base/random.h"

#include <stdio.h>

typedef struct {
    const tk_dataset *dataset;
    int *first, *next;         /* the samples of each group, as lists that end with -1 */
    int *total, *held, *extra; /* by class; `extra` is zero between calls */
    bool *held_out;
    float share;
} splitter;

static void hold(splitter *s, int sample)
{
    s->held_out[sample] = true;
    s->held[s->dataset->samples[sample].label]++;
}

/* How much nearer to the wanted shares holding out a group would bring the split. */
static double gain_of(splitter *s, int group)
{
    for (int i = s->first[group]; i >= 0; i = s->next[i])
        s->extra[s->dataset->samples[i].label]++;
    double gain = 0;
    for (int i = s->first[group]; i >= 0; i = s->next[i]) {
        int label = s->dataset->samples[i].label, extra = s->extra[label];
        double before = (double)s->held[label] / s->total[label] - s->share;
        double after = before + (double)extra / s->total[label];
        gain += s->held[label] + extra < s->total[label] ? fabs(before) - fabs(after) : -INFINITY;
        s->extra[label] = 0;
    }
    return gain;
}

static void hold_group(splitter *s, int group)
{
    for (int i = s->first[group]; i >= 0; i = s->next[i])
        hold(s, i);
}

/* For a class whose groups are all too large: the least bad one, or else the end of its only one. */
static void hold_some_of(splitter *s, const int *groups, int label, bool *tried)
{
    int best = -1, count = s->dataset->count;
    double best_gain = -0.5;
    for (int i = 0; i < count; i++) {
        if (groups[i] < 0 || s->dataset->samples[i].label != label || tried[groups[i]])
            continue;
        tried[groups[i]] = true;
        double gain = gain_of(s, groups[i]);
        if (gain > best_gain)
            best = groups[i], best_gain = gain;
    }
    if (best >= 0) {
        hold_group(s, best);
        return;
    }
    fprintf(stderr,
            "warning: \"%s\" has too few separate recordings to hold one out; its last frames stand in, "
            "so its validation score flatters\n",
            s->dataset->classes[label]);
    int wanted = TK_CLAMP((int)lroundf(s->share * (float)s->total[label]), 1, s->total[label] - 1);
    for (int i = count - 1; i >= 0 && s->held[label] < wanted; i--)
        if (groups[i] >= 0 && s->dataset->samples[i].label == label)
            hold(s, i);
}

void tk_split_choose(const tk_dataset *dataset, const int *groups, float share, uint64_t seed, bool *held_out)
{
    tk_pool pool = {0};
    int count = dataset->count, classes = dataset->class_count;
    splitter s = {dataset,
                  TK_NEW(&pool, int, count),
                  TK_NEW(&pool, int, count),
                  TK_NEW(&pool, int, classes),
                  TK_NEW(&pool, int, classes),
                  TK_NEW(&pool, int, classes),
                  held_out,
                  share};
    int *order = TK_NEW(&pool, int, count);
    tk_random random = tk_random_stream(seed, 0);
    for (int i = 0; i < count; i++) {
        int j = tk_random_below(&random, i + 1);
        order[i] = order[j];
        order[j] = i;
        s.first[i] = -1;
    }
    for (int i = 0; i < count; i++) {
        if (groups[i] < 0)
            continue;
        s.next[i] = s.first[groups[i]];
        s.first[groups[i]] = i;
        s.total[dataset->samples[i].label]++;
    }
    for (int i = 0; i < count; i++)
        if (gain_of(&s, order[i]) > 0)
            hold_group(&s, order[i]);
    bool *tried = TK_NEW(&pool, bool, count);
    for (int label = 0; label < classes; label++)
        if (s.held[label] == 0 && s.total[label] > 1)
            hold_some_of(&s, groups, label, tried);
    tk_pool_free(&pool);
}
