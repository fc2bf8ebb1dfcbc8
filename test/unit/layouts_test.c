// The algebra of layouts, and encodings against formulas that use no matrices.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "layouts/draw.h"
#include "layouts/span.h"
#include "test/unit/random_layouts.h"

enum { TRIALS = 1000 };

static uint32_t held(const Layout *layout, int thread, uint32_t r) {
    return layout_apply(layout, r | (uint32_t)thread << layout->register_bits);
}

static bool holds(const Layout *layout, int thread, uint32_t element) {
    return held(layout, thread, gather_bits(element, layout_register_mask(layout))) == element;
}

static void assert_normal(const Layout *layout, const Shape *shape) {
    Encoding encoding = encoding_linear(layout);
    assert_null(encoding_check(&encoding, shape, layout->warp_bits));
}

static void spans_solve_for_what_they_contain(void **state) {
    (void)state;
    Random random = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        uint32_t columns[6];
        for (int i = 0; i < COUNT_OF(columns); i++)
            columns[i] = (uint32_t)random_below(&random, 64);
        uint64_t reached = 0;
        for (uint32_t selection = 0; selection < 64; selection++)
            reached |= UINT64_C(1) << combine_columns(columns, selection);
        Span span = span_of(columns, COUNT_OF(columns));
        assert_int_equal(1 << span.rank, count_bits(reached));
        for (uint32_t vector = 0; vector < 64; vector++)
            if (reached >> vector & 1)
                assert_int_equal(combine_columns(columns, span_solve(&span, vector)), vector);
    }
}

static void shared_layouts_invert(void **state) {
    (void)state;
    Random random = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        Shape shape = random_shape(&random, 1 + trial % 4, trial % (MAX_TILE_BITS + 1));
        Encoding encoding = random_shared_encoding(&random, &shape, 1 << random_below(&random, 4));
        Layout shared = encoding_layout(&encoding, &shape), inverse = layout_invert(&shared);
        assert_normal(&shared, &shape);
        uint32_t offset = (uint32_t)random_below(&random, shape_elements(&shape));
        assert_int_equal(layout_apply(&inverse, layout_apply(&shared, offset)), offset);
    }
}

static uint32_t permuted_index(uint32_t element, const Shape *shape, const uint8_t *order) {
    uint32_t index = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        index = index << shape->bits[order[axis]] | gather_bits(element, shape_axis_mask(shape, order[axis]));
    return index;
}

static void relabelling_leaves_elements_in_their_threads(void **state) {
    (void)state;
    Random random = {3};
    for (int trial = 0; trial < TRIALS; trial++) {
        Shape shape = random_shape(&random, 2 + trial % 10, trial % MAX_TILE_BITS);
        int warp_bits = random_below(&random, MAX_WARP_BITS + 1), axis = random_below(&random, shape.rank);
        Layout layout = random_layout(&random, &shape, warp_bits);
        assert_normal(&layout, &shape);
        int thread = random_below(&random, WARP_SIZE << warp_bits);
        uint32_t element = held(&layout, thread, (uint32_t)random_below(&random, layout_registers(&layout)));
        for (int bit = 0; bit < LANE_BITS + warp_bits; bit++)
            assert_int_equal(holds(&layout, thread ^ 1 << bit, element), layout_copy_mask(&layout) >> bit & 1);

        uint8_t order[MAX_RANK];
        random_order(&random, order, shape.rank);
        Shape permuted_shape = shape_permuted(&shape, order), reduced_shape = shape_without_axis(&shape, axis);
        Layout permuted = layout_permute(&layout, &shape, order), joined = layout_join(&layout);
        Layout reduced = layout_drop_bits(&layout, shape_axis_mask(&shape, axis)), split = layout_drop_bits(&joined, 1);
        assert_normal(&permuted, &permuted_shape);
        assert_normal(&reduced, &reduced_shape);
        assert_true(holds(&permuted, thread, permuted_index(element, &shape, order)));
        assert_true(holds(&reduced, thread, gather_bits(element, ~shape_axis_mask(&shape, axis))));
        assert_true(holds(&joined, thread, 2 * element) && holds(&joined, thread, 2 * element + 1));
        assert_true(layout_equal(&split, &layout));
    }
}

static Encoding parsed(const char *text) {
    Encoding encoding;
    assert_null(encoding_parse(&text, &encoding));
    assert_string_equal(text, "");
    return encoding;
}

