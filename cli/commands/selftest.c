#include <gnu/libc-version.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "cli/command.h"

typedef struct Tally {
    int paths, failures, unproven_failures, not_run;
} Tally;

static void print_machine(const tilec_device_info *gpu) {
    struct utsname system = {0};
    uname(&system);
    printf("tilec    %s, build %s, with LLVM %s\n", tilec_version(), tilec_build_id(), tilec_llvm_version());
    printf("host     %s %s on %s, with glibc %s\n", system.sysname, system.release, system.machine,
           gnu_get_libc_version());
    printf("GPU      %s, compute capability %d.%d, %d multiprocessors, %d bytes of shared memory\n", gpu->name,
           gpu->compute_capability / 10, gpu->compute_capability % 10, gpu->multiprocessors, gpu->shared_bytes);
    printf("driver   %s, for CUDA %d.%d\n", gpu->driver_release, gpu->driver_version / 1000,
           gpu->driver_version % 1000 / 10);
    printf("target   %s\n\n", arch_name(gpu->sm));
    fflush(stdout);
}

static void print_result(void *host, const tilec_path_result *result) {
    static const char *const WORDS[] = {[TILEC_PATH_PASSED] = "passed",
                                        [TILEC_PATH_FAILED] = "FAILED: ",
                                        [TILEC_PATH_HUNG] = "HUNG: ",
                                        [TILEC_PATH_NOT_RUN] = "not run: "};
    Tally *tally = host;
    bool has_failed = result->outcome == TILEC_PATH_FAILED || result->outcome == TILEC_PATH_HUNG;
    tally->paths++;
    tally->failures += has_failed;
    tally->unproven_failures += has_failed && !result->is_proven;
    tally->not_run += result->outcome == TILEC_PATH_NOT_RUN;
    printf("%-18s%-10s%s%s\n", result->name, result->is_proven ? "" : "unproven", WORDS[result->outcome],
           result->detail);
    fflush(stdout);
}

static void test_in_children(Job *job, tilec_device *device) {
    Tally tally = {0};
    print_machine(tilec_device_describe(device));
    require(job, tilec_selftest(device, print_result, &tally));
    if (tally.failures)
        job_fail(job, STATUS_INVALID, "%d of %d paths failed%s. Please report this, with all of the above",
                 tally.failures, tally.paths,
                 tally.failures == tally.unproven_failures
                     ? ", and tilec will do without the unproven ones on this card"
                     : "");
    if (tally.not_run)
        job_fail(job, STATUS_UNAVAILABLE, "%d of %d paths could not be tested", tally.not_run, tally.paths);
    printf("\nall %d paths passed\n", tally.paths);
}

// The library reads these lines from its child. A fault may have cost the CUDA context, so the first failure ends it.
static void test_here(Job *job, tilec_device *device, Strings paths) {
    printf("build %s, on %s\n", tilec_build_id(), tilec_device_describe(device)->name);
    for (int i = 0; i < paths.count; i++) {
        fflush(stdout);
        tilec_error *error = tilec_selftest_here(device, paths.items[i]);
        tilec_status status = tilec_error_status(error);
        const char *message = tilec_error_message(error);
        const char *outcome = status == TILEC_UNAVAILABLE || status == TILEC_NO_MEMORY ? "not run: " : "failed: ";
        printf("%s: %s%.*s\n", paths.items[i], error ? outcome : "passed", (int)strcspn(message, "\n"), message);
        require(job, error);
    }
}

static void selftest(Session *session) {
    const Options *options = session->options;
    bool is_here = option_text(options, OPTION_HERE);
    if (is_here != (options->operands.count > 0))
        job_fail(session->job, STATUS_USAGE, "--here and the names of paths go together");
    int ordinal = (int)option_integer(options, OPTION_GPU, 0, INT32_MAX, 0);
    tilec_device *device = NULL;
    require(session->job, tilec_device_open(session_context(session), TILEC_DEVICE_CUDA, ordinal, &device));
    if (is_here)
        test_here(session->job, device, options->operands);
    else
        test_in_children(session->job, device);
}

const Command SELFTEST_COMMAND = {
    .name = "selftest",
    .operands = "[PATH...]",
    .summary = "check that this GPU and its driver compute what tilec expects",
    .details =
        "Runs small kernels through each path that tilec would use on this GPU, such as mma.sync or TMA, and compares\n"
        "them with the reference interpreter. The report is fit for a bug report. An unproven path has never run on a\n"
        "real card of this kind, and tilec uses such paths only if they all pass.\n",
    .most_operands = ANY_NUMBER,
    .options = TAKES(GPU) | TAKES(HERE) | TAKES(NO_CACHE),
    .run = selftest,
};
