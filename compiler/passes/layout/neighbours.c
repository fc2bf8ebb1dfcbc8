#include "compiler/passes/layout/neighbours.h"

// Many nodes may read one long chain of recomputed tiles, so a walk passes only this many.
enum { LONGEST_WALK = 48 };

static Placement permuted(Placement placement, const Shape *shape, const uint8_t *order) {
    Layout layout = placement_layout(placement);
    layout = layout_permute(&layout, shape, order);
    return placement_of(&layout);
}

Placement placement_of_operand(const Port *operand, Placement result) {
    const Op *op = operand->node->op;
    if (op->code != OP_PERMUTE)
        return placement_drop(result, operand->dropped);
    const Shape *shape = &op->results[0]->type->shape;
    uint8_t inverse[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        inverse[op->attributes.order[axis]] = (uint8_t)axis;
    return permuted(result, shape, inverse);
}

// The index bits that each thread must hold whole: a pair, or a pack of inline assembly.
static uint32_t unsplit_bits(const Node *node) {
    if (node->kind == NODE_PAIRS)
        return 1;
    uint32_t pack = node->op->code == OP_ASM ? (uint32_t)node->op->attributes.assembly.pack : 0;
    return is_power_of_two(pack) ? pack - 1 : 0;
}

// Threads that hold parts of a pack trade those bits for the lowest that their registers span, or else hold copies.
// Those that split a pair always hold copies, so that the halves keep their layout.
Placement runnable_placement(const Node *node, Placement placement) {
    uint32_t unsplit = unsplit_bits(node);
    for (int bit = 0; unsplit && bit < MAX_THREAD_BITS; bit++) {
        uint32_t spare = node->kind == NODE_PAIRS ? 0 : placement.registers & ~unsplit;
        if (placement_column(&placement, bit) & unsplit)
            placement = placement_trade(placement, bit, spare & -spare);
    }
    return placement;
}

Wish wish_through(const Port *port, Placement placement) {
    Node *node = port->node;
    placement = placement_lift(placement, port->dropped, node->choice.placement);
    return (Wish){node, runnable_placement(node, placement), port->dropped && node->kind != NODE_PAIRS};
}

static void push(LayoutGraph *graph, const Value *value, Placement placement) {
    PUSH(graph->function->job, graph->pending, ((Reach){value, placement}));
}

static void find_makers(LayoutGraph *graph, int visit, WishList *wishes) {
    for (int passed = 0; graph->pending.count;) {
        Reach reach = graph->pending.items[--graph->pending.count];
        const Port *maker = tile_of(graph, reach.value)->maker;
        Node *node = maker->node;
        if (!node->is_recomputed) {
            PUSH(graph->function->job, *wishes, wish_through(maker, reach.placement));
        } else if (node->backward_visit != visit && passed++ < LONGEST_WALK) {
            node->backward_visit = visit;
            for (const Port *port = node->reads; port < node->reads + node->read_count; port++)
                push(graph, port->value, placement_of_operand(port, reach.placement));
        }
    }
}

// A small tile says too little of the layout of its broadcast, so the walk ends there.
static void find_readers(LayoutGraph *graph, int visit, WishList *wishes) {
    for (int passed = 0; graph->pending.count;) {
        Reach reach = graph->pending.items[--graph->pending.count];
        for (const Port *port = tile_of(graph, reach.value)->readers; port; port = port->next_reader) {
            Node *node = port->node;
            if (!node->is_recomputed) {
                PUSH(graph->function->job, *wishes, wish_through(port, reach.placement));
            } else if (!port->dropped && node->forward_visit != visit && passed++ < LONGEST_WALK) {
                node->forward_visit = visit;
                const Op *op = node->op;
                bool permutes = op->code == OP_PERMUTE;
                push(graph, op->results[0],
                     permutes ? permuted(reach.placement, &reach.value->type->shape, op->attributes.order)
                              : reach.placement);
            }
        }
    }
}

void find_neighbours(LayoutGraph *graph, const Node *node, int visit, WishList *wishes) {
    for (int i = 0; i < node->read_count; i++)
        push(graph, node->reads[i].value, port_placement(&node->reads[i]));
    find_makers(graph, visit, wishes);
    for (int i = 0; i < node->give_count; i++)
        push(graph, node->gives[i].value, port_placement(&node->gives[i]));
    find_readers(graph, visit, wishes);
}
