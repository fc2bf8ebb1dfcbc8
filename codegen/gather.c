// Gathers: by shuffles where each warp holds its own short rows, and otherwise through a copy of the source in scratch.
#include "codegen/tiles.h"
#include "layouts/collective.h"

typedef struct Gather {
    const Type *source, *result;
    int axis;
    LLVMValueRef *values, *indices, *results;
} Gather;

// The source's flat index at the start of the row from which a result's flat index gathers.
static uint32_t row_of(const Gather *gather, uint32_t index) {
    return gather_row(index, &gather->source->shape, &gather->result->shape, gather->axis);
}

static uint32_t row_of_register(const Gather *gather, int r) {
    return row_of(gather, layout_apply(&gather->result->layout, (uint32_t)r));
}

static uint32_t row_of_thread_bit(const Gather *gather, int bit) {
    const Layout *layout = &gather->result->layout;
    return bit < LANE_BITS + layout->warp_bits ? row_of(gather, layout_thread_columns(layout)[bit]) : 0;
}

static void gather_through_scratch(Emitter *e, const Gather *gather, LLVMValueRef base) {
    const Type *source = gather->source;
    Layout shared = layout_row_major(&source->shape);
    emit_tile_store(e, base, &shared, &source->layout, source->element, gather->values);
    emit_barrier(e);

    int element_bits = lowest_bit((uint64_t)dtype_bytes(source->element));
    uint32_t thread_addresses[MAX_THREAD_BITS];
    for (int bit = 0; bit < MAX_THREAD_BITS; bit++)
        thread_addresses[bit] = row_of_thread_bit(gather, bit) << element_bits;
    LLVMValueRef rows = emit_shared_address(e, base, thread_addresses, 0);
    for (int r = 0; r < layout_registers(&gather->result->layout); r++) {
        LLVMValueRef index =
            emit_binary_with(e, LLVMAnd, gather->indices[r], shape_extent(&source->shape, gather->axis) - 1);
        LLVMValueRef offset =
            emit_binary_with(e, LLVMShl, index, shape_shift(&source->shape, gather->axis) + element_bits);
        LLVMValueRef address = emit_binary_with(e, LLVMAdd, emit_binary(e, LLVMAdd, rows, offset),
                                                row_of_register(gather, r) << element_bits);
        emit_shared_load(e, address, source->element, 1, &gather->results[r]);
    }
}

// The lane, among this warp's, that holds the element which register r asks for.
static LLVMValueRef find_lane(Emitter *e, const Gather *gather, int r) {
    const Layout *source = &gather->source->layout;
    uint32_t thread_lanes[MAX_THREAD_BITS];
    for (int bit = 0; bit < MAX_THREAD_BITS; bit++)
        thread_lanes[bit] = layout_threads_along(source, row_of_thread_bit(gather, bit)) & (WARP_SIZE - 1);
    LLVMValueRef lane = emit_thread_function(e, thread_lanes, layout_threads_along(source, row_of_register(gather, r)));

    // The index's bits that have equally far to go move together.
    uint32_t along = shape_axis_mask(&gather->source->shape, gather->axis);
    const uint32_t *columns = layout_thread_columns(source);
    for (uint32_t lanes = layout_threads_along(source, along); lanes;) {
        int first = lowest_bit(lanes), distance = lowest_bit(columns[first]) - first;
        uint32_t moved = 0;
        for (int bit = first; bit < LANE_BITS; bit++)
            moved |= lowest_bit(columns[bit]) - bit == distance ? lanes & 1U << bit : 0;
        int shift = distance - lowest_bit(along);
        LLVMValueRef bits =
            emit_binary_with(e, shift < 0 ? LLVMShl : LLVMLShr, gather->indices[r], max_int(shift, -shift));
        lane = emit_binary(e, LLVMOr, lane, emit_binary_with(e, LLVMAnd, bits, moved));
        lanes &= ~moved;
    }
    return lane;
}

// Takes the row's registers from that lane, and selects among them by the index's bits that `along` stands for.
static LLVMValueRef take_element(Emitter *e, const Gather *gather, LLVMValueRef index, LLVMValueRef lane,
                                 uint32_t element, uint32_t along) {
    const Type *source = gather->source;
    if (along) {
        uint32_t bit = along & -along;
        LLVMValueRef low = take_element(e, gather, index, lane, element, along ^ bit);
        LLVMValueRef high = take_element(e, gather, index, lane, element | bit, along ^ bit);
        LLVMValueRef chosen = emit_binary_with(e, LLVMAnd, index, bit >> shape_shift(&source->shape, gather->axis));
        return emit_select(e, emit_compare(e, LLVMIntEQ, chosen, emit_i32(e, 0)), low, high);
    }
    LLVMValueRef value = gather->values[gather_bits(element, layout_register_mask(&source->layout))], words[2];
    for (int i = 0, count = emit_pack(e, source->element, &value, 1, words); i < count; i++)
        words[i] = emit_shuffle_from(e, words[i], lane);
    emit_unpack(e, source->element, words, 1, &value);
    return value;
}

void emit_gather(Emitter *e, const Op *op) {
    const Type *source = op->operands[0]->type, *result = op->results[0]->type;
    Gather gather = {.source = source, .result = result, .axis = op->attributes.axis};
    gather.values = emit_registers(e, op->operands[0]);
    gather.indices = emit_registers(e, op->operands[1]);
    gather.results = emit_define(e, op->results[0]);
    if (!gathers_by_shuffles(&source->layout, &source->shape, &result->layout, &result->shape, gather.axis)) {
        gather_through_scratch(e, &gather, emit_shared_base(e, op));
        return;
    }
    uint32_t along = shape_axis_mask(&source->shape, gather.axis) & layout_register_mask(&source->layout);
    for (int r = 0; r < layout_registers(&result->layout); r++)
        gather.results[r] =
            take_element(e, &gather, gather.indices[r], find_lane(e, &gather, r), row_of_register(&gather, r), along);
}
