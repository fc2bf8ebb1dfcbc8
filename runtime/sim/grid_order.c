// The order that releases, acquires and fences give to the accesses of different programs, as vector clocks.
#include "runtime/sim/sanitizer.h"

enum { WORD_BYTES = 4 };

static void join(GridClock *into, const GridClock *from) {
    for (int i = 0; i < GRID_CLOCK_ENTRIES; i++)
        into->of[i] = into->of[i] > from->of[i] ? into->of[i] : from->of[i];
}

// All that is past for the program, and all that it has done itself.
static GridClock release(const Warp *warp) {
    GridClock clock = warp->program->order->past;
    clock.of[warp->program->number % GRID_CLOCK_ENTRIES] = ++warp->machine->sanitizer->time;
    return clock;
}

#define FOR_EACH_WORD(word, access, lane)                                                                              \
    for (uintptr_t word = (uintptr_t)(access)->bytes[lane] / WORD_BYTES;                                               \
         word * WORD_BYTES < (uintptr_t)(access)->bytes[lane] + (uintptr_t)(access)->size; word++)

void sim_order_strong_read(Warp *warp, const Access *access) {
    uint32_t flags = warp->current->flags;
    GridOrder *order = warp->program->order;
    if (flags & FLAG_PROGRAM_SCOPE)
        return;
    FOR_EACH_BIT (lane, access->global_lanes)
        FOR_EACH_WORD (word, access, lane) {
            const GridClock *released = table_get(&warp->machine->sanitizer->released, &word, sizeof word);
            if (released)
                join(flags & FLAG_ACQUIRE ? &order->past : &order->observed[warp->index], released);
        }
}

void sim_order_strong_write(Warp *warp, const Access *access) {
    uint32_t flags = warp->current->flags;
    const GridOrder *order = warp->program->order;
    if ((flags & FLAG_PROGRAM_SCOPE) || !((flags & FLAG_RELEASE) || order->has_fenced))
        return;
    Job *job = warp->machine->job;
    GridClock clock = flags & FLAG_RELEASE ? release(warp) : order->fenced;
    FOR_EACH_BIT (lane, access->global_lanes)
        FOR_EACH_WORD (word, access, lane) {
            void **released = table_slot(job, &warp->machine->sanitizer->released, &word, sizeof word);
            if (!*released)
                *released = NEW(job, GridClock);
            join(*released, &clock);
        }
}

void sim_order_fence(Warp *warp) {
    uint32_t flags = warp->current->flags;
    GridOrder *order = warp->program->order;
    if (flags & FLAG_PROGRAM_SCOPE)
        return;
    if (flags & FLAG_ACQUIRE)
        join(&order->past, &order->observed[warp->index]);
    if (flags & FLAG_RELEASE) {
        order->fenced = release(warp);
        order->has_fenced = true;
    }
}
