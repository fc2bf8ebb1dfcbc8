// Sequences, dicts, truth and equality.
#include <math.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/host.h"
#include "compiler/frontend/tensors.h"

Object make_sequence(Reader *r, ObjectKind kind, const Object *items, int count) {
    spend_bytes(r, sizeof(Sequence) + (size_t)count * sizeof(Object));
    Sequence *sequence = NEW(r->job, Sequence);
    sequence->items = NEW_ARRAY(r->job, Object, count);
    sequence->count = sequence->capacity = count;
    sequence->origin = current_origin(r);
    if (items && count)
        memcpy(sequence->items, items, (size_t)count * sizeof *items);
    return (Object){.kind = kind, .sequence = sequence};
}

Object make_pair(Reader *r, ObjectKind kind, Object first, Object second) {
    return make_sequence(r, kind, (Object[]){first, second}, 2);
}

Object make_text(Reader *r, const char *bytes, size_t length) {
    spend_bytes(r, length + 16);
    return make_string(job_copy(r->job, bytes, length));
}

void sequence_add(Reader *r, Object sequence, Object item) {
    spend_bytes(r, 2 * sizeof item);
    PUSH(r->job, *sequence.sequence, item);
}

Object copy_sequence(Reader *r, Object original) {
    const Sequence *from = original.sequence;
    Object copy = make_sequence(r, original.kind, from->items, original.kind == OBJECT_DICT ? 0 : from->count);
    for (int i = 0; original.kind == OBJECT_DICT && i < from->count; i += 2)
        dict_store(r, copy, from->items[i], from->items[i + 1]);
    copy.sequence->fields = from->fields;
    copy.sequence->record = from->record;
    copy.sequence->class = from->class;
    copy.sequence->is_kernel_list = from->is_kernel_list;
    copy.sequence->spoilt = from->spoilt;
    return copy;
}

Object make_record(Reader *r, const char *kind, const char *const *fields, const Object *items, int count) {
    Object record = make_sequence(r, OBJECT_RECORD, items, count);
    record.sequence->fields = fields;
    record.sequence->record = kind;
    return record;
}

Object join_strings(Reader *r, const char *separator, const Sequence *strings) {
    Text text = {.job = r->job};
    for (int i = 0; i < strings->count; i++) {
        if (strings->items[i].kind != OBJECT_STRING)
            fail(r, "only strings can be joined, not %s", describe(r, strings->items[i]));
        spend_bytes(r, 2 * (strlen(separator) + strlen(strings->items[i].string)) + 1);
        text_add(&text, i ? separator : "");
        text_add(&text, strings->items[i].string);
    }
    return make_string(text_string(&text));
}

Object *field_slot(Object record, const char *name) {
    const Sequence *sequence = record.sequence;
    for (int i = 0; sequence->fields && i < sequence->count; i++)
        if (strcmp(sequence->fields[i], name) == 0)
            return &sequence->items[i];
    return NULL;
}

Object record_field(Object record, const char *name) {
    const Object *slot = field_slot(record, name);
    return slot ? *slot : UNBOUND;
}

void add_field(Reader *r, Object record, const char *name, Object value) {
    Sequence *sequence = record.sequence;
    spend_bytes(r, (size_t)sequence->count * sizeof name);
    const char **fields = NEW_ARRAY(r->job, const char *, sequence->count + 1);
    for (int i = 0; i < sequence->count; i++)
        fields[i] = sequence->fields[i];
    fields[sequence->count] = name;
    sequence->fields = fields;
    sequence_add(r, record, value);
}

static bool is_whole(double real) {
    return fabs(real) < 0x1p127 && real == trunc(real);
}

static const char *spell_key(Reader *r, Object key);

