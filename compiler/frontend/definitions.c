// `def` and `lambda`, and what decorators make of a function or class.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"

const Node *body_of(Reader *r, const Node *definition) {
    if (definition->suite->block)
        return definition->suite->block;
    Phase phase = phase_enter(r->options.timer, PHASE_PARSE);
    const Node *block = parse_body(r->job, definition);
    phase_enter(r->options.timer, phase);
    return block;
}

bool is_builtin_named(Object object, const char *name) {
    return object.kind == OBJECT_BUILTIN && strcmp(object.builtin->name, name) == 0;
}

bool is_jit_function(Object object) {
    return object.kind == OBJECT_FUNCTION && object.routine->kind == ROUTINE_JIT;
}

bool is_decorator(Object object) {
    return is_record(object, "jit") || is_record(object, "autotune") || is_record(object, "heuristics") ||
           is_record(object, "launch");
}

static Object with_decoration(Reader *r, Object function, Decoration decoration) {
    Routine *routine = job_copy(r->job, function.routine, sizeof *routine);
    decoration.inner = routine->decorations;
    routine->decorations = job_copy(r->job, &decoration, sizeof decoration);
    routine->maker = r->now.running;
    return (Object){.kind = OBJECT_FUNCTION, .routine = routine};
}

Object apply_decorator(Reader *r, Object decorator, Object function) {
    if (is_unknown(function))
        return function;
    if (function.kind != OBJECT_FUNCTION || function.routine->node->kind != NODE_DEF)
        fail(r, "this decorator applies to a `def`, not to %s", describe(r, function));
    if (!is_record(decorator, "jit"))
        return with_decoration(r, function, (Decoration){.value = decorator});
    // Triton reads the source of the function that a wrapper wraps.
    for (Object inner; (inner = special_attribute(r, function, "__wrapped__")).kind == OBJECT_FUNCTION;) {
        spend_steps(r, 1);
        function = inner;
    }
    Routine *routine = job_copy(r->job, function.routine, sizeof *routine);
    routine->kind = ROUTINE_JIT;
    routine->options = record_field(decorator, "options");
    routine->maker = r->now.running;
    return (Object){.kind = OBJECT_FUNCTION, .routine = routine};
}

Object define_function(Reader *r, const Node *node) {
    spend_bytes(r, sizeof(Routine));
    Routine *routine = NEW(r->job, Routine);
    Object *defaults = make_sequence(r, OBJECT_LIST, NULL, node->items.count).sequence->items;
    Frame *scope = r->now.frame;
    *routine = (Routine){.node = node, .scope = scope, .defaults = defaults};
    for (int i = 0; i < node->items.count; i++)
        if (node->items.items[i]->value)
            defaults[i] = evaluate_gently(r, node->items.items[i]->value);
    routine->kind = scope->is_jit ? ROUTINE_JIT : ROUTINE_PLAIN;
    routine->attributes = make_sequence(r, OBJECT_DICT, NULL, 0);
    return (Object){.kind = OBJECT_FUNCTION, .routine = routine};
}

// A decorator as written, and its value.
typedef struct Written {
    const Node *node, *callee;
    Object value;       // unbound if -D skips it
    Object as_autotune; // what it is read as if it cannot be followed; or unbound
    const char *name;   // as -D spells it
} Written;

static bool is_spelt_as_jit(const Node *node) {
    return node->kind == NODE_ATTRIBUTE && strcmp(node->name, "jit") == 0 && node->subject->kind == NODE_NAME &&
           (strcmp(node->subject->name, "triton") == 0 || strcmp(node->subject->name, "tilec") == 0);
}

static bool is_triton(Object side) {
    return side.kind == OBJECT_MODULE && side.module->library;
}

// Wording an error takes time that grows with the file, so an undefined name is not left to fail.
static Object find_decorator(Reader *r, Written *written) {
    const Node *callee = written->callee, *root = callee;
    while (root->kind == NODE_ATTRIBUTE)
        root = root->subject;
    Object start = root->kind == NODE_NAME ? look_up(r, root->name) : NONE;
    written->name = start.kind == OBJECT_MODULE && !start.module->library ? callee->name : root->name;
    if (start.is_defined && is_none(start))
        return start;
    // Where the host may put a stand-in in Triton's place, only the other side has kernels.
    bool names_triton = root->kind == NODE_NAME && callee->subject == root && is_unknown(start);
    Object library = names_triton ? fix_side(start, is_triton) : UNBOUND;
    Object value = is_triton(library) ? find_attribute(r, library, callee->name)
                   : start.kind       ? evaluate_gently(r, callee)
                                      : UNBOUND;
    if (!value.kind)
        value = make_unknown(r, "it is not defined");
    if (is_unknown(value) && value.unknown->dotted && callee != root)
        written->name = value.unknown->dotted;
    // A kernel must not pass for host code because its file lacks an import.
    return is_unknown(value) && is_spelt_as_jit(callee) ? find_builtin(HOST_BUILTINS, "jit") : value;
}

typedef struct Application {
    Object function, result;
    Arguments arguments;
} Application;

static void run_application(Reader *r, void *data) {
    Application *application = data;
    application->result = call_object(r, application->function, application->arguments);
}

Object call_gently(Reader *r, Object function, Arguments arguments) {
    Application application = {.function = function, .arguments = arguments};
    const char *fault = attempt(r, run_application, &application);
    if (!fault)
        return unless_spoilt(r, application.result);
    Object unknown = unknown_from_fault(r, fault);
    note_hazard(r, unknown, NULL);
    if (r->now.running)
        let_escape(
            r, make_pair(r, OBJECT_TUPLE, function, make_sequence(r, OBJECT_TUPLE, arguments.items, arguments.count)),
            unknown);
    return unknown;
}

