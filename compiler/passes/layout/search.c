// Chooses layouts by their price. first_answer.c gives every node of the graph (graph.h) a layout, by letting dots and
// accesses spread theirs. Connected nodes that agree form a *region*, and where two regions meet, a tile is converted.
// This file then tries *moves*, and keeps each one that lowers the price of the whole (costs.c, ledger.c).
//
// The main move is a *flood*. One node takes a new layout, and its region follows, node by node, nearest first. The
// price is known after every step, and the flood is taken back to the step at which it was lowest. So one move can
// remove a conversion, or only push it to where the tile is narrowest. Take a transposing copy of fp16, scaled in fp32:
//
//     load -> widen -> scale -> narrow => store        all in A, the load's layout, but the store in B
//
// Flooding the store with A removes the conversion (=>), but then it writes two bytes at a time. Flooding `narrow` with
// B moves the conversion to the fp32 tile, and so does `scale`; `widen` brings it back to fp16, at the first price; and
// `load` removes it, but reads two bytes at a time. No step is cheaper than none, so both floods are undone.
//
// A node is flooded with the layouts that it has a reason to want:
//   - that of a neighbour with which it disagrees, or that of another reader of its operand;
//   - for an access, the one that coalesces it, if that is cheaper than its own;
//   - for a dot's operand, that of its fragments, and those that fill its buffer by vectors;
//   - for a reduction or scan, its own with fewer threads along the axis.
// Two more moves choose between converting a tile and recomputing it, in either direction.
//
// Nodes are examined in order, and again after a move near them, so the result is deterministic. A kernel in which all
// agree and are content tries no move. The search ends early when it has spent a fixed number of steps for each node.
#include "compiler/passes/layout/search.h"

#include <stdlib.h>

#include "compiler/passes/layout/costs.h"
#include "compiler/passes/layout/ledger.h"
#include "compiler/passes/layout/neighbours.h"

enum { STEPS_A_NODE = 256, LEAST_STEPS = 4096 };

// A region that has refused a layout is flooded with it again only this far.
enum { SHORT_FLOOD = 4 };

// What a second load of the same tile finds in the first-level cache; and the longest chain that follows such loads.
enum { MOST_RELOADED_BYTES = 2048, MOST_RECOMPUTED = 12 };

// These lanes fill a line, if each takes 16 bytes.
enum { LANE_BITS_A_LINE = 3 };

typedef struct Search {
    LayoutGraph *graph;
    Job *job;
    Ledger ledger;
    int64_t budget;
    NodeList waiting;
    int visit, flood;
    WishList front, before, after; // of the current flood; and of one of its nodes, around its change
} Search;

// The lowest price that a move has passed, and the changes up to there.
typedef struct Best {
    Price start, demands_at_start, total;
    int changes;
} Best;

static void wait_for(Search *search, Node *node) {
    if (!node->is_waiting)
        PUSH(search->job, search->waiting, node);
    node->is_waiting = true;
}

static void list_neighbours(Search *search, const Node *node, WishList *wishes) {
    wishes->count = 0;
    find_neighbours(search->graph, node, ++search->visit, wishes);
    search->ledger.steps += wishes->count;
}

static bool is_granted(const Wish *wish) {
    return placement_equal(wish->node->choice.placement, wish->placement);
}

static Best begin_move(Search *search) {
    search->ledger.changes.count = 0;
    return (Best){.start = search->ledger.total, .demands_at_start = search->ledger.of_demands, .total = INT64_MAX};
}

// Prices know nothing of latency, which a conversion adds. So a move that brings more of them pays half as much again
// for those.
static void note_price(const Search *search, Best *best) {
    const Ledger *ledger = &search->ledger;
    Price added = ledger->of_demands - best->demands_at_start, total = ledger->total + (added > 0 ? added / 2 : 0);
    if (total < best->total) {
        best->total = total;
        best->changes = ledger->changes.count;
    }
}

// Says whether any of the move is kept.
static bool end_move(Search *search, const Best *best) {
    Ledger *ledger = &search->ledger;
    ledger_undo(ledger, best->total < best->start ? best->changes : 0);
    for (const Change *change = ledger->changes.items; change < ledger->changes.items + ledger->changes.count;
         change++) {
        wait_for(search, change->node);
        if (change->node->is_recomputed)
            continue;
        list_neighbours(search, change->node, &search->after);
        for (int i = 0; i < search->after.count; i++)
            if (!is_granted(&search->after.items[i]))
                wait_for(search, search->after.items[i].node);
    }
    return ledger->changes.count > 0;
}

// Floods.

// A node with one port leads nowhere, so it can be judged on the spot.
static void settle_leaf(Search *search, Node *leaf, Choice choice) {
    Ledger *ledger = &search->ledger;
    Price before = ledger->total;
    ledger_place(ledger, leaf, choice);
    if (ledger->total > before)
        ledger_undo(ledger, ledger->changes.count - 1);
}

