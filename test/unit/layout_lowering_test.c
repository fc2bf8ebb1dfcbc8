// Builds layout IR with random layouts, runs its PTX in the simulator, and checks what every thread ends with.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "codegen/codegen.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/passes.h"
#include "runtime/sim/sim.h"
#include "test/unit/random_layouts.h"

enum { MAX_ARRAYS = 4 };

// A kernel parameter. An output holds the whole tile once for each copy that the threads have of it.
typedef struct Array {
    DType element;
    int count, copies;
    unsigned char *bytes;
} Array;

typedef struct Trial {
    int number;
    Job *job;
    Random random;
    LayoutSource layouts;
    int warp_bits;
    Function *function;
    Builder builder;
    Array arrays[MAX_ARRAYS];
    int array_count;
    SimCounts counts;
} Trial;

static int below(Trial *trial, int bound) {
    return random_below(&trial->random, bound);
}

static DType random_integer_type(Trial *trial) {
    return (DType)below(trial, DTYPE_U64 + 1);
}

static uint64_t element_at(const Array *array, uint32_t index) {
    uint64_t bits = 0;
    size_t size = (size_t)dtype_bytes(array->element);
    memcpy(&bits, array->bytes + index * size, size);
    return bits;
}

static void set_element(Array *array, uint32_t index, uint64_t bits) {
    size_t size = (size_t)dtype_bytes(array->element);
    bits &= low_mask(dtype_bits(array->element));
    memcpy(array->bytes + index * size, &bits, size);
}

static const Type *tile_type(Trial *trial, DType element, const Shape *shape, const Layout *layout) {
    Encoding encoding = encoding_linear(layout);
    return ir_tile_type(trial->function, element, shape, &encoding);
}

static Value *unary(Trial *trial, Opcode code, const Type *type, Value *operand) {
    return build(&trial->builder, code, type, &operand, 1, NO_ATTRIBUTES);
}

// Adds a parameter, and gives the pointers and the mask for accessing all of it.
static Array *add_array(Trial *trial, const Type *type, Value **operands) {
    Array *array = &trial->arrays[trial->array_count++];
    *array = (Array){.element = type->element, .count = shape_elements(&type->shape), .copies = 1};
    array->bytes = job_allocate(trial->job, (size_t)array->count + 2, sizeof(uint64_t));
    DType pointer = dtype_pointer_to(type->element);
    Value *base = ir_add_parameter(trial->function, job_format(trial->job, "p%d", trial->array_count), pointer, 8);

    Shape flat = {1, {(uint8_t)shape_bits(&type->shape)}};
    Value *range =
        build(&trial->builder, OP_ARANGE, tile_type(trial, DTYPE_I32, &flat, &type->layout), NULL, 0, NO_ATTRIBUTES);
    Value *terms[] = {build_splat(&trial->builder, base, type),
                      unary(trial, OP_RESHAPE, ir_with_element(trial->function, type, DTYPE_I32), range)};
    operands[ACCESS_POINTERS] = build(&trial->builder, OP_ADDPTR, terms[0]->type, terms, 2, NO_ATTRIBUTES);
    operands[ACCESS_MASK] = build_integer(&trial->builder, ir_with_element(trial->function, type, DTYPE_I1), 1);
    return array;
}

// Loads a tile of random bits.
static Value *input(Trial *trial, DType element, const Shape *shape, const Layout *layout) {
    const Type *type = tile_type(trial, element, shape, layout);
    Value *operands[] = {NULL, NULL, build_constant(&trial->builder, type, 0)};
    Array *array = add_array(trial, type, operands);
    for (uint32_t i = 0; i < (uint32_t)array->count; i++) {
        uint64_t high = random_word(&trial->random);
        set_element(array, i, high << 32 | random_word(&trial->random));
    }
    return build(&trial->builder, OP_LOAD, type, operands, COUNT_OF(operands), NO_ATTRIBUTES);
}

