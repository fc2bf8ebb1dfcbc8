// The layout cache, alone and under eight threads.
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "layouts/conversion.h"
#include "test/unit/random_layouts.h"

enum { THREADS = 8, STEPS = 600, DISTINCT_STEPS = 64, SMALL_LIMIT = 64 * 1024 };

static void the_first_insert_wins_until_a_clear(void **state) {
    (void)state;
    LayoutCache *cache = layout_cache_create(SMALL_LIMIT);
    int value = 0;
    assert_false(layout_cache_get(cache, "key", 3, &value, sizeof value));
    layout_cache_set(cache, "key", 3, &(int){1}, sizeof value);
    layout_cache_set(cache, "key", 3, &(int){2}, sizeof value);
    assert_true(layout_cache_get(cache, "key", 3, &value, sizeof value));
    assert_int_equal(value, 1);
    assert_false(layout_cache_get(cache, "key", 2, &value, sizeof value));
    assert_false(layout_cache_get(cache, "key", 3, &value, 1));

    layout_cache_clear(cache);
    assert_false(layout_cache_get(cache, "key", 3, &value, sizeof value));
    assert_int_equal(layout_cache_size(cache).bytes, 0);
    layout_cache_destroy(cache);
}

static void the_oldest_entries_make_room(void **state) {
    (void)state;
    LayoutCache *cache = layout_cache_create(SMALL_LIMIT);
    int value = 0;
    for (int key = 0; key < SMALL_LIMIT; key++)
        layout_cache_set(cache, &key, sizeof key, &key, sizeof key);
    static const char TOO_LARGE[SMALL_LIMIT] = {0};
    layout_cache_set(cache, "key", 3, TOO_LARGE, sizeof TOO_LARGE);

    LayoutCacheSize size = layout_cache_size(cache);
    assert_in_range(size.bytes, SMALL_LIMIT / 2, SMALL_LIMIT);
    assert_true(layout_cache_get(cache, &(int){SMALL_LIMIT - 1}, sizeof(int), &value, sizeof value));
    assert_false(layout_cache_get(cache, &(int){0}, sizeof(int), &value, sizeof value));
    layout_cache_destroy(cache);
}

typedef struct Worker {
    pthread_t thread;
    LayoutSource source;
    Random random;
    int faults; // cmocka's assertions belong to the main thread
} Worker;

// Asks for one entry of each kind, and says whether they are what computing afresh gives.
static bool entries_are_right(LayoutSource *source, int seed) {
    Random random = {(uint64_t)seed};
    LayoutSource afresh = {0};
    Shape shape = random_shape(&random, 2, 10);
    Encoding encoding = random_encoding(&random, &shape, 2);
    Layout from = encoding_layout(&encoding, &shape);
    Layout to = random_layout(&random, &shape, 2), shared = layout_row_major(&shape);
    Conversion conversions[] = {layouts_conversion(source, &from, &to, 2, DIRECTION_STORE_MATRICES),
                                layouts_conversion(&afresh, &from, &to, 2, DIRECTION_STORE_MATRICES)};
    SharedAccess accesses[] = {layouts_access(source, &shared, &from, 2, DIRECTION_LOAD),
                               layouts_access(&afresh, &shared, &from, 2, DIRECTION_LOAD)};
    // A collective within one warp asks for no plan, which would upset the counts.
    Collective collective = {layout_lane_mask(&from), SCAN, 1, 4, 1};
    int prices[] = {price_collective((Pricing){source, DIRECTION_STORE}, collective, placement_of(&from)),
                    price_collective((Pricing){&afresh, DIRECTION_STORE}, collective, placement_of(&from))};
    return prices[0] == prices[1] &&
           conversion_scratch_bytes(&conversions[0]) == conversion_scratch_bytes(&conversions[1]) &&
           !memcmp(conversions[0].scratch.load.thread_addresses, conversions[1].scratch.load.thread_addresses,
                   sizeof accesses[0].thread_addresses) &&
           !memcmp(accesses[0].thread_addresses, accesses[1].thread_addresses, sizeof accesses[0].thread_addresses);
}

static void *work(void *data) {
    Worker *worker = data;
    for (int step = 0; step < STEPS; step++) {
        worker->faults += !entries_are_right(&worker->source, random_below(&worker->random, DISTINCT_STEPS));
        worker->faults += layout_cache_size(worker->source.cache).bytes > SMALL_LIMIT;
        if (!random_below(&worker->random, 200))
            layout_cache_clear(worker->source.cache);
    }
    return NULL;
}

static void threads_get_set_evict_and_clear(void **state) {
    (void)state;
    LayoutCache *cache = layout_cache_create(SMALL_LIMIT);
    Worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (Worker){.source = {.cache = cache}, .random = {(uint64_t)i}};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(workers[i].faults, 0);
        for (int kind = 0; kind < ENTRY_KIND_COUNT; kind++) {
            assert_in_range(workers[i].source.hits[kind], 1, STEPS - 1);
            assert_int_equal(workers[i].source.hits[kind] + workers[i].source.misses[kind], STEPS);
        }
    }
    layout_cache_destroy(cache);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_insert_wins_until_a_clear),
        cmocka_unit_test(the_oldest_entries_make_room),
        cmocka_unit_test(threads_get_set_evict_and_clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
