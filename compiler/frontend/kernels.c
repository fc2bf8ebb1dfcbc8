// Opens a file, finds its kernels and reads their parameters.
#include <ctype.h>

#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/decorators/decorators.h"
#include "compiler/frontend/doubts.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/nested_kernels.h"

static Reader *follow_top_levels(Job *job, const ReaderOptions *options, Table skipped_packages) {
    Reader *r = NEW(job, Reader);
    r->job = job;
    r->skipped_packages = skipped_packages;
    r->options = *options;
    phase_enter(options->timer, PHASE_PARSE);
    open_main_module(r);
    r->language = host_module(r, "triton.language");
    r->python = host_module(r, "builtins");
    start_afresh(r);
    r->environment = make_frame(r, r->main, NULL);
    r->environment->origin.module = r->python;
    read_defines(r);
    // Python would have imported the packages around it first.
    if (*r->main->package && !options->resolve)
        run_import(r, r->main->package);
    globals_of(r, r->main);
    if (r->main_fault)
        fail_again(r, r->main_fault);
    return r;
}

static bool has_kernels(const Reader *r) {
    const Frame *globals = r->main->globals;
    for (int i = 0; i < globals->variables.count; i++) {
        Object value = globals->variables.items[i]->value;
        if (is_jit_function(value) && value.routine->maker == r->main)
            return true;
    }
    return false;
}

// A large library's __init__.py may patch so much that nothing of the main file is left known. The file is then read
// again without those, and without the packages around it: their own names are unknown, and they change nothing.
Reader *frontend_open(Job *job, const ReaderOptions *options) {
    Reader *r = follow_top_levels(job, options, (Table){0});
    return r->costly_packages.entries && !has_kernels(r) ? follow_top_levels(job, options, r->costly_packages) : r;
}

static bool is_listed(Reader *r, const Routine *routine, const char *option, int position) {
    Object list = routine->options.kind ? dict_find(r, routine->options, make_string(option)) : UNBOUND;
    // Specialising changes no result, so an unknown list may hold anything.
    if (is_unknown(unless_spoilt(r, list)))
        return true;
    if (!list.kind || is_none(list))
        return false;
    const Sequence *items = list.kind == OBJECT_STRING ? one_or_many(r, list) : items_of(r, list);
    for (int i = 0; i < items->count; i++)
        if (objects_equal(r, items->items[i], make_integer(position)) ||
            objects_equal(r, items->items[i], make_string(routine->node->items.items[position]->name)))
            return true;
    return false;
}

static bool mentions_constexpr(const Node *node, int depth) {
    if (!node || depth > MAX_NESTING)
        return false;
    if (node->name && strstr(node->name, "constexpr"))
        return true;
    return (node->kind == NODE_SUBSCRIPT || node->kind == NODE_BINARY) &&
           (mentions_constexpr(node->left, depth + 1) || mentions_constexpr(node->right, depth + 1));
}

static void read_annotation(Reader *r, const Node *annotation, KernelParameter *parameter) {
    parameter->is_constexpr = mentions_constexpr(annotation, 0);
    if (!annotation || parameter->is_constexpr)
        return;
    Object type = evaluate_gently(r, annotation);
    if (is_builtin_named(type, "const"))
        note_no_effect(r, r->now.place, "`tl.const` has no effect in tilec");
    if (type.kind == OBJECT_STRING) {
        const char *name = type.string + (strncmp(type.string, "tl.", 3) == 0 ? 3 : 0);
        parameter->has_type = dtype_parse(name, strlen(name), &parameter->type);
        type = named_type(name);
    }
    parameter->is_constexpr = is_builtin_named(type, "constexpr");
    if (is_builtin_named(type, "bool"))
        type = make_type(DTYPE_I1);
    if (type.kind == OBJECT_TYPE && !type.type.foreign && !type.type.shape) {
        parameter->has_type = true;
        parameter->type = type.type.element;
    }
}

static void read_parameters(Reader *r, Kernel *kernel) {
    const Routine *routine = kernel->routine;
    const NodeList *nodes = &routine->node->items;
    if (nodes->count > MAX_PARAMETERS)
        fail(r, "`%s` has %d parameters, past the limit of %d", kernel->info.name, nodes->count, MAX_PARAMETERS);
    KernelParameter *parameters = NEW_ARRAY(r->job, KernelParameter, nodes->count);
    for (int i = 0; i < nodes->count; i++) {
        parameters[i] = (KernelParameter){
            .name = nodes->items[i]->name,
            .default_text = nodes->items[i]->text,
            .do_not_specialize = is_listed(r, routine, "do_not_specialize", i),
            .do_not_specialize_on_alignment = is_listed(r, routine, "do_not_specialize_on_alignment", i),
        };
        read_annotation(r, nodes->items[i]->annotation, &parameters[i]);
    }
    kernel->info.parameters = parameters;
    kernel->info.parameter_count = nodes->count;
}

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_parameters(const KernelInfo *a, const KernelInfo *b) {
    bool is_same = a->parameter_count == b->parameter_count;
    for (int i = 0; is_same && i < a->parameter_count; i++) {
        const KernelParameter *x = &a->parameters[i], *y = &b->parameters[i];
        is_same = same_text(x->name, y->name) && same_text(x->default_text, y->default_text) &&
                  x->is_constexpr == y->is_constexpr && x->do_not_specialize == y->do_not_specialize &&
                  x->do_not_specialize_on_alignment == y->do_not_specialize_on_alignment &&
                  x->has_type == y->has_type && x->type == y->type;
    }
    return is_same;
}

