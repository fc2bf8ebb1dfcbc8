// The CPU devices' memory. Their work is done before its call returns, so there is nothing to queue or to wait for.
#include <stdlib.h>
#include <string.h>

#include "runtime/devices/cpu_devices.h"
#include "support/room.h"

enum { BUFFER_ALIGNMENT = 256 };

static tilec_error *synchronize(tilec_device *device) {
    (void)device;
    return NULL;
}

static void *take_aligned(size_t bytes, void *address) {
    return posix_memalign((void **)address, BUFFER_ALIGNMENT, bytes) == 0 ? address : NULL;
}

static tilec_error *allocate(tilec_device *device, size_t bytes, void **address) {
    (void)device;
    if (!room_take(bytes, take_aligned, (void *)address))
        return error_format(TILEC_NO_MEMORY, "out of memory for a buffer of %zu bytes", bytes);
    return NULL;
}

static void free_buffer(tilec_device *device, void *address) {
    (void)device;
    free(address);
}

static tilec_error *copy(tilec_device *device, void *to, const void *from, size_t bytes, bool is_to_device) {
    (void)device, (void)is_to_device;
    memmove(to, from, bytes);
    return NULL;
}

static void run(Job *job, tilec_device *device, void (*body)(Job *job, void *data), void *data) {
    (void)device;
    body(job, data);
}

static void queue_copy(Job *job, void *to, const void *from, size_t bytes, void *stream) {
    (void)job, (void)stream;
    if (memcmp(to, from, bytes) != 0) // what was never changed may be mapped read-only
        memcpy(to, from, bytes);
}

static void queue_fill(Job *job, void *address, unsigned char value, size_t bytes, void *stream) {
    (void)job, (void)stream;
    memset(address, value, bytes);
}

static void wait_for_stream(Job *job, void *stream) {
    (void)job, (void)stream;
}

static void wait_for_all_streams(Job *job) {
    (void)job;
}

static bool is_capturing(Job *job, void *stream) {
    (void)job, (void)stream;
    return false;
}

static size_t free_bytes(Job *job) {
    (void)job;
    return SIZE_MAX;
}

static Allocation find_allocation(Job *job, uint64_t address) {
    (void)job, (void)address;
    return (Allocation){0};
}

const MemoryMethods HOST_MEMORY = {.is_hosts = true,
                                   .allocate = allocate,
                                   .free = free_buffer,
                                   .copy = copy,
                                   .synchronize = synchronize,
                                   .run = run,
                                   .queue_copy = queue_copy,
                                   .queue_fill = queue_fill,
                                   .wait_for_stream = wait_for_stream,
                                   .wait_for_all_streams = wait_for_all_streams,
                                   .is_capturing = is_capturing,
                                   .free_bytes = free_bytes,
                                   .find_allocation = find_allocation};
