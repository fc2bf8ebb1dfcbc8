// Iterators, which are lazy and are used up as in Python. Each is a record whose first field says how it steps. The
// prelude builds `map`, `filter` and the rest from generators, `zip` and `count`.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"

typedef enum Stepping { OVER_ITEMS, OVER_KEYS, COUNTING, ZIPPING, GENERATING, ENDED } Stepping;

// The fields, by stepping.
enum { STEPPING, SOURCE, POSITION, SIZE, FIELD_COUNT }; // over items or keys; zipping has a tuple of sources
enum { NEXT = SOURCE, STEP = POSITION, IS_STRICT = POSITION };
enum { CODE = SOURCE, OPEN_LOOPS = POSITION }; // a function that holds the comprehension and its frame; their iterators

static Object iterator_of(Reader *r, Stepping stepping, Object source, Object position, int size) {
    Object fields[] = {make_integer(stepping), source, position, make_integer(size)};
    return make_record(r, "iterator", NULL, fields, FIELD_COUNT);
}

Object make_iterator(Reader *r, Object iterable) {
    if (is_record(iterable, "iterator"))
        return iterable;
    Object own = call_special(r, iterable, "__iter__", NULL, 0);
    if (is_unknown(own))
        fail_for_unknown(r, own);
    if (own.kind && !is_record(own, "iterator"))
        fail(r, "`__iter__` must give one of Python's own iterators, not %s", describe(r, own));
    if (own.kind)
        return own;
    if (iterable.kind == OBJECT_DICT && !iterable.host)
        return iterator_of(r, OVER_KEYS, iterable, make_integer(0), iterable.sequence->count);
    if (!is_list(iterable))
        iterable = (Object){.kind = OBJECT_TUPLE, .sequence = (Sequence *)items_of(r, iterable)};
    return iterator_of(r, OVER_ITEMS, iterable, make_integer(0), 0);
}

Object make_generator(Reader *r, const Node *comprehension, Object first_iterable) {
    Object first = make_iterator(r, first_iterable);
    Routine *code = NEW(r->job, Routine);
    Node *lambda = NEW(r->job, Node);
    *lambda = (Node){.kind = NODE_LAMBDA, .name = "generator", .body = (Node *)comprehension};
    *code = (Routine){.node = lambda, .scope = make_comprehension_frame(r)};
    Object loops = make_sequence(r, OBJECT_LIST, NULL, comprehension->items.count);
    loops.sequence->items[0] = first;
    return iterator_of(r, GENERATING, (Object){.kind = OBJECT_FUNCTION, .routine = code}, loops, 0);
}

static Object step_over(Reader *r, Object *fields) {
    Object source = unless_spoilt(r, fields[SOURCE]);
    if (is_unknown(source))
        fail_for_unknown(r, source);
    bool is_dict = fields[STEPPING].integer == OVER_KEYS;
    if (is_dict && source.sequence->count != fields[SIZE].integer)
        raise_exception(r, "RuntimeError", "the dict changed its size during iteration");
    int position = (int)fields[POSITION].integer;
    fields[POSITION].integer += is_dict ? 2 : 1;
    return position < source.sequence->count ? source.sequence->items[position] : UNBOUND;
}

// The first source ends it, or a later one does after the earlier ones have given their items.
static Object step_zip(Reader *r, const Object *fields) {
    const Sequence *sources = fields[SOURCE].sequence;
    Object row = make_sequence(r, OBJECT_TUPLE, NULL, sources->count);
    for (int i = 0; i < sources->count; i++) {
        if ((row.sequence->items[i] = next_item(r, sources->items[i])).kind)
            continue;
        bool is_uneven = i > 0;
        for (int k = 1; fields[IS_STRICT].integer && !is_uneven && k < sources->count; k++)
            is_uneven = next_item(r, sources->items[k]).kind;
        if (fields[IS_STRICT].integer && is_uneven)
            raise_exception(r, "ValueError", "the arguments of `zip` differ in length");
        return UNBOUND;
    }
    return sources->count ? row : UNBOUND;
}

