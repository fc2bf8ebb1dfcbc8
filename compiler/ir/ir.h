// Tile IR and layout IR: one SSA form with structured control flow. ops.def gives each operation's meaning.
#ifndef TILEC_COMPILER_IR_IR_H
#define TILEC_COMPILER_IR_IR_H

#include "compiler/ir/launch_plan.h"
#include "compiler/ir/types.h"
#include "compiler/target/target.h"
#include "layouts/source.h"
#include "support/diagnostic.h"
#include "support/table.h"

typedef enum Opcode {
#define OP(name, spelling, operands, results, blocks, traits, attributes) OP_##name,
#include "compiler/ir/ops.def"
#undef OP
    OPCODE_COUNT
} Opcode;

typedef enum Trait {
    ELEMENTWISE = 1 << 0,
    COMMUTES = 1 << 1,
    HAS_TEXT = 1 << 2,
    MAKES_BUFFER = 1 << 3, // its result has memory of its own, which holds its operand if it has one

    // Effects.
    LOADS = 1 << 4,         // reads global memory
    STORES = 1 << 5,        // writes it
    THROUGH_MAP = 1 << 6,   // and does so through a tensor map; else its first operands are pointers and a mask
    READS_BUFFERS = 1 << 7, // those among its operands
    FILLS_BUFFER = 1 << 8,  // likewise
    ASYNC = 1 << 9,         // its accesses go on until something completes them
    COMPLETES = 1 << 10,    // it waits for such accesses
    SYNCHRONISES = 1 << 11, // it is a barrier for the threads of its role
    ORDERS_ALL = 1 << 12,   // no access to global memory may cross it
    ACTS = 1 << 13,         // it has some other effect

    // What READS must keep its place, and what WRITES must also stay when nothing uses its results.
    READS = LOADS | READS_BUFFERS,
    WRITES = STORES | FILLS_BUFFER | ASYNC | COMPLETES | SYNCHRONISES | ORDERS_ALL | ACTS,
} Trait;

typedef struct OpInfo {
    const char *name;
    int operands, results, blocks;
    unsigned traits;
    const char *attributes;
} OpInfo;

extern const OpInfo OP_INFO[OPCODE_COUNT];

// Attribute values, in the order in which ops.def spells them.
typedef enum Predicate { COMPARE_EQ, COMPARE_NE, COMPARE_LT, COMPARE_LE, COMPARE_GT, COMPARE_GE } Predicate;
typedef enum MathFunction {
    MATH_EXP,
    MATH_EXP2,
    MATH_LOG,
    MATH_LOG2,
    MATH_SIN,
    MATH_COS,
    MATH_SQRT,
    MATH_SQRT_RN,
    MATH_RSQRT,
    MATH_ERF,
    MATH_FLOOR,
    MATH_CEIL,
} MathFunction;
typedef enum Promise {
    PROMISE_DIVISIBLE,
    PROMISE_CONTIGUOUS,
    PROMISE_CONSTANT,
    PROMISE_NOT_NEGATIVE,
    PROMISE_LIKELY_CONSTANT
} Promise;
typedef enum Precision { PRECISION_TF32, PRECISION_TF32X3, PRECISION_IEEE } Precision;
typedef enum CacheHint { CACHE_NONE, CACHE_CA, CACHE_CG, CACHE_CV, CACHE_WB, CACHE_CS, CACHE_WT } CacheHint;
typedef enum Eviction { EVICT_NORMAL, EVICT_FIRST, EVICT_LAST } Eviction;
typedef enum Update {
    UPDATE_ADD,
    UPDATE_MAX,
    UPDATE_MIN,
    UPDATE_AND,
    UPDATE_OR,
    UPDATE_XOR,
    UPDATE_XCHG,
    UPDATE_CAS,
    UPDATE_LOAD,
    UPDATE_STORE,
} Update;
typedef enum MemoryOrder { ORDER_RELAXED, ORDER_ACQUIRE, ORDER_RELEASE, ORDER_ACQ_REL } MemoryOrder;
// How a tile gets from global memory to where it is used, or back.
typedef enum Transport {
    TRANSPORT_REGISTERS,     // by ordinary loads or stores
    TRANSPORT_COPY,          // through a ring that the threads fill for themselves, by cp.async
    TRANSPORT_PRODUCER_COPY, // through a ring that a producer fills by cp.async
    TRANSPORT_TMA,           // through a tensor map
} Transport;
typedef enum PingPong { PING_PONG_NONE, PING_PONG_WAITS, PING_PONG_SIGNALS, PING_PONG_BOTH } PingPong;
typedef enum Scope { SCOPE_GPU, SCOPE_CTA, SCOPE_SYS } Scope;