static const char *spell_compound_key(Reader *r, Object key) {
    const Sequence *sequence = key.sequence;
    const Class *class = sequence->class;
    if (class && (find_special(r, key, "__eq__").kind || find_special(r, key, "__hash__").kind))
        fail(r, "a key with an equality of its own is not supported");
    if (class && (class->kind == CLASS_PLAIN || class->kind == CLASS_ENUM))
        return job_format(r->job, "<%p>", (const void *)sequence);
    if (key.kind == OBJECT_LIST || key.kind == OBJECT_DICT) {
        if (key.kind == OBJECT_DICT || follows_python(r))
            raise_exception(r, "TypeError", "%s cannot be a key", describe(r, key));
    } else if (key.kind != OBJECT_TUPLE && !(class && class->is_frozen)) {
        fail(r, "%s is not supported as a key", describe(r, key));
    }
    Text text = {.job = r->job};
    text_printf(&text, "(%p", is_list(key) ? NULL : (const void *)class);
    descend(r);
    for (int i = 0; i < sequence->count; i++)
        text_printf(&text, ",%s", spell_key(r, sequence->items[i]));
    ascend(r);
    text_add(&text, ")");
    spend_bytes(r, 2 * text.length);
    return text_string(&text);
}

// Keys that Python holds equal are spelt alike.
static const char *spell_key(Reader *r, Object key) {
    if (is_tensor(key))
        fail(r, "a run-time value cannot be the key of a dict");
    if (key.kind == OBJECT_HOST)
        return host_key(r, key);
    key = unless_spoilt(r, key);
    key.host = 0;
    if (has_sequence(key))
        return spell_compound_key(r, key);
    switch (key.kind) {
    case OBJECT_UNKNOWN: fail_for_unknown(r, key);
    case OBJECT_BOOL:
    case OBJECT_INTEGER: return spell_integer(r, key.integer);
    case OBJECT_FLOAT:
        if (isnan(key.real))
            fail(r, "NaN is not supported as a key");
        return is_whole(key.real) ? spell_integer(r, (__int128)key.real) : spell_repr(r, key);
    case OBJECT_FUNCTION: return job_format(r->job, "<%p>", (const void *)key.routine);
    case OBJECT_CLASS: return job_format(r->job, "<%p>", (const void *)key.class);
    default: return key.is_torch ? job_format(r->job, "torch.%s", spell_repr(r, key)) : spell_repr(r, key);
    }
}

Object *dict_slot(Reader *r, Object dict, Object key) {
    const char *spelling = spell_key(r, key);
    const int *position = table_get(&dict.sequence->index, spelling, strlen(spelling));
    return position ? &dict.sequence->items[*position] : NULL;
}

Object dict_find(Reader *r, Object dict, Object key) {
    const Object *slot = dict_slot(r, dict, key);
    return slot ? *slot : UNBOUND;
}

void dict_store(Reader *r, Object dict, Object key, Object value) {
    const char *spelling = spell_key(r, key);
    void **slot = table_slot(r->job, &dict.sequence->index, spelling, strlen(spelling));
    if (!*slot) {
        spend_bytes(r, dict.sequence->count ? 128 : 1024);
        sequence_add(r, dict, key);
        *slot = job_copy(r->job, &dict.sequence->count, sizeof(int));
        sequence_add(r, dict, value);
    }
    dict.sequence->items[*(const int *)*slot] = value;
}

void dict_remove(Reader *r, Object dict, Object key) {
    Sequence *sequence = dict.sequence;
    const Object *removed = dict_slot(r, dict, key), *entries = sequence->items;
    if (!removed)
        return;
    int count = sequence->count;
    sequence->items = NULL;
    sequence->count = sequence->capacity = 0;
    sequence->index = (Table){0};
    for (int i = 0; i < count; i += 2)
        if (entries + i + 1 != removed)
            dict_store(r, dict, entries[i], entries[i + 1]);
}

static Object range_items(Reader *r, const Object *range) {
    __int128 bounds[3];
    for (int i = 0; i < 3; i++) {
        Object bound = constant_of(range[i]);
        if (is_unknown(bound))
            fail_for_unknown(r, bound);
        if (!is_integer(bound))
            fail(r,
                 "this range is unrolled, so its bounds must be compile-time integers, not %s; declare the "
                 "parameter as `tl.constexpr`, or use `for ... in range(...)`",
                 describe(r, bound));
        if (bound.integer > UINT64_MAX || bound.integer < INT64_MIN)
            fail(r, "the bounds of a range must fit in 64 bits");
        bounds[i] = bound.integer;
    }
    __int128 step = bounds[RANGE_STEP], distance = bounds[RANGE_STOP] - bounds[RANGE_START];
    if (!step)
        fail(r, "the step of a range cannot be zero");
    __int128 count = (distance + step - (step > 0 ? 1 : -1)) / step;
    spend_steps(r, count > MAX_STEPS ? MAX_STEPS + 1 : count < 0 ? 0 : (int)count);
    Object list = make_sequence(r, OBJECT_LIST, NULL, count < 0 ? 0 : (int)count);
    for (int i = 0; i < count; i++)
        list.sequence->items[i] = make_integer(bounds[RANGE_START] + i * step);
    return list;
}

