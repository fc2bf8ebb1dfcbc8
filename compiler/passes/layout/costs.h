// The cost model: what each node takes in a layout, and each tile to reach one. layouts/prices.h has the unit.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_COSTS_H
#define TILEC_COMPILER_PASSES_LAYOUT_COSTS_H

#include "compiler/passes/layout/graph.h"

// What the prices of nodes rest on, whatever their layout.
int element_price(const Op *op);
AccessPattern access_pattern(const AddressFacts *facts, const Op *access);
Collective describe_collective(const Op *op);

// Over all the times that the node runs.
Price node_price(LayoutGraph *graph, const Node *node, Placement placement);

// Of having a tile in this layout: by recomputing it from its operands, or else by converting it.
Price demand_price(LayoutGraph *graph, const Value *value, Placement placement);

// The axis of a computed operand along which its buffer is cheapest to fill from this layout, and to read.
int operand_buffer_axis(const LayoutGraph *graph, const Node *operand, Placement placement);

#endif
