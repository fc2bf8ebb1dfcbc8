#include "runtime/cache/choices.h"

#include <string.h>

static const char FORMAT[] = "tilec chosen candidate 1";

void choices_start(Choices *choices) {
    pthread_mutex_init(&choices->lock, NULL);
}

void choices_clear(Choices *choices) {
    pthread_mutex_lock(&choices->lock);
    job_release(&choices->store);
    choices->by_key = (Table){0};
    choices->generation++;
    pthread_mutex_unlock(&choices->lock);
}

void choices_finish(Choices *choices) {
    job_release(&choices->store);
    pthread_mutex_destroy(&choices->lock);
}

static Digest digest_of_key(const char *card, const char *key) {
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add_string(&hasher, FORMAT);
    hasher_add_string(&hasher, card);
    hasher_add_string(&hasher, key);
    return hasher_digest(&hasher);
}

typedef struct Access {
    Choices *choices;
    Digest key;
    const char *candidate;
} Access;

static void write_in_memory(Job *store, void *data) {
    const Access *access = data;
    void **slot = table_slot(store, &access->choices->by_key, &access->key, sizeof access->key);
    if (*slot && strcmp(*slot, access->candidate) == 0)
        return;
    *slot = job_format(store, "%s", access->candidate);
    access->choices->generation++;
}

static void read_in_memory(Job *job, void *data) {
    Access *access = data;
    const char *kept = table_get(&access->choices->by_key, &access->key, sizeof access->key);
    access->candidate = kept ? job_format(job, "%s", kept) : NULL;
}

// `body` allocates in `owner`, and can fail only for memory.
static void under_lock(Job *job, Job *owner, void (*body)(Job *owner, void *data), Access *access) {
    pthread_mutex_lock(&access->choices->lock);
    Status status = job_run(owner, body, access);
    pthread_mutex_unlock(&access->choices->lock);
    if (status != STATUS_OK)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
}

const char *choices_put(Job *job, Choices *choices, const DiskCache *disk, const tilec_choice *choice) {
    Access access = {choices, digest_of_key(choice->card, choice->key), choice->candidate};
    TuningRecord record = {
        .kernel = choice->kernel, .sm = choice->sm, .outcome = TILEC_TRIAL_BEST, .basis = choice->candidate};
    const char *problem = disk && disk->folder ? disk_cache_put_tuning(job, disk, &access.key, &record) : NULL;
    under_lock(job, &choices->store, write_in_memory, &access);
    return problem;
}

const char *choices_get(Job *job, Choices *choices, const DiskCache *disk, const char *card, const char *key) {
    Access access = {choices, digest_of_key(card, key), NULL};
    under_lock(job, job, read_in_memory, &access);
    TuningRecord record;
    if (!access.candidate && disk && disk->folder && disk_cache_get_tuning(job, disk, &access.key, &record))
        return record.basis;
    return access.candidate;
}
