// What stands above @triton.jit: default launches, and the autotune configurations and heuristics that supply the
// arguments which a caller leaves out.
#include "compiler/frontend/tensors.h"

enum { DEFAULT_WARPS = 4, DEFAULT_STAGES = 3 };

static const Node *find_keyword(const Node *call, const char *name) {
    for (int i = 0; call->kind == NODE_CALL && i < call->items.count; i++)
        if (call->items.items[i]->kind == NODE_KEYWORD && strcmp(call->items.items[i]->name, name) == 0)
            return call->items.items[i]->value;
    return NULL;
}

void enter_definition(Reader *r, const Routine *routine) {
    r->now.frame = routine->scope;
    routine->scope->module->position = routine->position;
    move_to(r, routine->node);
}

void leave_definition(const Routine *routine) {
    routine->scope->module->position = END_OF_MODULE;
}

// The name of the record that the decorator gives, found without evaluating its arguments where that can be done.
static const char *kind_of(Reader *r, Decoration *decoration) {
    const Node *node = decoration->node;
    if (!decoration->value.kind && node->kind == NODE_CALL) {
        if (find_keyword(node, "configs"))
            return "autotune";
        Object callee = evaluate_gently(r, node->subject);
        if (is_builtin_named(callee, "autotune") || is_builtin_named(callee, "heuristics"))
            return callee.builtin->name;
        if (is_builtin_named(callee, "launch"))
            decoration->value = evaluate(r, node);
    }
    if (!decoration->value.kind)
        decoration->value = evaluate_gently(r, node);
    return is_decorator(decoration->value) ? decoration->value.sequence->record : "";
}

// One argument of autotune or heuristics. The others may need a host, so they are left alone.
static Object argument_of(Reader *r, const Decoration *decoration, const char *name, bool is_first) {
    if (decoration->value.kind)
        return record_field(decoration->value, name);
    const Node *call = decoration->node, *node = find_keyword(call, name);
    if (!node && is_first && call->items.count && call->items.items[0]->kind != NODE_KEYWORD)
        node = call->items.items[0];
    return node ? evaluate_gently(r, node) : NONE;
}

static const char *spell_for_command(Reader *r, Object value) {
    if (is_unknown(value))
        fail_for_unknown(r, value);
    if (value.kind == OBJECT_TYPE)
        return dtype_name(need_dtype(r, value, "a launch's type"));
    if (!is_list(value))
        return spell_str(r, value);
    Object parts = make_sequence(r, OBJECT_LIST, NULL, 0);
    descend(r);
    for (int i = 0; i < value.sequence->count; i++)
        sequence_add(r, parts, make_string(spell_for_command(r, value.sequence->items[i])));
    ascend(r);
    return job_format(r->job, "(%s%s)", join_strings(r, ",", parts.sequence).string,
                      parts.sequence->count == 1 ? "," : "");
}

static void read_launch(Reader *r, KernelInfo *info, const Sequence *keywords) {
    LIST(LaunchDefault) defaults = {0};
    for (int i = 0; i < keywords->count; i += 2) {
        const char *keyword = keywords->items[i].string;
        Object value = keywords->items[i + 1];
        if (value.kind != OBJECT_DICT)
            PUSH(r->job, defaults, ((LaunchDefault){keyword, NULL, spell_for_command(r, value)}));
        for (int k = 0; value.kind == OBJECT_DICT && k < value.sequence->count; k += 2) {
            const Object *entry = value.sequence->items + k;
            PUSH(r->job, defaults, ((LaunchDefault){keyword, spell_str(r, entry[0]), spell_for_command(r, entry[1])}));
        }
    }
    info->launch_defaults = defaults.items;
    info->launch_default_count = defaults.count;
}

void read_decorators(Reader *r, Kernel *kernel) {
    for (Decoration *decoration = kernel->routine->decorations; decoration; decoration = decoration->inner) {
        const char *kind = kind_of(r, decoration);
        kernel->info.has_heuristics |= strcmp(kind, "heuristics") == 0;
        kernel->info.has_configurations |= strcmp(kind, "autotune") == 0;
        if (strcmp(kind, "launch") == 0)
            read_launch(r, &kernel->info, record_field(decoration->value, "options").sequence);
    }
}

typedef struct Completion {
    const KernelInfo *kernel;
    const Routine *routine;
    Object values; // a dict of the arguments and options so far
    int choice;
    bool distrusts_defaults; // heuristics that cannot be read might have replaced them
    const char *description;
    int doubts;
} Completion;

static Object value_of(Reader *r, const Completion *completion, const char *name) {
    return dict_find(r, completion->values, make_string(name));
}

static bool lacks_parameter(Reader *r, const Completion *completion) {
    for (int i = 0; i < completion->kernel->parameter_count; i++)
        if (!value_of(r, completion, completion->kernel->parameters[i].name).kind)
            return true;
    return false;
}

typedef struct Application {
    Object function, result;
    Arguments arguments;
} Application;

static void run_application(Reader *r, void *data) {
    Application *application = data;
    application->result = call_object(r, application->function, application->arguments);
}

