// Whole modules in the simulator: scopes, control flow, calls, messages, counts, and text that is not PTX.
#include "test/unit/sim_harness.h"

static void diverged_lanes_meet_whatever_the_order_of_blocks(void **state) {
    (void)state;
    Trial trial = {.body = "mov.u32 r0, 0; mov.u32 r1, 0; bra test;"
                           "done: redux.sync.add.u32 r2, r0, -1; add.u32 r2, r2, r0; st.u32 [mine], r2; ret;"
                           "step: add.u32 r3, r1, 1; add.u32 r0, r0, 2; mov.u32 r1, r3;"
                           "test: setp.lt.u32 p0, r1, t; @p0 bra step; bra done;"};
    expect_success(&trial);
    for (int i = 0; i < 32; i++)
        assert_int_equal(trial.words[i], 992 + 2 * i);
}

// r1 is first named where it is read, and last named before r2 and r3, but lives across them.
static void a_value_survives_around_a_loop(void **state) {
    (void)state;
    Trial trial = {.body = "mov.u32 r0, 0; loop: setp.eq.u32 p0, r0, 0; @!p0 st.u32 [mine], r1; add.u32 r1, t, 100;"
                           "mov.u32 r2, 1; mov.u32 r3, 0; add.u32 r0, r0, r2; add.u32 r0, r0, r3; @p0 bra loop;"};
    expect_success(&trial);
    assert_int_equal(trial.words[3], 103);
}

static const char GLOBALS[] =
    ".global .align 4 .u32 table[4] = {10, 20, 30}; .const .f32 half = 0.5;\n"
    ".global .u8 format[] = {37, 51, 100, 32, 37, 46, 49, 102, 32, 37, 115, 10, 0}; // %3d %.1f %s\n"
    ".global .u8 word[3] = {111, 107}; /* ok */\n"
    ".extern .func (.param .b32 count) vprintf(.param .b64 text, .param .b64 values);\n"
    ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);\n"
    ".func (.param .b32 result) look_up(.param .b32 index);\n"
    ".func (.param .b32 out) look_up(.param .b32 in) { .reg .b32 %r<2>; .reg .b64 %rd<2>; ld.param.b32 %r0, [in];\n"
    "  mov.u64 %rd0, table; mad.wide.u32 %rd1, %r0, 4, %rd0; ld.global.u32 %r1, [%rd1]; st.param.b32 [out], %r1; }\n"
    ".file 1 \"kernel.tile\"\n.section .debug_info { .b8 1 .b32 .debug_abbrev }";

static const char PROGRAM[] =
    "and.b32 r0, t, 1; targets: .branchtargets even, odd; brx.idx r0, targets;\n"
    "even: { .reg .b32 r0; bra odd; odd: mov.b32 r0, 1; } { odd: ld.const.u32 r1, [half]; } add.u32 r1, r1, r0; bra "
    "end;\n"
    "odd: { .param .b32 a; .param .b32 b; and.b32 r2, t, 3; st.param.b32 [a], r2; call.uni (b), look_up, (a);\n"
    "  ld.param.b32 r1, [b]; }\n"
    "end: st.u32 [mine], r1; setp.lt.u32 p0, t, 2; .local .align 8 .b8 values[24]; st.local.u32 [values], t;\n"
    "st.local.f64 [values+8], 2.25e1; mov.u64 d0, word; st.local.u64 [values+16], d0; cvta.local.u64 d1, values;\n"
    "{ .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], format; st.param.b64 [b], d1;\n"
    "  @p0 call (c), vprintf, (a, b); }";

static void scopes_tables_calls_and_printing(void **state) {
    (void)state;
    Trial trial = {.globals = GLOBALS, .body = PROGRAM};
    expect_success(&trial);
    assert_memory_equal(trial.words, ((uint32_t[]){0x3F000000, 20, 0x3F000000, 0}), 16);
    assert_string_equal(trial.printed, "  0 22.5 ok|  1 22.5 ok|");
}

