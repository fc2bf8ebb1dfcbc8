#include "cli/files.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support/output.h"
#include "support/table.h"

enum { MAX_STREAM_BYTES = 1 << 28 }; // a stream has no size to check first, and may never end
enum { HEAD_BYTES = 4096 };

// A regular file; or, with a name, the folder in which that file is yet to be made. Zero for a device or a pipe.
typedef struct Identity {
    uint64_t device, inode;
    const char *name;
} Identity;

typedef struct Claimed {
    Claim claim;
    Identity identity;
    bool is_update; // as it was when claimed, since each write gives the file another identity
    struct Claimed *next;
} Claimed;

static struct {
    pthread_mutex_t lock; // over `store` and `inputs`; only the main thread claims
    Job store;
    Table inputs; // their paths, by Identity
    Claimed *outputs;
} listed = {.lock = PTHREAD_MUTEX_INITIALIZER};

static Identity identity_of(const struct stat *status) {
    return S_ISREG(status->st_mode) ? (Identity){status->st_dev, status->st_ino, NULL} : (Identity){0};
}

static Identity identity_at(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? identity_of(&status) : (Identity){0};
}

static bool is_same_file(Identity a, Identity b) {
    bool is_same_name = a.name && b.name ? strcmp(a.name, b.name) == 0 : a.name == b.name;
    return a.inode && a.inode == b.inode && a.device == b.device && is_same_name;
}

static void store_input(Job *store, void *path) {
    Identity identity = identity_at(path);
    void **slot = table_slot(store, &listed.inputs, &identity, sizeof identity);
    if (identity.inode && !*slot)
        *slot = job_copy(store, path, strlen(path));
}

static void store_output(Job *store, void *data) {
    const Claimed *given = data;
    Claimed *kept = job_copy(store, given, sizeof *given);
    const char **strings[] = {&kept->claim.option, &kept->claim.path, &kept->claim.updates, &kept->identity.name};
    for (int i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i])
            *strings[i] = job_format(store, "%s", *strings[i]);
    kept->next = listed.outputs;
    listed.outputs = kept;
}

// A failure stays in the store's status, where outputs_check finds it.
static void add_to_list(void (*store)(Job *store, void *data), void *data) {
    pthread_mutex_lock(&listed.lock);
    if (listed.store.status == STATUS_OK)
        job_run(&listed.store, store, data);
    pthread_mutex_unlock(&listed.lock);
}

void input_note(const char *path) {
    add_to_list(store_input, (void *)path);
}

Bytes file_read(Job *job, const char *path) {
    Bytes bytes = {0};
    int problem = file_load(job, path, identity_at(path).inode ? SIZE_MAX : MAX_STREAM_BYTES, &bytes);
    if (problem)
        job_fail(job, STATUS_INVALID, "cannot read %s: %s", path, system_error(job, problem));
    input_note(path);
    return bytes;
}

// The path of the input that the output would replace, or null.
static const char *replaced_input(Job *job, Identity output) {
    pthread_mutex_lock(&listed.lock);
    const char *input = table_get(&listed.inputs, &output, sizeof output);
    bool is_complete = listed.store.status == STATUS_OK;
    pthread_mutex_unlock(&listed.lock);
    if (!is_complete)
        job_fail(job, STATUS_NO_MEMORY, "out of memory");
    return input;
}

void outputs_check(Job *job) {
    for (const Claimed *output = listed.outputs; output; output = output->next) {
        const Claim *claim = &output->claim;
        const char *input = replaced_input(job, output->identity);
        if (input && !output->is_update)
            job_fail(job, STATUS_USAGE, "%s would replace %s, which is an input; give the output another name",
                     claim->option, input);
    }
}

