#include "train/arch.h"

#include "base/numbers.h"
#include "graph/fold.h"
#include "train/arch_line.h"
#include "train/blocks.h"
#include "train/lines.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    tk_builder builder; /* with the file's current norm and padding */
    tk_activation activation;
    const tk_arch_request *request;
    tk_arch_line changes;    /* from --set */
    tk_arch_line parameters; /* from `let` */
    int forced_activation;   /* from --activation, or -1 */
    int rounding;
    int heat_map;           /* a detector's second output, or TK_NO_TENSOR */
    int *lines, line_count; /* for each tensor */
    bool has_stem, has_dropout, has_boxes, ended;
    int features, last_picture; /* what `pretrained` ends in, and the picture before that */
} reader;

static const char *const activations[] = {"linear", "relu", "relu6", "elu", "swish", "mish", NULL};
static const char *const norms[] = {"none", "batch", NULL};
static const char *const edges[] = {"valid", "same", "symmetric", NULL};
static const char *const answers[] = {"no", "yes", NULL};

/* What a block's line may say. */
enum {
    CHANNELS = 1,
    KERNEL = 2,
    STRIDE = 4,
    FACTOR = 8,
    SHORTCUT = 16,
    FORM = 32,
    WEIGHTS = 64,
    SCALED = 128
};
enum { FILTER = KERNEL | STRIDE | WEIGHTS, ROW = FILTER | CHANNELS | SCALED };

typedef struct {
    const char *word;
    tk_block_builder *build;
    const char *kernel;
    int takes;
} block_kind;

static const block_kind blocks[] = {
    {"conv", tk_block_conv, "3", ROW},
    {"pw", tk_block_conv, "1", ROW & ~KERNEL},
    {"dw", tk_block_depthwise, "3", FILTER},
    {"sep", tk_block_separable, "3", ROW},
    {"res", tk_block_residual, "3", ROW},
    {"ir", tk_block_inverted_residual, "3", ROW | FACTOR},
    {"hb", tk_block_harmonious, "5", ROW | FACTOR},
    {"dh", tk_block_derived_harmonious, "3", ROW | FACTOR | SHORTCUT},
    {"fir", tk_block_flipped_residual, "3", ROW | FACTOR | SHORTCUT | FORM},
    {"maxpool", tk_block_max_pool, "2", KERNEL | STRIDE},
    {"avgpool", tk_block_average_pool, "2", KERNEL | STRIDE},
    {"dense", tk_block_dense, "1", CHANNELS | WEIGHTS},
};

static int read_channels(const reader *state, tk_arch_line *line, int takes)
{
    static const char *const widenings[] = {"yes", "no", "up", NULL};
    int channels = tk_line_whole(line, "c", 0, 65536);
    int widen = takes & SCALED ? tk_line_choice(line, "widen", widenings, 0) : 1;
    double width = state->request->options->width;
    return widen == 1 || (widen == 2 && width <= 1) ? channels
                                                    : tk_round_channels(channels * width, state->rounding);
}

static tk_arch_block read_block(reader *state, tk_arch_line *line, const block_kind *kind)
{
    int takes = kind->takes, kernel[2] = {1, 1};
    if (takes & KERNEL && tk_line_size(line, "k", kind->kernel, kernel, 2) == 1)
        kernel[1] = kernel[0];
    tk_arch_block block = {.height = kernel[0], .width = kernel[1], .stride = 1};
    if (takes & CHANNELS)
        block.channels = read_channels(state, line, takes);
    if (takes & STRIDE)
        block.stride = tk_line_whole(line, "s", takes & WEIGHTS ? 1 : kernel[0], TK_MAX_SIDE);
    if (takes & FACTOR)
        block.factor = tk_line_whole(line, "t", 0, 64);
    block.shortcut = takes & SHORTCUT && tk_line_choice(line, "shortcut", answers, 1);
    block.full = takes & FORM && tk_line_choice(line, "full", answers, 0);
    if (takes & WEIGHTS && !state->has_stem && state->request->options->stem_stride)
        block.stride = state->request->options->stem_stride;
    state->has_stem |= (takes & WEIGHTS) != 0;
    return block;
}

static void add_blocks(reader *state, tk_arch_line *line, const block_kind *kind)
{
    tk_arch_block block = read_block(state, line, kind);
    tk_builder *builder = &state->builder, usual = *builder;
    int repeats = 1;
    if (kind->takes & WEIGHTS) {
        repeats = tk_line_whole(line, "n", 1, 200);
        block.activation = tk_line_choice(line, "act", activations, (int)state->activation);
        builder->norm = tk_line_choice(line, "norm", norms, builder->norm && kind->takes & STRIDE);
        builder->edge = tk_line_choice(line, "padding", edges, (int)builder->edge);
        if (state->forced_activation >= 0 && block.activation != TK_LINEAR)
            block.activation = state->forced_activation;
    }
    for (int i = 0; tk_line_finish(line) && i < repeats && !builder->failed; i++, block.stride = 1)
        kind->build(builder, &block);
    builder->norm = usual.norm, builder->edge = usual.edge;
}

