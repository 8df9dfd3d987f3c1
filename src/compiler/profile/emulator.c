#include "compiler/profile/emulator.h"

#include "base/numbers.h"
#include "compiler/profile/executable.h"
#include "compiler/profile/timing.h"

#include <unicorn/unicorn.h>

enum { STACK_ADDRESS = 0x10000000, STACK_TOP = STACK_ADDRESS + (64 << 10), RETURN_ADDRESS = 0x1fff0000 };
enum { LARGEST_ARENA = 1 << 28, LARGEST_FLASH = 1 << 27, MOST_ACCESSES = 1 << 15, STALE_BYTE = 0xa5 };

typedef struct {
    tk_basic_block block;
    int step; /* that starts here, or -1 */
} known_block;

struct tk_emulator {
    tk_pool *pool;
    const tk_program *program;
    const tk_target *target;
    tk_executable executable;
    uc_engine *engine;
    csh disassembler;
    uint8_t *arena, *initial_statics;
    known_block **blocks; /* by halfword of flash */
    uint32_t code_halfwords;

    tk_timing timing;
    tk_basic_block *running;
    uint32_t accesses[MOST_ACCESSES], access_count;
    uint32_t lowest_stack, stray_access;
    int step;
    uint64_t *step_cycles, charged, instructions;
};

/* The low two bits of a RISC-V instruction say whether it takes four bytes or two. */
static int count_riscv(const uint8_t *code, uint32_t bytes)
{
    int count = 0;
    for (uint32_t at = 0; at < bytes; at += (code[at] & 3) == 3 ? 4 : 2)
        count++;
    return count;
}

static tk_basic_block decode_thumb(tk_emulator *e, uint32_t address, uint32_t bytes)
{
    cs_insn *code;
    size_t count = cs_disasm(e->disassembler, e->executable.flash + (address - TK_FLASH_ADDRESS), bytes,
                             address, 0, &code);
    tk_insn *instructions = TK_NEW(e->pool, tk_insn, count + 1);
    tk_basic_block block = {address, bytes, (int)TK_MAX(count, 1), .instructions = instructions};
    for (size_t k = 0; k < count; k++) {
        instructions[k] = tk_insn_decode(e->disassembler, code + k);
        block.words += instructions[k].words;
        block.conditional_words += instructions[k].conditional ? instructions[k].words : 0;
    }
    if (count)
        cs_free(code, count);
    return block;
}

static known_block *decode_block(tk_emulator *e, uint32_t address, uint32_t bytes)
{
    known_block *known = TK_NEW(e->pool, known_block, 1);
    *known = (known_block){{address, bytes}, -1};
    if (e->target->is_riscv)
        known->block.count = count_riscv(e->executable.flash + (address - TK_FLASH_ADDRESS), bytes);
    else
        known->block = decode_thumb(e, address, bytes);
    for (int k = 0; k < e->program->plan->step_count; k++)
        if (e->executable.step_functions[k] == address)
            known->step = k;
    return known;
}

/* A block is timed once it has run, when its accesses and its successor are known. */
static void retire(tk_emulator *e, uint32_t next)
{
    if (!e->running)
        return;
    bool straddles =
        next != RETURN_ADDRESS && next & 2 && e->executable.flash[next - TK_FLASH_ADDRESS + 1] >= 0xe8;
    if (!e->target->counts_instructions)
        tk_timing_retire(&e->timing, e->running, e->accesses, e->access_count, next, straddles);
    e->instructions += (uint64_t)e->running->count;
    e->running = NULL;
}

static void charge_step(tk_emulator *e)
{
    uint64_t now = e->target->counts_instructions ? e->instructions : tk_timing_cycles(&e->timing);
    e->step_cycles[e->step] += now - e->charged;
    e->charged = now;
}

