// The timers on the stand-in's clock, and the tuner under a scripted timer.
#include <pthread.h>

#include "test/host/host.h"
#include "test/host/stand_in.h"

enum { N = 100, MOST_TRIALS = 8, STORAGE = 2048 };

// A candidate's time is that of the first line whose words its description holds.
typedef struct Line {
    const char *words;
    double ms;
} Line;

typedef struct Trial {
    tilec_trial result;
    char reason[256];
} Trial;

typedef struct Tuner {
    Host *host;
    const char *kernel;
    void *x, *out;
    tilec_arg args[5];
    int arg_count, block_index;
    Line script[MOST_TRIALS];
    int samples[MOST_TRIALS]; // by line
    tilec_timing_options timing;
    tilec_tuning_options options;
    Trial trials[MOST_TRIALS];
    int trial_count, best_block;
    bool saw_changed_input;
} Tuner;

static bool holds_first_content(const Tuner *tuner, const void *buffer) {
    float values[N];
    tilec_error *error = tilec_buffer_read(tuner->host->device, buffer, values, sizeof values);
    bool holds = !error;
    tilec_error_free(error);
    for (int i = 0; holds && i < N; i++)
        holds = values[i] == (float)i;
    return holds;
}

static tilec_error *scripted(void *host, const char *candidate, tilec_work *work, void *data, void *stream,
                             double *ms) {
    Tuner *tuner = host;
    int line = 0;
    while (tuner->script[line].words && !strstr(candidate ? candidate : "", tuner->script[line].words))
        line++;
    if (!tuner->script[line].words)
        return tilec_error_create(TILEC_CANCELLED, "the script has no such candidate");
    tuner->samples[line]++;
    tuner->saw_changed_input |= !holds_first_content(tuner, tuner->x);
    *ms = tuner->script[line].ms;
    return work(data, stream);
}

static tilec_error *give_grid(void *host, const tilec_variant_info *candidate, tilec_grid *grid) {
    const Tuner *tuner = host;
    int64_t block = candidate->args[tuner->block_index].as.integer;
    grid->x = strcmp(tuner->kernel, "product") == 0 ? 1 : (N + block - 1) / block;
    return NULL;
}

static void note_trial(void *host, const tilec_trial *trial) {
    Tuner *tuner = host;
    Trial *kept = &tuner->trials[tuner->trial_count++];
    kept->result = *trial;
    snprintf(kept->reason, sizeof kept->reason, "%s", trial->reason ? trial->reason : trial->doubt ? trial->doubt : "");
}

static void *counting_buffer(const Host *host) {
    float values[STORAGE];
    for (int i = 0; i < STORAGE; i++)
        values[i] = (float)i;
    void *buffer = NULL;
    OK(tilec_buffer_allocate(host->device, sizeof values, &buffer));
    OK(tilec_buffer_write(host->device, buffer, values, sizeof values));
    return buffer;
}

// Scripted times are long, so that the simulator's own time never decides a number of samples.
static void start(Tuner *tuner, Host *host, const char *kernel, const Line *script) {
    *tuner = (Tuner){.host = host, .kernel = kernel, .x = counting_buffer(host), .out = counting_buffer(host)};
    for (int i = 0; script[i].words; i++)
        tuner->script[i] = (Line){script[i].words, 1e4 * script[i].ms};
    tuner->timing = (tilec_timing_options){sizeof tuner->timing, TILEC_TIMER_HOST, .measure = scripted, .host = tuner};
    tuner->options = (tilec_tuning_options){sizeof tuner->options, &tuner->timing, .host = tuner, .grid = give_grid,
                                            .report = note_trial};
    bool is_bump = strcmp(kernel, "bump") == 0, is_double = strcmp(kernel, "double") == 0;
    tuner->args[0] = tilec_buffer(TILEC_FP32, tuner->x, STORAGE * sizeof(float));
    tuner->args[1] = is_bump ? tilec_int(N) : tilec_buffer(TILEC_FP32, tuner->out, N * sizeof(float));
    tuner->args[2] = is_bump ? tilec_float(1) : tilec_int(N);
    tuner->block_index = tuner->arg_count = is_bump || is_double ? 3 : 2;
}

static void stop(Tuner *tuner) {
    tilec_buffer_free(tuner->host->device, tuner->x);
    tilec_buffer_free(tuner->host->device, tuner->out);
}

