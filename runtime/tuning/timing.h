// A bench: a device that is held for timing, with one timer, and the buffers that must be put back between runs.
#ifndef TILEC_RUNTIME_TUNING_TIMING_H
#define TILEC_RUNTIME_TUNING_TIMING_H

#include "runtime/devices/device.h"

typedef struct SavedBuffer {
    void *address, *copy;
    size_t bytes;
    bool is_read;    // the work depends on its content, which is therefore put back before each run
    bool is_on_host; // the copy of a GPU's buffer is in the host's memory, and is put back only at the end
} SavedBuffer;

typedef struct Bench {
    tilec_device *device;
    tilec_timing_options options; // with the defaults filled in
    bool is_thrifty;              // leaves most of the free memory to the host, even if L2 is then not flushed
    LIST(SavedBuffer) saved;
    void *flush_buffer;
    double queueing_ms;   // what the host took to queue each round of the latest estimate
    tilec_error *failure; // the error that ended the job, to be handed on as it is
} Bench;

// What is timed.
typedef struct Subject {
    tilec_work *work;
    void *data;
    const char *name; // for a host's timer
} Subject;

// Checks the options, and unless the host takes all times by itself, that the device can be timed so.
tilec_error *bench_start(Bench *bench, tilec_device *device, const tilec_timing_options *options, bool takes_times);

// Fails the job with the error, if there is one.
void bench_require(Job *job, Bench *bench, tilec_error *error);

// The result of the call that used the bench, given that of its job.
tilec_error *bench_finish(Bench *bench, tilec_error *error);

// Runs `body` with the device to itself. At the end, even of a failure, all saved buffers get their content back.
// The functions below are for `body`.
void bench_hold(Job *job, Bench *bench, void (*body)(Job *job, void *data), void *data);

// Work that is queued on such a stream does not run, and waiting for it would spoil the graph.
bool bench_is_capturing(Job *job, const Bench *bench);

// Whether a thrifty bench may take this much more of the device's memory.
bool bench_has_room(Job *job, const Bench *bench, size_t bytes);

// Copies the content of `buffer`, whose other members the caller sets.
void bench_save(Job *job, Bench *bench, SavedBuffer buffer);

// Puts back the buffers whose copies are on the device. With `poisons`, those that are not read get poison instead.
void bench_reset(Job *job, const Bench *bench, bool poisons);

// Runs once and waits. Gives the work's own error.
tilec_error *bench_run_once(Job *job, const Bench *bench, Subject subject);

// The milliseconds of one round, with what comes before its span.
double bench_estimate(Job *job, Bench *bench, Subject subject);
int rounds_within(double milliseconds, double estimate);

void bench_warm_up(Job *job, Bench *bench, Subject subject, double estimate);
// `count` times, in the job's arena.
double *bench_sample(Job *job, Bench *bench, Subject subject, int count);

#endif
