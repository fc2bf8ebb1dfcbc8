// Single instructions against values worked out from the PTX ISA.
#include <fenv.h>
#include <inttypes.h>

#include "test/unit/sim_harness.h"

typedef struct Example {
    const char *code;
    uint64_t expected;
} Example;

// The answer is lane 5's r0, h0 or d0: whichever `store` names.
static void check(const Example *examples, int count, const char *store) {
    for (int i = 0; i < count; i++) {
        char body[1024];
        snprintf(body, sizeof body, "%s; setp.eq.u32 p3, t, 5; @p3 %s;", examples[i].code, store);
        Trial trial = {.body = body};
        expect_success(&trial);
        uint64_t value = (uint64_t)trial.words[1] << 32 | trial.words[0];
        if (value != examples[i].expected)
            fail_msg("%s gave 0x%" PRIx64 ", not 0x%" PRIx64, examples[i].code, value, examples[i].expected);
    }
}

#define CHECK_16(examples) check(examples, COUNT_OF(examples), "st.b16 [data], h0")
#define CHECK_32(examples) check(examples, COUNT_OF(examples), "st.b32 [data], r0")
#define CHECK_64(examples) check(examples, COUNT_OF(examples), "st.b64 [data], d0")

static void integers(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"add.sat.s32 r0, 0x7FFFFFFF, 5", 0x7FFFFFFF},
        {"sub.sat.s32 r0, -2, 0x7FFFFFFF", 0x80000000},
        {"mul.hi.s32 r0, -2, 3", 0xFFFFFFFF},
        {"mul.hi.u32 r0, -2, 3", 2},
        {"mad.hi.u32 r0, 0x80000000, 4, 7", 9},
        {"mul24.lo.s32 r0, 0xFFFFFF, 2", 0xFFFFFFFE},
        {"mul24.hi.u32 r0, 0x800000, 0x800000", 0x40000000},
        {"mul.wide.s16 r0, -3, 300", (uint32_t)-900},
        {"div.s32 r0, -7, 2", (uint32_t)-3},
        {"rem.s32 r0, -7, 2", (uint32_t)-1},
        {"div.u32 r0, -7, 2", 0x7FFFFFFC},
        {"div.s32 r0, 0x80000000, -1", 0x80000000},
        {"min.s32 r0, -1, 1", 0xFFFFFFFF},
        {"min.u32 r0, -1, 1", 1},
        {"max.s16x2 r0, 0xFFFF0005, 0x0002FFFE", 0x00020005},
        {"add.u16x2 r0, 0x0001FFFF, 0x00010001", 0x00020000},
        {"abs.s32 r0, -9", 9},
        {"sad.s32 r0, -3, 4, 10", 17},
        {"add.cc.u32 r1, -1, 1; addc.u32 r0, 5, 5", 11},
        {"sub.cc.u32 r1, 0, 1; subc.u32 r0, 5, 2", 2},
        {"mad.lo.cc.u32 r1, -1, -1, -1; madc.hi.u32 r0, -1, -1, 0", 0xFFFFFFFF},
        {"dp4a.s32.u32 r0, 0xFF020304, 0xFF010101, 1000", 1000 - 255 + 9},
        {"dp2a.hi.s32.s32 r0, 0xFFFF0002, 0x0304FFFF, 0", 5},
        {"mov.b32 r0, (0xF0 & 0xCC) | 1 << 2 + 1", 0xC8},
    };
    static const Example WIDE[] = {
        {"mul.hi.u64 d0, -1, -1", UINT64_MAX - 1},
        {"mul.hi.s64 d0, -1, 5", UINT64_MAX},
        {"mad.wide.s32 d0, -2, 0x40000000, 1", 0xFFFFFFFF80000001},
        {"div.s64 d0, 0x8000000000000000, -1", 0x8000000000000000},
        {"add.s32 r0, -1, 2; cvt.u64.u32 d0, r0", 1},
        {"cvt.s64.s8 d0, 0x180", 0xFFFFFFFFFFFFFF80},
        {"shr.s64 d0, 0x8000000000000000, 99", UINT64_MAX},
        {"mov.b64 d0, {t, 0f3F800000}", 0x3F80000000000005},
    };
    CHECK_32(WORDS);
    CHECK_64(WIDE);
}