static tilec_error *tune(Tuner *tuner) {
    tilec_request request = {sizeof request, tuner->host->device, tuner->args, .arg_count = tuner->arg_count};
    tilec_variant *best = NULL;
    tuner->trial_count = 0;
    memset(tuner->samples, 0, sizeof tuner->samples);
    tilec_error *error = tilec_tune(host_kernel(tuner->host, tuner->kernel), &request, &tuner->options, &best);
    tuner->best_block = best ? (int)tilec_variant_describe(best)->args[tuner->block_index].as.integer : 0;
    tilec_variant_release(best);
    return error;
}

// Each pair is a BLOCK and a FAULT of the kernel `double`.
static tilec_error *tune_among(Tuner *tuner, int count, const int (*pairs)[2]) {
    tilec_arg args[MOST_TRIALS][5] = {0};
    tilec_candidate candidates[MOST_TRIALS];
    for (int i = 0; i < count; i++) {
        args[i][tuner->block_index] = tilec_int(pairs[i][0]);
        args[i][tuner->block_index + 1] = tilec_int(pairs[i][1]);
        candidates[i] = (tilec_candidate){args[i], strcmp(tuner->kernel, "double") == 0 ? 5 : 3, .num_warps = 1};
    }
    tuner->options.candidates = candidates;
    tuner->options.candidate_count = count;
    tilec_error *error = tune(tuner);
    tuner->options.candidates = NULL;
    return error;
}

static const Line USUAL[] = {{"BLOCK=32", 3}, {"BLOCK=64", 1}, {"BLOCK=128", 1.01}, {"BLOCK=256", 0.5}, {0}};

static void the_fastest_wins_and_clear_losers_leave_early(void **state) {
    Tuner tuner;
    start(&tuner, *state, "bump", USUAL);
    OK(tune(&tuner));
    assert_int_equal(tuner.best_block, 64);
    assert_int_equal(tuner.trial_count, 3);
    assert_int_equal(tuner.trials[0].result.outcome, TILEC_TRIAL_DROPPED);
    assert_int_equal(tuner.trials[1].result.outcome, TILEC_TRIAL_BEST);
    assert_int_equal(tuner.trials[2].result.outcome, TILEC_TRIAL_SLOWER);
    assert_true(tuner.trials[1].result.ms == 1e4);
    assert_true(4 * tuner.samples[0] < tuner.samples[1] && tuner.samples[1] == tuner.samples[2]);
    assert_false(tuner.saw_changed_input);
    assert_true(holds_first_content(&tuner, tuner.x));
    assert_int_equal(stand_in.events_made, 0);
    stop(&tuner);
}

static void one_that_does_not_fit_is_skipped_with_the_reason(void **state) {
    Tuner tuner;
    start(&tuner, *state, "product", (Line[]){{"ROWS=16", 2}, {"ROWS=32", 1}, {0}});
    OK(tune(&tuner));
    assert_int_equal(tuner.best_block, 32);
    assert_int_equal(tuner.trials[0].result.outcome, TILEC_TRIAL_SKIPPED);
    assert_contains(tuner.trials[0].reason, "shared memory");
    stop(&tuner);
}

// The fastest is the first to run in one case, and in the other inherits a right result unless outputs are poisoned.
static void wrong_results_are_rejected_however_fast(void **state) {
    Tuner tuner;
    start(&tuner, *state, "double", USUAL);
    OK(tune_among(&tuner, 5, (const int[][2]){{256, 2}, {32, 0}, {64, 0}, {256, 1}, {256, 3}}));
    assert_int_equal(tuner.best_block, 64);
    assert_int_equal(tuner.trials[0].result.outcome, TILEC_TRIAL_REJECTED);
    assert_int_equal(tuner.trials[3].result.outcome, TILEC_TRIAL_REJECTED);
    assert_contains(tuner.trials[3].reason, "in `out`, 1 of 100 elements differ; element 99 is -nan, not 198");
    assert_contains(tuner.trials[4].reason, "this one is refused");
    assert_int_equal(tuner.samples[3], 0);
    assert_true(holds_first_content(&tuner, tuner.out));

    FAILS(tune_among(&tuner, 2, (const int[][2]){{32, 1}, {128, 0}}), TILEC_INVALID, "no result has a majority");
    assert_true(holds_first_content(&tuner, tuner.out));
    FAILS(tune_among(&tuner, 2, (const int[][2]){{32, 3}, {64, 3}}), TILEC_INVALID, "none of the 2 candidates");
    stop(&tuner);
}