static Object call_gently(Reader *r, Object function, Arguments arguments) {
    Application application = {.function = function, .arguments = arguments};
    const char *fault = attempt(r, run_application, &application);
    return fault ? make_unknown(r, fault) : application.result;
}

// Where a decorator cannot be read, `doubt` explains any argument that stays absent.
static void apply_heuristics(Reader *r, Completion *completion, Object heuristics, Object *doubt) {
    if (heuristics.kind != OBJECT_DICT) {
        *doubt = is_unknown(heuristics) ? heuristics : make_unknown(r, "@triton.heuristics was not given a dict");
        completion->distrusts_defaults = true;
        return;
    }
    for (int i = 0; i < heuristics.sequence->count; i += 2) {
        const Object *entry = heuristics.sequence->items + i;
        if (!dict_find(r, completion->values, entry[0]).kind)
            dict_store(r, completion->values, entry[0],
                       call_gently(r, entry[1], (Arguments){&completion->values, NULL, 1}));
    }
}

// Triton passes positional arguments in a dict and keywords as keywords; here every argument goes both ways. A rule
// that cannot be evaluated prunes nothing.
static Object prune(Reader *r, Completion *completion, const Decoration *decoration, Object configurations) {
    Object rules = argument_of(r, decoration, "prune_configs_by", false);
    Object rule = rules.kind == OBJECT_DICT ? dict_find(r, rules, make_string("early_config_prune")) : UNBOUND;
    if (!rule.kind || is_none(rule))
        return configurations;
    const Sequence *values = completion->values.sequence;
    Object items = make_pair(r, OBJECT_LIST, copy_sequence(r, configurations), completion->values);
    const char **names = NEW_ARRAY(r->job, const char *, 2 + values->count / 2);
    const NodeList *parameters = rule.kind == OBJECT_FUNCTION ? &rule.routine->node->items : NULL;
    bool takes_keywords = !parameters || parameters->count > 2;
    for (int i = 0; takes_keywords && i < values->count; i += 2) {
        names[items.sequence->count] = spell_str(r, values->items[i]);
        sequence_add(r, items, values->items[i + 1]);
    }
    Object kept = call_gently(r, rule, (Arguments){items.sequence->items, names, items.sequence->count});
    if (is_list(kept))
        return kept;
    completion->doubts++;
    if (!completion->choice)
        give_note(r, completion->kernel->place,
                  "`early_config_prune` cannot be evaluated without the host, so no configuration is pruned");
    return configurations;
}

// A configuration's values and options, as a dict.
static Object settings_of(Reader *r, Object configuration) {
    if (is_unknown(configuration))
        return configuration;
    if (!is_record(configuration, "Config"))
        fail(r, "an autotune configuration must be a triton.Config, not %s", describe(r, configuration));
    Object settings = record_field(configuration, "kwargs");
    if (settings.kind != OBJECT_DICT)
        return is_unknown(settings) ? settings : make_unknown(r, "a triton.Config was not given a dict");
    settings = copy_sequence(r, settings);
    dict_store(r, settings, make_string("num_warps"), record_field(configuration, "num_warps"));
    dict_store(r, settings, make_string("num_stages"), record_field(configuration, "num_stages"));
    return settings;
}

static bool agrees(Reader *r, Completion *completion, const Sequence *settings, bool in_options) {
    for (int i = 0; i < settings->count; i += 2) {
        const char *name = spell_str(r, settings->items[i]);
        bool is_option = strcmp(name, "num_warps") == 0 || strcmp(name, "num_stages") == 0;
        Object given = value_of(r, completion, name), offered = settings->items[i + 1];
        completion->doubts += given.kind && (is_unknown(given) || is_unknown(offered));
        if (given.kind && (in_options || !is_option) && !is_unknown(given) && !is_unknown(offered) &&
            !objects_equal(r, given, offered))
            return false;
    }
    return true;
}

// Takes what the caller left out. Gives the settings taken, in words.
static const char *take_settings(Reader *r, Completion *completion, const Sequence *settings) {
    Text text = {.job = r->job};
    for (int i = 0; i < settings->count; i += 2) {
        if (!dict_find(r, completion->values, settings->items[i]).kind)
            dict_store(r, completion->values, settings->items[i], settings->items[i + 1]);
        text_printf(&text, "%s%s=%s", i ? " " : "", spell_str(r, settings->items[i]),
                    spell_repr(r, dict_find(r, completion->values, settings->items[i])));
    }
    return text_string(&text);
}

