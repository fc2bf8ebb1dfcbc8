#include "runtime/bundle/formula.h"

#include <string.h>

#include "runtime/bundle/spelling.h"

// `a or b` repeats `a`, so nested ones could grow without bound.
enum { MAX_FORMULA_BYTES = 1 << 16 };

typedef struct Translation {
    Job *job;
    const char *prefix, *text;
    const Launcher *launcher;
    const Case *c;
    bool is_grid;
    Formula formula;
} Translation;

static const char *translate(Translation *t, const Node *node, int depth);

static _Noreturn void give_up(const Translation *t) {
    job_fail(t->job, STATUS_INVALID, "a launcher cannot evaluate this");
}

static const char *translate_name(Translation *t, const char *name) {
    const Leaf *leaf = leaf_of(t->c, name);
    t->formula.has_names = true;
    if (!leaf && t->is_grid && strcmp(name, "SMS") == 0)
        return "(int64_t)c->state->multiprocessors";
    if (!leaf && t->is_grid && strcmp(name, "RESIDENT") == 0)
        return "resident";
    if (!leaf || leaf->class != LEAF_INTEGER || (leaf->is_run_time && leaf->known->type == TILEC_U64))
        give_up(t);
    return job_format(t->job, "(int64_t)%s", leaf_value(t->job, t->launcher, leaf));
}

static const char *call_helper(const Translation *t, const char *helper, const char *left, const char *right) {
    return job_format(t->job, "%s_%s(c, %s, %s)", t->prefix, helper, left, right);
}

static const char *translate_binary(const Translation *t, Operator op, const char *left, const char *right) {
    switch (op) {
    case OPERATOR_ADD: return call_helper(t, "add", left, right);
    case OPERATOR_SUB: return call_helper(t, "subtract", left, right);
    case OPERATOR_MUL: return call_helper(t, "multiply", left, right);
    case OPERATOR_FLOOR_DIV: return call_helper(t, "divide", left, right);
    case OPERATOR_MOD: return call_helper(t, "remainder", left, right);
    case OPERATOR_SHL: return call_helper(t, "shift_left", left, right);
    case OPERATOR_SHR: return call_helper(t, "shift_right", left, right);
    case OPERATOR_AND: return job_format(t->job, "(%s != 0 ? %s : 0)", left, right);
    case OPERATOR_OR: return job_format(t->job, "(%s != 0 ? %s : %s)", left, left, right);
    default: break;
    }
    bool is_bitwise = op >= OPERATOR_BIT_AND && op <= OPERATOR_BIT_XOR;
    if (!is_bitwise && (op < OPERATOR_EQ || op > OPERATOR_GE))
        give_up(t);
    return job_format(t->job, "(int64_t)(%s %s %s)", left, operator_spelling(op), right);
}

static const char *translate_unary(const Translation *t, Operator op, const char *operand) {
    if (op == OPERATOR_NOT)
        return translate_binary(t, OPERATOR_EQ, operand, "0");
    if (op == OPERATOR_INVERT)
        return translate_binary(t, OPERATOR_SUB, "-1", operand);
    return translate_binary(t, op, "0", operand);
}

// `a < b < c` is `a < b and b < c`.
static const char *translate_comparisons(Translation *t, const Node *node, int depth) {
    const char *left = translate(t, node->left, depth), *all = NULL;
    for (int i = 0; i < node->items.count; i++) {
        const char *right = translate(t, node->items.items[i]->value, depth);
        const char *one = translate_binary(t, node->items.items[i]->op, left, right);
        all = all ? translate_binary(t, OPERATOR_AND, all, one) : one;
        left = right;
    }
    return all;
}

static const char *translate_logic(Translation *t, const Node *node, int depth) {
    const char *rest = translate(t, node->items.items[node->items.count - 1], depth);
    for (int i = node->items.count - 2; i >= 0; i--)
        rest = translate_binary(t, node->op, translate(t, node->items.items[i], depth), rest);
    return rest;
}

static const char *translate_call(Translation *t, const Node *node, int depth) {
    const Node *callee = node->subject, *const *operands = (const Node *const *)node->items.items;
    int count = node->items.count;
    if (callee->kind == NODE_ATTRIBUTE && strcmp(callee->name, "bit_length") == 0 && !count)
        return job_format(t->job, "%s_bit_length(%s)", t->prefix, translate(t, callee->subject, depth));
    if (callee->kind != NODE_NAME || !count)
        give_up(t);
    const char *name = callee->name, *result = translate(t, operands[0], depth);
    if (strcmp(name, "cdiv") == 0 && count == 2)
        return call_helper(t, name, result, translate(t, operands[1], depth));
    if (strcmp(name, "next_power_of_2") == 0 && count == 1)
        return job_format(t->job, "%s_%s(c, %s)", t->prefix, name, result);
    if ((strcmp(name, "min") != 0 && strcmp(name, "max") != 0) || count < 2)
        give_up(t);
    for (int i = 1; i < count; i++)
        result = job_format(t->job, "%s_%s(%s, %s)", t->prefix, name, result, translate(t, operands[i], depth));
    return result;
}

static const char *translate_by_kind(Translation *t, const Node *node, int depth) {
    switch (node->kind) {
    case NODE_NAME: return translate_name(t, node->name);
    case NODE_BOOL:
    case NODE_INTEGER:
        if (node->integer > INT64_MAX)
            give_up(t);
        return c_integer(t->job, (int64_t)node->integer);
    case NODE_UNARY: return translate_unary(t, node->op, translate(t, node->value, depth));
    case NODE_BINARY:
        return translate_binary(t, node->op, translate(t, node->left, depth), translate(t, node->right, depth));
    case NODE_COMPARE: return translate_comparisons(t, node, depth);
    case NODE_LOGIC: return translate_logic(t, node, depth);
    case NODE_CONDITIONAL:
        return job_format(t->job, "(%s != 0 ? %s : %s)", translate(t, node->test, depth),
                          translate(t, node->body, depth), translate(t, node->otherwise, depth));
    case NODE_CALL: return translate_call(t, node, depth);
    default: give_up(t);
    }
}

static const char *translate(Translation *t, const Node *node, int depth) {
    if (depth > MAX_NESTING || node->items.count > MAX_NESTING)
        give_up(t);
    const char *text = translate_by_kind(t, node, depth + 1);
    if (strlen(text) > MAX_FORMULA_BYTES)
        give_up(t);
    return text;
}

static void translate_whole(Job *job, void *data) {
    Translation *t = data;
    const char *text = job_format(job, "(%s)", t->text); // so that it may be a bare tuple, or start with a space
    const Node *node = parse_lone_expression(job, source_decode(job, "a formula", text, strlen(text)));
    bool is_tuple = t->is_grid && node->kind == NODE_TUPLE;
    int count = is_tuple ? node->items.count : 1;
    if (count > COUNT_OF(t->formula.members))
        give_up(t);
    for (int i = 0; i < count; i++)
        t->formula.members[i] = translate(t, is_tuple ? node->items.items[i] : node, 0);
    t->formula.count = count;
}

Formula formula_translate(const Bundle *bundle, const Launcher *launcher, const Case *c, const char *text,
                          bool is_grid) {
    Translation t = {bundle->job, bundle->prefix, text, launcher, c, is_grid, .formula = {{0}}};
    if (job_run(bundle->job, translate_whole, &t) == STATUS_NO_MEMORY)
        job_fail_again(bundle->job);
    return t.formula;
}
