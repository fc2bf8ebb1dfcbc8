// Plans a conversion within warps. Each index bit lies in a register or a thread bit on each side. The one hard case
// is a bit that goes from registers to threads, since a lane can offer only one register at a time.
#include "layouts/conversion.h"

typedef struct Planner {
    const Layout *from, *to;
    ShufflePlan *plan;
    uint32_t waiting;   // new thread bits whose index bit is an old register bit
    uint32_t copies;    // old thread bits that hold copies, and have no task yet
    uint32_t gathering; // old lane bits whose index bit is a new register bit, and that have no partner yet
} Planner;

// The waiting thread bit reads along an old thread bit, whose value chooses the register that is offered there. If
// that bit stands for a new register bit, the two index bits trade places along a diagonal.
static void pair_thread_bits(Planner *planner, int waiting, int old) {
    ShufflePlan *plan = planner->plan;
    uint32_t offered = gather_bits(layout_thread_columns(planner->to)[waiting], layout_register_mask(planner->from));
    uint32_t kept = gather_bits(layout_thread_columns(planner->from)[old], layout_register_mask(planner->to));
    plan->offer_flips[old] = offered;
    plan->thread_lanes[waiting] |= 1U << old & (WARP_SIZE - 1);
    if (kept) {
        plan->sources[lowest_bit(kept)] = offered;
        plan->keep_flips[waiting] = kept;
    }
    planner->waiting &= ~(1U << waiting);
    planner->copies &= ~(1U << old);
    planner->gathering &= ~(1U << old);
}

// A thread bit pairs with itself where it can, so that data stays in its lane; and always where it is a warp bit.
static bool pair_waiting_bits(Planner *planner) {
    for (uint32_t own = planner->waiting & (planner->copies | planner->gathering); own; own &= own - 1)
        pair_thread_bits(planner, lowest_bit(own), lowest_bit(own));
    planner->copies &= WARP_SIZE - 1;
    while (planner->waiting && (planner->copies | planner->gathering))
        pair_thread_bits(planner, lowest_bit(planner->waiting),
                         lowest_bit(planner->copies ? planner->copies : planner->gathering));
    return !planner->waiting;
}

static int count_nonzero(const uint32_t *columns, int count) {
    int nonzero = 0;
    for (int i = 0; i < count; i++)
        nonzero += columns[i] != 0;
    return nonzero;
}

// Only shuffled elements are worth packing.
static int pack_and_price(const Layout *from, const Layout *to, int element_bytes, ShufflePlan *plan) {
    int gathered_bits = count_nonzero(plan->register_lanes, to->register_bits);
    if (plan->is_own_lane && !gathered_bits)
        return 0;
    Run word = {0};
    run_extend(&word, layout_register_mask(from) & layout_register_mask(to),
               WORD_BITS - lowest_bit((uint64_t)element_bytes));
    plan->packed = gather_bits(word.mask, layout_register_mask(to));

    int words_each = element_bytes == 8 ? 2 : 1;
    int words = words_each * layout_registers(to) >> word.length;
    int shuffles = plan->is_own_lane ? words - (words >> gathered_bits) : words;
    int swaps = count_nonzero(plan->keep_flips, MAX_THREAD_BITS);
    int halvings = count_nonzero(plan->offer_flips, MAX_THREAD_BITS) - swaps;
    int offered = words_each * layout_registers(from) >> word.length;
    return shuffles * SHUFFLE_PRICE + SELECT_PRICE * (2 * swaps * words + offered - (offered >> halvings));
}

int plan_shuffles(const Layout *from, const Layout *to, int element_bytes, ShufflePlan *plan) {
    const uint32_t *old = layout_thread_columns(from), *new = layout_thread_columns(to);
    // A warp that holds a copy serves itself, whatever it must end with.
    for (int bit = LANE_BITS; bit < LANE_BITS + from->warp_bits; bit++)
        if (old[bit] && old[bit] != new[bit])
            return IMPOSSIBLE_PRICE;

    memset(plan, 0, sizeof *plan);
    for (int bit = 0; bit < to->register_bits; bit++) {
        plan->sources[bit] = gather_bits(to->columns[bit], layout_register_mask(from));
        plan->register_lanes[bit] = layout_threads_along(from, to->columns[bit]);
    }
    for (int bit = 0; bit < LANE_BITS + to->warp_bits; bit++)
        plan->thread_lanes[bit] = layout_threads_along(from, new[bit]) & (WARP_SIZE - 1);
    Planner planner = {.from = from,
                       .to = to,
                       .plan = plan,
                       .waiting = layout_threads_along(to, layout_register_mask(from)),
                       .copies = layout_copy_mask(from),
                       .gathering = layout_threads_along(from, layout_register_mask(to))};
    if (!pair_waiting_bits(&planner))
        return IMPOSSIBLE_PRICE;

    // Of the lanes that hold copies, a thread reads the one that is most like itself.
    for (int bit = 0; bit < LANE_BITS; bit++)
        plan->thread_lanes[bit] |= planner.copies & 1U << bit;
    plan->is_own_lane = true;
    for (int bit = 0; bit < MAX_THREAD_BITS; bit++)
        plan->is_own_lane &= plan->thread_lanes[bit] == (1U << bit & (WARP_SIZE - 1));
    return pack_and_price(from, to, element_bytes, plan);
}
