#include "compiler/profile/executable.h"

#include "base/file.h"
#include "base/numbers.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_FILE = 1 << 30 };

static bool run_compiler(tk_pool *pool, char *const *arguments, const char *log, tk_error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int status = 0, failure = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return tk_fail(error, "cannot run %s: %s. On Debian, install %s", arguments[0], strerror(failure),
                       strstr(arguments[0], "riscv")
                           ? "gcc-riscv64-unknown-elf and picolibc-riscv64-unknown-elf"
                           : "gcc-arm-none-eabi and libnewlib-arm-none-eabi");
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    size_t size;
    const char *messages = status ? tk_file_read(pool, log, LARGEST_FILE, &size, error) : NULL;
    return !status || tk_fail(error, "%s failed: %s", arguments[0], messages ? messages : "");
}

/* Returns the ELF file's bytes. */
static const uint8_t *compile(tk_pool *pool, const tk_program *program, tk_error *error)
{
    const char *folder = tk_folder_make_temporary(pool, error);
    if (!folder)
        return NULL;
    const char *elf = tk_pool_printf(pool, "%s/program.elf", folder);
    const char *name = program->options.name, *script = tk_pool_printf(pool, "%s/link.ld", folder);
    const char *text = tk_pool_printf(pool,
                                      "ENTRY(%1$s_run) EXTERN(%1$s_input %1$s_output)\n"
                                      "SECTIONS { .flash %2$#x : { *(.text*) *(.rodata* .srodata*) } .bss "
                                      "%3$#x : { *(.*bss." TK_ARENA_SYMBOL ") }\n"
                                      ".statics %4$#x : { *(.data* .sdata*) *(.bss* .sbss*) }\n"
                                      "/DISCARD/ : { *(.ARM.exidx* .eh_frame) } }\n",
                                      name, TK_FLASH_ADDRESS, TK_RAM_ADDRESS, TK_STATICS_ADDRESS);
    char *flags =
        tk_pool_printf(pool, "%s -O2 -nostartfiles -ffunction-sections -fdata-sections -Wl,--gc-sections",
                       program->options.target->toolchain);
    const char *rest[] = {"-T", script, tk_pool_printf(pool, "%s/%s.c", folder, name), "-lm", "-o",
                          elf,  NULL};
    const char **arguments = NULL;
    int count = 0;
    for (char *left = flags; left;)
        *TK_APPEND(pool, arguments, count) = strsep(&left, " ");
    for (int i = 0; i < TK_COUNT(rest); i++)
        *TK_APPEND(pool, arguments, count) = rest[i];
    tk_files files = {pool};
    tk_program_files(program, &files);
    bool built = tk_files_write(&files, folder, error) && tk_file_write(script, text, strlen(text), error) &&
                 run_compiler(pool, (char *const *)arguments, tk_pool_printf(pool, "%s/log", folder), error);
    return built ? tk_file_read(pool, elf, LARGEST_FILE, &(size_t){0}, error) : NULL;
}

static void note_function(const tk_program *program, const char *name, uint32_t address,
                          tk_executable *executable)
{
    const char *prefix = program->options.name;
    const char *rest = strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : "";
    if (strcmp(rest, "_input") == 0)
        executable->input_function = address;
    else if (strcmp(rest, "_output") == 0)
        executable->output_function = address;
    else if (strcmp(rest, "_run") == 0)
        executable->run_function = address;
    else if (strncmp(name, TK_STEP_FUNCTION, strlen(TK_STEP_FUNCTION)) == 0)
        executable->step_functions[strtoul(name + strlen(TK_STEP_FUNCTION), NULL, 10) %
                                   (size_t)program->plan->step_count] = address;
}

/* The file has just come from the linker, so it is trusted. */
static void load(tk_pool *pool, const tk_program *program, const uint8_t *file, tk_executable *executable)
{
    const Elf32_Ehdr *header = (const Elf32_Ehdr *)file;
    const Elf32_Shdr *sections = (const Elf32_Shdr *)(file + header->e_shoff);
    *executable = (tk_executable){.step_functions = TK_NEW(pool, uint32_t, program->plan->step_count)};
    for (const Elf32_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_addr == TK_FLASH_ADDRESS) {
            executable->flash_bytes = section->sh_size;
            executable->flash =
                TK_NEW(pool, uint8_t, TK_ROUND_UP(section->sh_size, TK_PAGE_BYTES) + TK_PAGE_BYTES);
            memcpy(executable->flash, file + section->sh_offset, section->sh_size);
        }
        if (section->sh_addr == TK_STATICS_ADDRESS) {
            executable->static_bytes = section->sh_size;
            executable->statics = TK_NEW(pool, uint8_t, TK_ROUND_UP(section->sh_size, TK_PAGE_BYTES));
            memcpy(executable->statics, file + section->sh_offset,
                   section->sh_type == SHT_NOBITS ? 0 : section->sh_size);
        }
        const Elf32_Sym *symbols = (const Elf32_Sym *)(file + section->sh_offset);
        for (size_t i = 0; section->sh_type == SHT_SYMTAB && i < section->sh_size / sizeof *symbols; i++)
            if (ELF32_ST_TYPE(symbols[i].st_info) == STT_FUNC)
                note_function(program,
                              (const char *)file + sections[section->sh_link].sh_offset + symbols[i].st_name,
                              symbols[i].st_value & ~1u, executable);
    }
}

bool tk_executable_build(tk_pool *pool, const tk_program *program, tk_executable *executable, tk_error *error)
{
    tk_pool scratch = {0};
    const uint8_t *file = compile(&scratch, program, error);
    if (file)
        load(pool, program, file, executable);
    tk_pool_free(&scratch);
    return file != NULL;
}
