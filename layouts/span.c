#include "layouts/span.h"

// Returns what the span cannot make of `vector`, and XORs the sources of the rest into *sources.
static uint32_t eliminate(const Span *span, uint32_t vector, uint32_t *sources) {
    for (int i = 0; i < span->rank; i++) {
        uint32_t row = span->rows[i];
        if (vector & row & -row) {
            vector ^= row;
            *sources ^= span->sources[i];
        }
    }
    return vector;
}

Span span_of(const uint32_t *columns, int count) {
    Span span = {0};
    for (int i = 0; i < count; i++) {
        uint32_t sources = 1U << i, rest = eliminate(&span, columns[i], &sources);
        if (rest) {
            span.rows[span.rank] = rest;
            span.sources[span.rank++] = sources;
        }
    }
    return span;
}

uint32_t span_solve(const Span *span, uint32_t vector) {
    uint32_t sources = 0;
    eliminate(span, vector, &sources);
    return sources;
}
