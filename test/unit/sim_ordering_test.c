// Barriers, waits and locks: each kernel must run with its ordering, and be caught without it, under every seed.
#include "test/unit/sim_harness.h"

enum { SEEDS = 6 };

// The text between backquotes is the ordering.
static void check_ordering(const Trial *model, const char *words) {
    char with[4096], without[4096], *with_end = with, *without_end = without;
    bool is_inside = false;
    for (const char *at = model->body; *at; at++) {
        if (*at == '`')
            is_inside = !is_inside;
        else if (*with_end++ = *at, !is_inside)
            *without_end++ = *at;
    }
    *with_end = *without_end = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Trial right = *model, wrong = *model;
        right.seed = wrong.seed = seed;
        right.body = with;
        wrong.body = without;
        expect_success(&right);
        expect_fault(&wrong, words);
    }
}

static void check_warps(int warps, const char *body, const char *words) {
    check_ordering(&(Trial){.body = body, .threads = 32 * warps}, words);
}

#define READ_NEIGHBOUR "xor.b32 r0, slot, 128; ld.shared.u32 r1, [r0];"

static void barriers(void **state) {
    (void)state;
    check_warps(2, "st.shared.u32 [slot], t; `bar.sync 0;`" READ_NEIGHBOUR, "with no barrier between");
    check_warps(2, READ_NEIGHBOUR "`bar.sync 0;` st.shared.u32 [slot], t;", "with no barrier between");
    check_warps(2, "@first st.shared.u32 [smem], 1; `bar.sync 0;` @!first st.shared.u32 [smem], 2;", "wrote it");
    check_warps(2, "@first st.shared.u32 [smem], 0; `bar.sync 0;` red.shared.add.u32 [smem], 1;", "wrote it");
    check_warps(2, "red.shared.add.u32 [smem], 1; `bar.sync 0;` ld.shared.u32 r0, [smem];", "race");
    // Barrier 1 joins warps 0 and 1, and barrier 2 the other two.
    check_warps(4,
                "st.shared.u32 [slot], t; shr.u32 r2, warp, 1; add.u32 r2, r2, 1; bar.sync r2, 64;" READ_NEIGHBOUR
                "`bar.sync 0;` xor.b32 r0, slot, 256; ld.shared.u32 r1, [r0];",
                "race");
    check_warps(3,
                "setp.eq.u32 p0, warp, 2; @p0 ret; @first st.shared.u32 [slot], t;"
                "`@first bar.arrive 1, 64; @!first bar.sync 1, 64;` @!first ld.shared.u32 r0, [slot-128];",
                "race");
}

static void accesses_that_do_not_race(void **state) {
    (void)state;
    static const char *const BODIES[] = {
        "st.shared.u32 [smem], 7; ld.shared.u32 r0, [smem];",
        "mov.u32 r0, smem; add.u32 r0, r0, warp; st.shared.u8 [r0], warp; ld.shared.u8 r1, [r0];",
        "cp.async.cg.shared.global [smem], [data], 16; cp.async.wait_all; ld.shared.u32 r0, [smem];",
        "@!first st.shared.u32 [slot], t; @!first ret; bar.sync 0;" READ_NEIGHBOUR,
        "st.shared.u32 [smem], 0; bar.sync 0; @first st.shared.u32 [smem+4], 1; @first st.release.cta.shared.u32 "
        "[smem], 1;"
        "spin: ld.acquire.cta.shared.u32 r0, [smem]; setp.eq.u32 p0, r0, 0; @p0 bra spin; ld.shared.u32 r1, [smem+4];",
    };
    for (int i = 0; i < COUNT_OF(BODIES) * SEEDS; i++)
        expect_success(&(Trial){.body = BODIES[i / SEEDS], .threads = 128, .seed = (uint64_t)i});
}

#define COPY "cp.async.ca.shared.global [slot], [mine], 4; cp.async.commit_group;"