static void faults_say_what_and_where(void **state) {
    (void)state;
    Trial trial = {.globals = GLOBALS, .body = ".loc 1 7 9\nst.u32 [mine+8180], 0;"};
    expect_fault(&trial, "out of bounds: a store of 4 bytes at byte 8192 of 'data', which has 8192 bytes, "
                         "in program (0, 0, 0), thread 3");
    assert_int_equal(trial.fault.line, 7);
    assert_int_equal(trial.fault.column, 9);
    assert_non_null(trial.fault.file);
    static const char *const CASES[][2] = {
        {"ld.u8 r0, [data+-1];", "a load of 1 byte at byte -1 of 'data'"},
        {"ld.v2.u32 {r0, r1}, [mine];", "misaligned address: a load of 8 bytes at byte 4 of 'data'"},
        {"ld.u32 r0, [0];", "in no buffer"},
        {"st.shared.u32 [smem+8192], 0;", "at byte 8192 of shared memory"},
        {"ld.shared.u32 r0, [smem-4];", "at byte -4 of shared memory"},
        {"trap;", "trap"},
        {"@leader bar.sync 0;", "divergent barrier"},
        {".param .b64 a; st.param.b64 [a], word; call __assertfail, (a, a, a, a, a);", "assertion failed"},
        {"frobnicate r0;", "the instruction 'frobnicate' is not supported"},
        {"add.wrongly.s32 r0, r0, r0;", "'add.wrongly.s32' is not supported"},
        {"add.s32 r0, r0;", "too few operands"},
        {"mov.b32 r16, 0;", "'r16' is not a register"},
        {"{ inner: } bra inner;", "there is no label 'inner'"},
        {".reg .b32 many<2000000000>;", "limit of 4194304 registers"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++)
        expect_fault(&(Trial){.globals = GLOBALS, .body = CASES[i][0]}, CASES[i][1]);
}

static void counts(void **state) {
    (void)state;
    Trial trial = {.body =
                       "ld.global.u32 r0, [mine]; mad.wide.u32 d0, t, 64, data; st.global.u32 [d0], r0;"
                       "st.shared.u32 [slot], t; bar.sync 0; ld.shared.u32 r0, [smem];"
                       "mad.lo.u32 r1, t, 12, slot; ld.shared.u32 r0, [r1]; ld.shared.v4.u32 {r2, r3, r4, r5}, [r1];",
                   .threads = 64};
    expect_success(&trial);
    SimCounts expected = {.warp_instructions = 2 * 19,
                          .global_loads = 2,
                          .global_stores = 2,
                          .global_load_sectors = 2 * 4,
                          .global_store_sectors = 2 * 32,
                          .global_bytes = 2 * (128 + 128),
                          .excess_sectors = 2 * 28,
                          .shared_accesses = 2 * 4,
                          .shared_wavefronts = 2 * (1 + 1 + 4 + 4),
                          .bank_conflicts = 2 * 3,
                          .barriers = 1};
    assert_memory_equal(&trial.counts, &expected, sizeof expected);

    // Each eight lanes read from two lines.
    Trial copy = {.body = "and.b32 r0, t, 28; mad.wide.u32 d0, r0, 64, data;"
                          "mad.lo.u32 r1, t, 12, slot;"
                          "cp.async.cg.shared.global [r1], [d0], 16; cp.async.wait_all;"};
    expect_success(&copy);
    assert_int_equal(copy.counts.split_copies, 4);
}

// Cuts the text short, drops a piece of it, or copies one piece over another.
static void run_damaged(Job *job, void *data) {
    Trial *trial = data;
    char *text = job_format(job, "%s", trial_text(job, trial));
    size_t length = strlen(text);
    uint64_t random = (trial->seed + 1) * 0x9E3779B97F4A7C15u;
    size_t size = 1 + (random >> 8) % 8, to = (random >> 16) % (length - size), from = (random >> 40) % (length - size);
    if (trial->seed % 4 == 0)
        length = to;
    else if (trial->seed % 4 == 1)
        memset(text + to, ' ', size);
    else
        memmove(text + to, text + from, size);
    launch_trial(job, trial, text, length);
}

static void damaged_text_runs_or_is_refused(void **state) {
    (void)state;
    int refused = 0, trials = 4000;
    for (int i = 0; i < trials; i++) {
        Trial trial = {.globals = GLOBALS, .body = PROGRAM, .seed = (uint64_t)i, .step_limit = 1000};
        Job job = {0};
        Status status = job_run(&job, run_damaged, &trial);
        job_release(&job);
        assert_in_range(status, STATUS_OK, STATUS_DOES_NOT_FIT);
        refused += status != STATUS_OK;
    }
    assert_in_range(refused, trials / 2, trials - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(diverged_lanes_meet_whatever_the_order_of_blocks),
        cmocka_unit_test(a_value_survives_around_a_loop),
        cmocka_unit_test(scopes_tables_calls_and_printing),
        cmocka_unit_test(faults_say_what_and_where),
        cmocka_unit_test(counts),
        cmocka_unit_test(damaged_text_runs_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
