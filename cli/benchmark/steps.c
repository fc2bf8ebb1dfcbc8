// Steps that are tile kernels, from source or printed IR.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "cli/benchmark/provider.h"
#include "cli/benchmark/tuning.h"

Value step_value(Contest *contest, const StepText *step, Setting setting) {
    const char *label = job_format(contest->job, "%s's %s%s", step->callee, setting.name ? setting.name : "argument ",
                                   setting.name ? "=" : "");
    return bindings_evaluate(&contest->subject->launch->bindings, label, setting.text);
}

int64_t step_integer(Contest *contest, const StepText *step, Setting setting, int64_t least, int64_t most) {
    Value value = step_value(contest, step, setting);
    if (!value_is_integer(value) || value.integer < least || value.integer > most)
        job_fail(contest->job, STATUS_USAGE, "in %s: %s must be an integer from %lld to %lld", step->callee,
                 setting.text, (long long)least, (long long)most);
    return (int64_t)value.integer;
}

Accesses provider_accesses(const Provider *provider, const Buffer *buffer) {
    Accesses all = {0};
    for (const Step *step = provider->steps.items; step < provider->steps.items + provider->steps.count; step++) {
        unsigned own = 0;
        for (int i = 0; i < step->touches.count; i++) {
            bool is_this = step->touches.items[i].buffer == buffer;
            own |= is_this ? step->touches.items[i].accesses : 0;
            all.is_taken |= is_this;
        }
        if (own)
            all = (Accesses){all.first ? all.first : own, own, all.any | own, true};
    }
    return all;
}

// What a step rounds may reach any buffer of a later one.
double provider_leeway(const Provider *provider, const Buffer *buffer) {
    double earlier = 0, own = 0;
    for (const Step *step = provider->steps.items; step < provider->steps.items + provider->steps.count; step++) {
        double whole = earlier;
        for (const Touch *touch = step->touches.items; touch < step->touches.items + step->touches.count; touch++) {
            whole = fmax(whole, touch->leeway);
            if (touch->accesses & TILEC_MAY_WRITE && (!buffer || touch->buffer == buffer))
                own = fmax(own, fmax(earlier, touch->leeway));
        }
        earlier = whole;
    }
    return own;
}

static void add_touches(Job *job, Step *step, Value value, Touch touch) {
    if (value.kind == VALUE_BUFFER) {
        touch.buffer = value.buffer;
        PUSH(job, step->touches, touch);
    }
    for (int i = 0; value.kind == VALUE_TUPLE && i < value.member_count; i++)
        add_touches(job, step, value.members[i], touch);
}

static Execution *compile_or_tune(const Contest *contest, Provider *provider, Launch *launch, const char **note) {
    if (contest->is_timed && launch_has_candidates(launch) && !option_text(contest->session->options, OPTION_NO_TUNE)) {
        json_t *trials = json_keep(contest->job, json_array());
        Execution *execution = execution_create_tuned(launch, contest->subject, trials, &(double){0});
        json_array_extend(provider->trials, trials);
        *note = trials_best(trials);
        return execution;
    }
    launch_take_first_candidate(launch);
    launch_compile(launch);
    *note = tilec_variant_describe(launch->variant)->configuration;
    return execution_create_sharing(launch, contest->subject);
}

static Step compiled_step(Contest *contest, Provider *provider, Launch *launch, const char *path) {
    Job *job = contest->job;
    Step step = {.queue = execution_queue, .launch = launch, .path = path};
    step.data = compile_or_tune(contest, provider, launch, &step.note);
    int count = tilec_kernel_parameter_count(launch->kernel);
    unsigned *accesses = NEW_ARRAY(job, unsigned, count);
    double *leeways = NEW_ARRAY(job, double, count);
    require(job, tilec_variant_accesses(launch->variant, accesses));
    require(job, tilec_variant_leeway(launch->variant, leeways));
    for (int i = 0; i < count; i++) {
        Value value;
        if (bindings_value(&launch->bindings, tilec_kernel_parameter(launch->kernel, i)->name, &value))
            add_touches(job, &step, value, (Touch){.accesses = accesses[i], .leeway = leeways[i]});
    }
    return step;
}

Step subject_step(Contest *contest, Provider *provider, Launch *launch) {
    Step step = compiled_step(contest, provider, launch, contest->session->options->operands.items[0]);
    contest->subject = step.data;
    return step;
}

