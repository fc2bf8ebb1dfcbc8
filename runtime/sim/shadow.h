// What the simulator remembers of the global memory that a kernel may write: for each cell, the last accesses of each
// kind. Cells that the same instructions have touched share one history, so an access costs a few steps for each cell,
// and its checks are made once for each history that it meets.
#ifndef TILEC_RUNTIME_SIM_SHADOW_H
#define TILEC_RUNTIME_SIM_SHADOW_H

#include "support/table.h"

// Programs whose numbers differ by a multiple of this share an entry of each clock. That bounds memory and time on any
// grid, and may hide a race but never invents one.
enum { GRID_CLOCK_ENTRIES = 64 };

// For each entry, the time before which its programs' accesses are past; and past a proxy fence too.
typedef struct GridClock {
    uint32_t of[GRID_CLOCK_ENTRIES], fenced[GRID_CLOCK_ENTRIES];
} GridClock;

// What an acquire of a cell learns. Histories share it.
typedef struct Release {
    GridClock clock;
    size_t references;
    struct Release *next_unused;
} Release;

// An access by some warps of one program. It is absent if `warps` is zero.
typedef struct Visit {
    uint32_t program; // its number in the grid
    uint32_t warps;
    uint32_t time, epoch; // its place among the launch's releases, and among its program's barriers
    uint64_t loads;       // the own_load of each instruction that it stands for; zero unless all are loads
    int ptx_line;
    bool is_strong, is_program_scoped, is_bulk;
    bool is_repeated; // the cell held this value anyway, so a reader need not wait for it
} Visit;

typedef struct Accesses {
    Visit store, strong_write;
    Visit read, rival_read;                       // the latest, and an earlier one that nothing orders before it
    uint32_t unfinished_reads, unfinished_writes; // by asynchronous copies
    Release *release;                             // may be null
} Accesses;

// It never changes once cells share it.
typedef struct History {
    Accesses accesses;
    size_t cells;
    uint64_t made_in, followed_in; // steps
    struct History *successors[2]; // in that step: for a cell whose value changes, and for one whose value stays
    struct History *next_unused;
    bool is_unused;
} History;

typedef struct ShadowPage ShadowPage;

// With `job` set and the rest zeroed, it remembers nothing. Pages are made as they are touched.
typedef struct Shadow {
    Job *job;
    Table pages;
    ShadowPage *last;
    History blank;
    uint64_t step;
    History *abandoned, *unused; // those that lost their last cell in this step, and in earlier ones
    Release *unused_releases;
} Shadow;

// A step is one access by one warp.
void shadow_begin_step(Shadow *shadow);

// The cell that starts at `address`. Its `width` is at most `size`; wider cells are split first.
History **shadow_cell(Shadow *shadow, uintptr_t address, int size, int *width);

// A history that no cell has yet.
History *shadow_new_history(Shadow *shadow, const Accesses *accesses);

static inline void shadow_set(Shadow *shadow, History **cell, History *history) {
    History *old = *cell;
    *cell = history;
    history->cells++;
    if (old != &shadow->blank && !--old->cells && !old->is_unused) {
        old->is_unused = true;
        old->next_unused = shadow->abandoned;
        shadow->abandoned = old;
    }
}

// It starts with one reference.
Release *shadow_new_release(Shadow *shadow, const GridClock *clock);
void shadow_drop_release(Shadow *shadow, Release *release);

#endif
