// The tensor cores of sm_100a and sm_120a. bench/simulator_on_triton.py holds the common forms against Triton's code.
#include "test/unit/sim_harness.h"

// The kernel copies the words before RESULTS to shared memory: A, B and the scales, as planes of 16 bytes a row.
enum { A_PLANE = 2048, B_START = 4096, B_PLANE = 256, SCALES_START = 4608, RESULTS = 1536, ROWS = 128, COLUMNS = 4 };

// D starts as the row's number. r0 is its address, and r1 that of the warp's lanes. Columns from 32 are free.
static const char PRODUCT[] =
    "mov.u32 r2, 0; copy: cvt.u64.u32 d2, r2; add.u64 d2, d2, mine; ld.b32 r3, [d2]; add.u32 r4, slot, r2;"
    "st.shared.b32 [r4], r3; add.u32 r2, r2, 512; setp.lt.u32 p0, r2, 6144; @p0 bra copy; fence.proxy.async;"
    "@first tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem+8008], 64;"
    "@leader mbarrier.init.shared.b64 [smem+8000], 1; bar.sync 0;"
    "ld.shared.b32 r0, [smem+8008]; mad.lo.u32 r1, warp, 0x200000, r0; mov.u64 d2, smem; shr.u64 d2, d2, 4;"
    "add.u64 d0, d2, 0x400800800000; add.u64 d1, d2, 0x400800100100; add.u64 d2, d2, 0x400800000120;"
    "cvt.rn.f32.u32 r2, t; tcgen05.st.sync.aligned.32x32b.x8.b32 [r1], {r2, r2, r2, r2, r2, r2, r2, r2};"
    "tcgen05.wait::st.sync.aligned; tcgen05.fence::before_thread_sync; bar.sync 1; tcgen05.fence::after_thread_sync;"
    "@leader tcgen05.mma.cta_group::1.kind::f16 [r0], d0, d1, 0x08020010, 1;"
    "@leader tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [smem+8000];"
    "poll: mbarrier.try_wait.parity.shared.b64 p0, [smem+8000], 0; @!p0 bra poll;"
    "tcgen05.fence::after_thread_sync; tcgen05.ld.sync.aligned.32x32b.x4.b32 {r4, r5, r6, r7}, [r1];"
    "tcgen05.wait::ld.sync.aligned; mad.wide.u32 d3, t, 16, data; st.v4.b32 [d3+6144], {r4, r5, r6, r7};"
    "st.shared.b32 [slot], t; bar.sync 2; @first tcgen05.dealloc.cta_group::1.sync.aligned.b32 r0, 64;";
static const char MMA[] = "@leader tcgen05.mma.cta_group::1.kind::f16 [r0], d0, d1, 0x08020010, 1;";

typedef struct Edited {
    Trial trial;
    char body[4096];
} Edited;

static void edit_product(Edited *edited, const char *old, const char *replacement) {
    const char *at = strstr(PRODUCT, old);
    assert_non_null(at);
    snprintf(edited->body, sizeof edited->body, "%.*s%s%s", (int)(at - PRODUCT), PRODUCT, replacement,
             at + strlen(old));
    edited->trial = (Trial){.body = edited->body, .threads = ROWS};
}

// Four codes of a type, and what the ISA says that they mean.
typedef struct Format {
    int bits, chunk_elements;
    uint32_t codes[4];
    float values[4];
} Format;

static const Format FP16 = {16, 8, {0x3C00, 0xC000, 0x3800, 0x4200}, {1, -2, 0.5f, 3}},
                    E4M3 = {8, 16, {0x38, 0xC0, 0x30, 0x44}, {1, -2, 0.5f, 3}},
                    E3M2 = {6, 16, {0x01, 0x1F, 0x2C, 0x0E}, {0.0625f, 28, -1, 1.5f}},
                    E2M3 = {6, 16, {0x01, 0x1F, 0x28, 0x11}, {0.125f, 7.5f, -1, 2.25f}},
                    PADDED_E2M1 = {4, 16, {0x1, 0x7, 0xA, 0x5}, {0.5f, 6, -1, 3}},
                    E2M1 = {4, 32, {0x1, 0x7, 0xA, 0x5}, {0.5f, 6, -1, 3}};

static int choice_at(int line, int k) {
    return (line * 7 + k * k / 3 + line * k / 5) % 4;
}