// FILE, FILE:KERNEL, or a KERNEL of the subject's file.
static void load_kernel(Session *session, StepText *text) {
    Job *job = session->job;
    const char *colon = strrchr(text->callee, ':'), *name = text->callee;
    text->path = session->options->operands.items[0];
    if (strpbrk(text->callee, "./")) {
        bool has_name = colon && access(text->callee, F_OK) != 0;
        text->path = has_name ? job_copy(job, text->callee, (size_t)(colon - text->callee)) : text->callee;
        name = has_name ? colon + 1 : NULL;
    }
    require(job, tilec_module_kernel(session_load(session, job, text->path, NULL), name, &text->kernel));
}

// The options that describe the subject's own kernel do not reach other steps.
static Session *session_for_steps(const Contest *contest) {
    static const Option own[] = {OPTION_GRID, OPTION_NUM_WARPS, OPTION_NUM_STAGES, OPTION_CONFIG};
    Options *options = job_copy(contest->job, contest->session->options, sizeof *options);
    for (int i = 0; i < COUNT_OF(own); i++)
        options->given[own[i]] = (Strings){0};
    Session *session = job_copy(contest->job, contest->session, sizeof *session);
    session->options = options;
    return session;
}

static void inherit(Launch *launch, Bindings *from, const char *name, bool only_buffers) {
    Value value;
    if (bindings_value(from, name, &value) && (!only_buffers || value.kind == VALUE_BUFFER))
        bindings_fix(&launch->bindings, name, value);
}

// A step that borrows the subject's grid may need the subject's tuned values for it.
static void borrow_grid(Launch *launch, Launch *subject) {
    launch->grid = subject->grid;
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(subject->kernel, i)); i++)
        if (parameter->is_constexpr && tilec_kernel_parameter_index(launch->kernel, parameter->name) < 0 &&
            !bindings_find(&launch->bindings, parameter->name))
            bindings_fix(&launch->bindings, parameter->name,
                         bindings_evaluate(&subject->bindings, "", parameter->name));
}

static void apply_setting(Contest *contest, Launch *launch, const StepText *text, Setting setting) {
    if (!setting.name)
        job_fail(contest->job, STATUS_USAGE, "in %s: a kernel's arguments need names, and '%s' has none", text->callee,
                 setting.text);
    if (strcmp(setting.name, "num_warps") == 0) {
        launch->request.num_warps = (int)step_integer(contest, text, setting, 1, INT32_MAX);
    } else if (strcmp(setting.name, "num_stages") == 0) {
        launch->request.num_stages = (int)step_integer(contest, text, setting, 1, INT32_MAX);
    } else if (strcmp(setting.name, "grid") != 0) {
        launch_require_name(launch, setting.name);
        bindings_fix(&launch->bindings, setting.name, step_value(contest, text, setting));
    }
}

// A name's value is the step's own, else an earlier step's buffer, else the subject's, else the default launch's.
static Launch *bind_step(Contest *contest, const Provider *provider, const StepText *text) {
    Launch *subject = contest->subject->launch;
    Launch *launch = launch_create(session_for_steps(contest), contest->job, text->kernel, subject->request.device);
    for (int i = 0; i < subject->bindings.all.count; i++)
        inherit(launch, &subject->bindings, subject->bindings.all.items[i]->name, false);
    for (int s = 0; s < provider->steps.count; s++) {
        Launch *earlier = provider->steps.items[s].launch;
        const tilec_parameter *parameter = NULL;
        for (int i = 0; earlier && (parameter = tilec_kernel_parameter(earlier->kernel, i)); i++)
            inherit(launch, &earlier->bindings, parameter->name, true);
    }
    const char *grid = settings_find(&text->settings, "grid");
    launch->grid = grid ? grid : launch->grid;
    if (!launch->grid)
        borrow_grid(launch, subject);
    for (int i = 0; i < text->settings.count; i++)
        apply_setting(contest, launch, text, text->settings.items[i]);
    return launch;
}

static void load_in_session(Job *job, void *data) {
    (void)job;
    void **pair = data;
    load_kernel(pair[0], pair[1]);
}

Step kernel_step(Contest *contest, Provider *provider, StepText *text) {
    Job *lasting = contest->session->job; // so that one module, and its compiled code, serves the whole sweep
    if (!text->kernel && job_run(lasting, load_in_session, (void *[]){contest->session, text}) != STATUS_OK)
        job_fail(contest->job, lasting->status, "%s", lasting->message);
    Launch *launch = bind_step(contest, provider, text);
    if (provider->recipe->command)
        return (Step){.launch = launch, .path = text->path};
    return compiled_step(contest, provider, launch, text->path);
}
