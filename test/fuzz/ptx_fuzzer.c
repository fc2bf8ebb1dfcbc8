// Decodes PTX and runs it under the sanitizer, with every parameter pointing to one buffer.
#include "runtime/sim/kernel.h"
#include "test/fuzz/fuzzer.h"

enum { BUFFER_BYTES = 1 << 16, SHARED_BYTES = 1 << 14, STEP_LIMIT = 2000, MOST_REGISTERS = 1 << 14 };

static void try_input(Job *job, Input input) {
    static _Alignas(256) unsigned char buffer[BUFFER_BYTES];
    memset(buffer, 0, sizeof buffer);
    const SimKernel *kernel = sim_decode(job, input.bytes, input.size, NULL);
    if (kernel->register_count > MOST_REGISTERS)
        return;
    void **value = NEW_ARRAY(job, void *, kernel->parameter_bytes + 1);
    void **parameters = NEW_ARRAY(job, void *, kernel->parameters.count);
    value[0] = buffer;
    for (int i = 0; i < kernel->parameters.count; i++)
        parameters[i] = (void *)value;
    Region region = {"buffer", buffer, .size = sizeof buffer};
    SimLaunch launch = {.common = {.grid = {2, 1, 1},
                                   .parameters = parameters,
                                   .parameter_count = kernel->parameters.count,
                                   .regions = &region,
                                   .region_count = 1,
                                   .step_limit = STEP_LIMIT},
                        .threads = kernel->required_threads ? kernel->required_threads : 2 * WARP_SIZE,
                        .shared_bytes = SHARED_BYTES,
                        .sanitize = true};
    sim_run(job, kernel, &launch, &(SimCounts){0}, &(SimFault){0});
}
