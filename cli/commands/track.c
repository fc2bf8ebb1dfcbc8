#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/tracking/commit.h"
#include "cli/tracking/machine.h"
#include "cli/tracking/throughput.h"
#include "cli/tracking/tracker.h"
#include "support/bits.h"

enum { DEFAULT_RUNS = 15, MAX_THREADS = 1024 };

// The kernels take turns, so that a disturbance costs each a sample, not one kernel all of its own.
static Samples time_in_rounds(Job *job, Subjects subjects, int runs) {
    Samples yardstick = {0};
    for (int round = 0; round < runs; round++) {
        Samples readings = {0};
        PUSH(job, readings, machine_yardstick_ms());
        for (int i = 0; i < subjects.count; i++) {
            subject_time(subjects.items[i]);
            PUSH(job, readings, machine_yardstick_ms());
        }
        PUSH(job, yardstick, samples_trimmed_mean(job, &readings));
    }
    return yardstick;
}

static void add_origin(const Options *options, json_t *record) {
    const char *suite = options->operands.items[0], *label = option_text(options, OPTION_LABEL);
    json_t *commit = commit_describe(options->job, path_is_folder(suite) ? suite : path_folder(options->job, suite));
    if (commit)
        json_object_set_new(record, "commit", commit);
    if (label)
        json_object_set_new(record, "label", json_text(label));
}

static void add_throughput(const Session *session, json_t *record, Subjects subjects, int threads, int runs) {
    LIST(const Launch *) launches = {0};
    for (int i = 0; i < subjects.count; i++)
        if (subject_is_sound(subjects.items[i]))
            PUSH(session->job, launches, &subjects.items[i]->measurement->launch);
    if (threads && launches.count) {
        double rate = measure_throughput(session->job, launches.items, launches.count, threads, runs);
        json_object_set_new(record, "throughput", json_pack("{si sf}", "threads", threads, "kernels_per_second", rate));
    }
}

static void print_summary(const json_t *record, Subjects subjects) {
    int width = (int)strlen("kernel");
    for (int i = 0; i < subjects.count; i++)
        width = max_int(width, (int)strlen(subjects.items[i]->name));
    printf("%-*s  %10s  %10s  %11s  %7s\n", width, "kernel", "to PTX, ms", "PTX bytes", "layout hits", "misses");
    for (int i = 0; i < subjects.count; i++) {
        const json_t *kernel = subjects.items[i]->object, *layouts = json_object_get(kernel, "layout_cache");
        printf("%-*s  ", width, subjects.items[i]->name);
        if (subject_is_sound(subjects.items[i]))
            printf("%10.3f  %10.0f  %11.0f  %7.0f\n", json_number_at(kernel, "to_ptx_ms", 0),
                   json_number_at(kernel, "ptx_bytes", 0), json_number_at(layouts, "hits", 0),
                   json_number_at(layouts, "misses", 0));
        else
            printf("%10s\n", "fails");
    }
    const json_t *throughput = json_object_get(record, "throughput");
    if (throughput)
        printf("%.1f kernels a second on %.0f threads\n", json_number_at(throughput, "kernels_per_second", 0),
               json_number_at(throughput, "threads", 0));
}

static void fail_unless_all_compile(Job *job, Subjects subjects) {
    int failed = 0;
    for (int i = 0; i < subjects.count; i++)
        failed += !subject_is_sound(subjects.items[i]);
    if (failed)
        job_fail(job, STATUS_INVALID, "%d of %d kernels failed; the record has each one's error", failed,
                 subjects.count);
}

static void track(Session *session) {
    Job *job = session->job;
    const Options *options = session->options;
    int runs = (int)option_integer(options, OPTION_RUNS, 1, MAX_RUNS, DEFAULT_RUNS);
    int threads = (int)option_integer(options, OPTION_THREADS, 1, MAX_THREADS, 0);
    const char *path = option_text(options, OPTION_OUTPUT);
    output_claim(job, (Claim){.option = path ? "-o" : "stdout", .path = path, .kind = FILE_JSON});
    tracking_prepare(session);
    Tracker *tracker = tracker_create(session, suite_read(session, options->operands.items[0]), NULL);
    Subjects subjects = tracker->subjects;
    outputs_check(job);

    Samples yardstick = time_in_rounds(job, subjects, runs);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    json_t *record = tracker_describe(tracker);
    add_origin(options, record);
    json_object_set_new(record, "runs", json_integer(runs));
    json_object_set_new(record, "peak_memory_bytes", json_integer((json_int_t)usage.ru_maxrss * 1024));
    json_object_set_new(record, "yardstick_ms", describe_samples(&yardstick));
    add_throughput(session, record, subjects, threads, runs);
    json_write(job, path, record);
    if (!path_is_stdout(path))
        print_summary(record, subjects);
    fail_unless_all_compile(job, subjects);
}

const Command TRACK_COMMAND = {
    .name = "track",
    .operands = "SUITE.json -o RESULT.json",
    .summary = "time the compiles of a suite, and write a record",
    .details =
        "Times each kernel from source text to PTX text, in a warm process with every cache empty, and writes a\n"
        "record for `tilec compare`. A kernel that fails is recorded, the rest go on, and the exit status is 1.\n"
        "In place of a suite it takes a file or a folder, whose kernels with a default launch are tracked.\n\n"
        "  tilec track examples/compile_set.json -o old.json\n"
        "  tilec track suite.json --all-configs --arch sm_80 --arch sm_90a --assemble --label v1.2 -o v1.2.json\n",
    .least_operands = 1,
    .most_operands = 1,
    .options =
        TAKES(OUTPUT) | TAKES(RUNS) | TAKES(LABEL) | TAKES(RUN_TIME) | TAKES(THREADS) | TAKES(TRACE) | TRACKING_OPTIONS,
    .repeatable = TAKES(ARCH),
    .run = track,
};
