#include "graph/moves.h"

#include "base/numbers.h"

#include <string.h>

enum { MOST_MOVES = 4096 };

typedef struct {
    tk_pool *pool;
    tk_graph *graph;
    const tk_op *op;
    tk_shape in; /* of the first input that holds data */
    int source;  /* that input */
    tk_moves *moves;
    tk_error *error;
} mover;

static bool set_output(mover *m, int position, tk_shape shape)
{
    m->graph->tensors[m->op->outputs[position]].shape = shape;
    return tk_shape_check(&shape, m->error);
}

/* From the source to the first output, unless the caller changes that. */
static tk_move *append(mover *m, tk_move move)
{
    move.input = m->source, move.output = m->op->outputs[0];
    return memcpy(TK_APPEND(m->pool, m->moves->items, m->moves->count), &move, sizeof move);
}

/* Copies a box of `dims` between the corners of two tensors that are seen with the given shapes. */
static tk_move *add_move(mover *m, tk_shape dims, const tk_shape *from, const tk_shape *to)
{
    tk_move *move = append(m, (tk_move){.dims = dims});
    tk_shape_steps(from, move->from_steps);
    tk_shape_steps(to, move->to_steps);
    return move;
}

static bool join(mover *m)
{
    const tk_op *op = m->op;
    bool packs = op->kind == TK_OP_PACK;
    tk_shape out = m->in, *parts = TK_NEW(m->pool, tk_shape, op->input_count);
    int axis;
    if (!tk_axis_resolve(op->options.axis, m->in.rank + packs, &axis, m->error) ||
        (packs && !tk_shape_insert(&out, axis, 1, m->error)))
        return false;
    out.dims[axis] = 0;
    for (int i = 0; i < op->input_count; i++) {
        tk_shape part = tk_op_input(m->graph, op, i)->shape;
        if (part.rank != m->in.rank || (packs && !tk_shape_insert(&part, axis, 1, m->error)))
            return tk_fail(m->error, "its inputs differ in rank");
        parts[i] = part;
        part.dims[axis] = out.dims[axis] += part.dims[axis];
        if (!tk_shape_equal(&part, &out))
            return tk_fail(m->error, "the shapes of its inputs do not match");
        if (!set_output(m, 0, out))
            return false;
    }
    for (int i = 0, start = 0; i < op->input_count; start += parts[i++].dims[axis]) {
        tk_move *move = add_move(m, parts[i], &parts[i], &out);
        move->input = op->inputs[i];
        move->to = start * move->to_steps[axis];
    }
    return true;
}

static bool split(mover *m)
{
    const tk_op *op = m->op;
    int32_t given_axis, *sizes = TK_NEW(m->pool, int32_t, op->output_count);
    int axis;
    if (!tk_op_integers(m->graph, op, op->kind == TK_OP_SPLIT ? 0 : 2, 1, &given_axis, m->error) ||
        !tk_axis_resolve(given_axis, m->in.rank, &axis, m->error) ||
        (op->kind == TK_OP_SPLIT_V && !tk_op_integers(m->graph, op, 1, op->output_count, sizes, m->error)))
        return false;
    int64_t length = m->in.dims[axis], unclaimed = length, start = 0;
    for (int i = 0; i < op->output_count; i++) {
        if (op->kind == TK_OP_SPLIT)
            sizes[i] = m->in.dims[axis] / op->output_count;
        unclaimed -= TK_MAX(sizes[i], 0);
    }
    for (int i = 0; i < op->output_count; i++) {
        int64_t size = sizes[i] == -1 ? unclaimed : sizes[i];
        if (size < 0 || start + size > length || (i == op->output_count - 1 && start + size != length))
            return tk_fail(m->error, "its parts do not add up to the size of its input");
        tk_shape part = m->in;
        part.dims[axis] = (int32_t)size;
        set_output(m, i, part);
        tk_move *move = add_move(m, part, &m->in, &part);
        move->output = op->outputs[i];
        move->from = (int32_t)start * move->from_steps[axis];
        start += size;
    }
    return true;
}

