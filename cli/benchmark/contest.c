#include "cli/benchmark/contest.h"

#include <string.h>

Recipes recipes_from_options(Session *session) {
    Job *job = session->job;
    const Strings *given = session->options->given;
    Recipes recipes = {0};
    PUSH(job, recipes, (Recipe){.label = "tilec"});
    for (int i = 0; i < given[OPTION_THEN].count; i++)
        recipe_add_steps(job, &recipes.items[0], given[OPTION_THEN].items[i]);
    for (int i = 0; i < given[OPTION_AGAINST].count; i++) {
        Recipe recipe = recipe_parse(job, given[OPTION_AGAINST].items[i]);
        for (int k = 0; k < recipes.count; k++)
            if (strcmp(recipes.items[k].label, recipe.label) == 0)
                job_fail(job, STATUS_USAGE, "two providers are called '%s'; write --against LABEL=...", recipe.label);
        for (int k = 0; recipe.command && k < recipe.steps.count; k++)
            if (names_cublas(&recipe.steps.items[k]) || names_precompiled(&recipe.steps.items[k]))
                job_fail(job, STATUS_USAGE, "only kernels can be passed to a program, and %s is none",
                         recipe.steps.items[k].callee);
        PUSH(job, recipes, recipe);
    }
    for (Recipe *recipe = recipes.items; recipe < recipes.items + recipes.count; recipe++)
        recipe->outside = recipe->command ? outside_start(job, recipe->command) : NULL;
    return recipes;
}

tilec_error *provider_queue(void *data, void *stream) {
    const Provider *provider = data;
    tilec_error *error = NULL;
    for (int i = 0; !error && i < provider->steps.count; i++)
        error = provider->steps.items[i].queue(provider->steps.items[i].data, stream);
    return error;
}

typedef struct Attempt {
    Contest *contest;
    Provider *provider;
    void (*body)(Job *job, Contest *, Provider *);
} Attempt;

static void make_attempt(Job *job, void *data) {
    const Attempt *attempt = data;
    attempt->body(job, attempt->contest, attempt->provider);
}

void contest_attempt(Job *job, Contest *contest, Provider *provider, void (*body)(Job *job, Contest *, Provider *)) {
    if (provider->standing != STANDING_READY)
        return;
    Status status = job_run(job, make_attempt, &(Attempt){contest, provider, body});
    if (status == STATUS_OK)
        return;
    if (provider == contest->providers.items || (status != STATUS_UNAVAILABLE && status != STATUS_DOES_NOT_FIT))
        job_fail(contest->job, status, "%s", job->message);
    provider->standing = STANDING_SKIPPED;
    provider->reason = job_format(contest->job, "%s", job->message);
}

static void add_steps(Job *job, Contest *contest, Provider *provider) {
    for (int i = 0; i < provider->recipe->steps.count; i++) {
        // A kernel is tuned on what the step before it gives.
        const Step *before = provider->steps.count ? &provider->steps.items[provider->steps.count - 1] : NULL;
        if (before && before->queue && contest->is_timed)
            require(job, before->queue(before->data, NULL));
        StepText *text = &provider->recipe->steps.items[i];
        Step step = names_cublas(text)        ? cublas_step(contest, text)
                    : names_precompiled(text) ? precompiled_step(contest, text)
                                              : kernel_step(contest, provider, text);
        PUSH(job, provider->steps, step);
    }
    Text notes = {.job = job};
    for (int i = 0; i < provider->steps.count; i++) {
        const char *note = provider->steps.items[i].note;
        if (note && !strstr(text_string(&notes), note))
            text_printf(&notes, "%s%s", notes.length ? "; " : "", note);
    }
    provider->note = notes.length ? text_string(&notes) : NULL;
}

static int round_count(const Contest *contest) {
    return (int)option_integer(contest->session->options, OPTION_ROUNDS, 1, MAX_ROUNDS,
                               contest->providers.count > 1 ? DEFAULT_ROUNDS : 1);
}

static void time_round(Job *job, Contest *contest, Provider *provider) {
    tilec_timing_options timing = timing_options(contest->session->options);
    timing.warmup_ms /= round_count(contest);
    timing.repeat_ms /= round_count(contest);
    LIST(tilec_arg) restored = {0};
    for (const Role *role = contest->roles.items; role < contest->roles.items + contest->roles.count; role++) {
        const Buffer *buffer = role->placed->host;
        Accesses accesses = provider_accesses(provider, buffer);
        if (accesses.first & TILEC_MAY_READ && accesses.any & TILEC_MAY_WRITE && buffer->count)
            PUSH(job, restored, tilec_buffer(TILEC_U8, role->placed->address, buffer_bytes(buffer)));
    }
    timing.restored = restored.items;
    timing.restored_count = restored.count;
    Outside *outside = provider->recipe->outside;
    Samples ms = outside ? outside_time(job, provider, &timing)
                         : time_work(job, contest->subject->device, provider_queue, provider, &timing);
    for (int i = 0; i < ms.count; i++)
        PUSH(job, provider->ms, ms.items[i]);
    PUSH(job, provider->round_ms, samples_median(job, &ms));
}

