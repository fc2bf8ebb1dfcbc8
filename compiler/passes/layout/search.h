// The two steps that give a graph's nodes their layouts. search.c says how they work.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_SEARCH_H
#define TILEC_COMPILER_PASSES_LAYOUT_SEARCH_H

#include "compiler/passes/layout/graph.h"

// The number of the first step's one walk through the recomputed tiles; the search numbers its own from there on.
enum { FIRST_VISIT = 1 };

void give_first_layouts(LayoutGraph *graph);

// Leaves each tile's demands, and each node's price and runner-up.
void improve_layouts(LayoutGraph *graph);

#endif