static void bits(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"shl.b32 r0, 1, 32", 0},
        {"shr.s32 r0, 0x80000000, 40", 0xFFFFFFFF},
        {"not.b32 r1, 0; shr.u32 r0, r1, 28", 15},
        {"shf.l.wrap.b32 r0, 0x80000001, 0x00000003, 33", 7},
        {"shf.r.clamp.b32 r0, 1, 2, 40", 2},
        {"lop3.b32 r0, 0xF0, 0xCC, 0xAA, 0x6A", 0x6A},
        {"popc.b32 r0, -1", 32},
        {"clz.b32 r0, 0", 32},
        {"clz.b64 r0, 1", 63},
        {"brev.b32 r0, 6", 0x60000000},
        {"bfind.s32 r0, -8", 2},
        {"bfind.u32 r0, 0", 0xFFFFFFFF},
        {"bfind.shiftamt.u32 r0, 4", 29},
        {"bfe.s32 r0, 0x0F00, 8, 4", 0xFFFFFFFF},
        {"bfe.u32 r0, 0xF0000000, 30, 8", 3},
        {"bfe.s32 r0, 0x80000000, 30, 8", 0xFFFFFFFE},
        {"bfi.b32 r0, 0xFF, 0x12345678, 8, 4", 0x12345F78},
        {"prmt.b32 r0, 0x33221100, 0xF7665544, 0xF741", 0xFFF74411},
        {"prmt.b32.b4e r0, 0x33221100, 0x77665544, 1", 0x66770011},
        {"bmsk.clamp.b32 r0, 4, 8", 0xFF0},
        {"szext.wrap.s32 r0, 0x1C, 4", 0xFFFFFFFC},
        {"fns.b32 r0, 0xAAAAAAAA, 2, 2", 5},
        {"mov.b32 {h1, h0}, 0x11112222; mov.b32 r0, {h0, h1}", 0x22221111},
    };
    CHECK_32(WORDS);
}

