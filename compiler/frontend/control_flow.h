// Branches and loops whose conditions are known only when the kernel runs.
#ifndef TILEC_COMPILER_FRONTEND_CONTROL_FLOW_H
#define TILEC_COMPILER_FRONTEND_CONTROL_FLOW_H

#include "compiler/frontend/interpreter.h"

static inline bool is_surely(Object flag, bool value) {
    return flag.kind == OBJECT_BOOL && flag.integer == value;
}

// branches.c

// Opens a run-time `if` and its first arm; moves to the second; ends it, merging the variables that the arms set.
Branch *branch_open(Reader *r, Value *condition);
void branch_switch(Reader *r, Branch *branch);
void branch_close(Reader *r, Branch *branch);
Flow execute_branches(Reader *r, const Node *node, Value *condition);

// Ends the branches that early returns left open above `branch`.
void close_guards(Reader *r, const Branch *branch);

// The time at which the innermost open branch began, or 0.
int branch_since(const Reader *r);

// In a function of single elements: for which of them the code at this point runs. True elsewhere.
Object selected_elements(Reader *r);

// assertions.c

typedef struct Assertion {
    const char *message;
    const Place *place;
} Assertion;

// The function of a reduction or scan, while it is built.
struct Combiner {
    Block *block;
    LIST(Assertion) assertions;
    Value *failure; // which of them failed in this call, from 1; null if there are none
};

void build_assertion(Reader *r, Value *holds, const char *message);
void assert_after_combining(Reader *r, const Combiner *combiner, Value *failures);

// `tensor_binary`, which under `debug` asserts that an integer result did not wrap.
Object checked_binary(Reader *r, Operator op, Object left, Object right);

// trips.c

// How one trip of a loop ended. Each flag is a bool, or an i1 tensor where it is known only when the kernel runs.
typedef struct Trip {
    Object stops;   // by `break` or `return`
    Object returns; // by `return`
    Object result;  // what it returns; unbound if it cannot
} Trip;

#define WHOLE_TRIP ((Trip){make_bool(false), make_bool(false), UNBOUND})

// As a frame's `result`, a trip is a record of the kind "trip": those three, and then the frame's variables.
enum { TRIP_STOPS, TRIP_RETURNS, TRIP_RESULT, TRIP_FIRST_VARIABLE };

Flow leave_trip(Reader *r, Trip trip);
Flow leave_function(Reader *r, Object result);
Trip run_trip(Reader *r, const Node *body);
Flow execute_unrolled_trips(Reader *r, const Node *loop, Object iterable);

// What follows a loop's last trip: its `return`, or its `else`.
Flow finish_loop(Reader *r, const Node *loop, Trip last);

// loop_exits.c: each changes a loop whose body is complete.

// Adds a carried value, and gives what it is after the loop. A null `initial` is zero.
Value *carry_out(Reader *r, Op *loop, Value *initial, Value *next);

// The same for every tensor within an object.
Object carry_object_out(Reader *r, Op *loop, Object object);

// Makes the loop end after a trip in which `stops` holds.
void add_early_stop(Reader *r, Op *loop, Value *stops);

// lists.c

// Marks a tuple that a kernel made as a list.
Object as_kernel_list(Object tuple);
bool changes_a_list(const char *method);

// Whether this variable is the only way to reach its list.
bool is_only_holder(Reader *r, const Variable *variable);

// The list to change in this one's place, which is a copy under a run-time condition.
Object list_to_change(Reader *r, Object list);

// loops.c

Flow execute_run_time_for(Reader *r, const Node *node, const Object *range);
Flow execute_run_time_while(Reader *r, const Node *node);

// The last value of the counter that an expired value stands for.
Object counter_after_loop(Reader *r, Object expired);
void replace_invariants(Reader *r);

#endif