static void asynchronous_copies(void **state) {
    (void)state;
    check_warps(1, COPY "`cp.async.wait_group 0;` ld.shared.u32 r0, [slot];", "read before the wait");
    check_warps(1, COPY "`cp.async.commit_group;` cp.async.wait_group 1; ld.shared.u32 r0, [slot];", "before the wait");
    check_warps(1, COPY "`cp.async.wait_all;` st.shared.u32 [slot], 1;", "written before the wait");
    check_warps(2, COPY "bar.sync 0; cp.async.wait_all; `bar.sync 0;`" READ_NEIGHBOUR, "race");
}

// A is in registers. B is 16 by 8, in the first 256 bytes of shared memory.
#define FILL "st.shared.u32 [slot], 0x3C003C00; mov.b32 r4, 0x3C003C00;"
#define FENCE "fence.proxy.async.shared::cta;"
#define UNFENCED_PRODUCT                                                                                               \
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r0, r1, r2, r3}, {r4, r4, r4, r4},"                            \
    "0x80040, 0, 1, -1, 0; wgmma.commit_group.sync.aligned;"
#define PRODUCT "bar.sync 0; wgmma.fence.sync.aligned;" UNFENCED_PRODUCT
#define WAIT "wgmma.wait_group.sync.aligned 0;"

static void warpgroup_products(void **state) {
    (void)state;
    Trial trial = {.body = FILL FENCE PRODUCT "mov.b32 r5, r3;" WAIT "st.u32 [mine], r5;", .threads = 128};
    expect_success(&trial);
    assert_int_equal(trial.words[127], 0xC1800000);
    check_warps(4, FILL "`" FENCE "`" PRODUCT WAIT, "no fence.proxy.async");
    check_warps(4, "`wgmma.fence.sync.aligned;`" UNFENCED_PRODUCT WAIT, "wgmma.fence");
    check_warps(4, FILL FENCE PRODUCT "mov.b32 r5, r3; `" WAIT "` st.u32 [mine], r5;", "accumulator register is read");
    check_warps(4, FILL FENCE PRODUCT "`" WAIT "` add.u32 r4, t, 1;", "a wgmma that reads it");
    check_warps(4, FILL FENCE PRODUCT "`" WAIT "` bar.sync 0; st.shared.u32 [slot], 0;", "written before the wait");
    check_warps(4, FILL FENCE PRODUCT WAIT "`bar.sync 0;` st.shared.u32 [slot], 0;", "race");
}

// The buffer as 8 rows of 10 words, 16 words apart, in boxes of 8 by 8. Word i holds i + 1.
static Trial tiled_trial(const char *body, int warps) {
    Trial trial = {.body = body, .threads = 32 * warps};
    for (int i = 0; i < TRIAL_WORDS; i++)
        trial.words[i] = (uint32_t)i + 1;
    // The base is given as a coordinate, so that the trial can be copied.
    SimTensorMap map = {.extents = {10, 8, 1 << 30, 1 << 30},
                        .strides = {64, 16, UINT64_C(1) << 34},
                        .box = {8, 8, 1, 1},
                        .rank = 4,
                        .element_bytes = 4,
                        .swizzle_bytes = 32};
    assert_null(sim_encode_tensor_map(trial.map, &map));
    map.box[0] = 16;
    assert_non_null(sim_encode_tensor_map((char[SIM_TENSOR_MAP_BYTES]){0}, &map));
    return trial;
}

static void check_tiled(int warps, const char *body, const char *words) {
    Trial trial = tiled_trial(body, warps);
    check_ordering(&trial, words);
}

#define FULL "[smem+1024]"
#define EMPTY "[smem+1032]"
#define SET_UP                                                                                                         \
    "mov.b64 d0, map; cvta.param.u64 d0, d0; bfe.u64 d1, data, 4, 30; cvt.u32.u64 r8, d1; shr.u64 d1, data, 34;"       \
    "cvt.u32.u64 r9, d1; @leader mbarrier.init.shared::cta.b64 " FULL ", 1;"                                           \
    "@leader mbarrier.init.shared::cta.b64 " EMPTY ", 64; fence.mbarrier_init.release.cluster; bar.sync 0;"
