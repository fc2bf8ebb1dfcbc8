// Values that only running the host program would give. Each remembers which -D options would settle it.
#include "compiler/frontend/reader.h"

enum { MAX_FACTS = 16 };

static Object wrap(Reader *r, Unknown unknown) {
    spend_bytes(r, sizeof unknown);
    return (Object){.kind = OBJECT_UNKNOWN, .unknown = job_copy(r->job, &unknown, sizeof unknown)};
}

Object make_unknown(Reader *r, const char *cause) {
    return wrap(r, (Unknown){.cause = cause});
}

Object make_unread(Reader *r, const char *dotted, const char *cause, bool is_missing) {
    return wrap(r, (Unknown){.cause = cause, .dotted = dotted, .origin = dotted, .is_missing = is_missing});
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

Object join_unknowns(Reader *r, Object a, Object b) {
    Unknown joined = *(is_unknown(a) ? a : b).unknown;
    joined.dotted = joined.subject = NULL;
    joined.is_present = joined.is_missing = false;
    if (is_unknown(a) && is_unknown(b)) {
        for (int i = 0; i < b.unknown->facts.count; i++)
            add_fact(r, &joined.facts, b.unknown->facts.items[i]);
        joined.is_rooted &= b.unknown->is_rooted;
        joined.alias = joined.alias ? joined.alias : b.unknown->alias;
    }
    return wrap(r, joined);
}

Object name_unknown(Reader *r, Object unknown, const Module *module, const char *name) {
    Unknown named = *unknown.unknown;
    named.alias = module == r->main ? name : job_format(r->job, "%s.%s", module->name, name);
    if (!named.is_rooted)
        add_fact(r, &named.facts, named.alias);
    named.is_rooted = true;
    named.subject = NULL;
    return wrap(r, named);
}

Object blame_unknown(Reader *r, Object condition, const Module *module, const char *name) {
    Unknown blamed = *(condition.unknown->is_rooted ? condition : name_unknown(r, condition, module, name)).unknown;
    blamed.subject = name;
    return wrap(r, blamed);
}

static _Noreturn void fail_about(Reader *r, const Unknown *unknown, const char *name, const char *last_advice) {
    Text advice = {.job = r->job};
    bool lists_name = false;
    for (int i = 0; i < unknown->facts.count; i++) {
        text_printf(&advice, "%s -D %s=VALUE", i ? "" : "; give", unknown->facts.items[i]);
        lists_name |= unknown->alias && strcmp(unknown->alias, unknown->facts.items[i]) == 0;
    }
    if (!unknown->is_rooted && unknown->origin && strchr(unknown->origin, '.') && !unknown->is_missing)
        text_printf(&advice, "%s -D %s=VALUE", advice.length ? "" : "; give", unknown->origin);
    if (unknown->alias && !lists_name)
        text_printf(&advice, " (or -D %s=VALUE)", unknown->alias);
    text_add(&advice, last_advice);
    // A cause of several lines is a whole message of its own, and follows this one.
    bool is_long = strchr(unknown->cause, '\n') != NULL;
    const char *message = job_format(r->job, "%s is not known at compile time%s%s%s",
                                     name ? job_format(r->job, "`%s`", name) : "this value", is_long ? "" : ", since ",
                                     is_long ? "" : unknown->cause, text_string(&advice));
    Text out = {.job = r->job};
    diagnostic_render(&out, r->now.place, "error", message);
    job_fail(r->job, STATUS_INVALID, "%s%s%s", text_string(&out), is_long ? "\n" : "", is_long ? unknown->cause : "");
}

void fail_for_unknown(Reader *r, Object object) {
    const Unknown *unknown = object.unknown;
    fail_about(r, unknown, unknown->subject ? unknown->subject : unknown->alias ? unknown->alias : unknown->dotted, "");
}

void fail_for_unknown_parameter(Reader *r, Object object, const char *parameter) {
    fail_about(r, object.unknown, parameter, job_format(r->job, "; or pass %s=VALUE yourself", parameter));
}

void fail_for_unknown_callee(Reader *r, Object object) {
    const char *dotted = object.unknown->dotted;
    if (!dotted || object.unknown->is_missing || strncmp(dotted, "torch._inductor.", strlen("torch._inductor.")) != 0)
        fail_for_unknown(r, object);
    fail(r, "`%s` is a jit function of PyTorch's; give the folder that holds `torch` with -I", dotted);
}
