// The price of a whole assignment of layouts, kept up to date as single nodes change. A tile is paid for once in each
// layout in which it is read, however many read it so.
#ifndef TILEC_COMPILER_PASSES_LAYOUT_LEDGER_H
#define TILEC_COMPILER_PASSES_LAYOUT_LEDGER_H

#include "compiler/passes/layout/graph.h"

// A node's state before a change.
typedef struct Change {
    Node *node;
    Choice choice;
    bool was_recomputed;
} Change;

typedef struct Ledger {
    LayoutGraph *graph;
    Price total;
    Price of_demands; // the part of it that brings tiles to the layouts in which they are read
    int64_t steps;    // the work done so far
    LIST(Change) changes;
} Ledger;

// Every node that is not recomputed must have its layout.
Ledger ledger_open(LayoutGraph *graph);

// Makes the node run in this layout; or be recomputed.
void ledger_place(Ledger *ledger, Node *node, Choice choice);
void ledger_recompute(Ledger *ledger, Node *node);

// Undoes all but the first `kept` changes.
void ledger_undo(Ledger *ledger, int kept);

int count_demands(const Tile *tile);

#endif