const Sequence *items_of(Reader *r, Object object) {
    object = unless_spoilt(r, object);
    if (is_list(object))
        return object.sequence;
    if (object.host)
        return host_items(r, object);
    if (object.kind == OBJECT_RANGE)
        return range_items(r, object.sequence->items).sequence;
    if (is_unknown(object))
        fail_for_unknown(r, object);
    if (object.kind == OBJECT_CLASS)
        return enum_members(r, object.class).sequence;
    Object list = make_sequence(r, OBJECT_LIST, NULL, 0);
    if (is_record(object, "iterator") || find_special(r, object, "__iter__").kind) {
        Object iterator = make_iterator(r, object);
        for (Object item; (item = next_item(r, iterator)).kind;)
            sequence_add(r, list, item);
    } else if (object.kind == OBJECT_DICT) {
        for (int i = 0; i < object.sequence->count; i += 2)
            sequence_add(r, list, object.sequence->items[i]);
    } else if (object.kind == OBJECT_STRING) {
        for (const char *at = object.string, *end = at; *at; at = end) {
            for (end++; (*end & 0xC0) == 0x80;)
                end++;
            sequence_add(r, list, make_text(r, at, (size_t)(end - at)));
        }
    } else {
        fail(r, "%s cannot be iterated over or unpacked", describe(r, object));
    }
    return list.sequence;
}

bool truth_of(Reader *r, Object object) {
    if (object.host)
        return host_truth(r, object);
    object = unless_spoilt(r, constant_of(object));
    switch (object.kind) {
    case OBJECT_NONE: return false;
    case OBJECT_BOOL:
    case OBJECT_INTEGER: return object.integer != 0;
    case OBJECT_FLOAT: return object.real != 0;
    case OBJECT_STRING: return *object.string != 0;
    case OBJECT_TUPLE:
    case OBJECT_LIST:
    case OBJECT_DICT: return object.sequence->count > 0;
    case OBJECT_RANGE: return items_of(r, object)->count > 0;
    case OBJECT_RECORD: {
        Object own = call_special(r, object, "__bool__", NULL, 0);
        own = own.kind ? own : call_special(r, object, "__len__", NULL, 0);
        return !own.kind || truth_of(r, own);
    }
    case OBJECT_UNKNOWN:
        if (!object.unknown->truth.kind)
            fail_for_unknown(r, object);
        return object.unknown->truth.integer;
    case OBJECT_TENSOR: fail(r, "a compile-time value is needed here, not %s", describe(r, object));
    default: return true;
    }
}

// A container holds a NaN equal to itself only if the two are one object.
bool items_equal(Reader *r, Object a, Object b) {
    if (a.kind == OBJECT_FLOAT && b.kind == OBJECT_FLOAT && isnan(a.real) && isnan(b.real) && follows_python(r))
        fail(r, "comparing NaNs inside containers is not supported");
    return (has_sequence(a) && a.kind == b.kind && a.sequence == b.sequence) || objects_equal(r, a, b);
}

static bool sequences_equal(Reader *r, Object a, Object b) {
    const Sequence *left = a.sequence, *right = b.sequence;
    if (a.kind == OBJECT_RANGE && follows_python(r)) {
        left = items_of(r, a);
        right = items_of(r, b);
    }
    int count = left->count;
    if (a.kind == OBJECT_RECORD) {
        const Class *class = left->class;
        if (class != right->class || strcmp(left->record, right->record) != 0)
            return false;
        if ((class && class->kind != CLASS_DATA) || is_record(a, "iterator") || is_record(a, "buffer"))
            return left == right;
        count = class ? min_int(class->fields.sequence->count / 2, min_int(count, right->count)) : count;
    }
    bool is_equal = left->count == right->count || (a.kind == OBJECT_RECORD && left->class);
    descend(r);
    for (int i = 0; is_equal && i < count; i++)
        if (a.kind != OBJECT_DICT)
            is_equal = items_equal(r, left->items[i], right->items[i]);
        else if (i % 2)
            is_equal = items_equal(r, left->items[i], dict_find(r, b, left->items[i - 1]));
    ascend(r);
    return is_equal;
}