// Adds the definitions that the host chooses between. False unless all are kernels with the same parameters.
static bool add_definitions(Reader *r, Kernel *kernel, Object value) {
    if (is_unknown(value) && value.unknown->sides) {
        Object only = fix_side(value, is_jit_function);
        return is_unknown(only) ? add_definitions(r, kernel, value.unknown->sides[0]) &&
                                      add_definitions(r, kernel, value.unknown->sides[1])
                                : add_definitions(r, kernel, only);
    }
    if (!is_jit_function(value))
        return false;
    Kernel other = {.info.name = kernel->info.name, .routine = value.routine};
    enter_definition(r, value.routine);
    kernel->routine = kernel->routine ? kernel->routine : value.routine;
    read_parameters(r, kernel->routine == value.routine ? kernel : &other);
    read_decorators(r, kernel, value.routine);
    return kernel->routine == value.routine || same_parameters(&kernel->info, &other.info);
}

// Null if the value is no kernel.
static const KernelInfo *kernel_info(Reader *r, const char *name, Object value) {
    const Kernel *known = table_get(&r->kernels, name, strlen(name));
    if (known)
        return &known->info;
    value = fix_side(value, is_jit_function);
    if (!is_jit_function(value) && !(is_unknown(value) && value.unknown->sides))
        return NULL;
    Kernel *kernel = NEW(r->job, Kernel);
    *kernel = (Kernel){.info = {.name = job_format(r->job, "%s", name), .definition = kernel}, .choice = value};
    if (!add_definitions(r, kernel, value))
        return NULL;
    const Node *node = kernel->routine->node;
    Place place = {kernel->routine->scope->file, node->line, node->column, node->name, NULL};
    kernel->info.place = job_copy(r->job, &place, sizeof place);
    *table_slot(r->job, &r->kernels, name, strlen(name)) = kernel;
    return &kernel->info;
}

static bool is_own_kernel(const Reader *r, Object value) {
    const Object *sides = is_unknown(value) ? value.unknown->sides : NULL;
    if (sides)
        return is_own_kernel(r, sides[0]) || is_own_kernel(r, sides[1]);
    return is_jit_function(value) && value.routine->maker == r->main;
}

// Those that the file defines or decorates, each under its first name. `fault` gets the first that cannot be read.
static const KernelInfo *list_kernels(Reader *r, int *count, Object *fault) {
    LIST(KernelInfo) kernels = {0};
    Table listed = {0};
    const Frame *globals = r->main->globals;
    *fault = globals->spoilt;
    for (int i = 0; i < globals->variables.count; i++) {
        const Variable *variable = globals->variables.items[i];
        if (!is_own_kernel(r, variable->value))
            continue;
        start_afresh(r);
        Object value = r->options.resolve ? module_global(r, r->main, variable->name) : variable->value;
        const KernelInfo *info = kernel_info(r, variable->name, value);
        if (!info) {
            *fault = fault->kind || !is_unknown(value) ? *fault : value;
            continue;
        }
        const Routine *routine = ((const Kernel *)info->definition)->routine;
        void **earlier = table_slot(r->job, &listed, (const void *)&routine, sizeof routine);
        if (!*earlier)
            PUSH(r->job, kernels, *info);
        *earlier = &listed;
    }
    *count = kernels.count;
    return kernels.items;
}

// Null if it is no kernel after all, as under another library's `jit`.
static const KernelInfo *nested_kernel_info(Reader *r, const NestedKernel *kernel) {
    const Kernel *known = table_get(&r->kernels, kernel->name, strlen(kernel->name));
    return known ? &known->info : kernel_info(r, kernel->name, define_nested_kernel(r, kernel));
}

typedef struct Listing {
    const NestedKernel *next;
    LIST(KernelInfo) kernels;
} Listing;

static void list_nested_kernel(Reader *r, void *data) {
    Listing *listing = data;
    const KernelInfo *info = nested_kernel_info(r, listing->next);
    if (info)
        PUSH(r->job, listing->kernels, *info);
}

// Those within functions come last.
static const KernelInfo *with_nested_kernels(Reader *r, const KernelInfo *kernels, int *count) {
    NestedKernelList nested = find_nested_kernels(r);
    if (!nested.count)
        return kernels;
    Listing listing = {0};
    for (int i = 0; i < *count; i++)
        PUSH(r->job, listing.kernels, kernels[i]);
    for (listing.next = nested.items; listing.next < nested.items + nested.count; listing.next++)
        attempt_past_limits(r, list_nested_kernel, &listing);
    *count = listing.kernels.count;
    return listing.kernels.items;
}

