// A heuristic as a formula over the integer arguments whose values are withheld, for a launcher that has no Python.
// Each part of the rule that can be evaluated becomes its value, and the rest keeps its operators. With BLOCK=128,
//
//     lambda a: a["n"] % a["BLOCK"] == 0    gives    ((n % 128) == 0)
//
// Calls of plain functions, such as triton.cdiv, are inlined. Anything else gives no formula.
#include "compiler/frontend/decorators/completion.h"
#include "compiler/frontend/interpreter.h"

enum { MAX_FORMULA_BYTES = 2000, MAX_INLINING = 8 };

typedef struct Folder {
    Reader *r;
    Table formulas; // by the Unknown that stands for each
    int calls;      // that are under way
    Object rule, values;
    const char *result;
} Folder;

static const char *fold(Folder *folder, const Node *node);

static _Noreturn void give_up(const Folder *folder) {
    fail(folder->r, "the heuristic is no formula");
}

static Object stand_for(Folder *folder, const char *formula) {
    Object unknown = wrap_unknown(folder->r, (Unknown){.cause = formula, .is_present = true, .is_rooted = true});
    *table_slot(folder->r->job, &folder->formulas, (const void *)&unknown.unknown, sizeof(void *)) = (void *)formula;
    return unknown;
}

// An operation may hand on its operand's Unknown, so this is only for a value that was merely looked up.
static const char *formula_of(Folder *folder, Object value) {
    if (is_integer(value) && value.integer > INT64_MIN && value.integer <= INT64_MAX)
        return job_format(folder->r->job, value.integer < 0 ? "(%s)" : "%s", spell_integer(folder->r, value.integer));
    const char *formula =
        is_unknown(value) ? table_get(&folder->formulas, (const void *)&value.unknown, sizeof(void *)) : NULL;
    if (!formula)
        give_up(folder);
    return formula;
}

// For an argument or a variable, which may hold any known value.
static Object fold_to_object(Folder *folder, const Node *node) {
    Object value = evaluate_gently(folder->r, node);
    return is_unknown(value) ? stand_for(folder, fold(folder, node)) : value;
}

static bool is_lone_return(const Node *block) {
    return block->kind == NODE_BLOCK && block->items.count == 1 && block->items.items[0]->kind == NODE_RETURN;
}

// Assignments and early returns, up to a return.
static const char *fold_statements(Folder *folder, const Node *block, int first) {
    Reader *r = folder->r;
    for (int i = first; block->kind == NODE_BLOCK && i < block->items.count; i++) {
        const Node *node = block->items.items[i];
        if (node->kind == NODE_RETURN && node->value)
            return fold(folder, node->value);
        if (node->kind == NODE_IF && is_lone_return(node->body) && i < MAX_NESTING) {
            const char *test = fold(folder, node->test), *then = fold_statements(folder, node->body, 0);
            const char *rest =
                node->otherwise ? fold_statements(folder, node->otherwise, 0) : fold_statements(folder, block, i + 1);
            return job_format(r->job, "(%s if %s else %s)", then, test, rest);
        }
        bool is_plain = node->kind == NODE_ASSIGN && node->value && node->items.count == 1;
        if (is_plain && node->items.items[0]->kind == NODE_NAME)
            bind_name(r, node->items.items[0]->name, fold_to_object(folder, node->value));
        else if (node->kind != NODE_EXPRESSION || node->value->kind != NODE_STRING)
            break;
    }
    give_up(folder);
}

static const char *fold_routine(Folder *folder, Object function, const Object *arguments, int count) {
    Reader *r = folder->r;
    if (function.kind != OBJECT_FUNCTION || function.is_defined || function.routine->kind != ROUTINE_PLAIN ||
        function.routine->node->items.count != count || ++folder->calls > MAX_INLINING)
        give_up(folder);
    const Routine *routine = function.routine;
    const Node *node = routine->node;
    Frame *caller = r->now.frame;
    r->now.frame = make_frame(r, routine->scope->module, routine->scope);
    for (int i = 0; i < count; i++) {
        if (node->items.items[i]->op)
            give_up(folder);
        bind_name(r, node->items.items[i]->name, arguments[i]);
    }
    const char *result =
        node->kind == NODE_LAMBDA ? fold(folder, node->body) : fold_statements(folder, body_of(r, node), 0);
    r->now.frame = caller;
    folder->calls--;
    return result;
}

static const char *fold_items(Folder *folder, const Node *node, const char *separator) {
    Text text = {.job = folder->r->job};
    for (int i = 0; i < node->items.count; i++)
        text_printf(&text, "%s%s", i ? separator : "", fold(folder, node->items.items[i]));
    return text_string(&text);
}

