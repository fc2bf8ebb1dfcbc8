// A page's cells are as wide as the narrowest access to it, so two accesses to one cell truly overlap, and memory that
// moves in vectors needs few cells.
#include "runtime/sim/shadow.h"

#include "support/bits.h"

enum { PAGE_BYTES = 1024, WIDEST_CELL = 16 };

struct ShadowPage {
    uintptr_t number;
    int shift; // the logarithm of a cell's bytes
    History **cells;
};

static ShadowPage *find_page(Shadow *shadow, uintptr_t number) {
    if (shadow->last && shadow->last->number == number)
        return shadow->last;
    void **slot = table_slot(shadow->job, &shadow->pages, &number, sizeof number);
    if (!*slot)
        *slot = job_copy(shadow->job, &(ShadowPage){.number = number}, sizeof(ShadowPage));
    return shadow->last = *slot;
}

static void split_cells(Shadow *shadow, ShadowPage *page, int shift) {
    History **cells = NEW_ARRAY(shadow->job, History *, PAGE_BYTES >> shift);
    int parts = page->cells ? 1 << (page->shift - shift) : 1;
    for (int i = 0; i < PAGE_BYTES >> shift; i++) {
        cells[i] = page->cells ? page->cells[i / parts] : &shadow->blank;
        cells[i]->cells += i % parts != 0;
    }
    page->cells = cells;
    page->shift = shift;
}

History **shadow_cell(Shadow *shadow, uintptr_t address, int size, int *width) {
    ShadowPage *page = find_page(shadow, address / PAGE_BYTES);
    int shift = lowest_bit(address | (unsigned)size | WIDEST_CELL);
    if (!page->cells || shift < page->shift)
        split_cells(shadow, page, shift);
    *width = 1 << page->shift;
    return &page->cells[address % PAGE_BYTES >> page->shift];
}

// A history may be another's successor until its step ends, and so may gain cells again.
void shadow_begin_step(Shadow *shadow) {
    shadow->step++;
    while (shadow->abandoned) {
        History *history = shadow->abandoned;
        shadow->abandoned = history->next_unused;
        history->is_unused = !history->cells;
        if (!history->is_unused)
            continue;
        shadow_drop_release(shadow, history->accesses.release);
        history->next_unused = shadow->unused;
        shadow->unused = history;
    }
}

History *shadow_new_history(Shadow *shadow, const Accesses *accesses) {
    History *history = shadow->unused ? shadow->unused : NEW(shadow->job, History);
    shadow->unused = history->next_unused;
    *history = (History){.accesses = *accesses, .made_in = shadow->step};
    if (accesses->release)
        accesses->release->references++;
    return history;
}

Release *shadow_new_release(Shadow *shadow, const GridClock *clock) {
    Release *release = shadow->unused_releases ? shadow->unused_releases : NEW(shadow->job, Release);
    shadow->unused_releases = release->next_unused;
    *release = (Release){.clock = *clock, .references = 1};
    return release;
}

void shadow_drop_release(Shadow *shadow, Release *release) {
    if (!release || --release->references)
        return;
    release->next_unused = shadow->unused_releases;
    shadow->unused_releases = release;
}
