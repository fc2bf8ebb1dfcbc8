#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/measure.h"
#include "cli/tracking/machine.h"
#include "cli/tracking/record.h"
#include "cli/tracking/suite.h"
#include "cli/tracking/throughput.h"
#include "support/bits.h"

enum { DEFAULT_RUNS = 15, MAX_THREADS = 1024, QUICK_MS = 10 };

// One entry of the suite. It has a job of its own, so that its failure is its alone.
typedef struct Subject {
    Session *session;
    const SuiteEntry *entry;
    Job *job;
    Measurement *measurement;
    json_t *object;
} Subject;

typedef LIST(Subject) Subjects;

static bool is_sound(const Subject *subject) {
    return subject->job->status == STATUS_OK;
}

static void attempt(Subject *subject, void (*step)(Job *job, void *subject)) {
    if (!is_sound(subject) || job_run(subject->job, step, subject) == STATUS_OK)
        return;
    Status status = subject->job->status;
    if (status == STATUS_UNAVAILABLE || status == STATUS_NO_MEMORY) // no fault of the kernel's
        job_fail(subject->session->job, status, "%s", subject->job->message);
    say("%s fails:\n%s", subject->entry->name, subject->job->message);
}

static void start(Job *job, void *data) {
    Subject *subject = data;
    subject->measurement =
        measurement_start(subject->session, suite_launch(subject->session, job, subject->entry, NULL));
}

static void repeat(Job *job, void *data) {
    Measurement *measurement = ((Subject *)data)->measurement;
    const Launch *launch = &measurement->launch;
    // A quick compile would mostly measure how much of the processor's caches the kernel before it took.
    if (!measurement->to_ptx.count || measurement->to_ptx.items[0] < QUICK_MS) {
        tilec_variant *variant = NULL;
        require(job, tilec_compile(launch->kernel, &launch->request, &variant));
        tilec_variant_release(variant);
    }
    measurement_repeat(measurement);
}

// The kernels take turns, so that a disturbance costs each a sample, not one kernel all of its own.
static Samples time_in_rounds(Job *job, Subjects subjects, int runs) {
    Samples yardstick = {0};
    for (int round = 0; round < runs; round++) {
        Samples readings = {0};
        PUSH(job, readings, machine_yardstick_ms());
        for (int i = 0; i < subjects.count; i++) {
            attempt(&subjects.items[i], repeat);
            PUSH(job, readings, machine_yardstick_ms());
        }
        PUSH(job, yardstick, samples_trimmed_mean(job, &readings));
    }
    return yardstick;
}

static void time_on_gpu(Job *job, void *data) {
    const Subject *subject = data;
    Launch *launch = suite_launch(subject->session, job, subject->entry, session_device(subject->session));
    launch_compile(launch);
    json_object_set(subject->object, "run", measure_run_time(execution_create(launch)));
}

static void add_run_time(const Subject *subject) {
    Job brief = {0}; // so that the buffers go before the next kernel's come
    Status status = job_run(&brief, time_on_gpu, (void *)subject);
    const char *message = status == STATUS_OK ? NULL : job_format(subject->job, "%s", brief.message);
    job_release(&brief);
    if (status == STATUS_USAGE) // the entry has types, or no grid
        say("%s has no run time: %s", subject->entry->name, message);
    else if (message)
        job_fail(subject->job, status, "%s", message);
}

static void describe(Job *job, void *data) {
    Subject *subject = data;
    const Options *options = subject->session->options;
    const Launch *launch = &subject->measurement->launch;
    Text arguments = {.job = job};
    for (int i = 0; i < launch->bindings.all.count; i++) {
        const Binding *binding = launch->bindings.all.items[i];
        text_printf(&arguments, "%s%s=%s", i ? " " : "", binding->name, binding->text);
    }
    subject->object = measurement_describe(subject->measurement);
    json_object_set_new(subject->object, "arguments", json_text(text_string(&arguments)));
    if (option_text(options, OPTION_ASSEMBLE))
        json_object_update(subject->object, measure_assembly(launch));
    if (option_text(options, OPTION_RUN_TIME))
        add_run_time(subject);
}

