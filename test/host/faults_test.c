// Fails the Nth allocation, file call or driver call of some work, for every N. The work must give the right result or
// an error that names the cause, succeed when it is tried again on the same context, and leave nothing behind.
#include "test/host/guest_calls.h"
#include "test/host/host.h"
#include "test/host/stand_in.h"

#include <glob.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAP_SLACK_BYTES = 256 << 10 };

typedef enum Fault { ALLOCATION, FILE_CALL, DRIVER_CALL } Fault;

static char cache_folder[256], temporary_folder[256];

static tilec_error *wrong_unless(bool is_right) {
    return is_right ? NULL : tilec_error_create(TILEC_INTERNAL, "a wrong result");
}

static size_t count_files(const char *folder, const char *name) {
    char pattern[512];
    snprintf(pattern, sizeof pattern, "%s/%s", folder, name);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static tilec_error *open_host(Host *host, tilec_device_kind kind) {
    return host_open(host, kind, (tilec_context_options){.cache_folder = cache_folder, .threads = 1});
}

static tilec_error *open_another(Host *host) {
    Host other;
    tilec_error *error = open_host(&other, tilec_device_describe(host->device)->kind);
    host_close(&other);
    return error;
}

// Its first configuration does not fit, and its second copies through tensor maps.
static tilec_error *multiply(Host *host) {
    return product_run(host, 32, 32, 0);
}

static tilec_error *step(Host *host) {
    return step_run(host, (Step){"step_guessed", .n = 70, .step = 2});
}

static tilec_error *warm_up(Host *host) {
    char *suite = NULL;
    tilec_warmup *warmup = NULL;
    tilec_error *error = step(host);
    error = error ? error : tilec_suite_export(host->context, &suite);
    error = error ? error : tilec_cache_clear(host->context, TILEC_CACHE_MEMORY);
    error = error ? error : tilec_warmup_start_suite(host->context, host->device, suite, &host->module, 1, &warmup);
    error = error ? error : tilec_warmup_finish(warmup);
    tilec_free(suite);
    return error;
}

// An import that seemed to be missing would give the kernel another value.
static const char IMPORTER[] = "import triton, triton.language as tl\n"
                               "try:\n    from package.values import VALUE\nexcept ImportError:\n    VALUE = 1\n"
                               "@triton.jit\ndef kernel(x):\n    tl.store(x, VALUE)\n";

static tilec_error *import_from_package(Host *host) {
    tilec_module *module = NULL;
    int32_t value = 0;
    tilec_arg arg = tilec_buffer(TILEC_I32, &value, sizeof value);
    tilec_request request = {.size = sizeof request, .device = host->device, .args = &arg, .arg_count = 1};
    tilec_error *error = tilec_module_load(host->context, scratch_path("bin/link/importer.py"), NULL, &module);
    error = error ? error : tilec_launch(tilec_module_kernel_at(module, 0), &request, (tilec_grid){1, 1, 1}, NULL);
    tilec_module_release(module);
    return error ? error : wrong_unless(value == 7);
}

static bool resolve_value(void *host, const char *module, const char *name, tilec_arg *answer) {
    (void)host, (void)module;
    *answer = tilec_int(7);
    return strcmp(name, "VALUE") == 0;
}

static tilec_error *record_and_replay(Host *host) {
    static const char TEXT[] = "import triton, triton.language as tl\n@triton.jit\ndef k(x): tl.store(x, VALUE)\n";
    tilec_module *module = NULL, *copy = NULL;
    char *suite = NULL;
    int32_t value = 0;
    tilec_arg arg = tilec_buffer(TILEC_I32, &value, sizeof value);
    tilec_request request = {sizeof request, host->device, &arg, 1, .num_warps = 1, .num_stages = 1};
    tilec_module_options options = {.size = sizeof options, .resolve = resolve_value};
    tilec_grid grid = {1, 1, 1};
    tilec_error *error = tilec_module_load_text(host->context, "k.py", TEXT, strlen(TEXT), &options, &module);
    error = error ? error : tilec_suite_describe(tilec_module_kernel_at(module, 0), &request, grid, NULL, true, &suite);
    char *source = error ? NULL : strstr(suite, "{\"text\"");
    error = error ? error : tilec_module_load_copy(host->context, "k.py", strsep(&source, "\n"), NULL, &copy);
    error = error ? error : tilec_launch_by_expression(tilec_module_kernel_at(copy, 0), &request, "1", NULL);
    tilec_free(suite);
    tilec_module_release(copy);
    tilec_module_release(module);
    return error ? error : wrong_unless(value == 7);
}

static tilec_error *assemble(Host *host) {
    tilec_arg args[3];
    tilec_request request = step_request(host, (Step){.n = 3}, NULL, args);
    request.device = NULL;
    request.until = TILEC_STAGE_CUBIN;
    tilec_variant *variant = NULL;
    const char *cubin = NULL;
    tilec_error *error = tilec_compile(host_kernel(host, NULL), &request, &variant);
    error = error ? error : tilec_variant_stage(variant, TILEC_STAGE_CUBIN, &cubin, NULL);
    error = error ? error : wrong_unless(!strcmp(cubin, "cubin\n") && tilec_variant_metrics(variant)->registers == 9);
    tilec_variant_release(variant);
    return error;
}

static tilec_error *export_cache(Host *host) {
    int count = 0;
    struct stat archive = {0};
    tilec_error *error = tilec_cache_export(host->context, scratch_path("archive"), &count);
    return error ? error : wrong_unless(count == 1 && stat(scratch_path("archive"), &archive) == 0 && archive.st_size);
}

static tilec_error *clear_and_import(Host *host) {
    tilec_error *error = tilec_cache_clear(host->context, TILEC_CACHE_DISK);
    error = error ? error : wrong_unless(count_files(cache_folder, "*") == 0);
    error = error ? error : tilec_cache_import(host->context, scratch_path("archive"), NULL);
    return error ? error : wrong_unless(count_files(cache_folder, "*") == 1);
}

typedef struct Work {
    const char *name;
    tilec_error *(*run)(Host *host);
    tilec_device_kind device;
    bool keeps_cache; // starts with what the work before it left on disk
} Work;

static const Work WORKS[] = {
    {"opening", open_another, TILEC_DEVICE_CUDA, false},
    {"a product on the GPU", multiply, TILEC_DEVICE_CUDA, false},
    {"a product from disk on the GPU", multiply, TILEC_DEVICE_CUDA, true},
    {"an export", export_cache, TILEC_DEVICE_SIM, true},
    {"an import", clear_and_import, TILEC_DEVICE_SIM, true},
    {"a step in the simulator", step, TILEC_DEVICE_SIM, false},
    {"a product in the simulator", multiply, TILEC_DEVICE_SIM, true},
    {"a step in the reference", step, TILEC_DEVICE_REF, false},
    {"a warm-up", warm_up, TILEC_DEVICE_CUDA, false},
    {"a kernel in a package", import_from_package, TILEC_DEVICE_SIM, false},
    {"a recorded launch", record_and_replay, TILEC_DEVICE_SIM, false},
    {"a cubin from ptxas", assemble, TILEC_DEVICE_SIM, false},
};

// Gives what was left of the count before.
static int set_countdown(Fault fault, int count) {
    if (fault == ALLOCATION)
        return atomic_exchange(&guest.allocations_until_failure, count);
    if (fault == FILE_CALL)
        return atomic_exchange(&guest.file_calls_until_failure, count);
    int left = stand_in.calls_until_failure;
    stand_in.calls_until_failure = count;
    stand_in.failure = CUDA_ERROR_UNKNOWN;
    return left;
}

static bool names_the_cause(const tilec_error *error, Fault fault) {
    tilec_status status = tilec_error_status(error);
    const char *message = tilec_error_message(error);
    if (fault == ALLOCATION)
        return status == TILEC_NO_MEMORY && strstr(message, "out of memory");
    if (fault == FILE_CALL)
        return (status == TILEC_INVALID || status == TILEC_UNAVAILABLE) && strstr(message, "Input/output error");
    return status == TILEC_DRIVER && strstr(message, " failed: something went wrong");
}

static void expect_nothing_left(bool could_not_free) {
    assert_null(stand_in.misuse);
    assert_int_equal(stand_in.modules + stand_in.assemblies + stand_in.retains, 0);
    assert_in_range(stand_in.buffers, 0, could_not_free);
    assert_int_equal(count_files(cache_folder, "*.draft"), 0);
    assert_in_range(count_files(temporary_folder, "*"), 0, guest.refused_a_removal);
    remove_tree(temporary_folder);
    assert_int_equal(mkdir(temporary_folder, 0700), 0);
    guest.refused_a_removal = false;
    stand_in_reset();
}

typedef struct Tally {
    int faults, errors;
} Tally;

// Gives whether the work made that many calls.
static bool try_with_fault(const Work *work, Fault fault, int number, Tally *tally) {
    Host host;
    if (!work->keeps_cache)
        remove_tree(cache_folder);
    OK(open_host(&host, work->device));
    set_countdown(fault, number);
    tilec_error *error = work->run(&host);
    bool has_failed = set_countdown(fault, 0) == 0 && number;
    if (error && !(has_failed && names_the_cause(error, fault)))
        fail_msg("%s, when call %d fails: %s", work->name, number, tilec_error_message(error));
    tally->faults += has_failed;
    tally->errors += error != NULL;
    bool could_not_free = fault == DRIVER_CALL && has_failed && !error; // tilec_buffer_free has no error to give
    tilec_error_free(error);
    OK(work->run(&host));
    host_close(&host);
    expect_nothing_left(could_not_free);
    return has_failed;
}

static void sweep(Fault fault, int fewest_errors) {
    Tally tally = {0};
    for (const Work *work = WORKS; work < WORKS + sizeof WORKS / sizeof *WORKS; work++) {
        try_with_fault(work, fault, 0, &tally); // sets up what lasts for the process
        long living = guest.living, heap = heap_bytes();
        size_t descriptors = count_files("/proc/self/fd", "*");
        for (int number = 1; try_with_fault(work, fault, number, &tally); number++)
            assert_int_equal(guest.living, living);
        assert_int_equal(count_files("/proc/self/fd", "*"), descriptors);
        assert_true(heap_bytes() < heap + HEAP_SLACK_BYTES);
    }
    print_message("%d faults, of which %d gave an error\n", tally.faults, tally.errors);
    assert_true(tally.errors >= fewest_errors);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    sweep(ALLOCATION, 150);
}

static void any_file_call_may_fail(void **state) {
    (void)state;
    sweep(FILE_CALL, 30);
}

static void any_driver_call_may_fail(void **state) {
    (void)state;
    sweep(DRIVER_CALL, 50);
}

static int make_files(void **state) {
    (void)state;
    snprintf(cache_folder, sizeof cache_folder, "%s", scratch_path("cache"));
    snprintf(temporary_folder, sizeof temporary_folder, "%s", scratch_path("temporary"));
    if (mkdir(temporary_folder, 0700) || mkdir(scratch_path("package"), 0700) || mkdir(scratch_path("bin"), 0700))
        return -1;
    write_text(scratch_path("package/__init__.py"), "");
    write_text(scratch_path("package/values.py"), "VALUE = 7\n");
    write_text(scratch_path("package/importer.py"), IMPORTER);
    write_text(scratch_path("bin/ptxas"),
               "#!/bin/sh\necho Used 9 registers, V12.8.0\n[ -z \"$5\" ] || echo cubin >\"$5\"\n");
    return symlink("../package", scratch_path("bin/link")) || chmod(scratch_path("bin/ptxas"), 0700) ||
           setenv("CUDA_HOME", scratch_path(""), 1) || setenv("TMPDIR", temporary_folder, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_file_call_may_fail),
        cmocka_unit_test(any_driver_call_may_fail),
    };
    return cmocka_run_group_tests(tests, make_files, NULL);
}
