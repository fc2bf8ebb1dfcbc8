#include "cli/suites/warming.h"

#include <string.h>
#include <time.h>

#include "cli/progress.h"

// An entry for one target. It is warm if none of its tasks fails, but for those that a tuner would pass over.
typedef struct Subject {
    Warming *warming;
    Session *session;
    const SuiteEntry *entry;
    tilec_device *device;
    bool takes_all_candidates;
    const char *failure, *passed_over;
    int sm, compiled;
} Subject;

typedef struct Task {
    Subject *subject;
    tilec_kernel *kernel;
    tilec_request request;
    bool is_candidate, is_other_size, has_failed;
} Task;

struct Warming {
    Session *session;
    Job *job;
    LIST(Subject *) subjects;
    LIST(Task) tasks;
    bool lacks_assembler;
    int unusable; // of the candidates
};

Warming *warming_create(Session *session) {
    session_context(session); // opened first, it is released last
    Warming *warming = NEW(session->job, Warming);
    *warming = (Warming){.session = session, .job = session->job};
    return warming;
}

static bool is_gpu(const tilec_device *device) {
    return device && tilec_device_describe(device)->kind == TILEC_DEVICE_CUDA;
}

// Nothing is loaded on a GPU, which may be busy.
static Task task_of(Subject *subject, const SuiteItem *item) {
    SuiteEntry entry = suite_entry_as(subject->entry, item);
    Launch *launch = suite_launch(subject->session, subject->warming->job, &entry, NULL);
    tilec_request request = launch->request;
    request.args = launch_arguments(launch, place_nowhere, NULL);
    request.arg_count = tilec_kernel_parameter_count(launch->kernel);
    request.device = subject->device;
    request.until = is_gpu(subject->device) ? TILEC_STAGE_CUBIN : TILEC_STAGE_DEFAULT;
    bool is_given = item->sm || option_text(subject->session->options, OPTION_ARCH) || tilec_kernel_sm(launch->kernel);
    if (subject->device && !is_given)
        request.sm = tilec_device_describe(subject->device)->sm;
    subject->sm = request.sm;
    return (Task){subject, launch->kernel, request, .is_candidate = item->label != NULL};
}

static tilec_status try_front_end(Task task) {
    tilec_variant *variant = NULL;
    task.request.until = TILEC_STAGE_IR;
    tilec_error *error = tilec_compile(task.kernel, &task.request, &variant);
    tilec_status status = tilec_error_status(error);
    tilec_variant_release(variant);
    tilec_error_free(error);
    return status;
}

// Those of @triton.autotune. Asking for one past the last is wrong usage.
static void add_configurations(Warming *warming, Task task) {
    task.is_candidate = true;
    for (task.request.configuration = 1;; task.request.configuration++) {
        tilec_status status = try_front_end(task);
        if (status == TILEC_OK)
            PUSH(warming->job, warming->tasks, task);
        else if (status == TILEC_INVALID || status == TILEC_DOES_NOT_FIT)
            warming->unusable++;
        else
            return;
    }
}

static void add_launch(Subject *subject, const SuiteItem *item) {
    Task task = task_of(subject, item);
    bool is_open = tilec_kernel_has_configurations(task.kernel) && !(task.request.flags & TILEC_COMPLETED);
    if (is_open && try_front_end(task) == TILEC_OK)
        add_configurations(subject->warming, task);
    else
        PUSH(subject->warming->job, subject->warming->tasks, task);
}

static bool is_chosen(const Subject *subject, const SuiteItem *candidate, int sm) {
    const SuiteTuning *tuning = &subject->entry->item->tuning;
    const char *card = subject->device ? tilec_device_describe(subject->device)->name : NULL;
    for (int i = 0; i < tuning->choices.count; i++) {
        const SuiteChoice *choice = &tuning->choices.items[i];
        bool is_for_target = card ? strcmp(choice->card, card) == 0 : choice->sm == sm;
        if (is_for_target && strcmp(choice->candidate, candidate->label) == 0)
            return true;
    }
    return false;
}

// A program that finds no choice for its card tunes, and so needs them all.
static void add_candidates(Subject *subject) {
    const SuiteItems *candidates = &subject->entry->item->tuning.candidates;
    int sm = task_of(subject, candidates->items).request.sm;
    bool has_choice = false;
    for (int i = 0; i < candidates->count && !subject->takes_all_candidates; i++)
        has_choice |= is_chosen(subject, &candidates->items[i], sm);
    for (int i = 0; i < candidates->count; i++)
        if (!has_choice || is_chosen(subject, &candidates->items[i], sm))
            add_launch(subject, &candidates->items[i]);
}

// Other sizes come to the same code, unless their strides do not suit a tensor map.
static void add_tasks(Job *job, void *data) {
    Subject *subject = data;
    const SuiteItem *item = subject->entry->item;
    if (item->fault)
        job_fail(job, STATUS_INVALID, "%s", item->fault);
    if (item->tuning.id)
        add_candidates(subject);
    else
        add_launch(subject, item);
    for (int i = 0; i < item->sizes.count && !subject->takes_all_candidates; i++) {
        Task task = task_of(subject, &item->sizes.items[i]);
        task.is_other_size = true;
        PUSH(job, subject->warming->tasks, task);
    }
}

