// The tensor memory of sm_100, and what the tcgen05 instructions share.
#ifndef TILEC_RUNTIME_SIM_TENSOR_MEMORY_H
#define TILEC_RUNTIME_SIM_TENSOR_MEMORY_H

#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

// Every instruction moves whole strips: BAND_LANES lanes of one column.
enum { TENSOR_LANES = 128, TENSOR_COLUMNS = 512, BAND_LANES = 16, FEWEST_COLUMNS = 32 };

typedef enum TensorAction { TENSOR_LOAD, TENSOR_STORE, TENSOR_COPY, TENSOR_MMA, TENSOR_DEALLOC } TensorAction;

// One instruction that a warp has issued.
typedef struct TensorUse {
    uint32_t serial; // from 1 in its stream; 0 for none
    uint8_t action, warp;
    int ptx_line;
    uint64_t accumulator; // an mma's, with its shape
} TensorUse;

// Only the last use of each sort is kept, which may miss a race but never invents one.
typedef struct Strip {
    TensorUse write, load, product_read;
} Strip;

struct TensorMemory {
    uint32_t words[TENSOR_LANES][TENSOR_COLUMNS];
    Strip strips[TENSOR_LANES / BAND_LANES][TENSOR_COLUMNS];
    Span allocations[TENSOR_COLUMNS / FEWEST_COLUMNS]; // for each group of columns, the one that holds it
    int last_size;
    bool has_relinquished;
    TensorUse current;
    TensorUse shared_reads[]; // for each chunk of shared memory
};

typedef struct TensorAddress {
    int lane, column;
} TensorAddress;

static inline TensorAddress tensor_address(uint64_t bits) {
    return (TensorAddress){bits >> 16 & 0xFFFF, bits & 0xFFFF};
}

// tensor_memory.c
void sim_reset_tensor_memory(Machine *machine, Program *program);
void sim_check_tensor_memory_at_end(const Warp *last);
// Adds `[base + offset]` as two sources, of which sim_tensor_operand takes the first's position.
void ptx_add_tensor_address(Decoder *d);
uint32_t sim_tensor_operand(const Warp *warp, int index, int lane);

// tensor_order.c
// Starts the instruction whose accesses the next three note.
void sim_begin_tensor_use(Warp *warp, TensorAction action, int lane, uint64_t accumulator);
// Each takes `columns` strips, and faults if they are not allocated, or if nothing orders an earlier use before this.
void sim_note_tensor_read(Warp *warp, TensorAddress first, int columns);
void sim_note_tensor_write(Warp *warp, TensorAddress first, int columns);
void sim_hold_for_product(Warp *warp, uint32_t shared_address);
// Faults if a product may still be reading this shared memory.
void sim_check_product_reads(const Warp *warp, uint32_t address, int size);
void sim_join_tensor_clocks(const Machine *machine, TensorClock *into, const TensorClock *from);
// Decodes a wait, a fence or a commit, if the statement is one.
bool ptx_decode_tensor_order(Decoder *d);

// tensor_products.c
void ptx_decode_tensor_mma(Decoder *d);
void ptx_decode_tensor_copy(Decoder *d);

#endif
