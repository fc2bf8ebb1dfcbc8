// What a launch on the CPU can do for someone who is looking for a fault in the kernel.
#ifndef TILEC_RUNTIME_DEVICES_DEBUG_DEBUG_H
#define TILEC_RUNTIME_DEVICES_DEBUG_DEBUG_H

#include "runtime/code.h"
#include "runtime/devices/debug/probes.h"

// The code's tile IR with an `observe` after every assignment. It compiles to a kernel with no hidden parameters.
Function *debug_specialise(Job *job, const Code *code);

// Traps NaNs and dumps variables, as the options ask, in runs of their own that leave memory as it was. `launch` has
// the grid that the host gave.
void debug_before_launch(Job *job, const Code *code, const tilec_launch_options *options, const CpuLaunch *launch);

#endif
