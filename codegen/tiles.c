#include "codegen/tiles.h"

Tiles tiles_new(Emitter *e, const Op *op, const Layout *layout) {
    return (Tiles){op, *layout, NEW_ARRAY(e->job, LLVMValueRef, (size_t)op->operand_count << layout->register_bits)};
}

Tiles tiles_of_operands(Emitter *e, const Op *op) {
    Tiles tiles = tiles_new(e, op, &op->operands[0]->type->layout);
    for (int i = 0; i < op->operand_count; i++)
        memcpy(tiles_registers(&tiles, i), emit_registers(e, op->operands[i]),
               sizeof(LLVMValueRef) << tiles.layout.register_bits);
    return tiles;
}

void tiles_define_results(Emitter *e, const Tiles *tiles) {
    for (int i = 0; i < tiles_count(tiles); i++)
        memcpy(emit_define(e, tiles->op->results[i]), tiles_registers(tiles, i),
               sizeof(LLVMValueRef) << tiles->layout.register_bits);
}

// Narrow elements share a shuffle.
static Tiles shuffle_tiles(Emitter *e, const Tiles *tiles, int mask, LLVMValueRef lane) {
    Tiles result = tiles_new(e, tiles->op, &tiles->layout);
    int registers = layout_registers(&tiles->layout);
    LLVMValueRef *words = NEW_ARRAY(e->job, LLVMValueRef, 2 * registers);
    for (int i = 0; i < tiles_count(tiles); i++) {
        int count = emit_pack(e, tiles_element(tiles, i), tiles_registers(tiles, i), registers, words);
        for (int word = 0; word < count; word++)
            words[word] = lane ? emit_shuffle_from(e, words[word], lane) : emit_shuffle_xor(e, words[word], mask);
        emit_unpack(e, tiles_element(tiles, i), words, registers, tiles_registers(&result, i));
    }
    return result;
}

Tiles tiles_shuffle_xor(Emitter *e, const Tiles *tiles, int mask) {
    return shuffle_tiles(e, tiles, mask, NULL);
}

Tiles tiles_shuffle_from(Emitter *e, const Tiles *tiles, LLVMValueRef lane) {
    return shuffle_tiles(e, tiles, 0, lane);
}

static LLVMValueRef *slot_value(Slot slot, int tile) {
    return tiles_registers(slot.tiles, tile) + slot.index;
}

void slot_copy(Slot result, Slot source) {
    for (int i = 0; i < tiles_count(result.tiles); i++)
        *slot_value(result, i) = *slot_value(source, i);
}

void slot_select(Emitter *e, Slot result, LLVMValueRef condition, Slot if_true, Slot if_false) {
    for (int i = 0; i < tiles_count(result.tiles); i++)
        *slot_value(result, i) = emit_select(e, condition, *slot_value(if_true, i), *slot_value(if_false, i));
}

void slot_combine(Emitter *e, Slot result, Slot earlier, Slot later) {
    int count = tiles_count(result.tiles);
    LLVMValueRef *arguments = NEW_ARRAY(e->job, LLVMValueRef, 3 * count), *results = arguments + 2 * count;
    for (int i = 0; i < count; i++) {
        arguments[i] = *slot_value(earlier, i);
        arguments[count + i] = *slot_value(later, i);
    }
    emit_inline_block(e, result.tiles->op->blocks[0], arguments, results);
    for (int i = 0; i < count; i++)
        *slot_value(result, i) = results[i];
}

LLVMValueRef emit_thread_bits(Emitter *e, uint32_t mask, uint32_t constant) {
    uint32_t columns[MAX_THREAD_BITS];
    for (int bit = 0; bit < MAX_THREAD_BITS; bit++)
        columns[bit] = gather_bits(1U << bit, mask);
    return emit_thread_function(e, columns, constant);
}

LLVMValueRef emit_thread_matches(Emitter *e, uint32_t mask, uint32_t value) {
    if (!(value & mask))
        return emit_thread_is_first(e, mask);
    return emit_compare(e, LLVMIntEQ, emit_thread_bits(e, mask, 0), emit_i32(e, gather_bits(value, mask)));
}
