// Compiling a list of variants in the background. Each warm-up has threads of its own, which end with its list, so an
// idle library has none.
#include "runtime/suites/warmup.h"

#include <stdlib.h>

#include "runtime/base/threads.h"
#include "runtime/module.h"
#include "support/bits.h"
#include "support/room.h"

typedef struct Task {
    tilec_kernel *kernel;
    tilec_request request;
    tilec_error *error;
    bool is_put_off; // until the other threads have ended
} Task;

struct tilec_warmup {
    Arena arena;
    Task *tasks;
    int task_count;
    const char **left_out;
    int left_out_count;
    pthread_t *threads;
    int thread_count, wanted_threads;
    atomic_int next, finished, failed, working;
    atomic_bool is_cancelled, has_retried;
};

static void compile_task(Task *task) {
    tilec_variant *variant = NULL;
    task->error = tilec_compile(task->kernel, &task->request, &variant);
    tilec_variant_release(variant); // the memory cache keeps it
}

static void count_finished(tilec_warmup *warmup, const Task *task) {
    warmup->finished++;
    warmup->failed += task->error != NULL;
}

// What found no memory beside other compiles may find it alone.
static void retry_alone(tilec_warmup *warmup) {
    for (int i = 0; i < warmup->task_count && !warmup->is_cancelled; i++) {
        Task *task = &warmup->tasks[i];
        if (!task->is_put_off)
            continue;
        compile_task(task);
        count_finished(warmup, task);
    }
}

static void *work(void *data) {
    tilec_warmup *warmup = data;
    warmup->working++;
    for (int i = warmup->next++; i < warmup->task_count && !warmup->is_cancelled; i = warmup->next++) {
        Task *task = &warmup->tasks[i];
        if (!task->error) {
            compile_task(task);
            task->is_put_off = tilec_error_status(task->error) == TILEC_NO_MEMORY && warmup->wanted_threads > 1;
        }
        if (task->is_put_off) {
            tilec_error_free(task->error);
            task->error = NULL;
        } else {
            count_finished(warmup, task);
        }
    }
    if (--warmup->working == 0 && !atomic_exchange(&warmup->has_retried, true))
        retry_alone(warmup);
    return NULL;
}

// A faulty request fails its own task, and is then not safe to copy.
static void check_arguments(Job *job, void *data) {
    const Task *task = data;
    const tilec_request *request = &task->request;
    int parameters = task->kernel->parameter_count;
    if (request->arg_count < 0 || request->arg_count > parameters || (request->arg_count && !request->args))
        job_fail(job, STATUS_USAGE, "a warm-up of `%s` has %d arguments for %d parameters", task->kernel->name,
                 request->args ? request->arg_count : 0, parameters);
    signature_of((Keeper){job, &job->arena},
                 &(Arguments){request->args, request->arg_count, task->kernel->rules, parameters});
}

typedef struct Starting {
    tilec_warmup *warmup;
    const tilec_warmup_item *items;
    int count;
    const char *const *left_out;
    int left_out_count;
} Starting;

static void copy_task(Keeper keeper, Task *task, const tilec_warmup_item *item) {
    task->kernel = item->kernel;
    module_retain(task->kernel->module);
    task->error = read_options(&task->request, sizeof task->request, item->request, "tilec_request");
    if (!task->error)
        task->error = call(check_arguments, task);
    if (task->error)
        return;
    task->request.flags &= ~(unsigned)TILEC_NO_COMPILE; // so that a server can warm up with its launch's own request
    tilec_arg all = tilec_tuple(task->request.args, (size_t)task->request.arg_count);
    task->request.args = argument_keep(keeper, &all).as.members;
}

// Threads that have no room to compile in would only take it from the others.
static void start_threads(tilec_warmup *warmup) {
    enum { ROOM_FOR_A_THREAD = 128 << 20 };
    int count = warmup->wanted_threads;
    while (count > 1 && !room_is_there((size_t)count * ROOM_FOR_A_THREAD))
        count /= 2;
    while (warmup->thread_count < count && thread_start(&warmup->threads[warmup->thread_count], work, warmup))
        warmup->thread_count++;
}

