#include "support/values/passing.h"

#include <string.h>

enum { BUFFER_ALIGNMENT = 256 };

// Compiling needs only an address's alignment, so nothing is allocated or generated before the kernel is known good.
void *place_nowhere(void *data, const char *name, Buffer *buffer) {
    (void)data, (void)name;
    return (void *)(uintptr_t)(BUFFER_ALIGNMENT + buffer->misalignment);
}

static tilec_arg integer_argument(const Passing *passing, const char *name, __int128 integer) {
    if (integer < INT64_MIN)
        job_fail(passing->job, STATUS_USAGE, "%s does not fit in 64 bits", name);
    tilec_arg arg = tilec_arg_of(integer > INT64_MAX ? TILEC_ARG_UINT : TILEC_ARG_INT, 0, 0);
    arg.as.unsigned_integer = (uint64_t)integer;
    return arg;
}

static tilec_arg type_argument(const Passing *passing, const char *name, Value value) {
    Job *job = passing->job;
    int stars = (int)strspn(value.string, "*");
    if (passing->needs_value)
        job_fail(job, STATUS_USAGE, "%s=%s gives only a type, and a launch needs %s", name, value.string,
                 stars ? job_format(job, "a buffer: x.npy or zeros(%s,SIZE)", value.type->name) : "a value");
    return tilec_typed(value.type->code + stars * TILEC_POINTER, (size_t)value.divisor);
}

static tilec_arg buffer_argument(const Passing *passing, const char *name, Buffer *buffer) {
    void *address = passing->place(passing->data, name, buffer);
    tilec_arg arg = tilec_buffer(buffer->type->code, address, buffer_bytes(buffer));
    arg.shape = buffer->shape;
    arg.rank = buffer->rank;
    return arg;
}

tilec_arg value_to_argument(const Passing *passing, const char *name, Value value) {
    Job *job = passing->job;
    switch (value.kind) {
    case VALUE_NONE: return tilec_arg_of(TILEC_ARG_NONE, 0, 0);
    case VALUE_BOOL: return tilec_bool(value.integer);
    case VALUE_INTEGER: return integer_argument(passing, name, value.integer);
    case VALUE_FLOAT: return tilec_float(value.real);
    case VALUE_STRING: return tilec_string(value.string);
    case VALUE_TYPE: return type_argument(passing, name, value);
    case VALUE_BUFFER: return buffer_argument(passing, name, value.buffer);
    case VALUE_FUNCTION: return (tilec_arg){.kind = TILEC_ARG_FUNCTION, .as.function = value.function};
    case VALUE_MODULE: return (tilec_arg){.kind = TILEC_ARG_MODULE, .as.string = value.string};
    case VALUE_TUPLE: break;
    }
    tilec_arg *members = NEW_ARRAY(job, tilec_arg, value.member_count);
    for (int i = 0; i < value.member_count; i++)
        members[i] = value_to_argument(passing, job_format(job, "%s[%d]", name, i), value.members[i]);
    return tilec_tuple(members, (size_t)value.member_count);
}

static Value buffer_of(Job *job, const tilec_arg *arg) {
    const ElementType *type = NULL;
    for (int i = 0; (type = element_type_at(i)) && type->code != arg->type;)
        i++;
    if (!type)
        return (Value){.kind = VALUE_NONE};
    Buffer *buffer = NEW(job, Buffer);
    buffer->type = type;
    buffer->rank = arg->shape ? arg->rank : 1;
    buffer->shape[0] = (int64_t)(arg->size / (size_t)type->bytes);
    for (int axis = 0; arg->shape && axis < arg->rank; axis++)
        buffer->shape[axis] = arg->shape[axis];
    buffer_count_elements(buffer);
    return (Value){.kind = VALUE_BUFFER, .buffer = buffer};
}

Value value_of_argument(Job *job, const tilec_arg *arg) {
    switch (arg->kind) {
    case TILEC_ARG_BOOL: return (Value){.kind = VALUE_BOOL, .integer = arg->as.integer != 0};
    case TILEC_ARG_INT: return integer_value(arg->as.integer);
    case TILEC_ARG_UINT: return integer_value(arg->as.unsigned_integer);
    case TILEC_ARG_FLOAT: return (Value){.kind = VALUE_FLOAT, .real = arg->as.real};
    case TILEC_ARG_STRING: return (Value){.kind = VALUE_STRING, .string = arg->as.string};
    case TILEC_ARG_BUFFER: return arg->size || arg->shape ? buffer_of(job, arg) : (Value){.kind = VALUE_NONE};
    default: return (Value){.kind = VALUE_NONE};
    }
}
