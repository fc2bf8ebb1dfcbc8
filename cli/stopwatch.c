#include "cli/stopwatch.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/phases.h"

double milliseconds_between(uint64_t start, uint64_t end) {
    return (double)(end - start) / 1e6;
}

static long count_sleeps(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static double children_processor_ms(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    struct timeval sum;
    timeradd(&usage.ru_utime, &usage.ru_stime, &sum);
    return (double)sum.tv_sec * 1e3 + (double)sum.tv_usec / 1e3;
}

Stopwatch stopwatch_start(void) {
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_HARDWARE,
                                    .config = PERF_COUNT_HW_INSTRUCTIONS,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    Stopwatch watch = {.counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)};
    watch.sleeps = count_sleeps();
    watch.children_ms = children_processor_ms();
    watch.processor_ms = thread_processor_ms();
    watch.start = clock_nanoseconds();
    return watch;
}

void stopwatch_stop(Stopwatch *watch) {
    watch->end = clock_nanoseconds();
    watch->processor_ms = thread_processor_ms() - watch->processor_ms;
    watch->sleeps = count_sleeps() - watch->sleeps;
    watch->children_ms = children_processor_ms() - watch->children_ms;
    // Waiting that the work itself chose is part of its cost, unless it was for a program whose own time is known.
    double busy_ms = watch->processor_ms + watch->children_ms;
    if (!watch->sleeps || watch->children_ms > 0)
        watch->preempted_ms = fmax(0, milliseconds_between(watch->start, watch->end) - busy_ms);
    if (watch->counter < 0)
        return;
    if (read(watch->counter, &watch->instructions, sizeof watch->instructions) < 0)
        watch->instructions = 0;
    close(watch->counter);
}
