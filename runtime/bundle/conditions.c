// A case takes a call if all that its variant assumes is true of the arguments. Of several, the one that assumes most
// goes first, as a launch of the JIT would take the most specialised.
#include <stdlib.h>
#include <string.h>

#include "runtime/arguments/specialise.h"
#include "runtime/bundle/formula.h"
#include "runtime/bundle/spelling.h"
#include "runtime/jit/steps.h"

enum { RANK_OF_ONE_VALUE = 32 };

typedef struct Spelling {
    const Bundle *bundle;
    const Launcher *launcher;
    Case *c;
    Text numbers, strings; // the latter are slower to compare, so they come last
    Text exact_key, key_distance;
} Spelling;

PRINTF_LIKE(2, 3) static void require(Text *conditions, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *condition = job_vformat(conditions->job, format, arguments);
    va_end(arguments);
    text_printf(conditions, "%s%s", conditions->length ? " && " : "", condition);
}

void bundle_note(const Bundle *bundle, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *note = job_vformat(bundle->job, format, arguments);
    va_end(arguments);
    if (bundle->tells_notes)
        context_log(bundle->launchers.items[0]->kernel->module->context, TILEC_LOG_NOTE,
                    job_format(bundle->job, "note: %s", note));
}

const char *leaf_value(Job *job, const Launcher *launcher, const Leaf *leaf) {
    const Input *input = input_of(launcher, leaf->path);
    if (!leaf->is_run_time)
        return c_number(job, leaf->known, leaf->class == LEAF_REAL ? DTYPE_FP64 : DTYPE_I64);
    DType type = dtype_of(leaf->known->type);
    const char *own = c_type(job, type);
    if (input->is_chosen)
        return job_format(job, "(%s)%s", own, c_number(job, leaf->given, type));
    if (strcmp(own, input->type) == 0)
        return job_format(job, "a->%s", input->name);
    // A double that is out of a narrow type's range cannot be cast to it.
    bool is_whole_real = leaf->class == LEAF_INTEGER && strcmp(input->type, "double") == 0;
    return job_format(job, "(%s)%sa->%s", own, is_whole_real ? "(int64_t)" : "", input->name);
}

static void require_type_holds(Spelling *s, const Input *input, const Leaf *leaf) {
    Job *job = s->bundle->job;
    if (leaf->class != LEAF_INTEGER)
        return;
    if (strcmp(input->type, "double") == 0)
        require(&s->numbers, "%s_is_whole(a->%s)", s->bundle->prefix, input->name);
    DType type = dtype_of(leaf->known->type);
    if (dtype_bytes(type) < 8 && strcmp(input->type, c_type(job, type)) != 0) {
        require(&s->numbers, "%s == a->%s", leaf_value(job, s->launcher, leaf), input->name);
        s->c->rank++;
    }
}

static const char *guarded_value(const Spelling *s, const Leaf *leaf) {
    if (!is_integer(leaf->guard) && leaf->guard->kind != TILEC_ARG_FLOAT)
        return NULL;
    const char *value = c_number(s->bundle->job, leaf->guard, dtype_of(leaf->known->type));
    if (!value)
        job_fail(s->bundle->job, STATUS_INVALID,
                 "the decorators of %s depend on the value of `%s`, which a launcher in C cannot check", s->c->name,
                 leaf->path);
    bundle_note(s->bundle, "the decorators of %s depend on %s, so its launcher takes only %s there", s->c->name,
                leaf->path, value);
    return value;
}

static void add_to_key(Spelling *s, const Leaf *leaf, const char *value) {
    if (!s->c->is_key || !s->c->is_key[leaf->parameter] || leaf->given->kind != TILEC_ARG_INT ||
        leaf->class != LEAF_INTEGER)
        return;
    const char *tuned = c_integer(s->bundle->job, leaf->given->as.integer);
    require(s->c->needs_exact_key ? &s->numbers : &s->exact_key, "(int64_t)%s == %s", value, tuned);
    text_printf(&s->key_distance, "%s%s_ratio((int64_t)%s, %s)", s->key_distance.length ? " * " : "", s->bundle->prefix,
                value, tuned);
}

static void require_run_time(Spelling *s, const Input *input, const Leaf *leaf) {
    const char *value = leaf_value(s->bundle->job, s->launcher, leaf);
    require_type_holds(s, input, leaf);
    if (input->may_be_null)
        require(&s->numbers, "%s != 0", value);
    const char *only = leaf->known->kind == TILEC_ARG_INT ? "1" : guarded_value(s, leaf);
    if (only) {
        require(&s->numbers, "%s == %s", value, only);
        s->c->rank += RANK_OF_ONE_VALUE;
    } else if (leaf->known->size > 1) {
        require(&s->numbers, "%s %% %zu == 0", value, leaf->known->size);
        s->c->rank += __builtin_ctzll(leaf->known->size);
    }
    add_to_key(s, leaf, value);
}

