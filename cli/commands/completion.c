// Shell completion. The scripts of cli/completion/ only pass the line on, so the candidates come from the same tables
// as
// --help, and from the kernel file that the line names.
#include <stdio.h>
#include <string.h>

#include "cli/benchmark/timing.h"
#include "cli/command.h"

extern const char embedded_tilec_bash[], embedded_tilec_zsh[], embedded_tilec_fish[];

// What the words before the last one say.
typedef struct Line {
    Session *session;
    const char *partial; // the word to complete
    const Command *command;
    const char *file, *kernel;
    Option awaiting; // the option whose value comes next, or OPTION_COUNT
} Line;

static void offer(const Line *line, const char *word, const char *description) {
    if (strncmp(word, line->partial, strlen(line->partial)) == 0)
        printf("%s%s%s\n", word, description ? "\t" : "", description ? description : "");
}

static void offer_all(const Line *line, const char *const *words) {
    for (; *words; words++)
        offer(line, *words, NULL);
}

static Option option_named(const char *word) {
    Option option = 0;
    for (; option < OPTION_COUNT; option++) {
        const OptionInfo *info = option_info(option);
        if (strcmp(word, info->name) == 0 || (info->letter && strcmp(word, (char[]){'-', info->letter, 0}) == 0))
            break;
    }
    return option;
}

static void read_word(Line *line, const char *word) {
    Option awaiting = line->awaiting, named = option_named(word);
    line->awaiting =
        awaiting == OPTION_COUNT && named < OPTION_COUNT && option_info(named)->operand ? named : OPTION_COUNT;
    if (awaiting == OPTION_KERNEL)
        line->kernel = word;
    else if (awaiting == OPTION_COUNT && *word != '-' && !line->file)
        line->file = word;
}

static void offer_from_file(Job *job, void *data) {
    const Line *line = data;
    tilec_module *module = session_load(line->session, job, line->file, NULL);
    tilec_kernel *kernel = NULL;
    if (line->awaiting == OPTION_KERNEL) {
        for (int i = 0; (kernel = tilec_module_kernel_at(module, i)); i++)
            offer(line, tilec_kernel_name(kernel), NULL);
        return;
    }
    require(job, tilec_module_kernel(module, line->kernel, &kernel));
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(kernel, i)); i++)
        offer(line, job_format(job, "%s=", parameter->name), NULL);
}

static void offer_values(const Line *line) {
    switch (line->awaiting) {
    case OPTION_EMIT: offer_all(line, STAGE_NAMES); break;
    case OPTION_DEVICE: offer_all(line, DEVICE_NAMES); break;
    case OPTION_TIMER: offer_all(line, TIMER_NAMES); break;
    case OPTION_FORMAT: offer_all(line, FORMAT_NAMES); break;
    case OPTION_ARCH:
        for (int i = 0; tilec_architecture(i); i++)
            offer(line, tilec_architecture_name(tilec_architecture(i)), NULL);
        break;
    default: break;
    }
}

// Where this offers nothing, the shell offers files. A file that cannot be read just has no names to give.
static void offer_for_command(Line *line) {
    bool is_option = line->awaiting == OPTION_COUNT && *line->partial == '-';
    bool wants_name =
        (line->awaiting == OPTION_KERNEL || line->awaiting == OPTION_COUNT) && !strchr(line->partial, '=');
    for (Option option = 0; is_option && option < OPTION_COUNT; option++)
        if ((line->command->options | TAKES(HELP)) >> option & 1)
            offer(line, option_info(option)->name, option_info(option)->help);
    offer_values(line);
    if (!is_option && wants_name && line->file && line->command->options & TAKES(KERNEL))
        job_run(line->session->job, offer_from_file, line);
}

static void complete(Session *session, const char *const *words, int count) {
    Line line = {.session = session, .partial = count ? words[count - 1] : "", .awaiting = OPTION_COUNT};
    bool wants_command = count <= 1 || (count == 2 && strcmp(words[0], "help") == 0);
    for (const Command *const *command = COMMANDS; *command; command++) {
        if (wants_command)
            offer(&line, (*command)->name, (*command)->summary);
        else if (strcmp(words[0], (*command)->name) == 0)
            line.command = *command;
    }
    for (int i = 1; i < count - 1; i++)
        read_word(&line, words[i]);
    if (line.command)
        offer_for_command(&line);
}

static void completion(Session *session) {
    static const char *const SHELLS[] = {"bash", "zsh", "fish", NULL};
    static const char *const SCRIPTS[] = {embedded_tilec_bash, embedded_tilec_zsh, embedded_tilec_fish};
    const Strings *operands = &session->options->operands;
    if (strcmp(operands->items[0], "after") == 0) {
        complete(session, operands->items + 1, operands->count - 1);
        return;
    }
    if (operands->count > 1)
        job_fail(session->job, STATUS_USAGE, "'%s' is one argument too many", operands->items[1]);
    fputs(SCRIPTS[word_choice(session->job, "the shell", operands->items[0], SHELLS)], stdout);
}

const Command COMPLETION_COMMAND = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .summary = "print a script with which the shell completes tilec's words",
    .details = "The script completes commands, options and their values, and a file's kernels and parameters. It gets\n"
               "them from `tilec completion after -- WORD...`, which lists what the last word may become.\n\n"
               "  eval \"$(tilec completion bash)\"\n",
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .run = completion,
};
