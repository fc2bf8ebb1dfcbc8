// Anchors offer their layouts to their neighbours, which pass them on. A node keeps the first offer that it gets, so
// the order of one worklist settles every conflict, and a conversion appears only where two regions meet.
#include "compiler/passes/layout/anchors.h"
#include "compiler/passes/layout/neighbours.h"
#include "compiler/passes/layout/search.h"

// Among nodes of one size that run equally often, the higher rank goes first.
typedef enum Rank {
    RANK_PLAIN, // these three are fallbacks, which wait for all other offers of their size
    RANK_OPERAND,
    RANK_LIFTED,
    RANK_ACCESS,
    RANK_FROM_ACCESS,
    RANK_FROM_DOT_RESHAPED, // so that two accumulators meet at the transposition between them
    RANK_FROM_DOT,
    RANK_DOT,
} Rank;

typedef struct Offer {
    uint64_t priority;
    Node *node;
    Rank rank;
    Choice choice; // with no origin for the plain layout
} Offer;

typedef struct Offers {
    LayoutGraph *graph;
    LIST(Offer) heap;
    uint32_t sequence;
    WishList wishes;
    const Node *last_access; // that has taken its layout
} Offers;

// Larger tiles go first, as they cost most to convert and layouts pass from large to small; then inner loops.
static void push(Offers *offers, Node *node, Choice choice, Rank rank, int merit) {
    int depth = rank < RANK_ACCESS ? 0 : 1 + highest_bit((uint64_t)node->runs);
    uint64_t priority = (uint64_t)shape_bits(&node->bare->shape) << 56 | (uint64_t)depth << 44 | (uint64_t)rank << 40 |
                        (uint64_t)merit << 32 | ~offers->sequence++;
    Offer offer = {priority, node, rank, choice};
    PUSH(offers->graph->function->job, offers->heap, offer);
    Offer *heap = offers->heap.items;
    int at = offers->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].priority < priority; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = offer;
}

static Offer pop(Offers *offers) {
    Offer *heap = offers->heap.items;
    int count = --offers->heap.count, at = 0;
    Offer best = heap[0], last = heap[count];
    for (int child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].priority > heap[child].priority;
        if (heap[child].priority < last.priority)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return best;
}

static bool is_open(const Node *node) {
    return !node->choice.origin && node->kind != NODE_ACCESS && node->kind != NODE_DOT;
}

static Rank rank_passed_on(const Offer *offer, const Wish *wish) {
    if (wish->is_lifted)
        return RANK_LIFTED;
    if (offer->rank <= RANK_FROM_ACCESS)
        return RANK_FROM_ACCESS;
    bool is_as_in_dot = placement_equal(wish->placement, offer->choice.placement);
    return is_as_in_dot && offer->rank != RANK_FROM_DOT_RESHAPED ? RANK_FROM_DOT : RANK_FROM_DOT_RESHAPED;
}

// An assertion's condition is mostly recomputed from the indices of an access, and in its layout shares that work.
static Choice fallback_choice(const Offers *offers, const Node *node) {
    const Node *access = offers->last_access;
    if (node->op->code == OP_ASSERT && access && shape_equal(&access->bare->shape, &node->bare->shape))
        return access->choice;
    return choice_of(plain_layout(offers->graph->function, node->bare));
}

static void accept(Offers *offers, Offer offer) {
    Node *node = offer.node;
    if (!offer.choice.origin)
        offer.choice = fallback_choice(offers, node);
    if (node->kind == NODE_ACCESS)
        offers->last_access = node;
    node->choice = (Choice){runnable_placement(node, offer.choice.placement), offer.choice.origin};
    offers->wishes.count = 0;
    find_neighbours(offers->graph, node, FIRST_VISIT, &offers->wishes);
    for (const Wish *wish = offers->wishes.items; wish < offers->wishes.items + offers->wishes.count; wish++)
        if (is_open(wish->node))
            push(offers, wish->node, (Choice){wish->placement, offer.choice.origin}, rank_passed_on(&offer, wish), 0);
}

// Full vectors of wide elements first: narrower elements coalesce in their layout too, but not the reverse.
static int merit_of_access(const Node *access) {
    DType element = dtype_pointee(access->op->operands[ACCESS_POINTERS]->type->element);
    int size_bits = lowest_bit((uint64_t)dtype_bytes(element));
    return 4 * (count_bits(access->pattern.vector) + size_bits) + size_bits;
}

static void make_own_offer(Offers *offers, Node *node) {
    if (node->kind == NODE_DOT)
        push(offers, node, node->liked, RANK_DOT, 0);
    else if (node->kind == NODE_ACCESS)
        push(offers, node, node->liked, RANK_ACCESS, merit_of_access(node));
    else if (node->kind == NODE_OPERAND)
        push(offers, node, node->liked, RANK_OPERAND, 0);
}

void give_first_layouts(LayoutGraph *graph) {
    Offers offers = {.graph = graph};
    for (int i = 0; i < graph->nodes.count; i++)
        make_own_offer(&offers, graph->nodes.items[i]);
    // Last first, since layouts always pass from a result to its operands.
    for (int i = graph->nodes.count - 1; i >= 0; i--)
        if (!graph->nodes.items[i]->is_recomputed && !graph->nodes.items[i]->liked.origin)
            push(&offers, graph->nodes.items[i], (Choice){0}, RANK_PLAIN, 0);
    while (offers.heap.count) {
        Offer next = pop(&offers);
        if (!next.node->choice.origin)
            accept(&offers, next);
    }
}
