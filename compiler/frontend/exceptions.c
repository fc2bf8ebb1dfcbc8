// Exceptions in host code. A fault is one of two things: an exception that Python surely raises, whose class is known,
// or something that cannot be followed. Besides, anything done with an unknown is a *hazard*: the host may raise an
// exception there. A `try` that met a hazard which it could catch is undecided, and its handlers are further sides.
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

typedef struct Handler {
    const Node *node;
    Object classes; // one, a tuple, unknown, or None for all
    bool may_run;
} Handler;

// A `try`, a `with`, or a module's top level.
struct Trial {
    Trial *outer;
    Frame *frame;
    const Doubt *doubt; // in force when it began
    Module *module;     // if it is a top level
    Handler *handlers;
    int handler_count, start;
    Object hazard; // the first that a handler may catch, and its time
    int since;
};

const Class *exception_class(Reader *r, const char *name) {
    static const char *const BASES[][2] = {
        {"BaseException", NULL},
        {"Exception", "BaseException"},
        {"SystemExit", "BaseException"},
        {"KeyboardInterrupt", "BaseException"},
        {"ArithmeticError", "Exception"},
        {"ZeroDivisionError", "ArithmeticError"},
        {"OverflowError", "ArithmeticError"},
        {"AssertionError", "Exception"},
        {"AttributeError", "Exception"},
        {"ImportError", "Exception"},
        {"ModuleNotFoundError", "ImportError"},
        {"LookupError", "Exception"},
        {"IndexError", "LookupError"},
        {"KeyError", "LookupError"},
        {"NameError", "Exception"},
        {"OSError", "Exception"},
        {"FileNotFoundError", "OSError"},
        {"RuntimeError", "Exception"},
        {"NotImplementedError", "RuntimeError"},
        {"StopIteration", "Exception"},
        {"TypeError", "Exception"},
        {"ValueError", "Exception"},
    };
    for (int i = 0; i < COUNT_OF(BASES); i++) {
        if (*BASES[i][0] != *name || strcmp(BASES[i][0], name) != 0)
            continue;
        void **slot = table_slot(r->job, &r->classes, name, strlen(name));
        if (!*slot) {
            Class class = {.kind = CLASS_EXCEPTION, .name = BASES[i][0]};
            class.base = BASES[i][1] ? exception_class(r, BASES[i][1]) : NULL;
            *slot = job_copy(r->job, &class, sizeof class);
        }
        return *slot;
    }
    return NULL;
}

// After a `return` that the host may take, no exception is certain.
void raise_again(Reader *r, const Class *class, const char *message) {
    r->exception = class && !(r->now.doubt && r->now.doubt->may_have_returned) ? message : NULL;
    r->raised = class;
    fail_again(r, message);
}

static _Noreturn void raise_here(Reader *r, const Class *class, const char *message) {
    Text out = {.job = r->job};
    diagnostic_render(&out, r->now.place, "error", message);
    raise_again(r, class, text_string(&out));
}

void raise_exception(Reader *r, const char *class, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(r->job, format, arguments);
    va_end(arguments);
    raise_here(r, exception_class(r, class), message);
}

// In the prelude, NotImplementedError stands for what cannot be followed.
void execute_raise(Reader *r, const Node *node) {
    const Node *exception = node->value;
    bool is_call = exception && exception->kind == NODE_CALL;
    const Node *named = is_call ? exception->subject : exception;
    const char *message = is_call && exception->items.count ? spell_str(r, evaluate(r, exception->items.items[0])) : "";
    Object value = named && !r->now.frame->is_jit ? evaluate(r, named) : UNBOUND;
    const Class *class = !named ? r->now.handled : value.kind == OBJECT_CLASS ? value.class : NULL;
    class = class && class->kind == CLASS_EXCEPTION ? class : NULL;
    move_to(r, node);
    if (r->now.frame->file->is_prelude)
        raise_here(r, class == exception_class(r, "NotImplementedError") ? NULL : class, message);
    if (r->now.frame->is_jit && r->now.frame->regions)
        fail(r, "`raise` cannot depend on a run-time value; use `tl.device_assert`");
    const char *name = named && named->name ? named->name : "an exception";
    raise_here(r, class, job_format(r->job, "%s is raised here%s%s", name, *message ? ": " : "", message));
}

