// Values that only running the host program would give. Each remembers which -D options would settle it.
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

enum { MAX_FACTS = 16 };

Object wrap_unknown(Reader *r, Unknown unknown) {
    spend_bytes(r, sizeof unknown);
    return (Object){.kind = OBJECT_UNKNOWN, .unknown = job_copy(r->job, &unknown, sizeof unknown)};
}

Object make_unknown(Reader *r, const char *cause) {
    return wrap_unknown(r, (Unknown){.cause = cause});
}

Object make_unread(Reader *r, const char *dotted, const char *cause, bool is_missing) {
    Unknown unread = {.cause = cause, .dotted = dotted, .origin = dotted, .is_missing = is_missing};
    unread.is_harmless = dotted && is_harmless_module(dotted);
    return wrap_unknown(r, unread);
}

static void add_fact(Reader *r, NameList *facts, const char *fact) {
    for (int i = 0; i < facts->count; i++)
        if (strcmp(facts->items[i], fact) == 0)
            return;
    // Lists are shared between values, so each addition copies.
    facts->capacity = facts->count;
    if (facts->count < MAX_FACTS)
        PUSH(r->job, *facts, fact);
}

Object parameter_attribute(Reader *r, Object parameter, const char *name) {
    Object given = find_define(r, parameter.unknown->path, name);
    if (given.kind)
        return given;
    const char *path = job_format(r->job, "%s.%s", parameter.unknown->path, name);
    Unknown attribute = {.cause = parameter.unknown->cause, .is_rooted = true, .alias = path, .path = path};
    add_fact(r, &attribute.facts, path);
    return wrap_unknown(r, attribute);
}

// Whether a change or a call through this object could be seen elsewhere.
static bool is_reachable(Object object) {
    if (is_unknown(object))
        return object.unknown->reach.kind;
    return has_sequence(object) || object.kind == OBJECT_CLASS || object.kind == OBJECT_MODULE ||
           (object.kind == OBJECT_FUNCTION && !is_jit_function(object));
}

static void add_reach(Reader *r, Unknown *unknown, Object object) {
    if (!is_reachable(object))
        return;
    object = is_unknown(object) ? object.unknown->reach : object;
    if (!unknown->reach.kind)
        unknown->reach = make_sequence(r, OBJECT_TUPLE, &object, 1);
    else if (!has_sequence(object) || object.sequence != unknown->reach.sequence)
        unknown->reach = make_pair(r, OBJECT_TUPLE, unknown->reach, object);
}

Object join_unknowns(Reader *r, Object a, Object b) {
    const Unknown *first = (is_unknown(a) ? a : b).unknown;
    Unknown joined = {.cause = first->cause,
                      .facts = first->facts,
                      .is_rooted = first->is_rooted,
                      .alias = first->alias,
                      .origin = first->origin,
                      .is_harmless = first->is_harmless,
                      .reach = first->reach};
    Object other = is_unknown(a) ? b : a;
    add_reach(r, &joined, other);
    if (is_unknown(other)) {
        for (int i = 0; i < other.unknown->facts.count; i++)
            add_fact(r, &joined.facts, other.unknown->facts.items[i]);
        joined.is_rooted &= other.unknown->is_rooted;
        joined.alias = joined.alias ? joined.alias : other.unknown->alias;
    }
    joined.is_harmless &= is_unknown(other) ? other.unknown->is_harmless : !is_reachable(other);
    return wrap_unknown(r, joined);
}

Object result_of_unknown(Reader *r, Object unknown, const Object *operands, int count) {
    Unknown result = *unknown.unknown;
    bool had_unknown = false;
    for (int i = 0; i < count; i++) {
        had_unknown |= is_unknown(operands[i]);
        add_reach(r, &result, operands[i]);
    }
    // What a library makes of its arguments is the library's own.
    result.is_harmless =
        is_unknown(operands[0]) ? operands[0].unknown->is_harmless : result.is_harmless && !is_reachable(operands[0]);
    if (had_unknown)
        note_hazard(r, unknown, NULL);
    return had_unknown ? wrap_unknown(r, result) : unknown;
}

