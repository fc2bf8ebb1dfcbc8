// What stands above @triton.jit: default launches, autotune configurations and heuristics. As in Triton they apply
// outermost first, each to the arguments that the ones above have left.
#include "compiler/frontend/tensors.h"

enum { DEFAULT_WARPS = 4, DEFAULT_STAGES = 3 };

void enter_definition(Reader *r, const Routine *routine) {
    r->now.frame = routine->scope;
    move_to(r, routine->node);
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

void read_decorators(Reader *r, Kernel *kernel, const Routine *routine) {
    for (const Decoration *decoration = routine->decorations; decoration; decoration = decoration->inner) {
        kernel->info.has_heuristics |= is_record(decoration->value, "heuristics");
        kernel->info.has_configurations |= is_record(decoration->value, "autotune");
        if (is_record(decoration->value, "launch"))
            read_launch(r, &kernel->info, record_field(decoration->value, "options").sequence);
    }
}

// Its cause is told, but the only advice is how to skip it.
static _Noreturn void fail_to_follow(Reader *r, Object unknown, const char *what, const char *skip) {
    Object cause = make_unknown(r, unknown.unknown->cause);
    fail_because(r, cause, job_format(r->job, "%s cannot be followed", what),
                 job_format(r->job, "; it could change the result, so give -D %s=None to go without it", skip));
}

void check_decorators(Reader *r, const Routine *routine) {
    for (const Decoration *decoration = routine->decorations; decoration; decoration = decoration->inner) {
        if (!is_unknown(decoration->value))
            continue;
        const char *name = decoration->name ? decoration->name : "NAME";
        set_place(r, decoration->place);
        fail_to_follow(r, decoration->value, job_format(r->job, "the decorator `%s`", name), name);
    }
    if (routine->kind == ROUTINE_JIT && routine->attributes.sequence->spoilt && !find_define(r, NULL, "pre_hook").kind)
        fail_to_follow(r, unless_spoilt(r, routine->attributes),
                       job_format(r->job, "what the host does to `%s`", routine->node->name), "pre_hook");
}

typedef struct Completion {
    const KernelInfo *kernel;
    const Routine *routine;
    Object given, values; // dicts of the arguments and options: the caller's, and all so far
    Object doubt;         // why a decorator could not supply what it might have; defaults then do not hold
    const char *description;
    int doubts;
} Completion;

// The configurations that an autotuner last chose among, since callers go through them one by one, and come again with
// each new size.
typedef struct Completed {
    Object values;
    Object deciding; // a dict of the only names whose values count; unbound if a pruning rule may look at any
    const Sequence *candidates;
    Object doubt;
    int doubts;
} Completed;

static Object value_of(Reader *r, Object dict, const char *name) {
    return dict_find(r, dict, make_string(name));
}

static bool is_parameter(const Completion *completion, const char *name) {
    for (int i = 0; i < completion->kernel->parameter_count; i++)
        if (strcmp(completion->kernel->parameters[i].name, name) == 0)
            return true;
    return false;
}

static bool is_option(const char *name) {
    return strcmp(name, "num_warps") == 0 || strcmp(name, "num_stages") == 0;
}

static void note(Reader *r, const Completion *completion, const char *message) {
    note_no_effect(r, completion->kernel->place, message);
}

static void add_doubt(Reader *r, Completion *completion, Object value, const char *otherwise) {
    Object doubt = is_unknown(value) ? value : make_unknown(r, otherwise);
    completion->doubt = completion->doubt.kind ? completion->doubt : doubt;
    completion->doubts++;
}

// Sets a parameter or one of Triton's launch options.
static void set_value(Reader *r, Completion *completion, Object key, Object value) {
    const char *name = spell_str(r, key);
    bool is_idle = !is_option(name) && !is_parameter(completion, name);
    bool sets_rounding = strcmp(name, "enable_fp_fusion") == 0 || strcmp(name, "enable_reflect_ftz") == 0;
    if (is_idle && (sets_rounding ? is_unknown(value) || !truth_of(r, value) : strcmp(name, "ir_override") == 0))
        fail(r, "the option `%s` of a decorator would change the result, and is not supported", name);
    if (is_idle && !sets_rounding && !(strcmp(name, "num_ctas") == 0 && objects_identical(r, value, make_integer(1))))
        note(r, completion, job_format(r->job, "`%s` of a decorator has no effect in tilec", name));
    dict_store(r, completion->values, key, value);
}

static Object call_rule(Reader *r, Object rule, Object values) {
    Object own = copy_sequence(r, values);
    return call_gently(r, rule, (Arguments){&own, NULL, 1});
}

static bool spells(Reader *r, const Node *node, const char *text) {
    bool is_found = false;
    descend(r);
    for (; node && !is_found; node = node->otherwise) {
        is_found = (node->kind == NODE_STRING && strcmp(node->name, text) == 0) || spells(r, node->left, text) ||
                   spells(r, node->right, text) || spells(r, node->body, text);
        for (int i = 0; !is_found && i < node->items.count; i++)
            is_found = spells(r, node->items.items[i], text);
    }
    ascend(r);
    return is_found;
}

// Whether a heuristic needs the value that it replaces: it spells that name, or ends in another way without the value.
static bool reads_own_value(Reader *r, const Completion *completion, const Object *entry, Object result) {
    const Node *rule = entry[1].kind == OBJECT_FUNCTION ? entry[1].routine->node : NULL;
    if (rule && spells(r, rule->kind == NODE_DEF ? rule->suite->block : rule->body, spell_str(r, entry[0])))
        return true;
    Object others = copy_sequence(r, completion->values);
    dict_remove(r, others, entry[0]);
    Object without = call_rule(r, entry[1], others);
    if (is_unknown(result))
        return !is_unknown(without) || strcmp(without.unknown->cause, result.unknown->cause) != 0;
    return !objects_identical(r, without, result);
}

// Where a heuristic cannot be followed, a value that the caller gave stands for its result, unless it would rewrite
// that.
static void apply_heuristic(Reader *r, Completion *completion, const Object *entry) {
    Object before = dict_find(r, completion->values, entry[0]), result = call_rule(r, entry[1], completion->values);
    Object given = dict_find(r, completion->given, entry[0]);
    const char *name = spell_str(r, entry[0]);
    if (objects_identical(r, before, result))
        return;
    bool is_hidden = find_within(r, result, OBJECT_UNKNOWN).kind;
    if (given.kind && is_hidden) {
        completion->doubts++;
        if (is_unknown(given) || !reads_own_value(r, completion, entry, result))
            return;
        fail_because(r, find_within(r, result, OBJECT_UNKNOWN),
                     job_format(r->job, "the heuristic that rewrites `%s` cannot be followed", name), "");
    }
    if (given.kind && !is_unknown(given) && !objects_equal(r, given, result) &&
        !reads_own_value(r, completion, entry, result))
        note(r, completion,
             job_format(r->job, "the value given for `%s` has no effect: a heuristic replaces it", name));
    set_value(r, completion, entry[0], result);
}

static void apply_heuristics(Reader *r, Completion *completion, Object decorator) {
    Object heuristics = unless_spoilt(r, record_field(decorator, "values"));
    if (heuristics.kind != OBJECT_DICT)
        add_doubt(r, completion, heuristics, "@triton.heuristics was not given a dict");
    for (int i = 0; heuristics.kind == OBJECT_DICT && i < heuristics.sequence->count; i += 2)
        apply_heuristic(r, completion, heuristics.sequence->items + i);
}

// A configuration's values and options, as a dict; or unknown.
static Object settings_of(Reader *r, Object configuration) {
    static const char *const OPTIONS[] = {"num_warps", "num_stages", "num_ctas", "maxnreg", "ir_override"};
    if (is_unknown(configuration = unless_spoilt(r, configuration)))
        return configuration;
    if (!is_record(configuration, "Config"))
        fail(r, "an autotune configuration must be a triton.Config, not %s", describe(r, configuration));
    Object settings = unless_spoilt(r, record_field(configuration, "kwargs"));
    if (settings.kind != OBJECT_DICT)
        return is_unknown(settings) ? settings : make_unknown(r, "a triton.Config was not given a dict");
    settings = copy_sequence(r, settings);
    for (int i = 0; i < COUNT_OF(OPTIONS); i++)
        if (!is_none(record_field(configuration, OPTIONS[i])))
            dict_store(r, settings, make_string(OPTIONS[i]), record_field(configuration, OPTIONS[i]));
    return settings;
}

// A rule may change what it is given.
static Object copy_configurations(Reader *r, const Sequence *configurations) {
    Object copies = make_sequence(r, OBJECT_LIST, configurations->items, configurations->count);
    for (Object *copy = copies.sequence->items; copy < copies.sequence->items + configurations->count; copy++) {
        if (!is_record(*copy, "Config") || record_field(*copy, "kwargs").kind != OBJECT_DICT)
            continue;
        *copy = copy_sequence(r, *copy);
        *field_slot(*copy, "kwargs") = copy_sequence(r, record_field(*copy, "kwargs"));
    }
    return copies;
}

// The configurations that survive, or unknown. Triton passes positional arguments in a dict and keywords as keywords;
// here every argument goes both ways.
static Object prune(Reader *r, const Completion *completion, Object decorator, Object configurations) {
    Object rules = unless_spoilt(r, record_field(decorator, "prune_configs_by"));
    if (is_none(rules) || configurations.sequence->count < 2 || find_define(r, NULL, "prune_configs_by").kind)
        return configurations;
    Object arguments[] = {copy_configurations(r, configurations.sequence), rules, copy_sequence(r, completion->values),
                          make_bool(true)};
    Object rule = rules.kind == OBJECT_DICT ? value_of(r, rules, "early_config_prune") : UNBOUND;
    if (rule.kind == OBJECT_FUNCTION)
        arguments[3] = make_bool(rule.routine->node->items.count > 2);
    Object kept = call_gently(r, prelude_function(r, PRELUDE_HOST, "_", "prune"), (Arguments){arguments, NULL, 4});
    return is_list(kept) || is_unknown(kept) ? kept : make_unknown(r, "the pruning rule gives no list");
}

static bool agrees(Reader *r, Completion *completion, const Sequence *settings, bool in_options) {
    for (int i = 0; i < settings->count; i += 2) {
        Object given = dict_find(r, completion->values, settings->items[i]), offered = settings->items[i + 1];
        if (!given.kind || (!in_options && is_option(spell_str(r, settings->items[i]))))
            continue;
        if (is_unknown(given) || is_unknown(offered))
            completion->doubts++;
        else if (!objects_equal(r, given, offered))
            return false;
    }
    return true;
}

static bool supplies_parameter(Reader *r, const Completion *completion, Object configuration) {
    Object settings = settings_of(r, configuration);
    for (int i = 0; settings.kind == OBJECT_DICT && i < settings.sequence->count; i += 2)
        if (is_parameter(completion, spell_str(r, settings.sequence->items[i])) &&
            !dict_find(r, completion->values, settings.sequence->items[i]).kind)
            return true;
    return false;
}

// Where no configuration has the given num_warps and num_stages, those two override.
static Object agreeing(Reader *r, Completion *completion, const Sequence *configurations) {
    Object found = make_sequence(r, OBJECT_LIST, NULL, 0);
    for (int pass = 0; pass < 2 && !found.sequence->count; pass++)
        for (int i = 0; i < configurations->count; i++) {
            Object settings = settings_of(r, configurations->items[i]);
            if (is_unknown(settings) && !found.sequence->count) {
                add_doubt(r, completion, settings, NULL);
                return found;
            }
            if (!is_unknown(settings) && agrees(r, completion, settings.sequence, !pass))
                sequence_add(r, found, configurations->items[i]);
        }
    return found;
}

// A rule that cannot be followed is passed over only if the caller has given all that a configuration would.
static const Sequence *find_candidates(Reader *r, Completion *completion, Object decorator) {
    Object configurations = unless_spoilt(r, record_field(decorator, "configs"));
    Object hidden = value_of(r, record_field(decorator, "options"), "**");
    if (!is_list(configurations)) {
        add_doubt(r, completion, configurations, "@triton.autotune was not given a list");
        return make_sequence(r, OBJECT_LIST, NULL, 0).sequence;
    }
    Object kept = hidden.kind ? hidden : prune(r, completion, decorator, configurations);
    Sequence *found = agreeing(r, completion, (is_unknown(kept) ? configurations : kept).sequence).sequence;
    completion->doubts += is_unknown(kept);
    for (int i = 0; is_unknown(kept) && i < found->count; i++)
        if (supplies_parameter(r, completion, found->items[i])) {
            add_doubt(r, completion, kept, NULL);
            found->count = 0;
        }
    for (int i = 0; !found->count && !completion->doubt.kind && i < configurations.sequence->count; i++)
        if (supplies_parameter(r, completion, configurations.sequence->items[i]))
            add_doubt(r, completion, NONE,
                      "no autotune configuration agrees with the given values and survives pruning");
    return found;
}

static bool same_inputs(Reader *r, Object a, Object b) {
    if (a.kind != b.kind || !has_sequence(a))
        return is_unknown(a) ? is_unknown(b) : objects_identical(r, a, b);
    bool is_same = a.sequence->count == b.sequence->count;
    descend(r);
    for (int i = 0; is_same && i < a.sequence->count; i++)
        is_same = same_inputs(r, a.sequence->items[i], b.sequence->items[i]);
    ascend(r);
    return is_same;
}

static Object deciding_names(Reader *r, Object decorator) {
    Object configurations = unless_spoilt(r, record_field(decorator, "configs"));
    if (!is_list(configurations) || !is_none(record_field(decorator, "prune_configs_by")))
        return UNBOUND;
    Object names = make_sequence(r, OBJECT_DICT, NULL, 0);
    for (int i = 0; i < configurations.sequence->count; i++) {
        Object settings = settings_of(r, configurations.sequence->items[i]);
        if (is_unknown(settings))
            return UNBOUND;
        for (int k = 0; k < settings.sequence->count; k += 2)
            dict_store(r, names, settings.sequence->items[k], NONE);
    }
    return names;
}

static bool still_holds(Reader *r, const Completed *last, Object values) {
    if (!last->deciding.kind)
        return same_inputs(r, last->values, values);
    for (int i = 0; i < last->deciding.sequence->count; i += 2) {
        Object name = last->deciding.sequence->items[i];
        Object then = dict_find(r, last->values, name), now = dict_find(r, values, name);
        if ((then.kind || now.kind) && !same_inputs(r, then, now))
            return false;
    }
    return true;
}

static const Sequence *candidates_of(Reader *r, Completion *completion, const Decoration *autotune) {
    void **slot = table_slot(r->job, &r->completed, (const void *)&autotune, sizeof autotune);
    Completed *last = *slot;
    if (!last || !still_holds(r, last, completion->values)) {
        Completion search = *completion;
        search.doubts = 0;
        const Sequence *candidates = find_candidates(r, &search, autotune->value);
        Object deciding = last ? last->deciding : deciding_names(r, autotune->value);
        Completed found = {copy_sequence(r, completion->values), deciding, candidates, search.doubt, search.doubts};
        last = *slot = job_copy(r->job, &found, sizeof found);
    }
    completion->doubt = completion->doubt.kind ? completion->doubt : last->doubt;
    completion->doubts += last->doubts;
    return last->candidates;
}

// Buffers here have no content, so a hook that can be followed to its end changes none.
static void check_hook(Reader *r, Completion *completion, Object hook) {
    if (is_none(hook) || find_define(r, NULL, "pre_hook").kind)
        return;
    int hazards = r->hazards;
    Object result = call_rule(r, hook, completion->values);
    if (r->hazards != hazards)
        fail_to_follow(r, is_unknown(result) ? result : make_unknown(r, "it uses what only the host has"),
                       "the `pre_hook`", "pre_hook");
}

// What serves Triton's own timing has no part in tilec's, which restores every buffer and stores its verdicts.
static void note_idle_options(Reader *r, const Completion *completion, Object decorator) {
    static const char *const FIELDS[] = {"reset_to_zero", "post_hook"};
    for (int i = 0; i < COUNT_OF(FIELDS); i++)
        if (!is_none(record_field(decorator, FIELDS[i])))
            note(r, completion, job_format(r->job, "`%s` of @triton.autotune has no effect in tilec", FIELDS[i]));
    const Sequence *options = record_field(decorator, "options").sequence;
    for (int i = 0; i < options->count; i += 2) {
        const char *name = options->items[i].string;
        if (strcmp(name, "cache_results") != 0 && strcmp(name, "**") != 0 && !is_none(options->items[i + 1]))
            note(r, completion, job_format(r->job, "`%s` of @triton.autotune has no effect in tilec", name));
    }
}

static void take_configuration(Reader *r, Completion *completion, Object configuration) {
    const Sequence *settings = settings_of(r, configuration).sequence;
    Text text = {.job = r->job};
    for (int i = 0; i < settings->count; i += 2) {
        const char *name = spell_str(r, settings->items[i]);
        if (!dict_find(r, completion->values, settings->items[i]).kind)
            set_value(r, completion, settings->items[i], settings->items[i + 1]);
        if (is_option(name) || is_parameter(completion, name))
            text_printf(&text, "%s%s=%s", text.length ? " " : "", name,
                        spell_repr(r, dict_find(r, completion->values, settings->items[i])));
    }
    completion->description = text_string(&text);
    check_hook(r, completion, record_field(configuration, "pre_hook"));
}

// False if `choice` is too large.
static bool apply_autotune(Reader *r, Completion *completion, const Decoration *decoration, int choice) {
    Object decorator = decoration->value, all = unless_spoilt(r, record_field(decorator, "configs"));
    const Sequence *candidates = candidates_of(r, completion, decoration);
    if (choice >= max_int(candidates->count, 1))
        return false;
    note_idle_options(r, completion, decorator);
    if (candidates->count)
        take_configuration(r, completion, candidates->items[choice]);
    // Values that no configuration has still need the preparation that one would get.
    else if (is_list(all) && all.sequence->count && is_record(all.sequence->items[0], "Config"))
        check_hook(r, completion, record_field(all.sequence->items[0], "pre_hook"));
    if (!is_list(all) || all.sequence->count > 1)
        check_hook(r, completion, record_field(decorator, "pre_hook"));
    return true;
}

const bool *frontend_tuning_key(Reader *r, const KernelInfo *kernel) {
    const Routine *routine = ((const Kernel *)kernel->definition)->routine;
    start_afresh(r);
    enter_definition(r, routine);
    Object key = NONE;
    for (const Decoration *decoration = routine->decorations; decoration; decoration = decoration->inner)
        if (is_record(decoration->value, "autotune"))
            key = unless_spoilt(r, record_field(decoration->value, "key"));
    bool *is_named = is_list(key) ? NEW_ARRAY(r->job, bool, kernel->parameter_count) : NULL;
    for (int i = 0; is_named && i < kernel->parameter_count; i++)
        for (int k = 0; k < key.sequence->count; k++)
            is_named[i] |= is_unknown(key.sequence->items[k]) ||
                           objects_equal(r, key.sequence->items[k], make_string(kernel->parameters[i].name));
    return is_named;
}

// Neither option changes a result, so where the host would choose one, the default serves.
static int option_value(Reader *r, const Completion *completion, const char *name, int absent) {
    Object value = value_of(r, completion->values, name), doubt = value.kind ? value : completion->doubt;
    if (is_unknown(doubt)) {
        const char *cause =
            strchr(doubt.unknown->cause, '\n') ? "one of them cannot be followed" : doubt.unknown->cause;
        note(r, completion,
             job_format(r->job, "the decorators have no effect on %s, which is %d, since %s%s", name, absent, cause,
                        advise_on_unknown(r, doubt.unknown)));
        return absent;
    }
    if (value.kind && !is_none(value) && (!is_integer(value) || value.integer < 0 || value.integer > INT16_MAX))
        fail(r, "%s cannot be %s", name, describe(r, value));
    return is_integer(value) ? (int)value.integer : absent;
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
        values[i] = completion->values.sequence->count ? value_of(r, completion->values, name) : UNBOUND;
        if (arguments[i].kind != ARGUMENT_ABSENT && values[i].kind)
            arguments[i].is_rewritten = !objects_identical(r, values[i], value_of(r, completion->given, name));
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
                       const char **description, int *doubts) {
    const Routine *routine = ((const Kernel *)kernel->definition)->routine;
    start_afresh(r);
    enter_definition(r, routine);
    check_choice(r, kernel->definition, arguments);
    check_decorators(r, routine);
    Completion completion = {.kernel = kernel, .routine = routine, .given = given_values(r, kernel, arguments, target)};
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
    if (description)
        *description = completion.description;
    *doubts += completion.doubts;
    return exists;
}
