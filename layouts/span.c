#include "layouts/span.h"

// Returns what the span cannot make of `vector`, and XORs the tags of the rest into *tag.
static uint32_t eliminate(const Span *span, uint32_t vector, uint32_t *tag) {
    for (int i = 0; i < span->rank; i++) {
        uint32_t row = span->rows[i];
        if (vector & row & -row) {
            vector ^= row;
            *tag ^= span->sources[i];
        }
    }
    return vector;
}

bool span_add(Span *span, uint32_t vector, uint32_t tag) {
    uint32_t rest = eliminate(span, vector, &tag);
    if (!rest)
        return false;
    span->rows[span->rank] = rest;
    span->sources[span->rank++] = tag;
    return true;
}

Span span_of(const uint32_t *columns, int count) {
    Span span = {0};
    for (int i = 0; i < count; i++)
        span_add(&span, columns[i], 1U << i);
    return span;
}

bool span_contains(const Span *span, uint32_t vector) {
    uint32_t tag = 0;
    return eliminate(span, vector, &tag) == 0;
}

uint32_t span_solve(const Span *span, uint32_t vector) {
    uint32_t tag = 0;
    eliminate(span, vector, &tag);
    return tag;
}
