#include "runtime/devices/cuda/timers.h"

#include "support/phases.h"

typedef struct Span {
    CUevent start, end;
} Span;

typedef struct Spans {
    const Rounds *rounds;
    Span *items;
} Spans;

static void run_between_events(Job *job, void *data) {
    const Rounds *rounds = ((Spans *)data)->rounds;
    Span *spans = ((Spans *)data)->items;
    const Driver *driver = driver_get(job);
    for (int i = 0; i < rounds->count; i++) {
        driver_check(job, DRIVER(driver, EventCreate, &spans[i].start, CU_EVENT_DEFAULT));
        driver_check(job, DRIVER(driver, EventCreate, &spans[i].end, CU_EVENT_DEFAULT));
    }
    // Nothing waits between rounds, so the host stays ahead and its launch cost falls outside the spans.
    for (int i = 0; i < rounds->count; i++) {
        work_queue(job, rounds->prepare, rounds->stream);
        driver_check(job, DRIVER(driver, EventRecord, spans[i].start, rounds->stream));
        work_queue(job, rounds->timed, rounds->stream);
        driver_check(job, DRIVER(driver, EventRecord, spans[i].end, rounds->stream));
    }
    driver_check(job, DRIVER(driver, StreamSynchronize, rounds->stream));
    for (int i = 0; i < rounds->count; i++) {
        float milliseconds = 0;
        driver_check(job, DRIVER(driver, EventElapsedTime, &milliseconds, spans[i].start, spans[i].end));
        rounds->samples[i] = milliseconds;
    }
}

void time_by_events(Job *job, const Rounds *rounds) {
    const Driver *driver = driver_get(job);
    Span *spans = NEW_ARRAY(job, Span, rounds->count);
    Status status = job_run(job, run_between_events, &(Spans){rounds, spans});
    for (int i = 0; i < rounds->count && spans[i].start; i++) {
        driver->EventDestroy(spans[i].start);
        if (spans[i].end)
            driver->EventDestroy(spans[i].end);
    }
    if (status != STATUS_OK)
        job_fail_again(job);
}

void time_by_wall_clock(Job *job, const Rounds *rounds) {
    const Driver *driver = driver_get(job);
    for (int i = 0; i < rounds->count; i++) {
        work_queue(job, rounds->prepare, rounds->stream);
        driver_check(job, DRIVER(driver, StreamSynchronize, rounds->stream));
        uint64_t start = clock_nanoseconds();
        work_queue(job, rounds->timed, rounds->stream);
        driver_check(job, DRIVER(driver, StreamSynchronize, rounds->stream));
        rounds->samples[i] = (double)(clock_nanoseconds() - start) / 1e6;
    }
}

typedef struct Replay {
    const Rounds *rounds;
    int repetitions;
    CUstream capturing; // of its own, since the default stream cannot capture
    CUgraph graph;
    CUgraphExec executable;
} Replay;

static void queue_repetitions(Job *job, void *data) {
    const Replay *replay = data;
    for (int i = 0; i < replay->repetitions; i++)
        work_queue(job, replay->rounds->timed, replay->capturing);
}

static void capture(Job *job, Replay *replay) {
    const Driver *driver = driver_get(job);
    driver_check(job, DRIVER(driver, StreamCreate, &replay->capturing, CU_STREAM_NON_BLOCKING));
    driver_check(job, DRIVER(driver, StreamBeginCapture, replay->capturing, CU_STREAM_CAPTURE_MODE_RELAXED));
    Status status = job_run(job, queue_repetitions, replay);
    DriverResult ended = DRIVER(driver, StreamEndCapture, replay->capturing, &replay->graph);
    if (status != STATUS_OK)
        job_fail_again(job);
    driver_check(job, ended);
    driver_check(job, DRIVER(driver, GraphInstantiateWithFlags, &replay->executable, replay->graph, 0));
}

static void launch_graph(Job *job, void *data, void *stream) {
    const Replay *replay = data;
    driver_check(job, DRIVER(driver_get(job), GraphLaunch, replay->executable, stream));
}

static void time_replays(Job *job, void *data) {
    Replay *replay = data;
    capture(job, replay);
    Rounds replays = *replay->rounds;
    replays.timed = (Work){launch_graph, replay};
    work_queue(job, replays.prepare, replays.stream);
    launch_graph(job, replay, replays.stream); // the first also uploads it
    time_by_events(job, &replays);
    for (int i = 0; i < replays.count; i++)
        replays.samples[i] /= replay->repetitions;
}

void time_by_graph(Job *job, const Rounds *rounds) {
    const Driver *driver = driver_get(job);
    Replay replay = {.rounds = rounds, .repetitions = rounds->repeats_freely ? GRAPH_REPETITIONS : 1};
    Status status = job_run(job, time_replays, &replay);
    if (replay.executable)
        driver->GraphExecDestroy(replay.executable);
    if (replay.graph)
        driver->GraphDestroy(replay.graph);
    if (replay.capturing)
        driver->StreamDestroy(replay.capturing);
    if (status != STATUS_OK)
        job_fail_again(job);
}