// A store would take only one copy, so the tile is first broadcast along the thread bits that hold copies.
static const Array *output(Trial *trial, Value *value) {
    const Type *type = value->type;
    int index_bits = shape_bits(&type->shape), copy_bits = 0;
    uint32_t threads[MAX_THREAD_BITS] = {0};
    for (int bit = 0; bit < LANE_BITS + trial->warp_bits; bit++) {
        uint32_t column = layout_thread_columns(&type->layout)[bit];
        threads[bit] = column ? column : 1U << (index_bits + copy_bits++);
    }
    Shape row = {2, {0, (uint8_t)index_bits}}, rows = {2, {(uint8_t)copy_bits, (uint8_t)index_bits}};
    Layout layout = layout_distribute(index_bits + copy_bits, threads, trial->warp_bits);
    if (!type_is_scalar(type))
        value = unary(trial, OP_RESHAPE, tile_type(trial, type->element, &row, &type->layout), value);
    Value *operands[] = {NULL, NULL,
                         unary(trial, OP_BROADCAST, tile_type(trial, type->element, &rows, &layout), value)};
    Array *array = add_array(trial, operands[ACCESS_VALUES]->type, operands);
    build_op(&trial->builder, OP_STORE, operands, COUNT_OF(operands));
    array->count = 1 << index_bits;
    array->copies = 1 << copy_bits;
    return array;
}

static void run_kernel(Trial *trial) {
    PhaseTimer timer = {0};
    ir_verify(trial->function, STATUS_INTERNAL);
    passes_finish(trial->function, &timer);
    Generated ptx = codegen(trial->function, &(CodegenOptions){.timer = &timer});

    void *parameters[MAX_ARRAYS];
    Region regions[MAX_ARRAYS];
    for (int i = 0; i < trial->array_count; i++) {
        Array *array = &trial->arrays[i];
        parameters[i] = (void *)&array->bytes;
        regions[i] =
            (Region){"array", array->bytes, .size = (size_t)array->count * array->copies * dtype_bytes(array->element)};
    }
    SimLaunch launch = {.common = {.grid = {1, 1, 1},
                                   .parameters = parameters,
                                   .parameter_count = trial->array_count,
                                   .regions = regions,
                                   .region_count = trial->array_count,
                                   .seed = (uint64_t)trial->number},
                        .threads = WARP_SIZE << trial->warp_bits,
                        .shared_bytes = trial->function->shared_bytes};
    sim_run(trial->job, sim_decode(trial->job, ptx.text, ptx.length, NULL), &launch, &trial->counts, &(SimFault){0});
}

static void expect(Trial *trial, const Array *array, uint32_t index, uint64_t wanted) {
    for (int copy = 0; copy < array->copies; copy++) {
        uint64_t found = element_at(array, (uint32_t)(copy * array->count) + index);
        if (found != wanted)
            job_fail(trial->job, STATUS_INTERNAL, "copy %d of element %u is %#llx, not %#llx", copy, index,
                     (unsigned long long)found, (unsigned long long)wanted);
    }
}

typedef struct Run {
    void (*check)(Trial *trial);
    Trial trial;
} Run;

static void run_trial(Job *job, void *data) {
    Run *run = data;
    Trial *trial = &run->trial;
    trial->job = job;
    trial->warp_bits = below(trial, trial->number % 8 ? 4 : MAX_WARP_BITS + 1);
    Target target = {.sm = below(trial, 3) ? 90 : 80, .num_warps = 1 << trial->warp_bits, .num_stages = 1};
    trial->function = ir_function(job, &trial->layouts, "trial", target);
    trial->function->has_layouts = true;
    trial->builder = builder_at(trial->function, &trial->function->body, NULL);
    run->check(trial);
}

static void run_trials(int count, void (*check)(Trial *trial)) {
    for (int number = 0; number < count; number++) {
        Job job = {0};
        Run run = {check, {.number = number, .random = {(uint64_t)number * UINT64_C(0x9E3779B97F4A7C15)}}};
        if (job_run(&job, run_trial, &run) != STATUS_OK) {
            Text text = {.job = &job};
            ir_print(&text, run.trial.function);
            fprintf(stderr, "%s", text_string(&text));
            fail_msg("trial %d: %s", number, job.message);
        }
        job_release(&job);
    }
}