static void an_output_that_is_also_the_input_is_restored_and_not_poisoned(void **state) {
    Tuner tuner;
    start(&tuner, *state, "double", USUAL);
    tuner.args[1] = tilec_buffer(TILEC_FP32, tuner.x, N * sizeof(float));
    OK(tune_among(&tuner, 3, (const int[][2]){{32, 0}, {64, 0}, {256, 2}}));
    assert_int_equal(tuner.best_block, 64); // on poison all three would give NaN, and agree
    assert_false(tuner.saw_changed_input);
    tuner.args[1].size = 0;
    FAILS(tune_among(&tuner, 1, (const int[][2]){{128, 0}}), TILEC_USAGE, "the size of `out`");
    stop(&tuner);
}

static void scratch_may_differ(void **state) {
    Tuner tuner;
    start(&tuner, *state, "count", USUAL);
    tuner.args[0].type = tuner.args[1].type = TILEC_I32;
    const int pairs[][2] = {{128}, {256}};
    FAILS(tune_among(&tuner, 2, pairs), TILEC_INVALID, "in `log`");
    tuner.options.scratch = (const char *[]){"log"};
    tuner.options.scratch_count = 1;
    OK(tune_among(&tuner, 2, pairs));
    assert_int_equal(tuner.best_block, 256);
    assert_true(holds_first_content(&tuner, tuner.x));
    stop(&tuner);
}

// `x` holds the weights, and `out` their address and then its own.
static tilec_error *tune_steps(Tuner *tuner, tilec_arg table, int depth) {
    const void *addresses[] = {tuner->x, tuner->out};
    OK(tilec_buffer_write(tuner->host->device, tuner->out, (const void *)addresses, sizeof addresses));
    tuner->args[0] = table;
    tuner->args[1] = tilec_int(depth);
    tilec_error *error = tune_among(tuner, 2, (const int[][2]){{128}, {256}});
    assert_true(holds_first_content(tuner, tuner->x));
    assert_false(tuner->saw_changed_input);
    return error;
}

static void memory_behind_loaded_addresses_is_put_back_or_nothing_runs(void **state) {
    Tuner tuner;
    start(&tuner, *state, "step", USUAL);
    OK(tune_steps(&tuner, tilec_int((int64_t)(uintptr_t)tuner.x), 0));
    OK(tune_steps(&tuner, tilec_buffer(TILEC_I64, tuner.out, 8), 1));
    assert_int_equal(tuner.best_block, 256);
    tilec_arg indirect = tilec_buffer(TILEC_I64, (char *)tuner.out + 8, 8);
    int launches = stand_in.launches;
    FAILS(tune_steps(&tuner, indirect, 2), TILEC_USAGE, "`restored`");
    assert_int_equal(stand_in.launches, launches);
    tilec_arg weights = tilec_buffer(TILEC_FP32, tuner.x, N * sizeof(float));
    tuner.timing.restored = &weights;
    tuner.timing.restored_count = 1;
    OK(tune_steps(&tuner, indirect, 2));
    stop(&tuner);
}

static void a_lenient_tuning_copes_with_a_full_gpu(void **state) {
    Tuner tuner;
    start(&tuner, *state, "bump", USUAL);
    tuner.timing = (tilec_timing_options){sizeof tuner.timing, .warmup_ms = 1, .repeat_ms = 1};
    stand_in.free_bytes = 1024;
    FAILS(tune(&tuner), TILEC_NO_MEMORY, "");
    tuner.options.flags = TILEC_TUNE_LENIENTLY;
    OK(tune(&tuner));
    assert_true(tuner.trials[2].result.ms == 0.5 && holds_first_content(&tuner, tuner.x));

    tuner.args[0].size = (size_t)1 << 50; // which the host cannot hold either
    int launches = stand_in.launches;
    OK(tune(&tuner));
    assert_contains(tuner.trials[0].reason, "was not tuned");
    assert_int_equal(stand_in.launches, launches);
    stop(&tuner);

    stand_in.free_bytes = 0;
    start(&tuner, *state, "double", USUAL);
    tuner.options.flags = TILEC_TUNE_LENIENTLY;
    tuner.args[0] = tilec_buffer(TILEC_FP32, tuner.x < tuner.out ? tuner.x : tuner.out, N * sizeof(float));
    tuner.args[1] = tilec_buffer(TILEC_FP32, tuner.x < tuner.out ? tuner.out : tuner.x, (size_t)1 << 50);
    OK(tune_among(&tuner, 2, (const int[][2]){{32}, {64}}));
    assert_int_equal(tuner.best_block, 64); // what is only written needs no copy
    stop(&tuner);
}