// The order turns each round, since a large kernel heats the card for the next.
static void time_in_turns(Contest *contest) {
    contest_reset_buffers(contest->job, contest, true);
    int count = contest->providers.count;
    for (int round = 0; round < round_count(contest); round++)
        for (int i = 0; i < count; i++)
            contest_attempt(contest->job, contest, &contest->providers.items[(round + i) % count], time_round);
}

// How many times as fast as the rival the subject is: the median over the rounds.
static double ratio_to(Job *job, const Provider *subject, const Provider *rival) {
    Samples ratios = {0};
    for (int i = 0; i < rival->round_ms.count; i++)
        if (subject->round_ms.items[i] > 0)
            PUSH(job, ratios, rival->round_ms.items[i] / subject->round_ms.items[i]);
    return samples_median(job, &ratios);
}

static json_t *describe_provider(const Contest *contest, const Provider *provider) {
    static const char *const standings[] = {"ok", "skipped", "wrong"};
    json_t *object = json_keep(contest->job, json_pack("{so ss}", "name", json_text(provider->recipe->label), "status",
                                                       standings[provider->standing]));
    if (provider->reason)
        json_object_set_new(object, "reason", json_text(provider->reason));
    if (provider->has_failed)
        json_object_set_new(object, "failed", json_true());
    if (provider->note)
        json_object_set_new(object, "note", json_text(provider->note));
    if (provider->standing == STANDING_READY && provider->ms.count) {
        tilec_timer timer = timing_options(contest->session->options).timer;
        json_object_update(object, describe_run_time(contest->subject->launch, timer, &provider->ms));
        add_share_of_peak(object, contest->subject);
        if (provider != contest->providers.items)
            json_object_set_new(object, "ratio", json_real(ratio_to(contest->job, contest->providers.items, provider)));
    }
    if (json_array_size(provider->trials))
        json_object_set(object, "tuning", provider->trials);
    return object;
}

static bool has_tuned(const Contest *contest) {
    for (int i = 0; i < contest->providers.count; i++)
        if (json_array_size(contest->providers.items[i].trials))
            return true;
    return false;
}

bool contests_are_timed(Session *session) {
    return tilec_device_describe(session_device(session))->kind == TILEC_DEVICE_CUDA &&
           !option_text(session->options, OPTION_CHECK_ONLY);
}

json_t *contest_run(Launch *launch, Recipes recipes) {
    Job *job = launch->job;
    Contest *contest = NEW(job, Contest);
    *contest = (Contest){.job = job, .session = launch->bindings.session};
    contest->is_timed = contests_are_timed(contest->session);
    for (int i = 0; i < recipes.count; i++)
        PUSH(job, contest->providers, ((Provider){&recipes.items[i], .trials = json_keep(job, json_array())}));
    JOB_REQUIRE(job, recipes.count > 0);
    Provider *subject = contest->providers.items;
    Step first = subject_step(contest, subject, launch);
    PUSH(job, subject->steps, first);

    const char *by_reference = contest_check_by_reference(contest);
    contest_attempt(job, contest, subject, add_steps);
    if (by_reference && !contest_check_later_steps(contest))
        by_reference = job_format(job, "%s, but not in all steps", by_reference);
    for (int i = 1; i < recipes.count; i++)
        contest_attempt(job, contest, &contest->providers.items[i], add_steps);
    if (contest->is_timed && !has_tuned(contest))
        options_have_no_effect(contest->session->options, TAKES(RETUNE), "where nothing is tuned");
    contest_find_roles(contest);
    const char *by_rivals = contest_check_by_rivals(contest);
    if (contest->is_timed)
        time_in_turns(contest);

    json_t *row = json_keep(job, json_pack("{s[] s[]}", "checked_against", "providers"));
    if (by_reference)
        json_array_append_new(json_object_get(row, "checked_against"), json_string(by_reference));
    if (by_rivals)
        json_array_append_new(json_object_get(row, "checked_against"), json_string(by_rivals));
    for (int i = 0; i < recipes.count; i++)
        json_array_append(json_object_get(row, "providers"), describe_provider(contest, &contest->providers.items[i]));
    return row;
}
