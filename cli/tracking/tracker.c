#include "cli/tracking/tracker.h"

#include <string.h>

#include "cli/targets.h"
#include "cli/tracking/commit.h"
#include "cli/tracking/machine.h"
#include "cli/tracking/record.h"

typedef void Work(Job *job, void *subject);

static bool has_option(const Subject *subject, Option option) {
    return option_text(subject->session->options, option);
}

static Status run_work(Subject *subject, Work *work) {
    Status status = job_run(subject->job, work, subject);
    if (status == STATUS_UNAVAILABLE || status == STATUS_NO_MEMORY) // no fault of the kernel's
        job_fail(subject->session->job, status, "%s", subject->job->message);
    return status;
}

static void tell_of_failure(const Subject *subject) {
    const char *where = subject->tree ? job_format(subject->session->job, " in %s", subject->tree) : "";
    say("%s fails%s:\n%s", subject->name, where, subject->job->message);
}

static void attempt(Subject *subject, Work *work) {
    if (subject_is_sound(subject) && run_work(subject, work) != STATUS_OK)
        tell_of_failure(subject);
}

static Launch *create_launch(Job *job, const Subject *subject, tilec_device *device) {
    Launch *launch = suite_launch(subject->session, job, &subject->entry, device);
    launch->request.configuration = subject->configuration;
    launch->request.flags |= TILEC_SHARE_READING;
    return launch;
}

static void start(Job *job, void *data) {
    Subject *subject = data;
    subject->measurement = measurement_start(subject->session, create_launch(job, subject, NULL));
}

static Subject *start_subject(const Subject *plan) {
    Job *job = plan->session->job;
    Subject *subject = job_copy(job, plan, sizeof *plan);
    subject->job = job_create_child(job);
    run_work(subject, start);
    return subject;
}

// Two configurations may read alike, and so may an entry and another's configuration.
static void add_subject(Tracker *tracker, Subject *subject) {
    Job *job = tracker->session->job;
    const char *name = subject->name;
    for (int number = 2; tracker_find(tracker, subject->name); number++)
        subject->name = job_format(job, "%s#%d", name, number);
    *table_slot(job, &tracker->by_name, subject->name, strlen(subject->name)) = subject;
    PUSH(job, tracker->subjects, subject);
    if (!subject_is_sound(subject))
        tell_of_failure(subject);
}

// The autotune configuration in words, or null if the subject has failed or takes none.
static const char *configuration_of(const Subject *subject) {
    if (!subject_is_sound(subject))
        return NULL;
    return tilec_variant_describe(subject->measurement->launch.variant)->configuration;
}

// A tuner passes over a configuration that does not fit the card, so that is no failure here.
static void add_configuration(Tracker *tracker, Subject *subject, const char *words) {
    subject->name = job_format(tracker->session->job, "%s[%s]", subject->name, words);
    if (subject->job->status == STATUS_DOES_NOT_FIT)
        say_once(tracker->session, job_format(subject->job, "note: %s does not fit, and is skipped", subject->name));
    else
        add_subject(tracker, subject);
}

static void add_autotune_configurations(Tracker *tracker, Subject plan) {
    for (plan.configuration = 1;; plan.configuration++) {
        Subject *subject = start_subject(&plan);
        if (subject->job->status == STATUS_USAGE) // it is past the last
            return;
        const char *words = configuration_of(subject);
        add_configuration(tracker, subject,
                          words ? words : job_format(subject->job, "configuration %d", plan.configuration));
    }
}

static void add_recorded_candidates(Tracker *tracker, Subject plan) {
    SuiteEntry whole = plan.entry;
    const SuiteItems *candidates = &whole.item->tuning.candidates;
    for (int i = 0; i < candidates->count; i++) {
        plan.entry = suite_entry_as(&whole, &candidates->items[i]);
        add_configuration(tracker, start_subject(&plan), candidates->items[i].label);
    }
}

static void add_entry(Tracker *tracker, Subject plan) {
    if (has_option(&plan, OPTION_ALL_CONFIGS) && plan.entry.item->tuning.candidates.count) {
        add_recorded_candidates(tracker, plan);
        return;
    }
    Subject *subject = start_subject(&plan);
    if (has_option(subject, OPTION_ALL_CONFIGS) && configuration_of(subject))
        add_autotune_configurations(tracker, plan);
    else
        add_subject(tracker, subject);
}

void tracking_prepare(Session *session) {
    session->is_quiet = true;
    const tilec_device_info *device = tilec_device_describe(session_device(session));
    if (option_text(session->options, OPTION_RUN_TIME) && device->kind != TILEC_DEVICE_CUDA)
        job_fail(session->job, STATUS_UNAVAILABLE, "--run-time needs a GPU");
}

