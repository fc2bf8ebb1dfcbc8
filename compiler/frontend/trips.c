// `break`, `continue` and `return` in a kernel's loops.
//
// A *trip* is one run of a loop's body. A body that has these statements is run as if it were a function that returns
// the state in which its trip ended: every variable, and whether the loop stops. So the guards of branches.c, which
// give a function its early returns, serve here too:
//
//     for i in range(n):                def trip():
//         if x[i] < 0: continue             if x[i] < 0: return total, False
//         if x[i] > 9: break                if x[i] > 9: return total, True
//         total += x[i]                     return total + x[i], False
//
// If the flag turns out to be a constant, the loop is as it would be without those statements. Otherwise a run-time
// loop tests it (loop_exits.c), and each later trip of an unrolled loop is skipped where it holds.
#include "compiler/frontend/control_flow.h"

// Two lists of the same items are told apart, since one may change.
static bool is_unchanged(Reader *r, Object before, Object after) {
    if (has_sequence(before) && has_sequence(after))
        return before.sequence == after.sequence;
    return objects_identical(r, before, after) && before.is_fixed == after.is_fixed;
}

static Flow leave_with(Reader *r, Object result) {
    Frame *frame = r->now.frame;
    set_variable(r, &frame->result, result);
    set_variable(r, &frame->has_left, make_bool(true));
    return FLOW_RETURN;
}

Flow leave_trip(Reader *r, Trip trip) {
    const Frame *frame = r->now.frame;
    if (!frame->trips)
        fail(r, "`%s` is outside a loop", trip.stops.integer ? "break" : "continue");
    Object state = make_record(r, "trip", NULL, NULL, TRIP_FIRST_VARIABLE + frame->variables.count);
    Object *items = state.sequence->items;
    items[TRIP_STOPS] = trip.stops;
    items[TRIP_RETURNS] = trip.returns;
    items[TRIP_RESULT] = trip.result;
    for (int i = 0; i < frame->variables.count; i++)
        items[TRIP_FIRST_VARIABLE + i] = frame->variables.items[i]->value;
    return leave_with(r, state);
}

Flow leave_function(Reader *r, Object result) {
    if (!r->now.frame->trips)
        return leave_with(r, result);
    return leave_trip(r, (Trip){.stops = make_bool(true), .returns = make_bool(true), .result = result});
}

typedef struct Start {
    const Branch *branch;
    int mark;
} Start;

static Start start_trip(Reader *r) {
    Frame *frame = r->now.frame;
    Start start = {frame->branch, start_region(r)};
    frame->trips++;
    set_variable(r, &frame->result, UNBOUND);
    return start;
}

// Runs the body, and gives the variables the values with which it ended.
static Trip complete_trip(Reader *r, Start start, const Node *body) {
    Frame *frame = r->now.frame;
    if (execute_statement(r, body) == FLOW_NEXT)
        leave_trip(r, WHOLE_TRIP);
    close_guards(r, start.branch);
    const Sequence *state = frame->result.value.sequence;
    frame->trips--;
    end_region(r, start.mark);
    for (int i = TRIP_FIRST_VARIABLE; i < state->count; i++) {
        Variable *variable = frame->variables.items[i - TRIP_FIRST_VARIABLE];
        if (!is_unchanged(r, variable->value, state->items[i]))
            set_variable(r, variable, state->items[i]);
    }
    return (Trip){state->items[TRIP_STOPS], state->items[TRIP_RETURNS], state->items[TRIP_RESULT]};
}

Trip run_trip(Reader *r, const Node *body) {
    return complete_trip(r, start_trip(r), body);
}

Flow execute_unrolled_trips(Reader *r, const Node *loop, Object iterable) {
    Object iterator = make_iterator(r, iterable);
    Trip trip = WHOLE_TRIP;
    for (Object item; !is_surely(trip.stops, true) && (item = next_own_item(r, iterator, iterable)).kind;) {
        move_to(r, loop);
        Start start = start_trip(r);
        if (is_tensor(trip.stops)) {
            Branch *guard = branch_open(r, trip.stops.tensor);
            trip.stops = make_bool(true);
            leave_trip(r, trip);
            branch_switch(r, guard);
        }
        assign(r, loop->target, item);
        trip = complete_trip(r, start, loop->body);
    }
    return finish_loop(r, loop, trip);
}

Flow finish_loop(Reader *r, const Node *loop, Trip last) {
    if (is_surely(last.returns, true))
        return leave_function(r, last.result);
    if (is_tensor(last.returns)) {
        Branch *guard = branch_open(r, last.returns.tensor);
        leave_function(r, last.result);
        branch_switch(r, guard);
    }
    if (!loop->otherwise || is_surely(last.stops, true))
        return FLOW_NEXT;
    if (!is_tensor(last.stops))
        return execute_statement(r, loop->otherwise);
    return execute_branches(r, &(Node){.otherwise = loop->otherwise}, last.stops.tensor);
}
