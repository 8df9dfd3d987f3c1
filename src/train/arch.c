#include "train/arch.h"

#include "base/numbers.h"
#include "train/arch_line.h"
#include "train/blocks.h"
#include "train/lines.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    tk_builder builder; /* with the file's current activation, norm and padding */
    const tk_arch_request *request;
    tk_arch_line changes;    /* from --set */
    tk_arch_line parameters; /* from `let` */
    int forced_activation;   /* from --activation, or -1 */
    int rounding;
    bool has_stem, has_dropout, ended;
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

static tk_block read_block(reader *state, tk_arch_line *line, const block_kind *kind)
{
    int takes = kind->takes, kernel[2] = {1, 1};
    if (takes & KERNEL && tk_line_size(line, "k", kind->kernel, kernel, 2) == 1)
        kernel[1] = kernel[0];
    tk_block block = {.height = kernel[0], .width = kernel[1], .stride = 1};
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
    tk_block block = read_block(state, line, kind);
    tk_builder builder = state->builder;
    int repeats = 1;
    if (kind->takes & WEIGHTS) {
        repeats = tk_line_whole(line, "n", 1, 200);
        builder.activation = tk_line_choice(line, "act", activations, (int)builder.activation);
        builder.norm = tk_line_choice(line, "norm", norms, builder.norm && kind->takes & STRIDE);
        builder.edge = tk_line_choice(line, "padding", edges, (int)builder.edge);
        if (state->forced_activation >= 0 && builder.activation != TK_LINEAR)
            builder.activation = state->forced_activation;
    }
    for (int i = 0; tk_line_finish(line) && i < repeats && !builder.failed; i++, block.stride = 1)
        kind->build(&builder, &block);
    line->failed |= builder.failed;
}

static tk_arch_line option_line(const reader *state, const char *text)
{
    return tk_line_split(tk_pool_printf(state->builder.pool, "%s", text), state->builder.error);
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
    tk_builder_add(&state->builder, (tk_layer_spec){.height = size[0],
                                                    .width = size[1],
                                                    .channels = size[2],
                                                    .norm = norm || options->normalise != TK_NORMALISE_NONE});
}

static void read_input(reader *state, tk_arch_line *line)
{
    int size[3] = {0};
    if (state->builder.network->layer_count > 0)
        tk_line_refuse(line, "the input is given twice");
    if (tk_line_size(line, "", NULL, size, 3) != 3)
        tk_line_refuse(line, "the input needs a height, a width and channels, as in 60x80x1");
    const tk_network *base = state->request->base;
    if (!line->failed)
        add_input(state, size, base && base->layers->spec.norm);
}

static float dropout_of(reader *state, float written)
{
    float forced = state->request->options->dropout;
    state->has_dropout = true;
    return forced >= 0 ? forced : written;
}

static void copy_base(reader *state, int last)
{
    for (int i = 1; i <= last; i++) {
        tk_layer_spec spec = state->request->base->layers[i].spec;
        if (spec.kind == TK_LAYER_DROPOUT)
            spec.dropout_permille =
                (int)lrintf(1000 * dropout_of(state, (float)spec.dropout_permille / 1000));
        tk_builder_add(&state->builder, spec);
    }
    state->has_stem = true;
}

static void read_pretrained(reader *state, tk_arch_line *line)
{
    if (!state->request->base)
        tk_line_refuse(line, "\"pretrained\" stands for the network that --init names, and none is given");
    else if (state->builder.network->layer_count != 1)
        tk_line_refuse(line, "\"pretrained\" must be the first block");
    else
        copy_base(state, tk_network_features(state->request->base));
}

static void add_head(reader *state, float dropout)
{
    if (dropout > 0 || !state->has_dropout)
        dropout = dropout_of(state, dropout);
    int classes = state->request->class_count;
    if (classes == 0)
        classes = state->builder.network->layers->channels == 1 ? 4 : 10;
    tk_block_head(&state->builder, &(tk_block){classes, .dropout = dropout});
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
        state->builder.activation = tk_line_choice(line, "", activations, -1);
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
    int last = tk_builder_last(builder);
    for (int i = 0; i < TK_COUNT(blocks); i++)
        if (strcmp(word, blocks[i].word) == 0) {
            add_blocks(state, line, &blocks[i]);
            return;
        }
    if (strcmp(word, "global") == 0)
        tk_builder_add(builder,
                       (tk_layer_spec){TK_LAYER_GLOBAL_MAX + tk_line_choice(line, "", reductions, -1), last});
    else if (strcmp(word, "flatten") == 0)
        tk_builder_add(builder, (tk_layer_spec){TK_LAYER_FLATTEN, last});
    else if (strcmp(word, "dropout") == 0)
        tk_block_dropout(builder, &(tk_block){.dropout = dropout_of(state, tk_line_share(line, "", NULL))});
    else if (strcmp(word, "pretrained") == 0)
        read_pretrained(state, line);
    else if (strcmp(word, "head") == 0)
        add_head(state, tk_line_share(line, "dropout", "0"));
    else
        tk_line_refuse(line,
                       "\"%s\" is not a block; they are conv, pw, dw, sep, ir, hb, dh, fir, maxpool, "
                       "avgpool, global, flatten, dense, dropout, pretrained and head",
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
        if (state->builder.network->layer_count == 0)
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
    tk_lines lines = tk_lines_start(state->builder.pool, text);
    for (char *line; (line = tk_lines_next(&lines));) {
        state->builder.line = lines.number;
        if (!read_line(state, line))
            return tk_fail_within(error, "%s, line %d", name, lines.number);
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
    const tk_network *base = state->request->base;
    const tk_layer *input = base->layers;
    add_input(state, (int[]){input->height, input->width, input->channels}, input->spec.norm);
    copy_base(state, base->layer_count - 1 - (tk_network_output(base)->spec.kind == TK_LAYER_CONV));
    if (!state->builder.failed)
        add_head(state, 0);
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
        return tk_text_read(pool, name, error);
    tk_error_set(error, "\"%s\" is neither a file nor a built-in architecture (%s)", name,
                 tk_arch_names(pool));
    return NULL;
}

bool tk_arch_build(tk_pool *pool, const tk_arch_request *request, tk_network *network, tk_error *error)
{
    const tk_train_options *options = request->options;
    reader state = {{pool, network, error, .edge = TK_EDGE_SAME, .activation = TK_RELU, .norm = true,
                     .base = request->base},
                    request,
                    .parameters.error = error,
                    .forced_activation = -1,
                    .rounding = 1};
    state.changes = option_line(&state, options->set ? options->set : "");
    if (options->activation) {
        tk_arch_line given = option_line(&state, options->activation);
        state.forced_activation = tk_line_choice(&given, "", activations, -1);
        if (!tk_line_finish(&given))
            return tk_fail_within(error, "--activation");
    }
    if (state.changes.failed)
        return tk_fail_within(error, "--set");
    if (options->arch_text)
        return read_file(&state, options->arch_text, options->arch ? options->arch : "the architecture");
    if (!options->arch)
        return request->base ? reuse_base(&state) : tk_fail(error, "name an architecture with --arch");
    const char *text = find_text(pool, options->arch, error);
    return text && read_file(&state, text, options->arch);
}
