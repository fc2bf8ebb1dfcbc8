// Runs every elementwise operation, cast and atomic update through codegen and the simulator, and compares each
// element with the IR's scalar evaluator.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "codegen/codegen.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/passes.h"
#include "runtime/sim/sim.h"

// Binary operations see every pair of the first EDGES values.
enum { EDGES = 32, ELEMENTS = EDGES * EDGES };

// Targets and tile sizes that between them take the packed and single forms, in hardware and in software.
static const struct {
    int sm, tile_bits;
} SETTINGS[] = {{90, 7}, {80, 5}, {80, 7}, {89, 5}};

typedef struct Trial {
    ScalarOp op;
    int operand_count;
    int ulps; // of error allowed, for approximate instructions and library functions
    int sm, tile_bits;
    const Update *update; // if the operation is done by an atomic, on a copy of the first operand
    _Alignas(16) unsigned char buffers[4][8 * ELEMENTS]; // the operands, and last the result
} Trial;

static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static uint64_t integer_edge(DType type, int index) {
    static const int64_t SMALL[] = {0,  1,  -1, 2,  -2, 3,   7,   -7,  8,    15,   16,
                                    31, 32, 33, 63, 64, 100, 257, 465, 2049, 65520};
    int bits = dtype_bits(type);
    uint64_t top = UINT64_C(1) << (bits - 1);
    // The last ones lie just past a tie of a narrow float, where rounding twice goes wrong.
    const uint64_t large[] = {top,       top - 1,    top + 1,    top >> 1,           0x1010001,         0x1000001,
                              0x1000003, 0xFEFEFFFF, 0x40400001, 0x1010000000000001, 0x1000001000000001};
    return (index < COUNT_OF(SMALL) ? (uint64_t)SMALL[index] : large[index - COUNT_OF(SMALL)]) & low_mask(bits);
}

static uint64_t float_edge(DType type, int index) {
    static const double VALUES[] = {0,     -0.0, 1,     -1,    0.5,  -1.5, 2.5,   3,        0.1,       -7.3,
                                    127.5, -129, 255.9, 448,   465,  1e3,  61440, 65520,    -4e4,      3e9,
                                    -3e9,  5e9,  1e19,  -1e19, 2e19, 1e-3, 1e-7,  INFINITY, -INFINITY, NAN};
    if (index < COUNT_OF(VALUES))
        return float_bits(type, VALUES[index]);
    return index == COUNT_OF(VALUES) ? 1 : float_bits(type, INFINITY) - 1;
}

static uint64_t edge(DType type, int index) {
    return dtype_is_float(type) ? float_edge(type, index) : integer_edge(type, index);
}

// After the edges come every byte, or else a narrower float's ties with their neighbours, and random bits.
static uint64_t cast_input(const ScalarOp *op, int index, uint64_t *random) {
    DType from = op->operands[0], to = op->result;
    if (index < EDGES)
        return edge(from, index);
    uint64_t bits = next_random(random);
    if (dtype_bits(from) == 8)
        return (uint64_t)index & 0xFF;
    if (!dtype_is_float(from) || !dtype_is_float(to) || dtype_bits(to) >= dtype_bits(from) || index % 4 == 0)
        return (dtype_is_float(from) ? bits : bits >> (index % 64)) & low_mask(dtype_bits(from));
    bits &= low_mask(dtype_bits(to)) - 1;
    double tie = (float_value(to, bits + (index / 4 % 2)) +
                  float_value(to, (bits + 1 + (index / 4 % 2)) & low_mask(dtype_bits(to)))) /
                 2;
    return (float_bits(from, tie) + (uint64_t)(index % 4) - 2) & low_mask(dtype_bits(from));
}

static uint64_t element_at(const Trial *trial, int buffer, DType type, int index) {
    uint64_t bits = 0;
    memcpy(&bits, trial->buffers[buffer] + index * dtype_bytes(type), (size_t)dtype_bytes(type));
    return bits;
}

static void fill_operands(Trial *trial) {
    uint64_t random = 1;
    for (int index = 0; index < ELEMENTS; index++)
        for (int i = 0; i < trial->operand_count; i++) {
            DType type = trial->op.operands[i];
            int which = (i == 0 ? index : i == 1 ? index / EDGES : index + 7 * (index / EDGES)) % EDGES;
            uint64_t bits = trial->op.code == OP_CAST ? cast_input(&trial->op, index, &random) : edge(type, which);
            memcpy(trial->buffers[i] + index * dtype_bytes(type), &bits, (size_t)dtype_bytes(type));
        }
}

