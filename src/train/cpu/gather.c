/* Operators whose every output is a fixed weighted sum of inputs: slices, joins, pads, transposes, reshapes,
 * resizing, sums and means. The backward pass is the same sum with the two sides exchanged. */
#include "graph/moves.h"
#include "train/cpu/step.h"

#include <stdlib.h>

/* `length` pixels of one channel go to another. */
typedef struct {
    int source; /* which input; backward, the step itself */
    int from_channel, from, to_channel, to, length;
    float weight;
    bool adds; /* an earlier run has written there */
} run;

/* All that one tensor receives, channel by channel. */
typedef struct {
    run *runs;
    int count;
    int *starts;    /* of each channel's runs */
    bool *has_gaps; /* some of the channel's pixels receive nothing */
} routes;

typedef struct {
    tk_pool *pool;
    const tk_cpu_step *step;
    routes forward;
} lister;

typedef struct {
    routes forward, *backward; /* one for each input */
} gather_plan;

/* Elements count as in the graph, channels last. */
static void add_term(lister *list, int source, size_t from, size_t to, float weight)
{
    size_t in = (size_t)list->step->inputs[source]->channels, out = (size_t)list->step->channels;
    if (weight != 0)
        *TK_APPEND(list->pool, list->forward.runs, list->forward.count) =
            (run){source, (int)(from % in), (int)(from / in), (int)(to % out), (int)(to / out), 1, weight};
}

static void list_moves(lister *list, const tk_graph *graph, const tk_layer *layer)
{
    tk_graph same = *graph; /* listing writes the shapes that the tensors have already */
    tk_moves moves = {0};
    tk_op_moves(list->pool, &same, layer->op, &moves, &(tk_error){""});
    for (const tk_move *move = moves.items; move < moves.items + moves.count; move++) {
        int source = 0;
        while (list->step->inputs[source]->tensor != move->input)
            source++;
        for (size_t i = 0; move->output == layer->own_tensor && i < tk_shape_elements(&move->dims); i++) {
            ptrdiff_t from = move->from, to = move->to, rest = (ptrdiff_t)i;
            for (int axis = move->dims.rank - 1; axis >= 0; rest /= move->dims.dims[axis--]) {
                from += rest % move->dims.dims[axis] * move->from_steps[axis];
                to += rest % move->dims.dims[axis] * move->to_steps[axis];
            }
            add_term(list, source, (size_t)from, (size_t)to, 1);
        }
    }
}

static void list_reduction(lister *list, const tk_graph *graph, const tk_layer *layer)
{
    const tk_shape *shape = &tk_op_input(graph, layer->op, 0)->shape;
    unsigned reduced = tk_op_reduced_axes(graph, layer->op);
    size_t count = tk_shape_elements(shape);
    for (size_t from = 0; from < count; from++) {
        size_t to = 0, step = 1, rest = from;
        for (int axis = shape->rank - 1; axis >= 0; rest /= (size_t)shape->dims[axis--])
            if (!(reduced >> axis & 1))
                to += rest % (size_t)shape->dims[axis] * step, step *= (size_t)shape->dims[axis];
        add_term(list, 0, from, to,
                 layer->op->kind == TK_OP_SUM ? 1 : (float)tk_layer_values(layer) / (float)count);
    }
}

static void list_resize(lister *list, const tk_graph *graph, const tk_layer *layer)
{
    const int32_t *in = tk_op_input(graph, layer->op, 0)->shape.dims,
                  *out = graph->tensors[layer->own_tensor].shape.dims;
    size_t channels = (size_t)in[3];
    for (int pixel = 0; pixel < layer->height * layer->width; pixel++) {
        int row = pixel / out[2];
        float y = tk_op_resize_position(layer->op, row % out[1], in[1], out[1]);
        float x = tk_op_resize_position(layer->op, pixel % out[2], in[2], out[2]);
        y = TK_CLAMP(y, 0, (float)(in[1] - 1)), x = TK_CLAMP(x, 0, (float)(in[2] - 1));
        for (int corner = 0; corner < 4; corner++) {
            int down = corner / 2, across = corner % 2;
            float weight = fabsf((float)!down - (y - floorf(y))) * fabsf((float)!across - (x - floorf(x)));
            size_t from = (size_t)(row / out[1] * in[1] + (int)y + down) * in[2] + (size_t)x + across;
            for (size_t c = 0; c < channels; c++)
                add_term(list, 0, from * channels + c, pixel * channels + c, weight);
        }
    }
}

static int by_destination(const void *left, const void *right)
{
    const run *a = left, *b = right;
    if (a->to_channel != b->to_channel)
        return a->to_channel - b->to_channel;
    if (a->to != b->to)
        return a->to - b->to;
    return a->from_channel != b->from_channel ? a->from_channel - b->from_channel : a->from - b->from;
}

