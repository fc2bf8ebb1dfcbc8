// Seeded random index arithmetic under random control flow. The reference interpreter shows every value to a probe,
// which checks the analyses' claims about it; and each pass must leave what the probes see unchanged.
#include <stdlib.h>

#include "test/unit/ir_fixture.h"

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/ranges.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"
#include "runtime/reference/reference.h"

enum { SEEDS = 400, LAUNCHES = 3, SCALAR_PARAMETERS = 4, ROW_BITS = 2, COLUMN_BITS = 4, TABLE_SIZE = 1024 };

static const Shape SHAPE = {.rank = 2, .bits = {ROW_BITS, COLUMN_BITS}};
static const DType INTEGERS[] = {DTYPE_I32, DTYPE_I32, DTYPE_I32, DTYPE_I32, DTYPE_I32, DTYPE_I64,
                                 DTYPE_U32, DTYPE_I8,  DTYPE_U8,  DTYPE_I16, DTYPE_U64};
static const int64_t NUMBERS[] = {
    0,  1,  2,  3,  4,   7,   8,   15,  16,  16,  32,   48,        64,        127,
    -1, -2, -4, -8, -16, -32, -64, 120, 240, 256, -256, INT32_MAX, INT32_MIN, INT32_MAX - 15};

typedef struct Generator {
    uint64_t random;
    Builder builder;
    ValueList pool; // integer tiles of SHAPE that are in scope
    bool probes_everything;
    int depth;
} Generator;

static int below(Generator *g, int limit) {
    g->random = g->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((g->random >> 33) % (uint64_t)limit);
}

#define PICK(g, array) ((array)[below(g, COUNT_OF(array))])

static const Type *scalar_type(Generator *g, DType element) {
    return ir_scalar_type(g->builder.function, element);
}

// Not through `build`, so that the passes and not the generator do the folding.
static Value *raw(Generator *g, Opcode code, const Type *type, Value *const *operands, int count, int attribute) {
    Op *op = build_op(&g->builder, code, operands, count);
    op->attributes.words[0] = attribute;
    return ir_add_result(g->builder.function, op, type);
}

static Value *binary(Generator *g, Opcode code, Value *left, Value *right) {
    return raw(g, code, left->type, (Value *[]){left, right}, 2, 0);
}

static Value *cast(Generator *g, Value *value, DType element) {
    return raw(g, OP_CAST, ir_with_element(g->builder.function, value->type, element), &value, 1, 0);
}

static Value *shaped(Generator *g, Opcode code, Value *value, Shape shape) {
    return raw(g, code, ir_tile_type(g->builder.function, value->type->element, &shape, NULL), &value, 1, 0);
}

static void probe(Generator *g, Value *value) {
    Op *op = build_op(&g->builder, OP_ASM, &value, 1);
    op->text = "=r,r\nprobe";
    op->attributes.assembly.pack = 1;
    ir_add_result(g->builder.function, op, value->type);
}

static Value *parameter(Generator *g, int index) {
    return g->builder.function->body.arguments.items[index];
}

static Value *random_scalar(Generator *g, DType element) {
    Value *program = raw(g, OP_PROGRAM_ID, scalar_type(g, DTYPE_I32), NULL, 0, 0);
    switch (below(g, 5)) {
    case 0:
    case 1: return cast(g, parameter(g, below(g, SCALAR_PARAMETERS)), element);
    case 2: return cast(g, binary(g, OP_MUL, program, build_i32(&g->builder, 1 << below(g, 7))), element);
    default: return build_integer(&g->builder, scalar_type(g, element), PICK(g, NUMBERS));
    }
}

static Value *random_splat(Generator *g, DType element) {
    return shaped(g, OP_BROADCAST, random_scalar(g, element), SHAPE);
}

static Value *random_arange(Generator *g) {
    static const Shape SOURCES[] = {
        {2, {0, COLUMN_BITS}}, {2, {0, COLUMN_BITS}}, {2, {ROW_BITS, 0}}, {2, {ROW_BITS, COLUMN_BITS}}};
    Shape source = PICK(g, SOURCES), line = {1, {(uint8_t)shape_bits(&source)}};
    Value *arange = raw(g, OP_ARANGE, ir_tile_type(g->builder.function, DTYPE_I32, &line, NULL), NULL, 0,
                        below(g, 4) ? 0 : below(g, 40) - 20);
    return shaped(g, OP_BROADCAST, shaped(g, OP_RESHAPE, arange, source), SHAPE);
}

