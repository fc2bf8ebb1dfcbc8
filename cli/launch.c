#include "cli/launch.h"

#include <string.h>

#include "cli/files.h"
#include "cli/sizes.h"

enum { MAX_SETTLING_COMPILES = 4 };

static void apply_default(Launch *launch, const tilec_launch_default *given) {
    enum { GRID, FLOPS, BYTES, SCRATCH, NUM_WARPS, NUM_STAGES, ARGS, SMALL };
    static const char *const keywords[] = {"grid",       "flops", "bytes", "scratch", "num_warps",
                                           "num_stages", "args",  "small", NULL};
    int keyword = word_choice(launch->job, "a keyword of @tilec.launch", given->keyword, keywords);
    if ((keyword >= ARGS) != (given->name != NULL))
        job_fail(launch->job, STATUS_INVALID, "%s of @tilec.launch must %s a dict", given->keyword,
                 given->name ? "not be" : "be");
    tilec_request *request = &launch->request;
    if (keyword == GRID && !launch->grid)
        launch->grid = given->value;
    else if (keyword == FLOPS && !launch->flops)
        launch->flops = given->value;
    else if (keyword == BYTES && !launch->bytes)
        launch->bytes = given->value;
    else if (keyword == SCRATCH && !launch->scratch)
        launch->scratch = given->value;
    else if (keyword == NUM_WARPS && !request->num_warps)
        request->num_warps = bindings_count(&launch->bindings, given->keyword, given->value);
    else if (keyword == NUM_STAGES && !request->num_stages)
        request->num_stages = bindings_count(&launch->bindings, given->keyword, given->value);
    else if (keyword == ARGS)
        bindings_set(&launch->bindings, given->name, given->value);
}

bool launch_make_small(Launch *launch) {
    bool has_sizes = false;
    const tilec_launch_default *given = NULL;
    for (int i = 0; (given = tilec_kernel_launch_default(launch->kernel, i)); i++) {
        if (strcmp(given->keyword, "small") == 0) {
            bindings_set(&launch->bindings, given->name, given->value);
            has_sizes = true;
        }
    }
    return has_sizes;
}

static Launch *create_at_full_size(Session *session, Job *job, tilec_kernel *kernel, tilec_device *device) {
    const Options *options = session->options;
    Launch *launch = NEW(job, Launch);
    *launch = (Launch){
        .job = job,
        .kernel = kernel,
        .bindings = {.job = job, .session = session, .kernel = kernel, .will_launch = device != NULL},
        .grid = option_text(options, OPTION_GRID),
        .flops = option_text(options, OPTION_FLOPS),
        .bytes = option_text(options, OPTION_BYTES),
        .scratch = option_text(options, OPTION_SCRATCH),
        .request = session_request(session),
    };
    launch->request.device = device;
    if (!option_text(options, OPTION_ARCH) && tilec_kernel_sm(kernel))
        launch->request.sm = tilec_kernel_sm(kernel);
    const tilec_launch_default *given = NULL;
    for (int i = 0; (given = tilec_kernel_launch_default(kernel, i)); i++)
        apply_default(launch, given);
    return launch;
}

static bool runs_on_cpu(const Launch *launch) {
    const tilec_device *device = launch->request.device;
    bool is_checked = option_text(launch->bindings.session->options, OPTION_CHECK);
    return device && (tilec_device_describe(device)->kind != TILEC_DEVICE_CUDA || is_checked);
}

Launch *launch_create(Session *session, Job *job, tilec_kernel *kernel, tilec_device *device) {
    Launch *launch = create_at_full_size(session, job, kernel, device);
    if (runs_on_cpu(launch))
        launch_make_small(launch);
    return launch;
}

bool launch_is_scratch(const Launch *launch, const char *name) {
    return text_mentions(launch->scratch, name);
}

