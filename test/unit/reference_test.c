// The reference interpreter's scheduler, faults, prints and foreign operations. The conformance cases cover its values.
#include "test/unit/ir_fixture.h"

#include "runtime/devices/foreign_ops.h"

enum { CELL_COUNT = 64 };

// Each kernel is given %cells, and these values.
#define KERNEL(lines)                                                                                                  \
    TILES "kernel \"k\" (%cells: *i32) {\n"                                                                            \
          "%true = constant true : i1\n%zero = constant 0 : i32\n%one = constant 1 : i32\n"                            \
          "%id = program_id axis=0 : i32\n%own = addptr %cells, %id : *i32\n" lines "}\n"

// Loops until cell 0 is what `wanted` names.
#define WAIT_FOR(wanted)                                                                                               \
    "while test {\n%seen = load %cells, %true, %zero volatile=1 : i32\n"                                               \
    "%waits = compare %seen, " wanted " predicate=ne : i1\nyield %waits\n} do {\nyield\n}\n"

typedef struct Run {
    const char *text;
    uint32_t programs;
    uint64_t seed, step_limit;
    int32_t cells[CELL_COUNT];
    Text output;
} Run;

static void add_line(void *listener, const char *line) {
    text_printf(listener, "%s\n", line);
}

static void run_kernel(Job *job, void *data) {
    Run *run = data;
    int32_t *cells = run->cells;
    Region region = {"cells", (unsigned char *)cells, .size = sizeof run->cells, .parameter = 1};
    run->output.job = job;
    CpuLaunch launch = {.grid = {run->programs, 1, 1},
                        .parameters = (void *[]){(void *)&cells},
                        .parameter_count = 1,
                        .regions = &region,
                        .region_count = 1,
                        .seed = run->seed,
                        .step_limit = run->step_limit,
                        .print = add_line,
                        .listener = &run->output};
    Function *function = parse_ir(job, run->text);
    reference_run(job, function, &launch, foreign_ops_hook(job, function->target));
}

JOB_TEST(the_seed_decides_the_order_of_programs) {
    const char *text = KERNEL("%ticket = atomic %cells, %true, %one update=add : i32\n"
                              "%mine = addptr %own, %one : *i32\nstore %mine, %true, %ticket\n");
    Run runs[] = {{.seed = 1}, {.seed = 1}, {.seed = 2}};
    for (int i = 0; i < COUNT_OF(runs); i++) {
        runs[i].text = text;
        runs[i].programs = 40;
        run_kernel(job, &runs[i]);
        assert_int_equal(runs[i].cells[0], 40);
    }
    assert_memory_equal(runs[0].cells, runs[1].cells, sizeof runs[0].cells);
    assert_memory_not_equal(runs[0].cells, runs[2].cells, sizeof runs[0].cells);
}

JOB_TEST(programs_may_wait_for_earlier_ones) {
    Run run = {.text = KERNEL(WAIT_FOR("%id") "%old = atomic %cells, %true, %one update=add : i32\n"), .programs = 100};
    run_kernel(job, &run);
    assert_int_equal(run.cells[0], 100);
}

JOB_TEST(waiting_for_programs_that_are_not_resident_is_a_deadlock) {
    Run run = {.text = KERNEL("%old = atomic %cells, %true, %one update=add : i32\n"
                              "%all = num_programs axis=0 : i32\n" WAIT_FOR("%all")),
               .programs = CPU_RESIDENT_PROGRAMS};
    run_kernel(job, &run);
    run.cells[0] = 0;
    run.programs++;
    expect_fault(run_kernel, &run, "deadlock: this loop waits for a change that no program can make while only 16");
}

JOB_TEST(grid_sync_waits_for_every_program) {
    Run run = {.text = KERNEL("%old = atomic %cells, %true, %one update=add : i32\ngrid_sync\n"
                              "%count = load %cells, %true, %zero : i32\n"
                              "%mine = addptr %own, %one : *i32\nstore %mine, %true, %count\n"),
               .programs = 9};
    run_kernel(job, &run);
    for (int i = 0; i <= 9; i++)
        assert_int_equal(run.cells[i], 9);
    run.text = KERNEL("%odd = cast %id : i1\nif %odd then {\ngrid_sync\nyield\n} else {\nyield\n}\n");
    expect_fault(run_kernel, &run, "not every program can reach this grid_sync");
}

