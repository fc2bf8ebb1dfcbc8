#include "cli/tracking/process.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_capture(void *descriptor) {
    close(*(int *)descriptor);
}

// A child's output comes through a file in memory, so that nothing is left behind.
static int capture_create(Job *job) {
    int *descriptor = NEW(job, int);
    *descriptor = memfd_create("capture", MFD_CLOEXEC);
    if (*descriptor < 0)
        job_fail(job, STATUS_UNAVAILABLE, "cannot make a file in memory: %s", system_error(job, errno));
    job_defer(job, close_capture, descriptor);
    return *descriptor;
}

static Bytes capture_read(Job *job, int descriptor) {
    Bytes bytes = {0};
    int problem = file_load(job, job_format(job, "/proc/self/fd/%d", descriptor), SIZE_MAX, &bytes);
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot read a program's output: %s", system_error(job, problem));
    return bytes;
}

Finished process_run(Job *job, const char *const *words) {
    int output = capture_create(job), messages = capture_create(job);
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    if (!error)
        error = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (error || waitpid(child, &status, 0) < 0)
        return (Finished){.error = error ? error : errno};
    return (Finished){0, status, capture_read(job, output), capture_read(job, messages)};
}
