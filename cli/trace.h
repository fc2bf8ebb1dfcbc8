// A trace in Chrome's JSON format, which Perfetto opens.
#ifndef TILEC_CLI_TRACE_H
#define TILEC_CLI_TRACE_H

#include "support/job.h"

typedef struct Trace Trace;

Trace *trace_create(Job *job);

// A stretch of the calling thread's time, by clock_nanoseconds. Safe from any thread; a null trace records nothing.
void trace_add(Trace *trace, const char *kernel, const char *name, uint64_t start, uint64_t end);

void trace_write(Job *job, const Trace *trace, const char *path);

#endif
