// Ahead of time: variants as C, with a launcher for each kernel that needs only the driver. docs/bundles.md describes
// what is written.
//
//     items.c       compiles a host's items into cases, and groups them by launcher
//     guards.c      finds what a case's decorators depended on
//     leaves.c      flattens a case's arguments
//     inputs.c      derives each launcher's C parameters from all its cases
//     conditions.c  spells when a case may take a call, and in which order they are tried
//     header.c      the declarations
//     source.c      the launchers, after support.c.in, images.c's code and the functions of runs.c
#ifndef TILEC_RUNTIME_BUNDLE_BUNDLE_H
#define TILEC_RUNTIME_BUNDLE_BUNDLE_H

#include "runtime/bundle/guards.h"

// What a C parameter must hold for a leaf.
typedef enum LeafClass {
    LEAF_POINTER,
    LEAF_INTEGER,
    LEAF_REAL,
    LEAF_BITS,    // of a float that C lacks
    LEAF_NOTHING, // None, or a member that this case's tuple lacks
    LEAF_OTHER,   // a constant that is no number
} LeafClass;

// One of a case's arguments, with tuples flattened.
typedef struct Leaf {
    const char *path; // the parameter's name, and a member's indices: `pair.0`
    int parameter;
    LeafClass class;
    bool is_run_time;
    const tilec_arg *known; // its member of the signature
    const tilec_arg *guard; // the only value that it may take, or absent
    const tilec_arg *given; // what it was in the request, or what was supplied for it
    const char *kind;       // tells it from other cases' leaves, where its value cannot: `*fp16`, `relu`, `None`
} Leaf;

// A variant, with all that decides whether it takes a call.
typedef struct Case {
    const char *name; // for messages
    const tilec_variant *variant;
    Binary binary;
    const tilec_arg *given; // the request's, one for each parameter; null if they are not known
    Guards guards;
    const bool *is_chosen;        // for each parameter: a decorator or a tuner set it. May be null, like the next
    const bool *is_key;           // its value is part of the tuning key
    bool needs_exact_key;         // since the pruning rules are not at hand to say that it suits any other
    const char *grid;             // as an expression, or null
    const char *const *spellings; // as in tilec_bundle_item
    struct Case *fallback;        // for arguments that do not suit its launch plan

    LIST(Leaf *) leaves;
    Table leaves_by_path;
    const char *condition, *exact_key, *key_distance; // as C; the last two are null where any key will do
    int order, rank;                                  // as it was given; and how much it assumes
    int run;                                          // the number of the function that launches it
} Case;

// What a launcher takes for one path: a value, a string that names the leaf's kind, both or neither.
typedef struct Input {
    const char *path;
    int parameter, order;
    bool is_chosen, may_be_null;
    const char *type, *name; // of the value; the type is null if there is none
    const char *selector;    // the name of the string, or null
} Input;

typedef enum GridSource { GRID_FROM_CALLER, GRID_FROM_CALLBACK, GRID_FROM_FORMULA } GridSource;

typedef struct Launcher {
    const char *suffix; // of its symbols: `_add`, or nothing in the bundle of one variant
    const tilec_kernel *kernel;
    LIST(Case *) cases; // in the order in which they are tried
    LIST(Input *) inputs;
    Table inputs_by_path;
    GridSource grid_source;
} Launcher;

typedef struct Bundle {
    Job *job;
    const char *prefix;
    // That of `--emit c`. Its launcher has no constants, and takes its grid and each argument in the variant's own
    // type.
    bool is_one_variant;
    bool tells_notes;
    LIST(Launcher *) launchers;
} Bundle;

static inline const Target *case_target(const Case *c) {
    return &c->variant->code->settings.target;
}

static inline bool case_was_given(const Case *c, int parameter) {
    return c->given && c->given[parameter].kind != TILEC_ARG_ABSENT;
}

// leaves.c

void find_leaves(Job *job, Case *c);
const Leaf *leaf_of(const Case *c, const char *path); // null if it has none

// inputs.c

void find_inputs(const Bundle *bundle, Launcher *launcher);
const Input *input_of(const Launcher *launcher, const char *path);

// conditions.c

// Also drops the cases that an earlier one hides, and fails if one of those would give other results.
void find_conditions(const Bundle *bundle, Launcher *launcher);

// The leaf's value as C, in its own type.
const char *leaf_value(Job *job, const Launcher *launcher, const Leaf *leaf);

// For whoever asked for the bundle.
void bundle_note(const Bundle *bundle, const char *format, ...) PRINTF_LIKE(2, 3);

// header.c

void add_declarations(Text *out, const Bundle *bundle);
// Its name changes with any launcher's parameters. The header refers to it, and the source defines it.
const char *interface_symbol(const Bundle *bundle);
void add_heading(Text *out, const Bundle *bundle, const Launcher *launcher);

typedef struct Field {
    const char *type, *name;
} Field;

typedef LIST(Field) Fields;

// The launcher's parameters after its code.
Fields launcher_parameters(const Bundle *bundle, const Launcher *launcher);
// What a grid's callback is told.
bool input_is_told(const Input *input);

// source.c

// The source repeats the header's declarations.
Bytes bundle_header(const Bundle *bundle);
Bytes bundle_source(const Bundle *bundle);

// Derives all that those two need from the launchers' cases.
void bundle_plan(const Bundle *bundle);

#endif