static void put_bits(Trial *trial, int first, int count, uint32_t code) {
    for (int bit = 0; bit < count; bit++)
        trial->words[(first + bit) / 32] |= (code >> bit & 1) << (first + bit) % 32;
}

static void put_operand(Trial *trial, const Format *format, int start, int plane, int lines) {
    for (int line = 0; line < lines; line++) {
        for (int k = 0; k < 2 * format->chunk_elements; k++) {
            int chunk = start + k / format->chunk_elements * plane + 16 * line;
            put_bits(trial, 8 * chunk + k % format->chunk_elements * format->bits, format->bits,
                     format->codes[choice_at(start + line, k)]);
        }
    }
}

static int scale_exponent(int line, int byte) {
    return (line + line / 32 + 2 * byte) % 3;
}

typedef struct Form {
    const char *code;
    const Format *a, *b;
    int sign, scale_count, a_byte, b_byte;
} Form;

static float expected_sum(const Form *form, int m, int n) {
    float sum = 0;
    for (int k = 0, depth = 2 * form->a->chunk_elements; k < depth; k++) {
        int s = k * form->scale_count / depth;
        int shift = form->scale_count ? scale_exponent(m, form->a_byte + s) + scale_exponent(n, form->b_byte + s) : 0;
        sum += form->a->values[choice_at(m, k)] * form->b->values[choice_at(B_START + n, k)] * (float)(1 << shift);
    }
    return (float)m + (float)form->sign * sum;
}

static float float_at(const Trial *trial, int word) {
    float value = 0;
    memcpy(&value, &trial->words[word], sizeof value);
    return value;
}

#define COPY_SCALES "@leader tcgen05.cp.cta_group::1.32x128b.warpx4 [r0+32], d2; @leader tcgen05.mma.cta_group::1."

static void products_in_tensor_memory(void **state) {
    (void)state;
    static const Form FORMS[] = {
        {MMA, &FP16, &FP16, 1, 0, 0, 0},
        {"@leader tcgen05.cp.cta_group::1.128x256b [r0+32], d0;"
         "@leader tcgen05.mma.cta_group::1.kind::f16 [r0], [r0+32], d1, 0x08020010, 1;"
         "@leader tcgen05.mma.cta_group::1.kind::f16 [r0], d0, d1, 0x08020010, 1;",
         &FP16, &FP16, 2, 0, 0, 0},
        {"@leader tcgen05.mma.cta_group::1.kind::f8f6f4 [r0], d0, d1, 0x08022C10, 1;", &E4M3, &E2M3, -1, 0, 0, 0},
        {COPY_SCALES "kind::mxf8f6f4.block_scale [r0], d0, d1, 0x688212A0, [r0+32], [r0+32], 1;", &PADDED_E2M1, &E3M2,
         1, 1, 3, 2},
        {COPY_SCALES "kind::mxf4.block_scale.block32 [r0], d0, d1, 0x48820480, [r0+32], [r0+32], 1;", &E2M1, &E2M1, 1,
         2, 2, 0},
    };
    for (const Form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++) {
        Edited edited;
        edit_product(&edited, MMA, form->code);
        Trial *trial = &edited.trial;
        put_operand(trial, form->a, 0, A_PLANE, ROWS);
        put_operand(trial, form->b, B_START, B_PLANE, 8);
        for (int line = 0; line < ROWS; line++)
            for (int byte = 0; byte < 4; byte++)
                put_bits(trial, 8 * (SCALES_START + line % 32 * 16 + line / 32 * 4 + byte), 8,
                         127 + (uint32_t)scale_exponent(line, byte));
        expect_success(trial);
        for (int i = 0; i < ROWS * COLUMNS; i++)
            if (float_at(trial, RESULTS + i) != expected_sum(form, i / COLUMNS, i % COLUMNS))
                fail_msg("element %d is %g after %s", i, float_at(trial, RESULTS + i), form->code);
    }
}

static void signed_times_unsigned_bytes(void **state) {
    (void)state;
    Edited edited;
    edit_product(&edited, MMA, "@leader tcgen05.mma.cta_group::1.kind::i8 [r0], d0, d1, 0x080200A0, 0;");
    memset(edited.trial.words, 0xFE, RESULTS * sizeof(uint32_t));
    expect_success(&edited.trial);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_int_equal((int32_t)edited.trial.words[RESULTS + i], 32 * -2 * 254);
}