static void a_timer_that_fails_ends_the_tuning(void **state) {
    Tuner tuner;
    start(&tuner, *state, "bump", (Line[]){{"BLOCK=32", 1}, {0}});
    FAILS(tune(&tuner), TILEC_CANCELLED, "no such candidate");
    assert_true(holds_first_content(&tuner, tuner.x));
    tuner.script[0].ms = -1;
    FAILS(tune(&tuner), TILEC_USAGE, "gave -1 ms");
    stop(&tuner);
}

static void open_with_records(Host *host, const char *folder) {
    OK(host_open(host, TILEC_DEVICE_CUDA, (tilec_context_options){.cache_folder = scratch_path(folder)}));
}

static void records_last_and_only_a_new_candidate_is_timed(void **state) {
    (void)state;
    const int pairs[][2] = {{32, 0}, {64, 0}, {128, 2}, {256, 0}};
    const int counts[] = {3, 3, 4}, winners[] = {64, 64, 256};
    for (int run = 0; run < 3; run++) {
        Host host;
        Tuner tuner;
        open_with_records(&host, "records");
        start(&tuner, &host, "double", USUAL);
        int launches = stand_in.launches;
        OK(tune_among(&tuner, counts[run], pairs));
        assert_int_equal(tuner.best_block, winners[run]);
        assert_int_equal(tuner.samples[0] + tuner.samples[1] > 0, run == 0);
        assert_int_equal(tuner.samples[3] > 0, run == 2);
        assert_int_equal(stand_in.launches - launches == counts[run], run == 1); // results are checked each time
        assert_int_equal(tuner.trials[1].result.is_recalled, run > 0);
        assert_contains(tuner.trials[2].reason, "disagrees");
        stop(&tuner);
        host_close(&host);
    }
}

static void records_go_by_key_and_by_gpu(void **state) {
    (void)state;
    Host host;
    Tuner tuner;
    open_with_records(&host, "keys");
    start(&tuner, &host, "bump", USUAL);
    OK(tune(&tuner));
    tuner.args[2] = tilec_float(2); // which the key does not name
    OK(tune(&tuner));
    assert_int_equal(tuner.samples[1], 0);
    tuner.options.afresh = true;
    OK(tune(&tuner));
    assert_true(tuner.samples[1] > 0);
    tuner.options.afresh = false;
    tuner.args[1] = tilec_int(N - 1);
    OK(tune(&tuner));
    assert_true(tuner.samples[1] > 0);
    stop(&tuner);
    OK(tilec_device_open(host.context, TILEC_DEVICE_CUDA, 1, &host.device));
    start(&tuner, &host, "bump", USUAL);
    OK(tune(&tuner));
    assert_true(tuner.samples[1] > 0);
    stop(&tuner);
    host_close(&host);
}

static void *tune_on_thread(void *tuner) {
    return tune(tuner);
}

static void two_threads_tune_at_once(void **state) {
    Tuner tuners[2];
    pthread_t threads[2];
    start(&tuners[0], *state, "bump", USUAL);
    start(&tuners[1], *state, "bump", (Line[]){{"BLOCK=32", 1}, {"BLOCK", 2}, {0}});
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, tune_on_thread, &tuners[i]), 0);
    for (int i = 0; i < 2; i++) {
        void *error = NULL;
        pthread_join(threads[i], &error);
        OK(error);
        assert_int_equal(tuners[i].best_block, i ? 32 : 64);
        assert_false(tuners[i].saw_changed_input);
        stop(&tuners[i]);
    }
}

static void the_simulator_cannot_time_but_takes_a_hosts_timer(void **state) {
    (void)state;
    Host host;
    Tuner tuner;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){0}));
    start(&tuner, &host, "bump", USUAL);
    OK(tune(&tuner));
    assert_int_equal(tuner.best_block, 64);
    assert_true(holds_first_content(&tuner, tuner.x));
    tuner.options.timing = NULL;
    FAILS(tune(&tuner), TILEC_UNAVAILABLE, "cannot time");
    stop(&tuner);
    host_close(&host);
}

