// Evaluates expressions. With execute.c, which runs statements, this is the heart of the front end.
//
// The front end is one interpreter of Python, and it has no separate step that generates code. It walks the syntax tree
// and computes an Object for each expression. An object is one of three sorts:
//
//   - A constant, such as a number, a tuple or a function. Operators on constants follow Python (operators.c).
//   - A tensor, which stands for a value that exists only when the kernel runs. It holds an IR value, so an operator on
//     a tensor appends an operation to the function that is being built (tensors.c).
//   - An unknown, which only running the host program would tell, such as `torch.cuda.current_device()`. What is
//     computed from it is unknown too, and that is an error only where it would decide generated code (unknown.c).
//
// So running a kernel builds its IR, and whatever is constant leaves no trace there. With BLOCK = 128 and BIAS = None:
//
//     at = tl.arange(0, BLOCK // 2)     `BLOCK // 2` is the constant 64; the builtin appends   %1 = arange
//     if BIAS is not None:              the constant False, so the body is never looked at
//         at += BIAS
//     tl.store(out + at, scaled(at))    `out` is a tensor, so `+` appends                      %2 = addptr %out, %1
//                                       `scaled` is run here like any call, which inlines it
//
// A condition decides in the same three ways. A constant picks one side. A tensor has both sides run, each into one arm
// of an `if` operation (branches.c, loops.c). An unknown has both sides followed and their effects merged
// (modules/undecided.c), or in a kernel, has the kernel built once for each side to see that they agree (forks.c).
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

static bool in_jit(const Reader *r) {
    return r->now.frame->is_jit;
}

static Object evaluate_or_none(Reader *r, const Node *node) {
    return node ? evaluate(r, node) : NONE;
}

// A kernel only prints such a string.
static void check_text(Reader *r, const Node *node) {
    if (!node->integer || in_jit(r))
        return;
    move_to(r, node);
    fail(r, "bytes and `\\N{...}` are not supported");
}

static Object evaluate_format(Reader *r, const Node *node) {
    check_text(r, node);
    Text text = {.job = r->job};
    Object hidden = UNBOUND;
    for (int i = 0; i < node->items.count; i++) {
        const Node *piece = node->items.items[i];
        if (piece->kind == NODE_STRING) {
            text_add(&text, piece->name);
            continue;
        }
        Object value = constant_of(evaluate(r, piece->value));
        Object format = piece->body ? evaluate(r, piece->body) : make_string("");
        Object unknown = is_unknown(format) ? format : find_within(r, value, OBJECT_UNKNOWN);
        if (unknown.kind) {
            hidden = join_unknowns(r, unknown, hidden);
            continue;
        }
        move_to(r, piece);
        if (is_tensor(value) && !r->now.frame->file->is_prelude)
            fail(r,
                 "an f-string takes only compile-time values, not %s; to print one, write "
                 "`tl.device_print(\"label\", value)`",
                 describe(r, value));
        if (piece->integer)
            value = make_string(python_text(r, value, piece->integer != 's'));
        if (piece->integer == 'a')
            fail(r, "`!a` is not supported");
        const char *spelling = spell_formatted(r, value, format.string);
        spend_bytes(r, 2 * strlen(spelling));
        text_add(&text, spelling);
    }
    return hidden.kind ? result_of_unknown(r, hidden, &hidden, 1) : make_text(r, text_string(&text), text.length);
}

static Object with_operands(Reader *r, Object result, const Object *operands, int count) {
    return is_unknown(result) && !in_jit(r) ? result_of_unknown(r, result, operands, count) : result;
}

static Object as_unknown_bool(Reader *r, Object unknown) {
    Unknown result = *unknown.unknown;
    result.is_bool = true;
    result.reach = UNBOUND;
    return wrap_unknown(r, result);
}

