#include "runtime/cuda/offline.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/text.h"

#define USUAL_TOOLKIT "/usr/local/cuda"

enum { JIT_LINK_INPUT_PTX = 2, MAX_OUTPUT_BYTES = 1 << 30 };

// One of a link's outputs.
typedef struct JitLinkOutput {
    int (*size)(void *handle, size_t *size);
    int (*copy)(void *handle, void *bytes);
} JitLinkOutput;

// nvJitLink.h is not among the headers that tilec needs to build, so its few calls are declared here. Each gives 0 for
// success.
typedef struct JitLink {
    int (*create)(void **handle, uint32_t option_count, const char *const *options);
    int (*destroy)(void **handle);
    int (*add_data)(void *handle, int kind, const void *data, size_t size, const char *name);
    int (*complete)(void *handle);
    JitLinkOutput cubin, errors, notes;
} JitLink;

// Written once, under `once`.
static pthread_once_t once = PTHREAD_ONCE_INIT;
static JitLink jit_link;
static bool has_jit_link;
static char assembler_path[PATH_MAX]; // empty if there is none

static bool open_jit_link(const char *folder, const char *name) {
    const struct {
        const char *name;
        void *slot;
    } calls[] = {{"nvJitLinkCreate", (void *)&jit_link.create},
                 {"nvJitLinkDestroy", (void *)&jit_link.destroy},
                 {"nvJitLinkAddData", (void *)&jit_link.add_data},
                 {"nvJitLinkComplete", (void *)&jit_link.complete},
                 {"nvJitLinkGetLinkedCubinSize", (void *)&jit_link.cubin.size},
                 {"nvJitLinkGetLinkedCubin", (void *)&jit_link.cubin.copy},
                 {"nvJitLinkGetErrorLogSize", (void *)&jit_link.errors.size},
                 {"nvJitLinkGetErrorLog", (void *)&jit_link.errors.copy},
                 {"nvJitLinkGetInfoLogSize", (void *)&jit_link.notes.size},
                 {"nvJitLinkGetInfoLog", (void *)&jit_link.notes.copy}};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/lib64/" : "", name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL), *function = library;
    for (int i = 0; function && i < COUNT_OF(calls); i++) {
        function = dlsym(library, calls[i].name);
        memcpy(calls[i].slot, (const void *)&function, sizeof function);
    }
    Dl_info place;
    has_jit_link = function && dladdr(function, &place) && realpath(place.dli_fname, assembler_path);
    return has_jit_link;
}

static bool find_jit_link(const char *folder) {
    return open_jit_link(folder, "libnvJitLink.so.13") || open_jit_link(folder, "libnvJitLink.so.12");
}

static bool find_ptxas(const char *folder, size_t length, const char *rest) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s/ptxas", (int)length, folder, rest);
    return *folder == '/' && access(path, X_OK) == 0 && realpath(path, assembler_path);
}

static bool find_in_toolkit(const char *folder) {
    return find_jit_link(folder) || find_ptxas(folder, strlen(folder), "/bin");
}

static bool find_on_path(const char *folders) {
    for (size_t length = 0; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        if (find_ptxas(folders, length, ""))
            return true;
    }
    return false;
}

static void find_assembler(void) {
    const char *home = secure_getenv("CUDA_HOME");
    bool is_found = home && *home
                        ? find_in_toolkit(home)
                        : find_jit_link("") || find_on_path(secure_getenv("PATH")) || find_in_toolkit(USUAL_TOOLKIT);
    if (!is_found)
        *assembler_path = '\0';
}

static void require_assembler(Job *job) {
    pthread_once(&once, find_assembler);
    if (!*assembler_path)
        job_fail(job, STATUS_UNAVAILABLE,
                 "a cubin needs a GPU, or the CUDA toolkit's nvJitLink or ptxas; set CUDA_HOME to a toolkit");
}

// Asking ptxas for its version would cost a process. The file's name and size tell releases apart.
const char *offline_identity(Job *job) {
    require_assembler(job);
    struct stat status = {0};
    stat(assembler_path, &status);
    return job_format(job, "%s %lld", path_last_part(assembler_path), (long long)status.st_size);
}