static void floats(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"add.rn.f32 r0, 1.0, 0f33800000", 0x3F800000},
        {"add.rp.f32 r0, 1.0, 0f00000001", 0x3F800001},
        {"sub.rz.f32 r0, 1.0, 0f00000001", 0x3F7FFFFF},
        {"add.rm.f32 r0, 1.0, -1.0", 0x80000000},
        {"mul.rz.f32 r0, 0f7F000000, 4.0", 0x7F7FFFFF},
        {"mul.ftz.f32 r0, 0f80800000, 0.5", 0x80000000},
        {"add.sat.f32 r0, 0f7FC00000, 1.0", 0},
        {"add.f32 r0, 0f7F800000, 0fFF800000", 0x7FFFFFFF},
        {"fma.rn.f32 r0, 0f3F800800, 0f3F800800, 0f00800000", 0x3F801001},
        {"fma.rn.ftz.f32 r0, 0f3F800800, 0f3F800800, 0f00800000", 0x3F801001},
        {"mov.b16 h1, 0x3E00; sub.rn.f32.f16 r0, h1, 0.25", 0x3FA00000},
        {"mov.b16 h1, 0x3F80; add.rp.f32.bf16 r0, h1, 0f00800000", 0x3F800001},
        {"mov.b16 h1, 0x3C01; fma.rn.f32.f16 r0, h1, h1, -1.0", 0x3B001000},
        {"max.f32 r0, 1.0, 0f7FC00000, 2.0", 0x40000000},
        {"min.NaN.f32 r0, 1.0, 2.0, 0f7FC00000", 0x7FFFFFFF},
        {"div.rz.f32 r0, 1.0, 3.0", 0x3EAAAAAA},
        {"div.full.f32 r0, 1.0, 3.0", 0x3EAAAAAB},
        {"div.approx.f32 r0, 0f7F000000, 0f7F000000", 0},
        {"sqrt.rp.f32 r0, 2.0", 0x3FB504F4},
        {"ex2.approx.f32 r0, -1.3e+2", 0x00080000},
        {"ex2.approx.ftz.f32 r0, -130.0", 0},
        {"min.f32 r0, 0f7FC00000, 2.0", 0x40000000},
        {"min.NaN.f32 r0, 0f7FC00000, 2.0", 0x7FFFFFFF},
        {"min.f32 r0, 0.0, -0.0", 0x80000000},
        {"min.xorsign.abs.f32 r0, -8.0, 2.0", 0xC0000000},
        {"copysign.f32 r0, -1.0, 2.0", 0xC0000000},
        {"fma.rn.f32x2 d0, 0x400000003F800000, 0x4040000000000000, 0x3F80000000000000; mov.b64 {_, r0}, d0",
         0x40E00000},
        {"add.rp.f32x2 d0, 0x3F800000, 1; mov.b64 {r0, _}, d0", 0x3F800001},
        {"sub.f16x2 r0, 0x40003C00, 0x3C004000", 0x3C00BC00},
        {"neg.bf16x2 r0, 0x3F80BF80", 0xBF803F80},
        {"fma.rn.relu.f16x2 r0, 0x3C00BC00, 0x40004000, 0", 0x40000000},
    };
    static const Example HALVES[] = {
        {"fma.rn.bf16 h0, 0x3F88, 0x3F88, 0x0080", 0x3F91},
        {"add.f16 h0, 0x7BFF, 0x7BFF", 0x7C00},
        {"mul.f16 h0, 0x0001, 0x4000", 0x0002},
    };
    static const Example WIDE[] = {
        {"div.rp.f64 d0, 1.0, 3.0", 0x3FD5555555555556},
        {"rcp.approx.ftz.f64 d0, 3.0", 0x3FD5555500000000},
        {"fma.rm.f64 d0, 1.0, 1.0, -1e-300", 0x3FEFFFFFFFFFFFFF},
    };
    CHECK_32(WORDS);
    CHECK_16(HALVES);
    CHECK_64(WIDE);
}

static void conversions(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"cvt.rni.s32.f32 r0, 2.5", 2},
        {"cvt.rmi.s32.f32 r0, -0.5", 0xFFFFFFFF},
        {"cvt.rzi.s32.f32 r0, 1e20", 0x7FFFFFFF},
        {"cvt.rzi.u32.f32 r0, -3.0", 0},
        {"cvt.rzi.s32.f32 r0, 0f7FC00000", 0},
        {"cvt.rzi.s8.f32 r0, -300.0", 0xFFFFFF80},
        {"cvt.rpi.f32.f32 r0, -0.5", 0x80000000},
        {"cvt.rz.f32.u32 r0, -1", 0x4F7FFFFF},
        {"cvt.rn.f32.s64 r0, 0x4000004000000001", 0x5E800001},
        {"cvt.sat.u8.s32 r0, -5", 0},
        {"cvt.sat.s16.u32 r0, -5", 0x7FFF},
        {"cvt.sat.f32.f32 r0, 1.5", 0x3F800000},
        {"cvt.rna.tf32.f32 r0, 0f3F801000", 0x3F802000},
        {"cvt.rn.tf32.f32 r0, 0f3F801000", 0x3F800000},
        {"cvt.rn.f16x2.f32 r0, 1.0, -2.0", 0x3C00C000},
        {"cvt.rn.relu.bf16x2.f32 r0, 1.0, -2.0", 0x3F800000},
        {"cvt.rn.f16x2.e4m3x2 r0, 0x7E01", 0x5F001800},
        {"cvt.rn.f16x2.e5m2x2 r0, 0xFC3C", 0xFC003C00},
        {"cvt.f32.f16 r0, 0x8001", 0xB3800000},
        {"cvt.pack.sat.u8.s32.b32 r0, 300, -1, 0xABCD", 0xABCDFF00},
    };
    static const Example HALVES[] = {
        {"cvt.rn.satfinite.e4m3x2.f32 h0, 1e9, -1.0", 0x7EB8},
        {"cvt.rn.satfinite.e5m2x2.f16x2 h0, 0x7C007E00", 0x7B7F},
        {"cvt.rz.f16.f32 h0, 1e9", 0x7BFF},
        {"cvt.rn.satfinite.f16.f32 h0, -1e9", 0xFBFF},
        {"cvt.rn.f16.f64 h0, 0d3FF0020000000001", 0x3C01},
    };
    CHECK_32(WORDS);
    CHECK_16(HALVES);
}