static void planted_faults(void **state) {
    (void)state;
    static const struct {
        const char *old, *replacement, *message;
    } FAULTS[] = {
        {"fence.proxy.async;", "", "by tcgen05 after an ordinary store, with no fence.proxy.async"},
        {"tcgen05.wait::st.sync.aligned;", "", "with no tcgen05.wait::st between"},
        {"tcgen05.fence::before_thread_sync;", "", "with no tcgen05.fence::before_thread_sync between"},
        {"bar.sync 1; tcgen05.fence::after_thread_sync;", "bar.sync 1;", "with no tcgen05.fence::after_thread_sync"},
        {"bar.sync 1;", "", "race in tensor memory"},
        {"@leader tcgen05.commit", "bra poll; tcgen05.commit", "deadlock"},
        {"@leader tcgen05.commit", "setp.eq.u32 p1, t, 1; @p1 tcgen05.commit", "with no tcgen05.commit and wait"},
        {"poll: mbarrier.try_wait.parity.shared.b64 p0, [smem+8000], 0; @!p0 bra poll;", "bar.sync 3;",
         "tcgen05.ld reaches lane"},
        {"poll: ", "bar.sync 3; st.shared.b32 [slot], t; poll: ", "is written after warp 0's tcgen05.mma"},
        {"tcgen05.fence::after_thread_sync; tcgen05.ld", "tcgen05.ld", "with no tcgen05.fence::after_thread_sync"},
        {"tcgen05.wait::ld.sync.aligned;", "", "with no tcgen05.wait::ld between"},
        {"bar.sync 2;", "", "tensor memory"},
        {"@first tcgen05.dealloc.cta_group::1.sync.aligned.b32 r0, 64;", "", "no tcgen05.dealloc for 64 columns"},
        {"b32 r0, 64;", "b32 r0, 32;", "which no tcgen05.alloc gave"},
        {"[smem+8008], 64;", "[smem+8008], 48;", "a power of two from 32 to 512 columns, not 48"},
        {"@first tcgen05.alloc", "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; @first tcgen05.alloc",
         "comes after tcgen05.relinquish_alloc_permit"},
        {"mad.lo.u32 r1, warp, 0x200000, r0;", "mov.u32 r1, r0;", "of tensor memory, but moves 32 from lane 0"},
        {"[r0], d0", "[0], d0", "column 0 of tensor memory is not allocated"},
        {"[r0], d0", "[r0+0x100000], d0", "128 rows cannot start at lane 16"},
        {"0x08020010, 1;", "0x08020010, 1; @leader tcgen05.mma.cta_group::1.kind::f16 [r0], d0, d1, 0x08040010, 1;",
         "tcgen05.mma reaches lane 0 of column 448 after warp 0's tcgen05.mma"},
        {"0x400800800000", "0x000800800000", "wrong value in its fixed bit 46"},
        {"0x08020010", "0x08020050", "has bit 6 set"},
        {"0x08020010", "0x08020110", "gives types that its kind does not have"},
        {"0x08020010", "0x0C020010", "gives a shape of 192 by 8"},
        {"mma.cta_group::1", "mma.cta_group::2", "is not supported in this form"},
    };
    for (int i = 0; i < COUNT_OF(FAULTS); i++) {
        Edited edited;
        edit_product(&edited, FAULTS[i].old, FAULTS[i].replacement);
        expect_fault(&edited.trial, FAULTS[i].message);
    }
}

static void a_relaxed_wait_is_enough_with_the_fence(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        Edited edited;
        edit_product(&edited, "try_wait.parity", "try_wait.parity.relaxed.cta");
        edited.trial.seed = seed;
        expect_success(&edited.trial);
    }
}

