// Matrices in shared memory, as wgmma and tcgen05 find them through a descriptor.
#ifndef TILEC_RUNTIME_SIM_SHARED_OPERANDS_H
#define TILEC_RUNTIME_SIM_SHARED_OPERANDS_H

#include "runtime/sim/fragments.h"

enum { CHUNK_BYTES = 16, K_BYTES = 32 };

typedef struct SharedOperand {
    uint32_t start, leading_offset, stride_offset, base_offset;
    uint32_t width; // bytes in a row of the swizzle's pattern; CHUNK_BYTES if there is none
    bool is_transposed;
    void (*hold)(Warp *warp, uint32_t address); // notes that a chunk is being read
} SharedOperand;

// Where the elements of an operand go: (m or n, k) is at out[mn * mn_step + k * k_step].
typedef struct Destination {
    float *out;
    int mn_step, k_step;
} Destination;

SharedOperand sim_shared_operand(uint64_t descriptor, bool is_transposed, void (*hold)(Warp *warp, uint32_t address));
const unsigned char *sim_read_chunk(Warp *warp, const SharedOperand *operand, int row, int byte);
// Reads one step along k of the rows of A, or the columns of B, that are in `extent`.
void sim_read_shared_operand(Warp *warp, const SharedOperand *operand, Type type, Span extent, Destination to);

#endif
