// Converts between objects and what the front end's callers give it: arguments, and a host's answers.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/modules/modules.h"

// Has evaluation take place in a piece of text whose global names resolve in `home`.
static void enter_text(Reader *r, Module *home, const SourceFile *file) {
    r->now.frame = make_frame(r, home, NULL);
    r->now.frame->file = file;
}

// Blank lines in front give the function its true line numbers.
static Object function_from_source(Reader *r, const Argument *argument) {
    Text text = {.job = r->job};
    for (int line = 1; line < argument->line && line < MAX_SOURCE_BYTES / 2; line++)
        text_add(&text, "\n");
    text_add(&text, argument->string);
    const char *module = argument->module ? argument->module : r->main->name;
    const SourceFile *file = source_decode(r->job, argument->path ? argument->path : module, text.bytes, text.length);
    const Node *block = parse_file(r->job, file);
    if (block->items.count != 1 || block->items.items[0]->kind != NODE_DEF)
        fail_at(r->job, &(Place){.file = file, .line = max_int(argument->line, 1), .column = 1},
                "a function's source must be one `def`");
    Context before = r->now;
    enter_text(r, host_module(r, module), file);
    Object function = run_definition(r, block->items.items[0]);
    r->now = before;
    set_place(r, before.place);
    return function;
}

static Object find_global(Reader *r, const Argument *argument) {
    Module *module = argument->module && *argument->module ? host_module(r, argument->module) : r->main;
    return get_attribute(r, (Object){.kind = OBJECT_MODULE, .module = module}, argument->string);
}

// As a decorator sees it: a buffer acts as a torch.Tensor, and a scalar given by its type alone has no value.
static Object run_time_object(Reader *r, const Argument *argument) {
    static const char *const FIELDS[] = {"dtype", "shape", "ndim", "is_cuda"};
    if (argument->is_one)
        return make_integer(1);
    bool is_buffer = dtype_is_pointer(argument->dtype);
    Unknown *unknown = NEW(r->job, Unknown);
    *unknown = (Unknown){.is_present = true, .is_rooted = true};
    unknown->cause = is_buffer ? "it depends on the shape of a buffer that is given by its type alone"
                               : "it depends on an argument that is given by its type alone; give that a number";
    Object shape = {.kind = OBJECT_UNKNOWN, .unknown = unknown}, rank = shape;
    if (!is_buffer)
        return shape;
    if (argument->shape) {
        shape = make_sequence(r, OBJECT_TUPLE, NULL, argument->rank);
        rank = make_integer(argument->rank);
        for (int axis = 0; axis < argument->rank; axis++)
            shape.sequence->items[axis] = make_integer(argument->shape[axis]);
    }
    Object fields[] = {make_type(dtype_pointee(argument->dtype)), shape, rank, make_bool(true)};
    fields[0].is_torch = true;
    return make_record(r, "buffer", FIELDS, fields, COUNT_OF(fields));
}

Object tuple_or_call(Reader *r, Object tuple) {
    Sequence *members = tuple.sequence;
    members->is_hosts_tuple = true;
    if (members->count < 2 || members->items[0].kind != OBJECT_STRING ||
        strcmp(members->items[0].string, CALL_MARK) != 0)
        return tuple;
    return call_with(r, members->items[1], members->items + 2, members->count - 2);
}

Object object_from_argument(Reader *r, const Argument *argument) {
    switch (argument->kind) {
    case ARGUMENT_ABSENT: return UNBOUND;
    case ARGUMENT_NONE: return NONE;
    case ARGUMENT_BOOL: return make_bool(argument->integer);
    case ARGUMENT_INTEGER: return make_integer(argument->integer);
    case ARGUMENT_FLOAT: return make_float(argument->real);
    case ARGUMENT_STRING: return make_text(r, argument->string, strlen(argument->string));
    case ARGUMENT_DTYPE: return make_type(argument->dtype);
    case ARGUMENT_MODULE: return (Object){.kind = OBJECT_MODULE, .module = host_module(r, argument->string)};
    case ARGUMENT_GLOBAL: return find_global(r, argument);
    case ARGUMENT_SOURCE: return function_from_source(r, argument);
    case ARGUMENT_RUN_TIME: return run_time_object(r, argument);
    case ARGUMENT_TUPLE: break;
    }
    const Argument *first = argument->member_count ? argument->members : &(Argument){0};
    if (first->kind == ARGUMENT_STRING && strcmp(first->string, OBJECT_MARK) == 0)
        return host_object(r, argument);
    Object tuple = make_sequence(r, OBJECT_TUPLE, NULL, argument->member_count);
    descend(r);
    for (int i = 0; i < argument->member_count; i++)
        tuple.sequence->items[i] = object_from_argument(r, &argument->members[i]);
    ascend(r);
    return tuple_or_call(r, tuple);
}

Argument argument_from_object(Reader *r, Object object, const char *parameter) {
    object = unless_spoilt(r, object);
    switch (object.kind) {
    case OBJECT_NONE: return (Argument){.kind = ARGUMENT_NONE};
    case OBJECT_BOOL: return (Argument){.kind = ARGUMENT_BOOL, .integer = object.integer};
    case OBJECT_INTEGER: return (Argument){.kind = ARGUMENT_INTEGER, .integer = object.integer};
    case OBJECT_FLOAT: return (Argument){.kind = ARGUMENT_FLOAT, .real = object.real};
    case OBJECT_STRING: return (Argument){.kind = ARGUMENT_STRING, .string = object.string};
    case OBJECT_TYPE: return (Argument){.kind = ARGUMENT_DTYPE, .dtype = need_dtype(r, object, parameter)};
    case OBJECT_MODULE: return (Argument){.kind = ARGUMENT_MODULE, .string = object.module->name};
    case OBJECT_FUNCTION:
        return (Argument){.kind = ARGUMENT_GLOBAL,
                          .string = object.routine->node->name,
                          .module = object.routine->scope->module->name};
    case OBJECT_BUILTIN: {
        const char *module = object.builtin->module;
        module = !*module                           ? "builtins"
                 : strcmp(module, "libdevice") == 0 ? "triton.language.extra.libdevice"
                 : strcmp(module, "tl") == 0        ? "triton.language"
                                                    : module;
        return (Argument){.kind = ARGUMENT_GLOBAL, .string = object.builtin->name, .module = module};
    }
    case OBJECT_UNKNOWN: fail_for_unknown_parameter(r, object, parameter);
    default: break;
    }
    if (!is_list(object))
        fail(r, "`%s` cannot be given %s by a default or a decorator", parameter, describe(r, object));
    Argument *members = NEW_ARRAY(r->job, Argument, object.sequence->count);
    descend(r);
    for (int i = 0; i < object.sequence->count; i++)
        members[i] = argument_from_object(r, object.sequence->items[i], parameter);
    ascend(r);
    return (Argument){.kind = ARGUMENT_TUPLE, .members = members, .member_count = object.sequence->count};
}
