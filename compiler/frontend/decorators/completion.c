// Fills the arguments that a launch leaves out. As in Triton, decorators apply outermost first, each to the values that
// the ones above have left, and defaults come last.
#include "compiler/frontend/decorators/completion.h"
#include "compiler/frontend/host.h"
#include "compiler/target/occupancy.h"

enum { DEFAULT_WARPS = 4, DEFAULT_STAGES = 3 };

Object find_named(Reader *r, Object dict, const char *name) {
    return dict_find(r, dict, make_string(name));
}

bool is_kernel_parameter(const Completion *completion, const char *name) {
    for (int i = 0; i < completion->kernel->parameter_count; i++)
        if (strcmp(completion->kernel->parameters[i].name, name) == 0)
            return true;
    return false;
}

bool is_launch_option(const char *name) {
    return strcmp(name, "num_warps") == 0 || strcmp(name, "num_stages") == 0 || strcmp(name, "maxnreg") == 0;
}

void note_on_kernel(Reader *r, const Completion *completion, const char *message) {
    note_no_effect(r, completion->kernel->place, message);
}

void add_doubt(Reader *r, Completion *completion, Object value, const char *otherwise) {
    Object doubt = is_unknown(value) ? value : make_unknown(r, otherwise);
    completion->doubt = completion->doubt.kind ? completion->doubt : doubt;
    completion->doubts++;
}

// Triton's launch options that turn a mode on when they have one value.
static const struct {
    const char *name;
    bool value;
    Mode mode;
} MODE_OPTIONS[] = {
    {.name = "enable_fp_fusion", .value = false, .mode = MODE_NO_FP_FUSION},
    {.name = "enable_reflect_ftz", .value = false, .mode = MODE_KEEP_SUBNORMALS},
    {.name = "debug", .value = true, .mode = MODE_DEBUG},
    {.name = "sanitize_overflow", .value = false, .mode = MODE_NO_OVERFLOW_CHECKS},
};

static bool has_effect(const Completion *completion, const char *name) {
    for (int i = 0; i < COUNT_OF(MODE_OPTIONS); i++)
        if (strcmp(name, MODE_OPTIONS[i].name) == 0)
            return true;
    return is_launch_option(name) || is_kernel_parameter(completion, name);
}

void supply_value(Reader *r, Completion *completion, Object key, Object value) {
    const char *name = spell_str(r, key);
    bool is_one_cta = strcmp(name, "num_ctas") == 0 && objects_identical(r, value, make_integer(1));
    if (!has_effect(completion, name) && !is_one_cta) {
        if (strcmp(name, "ir_override") == 0)
            fail(r, "the option `%s` of a decorator would change the result, and is not supported", name);
        note_on_kernel(r, completion, job_format(r->job, "`%s` of a decorator has no effect in tilec", name));
    }
    dict_store(r, completion->values, key, value);
}

Object call_rule(Reader *r, Object rule, Object values) {
    Object own = copy_sequence(r, values);
    return call_gently(r, rule, (Arguments){&own, NULL, 1});
}

// Neither option changes a result, so where the host would choose one, the default serves.
static int option_value(Reader *r, const Completion *completion, const char *name, int absent) {
    Object value = find_named(r, completion->values, name), doubt = value.kind ? value : completion->doubt;
    if (is_unknown(doubt)) {
        const char *cause =
            strchr(doubt.unknown->cause, '\n') ? "one of them cannot be followed" : doubt.unknown->cause;
        note_on_kernel(r, completion,
                       job_format(r->job, "the decorators have no effect on %s, which is %d, since %s%s", name, absent,
                                  cause, advise_on_unknown(r, doubt.unknown)));
        return absent;
    }
    if (value.kind && !is_none(value) && (!is_integer(value) || value.integer < 0 || value.integer > INT16_MAX))
        fail(r, "%s cannot be %s", name, describe(r, value));
    return is_integer(value) ? (int)value.integer : absent;
}

static unsigned supplied_modes(Reader *r, const Completion *completion) {
    unsigned modes = 0;
    for (int i = 0; i < COUNT_OF(MODE_OPTIONS); i++) {
        Object value = find_named(r, completion->values, MODE_OPTIONS[i].name);
        if (value.kind && !is_kernel_parameter(completion, MODE_OPTIONS[i].name) &&
            truth_of(r, value) == MODE_OPTIONS[i].value)
            modes |= MODE_OPTIONS[i].mode;
    }
    return modes;
}

// Like the other options it changes no result, so one that the host would choose is left out.
static int supplied_max_registers(Reader *r, const Completion *completion) {
    if (!find_named(r, completion->values, "maxnreg").kind || is_kernel_parameter(completion, "maxnreg"))
        return 0;
    return min_int(option_value(r, completion, "maxnreg", 0), MAX_THREAD_REGISTERS);
}

