// What a layout cache lookup costs beside computing the entry, and how lookups scale from 1 to 16 threads.
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "layouts/conversion.h"

enum { MAX_THREADS = 16, CASES = 64, LOOKUPS = 200000, REPEATS = 3, CACHE_BYTES = 1 << 20 };

// A matrix product's result on its way to memory.
typedef struct Case {
    Shape shape;
    Placement from, to; // the next two again
    Layout accumulator, coalesced, buffer;
} Case;

typedef struct Workload {
    const Case *cases;
    LayoutCache *cache;
    LayoutEntryKind kind;
} Workload;

static Case make_case(int number) {
    Case made = {.shape = {2, {(uint8_t)(5 + number % 4), (uint8_t)(5 + number / 4 % 4)}}};
    int warp_bits = 2 + number / 16 % 2;
    Encoding mma = encoding_mma(2, (MmaEncoding){.is_wgmma = (uint8_t)(number / 32), .warps_m = (uint8_t)warp_bits});
    Encoding buffer = encoding_shared(&made.shape, 1, 2);
    Encoding rows = encoding_blocked(&made.shape, (const uint8_t[]){1, 0}, 3, warp_bits);
    made.accumulator = encoding_layout(&mma, &made.shape);
    made.coalesced = encoding_layout(&rows, &made.shape);
    made.buffer = encoding_layout(&buffer, &made.shape);
    made.from = placement_of(&made.accumulator);
    made.to = placement_of(&made.coalesced);
    return made;
}

static void *look_up(void *data) {
    const Workload *workload = data;
    LayoutSource source = {.cache = workload->cache};
    for (int i = 0; i < LOOKUPS; i++) {
        const Case *chosen = &workload->cases[i % CASES];
        if (workload->kind == ENTRY_PRICE)
            price_conversion((Pricing){&source, DIRECTION_STORE_MATRICES}, chosen->from, chosen->to, 2);
        else if (workload->kind == ENTRY_CONVERSION)
            layouts_conversion(&source, &chosen->accumulator, &chosen->coalesced, 2, DIRECTION_STORE_MATRICES);
        else
            layouts_access(&source, &chosen->buffer, &chosen->accumulator, 2, DIRECTION_LOAD);
    }
    return NULL;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The best of a few runs, over the threads that could be started.
static double lookups_a_second(Workload workload, int thread_count) {
    double best = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        pthread_t threads[MAX_THREADS];
        double start = seconds_now();
        int started = 0;
        while (started < thread_count && !pthread_create(&threads[started], NULL, look_up, &workload))
            started++;
        for (int i = 0; i < started; i++)
            pthread_join(threads[i], NULL);
        double rate = (double)started * LOOKUPS / (seconds_now() - start);
        best = rate > best ? rate : best;
    }
    return best;
}

int main(void) {
    static Case cases[CASES];
    for (int i = 0; i < CASES; i++)
        cases[i] = make_case(i);
    LayoutCache *cache = layout_cache_create(CACHE_BYTES);
    if (!cache)
        return 1;

    printf("%-14s %12s %12s\n", "entry", "computed, ns", "cached, ns");
    for (LayoutEntryKind kind = 0; kind < ENTRY_KIND_COUNT; kind++)
        printf("%-14s %12.0f %12.0f\n", layout_entry_kind_name(kind),
               1e9 / lookups_a_second((Workload){cases, NULL, kind}, 1),
               1e9 / lookups_a_second((Workload){cases, cache, kind}, 1));

    printf("\nCached conversions, on %ld cores\n%7s %17s %8s\n", sysconf(_SC_NPROCESSORS_ONLN), "threads",
           "millions a second", "speed-up");
    double alone = 0;
    for (int threads = 1; threads <= MAX_THREADS; threads *= 2) {
        double rate = lookups_a_second((Workload){cases, cache, ENTRY_CONVERSION}, threads);
        alone = threads == 1 ? rate : alone;
        printf("%7d %17.2f %8.2f\n", threads, rate / 1e6, rate / alone);
    }
    layout_cache_destroy(cache);
    return 0;
}
