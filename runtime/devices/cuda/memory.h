// A GPU's buffers, and the tensor maps that describe them.
#ifndef TILEC_RUNTIME_DEVICES_CUDA_MEMORY_H
#define TILEC_RUNTIME_DEVICES_CUDA_MEMORY_H

#include "runtime/devices/cuda/gpu.h"

DriverResult gpu_allocate(Gpu *gpu, size_t bytes, void **address);
void gpu_free(Gpu *gpu, void *address);
DriverResult gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes, bool is_to_device);

// What the driver is told of a map beside its geometry. Bundles are written with it too.
typedef struct MapFormat {
    CUtensorMapDataType type;
    CUtensorMapSwizzle swizzle;
    CUtensorMapL2promotion promotion;
} MapFormat;

MapFormat cuda_map_format(int element_bytes, int swizzle_bytes);

// A tiled map of unsigned elements at address zero, which fills with zeros. A swizzle of 16 bytes is none.
DriverResult gpu_encode_map(Gpu *gpu, CUtensorMap *map, int element_bytes, int swizzle_bytes, unsigned rank,
                            uint64_t base, const uint64_t *extents, const uint64_t *strides, const uint32_t *box);

#endif
