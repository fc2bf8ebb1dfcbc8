#include <stdio.h>

#include "cli/benchmark/comparison.h"
#include "cli/benchmark/idle_options.h"
#include "cli/benchmark/report.h"
#include "cli/benchmark/tuning.h"
#include "cli/check.h"
#include "cli/command.h"
#include "cli/measure.h"
#include "cli/stopwatch.h"
#include "cli/suites/benchmark.h"
#include "support/phases.h"

enum { DEFAULT_RUNS = 5 };

static void print_heading(const Execution *execution, const json_t *metrics) {
    const tilec_device_info *device = tilec_device_describe(execution->device);
    printf("%s on %s: %s, %.0f warps, %.0f stages, grid %lld,%lld,%lld\n", json_text_at(metrics, "name", ""),
           device->name, json_text_at(metrics, "arch", ""), json_number_at(metrics, "num_warps", 0),
           json_number_at(metrics, "num_stages", 0), (long long)execution->grid.x, (long long)execution->grid.y,
           (long long)execution->grid.z);
}

static void print_compile(const json_t *first, const json_t *warm) {
    printf("\n%-26s %10s %10s\n", "compile, ms", "first", "warm");
    const char *phase = NULL;
    json_t *time = NULL;
    json_object_foreach(json_object_get(first, "phases"), phase, time) {
        double warm_ms = json_number_at(json_object_get(warm, "phases"), phase, 0);
        if (warm_ms > 0)
            printf("  %-24s %10.3f %10.3f\n", phase, json_number_value(time), warm_ms);
        else if (json_number_value(time) > 0)
            printf("  %-24s %10.3f\n", phase, json_number_value(time));
    }
    printf("  %-24s %10.3f %10.3f\n", "source to PTX", json_number_at(first, "to_ptx_ms", 0),
           json_number_at(warm, "to_ptx_ms", 0));

    const json_t *layouts = json_object_get(warm, "layout_cache");
    printf("\n%-26s %.0f hits, %.0f misses\n", "layout cache", json_number_at(layouts, "hits", 0),
           json_number_at(layouts, "misses", 0));
    printf("%-26s %.0f bytes\n", "PTX", json_number_at(warm, "ptx_bytes", 0));
    printf("%-26s %.0f bytes\n", "shared memory", json_number_at(warm, "shared_bytes", 0));
    if (json_object_get(warm, "registers"))
        printf("%-26s %.0f a thread, with %.0f bytes of spills\n", "registers", json_number_at(warm, "registers", 0),
               json_number_at(warm, "spill_bytes", 0));
    else
        printf("%-26s unknown, as are spills: that needs a GPU or ptxas\n", "registers");
}

static void print_counts(const json_t *counts) {
    puts("\nsimulator's counts for one launch; it does not measure time");
    const char *key = NULL;
    json_t *count = NULL;
    json_object_foreach((json_t *)counts, key, count) {
        int length = printf("  ");
        for (const char *at = key; *at; at++, length++)
            putchar(*at == '_' ? ' ' : *at);
        printf("%*lld\n", 37 - length, (long long)json_integer_value(count));
    }
}

static void print_run_time(const json_t *run, const char *timer, const char *judge) {
    if (json_object_get(run, "tuning"))
        printf("%-26s %s\n", "tuned", json_text_at(run, "note", ""));
    printf("%-26s %.2f us median, %.2f at the 20th percentile, %.2f at the 80th\n", "steady state",
           json_number_at(run, "median_us", 0), json_number_at(run, "p20_us", 0), json_number_at(run, "p80_us", 0));
    printf("%-26s %s, %.0f launches\n", "timer", timer, json_number_at(run, "launches", 0));
    if (json_object_get(run, "tflops"))
        printf("%-26s %.4g TFLOP/s\n", "arithmetic", json_number_at(run, "tflops", 0));
    if (json_object_get(run, "gbps"))
        printf("%-26s %.1f GB/s\n", "bandwidth", json_number_at(run, "gbps", 0));
    if (json_object_get(run, "peak"))
        printf("%-26s %.0f%% of the card's %s\n", "share of peak", 100 * json_number_at(run, "share_of_peak", 0),
               json_text_at(run, "peak", ""));
    printf("%-26s %s\n", "checked against", judge ? judge : "nothing: that needs --check, or a rival");
}

static json_t *bench_steady_state(Session *session, double compile_ms, double launch_ms) {
    printf("\n%-26s %.2f ms by the wall clock: %.2f to compile and load, %.3f to launch and finish\n", "first call",
           compile_ms + launch_ms, compile_ms, launch_ms);
    const json_t *row =
        contest_run(launch_from_operands(session, session_device(session)), recipes_from_options(session));
    json_t *run = json_array_get(json_object_get(row, "providers"), 0);
    json_object_set_new(run, "first_call_ms", json_real(compile_ms + launch_ms));
    tilec_timing_options timing = timing_options(session->options);
    print_run_time(run, timing_describe(session->job, &timing),
                   json_string_value(json_array_get(json_object_get(row, "checked_against"), 0)));
    return run;
}