static Value *pointers_to(Builder *builder, DType element, Value *offsets) {
    Function *function = builder->function;
    Value *base = ir_add_parameter(function, "buffer", dtype_pointer_to(element), 16);
    Value *operands[] = {build_splat(builder, base, offsets->type), offsets};
    return build(builder, OP_ADDPTR, operands[0]->type, operands, 2, NO_ATTRIBUTES);
}

// The old values go where the first operand was, so that they are checked as operands.
static void build_atomic(Builder *builder, const Trial *trial, Value *offsets, Value *mask, Value *values) {
    Function *function = builder->function;
    Value *cells = pointers_to(builder, trial->op.result, offsets);
    Op *atomic = build_op(builder, OP_ATOMIC, (Value *[]){cells, mask, values}, 3);
    atomic->attributes.atomic.update = *trial->update;
    Value *first[] = {build_splat(builder, function->body.arguments.items[0], offsets->type), offsets};
    Value *olds = build(builder, OP_ADDPTR, cells->type, first, 2, NO_ATTRIBUTES);
    build_op(builder, OP_STORE, (Value *[]){olds, mask, ir_add_result(function, atomic, values->type)}, 3);
}

static Function *build_kernel(Job *job, const Trial *trial) {
    Function *function =
        ir_function(job, NEW(job, LayoutSource), "trial", (Target){.sm = trial->sm, .num_warps = 1, .num_stages = 1});
    Builder builder = builder_at(function, &function->body, NULL);
    Shape shape = {1, {(uint8_t)trial->tile_bits}};
    const Type *indices = ir_tile_type(function, DTYPE_I32, &shape, NULL);
    Value *program = build(&builder, OP_PROGRAM_ID, ir_scalar_type(function, DTYPE_I32), NULL, 0, NO_ATTRIBUTES);
    Value *first = build_splat(
        &builder, build_binary(&builder, OP_MUL, program, build_i32(&builder, 1 << trial->tile_bits)), indices);
    Value *offsets = build_binary(&builder, OP_ADD, first, build(&builder, OP_ARANGE, indices, NULL, 0, NO_ATTRIBUTES));
    Value *mask = build_constant(&builder, ir_with_element(function, indices, DTYPE_I1), 1), *operands[3] = {0};
    for (int i = 0; i < trial->operand_count; i++) {
        const Type *type = ir_with_element(function, indices, trial->op.operands[i]);
        Value *access[] = {pointers_to(&builder, type->element, offsets), mask, build_constant(&builder, type, 0)};
        operands[i] = ir_add_result(function, build_op(&builder, OP_LOAD, access, 3), type);
    }
    if (trial->update && operands[1]) {
        build_atomic(&builder, trial, offsets, mask, operands[1]);
        return function;
    }
    Value *result = build(&builder, trial->op.code, ir_with_element(function, indices, trial->op.result), operands,
                          trial->operand_count, trial->op.attributes);
    build_op(&builder, OP_STORE, (Value *[]){pointers_to(&builder, trial->op.result, offsets), mask, result}, 3);
    return function;
}

static void compile_and_run(Job *job, void *data) {
    Trial *trial = data;
    Function *function = build_kernel(job, trial);
    passes_to_layouts(function, NULL);
    passes_finish(function, NULL);
    Generated ptx = codegen(function, &(CodegenOptions){0});

    unsigned char *addresses[4];
    void *parameters[4];
    for (int i = 0; i <= trial->operand_count; i++) {
        addresses[i] = trial->buffers[i < trial->operand_count ? i : 3];
        parameters[i] = (void *)&addresses[i];
    }
    Region region = {"buffers", (unsigned char *)trial->buffers, .size = sizeof trial->buffers};
    SimLaunch launch = {.common = {.grid = {ELEMENTS >> trial->tile_bits, 1, 1},
                                   .parameters = parameters,
                                   .parameter_count = trial->operand_count + 1,
                                   .regions = &region,
                                   .region_count = 1},
                        .threads = WARP_SIZE,
                        .shared_bytes = function->shared_bytes};
    sim_run(job, sim_decode(job, ptx.text, ptx.length, NULL), &launch, &(SimCounts){0}, &(SimFault){0});
}

