// Scalar evaluation, the builder, the text form and the verifier.
#include <math.h>

#include "test/unit/ir_fixture.h"

#include "compiler/ir/builder.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/spelling.h"

static uint64_t apply(Opcode code, DType type, int attribute, uint64_t a, uint64_t b, uint64_t c) {
    ScalarOp op = {.code = code, .result = code == OP_COMPARE ? DTYPE_I1 : type, .operands = {type, type, type}};
    op.attributes.words[0] = attribute;
    return evaluate_scalar(&op, (const uint64_t[]){a, b, c});
}

static void integers_wrap_and_truncate(void **state) {
    (void)state;
    assert_int_equal(apply(OP_ADD, DTYPE_I8, 0, 0x7F, 1, 0), 0x80);
    assert_int_equal(apply(OP_DIV, DTYPE_I8, 0, 0xF9, 2, 0), 0xFD); // -7 / 2 is -3
    assert_int_equal(apply(OP_DIV, DTYPE_U8, 0, 0xF9, 2, 0), 0x7C);
    assert_int_equal(apply(OP_REM, DTYPE_I8, 0, 0xF9, 2, 0), 0xFF);
    assert_int_equal(apply(OP_DIV, DTYPE_I64, 0, (uint64_t)INT64_MIN, UINT64_MAX, 0), (uint64_t)INT64_MIN);
    assert_int_equal(apply(OP_SHL, DTYPE_I32, 0, 1, 32, 0), 0);
    assert_int_equal(apply(OP_SHR, DTYPE_I32, 0, 0x80000000, 0xFFFFFFFF, 0), 0xFFFFFFFF);
    assert_int_equal(apply(OP_SHR, DTYPE_U32, 0, 0x80000000, 32, 0), 0);
    assert_int_equal(apply(OP_MULHI, DTYPE_I32, 0, 0xFFFFFFFF, 0xFFFFFFFF, 0), 0xFFFFFFFE);
    assert_int_equal(apply(OP_ABS, DTYPE_I16, 0, 0xFFFB, 0, 0), 5);
    assert_int_equal(apply(OP_COMPARE, DTYPE_U8, COMPARE_LT, 0xFF, 1, 0), 0);
    assert_int_equal(apply(OP_COMPARE, DTYPE_I8, COMPARE_LT, 0xFF, 1, 0), 1);
}

static void floats_round_once_and_follow_the_nan_rules(void **state) {
    (void)state;
    const uint64_t one = 0x3F800000, nan = 0x7FC00000, minus_zero = 0x80000000;
    assert_int_equal(apply(OP_MAX, DTYPE_FP32, false, nan, one, 0), one);
    assert_int_equal(apply(OP_MAX, DTYPE_FP32, true, nan, one, 0), 0x7FFFFFFF);
    assert_int_equal(apply(OP_MIN, DTYPE_FP32, false, 0, minus_zero, 0), minus_zero);
    assert_int_equal(apply(OP_COMPARE, DTYPE_FP32, COMPARE_NE, nan, nan, 0), 1);
    assert_int_equal(apply(OP_COMPARE, DTYPE_FP32, COMPARE_GE, nan, nan, 0), 0);
    // (1 + 2^-12)^2 lies halfway between two floats, and 2^-100 breaks the tie although a double cannot hold it.
    assert_int_equal(apply(OP_FMA, DTYPE_FP32, 0, 0x3F800800, 0x3F800800, 0x0D800000), 0x3F801001);
    assert_int_equal(apply(OP_FMA, DTYPE_FP32, 0, 0x3F800800, 0x3F800800, 0), 0x3F801000);
    // Through a double this would round twice, to even.
    assert_int_equal(evaluate_cast(DTYPE_I64, DTYPE_FP32, (UINT64_C(1) << 60) + (UINT64_C(1) << 36) + 1, 0),
                     0x5D800001);
    assert_int_equal(evaluate_cast(DTYPE_FP32, DTYPE_FP8E4, float_bits(DTYPE_FP32, INFINITY), 0), 0x7E);
    assert_int_equal(evaluate_cast(DTYPE_FP32, DTYPE_I32, float_bits(DTYPE_FP32, -1e20), 0), 0x80000000);
    assert_int_equal(evaluate_cast(DTYPE_FP32, DTYPE_I8, float_bits(DTYPE_FP32, 300.9), 0), 44);
    assert_int_equal(evaluate_cast(DTYPE_FP32, DTYPE_I1, nan, 0), 1);
}

