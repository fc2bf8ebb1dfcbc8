// Frames and their variables: where names are bound, and how a region of control flow undoes its assignments.
#ifndef TILEC_COMPILER_FRONTEND_FRAMES_H
#define TILEC_COMPILER_FRONTEND_FRAMES_H

#include "compiler/frontend/reader.h"

typedef struct Variable {
    const char *name;
    Object value;
    int stamp, position;         // whether one pass over a list has met it, and where
    Frame *frame;                // null for a temporary of the current one
    int written, written_before; // the times of its last two assignments
    bool is_declared_constant;   // by `NAME: tl.constexpr` with no value, until its next assignment
    int meddled;                 // and of the last by another module
} Variable;

typedef struct Change {
    Variable *variable;
    Object value;
} Change;

typedef LIST(Change) ChangeList;

typedef enum FrameKind { FRAME_FUNCTION, FRAME_COMPREHENSION, FRAME_CLASS, FRAME_MODULE } FrameKind;

// One call, comprehension, class body or top level.
struct Frame {
    FrameKind kind;
    Origin origin;
    Module *module;
    const SourceFile *file; // the module's, unless the host gave the function's text
    Frame *outer;           // holds the names that this frame lacks
    const Node *definition; // of the function that it runs
    const Class *class;     // whose body it is
    const char *function;
    const char *entry; // in the prelude, the function that the user's code called
    const Place *call;
    bool is_jit;
    bool encloses_kernel; // so -D can replace its variables; see nested_kernels.c
    bool serves_kernel;   // it is no jit code, but was called from that, and may build IR
    LIST(Variable *) variables;
    Table index; // once there are many variables
    Place here;  // the current place outside jit code, where no operation keeps it
    // What the function gives, and whether it has left by `return`. During a trip they are the trip's; see trips.c.
    Variable result, has_left;
    // Run-time control flow in this frame. Within it, `trail` keeps the values that assignments replace.
    int regions, trips;
    ChangeList trail;
    Branch *branch;
    // In host code: a `return` that the host may take, and what it gives.
    const Doubt *early;
    Object early_result;
    Object spoilt; // what any name that it lacks may be, after a change that could not be followed
};

static inline bool builds_ir(const Frame *frame) {
    return frame->is_jit || frame->serves_kernel;
}

Origin current_origin(Reader *r);
Frame *make_frame(Reader *r, Module *module, Frame *outer);
Variable *find_variable(const Frame *frame, const char *name);
void add_variable(Reader *r, Frame *frame, Variable *variable);
Variable *make_variable(Reader *r, Frame *frame, const char *name);
void set_variable(Reader *r, Variable *variable, Object value);
void bind_name(Reader *r, const char *name, Object value);

// Builds an `observe` of what a variable of the user's has just been given, if the options ask for those.
void observe_variable(Reader *r, const char *name, Object value);

// Where `:=` binds: outside the comprehensions around it.
Frame *binding_frame(Frame *frame);

// Has the frame share the variables that `global` and `nonlocal` name.
void declare_names(Reader *r, Frame *frame, const Suite *suite);

// The first gives unbound where the second fails.
Object look_up(Reader *r, const char *name);
Object read_name(Reader *r, const Node *node);

// Unbound, unless the module was changed in a way that could not be followed.
Object missing_global(Reader *r, const Frame *globals, const char *name);

// Calls `visit` for each name that a statement may bind.
typedef void NameVisitor(Reader *r, const char *name, void *data);
void visit_bound_names(Reader *r, const Node *node, NameVisitor *visit, void *data);

// Starts a region of run-time or undecided control flow. Ending it undoes its assignments, and gives the last of each.
int start_region(Reader *r);
ChangeList end_region(Reader *r, int mark);

// A variable that either side of a fork changed, with its value on each. A side that left it alone has its present one.
typedef struct ChangePair {
    Variable *variable;
    Object sides[2];
    bool is_changed[2];
} ChangePair;

typedef struct ChangePairs {
    ChangePair *items;
    int count;
} ChangePairs;

ChangePairs pair_changes(Reader *r, const ChangeList *first, const ChangeList *second);

#endif
