#include "compiler/passes/layout/ledger.h"

#include "compiler/passes/layout/costs.h"
#include "compiler/passes/layout/neighbours.h"

int count_demands(const Tile *tile) {
    int count = 0;
    for (const Demand *demand = tile->demands; demand; demand = demand->next)
        count += demand->readers > 0;
    return count;
}

// One that has lost its readers is used again.
static Demand *find_demand(Ledger *ledger, Tile *tile, Choice choice) {
    Demand *unused = NULL;
    for (Demand *demand = tile->demands; demand; demand = demand->next) {
        if (demand->readers && placement_equal(demand->choice.placement, choice.placement))
            return demand;
        unused = demand->readers ? unused : demand;
    }
    if (!unused) {
        unused = NEW(ledger->graph->function->job, Demand);
        unused->next = tile->demands;
        tile->demands = unused;
    }
    unused->choice = choice;
    return unused;
}

static void reprice(Ledger *ledger, const Value *value, Demand *demand) {
    Price old = demand->price;
    demand->price = demand->readers ? demand_price(ledger->graph, value, demand->choice.placement) : 0;
    ledger->total += demand->price - old;
    ledger->of_demands += demand->price - old;
}

static void push_operands(LayoutGraph *graph, const Node *node, Placement placement) {
    for (const Port *port = node->reads; port < node->reads + node->read_count; port++)
        PUSH(graph->function->job, graph->pending, ((Reach){port->value, placement_of_operand(port, placement)}));
}

// Adds `change`, 1 or -1, to the readers of the node's operands. A recomputed one passes its first reader on to its own
// operands, and the loss of its last.
static void count_readers(Ledger *ledger, const Node *node, Choice choice, int change) {
    LayoutGraph *graph = ledger->graph;
    for (push_operands(graph, node, choice.placement); graph->pending.count; ledger->steps++) {
        Reach reach = graph->pending.items[--graph->pending.count];
        Tile *tile = tile_of(graph, reach.value);
        Demand *demand = find_demand(ledger, tile, (Choice){reach.placement, choice.origin});
        demand->readers += change;
        if (demand->readers != (change > 0))
            continue;
        reprice(ledger, reach.value, demand);
        if (tile->maker->node->is_recomputed)
            push_operands(graph, tile->maker->node, reach.placement);
    }
}

// For each layout in which the node runs.
static void count_all_readers(Ledger *ledger, const Node *node, int change) {
    if (!node->is_recomputed) {
        count_readers(ledger, node, node->choice, change);
        return;
    }
    for (const Demand *demand = tile_of(ledger->graph, node->gives[0].value)->demands; demand; demand = demand->next)
        if (demand->readers)
            count_readers(ledger, node, demand->choice, change);
}

static void reprice_node(Ledger *ledger, Node *node) {
    ledger->total -= node->price;
    node->price = node->is_recomputed ? 0 : node_price(ledger->graph, node, node->choice.placement);
    ledger->total += node->price;
    ledger->steps++;
}

static void set_state(Ledger *ledger, Node *node, Choice choice, bool is_recomputed) {
    count_all_readers(ledger, node, -1);
    node->choice = choice;
    node->is_recomputed = is_recomputed;
    count_all_readers(ledger, node, 1);
    reprice_node(ledger, node);
    for (const Port *port = node->gives; port < node->gives + node->give_count; port++)
        for (Demand *demand = tile_of(ledger->graph, port->value)->demands; demand;
             demand = demand->next, ledger->steps++)
            reprice(ledger, port->value, demand);
}

static void change(Ledger *ledger, Node *node, Choice choice, bool is_recomputed) {
    PUSH(ledger->graph->function->job, ledger->changes, ((Change){node, node->choice, node->is_recomputed}));
    set_state(ledger, node, choice, is_recomputed);
}

void ledger_place(Ledger *ledger, Node *node, Choice choice) {
    change(ledger, node, choice, false);
}

void ledger_recompute(Ledger *ledger, Node *node) {
    change(ledger, node, node->choice, true);
}

void ledger_undo(Ledger *ledger, int kept) {
    while (ledger->changes.count > kept) {
        Change last = ledger->changes.items[--ledger->changes.count];
        set_state(ledger, last.node, last.choice, last.was_recomputed);
    }
}

Ledger ledger_open(LayoutGraph *graph) {
    Ledger ledger = {.graph = graph};
    for (int i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (node->is_recomputed)
            continue;
        count_readers(&ledger, node, node->choice, 1);
        reprice_node(&ledger, node);
    }
    return ledger;
}