#define LOAD(column)                                                                                                   \
    "@leader mbarrier.arrive.expect_tx.shared::cta.b64 _, " FULL ", 256;"                                              \
    "@leader cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [smem],"                      \
    "[d0, {" #column ", 1, r8, r9}], " FULL ";"
#define AWAIT_AS(order, barrier, parity)                                                                               \
    "{ again: mbarrier.try_wait.parity" order ".shared::cta.b64 p0, " barrier ", " #parity "; @!p0 bra again; }"
#define AWAIT(barrier) AWAIT_AS("", barrier, 0)
#define REFILL LOAD(4) AWAIT_AS("", FULL, 1)
#define STORE "@leader cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [d0, {4, 0, r8, r9}], [smem];"
#define STORE_WAIT "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"

static void boxes_are_swizzled_filled_and_clipped(void **state) {
    (void)state;
    Trial trial = tiled_trial(SET_UP LOAD(4) AWAIT(FULL) "ld.shared.u32 r0, [slot]; st.u32 [mine+4096], r0;", 2);
    expect_success(&trial);
    for (int i = 0; i < 64; i++) {
        int row = 1 + i / 8, column = 4 + (i % 8 ^ (i >= 32 ? 4 : 0));
        assert_int_equal(trial.words[1024 + i], row < 8 && column < 10 ? row * 16 + column + 1 : 0);
    }
    trial = tiled_trial(SET_UP "st.shared.u32 [slot], 0;" FENCE "bar.sync 0;" STORE STORE_WAIT, 2);
    expect_success(&trial);
    for (int i = 0; i < 256; i++)
        assert_int_equal(trial.words[i], i < 128 && i % 16 >= 4 && i % 16 < 10 ? 0 : i + 1);
}

static void check_pair(const char *body, const char *words) {
    Trial trial = {.directives = ".reqnctapercluster 2", .body = body, .programs = 18};
    check_ordering(&trial, words);
}

#define MEET "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;"
#define SET_UP_PAIR                                                                                                    \
    "mov.u32 r1, %cluster_ctarank; setp.ne.u32 p1, r1, 0; @leader mbarrier.init.shared::cta.b64 " FULL ", 1;"          \
    "@leader mbarrier.init.shared::cta.b64 " EMPTY ", 1; fence.mbarrier_init.release.cluster;"
#define EXPECT "@leader mbarrier.arrive.expect_tx.shared::cta.b64 _, " FULL ", 128;"
#define SIGNAL_FIRST                                                                                                   \
    "mov.u32 r2, smem; mapa.shared::cluster.u32 r2, r2, 0; @leader mbarrier.arrive.shared::cluster.b64 _, [r2+1032];"
#define MULTICAST                                                                                                      \
    "@leader cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [smem], [data], "    \
    "128, " FULL ", 3;"

static void a_pair_of_programs(void **state) {
    (void)state;
    // The second writes its buffer, and the first then fills both.
    check_pair(SET_UP_PAIR MEET EXPECT "@!p1 bra fill; st.shared.u32 [slot], 7; `" FENCE "`" SIGNAL_FIRST "bra use;"
                                       "fill:" AWAIT(EMPTY) MULTICAST
               "use:" AWAIT(FULL) "ld.shared.u32 r0, [slot];"
                                  "setp.ne.u32 p2, r0, 0; @p2 trap;" MEET,
               "race");
    check_pair(SET_UP_PAIR MEET EXPECT "@!p1 bra fill;" SIGNAL_FIRST "bra use; fill:" AWAIT(EMPTY) MULTICAST
               "use: `" AWAIT(FULL) "` ld.shared.u32 r0, [slot];" MEET,
               "race");
    check_pair(SET_UP_PAIR MEET "@!p1 bra end;" MEET SIGNAL_FIRST "ret; end: `" MEET AWAIT(EMPTY) "`", "has ended");
    expect_fault(&(Trial){.directives = ".reqnctapercluster 4", .body = "", .programs = 4}, "clusters of one program");
    expect_fault(&(Trial){.directives = ".reqnctapercluster 2", .body = "", .programs = 3}, "number of clusters");
}