// Each cell holds 0x100 × its lane + its column. The values are those of thread 21.
static void shapes_of_loads(void **state) {
    (void)state;
    static const struct {
        const char *load;
        uint32_t expected[4];
    } SHAPES[] = {
        {"32x32b.x4.b32 {r4, r5, r6, r7}, [r0+1]", {0x1501, 0x1502, 0x1503, 0x1504}},
        {"16x32bx2.x4.b32 {r4, r5, r6, r7}, [r0+0x100000], 4", {0x1504, 0x1505, 0x1506, 0x1507}},
        {"16x64b.x4.b32 {r4, r5, r6, r7}, [r0]", {0x0D00, 0x0D02, 0x0D04, 0x0D06}},
        {"16x128b.x2.b32 {r4, r5, r6, r7}, [r0]", {0x0501, 0x0D01, 0x0505, 0x0D05}},
        {"16x256b.x1.b32 {r4, r5, r6, r7}, [r0]", {0x0502, 0x0503, 0x0D02, 0x0D03}},
        {"32x32b.x4.pack::16b.b32 {r4, r5, r6, r7}, [r0]", {0x15011500, 0x15031502, 0x15051504, 0x15071506}},
    };
    for (int i = 0; i < COUNT_OF(SHAPES); i++) {
        char body[1024];
        snprintf(body, sizeof body,
                 "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem], 32; ld.shared.b32 r0, [smem];"
                 "mad.lo.u32 r4, t, 0x1000100, 0x10000; add.u32 r5, r4, 0x20002; add.u32 r6, r5, 0x20002;"
                 "add.u32 r7, r6, 0x20002; tcgen05.st.sync.aligned.32x32b.x4.unpack::16b.b32 [r0], {r4, r5, r6, r7};"
                 "tcgen05.wait::st.sync.aligned; tcgen05.ld.sync.aligned.%s; tcgen05.wait::ld.sync.aligned;"
                 "setp.eq.u32 p0, t, 21; @p0 st.v4.b32 [data], {r4, r5, r6, r7};"
                 "tcgen05.dealloc.cta_group::1.sync.aligned.b32 r0, 32;",
                 SHAPES[i].load);
        Trial trial = {.body = body};
        expect_success(&trial);
        assert_memory_equal(trial.words, SHAPES[i].expected, sizeof SHAPES[i].expected);
    }
}

// Every element of A is r1's and of B r2's. Byte b of thread t's scales in r3 is 2 to the power of t % 4 + 4b.
// The value is at row 8 and column 0, whose scales the second thread of a pair holds.
static void scaled_products_in_registers(void **state) {
    (void)state;
    static const struct {
        const char *form, *scales;
        uint32_t a, b;
        float expected;
    } FORMS[] = {
        {"m16n8k32.kind::f8f6f4.f32.e2m1.e3m2.f32", "", 0x34343434, 0x1F1F1F1F, 32 * -3 * 28},
        {"m16n8k32.kind::mxf8f6f4.block_scale.f32.e2m3.e4m3.f32.ue8m0", ", r3, {1, 1}, r3, {2, 2}", 0x01010101,
         0x40404040, 32 * 0.125f * 2 * 0x1p7f * 0x1p10f},
        {"m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", ", r3, {2, 0}, r3, {0, 0}", 0x21212121, 0x27272727,
         16 * (0.5f * 6 + 1) * (0x1p9f + 0x1p13f * 0x1p4f)},
        {"m16n8k64.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3",
         ", 0x38404430, {0, 0}, 0x38383840, {0, 0}", 0x22222222, 0x22222222, 16 * (0.5f * 2 + 3 + 2 + 1)},
    };
    for (int i = 0; i < COUNT_OF(FORMS); i++) {
        char body[512];
        snprintf(body, sizeof body,
                 "mov.b32 r1, %u; mov.b32 r2, %u; and.b32 r3, t, 3; mad.lo.u32 r3, r3, 0x01010101, 0x8B87837F;"
                 "mma.sync.aligned.row.col.%s {r4, r5, r6, r7}, {r1, r1, r1, r1}, {r2, r2}, {0, 0, 0, 0}%s;"
                 "st.b32 [mine], r6;",
                 FORMS[i].a, FORMS[i].b, FORMS[i].form, FORMS[i].scales);
        Trial trial = {.body = body};
        expect_success(&trial);
        if (float_at(&trial, 0) != FORMS[i].expected)
            fail_msg("%s gave %g", FORMS[i].form, float_at(&trial, 0));
    }
    expect_fault(&(Trial){.body = "mma.sync.aligned.row.col.m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"
                                  "{r4, r5, r6, r7}, {t, t, t, t}, {t, t}, {0, 0, 0, 0}, t, {1, 0}, t, {0, 0};"},
                 "cannot select its scales with {1, 0}");
    expect_fault(&(Trial){.body = "add.e2m1 r0, t, t;"}, "'add.e2m1' is not supported");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_in_tensor_memory),
        cmocka_unit_test(signed_times_unsigned_bytes),
        cmocka_unit_test(planted_faults),
        cmocka_unit_test(a_relaxed_wait_is_enough_with_the_fence),
        cmocka_unit_test(shapes_of_loads),
        cmocka_unit_test(scaled_products_in_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