static Layout layout_of(const char *text, int row_bits, int column_bits) {
    Encoding encoding = parsed(text);
    return encoding_layout(&encoding, &(Shape){2, {(uint8_t)row_bits, (uint8_t)column_bits}});
}

static void blocked_boxes_tile_lanes_then_warps(void **state) {
    (void)state;
    Layout layout = layout_of("blocked<per_thread=[2, 4], lanes=[8, 4], warps=[2, 2], order=[1, 0]>", 6, 6);
    for (int row = 0; row < 64; row++)
        for (int column = 0; column < 64; column++) {
            int lane = row / 2 % 8 * 4 + column / 4 % 4, warp = row / 16 % 2 * 2 + column / 16 % 2;
            assert_true(holds(&layout, 32 * warp + lane, (uint32_t)(64 * row + column)));
        }
}

// The PTX manual's fragments for m16n8k8 in tf32, m16n8k16 in fp16 and m16n8k32 in 8 bits: `group` is the lane over
// 4, `member` the remainder, and each word holds `packed` elements.
static void fragments_follow_the_ptx_manual(void **state) {
    (void)state;
    Encoding mma = parsed("mma<warps=[1, 1]>");
    Layout accumulator = encoding_layout(&mma, &(Shape){2, {4, 3}});
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        int group = lane / 4, member = lane % 4;
        for (int i = 0; i < 4; i++)
            assert_int_equal(held(&accumulator, lane, (uint32_t)i), (group + i / 2 * 8) * 8 + member * 2 + i % 2);
        for (int packed = 1; packed <= 4; packed *= 2) {
            uint8_t k_bits = (uint8_t)lowest_bit(8U * (unsigned)packed);
            Encoding a = encoding_operand(&mma, false, 4 / packed), b = encoding_operand(&mma, true, 4 / packed);
            Layout left = encoding_layout(&a, &(Shape){2, {4, k_bits}});
            Layout right = encoding_layout(&b, &(Shape){2, {k_bits, 3}});
            for (int i = 0; i < 4 * packed; i++) {
                int word = i / packed, k = member * packed + i % packed + word / 2 * 4 * packed;
                assert_true(holds(&left, lane, (uint32_t)((group + word % 2 * 8) * 8 * packed + k)));
                assert_true(holds(&right, lane, (uint32_t)(k * 8 + group)));
            }
        }
    }
}

static void warps_hold_the_operands_of_their_accumulators(void **state) {
    (void)state;
    Layout wgmma = layout_of("wgmma<warps=[8, 1]>", 8, 6), boxes = layout_of("mma<warps=[2, 4]>", 7, 7);
    Layout left = layout_of("mma<warps=[2, 4], operand=left, element_bytes=2>", 7, 5);
    Layout right = layout_of("mma<warps=[2, 4], operand=right, element_bytes=2>", 5, 7);
    for (int warp = 0; warp < 8; warp++) {
        int row = warp % 2 * 64, column = warp / 2 * 32;
        assert_int_equal(held(&wgmma, 32 * warp, 0), 16 * warp * 64);
        assert_int_equal(held(&boxes, 32 * warp, 0), row * 128 + column);
        assert_int_equal(held(&left, 32 * warp, 0), row * 32);
        assert_int_equal(held(&right, 32 * warp, 0), column);
    }
    Layout small = layout_of("mma<warps=[2, 4]>", 4, 4);
    assert_int_equal(layout_copy_mask(&small), 32 | 128);
}

static void swizzles_are_those_of_wgmma(void **state) {
    (void)state;
    for (int trial = 0; trial < 4 * 4 * 2; trial++) {
        int element_bytes = 1 << trial % 4, width = 16 << trial / 4 % 4, axis = trial / 16;
        const Shape shape = {2, {7, 7}};
        Encoding encoding = encoding_shared(&shape, axis, element_bytes);
        assert_int_equal(encoding.shared.swizzle_bytes, 128);
        encoding.shared.swizzle_bytes = (uint8_t)width;
        Layout layout = encoding_layout(&encoding, &shape);
        for (int element = 0; element < 128 * 128; element++) {
            int row = axis ? element / 128 : element % 128,
                byte = (axis ? element % 128 : element / 128) * element_bytes;
            int plain = (byte / width * 128 + row) * width + byte % width;
            int address = plain ^ plain / 128 % (width / 16) * 16;
            assert_int_equal(layout_apply(&layout, (uint32_t)(address / element_bytes)), element);
        }
    }
}

