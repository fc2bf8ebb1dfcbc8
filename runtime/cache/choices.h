// Which candidate was chosen for a key on a kind of card. A choice is kept in the disk cache, and also in memory, so
// that it holds for this process where there is no disk cache.
#ifndef TILEC_RUNTIME_CACHE_CHOICES_H
#define TILEC_RUNTIME_CACHE_CHOICES_H

#include <pthread.h>
#include <stdatomic.h>

#include "runtime/cache/disk_cache.h"
#include "support/table.h"
#include "tilec.h"

typedef struct Choices {
    pthread_mutex_t lock;
    Job store;
    Table by_key;
    atomic_uint generation; // counts the changes
} Choices;

void choices_start(Choices *choices);
void choices_clear(Choices *choices);
void choices_finish(Choices *choices);

// `disk` may be null. Gives null, or why the choice is not on disk.
const char *choices_put(Job *job, Choices *choices, const DiskCache *disk, const tilec_choice *choice);

// The candidate, in the job; or null.
const char *choices_get(Job *job, Choices *choices, const DiskCache *disk, const char *card, const char *key);

#endif
