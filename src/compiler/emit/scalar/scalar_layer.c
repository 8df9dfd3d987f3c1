#include "compiler/emit/scalar/scalar_layer.h"

#include "base/numbers.h"
#include "compiler/emit/scalar/thumb1.h"

enum { LARGEST_SUM = (1 << 29) - 1, LONGEST_SHIFT = 21, FEWEST_PIECES = 3, MOST_PIECES = 4 };

/* Gives a channel that never changes a factor that the quick ways of rescaling take. */
static void silence_if_constant(tk_step *step, int channel, int8_t *weights, int32_t *biases,
                                tk_factor *factors)
{
    const tk_finish *finish = &step->layer.conv.finish;
    const tk_int_range sums = tk_step_sum_range(step, channel);
    if (!tk_range_is_monotone(sums, factors[channel]))
        return;
    const int32_t low = finish->low - finish->zero, high = finish->high - finish->zero;
    const int32_t level = tk_clamp(tk_rescale((int32_t)sums.low, factors[channel]), low, high);
    if (level != tk_clamp(tk_rescale((int32_t)sums.high, factors[channel]), low, high))
        return;
    const tk_filter filter = tk_step_filter(step, channel);
    for (ptrdiff_t k = 0; k < filter.count; k++)
        weights[filter.first - weights + k * filter.step] = 0;
    biases[channel] = 4 * level;
    factors[channel] = (tk_factor){1 << 30, -1};
}

static void silence_constant_channels(tk_pool *pool, tk_step *step)
{
    tk_conv *conv = &step->layer.conv;
    const size_t channels = (size_t)conv->window.out_c;
    int8_t *weights = tk_pool_copy(pool, conv->weights, tk_step_weight_count(step));
    int32_t *biases = tk_pool_copy(pool, conv->biases, channels * sizeof *biases);
    tk_factor *factors = tk_pool_copy(pool, conv->factors, channels * sizeof *factors);
    conv->weights = weights;
    conv->biases = biases;
    conv->factors = factors;
    for (int c = 0; c < conv->window.out_c; c++)
        silence_if_constant(step, c, weights, biases, factors);
}

static int method_of(const tk_conv *conv)
{
    const tk_finish *finish = &conv->finish;
    for (int c = 0; c < conv->window.out_c; c++)
        if (conv->factors[c].shift >= 0 || conv->factors[c].shift < -LONGEST_SHIFT)
            return TK_SCALAR_ANY;
    if (finish->zero < finish->low || finish->zero > finish->high)
        return TK_SCALAR_ANY;
    return finish->zero == finish->low ? TK_SCALAR_RELU : TK_SCALAR_SIGNED;
}

bool tk_scalar_start(const tk_target *target, const tk_step *step, tk_code *code, tk_scalar_generator *g)
{
    const tk_conv *conv = &g->step.layer.conv;
    *g = (tk_scalar_generator){*step, code, target->has_few_registers, tk_step_filter(step, 0).count};
    silence_constant_channels(code->data.pool, &g->step);
    g->method = method_of(conv);
    g->biases = TK_NEW(code->data.pool, uint32_t, conv->window.out_c);
    int pieces = FEWEST_PIECES;
    for (int c = 0; c < conv->window.out_c; c++) {
        const tk_int_range sums = tk_step_sum_range(&g->step, c);
        if (TK_MAX(-sums.low, sums.high) > LARGEST_SUM)
            return false;
        const int64_t largest = g->method == TK_SCALAR_RELU ? sums.high : TK_MAX(-sums.low, sums.high);
        while (g->method != TK_SCALAR_ANY && pieces <= MOST_PIECES &&
               !tk_thumb1_can_rescale(pieces, largest, conv->factors[c]))
            pieces++;
        g->biases[c] = (uint32_t)conv->biases[c];
        for (int k = 0; k < g->depth; k++)
            g->biases[c] -= (uint32_t)(conv->input_zero * tk_step_weight(&g->step, c, k));
    }
    if (g->is_thumb && pieces > MOST_PIECES)
        g->method = TK_SCALAR_ANY;
    g->pieces = g->is_thumb && g->method != TK_SCALAR_ANY ? pieces : 0;
    return true;
}

const char *tk_scalar_define_function(tk_code *code, const char *name, const char *parameters,
                                      const char *call)
{
    tk_text_add(&code->definitions,
                "#ifndef %1$s\n#define %1$s %1$s\nTK_SHARED void %1$s(%2$s)\n{\n    %3$s;\n}\n#endif\n", name,
                parameters, call);
    return name;
}

const char *tk_scalar_common(const tk_scalar_generator *g)
{
    const tk_conv *conv = &g->step.layer.conv;
    tk_code *code = g->code;
    int32_t *words = TK_NEW(code->data.pool, int32_t, 3 * conv->window.out_c), *word = words;
    for (int c = 0; c < conv->window.out_c; c++) {
        *word++ = (int32_t)g->biases[c];
        *word++ = conv->factors[c].multiplier;
        *word++ = conv->factors[c].shift;
    }
    const char *finish = tk_code_finish(code, &conv->finish);
    const char *channels = tk_code_add_array(code, "channels", TK_ARRAY_WORDS, words, (size_t)(word - words));
    return tk_pool_printf(code->data.pool, "{{%s},\n     %d, %d, %d, %s, %s, %s}",
                          tk_code_integers(code, &conv->window, sizeof conv->window), conv->input_zero,
                          tk_window_pads(&conv->window), g->method, finish, channels,
                          g->pieces ? tk_thumb1_store(code, &conv->finish, g->pieces) : "NULL");
}

double tk_scalar_store_cycles(const tk_scalar_generator *g)
{
    static const double cycles[2][3] = {{8, 11, 22}, {17, 27, 50}};
    return cycles[g->is_thumb][g->method];
}

size_t tk_scalar_store_bytes(const tk_scalar_generator *g)
{
    static const size_t bytes[] = {44, 72, 140};
    return g->pieces ? 0 : bytes[g->method] + (g->step.layer.conv.finish.table ? 16 : 0);
}
