// What a launch must supply beyond the kernel's own arguments, as plain data that can be stored with its code.
#ifndef TILEC_COMPILER_IR_LAUNCH_PLAN_H
#define TILEC_COMPILER_IR_LAUNCH_PLAN_H

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LAUNCH_FACTORS = 3, MAX_TENSOR_MAPS = 12, TENSOR_MAP_RANK = 4, TENSOR_MAP_BYTES = 128 };

// A constant times some of the function's integer parameters, each extended by its own signedness.
typedef struct LaunchValue {
    int64_t constant;
    int32_t count;
    int32_t parameters[MAX_LAUNCH_FACTORS];
} LaunchValue;

// A tiled tensor map of unsigned elements that fills with zeros. Its base address is 0, and two outer dimensions spell
// out any 16-byte aligned address, so that one map serves wherever the kernel's tile lies:
//
//     extents   columns, rows, 2^30, 2^30
//     strides            row_bytes, 16, 2^34
//     box       box_columns, box_rows, 1, 1
typedef struct TensorMap {
    int32_t element_bytes;
    int32_t swizzle_bytes; // 16 for none, 32, 64 or 128
    int32_t box_columns, box_rows;
    int32_t columns, rows;
    LaunchValue row_bytes;
} TensorMap;

enum { ADDRESS_UNIT_BITS = 4, ADDRESS_DIGIT_BITS = 30 };

// A producer of four warps hands registers to the eight consumers, who wait until the program's pool has them. So each
// thread must start with its full share.
enum { REGISTER_TRADING_WARPS = 4, PRODUCER_REGISTERS = 40, CONSUMER_REGISTERS = 232 };
enum { STARTING_REGISTERS = (PRODUCER_REGISTERS + 2 * CONSUMER_REGISTERS) / 3 };

// After its own parameters the kernel takes each tensor map, by value and aligned to 64 bytes; then, if it is
// persistent, the grid's three extents as u32. A persistent kernel is launched on a grid of one dimension, with as many
// programs as are resident but no more than the grid has, and works through the grid by itself.
//
// Arguments suit the plan if every `row_bytes` is a multiple of 16 from 16 to 2^31 - 1, and a persistent grid has fewer
// than 2^31 programs. Others need a variant compiled with Target.avoids_tensor_maps, whose plan has neither maps nor
// persistence.
typedef struct LaunchPlan {
    int32_t producer_warps; // launched on top of num_warps
    int32_t is_persistent;
    int32_t tensor_map_count;
    TensorMap tensor_maps[MAX_TENSOR_MAPS];
} LaunchPlan;

#endif
