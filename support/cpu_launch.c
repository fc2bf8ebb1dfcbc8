#include "support/cpu_launch.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { POLL_MILLISECONDS = 10 };

const char REACHABLE_ADVICE[] =
    "an array that the kernel reaches through an address that it loads must be given as `reachable`";

typedef struct Axis {
    uint64_t stride, extent;
} Axis;

// A view as runs of bytes with no gap, which repeat along each axis. One step of an axis passes all the earlier ones.
struct Gaps {
    uint64_t run;
    Axis *axes;
    int count;
};

static int by_stride(const void *a, const void *b) {
    uint64_t first = ((const Axis *)a)->stride, second = ((const Axis *)b)->stride;
    return (first > second) - (first < second);
}

void region_set_view(Job *job, Region *region, int rank, const int64_t *shape, const int64_t *strides) {
    Axis *axes = NEW_ARRAY(job, Axis, rank);
    int count = 0;
    for (int i = 0; i < rank; i++) {
        if (shape[i] <= 0) {
            region->size = 0;
            return;
        }
        if (shape[i] > 1 && strides[i])
            axes[count++] = (Axis){strides[i] < 0 ? -(uint64_t)strides[i] : (uint64_t)strides[i], (uint64_t)shape[i]};
    }
    for (int i = 0; i < rank; i++)
        region->first += strides[i] < 0 ? -(uint64_t)strides[i] * (uint64_t)(shape[i] - 1) : 0;
    qsort(axes, (size_t)count, sizeof *axes, by_stride);

    Gaps gaps = {.run = (uint64_t)region->element_bytes, .axes = axes, .count = count};
    uint64_t span = gaps.run;
    for (int i = 0; i < count; i++) {
        // Axes that interleave, as a sliding window's do, are taken to fill all that they span.
        bool fills = axes[i].stride < span || axes[i].stride == gaps.run;
        span += axes[i].stride * (axes[i].extent - 1);
        if (fills)
            gaps = (Gaps){.run = span, .axes = axes + i + 1, .count = count - i - 1};
    }
    region->bytes -= region->first;
    region->size = span;
    region->gaps = gaps.count ? job_copy(job, &gaps, sizeof gaps) : NULL;
}

bool gaps_spare(const Gaps *gaps, uint64_t offset, size_t size) {
    for (int i = gaps->count - 1; i >= 0; i--) {
        if (offset / gaps->axes[i].stride >= gaps->axes[i].extent)
            return false;
        offset %= gaps->axes[i].stride;
    }
    return offset + size <= gaps->run;
}

uint64_t region_distance(const Region *region, uint64_t address) {
    uint64_t offset = address - (uintptr_t)region->bytes;
    if ((int64_t)offset < 0)
        return -offset;
    return offset < region->size ? 0 : offset - region->size + 1;
}

void cpu_launch_poll(Job *job, const CpuLaunch *launch, uint64_t *last_asked) {
    if (!launch->is_cancelled)
        return;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    uint64_t now = (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
    if (now - *last_asked < POLL_MILLISECONDS)
        return;
    *last_asked = now;
    if (launch->is_cancelled(launch->listener))
        job_fail(job, STATUS_CANCELLED, "the launch was cancelled");
}

ProgramRange cpu_launch_programs(const CpuLaunch *launch) {
    const uint32_t *grid = launch->grid, *id = launch->only_program;
    if (!id)
        return (ProgramRange){0, (uint64_t)grid[0] * grid[1] * grid[2]};
    uint64_t number = ((uint64_t)id[2] * grid[1] + id[1]) * grid[0] + id[0];
    return (ProgramRange){number, number + 1};
}

bool cpu_launch_rehearse(Job *job, const CpuLaunch *launch, void (*body)(Job *job, void *data), void *data) {
    const Region *regions = launch->regions;
    void **saved = NEW_ARRAY(job, void *, launch->region_count);
    for (int i = 0; i < launch->region_count; i++)
        saved[i] = regions[i].size ? job_copy(job, regions[i].bytes, regions[i].size) : NULL;
    Status status = job_run(job, body, data);
    // A buffer that did not change may be read-only.
    for (int i = 0; i < launch->region_count; i++)
        if (saved[i] && memcmp(regions[i].bytes, saved[i], regions[i].size) != 0)
            memcpy(regions[i].bytes, saved[i], regions[i].size);
    if (status != STATUS_OK && status != STATUS_INVALID)
        job_fail_again(job);
    return status == STATUS_OK;
}