static void on_block(uc_engine *engine, uint64_t address, uint32_t bytes, void *context)
{
    (void)engine;
    tk_emulator *e = context;
    uint32_t halfword = ((uint32_t)address - TK_FLASH_ADDRESS) / 2;
    if (halfword >= e->executable.flash_bytes / 2 || !bytes)
        return;
    retire(e, (uint32_t)address);
    known_block **known = &e->blocks[halfword];
    if (!*known || (*known)->block.bytes != bytes)
        *known = decode_block(e, (uint32_t)address, bytes);
    e->code_halfwords = TK_MAX(e->code_halfwords, halfword + 1);
    if ((*known)->step >= 0) {
        charge_step(e);
        e->step = (*known)->step;
    }
    e->running = &(*known)->block;
    e->access_count = 0;
}

static void on_access(uc_engine *engine, uc_mem_type type, uint64_t wide_address, int size, int64_t value,
                      void *context)
{
    (void)type, (void)value;
    tk_emulator *e = context;
    uint32_t address = (uint32_t)wide_address, last = address + (uint32_t)size - 1;
    for (uint32_t word = address; word <= last && e->access_count < MOST_ACCESSES; word += 4)
        e->accesses[e->access_count++] = word;
    if (address < STACK_ADDRESS) {
        tk_timing_read_flash(&e->timing, address);
        tk_timing_read_flash(&e->timing, last);
    } else if (address < STACK_TOP) {
        e->lowest_stack = TK_MIN(e->lowest_stack, address);
    } else if (last - TK_RAM_ADDRESS >= e->program->layout.bytes &&
               last - TK_STATICS_ADDRESS >= e->executable.static_bytes) {
        e->stray_access = address;
        uc_emu_stop(engine);
    }
}

static bool call(tk_emulator *e, uint32_t function, uint32_t *result, tk_error *error)
{
    enum { SP, LINK, PC, RESULT };
    static const int arm[] = {UC_ARM_REG_SP, UC_ARM_REG_LR, UC_ARM_REG_PC, UC_ARM_REG_R0};
    static const int riscv[] = {UC_RISCV_REG_SP, UC_RISCV_REG_RA, UC_RISCV_REG_PC, UC_RISCV_REG_A0};
    const int *registers = e->target->is_riscv ? riscv : arm;
    uint32_t thumb = !e->target->is_riscv, sp = STACK_TOP, link = RETURN_ADDRESS | thumb, pc = 0;
    uc_reg_write(e->engine, registers[SP], &sp);
    uc_reg_write(e->engine, registers[LINK], &link);
    uc_err failure = uc_emu_start(e->engine, function | thumb, RETURN_ADDRESS, 0, 0);
    uc_reg_read(e->engine, registers[PC], &pc);
    uc_reg_read(e->engine, registers[RESULT], result);
    retire(e, RETURN_ADDRESS);
    if (e->stray_access)
        return tk_fail(error, "step %d reached outside the arena, to %#x", e->step, e->stray_access);
    if (failure || pc != RETURN_ADDRESS)
        return tk_fail(error, "step %d stopped at %#x: %s", e->step, pc, uc_strerror(failure));
    return true;
}

static bool open_core(tk_emulator *e)
{
    if (e->target->is_riscv)
        return !uc_open(UC_ARCH_RISCV, UC_MODE_RISCV32, &e->engine);
    return !cs_open(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8, &e->disassembler) &&
           !cs_option(e->disassembler, CS_OPT_DETAIL, CS_OPT_ON) &&
           !uc_open(UC_ARCH_ARM, UC_MODE_THUMB, &e->engine) &&
           !uc_ctl_set_cpu_model(e->engine, UC_CPU_ARM_CORTEX_M7);
}