Object operate(Reader *r, Operator op, Object left, Object right) {
    Object result = apply_binary(r, op, left, right);
    if (!is_unknown(result)) {
        result.is_wrapped = op < OPERATOR_IS && (left.is_wrapped || right.is_wrapped) && r->now.running;
        return result;
    }
    if (op != OPERATOR_IS && op != OPERATOR_IS_NOT)
        result = with_operands(r, result, (Object[]){left, right}, 2);
    return op >= OPERATOR_EQ ? as_unknown_bool(r, result) : result;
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
        value = operate(r, chain[i]->op, value, right);
    }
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
    const char *fault = attempt(r, run_evaluation, &evaluation);
    if (!fault)
        return evaluation.value;
    Object unknown = unknown_from_fault(r, fault);
    note_hazard(r, unknown, NULL);
    if (!in_jit(r))
        forget_effects(r, node, unknown);
    return unknown;
}

Object evaluate_in_doubt(Reader *r, const Node *node, Object condition) {
    if (!condition.kind || in_jit(r))
        return evaluate(r, node);
    const Doubt *outer = r->now.doubt;
    r->now.doubt = make_doubt(r, condition, NULL);
    Object value = evaluate_gently(r, node);
    r->now.doubt = outer;
    return value;
}

// `and` and `or` so far. A constant may end the chain; run-time operands are all evaluated, as in Triton.
typedef struct Logic {
    Operator op;
    Object result;
    Object unknown; // of the operands that may have ended it
    bool are_bools, is_settled;
} Logic;

// Whether the operand settles the result.
static bool logic_add(Reader *r, Logic *logic, Object operand) {
    bool settling = logic->op == OPERATOR_OR;
    if (is_unknown(operand)) {
        Object truth = operand.unknown->truth;
        logic->are_bools = (logic->are_bools || !logic->unknown.kind) && operand.unknown->is_bool;
        if (!truth.kind || truth.integer == settling)
            logic->unknown = join_unknowns(r, operand, logic->unknown);
        logic->result = is_tensor(logic->result) ? logic->result : operand;
        return logic->is_settled = truth.kind && truth.integer == settling;
    }
    if (is_tensor(operand)) {
        logic->result = is_tensor(logic->result) ? tensor_binary(r, logic->op, logic->result, operand) : operand;
        return false;
    }
    logic->is_settled = truth_of(r, operand) == settling;
    if (logic->is_settled || !is_tensor(logic->result))
        logic->result = operand;
    return logic->is_settled;
}

// `unknown and False` is false whichever side it comes from, but is False only if the unknown is a bool.
static Object logic_result(Reader *r, const Logic *logic) {
    if (!logic->unknown.kind)
        return logic->result;
    bool is_bool = logic->result.kind == OBJECT_BOOL || (is_unknown(logic->result) && logic->result.unknown->is_bool);
    if (logic->is_settled && logic->result.kind == OBJECT_BOOL && (logic->are_bools || in_jit(r)))
        return logic->result;
    Unknown result = *join_unknowns(r, logic->unknown, logic->result).unknown;
    result.is_bool = is_bool && logic->are_bools;
    result.truth = logic->is_settled ? make_bool(logic->op == OPERATOR_OR) : UNBOUND;
    return wrap_unknown(r, result);
}

static Object evaluate_logic(Reader *r, const Node *node) {
    Logic logic = {.op = node->op};
    for (int i = 0; i < node->items.count; i++) {
        Object operand = evaluate_in_doubt(r, node->items.items[i], logic.unknown);
        move_to(r, node);
        if (logic_add(r, &logic, operand))
            break;
    }
    return logic_result(r, &logic);
}

static Object evaluate_comparison(Reader *r, const Node *node) {
    Logic logic = {.op = OPERATOR_AND};
    Object left = evaluate(r, node->left);
    for (int i = 0; i < node->items.count; i++) {
        const Node *link = node->items.items[i];
        Object right = evaluate_in_doubt(r, link->value, logic.unknown);
        move_to(r, link);
        if (logic_add(r, &logic, operate(r, link->op, left, right)))
            break;
        left = right;
    }
    return logic_result(r, &logic);
}

