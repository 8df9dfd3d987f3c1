#include "cli/compiling.h"

#include <stdio.h>

static const char *folder;
static int as_json;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &folder, 0, "the folder for the C files", "DIR"},
    {"name", 0, POPT_ARG_STRING, &tk_requested.name, 0, "what files, functions and macros start with (model)",
     "NAME"},
    {"package", 0, POPT_ARG_STRING, &tk_requested.package, 0,
     "write a library for arduino, platformio, zephyr or esp-idf", "SYSTEM"},
    {"caller-arena", 0, POPT_ARG_NONE, &tk_requested.caller_arena, 0,
     "the program gives the arena, with NAME_use_arena()", NULL},
    {"json", 0, POPT_ARG_NONE, &as_json, 0, "print JSON", NULL},
    TK_OPTIONS_FROM(tk_compiling_options, "The target:"),
    POPT_TABLEEND,
};

static void report(const tk_program *program)
{
    const char *name = program->options.name;
    if (as_json) {
        tk_print_json(json_pack(
            "{ss ss sI sI sI sI}", "name", name, "target", program->options.target->name, "ram_bytes",
            (json_int_t)program->ram_bytes, "arena_bytes", (json_int_t)program->layout.bytes, "flash_bytes",
            (json_int_t)program->flash_bytes, "constant_bytes", (json_int_t)program->data_bytes));
        return;
    }
    printf("Wrote %s%s/%s.c and %s.h for %s.\n", folder, tk_requested.package ? "/src" : "", name, name,
           program->options.target->name);
    printf("RAM   %8zu bytes: an arena of %zu, input and output included, and up to %d of stack\n",
           program->ram_bytes, program->layout.bytes, TK_STACK_BYTES);
    printf("Flash %8zu bytes: %zu of constants, and an estimate for the code\n", program->flash_bytes,
           program->data_bytes);
}

static bool run(tk_pool *pool, const char *const *arguments, tk_error *error)
{
    if (!folder)
        return tk_bad_usage(error, "name a folder for the C files with -o DIR");
    tk_program program;
    const tk_graph *graph = tk_compile_requested(pool, arguments[0], &program, error);
    if (!graph || !tk_compile_write(pool, graph, &program, &tk_requested, folder, error))
        return false;
    report(&program);
    return true;
}

const tk_command tk_command_compile = {
    .name = "compile",
    .summary = "Turn a model into C for a microcontroller",
    .arguments = "MODEL --target TARGET -o DIR",
    .example = "tusker compile models/elephant.tflite --target cortex-m4 --name model -o generated",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .options = options,
    .run = run,
};
