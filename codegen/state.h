// What the emitter's core keeps to itself: its state, and the calls between its files.
#ifndef TILEC_CODEGEN_STATE_H
#define TILEC_CODEGEN_STATE_H

#include "codegen/emitter.h"

enum { GLOBAL_SPACE = 1, SHARED_SPACE = 3 };

// A stretch of code whose instructions dominate whatever is emitted while it is open.
typedef struct Stretch {
    struct Stretch *outer;
    int depth;
    bool is_open;
} Stretch;

typedef struct Position {
    LLVMBasicBlockRef block;
    Stretch *stretch;
} Position;

typedef struct LineInfo LineInfo;

struct EmitterState {
    LLVMValueRef **registers; // by value id
    const uint32_t *demand;   // by value id, as demand.c describes
    Stretch *stretch;
    Position before_loops; // where the outermost open loop is entered; its block is null outside loops
    Table numbered, possible_bits, intrinsics, strings, local_arrays, statement_uses;
    LIST(LLVMValueRef) pure; // instructions that may go if nothing uses them, oldest first
    int block_start;         // how many of them came before the current block
    LLVMValueRef thread,
        shared_memory; // the thread's number in its role, and the address of the program's first shared byte
    int role_barrier;  // the first of the role's named barriers; 0 outside roles
    LLVMValueRef print_fields;
    LLVMAttributeRef convergent;
    LineInfo *lines;              // null unless asked for
    int instructions, statements; // so far
    int inlined_blocks;
    int ptx_version; // that tilec's own instructions need
    bool cooperative, has_users_code;
};

// instructions.c

// The slot of the instruction that these words describe: null unless an equal one dominates. The caller fills it.
LLVMValueRef *emit_numbered(Emitter *e, const uintptr_t *key, int count);
LLVMValueRef *emit_numbered_call(Emitter *e, LLVMValueRef callee, LLVMValueRef *arguments, int count);
// Whether emit_plain_binary made this instruction in the current stretch.
bool emit_is_from_here(const Emitter *e, LLVMValueRef binary);
void emit_open_stretch(Emitter *e);
void emit_close_stretch(Emitter *e);
// Between these two, instructions go before the outermost open loop.
Position emit_leave_loops(Emitter *e);
void emit_return_to(Emitter *e, Position position);
// Records an instruction without effects, for emit_remove_unused.
LLVMValueRef emit_pure(Emitter *e, LLVMValueRef instruction);
void emit_remove_unused(Emitter *e);