static void bulk_copies(void **state) {
    (void)state;
    check_tiled(2, SET_UP LOAD(0) "`" AWAIT(FULL) "` ld.shared.u32 r0, [slot];", "race");
    check_tiled(2, SET_UP "`" LOAD(0) "`" AWAIT(FULL), "deadlock");
    check_tiled(1, SET_UP STORE "`" STORE_WAIT "`", "exits before the wait");
    check_tiled(1, SET_UP STORE "`" STORE_WAIT "` st.shared.u32 [slot], 0;", "written before the wait");
    check_tiled(1, SET_UP "mov.s32 r7, -4; `mov.s32 r7, 4;`" LOAD(r7) AWAIT(FULL), "starts outside");
    check_tiled(1, SET_UP "mov.s32 r7, 12; `mov.s32 r7, 8;`" LOAD(r7) AWAIT(FULL), "starts outside");
    // Warp 0 fills a stage twice, and two others use it once.
    check_tiled(3,
                SET_UP "@first bra fill;" AWAIT(
                    FULL) "ld.shared.u32 r0, [smem];" FENCE "mbarrier.arrive.shared::cta.b64 _, " EMPTY "; ret;"
                          "fill:" LOAD(0) "`" AWAIT(
                              EMPTY) "`"
                                     "@leader cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [smem], "
                                     "[data], 256, " FULL ";"
                                     "@leader mbarrier.arrive.expect_tx.shared::cta.b64 _, " FULL
                                     ", 256;" AWAIT_AS("", FULL, 1),
                "race");
    // The same, but nothing keeps the second copy behind their loads.
    check_tiled(3,
                SET_UP "@first bra fill;" AWAIT(FULL) "ld.shared.u32 r0, [smem]; `" FENCE "`"
                                                      "mbarrier.arrive.shared::cta.b64 _, " EMPTY "; ret;"
                                                      "fill:" LOAD(0) AWAIT(EMPTY) REFILL,
                "after an ordinary load, with no fence.proxy.async");
    // The same, but the users release the stage before they read it.
    check_tiled(3,
                SET_UP "@first bra fill;" AWAIT(FULL) "`ld.shared.u32 r0, [smem]; mov.pred first, 1;`" FENCE
                                                      "mbarrier.arrive.shared::cta.b64 _, " EMPTY
                                                      "; @!first ld.shared.u32 r0, [smem];"
                                                      "ret; fill:" LOAD(0) AWAIT(EMPTY) REFILL,
                "race");
}

#define GLOBAL_FENCE "fence.proxy.async.global;"
#define FULL_WAIT "cp.async.bulk.wait_group 0;"
#define STAGED SET_UP "st.shared.u32 [slot], 0;" FENCE "bar.sync 0;"
#define SPIN_UNTIL(count) "spin: ld.acquire.gpu.u32 r0, [data+4096]; setp.lt.u32 p0, r0, " #count "; @p0 bra spin;"
#define SIGNAL "@leader red.release.gpu.add.u32 [data+4096], 1;"
#define SECOND_PROGRAM "setp.eq.u32 p1, program, 1; @p1 bra second;"

static void check_two_programs(const char *body, const char *words) {
    Trial trial = tiled_trial(body, 1);
    trial.programs = 2;
    check_ordering(&trial, words);
}

