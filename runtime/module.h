// A source file with its kernels.
#ifndef TILEC_RUNTIME_MODULE_H
#define TILEC_RUNTIME_MODULE_H

#include "runtime/arguments/signature.h"
#include "runtime/context.h"

typedef struct Code Code;

struct tilec_kernel {
    tilec_module *module;
    const char *name;
    const char *path; // and the line, of its definition
    int line;
    int parameter_count, launch_default_count;
    const tilec_parameter *parameters;
    const tilec_launch_default *launch_defaults;
    _Atomic(const Rule *) rules; // replaced whole, so that a request sees one set
    bool has_heuristics, has_configurations;
    atomic_bool knows_tuning_key;
    // Printed IR fixes these; for source the signature is null.
    const tilec_arg *ir_signature;
    Target ir_target;
    Code *codes;            // a table of all its living code, under the context's lock
    atomic_uint generation; // counts the code that has become ready
};

typedef struct Snapshot Snapshot;
typedef struct Evaluator Evaluator;
typedef struct Transcript Transcript;
typedef struct SharedReading SharedReading;

struct tilec_module {
    atomic_int references;
    tilec_context *context;
    tilec_module_options options;
    const char *path;
    const Snapshot *main_file;
    MainPackage package;
    bool has_resolver, has_objects; // by its options, or by those of the module that it is a copy of
    bool is_copy;                   // so it reads neither files nor the environment
    const Transcript *transcript;   // of a copy, in place of its host
    tilec_kernel *kernels;
    int kernel_count;
    Table kernels_by_name;
    _Atomic(SharedReading *) shared_reading; // null while a compile has it
    MemoryEntry *cached;                     // the first entries of its code, under the memory cache's lock
    pthread_mutex_t lock;                    // over the rest
    Job store;                               // holds all that the module points to
    Table files;                             // by path, each as it was when first read
    const Snapshot *latest_file;
    Evaluator *idle_evaluators;
};

// Gives a new module what it is to have in place of files and a host, and gives its text.
typedef Bytes ModuleFiller(Job *job, tilec_module *module, const void *data);

tilec_error *module_load_filled(tilec_context *context, const char *path, const tilec_module_options *options,
                                ModuleFiller *fill, const void *data, tilec_module **module);

tilec_module *module_retain(tilec_module *module);
void module_drop(tilec_module *module);

// Checks a host's list against the kernel.
tilec_error *arguments_for(const tilec_kernel *kernel, const tilec_arg *args, int count, Arguments *arguments);

// Marks these parameters in the kernel's rules, as consulted too. Null stands for all.
void kernel_note_tuning_key(Job *job, tilec_kernel *kernel, const bool *is_key);

// Has these parameters consulted from now on, and gives the kernel's new rules.
const Rule *kernel_consult(Job *job, tilec_kernel *kernel, const bool *is_consulted);

#endif
