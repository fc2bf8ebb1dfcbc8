// A launcher has one list of C parameters for all its cases. It is the kernel's own list with tuples flattened, less
// the constants that decorators choose, and those that are no numbers and never vary. Where cases differ in more than a
// value shows, a string says which is meant. For
//
//     x=*fp16  bias=None   n=i32  BLOCK=64   ACT='relu'
//     x=*bf16  bias=*bf16  n=i64  BLOCK=128  ACT='gelu'
//
// it takes x, the type of x, bias or null, n, BLOCK and ACT. The type of bias follows from that of x.
#include <stdlib.h>
#include <string.h>

#include "runtime/arguments/signature.h"
#include "runtime/arguments/specialise.h"
#include "runtime/bundle/bundle.h"
#include "runtime/bundle/spelling.h"

const Input *input_of(const Launcher *launcher, const char *path) {
    return table_get(&launcher->inputs_by_path, path, strlen(path));
}

static void add_inputs(Job *job, Launcher *launcher, const Case *c) {
    for (int i = 0; i < c->leaves.count; i++) {
        const Leaf *leaf = c->leaves.items[i];
        void **slot = table_slot(job, &launcher->inputs_by_path, leaf->path, strlen(leaf->path));
        if (*slot)
            continue;
        Input *input = *slot = NEW(job, Input);
        *input = (Input){leaf->path, leaf->parameter, .order = launcher->inputs.count};
        PUSH(job, launcher->inputs, input);
    }
}

// Two functions or objects may go by one name, and callers must still say which they mean.
static void tell_namesakes_apart(Job *job, const Case *c, Table *owners) {
    for (int i = 0; i < c->leaves.count; i++) {
        Leaf *leaf = c->leaves.items[i];
        const char *name = leaf->kind;
        for (int number = 2; leaf->known->kind == TILEC_ARG_FUNCTION; number++) {
            const char *key = job_format(job, "%s %s", leaf->path, leaf->kind);
            void **owner = table_slot(job, owners, key, strlen(key));
            *owner = *owner ? *owner : (void *)leaf->known;
            if (argument_is_same(*owner, leaf->known))
                break;
            leaf->kind = job_format(job, "%s#%d", name, number);
        }
    }
}

static int by_position(const void *a, const void *b) {
    const Input *left = *(Input *const *)a, *right = *(Input *const *)b;
    return left->parameter != right->parameter ? left->parameter - right->parameter : left->order - right->order;
}

// The launcher then supplies it. It can do so for a run-time value only if that is a number.
static bool is_chosen(const Bundle *bundle, const Launcher *launcher, const Input *input) {
    bool is_ever_given = false, is_ever_chosen = false, is_run_time = false;
    for (int i = 0; i < launcher->cases.count; i++) {
        const Case *c = launcher->cases.items[i];
        const Leaf *leaf = leaf_of(c, input->path);
        if (leaf && leaf->is_run_time) {
            is_run_time = true;
            if (bundle->is_one_variant || !c_number(bundle->job, leaf->given, dtype_of(leaf->known->type)))
                return false;
        }
        is_ever_given |= case_was_given(c, input->parameter);
        is_ever_chosen |= c->is_chosen && c->is_chosen[input->parameter];
        is_ever_chosen |= c->is_key && has_suffix(input->path, ".block_shape"); // as a configuration's pre_hook sets it
    }
    return is_ever_chosen || bundle->is_one_variant || (!is_ever_given && !is_run_time);
}

static bool has_value(const Leaf *leaf) {
    return leaf && leaf->class < LEAF_NOTHING;
}

static DType type_of(const Leaf *leaf) {
    if (leaf->is_run_time)
        return dtype_of(leaf->known->type);
    return leaf->class == LEAF_REAL ? DTYPE_FP64 : DTYPE_I64;
}