static Builder start_kernel(Job *job) {
    Function *function = parse_ir(job, TILES "kernel \"k\" (%n: i32, %m: i32, %x: fp32, %c: i1) {\n}\n");
    return builder_at(function, &function->body, NULL);
}

JOB_TEST(the_builder_folds_only_what_is_exact) {
    Builder b = start_kernel(job);
    Value *const *parameters = b.block->arguments.items, *n = parameters[0], *x = parameters[2];
    assert_ptr_equal(build_binary(&b, OP_ADD, build_i32(&b, 0), n), n);
    assert_ptr_equal(build_binary(&b, OP_ADD, build_binary(&b, OP_ADD, n, build_i32(&b, 3)), build_i32(&b, -3)), n);
    assert_ptr_equal(build_cast(&b, build_cast(&b, n, DTYPE_I64), DTYPE_I32), n);
    assert_ptr_not_equal(build_cast(&b, build_cast(&b, n, DTYPE_I8), DTYPE_I32), n);
    assert_ptr_not_equal(build_binary(&b, OP_ADD, x, build_float(&b, x->type, 0)), x);
    assert_null(ir_made_by(build_binary(&b, OP_MUL, x, build_float(&b, x->type, 0)), OP_CONSTANT));
    assert_null(ir_made_by(build_compare(&b, COMPARE_EQ, x, x), OP_CONSTANT));

    Shape shape = {2, {2, 3}};
    Value *sum = build_binary(&b, OP_ADD, build_broadcast(&b, n, &shape), build_broadcast(&b, parameters[1], &shape));
    assert_ptr_equal(build_unsplat(&b, sum), build_binary(&b, OP_ADD, parameters[1], n));
    assert_true(ir_is_splat(build_permute(&b, sum, (const uint8_t[]){1, 0})));
}

JOB_TEST(the_builder_shares_only_what_is_in_scope) {
    Builder b = start_kernel(job);
    Block *body = b.block;
    Value *n = body->arguments.items[0], *m = body->arguments.items[1];
    Value *before = build_binary(&b, OP_ADD, n, m);
    Op *choice = build_op(&b, OP_IF, &body->arguments.items[3], 1);
    Value *after = build_binary(&b, OP_SUB, n, m);
    b.block = choice->blocks[0];
    assert_ptr_equal(build_binary(&b, OP_ADD, m, n), before);
    assert_ptr_not_equal(build_binary(&b, OP_SUB, n, m), after);
    Value *inside = build_binary(&b, OP_MUL, n, m);
    b.block = choice->blocks[1];
    assert_ptr_not_equal(build_binary(&b, OP_MUL, n, m), inside);
}

JOB_TEST(every_narrow_float_reads_back) {
    const DType types[] = {DTYPE_FP8E4, DTYPE_FP8E5, DTYPE_FP16, DTYPE_BF16};
    Text text = {.job = job};
    for (int i = 0; i < COUNT_OF(types); i++)
        for (uint64_t bits = 0; bits <= low_mask(dtype_bits(types[i])); bits += dtype_is_fp8(types[i]) ? 1 : 16) {
            uint64_t read = 0;
            text.length = 0;
            constant_print(&text, types[i], bits);
            assert_true(constant_parse((Word){text.bytes, (int)text.length}, types[i], &read));
            assert_int_equal(read, bits);
        }
}

static const char SAMPLE[] = LAYOUTS "\n"
                                     "#blocked0 = blocked<per_thread=[1], lanes=[32], warps=[4], order=[0]>\n"
                                     "#shared0 = shared<contiguous_axis=0, swizzle_bytes=128, element_bytes=4>\n"
                                     "\n"
                                     "kernel \"gr\\xC3\\xB6\\\"\\\\\\n\" (\n"
                                     "  %x: *fp32 divisor=16,\n"
                                     "  %shape.0: i32,\n"
                                     "  %0: u64 name=\"7 up\"\n"
                                     ") {\n"
                                     "  %1 = arange start=-4 : i32[128] #blocked0\n"
                                     "  %2 = constant 0.1 : fp32[128] #blocked0\n"
                                     "  %3 = constant true : i1[128] #blocked0\n"
                                     "  %4 = broadcast %x : *fp32[128] #blocked0\n"
                                     "  %5 = addptr %4, %1 : *fp32[128] #blocked0\n"
                                     "  %6 = for %shape.0, %shape.0, %shape.0, %2 stages=2 : fp32[128] #blocked0 do "
                                     "(%7: i32, %8: fp32[128] #blocked0) {\n"
                                     "    %9 = load %5, %3, %8 evict=last volatile=1 : fp32[128] #blocked0\n"
                                     "    yield %9\n"
                                     "  }\n"
                                     "  %10 = share %6 : buffer<1> fp32[128] #shared0\n"
                                     "  %11 = reduce %6 axis=0 : fp32 by (%12: fp32, %13: fp32) {\n"
                                     "    %14 = max %12, %13 keeps_nan=1 : fp32\n"
                                     "    yield %14\n"
                                     "  }\n"
                                     "  print %11 \"// } \"\n"
                                     "}\n";

