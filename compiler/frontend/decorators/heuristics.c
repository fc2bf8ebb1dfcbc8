// @triton.heuristics: each rule is called on the values so far, and supplies or rewrites one.
#include "compiler/frontend/decorators/completion.h"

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
    Object followed = is_unknown(result) && completion->witness ? follow_by_formula(r, completion, entry[1]) : UNBOUND;
    result = followed.kind ? followed : result;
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
        note_on_kernel(r, completion,
                       job_format(r->job, "the value given for `%s` has no effect: a heuristic replaces it", name));
    supply_value(r, completion, entry[0], result);
}

void apply_heuristics(Reader *r, Completion *completion, Object decorator) {
    Object heuristics = unless_spoilt(r, record_field(decorator, "values"));
    if (heuristics.kind != OBJECT_DICT)
        add_doubt(r, completion, heuristics, "@triton.heuristics was not given a dict");
    for (int i = 0; heuristics.kind == OBJECT_DICT && i < heuristics.sequence->count; i += 2)
        apply_heuristic(r, completion, heuristics.sequence->items + i);
}