typedef struct Reading {
    uint32_t rows, row_step, columns;
} Reading;

// The banks that a reading from the corner of a skewed buffer touches.
static uint32_t banks_read(Shape shape, int element_bytes, Reading reading) {
    Encoding encoding = encoding_shared(&shape, 1, element_bytes);
    encoding.shared.is_skewed = true;
    Layout layout = encoding_layout(&encoding, &shape);
    uint32_t banks = 0, columns = (uint32_t)shape_extent(&shape, 1);
    for (uint32_t offset = 0; offset < 1U << shape_bits(&shape); offset++) {
        uint32_t element = layout_apply(&layout, offset), row = element / columns;
        if (row % reading.row_step == 0 && row / reading.row_step < reading.rows && element % columns < reading.columns)
            banks |= 1U << offset * (uint32_t)element_bytes / 4 % 32;
    }
    return banks;
}

// Eight rows of 16 bytes for ldmatrix, and four rows of 32 for a 32-bit operand that is read across K.
static void a_skewed_swizzle_serves_both_ways_of_reading(void **state) {
    (void)state;
    for (uint8_t column_bits = 3; column_bits <= 6; column_bits++) {
        const Shape shape = {2, {4, column_bits}};
        assert_int_equal(banks_read(shape, 4, (Reading){8, 1, 4}), UINT32_MAX);
        assert_int_equal(banks_read(shape, 4, (Reading){4, 1, 8}), UINT32_MAX);
    }
}

static void a_skewed_swizzle_spreads_every_fourth_row_of_bytes(void **state) {
    (void)state;
    for (uint8_t column_bits = 4; column_bits <= 8; column_bits++) {
        const Shape shape = {2, {5, column_bits}};
        assert_int_equal(banks_read(shape, 1, (Reading){8, 1, 16}), UINT32_MAX);
        assert_int_equal(count_bits(banks_read(shape, 1, (Reading){4, 4, 8})), 8);
    }
}

static void assert_reads_back(const Encoding *encoding) {
    Job job = {0};
    Text text = {.job = &job};
    encoding_print(&text, encoding);
    Encoding again = parsed(text_string(&text));
    assert_memory_equal(&again, encoding, sizeof again);
    // No prefix is an encoding.
    while (text.length) {
        text.bytes[--text.length] = '\0';
        const char *cursor = text.bytes;
        assert_non_null(encoding_parse(&cursor, &again));
        assert_true(cursor <= text.bytes + text.length);
    }
    job_release(&job);
}

static void encodings_slice_print_and_parse(void **state) {
    (void)state;
    Random random = {4};
    for (int trial = 0; trial < TRIALS; trial++) {
        Shape shape = random_shape(&random, 2 + trial % 3, trial % (MAX_TILE_BITS + 1));
        int warp_bits = random_below(&random, MAX_WARP_BITS + 1), axis = random_below(&random, shape.rank);
        Encoding encoding = random_encoding(&random, &shape, warp_bits);
        Encoding shared = random_shared_encoding(&random, &shape, 2);
        assert_null(encoding_check(&encoding, &shape, warp_bits));

        Shape smaller = shape_without_axis(&shape, axis);
        Layout whole = encoding_layout(&encoding, &shape);
        Layout reduced = layout_drop_bits(&whole, shape_axis_mask(&shape, axis));
        Encoding slice = encoding_describe(&reduced, &smaller, &encoding);
        Layout described = encoding_layout(&slice, &smaller);
        assert_int_equal(slice.kind, encoding.kind);
        assert_true(layout_equal(&described, &reduced));

        assert_reads_back(&encoding);
        assert_reads_back(&slice);
        assert_reads_back(&shared);
    }
}

