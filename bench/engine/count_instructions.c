/* A QEMU plugin that logs how many instructions the guest ran. Debian ships no header for plugins. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#pragma GCC visibility push(default)
struct qemu_plugin_tb;
size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, struct qemu_plugin_tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_plugin_tb *block, void (*callback)(unsigned, void *),
                                          int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);
void qemu_plugin_outs(const char *text);

int qemu_plugin_version = 1; /* QEMU 6 to 8 */
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
#pragma GCC visibility pop

static unsigned long long instructions;

static void count(unsigned core, void *size)
{
    (void)core;
    instructions += (uintptr_t)size;
}

static void watch(uint64_t id, struct qemu_plugin_tb *block)
{
    (void)id;
    qemu_plugin_register_vcpu_tb_exec_cb(block, count, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void report(uint64_t id, void *data)
{
    (void)id, (void)data;
    char text[32];
    snprintf(text, sizeof text, "%llu\n", instructions);
    qemu_plugin_outs(text);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    (void)info, (void)argc, (void)argv;
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
