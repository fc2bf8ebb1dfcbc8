// Carries out plans on a model of registers, lanes and banks, with each element's flat index as its value.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "layouts/conversion.h"
#include "layouts/span.h"
#include "test/unit/random_layouts.h"

enum { MEMORY_ELEMENTS = 1 << CONVERSION_SCRATCH_BITS };

typedef struct Machine {
    int element_bytes;
    uint32_t memory[MEMORY_ELEMENTS];
    int conflicts;
} Machine;

// Which elements one side of a plan moves at a time.
typedef struct Transfer {
    const SharedAccess *access;
    const Layout *layout;
    bool stores;
    uint32_t part_mask, part;
} Transfer;

static uint32_t held(const Layout *layout, uint32_t thread, uint32_t r) {
    return layout_apply(layout, r | thread << layout->register_bits);
}

// The byte that a lane's i-th element comes from, by the PTX manual's account of each instruction.
static uint32_t element_address(const SharedAccess *access, const uint32_t *given, int element_bytes, int lane, int i) {
    int byte = i * element_bytes, matrix = byte / 4;
    switch (access->instruction) {
    case ACCESS_MATRIX: return given[8 * matrix + lane / 4] + (uint32_t)(lane % 4 * 4 + byte % 4);
    case ACCESS_MATRIX_TRANSPOSED:
        return given[8 * matrix + lane % 4 * 2 + byte / 2 % 2] + (uint32_t)(lane / 4 * 2 + byte % 2);
    default: return given[lane] + (uint32_t)byte;
    }
}

// Each group of lanes whose addresses cover 128 bytes should find at most one word in each bank.
static int count_conflicts(const uint32_t *given, int address_count, int bytes_each) {
    int group = min_int(WARP_SIZE, 128 / bytes_each), conflicts = 0;
    for (int lane = 0; lane < address_count; lane++)
        for (int other = lane - lane % group; other < lane; other++)
            conflicts += given[lane] / 128 != given[other] / 128 &&
                         given[lane] % 128 / max_int(4, bytes_each) == given[other] % 128 / max_int(4, bytes_each);
    return conflicts;
}

static void run_instruction(Machine *machine, const Transfer *transfer, uint32_t warp, uint32_t r) {
    const SharedAccess *access = transfer->access;
    int bytes = machine->element_bytes << access->moved_bits;
    int bytes_each = access->instruction == ACCESS_VECTOR ? bytes : 16;
    uint32_t given[WARP_SIZE];
    for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
        given[lane] = combine_columns(access->register_addresses, r) ^
                      combine_columns(access->thread_addresses, warp * WARP_SIZE + lane);
        assert_int_equal(given[lane] % (uint32_t)bytes_each, 0);
    }
    machine->conflicts += count_conflicts(given, WARP_SIZE * bytes / bytes_each, bytes_each);
    for (int lane = 0; lane < WARP_SIZE; lane++)
        for (int i = 0; i < 1 << access->moved_bits; i++) {
            uint32_t element = held(transfer->layout, warp * WARP_SIZE + (uint32_t)lane,
                                    r ^ combine_columns(access->moved, (uint32_t)i));
            if ((element & transfer->part_mask) != transfer->part)
                continue;
            uint32_t address = element_address(access, given, machine->element_bytes, lane, i);
            assert_true(address < 1U << CONVERSION_SCRATCH_BITS);
            if (transfer->stores)
                machine->memory[address / (uint32_t)machine->element_bytes] = element;
            else
                assert_int_equal(machine->memory[address / (uint32_t)machine->element_bytes], element);
        }
}

static void run_transfer(Machine *machine, Transfer transfer) {
    uint32_t moved = combine_columns(transfer.access->moved, (uint32_t)low_mask(transfer.access->moved_bits));
    assert_int_equal(count_bits(moved), transfer.access->moved_bits);
    assert_int_equal(layout_apply(transfer.layout, moved) & transfer.part_mask, 0);
    for (uint32_t warp = 0; warp < 1U << transfer.layout->warp_bits; warp++)
        for (uint32_t r = 0; r < (uint32_t)layout_registers(transfer.layout); r++)
            if (!(r & moved))
                run_instruction(machine, &transfer, warp, r);
}

static void check_scratch_plan(Machine *machine, const ScratchPlan *plan, const Layout *from, const Layout *to) {
    assert_in_range(plan->bytes, 1, 1 << CONVERSION_SCRATCH_BITS);
    assert_int_equal(plan->round_mask & ~layout_register_mask(to), 0);
    for (uint32_t round = 0; round < 1U << count_bits(plan->round_mask); round++) {
        uint32_t part = scatter_bits(round, plan->round_mask);
        size_t used = (size_t)(plan->bytes / machine->element_bytes);
        memset(machine->memory, 0xff, min_int((int)used + 1, MEMORY_ELEMENTS) * sizeof(uint32_t));
        run_transfer(machine, (Transfer){&plan->store, from, true, plan->round_mask, part});
        run_transfer(machine, (Transfer){&plan->load, to, false, plan->round_mask, part});
        assert_true(used == MEMORY_ELEMENTS || machine->memory[used] == UINT32_MAX);
    }
    assert_int_equal(machine->conflicts, 0);
}

