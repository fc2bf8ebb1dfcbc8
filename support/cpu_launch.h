// A launch on one of the two devices that run on the CPU. Their addresses are the host's own.
#ifndef TILEC_SUPPORT_CPU_LAUNCH_H
#define TILEC_SUPPORT_CPU_LAUNCH_H

#include <stddef.h>
#include <stdint.h>

// What the CPU devices say of themselves, so that grids sized by SMS or RESIDENT stay quick to run.
enum { CPU_MULTIPROCESSORS = 4, CPU_RESIDENT_PROGRAMS = 16 };

// Memory that the kernel may touch; an access outside every region is a fault. Regions may overlap.
typedef struct Region {
    const char *name;
    unsigned char *bytes;
    size_t size;
} Region;

typedef struct CpuLaunch {
    uint32_t grid[3];
    void *const *parameters; // as for cuLaunchKernel: the address of each parameter's value
    int parameter_count;
    const Region *regions;
    int region_count;
    uint64_t seed;       // varies the order in which programs and warps take turns
    uint64_t step_limit; // 0 for the device's default
    // Receives what the kernel prints, a line at a time without its newline. May be null.
    void (*print)(void *listener, const char *line);
    void *listener;
} CpuLaunch;

#endif
