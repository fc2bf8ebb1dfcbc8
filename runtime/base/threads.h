// The library's own threads.
#ifndef TILEC_RUNTIME_BASE_THREADS_H
#define TILEC_RUNTIME_BASE_THREADS_H

#include <pthread.h>
#include <stdbool.h>

// Starts a thread with a deep stack, which takes none of the host's signals.
bool thread_start(pthread_t *thread, void *(*body)(void *data), void *data);

// Whether the caller has enough stack left for the front end, LLVM and the assemblers.
bool thread_has_deep_stack(void);

int usable_processors(void);

#endif
