// What a stretch of the calling thread's work cost, with that of the programs which it ran.
#ifndef TILEC_CLI_STOPWATCH_H
#define TILEC_CLI_STOPWATCH_H

#include <stdint.h>

typedef struct Stopwatch {
    uint64_t start, end;   // by clock_nanoseconds
    double preempted_ms;   // of that, the time for which the processor was taken away
    uint64_t instructions; // retired outside the kernel; 0 where the machine does not count them
    double processor_ms, children_ms;
    long sleeps;
    int counter;
} Stopwatch;

Stopwatch stopwatch_start(void);
void stopwatch_stop(Stopwatch *watch);

double milliseconds_between(uint64_t start, uint64_t end);

#endif
