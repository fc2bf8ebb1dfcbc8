// A GPU's timers behind the interface, and the peaks that its times are held against.
#include <unistd.h>

#include "runtime/devices/cuda/timers.h"
#include "runtime/devices/cuda_device.h"

static void time_rounds(Job *job, tilec_timer timer, const Rounds *rounds) {
    static void (*const TIMERS[])(Job *, const Rounds *) = {[TILEC_TIMER_EVENTS] = time_by_events,
                                                            [TILEC_TIMER_WALL] = time_by_wall_clock,
                                                            [TILEC_TIMER_GRAPH] = time_by_graph,
                                                            [TILEC_TIMER_CUPTI] = time_by_cupti};
    TIMERS[timer](job, rounds);
}

static void queue_flush(Job *job, void *buffer, size_t bytes, void *stream) {
    driver_check(job, DRIVER(driver_get(job), MemsetD32Async, (uintptr_t)buffer, 0, bytes / sizeof(uint32_t), stream));
}

static void pause_for(void *microseconds) {
    usleep((useconds_t)(uintptr_t)microseconds);
}

static void queue_pause(Job *job, double milliseconds, void *stream) {
    void *microseconds = (void *)(uintptr_t)(1e3 * milliseconds);
    driver_check(job, DRIVER(driver_get(job), LaunchHostFunc, stream, pause_for, microseconds));
}

const TimerMethods CUDA_TIMERS = {.time = time_rounds, .queue_flush = queue_flush, .queue_pause = queue_pause};

tilec_error *tilec_device_peaks(tilec_device *device, double *bytes_per_second, double *cycles_per_second) {
    static const CUdevice_attribute asked[] = {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
                                               CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
                                               CU_DEVICE_ATTRIBUTE_CLOCK_RATE};
    int answers[COUNT_OF(asked)] = {0};
    const Gpu *gpu = gpu_of(device);
    tilec_error *error = NULL;
    for (int i = 0; gpu && !error && i < COUNT_OF(asked); i++)
        error = error_from_driver(DRIVER(gpu->driver, DeviceGetAttribute, &answers[i], asked[i], gpu->device));
    // Rates are in kHz, and memory moves a bit on each edge of its clock.
    *bytes_per_second = 2e3 * answers[0] * answers[1] / 8;
    *cycles_per_second = 1e3 * answers[2];
    return error;
}