Object name_unknown(Reader *r, Object unknown, const Module *module, const char *name) {
    Unknown named = *unknown.unknown;
    named.alias = module == r->main ? name : job_format(r->job, "%s.%s", module->name, name);
    // What is imported from a module that is not read can be given under its own full name.
    if (named.dotted)
        return wrap_unknown(r, named);
    // No -D can spell a kernel, so its guard is the thing to give.
    bool is_guarded = named.sides && (is_jit_function(named.sides[0]) || is_jit_function(named.sides[1]));
    if (!named.is_rooted)
        add_fact(r, &named.facts, is_guarded && named.origin && strchr(named.origin, '.') ? named.origin : named.alias);
    named.is_rooted = true;
    return wrap_unknown(r, named);
}

Object unknown_from_fault(Reader *r, const char *fault) {
    return fault == r->blocked ? join_unknowns(r, r->blocker, NONE) : make_unknown(r, fault);
}

Object unless_spoilt(Reader *r, Object object) {
    if (!has_sequence(object))
        return object;
    if (!object.sequence->spoilt)
        return r->now.as_of ? as_it_was(r, object, object.sequence->origin.meddled) : object;
    return join_unknowns(r, (Object){.kind = OBJECT_UNKNOWN, .unknown = object.sequence->spoilt}, object);
}

const char *advise_on_unknown(Reader *r, const Unknown *unknown) {
    if (r->options.ask)
        return "";
    NameList facts = unknown->facts;
    if (!unknown->is_rooted && unknown->origin && strchr(unknown->origin, '.'))
        add_fact(r, &facts, unknown->origin);
    Text advice = {.job = r->job};
    bool lists_alias = false;
    for (int i = 0; i < facts.count; i++) {
        text_printf(&advice, "%s -D %s=VALUE", i ? "" : "; give", facts.items[i]);
        lists_alias |= unknown->alias && strcmp(unknown->alias, facts.items[i]) == 0;
    }
    if (unknown->alias && !lists_alias)
        text_printf(&advice, facts.count ? " (or -D %s=VALUE)" : "; give -D %s=VALUE", unknown->alias);
    return text_string(&advice);
}

// A cause of several lines is a whole message of its own. Its gist joins this one, and the whole follows.
void fail_because(Reader *r, Object object, const char *what, const char *last_advice) {
    const Unknown *unknown = object.unknown;
    const char *cause = unknown->cause, *end = strchr(cause, '\n'), *gist = end ? strstr(cause, "error: ") : NULL;
    const char *reason = gist && gist < end ? job_format(r->job, " (%.*s)", (int)(end - gist) - 7, gist + 7)
                         : end              ? ""
                                            : job_format(r->job, ", since %s", cause);
    Text out = {.job = r->job};
    diagnostic_render(&out, r->now.place, "error",
                      job_format(r->job, "%s%s%s%s", what, reason, advise_on_unknown(r, unknown), last_advice));
    if (end)
        text_printf(&out, "\n%s", cause);
    r->blocker = object;
    r->blocked = text_string(&out);
    fail_again(r, r->blocked);
}

static const char *not_known(Reader *r, const char *name) {
    return name ? job_format(r->job, "`%s` is not known at compile time", name)
                : "this value is not known at compile time";
}

void fail_for_unknown(Reader *r, Object object) {
    const Unknown *unknown = object.unknown;
    fail_because(r, object, not_known(r, unknown->alias ? unknown->alias : unknown->dotted), "");
}

void fail_for_unknown_parameter(Reader *r, Object object, const char *parameter) {
    fail_because(r, object, not_known(r, parameter), job_format(r->job, "; or pass %s=VALUE yourself", parameter));
}

void fail_for_unknown_callee(Reader *r, Object object) {
    const char *dotted = object.unknown->dotted;
    if (!dotted || strncmp(dotted, "torch._inductor.", strlen("torch._inductor.")) != 0)
        fail_for_unknown(r, object);
    fail(r, "`%s` is a jit function of PyTorch's; give the folder that holds `torch` with -I", dotted);
}
