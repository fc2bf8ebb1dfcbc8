// A launch's buffers as the regions of memory that the CPU devices let it touch.
#ifndef TILEC_RUNTIME_REGIONS_H
#define TILEC_RUNTIME_REGIONS_H

#include "runtime/device.h"
#include "support/cpu_launch.h"

typedef LIST(Region) Regions;

// The regions are those of the arguments' buffers in order, and then the reachable ones.
CpuLaunch describe_cpu_launch(Job *job, const Launch *launch);

Regions regions_uninitialised(Job *job, const tilec_launch_options *options);

#endif
