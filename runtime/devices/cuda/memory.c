#include "runtime/devices/cuda/memory.h"

#include "runtime/devices/cuda/visit.h"

MapFormat cuda_map_format(int element_bytes, int swizzle_bytes) {
    CUtensorMapDataType type = element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                               : element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                               : element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                    : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    CUtensorMapSwizzle swizzle = swizzle_bytes == 32    ? CU_TENSOR_MAP_SWIZZLE_32B
                                 : swizzle_bytes == 64  ? CU_TENSOR_MAP_SWIZZLE_64B
                                 : swizzle_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B
                                                        : CU_TENSOR_MAP_SWIZZLE_NONE;
    return (MapFormat){type, swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B};
}

DriverResult gpu_encode_map(Gpu *gpu, CUtensorMap *map, int element_bytes, int swizzle_bytes, unsigned rank,
                            uint64_t base, const uint64_t *extents, const uint64_t *strides, const uint32_t *box) {
    MapFormat format = cuda_map_format(element_bytes, swizzle_bytes);
    static const cuuint32_t steps[] = {1, 1, 1, 1, 1};
    Visit visit = visit_begin(gpu);
    THEN(visit, TensorMapEncodeTiled, map, format.type, rank, (void *)(uintptr_t)base, extents, strides, box, steps,
         CU_TENSOR_MAP_INTERLEAVE_NONE, format.swizzle, format.promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return visit_end(visit);
}

DriverResult gpu_allocate(Gpu *gpu, size_t bytes, void **address) {
    CUdeviceptr pointer = 0;
    Visit visit = visit_begin(gpu);
    THEN(visit, MemAlloc, &pointer, bytes);
    *address = (void *)(uintptr_t)pointer;
    return visit_end(visit);
}

void gpu_free(Gpu *gpu, void *address) {
    Visit visit = visit_begin(gpu);
    THEN(visit, MemFree, (uintptr_t)address);
    visit_end(visit);
}

DriverResult gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes, bool is_to_device) {
    Visit visit = visit_begin(gpu);
    if (is_to_device) {
        THEN(visit, MemcpyHtoD, (uintptr_t)to, from, bytes);
        // From pageable memory the copy returns once it is staged, and a non-blocking stream could overtake it.
        THEN(visit, StreamSynchronize, NULL);
    } else {
        THEN(visit, MemcpyDtoH, to, (uintptr_t)from, bytes);
    }
    return visit_end(visit);
}
