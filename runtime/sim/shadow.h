// What the sanitizer remembers of global memory: for each cell, the last accesses of each kind.
#ifndef TILEC_RUNTIME_SIM_SHADOW_H
#define TILEC_RUNTIME_SIM_SHADOW_H

#include "support/table.h"

// An access by some warps of one program. It is absent if `warps` is zero.
typedef struct Visit {
    uint32_t program; // its number in the grid
    uint32_t warps;
    uint32_t time, epoch; // its place among the launch's releases, and among its program's barriers
    unsigned ptx_line : 30, is_strong : 1;
    unsigned is_repeated : 1; // unordered writes all gave this value, so a reader may rely on any of them
} Visit;

typedef struct History {
    Visit store, strong_write;
    Visit read, rival_read; // the latest, and an earlier one that nothing orders before it
} History;

typedef struct ShadowPage ShadowPage;

// Zeroed, it remembers nothing. Pages are made as they are touched.
typedef struct Shadow {
    Table pages;
    ShadowPage *last;
} Shadow;

// The cell that starts at `address`. Its `width` is at most `size`; wider cells are split first.
History *shadow_cell(Job *job, Shadow *shadow, uintptr_t address, int size, int *width);

#endif
