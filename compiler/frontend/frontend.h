// From source text to tile IR: reads a file's top level, finds its kernels, and specialises one.
#ifndef TILEC_COMPILER_FRONTEND_FRONTEND_H
#define TILEC_COMPILER_FRONTEND_FRONTEND_H

#include "compiler/ir/ir.h"
#include "compiler/syntax/syntax.h"
#include "support/phases.h"

enum { MAX_PARAMETERS = 1024 };

// A tuple of arguments that starts with this string stands for a call of its second member. It is TILEC_CALL.
#define CALL_MARK "\1call"
// One that starts with this stands for an object of the host's. It is TILEC_OBJECT.
#define OBJECT_MARK "\1object"

typedef enum ArgumentKind {
    ARGUMENT_ABSENT, // left for a default or a decorator to supply
    ARGUMENT_NONE,
    ARGUMENT_BOOL,
    ARGUMENT_INTEGER,
    ARGUMENT_FLOAT,
    ARGUMENT_STRING,
    ARGUMENT_DTYPE,
    ARGUMENT_TUPLE,
    ARGUMENT_MODULE,   // `string` is its dotted name
    ARGUMENT_GLOBAL,   // what the name `string` means in `module`: a jit function, a builtin such as tl.exp
    ARGUMENT_SOURCE,   // a resolver's answer: `string` is one function's `def`, whose names resolve in `module`
    ARGUMENT_RUN_TIME, // known only by type and promises; becomes a parameter of the function
} ArgumentKind;

typedef struct Argument {
    ArgumentKind kind;
    __int128 integer; // and bool
    double real;
    const char *string, *module;
    const char *path; // of a source, for messages, with the line at which it starts there
    int line;
    DType dtype; // of a dtype, or of a run-time value
    const struct Argument *members;
    int member_count;
    int divisor;          // run time: a power of two that divides it; 0 or 1 for none
    bool is_one;          // run time: an integer known to be 1, which is no parameter of the function
    const int64_t *shape; // run time: a buffer's extents, for decorators; null if unknown
    int rank;
    bool is_rewritten; // a heuristic has replaced the value that was given
} Argument;

// The package that the main file is in, which may be "", and the folder in which its imports are looked for first.
typedef struct MainPackage {
    const char *name, *root;
} MainPackage;

typedef struct ReaderOptions {
    const char *path;  // of the main file; for text in memory, its name in messages
    const char *bytes; // the main file as it was saved
    size_t length;
    MainPackage package; // zero to find it from the folders around the path
    const char *const *include_folders;
    int include_count;
    const char *const *defines; // each `[MODULE.]NAME=VALUE`
    int define_count;
    void *host;
    // Gives an imported file's bytes, which must outlive the job, or false if there is no such file. With null
    // `bytes`, it is asked only whether there is one.
    bool (*read_file)(Job *job, void *host, const char *path, const char **bytes, size_t *length);
    // Asked first what a global name means; false leaves it to the files. May be null.
    bool (*resolve)(Job *job, void *host, const char *module, const char *name, Argument *answer);
    // Asked about the host's own objects. Gives null, or why the host cannot answer. May be null.
    const char *(*ask)(Job *job, void *host, const char *question, const Argument *operands, Argument *answer);
    // Notes, and static_print's lines. May be null.
    void (*note)(void *host, const char *message);
    // Whether this note about something with no effect has yet to be given. Needed with `note`.
    bool (*is_first_mention)(Job *job, void *host, const char *message);
    // An environment variable's value, which must outlive the job; or null.
    const char *(*read_variable)(Job *job, void *host, const char *name);
    int sm;                  // of the target; 0 where kernels are only listed
    bool observes_variables; // an `observe` follows each assignment of a run-time value, with FUNCTION.NAME as its text
    PhaseTimer *timer;
} ReaderOptions;

typedef struct KernelParameter {
    const char *name;
    const char *default_text; // as written, or null
    bool is_constexpr, do_not_specialize, do_not_specialize_on_alignment;
    bool has_type; // by an annotation
    DType type;
} KernelParameter;

// One keyword of @tilec.launch, or one entry of a keyword that is a dict. `value` is spelt as on the command line.
typedef struct LaunchDefault {
    const char *keyword, *name, *value; // name is null outside a dict
} LaunchDefault;

typedef struct KernelInfo {
    const char *name;
    const Place *place;
    const KernelParameter *parameters;
    int parameter_count;
    const LaunchDefault *launch_defaults;
    int launch_default_count;
    bool has_heuristics, has_configurations; // what frontend_complete supplies may then depend on any argument's value
    const void *definition;
} KernelInfo;

// The modules read so far. It belongs to one job, and lives in its arena.
typedef struct Reader Reader;

Reader *frontend_open(Job *job, const ReaderOptions *options);

MainPackage frontend_package(const Reader *reader);

// The main file's jit functions, in order, and then those inside its functions. Following those functions may change
// globals, so a reader that has listed kernels, or has chosen one with no name, is not used to specialise.
const KernelInfo *frontend_kernels(Reader *reader, int *count);

// With a null name: the only kernel, or the only one with a default launch, or the only one that no other calls.
const KernelInfo *frontend_find_kernel(Reader *reader, const char *name);

// The values of arguments that are given by type. A heuristic that needs one is still followed if it is a formula over
// integers, and what it gives then holds wherever that formula does.
typedef struct Witness {
    const Argument *arguments;
    LIST(const char *) formulas; // conditions in Python's syntax, over the parameters' names
} Witness;

// Fills absent arguments, and num_warps and num_stages where they are 0, from decorators and defaults. Scalars come
// with their values where those are known, buffers as run-time pointers. `choice` counts the autotune configurations
// that agree with what was given and survive pruning; past the last (past 0, with none) the answer is false. Fails if
// an argument stays absent. `description`, unless null, gets the configuration in words, or null if none was used.
// `doubts` grows by one for each thing that might have changed the answer, but was passed over as unknown.
// `witness` may be null.
bool frontend_complete(Reader *reader, const KernelInfo *kernel, int choice, Argument *arguments, Target *target,
                       const char **description, int *doubts, Witness *witness);

// For each parameter, whether @triton.autotune's `key` names it. Null if there is no key that can be read.
const bool *frontend_tuning_key(Reader *reader, const KernelInfo *kernel);

// One argument a parameter, none absent. Those of kind ARGUMENT_RUN_TIME that are not known to be 1 become the
// function's parameters, in order, tuples flattened; all else is constant.
Function *frontend_specialise(Reader *reader, const KernelInfo *kernel, const Argument *arguments, Target target,
                              LayoutSource *layouts);

// A function of the language, as tilec_language_function describes it.
typedef struct CatalogueEntry {
    const char *owner, *group, *name, *parameters, *result, *doc;
} CatalogueEntry;

typedef struct Catalogue {
    Job *job;
    LIST(CatalogueEntry) entries;
} Catalogue;

Catalogue frontend_catalogue(Job *job);

#endif
