#include "compiler/emit/target.h"

#include "base/numbers.h"
#include "compiler/emit/dsp/dsp.h"
#include "compiler/emit/helium/helium.h"
#include "compiler/emit/scalar/scalar.h"

#include <strings.h>

static const tk_target targets[] = {
    {"cortex-m0plus", tk_scalar_offer, tk_scalar_large_offers, .has_few_registers = true,
     .toolchain = "arm-none-eabi-gcc -mcpu=cortex-m0plus", .default_mhz = 48, .counts_instructions = true},
    {"cortex-m4", tk_dsp_offer, tk_dsp_large_offers,
     .toolchain = "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard", .default_mhz = 64},
    {"cortex-m7", tk_dsp_offer, tk_dsp_large_offers, .dual_issue = true,
     .toolchain = "arm-none-eabi-gcc -mcpu=cortex-m7 -mfloat-abi=hard", .default_mhz = 216},
    {"cortex-m55", tk_helium_offer},
    {"riscv32", tk_scalar_offer, tk_scalar_large_offers,
     .toolchain = "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 --specs=picolibc.specs",
     .default_mhz = 160, .is_riscv = true, .counts_instructions = true},
    {"portable"},
};

const tk_target *tk_target_find(const char *name, tk_error *error)
{
    for (int i = 0; i < TK_COUNT(targets); i++)
        if (strcasecmp(name, targets[i].name) == 0)
            return &targets[i];
    tk_pool pool = {0};
    tk_text names = {&pool};
    for (int i = 0; i < TK_COUNT(targets); i++)
        tk_text_add(&names, "%s%s", i ? ", " : "", targets[i].name);
    tk_error_set(error, "there is no target \"%s\"; choose one of %s", name, names.data);
    tk_pool_free(&pool);
    return NULL;
}