// Up to a few registers in each thread, so that trials are quick.
static Shape trial_shape(Trial *trial, int rank) {
    int most = LANE_BITS + trial->warp_bits + 3;
    int index_bits = below(trial, 3) ? most - below(trial, 3) : below(trial, most);
    return random_shape(&trial->random, rank, index_bits);
}

static Layout trial_layout(Trial *trial, const Shape *shape) {
    for (;;) {
        Layout layout = random_layout(&trial->random, shape, trial->warp_bits);
        if (layout.register_bits <= max_int(5, shape_bits(shape) - LANE_BITS - trial->warp_bits))
            return layout;
    }
}

static void expect_copy_of_input(Trial *trial, Value *value) {
    const Array *result = output(trial, value);
    run_kernel(trial);
    for (uint32_t i = 0; i < (uint32_t)result->count; i++)
        expect(trial, result, i, element_at(&trial->arrays[0], i));
}

static void check_conversion(Trial *trial) {
    // A few tiles are too large for one round.
    bool is_large = trial->warp_bits >= 3 && trial->number % 16 == 0;
    DType element = is_large ? DTYPE_I64 : (DType)below(trial, DTYPE_NUMBER_COUNT);
    Shape shape = is_large ? random_shape(&trial->random, 2, 13 + below(trial, 2)) : trial_shape(trial, 2);
    Layout from = trial_layout(trial, &shape);
    Layout to = below(trial, 3) ? trial_layout(trial, &shape) : random_neighbour(&trial->random, &from);
    Value *tile = input(trial, element, &shape, &from);
    expect_copy_of_input(trial, unary(trial, OP_CONVERT, tile_type(trial, element, &shape, &to), tile));
    JOB_REQUIRE(trial->job, trial->counts.bank_conflicts == 0 && trial->function->shared_bytes <= 32 * 1024);
}

static void check_buffer(Trial *trial) {
    static const DType ELEMENTS[] = {DTYPE_I1, DTYPE_FP8E4, DTYPE_FP16, DTYPE_BF16, DTYPE_FP32, DTYPE_FP64};
    DType element = ELEMENTS[below(trial, COUNT_OF(ELEMENTS))];
    Shape shape = trial_shape(trial, 2 + below(trial, 2));
    Layout from = trial_layout(trial, &shape), to = trial_layout(trial, &shape);
    Encoding shared = random_shared_encoding(&trial->random, &shape, dtype_bytes(element));
    Value *buffer = unary(trial, OP_SHARE, ir_buffer_type(trial->function, element, &shape, &shared, 1),
                          input(trial, element, &shape, &from));
    expect_copy_of_input(trial, unary(trial, OP_FETCH, tile_type(trial, element, &shape, &to), buffer));
}

// The first operand is combined by `code`. A second keeps its earlier element, which shows any change of order.
static Op *build_combination(Trial *trial, Opcode kind, Value *const *operands, int count, int axis, Opcode code) {
    Op *op = build_op(&trial->builder, kind, operands, count);
    op->attributes.axis = axis;
    const Type *type = operands[0]->type;
    Shape shape = kind == OP_SCAN ? type->shape : shape_without_axis(&type->shape, axis);
    Layout layout = layout_drop_bits(&type->layout, kind == OP_SCAN ? 0 : shape_axis_mask(&type->shape, axis));
    for (int i = 0; i < count; i++)
        ir_add_result(trial->function, op, tile_type(trial, operands[i]->type->element, &shape, &layout));

    Value *arguments[4] = {0};
    for (int i = 0; i < 2 * count; i++)
        arguments[i] = ir_add_argument(trial->function, op->blocks[0],
                                       ir_scalar_type(trial->function, operands[i % count]->type->element));
    Builder inner = builder_at(trial->function, op->blocks[0], NULL);
    Value *results[] = {build_binary(&inner, code, arguments[0], arguments[count]), arguments[1]};
    build_op(&inner, OP_YIELD, results, count);
    return op;
}

