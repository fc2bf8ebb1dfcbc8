// Moves tiles between distributed layouts, by the plans of layouts/conversion.h.
#include "codegen/tiles.h"
#include "compiler/passes/memory/scratch.h"
#include "layouts/span.h"

// A thread's registers, or the words that they are packed in. Only indices with no bit of `unused` hold a value.
typedef struct Values {
    LLVMValueRef *items;
    uint32_t count, unused;
} Values;

// Makes item r the old item r ^ flips(thread), for the flips among `chosen`. Without `keeps_both`, only the items
// that have none of the flipped bits are wanted.
static void flip_values(Emitter *e, Values *values, const uint32_t *flips, uint32_t chosen, bool keeps_both) {
    for (int thread_bit = 0; thread_bit < MAX_THREAD_BITS; thread_bit++) {
        uint32_t bit = flips[thread_bit] & chosen;
        if (!bit)
            continue;
        LLVMValueRef stays = emit_thread_is_first(e, 1U << thread_bit);
        for (uint32_t r = 0; r < values->count; r++) {
            if (r & (values->unused | bit))
                continue;
            LLVMValueRef low = values->items[r], high = values->items[r | bit];
            values->items[r] = emit_select(e, stays, low, high);
            if (keeps_both)
                values->items[r | bit] = emit_select(e, stays, high, low);
        }
        values->unused |= keeps_both ? 0 : bit;
    }
}

static LLVMValueRef take_offer(Emitter *e, const ShufflePlan *plan, LLVMValueRef offer, uint32_t lanes) {
    if (!plan->is_own_lane)
        return emit_shuffle_from(e, offer, emit_thread_function(e, plan->thread_lanes, lanes));
    return lanes ? emit_shuffle_xor(e, offer, (int)lanes) : offer;
}

static void exchange_values(Emitter *e, const ShufflePlan *plan, Values old, Values new) {
    uint32_t sources = combine_columns(plan->sources, new.count - 1);
    flip_values(e, &old, plan->offer_flips, ~sources, false);
    flip_values(e, &old, plan->offer_flips, sources, true);
    for (uint32_t r = 0; r < new.count; r++)
        if (!(r & new.unused))
            new.items[r] = take_offer(e, plan, old.items[combine_columns(plan->sources, r)],
                                      combine_columns(plan->register_lanes, r));
    flip_values(e, &new, plan->keep_flips, UINT32_MAX, true);
}

// An element of 64 bits takes two words, each in an array of its own.
enum { MAX_ELEMENT_WORDS = 2, MAX_WORD_ELEMENTS = 4 };

static void pack_values(Emitter *e, DType element, const LLVMValueRef *registers, Values *words) {
    int count = 1 << count_bits(words->unused);
    for (uint32_t r = 0; r < words->count; r++) {
        if (r & words->unused)
            continue;
        LLVMValueRef elements[MAX_WORD_ELEMENTS], packed[MAX_ELEMENT_WORDS] = {0};
        for (int i = 0; i < count; i++)
            elements[i] = registers[r | scatter_bits((uint32_t)i, words->unused)];
        emit_pack(e, element, elements, count, packed);
        for (int i = 0; i < MAX_ELEMENT_WORDS; i++)
            words[i].items[r] = packed[i];
    }
}

static void unpack_values(Emitter *e, DType element, const Values *words, LLVMValueRef *registers) {
    int count = 1 << count_bits(words->unused);
    for (uint32_t r = 0; r < words->count; r++) {
        if (r & words->unused)
            continue;
        LLVMValueRef elements[MAX_WORD_ELEMENTS], packed[MAX_ELEMENT_WORDS] = {words[0].items[r], words[1].items[r]};
        emit_unpack(e, element, packed, count, elements);
        for (int i = 0; i < count; i++)
            registers[r | scatter_bits((uint32_t)i, words->unused)] = elements[i];
    }
}

static Values new_values(Emitter *e, uint32_t count, uint32_t unused) {
    return (Values){NEW_ARRAY(e->job, LLVMValueRef, count), count, unused};
}

