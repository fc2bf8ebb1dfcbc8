// Objects as text: plain spellings, and descriptions for messages.
#include <math.h>
#include <stdlib.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

const char *spell_in_base(Reader *r, __int128 value, unsigned base, const char *digits) {
    char buffer[132], *at = buffer + sizeof buffer;
    unsigned __int128 magnitude = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    do
        *--at = digits[magnitude % base];
    while (magnitude /= base);
    if (value < 0)
        *--at = '-';
    return make_text(r, at, (size_t)(buffer + sizeof buffer - at)).string;
}

const char *spell_integer(Reader *r, __int128 value) {
    return spell_in_base(r, value, 10, "0123456789");
}

char *with_point(char *number) {
    char *comma = strchr(number, ',');
    if (comma)
        *comma = '.';
    return number;
}

// The fewest digits that read back as the same value.
static const char *spell_float(Reader *r, double value) {
    if (!isfinite(value))
        return isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
    spend_steps(r, 20);
    int digits = 0;
    char *text = NULL;
    while (strtod(text = job_format(r->job, "%.*e", digits, value), NULL) != value && digits < 17)
        digits++;
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 16)
        text = job_format(r->job, "%.*f", max_int(digits - exponent, 1), value);
    return with_point(text);
}

const char *spell_shape(Reader *r, const Shape *shape) {
    Text text = {.job = r->job};
    text_add(&text, "[");
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&text, "%s%lld", axis ? ", " : "", 1LL << shape->bits[axis]);
    text_add(&text, "]");
    return text_string(&text);
}

const char *spell_type(Reader *r, TypeObject type) {
    if (type.foreign)
        return foreign_type_name(type.foreign);
    if (type.shape)
        return job_format(r->job, "%s%s", spell_type(r, make_type(type.element).type), spell_shape(r, type.shape));
    if (dtype_is_pointer(type.element))
        return job_format(r->job, "pointer<%s>", spell_type(r, make_type(dtype_pointee(type.element)).type));
    if (!dtype_is_integer(type.element))
        return dtype_name(type.element);
    return job_format(r->job, "%sint%d", type.element >= DTYPE_U8 ? "u" : "", dtype_bits(type.element));
}

static const char *spell_quoted(Reader *r, const char *string) {
    Text text = {.job = r->job};
    const char *quote = strchr(string, '\'') && !strchr(string, '"') ? "\"" : "'";
    spend_bytes(r, 2 * strlen(string) + 64);
    text_add(&text, quote);
    for (; *string; string++) {
        if (*string == '\n' || *string == '\t' || *string == '\\' || *string == *quote)
            text_add(&text, "\\");
        text_add_bytes(&text, *string == '\n' ? "n" : *string == '\t' ? "t" : string, 1);
    }
    text_add(&text, quote);
    return text_string(&text);
}

static const char *spell_sequence(Reader *r, Object object) {
    const Sequence *sequence = object.sequence;
    const char *brackets = object.kind == OBJECT_LIST ? "[]" : object.kind == OBJECT_DICT ? "{}" : "()";
    const char *prefix = object.kind == OBJECT_RANGE ? "range" : object.kind == OBJECT_SLICE ? "slice" : "";
    Text text = {.job = r->job};
    text_printf(&text, "%s%c", sequence->record ? sequence->record : prefix, brackets[0]);
    descend(r);
    for (int i = 0; i < (object.kind == OBJECT_RANGE ? 3 : sequence->count); i++) {
        text_add(&text, !i ? "" : object.kind == OBJECT_DICT && i % 2 ? ": " : ", ");
        if (sequence->fields)
            text_printf(&text, "%s=", sequence->fields[i]);
        const char *item = spell_repr(r, sequence->items[i]);
        spend_bytes(r, 2 * strlen(item) + 16);
        text_add(&text, item);
    }
    ascend(r);
    text_printf(&text, "%s%c", object.kind == OBJECT_TUPLE && sequence->count == 1 ? "," : "", brackets[1]);
    return text_string(&text);
}

const char *spell_str(Reader *r, Object object) {
    if (object.host)
        return host_text(r, "str", object, NULL);
    if (has_sequence(object))
        return spell_sequence(r, object);
    switch (object.kind) {
    case OBJECT_NONE: return "None";
    case OBJECT_BOOL: return object.integer ? "True" : "False";
    case OBJECT_INTEGER: return spell_integer(r, object.integer);
    case OBJECT_FLOAT: return spell_float(r, object.real);
    case OBJECT_STRING: return object.string;
    case OBJECT_TYPE: return spell_type(r, object.type);
    case OBJECT_FUNCTION: return object.routine->node->name;
    case OBJECT_BUILTIN: return builtin_title(r, object.builtin);
    case OBJECT_MODULE: return object.module->name;
    case OBJECT_CLASS: return object.class->name;
    case OBJECT_TENSOR: return type_text(r, object.tensor);
    default: return is_unknown(object) && object.unknown->dotted ? object.unknown->dotted : "<unknown>";
    }
}

const char *spell_repr(Reader *r, Object object) {
    if (object.host)
        return host_text(r, "repr", object, NULL);
    return object.kind == OBJECT_STRING ? spell_quoted(r, object.string) : spell_str(r, object);
}

const char *describe(Reader *r, Object object) {
    object.host = 0;
    switch (object.kind) {
    case OBJECT_HOST: return object.string;
    case OBJECT_NONE: return "None";
    case OBJECT_STRING: return job_format(r->job, "the string %.80s", spell_repr(r, object));
    case OBJECT_TYPE: return job_format(r->job, "the type %s", spell_str(r, object));
    case OBJECT_TUPLE:
        return job_format(r->job, "a %s of %d", is_kernel_list(object) ? "list" : "tuple", object.sequence->count);
    case OBJECT_LIST: return job_format(r->job, "a list of %d", object.sequence->count);
    case OBJECT_RECORD: {
        char *kind = job_format(r->job, "a %s", object.sequence->record);
        for (char *at = kind; (at = strchr(at, '_'));)
            *at = ' ';
        return kind;
    }
    case OBJECT_SLICE: return "a slice";
    case OBJECT_RANGE: return "a range";
    case OBJECT_METHOD: return "a method";
    case OBJECT_DICT: return "a dict";
    case OBJECT_FUNCTION:
    case OBJECT_BUILTIN: return job_format(r->job, "the function `%s`", spell_str(r, object));
    case OBJECT_MODULE: return job_format(r->job, "the module `%s`", spell_str(r, object));
    case OBJECT_CLASS: return job_format(r->job, "the class `%s`", spell_str(r, object));
    case OBJECT_TENSOR:
        return job_format(r->job, rank_of(object.tensor) ? "a tile of %s" : "a run-time %s", spell_str(r, object));
    default:
        return is_number(object) ? job_format(r->job, "the constant %s", spell_str(r, object)) : "an unknown value";
    }
}