static bool is_used(const Launch *launch, const char *name) {
    const Bindings *bindings = &launch->bindings;
    bool found = tilec_kernel_parameter_index(launch->kernel, name) >= 0 || text_mentions(launch->grid, name) ||
                 text_mentions(launch->flops, name) || text_mentions(launch->bytes, name);
    for (int i = 0; i < bindings->all.count && !found; i++)
        found = strcmp(bindings->all.items[i]->name, name) != 0 && text_mentions(bindings->all.items[i]->text, name);
    const tilec_launch_default *given = NULL;
    for (int i = 0; !found && (given = tilec_kernel_launch_default(launch->kernel, i)); i++)
        found = given->name && strcmp(given->name, name) == 0;
    return found;
}

void launch_require_name(const Launch *launch, const char *name) {
    if (is_used(launch, name))
        return;
    const char *hint = bindings_suggest(&launch->bindings, name);
    if (strcmp(name, "num_warps") == 0 || strcmp(name, "num_stages") == 0)
        hint = job_format(launch->job, "; use --num-%s", name + strlen("num_"));
    if (!*hint)
        hint = "; `tilec list` shows those that it has";
    job_fail(launch->job, STATUS_USAGE, "%s has no parameter '%s'%s", tilec_kernel_name(launch->kernel), name, hint);
}

Strings launch_names_in_use(const Launch *launch) {
    static const Option with_expressions[] = {OPTION_AGAINST, OPTION_THEN, OPTION_CONFIG, OPTION_SWEEP};
    Job *job = launch->job;
    const Options *options = launch->bindings.session->options;
    Strings texts = {0};
    for (int i = 0; i < tilec_kernel_parameter_count(launch->kernel); i++)
        PUSH(job, texts, tilec_kernel_parameter(launch->kernel, i)->name);
    if (launch->bindings.will_launch)
        PUSH(job, texts, launch->grid);
    PUSH(job, texts, option_text(options, OPTION_PROGRAM));
    if (options->accepted & TAKES(FLOPS)) { // then rates are reported
        PUSH(job, texts, launch->flops);
        PUSH(job, texts, launch->bytes);
    }
    for (int i = 0; i < COUNT_OF(with_expressions); i++) {
        const Strings *given = &options->given[with_expressions[i]];
        for (int j = 0; j < given->count; j++)
            PUSH(job, texts, given->items[j]);
    }
    return bindings_reached(&launch->bindings, texts);
}

// The names of the NAME=VALUE operands, each once, and their texts.
typedef struct Assignments {
    Strings names, texts;
} Assignments;

static Assignments read_assignments(const Options *options) {
    Job *job = options->job;
    Assignments all = {0};
    Table earlier = {0};
    for (int i = 1; i < options->operands.count; i++) {
        const char *operand = options->operands.items[i], *equals = strchr(operand, '=');
        if (!equals || equals == operand)
            job_fail(job, STATUS_USAGE, "expected NAME=VALUE, not '%s'", operand);
        const char *name = job_copy(job, operand, (size_t)(equals - operand));
        void **first = table_slot(job, &earlier, name, strlen(name));
        if (*first && strcmp(*first, operand) != 0)
            job_fail(job, STATUS_USAGE, "%s is given twice, as %s and as %s; keep one", name, (char *)*first, operand);
        if (*first)
            continue;
        *first = (void *)operand;
        PUSH(job, all.names, name);
        PUSH(job, all.texts, equals + 1);
    }
    return all;
}

static void name_idle_values(const Launch *launch, Strings names) {
    bool is_fixed_by_ir = tilec_kernel_sm(launch->kernel) && !launch->bindings.will_launch;
    Strings used = launch_names_in_use(launch);
    for (int i = 0; i < names.count; i++) {
        const char *why =
            is_fixed_by_ir ? "printed IR has its own parameters" : "it is no parameter, and no argument uses it";
        if (is_fixed_by_ir || !strings_have(used, names.items[i]))
            say_once(launch->bindings.session,
                     job_format(launch->job, "note: %s= has no effect, since %s", names.items[i], why));
    }
}

static void require_scratch_names(const Launch *launch) {
    const Options *options = launch->bindings.session->options;
    const char *list = option_text(options, OPTION_SCRATCH);
    if (!list || option_text(options, OPTION_THEN) || option_text(options, OPTION_AGAINST))
        return; // other kernels' buffers may be meant
    char *rest = job_format(launch->job, "%s", list);
    for (const char *name; (name = strtok_r(rest, ", ", &rest));)
        if (!bindings_find(&launch->bindings, name))
            job_fail(launch->job, STATUS_USAGE, "in --scratch %s: there is no buffer '%s'%s", list, name,
                     bindings_suggest(&launch->bindings, name));
}

