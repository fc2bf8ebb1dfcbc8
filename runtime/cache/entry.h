// What the disk cache stores, and its format.
#ifndef TILEC_RUNTIME_CACHE_ENTRY_H
#define TILEC_RUNTIME_CACHE_ENTRY_H

#include "compiler/ir/launch_plan.h"
#include "runtime/cache/digest.h"
#include "support/files.h"

enum { MAX_RECORD_BYTES = 1 << 30 };

// All that is needed to load and launch a compiled kernel.
typedef struct Binary {
    const char *kernel, *symbol;
    int sm, shared_bytes;
    bool is_cooperative;
    int registers, spill_bytes; // -1 where unknown
    Bytes ptx, cubin;           // the cubin is empty unless it was assembled
    LaunchPlan plan;
} Binary;

// What the tuner found out about one candidate, or which of several it chose.
typedef struct TuningRecord {
    const char *kernel;
    int sm;
    int outcome; // a tilec_outcome
    double ms, p20_ms, p80_ms;
    const char *reason; // why it was rejected; null is stored as empty
    const char *basis;  // what the record rests on besides its key; empty where that is not known
    Bytes timings;      // of a choice: for each candidate, its outcome and its three times as doubles
} TuningRecord;

// Whether a GPU passed the self-test of the paths that are not proven on its kind.
typedef struct Verdict {
    const char *gpu;
    int sm;
    const char *failure; // in words; empty if it passed
} Verdict;

// These numbers are stored.
typedef enum CacheEntryKind { CACHE_ENTRY_BINARY, CACHE_ENTRY_TUNING, CACHE_ENTRY_VERDICT } CacheEntryKind;

typedef struct CacheEntry {
    Digest key;
    int kind; // a CacheEntryKind, which says which of the rest is set
    Binary binary;
    TuningRecord tuning;
    Verdict verdict;
} CacheEntry;

// A record is an entry's bytes.
Bytes record_encode(Job *job, const CacheEntry *entry);

// Reads any released version. False if the record is damaged or of an unknown version. `entry` points into the record
// or the job.
bool record_decode(Job *job, Bytes record, CacheEntry *entry);

#endif