static uint64_t combined(Opcode code, DType element, uint64_t a, uint64_t b) {
    int bits = dtype_bits(element);
    bool is_less = dtype_is_signed(element) ? sign_extend(a, bits) < sign_extend(b, bits) : a < b;
    switch (code) {
    case OP_ADD: return (a + b) & low_mask(bits);
    case OP_MUL: return (a * b) & low_mask(bits);
    case OP_AND: return a & b;
    case OP_OR: return a | b;
    case OP_XOR: return a ^ b;
    default: return is_less == (code == OP_MIN) ? a : b;
    }
}

static void check_combination(Trial *trial, Opcode kind) {
    static const Opcode CODES[] = {OP_ADD, OP_ADD, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_MIN, OP_MAX};
    Opcode code = CODES[below(trial, COUNT_OF(CODES))];
    Shape shape = trial_shape(trial, 1 + below(trial, 3));
    Layout layout = trial_layout(trial, &shape);
    int axis = below(trial, shape.rank), count = 1 + below(trial, 2);
    // Some trials have lanes along the rows and warps down the columns: long rows or columns leave many partial
    // results, and short rows fill one warp.
    if (trial->number % 5 == 0) {
        axis = below(trial, 2);
        int vector_bits = axis ? 0 : 2 * below(trial, 3), row_bits = trial->warp_bits + (axis ? 0 : 4 - vector_bits);
        shape = (Shape){2, {(uint8_t)row_bits, (uint8_t)(LANE_BITS + vector_bits)}};
        Encoding rows = encoding_blocked(&shape, (const uint8_t[]){1, 0}, vector_bits, trial->warp_bits);
        layout = encoding_layout(&rows, &shape);
    }
    bool reverse = kind == OP_SCAN && below(trial, 2);
    Value *operands[2] = {0};
    for (int i = 0; i < count; i++)
        operands[i] = input(trial, random_integer_type(trial), &shape, &layout);
    Op *op = build_combination(trial, kind, operands, count, axis, code);
    op->attributes.scan.reverse = reverse;
    const Array *values = &trial->arrays[0], *totals = output(trial, op->results[0]);
    const Array *firsts = count == 2 ? output(trial, op->results[1]) : NULL;
    run_kernel(trial);

    uint32_t along = shape_axis_mask(&shape, axis), extent = (uint32_t)shape_extent(&shape, axis);
    for (uint32_t row = 0; row < (uint32_t)values->count / extent; row++) {
        uint32_t first = scatter_bits(row, ~along) | (reverse ? along : 0);
        uint64_t total = element_at(values, first);
        for (uint32_t step = 0; step < extent; step++) {
            uint32_t index = first ^ scatter_bits(step, along);
            total = step ? combined(code, values->element, total, element_at(values, index)) : total;
            if (kind == OP_SCAN)
                expect(trial, totals, index, total);
            if (kind == OP_SCAN && firsts)
                expect(trial, firsts, index, element_at(&trial->arrays[1], first));
        }
        if (kind == OP_REDUCE)
            expect(trial, totals, row, total);
        if (kind == OP_REDUCE && firsts)
            expect(trial, firsts, row, element_at(&trial->arrays[1], first));
    }
}

static void check_reduction(Trial *trial) {
    check_combination(trial, OP_REDUCE);
}

static void check_scan(Trial *trial) {
    check_combination(trial, OP_SCAN);
}

// A fused multiply-add across a shuffle would round differently in the two lanes.
static void check_sum_of_products(Trial *trial) {
    Shape shape = random_shape(&trial->random, 1, LANE_BITS + below(trial, trial->warp_bits + 3));
    Layout layout = trial_layout(trial, &shape);
    Value *tile = input(trial, DTYPE_FP32, &shape, &layout);
    Value *squares = build_binary(&trial->builder, OP_MUL, tile, tile);
    const Array *sum = output(trial, build_combination(trial, OP_REDUCE, &squares, 1, 0, OP_ADD)->results[0]);
    double wanted = 0;
    for (int i = 0; i < trial->arrays[0].count; i++) {
        float value = (float)random_word(&trial->random) / (float)UINT32_MAX, *at = (float *)trial->arrays[0].bytes;
        wanted += (double)value * value;
        at[i] = value;
    }
    run_kernel(trial);
    expect(trial, sum, 0, element_at(sum, 0));
    double ratio = *(const float *)sum->bytes / wanted;
    JOB_REQUIRE(trial->job, ratio > 1 - 1e-5 && ratio < 1 + 1e-5);
}