static tk_arch_line option_line(const reader *state, const char *text)
{
    return tk_line_split(tk_pool_printf(&state->builder.graph->pool, "%s", text), state->builder.error);
}

static void add_input(reader *state, int *size, bool norm)
{
    const tk_train_options *options = state->request->options;
    if (options->input) {
        tk_arch_line given = option_line(state, options->input);
        if (tk_line_size(&given, "", NULL, size, 3) == 1)
            size[1] = size[0];
        state->builder.failed = !tk_line_finish(&given) && !tk_fail_within(given.error, "--input");
    }
    tk_build_input(&state->builder, size[0], size[1], size[2],
                   norm || options->normalise != TK_NORMALISE_NONE);
}

static void read_input(reader *state, tk_arch_line *line)
{
    int size[3] = {0};
    if (state->builder.layers > 0)
        tk_line_refuse(line, "the input is given twice");
    if (tk_line_size(line, "", NULL, size, 3) != 3)
        tk_line_refuse(line, "the input needs a height, a width and channels, as in 60x80x1");
    const tk_trainable *base = state->request->base;
    if (!line->failed)
        add_input(state, size, base && base->layers->norm);
}

static float dropout_of(reader *state, float written)
{
    float forced = state->request->options->dropout;
    state->has_dropout = true;
    return forced >= 0 ? forced : written;
}

static int class_count(const reader *state)
{
    if (state->request->class_count > 0)
        return state->request->class_count;
    return tk_builder_channels(&state->builder, state->builder.graph->inputs[0]) == 1 ? 4 : 10;
}

/* Logits from each pixel of `input`. The layers that follow go on from where they were. */
static int add_output(reader *state, int input, int channels)
{
    tk_builder *builder = &state->builder, usual = *builder;
    builder->norm = false;
    int output = tk_build_filter(builder, TK_OP_CONV_2D, input,
                                 &(tk_arch_block){channels, 1, 1, 1, .gives_logits = true}, TK_LINEAR);
    builder->norm = usual.norm, builder->last = usual.last;
    return output;
}

static void read_boxes(reader *state, tk_arch_line *line)
{
    int trunk = state->builder.last == state->features ? state->last_picture : state->builder.last;
    if (state->has_boxes || tk_builder_is_flat(&state->builder, trunk))
        tk_line_refuse(line, "\"boxes\" stands once, after a block that gives a picture");
    else
        state->heat_map = add_output(state, trunk, class_count(state) + TK_BOX_VALUES);
    state->has_boxes = true;
}

/* A detector's heat map is made anew, since the classes may differ. */
static void copy_base(reader *state, int last)
{
    const tk_trainable *base = state->request->base;
    tk_builder *builder = &state->builder;
    tk_graph *graph = builder->graph;
    const int *map = tk_build_from_base(builder, last);
    for (tk_op *op = graph->ops; op < graph->ops + graph->op_count; op++)
        if (op->kind == TK_OP_DROPOUT)
            op->options.rate = dropout_of(state, op->options.rate);
    if (!builder->failed && tk_trainable_layout(base).rows) {
        int trunk = map[base->layers[*tk_trainable_output(base, 1)->inputs].tensor];
        if (trunk != TK_NO_TENSOR)
            state->heat_map = add_output(state, trunk, class_count(state) + TK_BOX_VALUES);
    }
    state->last_picture = map[base->layers[*base->layers[TK_MAX(last, 1)].inputs].tensor];
    state->has_stem = true;
}

/* The last layer that turns a picture into features. */
static int find_features(const tk_trainable *base)
{
    for (int i = base->outputs[0]; i > 1; i--) {
        const tk_layer *layer = &base->layers[i], *input = &base->layers[*layer->inputs];
        if (layer->height * layer->width == 1 && !input->flat &&
            (layer->flat || input->height * input->width > 1))
            return i;
    }
    return 1;
}

static void flatten_pixel(tk_builder *builder)
{
    const tk_shape *shape = tk_builder_shape(builder, builder->last);
    if (!builder->failed && shape->rank == 4 && shape->dims[1] * shape->dims[2] == 1)
        tk_build_features(builder, TK_OP_RESHAPE, builder->last);
}

static void read_pretrained(reader *state, tk_arch_line *line)
{
    if (!state->request->base) {
        tk_line_refuse(line, "\"pretrained\" stands for the network that --init names, and none is given");
    } else if (state->builder.layers != 1) {
        tk_line_refuse(line, "\"pretrained\" must be the first block");
    } else {
        copy_base(state, find_features(state->request->base));
        flatten_pixel(&state->builder);
        state->features = state->builder.last;
    }
}