// Newer values more often.
static Value *any_tile(Generator *g) {
    if (!g->pool.count || !below(g, 5))
        return random_arange(g);
    return g->pool.items[g->pool.count - 1 - below(g, below(g, g->pool.count) + 1)];
}

static Value *tile_like(Generator *g, const Value *model) {
    return below(g, 3) ? random_splat(g, model->type->element) : cast(g, any_tile(g), model->type->element);
}

static Value *random_mask(Generator *g) {
    Value *left = any_tile(g), *right = tile_like(g, left);
    Value *operands[][2] = {{left, right}, {right, left}};
    Value *mask = raw(g, OP_COMPARE, ir_with_element(g->builder.function, left->type, DTYPE_I1), PICK(g, operands), 2,
                      below(g, 6));
    probe(g, mask);
    return mask;
}

static Value *random_arithmetic(Generator *g, Value *left) {
    static const Opcode CODES[] = {OP_ADD, OP_ADD, OP_ADD, OP_ADD, OP_SUB, OP_MUL, OP_MUL, OP_DIV, OP_REM,
                                   OP_REM, OP_AND, OP_OR,  OP_XOR, OP_SHL, OP_SHR, OP_MIN, OP_MAX};
    Opcode code = PICK(g, CODES);
    Value *right = tile_like(g, left);
    if ((code == OP_SHL || code == OP_SHR) && below(g, 4))
        right = build_integer(&g->builder, left->type, below(g, 9));
    return below(g, 6) ? binary(g, code, left, right) : binary(g, code, right, left);
}

static Value *random_rearrangement(Generator *g, Value *tile) {
    if (below(g, 2)) {
        int first = below(g, ROW_BITS + COLUMN_BITS + 1);
        Shape shape = {2, {(uint8_t)first, (uint8_t)(ROW_BITS + COLUMN_BITS - first)}};
        Value *transposed =
            shaped(g, OP_PERMUTE, shaped(g, OP_RESHAPE, tile, shape), (Shape){2, {shape.bits[1], shape.bits[0]}});
        transposed->op->attributes.order[0] = 1;
        return shaped(g, OP_RESHAPE, transposed, SHAPE);
    }
    Value *pairs = shaped(g, OP_RESHAPE, tile, (Shape){3, {ROW_BITS, COLUMN_BITS - 1, 1}});
    Value *half = shaped(g, OP_SPLIT, pairs, (Shape){2, {ROW_BITS, COLUMN_BITS - 1}});
    ir_add_result(g->builder.function, half->op, half->type);
    Value *halves[] = {half->op->results[below(g, 2)], half->op->results[below(g, 2)]};
    for (int i = 0; i < 2 && g->probes_everything; i++)
        probe(g, halves[i]);
    return shaped(g, OP_RESHAPE, raw(g, OP_JOIN, pairs->type, halves, 2, 0), SHAPE);
}

static Value *table_pointers(Generator *g, Value *offsets) {
    return binary(g, OP_ADDPTR, shaped(g, OP_BROADCAST, parameter(g, SCALAR_PARAMETERS), SHAPE), offsets);
}

static Value *random_address(Generator *g, Value *tile) {
    Value *pointers = table_pointers(g, tile);
    const Type *type = ir_with_element(g->builder.function, pointers->type, dtype_pointer_to(PICK(g, INTEGERS)));
    pointers = binary(g, OP_ADDPTR, raw(g, OP_BITCAST, type, &pointers, 1, 0), tile_like(g, tile));
    probe(g, pointers);
    return tile;
}

// The table's pointer is to its middle, so that negative remainders stay inside.
static Value *random_load(Generator *g, Value *tile) {
    static const int DIVISORS[] = {16, 32, 48, 6, -64};
    Value *dividend =
        below(g, 2) ? cast(g, tile, DTYPE_I32) : binary(g, OP_ADD, random_arange(g), random_splat(g, DTYPE_I32));
    Value *index = binary(g, OP_REM, dividend, build_integer(&g->builder, dividend->type, PICK(g, DIVISORS)));
    const Type *masks = ir_with_element(g->builder.function, index->type, DTYPE_I1);
    Value *mask = below(g, 3) ? build_constant(&g->builder, masks, 1) : random_mask(g);
    return raw(g, OP_LOAD, index->type, (Value *[]){table_pointers(g, index), mask, tile_like(g, index)}, 3, 0);
}