static void add_subject(Warming *warming, Subject given) {
    Job *job = warming->job;
    Subject *subject = job_copy(job, &given, sizeof given);
    PUSH(job, warming->subjects, subject);
    Status status = job_run(job, add_tasks, subject);
    if (status == STATUS_NO_MEMORY || status == STATUS_UNAVAILABLE)
        job_fail_again(job);
    if (status != STATUS_OK)
        subject->failure = job->message;
}

void warming_add(Warming *warming, Session *session, const SuiteEntry *entry, tilec_device *device) {
    add_subject(warming, (Subject){warming, session, entry, .device = device});
}

void warming_add_candidates(Warming *warming, const SuiteEntry *entry, tilec_device *device) {
    add_subject(warming, (Subject){warming, warming->session, entry, device, .takes_all_candidates = true});
}

static void note_outcome(Warming *warming, Task *task, const tilec_error *error, bool is_assembling) {
    Subject *subject = task->subject;
    tilec_status status = tilec_error_status(error);
    if (is_assembling && status == TILEC_UNAVAILABLE) {
        warming->lacks_assembler = true;
        return;
    }
    task->has_failed = error;
    if (!error)
        return;
    bool is_passed_over = task->is_other_size || (task->is_candidate && status != TILEC_NO_MEMORY);
    warming->unusable += is_passed_over && !task->is_other_size;
    const char **cause = is_passed_over ? &subject->passed_over : &subject->failure;
    if (!*cause)
        *cause = job_format(warming->job, "%s", tilec_error_message(error));
}

static void finish_warmup(void *warmup) {
    tilec_warmup_cancel(warmup);
    tilec_error_free(tilec_warmup_finish(warmup));
}

static void await(tilec_warmup *warmup, const char *verb) {
    tilec_progress state = tilec_warmup_progress(warmup);
    Progress progress = progress_start(verb, state.total, "variants");
    for (; state.finished < state.total; state = tilec_warmup_progress(warmup)) {
        progress_show(&progress, state.finished);
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
    progress_clear(&progress);
}

// Code for another machine is kept first as PTX, which any driver can take, and then as a cubin made from that.
static void run_round(Warming *warming, bool is_assembling) {
    Job *job = warming->job;
    LIST(tilec_warmup_item) items = {0};
    LIST(Task *) tasks = {0};
    for (int turn = 0; turn < 2; turn++) { // other sizes last, when their code is there
        for (Task *task = warming->tasks.items; task < warming->tasks.items + warming->tasks.count; task++) {
            if (task->is_other_size != turn || task->has_failed || (is_assembling && task->request.device))
                continue;
            task->request.until = is_assembling ? TILEC_STAGE_CUBIN : task->request.until;
            task->request.flags |= is_assembling ? TILEC_PORTABLE | TILEC_DRIVER_ASSEMBLES : 0;
            PUSH(job, items, ((tilec_warmup_item){task->kernel, &task->request}));
            PUSH(job, tasks, task);
        }
    }
    tilec_warmup *warmup = NULL;
    require(job, tilec_warmup_start(session_context(warming->session), items.items, items.count, &warmup));
    job_defer(job, finish_warmup, warmup);
    await(warmup, is_assembling ? "assembled" : "compiled");
    for (int i = 0; i < tasks.count; i++)
        note_outcome(warming, tasks.items[i], tilec_warmup_error(warmup, i), is_assembling);
}

void warming_run(Warming *warming) {
    run_round(warming, false);
    run_round(warming, true);
    for (int i = 0; i < warming->tasks.count; i++) {
        const Task *task = &warming->tasks.items[i];
        task->subject->compiled += !task->has_failed && !task->is_other_size;
    }
    if (warming->lacks_assembler)
        say("note: this machine has neither a GPU's driver nor ptxas, so the cache holds PTX, which each GPU still has "
            "to assemble");
}

int warming_report_failures(const Warming *warming) {
    if (warming->unusable)
        say("note: %d of the candidates do not compile or do not fit, so a tuner passes them over", warming->unusable);
    int count = 0;
    for (int i = 0; i < warming->subjects.count; i++) {
        const Subject *subject = warming->subjects.items[i];
        const char *cause = subject->failure ? subject->failure : subject->compiled ? NULL : subject->passed_over;
        if (cause)
            say("%s fails:\n%s", subject->entry->name, cause);
        count += cause != NULL;
    }
    return count;
}

static const char *target_in_words(Job *job, const Subject *subject) {
    if (!subject->device)
        return arch_name(subject->sm);
    return job_format(job, "%s on the %s", arch_name(subject->sm), tilec_device_describe(subject->device)->name);
}

const char *warming_summary(const Warming *warming) {
    Job *job = warming->job;
    Table counts = {0};
    Strings targets = {0};
    for (int i = 0; i < warming->subjects.count; i++) {
        const Subject *subject = warming->subjects.items[i];
        if (!subject->compiled)
            continue;
        const char *target = target_in_words(job, subject);
        void **count = table_slot(job, &counts, target, strlen(target));
        if (!*count)
            PUSH(job, targets, target);
        *count = *count ? *count : NEW(job, int);
        *(int *)*count += subject->compiled;
    }
    Text summary = {.job = job};
    for (int i = 0; i < targets.count; i++) {
        int count = *(int *)table_get(&counts, targets.items[i], strlen(targets.items[i]));
        text_printf(&summary, "%s%d variant%s for %s", i ? ", " : "", count, count == 1 ? "" : "s", targets.items[i]);
    }
    return targets.count ? text_string(&summary) : "no variant";
}
