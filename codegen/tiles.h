// What conversions, reductions and scans share. They work on several tiles of one layout at once, so that all of an
// operation's operands pass the same barriers.
#ifndef TILEC_CODEGEN_TILES_H
#define TILEC_CODEGEN_TILES_H

#include "codegen/emitter.h"
#include "layouts/access.h"

// One tile for each of an operation's operands, with that operand's element type.
typedef struct Tiles {
    const Op *op;
    Layout layout;
    LLVMValueRef *values; // tile after tile
} Tiles;

static inline int tiles_count(const Tiles *tiles) {
    return tiles->op->operand_count;
}

static inline DType tiles_element(const Tiles *tiles, int tile) {
    return tiles->op->operands[tile]->type->element;
}

static inline LLVMValueRef *tiles_registers(const Tiles *tiles, int tile) {
    return tiles->values + ((size_t)tile << tiles->layout.register_bits);
}

// One register of every tile: what the operation's block takes as one side.
typedef struct Slot {
    const Tiles *tiles;
    uint32_t index;
} Slot;

// With null registers.
Tiles tiles_new(Emitter *e, const Op *op, const Layout *layout);
// A copy, which the caller may change.
Tiles tiles_of_operands(Emitter *e, const Op *op);
void tiles_define_results(Emitter *e, const Tiles *tiles);

// Another lane's registers: those of this lane's number XOR `mask`, or those of lane `lane`.
Tiles tiles_shuffle_xor(Emitter *e, const Tiles *tiles, int mask);
Tiles tiles_shuffle_from(Emitter *e, const Tiles *tiles, LLVMValueRef lane);

// Uses the operation's scratch from *scratch_used on, and adds what it took.
Tiles tiles_convert(Emitter *e, const Tiles *tiles, const Layout *to, int *scratch_used);

// `result` may be one of the other slots.
void slot_copy(Slot result, Slot source);
void slot_select(Emitter *e, Slot result, LLVMValueRef condition, Slot if_true, Slot if_false);
void slot_combine(Emitter *e, Slot result, Slot earlier, Slot later);

// The bits of `mask` in the thread's number, packed together, XOR `constant`. An i32.
LLVMValueRef emit_thread_bits(Emitter *e, uint32_t mask, uint32_t constant);
// Whether the thread's number agrees with `value` in the bits of `mask`. An i1.
LLVMValueRef emit_thread_matches(Emitter *e, uint32_t mask, uint32_t value);

// Stores the elements whose flat index has `part` in the bits of `part_mask`. Of threads with copies, the first does.
void emit_planned_store(Emitter *e, LLVMValueRef base, const SharedAccess *access, const Layout *layout, DType element,
                        uint32_t part_mask, uint32_t part, const LLVMValueRef *registers);
// As emit_tile_load: here `part_mask` and `part` are bits of the register's number.
void emit_planned_load(Emitter *e, LLVMValueRef base, const SharedAccess *access, const Layout *layout, DType element,
                       uint32_t part_mask, uint32_t part, LLVMValueRef *registers);

#endif