// Null if no case has a value. An i32 is taken in 64 bits, so that a larger value is refused and not cut short.
static const char *value_type(const Bundle *bundle, const Launcher *launcher, const Input *input) {
    Job *job = bundle->job;
    const Case *first = NULL;
    const char *type = NULL;
    bool has_reals = false;
    for (int i = 0; i < launcher->cases.count; i++) {
        const Case *c = launcher->cases.items[i];
        const Leaf *leaf = leaf_of(c, input->path);
        if (!has_value(leaf))
            continue;
        first = first ? first : c;
        LeafClass other = leaf_of(first, input->path)->class;
        bool are_numbers =
            other != LEAF_POINTER && other != LEAF_BITS && leaf->class != LEAF_POINTER && leaf->class != LEAF_BITS;
        bool is_widened = type_of(leaf) == DTYPE_I32 && !bundle->is_one_variant;
        const char *own = c_type(job, is_widened ? DTYPE_I64 : type_of(leaf));
        bool is_same = !type || strcmp(type, own) == 0;
        if (!are_numbers && !(is_same && other == leaf->class) && !input->is_chosen)
            job_fail(job, STATUS_INVALID, "no C type holds `%s` of both %s and %s; bundle them apart", input->path,
                     first->name, c->name);
        has_reals |= leaf->class == LEAF_REAL;
        type = is_same ? own : has_reals ? "double" : "int64_t";
    }
    return type;
}

// Null where the null pointer already says so.
static const char *kind_of(const Case *c, const Input *input) {
    const Leaf *leaf = leaf_of(c, input->path);
    if (input->may_be_null && (!leaf || leaf->class == LEAF_NOTHING))
        return NULL;
    return leaf ? leaf->kind : "absent";
}

// Whether cases that have the same selectors so far also agree on this input's kind.
static bool kind_follows(Job *job, const Launcher *launcher, const Input *input, const Text *selections) {
    Table kinds = {0};
    for (int i = 0; i < launcher->cases.count; i++) {
        const char *kind = kind_of(launcher->cases.items[i], input),
                   *key = selections ? text_string(&selections[i]) : "";
        void **slot = table_slot(job, &kinds, key, strlen(key));
        if (kind && *slot && strcmp(*slot, kind) != 0)
            return false;
        *slot = kind ? (void *)kind : *slot;
    }
    return true;
}

static bool is_pointer(const Input *input) {
    return input->type && strcmp(input->type, "CUdeviceptr") == 0;
}

static bool is_ever_nothing(const Launcher *launcher, const Input *input) {
    for (int i = 0; i < launcher->cases.count; i++) {
        const Leaf *leaf = leaf_of(launcher->cases.items[i], input->path);
        if (!leaf || leaf->class == LEAF_NOTHING)
            return true;
    }
    return false;
}

// The prefixes keep the names clear of keywords, macros and the launcher's own.
static void describe_inputs(const Bundle *bundle, const Launcher *launcher) {
    Job *job = bundle->job;
    Table names = {0};
    Text *selections = NEW_ARRAY(job, Text, launcher->cases.count); // of each case: its pointers' selectors so far
    for (int i = 0; i < launcher->cases.count; i++)
        selections[i].job = job;
    for (int k = 0; k < launcher->inputs.count; k++) {
        Input *input = launcher->inputs.items[k];
        const char *name = c_identifier(job, input->path);
        input->is_chosen = is_chosen(bundle, launcher, input);
        input->type = value_type(bundle, launcher, input);
        input->name = c_unique_name(job, &names, job_format(job, "arg_%s", name));
        input->may_be_null = is_pointer(input) && is_ever_nothing(launcher, input);
        if (input->is_chosen || kind_follows(job, launcher, input, is_pointer(input) ? selections : NULL))
            continue;
        input->selector = input->type ? c_unique_name(job, &names, job_format(job, "type_%s", name)) : input->name;
        for (int i = 0; is_pointer(input) && i < launcher->cases.count; i++) {
            const char *kind = kind_of(launcher->cases.items[i], input);
            text_printf(&selections[i], "%s ", kind ? kind : "null");
        }
    }
}

void find_inputs(const Bundle *bundle, Launcher *launcher) {
    Table owners = {0};
    for (int i = 0; i < launcher->cases.count; i++) {
        Case *c = launcher->cases.items[i];
        find_leaves(bundle->job, c);
        tell_namesakes_apart(bundle->job, c, &owners);
        if (c->fallback)
            find_leaves(bundle->job, c->fallback);
        add_inputs(bundle->job, launcher, c);
    }
    if (launcher->inputs.count)
        qsort((void *)launcher->inputs.items, (size_t)launcher->inputs.count, sizeof(Input *), by_position);
    describe_inputs(bundle, launcher);
}
