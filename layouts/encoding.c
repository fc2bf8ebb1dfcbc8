// Makes encodings, and turns them into layouts.
#include "layouts/encoding.h"
#include "layouts/tensor_memory.h"

// The smallest accumulator that one warp can hold is 16 by 8.
enum { FRAGMENT_M_BITS = 4, FRAGMENT_N_BITS = 3 };

// The swizzle moves chunks of 16 bytes, by the number of their line of 128.
enum { CHUNK_BITS = 4, LINE_BITS = 7 };

static Encoding blank_encoding(EncodingKind kind, int rank) {
    Encoding encoding;
    memset(&encoding, 0, sizeof encoding);
    encoding.kind = (uint8_t)kind;
    encoding.rank = (uint8_t)rank;
    return encoding;
}

// Thread columns, as they are chosen one after another.
typedef struct Threads {
    const Shape *shape;
    uint32_t columns[MAX_THREAD_BITS];
    int count;
} Threads;

// The next `count` thread bits take an axis's bits from `first` up. Those past its end hold copies.
static void spread(Threads *threads, int axis, int first, int count) {
    int shift = shape_shift(threads->shape, axis);
    for (int bit = first; bit < first + count; bit++)
        threads->columns[threads->count++] = bit < threads->shape->bits[axis] ? 1U << (shift + bit) : 0;
}

// The same with the axis's top bits, but none below `lowest`.
static void spread_on_top(Threads *threads, int axis, int lowest, int count) {
    spread(threads, axis, max_int(lowest, threads->shape->bits[axis] - count), count);
}

static Layout finish_layout(const Threads *threads) {
    return layout_distribute(shape_bits(threads->shape), threads->columns, threads->count - LANE_BITS);
}

static Layout blocked_layout(const Shape *shape, const uint8_t *per_thread, const uint8_t *lanes, const uint8_t *warps,
                             const uint8_t *order) {
    Threads threads = {.shape = shape};
    for (int i = 0; i < shape->rank; i++)
        spread(&threads, order[i], per_thread[order[i]], lanes[order[i]]);
    for (int i = 0; i < shape->rank; i++)
        spread(&threads, order[i], per_thread[order[i]] + lanes[order[i]], warps[order[i]]);
    return finish_layout(&threads);
}

// The same with the bits that `count` of an instruction's row bits stand for.
static void spread_rows(Threads *threads, int axis, RowOrder order, int first, int count) {
    enum { REORDERED_BITS = 5 };
    static const uint8_t BITS[][REORDERED_BITS] = {
        [ROWS_PLAIN] = {0, 1, 2, 3, 4}, [ROWS_PAIRED] = {1, 2, 3, 0, 4}, [ROWS_SPREAD] = {1, 4, 2, 0, 3}};
    for (int bit = first; bit < first + count; bit++)
        spread(threads, axis, bit < REORDERED_BITS ? BITS[order][bit] : bit, 1);
}

// In every fragment, four lanes lie side by side along one axis, and eight such groups along the other.
static Layout fragment_layout(const Encoding *encoding, const Shape *shape) {
    const MmaEncoding *mma = &encoding->mma;
    bool is_operand = encoding->kind == ENCODING_OPERAND;
    bool has_m = !is_operand || !mma->is_right_operand, has_n = !is_operand || mma->is_right_operand;
    int rows = shape->rank - 2, columns = shape->rank - 1;

    Threads threads = {.shape = shape};
    spread(&threads, has_m ? columns : rows, is_operand ? 2 - lowest_bit(mma->element_bytes) : 1, 2);
    spread_rows(&threads, has_m ? rows : columns, has_m ? mma->row_order : ROWS_PLAIN, 0, 3);

    if (!has_m)
        threads.count += mma->warps_m;
    else if (mma->is_wgmma)
        spread_rows(&threads, rows, mma->row_order, FRAGMENT_M_BITS, mma->warps_m);
    else
        spread_on_top(&threads, rows, FRAGMENT_M_BITS, mma->warps_m);
    if (has_n)
        spread_on_top(&threads, columns, FRAGMENT_N_BITS, mma->warps_n);
    else
        threads.count += mma->warps_n;
    spread_on_top(&threads, 0, 0, mma->warps_batch);
    return finish_layout(&threads);
}