static Object as_condition(Reader *r, Object value) {
    if (is_unknown(value) && value.unknown->truth.kind)
        return value.unknown->truth;
    if (is_unknown(value))
        return in_jit(r) ? make_bool(take_branch(r, value)) : join_unknowns(r, value, NONE);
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
    if (is_unknown(condition)) {
        Object first = evaluate_in_doubt(r, node->body, condition);
        Object second = evaluate_in_doubt(r, node->otherwise, condition);
        return merge_values(r, make_doubt(r, condition, NULL)->cause, NULL, first, second);
    }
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
    Arguments arguments = is_unknown(callee) && in_jit(r) ? (Arguments){0} : evaluate_arguments(r, &node->items);
    move_to(r, node);
    if (arguments.count >= 0)
        return call_object(r, callee, arguments);
    if (!in_jit(r))
        forget_effects(r, node, arguments.items[0]);
    return call_object(r, arguments.items[0], (Arguments){0});
}

static Object evaluate_operation(Reader *r, const Node *node) {
    Object first = evaluate(r, node->kind == NODE_UNARY ? node->value : node->subject);
    Object index = node->kind == NODE_SUBSCRIPT ? evaluate(r, node->value) : NONE;
    move_to(r, node);
    if (node->op == OPERATOR_NOT && is_unknown(first) && first.unknown->truth.kind)
        return make_bool(!first.unknown->truth.integer);
    Object result = node->kind == NODE_UNARY       ? apply_unary(r, node->op, first)
                    : node->kind == NODE_SUBSCRIPT ? get_item(r, first, index)
                                                   : get_attribute(r, first, node->name);
    result.is_wrapped |= node->kind == NODE_UNARY && node->op != OPERATOR_NOT && first.is_wrapped;
    if (node->kind == NODE_UNARY && node->op == OPERATOR_NOT && is_unknown(result))
        return as_unknown_bool(r, result);
    // A name that a library has, and that is not followed here, may be one that it lacks.
    bool is_from_library = first.kind == OBJECT_MODULE && first.module->library && is_unknown(result);
    if (is_from_library && !result.unknown->is_present)
        note_hazard(r, result, exception_class(r, "AttributeError"));
    return with_operands(r, result, (Object[]){first, index}, 2);
}

static Object evaluate_slice(Reader *r, const Node *node) {
    Object start = evaluate_or_none(r, node->left), stop = evaluate_or_none(r, node->right);
    return make_sequence(r, OBJECT_SLICE, (Object[]){start, stop, evaluate_or_none(r, node->body)}, 3);
}

static Object evaluate_ellipsis(Reader *r, const Node *node) {
    move_to(r, node);
    if (!in_jit(r))
        fail(r, "`...` is supported only as an index of a tile");
    return make_record(r, "ellipsis", NULL, NULL, 0);
}

static Object evaluate_walrus(Reader *r, const Node *node) {
    Object value = evaluate(r, node->value);
    if (in_jit(r)) {
        assign_in_kernel(r, node->target, value);
        return look_up(r, node->target->name);
    }
    set_variable(r, make_variable(r, binding_frame(r->now.frame), node->target->name), value);
    return value;
}

static Object evaluate_by_kind(Reader *r, const Node *node) {
    switch (node->kind) {
    case NODE_NAME: return read_name(r, node);
    case NODE_INTEGER: return make_integer(node->integer);
    case NODE_FLOAT: return make_float(node->real);
    case NODE_STRING: check_text(r, node); return make_string(node->name);
    case NODE_BOOL: return make_bool(node->integer);
    case NODE_NONE: return NONE;
    case NODE_ELLIPSIS: return evaluate_ellipsis(r, node);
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
    if (has_sequence(value) && (value.sequence->spoilt || r->now.as_of))
        value = unless_spoilt(r, value);
    if (!in_jit(r))
        return value;
    if (is_unknown(value) && value.unknown->sides) {
        move_to(r, node);
        value = take_side(r, value);
    }
    value.is_wrapped = false;
    return value;
}
