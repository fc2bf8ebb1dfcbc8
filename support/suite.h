// Suites: lists of variants, as JSON. The command and the library both read and write them here; docs/tracking.md
// describes the format.
#ifndef TILEC_SUPPORT_SUITE_H
#define TILEC_SUPPORT_SUITE_H

#include "support/files.h"

typedef LIST(const char *) SuiteStrings;

typedef struct SuiteArgument {
    const char *name, *value; // a VALUE, as it would be typed
} SuiteArgument;

// One entry as it is written, with the suite's own `include` and `defines` before its own. What it leaves out is zero.
typedef struct SuiteItem {
    const char *name, *file, *kernel;
    bool is_bare; // it stands for all the default launches of its file or folder
    SuiteStrings includes, defines;
    bool states_defines; // even if there are none
    LIST(SuiteArgument) arguments;
    const char *grid;
    int num_warps, num_stages, max_registers, sm;
    unsigned flags;    // of a tilec_request
    const char *fault; // why its launch cannot be read, which need not stop the other entries
} SuiteItem;

typedef struct SuiteFile {
    LIST(SuiteItem) items;
    SuiteStrings unknown_keys; // each once
} SuiteFile;

// `name` stands for the suite in messages.
SuiteFile suite_parse(Job *job, const char *name, Bytes text);

// The item as one line of JSON.
const char *suite_spell_item(Job *job, const SuiteItem *item);

// Says that these keys are ignored.
const char *suite_note_unknown_keys(Job *job, const char *name, const SuiteFile *suite);

#endif