static bool slice(mover *m)
{
    int32_t begin[TK_MAX_RANK];
    tk_shape out = m->in;
    if (!tk_op_integers(m->graph, m->op, 1, out.rank, begin, m->error) ||
        !tk_op_integers(m->graph, m->op, 2, out.rank, out.dims, m->error))
        return false;
    for (int axis = 0; axis < out.rank; axis++) {
        if (out.dims[axis] == -1)
            out.dims[axis] = m->in.dims[axis] - begin[axis];
        if (begin[axis] < 0 || out.dims[axis] < 0 || begin[axis] + out.dims[axis] > m->in.dims[axis])
            return tk_fail(m->error, "it reaches outside its input");
    }
    tk_move *move = add_move(m, out, &m->in, &out);
    for (int axis = 0; axis < out.rank; axis++)
        move->from += begin[axis] * move->from_steps[axis];
    return set_output(m, 0, out);
}

typedef struct {
    int32_t begin, count, stride;
} range;

/* As a slice in Python. */
static range slice_range(const tk_op_options *options, int entry, int32_t size, range given, int32_t end)
{
    int32_t low = given.stride > 0 ? 0 : -1, high = size + low;
    int32_t begin = given.begin < 0 ? given.begin + size : given.begin;
    if (options->shrink_axis_mask >> entry & 1)
        return (range){options->begin_mask >> entry & 1 ? 0 : begin, 1, 1};
    if (options->end_is_offset)
        end += given.begin;
    if (end < 0)
        end += size;
    begin = options->begin_mask >> entry & 1 ? (given.stride > 0 ? low : high) : TK_CLAMP(begin, low, high);
    end = options->end_mask >> entry & 1 ? (given.stride > 0 ? high : low) : TK_CLAMP(end, low, high);
    int32_t distance = given.stride > 0 ? end - begin : begin - end;
    int32_t count = TK_CEIL_DIV(TK_MAX(distance, 0), given.stride > 0 ? given.stride : -given.stride);
    return (range){count ? begin : 0, count, count > 1 ? given.stride : 1};
}

static bool strided_slice(mover *m)
{
    const tk_op_options *options = &m->op->options;
    int32_t begin[2 * TK_MAX_RANK], end[2 * TK_MAX_RANK], strides[2 * TK_MAX_RANK];
    int entries = (int)TK_MIN(tk_shape_elements(&tk_op_input(m->graph, m->op, 1)->shape), 2 * TK_MAX_RANK);
    if (!tk_op_integers(m->graph, m->op, 1, entries, begin, m->error) ||
        !tk_op_integers(m->graph, m->op, 2, entries, end, m->error) ||
        !tk_op_integers(m->graph, m->op, 3, entries, strides, m->error))
        return false;
    uint32_t unbound = (uint32_t)(options->new_axis_mask | options->ellipsis_mask) & ((1u << entries) - 1);
    int spare_axes = m->in.rank - entries + __builtin_popcount(unbound);
    if (spare_axes < 0)
        return tk_fail(m->error, "it names more axes than its input has");
    tk_shape out = {0};
    tk_move *move = add_move(m, m->in, &m->in, &m->in);
    for (int entry = 0, axis = 0; entry <= entries; entry++) {
        bool fits = true;
        if (entry == entries || options->ellipsis_mask >> entry & 1) {
            for (; spare_axes && fits; spare_axes--)
                fits = tk_shape_insert(&out, out.rank, m->in.dims[axis++], m->error);
        } else if (options->new_axis_mask >> entry & 1) {
            fits = tk_shape_insert(&out, out.rank, 1, m->error);
        } else {
            if (!strides[entry])
                return tk_fail(m->error, "it has a stride of 0");
            int32_t size = m->in.dims[axis];
            range taken =
                slice_range(options, entry, size, (range){begin[entry], 0, strides[entry]}, end[entry]);
            if (taken.count && (taken.begin < 0 || taken.begin >= size))
                return tk_fail(m->error, "it reaches outside its input");
            move->from += taken.begin * move->from_steps[axis];
            move->from_steps[axis] *= taken.stride;
            move->dims.dims[axis++] = taken.count;
            fits = options->shrink_axis_mask >> entry & 1 ||
                   tk_shape_insert(&out, out.rank, taken.count, m->error);
        }
        if (!fits)
            return false;
    }
    tk_shape_steps(&move->dims, move->to_steps);
    return set_output(m, 0, out);
}

