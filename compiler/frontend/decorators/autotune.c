// @triton.autotune: the configurations that survive pruning and agree with the given values, and the taking of one.
#include "compiler/frontend/decorators/completion.h"
#include "compiler/frontend/interpreter.h"
#include "compiler/frontend/modules/modules.h"

// The configurations that an autotuner last chose among, since callers go through them one by one, and come again with
// each new size.
typedef struct Completed {
    Object values;
    Object deciding; // a dict of the only names whose values count; unbound if a pruning rule may look at any
    const Sequence *candidates;
    Object doubt;
    int doubts;
} Completed;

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
    Object rule = rules.kind == OBJECT_DICT ? find_named(r, rules, "early_config_prune") : UNBOUND;
    if (rule.kind == OBJECT_FUNCTION)
        arguments[3] = make_bool(rule.routine->node->items.count > 2);
    Object kept = call_gently(r, prelude_function(r, PRELUDE_HOST, "_", "prune"), (Arguments){arguments, NULL, 4});
    return is_list(kept) || is_unknown(kept) ? kept : make_unknown(r, "the pruning rule gives no list");
}

static bool agrees(Reader *r, Completion *completion, const Sequence *settings, bool in_options) {
    for (int i = 0; i < settings->count; i += 2) {
        Object given = dict_find(r, completion->values, settings->items[i]), offered = settings->items[i + 1];
        if (!given.kind || (!in_options && is_launch_option(spell_str(r, settings->items[i]))))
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
        if (is_kernel_parameter(completion, spell_str(r, settings.sequence->items[i])) &&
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
    Object hidden = find_named(r, record_field(decorator, "options"), "**");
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
            note_on_kernel(r, completion,
                           job_format(r->job, "`%s` of @triton.autotune has no effect in tilec", FIELDS[i]));
    const Sequence *options = record_field(decorator, "options").sequence;
    for (int i = 0; i < options->count; i += 2) {
        const char *name = options->items[i].string;
        if (strcmp(name, "cache_results") != 0 && strcmp(name, "**") != 0 && !is_none(options->items[i + 1]))
            note_on_kernel(r, completion, job_format(r->job, "`%s` of @triton.autotune has no effect in tilec", name));
    }
}

static void take_configuration(Reader *r, Completion *completion, Object configuration) {
    const Sequence *settings = settings_of(r, configuration).sequence;
    Text text = {.job = r->job};
    for (int i = 0; i < settings->count; i += 2) {
        const char *name = spell_str(r, settings->items[i]);
        if (!dict_find(r, completion->values, settings->items[i]).kind)
            supply_value(r, completion, settings->items[i], settings->items[i + 1]);
        if (is_launch_option(name) || is_kernel_parameter(completion, name))
            text_printf(&text, "%s%s=%s", text.length ? " " : "", name,
                        spell_repr(r, dict_find(r, completion->values, settings->items[i])));
    }
    completion->description = text_string(&text);
    check_hook(r, completion, record_field(configuration, "pre_hook"));
}

bool apply_autotune(Reader *r, Completion *completion, const Decoration *decoration, int choice) {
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
