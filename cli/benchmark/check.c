// A contest's checks: the subject against the reference interpreter where that is quick, and each rival against the
// subject at full size.
#include "cli/check.h"

#include <math.h>
#include <string.h>

#include "cli/benchmark/contest.h"
#include "cli/benchmark/tuning.h"

// About a second of the reference interpreter.
enum { MOST_REFERENCE_ELEMENTS = 1 << 18 };

static bool is_checked(const Contest *contest) {
    return !option_text(contest->session->options, OPTION_NO_CHECK);
}

static void compare_with_reference(Job *job, void *execution) {
    (void)job;
    check_against_reference(execution);
}

// False where the interpreter cannot keep a GPU's whole grid resident, unless the user asked for this check.
static bool check_quietly(Execution *execution) {
    const Launch *launch = execution->launch;
    execution->is_quiet = true;
    Status status = job_run(launch->job, compare_with_reference, execution);
    if (status != STATUS_OK &&
        (status != STATUS_DOES_NOT_FIT || option_text(launch->bindings.session->options, OPTION_CHECK)))
        job_fail_again(launch->job);
    return status == STATUS_OK;
}

// The default launch at its small sizes, with the subject's configuration. Null if there is no such launch.
static Launch *small_twin(const Launch *launch) {
    Launch *twin = launch_create(launch->bindings.session, launch->job, launch->kernel, launch->request.device);
    const tilec_variant_info *variant = tilec_variant_describe(launch->variant);
    const tilec_parameter *parameter = NULL;
    for (int i = 0; (parameter = tilec_kernel_parameter(launch->kernel, i)); i++) {
        const Binding *given = bindings_find(&launch->bindings, parameter->name);
        bool is_default = bindings_find(&twin->bindings, parameter->name);
        if (given && parameter->is_constexpr)
            bindings_fix(&twin->bindings, parameter->name, given->value);
        else if (given && !is_default)
            return NULL;
    }
    twin->request.num_warps = launch->request.num_warps;
    twin->request.num_stages = launch->request.num_stages;
    twin->request.configuration = variant->configuration ? launch->request.configuration : 0;
    return launch_make_small(twin) ? twin : NULL;
}

static bool suits_reference(const Contest *contest) {
    size_t elements = 0;
    for (int i = 0; i < contest->subject->buffers.count; i++)
        elements += contest->subject->buffers.items[i]->host->count;
    return option_text(contest->session->options, OPTION_CHECK) || elements <= MOST_REFERENCE_ELEMENTS;
}

const char *contest_check_by_reference(Contest *contest) {
    if (!is_checked(contest))
        return NULL;
    if (suits_reference(contest))
        return check_quietly(contest->subject) ? "the reference interpreter" : NULL;
    Launch *twin = contest->providers.count == 1 ? small_twin(contest->subject->launch) : NULL;
    if (!twin)
        return NULL;
    launch_compile(twin);
    return check_quietly(execution_create(twin)) ? "the reference interpreter at small sizes" : NULL;
}

// Each runs on what the one before has left.
bool contest_check_later_steps(Contest *contest) {
    const Provider *subject = contest->providers.items;
    for (int i = 1; i < subject->steps.count; i++) {
        const Step *step = &subject->steps.items[i];
        if (!suits_reference(contest) || step->is_opaque || !check_quietly(step->data))
            return false;
    }
    return true;
}

static bool is_scratch(const Provider *subject, const DeviceBuffer *placed) {
    for (int i = 0; i < subject->steps.count; i++)
        if (subject->steps.items[i].launch && launch_is_scratch(subject->steps.items[i].launch, placed->name))
            return true;
    return false;
}

// What a later step of a provider only reads is no result, so a rival that fuses the steps need not write it. A buffer
// that the subject takes and never touches may be an output that it has forgotten.
static Role find_role(const Contest *contest, const DeviceBuffer *placed) {
    const Provider *subject = contest->providers.items;
    Role role = {.placed = placed};
    bool is_written_last = false;
    for (int i = 0; i < contest->providers.count; i++) {
        Accesses accesses = provider_accesses(&contest->providers.items[i], placed->host);
        role.is_written |= (accesses.any & TILEC_MAY_WRITE) != 0;
        role.is_read_first |= (accesses.first & TILEC_MAY_READ) != 0;
        is_written_last |= (accesses.last & TILEC_MAY_WRITE) != 0;
    }
    Accesses own = provider_accesses(subject, placed->host);
    if (!own.is_taken || is_scratch(subject, placed))
        return role;
    if (own.any & TILEC_MAY_WRITE)
        role.is_result = own.last & TILEC_MAY_WRITE;
    else
        role.is_result = is_written_last || (!own.any && !role.is_written);
    role.is_input = !role.is_result && own.any == TILEC_MAY_READ;
    return role;
}