// Whether `classes` catch an exception of this class, which is as for `note_hazard`.
static Presence catches(Reader *r, Object classes, const Class *class) {
    if (is_none(classes))
        return PRESENCE_CERTAIN;
    if (classes.kind == OBJECT_TUPLE) {
        Presence best = PRESENCE_ABSENT;
        for (int i = 0; i < classes.sequence->count; i++) {
            Presence one = catches(r, classes.sequence->items[i], class);
            best = one > best ? one : best;
        }
        return best;
    }
    if (classes.kind != OBJECT_CLASS)
        return PRESENCE_POSSIBLE;
    const Class *usual = exception_class(r, "Exception");
    if (class && class != usual->base)
        return is_subclass(class, classes.class) ? PRESENCE_CERTAIN : PRESENCE_ABSENT;
    if (is_subclass(usual, classes.class))
        return PRESENCE_CERTAIN;
    return class || !is_subclass(classes.class, exception_class(r, "ImportError")) ? PRESENCE_POSSIBLE
                                                                                   : PRESENCE_ABSENT;
}

// Marks the handlers that may run. True if one of them surely catches it.
static bool offer_to_handlers(Reader *r, Trial *trial, Object cause, const Class *class) {
    for (Handler *handler = trial->handlers; handler < trial->handlers + trial->handler_count; handler++) {
        Presence caught = catches(r, handler->classes, class);
        if (caught == PRESENCE_ABSENT)
            continue;
        handler->may_run = true;
        if (!trial->hazard.kind) {
            trial->hazard = make_doubt(r, cause, NULL)->cause;
            trial->since = r->time;
        }
        if (caught == PRESENCE_CERTAIN)
            return true;
    }
    return false;
}

void note_hazard(Reader *r, Object cause, const Class *class) {
    r->hazards++;
    if (!r->now.trial)
        return;
    const Class *any = exception_class(r, "BaseException");
    class = class || cause.unknown->is_harmless ? class : any;
    bool may_be_import = class == any || is_subclass(class, exception_class(r, "ImportError"));
    for (Trial *trial = r->now.trial; trial && !offer_to_handlers(r, trial, cause, class); trial = trial->outer) {
        Module *module = trial->module;
        if (module && (!module->hazard.kind || (may_be_import && !module->may_lack_imports))) {
            module->hazard = cause;
            module->may_lack_imports = may_be_import;
        }
    }
}

// The top level goes on all the same, so what follows is in doubt for a `try` around its import.
void record_failure(Reader *r, const Class *class, const char *message) {
    Module *module = r->now.running;
    if (!module || module->failure)
        return;
    module->failure = class;
    module->failure_message = message;
    for (Trial *trial = r->now.trial; trial; trial = trial->outer)
        if (offer_to_handlers(r, trial, make_unknown(r, message), class))
            break;
}

Trial *open_top_level(Reader *r, Module *module) {
    Trial *trial = NEW(r->job, Trial);
    *trial = (Trial){.outer = r->now.trial, .doubt = r->now.doubt, .module = module};
    return trial;
}

Object doubt_from_trials(Reader *r, Origin origin, const Frame *frame) {
    for (const Trial *trial = r->now.trial; trial; trial = trial->outer) {
        bool is_older = origin.time < trial->since || origin.module != r->now.running;
        if (trial->hazard.kind && is_older && (!frame || frame != trial->frame))
            return trial->hazard;
    }
    return UNBOUND;
}

bool exceptions_matter(const Reader *r) {
    const Trial *trial = r->now.trial;
    return trial && (!trial->module || trial->doubt != r->now.doubt);
}

bool is_trying(const Reader *r) {
    return r->now.trial && !r->now.trial->module;
}

bool is_unconditional(const Reader *r) {
    const Trial *trial = r->now.trial;
    while (trial && trial->module)
        trial = trial->outer;
    return !trial && !r->now.doubt;
}

typedef struct Clause {
    const Node *node;
    Flow flow;
} Clause;

static void run_clause(Reader *r, void *data) {
    Clause *clause = data;
    clause->flow = execute_statement(r, clause->node);
}

static Outcome run_body(Reader *r, Trial *trial, const Node *body) {
    trial->outer = r->now.trial;
    trial->frame = r->now.frame;
    trial->start = ++r->time;
    Clause clause = {.node = body};
    int mark = start_region(r);
    r->now.trial = trial;
    const char *fault = attempt(r, run_clause, &clause);
    r->now.trial = trial->outer;
    ChangeList changes = end_region(r, mark);
    if (fault && fault != r->exception)
        fail_again(r, fault);
    return (Outcome){clause.flow, changes, fault, r->raised};
}

// What a handler finds in the variables that the body assigned, if it was cut short at one of its hazards.
static ChangeList interrupted_changes(Reader *r, const Trial *trial, const ChangeList *changes) {
    ChangeList interrupted = {0};
    for (int i = 0; i < changes->count; i++) {
        Change change = changes->items[i];
        const Variable *variable = change.variable;
        if (variable->written > trial->since && variable->written_before < trial->start)
            change.value = merge_values(r, trial->hazard, NULL, change.value, variable->value);
        else if (variable->written > trial->since)
            change.value = join_unknowns(r, join_unknowns(r, trial->hazard, change.value), variable->value);
        PUSH(r->job, interrupted, change);
    }
    return interrupted;
}

