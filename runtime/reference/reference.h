// Interprets tile IR as the front end made it, before any pass: the oracle of --check.
#ifndef TILEC_RUNTIME_REFERENCE_REFERENCE_H
#define TILEC_RUNTIME_REFERENCE_REFERENCE_H

#include "compiler/ir/ir.h"
#include "support/cpu_launch.h"

// Inline assembly, or a libdevice function that libm lacks, to be evaluated on `count` elements.
typedef struct ForeignCall {
    const Op *op;
    const CpuLaunch *launch;
    const uint64_t *const *operands; // arrays of zero-extended bits
    uint64_t *const *results;
    int count;
} ForeignCall;

typedef struct ForeignHook {
    void (*evaluate)(Job *job, void *data, const ForeignCall *call);
    void *data;
} ForeignHook;

// Does not change the function, and allocates only in `job`, so threads may run one function at once. A fault fails
// the job with STATUS_INVALID at the operation's place. Layout IR runs too, its layouts ignored.
void reference_run(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook);

// Is shown the operand of each `observe` that one program runs, as zero-extended bits in row-major order.
typedef struct Observer {
    uint32_t program[3];
    void (*see)(Job *job, void *data, int probe, const uint64_t *elements); // may be null
    void *data;
} Observer;

// The store or atomic that last wrote a byte. If none did, the last whose mask kept it from that byte.
typedef struct Writer {
    const unsigned char *byte;
    const Op *op; // null if there is neither
    bool is_masked;
    uint32_t program[3];
} Writer;

// What a check asks of a run.
typedef struct Probing {
    Observer observer;
    Writer *writer;                // null, or to be filled in for its byte
    unsigned char *const *written; // for each region, null or a byte for each of its own, which a write sets to 1
    // Another run that is just as right: programs start, and the elements of an atomic take effect, in an order that
    // the seed picks, and inexact results of fp32 and fp64 operations round either way.
    bool varies;
} Probing;

void reference_probe(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook, Probing probing);

// Runs the launch, prints nothing, and puts memory back as it was. Fails at the first access whose offset wrapped 32
// bits; any other fault in the kernel only ends the search.
void reference_check_offsets(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook);

// The same, but fails at the first operation that makes a NaN from numbers, if the program goes on to use that. The
// observer is then turned to that program, and sees what came before the operation; otherwise it sees nothing.
void reference_trap_nan(Job *job, const Function *function, const CpuLaunch *launch, ForeignHook hook,
                        Observer *observer);

// An element's coordinates for a message, such as ` at [3, 5] of the tile`; empty for a scalar.
const char *reference_element_place(Job *job, const Shape *shape, size_t index);

#endif
