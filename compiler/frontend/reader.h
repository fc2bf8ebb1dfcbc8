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
};

typedef struct Variable {
    const char *name;
    Object value;
    int stamp, position;         // whether one pass over a list has met it, and where
    Frame *frame;                // null for a temporary of the current one
    int written, written_before; // the times of its last two assignments
    int meddled;                 // and of the last by another module
} Variable;

typedef struct Change {
    Variable *variable;
    Object value;
} Change;

typedef LIST(Change) ChangeList;
typedef struct Branch Branch;

// Code that runs only under a condition which the host decides.
typedef struct Doubt {
    Object cause;
    int since;          // the time at which it began
    const Frame *frame; // whose assignments its owner undoes and merges; may be null
    bool may_have_returned;
} Doubt;

typedef struct Trial Trial;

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
    LIST(Variable *) variables;
    Table index; // once there are many variables
    Place here;  // the current place outside jit code, where no operation keeps it
    Variable result, has_returned;
    // Run-time control flow in this frame. Within it, `trail` keeps the values that assignments replace.
    int regions, loops;
    ChangeList trail;
    Branch *branch;
    // In host code: a `return` that the host may take, and what it gives.
    const Doubt *early;
    Object early_result;
    Object spoilt; // what any name that it lacks may be, after a change that could not be followed
};

typedef struct Library Library;

struct Module {
    const char *name;
    const char *package;         // what relative imports start from
    SourceFile saved;            // an imported file's path and bytes, until they are needed
    const SourceFile *file;      // once decoded
    const Library *library;      // if it is built in
    Frame *globals;              // once its top level has started
    LIST(Module *) stars;        // the libraries from which it imports `*`
    bool is_finished, is_needed; // its top level is over; the program fails if that does
    int deferred_at;
    Object hazard;         // why its top level may raise an exception, or unbound
    bool may_lack_imports; // that may be an ImportError
    const Class *failure;  // what it surely raises, unless it does so earlier
    const char *failure_message;
    Table values; // a library's or the host's answers so far
};

// What an error unwinds.
typedef struct Context {
    Frame *frame;
    const Place *place;
    const Builtin *builtin;
    int depth, calls, imports; // how deeply each is nested
    Module *running;           // whose top level is under way
    int as_of;                 // in a deferred import: the time at which Python would have run it; else 0
    const Doubt *doubt;        // the innermost
    Trial *trial;              // the innermost `try` or top level
    const Class *handled;      // in an `except` clause
    bool probes;               // in hasattr or the like, where a missing name is no error
} Context;

typedef struct Decisions Decisions;