static tilec_error *queue_bump(void *data, void *stream) {
    Tuner *tuner = data;
    tilec_request request = {sizeof request, tuner->host->device, tuner->args, 3, .configuration = 3};
    tilec_launch_options options = {sizeof options, .stream = stream};
    return tilec_launch(host_kernel(tuner->host, "bump"), &request, (tilec_grid){1, 1, 1}, &options);
}

static double first_sample(Tuner *tuner, tilec_timer timer, int restored_count) {
    tilec_timing_options options = {sizeof options,          timer,
                                    .warmup_ms = 1,          .repeat_ms = 5,
                                    .restored = tuner->args, .restored_count = restored_count};
    options.measure = timer == TILEC_TIMER_HOST ? scripted : NULL;
    options.host = tuner;
    double *samples = NULL;
    int count = 0;
    OK(tilec_time(tuner->host->device, queue_bump, tuner, &options, &samples, &count));
    double first = samples[0];
    tilec_free(samples);
    return first;
}

// On the stand-in's clock a launch takes 0.5 ms, and a copy or a flush 2.
static void each_timer_leaves_restoring_out_and_only_two_make_events(void **state) {
    Tuner tuner;
    start(&tuner, *state, "bump", (Line[]){{"", 7}, {0}});
    assert_true(first_sample(&tuner, TILEC_TIMER_HOST, 1) == 7e4);
    assert_true(first_sample(&tuner, TILEC_TIMER_WALL, 1) > 0);
    assert_int_equal(stand_in.events_made, 0);
    assert_true(first_sample(&tuner, TILEC_TIMER_EVENTS, 1) == 0.5);
    int fills = stand_in.fills;
    assert_true(first_sample(&tuner, TILEC_TIMER_GRAPH, 1) == 0.5);
    assert_false(tuner.saw_changed_input);
    assert_true(holds_first_content(&tuner, tuner.x));
    assert_true(first_sample(&tuner, TILEC_TIMER_GRAPH, 0) == 0.5);
    assert_false(holds_first_content(&tuner, tuner.x));
    assert_int_equal(stand_in.fills, fills);
    stop(&tuner);
}

// After any one call of the driver fails, nothing is leaked, and the buffer is as it was unless putting it back failed.
static void any_call_may_fail(void **state) {
    Tuner tuner;
    start(&tuner, *state, "bump", USUAL);
    tuner.timing = (tilec_timing_options){sizeof tuner.timing, TILEC_TIMER_GRAPH, .warmup_ms = 1, .repeat_ms = 1};
    OK(tune(&tuner));
    int failures = 0;
    for (int calls = 1; calls < 160; calls += 3) {
        stand_in.calls_until_failure = calls;
        stand_in.failure = CUDA_ERROR_UNKNOWN;
        tilec_error *error = tune(&tuner);
        failures += tilec_error_status(error) == TILEC_DRIVER;
        tilec_error_free(error);
        stand_in.calls_until_failure = 0;
        assert_int_equal(stand_in.buffers, 2);
        assert_int_equal(stand_in.events, 0);
        assert_true(holds_first_content(&tuner, tuner.x));
    }
    assert_true(failures > 40);
    stop(&tuner);
}

static int set_up(void **state) {
    static Host host;
    stand_in_reset();
    *state = &host;
    return host_open(&host, TILEC_DEVICE_CUDA, (tilec_context_options){0}) != NULL;
}

static int tear_down(void **state) {
    host_close(*state);
    if (stand_in.misuse)
        print_error("%s\n", stand_in.misuse);
    return stand_in.misuse || stand_in.buffers || stand_in.events;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_fastest_wins_and_clear_losers_leave_early),
        TEST(one_that_does_not_fit_is_skipped_with_the_reason),
        TEST(wrong_results_are_rejected_however_fast),
        TEST(an_output_that_is_also_the_input_is_restored_and_not_poisoned),
        TEST(scratch_may_differ),
        TEST(memory_behind_loaded_addresses_is_put_back_or_nothing_runs),
        TEST(a_lenient_tuning_copes_with_a_full_gpu),
        TEST(a_timer_that_fails_ends_the_tuning),
        TEST(records_last_and_only_a_new_candidate_is_timed),
        TEST(records_go_by_key_and_by_gpu),
        TEST(two_threads_tune_at_once),
        TEST(the_simulator_cannot_time_but_takes_a_hosts_timer),
        TEST(each_timer_leaves_restoring_out_and_only_two_make_events),
        TEST(any_call_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
