// Tunes a suite's entries on this machine's cores and cards, or on Ray.
#ifndef TILEC_CLI_SUITES_TUNING_H
#define TILEC_CLI_SUITES_TUNING_H

#include "cli/tracking/suite.h"

// What --shard leaves to this process: every `count`-th piece of work, from piece `index` on, which counts from 1.
typedef struct Shard {
    long index, count;
} Shard;

Shard shard_from_options(const Options *options);

// Also says so if none of `count` pieces is its own.
void shard_check(Shard shard, int count);

static inline bool shard_has(Shard shard, int piece) {
    return piece % shard.count == shard.index - 1;
}

// Prints each entry's result, and adds it to the array `results`. A recorded suite's file gets the choices. An entry
// that fails is named, the rest go on, and the job then fails. Gives the name of the card.
const char *suite_tune(Session *session, const char *path, json_t *results);

#endif