struct Reader {
    Job *job;
    ReaderOptions options;
    Context now;
    Module *main, *language, *python;
    LIST(Object) host_keys; // the host's objects that have been keys of dicts, no two of them equal
    LIST(Object) members;   // of enumerations of integers and strings
    Table modules, defines, prelude, kernels, classes;
    NameList roots; // the folders in which modules are looked for
    LIST(Module *) files;
    size_t imported_bytes;
    bool has_deferred;
    const char *main_fault; // why the main file cannot be parsed
    Frame *environment;
    int steps, stamp, time, visits, hazards;
    size_t bytes;
    size_t top_level_work; // of all statements so far, in steps
    bool is_past_limit;
    // The last message that stands for an exception in Python, and the last that stands for an unknown.
    const char *exception, *blocked;
    const Class *raised;
    Object blocker;
    Table completed; // by Decoration; see decorators.c
    // While a kernel is specialised.
    Builder builder;
    int regions, inlined_calls;
    bool is_elementwise;  // in a function of single elements, where branches become selections
    Decisions *decisions; // see forks.c
    bool is_debug;        // assertions are checked
    ValueList replaced;   // pairs of a loop's argument that never changes, and its value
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

extern const Builtin PYTHON_BUILTINS[], HOST_BUILTINS[], NATIVE_BUILTINS[], ITERATOR_BUILTINS[], CLASS_BUILTINS[],
    TYPE_BUILTINS[], CONTROL_BUILTINS[], SHAPE_BUILTINS[], MEMORY_BUILTINS[], MATH_BUILTINS[], COMBINE_BUILTINS[];

// frames.c

_Noreturn void fail(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3);
_Noreturn void fail_again(Reader *r, const char *message);
_Noreturn void fail_past_limit(Reader *r, const char *format, ...) PRINTF_LIKE(2, 3);
void give_note(Reader *r, const Place *place, const char *message);

// Says, once for a module, that something which was asked for has no effect.
void note_no_effect(Reader *r, const Place *place, const char *message);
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

// For a top-level statement, which may prove unneeded: even passing a limit is only a fault.
const char *attempt_past_limits(Reader *r, void (*body)(Reader *r, void *data), void *data);

Origin current_origin(Reader *r);
Frame *make_frame(Reader *r, Module *module, Frame *outer);
Variable *find_variable(const Frame *frame, const char *name);
void add_variable(Reader *r, Frame *frame, Variable *variable);
Variable *make_variable(Reader *r, Frame *frame, const char *name);
void set_variable(Reader *r, Variable *variable, Object value);
void bind_name(Reader *r, const char *name, Object value);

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

// evaluate.c

Object evaluate(Reader *r, const Node *node);

// As `evaluate`, but a fault makes the value unknown, with all that the expression may change.
Object evaluate_gently(Reader *r, const Node *node);

// For an operand that the host evaluates only if `condition` has one value.
Object evaluate_in_doubt(Reader *r, const Node *node, Object condition);

// A bool, an i1 tensor of one element, or outside jit code an unknown.
Object evaluate_condition(Reader *r, const Node *node);

// `apply_binary`, and the hazards and reach of an unknown result.
Object operate(Reader *r, Operator op, Object left, Object right);

// comprehensions.c

Frame *make_comprehension_frame(Reader *r);
Object evaluate_display(Reader *r, const Node *node);
Object evaluate_comprehension(Reader *r, const Node *node);

// Adds an element, a pair or a spread to a list or dict. Gives the unknown that kept it from doing so, or unbound.
Object add_element(Reader *r, Object container, const Node *element);

// iterators.c

Object make_iterator(Reader *r, Object iterable);
Object make_generator(Reader *r, const Node *comprehension, Object first_iterable);

// Unbound at the end.
Object next_item(Reader *r, Object iterator);

// The same in a loop over `iterable`. Nothing else can see the iterator of a list, so no doubt spoils it.
Object next_own_item(Reader *r, Object iterator, Object iterable);

// protocols.c: the special methods of instances, and of what the prelude builds from records.

// False in a kernel and the language's own helpers, where a list is a tuple.
bool follows_python(const Reader *r);

// Unbound if there is no such method.
Object find_special(Reader *r, Object self, const char *method);
Object call_special(Reader *r, Object self, const char *method, const Object *items, int count);

// These give unbound where the plain rule holds.
Object special_binary(Reader *r, Operator op, Object left, Object right);
Object special_item(Reader *r, Object object, Object index);
Object special_call(Reader *r, Object callee, Arguments arguments);
Object special_attribute(Reader *r, Object object, const char *name);

// Whether an attribute that was not found is missing in Python too.
bool surely_lacks(Reader *r, Object object, const char *name);

// Host code's changes. An unbound value deletes.
void store_item(Reader *r, Object object, Object index, Object value);
void store_attribute(Reader *r, Object object, const char *name, Object value);
Object apply_in_place(Reader *r, Operator op, Object left, Object right);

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
int checked_position(Reader *r, Object object, int count, Object index);

// execute.c

typedef enum Flow { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } Flow;

Flow execute_statement(Reader *r, const Node *statement);
Flow execute_body(Reader *r, const Node *definition);
void assign(Reader *r, const Node *target, Object value);

// For host code. A fault makes all that it may change unknown.
Flow execute_leniently(Reader *r, const Node *statement);

// For a statement that is not run: all that it may change is unknown, and so is the result if it may return.
Flow skip_statement(Reader *r, const Node *statement, Object cause);

// undecided.c

// What makes a change to something of this origin uncertain, or unbound.
Object doubt_over(Reader *r, Origin origin, const Frame *frame);

Object doubt_over_change(Reader *r, Sequence *sequence);

// To be asked before host code changes a list, dict or record. If not, its content has become unknown.
bool may_change(Reader *r, Object container);
const Doubt *make_doubt(Reader *r, Object cause, const Frame *frame);

// One of the two, as `cause` decides. `fork` may be null.
Object merge_values(Reader *r, Object cause, Fork *fork, Object first, Object second);

// A name that only one side binds has that side's value, since the other side could not use it.
Object unless_unbound(Reader *r, Object value);
bool may_be_unbound(Object value);

// The rest of the function then runs in doubt, and its result is merged with this one at the end.
void return_in_doubt(Reader *r, const Doubt *doubt, Object result);
void apply_changes(Reader *r, const ChangeList *changes);

// One way through undecided code.
typedef struct Outcome {
    Flow flow;
    ChangeList changes;
    const char *exception; // its message, if that is how it ends
    const Class *raised;
} Outcome;

Outcome explore(Reader *r, const Doubt *doubt, const ChangeList *start, const Node *block);
Flow merge_outcomes(Reader *r, const Doubt *doubt, const Outcome *outcomes, int count);
Flow execute_undecided(Reader *r, const Node *node, Object condition);

// exceptions.c

// `class` is the name of a built-in exception.
_Noreturn void raise_exception(Reader *r, const char *class, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void raise_again(Reader *r, const Class *class, const char *message);
_Noreturn void execute_raise(Reader *r, const Node *node);
Flow execute_try(Reader *r, const Node *node);
Flow execute_with(Reader *r, const Node *node);
const Class *exception_class(Reader *r, const char *name);

// The host may raise an exception here: of this class, or of any if that is null or BaseException. Null with a cause
// from a harmless library rules out ImportError.
void note_hazard(Reader *r, Object cause, const Class *class);
Trial *open_top_level(Reader *r, Module *module);
Object doubt_from_trials(Reader *r, Origin origin, const Frame *frame);

// Whether a `try` or an undecided condition of this top level would notice an exception.
bool exceptions_matter(const Reader *r);
bool is_trying(const Reader *r);

// Whether the program gets here, and ends if this raises an exception.
bool is_unconditional(const Reader *r);

// The running top level raises this, and nothing of its own catches it.
void record_failure(Reader *r, const Class *class, const char *message);

// escapes.c

// Makes unknown all that this code may change, without running it.
void forget_effects(Reader *r, const Node *code, Object cause);

// The same for unknown code that is given `object`.
void let_escape(Reader *r, Object object, Object cause);
Object call_unknown(Reader *r, Object callee, Arguments arguments);

// Whether changing this attribute of a kernel changes what its launches do.
bool steers_launches(const char *attribute);

// Makes every name of a module, or every environment variable, unknown.
void spoil_frame(Reader *r, Frame *frame, Object cause);

// forks.c

// Builds a kernel once for each way in which the forks that it meets can go, and fails unless all give the same code.
Function *build_every_way(Reader *r, Function *(*make)(Reader *r, void *data), void *data);

// In a kernel: the side of an unknown value, or the truth of an unknown condition, that this build takes.
Object take_side(Reader *r, Object value);
bool take_branch(Reader *r, Object condition);

// The only side that is `wanted`, which the kernel then takes for good; else the value itself.
Object fix_side(Object value, bool (*wanted)(Object side));

// Keeps a note until all builds agree. False if it can be given at once.
bool hold_note(Reader *r, const char *note);

// definitions.c

const Node *body_of(Reader *r, const Node *definition);
bool is_builtin_named(Object object, const char *name);
bool is_jit_function(Object object);

// Whether this is what a call of triton.jit, autotune, heuristics or tilec.launch gives.
bool is_decorator(Object object);
Object apply_decorator(Reader *r, Object decorator, Object function);

// A fault makes the result unknown.
Object call_gently(Reader *r, Object function, Arguments arguments);
Object define_function(Reader *r, const Node *node);

// Runs a `def` or a `class`, decorators included.
Object run_definition(Reader *r, const Node *node);

// classes.c

Object make_class(const Class *class);
Object define_class(Reader *r, const Node *node);
bool is_subclass(const Class *class, const Class *base);

// `self` is unbound for the class's own attribute.
Object class_member(Reader *r, const Class *class, Object self, const char *name);
Object construct(Reader *r, const Class *class, Arguments arguments);

// Enum, NamedTuple and the like, by their names in the prelude; or unbound.
Object base_class(const char *name);
Object enum_members(Reader *r, const Class *class);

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

// Whether it would be looked for among the files.
bool is_file_module(const char *name);

// Whether its package is found, and holds nothing of that name that Python could import.
bool package_lacks_module(Reader *r, const char *name);

// A module, or an unknown one if it is not found.
Object import_module(Reader *r, const char *name);

// The full name of the module in `from ... import`.
const char *source_name(Reader *r, const Module *importer, const Node *statement);

// These give unbound for a name that is not there. An attribute may also be a submodule.
Object module_global(Reader *r, Module *module, const char *name);
Object module_attribute(Reader *r, Module *module, const char *name);
Object unread_attribute(Reader *r, Object unread, const char *name);

// What `import *` takes from a library.
Object library_export(Reader *r, Module *library, const char *name);

// imports.c

// Imports it as Python does: its packages first, and each top level once.
Object run_import(Reader *r, const char *name);

// A global's value, following its import if that was deferred.
Object variable_value(Reader *r, Variable *variable);

// What a deferred import reads of something that was last changed from outside at this time.
Object as_it_was(Reader *r, Object value, int meddled);
void execute_import(Reader *r, const Node *statement);
const char *alias_name(Reader *r, const Node *alias);

// top_level.c

// Runs the top level if that has not started.
Frame *globals_of(Reader *r, Module *module);
NameList top_level_names(Reader *r, Module *module);

// environment.c

// Its value is a string, None where it is not set, or unknown.
Variable *environment_variable(Reader *r, const char *name);

// One of Triton's settings, from -D or else the environment.
Object triton_setting(Reader *r, const char *name);

// library.c

const Library *find_library(const char *name);
Object library_attribute(Reader *r, const Library *library, const char *name);
void suggest_from_library(Reader *r, const Library *library, Suggestion *suggestion);
Object language_attribute(Reader *r, const char *name);
Object python_builtin(Reader *r, const char *name);
Object find_builtin(const Builtin *table, const char *name);

typedef enum Presence { PRESENCE_ABSENT, PRESENCE_POSSIBLE, PRESENCE_CERTAIN } Presence;

// Whether the host has this module, if it is never read: the standard library, PyTorch, Triton's host side.
Presence unread_module_presence(const char *name);

// Whether the real module has a name that the library lacks.
Presence library_presence(const Library *library, const char *name);
bool library_is_complete(const Library *library);
bool triton_lacks_module(const char *name);
bool is_harmless_module(const char *name);

// prelude.c

typedef enum PreludePart { PRELUDE_LANGUAGE, PRELUDE_HOST } PreludePart;

// The function `prefix` `name`, or unbound.
Object prelude_function(Reader *r, PreludePart part, const char *prefix, const char *name);
Object prelude_global(Reader *r, const Module *module, const char *name);
void suggest_from_prelude(Reader *r, PreludePart part, const char *prefix, Suggestion *suggestion);

// libdevice.c

Object libdevice_function(Reader *r, const char *name);
void suggest_from_libdevice(Suggestion *suggestion);

// builtins/control.c

// From three bounds, of which the last two may be None.
Object make_range(Reader *r, const Object *bounds, bool is_static);
Object first_argument(Reader *r, const Object *arguments);
Object plain_effect(Reader *r, const Object *arguments);

// An operation that touches memory or the outside.
Op *build_effect(Reader *r, Opcode code, Value *const *operands, int count);

// builtins/combine.c

// Calls a function of single elements, whose branches become selections.
Object call_elementwise(Reader *r, Object function, const Object *items, int count);

// types.c

void suggest_from_types(Suggestion *suggestion, bool of_attributes);
Object named_type(const char *name);
Object only_a_class(Reader *r, const Object *arguments);
const char *foreign_type_name(int foreign);
Object type_attribute(Reader *r, TypeObject type, const char *name);

// defines.c

void read_defines(Reader *r);
void note_idle_defines(Reader *r);

// What -D gives `module`.`name`, or with a null module the bare name; else unbound.
Object find_define(Reader *r, const char *module, const char *name);

// arguments.c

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
    Object choice; // what the name holds, which is unknown if the host chooses between two definitions
} Kernel;

// Has evaluation take place where the kernel was defined.
void enter_definition(Reader *r, const Routine *routine);
void read_decorators(Reader *r, Kernel *kernel, const Routine *routine);

// Fails if one of the function's decorators could not be followed.
void check_decorators(Reader *r, const Routine *routine);

#endif