static bool pad(mover *m)
{
    int32_t margins[TK_MAX_RANK][2];
    tk_shape out = m->in;
    if (!tk_op_integers(m->graph, m->op, 1, 2 * out.rank, (int32_t *)margins, m->error))
        return false;
    const tk_tensor *value = tk_op_input(m->graph, m->op, 2);
    if (value && (!value->data || tk_shape_elements(&value->shape) != 1))
        return tk_fail(m->error, "it must pad with one constant value");
    for (int axis = 0; axis < out.rank; axis++) {
        if (margins[axis][0] < 0 || margins[axis][1] < 0)
            return tk_fail(m->error, "it has a negative padding");
        out.dims[axis] += margins[axis][0] + margins[axis][1];
    }
    if (!set_output(m, 0, out))
        return false;
    tk_move *move = add_move(m, m->in, &m->in, &out);
    for (int axis = 0; axis < out.rank; axis++)
        move->to += margins[axis][0] * move->to_steps[axis];
    m->moves->padded = true;
    return true;
}

static bool transpose(mover *m)
{
    int32_t order[TK_MAX_RANK];
    if (!tk_op_integers(m->graph, m->op, 1, m->in.rank, order, m->error))
        return false;
    for (int axis = 0, seen = 0; axis < m->in.rank; seen |= 1 << order[axis++])
        if (!tk_axis_resolve(order[axis], m->in.rank, &order[axis], m->error) || seen >> order[axis] & 1)
            return tk_fail(m->error, "its order of axes is not a permutation");
    return set_output(m, 0, append(m, tk_move_transposing(&m->in, order))->dims);
}

bool tk_op_gathering(const tk_graph *graph, const tk_op *op, tk_gathering *g, tk_error *error)
{
    const tk_tensor *indices = tk_op_operand(graph, op, 'K');
    const tk_shape *in = &tk_op_operand(graph, op, 'X')->shape;
    *g = (tk_gathering){.depth = 1, .listed = indices->shape};
    if (op->kind == TK_OP_GATHER_ND)
        g->depth = g->listed.rank ? g->listed.dims[--g->listed.rank] : 0;
    g->batch_axes = op->options.batch_dims + (op->options.batch_dims < 0 ? g->listed.rank : 0);
    if (!tk_axis_resolve(op->options.axis, in->rank, &g->axis, error))
        return false;
    bool fits = (indices->type == TK_INT32 || indices->type == TK_INT64) && tk_shape_elements(in) &&
                g->depth >= 1 && g->depth <= in->rank - g->axis && g->batch_axes >= 0 &&
                g->batch_axes <= TK_MIN(g->axis, g->listed.rank);
    for (int i = 0; fits && i < g->batch_axes; i++)
        fits = in->dims[i] == g->listed.dims[i];
    return fits || tk_fail(error, "its indices do not match its input");
}