static void check_gather(Trial *trial) {
    Shape source_shape = trial_shape(trial, 1 + below(trial, 3)), shape = source_shape;
    int axis = below(trial, shape.rank), kind = below(trial, 3);
    if (kind == 0)
        shape.bits[axis] = (uint8_t)below(trial, shape.bits[axis] + 2);
    Layout source_layout = trial_layout(trial, &source_shape);
    Layout layout = kind ? random_neighbour(&trial->random, &source_layout) : trial_layout(trial, &shape);
    DType element = random_integer_type(trial);
    Value *operands[] = {input(trial, element, &source_shape, &source_layout), NULL};
    operands[1] = input(trial, DTYPE_I32, &shape, &layout);
    Attributes attributes = NO_ATTRIBUTES;
    attributes.axis = axis;
    const Array *result = output(
        trial, build(&trial->builder, OP_GATHER, tile_type(trial, element, &shape, &layout), operands, 2, attributes));
    run_kernel(trial);

    uint32_t inner = 1U << shape_shift(&shape, axis), extent = (uint32_t)shape_extent(&source_shape, axis);
    for (uint32_t i = 0; i < (uint32_t)result->count; i++) {
        uint32_t outer = i / inner >> shape.bits[axis], index = (uint32_t)element_at(&trial->arrays[1], i) % extent;
        expect(trial, result, i, element_at(&trial->arrays[0], (outer * extent + index) * inner + i % inner));
    }
}

static void check_histogram(Trial *trial) {
    Shape shape = trial_shape(trial, 1), bins = trial_shape(trial, 1);
    Layout layout = trial_layout(trial, &shape), bins_layout = trial_layout(trial, &bins);
    Value *operands[] = {input(trial, DTYPE_I32, &shape, &layout), NULL};
    operands[1] = input(trial, DTYPE_I1, &shape, &layout);
    const Array *result =
        output(trial, build(&trial->builder, OP_HISTOGRAM, tile_type(trial, DTYPE_I32, &bins, &bins_layout), operands,
                            2, NO_ATTRIBUTES));
    uint64_t *wanted = NEW_ARRAY(trial->job, uint64_t, result->count);
    for (uint32_t i = 0; i < (uint32_t)shape_elements(&shape); i++) {
        int value = below(trial, result->count + 4) - 2;
        set_element(&trial->arrays[0], i, (uint64_t)value);
        if (value >= 0 && value < result->count)
            wanted[value] += element_at(&trial->arrays[1], i);
    }
    run_kernel(trial);
    for (uint32_t bin = 0; bin < (uint32_t)result->count; bin++)
        expect(trial, result, bin, wanted[bin]);
}

#define TRIALS(name, count, check)                                                                                     \
    static void name(void **state) {                                                                                   \
        (void)state;                                                                                                   \
        run_trials(count, check);                                                                                      \
    }

TRIALS(conversions_keep_every_element, 300, check_conversion)
TRIALS(buffers_keep_every_element, 100, check_buffer)
TRIALS(reductions_agree_in_every_copy, 250, check_reduction)
TRIALS(sums_of_products_agree_to_the_bit, 20, check_sum_of_products)
TRIALS(scans_keep_their_order, 150, check_scan)
TRIALS(gathers_find_their_elements, 80, check_gather)
TRIALS(histograms_count_each_value_once, 20, check_histogram)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_keep_every_element),   cmocka_unit_test(buffers_keep_every_element),
        cmocka_unit_test(reductions_agree_in_every_copy),   cmocka_unit_test(sums_of_products_agree_to_the_bit),
        cmocka_unit_test(scans_keep_their_order),           cmocka_unit_test(gathers_find_their_elements),
        cmocka_unit_test(histograms_count_each_value_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