static bool is_fp32_subnormal(DType type, uint64_t bits) {
    return type == DTYPE_FP32 && fpclassify((float)float_value(type, bits)) == FP_SUBNORMAL;
}

// Where the IR promises no particular value.
static bool is_open(const Trial *trial, const uint64_t *operands, uint64_t wanted) {
    DType type = trial->op.operands[0];
    bool divides = trial->op.code == OP_DIV || trial->op.code == OP_REM;
    if (divides && !dtype_is_float(type))
        return !operands[1];
    bool orders_floats = trial->update && trial->op.code != OP_ADD && dtype_is_float(type);
    if (orders_floats && (isnan(float_value(type, operands[0])) || isnan(float_value(type, operands[1]))))
        return true;
    bool may_flush = trial->ulps || trial->op.code == OP_REM || (trial->update && trial->op.code == OP_ADD);
    return may_flush && (is_fp32_subnormal(type, operands[0]) || is_fp32_subnormal(type, operands[1]) ||
                         is_fp32_subnormal(type, wanted));
}

static bool agrees(const Trial *trial, uint64_t got, uint64_t wanted) {
    DType type = trial->op.result;
    if (dtype_is_float(type) && (isnan(float_value(type, wanted)) || isnan(float_value(type, got))))
        return isnan(float_value(type, wanted)) && isnan(float_value(type, got));
    return (got > wanted ? got - wanted : wanted - got) <= (uint64_t)trial->ulps;
}

static int count_faults(Trial *trial) {
    const ScalarOp *op = &trial->op;
    Job job = {0};
    bool failed = job_run(&job, compile_and_run, trial) != STATUS_OK;
    if (failed)
        print_error("%s\n", job.message);
    job_release(&job);
    for (int index = 0; index < ELEMENTS && !failed; index++) {
        uint64_t operands[3] = {0};
        for (int i = 0; i < trial->operand_count; i++)
            operands[i] = element_at(trial, i, op->operands[i], index);
        uint64_t wanted = evaluate_scalar(op, operands), got = element_at(trial, 3, op->result, index);
        failed = !agrees(trial, got, wanted) && !is_open(trial, operands, wanted);
        if (failed)
            print_error("(%#llx, %#llx, %#llx) gives %#llx, not %#llx\n", (unsigned long long)operands[0],
                        (unsigned long long)operands[1], (unsigned long long)operands[2], (unsigned long long)got,
                        (unsigned long long)wanted);
    }
    if (failed)
        print_error("  in %s (attribute %d) from %s to %s, sm_%d, tiles of %d\n", OP_INFO[op->code].name,
                    op->attributes.words[0], dtype_name(op->operands[0]), dtype_name(op->result), trial->sm,
                    1 << trial->tile_bits);
    return failed;
}

static bool is_narrow_float(DType type) {
    return dtype_is_float(type) && dtype_bits(type) < 32;
}

// Only narrow floats are lowered differently in each setting.
static int try_operation(Opcode code, int attribute, DType from, DType to, int ulps) {
    static Trial trial;
    trial = (Trial){.op = {code, to, {code == OP_SELECT ? DTYPE_I1 : from, from, from}, {.words = {attribute}}},
                    .operand_count = OP_INFO[code].operands,
                    .ulps = ulps};
    fill_operands(&trial);
    int faults = 0;
    for (int i = 0; i < (is_narrow_float(from) || is_narrow_float(to) ? COUNT_OF(SETTINGS) : 1); i++) {
        trial.sm = SETTINGS[i].sm;
        trial.tile_bits = SETTINGS[i].tile_bits;
        faults += count_faults(&trial);
    }
    return faults;
}

static int try_atomic(Update update, Opcode code, DType type) {
    static Trial trial;
    int faults = 0;
    for (int i = 0; i < COUNT_OF(SETTINGS) - 1; i++) {
        trial = (Trial){.op = {code, type, {type, type}, NO_ATTRIBUTES},
                        .operand_count = 2,
                        .update = &update,
                        .sm = SETTINGS[i].sm,
                        .tile_bits = SETTINGS[i].tile_bits};
        fill_operands(&trial);
        memcpy(trial.buffers[3], trial.buffers[0], sizeof trial.buffers[0]);
        memset(trial.buffers[0], 0x55, sizeof trial.buffers[0]);
        faults += count_faults(&trial);
    }
    return faults;
}

