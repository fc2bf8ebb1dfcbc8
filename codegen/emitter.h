// What the files of codegen share. LLVM's optimiser never runs on a kernel, so code is folded, shared and hoisted
// here, as it is built.
//
// An element is one LLVM scalar: iN for integers and fp8, half, bfloat, float, double, or i64 for a pointer.
// A buffer is one i32: the address of its first byte in shared memory, or of its first column in tensor memory.
#ifndef TILEC_CODEGEN_EMITTER_H
#define TILEC_CODEGEN_EMITTER_H

#include <llvm-c/Core.h>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/ir.h"

typedef struct EmitterState EmitterState;

typedef struct Emitter {
    Job *job;
    Function *function;
    const AddressFacts *addresses;
    int most_registers; // that a thread starts with
    int warp_bits;      // of the role being emitted
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMValueRef kernel;
    LLVMTypeRef void_type, i1, i8, i16, i32, i64, f32;
    EmitterState *state;
} Emitter;

// Values.

// A value's elements in this thread, by register; one for a scalar or a buffer. Those that nothing reads are null; an
// operation reads all of its operands' unless demand.c says otherwise.
LLVMValueRef *emit_registers(Emitter *e, const Value *value);
// Gives a result its array of registers, for the caller to fill.
LLVMValueRef *emit_define(Emitter *e, const Value *value);
const Use *emit_uses(Emitter *e, const Value *value);
LLVMTypeRef emit_element_type(Emitter *e, DType element);

// Instructions. Those without effects are folded, and shared with an equal one that dominates.

LLVMValueRef emit_i32(Emitter *e, int64_t value);
LLVMValueRef emit_binary(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_binary_with(Emitter *e, LLVMOpcode code, LLVMValueRef left, int64_t constant);
LLVMValueRef emit_compare(Emitter *e, LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_select(Emitter *e, LLVMValueRef condition, LLVMValueRef if_true, LLVMValueRef if_false);
LLVMValueRef emit_cast(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMTypeRef type);
// One element by the rules of OP_CAST, to nearest.
LLVMValueRef emit_number_cast(Emitter *e, LLVMValueRef value, DType from, DType to);
// `name` is complete, with any type suffixes. Fails on one that LLVM does not know.
LLVMValueRef emit_intrinsic(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count);
// Fails once the kernel has too many. Call it wherever instructions can multiply.
LLVMValueRef emit_within_limit(Emitter *e, LLVMValueRef instruction);

// Inline PTX that is convergent and keeps its place among other effects.
LLVMValueRef emit_asm(Emitter *e, const char *code, const char *constraints, LLVMTypeRef result,
                      LLVMValueRef *arguments, int count);
// Assembly with no result, which no memory access may cross.
void emit_effect(Emitter *e, const char *code, const char *constraints, LLVMValueRef *arguments, int count);
// A field of the structure that an intrinsic or assembly gives.
LLVMValueRef emit_field(Emitter *e, LLVMValueRef structure, int index);
// Asks for a PTX version past the least that the target needs, such as 84 for 8.4.
void emit_require_ptx(Emitter *e, int version);

static inline bool emit_has(const Emitter *e, Feature feature) {
    return target_has(&e->function->target, feature);
}

static inline void emit_require(Emitter *e, Feature feature) {
    emit_require_ptx(e, target_version_with(&e->function->target, feature));
}

// Lays elements side by side as in memory, in i32 words, and returns how many; the last word may be part empty.
// Packing what was just unpacked costs nothing.
int emit_pack(Emitter *e, DType element, const LLVMValueRef *elements, int count, LLVMValueRef *words);
void emit_unpack(Emitter *e, DType element, const LLVMValueRef *words, int count, LLVMValueRef *elements);

// Threads.

// The XOR of the columns that the lowest `count` bits of an i32 select.
LLVMValueRef emit_linear_function(Emitter *e, LLVMValueRef input, const uint32_t *columns, int count);
// The XOR of the columns that the bits of the thread's number select, one column for each lane and warp bit, and of
// `constant`. An i32, computed outside all loops.
LLVMValueRef emit_thread_function(Emitter *e, const uint32_t *columns, uint32_t constant);
// The same for columns of warp bits alone, in a form that ptxas knows to be uniform.
LLVMValueRef emit_warp_function(Emitter *e, const uint32_t *columns);
// Whether the bits of `mask` are all zero in the thread's number. An i1, computed outside all loops.
LLVMValueRef emit_thread_is_first(Emitter *e, uint32_t mask);
// A word from the lane whose number is this one's XOR `mask`; or from lane `lane`.
LLVMValueRef emit_shuffle_xor(Emitter *e, LLVMValueRef word, int mask);
LLVMValueRef emit_shuffle_from(Emitter *e, LLVMValueRef word, LLVMValueRef lane);
// For all the threads of the role.
void emit_barrier(Emitter *e);

// Shared memory.

// The address of an operation's buffer or scratch.
LLVMValueRef emit_shared_base(Emitter *e, const Op *op);
// base + emit_thread_function(columns, constant), in bytes, with as much as possible left to an immediate offset.
LLVMValueRef emit_shared_address(Emitter *e, LLVMValueRef base, const uint32_t *columns, uint32_t constant);
// One access to `count` adjacent elements, at most 16 bytes and aligned to their size. `predicate` may be null.
void emit_shared_load(Emitter *e, LLVMValueRef address, DType element, int count, LLVMValueRef *elements);
void emit_shared_store(Emitter *e, LLVMValueRef address, DType element, int count, const LLVMValueRef *elements,
                       LLVMValueRef predicate);

// Control flow.

// Emits a copy of a reduction's or scan's block on these scalars.
void emit_inline_block(Emitter *e, const Block *block, const LLVMValueRef *arguments, LLVMValueRef *results);

// A loop of `trips` trips, at least one, whose body updates `carried` in place.
typedef void LoopBody(Emitter *e, LLVMValueRef counter, LLVMValueRef *carried, void *data);
void emit_counted_loop(Emitter *e, int trips, LLVMValueRef *carried, int count, LoopBody *body, void *data);

// Tiles in shared memory: `shared` is the layout of the buffer at `base`, `layout` that of the registers. Both use
// ldmatrix, stmatrix or vectors where the layouts allow.
void emit_tile_store(Emitter *e, LLVMValueRef base, const Layout *shared, const Layout *layout, DType element,
                     const LLVMValueRef *registers);
// Loads only the registers r with (r & part_mask) == part, and any others that the same instructions bring; skips
// those that are already non-null. A mask of 0 loads them all.
void emit_tile_load(Emitter *e, LLVMValueRef base, const Layout *shared, const Layout *layout, DType element,
                    uint32_t part_mask, uint32_t part, LLVMValueRef *registers);

// Operations with a file of their own. Each defines its results.
void emit_convert(Emitter *e, const Op *op);
void emit_share(Emitter *e, const Op *op);
void emit_fetch(Emitter *e, const Op *op);
void emit_reduce(Emitter *e, const Op *op);
void emit_scan(Emitter *e, const Op *op);
void emit_gather(Emitter *e, const Op *op);
void emit_histogram(Emitter *e, const Op *op);
void emit_dot(Emitter *e, const Op *op);
void emit_dot_wait(Emitter *e, const Op *op);

#endif