static json_t *describe_kernels(Job *job, Subjects subjects) {
    json_t *kernels = json_keep(job, json_array());
    for (Subject *subject = subjects.items; subject < subjects.items + subjects.count; subject++) {
        attempt(subject, describe);
        if (!is_sound(subject))
            subject->object = json_keep(job, json_object());
        json_object_set_new(subject->object, "name", json_text(subject->entry->name));
        json_object_set_new(subject->object, "file", json_text(subject->entry->file));
        if (!is_sound(subject))
            json_object_set_new(subject->object, "error", json_text(subject->job->message));
        json_array_append(kernels, subject->object);
    }
    return kernels;
}

static json_t *start_record(Session *session, int runs) {
    char date[32] = "";
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now))
        strftime(date, sizeof date, "%FT%TZ", &now);
    json_t *tilec =
        json_pack("{ss ss ss}", "version", tilec_version(), "build", tilec_build_id(), "llvm", tilec_llvm_version());
    json_t *machine = machine_describe();
    if (option_text(session->options, OPTION_RUN_TIME))
        json_object_set_new(machine, "gpu", json_text(tilec_device_describe(session_device(session))->name));
    json_t *settings = json_pack("{sb}", "layout_cache", !option_text(session->options, OPTION_NO_LAYOUT_CACHE));
    return json_keep(session->job, json_pack("{si ss so so so si}", "version", RECORD_VERSION, "date", date, "tilec",
                                             tilec, "machine", machine, "settings", settings, "runs", runs));
}

static void add_throughput(const Session *session, json_t *record, Subjects subjects, int threads, int runs) {
    LIST(const Launch *) launches = {0};
    for (int i = 0; i < subjects.count; i++)
        if (is_sound(&subjects.items[i]))
            PUSH(session->job, launches, &subjects.items[i].measurement->launch);
    if (threads && launches.count) {
        double rate = measure_throughput(session->job, launches.items, launches.count, threads, runs);
        json_object_set_new(record, "throughput", json_pack("{si sf}", "threads", threads, "kernels_per_second", rate));
    }
}

static void print_summary(const json_t *record, Subjects subjects) {
    int width = (int)strlen("kernel");
    for (int i = 0; i < subjects.count; i++)
        width = max_int(width, (int)strlen(subjects.items[i].entry->name));
    printf("%-*s  %10s  %10s  %11s  %7s\n", width, "kernel", "to PTX, ms", "PTX bytes", "layout hits", "misses");
    for (int i = 0; i < subjects.count; i++) {
        const json_t *kernel = subjects.items[i].object, *layouts = json_object_get(kernel, "layout_cache");
        printf("%-*s  ", width, subjects.items[i].entry->name);
        if (is_sound(&subjects.items[i]))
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
        failed += !is_sound(&subjects.items[i]);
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
    // What can fail the session's own job happens here, before any kernel's job runs.
    session_request(session);
    const tilec_device_info *device = tilec_device_describe(session_device(session));
    if (option_text(options, OPTION_RUN_TIME) && device->kind != TILEC_DEVICE_CUDA)
        job_fail(job, STATUS_UNAVAILABLE, "--run-time needs a GPU");
    session->is_quiet = true;
    Suite suite = suite_read(session, options->operands.items[0]);
    Subjects subjects = {0};
    for (int i = 0; i < suite.count; i++) {
        Subject subject = {.session = session, .entry = &suite.items[i], .job = job_create_child(job)};
        attempt(&subject, start);
        PUSH(job, subjects, subject);
    }

    outputs_check(job);
    json_t *record = start_record(session, runs);
    Samples yardstick = time_in_rounds(job, subjects, runs);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    json_object_set_new(record, "peak_memory_bytes", json_integer((json_int_t)usage.ru_maxrss * 1024));
    json_object_set_new(record, "yardstick_ms", describe_samples(&yardstick));
    json_object_set(record, "kernels", describe_kernels(job, subjects));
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
        "  tilec track examples/compile_set.json -o old.json\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES(OUTPUT) | TAKES(RUNS) | TAKES(FILTER) | TAKES(ASSEMBLE) | TAKES(RUN_TIME) | TAKES(THREADS) |
               TAKES(TRACE) | SOURCE_OPTIONS | TARGET_OPTIONS | TAKES(NO_LAYOUT_CACHE),
    .run = track,
};