static void require_input(Spelling *s, const Input *input) {
    Job *job = s->bundle->job;
    const Leaf *leaf = leaf_of(s->c, input->path);
    if (input->may_be_null && (!leaf || leaf->class == LEAF_NOTHING)) {
        require(&s->numbers, "a->%s == 0", input->name);
        return;
    }
    if (input->selector)
        require(&s->strings, "%s_is_text(a->%s, \"%s\")", s->bundle->prefix, input->selector,
                c_escaped(job, leaf ? leaf->kind : "absent"));
    if (leaf && leaf->is_run_time)
        require_run_time(s, input, leaf);
    else if (leaf && leaf->class < LEAF_NOTHING)
        require(&s->numbers, "a->%s == %s", input->name, leaf_value(job, s->launcher, leaf));
}

static void require_formula(Spelling *s, const char *text) {
    Formula formula = formula_translate(s->bundle, s->launcher, s->c, text, false);
    if (!formula.count)
        job_fail(s->bundle->job, STATUS_INVALID, "%s holds only where %s, which a launcher in C cannot check",
                 s->c->name, text);
    require(&s->numbers, "%s_holds(c, %s)", s->bundle->prefix, formula.members[0]);
    s->c->rank++;
}

static void spell_conditions(const Bundle *bundle, const Launcher *launcher, Case *c) {
    Text empty = {.job = bundle->job};
    Spelling s = {bundle, launcher, c, empty, empty, empty, empty};
    for (int i = 0; i < launcher->inputs.count; i++)
        if (!launcher->inputs.items[i]->is_chosen)
            require_input(&s, launcher->inputs.items[i]);
    for (int i = 0; i < c->guards.formulas.count; i++)
        require_formula(&s, c->guards.formulas.items[i]);
    if (s.strings.length)
        require(&s.numbers, "%s", s.strings.bytes);
    c->condition = s.numbers.length ? s.numbers.bytes : "1";
    c->exact_key = s.exact_key.bytes;
    c->key_distance = c->exact_key ? s.key_distance.bytes : NULL;
}

// Of the inputs that are chosen, or of the others.
static bool have_same_leaves(const Launcher *launcher, const Case *a, const Case *b, bool are_chosen) {
    for (int i = 0; i < launcher->inputs.count; i++) {
        const Input *input = launcher->inputs.items[i];
        const Leaf *first = leaf_of(a, input->path), *second = leaf_of(b, input->path);
        bool is_same = first && second ? argument_is_same(first->known, second->known) : first == second;
        if (!is_same && input->is_chosen == are_chosen)
            return false;
    }
    return true;
}

static const char *tile_ir(Job *job, const Case *c, Target target) {
    return compile_print_ir(compile_start_again(job, c->variant->code, target, TILEC_STAGE_IR)).data;
}

// For cases that take the same calls. Two copies of one kernel may have had other values for its globals, or for
// constants that are spelt alike. Where their tuning differs too, so does their IR, and only the arguments can tell.
static bool compute_the_same(Job *job, const Launcher *launcher, const Case *a, const Case *b) {
    if (case_target(a)->modes != case_target(b)->modes)
        return false;
    if (!have_same_leaves(launcher, a, b, true))
        return have_same_leaves(launcher, a, b, false);
    return strcmp(tile_ir(job, a, *case_target(a)), tile_ir(job, b, *case_target(a))) == 0;
}

static void account_for_hidden(const Bundle *bundle, const Launcher *launcher, const Case *first, const Case *hidden) {
    Job *job = bundle->job;
    if (strcmp(first->binary.ptx.data, hidden->binary.ptx.data) == 0)
        return;
    if (!compute_the_same(job, launcher, first, hidden))
        job_fail(job, STATUS_INVALID,
                 "%s and %s take the same arguments in C, but compute different things; bundle them apart", first->name,
                 hidden->name);
    bundle_note(bundle, "%s is left out for %s, since %s takes the same arguments", hidden->name,
                target_name(case_target(hidden)), first->name);
}

static void drop_hidden_cases(const Bundle *bundle, Launcher *launcher) {
    Job *job = bundle->job;
    Table firsts = {0};
    int kept = 0;
    for (int i = 0; i < launcher->cases.count; i++) {
        Case *c = launcher->cases.items[i];
        const char *key =
            job_format(job, "%d %s %s", case_target(c)->sm, c->condition, c->exact_key ? c->exact_key : "");
        void **first = table_slot(job, &firsts, key, strlen(key));
        if (*first)
            account_for_hidden(bundle, launcher, *first, c);
        else
            *first = launcher->cases.items[kept++] = c;
    }
    launcher->cases.count = kept;
}

static int by_precedence(const void *a, const void *b) {
    const Case *left = *(Case *const *)a, *right = *(Case *const *)b;
    if (case_target(left)->sm != case_target(right)->sm)
        return case_target(right)->sm - case_target(left)->sm;
    return left->rank != right->rank ? right->rank - left->rank : left->order - right->order;
}

void find_conditions(const Bundle *bundle, Launcher *launcher) {
    for (int i = 0; i < launcher->cases.count; i++) {
        launcher->cases.items[i]->order = i;
        spell_conditions(bundle, launcher, launcher->cases.items[i]);
    }
    drop_hidden_cases(bundle, launcher);
    qsort((void *)launcher->cases.items, (size_t)launcher->cases.count, sizeof(Case *), by_precedence);
}