typedef struct Assembly {
    const Launch *launch;
    json_t *metrics;
} Assembly;

static void add_assembly(Job *job, void *data) {
    (void)job;
    const Assembly *assembly = data;
    json_object_update(assembly->metrics, measure_assembly(assembly->launch));
}

// A CPU device assembles nothing, and the machine may have no assembler at all.
static void add_registers(const Launch *launch, json_t *metrics) {
    Status status = job_run(launch->job, add_assembly, &(Assembly){launch, metrics});
    if (status != STATUS_OK && status != STATUS_UNAVAILABLE)
        job_fail_again(launch->job);
}

static void bench_alone(Session *session) {
    int runs = (int)option_integer(session->options, OPTION_RUNS, 1, MAX_RUNS, DEFAULT_RUNS);
    Launch *launch = launch_from_operands(session, session_device(session));
    name_replaced_values(launch, NULL);
    launch->request.flags |= TILEC_SKIP_DISK_CACHE;
    launch_take_first_candidate(launch);
    launch_compile(launch);
    Execution *execution = execution_create(launch);
    session_announce_device(session);
    uint64_t start = clock_nanoseconds();
    execution_run(execution);
    double launch_ms = milliseconds_between(start, clock_nanoseconds());
    if (option_text(session->options, OPTION_CHECK))
        check_against_reference(execution);

    session->is_quiet = true;
    const json_t *first = metrics_describe(launch);
    const tilec_metrics *compile = tilec_variant_metrics(launch->variant);
    Measurement *measurement = measurement_start(session, launch);
    for (int i = 0; i < runs; i++)
        measurement_repeat(measurement);
    json_t *metrics = measurement_describe(measurement);
    tilec_device_kind kind = tilec_device_describe(execution->device)->kind;
    if (kind == TILEC_DEVICE_CUDA)
        metrics_add_assembly(metrics, compile);
    else
        add_registers(launch, metrics);
    print_heading(execution, metrics);
    print_compile(first, metrics);
    if (kind == TILEC_DEVICE_CUDA) {
        json_object_set(metrics, "run", bench_steady_state(session, compile->total_ms, launch_ms));
    } else if (kind == TILEC_DEVICE_SIM) {
        metrics_add_counts(metrics, &execution->counts);
        print_counts(json_object_get(metrics, "simulator"));
    }
    metrics_write(session, metrics);
}

static void bench(Session *session) {
    timing_options(session->options); // refuses a bad one before any work
    bool compares = false;
    for (Option option = 0; option < OPTION_COUNT; option++)
        compares |= COMPARISON_OPTIONS >> option & 1 && option_text(session->options, option);
    if (has_suffix(session->options->operands.items[0], ".json")) {
        suite_benchmark(session);
        return;
    }
    options_have_no_effect(session->options, TAKES(FILTER), "without a suite");
    name_idle_bench_options(session, compares);
    (compares ? run_comparison : bench_alone)(session);
}

const Command BENCH_COMMAND = {
    .name = "bench",
    .operands = "FILE|SUITE.json [NAME=VALUE...]",
    .summary = "check and time a kernel, alone or against rivals",
    .details =
        "Prints compile time by phase with every cache empty, and on a GPU the first call and the steady state; the\n"
        "simulator gives counts instead. With a sweep, a rival or a report it prints a table of run times, and with\n"
        "no GPU only compares results. On a GPU, a kernel with candidates is tuned first. Of a suite it\n"
        "prints a line for each entry and size.\n\n"
        "  tilec bench examples/matmul.tile M=2048 --num-stages 4\n"
        "  tilec bench examples/matmul.tile --sweep M=N=K=256:4096:128 --against 'cublas.gemm(a,b,c,M,N,K,NN)'\n\n"
        "A RIVAL is [LABEL=]STEPS, or [LABEL=][STEPS] | COMMAND for an outside program. STEPS, parted by `;`, are:\n"
        "  KERNEL(NAME=VALUE,...)  FILE:KERNEL(...)  FILE(...)   source or printed IR; also grid=, num_warps=\n"
        "  FILE.ptx  FILE.cubin                                  the kernel's own code, edited\n"
        "  FILE.ptx(VALUE,...,symbol=S,threads=N,grid=G)         any other code; also shared=BYTES\n"
        "  cublas.gemm(a,b,c,M,N,K,NT)                           also batch=B and compute=fp32\n\n" VALUE_HELP,
    .least_operands = 1,
    .most_operands = ANY_NUMBER,
    .options = KERNEL_OPTIONS | LAUNCH_OPTIONS | TIMING_OPTIONS | TUNING_OPTIONS | COMPARISON_OPTIONS | TAKES(ROUNDS) |
               TAKES(NO_CHECK) | TAKES(NO_TUNE) | TAKES(FLOPS) | TAKES(BYTES) | TAKES(RUNS) | TAKES(FILTER) |
               TAKES(LINE_INFO),
    .run = bench,
};
