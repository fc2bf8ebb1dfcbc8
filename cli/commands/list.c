#include <stdio.h>

#include "cli/command.h"

static void print_kernel(const tilec_kernel *kernel) {
    printf("%s (", tilec_kernel_name(kernel));
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(kernel, i)); i++) {
        printf("%s%s", i ? ", " : "", parameter->name);
        if (parameter->is_constexpr || parameter->type != TILEC_NO_TYPE)
            printf(": %s", parameter->is_constexpr ? "constexpr" : tilec_type_name(parameter->type));
        if (!parameter->default_text)
            continue;
        fputs(" = ", stdout);
        for (const char *at = parameter->default_text; *at; at++)
            putchar(*at == '\n' ? ' ' : *at);
    }
    puts(tilec_kernel_launch_default(kernel, 0) ? ")  [default launch]" : ")");
}

static void list(Session *session) {
    const char *path = session->options->operands.items[0];
    tilec_module *module = session_load(session, session->job, path, NULL);
    if (!tilec_module_kernel_at(module, 0))
        say("%s has no function under @triton.jit or @tilec.jit", path);
    const tilec_kernel *kernel = NULL;
    for (int i = 0; (kernel = tilec_module_kernel_at(module, i)); i++)
        print_kernel(kernel);
}

const Command LIST_COMMAND = {
    .name = "list",
    .operands = "FILE",
    .summary = "list a file's kernels and their parameters",
    .details = "Prints a line for each jit function of the file: its name, then its parameters.\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = SOURCE_OPTIONS,
    .run = list,
};