static const char *fold_call(Folder *folder, const Node *node) {
    Reader *r = folder->r;
    const Node *subject = node->subject;
    int count = node->items.count;
    if (subject->kind == NODE_ATTRIBUTE && strcmp(subject->name, "bit_length") == 0 && !count)
        return job_format(r->job, "(%s).bit_length()", fold(folder, subject->subject));
    Object callee = evaluate_gently(r, subject);
    bool is_min = is_builtin_named(callee, "min");
    if ((is_min || is_builtin_named(callee, "max")) && count > 1)
        return job_format(r->job, "%s(%s)", is_min ? "min" : "max", fold_items(folder, node, ", "));
    Object *arguments = NEW_ARRAY(r->job, Object, count);
    for (int i = 0; i < count; i++) {
        NodeKind kind = node->items.items[i]->kind;
        if (kind == NODE_KEYWORD || kind == NODE_STAR || kind == NODE_DOUBLE_STAR)
            give_up(folder);
        arguments[i] = fold_to_object(folder, node->items.items[i]);
    }
    return fold_routine(folder, callee, arguments, count);
}

static const char *fold_comparisons(Folder *folder, const Node *node) {
    Text text = {.job = folder->r->job};
    text_printf(&text, "(%s", fold(folder, node->left));
    for (int i = 0; i < node->items.count; i++) {
        const Node *comparison = node->items.items[i];
        if (comparison->op > OPERATOR_GE)
            give_up(folder);
        text_printf(&text, " %s %s", operator_spelling(comparison->op), fold(folder, comparison->value));
    }
    text_add(&text, ")");
    return text_string(&text);
}

static const char *fold_subscript(Folder *folder, const Node *node) {
    Object dict = unless_spoilt(folder->r, evaluate_gently(folder->r, node->subject));
    Object key = evaluate_gently(folder->r, node->value);
    if (dict.kind != OBJECT_DICT || key.kind != OBJECT_STRING)
        give_up(folder);
    return formula_of(folder, dict_find(folder->r, dict, key));
}

static const char *fold_unknown(Folder *folder, const Node *node, Object value) {
    Job *job = folder->r->job;
    switch (node->kind) {
    case NODE_NAME: return formula_of(folder, value);
    case NODE_SUBSCRIPT: return fold_subscript(folder, node);
    case NODE_CALL: return fold_call(folder, node);
    case NODE_COMPARE: return fold_comparisons(folder, node);
    case NODE_UNARY: return job_format(job, "(%s %s)", operator_spelling(node->op), fold(folder, node->value));
    case NODE_LOGIC:
        return job_format(job, "(%s)", fold_items(folder, node, node->op == OPERATOR_OR ? " or " : " and "));
    case NODE_BINARY:
        if (node->op == OPERATOR_DIV || node->op == OPERATOR_POW || node->op == OPERATOR_MATMUL)
            give_up(folder);
        return job_format(job, "(%s %s %s)", fold(folder, node->left), operator_spelling(node->op),
                          fold(folder, node->right));
    case NODE_CONDITIONAL:
        return job_format(job, "(%s if %s else %s)", fold(folder, node->body), fold(folder, node->test),
                          fold(folder, node->otherwise));
    default: give_up(folder);
    }
}

static const char *fold(Folder *folder, const Node *node) {
    Reader *r = folder->r;
    descend(r);
    Object value = evaluate_gently(r, node);
    const char *formula = is_unknown(value) ? fold_unknown(folder, node, value) : formula_of(folder, value);
    ascend(r);
    if (strlen(formula) > MAX_FORMULA_BYTES)
        give_up(folder);
    return formula;
}

static void fold_rule(Reader *r, void *data) {
    (void)r;
    Folder *folder = data;
    folder->result = fold_routine(folder, folder->rule, &folder->values, 1);
}

// A launcher computes in signed 64 bits.
static bool is_withheld_integer(const Argument *argument, const Argument *witness) {
    bool is_withheld = argument->kind == ARGUMENT_RUN_TIME && !argument->is_one;
    return is_withheld && dtype_is_integer(argument->dtype) && argument->dtype != DTYPE_U64 &&
           (witness->kind == ARGUMENT_INTEGER || witness->kind == ARGUMENT_BOOL);
}

Object follow_by_formula(Reader *r, const Completion *completion, Object rule) {
    Witness *witness = completion->witness;
    Folder folder = {r, .rule = rule, .values = copy_sequence(r, completion->values)};
    Object seen = copy_sequence(r, completion->values);
    for (int i = 0; i < completion->kernel->parameter_count; i++) {
        const char *name = completion->kernel->parameters[i].name;
        if (!is_withheld_integer(&completion->arguments[i], &witness->arguments[i]) ||
            !is_unknown(find_named(r, seen, name)))
            continue;
        dict_store(r, seen, make_string(name), make_integer(witness->arguments[i].integer));
        dict_store(r, folder.values, make_string(name), stand_for(&folder, name));
    }
    Object result = call_rule(r, rule, seen);
    if (!is_integer(result) || result.integer <= INT64_MIN || result.integer > INT64_MAX ||
        attempt(r, fold_rule, &folder))
        return UNBOUND;
    PUSH(r->job, witness->formulas, job_format(r->job, "%s == %s", folder.result, spell_repr(r, result)));
    return result;
}