// Word 20 lies in every box.
static void asynchronous_copies_in_global_memory(void **state) {
    (void)state;
    check_tiled(1, SET_UP "st.u32 [data+80], 0;" FENCE "`" GLOBAL_FENCE "`" LOAD(0) AWAIT(FULL),
                "no fence.proxy.async");
    check_tiled(2, STAGED "st.u32 [data+80], 7; `fence.proxy.async;` bar.sync 0;" STORE STORE_WAIT,
                "no fence.proxy.async");
    check_tiled(2, STAGED STORE STORE_WAIT "`" FULL_WAIT "` bar.sync 0; ld.u32 r0, [data+80];",
                "a .read wait does not cover");
    check_tiled(2, STAGED STORE STORE_WAIT "`" FULL_WAIT "` bar.sync 0; st.u32 [data+80], 7;",
                "a .read wait does not cover");
    check_tiled(2,
                STAGED STORE STORE_WAIT "bar.sync 0;" FULL_WAIT
                                        "`bar.sync 0;` ld.u32 r0, [data+80]; st.shared.u32 [slot], r0;",
                "race");
    check_tiled(1, SET_UP LOAD(0) "`" AWAIT(FULL) "` st.u32 [data+80], 0;" AWAIT(FULL),
                "an asynchronous copy that reads it");
    check_warps(1, COPY "`cp.async.wait_all;` st.u32 [mine], 1; cp.async.wait_all;",
                "an asynchronous copy that reads it");
    check_two_programs(SET_UP SECOND_PROGRAM "st.u32 [data+80], 0; `" GLOBAL_FENCE "`" SIGNAL
                                             "ret; second:" SPIN_UNTIL(1026) LOAD(0) AWAIT(FULL),
                       "no fence.proxy.async");
    check_two_programs(SET_UP SECOND_PROGRAM "st.u32 [data+80], 0;" SIGNAL
                                             "ret; second:" SPIN_UNTIL(1026) "`" GLOBAL_FENCE "`" LOAD(0) AWAIT(FULL),
                       "no fence.proxy.async");
    check_two_programs(STAGED SECOND_PROGRAM STORE STORE_WAIT "`" FULL_WAIT "`" SIGNAL
                                                              "ret; second:" SPIN_UNTIL(1026) "ld.u32 r0, [data+80];",
                       "a .read wait does not cover");
}

static void a_proxy_fence_counts_only_between_the_two_accesses(void **state) {
    (void)state;
    check_warps(4, FILL "@!first " FENCE "`@first " FENCE "`" PRODUCT WAIT, "no fence.proxy.async");
    check_warps(4, FENCE FILL "`" FENCE "`" PRODUCT WAIT, "no fence.proxy.async");
    check_warps(4, FILL GLOBAL_FENCE "`" FENCE "`" PRODUCT WAIT, "no fence.proxy.async");
    // One warp may fence for all, once their stores are past for it, and if the fence is past for the readers.
    check_tiled(2, SET_UP "st.shared.u32 [slot], 0; `bar.sync 0;` @first " FENCE "bar.sync 0;" STORE STORE_WAIT,
                "no fence.proxy.async");
    check_tiled(2, SET_UP "st.shared.u32 [slot], 0; bar.sync 0; @!first " FENCE "`bar.sync 0;`" STORE STORE_WAIT,
                "no fence.proxy.async");
    check_tiled(2, SET_UP "ld.shared.u32 r0, [smem]; @first " FENCE "`" FENCE "` bar.sync 0;" LOAD(0) AWAIT(FULL),
                "after an ordinary load");
    check_tiled(2, SET_UP "st.shared.u32 [slot], 0; `" FENCE "` bar.sync 0;" LOAD(0) AWAIT(FULL),
                "after an ordinary store");
}

static void atomics_need_each_others_scope(void **state) {
    (void)state;
    expect_fault(&(Trial){.body = "red.cta.add.u32 [data], 1;", .programs = 8}, "atomic only within its program");
    expect_fault(
        &(Trial){.body = "setp.eq.u32 p0, program, 0; @p0 red.cta.add.u32 [data], 1; @!p0 red.gpu.add.u32 [data], 1;",
                 .programs = 2},
        "atomic only within its program");
    expect_success(&(Trial){.body = "red.cta.add.u32 [data], 1;", .threads = 128});
    expect_success(&(Trial){.body = "red.sys.add.u32 [data], 1; red.gpu.add.u32 [data], 1;", .programs = 8});
}