static bool start_engine(tk_emulator *e)
{
    size_t arena_bytes = TK_ROUND_UP(e->program->layout.bytes, TK_PAGE_BYTES);
    e->arena = memset(TK_NEW(e->pool, uint8_t, arena_bytes), STALE_BYTE, arena_bytes);
    uc_hook hook;
    return open_core(e) &&
           !uc_mem_map_ptr(e->engine, TK_FLASH_ADDRESS, TK_ROUND_UP(e->executable.flash_bytes, TK_PAGE_BYTES),
                           UC_PROT_READ | UC_PROT_EXEC, e->executable.flash) &&
           !uc_mem_map_ptr(e->engine, TK_RAM_ADDRESS, arena_bytes, UC_PROT_READ | UC_PROT_WRITE, e->arena) &&
           (!e->executable.static_bytes ||
            !uc_mem_map_ptr(e->engine, TK_STATICS_ADDRESS,
                            TK_ROUND_UP(e->executable.static_bytes, TK_PAGE_BYTES),
                            UC_PROT_READ | UC_PROT_WRITE, e->executable.statics)) &&
           !uc_mem_map(e->engine, STACK_ADDRESS, STACK_TOP - STACK_ADDRESS, UC_PROT_READ | UC_PROT_WRITE) &&
           !uc_mem_map(e->engine, RETURN_ADDRESS, TK_PAGE_BYTES, UC_PROT_EXEC) &&
           !uc_hook_add(e->engine, &hook, UC_HOOK_BLOCK, on_block, e, 1, 0) &&
           !uc_hook_add(e->engine, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access, e, 1, 0);
}

static void close_core(void *emulator)
{
    tk_emulator *e = emulator;
    if (e->engine)
        uc_close(e->engine);
    if (e->disassembler)
        cs_close(&e->disassembler);
}

tk_emulator *tk_emulator_open(tk_pool *pool, const tk_program *program, tk_error *error)
{
    tk_emulator *e = TK_NEW(pool, tk_emulator, 1);
    e->pool = pool;
    e->program = program;
    e->target = program->options.target;
    if (!e->target->toolchain)
        return tk_fail_null(
            error, "there is no cycle model for %s; choose cortex-m0plus, cortex-m4, cortex-m7 or riscv32",
            e->target->name);
    if (program->ram_bytes > LARGEST_ARENA || program->flash_bytes > LARGEST_FLASH)
        return tk_fail_null(error, "the emulator has %d MiB of RAM and %d of flash", LARGEST_ARENA >> 20,
                            LARGEST_FLASH >> 20);
    if (!tk_executable_build(pool, program, &e->executable, error))
        return NULL;
    e->blocks = TK_NEW(pool, known_block *, e->executable.flash_bytes / 2);
    e->step_cycles = TK_NEW(pool, uint64_t, program->plan->step_count);
    e->initial_statics = tk_pool_copy(pool, e->executable.statics, e->executable.static_bytes);
    tk_pool_defer(pool, close_core, e);
    return start_engine(e) ? e : tk_fail_null(error, "the emulator could not be started");
}

static void go_cold(tk_emulator *e)
{
    e->timing = tk_timing_start(e->target->dual_issue);
    e->lowest_stack = STACK_TOP;
    e->step = 0;
    e->charged = e->instructions = 0;
    memset(e->step_cycles, 0, (size_t)e->program->plan->step_count * sizeof *e->step_cycles);
    for (uint32_t i = 0; i < e->code_halfwords; i++)
        if (e->blocks[i])
            e->blocks[i]->block.confidence = e->blocks[i]->block.target = 0;
}

bool tk_emulator_run(tk_emulator *e, const void *input, void *output, tk_run_cost *cost, tk_error *error)
{
    const tk_description *model = &e->program->plan->description;
    uint32_t input_address, output_address, unused;
    go_cold(e);
    if (!call(e, e->executable.input_function, &input_address, error) ||
        !call(e, e->executable.output_function, &output_address, error))
        return false;
    memcpy(e->arena + (input_address - TK_RAM_ADDRESS), input, model->input_bytes);
    go_cold(e);
    if (!call(e, e->executable.run_function, &unused, error))
        return false;
    charge_step(e);
    memcpy(output, e->arena + (output_address - TK_RAM_ADDRESS), model->output_bytes);
    *cost =
        (tk_run_cost){e->charged,
                      e->instructions,
                      e->step_cycles,
                      e->executable.flash_bytes,
                      STACK_TOP - e->lowest_stack,
                      e->program->layout.bytes + e->executable.static_bytes + STACK_TOP - e->lowest_stack};
    return true;
}

void tk_emulator_reset(tk_emulator *e)
{
    if (e->executable.static_bytes)
        memcpy(e->executable.statics, e->initial_statics, e->executable.static_bytes);
}