static void comparisons(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"set.lt.u32.s32 r0, -1, 0", 0xFFFFFFFF},
        {"set.lo.u32.u32 r0, -1, 0", 0},
        {"set.ne.f32.f32 r0, 0f7FC00000, 1.0", 0},
        {"set.neu.f32.f32 r0, 0f7FC00000, 1.0", 0x3F800000},
        {"set.gt.f16x2.f16x2 r0, 0x40000000, 0x3C003C00", 0x3C000000},
        {"setp.gt.and.s32 p0|p1, 1, 2, !leader; selp.u32 r1, 1, 0, p0; selp.u32 r0, 2, r1, p1", 2},
        {"setp.eq.ftz.f32 p0, 0f00000001, 0.0; selp.u32 r0, 1, 0, p0", 1},
        {"testp.subnormal.f32 p0, 0f80000001; selp.u32 r0, 1, 0, p0", 1},
        {"slct.u32.f32 r0, 1, 2, -0.0", 1},
        {"mov.pred p0, -1; not.pred p0, p0; mov.u32 r0, 3; @p0 mov.u32 r0, 4", 3},
    };
    CHECK_32(WORDS);
}

static void exchanges(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"shfl.sync.bfly.b32 r0, t, 3, 31, -1", 6},
        {"shfl.sync.up.b32 r0, t, 6, 0, -1", 5},
        {"shfl.sync.down.b32 r1|p0, t, 3, 0x1807, -1; selp.u32 r0, 99, r1, p0", 5},
        {"shfl.sync.idx.b32 r0, t, 6, 0x1C03, -1", 6},
        {"vote.sync.ballot.b32 r0, !leader, -1", 0xFFFFFFFE},
        {"vote.sync.uni.pred p0, leader, -1; selp.u32 r0, 1, 0, p0", 0},
        {"redux.sync.add.u32 r0, t, -1", 496},
        {"cvt.rn.f32.u32 r1, t; sub.f32 r1, r1, 30.0; redux.sync.max.f32 r0, r1, -1", 0x3F800000},
        {"cvt.rn.f32.u32 r1, t; sub.f32 r1, r1, 30.0; redux.sync.max.abs.f32 r0, r1, -1", 0x41F00000},
        {"selp.b32 r1, 0x7FC00000, 0x40000000, leader; redux.sync.min.f32 r0, r1, -1", 0x40000000},
        {"selp.b32 r1, 0x7FC00000, 0x40000000, leader; redux.sync.min.NaN.f32 r0, r1, -1", 0x7FFFFFFF},
        {"sub.s32 r1, t, 9; redux.sync.min.s32 r0, r1, -1", (uint32_t)-9},
        {"and.b32 r1, t, 3; match.any.sync.b32 r0, r1, -1", 0x22222222},
        {"elect.sync _|p0, -1; vote.sync.ballot.b32 r0, p0, -1", 1},
        {"@!leader activemask.b32 r0", 0xFFFFFFFE},
        {"mov.u32 r0, %lanemask_le", 63},
        {"bar.red.popc.u32 r0, 0, !leader", 31},
        {"shl.b32 r1, t, 16; movmatrix.sync.aligned.m8n8.trans.b16 r0, r1", 0x000C0008},
    };
    CHECK_32(WORDS);
}

