// A suite's own copy of a source: all that a module read, and all that its host answered. copies.c also loads one.
#ifndef TILEC_RUNTIME_SUITES_COPIES_H
#define TILEC_RUNTIME_SUITES_COPIES_H

#include "runtime/transcript.h"
#include "support/suites/suite.h"

// The transcript is that of the module's loading and of one variant's compile.
const SuiteCopy *copy_of_module(Job *job, tilec_module *module, const Transcript *transcript);

// Enough digits of the digest to tell apart all that one suite holds.
const char *short_digest(Job *job, Digest digest);

#endif
