// The three devices behind one interface. Code outside this folder asks a device what it can do, never which it is.
#ifndef TILEC_RUNTIME_DEVICES_DEVICE_H
#define TILEC_RUNTIME_DEVICES_DEVICE_H

#include "runtime/base/rounds.h"
#include "runtime/code.h"

// One allocation of a device's memory.
typedef struct Allocation {
    void *start;
    size_t bytes;
} Allocation;

// A device's memory, and the work that is queued on its streams. Where work is done at once, streams mean nothing.
typedef struct MemoryMethods {
    // It is the host's own. A kernel can then reach only the buffers that its launch lists, each within its size.
    bool is_hosts;

    tilec_error *(*allocate)(tilec_device *device, size_t bytes, void **address);
    void (*free)(tilec_device *device, void *address);
    tilec_error *(*copy)(tilec_device *device, void *to, const void *from, size_t bytes, bool is_to_device);
    tilec_error *(*synchronize)(tilec_device *device);

    // Runs `body` so that it may call the methods below.
    void (*run)(Job *job, tilec_device *device, void (*body)(Job *job, void *data), void *data);
    void (*queue_copy)(Job *job, void *to, const void *from, size_t bytes, void *stream);
    void (*queue_fill)(Job *job, void *address, unsigned char value, size_t bytes, void *stream);
    void (*wait_for_stream)(Job *job, void *stream);
    void (*wait_for_all_streams)(Job *job);
    bool (*is_capturing)(Job *job, void *stream);
    size_t (*free_bytes)(Job *job);
    // The one that holds the address. It has no bytes if the device knows of none.
    Allocation (*find_allocation)(Job *job, uint64_t address);
} MemoryMethods;

// These too are called under MemoryMethods' `run`.
typedef struct TimerMethods {
    // Runs the rounds and waits for them. The timer is any but TILEC_TIMER_HOST.
    void (*time)(Job *job, tilec_timer timer, const Rounds *rounds);
    // Empties the L2 cache, by writing over a buffer that is larger.
    void (*queue_flush)(Job *job, void *buffer, size_t bytes, void *stream);
    // Holds back what is queued after it.
    void (*queue_pause)(Job *job, double milliseconds, void *stream);
} TimerMethods;

typedef struct DeviceMethods {
    tilec_stage runs;     // tile IR, PTX or a cubin
    bool needs_line_info; // to give a fault its place
    bool finds_races;
    const MemoryMethods *memory;
    const TimerMethods *timers; // null if it has no clock

    // Refuses a target whose code it cannot run.
    tilec_error *(*check_target)(const tilec_device *device, int sm);
    // Sets the Code's `loaded` and its counts of programs. The job is the code's own store, whose release unloads it.
    void (*load)(Job *store, void *code);
    // As tilec_variant_function.
    void *(*give_out)(const Code *code);
    // Refuses the options that it cannot follow, and names those that have no effect on it.
    tilec_error *(*check_options)(const tilec_device *device, const tilec_launch_options *options);
    MapEncoder *encode_map;
    tilec_error *(*launch)(const Launch *launch);
    void (*close)(tilec_device *device);
} DeviceMethods;

// Whether a device gets the abilities that are not proven on its kind. See selftest/trust.h.
typedef enum Trust { TRUST_GIVEN, TRUST_PENDING, TRUST_REFUSED } Trust;

struct tilec_device {
    tilec_context *context;
    const DeviceMethods *methods;
    tilec_device_info info;
    void *state; // its kind's own
    bool refuses_tensor_maps;
    _Atomic(Trust) trust;
    pthread_mutex_t trust_lock; // held during a self-test
    tilec_device *next;
    pthread_mutex_t timing_lock; // recursive; held while work is timed, since any other would disturb it
};

static inline const MemoryMethods *memory_of(const tilec_device *device) {
    return device->methods->memory;
}

void devices_close(tilec_context *context);

#endif
