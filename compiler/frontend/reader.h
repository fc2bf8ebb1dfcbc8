// The front end is one interpreter of Python. In a jit function its run-time values are IR values, so running a kernel
// builds its IR; elsewhere all is constant or unknown. This header joins its parts.
#ifndef TILEC_COMPILER_FRONTEND_READER_H
#define TILEC_COMPILER_FRONTEND_READER_H

#include "compiler/frontend/object.h"
#include "compiler/ir/builder.h"
#include "support/suggestion.h"

enum {
    MAX_STEPS = 5000000,
    MAX_CONSTANT_BYTES = 128 << 20,
    MAX_INLINED_CALLS = 50000,
    MAX_OPERATIONS = 250000,
    MAX_DEPTH = 4000, // of all kinds of nesting together, which bounds the C stack
    END_OF_MODULE = INT32_MAX,
};

typedef struct Variable {
    const char *name;
    Object value;
    int stamp, position; // whether one pass over a list has met it, and where
} Variable;

typedef struct Change {
    Variable *variable;
    Object value;
} Change;

typedef LIST(Change) ChangeList;
typedef struct Branch Branch;

// One call, comprehension, class body or top-level statement.
struct Frame {
    Module *module;
    const SourceFile *file; // the module's, unless the host gave the function's text
    Frame *outer;           // holds the names that this frame lacks
    const char *function;
    const char *entry; // in the prelude, the function that the user's code called
    const Place *call;
    bool is_jit;
    LIST(Variable *) variables;
    Table index; // once there are many variables
    Place here;  // the current place outside jit code, where no operation keeps it
    Variable result, has_returned;
    // Run-time control flow in this frame. Within it, `trail` keeps the values that assignments replace.
    int regions, loops;
    ChangeList trail;
    Branch *branch;
};

typedef struct Library Library;
typedef struct TopLevel TopLevel;

struct Module {
    const char *name;
    const char *package;    // what relative imports start from
    SourceFile saved;       // an imported file's path and bytes, until they are needed
    const SourceFile *file; // once decoded
    const Library *library; // if it is built in
    TopLevel *top_level;    // once parsed
    Table values;           // of the names looked up so far, as they stand at the module's end
    int position;           // of the top-level statement being evaluated
};

// What an error unwinds.
typedef struct Context {
    Frame *frame;
    const Place *place;
    const Builtin *builtin;
    int depth, calls, imports, top_levels; // how deeply each is nested
} Context;

struct Reader {
    Job *job;
    ReaderOptions options;
    Context now;
    Module *main, *language, *python;
    Table modules, defines, prelude, kernels;
    LIST(Object) host_keys; // the host's objects that have been keys of dicts, no two of them equal
    NameList roots;         // the folders in which modules are looked for
    int steps, stamp, limits_forgiven;
    size_t bytes;
    bool is_past_limit;
    const char *exception; // the last message that stands for an exception in Python
    // While a kernel is specialised.
    Builder builder;
    int regions, inlined_calls;
    bool is_elementwise; // in a function of single elements, where branches become selections
    bool is_debug;       // assertions are checked
    ValueList replaced;  // pairs of a loop's argument that never changes, and its value
};

// Arguments of a call; `names` is null, or has null for each positional one.
typedef struct Arguments {
    const Object *items;
    const char *const *names;
    int count;
} Arguments;

enum {
    BUILDS_IR = 1,     // may only be called in a kernel
    TAKES_UNKNOWN = 2, // otherwise an unknown argument makes the result unknown, or is an error in a kernel
};

// `signature` names the parameters as in "pointer mask= *rest **keywords"; an absent `mask=` is None. `call` gets one
// object for each. Tables end with a null name.
struct Builtin {
    const char *module, *name, *signature; // `module` as users spell it; empty for Python's own
    Object (*call)(Reader *r, const Object *arguments);
    int flags, variant;
};

extern const Builtin PYTHON_BUILTINS[], HOST_BUILTINS[], NATIVE_BUILTINS[], TYPE_BUILTINS[], CONTROL_BUILTINS[],
    SHAPE_BUILTINS[], MEMORY_BUILTINS[], MATH_BUILTINS[], COMBINE_BUILTINS[];

// frames.c

