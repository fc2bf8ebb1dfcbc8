// All candidates are compiled first, on every core. Then a thread for each card takes entries from one queue, so that a
// card times one at a time, and no compile disturbs it.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "cli/benchmark/tuning.h"
#include "cli/suites/candidates.h"
#include "cli/suites/choices.h"
#include "cli/suites/ledger.h"
#include "cli/suites/warming.h"
#include "support/phases.h"

typedef struct Queue {
    Ledger *ledger;
    pthread_mutex_t lock; // over the ledger, the suite's reader, the session's job and printing
    int next;
} Queue;

// One card's thread.
typedef struct Worker {
    Queue *queue;
    Session session;
    pthread_t thread;
    const SuiteEntry *entry;
    Launches launches;
    json_t *result;
    SuiteChoice choice;
} Worker;

static void read_entry(Job *job, void *data) {
    Worker *worker = data;
    Session *session = &worker->session;
    worker->launches = (Launches){0};
    if (worker->entry->item->tuning.id)
        worker->launches = candidates_read(session, job, worker->entry);
    else
        PUSH(job, worker->launches, suite_launch(session, job, worker->entry, session->device));
}

static void tune_entry(Job *job, void *data) {
    Worker *worker = data;
    const SuiteEntry *entry = worker->entry;
    Launch *launch = worker->launches.items[0];
    worker->result = NULL;
    if (entry->item->tuning.id) {
        json_t *trials = json_keep(job, json_array());
        uint64_t start = clock_nanoseconds();
        worker->choice = candidates_tune(entry, worker->launches, trials);
        worker->result = tuning_describe(launch, entry->name, trials, (double)(clock_nanoseconds() - start) / 1e9);
    } else if (launch_has_candidates(launch)) {
        worker->result = launch_tune(launch, entry->name);
    }
}

static void take_result(Job *job, void *data) {
    const Worker *worker = data;
    Ledger *ledger = worker->queue->ledger;
    if (!worker->result) {
        printf("%s: nothing to tune\n", worker->entry->name);
        return;
    }
    tuning_print(worker->launches.items[0], worker->result);
    json_array_append(ledger->results, worker->result);
    if (!worker->entry->item->tuning.id)
        return;
    ledger_add_choices(job, ledger, json_keep(job, choice_as_json(worker->entry, worker->choice)));
    choice_serve(ledger->session, job, worker->entry, worker->choice);
}

// A fault on a GPU ends its CUDA context, so that card can do no more.
static void *work(void *data) {
    Worker *worker = data;
    Queue *queue = worker->queue;
    Ledger *ledger = queue->ledger;
    Status status = STATUS_OK;
    pthread_mutex_lock(&queue->lock);
    while (queue->next < ledger->entries.count && status != STATUS_DRIVER_STICKY) {
        Job job = {0};
        worker->entry = ledger->entries.items[queue->next++];
        status = job_run(&job, read_entry, worker);
        pthread_mutex_unlock(&queue->lock);
        status = status == STATUS_OK ? job_run(&job, tune_entry, worker) : status;
        pthread_mutex_lock(&queue->lock);
        progress_clear(&ledger->progress);
        status = status == STATUS_OK ? job_run(&job, take_result, worker) : status;
        if (status != STATUS_OK)
            say("%s fails:\n%s", worker->entry->name, job.message);
        job_release(&job);
        ledger_count(ledger, status);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

typedef LIST(Worker) Workers;

// Times on one kind of card say nothing of another.
static Workers open_cards(Queue *queue) {
    Session *session = queue->ledger->session;
    const char *name = tilec_device_describe(session_device(session))->name;
    int count = 0;
    require(session->job, tilec_gpu_count(&count));
    Workers workers = {0};
    for (int ordinal = 0; ordinal < count && workers.count < queue->ledger->entries.count; ordinal++) {
        Worker worker = {.queue = queue, .session = *session};
        if (ordinal)
            require(session->job,
                    tilec_device_open(session->context, TILEC_DEVICE_CUDA, ordinal, &worker.session.device));
        const char *own = tilec_device_describe(worker.session.device)->name;
        if (strcmp(own, name) == 0)
            PUSH(session->job, workers, worker);
        else
            say("note: GPU %d is not used, since it is %s and not %s; CUDA_VISIBLE_DEVICES picks the cards", ordinal,
                own, name);
    }
    return workers;
}

// What fails here is met again, and reported, when it is tuned.
static void compile_ahead(const Ledger *ledger) {
    Session *session = ledger->session;
    if (!tilec_cache_folder(session_context(session)) || option_text(session->options, OPTION_CONFIG))
        return;
    Warming *warming = warming_create(session);
    for (int i = 0; i < ledger->entries.count; i++)
        warming_add_candidates(warming, ledger->entries.items[i], session_device(session));
    warming_run(warming);
}

// The caller's thread takes the first card, and so the work is done even if no other starts.
void tune_on_cards(Ledger *ledger) {
    Queue queue = {ledger, .lock = PTHREAD_MUTEX_INITIALIZER};
    compile_ahead(ledger);
    Workers workers = open_cards(&queue);
    ledger->progress = progress_start("tuned", ledger->entries.count, "entries");
    int started = 1;
    while (started < workers.count &&
           pthread_create(&workers.items[started].thread, NULL, work, &workers.items[started]) == 0)
        started++;
    if (workers.count)
        work(workers.items);
    for (int i = 1; i < started; i++)
        pthread_join(workers.items[i].thread, NULL);
    progress_clear(&ledger->progress);
}
