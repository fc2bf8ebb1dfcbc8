// Following code that only the host could run: undecided conditions, exceptions that may be raised, objects that
// escape, and kernels that are built once for each answer.
#ifndef TILEC_COMPILER_FRONTEND_DOUBTS_H
#define TILEC_COMPILER_FRONTEND_DOUBTS_H

#include "compiler/frontend/interpreter.h"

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

#endif
