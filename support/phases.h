// Where a compile's time went.
#ifndef TILEC_SUPPORT_PHASES_H
#define TILEC_SUPPORT_PHASES_H

#include <stdint.h>

typedef enum Phase {
    PHASE_PARSE,
    PHASE_SPECIALISE,
    PHASE_SIMPLIFY,
    PHASE_ASSIGN_LAYOUTS,
    PHASE_PIPELINE,
    PHASE_PLAN_SHARED,
    PHASE_BUILD_LLVM,
    PHASE_EMIT_PTX,
    PHASE_ASSEMBLE, // the phases from here on come after PTX
    PHASE_LOAD,
    PHASE_COUNT,
} Phase;

// A zeroed timer is ready; a null one measures nothing.
typedef struct PhaseTimer {
    uint64_t nanoseconds[PHASE_COUNT];
    uint64_t last_reading; // zero while stopped
    Phase current;
    // Told of each finished stretch, for traces.
    void (*observe)(void *observer, Phase phase, uint64_t start, uint64_t end);
    void *observer;
} PhaseTimer;

// A monotonic clock.
uint64_t clock_nanoseconds(void);
// The time for which the calling thread has run.
double thread_processor_ms(void);
const char *phase_name(Phase phase);

// Charges time to `phase` from now on, and returns the phase that was running, so that a nested one can hand back.
Phase phase_enter(PhaseTimer *timer, Phase phase);
void phase_stop(PhaseTimer *timer);

#endif
