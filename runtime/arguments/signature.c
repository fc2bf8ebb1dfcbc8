#include "runtime/arguments/signature.h"

#include "runtime/arguments/key.h"
#include "runtime/arguments/specialise.h"

typedef struct Signing {
    Keeper keeper;
    const Rule *rule;
    int parts, run_time_values;
} Signing;

static tilec_arg sign(Signing *signing, const tilec_arg *arg, int depth) {
    tilec_arg known;
    const char *problem = specialise(arg, signing->rule, depth, &known);
    if (problem)
        job_fail(signing->keeper.job, STATUS_INVALID, "argument `%s`: %s", signing->rule->name, problem);
    signing->run_time_values += known.kind == TILEC_ARG_TYPE && !signing->rule->is_constexpr;
    if (signing->run_time_values > MAX_PARAMETERS || ++signing->parts > KEY_CAPACITY)
        job_fail(signing->keeper.job, STATUS_INVALID,
                 "with its tuples flattened, the kernel passes the limit of %d parameters", MAX_PARAMETERS);
    if (known.kind != TILEC_ARG_TUPLE)
        return argument_keep(signing->keeper, &known);
    tilec_arg *members = keep_array(signing->keeper, known.size, sizeof *members);
    for (size_t i = 0; i < known.size; i++)
        members[i] = sign(signing, &known.as.members[i], depth + 1);
    return tilec_tuple(members, known.size);
}

tilec_arg *signature_of(Keeper keeper, const Arguments *arguments) {
    tilec_arg *signature = keep_array(keeper, (size_t)arguments->rule_count, sizeof *signature);
    Signing signing = {.keeper = keeper};
    for (int i = 0; i < arguments->rule_count; i++) {
        signing.rule = &arguments->rules[i];
        signature[i] = sign(&signing, argument_at(arguments, i), 0);
    }
    return signature;
}

bool is_same_constant(const tilec_arg *known, const tilec_arg *arg) {
    if (is_integer(known) && is_integer(arg))
        return (known->kind == TILEC_ARG_BOOL) == (arg->kind == TILEC_ARG_BOOL) && integer_of(known) == integer_of(arg);
    if (known->kind != arg->kind || find_fault(arg))
        return false;
    switch (known->kind) {
    case TILEC_ARG_FLOAT: return known->as.integer == arg->as.integer; // as bits: NaN is itself, and -0 is not 0
    case TILEC_ARG_STRING:
    case TILEC_ARG_MODULE: return is_same_string(known->as.string, arg->as.string);
    case TILEC_ARG_TYPE: return known->type == arg->type;
    case TILEC_ARG_FUNCTION:
        return is_same_string(known->as.function->module, arg->as.function->module) &&
               is_same_string(known->as.function->name, arg->as.function->name) &&
               is_same_string(known->as.function->source, arg->as.function->source);
    default: return true;
    }
}

static bool covers(const tilec_arg *general, const tilec_arg *special, bool is_constexpr) {
    if (general->kind == TILEC_ARG_TUPLE) {
        if (special->kind != TILEC_ARG_TUPLE || special->size != general->size)
            return false;
        for (size_t i = 0; i < general->size; i++)
            if (!covers(&general->as.members[i], &special->as.members[i], is_constexpr))
                return false;
        return true;
    }
    if (general->type != special->type)
        return false;
    if (is_constexpr || general->kind != TILEC_ARG_TYPE)
        return is_same_constant(general, special);
    if (special->kind == TILEC_ARG_INT)
        return general->size == 1;
    return special->kind == TILEC_ARG_TYPE && special->size >= general->size;
}

bool argument_is_same(const tilec_arg *a, const tilec_arg *b) {
    return covers(a, b, true);
}

bool signature_covers(const Arguments *general, const tilec_arg *special) {
    for (int i = 0; i < general->rule_count; i++)
        if (!covers(&general->items[i], &special[i], general->rules[i].is_constexpr))
            return false;
    return true;
}