static int try_comparisons_and_selection(DType type) {
    int faults = try_operation(OP_SELECT, 0, type, type, 0);
    for (int predicate = COMPARE_EQ; predicate <= COMPARE_GE; predicate++)
        faults += try_operation(OP_COMPARE, predicate, type, DTYPE_I1, 0);
    return faults;
}

static void integers_wrap_and_keep_their_signedness(void **state) {
    (void)state;
    int faults = 0;
    for (DType type = DTYPE_I1; type <= DTYPE_U64; type++) {
        for (Opcode code = OP_ADD; code <= OP_ABS; code++)
            if (code != OP_MULHI || dtype_bits(type) >= 32)
                faults += try_operation(code, 0, type, type, 0);
        faults += try_comparisons_and_selection(type);
    }
    assert_int_equal(faults, 0);
}

static void floats_round_to_their_own_type(void **state) {
    (void)state;
    static const Opcode CODES[] = {OP_ADD, OP_SUB, OP_MUL, OP_MIN, OP_MAX, OP_ABS, OP_FMA};
    int faults = 0;
    for (DType type = DTYPE_FP16; type <= DTYPE_FP64; type++) {
        for (int i = 0; i < COUNT_OF(CODES); i++)
            faults += try_operation(CODES[i], 0, type, type, 0);
        faults += try_operation(OP_MIN, true, type, type, 0) + try_operation(OP_MAX, true, type, type, 0);
        faults += try_comparisons_and_selection(type);
        if (type >= DTYPE_FP32)
            faults += try_operation(OP_DIV, true, type, type, 0) + try_operation(OP_REM, 0, type, type, 0);
    }
    assert_int_equal(faults + try_operation(OP_DIV, false, DTYPE_FP32, DTYPE_FP32, 2), 0);
}

static void math_is_within_a_few_ulps(void **state) {
    (void)state;
    int faults = 0;
    for (DType type = DTYPE_FP32; type <= DTYPE_FP64; type++)
        for (int function = MATH_EXP; function <= MATH_CEIL; function++) {
            bool is_exact = function == MATH_SQRT_RN || function == MATH_FLOOR || function == MATH_CEIL;
            faults += try_operation(OP_MATH, function, type, type, is_exact ? 0 : function == MATH_EXP ? 8 : 2);
        }
    assert_int_equal(faults, 0);
}

static void casts_round_once(void **state) {
    (void)state;
    int faults = 0;
    for (DType from = 0; from < DTYPE_NUMBER_COUNT; from++)
        for (DType to = 0; to < DTYPE_NUMBER_COUNT; to++) {
            if (from == to || from == DTYPE_FP8E4B15 || to == DTYPE_FP8E4B15) // the front end expands those
                continue;
            faults += try_operation(OP_CAST, ROUND_NEAREST_EVEN, from, to, 0);
            if (dtype_is_float(to) && dtype_bits(from) >= dtype_bits(to))
                faults += try_operation(OP_CAST, ROUND_TOWARD_ZERO, from, to, 0);
        }
    assert_int_equal(faults, 0);
}

static void atomics_update_and_give_the_old_value(void **state) {
    (void)state;
    static const Opcode CODES[] = {OP_ADD, OP_MAX, OP_MIN, OP_AND, OP_OR, OP_XOR};
    int faults = 0;
    for (DType type = DTYPE_I8; type <= DTYPE_FP64; type++)
        for (Update update = 0; update <= (dtype_is_float(type) ? UPDATE_MIN : UPDATE_XOR) && !dtype_is_fp8(type);
             update++)
            faults += try_atomic(update, CODES[update], type);
    assert_int_equal(faults, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_wrap_and_keep_their_signedness),
        cmocka_unit_test(floats_round_to_their_own_type),
        cmocka_unit_test(math_is_within_a_few_ulps),
        cmocka_unit_test(casts_round_once),
        cmocka_unit_test(atomics_update_and_give_the_old_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
