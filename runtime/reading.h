// Hands a module's files to the front end, each as it was when first read.
#ifndef TILEC_RUNTIME_READING_H
#define TILEC_RUNTIME_READING_H

#include "runtime/module.h"

// From `text`, or if that is null from the module's path.
void read_main_file(Job *job, tilec_module *module, Bytes text);
// Null where the main file is source.
const Function *read_printed_ir(Job *job, tilec_module *module);
Reader *read_source(Job *job, tilec_module *module);

// Every compile parses afresh, in its own job. That is quick, and compiles then share nothing that changes.
typedef struct Reading {
    Job *job;
    tilec_kernel *kernel;
    bool tells_notes;
    PhaseTimer *timer; // may be null
    uint64_t started;  // by clock_nanoseconds
    // Set once it is first used.
    tilec_module *module;
    Reader *reader;
    int sm;                 // for which it reads
    const KernelInfo *info; // clear it to turn to another kernel of the module
    int doubts;             // as frontend_complete counts them
    Hasher sources;         // of all the text that was read
} Reading;

// As frontend_complete. `completed` gets a value for each parameter.
bool reading_complete(Reading *reading, const Arguments *given, int choice, tilec_arg *completed, Target *target,
                      const char **description);

// The kernel's IR for a signature.
Function *reading_specialise(Reading *reading, const tilec_arg *signature, Target target, LayoutSource *layouts);

#endif
