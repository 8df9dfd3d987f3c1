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

#define COMPILER "arm-none-eabi-gcc"
enum { LARGEST_FILE = 1 << 30 };

static bool run_compiler(tk_pool *pool, char *const *arguments, const char *log, tk_error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    pid_t child;
    int status = 0, failure = posix_spawnp(&child, COMPILER, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return tk_fail(error,
                       "cannot run " COMPILER
                       ": %s. On Debian, install gcc-arm-none-eabi and libnewlib-arm-none-eabi",
                       strerror(failure));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    size_t size;
    const char *messages = status ? tk_file_read(pool, log, LARGEST_FILE, &size, error) : NULL;
    return !status || tk_fail(error, COMPILER " failed: %s", messages ? messages : "");
}

static bool compile(tk_pool *pool, const tk_program *program, const char *folder, const char *elf,
                    tk_error *error)
{
    const char *name = program->options.name, *script = tk_pool_printf(pool, "%s/link.ld", folder);
    const char *text = tk_pool_printf(
        pool,
        "ENTRY(%1$s_run) EXTERN(%1$s_input %1$s_output)\n"
        "SECTIONS { .flash %2$#x : { *(.text*) *(.rodata*) } .bss %3$#x : { *(.bss." TK_ARENA_SYMBOL ") }\n"
        ".statics %4$#x : { *(.data*) *(.bss*) }\n"
        "/DISCARD/ : { *(.ARM.exidx*) } }\n",
        name, TK_FLASH_ADDRESS, TK_RAM_ADDRESS, TK_STATICS_ADDRESS);
    const char *arguments[] = {COMPILER,
                               tk_pool_printf(pool, "-mcpu=%s", program->options.target->name),
                               "-mfloat-abi=hard",
                               "-O2",
                               "-nostartfiles",
                               "-ffunction-sections",
                               "-fdata-sections",
                               "-Wl,--gc-sections",
                               "-T",
                               script,
                               tk_pool_printf(pool, "%s/%s.c", folder, name),
                               "-lm",
                               "-o",
                               elf,
                               NULL};
    tk_files files = {pool};
    tk_program_files(program, &files);
    return tk_files_write(&files, folder, error) && tk_file_write(script, text, strlen(text), error) &&
           run_compiler(pool, (char *const *)arguments, tk_pool_printf(pool, "%s/log", folder), error);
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
    const char *folder = tk_folder_make_temporary(pool, error);
    if (!folder)
        return false;
    size_t size;
    const char *path = tk_pool_printf(pool, "%s/program.elf", folder);
    const uint8_t *file = compile(pool, program, folder, path, error)
                              ? tk_file_read(pool, path, LARGEST_FILE, &size, error)
                              : NULL;
    tk_folder_remove(folder);
    if (file)
        load(pool, program, file, executable);
    return file != NULL;
}