static void convert_within_warps(Emitter *e, const ShufflePlan *plan, const Tiles *from, const Tiles *to, int tile) {
    uint32_t old_count = (uint32_t)layout_registers(&from->layout), new_count = (uint32_t)layout_registers(&to->layout);
    if (plan->is_own_lane && !combine_columns(plan->register_lanes, new_count - 1)) {
        Values old = {job_copy(e->job, tiles_registers(from, tile), old_count * sizeof(LLVMValueRef)), old_count, 0};
        exchange_values(e, plan, old, (Values){tiles_registers(to, tile), new_count, 0});
        return;
    }
    DType element = tiles_element(from, tile);
    Values old[MAX_ELEMENT_WORDS], new[MAX_ELEMENT_WORDS];
    for (int i = 0; i < MAX_ELEMENT_WORDS; i++) {
        old[i] = new_values(e, old_count, combine_columns(plan->sources, plan->packed));
        new[i] = new_values(e, new_count, plan->packed);
    }
    pack_values(e, element, tiles_registers(from, tile), old);
    for (int i = 0; i < (dtype_bytes(element) == 8 ? 2 : 1); i++)
        exchange_values(e, plan, old[i], new[i]);
    unpack_values(e, element, new, tiles_registers(to, tile));
}

// One tile's way through scratch.
typedef struct Passage {
    ScratchPlan plan;
    LLVMValueRef base;
    uint32_t rounds; // 0 if it stays within warps
} Passage;

static void convert_round(Emitter *e, const Passage *passages, const Tiles *from, const Tiles *to, uint32_t round) {
    for (int i = 0; i < tiles_count(from); i++) {
        const ScratchPlan *plan = &passages[i].plan;
        if (round < passages[i].rounds)
            emit_planned_store(e, passages[i].base, &plan->store, &from->layout, tiles_element(from, i),
                               plan->round_mask, scatter_bits(round, plan->round_mask), tiles_registers(from, i));
    }
    emit_barrier(e);
    for (int i = 0; i < tiles_count(from); i++) {
        const ScratchPlan *plan = &passages[i].plan;
        uint32_t part_mask = gather_bits(plan->round_mask, layout_register_mask(&to->layout));
        if (round < passages[i].rounds)
            emit_planned_load(e, passages[i].base, &plan->load, &to->layout, tiles_element(to, i), part_mask,
                              scatter_bits(round, part_mask), tiles_registers(to, i));
    }
}

Tiles tiles_convert(Emitter *e, const Tiles *tiles, const Layout *to, int *scratch_used) {
    if (layout_equal(&tiles->layout, to))
        return *tiles;
    Tiles result = tiles_new(e, tiles->op, to);
    Passage *passages = NEW_ARRAY(e->job, Passage, tiles_count(tiles));
    uint32_t rounds = 0;
    for (int i = 0; i < tiles_count(tiles); i++) {
        Conversion conversion = plan_conversion(e->function, &tiles->layout, to, tiles_element(tiles, i));
        if (!conversion.uses_scratch) {
            convert_within_warps(e, &conversion.shuffle, tiles, &result, i);
            continue;
        }
        passages[i] = (Passage){.plan = conversion.scratch,
                                .base = emit_binary_with(e, LLVMAdd, emit_shared_base(e, tiles->op), *scratch_used),
                                .rounds = 1U << count_bits(conversion.scratch.round_mask)};
        rounds = passages[i].rounds > rounds ? passages[i].rounds : rounds;
        *scratch_used += scratch_part_bytes(&conversion);
    }
    for (uint32_t round = 0; round < rounds; round++) {
        if (round)
            emit_barrier(e);
        convert_round(e, passages, tiles, &result, round);
    }
    return result;
}

void emit_convert(Emitter *e, const Op *op) {
    int scratch_used = 0;
    Tiles operand = tiles_of_operands(e, op);
    Tiles result = tiles_convert(e, &operand, &op->results[0]->type->layout, &scratch_used);
    tiles_define_results(e, &result);
}