// Shared, but with no rule of integers.c applied.
LLVMValueRef emit_plain_binary(Emitter *e, LLVMOpcode code, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_plain_cast(Emitter *e, LLVMOpcode code, LLVMValueRef value, LLVMTypeRef type);
LLVMValueRef emit_plain_compare(Emitter *e, LLVMIntPredicate predicate, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_float_compare(Emitter *e, LLVMRealPredicate predicate, LLVMValueRef left, LLVMValueRef right);
LLVMValueRef emit_bitcast(Emitter *e, LLVMValueRef value, LLVMTypeRef type);
// An intrinsic whose only overloaded type is that of its result and its first argument, named without a suffix.
LLVMValueRef emit_overloaded(Emitter *e, const char *name, LLVMValueRef *arguments, int count);
LLVMValueRef emit_special_register(Emitter *e, const char *name);
LLVMTypeRef emit_signature(Emitter *e, LLVMTypeRef result, LLVMValueRef *arguments, int count);
LLVMValueRef emit_pure_asm(Emitter *e, const char *code, const char *constraints, LLVMTypeRef result,
                           LLVMValueRef *arguments, int count);
// Memory of this thread's own, for the whole kernel.
LLVMValueRef emit_local_memory(Emitter *e, LLVMTypeRef type, unsigned alignment);

// Whether a value is an instruction of this kind.
static inline bool is_instruction(LLVMValueRef value, LLVMOpcode code) {
    return LLVMGetInstructionOpcode(value) == code;
}

// integers.c

// Whether a scalar of any type is a constant, and its zero-extended bits.
bool emit_constant_bits(Emitter *e, LLVMValueRef value, uint64_t *bits);
LLVMValueRef emit_constant(Emitter *e, LLVMTypeRef type, uint64_t bits);
int emit_type_bits(LLVMTypeRef type);
// Truncates or extends an integer.
LLVMValueRef emit_resize(Emitter *e, LLVMValueRef value, LLVMTypeRef type, bool is_signed);
// The bits of an integer that may be set.
uint64_t emit_possible_bits(Emitter *e, LLVMValueRef value);
void emit_limit_bits(Emitter *e, LLVMValueRef value, uint64_t possible);

// An address as an instruction takes it.
typedef struct Address {
    LLVMValueRef base;
    int32_t offset;
} Address;

Address split_address(LLVMValueRef address);

// packing.c

// Two 16-bit elements as a vector, and one element of a vector.
LLVMValueRef emit_pair(Emitter *e, LLVMValueRef low, LLVMValueRef high);
LLVMValueRef emit_lane(Emitter *e, LLVMValueRef vector, int index);

// Adjacent elements as the registers of one memory instruction: themselves where each fills a register, else words.
typedef struct Units {
    LLVMTypeRef type;
    int count;
    int bits;        // that each takes in memory
    char constraint; // for inline assembly
    bool are_words;
} Units;

enum { MAX_UNITS = 4, MAX_VECTOR = 16 };

Units emit_units(Emitter *e, DType element, int count);
void emit_to_units(Emitter *e, DType element, const LLVMValueRef *elements, int count, LLVMValueRef *units);
void emit_from_units(Emitter *e, DType element, const LLVMValueRef *units, int count, LLVMValueRef *elements);

// threads.c

// `mask`, and false in all but one of the threads that hold the same elements.
LLVMValueRef emit_once_an_element(Emitter *e, const Layout *layout, LLVMValueRef mask);
void emit_grid_sync(Emitter *e);
void emit_async_fence(Emitter *e);
// `wait` or `launch_dependents`.
void emit_dependency_control(Emitter *e, const char *action);

// demand.c

// In a demand, beside the bits of the flat index.
#define DEMANDED (UINT32_C(1) << 31)

const uint32_t *analyse_demand(const Emitter *e);
// The bits that are set in the number of some register that is read. Those with no others are all built.
uint32_t demanded_registers(const Emitter *e, const Value *value);
bool is_demanded(const Emitter *e, const Value *value);
// Whether only its results matter, and so it is left out when none is read.
bool is_computed_on_demand(const Op *op);
// The bits of the flat index that do not affect an element.
uint32_t constant_index_bits(const Emitter *e, const Value *value);
// The flat index in its operands of an element of a broadcast, reshape, permutation, join or split.
uint32_t relabelled_index(const Op *op, uint32_t index);

// How a global access goes through its registers, as bits of the flat index.
typedef struct AccessPlan {
    int shift;           // of the axis along which it is contiguous
    uint32_t vector;     // covered by one instruction
    uint32_t contiguous; // along which addresses are consecutive; it holds `vector`
} AccessPlan;

AccessPlan plan_access(const Emitter *e, const Op *access);

// Counts through the numbers that have only bits of `mask`; zero follows the last.
static inline uint32_t next_within(uint32_t number, uint32_t mask) {
    return (number - mask) & mask;
}

// operations.c

// Up to the block's yield.
void emit_block(Emitter *e, const Block *block);

// control_flow.c

void emit_for(Emitter *e, const Op *op);
void emit_while(Emitter *e, const Op *op);
void emit_if(Emitter *e, const Op *op);
LLVMBasicBlockRef emit_new_block(Emitter *e);
// Goes on in `block`, which moves to the function's end.
void emit_continue_in(Emitter *e, LLVMBasicBlockRef block);
// Goes on in a new block if the current one is long.
void emit_limit_block(Emitter *e);
// What is emitted between these two runs only where `condition` holds. The first gives what the second takes.
LLVMBasicBlockRef emit_begin_when(Emitter *e, LLVMValueRef condition);
void emit_end_when(Emitter *e, LLVMBasicBlockRef after);

// arithmetic.c, casts.c, math.c and libdevice.c

void emit_elementwise(Emitter *e, const Op *op);
// The same for one element, of an operation with at most three operands.
LLVMValueRef emit_one_element(Emitter *e, const Op *op, LLVMValueRef *operands);
// One element of an operation from OP_ADD to OP_FMA.
LLVMValueRef emit_arithmetic(Emitter *e, Opcode code, Attributes attributes, DType type, LLVMValueRef *operands);
void emit_casts(Emitter *e, const LLVMValueRef *values, int count, DType from, DType to, Rounding rounding,
                LLVMValueRef *results);
// The libdevice function that an operation needs, or null.
const char *libdevice_function_for(const Op *op);
LLVMValueRef emit_math(Emitter *e, MathFunction function, LLVMValueRef value);
// Brings the functions that the kernel needs into its module, while that is still empty; and takes them out again.
void libdevice_link(Emitter *e);
void libdevice_unlink(Emitter *e);
LLVMValueRef emit_libdevice_call(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count);

// global_memory.c and atomics.c

// One instruction's share of a global access.
typedef struct Piece {
    int count;
    uint32_t registers[MAX_VECTOR];
    Address address;
    LLVMValueRef mask;
} Piece;

// The pieces of an access, in the order of their first registers.
Piece *emit_pieces(Emitter *e, const Op *access, int *count);
// A piece's share of an operand, and of a defined result.
void emit_piece_units(Emitter *e, const Piece *piece, const Value *value, LLVMValueRef *units);
void emit_piece_results(Emitter *e, const Piece *piece, const Value *result, const LLVMValueRef *units);
// Passes a result from the first of the threads that hold each element to the others. True if that took a barrier.
bool emit_spread_to_copies(Emitter *e, const Op *access);
void emit_load(Emitter *e, const Op *op);
void emit_store(Emitter *e, const Op *op);
void emit_async_copy(Emitter *e, const Op *op);
void emit_atomic(Emitter *e, const Op *op);

// inline_asm.c and print.c

void emit_inline_asm(Emitter *e, const Op *op);
void emit_print(Emitter *e, const Op *op);
void emit_observe(Emitter *e, const Op *op);
void emit_assert(Emitter *e, const Op *op);

// line_info.c

void line_info_begin(Emitter *e);
void line_info_move_to(Emitter *e, const Place *place);
void line_info_end(Emitter *e);

#endif