static bool gather(mover *m)
{
    tk_gathering g;
    if (!tk_op_gathering(m->graph, m->op, &g, m->error))
        return false;
    tk_shape out = m->in, flat = m->in, part = m->in;
    out.rank = g.axis;
    for (int i = g.batch_axes; i < g.listed.rank; i++)
        if (!tk_shape_insert(&out, out.rank, g.listed.dims[i], m->error))
            return false;
    for (int i = g.axis + g.depth; i < m->in.rank; i++)
        if (!tk_shape_insert(&out, out.rank, m->in.dims[i], m->error))
            return false;
    int count = (int)tk_shape_elements(&g.listed);
    m->moves->indexed = m->op->kind != TK_OP_GATHER || !tk_op_input(m->graph, m->op, 1)->data ||
                        g.batch_axes || count > MOST_MOVES;
    if (!set_output(m, 0, out))
        return false;
    if (m->moves->indexed)
        return true;
    int32_t *indices = TK_NEW(m->pool, int32_t, count);
    tk_op_integers(m->graph, m->op, 1, count, indices, m->error);
    flat.dims[g.axis] = count;
    part.dims[g.axis] = 1;
    for (int i = 0; i < count; i++) {
        if (indices[i] < 0 || indices[i] >= m->in.dims[g.axis])
            return tk_fail(m->error, "its index %d is out of range", indices[i]);
        tk_move *move = add_move(m, part, &m->in, &flat);
        move->from = indices[i] * move->from_steps[g.axis];
        move->to = i * move->to_steps[g.axis];
    }
    return true;
}

static bool unpack(mover *m)
{
    int axis;
    if (!tk_axis_resolve(m->op->options.axis, m->in.rank, &axis, m->error))
        return false;
    if (m->in.dims[axis] != m->op->output_count)
        return tk_fail(m->error, "it needs an output for each index along its axis");
    tk_shape part = m->in, out = m->in;
    part.dims[axis] = 1;
    memmove(out.dims + axis, out.dims + axis + 1, (size_t)(--out.rank - axis) * sizeof *out.dims);
    for (int i = 0; i < m->op->output_count; i++) {
        set_output(m, i, out);
        tk_move *move = add_move(m, part, &m->in, &part);
        move->output = m->op->outputs[i];
        move->from = i * move->from_steps[axis];
    }
    return true;
}

/* Each axis is two: the copies, which stand still in the input, and the elements of one. */
static bool tile(mover *m)
{
    int32_t copies[TK_MAX_RANK], steps[TK_MAX_RANK];
    tk_shape out = m->in;
    if (!tk_op_integers(m->graph, m->op, 1, out.rank, copies, m->error))
        return false;
    for (int axis = 0; axis < out.rank; axis++)
        out.dims[axis] = (int32_t)TK_CLAMP((int64_t)out.dims[axis] * copies[axis], -1, INT32_MAX);
    if (!set_output(m, 0, out))
        return false;
    if (!tk_shape_elements(&out))
        return true;
    tk_shape_steps(&m->in, steps);
    tk_move *move = add_move(m, (tk_shape){0}, &m->in, &out);
    for (int i = 0; i < 2 * out.rank; i++) {
        int32_t size = i % 2 ? m->in.dims[i / 2] : copies[i / 2], step = i % 2 ? steps[i / 2] : 0;
        int last = move->dims.rank - 1;
        if (size == 1)
            continue;
        if (last >= 0 && move->from_steps[last] == step * size)
            move->dims.dims[last] *= size;
        else if (!tk_shape_insert(&move->dims, ++last, size, m->error))
            return tk_fail(m->error, "it repeats along more than 3 axes");
        move->from_steps[last] = step;
    }
    tk_shape_steps(&move->dims, move->to_steps);
    return true;
}

static bool broadcast(mover *m)
{
    tk_shape out;
    if (!tk_op_list(m->graph, m->op, tk_op_position(m->op, 'K'), &out, m->error) || !set_output(m, 0, out))
        return false;
    for (int axis = m->in.rank - 1, k = out.rank - 1; axis >= 0; axis--, k--)
        if (m->in.dims[axis] != 1 && (k < 0 || m->in.dims[axis] != out.dims[k]))
            return tk_fail(m->error, "its input cannot be broadcast to that shape");
    tk_broadcast_steps(&m->in, &out, add_move(m, out, &out, &out)->from_steps);
    return true;
}

