#include "cli/suites/choices.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/files.h"

void choice_serve(Session *session, Job *job, const SuiteEntry *entry, SuiteChoice choice) {
    tilec_choice served = {choice.card, entry->item->tuning.id, choice.candidate,
                           entry->kernel ? entry->kernel : entry->name, choice.sm};
    require(job, tilec_choice_store(session_context(session), &served));
}

json_t *choice_as_json(const SuiteEntry *entry, SuiteChoice choice) {
    json_t *card = json_pack("{si so sf}", "sm", choice.sm, "candidate", json_text(choice.candidate), "us", choice.us);
    return json_pack("{s{so}}", entry->item->tuning.id, choice.card, card);
}

static void close_descriptor(void *descriptor) {
    close(*(int *)descriptor);
}

// Until the job is released. Each write replaces the file, so a lock counts only if its file is still the one at the
// path. The recorder, in Python, keeps the same rule.
static void lock_file(Job *job, const char *path) {
    struct stat locked = {0}, current = {0};
    do {
        int *descriptor = NEW(job, int);
        *descriptor = open(path, O_RDWR | O_CLOEXEC);
        if (*descriptor >= 0)
            job_defer(job, close_descriptor, descriptor);
        if (*descriptor < 0 || fcntl(*descriptor, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) != 0 ||
            fstat(*descriptor, &locked) != 0 || stat(path, &current) != 0)
            job_fail(job, STATUS_INVALID, "cannot write %s: %s", path, system_error(job, errno));
        if (!file_is_same(&locked, &current))
            fcntl(*descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    } while (!file_is_same(&locked, &current));
}

typedef struct Writing {
    const char *path, *output;
    json_t *choices;
} Writing;

static void write_locked(Job *job, void *data) {
    const Writing *writing = data;
    if (writing->output == writing->path)
        lock_file(job, writing->path);
    Bytes text = {0};
    int problem = file_load(job, writing->path, SIZE_MAX, &text);
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot read %s: %s", writing->path, system_error(job, problem));
    json_t *suite = json_keep(job, json_parse(job, writing->path, text));
    if (json_object_update_recursive(suite, json_keep(job, json_pack("{sO}", "choices", writing->choices))) != 0)
        job_fail(job, STATUS_INVALID, "%s is no longer a recorded suite, so it cannot take the choices", writing->path);
    file_write_text(job, writing->output, suite_spell(job, suite));
}

void choices_write(Job *job, const char *path, const char *output, json_t *choices) {
    Job brief = {0};
    Status status = job_run(&brief, write_locked, &(Writing){path, output, choices});
    const char *message = status == STATUS_OK ? NULL : job_format(job, "%s", brief.message);
    job_release(&brief);
    if (message)
        job_fail(job, status, "%s", message);
}
