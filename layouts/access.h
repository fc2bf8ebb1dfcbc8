// Plans for moving a tile between registers and shared memory.
#ifndef TILEC_LAYOUTS_ACCESS_H
#define TILEC_LAYOUTS_ACCESS_H

#include "layouts/source.h"

// In bits of a byte address: a bank's word, the widest access by one thread, and one word of every bank.
enum { WORD_BITS = 2, VECTOR_BITS = 4, ALL_BANKS_BITS = 7 };

typedef enum AccessInstruction {
    ACCESS_VECTOR,            // ld.shared or st.shared
    ACCESS_MATRIX,            // ldmatrix or stmatrix, of one, two or four words
    ACCESS_MATRIX_TRANSPOSED, // the same with .trans
} AccessInstruction;

// One instruction moves the registers r ^ combine_columns(moved, i), for i below 2^moved_bits, where r has none of
// those bits. Each thread gives it the XOR of the addresses that the bits of r and of its own number select.
typedef struct SharedAccess {
    uint8_t instruction, moved_bits;
    uint32_t moved[VECTOR_BITS];
    uint32_t register_addresses[MAX_TILE_BITS], thread_addresses[MAX_THREAD_BITS]; // in bytes
} SharedAccess;

typedef enum Direction {
    DIRECTION_LOAD,
    DIRECTION_STORE,
    DIRECTION_STORE_MATRICES, // may use stmatrix
} Direction;

SharedAccess layouts_access(LayoutSource *source, const Layout *shared, const Layout *layout, int element_bytes,
                            Direction direction);

// The two halves of that plan, for the swizzle search, which chooses instructions before there is a shared layout.
// They speak in bits of the flat index.

// The bits that lie side by side from offset 0, and that no swizzle touches. At most 16 bytes' worth.
typedef struct Run {
    int length;
    uint32_t bits[VECTOR_BITS], mask;
} Run;

void run_append(Run *run, uint32_t bit);

// Appends the lowest new bits of `choices`, until the run has `length` or they are used up.
void run_extend(Run *run, uint32_t choices, int length);

typedef struct AccessChoice {
    AccessInstruction instruction;
    Run moved;         // the register bits of one instruction, in the order of its operands
    uint32_t together; // the bits that vary among elements which the banks serve at once
} AccessChoice;

// The widest instruction that the run allows, and that moves none of the `excluded` bits.
AccessChoice access_choose(const Layout *layout, const Run *run, uint32_t excluded, int element_bytes,
                           Direction direction);

// `offsets` gives each index bit's offset, in elements.
SharedAccess access_address(const AccessChoice *choice, const Layout *layout, const uint32_t *offsets,
                            int element_bytes);

#endif
