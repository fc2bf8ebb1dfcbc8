#include "support/phases.h"

#include <time.h>

uint64_t clock_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

double thread_processor_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {
        [PHASE_PARSE] = "parse",           [PHASE_SPECIALISE] = "specialise",
        [PHASE_SIMPLIFY] = "simplify",     [PHASE_ASSIGN_LAYOUTS] = "assign_layouts",
        [PHASE_PIPELINE] = "pipeline",     [PHASE_PLAN_SHARED] = "plan_shared",
        [PHASE_BUILD_LLVM] = "build_llvm", [PHASE_EMIT_PTX] = "emit_ptx",
        [PHASE_ASSEMBLE] = "assemble",     [PHASE_LOAD] = "load",
    };
    return names[phase];
}

Phase phase_enter(PhaseTimer *timer, Phase phase) {
    if (!timer)
        return phase;
    Phase ended = timer->current;
    uint64_t now = clock_nanoseconds();
    if (timer->last_reading) {
        timer->nanoseconds[ended] += now - timer->last_reading;
        if (timer->observe)
            timer->observe(timer->observer, ended, timer->last_reading, now);
    }
    timer->last_reading = now;
    timer->current = phase;
    return ended;
}

void phase_stop(PhaseTimer *timer) {
    if (timer) {
        phase_enter(timer, timer->current);
        timer->last_reading = 0;
    }
}
