// The slow way of a tile that a tensor map cannot express, because a lower bound cuts it or an index wraps within it.
// The lanes of one warp copy it 16 bytes at a time, laid out as TMA would, each chunk by the access's own address and
// mask.
#include "codegen/slow_copies.h"
#include "compiler/ir/box_store.h"

enum { CHUNK_BITS = 4, LINE_BITS = 7 };

typedef struct Window {
    const Op *op;
    const TensorMap *map;
    LLVMValueRef buffer;
    LLVMValueRef first[2]; // the row and the column in the tile of the buffer's first element
} Window;

LLVMValueRef emit_is_box(Emitter *e, const Op *op) {
    return op->operand_count > BOX_IS_BOX ? scalar_operand(e, op, BOX_IS_BOX) : NULL;
}

static LLVMValueRef flat_index(Emitter *e, const Op *op, LLVMValueRef row, LLVMValueRef column) {
    const Shape *shape = &op->operands[BOX_POINTERS]->type->shape;
    int column_axis = box_column_axis(op);
    return emit_binary(e, LLVMOr, emit_binary_with(e, LLVMShl, row, shape_shift(shape, 1 - column_axis)),
                       emit_binary_with(e, LLVMShl, column, shape_shift(shape, column_axis)));
}

// Chunks count along a strip's row, then down the strip, then across the strips.
static void copy_chunk(Emitter *e, LLVMValueRef trip, LLVMValueRef *carried, void *data) {
    (void)carried;
    const Window *window = data;
    const TensorMap *map = window->map;
    static const uint32_t LANES[MAX_THREAD_BITS] = {1, 2, 4, 8, 16};
    LLVMValueRef chunk = emit_binary_with(e, LLVMShl, trip, LANE_BITS);
    chunk = emit_binary(e, LLVMOr, chunk, emit_thread_function(e, LANES, 0));
    int across = map->swizzle_bytes >> CHUNK_BITS, elements = (1 << CHUNK_BITS) / map->element_bytes;
    LLVMValueRef line = emit_binary_with(e, LLVMLShr, chunk, lowest_bit((uint64_t)across));
    LLVMValueRef strip = emit_binary_with(e, LLVMLShr, line, lowest_bit((uint64_t)map->box_rows));
    LLVMValueRef row = emit_binary(e, LLVMAdd, window->first[0], emit_binary_with(e, LLVMAnd, line, map->box_rows - 1));
    LLVMValueRef column = emit_binary_with(e, LLVMMul, emit_binary_with(e, LLVMAnd, chunk, across - 1), elements);
    column = emit_binary(e, LLVMAdd, column, emit_binary_with(e, LLVMMul, strip, map->box_columns));
    column = emit_binary(e, LLVMAdd, column, window->first[1]);

    LLVMValueRef shared = emit_binary(e, LLVMAdd, window->buffer, emit_binary_with(e, LLVMShl, chunk, CHUNK_BITS));
    LLVMValueRef swizzle = emit_binary_with(e, LLVMLShr, shared, LINE_BITS - CHUNK_BITS);
    shared = emit_binary(e, LLVMXor, shared, emit_binary_with(e, LLVMAnd, swizzle, (across - 1) << CHUNK_BITS));
    LLVMValueRef index = flat_index(e, window->op, row, column);
    LLVMValueRef global = emit_formula(e, window->op->operands[BOX_POINTERS], index);
    LLVMValueRef is_kept = emit_formula(e, window->op->operands[BOX_MASK], index);
    emit_effect(e,
                window->op->code == OP_PRODUCE
                    ? "{\n\t.reg .b32 size;\n\tselp.b32 size, 16, 0, $2;\n\t"
                      "cp.async.cg.shared.global [$0], [$1], 16, size;\n\t}"
                    : "{\n\t.reg .b32 a, b, c, d;\n\tld.shared.v4.b32 {a, b, c, d}, [$0];\n\t"
                      "@$2 st.global.v4.b32 [$1], {a, b, c, d};\n\t}",
                "r,l,b", (LLVMValueRef[]){shared, global, is_kept}, 3);
}

void emit_slow_box(Emitter *e, const Op *op, LLVMValueRef buffer, int bytes, LLVMValueRef row, LLVMValueRef column) {
    Window window = {op, &e->function->plan.tensor_maps[op->attributes.map], buffer, {row, column}};
    int chunks = bytes >> CHUNK_BITS;
    LLVMBasicBlockRef after = NULL;
    if (chunks < WARP_SIZE)
        after = emit_begin_when(e, emit_thread_is_first(e, (uint32_t)(WARP_SIZE - chunks)));
    emit_counted_loop(e, max_int(1, chunks / WARP_SIZE), NULL, 0, copy_chunk, &window);
    if (after)
        emit_end_when(e, after);
}
