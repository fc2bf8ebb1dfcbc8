// What a launch must supply beyond the kernel's own arguments, as plain data that can be stored with its code.
#ifndef TILEC_COMPILER_IR_LAUNCH_PLAN_H
#define TILEC_COMPILER_IR_LAUNCH_PLAN_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_HOST_STEPS = 96, MAX_TENSOR_MAPS = 12, MAX_MAP_RANK = 5, TENSOR_MAP_BYTES = 128 };

// All work on 64 bits, and wrap.
typedef enum HostOperator {
    HOST_CONSTANT,  // `left` itself
    HOST_PARAMETER, // the kernel's parameter number `left`: an address, or an integer extended by its own signedness
    HOST_NARROW,    // the low 32 bits of step `left`, with their sign
    HOST_ADD,       // this and the rest take the steps `left` and `right`
    HOST_SUB,
    HOST_MUL,
    HOST_AND,
    HOST_DIV, // signed, by a positive constant
    HOST_OPERATOR_COUNT
} HostOperator;

// The very expression that launch_plan_evaluate computes, over the uint64_t `left` and `right`; from HOST_NARROW on.
const char *host_operator_spelling(HostOperator operation);

// One step of the arithmetic that the host does on the arguments. It uses only earlier steps.
typedef struct HostStep {
    int64_t left;
    int32_t right, operation;
} HostStep;

// The arguments of cuTensorMapEncodeTiled, the innermost dimension first, for unsigned elements and a fill of zeros.
typedef struct TensorMap {
    int32_t rank, element_bytes;
    int32_t swizzle_bytes; // 16 for none, 32, 64 or 128
    int32_t box[MAX_MAP_RANK];
    // These name steps. Strides are in bytes, and start at the second dimension.
    int32_t base, extents[MAX_MAP_RANK], strides[MAX_MAP_RANK - 1];
    int32_t remainder;
    int32_t is_null_based;
    int32_t fitted_dimension; // along which the box is cut to the extent, where that is less; or zero
} TensorMap;

// A null-based map describes no tensor. Two outer dimensions spell out any address that is aligned to 16 bytes, so that
// one map serves wherever the kernel's tile lies:
//
//     extents   columns, rows,      2^30, 2^30
//     strides            row bytes, 16,   2^34
enum { NULL_BASED_RANK = 4, ADDRESS_UNIT_BITS = 4, ADDRESS_DIGIT_BITS = 30 };

enum { MAX_MAP_EXTENT = INT32_MAX, MAP_ALIGNMENT = 16 };

static inline int64_t map_stride_limit(const TensorMap *map, int stride) {
    return INT64_C(1) << (map->is_null_based && stride == 0 ? 31 : 40);
}

// What a step's value must be for arguments to suit a map. The JIT checks these, and a bundle has them written as C.
typedef struct MapCondition {
    int32_t step, multiple; // a power of two
    int64_t least, most;
} MapCondition;

enum { MAX_MAP_CONDITIONS = 2 * MAX_MAP_RANK + 1 };

// Gives their number.
int tensor_map_conditions(const TensorMap *map, MapCondition conditions[MAX_MAP_CONDITIONS]);

// A workspace has a head of flags, one for each warp, and then room for what each worker parks. The flags are zero
// before and after a launch.
enum { MOST_SHARING_WORKERS = 1024, MOST_SHARED_PROGRAMS = 1 << 30, WORKSPACE_FLAG_BYTES = 4 };
enum { WORKSPACE_HEAD_BYTES = MOST_SHARING_WORKERS * 32 * WORKSPACE_FLAG_BYTES };

// After its own parameters the kernel takes each tensor map, by value and aligned to 64 bytes; then, if it parks
// anything, the address of a workspace as u64; then, if it is persistent, the grid's three extents as u32. A persistent
// kernel is launched on a grid of one dimension, with as many programs as are resident but no more than the grid has,
// and works through the grid by itself. A paired one takes an even number. No other launch may use its workspace
// meanwhile. The address may always be zero, and the results are the same.
//
// A launch suits the plan if its arguments suit its guesses and each map, its grid is within `max_programs`, and a
// persistent grid has fewer than 2^31 programs. Others need a variant compiled with Target.avoids_tensor_maps, whose
// plan suits any.
typedef struct LaunchPlan {
    int32_t extra_warps; // launched on top of num_warps, for the other roles
    // Where roles trade registers, each thread must start with this many, or one role would wait for ever. Else zero.
    int32_t least_registers;
    int32_t is_persistent;
    int32_t is_paired;    // a persistent kernel in clusters of two
    int32_t max_programs; // along the grid's first axis; zero for no limit
    int32_t parked_bytes; // by each worker, in the workspace
    int32_t has_guesses;  // about the arguments' divisors. They hold if the step `remainder` is zero
    int32_t remainder;
    int32_t reversed_axes; // a bit for each axis along which the kernel counts its programs' ids down
    // Shared memory for a second copy of the rings, which a launch may give where no program has to share a
    // multiprocessor; or zero.
    int32_t roomy_bytes;
    int32_t step_count, tensor_map_count;
    HostStep steps[MAX_HOST_STEPS];
    TensorMap tensor_maps[MAX_TENSOR_MAPS];
} LaunchPlan;

// What a persistent kernel is launched with.
static inline uint32_t persistent_grid(const LaunchPlan *plan, uint32_t programs, uint32_t resident) {
    uint32_t odd = plan->is_paired != 0, wanted = (programs + odd) & ~odd, most = resident & ~odd;
    return wanted < most ? wanted : most;
}

// Whether a launch may have a workspace, with which to share out its last wave. That puts the workers out of step, so
// that they share less in L2, and a wave that is over two thirds full loses more by it than it gains. Both programs of
// a pair must get the same share.
static inline bool can_share_last_wave(const LaunchPlan *plan, uint32_t programs, uint32_t workers) {
    if (programs <= workers || workers > MOST_SHARING_WORKERS || programs > MOST_SHARED_PROGRAMS)
        return false;
    uint32_t last_wave = programs % workers;
    return last_wave && 3 * last_wave <= 2 * workers && !(plan->is_paired && programs % 2);
}

// Whether a launcher can follow the plan without leaving its arrays, or the kernel's parameters.
bool launch_plan_is_sound(const LaunchPlan *plan, int parameter_count);

// The value of each step. `arguments` are as HOST_PARAMETER takes them.
void launch_plan_evaluate(const LaunchPlan *plan, const uint64_t *arguments, int64_t *values);

bool tensor_map_suits(const TensorMap *map, const int64_t *values);

#endif
