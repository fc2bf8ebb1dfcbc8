// The two devices that run on the CPU, in the host's own memory: the PTX simulator and the reference interpreter.
#ifndef TILEC_RUNTIME_DEVICES_CPU_DEVICES_H
#define TILEC_RUNTIME_DEVICES_CPU_DEVICES_H

#include "runtime/devices/device.h"

extern const DeviceMethods SIM_METHODS, REF_METHODS;
extern const MemoryMethods HOST_MEMORY;

#endif
