// A compiled launch with its buffers on a device, ready to run.
#ifndef TILEC_CLI_EXECUTION_H
#define TILEC_CLI_EXECUTION_H

#include "cli/launch.h"

typedef struct DeviceBuffer {
    const char *name; // of the first parameter that has it
    Buffer *host;     // keeps the content from before the run
    tilec_device *device;
    void *address;
    unsigned char *result; // null until it is read back
} DeviceBuffer;

typedef struct DumpFiles DumpFiles;

typedef struct Execution {
    Launch *launch;
    tilec_device *device;
    tilec_variant *variant;
    tilec_grid grid;
    tilec_arg *args;
    LIST(DeviceBuffer *) buffers; // each once, in the parameters' order
    tilec_launch_options options;
    tilec_counts counts;
    DumpFiles *dumps; // null unless dumps_request was called
    bool has_run, has_printed;
    bool has_verdict; // a check has come as far as judging a buffer
    bool is_quiet;    // a check that passes prints nothing
} Execution;

// On the launch's own device.
Execution *execution_create(Launch *launch);

// The same, with buffers that `owner` holds, so that a buffer which both name is one.
Execution *execution_create_sharing(Launch *launch, Execution *owner);

// `data` is the Execution that is to hold the buffer.
Placer execution_place;

// Tells the launch which buffers were given as `empty`.
void execution_list_uninitialised(Execution *execution);

// If it has run, gives its buffers their first content back, and keeps the next run from printing or counting again.
void execution_rewind(Execution *execution);

// Launches and waits.
void execution_run(Execution *execution);

// Launches without waiting; `execution` is an Execution.
tilec_error *execution_queue(void *execution, void *stream);

// A buffer's content after the run.
const unsigned char *execution_result(const Execution *execution, const Buffer *buffer);

bool execution_has_changed(const Execution *execution, const Buffer *buffer);

#endif
