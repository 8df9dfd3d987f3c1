#include "compiler/emit/binary.h"

enum { LONGEST_SHIFT = 22, ADD_CODE_BYTES = 700, MORE_CODE_BYTES = 500 };

static void define_add(const tk_step *step, tk_code *code)
{
    const tk_binary *binary = &step->layer.binary;
    bool looks_up_a = binary->b_factor.multiplier == 1 << 30 && binary->b_factor.shift == 0;
    int32_t b_sign = binary->operation == TK_SUBTRACT ? -1 : 1, terms[256];
    int32_t weight = (looks_up_a ? b_sign : 1) * (1 << (TK_ADD_HEADROOM - 1));
    for (int byte = 0; byte < 256; byte++) {
        int32_t value =
            ((int8_t)byte - (looks_up_a ? binary->a_zero : binary->b_zero)) * (1 << TK_ADD_HEADROOM);
        terms[byte] = looks_up_a ? tk_rescale(value, binary->a_factor) - weight * binary->b_zero
                                 : b_sign * tk_rescale(value, binary->b_factor) - weight * binary->a_zero;
    }
    const char *plain = tk_code_binary(code, binary);
    tk_code_define_layer(code, "tk_tabled_add", "{%s}, %d, %d, %s", plain, looks_up_a, weight,
                         tk_code_add_array(code, "terms", TK_ARRAY_WORDS, terms, 256));
    code->kernel = "tk_tabled_add_s8";
    code->code_bytes = ADD_CODE_BYTES;
    code->cycles = 10.0 * binary->row_size * step->rows;
}

bool tk_binary_offer(const tk_step *step, tk_savings savings, tk_code *code)
{
    const tk_binary *binary = &step->layer.binary;
    if (binary->operation > TK_MULTIPLY || savings.saves_flash || binary->factor.shift > -1 ||
        binary->factor.shift < -LONGEST_SHIFT)
        return false;
    if (binary->operation == TK_MULTIPLY) {
        tk_code_plain(code, step);
        code->kernel = "tk_block_multiply_s8";
        code->code_bytes += MORE_CODE_BYTES;
    } else {
        define_add(step, code);
    }
    code->file = "binary_blocks.h";
    code->order = TK_READS_BEFORE_WRITING;
    return true;
}
