// A page's cells are as wide as the narrowest access to it, so two accesses to one cell truly overlap, and memory that
// moves in vectors needs few cells.
#include "runtime/sim/shadow.h"

#include "support/bits.h"

enum { PAGE_BYTES = 512, WIDEST_CELL = 16 };

struct ShadowPage {
    uintptr_t number;
    int shift; // the logarithm of a cell's bytes
    History *cells;
};

static ShadowPage *find_page(Job *job, Shadow *shadow, uintptr_t number) {
    if (shadow->last && shadow->last->number == number)
        return shadow->last;
    void **slot = table_slot(job, &shadow->pages, &number, sizeof number);
    if (!*slot)
        *slot = job_copy(job, &(ShadowPage){.number = number}, sizeof(ShadowPage));
    return shadow->last = *slot;
}

static void split_cells(Job *job, ShadowPage *page, int shift) {
    History *cells = NEW_ARRAY(job, History, PAGE_BYTES >> shift);
    for (int i = 0; page->cells && i < PAGE_BYTES >> shift; i++)
        cells[i] = page->cells[i >> (page->shift - shift)];
    page->cells = cells;
    page->shift = shift;
}

History *shadow_cell(Job *job, Shadow *shadow, uintptr_t address, int size, int *width) {
    ShadowPage *page = find_page(job, shadow, address / PAGE_BYTES);
    int shift = lowest_bit(address | (unsigned)size | WIDEST_CELL);
    if (!page->cells || shift < page->shift)
        split_cells(job, page, shift);
    *width = 1 << page->shift;
    return &page->cells[address % PAGE_BYTES >> page->shift];
}