static void add_head(reader *state, float dropout)
{
    tk_builder *builder = &state->builder;
    if (dropout > 0 || !state->has_dropout)
        dropout = dropout_of(state, dropout);
    if (!tk_builder_is_flat(builder, builder->last))
        tk_build_features(builder, TK_OP_MEAN, builder->last);
    if (dropout > 0)
        tk_build_dropout(builder, builder->last, dropout);
    tk_graph_add_output(builder->graph, add_output(state, builder->last, class_count(state)));
    if (state->heat_map != TK_NO_TENSOR)
        tk_graph_add_output(builder->graph, state->heat_map);
    state->ended = true;
}

static void read_parameters(reader *state, tk_arch_line *line)
{
    tk_arch_line *known = &state->parameters;
    for (tk_setting *setting = line->settings + 1; setting < line->settings + line->count; setting++) {
        if (known->count == TK_MAX_SETTINGS)
            tk_line_refuse(line, "there are more than %d parameters", TK_MAX_SETTINGS);
        for (int i = 0; i < known->count; i++)
            if (strcmp(known->settings[i].name, setting->name) == 0)
                tk_line_refuse(line, "%s has a value already", setting->name);
        if (line->failed || !*setting->name)
            return;
        setting->used = true;
        known->settings[known->count++] =
            (tk_setting){setting->name, tk_line_text(&state->changes, setting->name, setting->value)};
    }
}

static void substitute(const reader *state, tk_arch_line *line)
{
    for (tk_setting *setting = line->settings; setting < line->settings + line->count; setting++) {
        if (*setting->value != '$')
            continue;
        tk_arch_line known = state->parameters;
        const char *value = tk_line_text(&known, setting->value + 1, "");
        if (!*value)
            tk_line_refuse(line, "%s has no value; give it one above, with let %s=VALUE", setting->value,
                           setting->value + 1);
        setting->value = value;
    }
}

static bool read_directive(reader *state, const char *word, tk_arch_line *line)
{
    if (strcmp(word, "input") == 0)
        read_input(state, line);
    else if (strcmp(word, "let") == 0)
        read_parameters(state, line);
    else if (strcmp(word, "activation") == 0)
        state->activation = tk_line_choice(line, "", activations, -1);
    else if (strcmp(word, "norm") == 0)
        state->builder.norm = tk_line_choice(line, "", norms, -1);
    else if (strcmp(word, "padding") == 0)
        state->builder.edge = tk_line_choice(line, "", edges, -1);
    else if (strcmp(word, "round") == 0)
        state->rounding = tk_line_whole(line, "", 0, 256);
    else
        return false;
    return true;
}

static void read_layers(reader *state, const char *word, tk_arch_line *line)
{
    static const char *const reductions[] = {"max", "mean", NULL};
    tk_builder *builder = &state->builder;
    int last = builder->last;
    for (int i = 0; i < TK_COUNT(blocks); i++)
        if (strcmp(word, blocks[i].word) == 0) {
            add_blocks(state, line, &blocks[i]);
            return;
        }
    if (strcmp(word, "global") == 0)
        tk_build_features(builder, tk_line_choice(line, "", reductions, -1) ? TK_OP_MEAN : TK_OP_REDUCE_MAX,
                          last);
    else if (strcmp(word, "flatten") == 0)
        tk_build_features(builder, TK_OP_RESHAPE, last);
    else if (strcmp(word, "upsample") == 0)
        tk_build_upsample(builder, last);
    else if (strcmp(word, "dropout") == 0)
        tk_build_dropout(builder, last, dropout_of(state, tk_line_share(line, "", NULL)));
    else if (strcmp(word, "boxes") == 0)
        read_boxes(state, line);
    else if (strcmp(word, "pretrained") == 0)
        read_pretrained(state, line);
    else if (strcmp(word, "head") == 0)
        add_head(state, tk_line_share(line, "dropout", "0"));
    else
        tk_line_refuse(line,
                       "\"%s\" is not a block; they are conv, pw, dw, sep, res, ir, hb, dh, fir, maxpool, "
                       "avgpool, global, flatten, upsample, dense, dropout, pretrained, boxes and head",
                       word);
}

static bool read_line(reader *state, char *text)
{
    tk_arch_line line = tk_line_split(text, state->builder.error);
    if (line.count == 0)
        return true;
    if (*line.settings->name)
        return tk_fail(line.error, "a line starts with a word and no \"=\", as in \"conv c=16\"");
    substitute(state, &line);
    const char *word = tk_line_text(&line, "", NULL);
    if (state->ended)
        tk_line_refuse(&line, "nothing may follow the head");
    if (!line.failed && !read_directive(state, word, &line)) {
        if (state->builder.layers == 0)
            return tk_fail(line.error,
                           "expected a line such as \"input 60x80x1\" before \"%s\"; "
                           "start a comment with #",
                           word);
        read_layers(state, word, &line);
    }
    return !state->builder.failed && tk_line_finish(&line);
}

