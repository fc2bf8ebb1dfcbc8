// The command line, taken apart.
#ifndef TILEC_CLI_OPTIONS_H
#define TILEC_CLI_OPTIONS_H

#include "support/text.h"

typedef enum Option {
#define OPTION(identifier, name, letter, operand, help) OPTION_##identifier,
#include "cli/options.def"
#undef OPTION
    OPTION_COUNT
} Option;

// A row of options.def. The name has its two dashes.
typedef struct OptionInfo {
    const char *name;
    char letter;
    const char *operand, *help;
} OptionInfo;

const OptionInfo *option_info(Option option);

typedef unsigned __int128 OptionSet;
_Static_assert(OPTION_COUNT <= 128, "an OptionSet has a bit for each option");
#define TAKES(identifier) ((OptionSet)1 << OPTION_##identifier)
#define SOURCE_OPTIONS (TAKES(INCLUDE) | TAKES(DEFINE))
#define TARGET_OPTIONS                                                                                                 \
    (TAKES(NUM_WARPS) | TAKES(NUM_STAGES) | TAKES(ARCH) | TAKES(NO_TENSOR_MAPS) | TAKES(DEPENDENT_LAUNCH) |            \
     TAKES(MAXNREG) | TAKES(NO_FP_FUSION) | TAKES(KEEP_SUBNORMALS) | TAKES(DEBUG) | TAKES(NO_OVERFLOW_CHECKS) |        \
     TAKES(DEVICE))
#define CACHE_OPTIONS (TAKES(NO_CACHE) | TAKES(NO_LAYOUT_CACHE))
#define LAUNCH_OPTIONS                                                                                                 \
    (TAKES(GRID) | TAKES(CHECK) | TAKES(RTOL) | TAKES(ATOL) | TAKES(SEED) | TAKES(STEP_LIMIT) | TAKES(SCRATCH) |       \
     TAKES(ALLOW_RACES))
// These need a CPU device, so with one of them `auto` takes the simulator.
#define DEBUGGING_OPTIONS (TAKES(SANITIZE) | TAKES(TRAP_NAN) | TAKES(PROGRAM) | TAKES(DUMP) | TAKES(COSTS))
#define KERNEL_OPTIONS (TAKES(KERNEL) | SOURCE_OPTIONS | TARGET_OPTIONS | CACHE_OPTIONS | TAKES(METRICS) | TAKES(TRACE))
// Any other may be given again only with the same value, unless its command says otherwise.
#define REPEATABLE_OPTIONS                                                                                             \
    (TAKES(SAVE) | TAKES(DUMP) | TAKES(SWEEP) | TAKES(AGAINST) | TAKES(CONFIG) | TAKES(FILTER) | TAKES(METRIC) |       \
     SOURCE_OPTIONS)

typedef LIST(const char *) Strings;
bool strings_have(Strings strings, const char *string);

typedef struct Options {
    Job *job;
    OptionSet accepted, repeatable; // by this command
    Strings operands;
    Strings given[OPTION_COUNT]; // each time that an option was given
} Options;

// The first word is the subcommand. Options and operands come in any order, and `--` ends the options. All of these
// fail with STATUS_USAGE.
const Options *options_parse(Job *job, OptionSet accepted, OptionSet repeatable, int count, char *const *words);

// Says of each of these that was given, once in the process, that it has no effect `when`: "without --check".
void options_have_no_effect(const Options *options, OptionSet set, const char *when);

// The last one given, else null or the fallback.
const char *option_text(const Options *options, Option option);
uint64_t option_integer(const Options *options, Option option, uint64_t least, uint64_t most, uint64_t fallback);
double option_number(const Options *options, Option option, double fallback);
// The index in `choices`, which ends with null.
int option_choice(const Options *options, Option option, const char *const *choices, int fallback);

// The same for any word; `what` names it in the message.
int word_choice(Job *job, const char *what, const char *word, const char *const *choices);

// As one word of a command line.
const char *option_spelling(Job *job, Option option, const char *value);

void options_describe(Text *out, OptionSet options, OptionSet repeatable);

#endif