// Goes forward through the clauses while they pass, and back to the innermost open loop when one does not.
static Object run_generator(Reader *r, const Node *node, Object *loops) {
    int index = node->items.count - 1;
    for (bool goes_forward = false; index >= 0; index += goes_forward ? 1 : -1) {
        spend_steps(r, 1);
        if (index == node->items.count)
            return evaluate(r, node->value);
        const Node *clause = node->items.items[index];
        if (clause->kind != NODE_CLAUSE) {
            goes_forward = goes_forward && truth_of(r, evaluate_condition(r, clause));
            continue;
        }
        if (goes_forward)
            loops[index] = make_iterator(r, evaluate(r, clause->value));
        Object item = loops[index].kind ? next_item(r, loops[index]) : UNBOUND;
        goes_forward = item.kind;
        if (item.kind)
            assign(r, clause->target, item);
    }
    return UNBOUND;
}

static Object step_generator(Reader *r, const Object *fields) {
    const Routine *code = fields[CODE].routine;
    Frame *outer = r->now.frame;
    const Place *place = r->now.place;
    r->now.frame = code->scope;
    Object item = run_generator(r, code->node->body, fields[OPEN_LOOPS].sequence->items);
    r->now.frame = outer;
    set_place(r, place);
    return item;
}

// An iterator that fails is over, as a generator is.
static Object step(Reader *r, Object iterator) {
    Object *fields = iterator.sequence->items, item = fields[NEXT];
    Stepping stepping = (Stepping)fields[STEPPING].integer;
    descend(r);
    switch (stepping) {
    case OVER_ITEMS:
    case OVER_KEYS: item = step_over(r, fields); break;
    case COUNTING: fields[NEXT] = apply_binary(r, OPERATOR_ADD, item, fields[STEP]); break;
    case ZIPPING: item = step_zip(r, fields); break;
    case GENERATING:
        fields[STEPPING].integer = ENDED;
        item = step_generator(r, fields);
        break;
    case ENDED: item = UNBOUND; break;
    }
    ascend(r);
    fields[STEPPING].integer = item.kind || stepping == ZIPPING ? stepping : ENDED;
    return item;
}

Object next_item(Reader *r, Object iterator) {
    if (may_change(r, iterator))
        return step(r, iterator);
    Object unknown = unless_spoilt(r, iterator);
    let_escape(r, iterator, unknown);
    fail_for_unknown(r, unknown);
}

Object next_own_item(Reader *r, Object iterator, Object iterable) {
    return iterable.kind == OBJECT_RECORD ? next_item(r, iterator) : step(r, iterator);
}

static Object iterate(Reader *r, const Call *call) {
    Object iterable = argument(call, "iterable");
    return is_unknown(iterable) ? join_unknowns(r, iterable, NONE) : make_iterator(r, iterable);
}

static Object next(Reader *r, const Call *call) {
    Object iterator = argument(call, "iterator"), defaults = argument(call, "default");
    if (is_unknown(iterator))
        return call_unknown(r, iterator, (Arguments){0});
    if (!is_record(iterator, "iterator"))
        fail_argument(r, "iterator", "an iterator", iterator);
    Object item = next_item(r, iterator);
    if (!item.kind && !defaults.sequence->count)
        raise_exception(r, "StopIteration", "the iterator has no more items");
    return item.kind ? item : defaults.sequence->items[0];
}

static Object zip(Reader *r, const Call *call) {
    Object sources = copy_sequence(r, argument(call, "iterables"));
    for (int i = 0; i < sources.sequence->count; i++)
        sources.sequence->items[i] = make_iterator(r, sources.sequence->items[i]);
    return iterator_of(r, ZIPPING, sources, make_bool(truth_of(r, argument(call, "strict"))), 0);
}

static Object count(Reader *r, const Call *call) {
    Object start = argument(call, "start"), step = argument(call, "step");
    return iterator_of(r, COUNTING, is_none(start) ? make_integer(0) : start, is_none(step) ? make_integer(1) : step,
                       0);
}

const Builtin ITERATOR_BUILTINS[] = {
    {"", "iter", "iterable", iterate, TAKES_UNKNOWN, 0},
    {"", "next", "iterator *default", next, TAKES_UNKNOWN, 0},
    {"", "zip", "*iterables strict=", zip, TAKES_UNKNOWN, 0},
    {"", "count", "start= step=", count, 0, 0},
    {0},
};
