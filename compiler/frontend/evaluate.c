// Evaluates expressions.
#include "compiler/frontend/tensors.h"

static bool in_jit(const Reader *r) {
    return r->now.frame->is_jit;
}

static Object evaluate_or_none(Reader *r, const Node *node) {
    return node ? evaluate(r, node) : NONE;
}

static Object evaluate_format(Reader *r, const Node *node) {
    Text text = {.job = r->job};
    for (int i = 0; i < node->items.count; i++) {
        const Node *piece = node->items.items[i];
        if (piece->kind == NODE_STRING) {
            text_add(&text, piece->name);
            continue;
        }
        Object value = constant_of(evaluate(r, piece->value));
        Object format = piece->body ? evaluate(r, piece->body) : make_string("");
        Object unknown = is_unknown(format) ? format : find_within(r, value, OBJECT_UNKNOWN);
        if (unknown.kind)
            return join_unknowns(r, unknown, NONE);
        move_to(r, piece);
        if (is_tensor(value) && !r->now.frame->file->is_prelude)
            fail(r,
                 "an f-string takes only compile-time values, not %s; to print one, write "
                 "`tl.device_print(\"label\", value)`",
                 describe(r, value));
        if (piece->integer)
            value = make_string(piece->integer == 's' ? spell_str(r, value) : spell_repr(r, value));
        const char *spelling = spell_formatted(r, value, format.string);
        spend_bytes(r, 2 * strlen(spelling));
        text_add(&text, spelling);
    }
    return make_text(r, text_string(&text), text.length);
}

// Adds an element, a pair or a spread to a list or dict. Gives the unknown that kept it from doing so, or unbound.
static Object add_element(Reader *r, Object container, const Node *element) {
    bool is_plain = element->kind != NODE_PAIR && element->kind != NODE_STAR && element->kind != NODE_DOUBLE_STAR;
    if (is_plain) {
        sequence_add(r, container, evaluate(r, element));
        return UNBOUND;
    }
    Object first = evaluate(r, element->kind == NODE_PAIR ? element->left : element->value);
    if (is_unknown(first))
        return join_unknowns(r, first, NONE);
    if (element->kind == NODE_PAIR) {
        dict_store(r, container, first, evaluate(r, element->right));
        return UNBOUND;
    }
    move_to(r, element);
    const Sequence *items = items_of(r, first);
    for (int i = 0; i < items->count; i++)
        if (element->kind == NODE_STAR)
            sequence_add(r, container, items->items[i]);
        else
            dict_store(r, container, items->items[i], get_item(r, first, items->items[i]));
    return UNBOUND;
}

// In a kernel a list is a tuple, as in Triton.
static Object evaluate_display(Reader *r, const Node *node) {
    bool is_tuple = node->kind == NODE_TUPLE || in_jit(r);
    Object container = make_sequence(r,
                                     node->kind == NODE_DICT ? OBJECT_DICT
                                     : is_tuple              ? OBJECT_TUPLE
                                                             : OBJECT_LIST,
                                     NULL, node->kind == NODE_DICT ? 0 : node->items.count);
    container.sequence->count = 0;
    for (int i = 0; i < node->items.count; i++) {
        Object unknown = add_element(r, container, node->items.items[i]);
        if (unknown.kind)
            return unknown;
    }
    return node->kind == NODE_SET ? call_with(r, python_builtin(r, "set"), &container, 1) : container;
}

static Object run_clauses(Reader *r, const Node *node, int index, Object container) {
    if (index == node->items.count)
        return add_element(r, container, node->value);
    const Node *clause = node->items.items[index];
    Object value = evaluate(r, clause->kind == NODE_CLAUSE ? clause->value : clause);
    Object unknown = value.kind == OBJECT_RANGE || is_unknown(value) ? find_within(r, value, OBJECT_UNKNOWN) : UNBOUND;
    if (unknown.kind)
        return join_unknowns(r, unknown, NONE);
    move_to(r, clause);
    descend(r);
    if (clause->kind == NODE_CLAUSE) {
        const Sequence *items = items_of(r, value);
        for (int i = 0; !unknown.kind && i < items->count; i++) {
            assign(r, clause->target, items->items[i]);
            unknown = run_clauses(r, node, index + 1, container);
        }
    } else if (truth_of(r, value)) {
        unknown = run_clauses(r, node, index + 1, container);
    }
    ascend(r);
    return unknown;
}

static Object evaluate_comprehension(Reader *r, const Node *node) {
    Frame *outer = r->now.frame, *frame = make_frame(r, outer->module, outer);
    frame->function = outer->function;
    frame->call = outer->call;
    frame->is_jit = outer->is_jit;
    ObjectKind kind = node->value->kind == NODE_PAIR ? OBJECT_DICT : in_jit(r) ? OBJECT_TUPLE : OBJECT_LIST;
    Object container = make_sequence(r, kind, NULL, 0);
    r->now.frame = frame;
    Object unknown = run_clauses(r, node, 0, container);
    r->now.frame = outer;
    return unknown.kind ? unknown : container;
}

