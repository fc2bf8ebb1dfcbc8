// PTX in decoded form: what the decoder makes and the machine runs.
#ifndef TILEC_RUNTIME_SIM_KERNEL_H
#define TILEC_RUNTIME_SIM_KERNEL_H

#include "runtime/sim/sim.h"
#include "support/bits.h"
#include "support/float_formats.h"

enum { WARP_SIZE = 32 };

// One register of a warp. Every width, predicates too, is held in 64 bits; a reader ignores the bits above its type.
typedef uint64_t Lanes[WARP_SIZE];

typedef enum Kind { KIND_NONE, KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_PREDICATE, KIND_NARROW } Kind;

// The formats of KIND_NARROW, whose `bits` are the room that an element takes.
typedef enum NarrowFormat { NARROW_E2M1, NARROW_E2M3, NARROW_E3M2 } NarrowFormat;

typedef struct Type {
    uint8_t kind;   // Kind
    uint8_t bits;   // of one element
    uint8_t count;  // 2 for the packed types such as f16x2
    uint8_t format; // FloatFormat or NarrowFormat
} Type;

static inline int type_bytes(Type type) {
    return type.bits * type.count / 8;
}

static inline uint64_t extend(Type type, uint64_t value) {
    uint64_t sign = (uint64_t)(type.kind == KIND_SIGNED) << (type.bits - 1);
    return ((value & low_mask(type.bits)) ^ sign) - sign;
}

// Constants and parameters need no space of their own, since the address of each is its generic address.
typedef enum Space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL } Space;

// The high half of a generic address that is not the host's. No host address has these.
enum { WINDOW_SHARED = 0x7E510001, WINDOW_LOCAL, WINDOW_PARAMETERS, WINDOW_VARIABLES };

static inline uint64_t in_window(uint32_t window, uint64_t offset) {
    return (uint64_t)window << 32 | (uint32_t)offset;
}

// As on the hardware, the first kilobyte of shared memory is not the kernel's.
enum { SHARED_START = 1024, MAX_SHARED_BYTES = 227 * 1024 };

// The lanes that must have come to an instruction before it runs.
typedef enum Gathering {
    GATHER_NONE,
    GATHER_MEMBERS, // those that its last operand names
    GATHER_WARP,
} Gathering;

enum {
    FLAG_FTZ = 1 << 0,
    FLAG_SATURATE = 1 << 1,
    FLAG_RELU = 1 << 2,
    FLAG_NAN = 1 << 3,
    FLAG_XORSIGN = 1 << 4,
    FLAG_APPROXIMATE = 1 << 5,
    FLAG_FINITE = 1 << 6,
    FLAG_INTEGRAL = 1 << 7,
    FLAG_HIGH = 1 << 8,
    FLAG_CARRY_IN = 1 << 9,
    FLAG_CARRY_OUT = 1 << 10,
    FLAG_CLAMP = 1 << 11,
    FLAG_TRANSPOSE = 1 << 12,
    FLAG_STRONG = 1 << 13, // an access that other threads may make at the same time
    FLAG_ACQUIRE = 1 << 14,
    FLAG_RELEASE = 1 << 15,
    FLAG_COUNTED = 1 << 16,       // a barrier with a count of threads
    FLAG_COPY = 1 << 17,          // a move of a whole register
    FLAG_JUMPS = 1 << 18,         // it may go to `target`
    FLAG_WGMMA = 1 << 19,         // a wgmma.mma_async
    FLAG_NEAR_WGMMA = 1 << 20,    // it names a register that a wgmma may be using
    FLAG_IMPLIED = 1 << 21,       // the decoder added it, so it is not counted
    FLAG_PROGRAM_SCOPE = 1 << 22, // it orders nothing for other programs
    FLAG_UPDATES = 1 << 23,       // an atomic whose new value depends on the old one
    FLAG_BULK = 1 << 24,          // it reaches global memory through the asynchronous proxy
    FLAG_ALIGNED = 1 << 25,       // a barrier at which all who wait must wait at this instruction
    FLAG_WARPGROUP = 1 << 26, // all four warps of a warpgroup must run it, in the same order among such instructions
    FLAG_PARAMETER = 1 << 27, // an access to .param space
    FLAG_ABSOLUTE = 1 << 28,
};

// What an instruction does with its sources, as far as flow.c cares. From FLOW_LOAD on, they access memory.
typedef enum Flow {
    FLOW_OTHER,
    FLOW_MOVE,
    FLOW_CHOICE,
    FLOW_SUM,
    FLOW_DIFFERENCE,
    FLOW_PRODUCT_SUM,
    FLOW_COMPARISON,
    FLOW_LOAD,
    FLOW_STORE,
    FLOW_ATOMIC,
    FLOW_COPY_IN, // from global to shared memory
    FLOW_COPY_OUT,
} Flow;

// Sets of pointer parameters, and of loads, have a bit for each. Past 64 they share bits.
#define ANY_POINTER UINT64_MAX

static inline uint64_t set_bit(int member) {
    return UINT64_C(1) << member % 64;
}

// The pointer parameters that a value comes from.
typedef struct Origin {
    uint64_t pointers;
    int tracked_operand; // whose register has a narrower set for each lane, or -1
} Origin;

typedef struct Warp Warp;
typedef struct Instruction Instruction;
typedef void Handler(Warp *warp, const Instruction *in);
typedef uint64_t LaneFunction(const Instruction *in, uint64_t a, uint64_t b, uint64_t c, uint64_t d);

// An operand is a register's number, or the complement of a constant's.
enum { ZERO_OPERAND = ~0, LANE_FUNCTION_OPERANDS = 5 };

struct Instruction {
    Handler *run;
    LaneFunction *function; // for handlers that work a lane at a time
    int *operands;          // results, then sources, then zeros up to LANE_FUNCTION_OPERANDS
    int operand_count, result_count;
    int guard; // a predicate register, or ZERO_OPERAND for none
    bool guard_negated;
    uint8_t gathering, space, rounding;
    uint8_t variant, combiner; // each family of instructions gives these its own meaning
    uint8_t width;             // elements of a vector
    uint8_t flow;
    Type type, source_type;
    uint32_t flags;
    uint64_t used_loads;          // those on which its effect depends
    uint64_t own_load;            // if it is a load from global memory
    Origin address;               // in global memory
    const Origin *result_origins; // if the machine must track its result: where that comes from; two for a choice
    int target;
    int64_t offset, source_offset;
    const void *detail;
    int ptx_line, file, line, column;
};

typedef struct Span {
    int offset, size;
} Span;

typedef LIST(Span) Spans;

// A .func. It has one frame in each thread's local memory, so it cannot be recursive.
typedef struct Function {
    const char *name;
    Spans parameters, results;
    int return_offset; // where the caller's place is kept
    int start;         // -1 while it has no body
} Function;

typedef struct Call {
    const Function *callee;
    Spans arguments, results;
} Call;

typedef struct FileName {
    int number;
    const char *path;
} FileName;

struct SimKernel {
    LIST(Instruction) code;
    int start;
    Lanes *constants;
    int register_count;
    Spans parameters;
    LIST(int) pointer_parameters; // by position
    uint64_t written_pointers;
    bool tracks_origins, uses_tensor_memory;
    int parameter_bytes, local_bytes;
    int dynamic_shared_start;
    int narrowest_shared_write;                                          // in bytes
    int required_threads, most_threads, most_registers, fewest_resident; // 0 where the kernel does not say
    int cluster_programs;                                                // 1, or 2
    LIST(unsigned char) variables; // the initial bytes of .global and .const variables
    LIST(FileName) files;
};

#endif