static void bind_exception(Reader *r, const Handler *handler) {
    if (handler->node && handler->node->value)
        assign(r, handler->node->value, make_unknown(r, "exceptions are not kept as objects"));
}

static Flow merge_trial(Reader *r, Trial *trial, const Outcome *body, const Node *otherwise) {
    ChangeList interrupted = interrupted_changes(r, trial, &body->changes);
    bool is_caught = body->exception && offer_to_handlers(r, trial, trial->hazard, body->raised);
    const Doubt *doubt = make_doubt(r, trial->hazard, r->now.frame);
    Outcome *outcomes = NEW_ARRAY(r->job, Outcome, trial->handler_count + 1);
    int count = 0;
    if (!is_caught)
        outcomes[count++] =
            body->exception || body->flow != FLOW_NEXT ? *body : explore(r, doubt, &body->changes, otherwise);
    const Class *handled = r->now.handled;
    r->now.handled = NULL;
    for (const Handler *handler = trial->handlers; handler < trial->handlers + trial->handler_count; handler++) {
        if (!handler->may_run)
            continue;
        bind_exception(r, handler);
        outcomes[count++] = explore(r, doubt, &interrupted, handler->node ? handler->node->body : NULL);
    }
    r->now.handled = handled;
    return merge_outcomes(r, doubt, outcomes, count);
}

static Flow handle(Reader *r, const Handler *handler, const Class *raised) {
    const Class *handled = r->now.handled;
    r->now.handled = raised;
    bind_exception(r, handler);
    Flow flow = execute_statement(r, handler->node->body);
    r->now.handled = handled;
    return flow;
}

static Flow run_trial(Reader *r, Trial *trial, const Node *block, const Node *otherwise) {
    Outcome body = run_body(r, trial, block);
    const Handler *handler = trial->handlers, *end = handler + trial->handler_count;
    while (body.exception && handler < end && catches(r, handler->classes, body.raised) == PRESENCE_ABSENT)
        handler++;
    bool may_catch = body.exception && handler < end;
    if (may_catch && catches(r, handler->classes, body.raised) == PRESENCE_POSSIBLE)
        offer_to_handlers(r, trial, make_unknown(r, "only the host knows what catches this exception"), body.raised);
    if (trial->hazard.kind)
        return merge_trial(r, trial, &body, otherwise);
    apply_changes(r, &body.changes);
    if (may_catch)
        return handle(r, handler, body.raised);
    if (body.exception)
        raise_again(r, body.raised, body.exception);
    return body.flow == FLOW_NEXT ? execute_statement(r, otherwise) : body.flow;
}

static void run_without_finally(Reader *r, void *data) {
    Clause *clause = data;
    const NodeList *nodes = &clause->node->items;
    Trial trial = {.handlers = NEW_ARRAY(r->job, Handler, nodes->count), .handler_count = nodes->count};
    for (int i = 0; i < nodes->count; i++) {
        const Node *test = nodes->items[i]->test;
        trial.handlers[i] = (Handler){nodes->items[i], test ? evaluate_gently(r, test) : NONE, false};
    }
    clause->flow = run_trial(r, &trial, clause->node->body, clause->node->otherwise);
}

Flow execute_try(Reader *r, const Node *node) {
    Clause clause = {.node = node};
    const char *fault = attempt(r, run_without_finally, &clause);
    const Class *raised = r->raised;
    if (fault && fault != r->exception)
        return skip_statement(r, node, unknown_from_fault(r, fault));
    Flow last = execute_statement(r, node->value);
    if (last == FLOW_NEXT && fault)
        raise_again(r, raised, fault);
    return last == FLOW_NEXT ? clause.flow : last;
}

// A context manager may swallow any exception, unless it comes from a library that is known not to.
Flow execute_with(Reader *r, const Node *node) {
    Object cause = make_unknown(r, "only the host can run a context manager");
    Handler swallow = {.classes = cause};
    Trial trial = {.handlers = &swallow};
    for (int i = 0; i < node->items.count; i++) {
        const Node *clause = node->items.items[i];
        Object manager = evaluate(r, clause->value);
        if (!is_unknown(manager) || !manager.unknown->is_harmless)
            trial.handler_count = 1;
        let_escape(r, manager, cause);
        note_hazard(r, cause, NULL);
        if (clause->target)
            assign(r, clause->target, join_unknowns(r, cause, manager));
    }
    return run_trial(r, &trial, node->body, NULL);
}
