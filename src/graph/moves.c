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

/* Copies a box of `dims` between the corners of two tensors that are seen with the given shapes. */
static tk_move *add_move(mover *m, tk_shape dims, const tk_shape *from, const tk_shape *to)
{
    tk_move *move = TK_APPEND(m->pool, m->moves->items, m->moves->count);
    *move = (tk_move){.input = m->source, .output = m->op->outputs[0], .dims = dims};
    tk_shape_steps(from, move->from_steps);
    tk_shape_steps(to, move->to_steps);
    return move;
}

static bool insert_axis(mover *m, tk_shape *shape, int axis, int32_t size)
{
    if (shape->rank == TK_MAX_RANK)
        return tk_fail(m->error, "its output has more than %d axes", TK_MAX_RANK);
    memmove(shape->dims + axis + 1, shape->dims + axis, (size_t)(shape->rank++ - axis) * sizeof *shape->dims);
    shape->dims[axis] = size;
    return true;
}

static bool join(mover *m)
{
    const tk_op *op = m->op;
    bool packs = op->kind == TK_OP_PACK;
    tk_shape out = m->in, *parts = TK_NEW(m->pool, tk_shape, op->input_count);
    int axis;
    if (!tk_axis_resolve(op->options.axis, m->in.rank + packs, &axis, m->error) ||
        (packs && !insert_axis(m, &out, axis, 1)))
        return false;
    out.dims[axis] = 0;
    for (int i = 0; i < op->input_count; i++) {
        tk_shape part = tk_op_input(m->graph, op, i)->shape;
        if (part.rank != m->in.rank || (packs && !insert_axis(m, &part, axis, 1)))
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
                fits = insert_axis(m, &out, out.rank, m->in.dims[axis++]);
        } else if (options->new_axis_mask >> entry & 1) {
            fits = insert_axis(m, &out, out.rank, 1);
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
            fits = options->shrink_axis_mask >> entry & 1 || insert_axis(m, &out, out.rank, taken.count);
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
    int32_t order[TK_MAX_RANK], steps[TK_MAX_RANK];
    tk_shape out = m->in;
    if (!tk_op_integers(m->graph, m->op, 1, out.rank, order, m->error))
        return false;
    for (int axis = 0, seen = 0; axis < out.rank; seen |= 1 << order[axis++]) {
        if (!tk_axis_resolve(order[axis], out.rank, &order[axis], m->error) || seen >> order[axis] & 1)
            return tk_fail(m->error, "its order of axes is not a permutation");
        out.dims[axis] = m->in.dims[order[axis]];
    }
    tk_shape_steps(&m->in, steps);
    tk_move *move = add_move(m, out, &out, &out);
    for (int axis = 0; axis < out.rank; axis++)
        move->from_steps[axis] = steps[order[axis]];
    return set_output(m, 0, out);
}

static bool gather(mover *m)
{
    const tk_shape *index_shape = &tk_op_input(m->graph, m->op, 1)->shape;
    int axis, count = (int)tk_shape_elements(index_shape);
    if (count > MOST_MOVES || m->op->options.batch_dims)
        return tk_fail(m->error, "it has batch axes or more than %d indices", MOST_MOVES);
    int32_t *indices = TK_NEW(m->pool, int32_t, count);
    if (!tk_axis_resolve(m->op->options.axis, m->in.rank, &axis, m->error) ||
        !tk_op_integers(m->graph, m->op, 1, count, indices, m->error))
        return false;
    tk_shape out = {0}, flat = m->in, part = m->in;
    for (int i = 0; i < m->in.rank; i++)
        for (int k = 0; k < (i == axis ? index_shape->rank : 1); k++)
            if (!insert_axis(m, &out, out.rank, i == axis ? index_shape->dims[k] : m->in.dims[i]))
                return false;
    if (!set_output(m, 0, out))
        return false;
    flat.dims[axis] = count;
    part.dims[axis] = 1;
    for (int i = 0; i < count; i++) {
        if (indices[i] < 0 || indices[i] >= m->in.dims[axis])
            return tk_fail(m->error, "its index %d is out of range", indices[i]);
        tk_move *move = add_move(m, part, &m->in, &flat);
        move->from = indices[i] * move->from_steps[axis];
        move->to = i * move->to_steps[axis];
    }
    return true;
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
        if (!to_batch) {
            tk_move forward = *move;
            move->from = forward.to;
            move->to = forward.from;
            memcpy(move->from_steps, forward.to_steps, sizeof forward.to_steps);
            memcpy(move->to_steps, forward.from_steps, sizeof forward.to_steps);
        }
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

static void copy_axis(const tk_move *move, int axis, const char *from, char *to, ptrdiff_t element_size)
{
    if (axis == move->dims.rank) {
        memcpy(to, from, (size_t)element_size);
    } else if (axis == move->dims.rank - 1 && move->from_steps[axis] == 1 && move->to_steps[axis] == 1) {
        memcpy(to, from, (size_t)(element_size * move->dims.dims[axis]));
    } else {
        for (ptrdiff_t i = 0; i < move->dims.dims[axis]; i++)
            copy_axis(move, axis + 1, from + i * move->from_steps[axis] * element_size,
                      to + i * move->to_steps[axis] * element_size, element_size);
    }
}

void tk_move_apply(const tk_move *move, const void *input, void *output, size_t element_size)
{
    if (tk_shape_elements(&move->dims))
        copy_axis(move, 0, (const char *)input + (size_t)move->from * element_size,
                  (char *)output + (size_t)move->to * element_size, (ptrdiff_t)element_size);
}
