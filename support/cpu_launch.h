// A launch on one of the two devices that run on the CPU. Their addresses are the host's own.
#ifndef TILEC_SUPPORT_CPU_LAUNCH_H
#define TILEC_SUPPORT_CPU_LAUNCH_H

#include "support/job.h"

// What the CPU devices say of themselves, so that grids sized by SMS or RESIDENT stay quick to run.
enum { CPU_MULTIPROCESSORS = 4, CPU_RESIDENT_PROGRAMS = 16 };

typedef struct Gaps Gaps;

// Memory that the kernel may touch; an access outside every region is a fault. Regions may overlap.
typedef struct Region {
    const char *name;
    unsigned char *bytes; // the lowest
    size_t size;
    int parameter;     // that alone may point into it, counted from 1; 0 if any address may
    int element_bytes; // for messages; may be 0
    size_t first;      // where the first element lies, which is not at the start if the buffer runs backwards
    const Gaps *gaps;  // null if every byte belongs to it
    size_t padding;    // bytes after it, to which an atomic may add zero
} Region;

// Makes a region that starts at its first element hold just the elements of a strided view. Strides are in bytes.
void region_set_view(Job *job, Region *region, int rank, const int64_t *shape, const int64_t *strides);

bool gaps_spare(const Gaps *gaps, uint64_t offset, size_t size);

static inline bool region_holds(const Region *region, uint64_t address, size_t size) {
    uint64_t offset = address - (uintptr_t)region->bytes;
    return offset <= region->size && size <= region->size - offset &&
           (!region->gaps || gaps_spare(region->gaps, offset, size));
}

// Whether the bytes start in the region or in its padding, and end in its padding.
static inline bool region_pads(const Region *region, uint64_t address, size_t size) {
    uint64_t offset = address - (uintptr_t)region->bytes;
    return offset <= region->size + region->padding && offset + size > region->size &&
           offset + size - region->size <= region->padding;
}

static inline bool regions_overlap(const Region *a, const Region *b) {
    return (uintptr_t)a->bytes < (uintptr_t)b->bytes + b->size && (uintptr_t)b->bytes < (uintptr_t)a->bytes + a->size;
}

// In bytes; zero from its lowest byte to its highest.
uint64_t region_distance(const Region *region, uint64_t address);

// From the first element, as a kernel's offsets count.
static inline int64_t region_offset(const Region *region, uint64_t address) {
    return (int64_t)(address - (uintptr_t)region->bytes - region->first);
}

// What a fault says where no parameter is to blame for an address.
extern const char REACHABLE_ADVICE[];

typedef struct CpuLaunch {
    uint32_t grid[3];
    const uint32_t *only_program; // null, or the coordinates of the one program of the grid that runs
    void *const *parameters;      // as for cuLaunchKernel: the address of each parameter's value
    int parameter_count;
    const Region *regions;
    int region_count;
    uint64_t seed;       // varies the order in which programs and warps take turns
    uint64_t step_limit; // 0 for the device's default
    // Receives what the kernel prints, a line at a time without its newline. May be null.
    void (*print)(void *listener, const char *line);
    bool (*is_cancelled)(void *listener); // may be null
    void *listener;
} CpuLaunch;

// The programs that run have the numbers from `first` to before `end`, counted with axis 0 fastest.
typedef struct ProgramRange {
    uint64_t first, end;
} ProgramRange;

ProgramRange cpu_launch_programs(const CpuLaunch *launch);

// Calls `body`, and then puts the launch's memory back as it was. Returns false if that failed with a fault in the
// kernel, whose message the job then holds; any other failure is passed on.
bool cpu_launch_rehearse(Job *job, const CpuLaunch *launch, void (*body)(Job *job, void *data), void *data);

// Fails the job with STATUS_CANCELLED if the host says so. It is cheap to call often, since `last_asked`, which starts
// as zero, keeps the host from being asked more than once in a few milliseconds.
void cpu_launch_poll(Job *job, const CpuLaunch *launch, uint64_t *last_asked);

#endif