// For a tile of 16 by 16 on two warps.
static void faulty_encodings_are_refused_with_their_cause(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"tiled<>", "expected a layout"},
        {"blocked<per_thread=[1, 3], lanes=[4, 8], warps=[2, 1], order=[1, 0]>", "power of two"},
        {"blocked<per_thread=[1, 1], lanes=[32], warps=[2, 1], order=[1, 0]>", "for each axis"},
        {"blocked<per_thread=[1, 1], lanes=[4, 4], warps=[2, 1], order=[1, 0]>", "multiply to 32"},
        {"blocked<per_thread=[1, 1], lanes=[4, 8], warps=[2, 2], order=[1, 0]>", "number of warps"},
        {"blocked<per_thread=[1, 1], lanes=[4, 8], warps=[2, 1], order=[1, 1]>", "each axis once"},
        {"blocked<per_thread=[1], lanes=[32], warps=[2], order=[0]>", "number of axes"},
        {"blocked<per_thread=[1, 1, 1, 1, 1, 1, 1, 1, 1]", "too long"},
        {"mma<warps=[99999999999999999999, 1]>", "too large"},
        {"mma<warps=[1, 2, 1], sliced=[5]>", "slices an axis"},
        {"mma<warps=[2, 1], operand=left, element_bytes=8>", "1, 2 or 4"},
        {"wgmma<warps=[2, 1]>", "four warps"},
        {"mma<warps=[2, 1], rows=paired>", "only wgmma"},
        {"shared<contiguous_axis=2, swizzle_bytes=32, element_bytes=2>", "contiguous axis"},
        {"shared<contiguous_axis=1, swizzle_bytes=48, element_bytes=2>", "16, 32, 64 or 128"},
        {"shared<contiguous_axis=1, swizzle_bytes=32, element_bytes=0>", "1, 2, 4 or 8"},
        {"linear<offsets=[1, 2, 4, 8, 16, 32, 64]>", "one offset column"},
        {"linear<offsets=[1, 2, 4, 8, 16, 32, 64, 96]>", "two offsets"},
        {"linear<registers=[1, 2], lanes=[4, 8, 16, 32, 64], warps=[256]>", "outside the tile"},
        {"linear<registers=[1, 2], lanes=[4, 8, 16, 32, 64], warps=[129]>", "power of two"},
        {"linear<registers=[1, 2, 128], lanes=[4, 8, 16, 32, 64], warps=[64]>", "no other column"},
        {"linear<registers=[2, 1], lanes=[4, 8, 16, 32, 64], warps=[128]>", "ascending"},
        {"linear<registers=[1], lanes=[4, 8, 16, 32, 64], warps=[128]>", "register columns"},
        {"linear<registers=[1, 2, 128], lanes=[4, 8, 16, 32, 64], warps=[]>", "one warp column"},
        {"none", "no layout"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        Encoding encoding;
        const char *cursor = CASES[i][0], *fault = encoding_parse(&cursor, &encoding);
        fault = fault ? fault : encoding_check(&encoding, &(Shape){2, {4, 4}}, 1);
        if (!fault || !strstr(fault, CASES[i][1]))
            fail_msg("%s: %s", CASES[i][0], fault ? fault : "accepted");
    }
}

static void assert_drawn(const Layout *layout, const Shape *shape, const char *end) {
    Job job = {0};
    Text text = {.job = &job};
    layout_draw(&text, layout, shape, 2);
    assert_true(text.length > strlen(end));
    assert_string_equal(text.bytes + text.length - strlen(end), end);
    job_release(&job);
}

static void drawings_name_holders_and_banks(void **state) {
    (void)state;
    Layout distributed = layout_distribute(3, (uint32_t[]){2, 0, 0, 0, 4}, 0);
    assert_drawn(&distributed, &(Shape){2, {1, 2}}, "bits 0xe.\n T0:0  T0:1  T1:0  T1:1\nT16:0 T16:1 T17:0 T17:1\n");
    Layout shared = {.register_bits = 3, .columns = {2, 1, 4}};
    assert_drawn(&shared, &(Shape){3, {1, 1, 1}}, "[0, :, :]\n0:b0 2:b1\n1:b0 3:b1\n[1, :, :]\n4:b2 6:b3\n5:b2 7:b3\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_solve_for_what_they_contain),
        cmocka_unit_test(shared_layouts_invert),
        cmocka_unit_test(relabelling_leaves_elements_in_their_threads),
        cmocka_unit_test(blocked_boxes_tile_lanes_then_warps),
        cmocka_unit_test(fragments_follow_the_ptx_manual),
        cmocka_unit_test(warps_hold_the_operands_of_their_accumulators),
        cmocka_unit_test(swizzles_are_those_of_wgmma),
        cmocka_unit_test(a_skewed_swizzle_serves_both_ways_of_reading),
        cmocka_unit_test(a_skewed_swizzle_spreads_every_fourth_row_of_bytes),
        cmocka_unit_test(encodings_slice_print_and_parse),
        cmocka_unit_test(faulty_encodings_are_refused_with_their_cause),
        cmocka_unit_test(drawings_name_holders_and_banks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