// The second party sleeps until the first is surely done.
#define NAP "mov.u32 r7, 0; nap: nanosleep.u32 1; add.u32 r7, r7, 1; setp.lt.u32 p2, r7, 200; @p2 bra nap;"

static void a_red_acquires_nothing(void **state) {
    (void)state;
    check_two_programs(SECOND_PROGRAM
                       "st.u32 [data], 0;" SIGNAL "ret; second:" NAP "red.relaxed.gpu.add.u32 [data+4096], 1;"
                       "`atom.relaxed.gpu.add.u32 r0, [data+4096], 1;` fence.acq_rel.gpu; ld.u32 r1, [data];",
                       "race between programs");
    check_warps(
        2,
        "@!first bra second; st.shared.u32 [smem], 1; red.release.cta.shared.add.u32 [smem+4], 1; ret; second:" NAP
        "red.relaxed.cta.shared.add.u32 [smem+4], 1; `atom.relaxed.cta.shared.add.u32 r0, [smem+4], 1;`"
        "fence.acq_rel.cta; ld.shared.u32 r1, [smem];",
        "race in shared memory");
}

static void a_warp_arrives_once_in_a_phase(void **state) {
    (void)state;
    check_warps(2,
                "@first bar.arrive 1, 64; `@!first bar.sync 1, 64; bar.sync 0; @!first bar.arrive 1, 64;` @first "
                "bar.sync 1, 64; bar.sync 2;",
                "a second time");
}

static void a_program_waits_for_its_bulk_loads(void **state) {
    (void)state;
    check_tiled(1, SET_UP LOAD(0) "`" AWAIT(FULL) "`", "a program ends before the wait");
}

#define ARRIVE(order) "@leader mbarrier.arrive" order ".shared::cta.b64 _, " FULL ";"

static void the_life_of_an_mbarrier(void **state) {
    (void)state;
    check_tiled(1,
                SET_UP "`@leader mbarrier.inval.shared::cta.b64 " FULL ";` @leader mbarrier.init.shared::cta.b64 " FULL
                       ", 1;",
                "no mbarrier.inval");
    check_tiled(1, SET_UP ARRIVE("") "`" AWAIT(FULL) "`" ARRIVE(""), "before any wait has seen");
    check_tiled(2,
                SET_UP "@first st.shared.u32 [smem], 1; `fence.acq_rel.cta;`" ARRIVE(".relaxed.cta")
                    AWAIT(FULL) "ld.shared.u32 r0, [smem];",
                "race");
    check_tiled(2,
                SET_UP "@first st.shared.u32 [smem], 1;" ARRIVE("")
                    AWAIT_AS(".relaxed.cta", FULL, 0) "`fence.acq_rel.cta;` ld.shared.u32 r0, [smem];",
                "race");
    check_tiled(1, SET_UP LOAD(0) AWAIT_AS(".relaxed.cta", FULL, 0) "`fence.acq_rel.cta;` ld.shared.u32 r0, [smem];",
                "before the wait");
}

static void aligned_instructions_bind_all_who_take_part(void **state) {
    (void)state;
    check_warps(4, "`mov.pred first, 1;` @first wgmma.fence.sync.aligned;", "divergent warpgroup");
    check_warps(4, "`mov.pred first, 1;` @first setmaxnreg.dec.sync.aligned.u32 40;", "divergent warpgroup");
    check_warps(4, "`mov.pred first, 1;` @first wgmma.fence.sync.aligned; @!first wgmma.fence.sync.aligned;",
                "divergent warpgroup");
    check_warps(2, "`mov.pred first, 1;` @first bar.sync 0; @!first bar.sync 0;", "is .aligned");
    expect_success(&(Trial){.body = "setp.lt.u32 p0, warp, 4; @p0 wgmma.fence.sync.aligned;", .threads = 256});
    expect_fault(&(Trial){.body = "setmaxnreg.dec.sync.aligned.u32 40;", .threads = 160}, "a whole warpgroup");
}

