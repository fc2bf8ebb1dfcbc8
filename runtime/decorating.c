// Heuristics and pruning rules may look at any scalar's value and any buffer's shape, but most look at few. A seed that
// changes with every launch must not count as a new kind of arguments, so the memory cache's key holds only the values
// of *consulted* parameters.
//
// To find those, each request that misses the cache is completed twice: as it is, and *blind*, with all that is not yet
// consulted given by its type alone. The front end never guesses at such a value. So if both give the same answer, it
// holds for all values of those parameters. If not, they are withheld one by one to see which are needed.
#include "runtime/decorating.h"

#include <stdlib.h>
#include <string.h>

// The module's source, parsed. The blind reading is apart, since what it cannot follow may leave it knowing less.
struct Evaluator {
    Job job;
    tilec_module *module;
    Reading seeing, blind;
    size_t settled_bytes; // of the arena, after its first use
    bool has_failed;
    Evaluator *next;
};

static void free_evaluator(Evaluator *evaluator) {
    job_release(&evaluator->job);
    free(evaluator);
}

void evaluators_free(Evaluator *idle) {
    for (Evaluator *next = NULL; idle; idle = next) {
        next = idle->next;
        free_evaluator(idle);
    }
}

// Its arena only grows. Starting again once that has trebled spreads the cost of a parse over as much other work.
static bool is_worn(const Evaluator *evaluator) {
    enum { GROWTH = 3, SPARE_BYTES = 1 << 20 };
    return evaluator->has_failed || evaluator->job.arena.reserved > GROWTH * evaluator->settled_bytes + SPARE_BYTES;
}

static void give_back(void *data) {
    Evaluator *evaluator = data;
    tilec_module *module = evaluator->module;
    if (!evaluator->settled_bytes)
        evaluator->settled_bytes = evaluator->job.arena.reserved;
    if (is_worn(evaluator)) {
        free_evaluator(evaluator);
        return;
    }
    pthread_mutex_lock(&module->lock);
    evaluator->next = module->idle_evaluators;
    module->idle_evaluators = evaluator;
    pthread_mutex_unlock(&module->lock);
}

static void turn_to(Evaluator *evaluator, Reading *reading, tilec_kernel *kernel) {
    reading->job = &evaluator->job;
    if (reading->kernel != kernel)
        reading->info = NULL;
    reading->kernel = kernel;
}

Evaluator *evaluator_borrow(Job *job, tilec_kernel *kernel) {
    tilec_module *module = kernel->module;
    pthread_mutex_lock(&module->lock);
    Evaluator *evaluator = module->idle_evaluators;
    if (evaluator)
        module->idle_evaluators = evaluator->next;
    pthread_mutex_unlock(&module->lock);
    if (!evaluator)
        evaluator = heap_allocate(job, sizeof *evaluator);
    evaluator->module = module;
    turn_to(evaluator, &evaluator->seeing, kernel);
    turn_to(evaluator, &evaluator->blind, kernel);
    job_defer(job, give_back, evaluator);
    return evaluator;
}

bool is_replaced(const tilec_arg *given, const tilec_arg *completed) {
    return given->kind != completed->kind || given->type != completed->type ||
           given->as.integer != completed->as.integer || given->size != completed->size;
}

typedef struct Attempt {
    Reading *reading;
    Arguments given;
    int choice;
    Completion completion;
    bool exists;
    int doubts;
} Attempt;

static void run_attempt(Job *job, void *data) {
    (void)job;
    Attempt *attempt = data;
    Completion *completion = &attempt->completion;
    attempt->reading->doubts = 0;
    attempt->exists = reading_complete(attempt->reading, &attempt->given, attempt->choice, completion->args,
                                       &completion->target, &completion->configuration);
    attempt->doubts = attempt->reading->doubts;
}

static bool is_same_answer(const Attempt *a, const Attempt *b) {
    if (a->exists != b->exists || a->doubts != b->doubts)
        return false;
    if (!a->exists)
        return true;
    const Completion *first = &a->completion, *second = &b->completion;
    if (memcmp(&first->target, &second->target, sizeof(Target)) != 0 ||
        !is_same_string(first->configuration, second->configuration))
        return false;
    for (int i = 0; i < a->given.rule_count; i++) {
        bool is_supplied = is_replaced(argument_at(&a->given, i), &first->args[i]);
        if (is_supplied != is_replaced(argument_at(&b->given, i), &second->args[i]))
            return false;
        if (is_supplied && !argument_is_same(&first->args[i], &second->args[i]))
            return false;
    }
    return true;
}

static tilec_arg withhold(Job *job, tilec_arg arg) {
    if (arg.kind >= TILEC_ARG_BOOL && arg.kind <= TILEC_ARG_FLOAT)
        return tilec_typed(TILEC_I64, 0);
    arg.shape = NULL;
    if (arg.kind != TILEC_ARG_TUPLE)
        return arg;
    tilec_arg *members = NEW_ARRAY(job, tilec_arg, arg.size);
    for (size_t i = 0; i < arg.size; i++)
        members[i] = withhold(job, arg.as.members[i]);
    return tilec_tuple(members, arg.size);
}

// The search for what one answer depends on.
typedef struct Search {
    Job *job;
    Evaluator *evaluator;
    const Attempt *seeing;
    Target asked;
    tilec_arg *args; // as the blind reading gets them
} Search;

static bool blind_agrees(const Search *search) {
    Attempt blind = *search->seeing;
    blind.reading = &search->evaluator->blind;
    blind.given.items = search->args;
    blind.completion = (Completion){NEW_ARRAY(search->job, tilec_arg, blind.given.rule_count), search->asked, NULL};
    Status status = job_run(&search->evaluator->job, run_attempt, &blind);
    if (status == STATUS_NO_MEMORY) {
        search->evaluator->has_failed = true;
        job_fail(search->job, status, "out of memory");
    }
    return status == STATUS_OK && is_same_answer(search->seeing, &blind);
}

static bool may_be_withheld(const Rule *rule) {
    return !rule->is_constexpr && !rule->is_consulted;
}

static const Rule *find_consulted(const Search *search) {
    const Arguments *given = &search->seeing->given;
    for (int i = 0; i < given->count; i++)
        search->args[i] = may_be_withheld(&given->rules[i]) ? withhold(search->job, given->items[i]) : given->items[i];
    if (blind_agrees(search))
        return given->rules;
    bool *is_needed = NEW_ARRAY(search->job, bool, given->rule_count);
    for (int i = 0; i < given->count; i++)
        search->args[i] = given->items[i];
    for (int i = 0; i < given->count; i++) {
        if (!may_be_withheld(&given->rules[i]))
            continue;
        search->args[i] = withhold(search->job, given->items[i]);
        is_needed[i] = !blind_agrees(search);
        if (is_needed[i])
            search->args[i] = given->items[i];
    }
    return kernel_consult(search->job, search->evaluator->seeing.kernel, is_needed);
}

bool evaluator_complete(Job *job, Evaluator *evaluator, Arguments *given, int choice, Completion *completion) {
    Attempt seeing = {.reading = &evaluator->seeing, .given = *given, .choice = choice, .completion = *completion};
    if (job_run(&evaluator->job, run_attempt, &seeing) != STATUS_OK) {
        evaluator->has_failed = true;
        job_fail(job, evaluator->job.status, "%s", evaluator->job.message);
    }
    Search search = {job, evaluator, &seeing, completion->target, NEW_ARRAY(job, tilec_arg, given->count)};
    given->rules = find_consulted(&search);
    *completion = seeing.completion;
    return seeing.exists;
}