// A long sum leans to the left without being nested, so its operators are taken in a loop.
static Object evaluate_binary(Reader *r, const Node *node) {
    int count = 0;
    const Node *leftmost = node, *few[8];
    for (; leftmost->kind == NODE_BINARY; leftmost = leftmost->left)
        count++;
    spend_steps(r, count);
    const Node **chain = count <= COUNT_OF(few) ? few : NEW_ARRAY(r->job, const Node *, count);
    for (int i = 0; i < count; i++, node = node->left)
        chain[i] = node;
    Object value = evaluate(r, leftmost);
    for (int i = count - 1; i >= 0; i--) {
        Object right = evaluate(r, chain[i]->right);
        move_to(r, chain[i]);
        value = apply_binary(r, chain[i]->op, value, right);
    }
    return value;
}

// `and` and `or` so far. A constant may end the chain; run-time operands are all evaluated, as in Triton.
typedef struct Logic {
    Operator op;
    Object result, unknown;
} Logic;

// Whether the operand settles the result.
static bool logic_add(Reader *r, Logic *logic, Object operand) {
    if (is_unknown(operand)) {
        logic->unknown = join_unknowns(r, operand, logic->unknown);
    } else if (is_tensor(operand)) {
        logic->result = is_tensor(logic->result) ? tensor_binary(r, logic->op, logic->result, operand) : operand;
    } else if (truth_of(r, operand) == (logic->op == OPERATOR_OR)) {
        logic->result = operand;
        // `unknown and False` is false whichever side it comes from; `unknown or 8` could be anything.
        logic->unknown = operand.kind == OBJECT_BOOL || logic->op == OPERATOR_AND ? UNBOUND : logic->unknown;
        return true;
    } else if (!is_tensor(logic->result)) {
        logic->result = operand;
    }
    return false;
}

static Object evaluate_logic(Reader *r, const Node *node) {
    Logic logic = {.op = node->op};
    for (int i = 0; i < node->items.count; i++) {
        Object operand = evaluate(r, node->items.items[i]);
        move_to(r, node);
        if (logic_add(r, &logic, operand))
            break;
    }
    return logic.unknown.kind ? logic.unknown : logic.result;
}

static Object evaluate_comparison(Reader *r, const Node *node) {
    Logic logic = {.op = OPERATOR_AND};
    Object left = evaluate(r, node->left);
    for (int i = 0; i < node->items.count; i++) {
        const Node *link = node->items.items[i];
        Object right = evaluate(r, link->value);
        move_to(r, link);
        if (logic_add(r, &logic, apply_binary(r, link->op, left, right)))
            break;
        left = right;
    }
    return logic.unknown.kind ? logic.unknown : logic.result;
}

static Object as_condition(Reader *r, Object value) {
    if (is_unknown(value) && !in_jit(r))
        return join_unknowns(r, value, NONE);
    if (!is_tensor(constant_of(value)) || !in_jit(r))
        return make_bool(truth_of(r, value));
    if (r->is_elementwise)
        return make_tensor(cast_to(r, value.tensor, DTYPE_I1));
    if (shape_elements(shape_of(value.tensor)) > 1)
        fail(r,
             "a condition must be one value, not %s; choose by element with `tl.where`, or reduce the tile with "
             "`tl.max` or `tl.min`",
             describe(r, value));
    return make_tensor(cast_to(r, reshape_to(r, value.tensor, &(Shape){0}), DTYPE_I1));
}

Object evaluate_condition(Reader *r, const Node *node) {
    Object value = evaluate(r, node);
    move_to(r, node);
    return as_condition(r, value);
}

static Object evaluate_conditional(Reader *r, const Node *node) {
    Object test = evaluate(r, node->test);
    move_to(r, node);
    Object condition = as_condition(r, test);
    if (is_unknown(condition))
        return condition;
    if (!is_tensor(condition)) {
        Object chosen = evaluate(r, condition.integer ? node->body : node->otherwise);
        // The result must not differ by whether an argument happened to be 1.
        return is_tensor(test) ? materialise(r, chosen, true) : chosen;
    }
    Variable *result = NEW(r->job, Variable);
    Branch *branch = branch_open(r, condition.tensor);
    set_variable(r, result, materialise(r, evaluate(r, node->body), false));
    branch_switch(r, branch);
    set_variable(r, result, materialise(r, evaluate(r, node->otherwise), false));
    branch_close(r, branch);
    // Enclosing regions must not merge the temporary.
    Frame *frame = r->now.frame;
    for (int i = frame->trail.count - 1; frame->regions && i >= 0; i--)
        if (frame->trail.items[i].variable == result) {
            frame->trail.items[i] = frame->trail.items[--frame->trail.count];
            break;
        }
    return result->value;
}

