/* Step i runs forward at time i and backward at time 2 * count - 1 - i. A buffer takes the lowest place that
 * is free for its lifetime, so a gradient mostly lands on an output that was just read and is still in the
 * cache. */
#include "train/cpu/step.h"

#include <stdlib.h>

typedef struct {
    size_t *place, size;
    int born, dies;
} buffer;

static int by_birth(const void *a, const void *b)
{
    const buffer *first = a, *second = b;
    return first->born != second->born ? first->born - second->born : first->place < second->place ? -1 : 1;
}

static int list_buffers(tk_cpu_step *steps, int count, buffer *buffers)
{
    int listed = 0, end = 2 * count - 1;
    for (int i = 0; i < count; i++) {
        tk_cpu_step *step = &steps[i];
        if (i > 0 && !step->kind)
            continue;
        int last_reader = i, dies = step->rereads_output ? end - i : i;
        for (int j = i + 1; j < count; j++)
            if (steps[j].kind && (steps[j].inputs[0] == step || steps[j].inputs[1] == step)) {
                last_reader = j;
                dies = TK_MAX(dies, steps[j].kind->rereads_input ? end - j : j);
            }
        size_t size = (size_t)step->channels * step->stride;
        buffers[listed++] = (buffer){&step->output, size, i, dies};
        if (step->has_raw)
            buffers[listed++] = (buffer){&step->raw, size, i, end - i};
        if (i > 0)
            buffers[listed++] = (buffer){&step->gradient, size, end - last_reader, end - i};
    }
    return listed;
}

size_t tk_cpu_steps_place(tk_cpu_step *steps, int count)
{
    tk_pool pool = {0};
    buffer *buffers = TK_NEW(&pool, buffer, 3 * count), *live = TK_NEW(&pool, buffer, 3 * count);
    int listed = list_buffers(steps, count, buffers), live_count = 0;
    qsort(buffers, (size_t)listed, sizeof *buffers, by_birth);
    size_t arena = 0;
    for (const buffer *next = buffers; next < buffers + listed; next++) {
        int kept = 0, at = 0;
        for (int i = 0; i < live_count; i++)
            if (live[i].dies >= next->born)
                live[kept++] = live[i];
        size_t place = 0;
        for (; at < kept && *live[at].place < place + next->size; at++)
            place = *live[at].place + live[at].size;
        for (int i = kept; i > at; i--)
            live[i] = live[i - 1];
        live[at] = *next;
        live_count = kept + 1;
        *next->place = place;
        arena = TK_MAX(arena, place + next->size);
    }
    tk_pool_free(&pool);
    return arena;
}