// Attributes compare and hash as bytes. An initialiser of one member need not zero the rest of a union, so start
// from NO_ATTRIBUTES and assign.
typedef union Attributes {
    int32_t words[8];
    uint64_t bits;
    uint8_t order[MAX_RANK];
    int32_t start, probe, axis, exact, keeps_nan, hex, pending, column_axis, resident, until_written, least_gain,
        is_paired;
    Predicate predicate;
    PingPong turn;
    Rounding rounding;
    MathFunction function;
    struct {
        int32_t pack, pure;
    } assembly;
    struct {
        Promise promise;
        int32_t axis, bits;
    } hint;
    struct {
        int32_t axis, reverse;
    } scan, program_id;
    struct {
        Precision precision;
        int32_t imprecise, async;
        PingPong ping_pong;
        int32_t unit; // 1 + the DotUnit's bit
    } dot;
    struct {
        CacheHint cache;
        Eviction evict;
        Transport transport;
        int32_t stages, is_optional, is_volatile;
    } access;
    struct {
        Update update;
        MemoryOrder order;
        Scope scope;
    } atomic;
    struct {
        int32_t stages, unroll, flatten, is_cold;
    } loop;
    struct {
        int32_t warps, registers;
    } role;
    struct {
        int32_t swizzle_bytes, rows, row_dimension, is_null_based, is_fitted, index;
    } map;
} Attributes;

#define NO_ATTRIBUTES ((Attributes){.words = {0}})

// Operand positions: of loads, stores, atomics and copies; of dots; of `deposit`; of `for`.
enum { ACCESS_POINTERS, ACCESS_MASK, ACCESS_VALUES, ACCESS_EXPECTED, ACCESS_BOX = ACCESS_EXPECTED };
enum { DOT_LEFT, DOT_RIGHT, DOT_ACCUMULATOR, DOT_LEFT_SCALES, DOT_RIGHT_SCALES, DOT_GUARD = DOT_LEFT_SCALES };
enum { DEPOSIT_BUFFER, DEPOSIT_TILE };
enum { FOR_START, FOR_STOP, FOR_STEP, FOR_FIRST_CARRIED };
// Of the operations on rings; what `worker` asks.
enum { RING_BUFFER, RING_PHASE };
enum { WORKER_INDEX, WORKER_COUNT, WORKER_RANK };
// The results of `deal`.
enum { SHARE_POSITION, SHARE_STOP, SHARE_HIGHEST, SHARE_END, SHARE_LOWEST, SHARE_START, SHARE_FIELDS };

// Blocks nest no deeper than this, so code may recurse into them.
enum { MAX_BLOCK_DEPTH = 200 };

typedef struct Op Op;
typedef struct Block Block;

typedef struct Value {
    const Type *type;
    Op *op;       // that gives it; null for a block's argument
    Block *block; // whose argument it is; else null
    int index;    // among those results or arguments
    int id;       // below the function's value_count, for side arrays
} Value;

typedef LIST(Value *) ValueList;
typedef LIST(Op *) OpList;

struct Block {
    Op *owner; // null for the function's body
    Op *first, *last;
    ValueList arguments;
};

struct Op {
    Opcode code;
    int id; // below the function's op_count, for side arrays
    Block *parent;
    Op *previous, *next;
    int operand_count, result_count;
    Value **operands, **results;
    Block *blocks[2];
    Attributes attributes;
    const char *text;
    const Place *place; // may be null
    int shared_offset;  // of its buffer or scratch once memory is planned: a byte, or a column of tensor memory
};

typedef struct Schedule Schedule;
typedef struct PassWatcher PassWatcher;

typedef struct Parameter {
    const char *name; // a tuple's members are `name.0`, `name.1`
    int divisor;      // a power of two that divides the value, or the address; at least 1
    bool is_guessed;  // the divisor is not promised, so the launch plan must check it
} Parameter;

// One kernel, with every call inlined. It lives in its job's arena.
typedef struct Function {
    Job *job;
    LayoutSource *layouts;
    const char *name; // as the user spelt it
    Target target;
    bool has_layouts;
    int shared_bytes;           // once shared memory is planned
    int tensor_columns;         // that it allocates, once tensor memory is planned
    int slot_columns;           // of each slot for scales, likewise
    Block body;                 // its arguments are the parameters
    LIST(Parameter) parameters; // one for each of them
    bool is_persistent;         // its roles loop over the grid's programs
    bool is_paired;             // and its workers are clusters of two
    int max_programs;           // along the grid's first axis, for which the code is right; zero for any grid
    Schedule *schedule;         // from plan_schedule; null for layout IR that was read
    const LaunchPlan *plan;     // after passes_finish
    const Place *place;
    int value_count, op_count;
    Table types;
    const PassWatcher *watcher;         // may be null
    Table remarks;                      // for explain.h
    struct LayoutChoice *layout_choice; // likewise; null unless tilec chose the layouts
} Function;

