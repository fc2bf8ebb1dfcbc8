#include "runtime/devices/cuda/ptxas.h"

#include "compiler/target/architectures.h"
#include "support/room.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_BYTES = 1 << 30 };

// A private folder, which goes with the job.
typedef struct Workspace {
    const char *folder, *ptx, *cubin, *log;
} Workspace;

static void remove_workspace(void *data) {
    const Workspace *workspace = data;
    const char *const files[] = {workspace->ptx, workspace->cubin, workspace->log};
    for (int i = 0; i < COUNT_OF(files); i++)
        if (files[i])
            unlink(files[i]);
    rmdir(workspace->folder);
}

static const Workspace *make_workspace(Job *job) {
    const char *temporary = secure_getenv("TMPDIR");
    Workspace *workspace = NEW(job, Workspace);
    char *pattern = job_format(job, "%s/tilec-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    workspace->folder = mkdtemp(pattern);
    if (!workspace->folder)
        job_fail(job, STATUS_UNAVAILABLE, "cannot make %s for ptxas: %s", pattern, system_error(job, errno));
    job_defer(job, remove_workspace, workspace);
    workspace->ptx = job_format(job, "%s/kernel.ptx", workspace->folder);
    workspace->cubin = job_format(job, "%s/kernel.cubin", workspace->folder);
    workspace->log = job_format(job, "%s/log", workspace->folder);
    return workspace;
}

// A quarter of ptxas's time on a small kernel goes to page faults, unless glibc gives it a heap of huge pages. That
// heap grows in steps of 4 MiB, for which a limit on memory may leave no room. The user's own tunables stay as they
// are.
static char *const *environment_for_tools(Job *job) {
    static const char HUGE_PAGES[] =
        "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304:glibc.malloc.mmap_threshold=4194304";
    if (getenv("GLIBC_TUNABLES") || room_has_limit())
        return environ;
    LIST(const char *) variables = {0};
    PUSH(job, variables, HUGE_PAGES);
    for (char **variable = environ; variable && *variable; variable++)
        PUSH(job, variables, *variable);
    PUSH(job, variables, NULL);
    return (char *const *)variables.items;
}

// Gives 0, or an errno value. The status stays 0 where the host reaps its children itself.
static int spawn_and_wait(Job *job, const char *const *words, const char *log, int *status) {
    char *const *environment = environment_for_tools(job);
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);
    if (problem)
        return problem;
    pid_t child = 0;
    problem = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    problem = problem ? problem : posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environment);
    posix_spawn_file_actions_destroy(&actions);
    while (!problem && waitpid(child, status, 0) < 0 && errno == EINTR)
        continue;
    return problem;
}

static _Noreturn void fail_to_run(Job *job, const char *command, int problem) {
    job_fail(job, problem == ENOMEM || problem == EAGAIN ? STATUS_NO_MEMORY : STATUS_UNAVAILABLE, "cannot run %s: %s",
             command, system_error(job, problem));
}

// Empty if there is no such file.
static Bytes read_output(Job *job, const char *path) {
    Bytes contents = {"", 0};
    int problem = file_load(job, path, MAX_OUTPUT_BYTES, &contents);
    if (problem && problem != ENOENT)
        job_fail(job, STATUS_UNAVAILABLE, "cannot read what ptxas wrote to %s: %s", path, system_error(job, problem));
    return problem ? (Bytes){"", 0} : contents;
}

// Null in `command` if there is no such program. It says, among other things, `release 13.0, V13.0.88`.
static Ptxas ask_for_release(Job *job, const char *command) {
    const Workspace *workspace = make_workspace(job);
    int problem = spawn_and_wait(job, (const char *[]){command, "--version", NULL}, workspace->log, &(int){0});
    if (problem == ENOENT || problem == ENOTDIR)
        return (Ptxas){0};
    if (problem)
        fail_to_run(job, command, problem);
    const char *answer = read_output(job, workspace->log).data, *release = strstr(answer, ", V");
    if (!release)
        job_fail(job, STATUS_UNAVAILABLE, "%s does not tell its release:\n%s", command, answer);
    release += strlen(", V");
    char *after_major = NULL;
    long major = strtol(release, &after_major, 10), minor = *after_major ? strtol(after_major + 1, NULL, 10) : 0;
    return (Ptxas){.command = command,
                   .name = job_format(job, "ptxas %.*s", (int)strspn(release, "0123456789."), release),
                   .ptx_version = ptx_version_of_release((int)(1000 * (major % 1000) + 10 * (minor % 100)))};
}

