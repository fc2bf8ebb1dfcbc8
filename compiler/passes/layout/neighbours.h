// How one node's layout bears on those of others.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_NEIGHBOURS_H
#define TILEC_COMPILER_PASSES_LAYOUT_NEIGHBOURS_H

#include "compiler/passes/layout/graph.h"

// The layout of a recomputed tile's operand, given its own.
Placement placement_of_operand(const Port *operand, Placement result);

// The nearest layout in which the node can run.
Placement runnable_placement(const Node *node, Placement placement);

// The layout that would spare a node its conversion.
typedef struct Wish {
    Node *node;
    Placement placement;
    bool is_lifted; // it was made up from the layout of a smaller tile
} Wish;

typedef LIST(Wish) WishList;

// Appends the nodes that make what `node` reads or read what it makes, be that through recomputed tiles. Calls with the
// same `visit` pass through each of those only once. The order does not depend on any layout.
void find_neighbours(LayoutGraph *graph, const Node *node, int visit, WishList *wishes);

// The wish that gives the port `placement`.
Wish wish_through(const Port *port, Placement placement);

#endif
