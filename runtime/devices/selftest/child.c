#include "runtime/devices/selftest/child.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/devices/cuda_device.h"
#include "support/phases.h"

enum { USUAL_SECONDS = 30, MOST_SECONDS = 3600, MOST_LINE_BYTES = 1024 };

typedef struct Child {
    pid_t id; // zero once it has been waited for
    int output;
    int patience_ms; // for each line
} Child;

// The file that holds this code: the shared library, or the program that it is linked into.
static const char *own_folder(Job *job) {
    Dl_info place;
    struct link_map *object = NULL;
    bool is_library = dladdr1((void *)own_folder, &place, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    char *path = realpath(is_library ? object->l_name : "/proc/self/exe", NEW_ARRAY(job, char, PATH_MAX));
    return path ? job_copy(job, path, (size_t)(path_last_part(path) - path)) : NULL;
}

// Beside the library in a build folder and a wheel, in bin/ in an installed tree, or else on the PATH.
static const char *find_command(Job *job) {
    static const char *const PLACES[] = {"tilec", "../bin/tilec", "../../bin/tilec"};
    const char *folder = own_folder(job);
    for (int i = 0; folder && i < COUNT_OF(PLACES); i++) {
        const char *path = job_format(job, "%s%s", folder, PLACES[i]);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            return path;
    }
    return "tilec";
}

static int patience_ms(void) {
    const char *given = secure_getenv("TILEC_SELFTEST_SECONDS");
    double seconds = given ? strtod(given, NULL) : 0;
    return (int)(1e3 * (seconds > 0 && seconds < MOST_SECONDS ? seconds : USUAL_SECONDS));
}

static void stop(void *data) {
    Child *child = data;
    if (!child->id)
        return;
    close(child->output);
    // A host that reaps its own children may have let the number go to another process.
    if (waitpid(child->id, NULL, WNOHANG) == 0) {
        kill(child->id, SIGKILL);
        while (waitpid(child->id, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    child->id = 0;
}

// These give 0, or an errno value. The library's own threads block signals, which the child must not inherit.
static int spawn_with(pid_t *id, const char *const *words, const posix_spawn_file_actions_t *actions) {
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int problem = posix_spawnp(id, words[0], actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

static int spawn(Child *child, const char *const *words) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int problem = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    problem = problem ? problem : posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    problem = problem ? problem : spawn_with(&child->id, words, &actions);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    child->output = ends[0];
    if (problem) {
        close(ends[0]);
        child->id = 0;
    }
    return problem;
}

typedef enum Reply { REPLY_LINE, REPLY_ENDED, REPLY_TOO_LATE } Reply;

static Reply read_line(Job *job, const Child *child, const char **line) {
    char *text = NEW_ARRAY(job, char, MOST_LINE_BYTES + 1), letter = 0;
    *line = text;
    uint64_t start = clock_nanoseconds();
    for (size_t length = 0; letter != '\n';) {
        int left_ms = child->patience_ms - (int)((clock_nanoseconds() - start) / 1000000);
        int ready = poll(&(struct pollfd){child->output, .events = POLLIN}, 1, max_int(left_ms, 0));
        if (ready == 0)
            return REPLY_TOO_LATE;
        ssize_t count = ready > 0 ? read(child->output, &letter, 1) : -1;
        if (count == 0 || (count < 0 && errno != EINTR))
            return REPLY_ENDED;
        if (count > 0 && letter != '\n' && length < MOST_LINE_BYTES)
            text[length++] = letter;
    }
    return REPLY_LINE;
}

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// Gives null, or why there is no way to run the test.
static const char *start(Job *job, Child *child, const tilec_device *device, const Path *const *paths, int count) {
    const char *command = find_command(job), *ordinal = job_format(job, "%d", gpu_of(device)->device);
    const char *const leading[] = {command, "selftest", "--no-cache", "--gpu", ordinal, "--here"};
    const char **words = NEW_ARRAY(job, const char *, COUNT_OF(leading) + count + 1);
    for (int i = 0; i < COUNT_OF(leading) + count; i++)
        words[i] = i < COUNT_OF(leading) ? leading[i] : paths[i - COUNT_OF(leading)]->name;
    int problem = spawn(child, words);
    if (problem)
        return job_format(job, "cannot run the command `%s`: %s", command, system_error(job, problem));
    const char *line = NULL, *expected = job_format(job, "build %s, on %s", tilec_build_id(), device->info.name);
    if (read_line(job, child, &line) != REPLY_LINE)
        return job_format(job, "`%s selftest` could not open the GPU in another process", command);
    return strcmp(line, expected) == 0 ? NULL : job_format(job, "`%s` is %s, and not %s", command, line, expected);
}

static tilec_path_result read_result(Job *job, Child *child, const Path *path) {
    const char *line = NULL;
    Reply reply = read_line(job, child, &line);
    if (reply == REPLY_TOO_LATE)
        return (tilec_path_result){.outcome = TILEC_PATH_HUNG,
                                   .detail = job_format(job, "it did not end within %g s", child->patience_ms / 1e3)};
    const char *rest = reply == REPLY_LINE ? after(line, job_format(job, "%s: ", path->name)) : NULL;
    if (!rest)
        return (tilec_path_result){.outcome = TILEC_PATH_FAILED, .detail = "the process that ran it crashed"};
    if (strcmp(rest, "passed") == 0)
        return (tilec_path_result){.outcome = TILEC_PATH_PASSED, .detail = ""};
    if (after(rest, "not run: "))
        return (tilec_path_result){.outcome = TILEC_PATH_NOT_RUN, .detail = after(rest, "not run: ")};
    return (tilec_path_result){.outcome = TILEC_PATH_FAILED,
                               .detail = after(rest, "failed: ") ? after(rest, "failed: ") : rest};
}

int test_in_child(Job *job, const tilec_device *device, const Path *const *paths, int count,
                  tilec_path_result *results) {
    Child *child = NEW(job, Child);
    child->patience_ms = max_int(patience_ms(), 1000 * USUAL_SECONDS); // to start CUDA
    job_defer(job, stop, child);
    const char *obstacle = start(job, child, device, paths, count);
    child->patience_ms = patience_ms();
    int done = 0;
    for (bool goes_on = true; goes_on && done < count; done++) {
        tilec_path_result *result = &results[done];
        *result = obstacle ? (tilec_path_result){.outcome = TILEC_PATH_NOT_RUN, .detail = obstacle}
                           : read_result(job, child, paths[done]);
        result->name = paths[done]->name;
        result->is_proven = path_is_proven(paths[done], device);
        goes_on = obstacle || result->outcome == TILEC_PATH_PASSED;
    }
    stop(child);
    return done;
}