// If what a star spreads is unknown, the count is -1 and that unknown is the only item.
static Arguments evaluate_arguments(Reader *r, const NodeList *nodes) {
    Object values = make_sequence(r, OBJECT_LIST, NULL, nodes->count);
    NameList names = {0};
    values.sequence->count = 0;
    for (int i = 0; i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        Object keywords = node->kind == NODE_DOUBLE_STAR ? make_sequence(r, OBJECT_DICT, NULL, 0) : UNBOUND;
        Object unknown =
            add_element(r, keywords.kind ? keywords : values, node->kind == NODE_KEYWORD ? node->value : node);
        if (unknown.kind)
            return (Arguments){.items = make_sequence(r, OBJECT_LIST, &unknown, 1).sequence->items, .count = -1};
        while (names.count < values.sequence->count)
            PUSH(r->job, names, node->kind == NODE_KEYWORD ? node->name : NULL);
        for (int k = 0; keywords.kind && k < keywords.sequence->count; k += 2) {
            PUSH(r->job, names, spell_str(r, keywords.sequence->items[k]));
            sequence_add(r, values, keywords.sequence->items[k + 1]);
        }
    }
    return (Arguments){values.sequence->items, names.items, names.count};
}

static Object evaluate_call(Reader *r, const Node *node) {
    Object callee = evaluate(r, node->subject);
    // The arguments of a host library's function may be anything, and cannot matter.
    Arguments arguments = is_unknown(callee) ? (Arguments){0} : evaluate_arguments(r, &node->items);
    move_to(r, node);
    return arguments.count < 0 ? call_object(r, arguments.items[0], (Arguments){0}) : call_object(r, callee, arguments);
}

static Object evaluate_operation(Reader *r, const Node *node) {
    Object first = evaluate(r, node->kind == NODE_UNARY ? node->value : node->subject);
    Object index = node->kind == NODE_SUBSCRIPT ? evaluate(r, node->value) : NONE;
    move_to(r, node);
    if (node->kind == NODE_UNARY)
        return apply_unary(r, node->op, first);
    return node->kind == NODE_SUBSCRIPT ? get_item(r, first, index) : get_attribute(r, first, node->name);
}

static Object evaluate_slice(Reader *r, const Node *node) {
    Object start = evaluate_or_none(r, node->left), stop = evaluate_or_none(r, node->right);
    return make_sequence(r, OBJECT_SLICE, (Object[]){start, stop, evaluate_or_none(r, node->body)}, 3);
}

static Object evaluate_walrus(Reader *r, const Node *node) {
    Object value = evaluate(r, node->value);
    value = in_jit(r) ? materialise(r, value, false) : value;
    assign(r, node->target, value);
    return value;
}

static Object evaluate_by_kind(Reader *r, const Node *node) {
    switch (node->kind) {
    case NODE_NAME: return read_name(r, node);
    case NODE_INTEGER: return make_integer(node->integer);
    case NODE_FLOAT: return make_float(node->real);
    case NODE_STRING: return make_string(node->name);
    case NODE_BOOL: return make_bool(node->integer);
    case NODE_NONE: return NONE;
    case NODE_FORMAT: return evaluate_format(r, node);
    case NODE_TUPLE:
    case NODE_LIST:
    case NODE_SET:
    case NODE_DICT: return evaluate_display(r, node);
    case NODE_COMPREHENSION: return evaluate_comprehension(r, node);
    case NODE_BINARY: return evaluate_binary(r, node);
    case NODE_LOGIC: return evaluate_logic(r, node);
    case NODE_COMPARE: return evaluate_comparison(r, node);
    case NODE_CONDITIONAL: return evaluate_conditional(r, node);
    case NODE_WALRUS: return evaluate_walrus(r, node);
    case NODE_LAMBDA: return define_function(r, node);
    case NODE_CALL: return evaluate_call(r, node);
    case NODE_UNARY:
    case NODE_ATTRIBUTE:
    case NODE_SUBSCRIPT: return evaluate_operation(r, node);
    case NODE_SLICE: return evaluate_slice(r, node);
    default: move_to(r, node); fail(r, "%s", node->kind == NODE_UNSUPPORTED ? node->name : "`*` cannot be used here");
    }
}

Object evaluate(Reader *r, const Node *node) {
    descend(r);
    Object value = evaluate_by_kind(r, node);
    ascend(r);
    return value;
}

typedef struct Evaluation {
    const Node *node;
    Object value;
} Evaluation;

static void run_evaluation(Reader *r, void *data) {
    Evaluation *evaluation = data;
    evaluation->value = evaluate(r, evaluation->node);
}

Object evaluate_gently(Reader *r, const Node *node) {
    Evaluation evaluation = {.node = node};
    const char *fault = attempt_unneeded(r, run_evaluation, &evaluation);
    return fault ? make_unknown(r, fault) : evaluation.value;
}
