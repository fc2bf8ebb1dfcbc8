// Heuristics and pruning rules are arbitrary Python, so what they depend on is found by trial. They are asked again
// with the buffers known only by type, and then with one scalar after another known only by type too. A scalar without
// whose value they fail, have doubts, or choose other code, is guarded. A heuristic that is a formula over
// integers needs no value, and becomes a condition. With
//
//     @triton.heuristics({"EVEN": lambda a: a["n"] % a["BLOCK"] == 0, "BIG": lambda a: a["scale"] > 1})
//
// and n=4096, scale=0.5, that guards scale, and asks that n % BLOCK stay zero.
#include "runtime/bundle/guards.h"

#include "runtime/arguments/values.h"

typedef struct Trial {
    const tilec_variant *variant;
    const tilec_arg *asked; // the request's arguments, or null
    Reading reading;
    Witness witness;
    const tilec_arg *guarded; // for each parameter, its only value
    tilec_arg *given, *completed;
    int allowed_doubts;
    bool gives_same_code;
} Trial;

static bool is_same_signature(Job *job, const Arguments *signature, const tilec_arg *completed) {
    Arguments other = *signature;
    other.items = completed;
    other.items = signature_of((Keeper){job, &job->arena}, &other);
    return signature_covers(signature, other.items) && signature_covers(&other, signature->items);
}

static void ask_decorators(Job *job, void *data) {
    Trial *trial = data;
    const Code *code = trial->variant->code;
    Arguments given = code->signature;
    given.items = trial->given;
    for (int choice = 0; !trial->gives_same_code; choice++) {
        Target target = trial->variant->asked;
        const char *description = NULL;
        trial->reading.doubts = 0;
        trial->witness.formulas.count = 0;
        if (!reading_complete(&trial->reading, &given, choice, trial->completed, &target, &description))
            return;
        trial->gives_same_code = target.num_warps == code->settings.target.num_warps &&
                                 target.max_registers == code->settings.target.max_registers &&
                                 target.modes == code->settings.target.modes &&
                                 target.num_stages == code->settings.target.num_stages &&
                                 is_same_signature(job, &code->signature, trial->completed);
    }
}

static bool gives_same_code(Job *job, Trial *trial) {
    trial->gives_same_code = false;
    Status status = job_run(job, ask_decorators, trial);
    if (status == STATUS_NO_MEMORY || status == STATUS_INTERNAL)
        job_fail_again(job);
    return status == STATUS_OK && trial->gives_same_code && trial->reading.doubts <= trial->allowed_doubts;
}

// `known` is the argument's member of a signature.
static tilec_arg with_buffers_by_type(Job *job, const tilec_arg *arg, const tilec_arg *known) {
    if (arg->kind != TILEC_ARG_TUPLE)
        return arg->kind == TILEC_ARG_BUFFER ? *known : *arg;
    tilec_arg *members = NEW_ARRAY(job, tilec_arg, arg->size);
    for (size_t i = 0; i < arg->size; i++)
        members[i] = with_buffers_by_type(job, &arg->as.members[i], &known->as.members[i]);
    return tilec_tuple(members, arg->size);
}

// Whether the decorators handed on the argument that they were given by type, and put no value in its place.
static bool stays_open(const tilec_arg *completed, const tilec_arg *known) {
    if (known->kind != TILEC_ARG_TUPLE)
        return known->kind != TILEC_ARG_TYPE || completed->kind == TILEC_ARG_TYPE;
    for (size_t i = 0; i < known->size; i++)
        if (!stays_open(&completed->as.members[i], &known->as.members[i]))
            return false;
    return true;
}

// Leaves the parameter known only by its signature, if that changes nothing.
static bool try_opening(Job *job, Trial *trial, int index) {
    const tilec_arg *known = &trial->variant->code->signature.items[index];
    tilec_arg before = trial->given[index];
    trial->given[index] = *known;
    if (gives_same_code(job, trial) && stays_open(&trial->completed[index], known))
        return true;
    trial->given[index] = before;
    return false;
}