static bool reverse(mover *m)
{
    tk_shape axes;
    if (!tk_op_list(m->graph, m->op, 1, &axes, m->error))
        return false;
    tk_move *move = add_move(m, m->in, &m->in, &m->in);
    for (int i = 0, axis; i < axes.rank; i++) {
        if (!tk_axis_resolve(axes.dims[i], m->in.rank, &axis, m->error))
            return false;
        move->from += (m->in.dims[axis] - 1) * move->from_steps[axis];
        move->from_steps[axis] *= -1;
    }
    return set_output(m, 0, m->in);
}

/* The input, and its mirror images before and after it along each axis. */
static bool mirror(mover *m)
{
    int32_t margins[TK_MAX_RANK][2], skipped = !m->op->options.repeats_edge;
    if (!pad(m) || !tk_op_integers(m->graph, m->op, 1, 2 * m->in.rank, (int32_t *)margins, m->error))
        return false;
    m->moves->padded = false;
    for (int axis = 0; axis < m->in.rank; axis++)
        for (int i = 0, earlier = m->moves->count; i < 2 * earlier; i++) {
            int32_t size = m->in.dims[axis], after = i % 2, margin = margins[axis][after];
            if (!margin)
                continue;
            if (margin > size - skipped)
                return tk_fail(m->error, "its padding is larger than its input");
            tk_move image = m->moves->items[i / 2];
            image.dims.dims[axis] = margin;
            image.from += (after ? size - 1 - skipped : margin - 1 + skipped) * image.from_steps[axis];
            image.from_steps[axis] *= -1;
            image.to += (after ? size : -margin) * image.to_steps[axis];
            append(m, image);
        }
    return true;
}

/* Both exchange the middle axes of [rows][a][b][run]. */
static bool exchange_space_and_depth(mover *m)
{
    const int32_t *in = m->in.dims, block = m->op->options.block_size;
    bool to_space = m->op->kind == TK_OP_DEPTH_TO_SPACE;
    if (m->in.rank != 4 || !tk_shape_elements(&m->in) || block < 1 || block > MOST_MOVES ||
        (to_space ? in[3] % (block * block) : in[1] % block + in[2] % block))
        return tk_fail(m->error, "its block does not fit its input");
    const tk_shape from = to_space ? TK_SHAPE(in[0] * in[1], in[2], block, in[3] / block)
                                   : TK_SHAPE(in[0] * in[1] / block, block, in[2] / block, in[3] * block);
    append(m, tk_move_transposing(&from, (int32_t[]){0, 2, 1, 3}));
    return set_output(m, 0,
                      to_space ? TK_SHAPE(in[0], in[1] * block, in[2] * block, in[3] / block / block)
                               : TK_SHAPE(in[0], in[1] / block, in[2] / block, in[3] * block * block));
}

/* The second copy overwrites part of the first. */
static bool update_slice(mover *m)
{
    const tk_shape *part = &tk_op_input(m->graph, m->op, 1)->shape;
    int32_t starts[TK_MAX_RANK];
    if (!tk_op_integers(m->graph, m->op, 2, m->in.rank, starts, m->error))
        return false;
    bool fits = part->rank == m->in.rank;
    for (int axis = 0; fits && axis < part->rank; axis++)
        fits = part->dims[axis] <= m->in.dims[axis];
    if (!fits)
        return tk_fail(m->error, "its update does not fit its input");
    add_move(m, m->in, &m->in, &m->in);
    tk_move *move = add_move(m, *part, part, &m->in);
    move->input = m->op->inputs[1];
    for (int axis = 0; axis < part->rank; axis++)
        move->to += TK_CLAMP(starts[axis], 0, m->in.dims[axis] - part->dims[axis]) * move->to_steps[axis];
    return set_output(m, 0, m->in);
}

