// What a context's threads share.
#ifndef TILEC_RUNTIME_CONTEXT_H
#define TILEC_RUNTIME_CONTEXT_H

#include "layouts/cache.h"
#include "runtime/base/call.h"
#include "runtime/base/options.h"
#include "runtime/cache/choices.h"
#include "runtime/cache/disk_cache.h"
#include "runtime/cache/memory_cache.h"

enum { FAMILY_LISTS = 4096 };

// What the host's log is told, but only the first time.
typedef enum Said {
    // Notes, which the command and Python show.
    SAID_CACHE_IS_FULL,
    SAID_NO_DEPENDENT_LAUNCH,
    SAID_SAFE_PATH,
    // Details, about how the host itself calls.
    SAID_CPU_OPTIONS,
    SAID_NO_COUNTS,
    SAID_IR_HAS_NO_NAMES
} Said;

struct tilec_context {
    tilec_context_options options; // with the defaults filled in
    Arena arena;
    LayoutCache *layouts; // null while it is off
    DiskCache disk;
    MemoryCache memory;
    Choices choices;
    pthread_mutex_t lock; // over `devices`, and every kernel's table of code; never held during a compile
    pthread_cond_t code_finished;
    struct Code *families[FAMILY_LISTS]; // all listed code, by a hash of its kernel, settings and constants
    tilec_device *devices;
    atomic_uint said; // a bit for each Said
};

void context_log(const tilec_context *context, tilec_log_level level, const char *message);
void context_say_once(tilec_context *context, Said said, const char *message);

#endif
