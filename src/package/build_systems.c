#include "package/build_systems.h"

#include "base/file_kind.h"
#include "base/numbers.h"

#include <strings.h>

#define MADE TK_GENERATED_MARK " " TUSKER_VERSION

struct tk_build_system {
    const char *name;
    void (*add)(const tk_program *program, tk_files *files);
};

static void add_arduino(const tk_program *program, tk_files *files)
{
    const char *name = program->options.name, *prefix = tk_program_macro_prefix(files->pool, program);
    tk_text_add(
        tk_files_add(files, "library.properties"),
        "# " MADE "\nname=%1$s\nversion=1.0.0\nauthor=Tusker\nmaintainer=Tusker\n"
        "sentence=A neural network, compiled for %2$s.\nparagraph=It needs no interpreter and no heap.\n"
        "category=Data Processing\nurl=\narchitectures=*\nincludes=%1$s.h\n",
        name, program->options.target->name);
    tk_text *sketch = tk_files_add(files, "examples/self_test/self_test.ino");
    tk_text_add(sketch, "// " MADE "\n#include <%s.h>\n\nvoid setup()\n{\n    Serial.begin(115200);\n", name);
    if (program->options.caller_arena)
        tk_text_add(sketch, "    static uint64_t arena[%s_ARENA_BYTES / 8 + 1];\n    %s_use_arena(arena);\n",
                    prefix, name);
    tk_text_add(
        sketch,
        "}\n\nvoid loop()\n{\n"
        "    Serial.println(%1$s_self_test() ? \"The answers are right.\" : \"The answers are WRONG.\");\n"
        "    unsigned long start = micros();\n    %1$s_run();\n    Serial.print(micros() - start);\n"
        "    Serial.println(\" microseconds for a run\");\n    delay(1000);\n}\n",
        name);
}

static void add_platformio(const tk_program *program, tk_files *files)
{
    tk_text_add(tk_files_add(files, "library.json"),
                "{\"description\": \"" MADE " for %s\",\n \"name\": \"%s\",\n \"version\": \"1.0.0\",\n"
                " \"frameworks\": \"*\",\n \"platforms\": \"*\",\n \"build\": {\"flags\": \"-O2\", "
                "\"unflags\": \"-Os\"}}\n",
                program->options.target->name, program->options.name);
}

static void add_zephyr(const tk_program *program, tk_files *files)
{
    const char *name = program->options.name;
    tk_text_add(tk_files_add(files, "zephyr/module.yml"), "# " MADE "\nname: %s\nbuild:\n  cmake: zephyr\n",
                name);
    tk_text_add(tk_files_add(files, "zephyr/CMakeLists.txt"),
                "# " MADE "\nzephyr_include_directories(../src)\nzephyr_library_named(%1$s)\n"
                "zephyr_library_sources(../src/%1$s.c "
                "../src/%1$s_self_test.c)\nzephyr_library_compile_options(-O2)\n",
                name);
}

static void add_esp_idf(const tk_program *program, tk_files *files)
{
    tk_text_add(tk_files_add(files, "CMakeLists.txt"),
                "# " MADE "\nidf_component_register(SRCS src/%1$s.c src/%1$s_self_test.c INCLUDE_DIRS src)\n"
                "target_compile_options(${COMPONENT_LIB} PRIVATE -O2)\n",
                program->options.name);
}

const tk_build_system *tk_build_system_find(const char *name, tk_error *error)
{
    static const tk_build_system systems[] = {{"arduino", add_arduino},
                                              {"platformio", add_platformio},
                                              {"zephyr", add_zephyr},
                                              {"esp-idf", add_esp_idf}};
    for (int i = 0; i < TK_COUNT(systems); i++)
        if (strcasecmp(name, systems[i].name) == 0)
            return &systems[i];
    return tk_fail_null(error, "a package is arduino, platformio, zephyr or esp-idf, not \"%s\"", name);
}

void tk_build_system_add(const tk_build_system *system, const tk_program *program, tk_files *files)
{
    for (int i = 0; i < files->count; i++)
        files->items[i].path = tk_pool_printf(files->pool, "src/%s", files->items[i].path);
    system->add(program, files);
}
