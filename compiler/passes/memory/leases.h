// Who holds which bytes of shared memory, or which columns of tensor memory, and when.
#ifndef TILEC_COMPILER_PASSES_MEMORY_LEASES_H
#define TILEC_COMPILER_PASSES_MEMORY_LEASES_H

#include "compiler/ir/ir.h"

// Two pieces of scratch up to this size that follow each other get different places.
enum { SMALL_SCRATCH = 1024 };

// Times number the operations in program order, from 1.
typedef struct Lease {
    Op *op;
    int64_t bytes, offset;
    int alignment;
    int start, end;
    int lingers_to; // a later end, which is only good to have
    int role;       // counted from 0; roles run side by side, so they share no bytes
    const Op *loop; // the outermost one that uses it but does not make it, with whose end it ends at the earliest
} Lease;

typedef LIST(Lease *) LeaseList;

typedef struct Timeline {
    LeaseList leases;   // by start
    Lease **lease_of;   // by operation id
    int *starts, *ends; // by operation id: its time, and that of the last operation within it
    int end;
} Timeline;

int buffer_alignment(const Type *buffer);

// By operation id, what each holds: a buffer, its scratch, or the mbarriers of a `specialise`.
int64_t *measure_shared_bytes(Function *function, Use *const *uses);

// The same for tensor memory, whose leases count columns in place of bytes.
int64_t *measure_tensor_columns(Function *function);

// All the shared memory of a kernel that uses tensor memory, if its leases take this much.
int64_t with_tensor_record(int64_t bytes);

Timeline find_leases(Function *function, const int64_t *bytes);

// Says whether any lease lingered.
bool end_lingering(const LeaseList *leases);

typedef struct Packing {
    int64_t bytes;
    LeaseList live; // where that is over the limit: the leases at that point, in the order of their offsets
} Packing;

// Sets the offsets by first fit, as far as `limit` allows. The leases must be in the order of their starts.
Packing place_leases(Job *job, const LeaseList *leases, int64_t limit);

#endif
