#include "layouts/access.h"

#include "layouts/span.h"

void run_append(Run *run, uint32_t bit) {
    run->bits[run->length++] = bit;
    run->mask |= bit;
}

void run_extend(Run *run, uint32_t choices, int length) {
    for (choices &= ~run->mask; choices && run->length < length; choices &= choices - 1)
        run_append(run, choices & -choices);
}

static bool run_continues_with(const Run *run, int start, const uint32_t *bits, int count) {
    return run->length == start + count && memcmp(run->bits + start, bits, count * sizeof *bits) == 0;
}

// Fills an ldmatrix or stmatrix up to four words. Tensor cores want a fragment in consecutive registers, and in each
// fragment the next words continue the lanes' two runs of bits, the higher first. Any other order costs moves.
static void add_matrices(Run *moved, const uint32_t *lanes, uint32_t registers) {
    int length = moved->length + 2;
    uint32_t after_quad = lanes[1] << 1, after_rows = lanes[4] << 1;
    run_extend(moved, registers & (after_quad > after_rows ? after_quad : after_rows), length);
    run_extend(moved, registers & (after_quad | after_rows), length);
    run_extend(moved, registers, length);
}

AccessChoice access_choose(const Layout *layout, const Run *run, uint32_t excluded, int element_bytes,
                           Direction direction) {
    const uint32_t *lanes = layout_thread_columns(layout);
    uint32_t registers = layout_register_mask(layout) & ~excluded, all_lanes = layout_lane_mask(layout) & ~excluded;
    int element_bits = lowest_bit((uint64_t)element_bytes), word_length = WORD_BITS - element_bits;
    // stmatrix cannot leave some lanes out.
    bool allows_matrix =
        direction == DIRECTION_LOAD || (direction == DIRECTION_STORE_MATRICES && count_bits(all_lanes) == LANE_BITS);

    AccessChoice choice = {.instruction = ACCESS_VECTOR};
    while (choice.moved.length < run->length && (run->bits[choice.moved.length] & registers))
        run_append(&choice.moved, run->bits[choice.moved.length]);

    if (allows_matrix && choice.moved.length == word_length && run_continues_with(run, word_length, lanes, 2) &&
        registers != choice.moved.mask) {
        choice.instruction = ACCESS_MATRIX;
    } else if (allows_matrix && choice.moved.length == word_length - 1 &&
               run_continues_with(run, word_length - 1, lanes + 2, 3) && registers != choice.moved.mask) {
        // It transposes half words, which may be pairs of bytes.
        choice.instruction = ACCESS_MATRIX_TRANSPOSED;
        run_extend(&choice.moved, registers & lanes[0] >> 1, word_length);
        run_extend(&choice.moved, registers, word_length);
    }

    // The banks serve 128 bytes at once: all lanes for a word each, half of them for two, a quarter for four.
    int served_bits = LANE_BITS - max_int(0, choice.moved.length - word_length);
    choice.together = (choice.moved.mask | combine_columns(lanes, (uint32_t)low_mask(served_bits))) & ~excluded;
    if (choice.instruction != ACCESS_VECTOR)
        add_matrices(&choice.moved, lanes, registers);
    return choice;
}

// In ldmatrix and stmatrix, lane 8j + r gives the address of row r of matrix j.
static void find_row_bits(const AccessChoice *choice, int element_bytes, uint32_t *lanes) {
    const uint32_t *matrices = choice->moved.bits + WORD_BITS - lowest_bit((uint64_t)element_bytes);
    const uint32_t *other_half = matrices - 1;
    const uint32_t plain[LANE_BITS] = {lanes[2], lanes[3], lanes[4], matrices[0], matrices[1]};
    const uint32_t transposed[LANE_BITS] = {*other_half, lanes[0], lanes[1], matrices[0], matrices[1]};
    memcpy(lanes, choice->instruction == ACCESS_MATRIX ? plain : transposed, sizeof plain);
}

SharedAccess access_address(const AccessChoice *choice, const Layout *layout, const uint32_t *offsets,
                            int element_bytes) {
    SharedAccess access = {.instruction = (uint8_t)choice->instruction, .moved_bits = (uint8_t)choice->moved.length};
    for (int i = 0; i < choice->moved.length; i++)
        access.moved[i] = gather_bits(choice->moved.bits[i], layout_register_mask(layout));
    for (int bit = 0; bit < layout->register_bits; bit++)
        access.register_addresses[bit] = combine_columns(offsets, layout->columns[bit]) * (uint32_t)element_bytes;

    uint32_t threads[MAX_THREAD_BITS] = {0};
    memcpy(threads, layout_thread_columns(layout), (LANE_BITS + layout->warp_bits) * sizeof *threads);
    if (choice->instruction != ACCESS_VECTOR)
        find_row_bits(choice, element_bytes, threads);
    for (int bit = 0; bit < MAX_THREAD_BITS; bit++)
        access.thread_addresses[bit] = combine_columns(offsets, threads[bit]) * (uint32_t)element_bytes;
    return access;
}

static Run find_run(const Layout *shared, int element_bytes) {
    uint32_t seen = 0, swizzled = 0;
    for (int bit = 0; bit < shared->register_bits; bit++) {
        swizzled |= seen & shared->columns[bit];
        seen |= shared->columns[bit];
    }
    Run run = {0};
    while (element_bytes << run.length < 1 << VECTOR_BITS && is_power_of_two(shared->columns[run.length]) &&
           !(shared->columns[run.length] & swizzled))
        run_append(&run, shared->columns[run.length]);
    return run;
}

typedef struct AccessKey {
    uint8_t kind, element_bytes, direction, unused;
    Layout shared, layout;
} AccessKey;

SharedAccess layouts_access(LayoutSource *source, const Layout *shared, const Layout *layout, int element_bytes,
                            Direction direction) {
    AccessKey key = {ENTRY_SHARED_ACCESS, (uint8_t)element_bytes, (uint8_t)direction, 0, *shared, *layout};
    SharedAccess access;
    if (layouts_find(source, &key, sizeof key, &access, sizeof access))
        return access;
    Run run = find_run(shared, element_bytes);
    AccessChoice choice = access_choose(layout, &run, 0, element_bytes, direction);
    Layout offsets = layout_invert(shared);
    access = access_address(&choice, layout, offsets.columns, element_bytes);
    layouts_keep(source, &key, sizeof key, &access, sizeof access);
    return access;
}