static void append_offset_bits(Layout *layout, const Shape *shape, int axis, int first, int end) {
    for (int bit = first; bit < end; bit++)
        layout->columns[layout->register_bits++] = 1U << (shape_shift(shape, axis) + bit);
}

static Layout shared_layout(const SharedEncoding *shared, const Shape *shape) {
    int along = shared->contiguous_axis, last = shape->rank - 1;
    int rows = along == last ? last - 1 : last;
    int element_bits = lowest_bit(shared->element_bytes), swizzle_bits = lowest_bit(shared->swizzle_bytes);
    int strip_bits = min_int(swizzle_bits - element_bits, shape->bits[along]);

    Layout layout = {0};
    append_offset_bits(&layout, shape, along, 0, strip_bits);
    if (rows >= 0)
        append_offset_bits(&layout, shape, rows, 0, shape->bits[rows]);
    append_offset_bits(&layout, shape, along, strip_bits, shape->bits[along]);
    for (int axis = last; axis >= 0; axis--)
        if (axis != along && axis != rows)
            append_offset_bits(&layout, shape, axis, 0, shape->bits[axis]);

    if (strip_bits + element_bits < swizzle_bits)
        return layout;
    bool is_rotated = shared->is_skewed && element_bits;
    int line = LINE_BITS - element_bits, chunk = CHUNK_BITS - element_bits;
    int swizzled = swizzle_bits - CHUNK_BITS;
    for (int i = 0; i < swizzled && line + i < layout.register_bits; i++)
        layout.columns[line + i] ^= layout.columns[chunk + (i + is_rotated) % swizzled];
    // The row's third bit has taken bit 4 in a strip of 32 bytes, and a higher one in any other.
    if (shared->is_skewed && !element_bits && rows >= 0 && shape->bits[rows] > 3)
        layout.columns[strip_bits + 3] ^= layout.columns[chunk + (swizzled == 1)];
    return layout;
}

// The shape with an axis of extent 1 in the place of each sliced one, which leaves flat indices as they are.
static Shape unsliced_shape(const Encoding *encoding, const Shape *shape) {
    Shape whole = {.rank = encoding->rank};
    for (int axis = 0, kept = 0; axis < whole.rank; axis++)
        whole.bits[axis] = encoding->sliced >> axis & 1 ? 0 : shape->bits[kept++];
    return whole;
}

Layout encoding_layout(const Encoding *encoding, const Shape *shape) {
    Shape whole = unsliced_shape(encoding, shape);
    const BlockedEncoding *blocked = &encoding->blocked;
    switch (encoding->kind) {
    case ENCODING_BLOCKED:
        return blocked_layout(&whole, blocked->per_thread, blocked->lanes, blocked->warps, blocked->order);
    case ENCODING_MMA:
    case ENCODING_OPERAND: return fragment_layout(encoding, &whole);
    case ENCODING_SHARED: return shared_layout(&encoding->shared, shape);
    case ENCODING_LINEAR: return encoding->linear;
    case ENCODING_TENSOR: return tensor_layout(shape, encoding->tensor.rows);
    default: return (Layout){0};
    }
}

// Deals `count` thread bits to the axes that have room. The slowest axis takes what is left over.
static void deal_bits(int count, int rank, const uint8_t *order, uint8_t *room, uint8_t *dealt) {
    for (int i = 0; i < rank; i++) {
        int axis = order[i], taken = min_int(count, room[axis]);
        room[axis] -= taken;
        dealt[axis] = (uint8_t)(i == rank - 1 ? count : taken);
        count -= taken;
    }
}

