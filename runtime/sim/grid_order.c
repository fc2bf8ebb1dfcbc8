// The order that releases, acquires and fences give to the accesses of different programs, as vector clocks.
#include "runtime/sim/global_checks.h"

static void join_entries(uint32_t *into, const uint32_t *from) {
    for (int i = 0; i < GRID_CLOCK_ENTRIES; i++)
        into[i] = into[i] > from[i] ? into[i] : from[i];
}

static void join(GridClock *into, const GridClock *from) {
    join_entries(into->of, from->of);
    join_entries(into->fenced, from->fenced);
}

// All that is past for the program, and all that it has done itself.
static GridClock release(const Warp *warp) {
    GridClock clock = warp->program->order.past;
    clock.of[warp->program->number % GRID_CLOCK_ENTRIES] = ++warp->machine->releases;
    return clock;
}

void sim_order_strong_read(Warp *warp, const Access *access) {
    uint32_t flags = warp->current->flags;
    if (flags & FLAG_PROGRAM_SCOPE)
        return;
    GridOrder *order = &warp->program->order;
    GridClock *learner = flags & FLAG_ACQUIRE ? &order->past : &warp->observed_in_grid;
    const Release *last = NULL;
    FOR_EACH_BIT (lane, access->watched_lanes) {
        for (int at = 0, width = 0; at < access->size; at += width) {
            uintptr_t address = (uintptr_t)access->bytes[lane] + (uintptr_t)at;
            const History *history = *shadow_cell(&warp->machine->shadow, address, access->size - at, &width);
            if (history->accesses.release && history->accesses.release != last) {
                last = history->accesses.release;
                join(learner, &last->clock);
            }
        }
    }
}

Release *sim_release_of_write(Warp *warp) {
    uint32_t flags = warp->current->flags;
    const GridOrder *order = &warp->program->order;
    if ((flags & FLAG_PROGRAM_SCOPE) || !((flags & FLAG_RELEASE) || order->has_fenced))
        return NULL;
    GridClock clock = flags & FLAG_RELEASE ? release(warp) : order->at_fence;
    return shadow_new_release(&warp->machine->shadow, &clock);
}

Release *sim_join_releases(Shadow *shadow, Release *earlier, Release *added) {
    if (earlier && earlier != added) {
        GridClock clock = added->clock;
        join(&clock, &earlier->clock);
        if (memcmp(&clock, &added->clock, sizeof clock) != 0)
            return shadow_new_release(shadow, &clock);
    }
    added->references++;
    return added;
}

void sim_order_fence(Warp *warp) {
    uint32_t flags = warp->current->flags;
    if (flags & FLAG_PROGRAM_SCOPE)
        return;
    GridOrder *order = &warp->program->order;
    if (flags & FLAG_ACQUIRE)
        join(&order->past, &warp->observed_in_grid);
    if (flags & FLAG_RELEASE) {
        order->at_fence = release(warp);
        order->has_fenced = true;
    }
}

void sim_order_proxy_fence(Warp *warp) {
    GridClock clock = release(warp);
    join_entries(warp->program->order.past.fenced, clock.of);
}