static void generate(Generator *g, int count);

static Value *next_value(Generator *g, Value *old) {
    switch (below(g, 4)) {
    case 0: return old;
    case 1: return cast(g, any_tile(g), old->type->element);
    default: {
        Value *latest = g->pool.items[g->pool.count - 1];
        return binary(g, below(g, 4) ? OP_ADD : OP_SUB, latest->type == old->type && below(g, 2) ? latest : old,
                      random_splat(g, old->type->element));
    }
    }
}

// The block yields a new value for each of `olds`.
static Op *fill_block(Generator *g, Block *block, Value *const *olds, int count) {
    Block *outer = g->builder.block;
    int in_scope = g->pool.count;
    g->builder.block = block;
    g->depth++;
    for (int i = 0; i < count; i++) {
        probe(g, olds[i]);
        PUSH(g->builder.function->job, g->pool, olds[i]);
    }
    generate(g, below(g, 4));
    Op *yield = ir_op(g->builder.function, OP_YIELD, NULL, 0);
    for (int i = 0; i < count; i++)
        ir_add_operand(g->builder.function, yield, next_value(g, olds[i]));
    ir_insert(block, NULL, yield);
    g->depth--;
    g->pool.count = in_scope;
    g->builder.block = outer;
    return yield;
}

static Value *random_if(Generator *g, Value *tile) {
    Value *condition = build_compare(&g->builder, COMPARE_LT, random_scalar(g, DTYPE_I32), random_scalar(g, DTYPE_I32));
    Value *result = raw(g, OP_IF, tile->type, &condition, 1, 0);
    for (int i = 0; i < 2; i++)
        fill_block(g, result->op->blocks[i], &tile, 1);
    return result;
}

static Value *random_for(Generator *g, Value *tile) {
    static const int STEPS[] = {1, 4, 16, 16, 48, -16, -1, 0};
    Function *function = g->builder.function;
    Value *start = random_scalar(g, DTYPE_I32), *step = build_i32(&g->builder, PICK(g, STEPS));
    start = binary(g, OP_REM, start, build_i32(&g->builder, 1024));
    Value *stop = binary(g, OP_ADD, start, binary(g, OP_MUL, step, build_i32(&g->builder, below(g, 4))));
    Op *loop = build_op(&g->builder, OP_FOR, (Value *[]){start, stop, step, tile, any_tile(g)}, 5);
    loop->attributes.loop.unroll = below(g, 4);
    Block *body = loop->blocks[0], *outer = g->builder.block;
    Value *counter = ir_add_argument(function, body, start->type);
    for (int i = FOR_FIRST_CARRIED; i < loop->operand_count; i++) {
        ir_add_argument(function, body, loop->operands[i]->type);
        ir_add_result(function, loop, loop->operands[i]->type);
    }
    g->builder.block = body;
    PUSH(function->job, g->pool, binary(g, OP_ADD, shaped(g, OP_BROADCAST, counter, SHAPE), random_arange(g)));
    g->builder.block = outer;
    fill_block(g, body, body->arguments.items + 1, 2);
    g->pool.count--;
    return loop->results[below(g, 2)];
}

static Value *random_while(Generator *g, Value *tile) {
    Function *function = g->builder.function;
    Op *loop = build_op(&g->builder, OP_WHILE, (Value *[]){tile, build_i32(&g->builder, below(g, 3))}, 2);
    for (int i = 0; i < 2; i++) {
        ir_add_result(function, loop, loop->operands[i]->type);
        for (int j = 0; j < 2; j++)
            ir_add_argument(function, loop->blocks[j], loop->operands[i]->type);
    }
    Builder test = builder_at(function, loop->blocks[0], NULL);
    Value *goes_on = build_compare(&test, COMPARE_GT, loop->blocks[0]->arguments.items[1], build_i32(&test, 0));
    build_op(&test, OP_YIELD, &goes_on, 1);
    Value *const *arguments = loop->blocks[1]->arguments.items;
    Op *yield = fill_block(g, loop->blocks[1], arguments, 1);
    Builder end = builder_at(function, loop->blocks[1], yield);
    ir_add_operand(function, yield, build_binary(&end, OP_SUB, arguments[1], build_i32(&end, 1)));
    return loop->results[0];
}