JOB_TEST(an_endless_loop_meets_the_step_limit) {
    Run run = {.text = KERNEL("%end = while %zero : i32 test (%a: i32) {\nyield %true\n} do (%b: i32) {\n"
                              "%next = add %b, %one : i32\nyield %next\n}\n"),
               .programs = 1,
               .step_limit = 1000};
    expect_fault(run_kernel, &run, "step limit of 1000");
}

JOB_TEST(a_counter_never_wraps) {
    Run run = {.text = KERNEL("%start = constant 2147483640 : i32\n%stop = constant 2147483647 : i32\n"
                              "%step = constant 5 : i32\nfor %start, %stop, %step do (%i: i32) {\n"
                              "%old = atomic %cells, %true, %one update=add : i32\nyield\n}\n"),
               .programs = 1};
    run_kernel(job, &run);
    assert_int_equal(run.cells[0], 2);
}

JOB_TEST(faults_name_the_buffer_the_element_and_the_program) {
    Run run = {.text = KERNEL("store %own, %true, %one\n"), .programs = CELL_COUNT + 1};
    expect_fault(run_kernel, &run,
                 "test.ir:9:1: error: store out of bounds: element 64 of `cells`, which has 64 elements, "
                 "in program (64, 0, 0)");
    run.text = KERNEL("%bytes = bitcast %cells : *i8\n%odd = addptr %bytes, %one : *i8\n"
                      "%words = bitcast %odd : *i32\nstore %words, %true, %one\n");
    expect_fault(run_kernel, &run, "misaligned store: 4 bytes at byte 1 of `cells`");
    run.text = KERNEL("%i = arange start=-5 : i32[8]\n%t = reshape %i : i32[2, 4]\n%holds = cast %t : i1[2, 4]\n"
                      "assert %holds \"no zeros\"\n");
    expect_fault(run_kernel, &run, "assertion failed at [1, 1] of the tile: no zeros");
}

JOB_TEST(prints_give_a_line_for_each_element) {
    Run run = {.text = KERNEL("%i = arange start=-1 : i32[2]\n%x = constant 1.5 : fp16\n"
                              "print %i, %x \" %s: \"\nprint %x hex=1 \" x: \"\nprint \" done\"\n"),
               .programs = 1};
    run_kernel(job, &run);
    assert_string_equal(text_string(&run.output), "pid (0, 0, 0) idx (0) %s: (operand 0) -1\n"
                                                  "pid (0, 0, 0) idx (1) %s: (operand 0) 0\n"
                                                  "pid (0, 0, 0) idx () %s: (operand 1) 1.500000\n"
                                                  "pid (0, 0, 0) idx () x: 0x3e00\n"
                                                  "pid (0, 0, 0) done\n");
}

JOB_TEST(foreign_operations_run_in_the_simulator) {
    Run run = {.text = KERNEL("%i = arange start=0 : i32[64]\n%ones = libdevice %i \"__nv_popc\" : i32[64]\n"
                              "%sum = asm %ones, %i pack=1 pure=1 \"=r,r,r\\nadd.s32 $0, $1, $2;\" : i32[64]\n"
                              "%base = broadcast %cells : *i32[64]\n%at = addptr %base, %i : *i32[64]\n"
                              "%all = constant true : i1[64]\nstore %at, %all, %sum\n"),
               .programs = 2};
    run_kernel(job, &run);
    for (int i = 0; i < CELL_COUNT; i++)
        assert_int_equal(run.cells[i], i + count_bits((uint64_t)i));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_decides_the_order_of_programs),
        cmocka_unit_test(programs_may_wait_for_earlier_ones),
        cmocka_unit_test(waiting_for_programs_that_are_not_resident_is_a_deadlock),
        cmocka_unit_test(grid_sync_waits_for_every_program),
        cmocka_unit_test(an_endless_loop_meets_the_step_limit),
        cmocka_unit_test(a_counter_never_wraps),
        cmocka_unit_test(faults_name_the_buffer_the_element_and_the_program),
        cmocka_unit_test(prints_give_a_line_for_each_element),
        cmocka_unit_test(foreign_operations_run_in_the_simulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
