// The estimate of registers, on kernels whose needs can be counted by hand.
#include "compiler/analysis/registers.h"
#include "compiler/passes/passes.h"
#include "test/unit/ir_fixture.h"

// Each tile of floats fills 32 registers. %kept passes through the loop; %late is loaded after it.
static const char KERNEL[] =
    TILES "kernel \"k\" (%x: *fp32 divisor=16, %n: i32) {\n"
          "  %range = arange start=0 : i32[4096]\n"
          "  %base = broadcast %x : *fp32[4096]\n"
          "  %at = addptr %base, %range : *fp32[4096]\n"
          "  %all = constant true : i1[4096]\n"
          "  %zeros = constant 0.0 : fp32[4096]\n"
          "  %zero = constant 0 : i32\n"
          "  %one = constant 1 : i32\n"
          "  %kept = load %at, %all, %zeros : fp32[4096]\n"
          "  %total = for %zero, %n, %one, %zeros : fp32[4096] do (%i: i32, %sum: fp32[4096]) {\n"
          "    %new = load %at, %all, %zeros : fp32[4096]\n"
          "    %square = mul %new, %new : fp32[4096]\n"
          "    %cube = mul %square, %new : fp32[4096]\n"
          "    %both = add %square, %cube : fp32[4096]\n"
          "    %term = mul %both, %new : fp32[4096]\n"
          "    %next = add %sum, %term : fp32[4096]\n"
          "    yield %next\n"
          "  }\n"
          "  %late = load %at, %all, %zeros : fp32[4096]\n"
          "  %later = load %at, %all, %zeros : fp32[4096]\n"
          "  %first = fma %total, %kept, %late : fp32[4096]\n"
          "  %result = add %first, %later : fp32[4096]\n"
          "  store %at, %all, %result\n"
          "}\n";

enum { TILE = 32, SMALL_VALUES = 16 };

static void expect_tiles(Function *function, int in_loop, int in_kernel) {
    const RegisterEstimate *estimate = estimate_registers(function, analyse_addresses(function));
    const Op *loop = function->body.first;
    while (loop->code != OP_FOR)
        loop = loop->next;
    assert_in_range(registers_in_block(estimate, loop->blocks[0]), in_loop * TILE, in_loop * TILE + SMALL_VALUES);
    assert_in_range(registers_in_block(estimate, &function->body), in_kernel * TILE, in_kernel * TILE + SMALL_VALUES);
}

// Neither the pointers nor the steps of the polynomial count as tiles.
JOB_TEST(live_tiles_count_before_and_after_layouts) {
    Function *function = parse_ir(job, KERNEL);
    expect_tiles(function, 3, 4);
    assign_layouts(function);
    expect_tiles(function, 3, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(live_tiles_count_before_and_after_layouts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