static Value *random_value(Generator *g) {
    Value *tile = any_tile(g);
    switch (below(g, g->depth < 3 ? 20 : 16)) {
    case 0: return cast(g, tile, PICK(g, INTEGERS));
    case 1: return cast(g, binary(g, OP_MUL, random_arange(g), random_splat(g, DTYPE_I32)), PICK(g, INTEGERS));
    case 2: return raw(g, OP_SELECT, tile->type, (Value *[]){random_mask(g), tile, tile_like(g, tile)}, 3, 0);
    case 3: return cast(g, random_mask(g), DTYPE_I32);
    case 4: return random_rearrangement(g, tile);
    case 5: return random_address(g, tile);
    case 6: return random_load(g, tile);
    case 16: return random_if(g, tile);
    case 17:
    case 18: return random_for(g, tile);
    case 19: return random_while(g, tile);
    default: return random_arithmetic(g, tile);
    }
}

static void generate(Generator *g, int count) {
    for (int i = 0; i < count; i++) {
        Value *value = random_value(g);
        if (g->probes_everything || !below(g, 3))
            probe(g, value);
        PUSH(g->builder.function->job, g->pool, value);
    }
}

static Function *random_function(Job *job, uint64_t seed, bool probes_everything) {
    Function *function = ir_function(job, NEW(job, LayoutSource), "random", (Target){.sm = 90, .num_warps = 4});
    for (int i = 0; i < SCALAR_PARAMETERS; i++)
        ir_add_parameter(function, "n", DTYPE_I32, i ? 16 : 1);
    ir_add_parameter(function, "table", dtype_pointer_to(DTYPE_I32), 16);
    Generator g = {.random = seed, .probes_everything = probes_everything};
    g.builder = builder_at(function, &function->body, NULL);
    generate(&g, 24);
    probe(&g, any_tile(&g));
    ir_verify(function, STATUS_INTERNAL);
    return function;
}

static void launch(Job *job, const Function *function, uint64_t seed, ForeignHook hook) {
    static _Alignas(16) int32_t table[TABLE_SIZE];
    Generator g = {.random = seed};
    for (int i = 0; i < TABLE_SIZE; i++)
        table[i] = (int32_t)PICK(&g, NUMBERS);
    int32_t numbers[SCALAR_PARAMETERS], *middle = table + TABLE_SIZE / 2;
    void *parameters[SCALAR_PARAMETERS + 1] = {[SCALAR_PARAMETERS] = (void *)&middle};
    for (int i = 0; i < SCALAR_PARAMETERS; i++) {
        numbers[i] = (int32_t)PICK(&g, NUMBERS) & -function->parameters.items[i].divisor;
        parameters[i] = &numbers[i];
    }
    Region region = {"table", (unsigned char *)table, .size = sizeof table};
    reference_run(job, function,
                  &(CpuLaunch){.grid = {2, 1, 1},
                               .parameters = parameters,
                               .parameter_count = COUNT_OF(parameters),
                               .regions = &region,
                               .region_count = 1},
                  hook);
}

// The analyses.

typedef struct Claims {
    const AddressFacts *facts;
    const Range *ranges;
    int contiguous, constant; // how many claims were more than trivial
} Claims;

static void check_axis(Job *job, Claims *claims, const Value *value, const uint64_t *elements, int axis) {
    const Shape *shape = &value->type->shape;
    DType element = value->type->element;
    uint64_t step = dtype_is_pointer(element) ? (uint64_t)dtype_bytes(dtype_pointee(element)) : 1;
    AxisFacts facts = address_facts(claims->facts, value, axis);
    claims->contiguous += facts.contiguous > 0;
    claims->constant += facts.constant > 0 && facts.constant < shape->bits[axis];
    int shift = shape_shift(shape, axis);
    for (uint64_t i = 0; i < (uint64_t)shape_elements(shape); i++) {
        uint64_t within_run = i >> shift & low_mask(facts.contiguous), first = elements[i - (within_run << shift)];
        JOB_REQUIRE(job, elements[i] == ((first + within_run * step) & low_mask(dtype_bits(element))));
        JOB_REQUIRE(job, lowest_bit(first) >= facts.divisible);
        JOB_REQUIRE(job, elements[i] == elements[i & ~(low_mask(facts.constant) << shift)]);
    }
}

