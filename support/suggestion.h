// Finds the name that a misspelt one was meant to be.
#ifndef TILEC_SUPPORT_SUGGESTION_H
#define TILEC_SUPPORT_SUGGESTION_H

#include "support/job.h"

// Start one as `Suggestion suggestion = {.misspelt = name};`.
typedef struct Suggestion {
    const char *misspelt;
    const char *best; // null while no candidate is close; of equally close ones, the first
    int distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);

// `; did you mean 'NAME'?`, or nothing.
const char *suggestion_text(Job *job, const Suggestion *suggestion);

#endif