// An integer need not survive its conversion to a float.
double compare_numbers(Object a, Object b) {
    if (is_integer(a) && is_integer(b))
        return (a.integer > b.integer) - (a.integer < b.integer);
    double x = real_of(a), y = real_of(b);
    if (x != y || a.kind == b.kind)
        return x == y ? 0 : x - y;
    if (fabs(x) == 0x1p127 && x > 0)
        return is_integer(a) ? -1 : 1;
    return compare_numbers(is_integer(a) ? a : make_integer((__int128)x),
                           is_integer(b) ? b : make_integer((__int128)y));
}

// In a kernel a list equals a tuple of the same items, as in Triton.
bool objects_equal(Reader *r, Object a, Object b) {
    spend_steps(r, 1);
    if (is_number(a) && is_number(b))
        return compare_numbers(a, b) == 0;
    Object own = call_special(r, a, "__eq__", &b, 1);
    own = own.kind ? own : call_special(r, b, "__eq__", &a, 1);
    if (own.kind)
        return truth_of(r, own);
    if (a.kind != b.kind && !(is_list(a) && is_list(b) && !follows_python(r)))
        return false;
    if (has_sequence(a))
        return sequences_equal(r, a, b);
    switch (a.kind) {
    case OBJECT_STRING: spend_steps(r, (int)(strlen(a.string) / 64)); return strcmp(a.string, b.string) == 0;
    case OBJECT_TYPE:
        return a.is_torch == b.is_torch && a.type.element == b.type.element && a.type.foreign == b.type.foreign &&
               (a.type.shape && b.type.shape ? shape_equal(a.type.shape, b.type.shape) : a.type.shape == b.type.shape);
    case OBJECT_FUNCTION: return a.routine == b.routine;
    case OBJECT_BUILTIN:
        return a.builtin->name == b.builtin->name && a.builtin->call == b.builtin->call &&
               a.builtin->variant == b.builtin->variant;
    case OBJECT_MODULE: return a.module == b.module;
    case OBJECT_CLASS: return a.class == b.class;
    case OBJECT_HOST: return host_is_same(r, a, b);
    case OBJECT_TENSOR: return a.tensor == b.tensor;
    case OBJECT_UNKNOWN: return a.unknown == b.unknown;
    default: return true;
    }
}

bool objects_identical(Reader *r, Object a, Object b) {
    if (a.kind != b.kind || a.member != b.member || a.host != b.host || a.is_wrapped != b.is_wrapped)
        return false;
    if (a.kind == OBJECT_FLOAT)
        return isnan(a.real) ? isnan(b.real) : a.real == b.real && signbit(a.real) == signbit(b.real);
    if (!has_sequence(a))
        return objects_equal(r, a, b);
    const Sequence *left = a.sequence, *right = b.sequence;
    if (left == right || a.kind != OBJECT_TUPLE)
        return left == right;
    bool is_same = left->count == right->count && left->class == right->class;
    descend(r);
    for (int i = 0; is_same && i < left->count; i++)
        is_same = objects_identical(r, left->items[i], right->items[i]);
    ascend(r);
    return is_same;
}

// An iterator, and an instance that is only equal to itself, do not depend on what they hold.
static bool shows_content(Object object) {
    const Class *class = object.sequence->class;
    return class ? class->kind != CLASS_PLAIN : !is_record(object, "iterator");
}

Object find_within(Reader *r, Object object, ObjectKind kind) {
    object = kind == OBJECT_UNKNOWN ? unless_spoilt(r, object) : object;
    if (object.kind == kind)
        return object;
    Object found = UNBOUND;
    if (has_sequence(object) && shows_content(object)) {
        descend(r);
        spend_steps(r, object.sequence->count / 8);
        for (int i = 0; !found.kind && i < object.sequence->count; i++)
            found = find_within(r, object.sequence->items[i], kind);
        ascend(r);
    }
    return found;
}
