// Hands a module's files to the front end, each as it was when first read.
#ifndef TILEC_RUNTIME_READING_H
#define TILEC_RUNTIME_READING_H

#include "runtime/module.h"

// From `text`, or if that is null from the module's path.
void read_main_file(Job *job, tilec_module *module, Bytes text);
// Null where the main file is source.
const Function *read_printed_ir(Job *job, tilec_module *module);
// `transcript`, unless it is null, gets the host's answers.
Reader *read_source(Job *job, tilec_module *module, Transcript *transcript);

// An imported file, or an environment variable, as the module first read it.
typedef struct ModuleInput {
    const char *name;
    Bytes contents;
    bool is_variable;
} ModuleInput;

typedef LIST(ModuleInput) ModuleInputs;

Bytes module_text(const tilec_module *module);
ModuleInputs module_inputs(Job *job, tilec_module *module);
void module_add_input(Job *job, tilec_module *module, ModuleInput input);

// A compile usually parses afresh, in its own job. That is quick, and compiles then share nothing that changes.
typedef struct Reading {
    Job *job;
    tilec_kernel *kernel;
    bool tells_notes;
    PhaseTimer *timer;       // may be null
    uint64_t started;        // by clock_nanoseconds
    Transcript *transcript;  // gets the host's answers; may be null
    bool observes_variables; // as in ReaderOptions
    Witness *witness;        // for reading_complete; may be null
    // Set once it is first used.
    tilec_module *module;
    Reader *reader;
    int sm;                 // for which it reads
    const KernelInfo *info; // clear it to turn to another kernel of the module
    int doubts;             // as frontend_complete counts them
    Hasher sources;         // of all the text that was read
    Table turns;            // how often this compile has asked each question
    const char *unanswered; // the complaint about one that a copy has no answer to
    // Where compiles share it: the parsing that each is spared, and the memory that the earlier ones took.
    double spared_ms;
    size_t earlier_bytes;
} Reading;

// As frontend_complete. `completed` gets a value for each parameter.
bool reading_complete(Reading *reading, const Arguments *given, int choice, tilec_arg *completed, Target *target,
                      const char **description);

// As frontend_tuning_key.
const bool *reading_tuning_key(Reading *reading, int sm);

// The kernel's IR for a signature.
Function *reading_specialise(Reading *reading, const tilec_arg *signature, Target target, LayoutSource *layouts);

#endif