static void check_shuffle_plan(const ShufflePlan *plan, const Layout *from, const Layout *to) {
    for (uint32_t thread = 0; thread < (uint32_t)WARP_SIZE << to->warp_bits; thread++)
        for (uint32_t r = 0; r < (uint32_t)layout_registers(to); r++) {
            uint32_t lane = combine_columns(plan->thread_lanes, thread) ^ combine_columns(plan->register_lanes, r);
            assert_true(lane < WARP_SIZE);
            uint32_t other = thread - thread % WARP_SIZE + lane;
            uint32_t offer = combine_columns(plan->sources, r) ^ combine_columns(plan->offer_flips, other);
            assert_int_equal(held(from, other, offer), held(to, thread, r ^ combine_columns(plan->keep_flips, thread)));
        }
}

static Machine *new_machine(int element_bytes) {
    static Machine machine;
    machine.element_bytes = element_bytes;
    machine.conflicts = 0;
    return &machine;
}

static Conversion checked_conversion(const Layout *from, const Layout *to, int element_bytes, Direction store) {
    Conversion conversion = layouts_conversion(&(LayoutSource){0}, from, to, element_bytes, store);
    if (conversion.uses_scratch)
        check_scratch_plan(new_machine(element_bytes), &conversion.scratch, from, to);
    else
        check_shuffle_plan(&conversion.shuffle, from, to);
    return conversion;
}

static void random_conversions_are_right_and_free_of_conflicts(void **state) {
    (void)state;
    Random random = {1};
    int shuffles = 0, rounds = 0, instructions[3] = {0};
    for (int trial = 0; trial < 4000; trial++) {
        int warp_bits = random_below(&random, 4);
        Direction store = random_below(&random, 2) ? DIRECTION_STORE_MATRICES : DIRECTION_STORE;
        int index_bits = trial % 50 ? random_below(&random, 12) : 14 + random_below(&random, 2);
        Shape shape = random_shape(&random, 2, index_bits);
        Layout from = random_layout(&random, &shape, warp_bits);
        Layout to = trial % 3 ? random_layout(&random, &shape, warp_bits) : random_neighbour(&random, &from);
        Conversion conversion = checked_conversion(&from, &to, 1 << random_below(&random, 4), store);
        shuffles += !conversion.uses_scratch;
        if (conversion.uses_scratch) {
            rounds += conversion.scratch.round_mask != 0;
            instructions[conversion.scratch.store.instruction]++;
            assert_true(store == DIRECTION_STORE_MATRICES || conversion.scratch.store.instruction == ACCESS_VECTOR);
        }
    }
    assert_true(shuffles > 100 && rounds > 5);
    assert_true(instructions[ACCESS_MATRIX] > 5 && instructions[ACCESS_MATRIX_TRANSPOSED] > 5);
}

static void random_accesses_find_their_elements(void **state) {
    (void)state;
    Random random = {2};
    for (int trial = 0; trial < 1000; trial++) {
        Machine *machine = new_machine(1 << random_below(&random, 4));
        int rank = 1 + random_below(&random, 3);
        Shape shape = random_shape(&random, rank, random_below(&random, 12));
        Layout layout = random_layout(&random, &shape, random_below(&random, 4));
        Encoding encoding = random_shared_encoding(&random, &shape, machine->element_bytes);
        Layout shared = encoding_layout(&encoding, &shape);
        for (uint32_t offset = 0; offset < (uint32_t)shape_elements(&shape); offset++)
            machine->memory[offset] = layout_apply(&shared, offset);
        SharedAccess access = layouts_access(&(LayoutSource){0}, &shared, &layout, machine->element_bytes,
                                             (Direction)random_below(&random, 3));
        run_transfer(machine, (Transfer){.access = &access, .layout = &layout});
    }
}

static void warps_that_hold_copies_serve_themselves(void **state) {
    (void)state;
    Layout everywhere = layout_distribute(7, (uint32_t[]){1, 2, 4, 8, 16, 0, 0}, 2);
    Layout spread = layout_distribute(7, (uint32_t[]){1, 2, 4, 8, 16, 32, 64}, 2);
    Conversion same = checked_conversion(&everywhere, &everywhere, 4, DIRECTION_STORE_MATRICES);
    Conversion narrowing = checked_conversion(&everywhere, &spread, 4, DIRECTION_STORE_MATRICES);
    assert_true(!same.uses_scratch && same.shuffle.is_own_lane);
    assert_true(!narrowing.uses_scratch && narrowing.shuffle.is_own_lane);
    assert_true(checked_conversion(&spread, &everywhere, 4, DIRECTION_STORE_MATRICES).uses_scratch);
}