/* The copy for one position in the block, from the spatial tensor to the batched one. */
static tk_move *add_block_move(mover *m, const tk_shape *space, const tk_shape *batch, const int32_t *block,
                               int32_t margins[][2], int position)
{
    tk_move *move = add_move(m, *space, space, batch);
    move->to = position * space->dims[0] * move->to_steps[0];
    for (int axis = space->rank - 2; axis > 0; axis--) {
        int32_t size = block[axis - 1], start = position % size - margins[axis - 1][0];
        int32_t skipped = start < 0 ? TK_CEIL_DIV(-start, size) : 0;
        start += skipped * size;
        move->dims.dims[axis] = TK_CEIL_DIV(TK_MAX(space->dims[axis] - start, 0), size);
        if (move->dims.dims[axis]) {
            move->from += start * move->from_steps[axis];
            move->to += skipped * move->to_steps[axis];
        }
        move->from_steps[axis] *= TK_MIN(size, space->dims[axis]);
        position /= size;
    }
    return move;
}

static bool exchange_space_and_batch(mover *m)
{
    bool to_batch = m->op->kind == TK_OP_SPACE_TO_BATCH_ND;
    int32_t block[2] = {1, 1}, margins[2][2], spatial = m->in.rank - 2;
    if (spatial != 1 && spatial != 2)
        return tk_fail(m->error, "its input must have 3 or 4 axes");
    if (!tk_op_integers(m->graph, m->op, 1, spatial, block, m->error) ||
        !tk_op_integers(m->graph, m->op, 2, 2 * spatial, (int32_t *)margins, m->error))
        return false;
    int64_t positions = (int64_t)block[0] * block[1];
    if (block[0] < 1 || block[1] < 1 || positions > MOST_MOVES || (!to_batch && m->in.dims[0] % positions))
        return tk_fail(m->error, "its block does not fit its input");
    tk_shape out = m->in;
    int64_t batches = to_batch ? out.dims[0] * positions : out.dims[0] / positions;
    out.dims[0] = (int32_t)TK_MIN(batches, INT32_MAX);
    for (int i = 0; i < spatial; i++) {
        int64_t margin = margins[i][0] + margins[i][1], size = out.dims[i + 1];
        if (margins[i][0] < 0 || margins[i][1] < 0 || (to_batch && (size + margin) % block[i]))
            return tk_fail(m->error, "its block does not fit its input");
        size = to_batch ? (size + margin) / block[i] : size * block[i] - margin;
        out.dims[i + 1] = (int32_t)TK_MIN(size, INT32_MAX);
    }
    if (!set_output(m, 0, out))
        return false;
    for (int position = 0; position < positions; position++) {
        tk_move *move =
            add_block_move(m, to_batch ? &m->in : &out, to_batch ? &out : &m->in, block, margins, position);
        if (!to_batch)
            tk_move_reverse(move);
    }
    m->moves->padded = to_batch;
    return true;
}

#define MAP(formula) NULL
#define MOVES(function) function
#define RESHAPES NULL
#define SHAPE(function) NULL
#define ROW(name, number, operands, types, form, ...) [number] = form,
static bool (*const movers[])(mover *) = {TK_OPERATORS(ROW)};

bool tk_op_moves_elements(tk_op_kind kind)
{
    return tk_operator_of(kind)->form == TK_FORM_MOVES;
}

bool tk_op_moves(tk_pool *pool, tk_graph *graph, const tk_op *op, tk_moves *moves, tk_error *error)
{
    *moves = (tk_moves){0};
    int source = op->inputs[tk_op_position(op, 'X')];
    mover m = {pool, graph, op, graph->tensors[source].shape, source, moves, error};
    if (!movers[op->kind](&m))
        return false;
    for (int i = 0; i < moves->count; i++)
        if (graph->tensors[moves->items[i].input].type != graph->tensors[moves->items[i].output].type)
            return tk_fail(error, "its input and output differ in type");
    return true;
}
