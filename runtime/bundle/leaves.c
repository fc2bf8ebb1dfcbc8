// A case's arguments, with their tuples flattened.
#include <math.h>
#include <string.h>

#include "runtime/arguments/signature.h"
#include "runtime/arguments/specialise.h"
#include "runtime/arguments/values.h"
#include "runtime/bundle/bundle.h"
#include "runtime/transcript.h"

// Of a tuple that starts with TILEC_CALL.
enum { CALLEE = 1, FIRST_OPERAND };

static const tilec_arg ABSENT = {.kind = TILEC_ARG_ABSENT};

const Leaf *leaf_of(const Case *c, const char *path) {
    return table_get(&c->leaves_by_path, path, strlen(path));
}

// An integer's width follows from its value, as in a launch from Python.
static void classify_run_time(Leaf *leaf) {
    DType type = dtype_of(leaf->known->type);
    leaf->kind = type == DTYPE_I32 || type == DTYPE_I64 ? "int" : tilec_type_name(leaf->known->type);
    if (dtype_is_pointer(type))
        leaf->class = LEAF_POINTER;
    else if (dtype_is_float(type))
        leaf->class = type == DTYPE_FP32 || type == DTYPE_FP64 ? LEAF_REAL : LEAF_BITS;
    else
        leaf->class = LEAF_INTEGER;
}

static bool is_marked(const tilec_arg *tuple, const char *mark) {
    const tilec_arg *first = tuple->kind == TILEC_ARG_TUPLE && tuple->size > 2 ? tuple->as.members : &ABSENT;
    return first->kind == TILEC_ARG_STRING && strcmp(first->as.string, mark) == 0;
}

// A host passes a constant of its own as a name that it then resolves, which is only a number. A recording has the
// answer, and an object there has a description.
static const tilec_arg *as_resolved(Job *job, const Case *c, const tilec_arg *known) {
    enum { DESCRIPTION = 2 };
    const Transcript *transcript = c->variant->code->kernel->module->transcript;
    if (!transcript || known->kind != TILEC_ARG_FUNCTION || !known->as.function->module || !known->as.function->name)
        return known;
    const char *question = job_format(job, "%s:%s", known->as.function->module, known->as.function->name);
    const Answer *answer = table_get(&transcript->by_question, question, strlen(question));
    if (!answer || answer->value.kind != TILEC_ARG_TUPLE)
        return known;
    return is_marked(&answer->value, TILEC_OBJECT) ? &answer->value.as.members[DESCRIPTION] : &answer->value;
}

static const char *spell_constant(Job *job, const Case *c, const Leaf *leaf) {
    if (c->spellings && c->spellings[leaf->parameter])
        return c->spellings[leaf->parameter];
    const tilec_arg *value = as_resolved(job, c, leaf->known);
    Text spelling = {.job = job};
    value_spell(&spelling, value);
    return value->kind == TILEC_ARG_STRING ? value->as.string : text_string(&spelling);
}

static void classify_constant(Job *job, const Case *c, Leaf *leaf) {
    const tilec_arg *known = leaf->known;
    leaf->class = known->kind == TILEC_ARG_NONE ? LEAF_NOTHING : LEAF_OTHER;
    leaf->kind = spell_constant(job, c, leaf);
    if (known->kind == TILEC_ARG_INT || known->kind == TILEC_ARG_BOOL) {
        leaf->class = LEAF_INTEGER;
        leaf->kind = known->kind == TILEC_ARG_INT ? "int" : "bool";
    } else if (known->kind == TILEC_ARG_FLOAT && !isnan(known->as.real)) {
        leaf->class = LEAF_REAL;
        leaf->kind = "float";
    }
}

static const tilec_arg *member_of(const tilec_arg *tuple, size_t index) {
    return tuple->kind == TILEC_ARG_TUPLE && index < tuple->size ? &tuple->as.members[index] : &ABSENT;
}

// A call's operands count from zero, and a descriptor's have their names.
static const char *member_name(Job *job, const tilec_arg *tuple, size_t index) {
    static const char *const of_descriptor[] = {"base", "shape", "strides", "block_shape", "padding"};
    if (!is_marked(tuple, TILEC_CALL))
        return job_format(job, "%zu", index);
    if (index == CALLEE)
        return "class";
    const tilec_arg *callee = &tuple->as.members[CALLEE];
    const char *name = callee->kind == TILEC_ARG_FUNCTION ? callee->as.function->name : NULL;
    size_t operand = index - FIRST_OPERAND;
    bool is_named = is_same_string(name, "make_tensor_descriptor") && operand < (size_t)COUNT_OF(of_descriptor);
    return is_named ? of_descriptor[operand] : job_format(job, "%zu", operand);
}

static void add_leaves(Job *job, Case *c, Leaf whole) {
    const tilec_arg *known = whole.known;
    if (known->kind == TILEC_ARG_TUPLE) {
        for (size_t i = is_marked(known, TILEC_CALL) ? CALLEE : 0; i < known->size; i++) {
            const char *path = job_format(job, "%s.%s", whole.path, member_name(job, known, i));
            add_leaves(job, c,
                       (Leaf){path, whole.parameter, .known = member_of(known, i), .guard = member_of(whole.guard, i),
                              .given = member_of(whole.given, i)});
        }
        return;
    }
    Leaf *leaf = job_copy(job, &whole, sizeof whole);
    bool is_constexpr = c->variant->code->signature.rules[leaf->parameter].is_constexpr;
    leaf->is_run_time = !is_constexpr && (known->kind == TILEC_ARG_TYPE || known->kind == TILEC_ARG_INT);
    if (leaf->is_run_time)
        classify_run_time(leaf);
    else
        classify_constant(job, c, leaf);
    PUSH(job, c->leaves, leaf);
    *table_slot(job, &c->leaves_by_path, leaf->path, strlen(leaf->path)) = leaf;
}

void find_leaves(Job *job, Case *c) {
    const Arguments *signature = &c->variant->code->signature;
    for (int i = 0; i < signature->count; i++) {
        const tilec_arg *given = case_was_given(c, i) ? &c->given[i] : &c->variant->info.args[i];
        add_leaves(job, c,
                   (Leaf){signature->rules[i].name, i, .known = &signature->items[i], .guard = &c->guards.values[i],
                          .given = given});
    }
}