static void check_claims(Job *job, void *data, const ForeignCall *call) {
    Claims *claims = data;
    const Value *value = call->op->operands[0];
    DType element = value->type->element;
    for (int axis = 0; axis < value->type->shape.rank; axis++)
        check_axis(job, claims, value, call->operands[0], axis);
    for (int i = 0; i < call->count; i++) {
        uint64_t bits = call->operands[0][i];
        Bound number = dtype_is_signed(element) ? (Bound)integer_value(element, bits) : (Bound)bits;
        JOB_REQUIRE(job, number >= claims->ranges[value->id].least && number <= claims->ranges[value->id].most);
    }
}

typedef struct Trial {
    uint64_t seed;
    Claims claims;
    int guarded;
} Trial;

static void try_analyses(Job *job, void *data) {
    Trial *trial = data;
    Function *function = random_function(job, trial->seed, true);
    for (int round = 0; round < 2; round++, simplify(function)) {
        trial->claims.facts = analyse_addresses(function);
        trial->claims.ranges = analyse_ranges(function, COUNTERS_BOUNDED);
        for (int i = 0; i < LAUNCHES; i++)
            launch(job, function, trial->seed * LAUNCHES + i, (ForeignHook){check_claims, &trial->claims});
    }
}

// TILEC_TEST_SEEDS asks for a longer run.
static Trial run_trials(void (*body)(Job *, void *)) {
    const char *asked = getenv("TILEC_TEST_SEEDS");
    Trial trial = {0};
    for (uint64_t count = asked ? strtoull(asked, NULL, 10) : SEEDS; trial.seed < count; trial.seed++) {
        Job job = {0};
        if (job_run(&job, body, &trial) != STATUS_OK)
            fail_msg("seed %d: %s", (int)trial.seed, job.message);
        job_release(&job);
    }
    return trial;
}

static void analyses_claim_only_what_holds(void **state) {
    (void)state;
    Trial trial = run_trials(try_analyses);
    assert_true(trial.claims.contiguous > 10 * SEEDS);
    assert_true(trial.claims.constant > SEEDS);
}

// The passes.

static void add_to_hash(Job *job, void *data, const ForeignCall *call) {
    (void)job;
    uint64_t *hash = data;
    for (int i = 0; i < call->count; i++)
        *hash = (*hash ^ *hash >> 29 ^ call->operands[0][i]) * 0x9E3779B97F4A7C15U;
}

static uint64_t observe(Job *job, const Function *function, uint64_t seed) {
    uint64_t hash = 1;
    for (int i = 0; i < LAUNCHES; i++)
        launch(job, function, seed * LAUNCHES + i, (ForeignHook){add_to_hash, &hash});
    return hash;
}

static void try_passes(Job *job, void *data) {
    static void (*const PASSES[])(Function *) = {remove_dead_code, carry_offsets,   simplify,        carry_offsets,
                                                 simplify,         guard_divisions, hoist_invariants};
    Trial *trial = data;
    Function *function = random_function(job, trial->seed, false);
    uint64_t wanted = observe(job, function, trial->seed);
    for (int i = 0; i < COUNT_OF(PASSES); i++) {
        int ops_before = function->op_count;
        PASSES[i](function);
        ir_verify(function, STATUS_INTERNAL);
        trial->guarded += PASSES[i] == guard_divisions && function->op_count > ops_before;
        if (observe(job, function, trial->seed) != wanted)
            job_fail(job, STATUS_INTERNAL, "pass %d changed a value", i);
    }
    const char *text = printed(function);
    function = parse_ir(job, text);
    JOB_REQUIRE(job, strcmp(printed(function), text) == 0);
    JOB_REQUIRE(job, observe(job, function, trial->seed) == wanted);
}

static void passes_and_text_change_no_value(void **state) {
    (void)state;
    assert_true(run_trials(try_passes).guarded > SEEDS / 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(analyses_claim_only_what_holds),
        cmocka_unit_test(passes_and_text_change_no_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