static void start(Job *job, void *data) {
    const Starting *starting = data;
    tilec_warmup *warmup = starting->warmup;
    Keeper keeper = {job, &warmup->arena};
    warmup->tasks = keep_array(keeper, (size_t)starting->count, sizeof *warmup->tasks);
    warmup->threads = keep_array(keeper, (size_t)warmup->wanted_threads, sizeof *warmup->threads);
    warmup->left_out = (const char **)keep_array(keeper, (size_t)starting->left_out_count, sizeof *warmup->left_out);
    for (int i = 0; i < starting->left_out_count; i++)
        warmup->left_out[warmup->left_out_count++] = keep_string(keeper, starting->left_out[i]);
    for (int i = 0; i < starting->count; i++)
        copy_task(keeper, &warmup->tasks[warmup->task_count++], &starting->items[i]);
    start_threads(warmup);
    if (starting->count && !warmup->thread_count)
        job_fail(job, STATUS_NO_MEMORY, "out of memory or of threads: none can be started for the warm-up");
}

tilec_error *warmup_start(tilec_context *context, const tilec_warmup_item *items, int count,
                          const char *const *left_out, int left_out_count, tilec_warmup **warmup) {
    Starting starting = {calloc(1, sizeof(tilec_warmup)), items, count, left_out, left_out_count};
    if (!starting.warmup)
        return error_no_memory();
    starting.warmup->wanted_threads = min_int(count, context->options.threads);
    tilec_error *error = call(start, &starting);
    if (error)
        tilec_error_free(tilec_warmup_finish(starting.warmup));
    else
        *warmup = starting.warmup;
    return error;
}

tilec_error *tilec_warmup_start(tilec_context *context, const tilec_warmup_item *items, int count,
                                tilec_warmup **warmup) {
    *warmup = NULL;
    if (count < 0 || (count && !items))
        return error_format(TILEC_USAGE, "the list of items to warm up is null or has a negative count");
    for (int i = 0; i < count; i++)
        if (!items[i].kernel)
            return error_format(TILEC_USAGE, "item %d of the warm-up has no kernel", i);
    return warmup_start(context, items, count, NULL, 0, warmup);
}

const char *tilec_warmup_left_out(const tilec_warmup *warmup, int index) {
    return index >= 0 && index < warmup->left_out_count ? warmup->left_out[index] : NULL;
}

tilec_progress tilec_warmup_progress(tilec_warmup *warmup) {
    int failed = warmup->failed; // read first, so that it is never the larger
    return (tilec_progress){warmup->task_count, warmup->finished, failed};
}

const tilec_error *tilec_warmup_error(const tilec_warmup *warmup, int index) {
    bool is_known = warmup->finished == warmup->task_count && index >= 0 && index < warmup->task_count;
    return is_known ? warmup->tasks[index].error : NULL;
}

void tilec_warmup_cancel(tilec_warmup *warmup) {
    warmup->is_cancelled = true;
}

tilec_error *tilec_warmup_finish(tilec_warmup *warmup) {
    if (!warmup)
        return NULL;
    for (int i = 0; i < warmup->thread_count; i++)
        pthread_join(warmup->threads[i], NULL);
    tilec_error *error = NULL;
    for (int i = 0; i < warmup->task_count; i++) {
        if (error)
            tilec_error_free(warmup->tasks[i].error);
        else
            error = warmup->tasks[i].error;
        module_drop(warmup->tasks[i].kernel->module);
    }
    if (!error && warmup->finished < warmup->task_count)
        error = error_format(TILEC_CANCELLED, "the warm-up was cancelled after %d of %d variants", warmup->finished,
                             warmup->task_count);
    arena_free(&warmup->arena);
    free(warmup);
    return error;
}
