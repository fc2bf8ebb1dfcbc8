// Suites: lists of variants, as JSON. The command and the library both read and write them here. docs/tracking.md
// describes what is written by hand, which is version 1, and docs/recording.md what version 2 adds.
#ifndef TILEC_SUPPORT_SUITES_SUITE_H
#define TILEC_SUPPORT_SUITES_SUITE_H

#include "support/json.h"

// Version 1 ignores unknown keys, and may have any, so the key of the version is one that no other tool would choose.
#define SUITE_VERSION_KEY "tilec_suite"
enum { SUITE_VERSION = 2 };

typedef LIST(const char *) SuiteStrings;

typedef struct SuiteArgument {
    const char *name, *value; // a VALUE, as it would be typed
} SuiteArgument;

typedef LIST(SuiteArgument) SuiteArguments;

// The suite's own copy of a source.
typedef struct SuiteCopy {
    const char *id;
    const char *json; // for tilec_module_load_copy
    bool has_host;    // its names were a program's, so the file alone would not do
} SuiteCopy;

// Where an entry was recorded.
typedef struct SuiteDevice {
    const char *kind, *name; // as in tilec_device_info
    int sm;
} SuiteDevice;

// The fastest candidate on one kind of card.
typedef struct SuiteChoice {
    const char *card, *candidate; // their names
    int sm;
    double us; // zero where the recorded program chose it
} SuiteChoice;

// How a buffer's elements lay in the program.
typedef struct SuiteArray {
    const char *name;
    int rank;
    const int64_t *shape, *strides; // in elements
} SuiteArray;

typedef struct SuiteItem SuiteItem;
typedef LIST(SuiteItem) SuiteItems;

typedef struct SuiteTuning {
    const char *id;          // entries that differ only outside the key share it, and so their choices
    SuiteArguments key;      // the arguments that @triton.autotune's `key` names
    SuiteStrings parameters; // that the configurations set
    SuiteItems candidates;
    LIST(SuiteChoice) choices;
} SuiteTuning;

// One entry as it is written, with the suite's own `include` and `defines` before its own. What it leaves out is zero.
struct SuiteItem {
    const char *name, *file, *kernel;
    int position; // in the list of entries, from 0
    bool is_bare; // it stands for all the default launches of its file or folder
    SuiteStrings includes, defines;
    bool states_defines; // even if there are none
    SuiteArguments arguments;
    const char *grid;
    int num_warps, num_stages, max_registers, sm;
    unsigned flags;    // of a tilec_request
    const char *fault; // why its launch cannot be read, which need not stop the other entries

    // The rest is of version 2. Sizes and candidates are whole entries, which have neither of their own.
    const SuiteCopy *copy;
    const char *file_digest; // of the file, when it was recorded
    const char *code_digest; // of the text of its functions; it is only written
    LIST(SuiteArray) arrays; // likewise
    SuiteDevice device;
    int64_t launches;          // at all its sizes
    SuiteStrings needs_data;   // buffers whose content decides where it reads or writes, and which the suite lacks
    SuiteArguments heuristics; // each constant that one set, with the condition under which it gives that value
    SuiteArguments spellings;  // for people, of the constants that were Python's own objects
    SuiteItems sizes;          // its other launches
    SuiteTuning tuning;
    const char *label; // of a candidate
};

typedef struct SuiteFile {
    SuiteItems items;
    SuiteStrings unknown_keys; // each once
} SuiteFile;

// The flags that decide the code, each a key whose value is true. A null key ends them.
typedef struct SuiteFlag {
    const char *key;
    unsigned flag;
} SuiteFlag;

extern const SuiteFlag SUITE_FLAGS[];

// reading.c

// `name` stands for the suite in messages.
SuiteFile suite_parse(Job *job, const char *name, Bytes text);

// Says that these keys are ignored.
const char *suite_note_unknown_keys(Job *job, const char *name, const SuiteFile *suite);

// Null, or a clause that says why the entry can be compiled but not run.
const char *suite_why_not_runnable(Job *job, const SuiteItem *item);

// The candidate that was chosen for the card of that name, which may be null; else for any card of that target; else
// the item itself.
const SuiteItem *suite_item_tuned(const SuiteItem *item, const char *card, int sm);

// writing.c

// By which a reader tells that the file has changed. Null if it cannot be read.
const char *suite_file_digest(Job *job, const char *path);

// A whole suite of version 2, with a line for each entry, source and choice.
const char *suite_spell(Job *job, const json_t *suite);

// The same for items that have neither sizes nor candidates. They are sorted, and equal ones are written once.
const char *suite_spell_items(Job *job, SuiteItems items);

#endif