/* Sorts single terms, and joins those that follow each other on both sides. */
static routes join_terms(tk_pool *pool, run *terms, int count, const tk_cpu_step *to)
{
    routes made = {.starts = TK_NEW(pool, int, to->channels + 1),
                   .has_gaps = TK_NEW(pool, bool, to->channels)};
    if (count > 0)
        qsort(terms, (size_t)count, sizeof *terms, by_destination);
    for (int c = 0, i = 0; c < to->channels; c++) {
        int reached = 0;
        for (int first = i; i < count && terms[i].to_channel == c; i++) {
            run term = terms[i], *last = i > first ? &made.runs[made.count - 1] : NULL;
            term.adds = last && terms[i - 1].to == term.to;
            reached += !term.adds;
            if (last && last->source == term.source && last->from_channel == term.from_channel &&
                last->from + last->length == term.from && last->to + last->length == term.to &&
                last->weight == term.weight && last->adds == term.adds)
                last->length++;
            else
                *TK_APPEND(pool, made.runs, made.count) = term;
        }
        made.starts[c + 1] = made.count;
        made.has_gaps[c] = reached < to->height * to->width;
    }
    return made;
}

static void prepare(tk_pool *pool, tk_cpu_step *step)
{
    const tk_layer *layer = step->layer;
    tk_pool scratch = {0};
    lister list = {&scratch, step};
    if (tk_op_only_reshapes(layer->op->kind))
        for (size_t i = 0; i < tk_layer_values(layer); i++)
            add_term(&list, 0, i, i, 1);
    else if (tk_op_moves_elements(layer->op->kind))
        list_moves(&list, step->graph, layer);
    else if (layer->op->kind == TK_OP_MEAN || layer->op->kind == TK_OP_SUM)
        list_reduction(&list, step->graph, layer);
    else
        list_resize(&list, step->graph, layer);
    gather_plan *plan = step->plan = TK_NEW(pool, gather_plan, 1);
    plan->forward = join_terms(pool, list.forward.runs, list.forward.count, step);
    plan->backward = TK_NEW(pool, routes, layer->input_count);
    run *reversed = TK_NEW(&scratch, run, list.forward.count);
    for (int source = 0; source < layer->input_count; source++) {
        int count = 0;
        for (const run *t = list.forward.runs; t < list.forward.runs + list.forward.count; t++)
            if (t->source == source)
                reversed[count++] = (run){0, t->to_channel, t->to, t->from_channel, t->from, 1, t->weight};
        plan->backward[source] = join_terms(pool, reversed, count, step->inputs[source]);
    }
    tk_pool_free(&scratch);
}

INLINE void follow(const run *part, const vec *from, int from_area, vec *to, int to_area, int groups,
                   bool adds)
{
    vec weight = splat(part->weight);
    from += part->from, to += part->to;
    for (; groups > 0; groups--, from += from_area, to += to_area) {
        int i = 0, length = part->length;
        if (adds)
            do
                to[i] += weight * from[i];
            while (++i < length);
        else
            do
                to[i] = weight * from[i];
            while (++i < length);
    }
}

static void forward(const tk_pass *pass, const tk_cpu_step *step)
{
    const routes plan = ((const gather_plan *)step->plan)->forward;
    int area = step->height * step->width;
    FOR_PART (c, pass, step->channels) {
        vec *to = output_of(pass, step, c);
        if (plan.has_gaps[c])
            clear(to, (size_t)step->length);
        for (const run *part = plan.runs + plan.starts[c], *end = plan.runs + plan.starts[c + 1]; part < end;
             part++) {
            const tk_cpu_step *input = step->inputs[part->source];
            follow(part, output_of(pass, input, part->from_channel), input->height * input->width, to, area,
                   step->groups, part->adds);
        }
    }
}

static void backward(const tk_pass *pass, const tk_cpu_step *step)
{
    int area = step->height * step->width;
    for (int source = 0; source < step->layer->input_count; source++) {
        const routes plan = ((const gather_plan *)step->plan)->backward[source];
        const tk_cpu_step *input = step->inputs[source];
        bool adds = step->adds[source];
        FOR_PART (c, pass, channels_to_teach(pass, input)) {
            vec *to = gradient_of(pass, input, c);
            if (plan.has_gaps[c] && !adds)
                clear(to, (size_t)input->length);
            for (const run *part = plan.runs + plan.starts[c], *end = plan.runs + plan.starts[c + 1];
                 part < end; part++)
                follow(part, gradient_of(pass, step, part->from_channel), area, to,
                       input->height * input->width, step->groups, adds || part->adds);
        }
    }
}

const tk_cpu_step_kind ISA(tk_cpu_step_gather) = {prepare, NULL, {forward}, {backward}};
