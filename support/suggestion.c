#include "support/suggestion.h"

#include <string.h>

#include "support/bits.h"

enum { LONGEST_NAME = 63 };

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

// The fewest insertions, deletions, replacements and swaps of neighbours, whatever the letters' case.
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    uint8_t costs[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int cost = i + j;
            if (i && j)
                cost = min_int(costs[i - 1][j - 1] + (lower(a[i - 1]) != lower(b[j - 1])),
                               min_int(costs[i - 1][j], costs[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost = min_int(cost, costs[i - 2][j - 2] + 1);
            costs[i][j] = (uint8_t)cost;
        }
    }
    return costs[a_length][b_length];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    int length = (int)strnlen(suggestion->misspelt, LONGEST_NAME + 1);
    int candidate_length = (int)strnlen(candidate, LONGEST_NAME + 1);
    if (length > LONGEST_NAME || candidate_length > LONGEST_NAME)
        return;
    int distance = edit_distance(suggestion->misspelt, length, candidate, candidate_length);
    bool is_close = distance <= (length + 1) / 3;
    if (is_close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(Job *job, const Suggestion *suggestion) {
    return suggestion->best ? job_format(job, "; did you mean '%s'?", suggestion->best) : "";
}