// Changes one node, and adds those of its region that it leaves behind to the front.
static void flood_node(Search *search, Node *node, Choice choice) {
    list_neighbours(search, node, &search->before);
    ledger_place(&search->ledger, node, choice);
    list_neighbours(search, node, &search->after);
    for (int i = 0; i < search->after.count; i++) {
        Wish wish = search->after.items[i];
        Node *next = wish.node;
        if (is_granted(&wish) || node_is_fixed(next) || next->flood == search->flood)
            continue;
        if (next->read_count + next->give_count == 1) {
            settle_leaf(search, next, (Choice){wish.placement, choice.origin});
        } else if (is_granted(&search->before.items[i])) {
            next->flood = search->flood;
            PUSH(search->job, search->front, wish);
        }
    }
}

static void note_runner_up(Node *node, Choice choice, Price loss) {
    if (node->runner_up.origin && !placement_equal(node->runner_up.placement, node->choice.placement) &&
        node->runner_up_loss <= loss)
        return;
    node->runner_up = choice;
    node->runner_up_loss = loss;
}

static bool try_flood(Search *search, Wish seed, const Type *origin) {
    Node *first = seed.node;
    if (is_granted(&seed) || node_is_fixed(first))
        return false;
    Choice old = first->choice;
    Best best = begin_move(search);
    int most_steps = placement_equal(first->rejected, seed.placement) ? SHORT_FLOOD : INT32_MAX;
    first->flood = ++search->flood;
    search->front.count = 0;
    PUSH(search->job, search->front, seed);
    for (int i = 0; i < min_int(search->front.count, most_steps) && search->ledger.steps < search->budget; i++) {
        Wish wish = search->front.items[i];
        wish.node->rejected = wish.placement;
        flood_node(search, wish.node, (Choice){wish.placement, origin});
        note_price(search, &best);
    }
    bool is_kept = end_move(search, &best);
    if (best.changes)
        note_runner_up(first, is_kept ? old : (Choice){seed.placement, origin}, llabs(best.total - best.start));
    return is_kept;
}

static bool try_choice(Search *search, Node *node, Choice choice) {
    return try_flood(search, (Wish){.node = node, .placement = choice.placement}, choice.origin);
}

static bool try_to_win_neighbours(Search *search, const Node *node) {
    WishList wishes = {0};
    list_neighbours(search, node, &search->after);
    for (int i = 0; i < search->after.count; i++)
        if (!is_granted(&search->after.items[i]))
            PUSH(search->job, wishes, search->after.items[i]);
    for (int i = 0; i < wishes.count; i++)
        if (try_flood(search, wishes.items[i], node->choice.origin))
            return true;
    return false;
}

static bool try_layouts_of_other_readers(Search *search, const Node *node) {
    for (const Port *port = node->reads; port < node->reads + node->read_count; port++) {
        const Tile *tile = tile_of(search->graph, port->value);
        for (const Demand *demand = tile->demands; demand; demand = demand->next)
            if (demand->readers && demand->price &&
                try_flood(search, wish_through(port, demand->choice.placement), demand->choice.origin))
                return true;
    }
    return false;
}

// What an operand gains may lie with the nodes before it, so all its layouts are tried.
static bool try_layouts_of_operand(Search *search, Node *node) {
    const Choice choices[] = {node->operand.fragments, node->liked, node->operand.across};
    for (int i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i].origin && try_choice(search, node, choices[i]))
            return true;
        // Nothing beats another dot's result that is already in fragments.
        if (placement_equal(node->choice.placement, node->operand.fragments.placement) &&
            node->choice.origin->encoding.kind == ENCODING_MMA)
            break;
    }
    return false;
}

static bool try_liked_layouts(Search *search, Node *node) {
    if (node->kind == NODE_OPERAND)
        return try_layouts_of_operand(search, node);
    if (!node->liked.origin || placement_equal(node->choice.placement, node->liked.placement))
        return false;
    return node_price(search->graph, node, node->liked.placement) < node->price &&
           try_choice(search, node, node->liked);
}

// The thread bits from `first` up trade their bits of the axis for the highest others of the registers.
static Placement off_axis(Placement placement, uint32_t axis, int first) {
    for (int bit = MAX_THREAD_BITS - 1; bit >= first && placement.registers & ~axis; bit--)
        if (placement_column(&placement, bit) & axis)
            placement = placement_trade(placement, bit, 1U << highest_bit(placement.registers & ~axis));
    return placement;
}

// Only thread bits from `lowest` up are traded.
static bool try_fewer_threads_along_axis(Search *search, Node *node, int lowest) {
    static const int FIRST_TRADED[] = {LANE_BITS, LANE_BITS_A_LINE, 0};
    if (node->kind != NODE_COLLECTIVE || node->choice.origin->encoding.kind == ENCODING_MMA)
        return false;
    Choice tried = node->choice;
    for (int i = 0; i < COUNT_OF(FIRST_TRADED) && FIRST_TRADED[i] >= lowest; i++) {
        Placement traded = off_axis(node->choice.placement, node->collective.axis, FIRST_TRADED[i]);
        if (placement_equal(traded, tried.placement) || placement_equal(traded, node->rejected))
            continue;
        tried.placement = traded;
        if (try_choice(search, node, tried))
            return true;
    }
    return false;
}

