// The bytes go to a draft beside the target, which a rename then puts in its place. A rename makes a new file, so it
// will not do where the old one has other names, an owner or attributes that the draft cannot get, or a folder that
// cannot be changed. Then the room is reserved in the old file, and the finished draft is copied into it.
#include "support/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "support/phases.h"

enum { MAX_LINKS = 40 };

struct Output {
    const char *path;   // as the user gave it
    const char *target; // null for a stream
    const char *draft;  // null for a stream, and for a draft in memory
    int descriptor;     // of the draft or the stream
    int old;            // the file that is there, open for writing, or -1
    size_t size;
};

static _Noreturn void fail_to_write(Job *job, const Output *output, int problem) {
    job_fail(job, STATUS_INVALID, "cannot write %s: %s", output->path, system_error(job, problem));
}

// The links in /proc/self/fd, to which /dev/stdout and /dev/fd lead, are descriptors and not names.
static bool is_in_proc(Job *job, const char *path) {
    struct statfs system;
    return statfs(path_folder(job, path), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static const char *follow_links(Job *job, const char *path) {
    char *link = NEW_ARRAY(job, char, PATH_MAX);
    for (int i = 0; i < MAX_LINKS && !is_in_proc(job, path); i++) {
        ssize_t length = readlink(path, link, PATH_MAX);
        if (length < 0)
            break;
        path = path_join(job, path_folder(job, path), job_copy(job, link, (size_t)length));
    }
    return path;
}

const char *output_target(Job *job, const char *path) {
    const char *target = follow_links(job, path);
    return is_in_proc(job, target) ? NULL : target;
}

// Opening one of the process's own descriptors anew would give it a second position in its file.
static int open_descriptor(Job *job, const char *path) {
    int number = (int)strtol(path_last_part(follow_links(job, path)), NULL, 10);
    struct stat named, own;
    if (stat(path, &named) == 0 && fstat(number, &own) == 0 && file_is_same(&named, &own))
        return fcntl(number, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

static void open_draft(Job *job, Output *output) {
    const char *name =
        job_format(job, ".tilec.%d.%" PRIx64 DRAFT_SUFFIX, (int)syscall(SYS_gettid), clock_nanoseconds());
    const char *draft = path_join(job, path_folder(job, output->target), name);
    bool replaces = output->old >= 0;
    output->descriptor = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (output->descriptor >= 0)
        output->draft = draft;
    else if (replaces && (errno == EACCES || errno == EPERM || errno == EROFS))
        output->descriptor = memfd_create("draft", MFD_CLOEXEC);
}

// Leaves the descriptor negative, and the cause in errno, if the file cannot be written.
static void open_file(Job *job, Output *output) {
    struct stat status;
    output->old = open(output->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (output->old < 0 ? errno != ENOENT : fstat(output->old, &status) != 0)
        return;
    if (output->old < 0 || S_ISREG(status.st_mode)) {
        open_draft(job, output);
        return;
    }
    output->target = NULL;
    output->descriptor = output->old;
    output->old = -1;
}

static void discard(void *data) {
    Output *output = data;
    if (output->descriptor >= 0)
        close(output->descriptor);
    if (output->old >= 0)
        close(output->old);
    if (output->draft)
        unlink(output->draft);
    *output = (Output){.descriptor = -1, .old = -1};
}

Output *output_open(Job *job, const char *path) {
    Output *output = NEW(job, Output);
    *output = (Output){.path = path, .target = output_target(job, path), .descriptor = -1, .old = -1};
    job_defer(job, discard, output);
    if (output->target)
        open_file(job, output);
    else
        output->descriptor = open_descriptor(job, path);
    if (output->descriptor < 0)
        fail_to_write(job, output, errno);
    return output;
}

void output_add(Job *job, Output *output, const void *bytes, size_t size) {
    output->size += size;
    if (output->target && !file_size_is_allowed(output->size))
        fail_to_write(job, output, EFBIG);
    int problem = file_write_all(output->descriptor, bytes, size);
    if (problem)
        fail_to_write(job, output, problem);
}

// Gives the draft the old file's owner and mode. False if it still could not stand for that file.
static bool make_like_old(const Output *output, const struct stat *old) {
    bool has_access_list = fgetxattr(output->old, "system.posix_acl_access", NULL, 0) > 0;
    bool has_other_attributes = flistxattr(output->old, NULL, 0) != flistxattr(output->descriptor, NULL, 0);
    if (!output->draft || old->st_nlink > 1 || has_access_list || has_other_attributes)
        return false;
    return fchown(output->descriptor, old->st_uid, old->st_gid) == 0 &&
           fchmod(output->descriptor, old->st_mode & ALLPERMS) == 0;
}

// Some file systems report a full disk only here. And a crash must not leave an empty file under the name.
static int sync_and_close(int *descriptor) {
    int problem = fsync(*descriptor) == 0 || errno == EINVAL ? 0 : errno;
    if (close(*descriptor) != 0 && !problem)
        problem = errno;
    *descriptor = -1;
    return problem;
}

static int rename_draft(Output *output) {
    int problem = sync_and_close(&output->descriptor);
    if (problem)
        return problem;
    if (rename(output->draft, output->target) != 0)
        return errno;
    output->draft = NULL;
    return 0;
}

static int copy_draft(Output *output, const struct stat *old) {
    off_t size = (off_t)output->size;
    int problem = size ? posix_fallocate(output->old, 0, size) : 0;
    if (problem) // it may have grown part of the way
        return ftruncate(output->old, old->st_size) == 0 ? problem : errno;
    for (off_t done = 0; done < size;) {
        ssize_t count = sendfile(output->old, output->descriptor, &done, (size_t)(size - done));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count ? errno : EIO;
    }
    return ftruncate(output->old, size) == 0 ? sync_and_close(&output->old) : errno;
}

static int put_in_place(Output *output) {
    if (output->old < 0)
        return rename_draft(output);
    struct stat old;
    if (fstat(output->old, &old) != 0)
        return errno;
    if (!make_like_old(output, &old))
        return copy_draft(output, &old);
    int problem = rename_draft(output);
    if (problem != EBUSY) // which says that the file is a mount point, as in a container
        return problem;
    output->descriptor = open(output->draft, O_RDONLY | O_CLOEXEC);
    return output->descriptor < 0 ? errno : copy_draft(output, &old);
}

void output_commit(Job *job, Output *output) {
    int problem = output->target ? put_in_place(output) : 0;
    if (problem)
        fail_to_write(job, output, problem);
    discard(output);
}
