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
                        .shared_bytes = request->shared_bytes};
    memcpy(launch.common.grid, request->grid, sizeof request->grid);
    SimCounts counts = {0};
    sim_run(job, sim_decode(job, request->ptx, strlen(request->ptx), NULL), &launch, &counts, &attempt->fault);
    request->warp_instructions = counts.warp_instructions;
}

__attribute__((visibility("default"))) int simulate(Request *request) {
    Job job = {0};
    Attempt attempt = {.request = request};
    Status status = job_run(&job, run, &attempt);
    request->ptx_line = attempt.fault.ptx_line;
    if (status != STATUS_OK)
        snprintf(request->message, sizeof request->message, "%s", job.message);
    job_release(&job);
    return (int)status;
}
