// What the tensor cores' instructions share: how a warp's registers hold matrices, and the product itself.
#ifndef TILEC_RUNTIME_SIM_FRAGMENTS_H
#define TILEC_RUNTIME_SIM_FRAGMENTS_H

#include "runtime/sim/floats.h"
#include "runtime/sim/machine.h"

enum { MAX_M = 16, MAX_N = 256, MAX_K = 64, MAX_SCALES = 4 };

// One warp's part of D = A × B + C.
typedef struct Product {
    int m, n, k;
    Type a, b, c, d;
    bool saturates, is_negated, transposes_a, transposes_b;
    int scale_count;        // of each row of A and column of B, which share k equally; may be 0
    bool scales_are_powers; // ue8m0, and not ue4m3
} Product;

// fp32 holds every operand but fp64 exactly, and also every sum of MAX_K products of 8-bit integers.
typedef struct Factors {
    float a[MAX_M][MAX_K];
    float b[MAX_K * MAX_N]; // rows of n
    float a_scales[MAX_M][MAX_SCALES], b_scales[MAX_N][MAX_SCALES];
} Factors;

static inline int elements_a_register(Type type) {
    return max_int(32 / type.bits, 1);
}

// The registers that each lane needs for a matrix.
static inline int fragment_registers(Type type, int rows, int columns) {
    return rows * columns / WARP_SIZE / elements_a_register(type);
}

// Whether the types go together. fp64 is not among them.
bool sim_has_tensor_types(const Product *product);
// Unpacks the elements of `size` bytes. tf32 is truncated.
void sim_unpack_elements(Type type, const void *bytes, int size, float *out);
// Each takes the first of the fragment's operands.
void sim_read_a_fragment(const Warp *warp, const Product *product, const int *operands, Factors *factors);
void sim_read_b_fragment(const Warp *warp, const Product *product, const int *operands, Factors *factors);
// The 8 × 8 block of A × B at (m, n).
void sim_multiply_block(const Product *product, const Factors *factors, int m, int n, float block[8][8]);
// One element of D, from those of C and of A × B.
uint64_t sim_accumulate(const Product *product, uint64_t c, float term);
// Writes the instruction's results. `c_operands` is null where nothing is added.
void sim_multiply(Warp *warp, const Instruction *in, const Factors *factors, const int *c_operands);

#endif
