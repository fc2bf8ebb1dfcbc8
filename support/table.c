#include "support/table.h"

#include <string.h>

#define HASH_FUNCTION HASH_SFH // which takes half the instructions of the default
#define HASH_NONFATAL_OOM 1
#define uthash_malloc(size) job_allocate(job, 1, size)
#define uthash_free(memory, size) ((void)0)
#include <uthash.h>

unsigned hash_bytes(const void *key, size_t size) {
    unsigned hash = 0;
    HASH_VALUE(key, (unsigned)size, hash);
    return hash;
}

struct TableEntry {
    UT_hash_handle hh;
    void *value;
    unsigned char key[];
};

static TableEntry *find(const Table *table, const void *key, size_t key_size, unsigned hash) {
    TableEntry *entry = NULL;
    HASH_FIND_BYHASHVALUE(hh, table->entries, key, key_size, hash, entry);
    return entry;
}

void *table_get(const Table *table, const void *key, size_t key_size) {
    TableEntry *entry = find(table, key, key_size, hash_bytes(key, key_size));
    return entry ? entry->value : NULL;
}

void **table_slot(Job *job, Table *table, const void *key, size_t key_size) {
    unsigned hash = hash_bytes(key, key_size);
    TableEntry *entry = find(table, key, key_size, hash);
    if (!entry) {
        entry = job_allocate(job, 1, sizeof *entry + key_size);
        memcpy(entry->key, key, key_size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, table->entries, entry->key, key_size, hash, entry);
    }
    return &entry->value;
}
