// A stand-in for libcuda with two GPUs, which runs PTX in the simulator. Launches stay queued until something waits for
// them, and it notes each use that the real driver forbids. These are its controls.
#ifndef TILEC_TEST_HOST_STAND_IN_H
#define TILEC_TEST_HOST_STAND_IN_H

#pragma GCC visibility push(default)
#include <cuda.h>

enum {
    STAND_IN_MULTIPROCESSORS = 2,
    STAND_IN_RESIDENT_ON_EACH = 3,
    STAND_IN_REGISTERS = 40,
    STAND_IN_SPILL_BYTES = 16
};

typedef struct StandIn {
    const char *misuse;                                 // the first, or null
    int modules, assemblies, events, buffers, retains;  // living
    int events_made, assemblies_made, waits, maps_made; // so far
    int launches, cooperative_launches, dependent_launches, fills, host_functions, starts;
    int calls_until_failure; // the call that counts it down to zero gives `failure`
    CUresult failure;
    int capability; // of both GPUs
    int most_threads;
    size_t free_bytes;       // the most that one allocation may take; zero for plenty
    int gives_few_registers; // to a kernel whose warps trade them
    int refuses_null_maps;   // as a stricter driver might
} StandIn;

// Read and written by tests between calls.
extern StandIn stand_in;

// The latest waits of one stream for another, each at its count modulo MAX_STREAM_WAITS.
enum { MAX_STREAM_WAITS = 16 };
typedef struct StreamWait {
    CUstream waiting, awaited;
    int launches; // that came before it
} StreamWait;
extern StreamWait stream_waits[MAX_STREAM_WAITS];
extern int stream_wait_count;

// Also revives contexts that a fault has killed.
void stand_in_reset(void);

// For a test that is not written in C.
void stand_in_set_capability(int capability);

// A context that is no primary one.
CUcontext stand_in_own_context(void);
#pragma GCC visibility pop

#endif