JOB_TEST(text_reads_back_exactly) {
    Function *function = parse_ir(job, SAMPLE);
    assert_string_equal(printed(function), SAMPLE);
    assert_string_equal(function->name, "gr\xC3\xB6\"\\\n");
    assert_string_equal(function->parameters.items[2].name, "7 up");
    assert_true(ir_is_text("// edited\n\ntilec-ir 1", 21));
    assert_false(ir_is_text("import triton", 13));
}

static void parse_text(Job *job, void *text) {
    parse_ir(job, text);
}

// Every prefix is an error; every change of one byte is an error or some other kernel.
JOB_TEST(damaged_text_is_refused_in_good_order) {
    static const char BYTES[] = "\n \"\\%#,:}019-\xFF";
    for (size_t at = 0; at + 2 < sizeof SAMPLE; at++) {
        Job trial = {0};
        assert_int_equal(job_run(&trial, parse_text, job_copy(job, SAMPLE, at)), STATUS_INVALID);
        char *text = job_copy(job, SAMPLE, sizeof SAMPLE);
        for (const char *byte = BYTES; *byte; byte++) {
            text[at] = *byte;
            assert_in_range(job_run(&trial, parse_text, text), STATUS_OK, STATUS_INVALID);
        }
        job_release(&trial);
    }
}

static char *nested_ifs(Job *job, int depth) {
    Text text = {.job = job};
    text_add(&text, TILES "kernel \"k\" (%c: i1) {\n");
    for (int i = 0; i < depth; i++)
        text_add(&text, "if %c then {\n");
    for (int i = 0; i < depth; i++)
        text_add(&text, "yield\n} else {\nyield\n}\n");
    text_add(&text, "}");
    return text.bytes;
}

JOB_TEST(nesting_has_a_limit) {
    parse_ir(job, nested_ifs(job, MAX_BLOCK_DEPTH));
    expect_fault(parse_text, nested_ifs(job, MAX_BLOCK_DEPTH + 1), "at most 200 deep");
}

typedef struct Fault {
    const char *lines, *message;
} Fault;

static void expect_faults(Job *job, const char *start, const Fault *faults, int count) {
    for (int i = 0; i < count; i++)
        expect_fault(parse_text, job_format(job, "%s%s\n}\n", start, faults[i].lines), faults[i].message);
}

