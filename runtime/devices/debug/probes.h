// Looks at a kernel's variables while it runs. The front end can put an `observe` after every assignment; those that
// are kept become probes, which the reference interpreter and the simulator both report through an Observer.
#ifndef TILEC_RUNTIME_DEVICES_DEBUG_PROBES_H
#define TILEC_RUNTIME_DEVICES_DEBUG_PROBES_H

#include "runtime/reference/reference.h"

typedef struct Probe {
    Op *op;
    const char *function, *variable;
    const Place *place;
    DType element;
    Shape shape;
} Probe;

typedef LIST(Probe) Probes;

// Numbers the function's `observe` operations by their positions in the list.
Probes probes_list(Function *function);

static inline size_t probe_bytes(const Probe *probe) {
    return (size_t)shape_elements(&probe->shape) * (size_t)dtype_bytes(probe->element);
}

// Narrows an Observer's elements to their own width.
void probe_pack(const Probe *probe, const uint64_t *elements, unsigned char *bytes);

// Each runs the function, prints nothing, and puts memory back as it was. A fault in the kernel only ends the run, and
// makes the answer false. The second compiles the function, which leaves it of no use to the first.
bool observe_in_reference(Function *function, const CpuLaunch *launch, const Observer *observer);
bool observe_in_simulator(Function *function, const Probes *probes, const CpuLaunch *launch, const Observer *observer);

#endif