const KernelInfo *frontend_kernels(Reader *r, int *count) {
    Object fault = UNBOUND;
    const KernelInfo *kernels = list_kernels(r, count, &fault);
    for (int i = 0; i < *count; i++)
        body_of(r, ((const Kernel *)kernels[i].definition)->routine->node);
    return with_nested_kernels(r, kernels, count);
}

static const KernelInfo *nested_kernel_named(Reader *r, const char *name) {
    NestedKernelList nested = find_nested_kernels(r);
    for (int i = 0; i < nested.count; i++)
        if (strcmp(nested.items[i].name, name) == 0)
            return nested_kernel_info(r, &nested.items[i]);
    return NULL;
}

// Marks the words in a function's body, so that a kernel which another names is known without parsing either.
static void mark_words(Reader *r, const Node *definition, Table *words) {
    for (const char *at = definition->suite->start, *end = definition->suite->end; at < end; at++) {
        const char *start = at;
        while (isalnum((unsigned char)*at) || *at == '_' || (*at & 0x80))
            at++;
        size_t length = (size_t)(at - start);
        bool is_own = strlen(definition->name) == length && memcmp(definition->name, start, length) == 0;
        if (length && !is_own && (*at == '(' || *at == ',' || *at == ')') && start[-1] != '.')
            *table_slot(r->job, words, start, length) = words;
    }
}

static const char *list_names(Reader *r, const KernelInfo *kernels, int count) {
    Text text = {.job = r->job};
    for (int i = 0; i < count && i < 20; i++)
        text_printf(&text, "%s%s", i ? ", " : "", kernels[i].name);
    text_add(&text, count > 20 ? ", ..." : "");
    return text_string(&text);
}

static const KernelInfo *only_kernel(Reader *r) {
    int count = 0, launched = 0, uncalled = 0;
    Object fault = UNBOUND;
    const KernelInfo *kernels = list_kernels(r, &count, &fault), *last_launched = NULL;
    if (!count)
        kernels = with_nested_kernels(r, kernels, &count);
    const KernelInfo *last_uncalled = kernels;
    if (!count && fault.kind) {
        set_place(r, &(Place){.file = r->main->file, .line = 1, .column = 1});
        fail_because(r, fault, "the file's kernels are not known at compile time", "");
    }
    if (!count)
        job_fail(r->job, STATUS_INVALID, "%s:1:1: error: the file has no function under @triton.jit", r->options.path);
    Table words = {0}, bodies = {0};
    for (int i = 0; count > 1 && i < count; i++)
        mark_words(r, ((const Kernel *)kernels[i].definition)->routine->node, &words);
    for (int i = 0; i < count; i++) {
        // `tuned = triton.autotune(...)(kernel)` is taken only by name.
        uintptr_t body = (uintptr_t)((const Kernel *)kernels[i].definition)->routine->node;
        void **earlier = table_slot(r->job, &bodies, &body, sizeof body);
        if (*earlier)
            continue;
        *earlier = &bodies;
        if (kernels[i].launch_default_count && ++launched)
            last_launched = &kernels[i];
        if (!table_get(&words, kernels[i].name, strlen(kernels[i].name)) && ++uncalled)
            last_uncalled = &kernels[i];
    }
    if (launched != 1 && uncalled != 1)
        job_fail(r->job, STATUS_USAGE, "%s has %d kernels; choose one with -k: %s", r->options.path, count,
                 list_names(r, kernels, count));
    return launched == 1 ? last_launched : last_uncalled;
}

static _Noreturn void fail_for_kernel(Reader *r, const char *name, Object value) {
    if (is_unknown(value)) {
        set_place(r, job_copy(r->job, &(Place){.file = r->main->file, .line = 1, .column = 1}, sizeof(Place)));
        fail_for_unknown(r, value);
    }
    if (value.kind == OBJECT_FUNCTION) {
        enter_definition(r, value.routine);
        fail(r, "`%s` is not a kernel; put it under @triton.jit", name);
    }
    int count = 0;
    const KernelInfo *kernels = with_nested_kernels(r, list_kernels(r, &count, &value), &count);
    Suggestion suggestion = {.misspelt = name};
    for (int i = 0; i < count; i++)
        suggestion_consider(&suggestion, kernels[i].name);
    job_fail(r->job, STATUS_INVALID, "%s has no kernel `%s`%s%s", r->options.path, name,
             suggestion.best ? suggestion_text(r->job, &suggestion)
             : count         ? "; it has "
                             : "",
             suggestion.best ? "" : list_names(r, kernels, count));
}

const KernelInfo *frontend_find_kernel(Reader *r, const char *name) {
    start_afresh(r);
    Object value = name ? module_global(r, r->main, name) : UNBOUND;
    const KernelInfo *kernel = name ? kernel_info(r, name, value) : only_kernel(r);
    if (!kernel && name)
        kernel = nested_kernel_named(r, name);
    if (!kernel)
        fail_for_kernel(r, name, value);
    body_of(r, ((const Kernel *)kernel->definition)->routine->node);
    return kernel;
}