Function *ir_function(Job *job, LayoutSource *layouts, const char *name, Target target);
Value *ir_add_parameter(Function *function, const char *name, DType element, int divisor);

// Of the kernel's own warps, which the first role has. roles.h answers for any block.
static inline int ir_warp_bits(const Function *function) {
    return lowest_bit((uint64_t)function->target.num_warps);
}

const Type *ir_scalar_type(Function *function, DType element);
// `encoding` is null in tile IR, and ignored for rank 0.
const Type *ir_tile_type(Function *function, DType element, const Shape *shape, const Encoding *encoding);
const Type *ir_buffer_type(Function *function, DType element, const Shape *shape, const Encoding *encoding, int stages);
const Type *ir_with_element(Function *function, const Type *type, DType element);

// A new operation in no block, with empty blocks if its kind has any. It copies the operands.
Op *ir_op(Function *function, Opcode code, Value *const *operands, int operand_count);
void ir_add_operand(Function *function, Op *op, Value *operand);
Value *ir_add_result(Function *function, Op *op, const Type *type);
Value *ir_add_argument(Function *function, Block *block, const Type *type);

// Puts `op` before `before`, or last where that is null.
void ir_insert(Block *block, Op *before, Op *op);
void ir_unlink(Op *op);

static inline void ir_move_before(Op *op, Block *block, Op *before) {
    if (op == before)
        return;
    ir_unlink(op);
    ir_insert(block, before, op);
}

// The body may unlink the current operation, or insert before it.
#define FOR_EACH_OP(op, block)                                                                                         \
    for (Op *op = (block)->first, *op##_next = NULL; op && (op##_next = op->next, true); op = op##_next)
#define FOR_EACH_OP_BACKWARD(op, block)                                                                                \
    for (Op *op = (block)->last, *op##_next = NULL; op && (op##_next = op->previous, true); op = op##_next)

// Visits every operation under `root` in program order, an owner before its blocks: start with root->first.
Op *ir_walk_next(const Block *root, const Op *op);

// Unlinks the operations from `first` up to before `end`, which may be null, and appends them to a block.
void ir_move_ops(Op *first, const Op *end, Block *to);

bool ir_has_op(const Function *function, Opcode code);

static inline int ir_block_count(const Op *op) {
    return OP_INFO[op->code].blocks;
}

// The block in which a value is defined.
static inline Block *ir_home(const Value *value) {
    return value->op ? value->op->parent : value->block;
}

// The operation that gives `value`, if it is of this kind; else null.
static inline Op *ir_made_by(const Value *value, Opcode code) {
    return value->op && value->op->code == code ? value->op : NULL;
}

// The operation of the function's body that is, or holds, this one.
Op *ir_outermost(const Op *op);

// The same for any block; null if the operation is not within it.
Op *ir_holder_in(const Block *block, Op *op);

// Whether it lies in a loop.
bool ir_repeats(const Op *op);

// Whether `block` is one of `op`'s blocks or lies within one.
bool ir_is_inside(const Block *block, const Op *op);

// The effects of the operation, without its blocks: those of ops.def, and those that its attributes add.
unsigned ir_own_effects(const Op *op);

// Whether it is an atomic that may change memory.
static inline bool ir_is_atomic_write(const Op *op) {
    return op->code == OP_ATOMIC && op->attributes.atomic.update != UPDATE_LOAD;
}

// Whether its first operands are pointers and a mask.
static inline bool atomic_acquires(const Op *op) {
    return op->code == OP_ATOMIC && op->attributes.atomic.order & ORDER_ACQUIRE;
}

static inline bool is_pointer_access(const Op *op) {
    return OP_INFO[op->code].traits & (LOADS | STORES) && !(OP_INFO[op->code].traits & THROUGH_MAP);
}

// Whether the schedule sends a load through shared memory. Its users then fetch it in whichever layout they like.
static inline bool is_staged_load(const Op *op) {
    return op->code == OP_LOAD && op->attributes.access.transport != TRANSPORT_REGISTERS;
}

bool ir_is_constant(const Value *value, uint64_t bits);

// Who uses each value, as of the call.
typedef struct Use {
    Op *op;
    int operand;
    struct Use *next;
} Use;

// By value id; each list is in program order.
Use **ir_find_uses(Function *function);

// Replacements for values that existed when the map was made; the others map to themselves.
typedef struct ValueMap {
    Value **to;
    int count;
} ValueMap;

ValueMap ir_value_map(Function *function);

static inline Value *ir_mapped(const ValueMap *map, Value *value) {
    return value->id < map->count && map->to[value->id] ? map->to[value->id] : value;
}

// Rewrites every operand under `block` through the map, following chains.
void ir_apply_map(Block *block, const ValueMap *map);

#endif