JOB_TEST(faults_in_tile_ir_are_named) {
    static const Fault FAULTS[] = {
        {"%a = add %n, %q : i32", "test.ir:6:14: error: %q is not defined"},
        {"%n = constant 1 : i32", "%n is already defined"},
        {"%a = plus %n, %n : i32", "`plus` is not an operation"},
        {"%a = constant 300 : i8", "`300` is not a value of i8"},
        {"%a = constant 0 : i32[3]", "a power of two, not 3"},
        {"%a = constant 0 : i32[2048, 1024]", "at most 2^20 elements"},
        {"%a = compare %n, %n predicate=less : i1", "must be one of eq|ne|lt|le|gt|ge"},
        {"%a = add %n : i32", "add: takes 2 operands, not 1"},
        {"%a = add %n, %f : i32", "an operand is fp32, but must be i32"},
        {"%a = add %n, %t : i32[16, 16]", "an operand is i32, but must be i32[16, 16]"},
        {"%a = xor %f, %f : fp32", "xor: cannot take fp32"},
        {"%a = div %f, %f exact=2 : fp32", "`exact` cannot be 2"},
        {"%a = bitcast %n : i64", "differ in width"},
        {"%a = program_id axis=3 : i32", "axis 3 is not among the 3"},
        {"%a = broadcast %t : i32[32, 16]", "cannot make i32[32, 16] from i32[16, 16]"},
        {"%a = permute %t order=[1, 1] : i32[16, 16]", "each axis of i32[16, 16] once"},
        {"%a = dot %t, %t, %t : i32[16, 16]", "dot: cannot take i32[16, 16]"},
        {"%a = load %p, %c, %n : fp32", "the data is i32, but must be fp32"},
        {"%a = atomic %p, %c, %f update=cas : fp32", "takes 4 operands"},
        {"%a = atomic %p, %c, %f update=xor : fp32", "atomic: cannot take fp32"},
        {"%a = convert %t : i32[16, 16]", "only in layout IR"},
        {"yield", "only at the end of an operation's block"},
        {"if %c then {\n} else {\nyield\n}", "must end with `yield`"},
        {"%a = if %c : i32 then {\nyield %n\n} else {\nyield %f\n}", "yielded value 0 is fp32, but result 0 is i32"},
        {"for %n, %n, %n do (%i: i32) {\nyield\n}\n%a = abs %i : i32", "%i is not defined"},
        {"for %n, %n, %n, %n do (%i: i32) {\nyield\n}", "has 0 results but 1 initial values"},
        {"%a = reduce %t axis=0 : i32[16] by (%u: i32, %v: i32) {\nbarrier\nyield %u\n}", "may have no effects"},
    };
    expect_faults(job, TILES "kernel \"k\" (%n: i32, %f: fp32, %c: i1, %p: *fp32) {\n\n%t = constant 0 : i32[16, 16]\n",
                  FAULTS, COUNT_OF(FAULTS));
    expect_fault(parse_text, "tilec-ir 3 tiles\n", "version 3");
    expect_fault(parse_text, "tilec-ir 1 tiles\ntarget sm=90 num_warps=3 num_stages=1\n", "`num_warps` must be");
}

JOB_TEST(faults_in_layout_ir_say_what_to_do) {
    static const Fault FAULTS[] = {
        {"%a = add %r, %c : i32[32, 32] #rows", "; insert a convert"},
        {"%a = constant 0 : i32[32, 32]", "needs a layout"},
        {"%a = constant 0 : i32[32] #rows", "does not suit this type"},
        {"%a = constant 0 : i32[32, 32] #shared", "only buffers"},
        {"%a = permute %r order=[1, 0] : i32[32, 32] #rows", "must be in"},
        {"%a = reshape %r : i32[32, 32] #columns", "must be in blocked<per_thread=[1, 1], lanes=[1, 32]"},
        {"%a = constant 0 : i32[32, 1] #columns\n%b = broadcast %a : i32[32, 32] #rows", "; insert a convert"},
        {"%a = if %b0 : i32[32, 32] #rows then {\nyield %r\n} else {\nyield %c\n}", "; insert a convert"},
        {"%a = fetch %r : i32[32, 32] #rows", "must be a buffer<1>"},
        {"%a = share %r : buffer<1> i32[32, 32] #shared\n%b = abs %a : i32[32, 32] #rows", "must be in registers"},
    };
    expect_faults(job,
                  LAYOUTS "#rows = blocked<per_thread=[1, 1], lanes=[1, 32], warps=[4, 1], order=[1, 0]>\n"
                          "#columns = blocked<per_thread=[1, 1], lanes=[32, 1], warps=[1, 4], order=[0, 1]>\n"
                          "#shared = shared<contiguous_axis=1, swizzle_bytes=128, element_bytes=4>\n"
                          "kernel \"k\" (%b0: i1) {\n"
                          "%r = constant 0 : i32[32, 32] #rows\n%c = constant 0 : i32[32, 32] #columns\n",
                  FAULTS, COUNT_OF(FAULTS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_wrap_and_truncate),
        cmocka_unit_test(floats_round_once_and_follow_the_nan_rules),
        cmocka_unit_test(the_builder_folds_only_what_is_exact),
        cmocka_unit_test(the_builder_shares_only_what_is_in_scope),
        cmocka_unit_test(every_narrow_float_reads_back),
        cmocka_unit_test(text_reads_back_exactly),
        cmocka_unit_test(damaged_text_is_refused_in_good_order),
        cmocka_unit_test(nesting_has_a_limit),
        cmocka_unit_test(faults_in_tile_ir_are_named),
        cmocka_unit_test(faults_in_layout_ir_say_what_to_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
