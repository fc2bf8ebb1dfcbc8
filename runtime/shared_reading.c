#include "runtime/shared_reading.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_KERNELS_UNSHARED = 64 };

struct SharedReading {
    Job job;
    Reading reading;
    size_t settled_bytes; // of the arena, after its first compile
};

bool module_is_worth_sharing(const tilec_module *module) {
    bool has_host = module->has_resolver || module->has_objects; // whose answers each compile notes for itself
    return module->kernel_count > MOST_KERNELS_UNSHARED && !has_host;
}

static void free_reading(SharedReading *shared) {
    if (shared)
        job_release(&shared->job);
    free(shared);
}

void module_drop_shared_reading(tilec_module *module) {
    free_reading(atomic_exchange(&module->shared_reading, NULL));
}

// Its arena only grows. Starting again once that has grown so far spreads the cost of a reading over more other work.
static bool is_worn(const SharedReading *shared) {
    enum { GROWTH = 8 };
    return shared->job.status != STATUS_OK || shared->job.arena.reserved > GROWTH * shared->settled_bytes;
}

static void give_back(void *data) {
    SharedReading *shared = data;
    _Atomic(SharedReading *) *kept = &shared->reading.kernel->module->shared_reading;
    free_reading(is_worn(shared) ? shared : atomic_exchange(kept, shared));
}

// Later compiles are spared the first one's parsing. That cannot have taken longer than the thread ran, whatever went
// to other processes meanwhile.
static void settle(SharedReading *shared, double busy_ms) {
    shared->reading.spared_ms = fmin(busy_ms, (double)shared->reading.timer->nanoseconds[PHASE_PARSE] / 1e6);
    shared->settled_bytes = shared->job.arena.reserved;
}

void with_shared_reading(Job *job, tilec_kernel *kernel, Reading **reading, void (*body)(Job *job, void *data),
                         void *data) {
    SharedReading *shared = atomic_exchange(&kernel->module->shared_reading, NULL);
    if (!shared)
        shared = heap_allocate(job, sizeof *shared);
    shared->reading.kernel = kernel;
    shared->reading.info = NULL;
    shared->reading.earlier_bytes = shared->job.arena.reserved - shared->settled_bytes;
    job_defer(job, give_back, shared);
    *reading = &shared->reading;
    double start = thread_processor_ms();
    if (job_run(&shared->job, body, data) != STATUS_OK)
        job_fail(job, shared->job.status, "%s", shared->job.message);
    if (!shared->settled_bytes)
        settle(shared, thread_processor_ms() - start);
}
