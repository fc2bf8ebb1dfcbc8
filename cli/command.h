// The subcommands. Each is defined in cli/commands/.
#ifndef TILEC_CLI_COMMAND_H
#define TILEC_CLI_COMMAND_H

#include "cli/session.h"

enum { EXIT_DONE, EXIT_FAULT, EXIT_USAGE, EXIT_MACHINE_LACKS };
enum { ANY_NUMBER = INT32_MAX };

typedef struct Command {
    const char *name, *operands, *summary;
    const char *details; // for --help, ending in a newline
    int least_operands, most_operands;
    OptionSet options;
    OptionSet repeatable;          // beside REPEATABLE_OPTIONS
    void (*run)(Session *session); // a failed check or a regression fails the job, like any other fault
} Command;

extern const Command COMPILE_COMMAND, RUN_COMMAND, BENCH_COMMAND, TUNE_COMMAND, TRACK_COMMAND, COMPARE_COMMAND;
extern const Command WARM_COMMAND;
extern const Command REPORT_COMMAND, LIST_COMMAND, LAYOUT_COMMAND, CACHE_COMMAND, INFO_COMMAND, SELFTEST_COMMAND;
extern const Command COMPLETION_COMMAND;

// Each of these lists ends with null.
extern const Command *const COMMANDS[];
extern const char *const STAGE_NAMES[], *const FORMAT_NAMES[]; // the values of --emit and --format

extern const Command BUNDLE_COMMAND;

#endif