Encoding encoding_blocked(const Shape *shape, const uint8_t *order, int vector_bits, int warp_bits) {
    if (shape->rank == 0)
        return blank_encoding(ENCODING_NONE, 0);
    uint8_t per_thread[MAX_RANK] = {0}, lanes[MAX_RANK] = {0}, warps[MAX_RANK] = {0};
    Shape room = *shape;
    per_thread[order[0]] = (uint8_t)min_int(vector_bits, shape->bits[order[0]]);
    room.bits[order[0]] -= per_thread[order[0]];
    deal_bits(LANE_BITS, shape->rank, order, room.bits, lanes);
    deal_bits(warp_bits, shape->rank, order, room.bits, warps);
    if (shape->rank > MAX_BLOCKED_RANK) {
        Layout layout = blocked_layout(shape, per_thread, lanes, warps, order);
        return encoding_linear(&layout);
    }
    Encoding encoding = blank_encoding(ENCODING_BLOCKED, shape->rank);
    memcpy(encoding.blocked.per_thread, per_thread, shape->rank);
    memcpy(encoding.blocked.lanes, lanes, shape->rank);
    memcpy(encoding.blocked.warps, warps, shape->rank);
    memcpy(encoding.blocked.order, order, shape->rank);
    return encoding;
}

Encoding encoding_mma(int rank, MmaEncoding mma) {
    Encoding encoding = blank_encoding(ENCODING_MMA, rank);
    mma.is_right_operand = mma.element_bytes = 0;
    encoding.mma = mma;
    return encoding;
}

Encoding encoding_operand(const Encoding *accumulator, bool is_right_operand, int element_bytes) {
    Encoding encoding = blank_encoding(ENCODING_OPERAND, accumulator->rank);
    encoding.mma = accumulator->mma;
    encoding.mma.is_right_operand = is_right_operand;
    encoding.mma.element_bytes = (uint8_t)element_bytes;
    return encoding;
}

Encoding encoding_shared(const Shape *shape, int contiguous_axis, int element_bytes) {
    Encoding encoding = blank_encoding(ENCODING_SHARED, 0);
    int axis_bits = shape->bits[contiguous_axis] + lowest_bit((uint64_t)element_bytes);
    encoding.shared.contiguous_axis = (uint8_t)contiguous_axis;
    encoding.shared.swizzle_bytes = (uint8_t)(1 << max_int(CHUNK_BITS, min_int(axis_bits, LINE_BITS)));
    encoding.shared.element_bytes = (uint8_t)element_bytes;
    return encoding;
}

Encoding encoding_linear(const Layout *layout) {
    Encoding encoding = blank_encoding(ENCODING_LINEAR, 0);
    encoding.linear = *layout;
    return encoding;
}

Encoding encoding_tensor(int rows) {
    Encoding encoding = blank_encoding(ENCODING_TENSOR, 0);
    encoding.tensor.rows = (uint8_t)rows;
    return encoding;
}

bool encoding_is_shared(const Encoding *encoding) {
    return encoding->kind == ENCODING_SHARED || (encoding->kind == ENCODING_LINEAR && !encoding->linear.lane_bits);
}

static bool gives_layout(const Encoding *encoding, const Shape *shape, const Layout *layout) {
    if (encoding_check(encoding, shape, layout->warp_bits))
        return false;
    Layout given = encoding_layout(encoding, shape);
    return layout_equal(&given, layout);
}

Encoding encoding_describe(const Layout *layout, const Shape *shape, const Encoding *related) {
    if (!related || related->kind == ENCODING_NONE || related->kind == ENCODING_LINEAR)
        return encoding_linear(layout);
    if (gives_layout(related, shape, layout))
        return *related;
    Encoding variant = *related;
    bool is_shared = related->kind == ENCODING_SHARED;
    uint8_t *varied = is_shared ? &variant.shared.contiguous_axis : &variant.sliced;
    for (int choice = 0; choice < (is_shared ? shape->rank : 1 << related->rank); choice++) {
        *varied = (uint8_t)choice;
        if (gives_layout(&variant, shape, layout))
            return variant;
    }
    return encoding_linear(layout);
}