// Where no configuration has the given num_warps and num_stages, those two override. False if `choice` is too large.
static bool apply_autotune(Reader *r, Completion *completion, const Decoration *decoration, Object *doubt) {
    Object configurations = argument_of(r, decoration, "configs", true);
    if (!is_list(configurations)) {
        *doubt = is_unknown(configurations) ? configurations : make_unknown(r, "@triton.autotune was not given a list");
        return !completion->choice;
    }
    const Sequence *kept = prune(r, completion, decoration, configurations).sequence;
    int count = 0;
    for (int pass = 0; pass < 2 && !count; pass++)
        for (int i = 0; i < kept->count; i++) {
            Object settings = settings_of(r, kept->items[i]);
            if (is_unknown(settings)) {
                *doubt = settings;
                completion->doubts++;
            } else if (agrees(r, completion, settings.sequence, !pass) && count++ == completion->choice) {
                completion->description = take_settings(r, completion, settings.sequence);
                if (!is_none(record_field(kept->items[i], "pre_hook")))
                    give_note(r, NULL, "the configuration's `pre_hook` is not run; prepare its buffers yourself");
                return true;
            }
        }
    if (!count && !doubt->kind && configurations.sequence->count) {
        Unknown *none = NEW(r->job, Unknown);
        none->cause = "no autotune configuration agrees with the given values and survives pruning";
        *doubt = (Object){.kind = OBJECT_UNKNOWN, .unknown = none};
    }
    return !completion->choice;
}

const bool *frontend_tuning_key(Reader *r, const KernelInfo *kernel) {
    const Routine *routine = ((const Kernel *)kernel->definition)->routine;
    start_afresh(r);
    enter_definition(r, routine);
    Object key = NONE;
    for (Decoration *decoration = routine->decorations; decoration; decoration = decoration->inner)
        if (strcmp(kind_of(r, decoration), "autotune") == 0)
            key = argument_of(r, decoration, "key", false);
    bool *is_named = is_list(key) ? NEW_ARRAY(r->job, bool, kernel->parameter_count) : NULL;
    for (int i = 0; is_named && i < kernel->parameter_count; i++)
        for (int k = 0; k < key.sequence->count; k++)
            is_named[i] |= is_unknown(key.sequence->items[k]) ||
                           objects_equal(r, key.sequence->items[k], make_string(kernel->parameters[i].name));
    leave_definition(routine);
    return is_named;
}

static int option_value(Reader *r, const Completion *completion, const char *name, int absent) {
    Object value = value_of(r, completion, name);
    if (is_unknown(value))
        fail_for_unknown(r, value);
    if (value.kind && !is_none(value) && (!is_integer(value) || value.integer < 0 || value.integer > INT16_MAX))
        fail(r, "%s cannot be %s", name, describe(r, value));
    return is_integer(value) ? (int)value.integer : absent;
}

static void fill_arguments(Reader *r, const Completion *completion, Argument *arguments, Object doubt) {
    Text missing = {.job = r->job};
    for (int i = 0; i < completion->kernel->parameter_count; i++) {
        const char *name = completion->kernel->parameters[i].name;
        if (arguments[i].kind != ARGUMENT_ABSENT)
            continue;
        Object value = value_of(r, completion, name);
        if (!value.kind && !completion->distrusts_defaults)
            value = completion->routine->defaults[i];
        value = value.kind ? value : doubt;
        move_to(r, completion->routine->node->items.items[i]);
        if (value.kind)
            arguments[i] = argument_from_object(r, value, name);
        else
            text_printf(&missing, "%s`%s`", missing.length ? ", " : "", name);
    }
    if (missing.length)
        fail_at(r->job, completion->kernel->place, "`%s` needs a value for %s", completion->kernel->name,
                text_string(&missing));
}

bool frontend_complete(Reader *r, const KernelInfo *kernel, int choice, Argument *arguments, Target *target,
                       const char **description, int *doubts) {
    const Routine *routine = ((const Kernel *)kernel->definition)->routine;
    start_afresh(r);
    enter_definition(r, routine);
    Completion completion = {.kernel = kernel, .routine = routine, .choice = choice};
    completion.values = make_sequence(r, OBJECT_DICT, NULL, 0);
    bool is_decorated = kernel->has_heuristics || kernel->has_configurations, exists = !choice;
    for (int i = 0; is_decorated && i < kernel->parameter_count; i++)
        if (arguments[i].kind != ARGUMENT_ABSENT)
            dict_store(r, completion.values, make_string(kernel->parameters[i].name),
                       object_from_argument(r, &arguments[i]));
    if (target->num_warps)
        dict_store(r, completion.values, make_string("num_warps"), make_integer(target->num_warps));
    if (target->num_stages)
        dict_store(r, completion.values, make_string("num_stages"), make_integer(target->num_stages));
    Object doubt = UNBOUND;
    for (Decoration *decoration = routine->decorations; is_decorated && decoration; decoration = decoration->inner) {
        if (target->num_warps && target->num_stages && !lacks_parameter(r, &completion))
            break;
        const char *kind = kind_of(r, decoration);
        if (strcmp(kind, "heuristics") == 0)
            apply_heuristics(r, &completion, argument_of(r, decoration, "values", true), &doubt);
        else if (strcmp(kind, "autotune") == 0)
            exists = apply_autotune(r, &completion, decoration, &doubt);
    }
    if (exists) {
        fill_arguments(r, &completion, arguments, doubt);
        target->num_warps = option_value(r, &completion, "num_warps", DEFAULT_WARPS);
        target->num_stages = max_int(option_value(r, &completion, "num_stages", DEFAULT_STAGES), 1);
    }
    *doubts += completion.doubts;
    if (description)
        *description = completion.description;
    leave_definition(routine);
    return exists;
}
