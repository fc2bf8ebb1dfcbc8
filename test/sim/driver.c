// Lets a script run any PTX in the simulator through ctypes.
#include <stdio.h>
#include <string.h>

#include "runtime/sim/sim.h"

// bench/simulator_on_triton.py mirrors this.
typedef struct Request {
    const char *ptx;
    void *const *parameters;
    const Region *regions;
    int parameter_count, region_count;
    uint32_t grid[3];
    int threads, shared_bytes, seed;
    int ptx_line; // of a fault
    uint64_t warp_instructions;
    char message[512];
} Request;

#define EXPORTED __attribute__((visibility("default")))

// NOLINTBEGIN(misc-use-internal-linkage): the script finds these functions by name.

typedef struct Attempt {
    Request *request;
    SimFault fault;
} Attempt;

static void run(Job *job, void *data) {
    Attempt *attempt = data;
    Request *request = attempt->request;
    SimLaunch launch = {.common = {.parameters = request->parameters,
                                   .parameter_count = request->parameter_count,
                                   .regions = request->regions,
                                   .region_count = request->region_count,
                                   .seed = (uint64_t)request->seed},
                        .threads = request->threads,
                        .shared_bytes = request->shared_bytes,
                        .excuses_tensor_fences = true};
    memcpy(launch.common.grid, request->grid, sizeof request->grid);
    SimCounts counts = {0};
    sim_run(job, sim_decode(job, request->ptx, strlen(request->ptx), NULL), &launch, &counts, &attempt->fault);
    request->warp_instructions = counts.warp_instructions;
}

EXPORTED int simulate(Request *request) {
    Job job = {0};
    Attempt attempt = {.request = request};
    Status status = job_run(&job, run, &attempt);
    request->ptx_line = attempt.fault.ptx_line;
    if (status != STATUS_OK)
        snprintf(request->message, sizeof request->message, "%s", job.message);
    job_release(&job);
    return (int)status;
}

// A row-major matrix. Each pair is rows, then columns.
EXPORTED const char *encode_matrix(void *encoded, const void *base, const int shape[2], const int box[2],
                                   int element_bytes, int swizzle_bytes) {
    SimTensorMap map = {.base = (uintptr_t)base,
                        .extents = {(uint64_t)shape[1], (uint64_t)shape[0]},
                        .strides = {(uint64_t)shape[1] * (uint64_t)element_bytes},
                        .box = {(uint16_t)box[1], (uint16_t)box[0]},
                        .rank = 2,
                        .element_bytes = (uint8_t)element_bytes,
                        .swizzle_bytes = (uint8_t)swizzle_bytes};
    return sim_encode_tensor_map(encoded, &map);
}

// NOLINTEND(misc-use-internal-linkage)
