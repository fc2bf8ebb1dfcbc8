// A launch's buffers as the regions of memory that the CPU devices let it touch.
#ifndef TILEC_RUNTIME_DEVICES_REGIONS_H
#define TILEC_RUNTIME_DEVICES_REGIONS_H

#include "runtime/devices/device.h"
#include "support/agreement.h"
#include "support/cpu_launch.h"

typedef LIST(Region) Regions;

// The buffer behind a region, and the kernel's parameter that has it: -1 for a reachable one.
typedef struct RegionSource {
    const tilec_arg *buffer;
    int parameter;
} RegionSource;

typedef LIST(RegionSource) Sources;

// `sources` gets one for each region, and may be null.
CpuLaunch describe_cpu_launch(Job *job, const Launch *launch, Sources *sources);

// `bytes` of this type, with no leeway.
Elements elements_of_buffer(tilec_type type, size_t bytes);

Regions regions_uninitialised(Job *job, const tilec_launch_options *options);

#endif