// Each argument is evaluated by itself, since some are the host's business. What `**` hides goes under that name.
static Arguments decorator_arguments(Reader *r, const Node *call, Object *hidden) {
    Object values = make_sequence(r, OBJECT_LIST, NULL, 0);
    NameList names = {0};
    for (int i = 0; i < call->items.count; i++) {
        const Node *node = call->items.items[i];
        bool is_spread = node->kind == NODE_STAR || node->kind == NODE_DOUBLE_STAR;
        Object value = evaluate_gently(r, is_spread || node->kind == NODE_KEYWORD ? node->value : node);
        if (!is_spread) {
            PUSH(r->job, names, node->kind == NODE_KEYWORD ? node->name : NULL);
            sequence_add(r, values, value);
            continue;
        }
        *hidden = is_unknown(value) ? value : *hidden;
        const Sequence *items = is_unknown(value) ? &(Sequence){0} : items_of(r, value);
        for (int k = 0; k < items->count; k++) {
            PUSH(r->job, names, node->kind == NODE_STAR ? NULL : spell_str(r, items->items[k]));
            sequence_add(r, values, node->kind == NODE_STAR ? items->items[k] : get_item(r, value, items->items[k]));
        }
    }
    return (Arguments){values.sequence->items, names.items, names.count};
}

static bool has_configs(Arguments arguments) {
    for (int i = 0; i < arguments.count; i++)
        if (arguments.names[i] && strcmp(arguments.names[i], "configs") == 0)
            return true;
    return false;
}

static Object keywords_only(Reader *r, Arguments arguments) {
    int first = 0;
    while (first < arguments.count && !arguments.names[first])
        first++;
    return call_gently(r, find_builtin(HOST_BUILTINS, "autotune"),
                       (Arguments){arguments.items + first, arguments.names + first, arguments.count - first});
}

// What `**` hides may be any option, and autotune's can change a result.
static Object with_hidden_options(Reader *r, Object decorator, Object hidden) {
    if (hidden.kind && (is_record(decorator, "autotune") || is_record(decorator, "jit")))
        dict_store(r, record_field(decorator, "options"), make_string("**"), hidden);
    return decorator;
}

static Written read_decorator(Reader *r, const Node *node) {
    Written written = {.node = node, .callee = node->kind == NODE_CALL ? node->subject : node};
    Object callee = find_decorator(r, &written), hidden = UNBOUND;
    if (callee.is_defined && is_none(callee))
        return written;
    written.value = callee;
    if (node->kind != NODE_CALL)
        return written;
    Arguments arguments = decorator_arguments(r, node, &hidden);
    move_to(r, node);
    bool is_known = is_builtin_named(callee, "autotune") || is_builtin_named(callee, "jit");
    if (!is_known && has_configs(arguments))
        written.as_autotune = with_hidden_options(r, keywords_only(r, arguments), hidden);
    if (is_unknown(callee) && written.as_autotune.kind)
        return written;
    if (hidden.kind && !is_known)
        written.value = join_unknowns(r, hidden, callee);
    else
        written.value = with_hidden_options(r, call_gently(r, callee, arguments), hidden);
    return written;
}

static bool makes_kernel(Object decorator) {
    return is_builtin_named(decorator, "jit") || is_record(decorator, "jit");
}

// An unknown decorator is taken to keep the function for later, not to call it.
static Object decorate(Reader *r, const Written *written, Object subject) {
    if (is_unknown(written->value)) {
        note_hazard(r, written->value, NULL);
        return join_unknowns(r, written->value, subject);
    }
    return call_gently(r, written->value, (Arguments){&subject, NULL, 1});
}

// A kernel stays one under a decorator that cannot be followed, and a launch of it asks what to do about that.
static Object decorate_kernel(Reader *r, const Written *written, Object function) {
    Object result = decorate(r, written, function);
    bool is_followed = is_jit_function(function) ? is_jit_function(result) : result.kind == OBJECT_FUNCTION;
    if (is_followed)
        return result;
    Place place = {r->now.frame->file, written->node->line, written->node->column, NULL, NULL};
    Decoration decoration = {written->as_autotune, job_copy(r->job, &place, sizeof place), written->name, NULL};
    if (!is_decorator(decoration.value))
        decoration.value =
            is_unknown(result) ? result : make_unknown(r, "it puts something else in the kernel's place");
    return with_decoration(r, function, decoration);
}

Object run_definition(Reader *r, const Node *node) {
    if (r->now.frame == r->main->globals && !r->options.resolve)
        PUSH(r->job, r->main_definitions, node);
    int count = node->value ? node->value->items.count : 0;
    Written *decorators = NEW_ARRAY(r->job, Written, count);
    bool is_kernel = false;
    for (int i = 0; i < count; i++) {
        decorators[i] = read_decorator(r, node->value->items.items[i]);
        is_kernel |= node->kind == NODE_DEF && makes_kernel(decorators[i].value);
    }
    Object subject = node->kind == NODE_DEF ? define_function(r, node) : define_class(r, node);
    for (int i = count - 1; i >= 0; i--) {
        if (!decorators[i].value.kind)
            continue;
        move_to(r, decorators[i].node);
        bool stays_kernel = subject.kind == OBJECT_FUNCTION && (is_kernel || is_jit_function(subject)) &&
                            !(r->now.frame->kind == FRAME_CLASS && is_jit_function(subject));
        subject = stays_kernel ? decorate_kernel(r, &decorators[i], subject) : decorate(r, &decorators[i], subject);
    }
    return subject;
}