static _Noreturn void fail_to_guard(Job *job, const Trial *trial) {
    const char *name = trial->variant->code->kernel->name;
    if (!trial->asked)
        job_fail(job, STATUS_USAGE,
                 "the decorators of `%s` depend on the values of its arguments; for a launcher in C, compile it with "
                 "`until` set to TILEC_STAGE_C_SOURCE",
                 name);
    job_fail(job, STATUS_INVALID,
             "the decorators of `%s` depend on a buffer's shape, which a launcher in C cannot check; give the buffers "
             "by type, as in x='*fp32:16', and give the values that the decorators would choose",
             name);
}

// The request's arguments; or where those were not kept, what the signature says of them.
static tilec_arg *given_arguments(Job *job, const Trial *trial) {
    const tilec_variant *variant = trial->variant;
    const Arguments *signature = &variant->code->signature;
    const tilec_arg *known = variant->before_heuristics ? variant->before_heuristics : signature->items;
    return job_copy(job, trial->asked ? trial->asked : known, (size_t)signature->count * sizeof *known);
}

static void start_trial(Job *job, Trial *trial) {
    const Code *code = trial->variant->code;
    const Arguments *signature = &code->signature;
    trial->given = given_arguments(job, trial);
    trial->completed = NEW_ARRAY(job, tilec_arg, signature->count);
    Argument *seen = NEW_ARRAY(job, Argument, signature->count);
    for (int i = 0; i < signature->count; i++)
        seen[i] = value_for_decorators(job, &trial->given[i], signature->rules[i].is_constexpr);
    trial->witness.arguments = seen;
    trial->reading = (Reading){.job = job, .kernel = code->kernel, .witness = &trial->witness};
    if (trial->asked) {
        gives_same_code(job, trial);
        trial->allowed_doubts = trial->reading.doubts; // the request itself had these
    }
}

static void find_guards(Job *job, void *data) {
    Trial *trial = data;
    const Arguments *signature = &trial->variant->code->signature;
    start_trial(job, trial);
    Arguments given = {trial->given, signature->count, signature->rules, signature->rule_count};
    const tilec_arg *known = signature_of((Keeper){job, &job->arena}, &given);
    for (int i = 0; i < signature->count; i++)
        trial->given[i] = with_buffers_by_type(job, &trial->given[i], &known[i]);
    if (!gives_same_code(job, trial))
        fail_to_guard(job, trial);

    tilec_arg *values = job_copy(job, trial->completed, (size_t)signature->count * sizeof *values);
    for (int i = 0; i < signature->count; i++)
        if (signature->rules[i].is_constexpr || try_opening(job, trial, i))
            values[i] = (tilec_arg){.kind = TILEC_ARG_ABSENT};
    trial->guarded = values;
    if (!gives_same_code(job, trial)) // once more, for the formulas of all that is open
        fail_to_guard(job, trial);
}

static void release_scratch(void *scratch) {
    job_release(scratch);
}

// The trials have a job of their own, since a bundle has many variants.
Guards variant_guards(Job *job, const tilec_variant *variant, const tilec_arg *given) {
    size_t count = (size_t)variant->code->signature.count;
    if (!variant->is_decorated)
        return (Guards){.values = NEW_ARRAY(job, tilec_arg, count)};
    Job *scratch = NEW(job, Job);
    job_defer(job, release_scratch, scratch);
    Trial *trial = NEW(job, Trial);
    *trial = (Trial){.variant = variant, .asked = given};
    job_run_in(job, scratch, find_guards, trial);
    tilec_arg values = tilec_tuple(trial->guarded, count);
    Guards guards = {.values = argument_keep((Keeper){job, &job->arena}, &values).as.members};
    for (int i = 0; i < trial->witness.formulas.count; i++)
        PUSH(job, guards.formulas, job_format(job, "%s", trial->witness.formulas.items[i]));
    job_release(scratch);
    return guards;
}
