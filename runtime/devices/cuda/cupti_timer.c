// Kernel time from CUPTI's activity records. The little of its interface that this needs is declared here, so that the
// build needs no more of the toolkit than cuda.h.
#include <pthread.h>
#include <stdlib.h>

#include "runtime/devices/cuda/timers.h"
#include "support/toolkit.h"

enum { CONCURRENT_KERNEL = 10, FLUSH_FORCED = 1, MULTIPLE_SUBSCRIBERS = 39, RECORD_BUFFER_BYTES = 1 << 20 };

// Every version of CUpti_ActivityKernel from 4 on starts so.
typedef struct KernelRecord {
    uint32_t kind;
    uint32_t unused[3];
    uint64_t start, end;
} KernelRecord;

typedef void BufferWanted(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void BufferFilled(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used);

typedef void Callback(void *data, int domain, uint32_t id, const void *details);

typedef struct Cupti {
    int (*subscribe)(void **subscriber, Callback *callback, void *data);
    int (*unsubscribe)(void *subscriber);
    int (*dropped_records)(CUcontext context, uint32_t stream, size_t *count);
    int (*register_callbacks)(BufferWanted *wanted, BufferFilled *filled);
    int (*enable)(int kind);
    int (*disable)(int kind);
    int (*flush_all)(uint32_t flags);
    int (*next_record)(uint8_t *buffer, size_t used, KernelRecord **record);
    int (*result_string)(int result, const char **text);
} Cupti;

typedef struct Recording {
    const Rounds *rounds;
    KernelRecord *kernels;
    size_t count, capacity;
    bool has_lost_some;
    void *subscriber; // null until CUPTI is ours
} Recording;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static Cupti cupti;
static bool is_loaded;

// CUPTI serves the whole process, and passes its callbacks nothing of ours. They may come from its own thread.
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER, recording_lock = PTHREAD_MUTEX_INITIALIZER;
static Recording *recording;

static void load(void) {
    const ToolkitCall calls[] = {{"cuptiSubscribe", (void *)&cupti.subscribe},
                                 {"cuptiUnsubscribe", (void *)&cupti.unsubscribe},
                                 {"cuptiActivityGetNumDroppedRecords", (void *)&cupti.dropped_records},
                                 {"cuptiActivityRegisterCallbacks", (void *)&cupti.register_callbacks},
                                 {"cuptiActivityEnable", (void *)&cupti.enable},
                                 {"cuptiActivityDisable", (void *)&cupti.disable},
                                 {"cuptiActivityFlushAll", (void *)&cupti.flush_all},
                                 {"cuptiActivityGetNextRecord", (void *)&cupti.next_record},
                                 {"cuptiGetResultString", (void *)&cupti.result_string}};
    is_loaded = toolkit_load("cupti", driver_find()->version, calls, COUNT_OF(calls));
}

static void check(Job *job, int result) {
    if (result == 0)
        return;
    if (result == MULTIPLE_SUBSCRIBERS)
        job_fail(job, STATUS_UNAVAILABLE, "CUPTI serves one client, and another profiler has it; choose another timer");
    const char *text = NULL;
    cupti.result_string(result, &text);
    job_fail(job, STATUS_UNAVAILABLE, "CUPTI cannot record kernels: %s", text ? text : "an unknown error");
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = malloc(RECORD_BUFFER_BYTES);
    *size = *buffer ? RECORD_BUFFER_BYTES : 0;
    *most_records = 0;
}

static void keep_record(const KernelRecord *record) {
    if (recording->count == recording->capacity) {
        KernelRecord *grown = realloc(recording->kernels, (2 * recording->capacity + 256) * sizeof *grown);
        recording->has_lost_some |= !grown;
        if (!grown)
            return;
        recording->kernels = grown;
        recording->capacity = 2 * recording->capacity + 256;
    }
    recording->has_lost_some |= record->end == 0; // CUPTI had no room for its timestamps
    recording->kernels[recording->count++] = *record;
}

static void count_dropped(CUcontext context, uint32_t stream) {
    size_t dropped = 0;
    if (recording && cupti.dropped_records(context, stream, &dropped) == 0 && dropped)
        recording->has_lost_some = true;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    (void)size;
    pthread_mutex_lock(&recording_lock);
    count_dropped(context, stream);
    for (KernelRecord *record = NULL; recording && used && cupti.next_record(buffer, used, &record) == 0;)
        if (record->kind == CONCURRENT_KERNEL)
            keep_record(record);
    pthread_mutex_unlock(&recording_lock);
    free(buffer);
}

static void set_recording(Recording *value) {
    pthread_mutex_lock(&recording_lock);
    recording = value;
    pthread_mutex_unlock(&recording_lock);
}

static void ignore_call(void *data, int domain, uint32_t id, const void *details) {
    (void)data, (void)domain, (void)id, (void)details;
}

// Only subscribing tells whether another profiler is at work, whose callbacks and buffers must then be left alone.
static void record_rounds(Job *job, void *data) {
    const Driver *driver = driver_get(job);
    Recording *own = data;
    const Rounds *rounds = own->rounds;
    void *subscriber = NULL;
    check(job, cupti.subscribe(&subscriber, ignore_call, NULL));
    own->subscriber = subscriber;
    driver_check(job, DRIVER(driver, StreamSynchronize, rounds->stream));
    check(job, cupti.register_callbacks(give_buffer, take_buffer));
    check(job, cupti.enable(CONCURRENT_KERNEL));
    for (int i = 0; i < rounds->count; i++) {
        work_queue(job, rounds->prepare, rounds->stream); // copies and fills, which are no kernels
        work_queue(job, rounds->timed, rounds->stream);
    }
    driver_check(job, DRIVER(driver, CtxSynchronize, ));
}

static void stop_recording(void *subscriber) {
    cupti.flush_all(FLUSH_FORCED);
    cupti.disable(CONCURRENT_KERNEL);
    pthread_mutex_lock(&recording_lock);
    count_dropped(NULL, 0);
    pthread_mutex_unlock(&recording_lock);
    cupti.unsubscribe(subscriber);
}

static int by_start(const void *a, const void *b) {
    const KernelRecord *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

// Dependent launches overlap, and their common time counts once.
static double busy_ms(const KernelRecord *kernels, size_t count) {
    uint64_t busy = 0, reached = 0;
    for (const KernelRecord *kernel = kernels; kernel < kernels + count; kernel++) {
        if (kernel->end <= reached)
            continue;
        busy += kernel->end - (kernel->start > reached ? kernel->start : reached);
        reached = kernel->end;
    }
    return (double)busy / 1e6;
}

void time_by_cupti(Job *job, const Rounds *rounds) {
    pthread_once(&once, load);
    if (!is_loaded)
        job_fail(job, STATUS_UNAVAILABLE, "this timer needs CUPTI, and " TOOLKIT_MISSING("cupti"));
    Recording own = {.rounds = rounds};
    pthread_mutex_lock(&turn);
    set_recording(&own);
    Status status = job_run(job, record_rounds, &own);
    if (own.subscriber)
        stop_recording(own.subscriber);
    set_recording(NULL);
    pthread_mutex_unlock(&turn);

    size_t each = own.count / (size_t)rounds->count;
    bool is_whole = each && each * (size_t)rounds->count == own.count && !own.has_lost_some;
    if (is_whole)
        qsort(own.kernels, own.count, sizeof *own.kernels, by_start);
    for (int i = 0; is_whole && i < rounds->count; i++)
        rounds->samples[i] = busy_ms(own.kernels + (size_t)i * each, each);
    free(own.kernels);
    if (status != STATUS_OK)
        job_fail_again(job);
    if (own.has_lost_some)
        job_fail(job, STATUS_NO_MEMORY, "CUPTI ran out of room for its records, and dropped some");
    if (!is_whole)
        job_fail(job, STATUS_INVALID,
                 "CUPTI recorded %zu kernels in %d repetitions; each must run as many, and nothing else may run",
                 own.count, rounds->count);
}
