// Tuples, lists, sets and dicts that are written out or made by a comprehension.
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

static bool in_jit(const Reader *r) {
    return r->now.frame->is_jit;
}

// The unknown that hides an iterable's items, or unbound.
static Object hidden_items(Reader *r, Object iterable) {
    bool may_hide = iterable.kind == OBJECT_RANGE || is_unknown(iterable);
    return may_hide ? find_within(r, iterable, OBJECT_UNKNOWN) : UNBOUND;
}

Object add_element(Reader *r, Object container, const Node *element) {
    bool is_plain = element->kind != NODE_PAIR && element->kind != NODE_STAR && element->kind != NODE_DOUBLE_STAR;
    if (is_plain) {
        sequence_add(r, container, evaluate(r, element));
        return UNBOUND;
    }
    Object first = evaluate(r, element->kind == NODE_PAIR ? element->left : element->value);
    Object unknown = element->kind == NODE_PAIR ? find_within(r, first, OBJECT_UNKNOWN) : hidden_items(r, first);
    if (unknown.kind)
        return join_unknowns(r, unknown, NONE);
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

// The rest of `node` is not evaluated.
static Object give_up(Reader *r, const Node *node, Object unknown) {
    if (!in_jit(r)) {
        forget_effects(r, node, unknown);
        note_hazard(r, unknown, NULL);
    }
    Unknown result = *join_unknowns(r, unknown, NONE).unknown;
    result.is_harmless = false;
    return wrap_unknown(r, result);
}

// The container is made last, so that it is newer than any doubt that its elements raise.
static Object finish(Reader *r, Object container) {
    container.sequence->origin = current_origin(r);
    return container;
}

// In a kernel a list is a tuple, as in Triton; see lists.c.
Object evaluate_display(Reader *r, const Node *node) {
    ObjectKind kind = node->kind == NODE_TUPLE || in_jit(r) ? OBJECT_TUPLE : OBJECT_LIST;
    Object container = node->kind == NODE_DICT ? make_sequence(r, OBJECT_DICT, NULL, 0)
                                               : make_sequence(r, kind, NULL, node->items.count);
    container.sequence->count = 0;
    container.sequence->is_kernel_list = node->kind == NODE_LIST && in_jit(r);
    for (int i = 0; i < node->items.count; i++) {
        Object unknown = add_element(r, container, node->items.items[i]);
        if (unknown.kind)
            return give_up(r, node, unknown);
    }
    if (node->kind != NODE_SET)
        return finish(r, container);
    return call_with(r, prelude_function(r, PRELUDE_HOST, "_builtins_", "set"), &container, 1);
}

Frame *make_comprehension_frame(Reader *r) {
    Frame *outer = r->now.frame, *frame = make_frame(r, outer->module, outer);
    frame->kind = FRAME_COMPREHENSION;
    frame->function = outer->function;
    frame->call = outer->call;
    frame->is_jit = outer->is_jit;
    frame->serves_kernel = outer->serves_kernel;
    return frame;
}

static Object run_clauses(Reader *r, const Node *node, int index, Object container, Object iterable);

// No handler can see the loop's variables, so a hazard in one trip does not put the next in doubt.
static Object run_loop(Reader *r, const Node *node, int index, Object container, Object iterable) {
    Object unknown = UNBOUND, iterator = make_iterator(r, iterable);
    for (Object item; !unknown.kind && (item = next_own_item(r, iterator, iterable)).kind;) {
        if (!in_jit(r))
            r->now.frame->origin = current_origin(r);
        assign(r, node->items.items[index]->target, item);
        unknown = run_clauses(r, node, index + 1, container, UNBOUND);
    }
    return unknown;
}

// `iterable` is the first clause's, which is evaluated outside the comprehension.
static Object run_clauses(Reader *r, const Node *node, int index, Object container, Object iterable) {
    if (index == node->items.count)
        return add_element(r, container, node->value);
    const Node *clause = node->items.items[index];
    bool is_loop = clause->kind == NODE_CLAUSE;
    Object value = !is_loop ? evaluate_condition(r, clause) : index ? evaluate(r, clause->value) : iterable;
    Object unknown = hidden_items(r, value);
    if (unknown.kind)
        return unknown;
    move_to(r, clause);
    descend(r);
    if (is_loop)
        unknown = run_loop(r, node, index, container, value);
    else if (truth_of(r, value))
        unknown = run_clauses(r, node, index + 1, container, UNBOUND);
    ascend(r);
    return unknown;
}

// Whether it is `[f(i) for i in range(n)]`, with an n that is unknown but positive, as the count of devices is.
static bool has_first_item(Reader *r, const Node *node, Object iterable) {
    if (iterable.kind != OBJECT_RANGE || node->items.count != 1 || node->value->kind == NODE_PAIR || node->integer)
        return false;
    const Object *range = iterable.sequence->items;
    return objects_identical(r, range[RANGE_START], make_integer(0)) &&
           objects_identical(r, range[RANGE_STEP], make_integer(1)) && is_unknown(range[RANGE_STOP]) &&
           range[RANGE_STOP].unknown->is_positive;
}

// One trip in doubt stands for all the later ones, since it spoils whatever it changes.
static Object list_with_first_item(Reader *r, const Node *node, Object count) {
    assign(r, node->items.items[0]->target, make_integer(0));
    Object first = evaluate(r, node->value);
    assign(r, node->items.items[0]->target, join_unknowns(r, count, NONE));
    Object others = evaluate_in_doubt(r, node->value, count);
    Unknown list = *join_unknowns(r, count, make_pair(r, OBJECT_TUPLE, first, others)).unknown;
    list.first = make_sequence(r, OBJECT_LIST, &first, 1);
    list.reach = make_pair(r, OBJECT_TUPLE, list.reach, list.first);
    return wrap_unknown(r, list);
}

Object evaluate_comprehension(Reader *r, const Node *node) {
    Object iterable = evaluate(r, node->items.items[0]->value);
    if (node->integer && !in_jit(r) && !hidden_items(r, iterable).kind)
        return make_generator(r, node, iterable);
    Frame *outer = r->now.frame;
    r->now.frame = make_comprehension_frame(r);
    if (has_first_item(r, node, iterable)) {
        Object list = list_with_first_item(r, node, iterable.sequence->items[RANGE_STOP]);
        r->now.frame = outer;
        return list;
    }
    ObjectKind kind = node->value->kind == NODE_PAIR ? OBJECT_DICT : in_jit(r) ? OBJECT_TUPLE : OBJECT_LIST;
    Object container = make_sequence(r, kind, NULL, 0);
    container.sequence->is_kernel_list = kind == OBJECT_TUPLE && !node->integer;
    Object unknown = run_clauses(r, node, 0, container, iterable);
    r->now.frame = outer;
    return unknown.kind ? give_up(r, node, unknown) : finish(r, container);
}