// The start of a regular file; empty if there is none.
static const char *read_head(Job *job, const char *path) {
    char *head = NEW_ARRAY(job, char, HEAD_BYTES + 1);
    if (!identity_at(path).inode)
        return head;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = descriptor >= 0 && read(descriptor, head, HEAD_BYTES) >= 0;
    if (descriptor >= 0)
        close(descriptor);
    return is_read ? head : "(unreadable)";
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static FileKind kind_of_file(const char *path, const char *head) {
    const char *start = head + strspn(head, "\xEF\xBB\xBF \t\r\n");
    if (starts_with(head, "\x93NUMPY"))
        return FILE_ARRAY;
    if (*start && (has_suffix(path, ".py") || has_suffix(path, ".tile")) && !starts_with(start, "tilec-ir "))
        return FILE_SOURCE;
    return has_suffix(path, ".json") && (*start == '{' || *start == '[') ? FILE_JSON : FILE_OTHER;
}

// `--svg records/*.json`, with the picture's name forgotten, takes a record for it.
static void check_what_is_there(Job *job, const Claim *claim, const char *target) {
    static const char *const kind_names[] = {
        [FILE_SOURCE] = "source code", [FILE_ARRAY] = "a NumPy array", [FILE_JSON] = "JSON"};
    const char *head = read_head(job, target);
    if (claim->mark && *head && !strstr(head, claim->mark))
        job_fail(job, STATUS_USAGE, "%s would also replace %s, which tilec did not write; move it, or write elsewhere",
                 claim->option, claim->path);
    FileKind kind = kind_of_file(target, head);
    if (!claim->mark && kind != FILE_OTHER && kind != claim->kind)
        job_fail(job, STATUS_USAGE, "%s would replace %s, which holds %s; give the output another name, or remove it",
                 claim->option, claim->path, kind_names[kind]);
}

static Identity identity_of_target(Job *job, const char *target) {
    struct stat status;
    if (stat(target, &status) == 0)
        return identity_of(&status);
    if (stat(path_folder(job, target), &status) == 0)
        return (Identity){status.st_dev, status.st_ino, path_last_part(target)};
    return (Identity){0};
}

static Identity identity_of_stdout(void) {
    struct stat status;
    return fstat(STDOUT_FILENO, &status) == 0 ? identity_of(&status) : (Identity){0};
}

static void require_writable(Job *job, const char *path, const char *target) {
    if (access(target, W_OK) != 0 && (errno != ENOENT || access(path_folder(job, target), W_OK) != 0))
        job_fail(job, STATUS_INVALID, "cannot write %s: %s", path, system_error(job, errno));
}

// An open descriptor takes any number of outputs, one after another.
static bool is_descriptor(Job *job, const char *path) {
    return path_is_stdout(path) || !output_target(job, path);
}

void output_claim(Job *job, Claim claim) {
    bool is_stdout = path_is_stdout(claim.path);
    claim.path = is_stdout ? "-" : claim.path;
    const char *target = is_stdout ? NULL : output_target(job, claim.path);
    Claimed output = {.claim = claim};
    output.identity = is_stdout ? identity_of_stdout() : identity_of_target(job, target ? target : claim.path);
    output.is_update = claim.updates && is_same_file(identity_at(claim.updates), output.identity);
    for (const Claimed *other = listed.outputs; other; other = other->next)
        if (is_same_file(other->identity, output.identity) && (target || !is_descriptor(job, other->claim.path)))
            job_fail(job, STATUS_USAGE, "%s and %s would both write %s", other->claim.option, claim.option,
                     is_stdout ? other->claim.path : claim.path);
    add_to_list(store_output, &output);
    outputs_check(job);
    if (target)
        check_what_is_there(job, &claim, target);
    if (target && !claim.mark && !claim.awaits_folder)
        require_writable(job, claim.path, target);
}

void files_forget(void) {
    pthread_mutex_lock(&listed.lock);
    job_release(&listed.store);
    listed.inputs = (Table){0};
    listed.outputs = NULL;
    pthread_mutex_unlock(&listed.lock);
}

static bool is_claimed(const char *path) {
    for (const Claimed *output = listed.outputs; output; output = output->next)
        if (strcmp(output->claim.path, path) == 0)
            return true;
    return false;
}

bool path_is_stdout(const char *path) {
    return !path || strcmp(path, "-") == 0;
}

void file_write(Job *job, const char *path, Bytes bytes) {
    if (!is_claimed(path ? path : "-"))
        output_claim(job,
                     (Claim){.option = "the output", .path = path, .kind = kind_of_file(path ? path : "", bytes.data)});
    outputs_check(job);
    fflush(stdout);
    if (path_is_stdout(path)) {
        int problem = file_write_all(STDOUT_FILENO, bytes.data, bytes.size);
        if (problem)
            job_fail(job, STATUS_INVALID, "cannot write the output: %s", system_error(job, problem));
        return;
    }
    Output *output = output_open(job, path);
    output_add(job, output, bytes.data, bytes.size);
    output_commit(job, output);
}

void file_write_text(Job *job, const char *path, const char *text) {
    file_write(job, path, (Bytes){text, strlen(text)});
}

void file_remove_stale(Job *job, const char *path, const char *mark) {
    Identity identity = identity_at(path);
    for (const Claimed *output = listed.outputs; output; output = output->next)
        if (is_same_file(output->identity, identity) && strcmp(output->claim.path, path) != 0)
            return;
    if (strstr(read_head(job, path), mark) && !replaced_input(job, identity) && unlink(path) != 0)
        job_fail(job, STATUS_INVALID, "cannot remove %s: %s", path, system_error(job, errno));
}