static const Shape SQUARE = {2, {7, 7}};

static Layout coalesced(const Shape *shape, int fastest_axis, int vector_bits) {
    const uint8_t order[] = {(uint8_t)fastest_axis, (uint8_t)(1 - fastest_axis)};
    Encoding encoding = encoding_blocked(shape, order, vector_bits, 2);
    return encoding_layout(&encoding, shape);
}

static void assert_moves_16_bytes(const SharedAccess *access, int element_bytes) {
    assert_int_equal(element_bytes << access->moved_bits, 16);
}

static void epilogues_and_transposes_move_16_bytes_at_a_time(void **state) {
    (void)state;
    Encoding wgmma = encoding_mma(2, (MmaEncoding){.is_wgmma = true, .warps_m = 2});
    Layout accumulator = encoding_layout(&wgmma, &SQUARE);
    for (int element_bytes = 2; element_bytes <= 4; element_bytes *= 2) {
        Layout rows = coalesced(&SQUARE, 1, 4 - element_bytes / 2),
               columns = coalesced(&SQUARE, 0, 4 - element_bytes / 2);
        Conversion epilogue = checked_conversion(&accumulator, &rows, element_bytes, DIRECTION_STORE_MATRICES);
        Conversion transpose = checked_conversion(&rows, &columns, element_bytes, DIRECTION_STORE_MATRICES);
        assert_moves_16_bytes(&epilogue.scratch.store, element_bytes);
        assert_moves_16_bytes(&epilogue.scratch.load, element_bytes);
        assert_moves_16_bytes(&transpose.scratch.store, element_bytes);
        assert_moves_16_bytes(&transpose.scratch.load, element_bytes);
    }
}

static void accumulators_become_left_operands_within_warps(void **state) {
    (void)state;
    const Shape shape = {2, {6, 6}};
    Encoding wgmma = encoding_mma(2, (MmaEncoding){.is_wgmma = true, .warps_m = 2});
    Layout accumulator = encoding_layout(&wgmma, &shape);
    for (int element_bytes = 1; element_bytes <= 4; element_bytes *= 2) {
        Encoding encoding = encoding_operand(&wgmma, false, element_bytes);
        Layout operand = encoding_layout(&encoding, &shape);
        assert_int_equal(layout_equal(&accumulator, &operand), element_bytes == 2);
        assert_false(checked_conversion(&accumulator, &operand, element_bytes, DIRECTION_STORE_MATRICES).uses_scratch);
    }
}

// mma.sync takes A as rows 0 and 8 of one step of K and then of the next, and B as the two steps.
static void operands_load_as_whole_fragments_in_order(void **state) {
    (void)state;
    Encoding mma = encoding_mma(2, (MmaEncoding){.warps_m = 1, .warps_n = 1});
    for (int variant = 0; variant < 4; variant++) {
        bool is_right = variant & 1;
        int contiguous_axis = variant / 2, k_axis = !is_right;
        Encoding buffer = encoding_shared(&SQUARE, contiguous_axis, 2), encoding = encoding_operand(&mma, is_right, 2);
        Layout shared = encoding_layout(&buffer, &SQUARE), operand = encoding_layout(&encoding, &SQUARE);
        SharedAccess access = layouts_access(&(LayoutSource){0}, &shared, &operand, 2, DIRECTION_LOAD);
        assert_int_equal(access.instruction, contiguous_axis == k_axis ? ACCESS_MATRIX : ACCESS_MATRIX_TRANSPOSED);
        assert_int_equal(layout_apply(&operand, access.moved[0]), 1 << shape_shift(&SQUARE, k_axis));
        assert_int_equal(layout_apply(&operand, access.moved[1]), 8 << shape_shift(&SQUARE, 0));
        assert_int_equal(layout_apply(&operand, access.moved[2]), 8);

        Machine *machine = new_machine(2);
        run_transfer(machine, (Transfer){.access = &access, .layout = &operand, .stores = true});
        assert_int_equal(machine->conflicts, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_conversions_are_right_and_free_of_conflicts),
        cmocka_unit_test(random_accesses_find_their_elements),
        cmocka_unit_test(warps_that_hold_copies_serve_themselves),
        cmocka_unit_test(epilogues_and_transposes_move_16_bytes_at_a_time),
        cmocka_unit_test(accumulators_become_left_operands_within_warps),
        cmocka_unit_test(operands_load_as_whole_fragments_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