_Noreturn void fail(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void fail_in_python(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void fail_past_limit(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3);
void give_note(Reader *r, const Place *place, const char *message);
void move_to(Reader *r, const Node *node);
void set_place(Reader *r, const Place *place);
void spend_steps(Reader *r, int steps);
void spend_bytes(Reader *r, size_t bytes);

// Around every recursion. The second spends no step, for work that the source's size bounds.
void descend(Reader *r);
void descend_freely(Reader *r);
void ascend(Reader *r);

// Runs `body`, and gives the message of a fault in the user's code, or null. Limits and other failures pass through.
const char *attempt(Reader *r, void (*body)(Reader *r, void *data), void *data);

// For what may prove unneeded, such as a default: a few times, even passing a limit is only a fault.
const char *attempt_unneeded(Reader *r, void (*body)(Reader *r, void *data), void *data);

Frame *make_frame(Reader *r, Module *module, Frame *outer);
Variable *find_variable(const Frame *frame, const char *name);
Variable *make_variable(Reader *r, Frame *frame, const char *name);
void set_variable(Reader *r, Variable *variable, Object value);
void bind_name(Reader *r, const char *name, Object value);

// The first gives unbound where the second fails.
Object look_up(Reader *r, const char *name);
Object read_name(Reader *r, const Node *node);

// Calls `visit` for each name that a statement may bind, or whose list or dict it may change.
typedef void NameVisitor(Reader *r, const char *name, bool is_mutated, void *data);
void visit_bound_names(Reader *r, const Node *node, NameVisitor *visit, void *data);
bool is_mutating_call(const Node *node);

// Starts a region of run-time control flow. Ending it undoes its assignments, and gives the last of each.
int start_region(Reader *r);
ChangeList end_region(Reader *r, int mark);

// evaluate.c

Object evaluate(Reader *r, const Node *node);

// As `evaluate`, but a fault makes the value unknown.
Object evaluate_gently(Reader *r, const Node *node);

// A bool, an i1 tensor of one element, or outside jit code an unknown.
Object evaluate_condition(Reader *r, const Node *node);

// operators.c

Object apply_unary(Reader *r, Operator op, Object operand);
Object apply_binary(Reader *r, Operator op, Object left, Object right);

// attributes.c

// Unbound if there is none.
Object find_attribute(Reader *r, Object object, const char *name);
Object get_attribute(Reader *r, Object object, const char *name);
const char *advise_on_attribute(Reader *r, Object object, const char *name);
Object shape_object(Reader *r, const Shape *shape);
Object get_item(Reader *r, Object object, Object index);
void set_item(Reader *r, Object object, Object index, Object value);

// execute.c

typedef enum Flow { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

Flow execute_statement(Reader *r, const Node *statement);
void assign(Reader *r, const Node *target, Object value);
void bind_to_unknown(Reader *r, const Node *statement, Object unknown);

// definitions.c

const Node *body_of(Reader *r, const Node *definition);
bool is_builtin_named(Object object, const char *name);

// Whether this is what a call of triton.jit, autotune, heuristics or tilec.launch gives.
bool is_decorator(Object object);
Object apply_decorator(Reader *r, Object decorator, Object function);

// `self` is unbound for the class's own attribute.
Object class_member(Reader *r, const Class *class, Object self, const char *name);
Object define_function(Reader *r, const Node *node);
Object define_class(Reader *r, const Node *node);
Object construct(Reader *r, const Class *class, Arguments arguments);

// calls.c

Object call_object(Reader *r, Object callee, Arguments arguments);
Object call_with(Reader *r, Object callee, const Object *items, int count);

// Runs a function whose parameters have been given one object each.
Object run_routine(Reader *r, const Routine *routine, const Object *values);

// One object a parameter; unbound where none was given.
typedef struct Signature {
    const char *function;
    const char *const *names;
    int count, positional, rest, keywords; // the last two are positions, or -1
} Signature;

Object *match_arguments(Reader *r, const Signature *signature, Arguments arguments);

// branches.c

// Opens a run-time `if` and its first arm; moves to the second; ends it, merging the variables that the arms set.
Branch *branch_open(Reader *r, Value *condition);
void branch_switch(Reader *r, Branch *branch);
void branch_close(Reader *r, Branch *branch);
Flow execute_branches(Reader *r, const Node *node, Value *condition);

// Ends the branches that early returns left open above `branch`.
void close_guards(Reader *r, const Branch *branch);

// loops.c

void build_for(Reader *r, const Node *node, const Object *range);
void build_while(Reader *r, const Node *node);
void replace_invariants(Reader *r);

// modules.c

void open_main_module(Reader *r);
Module *make_module(Reader *r, const char *name, const SourceFile *file, bool is_package);

// The module of this name, which need not have a file.
Module *host_module(Reader *r, const char *name);

// A module, or an unknown one if it is not found.
Object import_module(Reader *r, const char *name);

// What an alias of an import statement binds: unbound if a module that was found lacks the name.
Object import_alias(Reader *r, const Module *importer, const Node *statement, const Node *alias);
Object import_source(Reader *r, const Module *importer, const Node *statement);
const char *alias_name(Reader *r, const Node *alias);
bool import_resolves(Object imported);

// These give unbound for a name that is not there. An attribute may also be a submodule.
Object module_global(Reader *r, Module *module, const char *name, int position);
Object module_attribute(Reader *r, Module *module, const char *name);
Object unread_attribute(Reader *r, Object unread, const char *name);

// side_effects.c

// What the statements of a top level have shown so far.
typedef struct SideEffects {
    Table callees, sharers;
} SideEffects;

// `definition` is null for an imported name.
void note_callee(Reader *r, SideEffects *known, const char *name, const Node *definition);

// Calls `visit` for each global that a statement or condition may change, and that `visit_bound_names` misses.
void visit_side_effects(Reader *r, SideEffects *known, const Node *statement, NameVisitor *visit, void *data);

// top_level.c

Object top_level_value(Reader *r, Module *module, const char *name, int position);

// The names that the top level binds, in order; `of_kernels` keeps those that may be jit functions.
NameList top_level_names(Reader *r, Module *module, bool of_kernels);

// library.c

const Library *find_library(const char *name);
Object library_attribute(Reader *r, const Library *library, const char *name);
void suggest_from_library(Reader *r, const Library *library, Suggestion *suggestion);
Object language_attribute(Reader *r, const char *name);
Object python_builtin(Reader *r, const char *name);
Object find_builtin(const Builtin *table, const char *name);

// Whether a module surely exists, and is never read: the standard library, PyTorch, Triton's host side.
bool is_unread_module(const char *name);

// Whether a library lists all that the real module has, so that a name which it lacks is a mistake.
bool library_is_complete(const Library *library);

// prelude.c

typedef enum PreludePart { PRELUDE_LANGUAGE, PRELUDE_HOST } PreludePart;

// The function `prefix` `name`, or unbound.
Object prelude_function(Reader *r, PreludePart part, const char *prefix, const char *name);
Object prelude_global(Reader *r, const Module *module, const char *name);
void suggest_from_prelude(Reader *r, PreludePart part, const char *prefix, Suggestion *suggestion);

// libdevice.c

Object libdevice_function(Reader *r, const char *name);
void suggest_from_libdevice(Suggestion *suggestion);

// control_builtins.c

// From three bounds, of which the last two may be None.
Object make_range(Reader *r, const Object *bounds, bool is_static);
Object first_argument(Reader *r, const Object *arguments);
Object plain_effect(Reader *r, const Object *arguments);

// An operation that touches memory or the outside.
Op *build_effect(Reader *r, Opcode code, Value *const *operands, int count);

// combine_builtins.c

// Calls a function of single elements, whose branches become selections.
Object call_elementwise(Reader *r, Object function, const Object *items, int count);

// types.c

void suggest_from_types(Suggestion *suggestion, bool of_attributes);
Object named_type(const char *name);
Object only_a_class(Reader *r, const Object *arguments);
const char *foreign_type_name(int foreign);
Object type_attribute(Reader *r, TypeObject type, const char *name);

// arguments.c

void read_defines(Reader *r);

// What -D gives `module`.`name`, or with a null module the bare name; else unbound.
Object find_define(Reader *r, const char *module, const char *name);
Object tuple_or_call(Reader *r, Object tuple); // see CALL_MARK
Object object_from_argument(Reader *r, const Argument *argument);
Argument argument_from_object(Reader *r, Object object, const char *parameter);

// host.c

// From a tuple that starts with OBJECT_MARK.
Object host_object(Reader *r, const Argument *marked);

// Each gives unbound where the matter is not the host's to decide. A question is spelt as in tilec.h.
Object host_operation(Reader *r, const char *question, const Object *operands, int count);
Object host_attribute(Reader *r, Object object, const char *name);
Object host_call(Reader *r, Object callee, Arguments arguments);

// For an object that has a host's number.
bool host_truth(Reader *r, Object object);
const Sequence *host_items(Reader *r, Object object);
bool host_is_same(Reader *r, Object a, Object b);
const char *host_text(Reader *r, const char *question, Object object, const char *format);

// Alike for objects that the host holds equal.
const char *host_key(Reader *r, Object object);

// kernels.c

// Forgets whatever an earlier call left behind, failed or not.
void start_afresh(Reader *r);

// decorators.c

typedef struct Kernel {
    KernelInfo info;
    const Routine *routine;
} Kernel;

// Has evaluation take place where the kernel was defined.
void enter_definition(Reader *r, const Routine *routine);
void leave_definition(const Routine *routine);
void read_decorators(Reader *r, Kernel *kernel);

#endif