static void memory(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"st.shared.u8 [slot], 0x80; ld.shared.s8 r0, [slot]", 0xFFFFFF80},
        {"ld.shared.u32 r0, [slot]", 0xFFFFFFFF},
        {"st.shared.u32 [slot], t; cvta.shared.u64 d0, smem; ld.u32 r0, [d0+8]", 2},
        {".local .align 8 .b8 stack[16]; st.local.v2.u32 [stack+8], {t, 1}; cvta.local.u64 d0, stack; "
         "ld.u32 r0, [d0+8]",
         5},
        {"createpolicy.fractional.L2::evict_last.b64 d0, 1.0; st.global.L2::cache_hint.u32 [mine+64], 7, d0; "
         "ld.global.nc.L1::evict_first.L2::128B.u32 r0, [data+64]",
         7},
        {"atom.global.gpu.acq_rel.add.u32 r0, [data+64], 2", 10},
        {"atom.inc.u32 r0, [data+64], 3", 1},
        {"add.u32 r1, t, 1; atom.cas.b32 r0, [data+64], t, r1", 5},
        {"red.add.noftz.f16x2 [data+64], 0x3C004000; ld.u32 r0, [data+64]", 0x50005400},
        {"red.global.add.v2.f32 [data+64], {1.0, 2.0}; ld.u32 r0, [data+68]", 0x42800000},
        {"red.global.add.f32 [data+64], 0f00000001; ld.u32 r0, [data+64]", 0},
        {"st.u32 [mine+64], -1; add.u64 d0, mine, 64; cp.async.ca.shared.global [slot], [d0], 4, 3; cp.async.wait_all; "
         "ld.shared.u32 r0, [slot]",
         0x00FFFFFF},
        {"cp.async.ca.shared.global [slot], [0], 4, first; cp.async.wait_all; ld.shared.u32 r0, [slot]", 0},
    };
    CHECK_32(WORDS);
}

// Lane 5 holds D[1][2]. A and B are chosen so that every lane has the same registers.
static void tensor_cores(void **state) {
    (void)state;
    static const Example WORDS[] = {
        {"mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {r0, r1, r2, r3}, {0xFF, 0, 0x0200, 0}, {0xFF, 0x0300}, "
         "{t, 0, 0, 0}",
         (uint32_t)(5 + 4 * (-255 + 6))},
        {"mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32 {r0, r1, r2, r3}, {0x40, 0, 0, 0}, {0x3C, 0}, "
         "{1.0, 0.0, 0.0, 0.0}",
         0x41100000},
        {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r0, r1}, {0x3C003C00, 0}, {0x3C003C00}, {0x3C000000, 0}",
         0x48804800},
    };
    static const Example WIDE[] = {
        {"cvt.rn.f64.u32 d2, t; mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0, d1}, {d2}, {d2}, {0.0, 0.0}; "
         "cvt.rzi.u64.f64 d0, d0",
         4 * 8 + 5 * 9 + 6 * 10 + 7 * 11},
    };
    CHECK_32(WORDS);
    CHECK_64(WIDE);
}

static void the_hosts_rounding_mode_is_neither_used_nor_changed(void **state) {
    (void)state;
    static const Example WORDS[] = {{"add.f32 r0, 0f3F800000, 0f00000001", 0x3F800000}};
    fesetround(FE_UPWARD);
    CHECK_32(WORDS);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers),
        cmocka_unit_test(bits),
        cmocka_unit_test(floats),
        cmocka_unit_test(conversions),
        cmocka_unit_test(comparisons),
        cmocka_unit_test(exchanges),
        cmocka_unit_test(memory),
        cmocka_unit_test(tensor_cores),
        cmocka_unit_test(the_hosts_rounding_mode_is_neither_used_nor_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
