// From a variant to its entry in a suite.
#ifndef TILEC_RUNTIME_SUITES_ENTRIES_H
#define TILEC_RUNTIME_SUITES_ENTRIES_H

#include "runtime/suites/copies.h"

// All that tells one variant from another.
typedef struct Identity {
    tilec_kernel *kernel;
    const tilec_arg *signature;
    const tilec_device *device; // may be null
    Target target;
    unsigned flags; // of a request; only those that a suite holds count
} Identity;

// The variant's tile IR. The transcript gets all that its host is asked, from the loading of the module on.
Function *entry_read(Job *job, const Identity *identity, Transcript *transcript);

// With the signature for arguments, and no copy of its source. Its name is the kernel's and a digest of what makes the
// variant: the file's name, the signature, the options and the host's values. No source text goes into the digest, so
// the name outlives edits.
SuiteItem entry_describe(Job *job, const Identity *identity, const Transcript *transcript);

#endif
