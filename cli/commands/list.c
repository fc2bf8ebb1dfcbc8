#include <stdio.h>
#include <string.h>

#include "cli/command.h"

static void describe_kernel(Text *out, const tilec_kernel *kernel) {
    text_printf(out, "%s (", tilec_kernel_name(kernel));
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(kernel, i)); i++) {
        text_printf(out, "%s%s", i ? ", " : "", parameter->name);
        if (parameter->is_constexpr || parameter->type != TILEC_NO_TYPE)
            text_printf(out, ": %s", parameter->is_constexpr ? "constexpr" : tilec_type_name(parameter->type));
        if (!parameter->default_text)
            continue;
        text_add(out, " = ");
        for (const char *at = parameter->default_text; *at; at++)
            text_add_bytes(out, *at == '\n' ? " " : at, 1);
    }
    text_add(out, tilec_kernel_launch_default(kernel, 0) ? ")  [default launch]\n" : ")\n");
}

typedef struct Listing {
    Session *session;
    const char *text;
} Listing;

static void make_listing(Job *job, void *data) {
    Listing *listing = data;
    tilec_module *module = session_load(listing->session, job, listing->session->options->operands.items[0], NULL);
    Text out = {.job = job};
    const tilec_kernel *kernel = NULL;
    for (int i = 0; (kernel = tilec_module_kernel_at(module, i)); i++)
        describe_kernel(&out, kernel);
    listing->text = text_string(&out);
}

// Only a compile reads all the names that a kernel needs, so the library cannot say that a -D matches none.
static bool is_same_without_defines(Session *session, const char *text) {
    Options options = *session->options;
    options.given[OPTION_DEFINE].count = 0;
    session->is_quiet = true;
    Session plain = *session;
    plain.options = &options;
    Listing listing = {&plain, NULL};
    return job_run(session->job, make_listing, &listing) == STATUS_OK && strcmp(listing.text, text) == 0;
}

static void list(Session *session) {
    const Options *options = session->options;
    Listing listing = {session, NULL};
    make_listing(session->job, &listing);
    if (!*listing.text)
        say("%s has no function under @triton.jit or @tilec.jit", options->operands.items[0]);
    fputs(listing.text, stdout);
    if (option_text(options, OPTION_DEFINE) && is_same_without_defines(session, listing.text)) {
        const Strings *defines = &options->given[OPTION_DEFINE];
        for (int i = 0; i < defines->count; i++)
            say_once(session, job_format(session->job, "note: -D %s has no effect on this list", defines->items[i]));
    }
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
