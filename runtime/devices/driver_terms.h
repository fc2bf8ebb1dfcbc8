// What the CUDA driver is told of a launch and its tensor maps, by the GPU device and by a bundle's C alike.
#ifndef TILEC_RUNTIME_DEVICES_DRIVER_TERMS_H
#define TILEC_RUNTIME_DEVICES_DRIVER_TERMS_H

#include "runtime/code.h"
#include "runtime/devices/cuda/kernel.h"
#include "runtime/devices/cuda/memory.h"

GpuShape code_gpu_shape(const Code *code, const Binary *binary);

#endif