static bool read_file(reader *state, const char *text, const char *name)
{
    tk_error *error = state->builder.error;
    tk_lines lines = tk_lines_start(&state->builder.graph->pool, text);
    for (char *line; (line = tk_lines_next(&lines));) {
        if (!read_line(state, line))
            return tk_fail_within(error, "%s, line %d", name, lines.number);
        while (state->line_count < state->builder.graph->tensor_count)
            *TK_APPEND(&state->builder.graph->pool, state->lines, state->line_count) = lines.number;
    }
    if (!state->ended)
        return tk_fail(error, "%s ends at line %d without \"head\", the classifier", name, lines.number);
    for (const tk_setting *change = state->changes.settings;
         change < state->changes.settings + state->changes.count; change++)
        if (!change->used)
            return tk_fail(error, "--set: %s has no parameter \"%s\"", name,
                           *change->name ? change->name : change->value);
    return true;
}

/* A feature extractor gets a head; a classifier gets one for the new classes in place of its own. */
static bool reuse_base(reader *state)
{
    const tk_trainable *base = state->request->base;
    const tk_layer *input = base->layers;
    add_input(state, (int[]){input->height, input->width, input->channels}, input->norm);
    const tk_layer *end = tk_trainable_output(base, 0);
    if (!state->builder.failed)
        copy_base(state, end->gives_logits ? *end->inputs : base->outputs[0]);
    if (!state->builder.failed && end->gives_logits &&
        tk_layer_taps(end) > 1) /* its kernel covers the picture */
        tk_build_features(&state->builder, TK_OP_RESHAPE, state->builder.last);
    if (!state->builder.failed) {
        flatten_pixel(&state->builder);
        add_head(state, 0);
    }
    return !state->builder.failed;
}

const char *tk_arch_names(tk_pool *pool)
{
    const char *names = "";
    for (const tk_embedded *file = tk_architectures; file->name; file++)
        names = tk_pool_printf(pool, "%s%s%.*s", names, *names ? ", " : "",
                               (int)(strrchr(file->name, '.') - file->name), file->name);
    return names;
}

static const char *find_text(tk_pool *pool, const char *name, tk_error *error)
{
    const char *file_name = tk_pool_printf(pool, "%s.arch", name);
    for (const tk_embedded *file = tk_architectures; file->name; file++)
        if (strcasecmp(file->name, file_name) == 0)
            return file->data;
    if (access(name, F_OK) == 0)
        return tk_file_read_text(pool, name, TK_TEXT_LIMIT, error);
    return tk_fail_null(error, "\"%s\" is neither a file nor a built-in architecture (%s)", name,
                        tk_arch_names(pool));
}

static bool read_request(reader *state, tk_error *error)
{
    const tk_train_options *options = state->request->options;
    state->changes = option_line(state, options->set ? options->set : "");
    if (options->activation) {
        tk_arch_line given = option_line(state, options->activation);
        state->forced_activation = tk_line_choice(&given, "", activations, -1);
        if (!tk_line_finish(&given))
            return tk_fail_within(error, "--activation");
    }
    if (state->changes.failed)
        return tk_fail_within(error, "--set");
    if (options->arch_text)
        return read_file(state, options->arch_text, options->arch ? options->arch : "the architecture");
    if (!options->arch)
        return state->request->base ? reuse_base(state) : tk_fail(error, "name an architecture with --arch");
    const char *text = find_text(&state->builder.graph->pool, options->arch, error);
    return text && read_file(state, text, options->arch);
}

tk_trainable *tk_arch_build(tk_pool *pool, const tk_arch_request *request, tk_error *error)
{
    tk_trainable *trainable = tk_trainable_new(pool);
    tk_graph *graph = &trainable->graph;
    reader state = {{graph, error, TK_EDGE_SAME, .norm = true, .base = request->base},
                    TK_RELU,
                    request,
                    .parameters.error = error,
                    .forced_activation = -1,
                    .rounding = 1,
                    .heat_map = TK_NO_TENSOR,
                    .features = TK_NO_TENSOR};
    if (!read_request(&state, error) || !tk_graph_fold(graph, error) || !tk_trainable_index(trainable, error))
        return NULL;
    for (tk_layer *layer = trainable->layers; layer < trainable->layers + trainable->layer_count; layer++)
        layer->line = layer->own_tensor < state.line_count ? state.lines[layer->own_tensor] : 0;
    return trainable;
}