// The number before `words` in what `ptxas -v` says, or -1.
static int reported(const char *log, const char *words) {
    const char *end = strstr(log, words), *start = end;
    while (start && start > log && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return start == end ? -1 : (int)strtol(start, NULL, 10);
}

static Assembled conclude(Job *job, Bytes cubin, const char *log) {
    if (!cubin.size)
        job_fail(job, STATUS_INVALID, "%s refused the PTX:\n%s", path_last_part(assembler_path), log);
    return (Assembled){cubin, reported(log, " registers"), reported(log, " bytes stack frame")};
}

static Bytes read_output(Job *job, void *handle, JitLinkOutput output) {
    size_t size = 0;
    if (output.size(handle, &size) != 0 || size == 0)
        return (Bytes){"", 0};
    char *bytes = NEW_ARRAY(job, char, size + 1);
    return output.copy(handle, bytes) == 0 ? (Bytes){bytes, size} : (Bytes){"", 0};
}

static void destroy_link(void *handle) {
    if (*(void **)handle)
        jit_link.destroy((void **)handle);
}

static Assembled run_jit_link(Job *job, Bytes ptx, const char *architecture) {
    const char *const options[] = {architecture, "-verbose", "-no-cache"};
    void **handle = NEW(job, void *);
    job_defer(job, destroy_link, (void *)handle);
    if (jit_link.create(handle, COUNT_OF(options), options) != 0)
        job_fail(job, STATUS_UNAVAILABLE, "%s cannot assemble with %s", assembler_path, architecture);
    if (jit_link.add_data(*handle, JIT_LINK_INPUT_PTX, ptx.data, ptx.size + 1, "kernel.ptx") != 0 ||
        jit_link.complete(*handle) != 0)
        return conclude(job, (Bytes){0}, read_output(job, *handle, jit_link.errors).data);
    return conclude(job, read_output(job, *handle, jit_link.cubin), read_output(job, *handle, jit_link.notes).data);
}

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

static const Workspace *make_workspace(Job *job, Bytes ptx) {
    const char *temporary = secure_getenv("TMPDIR");
    Workspace *workspace = NEW(job, Workspace);
    char *pattern = job_format(job, "%s/tilec-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp");
    workspace->folder = mkdtemp(pattern);
    int problem = workspace->folder ? 0 : errno;
    if (workspace->folder) {
        job_defer(job, remove_workspace, workspace);
        workspace->ptx = job_format(job, "%s/kernel.ptx", workspace->folder);
        workspace->cubin = job_format(job, "%s/kernel.cubin", workspace->folder);
        workspace->log = job_format(job, "%s/log", workspace->folder);
        problem = file_publish(job, workspace->ptx, ptx.data, ptx.size);
    }
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot write ptxas's input in %s: %s", pattern, system_error(job, problem));
    return workspace;
}

// Gives 0, or an errno value. `has_failed` stays false where the host reaps its children itself.
static int spawn_and_wait(char *const *words, const char *log, bool *has_failed) {
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);
    if (problem)
        return problem;
    pid_t child = 0;
    problem = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
    problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    problem = problem ? problem : posix_spawn(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    while (!problem && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    *has_failed = status != 0;
    return problem;
}

static Assembled run_ptxas(Job *job, Bytes ptx, const char *architecture) {
    const Workspace *workspace = make_workspace(job, ptx);
    const char *const words[] = {assembler_path, "-v", architecture, workspace->ptx, "-o", workspace->cubin, NULL};
    bool has_failed = false;
    int problem = spawn_and_wait((char *const *)words, workspace->log, &has_failed);
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot run %s: %s", assembler_path, system_error(job, problem));
    Bytes cubin = {0}, log = {"", 0};
    problem = file_load(job, workspace->log, MAX_OUTPUT_BYTES, &log);
    if (!problem && !has_failed)
        problem = file_load(job, workspace->cubin, MAX_OUTPUT_BYTES, &cubin);
    if (problem && problem != ENOENT)
        job_fail(job, STATUS_UNAVAILABLE, "cannot read ptxas's output in %s: %s", workspace->folder,
                 system_error(job, problem));
    return conclude(job, cubin, log.data);
}

Assembled offline_assemble(Job *job, Bytes ptx, int sm) {
    require_assembler(job);
    const char *architecture = job_format(job, "-arch=sm_%d%s", sm, sm == 90 ? "a" : "");
    return (has_jit_link ? run_jit_link : run_ptxas)(job, ptx, architecture);
}