static void the_register_budget(void **state) {
    (void)state;
    check_warps(12,
                "setp.lt.u32 p0, warp, 4; `@p0 setmaxnreg.dec.sync.aligned.u32 40;`"
                "@!p0 setmaxnreg.inc.sync.aligned.u32 232;",
                "deadlock");
}

static void deadlocks(void **state) {
    (void)state;
    check_warps(2, "`@!first barrier.sync 1, 64;` @first barrier.sync 1, 64; bar.sync 2;", "deadlock");
    check_warps(1, "`ret;` forever: add.u32 r0, t, 1; bra forever;", "deadlock");
    check_warps(1, "`bra joined;` @leader bra joined; bar.sync 0; ret; joined: bar.sync 0;", "divergent barrier");
    expect_success(&(Trial){.body = "nap: nanosleep.u32 9; mov.u64 d0, %globaltimer; setp.lt.u64 p0, d0, 9999;"
                                    "mov.u64 d0, 0; @p0 bra nap;"});
    Trial meeting = {.body = SIGNAL SPIN_UNTIL(17), .programs = 17, .threads = 64};
    expect_fault(&meeting, "16 programs are resident, and 1 cannot start");
    meeting.cooperative = true;
    meeting.words[1024] = 0;
    expect_success(&meeting);
    expect_fault(&(Trial){.body = "count: add.u32 r0, r0, 1; bra count;", .step_limit = 99999}, "step limit of 99999");
}

// Every thread takes the lock, so lanes of one warp must wait for each other too.
static void a_spin_lock_is_fair_enough(void **state) {
    (void)state;
    Trial trial = {.body = "take: atom.cas.b32 r0, [data], 0, 1; setp.ne.u32 p0, r0, 0; @p0 bra take;"
                           "ld.volatile.u32 r1, [data+4]; add.u32 r1, r1, 1; st.volatile.u32 [data+4], r1;"
                           "atom.exch.b32 r0, [data], 0;",
                   .threads = 34,
                   .programs = 3};
    expect_success(&trial);
    assert_int_equal(trial.words[1], 102);
}

static void the_seed_decides_the_order(void **state) {
    (void)state;
    uint32_t winners = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Trial one = {.body = "st.u32 [data], program;", .programs = 8, .allows_races = true, .seed = seed}, again = one;
        expect_success(&one);
        expect_success(&again);
        assert_int_equal(one.words[0], again.words[0]);
        winners |= 1u << one.words[0];
    }
    assert_true(winners & (winners - 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(barriers),
        cmocka_unit_test(accesses_that_do_not_race),
        cmocka_unit_test(asynchronous_copies),
        cmocka_unit_test(warpgroup_products),
        cmocka_unit_test(boxes_are_swizzled_filled_and_clipped),
        cmocka_unit_test(bulk_copies),
        cmocka_unit_test(a_pair_of_programs),
        cmocka_unit_test(asynchronous_copies_in_global_memory),
        cmocka_unit_test(a_proxy_fence_counts_only_between_the_two_accesses),
        cmocka_unit_test(atomics_need_each_others_scope),
        cmocka_unit_test(a_red_acquires_nothing),
        cmocka_unit_test(a_warp_arrives_once_in_a_phase),
        cmocka_unit_test(a_program_waits_for_its_bulk_loads),
        cmocka_unit_test(the_life_of_an_mbarrier),
        cmocka_unit_test(aligned_instructions_bind_all_who_take_part),
        cmocka_unit_test(the_register_budget),
        cmocka_unit_test(deadlocks),
        cmocka_unit_test(a_spin_lock_is_fair_enough),
        cmocka_unit_test(the_seed_decides_the_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
