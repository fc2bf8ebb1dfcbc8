// A reading that a module keeps for its next compile, under TILEC_SHARE_READING. Without it, compiling each of a file's
// N kernels reads the file N times.
#ifndef TILEC_RUNTIME_SHARED_READING_H
#define TILEC_RUNTIME_SHARED_READING_H

#include "runtime/reading.h"

// A smaller file is read in less time than a kernel takes to compile.
bool module_is_worth_sharing(const tilec_module *module);

// Runs `body` in the job of the reading that `reading` gets, which no other thread has meanwhile. A failure is passed
// on to `job`.
void with_shared_reading(Job *job, tilec_kernel *kernel, Reading **reading, void (*body)(Job *job, void *data),
                         void *data);

// The reading holds the code that it made, which holds the module. So this comes before the module's last reference.
void module_drop_shared_reading(tilec_module *module);

#endif