static _Noreturn void fail_for_missing(Reader *r, const Completion *completion, const NameList *missing) {
    Text names = {.job = r->job}, advice = {.job = r->job};
    for (int i = 0; i < missing->count; i++) {
        text_printf(&names, "%s`%s`", i ? ", " : "", missing->items[i]);
        text_printf(&advice, " %s=VALUE", missing->items[i]);
    }
    if (!completion->doubt.kind)
        fail_at(r->job, completion->kernel->place, "`%s` needs a value for %s", completion->kernel->name,
                text_string(&names));
    fail_because(
        r, completion->doubt,
        job_format(r->job, "%s %s not known at compile time", text_string(&names), missing->count > 1 ? "are" : "is"),
        job_format(r->job, "; or pass%s yourself", text_string(&advice)));
}

static void fill_arguments(Reader *r, const Completion *completion, Argument *arguments) {
    const NodeList *nodes = &completion->routine->node->items;
    Object *values = make_sequence(r, OBJECT_LIST, NULL, nodes->count).sequence->items;
    NameList missing = {0};
    for (int i = 0; i < nodes->count; i++) {
        const char *name = nodes->items[i]->name;
        values[i] = completion->values.sequence->count ? find_named(r, completion->values, name) : UNBOUND;
        if (arguments[i].kind != ARGUMENT_ABSENT && values[i].kind)
            arguments[i].is_rewritten = !objects_identical(r, values[i], find_named(r, completion->given, name));
        if (!values[i].kind && !completion->doubt.kind)
            values[i] = completion->routine->defaults[i];
        if (!values[i].kind && arguments[i].kind == ARGUMENT_ABSENT) {
            if (!missing.count)
                move_to(r, nodes->items[i]);
            PUSH(r->job, missing, name);
        }
    }
    if (missing.count)
        fail_for_missing(r, completion, &missing);
    for (int i = 0; i < nodes->count; i++) {
        bool is_rewritten = arguments[i].is_rewritten;
        if (arguments[i].kind != ARGUMENT_ABSENT && !is_rewritten)
            continue;
        move_to(r, nodes->items[i]);
        arguments[i] = argument_from_object(r, values[i], nodes->items[i]->name);
        arguments[i].is_rewritten = is_rewritten;
    }
}

static Object given_values(Reader *r, const KernelInfo *kernel, const Argument *arguments, const Target *target) {
    Object values = make_sequence(r, OBJECT_DICT, NULL, 0);
    bool is_decorated = kernel->has_heuristics || kernel->has_configurations;
    for (int i = 0; is_decorated && i < kernel->parameter_count; i++)
        if (arguments[i].kind != ARGUMENT_ABSENT)
            dict_store(r, values, make_string(kernel->parameters[i].name), object_from_argument(r, &arguments[i]));
    if (target->num_warps)
        dict_store(r, values, make_string("num_warps"), make_integer(target->num_warps));
    if (target->num_stages)
        dict_store(r, values, make_string("num_stages"), make_integer(target->num_stages));
    if (target->max_registers)
        dict_store(r, values, make_string("maxnreg"), make_integer(target->max_registers));
    return values;
}

// Of two definitions that the host chooses between, the bodies are compared later, but nothing else is.
static void check_choice(Reader *r, const Kernel *kernel, const Argument *arguments) {
    bool takes_default = false;
    for (int i = 0; i < kernel->info.parameter_count; i++) {
        const Node *value = kernel->routine->node->items.items[i]->value;
        takes_default |= arguments[i].kind == ARGUMENT_ABSENT && value && value->kind > NODE_NONE;
        takes_default |= arguments[i].kind == ARGUMENT_ABSENT && value && value->kind == NODE_NAME;
    }
    if (is_unknown(kernel->choice) && (takes_default || kernel->info.has_heuristics || kernel->info.has_configurations))
        fail_for_unknown(r, kernel->choice);
}

bool frontend_complete(Reader *r, const KernelInfo *kernel, int choice, Argument *arguments, Target *target,
                       const char **description, int *doubts, Witness *witness) {
    const Routine *routine = ((const Kernel *)kernel->definition)->routine;
    start_afresh(r);
    enter_definition(r, routine);
    check_choice(r, kernel->definition, arguments);
    check_decorators(r, routine);
    Completion completion = {.kernel = kernel, .routine = routine, .given = given_values(r, kernel, arguments, target)};
    completion.arguments = arguments;
    completion.witness = witness;
    completion.values = copy_sequence(r, completion.given);
    bool exists = true;
    for (const Decoration *decoration = routine->decorations; exists && decoration; decoration = decoration->inner) {
        if (is_record(decoration->value, "heuristics")) {
            apply_heuristics(r, &completion, decoration->value);
        } else if (is_record(decoration->value, "autotune")) {
            exists = apply_autotune(r, &completion, decoration, choice);
            choice = 0;
        }
    }
    exists &= !choice;
    if (exists) {
        fill_arguments(r, &completion, arguments);
        target->num_warps = option_value(r, &completion, "num_warps", DEFAULT_WARPS);
        target->num_stages = max_int(option_value(r, &completion, "num_stages", DEFAULT_STAGES), 1);
    }
    if (exists && routine->decorations) {
        target->max_registers = supplied_max_registers(r, &completion);
        target->modes |= supplied_modes(r, &completion);
    }
    if (description)
        *description = completion.description;
    *doubts += completion.doubts;
    return exists;
}
