// Sequences, dicts, truth and equality.
#include "compiler/frontend/tensors.h"

Object make_sequence(Reader *r, ObjectKind kind, const Object *items, int count) {
    spend_bytes(r, sizeof(Sequence) + (size_t)count * sizeof(Object));
    Sequence *sequence = NEW(r->job, Sequence);
    sequence->items = NEW_ARRAY(r->job, Object, count);
    sequence->count = sequence->capacity = count;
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
    copy.sequence->is_set = from->is_set;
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

Object record_field(Object record, const char *name) {
    const Sequence *sequence = record.sequence;
    for (int i = 0; sequence->fields && i < sequence->count; i++)
        if (strcmp(sequence->fields[i], name) == 0)
            return sequence->items[i];
    return UNBOUND;
}

// Keys that Python holds equal are spelt alike.
static const char *spell_key(Reader *r, Object key) {
    if (find_within(r, key, OBJECT_TENSOR).kind)
        fail(r, "a run-time value cannot be the key of a dict");
    if (key.kind == OBJECT_HOST)
        return host_key(r, key);
    key.host = 0;
    bool is_whole =
        key.kind == OBJECT_FLOAT && key.real > -1e18 && key.real < 1e18 && key.real == (double)(int64_t)key.real;
    if (is_integer(key) || is_whole)
        return spell_integer(r, is_whole ? (int64_t)key.real : key.integer);
    return spell_repr(r, key);
}

Object dict_find(Reader *r, Object dict, Object key) {
    const char *spelling = spell_key(r, key);
    const int *position = table_get(&dict.sequence->index, spelling, strlen(spelling));
    return position ? dict.sequence->items[*position] : UNBOUND;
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

static Object range_items(Reader *r, const Object *range) {
    __int128 bounds[3];
    for (int i = 0; i < 3; i++) {
        Object bound = constant_of(range[i]);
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
    if (is_list(object))
        return object.sequence;
    if (object.host)
        return host_items(r, object);
    if (object.kind == OBJECT_RANGE)
        return range_items(r, object.sequence->items).sequence;
    if (is_unknown(object))
        fail_for_unknown(r, object);
    Object list = make_sequence(r, OBJECT_LIST, NULL, 0);
    if (object.kind == OBJECT_DICT) {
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
    object = constant_of(object);
    switch (object.kind) {
    case OBJECT_NONE: return false;
    case OBJECT_BOOL:
    case OBJECT_INTEGER: return object.integer != 0;
    case OBJECT_FLOAT: return object.real != 0;
    case OBJECT_STRING: return *object.string != 0;
    case OBJECT_TUPLE:
    case OBJECT_LIST:
    case OBJECT_DICT:
    case OBJECT_RANGE: return items_of(r, object)->count > 0;
    case OBJECT_UNKNOWN: fail_for_unknown(r, object);
    case OBJECT_TENSOR: fail(r, "a compile-time value is needed here, not %s", describe(r, object));
    default: return true;
    }
}

static bool sequences_equal(Reader *r, Object a, Object b) {
    const Sequence *left = a.sequence, *right = b.sequence;
    bool is_equal = left->count == right->count && (a.kind != OBJECT_RECORD || is_record(b, left->record));
    descend(r);
    for (int i = 0; is_equal && i < left->count; i++)
        if (a.kind != OBJECT_DICT)
            is_equal = objects_equal(r, left->items[i], right->items[i]);
        else if (i % 2)
            is_equal = objects_equal(r, left->items[i], dict_find(r, b, left->items[i - 1]));
    ascend(r);
    return is_equal;
}

// A list equals a tuple of the same items, as it does in Triton's kernels.
bool objects_equal(Reader *r, Object a, Object b) {
    spend_steps(r, 1);
    if (is_number(a) && is_number(b))
        return is_integer(a) && is_integer(b) ? a.integer == b.integer : real_of(a) == real_of(b);
    if (a.kind != b.kind && !(is_list(a) && is_list(b)))
        return false;
    if (has_sequence(a))
        return sequences_equal(r, a, b);
    switch (a.kind) {
    case OBJECT_STRING: spend_steps(r, (int)(strlen(a.string) / 64)); return strcmp(a.string, b.string) == 0;
    case OBJECT_TYPE:
        return a.type.element == b.type.element && a.type.foreign == b.type.foreign &&
               (a.type.shape && b.type.shape ? shape_equal(a.type.shape, b.type.shape) : a.type.shape == b.type.shape);
    case OBJECT_FUNCTION: return a.routine == b.routine;
    case OBJECT_BUILTIN: return a.builtin == b.builtin;
    case OBJECT_MODULE: return a.module == b.module;
    case OBJECT_CLASS: return a.class == b.class;
    case OBJECT_HOST: return host_is_same(r, a, b);
    case OBJECT_TENSOR: return a.tensor == b.tensor;
    case OBJECT_UNKNOWN: return a.unknown == b.unknown;
    default: return true;
    }
}

Object find_within(Reader *r, Object object, ObjectKind kind) {
    if (object.kind == kind)
        return object;
    Object found = UNBOUND;
    if (has_sequence(object)) {
        descend(r);
        spend_steps(r, object.sequence->count / 8);
        for (int i = 0; !found.kind && i < object.sequence->count; i++)
            found = find_within(r, object.sequence->items[i], kind);
        ascend(r);
    }
    return found;
}