static Ptxas search(Job *job) {
    const char *home = secure_getenv("CUDA_HOME");
    if (home && *home)
        return ask_for_release(job, job_format(job, "%s/bin/ptxas", home));
    Ptxas on_path = ask_for_release(job, "ptxas");
    return on_path.command ? on_path : ask_for_release(job, "/usr/local/cuda/bin/ptxas");
}

Ptxas ptxas_find(Job *job) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char command[PATH_MAX], name[64];
    static Ptxas known;
    pthread_mutex_lock(&lock);
    Ptxas ptxas = known;
    pthread_mutex_unlock(&lock);
    if (ptxas.command)
        return ptxas;

    ptxas = search(job);
    pthread_mutex_lock(&lock);
    if (ptxas.command && !known.command) {
        snprintf(command, sizeof command, "%s", ptxas.command);
        snprintf(name, sizeof name, "%s", ptxas.name);
        known = (Ptxas){command, name, ptxas.ptx_version};
    }
    pthread_mutex_unlock(&lock);
    return ptxas;
}

Assembled ptxas_assemble(Job *job, const Ptxas *ptxas, Bytes ptx, int sm) {
    const Workspace *workspace = make_workspace(job);
    int problem = file_publish(job, workspace->ptx, ptx.data, ptx.size);
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot write %s for ptxas: %s", workspace->ptx, system_error(job, problem));
    const char *architecture = job_format(job, "-arch=%s", architecture_find(sm)->name);
    const char *const words[] = {ptxas->command, "-v", architecture, workspace->ptx, "-o", workspace->cubin, NULL};
    int status = 0;
    problem = spawn_and_wait(job, words, workspace->log, &status);
    if (problem)
        fail_to_run(job, ptxas->command, problem);
    const char *log = read_output(job, workspace->log).data;
    if (WIFSIGNALED(status))
        job_fail(job, STATUS_UNAVAILABLE, "%s was ended by signal %d\n%s", ptxas->name, WTERMSIG(status), log);
    Bytes cubin = status ? (Bytes){0} : read_output(job, workspace->cubin);
    if (!cubin.size)
        fail_as_assembler(job, ptxas->name, log);
    return assembled_from_log(job, ptxas->name, cubin, log);
}

const char *nvdisasm_run(Job *job, Bytes cubin) {
    const Workspace *workspace = make_workspace(job);
    int problem = file_publish(job, workspace->cubin, cubin.data, cubin.size), status = 0;
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot write %s: %s", workspace->cubin, system_error(job, problem));
    const char *home = secure_getenv("CUDA_HOME");
    const char *const commands[] = {job_format(job, "%s/bin/nvdisasm", home && *home ? home : "/usr/local/cuda"),
                                    "nvdisasm"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const char *const words[] = {commands[i], "--print-code", "--print-line-info", workspace->cubin, NULL};
        problem = spawn_and_wait(job, words, workspace->log, &status);
        if (problem == ENOENT || problem == ENOTDIR)
            continue;
        if (problem)
            fail_to_run(job, commands[i], problem);
        const char *output = read_output(job, workspace->log).data;
        if (status)
            job_fail(job, STATUS_UNAVAILABLE, "%s failed: %.500s", commands[i], output);
        return output;
    }
    job_fail(job, STATUS_UNAVAILABLE,
             "SASS needs the CUDA toolkit's nvdisasm on the PATH or in CUDA_HOME. The Python packages "
             "nvidia-cuda-nvdisasm and triton each have one");
}