Tracker *tracker_create(Session *session, Suite suite, const char *tree) {
    Job *job = session->job;
    Tracker *tracker = NEW(job, Tracker);
    *tracker = (Tracker){.session = session, .tree = tree};
    Sessions targets = sessions_per_target(session);
    for (int i = 0; i < suite.count; i++) {
        for (int t = 0; t < targets.count; t++) {
            Subject plan = {suite.items[i].name, targets.items[t], suite.items[i], .tree = tree};
            if (targets.count > 1)
                plan.name = job_format(job, "%s@%s", plan.name, option_text(plan.session->options, OPTION_ARCH));
            add_entry(tracker, plan);
        }
    }
    return tracker;
}

Subject *tracker_find(const Tracker *tracker, const char *name) {
    return table_get(&tracker->by_name, name, strlen(name));
}

static void take_sample(Job *job, void *data) {
    (void)job;
    Measurement *measurement = ((Subject *)data)->measurement;
    // A quick compile would mostly measure how much of the processor's caches the kernel before it took.
    const Durations *earlier = &measurement->to_ptx;
    if (!earlier->ms.count || earlier->ms.items[0] - earlier->preempted_ms.items[0] < QUICK_MS)
        measurement_rehearse(measurement);
    measurement_repeat(measurement);
    if (has_option(data, OPTION_ASSEMBLE))
        measurement_repeat_to_cubin(measurement);
}

void subject_time(Subject *subject) {
    attempt(subject, take_sample);
}

static void time_on_gpu(Job *job, void *data) {
    const Subject *subject = data;
    Launch *launch = create_launch(job, subject, session_device(subject->session));
    launch_compile(launch);
    json_object_set(subject->object, "run", measure_run_time(execution_create(launch)));
}

static void add_run_time(const Subject *subject) {
    Job brief = {0}; // so that the buffers go before the next kernel's come
    Status status = job_run(&brief, time_on_gpu, (void *)subject);
    const char *message = status == STATUS_OK ? NULL : job_format(subject->job, "%s", brief.message);
    job_release(&brief);
    if (status == STATUS_USAGE) // the entry has types, or no grid
        say("%s has no run time: %s", subject->name, message);
    else if (message)
        job_fail(subject->job, status, "%s", message);
}

static void describe_figures(Job *job, void *data) {
    Subject *subject = data;
    const Launch *launch = &subject->measurement->launch;
    Text arguments = {.job = job};
    for (int i = 0; i < launch->bindings.all.count; i++) {
        const Binding *binding = launch->bindings.all.items[i];
        text_printf(&arguments, "%s%s=%s", i ? " " : "", binding->name, binding->text);
    }
    subject->object = measurement_describe(subject->measurement);
    json_object_set_new(subject->object, "arguments", json_text(text_string(&arguments)));
    int line = 0;
    const char *path = tilec_kernel_place(launch->kernel, &line);
    if (path) {
        json_object_set_new(subject->object, "path", json_text(path));
        json_object_set_new(subject->object, "line", json_integer(line));
    }
    if (has_option(subject, OPTION_RUN_TIME))
        add_run_time(subject);
}

static json_t *describe_subject(Job *job, Subject *subject) {
    attempt(subject, describe_figures);
    if (!subject_is_sound(subject))
        subject->object = json_keep(job, json_pack("{so}", "error", json_text(subject->job->message)));
    json_object_set_new(subject->object, "name", json_text(subject->name));
    json_object_set_new(subject->object, "file", json_text(subject->entry.file));
    return subject->object;
}

json_t *tracker_describe(Tracker *tracker) {
    Session *session = tracker->session;
    Job *job = session->job;
    json_t *kernels = json_keep(job, json_array());
    for (int i = 0; i < tracker->subjects.count; i++)
        json_array_append(kernels, describe_subject(job, tracker->subjects.items[i]));
    json_t *tilec =
        json_pack("{ss ss ss}", "version", tilec_version(), "build", tilec_build_id(), "llvm", tilec_llvm_version());
    json_t *machine = machine_describe();
    if (option_text(session->options, OPTION_RUN_TIME))
        json_object_set_new(machine, "gpu", json_text(tilec_device_describe(session_device(session))->name));
    json_t *settings = json_pack("{sb}", "layout_cache", !option_text(session->options, OPTION_NO_LAYOUT_CACHE));
    return json_keep(job, json_pack("{si so so so so sO}", "version", RECORD_VERSION, "date", date_describe(time(NULL)),
                                    "tilec", tilec, "machine", machine, "settings", settings, "kernels", kernels));
}