// Converting or recomputing.

static bool is_read_in_several_layouts(const Search *search, const Node *node) {
    return count_demands(tile_of(search->graph, node->gives[0].value)) > 1;
}

// Of a chain that is computed in several layouts, the last tile is made in one of them instead.
static bool try_to_compute_once(Search *search, Node *node) {
    if (node->kind != NODE_COMPUTE || node->stays_recomputed || !is_read_in_several_layouts(search, node))
        return false;
    const Tile *tile = tile_of(search->graph, node->gives[0].value);
    for (const Port *reader = tile->readers; reader; reader = reader->next_reader)
        if (reader->node->kind == NODE_COMPUTE && reader->node->is_recomputed &&
            is_read_in_several_layouts(search, reader->node))
            return false;
    Best best = begin_move(search);
    for (const Demand *demand = tile->demands; demand; demand = demand->next)
        if (demand->readers) {
            ledger_place(&search->ledger, node, demand->choice);
            note_price(search, &best);
        }
    return end_move(search, &best);
}

static bool can_be_recomputed(const Node *node) {
    const Op *op = node->op;
    if (node->kind == NODE_ACCESS)
        return op->code == OP_LOAD && !op->attributes.access.is_volatile && !node->pattern.shares &&
               type_tile_bytes(node->bare) <= MOST_RELOADED_BYTES;
    return node->kind == NODE_VIEW || (node->kind == NODE_COMPUTE && op->code != OP_ASM);
}

// Lists all that the node's tile comes from, back to its loads, if that is a short chain that can be repeated.
static int find_short_chain(Search *search, Node *node, Node **chain) {
    int count = 0;
    chain[count++] = node;
    node->flood = ++search->flood;
    for (int i = 0; i < count; i++) {
        if (!can_be_recomputed(chain[i]))
            return 0;
        for (const Port *port = chain[i]->reads; port < chain[i]->reads + chain[i]->read_count; port++) {
            Node *maker = tile_of(search->graph, port->value)->maker->node;
            if (maker->flood == search->flood || (maker->kind == NODE_ACCESS && maker->pattern.is_staged))
                continue;
            if (count == MOST_RECOMPUTED)
                return 0;
            maker->flood = search->flood;
            chain[count++] = maker;
        }
    }
    return count;
}

static bool is_converted(const Search *search, const Node *node) {
    const Demand *demand = tile_of(search->graph, node->gives[0].value)->demands;
    while (demand && !demand->price)
        demand = demand->next;
    return demand != NULL;
}

static bool try_to_recompute(Search *search, Node *node) {
    Node *chain[MOST_RECOMPUTED];
    if (node->give_count != 1 || node_is_fixed(node) || !is_converted(search, node))
        return false;
    Best best = begin_move(search);
    for (int i = 0, count = find_short_chain(search, node, chain); i < count; i++)
        if (!chain[i]->is_recomputed) {
            ledger_recompute(&search->ledger, chain[i]);
            note_price(search, &best);
        }
    return end_move(search, &best);
}

static bool examine(Search *search, Node *node) {
    if (node->is_recomputed)
        return try_to_compute_once(search, node);
    // Its conversion becomes part of the transport, and so must not move up. The store may still do without it.
    if (has_transport(node) && node->op->code == OP_STORE)
        return false;
    return try_to_win_neighbours(search, node) || try_layouts_of_other_readers(search, node) ||
           try_liked_layouts(search, node) || try_to_recompute(search, node);
}

static void examine_those_waiting(Search *search) {
    for (int next = 0; next < search->waiting.count && search->ledger.steps < search->budget; next++) {
        Node *node = search->waiting.items[next];
        node->is_waiting = false;
        if (examine(search, node))
            wait_for(search, node);
    }
    search->waiting.count = 0;
}

void improve_layouts(LayoutGraph *graph) {
    Search search = {.graph = graph, .job = graph->function->job, .ledger = ledger_open(graph), .visit = FIRST_VISIT};
    search.budget = search.ledger.steps + LEAST_STEPS + (int64_t)STEPS_A_NODE * graph->nodes.count;
    for (int i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->kind != NODE_VIEW)
            wait_for(&search, graph->nodes.items[i]);
    // No access minds which warp does what, so trading warps comes first. Trading lanes waits until regions have
    // settled.
    for (int i = 0; i < graph->nodes.count && search.ledger.steps < search.budget; i++)
        try_fewer_threads_along_axis(&search, graph->nodes.items[i], LANE_BITS);
    examine_those_waiting(&search);
    for (int i = 0; i < graph->nodes.count && search.ledger.steps < search.budget; i++)
        if (try_fewer_threads_along_axis(&search, graph->nodes.items[i], 0))
            examine_those_waiting(&search);
}