static void name_unknown_scratch(const Contest *contest) {
    const char *list = option_text(contest->session->options, OPTION_SCRATCH);
    Strings names = list ? split_outside_brackets(contest->job, list, ',') : (Strings){0};
    for (int i = 0; i < names.count; i++) {
        bool is_known = bindings_find(&contest->subject->launch->bindings, names.items[i]);
        for (int k = 0; k < contest->roles.count; k++)
            is_known |= text_mentions(names.items[i], contest->roles.items[k].placed->name);
        if (!is_known)
            say_once(contest->session,
                     job_format(contest->job,
                                "note: in --scratch, %s has no effect, since no step here has such a buffer",
                                names.items[i]));
    }
}

void contest_find_roles(Contest *contest) {
    for (int i = 0; i < contest->subject->buffers.count; i++)
        PUSH(contest->job, contest->roles, find_role(contest, contest->subject->buffers.items[i]));
    name_unknown_scratch(contest);
}

const Role *contest_role(const Contest *contest, const Buffer *buffer) {
    for (int i = 0; i < contest->roles.count; i++)
        if (contest->roles.items[i].placed->host == buffer)
            return &contest->roles.items[i];
    return NULL;
}

const unsigned char *role_start(Job *job, const Role *role) {
    const Buffer *buffer = role->placed->host;
    if (!role->is_written || role->is_read_first)
        return buffer->content;
    return memset(job_allocate(job, buffer_bytes(buffer) + 1, 1), POISON_BYTE, buffer_bytes(buffer));
}

void contest_reset_buffers(Job *job, const Contest *contest, bool only_in_place) {
    for (const Role *role = contest->roles.items; role < contest->roles.items + contest->roles.count; role++)
        if (role->is_written && (role->is_read_first || !only_in_place))
            require(job, tilec_buffer_write(role->placed->device, role->placed->address, role_start(job, role),
                                            buffer_bytes(role->placed->host)));
}

static const unsigned char **run_here(Job *job, const Contest *contest, Provider *provider) {
    contest_reset_buffers(job, contest, false);
    require(job, provider_queue(provider, NULL));
    require(job, tilec_device_synchronize(contest->subject->device));
    const unsigned char **results = NEW_ARRAY(job, const unsigned char *, contest->roles.count);
    for (int i = 0; i < contest->roles.count; i++) {
        const DeviceBuffer *placed = contest->roles.items[i].placed;
        if (!contest->roles.items[i].is_result)
            continue;
        unsigned char *content = job_allocate(job, buffer_bytes(placed->host) + 1, 1);
        require(job, tilec_buffer_read(placed->device, placed->address, content, buffer_bytes(placed->host)));
        results[i] = content;
    }
    return results;
}

static Elements elements_to_compare(const Contest *contest, const Provider *rival, const Buffer *buffer) {
    const ElementType *type = buffer->type;
    Elements elements = {.is_float = type->kind == ELEMENT_FLOAT,
                         .format = type->format,
                         .bytes = type->bytes,
                         .count = buffer->count,
                         .is_signed = type->kind == ELEMENT_SIGNED,
                         .leeway =
                             fmax(provider_leeway(contest->providers.items, buffer), provider_leeway(rival, buffer))};
    bool is_opaque = rival->recipe->outside;
    for (int i = 0; i < rival->steps.count; i++)
        is_opaque |= rival->steps.items[i].is_opaque;
    if (is_opaque)
        elements.leeway = leeway_for_rival(elements);
    return elements;
}

static void check_rival(Job *job, Contest *contest, Provider *rival) {
    const unsigned char **results = (rival->recipe->outside ? outside_run : run_here)(job, contest, rival);
    Tolerance tolerance = tolerance_from_options(contest->session->options);
    for (int i = 0; is_checked(contest) && !rival->reason && i < contest->roles.count; i++) {
        const Role *role = &contest->roles.items[i];
        const Buffer *buffer = role->placed->host;
        const unsigned char *expected = role->is_result ? role->expected : buffer->content;
        Elements elements = elements_to_compare(contest, rival, buffer);
        const char *how = results[i] ? find_disagreement(job, elements, results[i], expected, tolerance) : NULL;
        if (!how)
            continue;
        bool is_written = provider_accesses(contest->providers.items, buffer).any & TILEC_MAY_WRITE;
        rival->standing = STANDING_WRONG;
        rival->reason = is_written ? job_format(contest->job, "its `%s` is not tilec's: %s", role->placed->name, how)
                                   : job_format(contest->job, "it writes `%s`, which tilec's kernel never does: %s",
                                                role->placed->name, how);
    }
}

const char *contest_check_by_rivals(Contest *contest) {
    Job *job = contest->job;
    if (contest->providers.count == 1)
        return NULL;
    const unsigned char **expected = run_here(job, contest, contest->providers.items);
    bool has_result = false, is_confirmed = false;
    for (int i = 0; i < contest->roles.count; i++) {
        Role *role = &contest->roles.items[i];
        role->expected = expected[i];
        has_result |= role->is_result && role->is_written;
    }
    Job *passing = job_create_child(job); // so that only one rival's copies exist at a time
    for (int i = 1; i < contest->providers.count; i++) {
        contest_attempt(passing, contest, &contest->providers.items[i], check_rival);
        job_release(passing);
        is_confirmed |= contest->providers.items[i].standing == STANDING_READY;
    }
    return has_result && is_confirmed && is_checked(contest) ? "rivals" : NULL;
}