Launch *launch_from_operands(Session *session, tilec_device *device) {
    Job *job = session->job;
    Assignments given = read_assignments(session->options);
    tilec_module *module = session_load(session, job, session->options->operands.items[0], NULL);
    tilec_kernel *kernel = NULL;
    require(job, tilec_module_kernel(module, option_text(session->options, OPTION_KERNEL), &kernel));
    Launch *launch = create_at_full_size(session, job, kernel, device);
    for (int i = 0; i < given.names.count; i++)
        bindings_set(&launch->bindings, given.names.items[i], given.texts.items[i]);
    for (int i = 0; i < given.names.count; i++)
        launch_require_name(launch, given.names.items[i]);
    if (device)
        launch_choose_sizes(launch, given.names, runs_on_cpu(launch));
    if (tilec_kernel_sm(kernel) && !(session->options->accepted & TAKES(AGAINST)))
        options_have_no_effect(session->options, SOURCE_OPTIONS, "on printed IR");
    name_idle_values(launch, given.names);
    require_scratch_names(launch);
    outputs_check(job);
    return launch;
}

tilec_arg *launch_arguments(Launch *launch, Placer *place, void *data) {
    int count = tilec_kernel_parameter_count(launch->kernel);
    tilec_arg *args = NEW_ARRAY(launch->job, tilec_arg, count);
    for (int i = 0; i < count; i++) {
        const tilec_parameter *parameter = tilec_kernel_parameter(launch->kernel, i);
        bool needs_value = launch->bindings.will_launch && !parameter->is_constexpr;
        Value value;
        if (bindings_value(&launch->bindings, parameter->name, &value))
            args[i] = value_to_argument(&(Passing){launch->job, place, data, needs_value}, parameter->name, value);
    }
    return args;
}

static const tilec_variant_info *compile_once(Launch *launch) {
    launch->request.args = launch_arguments(launch, place_nowhere, NULL);
    launch->request.arg_count = tilec_kernel_parameter_count(launch->kernel);
    launch->variant = variant_compile(launch->job, launch->kernel, &launch->request);
    return tilec_variant_describe(launch->variant);
}

void launch_compile(Launch *launch) {
    Bindings *bindings = &launch->bindings;
    bindings->compiled = compile_once(launch);
    if (!bindings->has_used_stand_in)
        return;
    // An argument made from RESIDENT can change the variant, and so RESIDENT.
    for (int i = 0; i < MAX_SETTLING_COMPILES; i++) {
        int resident = bindings->compiled->resident_programs;
        bindings_forget_values(bindings);
        bindings->compiled = compile_once(launch);
        if (bindings->compiled->resident_programs == resident)
            return;
    }
    job_fail(launch->job, STATUS_USAGE, "RESIDENT does not settle: the arguments made from it keep changing it");
}

tilec_grid launch_grid(Launch *launch) {
    if (!launch->grid)
        job_fail(launch->job, STATUS_USAGE, "%s has no default launch, so it needs --grid X[,Y[,Z]]",
                 tilec_kernel_name(launch->kernel));
    return bindings_axes(&launch->bindings, "--grid ", GRID_AXES, launch->grid);
}

const tilec_grid *launch_program(Launch *launch) {
    const char *text = option_text(launch->bindings.session->options, OPTION_PROGRAM);
    if (!text)
        return NULL;
    tilec_grid program =
        bindings_axes(&launch->bindings, "--program ", (Axes){"program", "coordinate", .left_out = 0}, text);
    return job_copy(launch->job, &program, sizeof program);
}

double launch_amount(Launch *launch, const char *label, const char *text) {
    if (!text)
        return 0;
    Value amount = bindings_evaluate(&launch->bindings, label, text);
    if (!value_is_number(amount) || !(value_as_real(amount) >= 0 && value_as_real(amount) < 1e100))
        job_fail(launch->job, STATUS_USAGE, "in %s%s: expected a count", label, text);
    return value_as_real(amount);
}
