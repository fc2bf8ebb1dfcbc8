// The tilec command: picks a subcommand, runs it as one job, and turns the outcome into an exit status.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/files.h"
#include "support/suggestion.h"

const Command *const COMMANDS[] = {&COMPILE_COMMAND, &RUN_COMMAND,      &REPORT_COMMAND,     &BENCH_COMMAND,
                                   &TUNE_COMMAND,    &WARM_COMMAND,     &TRACK_COMMAND,      &COMPARE_COMMAND,
                                   &BUNDLE_COMMAND,  &LIST_COMMAND,     &LAYOUT_COMMAND,     &CACHE_COMMAND,
                                   &INFO_COMMAND,    &SELFTEST_COMMAND, &COMPLETION_COMMAND, NULL};

// A script may give these to every command.
#define SHARED_OPTIONS (TARGET_OPTIONS | CACHE_OPTIONS | SOURCE_OPTIONS)

typedef struct Invocation {
    int count;
    char **words; // after the program's name
    const Command *command;
    Session *session;
} Invocation;

static void print_overview(FILE *stream) {
    fputs("tilec compiles and runs tile kernels written in Triton's kernel language.\n\n"
          "usage: tilec COMMAND [ARGUMENT...]\n\n",
          stream);
    for (int i = 0; COMMANDS[i]; i++)
        fprintf(stream, "  %-11s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n`tilec COMMAND --help` says more. Exit status: 0 done; 1 a fault in the kernel or its input, a failed\n"
          "check or a regression; 2 wrong usage; 3 the machine lacks something.\n",
          stream);
}

static void print_help(Job *job, const Command *command) {
    Text options = {.job = job};
    options_describe(&options, command->options | TAKES(HELP), REPEATABLE_OPTIONS | command->repeatable);
    printf("usage: tilec %s %s%s[OPTION...]\n\n%s\n%s", command->name, command->operands, *command->operands ? " " : "",
           command->details, text_string(&options));
}

static const Command *find_command(Job *job, const char *name) {
    Suggestion suggestion = {.misspelt = name};
    for (int i = 0; COMMANDS[i]; i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0)
            return COMMANDS[i];
        suggestion_consider(&suggestion, COMMANDS[i]->name);
    }
    job_fail(job, STATUS_USAGE, "there is no command '%s'%s", name, suggestion_text(job, &suggestion));
}

static void claim_json(const Options *options, Option option, const char *spelling) {
    Claim claim = {.option = spelling, .path = option_text(options, option), .kind = FILE_JSON};
    claim.awaits_folder = option_text(options, OPTION_REPORT);
    if (claim.path)
        output_claim(options->job, claim);
}

static void run_body(Job *job, void *data) {
    (void)job;
    Invocation *invocation = data;
    invocation->command->run(invocation->session);
}

// A command that ends in a failed check, kernel or comparison has still done its work.
static void run_and_finish(Job *job, Invocation *invocation) {
    const Session *session = invocation->session;
    const Command *command = invocation->command;
    Status status = job_run(job, run_body, invocation);
    if (status != STATUS_OK && status != STATUS_INVALID)
        job_fail_again(job);
    options_have_no_effect(session->options, SHARED_OPTIONS & ~command->options,
                           job_format(job, "on `tilec %s`", command->name));
    if (session->trace)
        trace_write(job, session->trace, option_text(session->options, OPTION_TRACE));
    if (status != STATUS_OK)
        job_fail_again(job);
}

static void run_command(Job *job, Invocation *invocation) {
    const Command *command = invocation->command;
    OptionSet accepted = command->options | TAKES(HELP) | SHARED_OPTIONS;
    OptionSet repeatable = REPEATABLE_OPTIONS | command->repeatable;
    const Options *options = options_parse(job, accepted, repeatable, invocation->count, invocation->words);
    if (option_text(options, OPTION_HELP)) {
        print_help(job, command);
        return;
    }
    if (options->operands.count < command->least_operands)
        job_fail(job, STATUS_USAGE, "write tilec %s %s", command->name, command->operands);
    if (options->operands.count > command->most_operands)
        job_fail(job, STATUS_USAGE, "'%s' is one argument too many", options->operands.items[command->most_operands]);
    // A driver that assembles only as it loads has a cache of its own, which would spoil the times of cold compiles.
    if (command->options & TAKES(RUNS) || option_text(options, OPTION_NO_CACHE))
        setenv("CUDA_CACHE_DISABLE", "1", false); // NOLINT(concurrency-mt-unsafe): there is no other thread yet
    invocation->session = session_create(job, options);
    session_check_options(invocation->session);
    claim_json(options, OPTION_METRICS, "--metrics");
    claim_json(options, OPTION_TRACE, "--trace");
    run_and_finish(job, invocation);
}

static void dispatch(Job *job, void *data) {
    Invocation *invocation = data;
    const char *first = invocation->words[0];
    bool is_help = strcmp(first, "help") == 0 || strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0;
    bool is_version = strcmp(first, "--version") == 0;
    int most_words = is_version ? 1 : is_help ? 2 : ANY_NUMBER;
    if (invocation->count > most_words)
        job_fail(job, STATUS_USAGE, "'%s' is one argument too many", invocation->words[most_words]);
    if (is_version) {
        printf("tilec %s\n", tilec_version());
    } else if (is_help && invocation->count > 1) {
        print_help(job, find_command(job, invocation->words[1]));
    } else if (is_help) {
        print_overview(stdout);
    } else {
        invocation->command = find_command(job, first);
        run_command(job, invocation);
    }
    if (fflush(stdout) || ferror(stdout))
        job_fail(job, STATUS_INVALID, "cannot write the output: %s", strerror(errno));
}

static int report_failure(const Job *job, const Command *command) {
    const char *marker = strstr(job->message, ": error: ");
    bool has_place = marker && marker < strchrnul(job->message, '\n');
    fflush(stdout);
    fprintf(stderr, "%s%s\n", has_place ? "" : "tilec: error: ", job->message);
    if (job->status != STATUS_USAGE)
        return job->status == STATUS_UNAVAILABLE || job->status == STATUS_NO_MEMORY ? EXIT_MACHINE_LACKS : EXIT_FAULT;
    fprintf(stderr, "See `tilec %s%s--help`.\n", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    Job job = {0};
    Invocation invocation = {.count = argc - 1, .words = argv + 1};
    int status =
        job_run(&job, dispatch, &invocation) == STATUS_OK ? EXIT_DONE : report_failure(&job, invocation.command);
    job_release(&job);
    return status;
}
