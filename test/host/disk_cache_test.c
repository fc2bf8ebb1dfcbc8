// The disk cache: what its key covers, what damage costs, and many processes on one folder.
#include "test/host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/cache/disk_cache.h"
#include "runtime/cache/fields.h"

static const Step STEP = {.n = 100, .step = 3};

static enum { WRITES_WORK, DISK_FILLS, WRITER_DIES } mishap;

// Takes the place of the C library's, for tilec. A mishap comes in the middle of a file.
__attribute__((visibility("default"))) ssize_t
write(int file, const void *bytes, size_t size) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    if (mishap == WRITES_WORK || lseek(file, 0, SEEK_CUR) == 0)
        return syscall(SYS_write, file, bytes, mishap == WRITES_WORK ? size : size / 2);
    if (mishap == WRITER_DIES)
        raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

// Runs the step as a new process would, and says whether its code came from the folder.
static bool hits(const char *folder, Step step) {
    Host host;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){.cache_folder = folder}));
    OK(step_compile(&host, step, &step.pinned));
    OK(step_run(&host, step));
    bool is_hit = tilec_variant_metrics(step.pinned)->disk_cache_hit;
    tilec_variant_release(step.pinned);
    host_close(&host);
    return is_hit;
}

typedef struct Listing {
    int count;
    off_t bytes;
    char first[512];
} Listing;

static Listing list(const char *folder, const char *pattern) {
    Listing listing = {0};
    glob_t found;
    snprintf(listing.first, sizeof listing.first, "%s/%s", folder, pattern);
    if (glob(listing.first, 0, NULL, &found) != 0)
        return listing;
    snprintf(listing.first, sizeof listing.first, "%s", found.gl_pathv[0]);
    for (struct stat status; listing.count < (int)found.gl_pathc; listing.count++)
        listing.bytes += stat(found.gl_pathv[listing.count], &status) == 0 ? status.st_size : 0;
    globfree(&found);
    return listing;
}

static bool compiles_from_disk(const char *main_file, int sm) {
    tilec_context *context = NULL;
    tilec_module *module = NULL;
    tilec_variant *variant = NULL;
    OK(tilec_context_create(
        &(tilec_context_options){.size = sizeof(tilec_context_options), .cache_folder = scratch_path("key")},
        &context));
    OK(tilec_module_load_text(context, scratch_path("main.py"), main_file, strlen(main_file), NULL, &module));
    tilec_arg arg = tilec_typed(TILEC_I32 + TILEC_POINTER, 16);
    tilec_request request = {.size = sizeof request, .args = &arg, .arg_count = 1, .sm = sm};
    OK(tilec_compile(tilec_module_kernel_at(module, 0), &request, &variant));
    bool is_hit = tilec_variant_metrics(variant)->disk_cache_hit;
    tilec_variant_release(variant);
    tilec_module_release(module);
    tilec_context_destroy(context);
    return is_hit;
}

#define PROLOGUE "import triton, triton.language as tl\n"
#define USES_HELPER PROLOGUE "from helper import value\n@triton.jit\ndef k(x):\n    tl.store(x, value())\n"
#define ASSERTS PROLOGUE "@triton.jit(debug=True)\ndef k(x):\n    tl.device_assert(tl.load(x) > 0)\n"

static void the_key_covers_what_decides_the_code(void **state) {
    (void)state;
    write_text(scratch_path("helper.py"), PROLOGUE "@triton.jit\ndef value():\n    return 1\n");
    assert_false(compiles_from_disk(USES_HELPER, 90));
    assert_true(compiles_from_disk("# A comment.\n" USES_HELPER, 90));
    assert_false(compiles_from_disk(USES_HELPER, 80));
    write_text(scratch_path("helper.py"), PROLOGUE "@triton.jit\ndef value():\n    return 2\n");
    assert_false(compiles_from_disk(USES_HELPER, 90));
    assert_false(compiles_from_disk(ASSERTS, 90));
    assert_false(compiles_from_disk("# Moves the line that the message names.\n" ASSERTS, 90));

    const char *folder = scratch_path("options");
    assert_false(hits(folder, STEP));
    assert_true(hits(folder, (Step){.n = 7, .step = -2}));
    assert_false(hits(folder, (Step){.n = 96, .step = 3}));
    assert_false(hits(folder, (Step){.n = 100, .step = 3, .num_warps = 2}));
    assert_false(hits(folder, (Step){.n = 100, .step = 3, .flags = TILEC_SKIP_DISK_CACHE}));
}

static void flip_byte(const char *path, long offset) {
    int file = open(path, O_RDWR);
    unsigned char byte = 0;
    bool is_read = file >= 0 && pread(file, &byte, 1, offset) == 1;
    byte ^= 4;
    assert_true(is_read && pwrite(file, &byte, 1, offset) == 1 && close(file) == 0);
}

static void damage_costs_one_compile(void **state) {
    (void)state;
    const char *folder = scratch_path("damage");
    assert_false(hits(folder, STEP));
    Listing entry = list(folder, "*");
    for (long offset = 0; offset < entry.bytes; offset += entry.bytes / 5 - 1) {
        flip_byte(entry.first, offset);
        assert_false(hits(folder, STEP));
        assert_int_equal(truncate(entry.first, offset), 0);
        assert_false(hits(folder, STEP));
    }
    assert_true(hits(folder, STEP));

    const char *other = scratch_path("other");
    assert_false(hits(other, (Step){.n = 96, .step = 1}));
    assert_int_equal(rename(list(other, "*").first, entry.first), 0); // sound, but of another key
    assert_false(hits(folder, STEP));
    assert_true(unlink(entry.first) == 0 && mkfifo(entry.first, 0600) == 0);
    assert_false(hits(folder, STEP));
}

static void run_in_job(void (*body)(Job *job, void *data), void *data) {
    Job job = {0};
    assert_int_equal(job_run(&job, body, data), STATUS_OK);
    job_release(&job);
}

static void forge_plans(Job *job, void *unused) {
    (void)unused;
    const HostStep sixteen = {.left = 16, .operation = HOST_CONSTANT};
    const TensorMap map = {.rank = 2, .element_bytes = 2, .swizzle_bytes = 32, .box = {16, 8}};
    TensorMap far = map, flat = map;
    far.strides[0] = 1;
    flat.box[1] = 0;
    const LaunchPlan plans[] = {{.extra_warps = -1},
                                {.is_persistent = 1},
                                {.extra_warps = 1, .tensor_map_count = -1},
                                {.step_count = 1000},
                                {.step_count = 1, .steps = {{.left = 1 << 30, .operation = HOST_PARAMETER}}},
                                {.step_count = 2, .steps = {sixteen, {.left = 1, .operation = HOST_ADD}}},
                                {.step_count = 2, .steps = {{.operation = HOST_CONSTANT}, {.operation = HOST_DIV}}},
                                {.step_count = 1, .steps = {sixteen}, .tensor_map_count = 1000, .tensor_maps = {map}},
                                {.step_count = 1, .steps = {sixteen}, .tensor_map_count = 1, .tensor_maps = {far}},
                                {.step_count = 1, .steps = {sixteen}, .tensor_map_count = 1, .tensor_maps = {flat}}};
    DiskCache cache = {.folder = scratch_path("forged"), .limit = 1 << 30};
    assert_false(hits(cache.folder, STEP));
    Bytes record = {0};
    CacheEntry entry;
    assert_int_equal(file_load(job, list(cache.folder, "*").first, MAX_RECORD_BYTES, &record), 0);
    assert_true(record_decode(job, record, &entry));
    for (int i = 0; i < COUNT_OF(plans); i++) {
        entry.binary.plan = plans[i];
        assert_null(disk_cache_put(job, &cache, &entry.key, &entry.binary));
        assert_false(hits(cache.folder, STEP));
    }
}

static void a_faulty_plan_under_a_right_checksum_costs_one_compile(void **state) {
    run_in_job(forge_plans, state);
}

static void read_other_releases(Job *job, void *unused) {
    (void)unused;
    Fields fields = fields_start(job, &(Digest){{7}});
    field_string(&fields, "yet_to_come", "anything");
    field_integer(&fields, "kind", CACHE_ENTRY_TUNING);
    field_real(&fields, "ms", 0.25);
    CacheEntry entry;
    assert_true(record_decode(job, fields_finish(&fields), &entry));
    assert_true(entry.key.bytes[0] == 7 && entry.kind == CACHE_ENTRY_TUNING && entry.tuning.ms == 0.25);
    assert_true(entry.tuning.outcome == 0 && strcmp(entry.tuning.reason, "") == 0);
}

static void read_version_1(Job *job, void *unused) {
    (void)unused;
    enum { FIRST = sizeof "tilec cache archive 1\n" - 1 + 8, TUNING_BYTES = 732, BINARY_BYTES = 5382 };
    Bytes archive;
    assert_int_equal(file_load(job, "../released/a423af4/cache.archive", MAX_RECORD_BYTES, &archive), 0);
    CacheEntry entry;
    assert_true(record_decode(job, (Bytes){archive.data + FIRST, TUNING_BYTES}, &entry));
    assert_true(entry.kind == CACHE_ENTRY_TUNING && entry.tuning.sm == 90);
    assert_true(entry.tuning.outcome == TILEC_TRIAL_SLOWER && entry.tuning.ms == 0.5);
    assert_true(record_decode(job, (Bytes){archive.data + FIRST + 2L * (TUNING_BYTES + 8), BINARY_BYTES}, &entry));
    assert_true(entry.kind == CACHE_ENTRY_BINARY && entry.binary.shared_bytes == 256 && entry.binary.registers == -1);
    assert_true(entry.binary.ptx.size == 2321 && entry.binary.cubin.size == 2331);
    assert_string_equal(entry.binary.symbol, "softmax");
}

static void version_1_keeps_its_values(void **state) {
    run_in_job(read_version_1, state);
}

static void fields_may_be_added_and_dropped(void **state) {
    run_in_job(read_other_releases, state);
}

static void an_unwritable_folder_costs_compiles(void **state) {
    (void)state;
    write_text(scratch_path("file"), "");
    Host host;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){.cache_folder = scratch_path("file/below")}));
    OK(step_run(&host, STEP));
    assert_contains(host.last_detail, "cannot write to the cache folder");
    host_close(&host);

    const char *folder = scratch_path("full");
    mishap = DISK_FILLS;
    hits(folder, STEP);
    mishap = WRITES_WORK;
    struct rlimit usual, tight;
    getrlimit(RLIMIT_FSIZE, &usual);
    tight = (struct rlimit){100, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    bool is_hit = hits(folder, STEP);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_false(is_hit);
    assert_int_equal(list(folder, "*").count, 0);

    assert_false(hits(folder, STEP));
    chmod(folder, 0500);
    assert_true(hits(folder, STEP));
    assert_false(hits(folder, (Step){.n = 1}));
    chmod(folder, 0700);
}

static void the_default_folder_is_private(void **state) {
    (void)state;
    unsetenv("TILEC_CACHE_DIR");
    setenv("XDG_CACHE_HOME", scratch_path("caches"), 1);
    const char *folder = scratch_path("caches/tilec");
    struct stat status;
    assert_false(hits("", STEP));
    assert_true(hits("", STEP));
    assert_true(stat(folder, &status) == 0 && (status.st_mode & 0777) == 0700);
    chmod(folder, 0777);
    assert_false(hits("", STEP));
    setenv("TILEC_CACHE_DIR", folder, 1); // sharing is the user's to choose
    assert_true(hits("", STEP));
}

static void the_folder_is_bounded_and_keeps_strangers(void **state) {
    (void)state;
    enum { LIMIT = 15000 };
    const char *folder = scratch_path("bounded");
    mkdir(folder, 0700);
    write_text(scratch_path("bounded/notes.kernel"), "");
    Host host;
    OK(host_open(&host, TILEC_DEVICE_SIM, (tilec_context_options){.cache_folder = folder, .disk_cache_bytes = LIMIT}));
    for (int i = 0; i < 12; i++) {
        OK(step_run(&host, (Step){.n = 16 + i % 2, .num_warps = 1 << i / 2}));
        assert_in_range(list(folder, "*").bytes, 1, LIMIT);
    }
    assert_in_range(list(folder, "*").count, 3, 11);
    assert_true(hits(folder, (Step){.n = 17, .num_warps = 32}));
    OK(tilec_cache_clear(host.context, TILEC_CACHE_DISK));
    assert_int_equal(list(folder, "*").count, 1);
    host_close(&host);
}

static void count_entry(void *count, const tilec_cache_entry *entry) {
    *(int *)count += strcmp(entry->kernel, "step_plain") == 0 && entry->sm == 90 && !entry->has_cubin;
}

static void an_archive_moves_the_cache(void **state) {
    (void)state;
    const char *from = scratch_path("from"), *to = scratch_path("to"), *archive = scratch_path("archive");
    Host source, target;
    int count = 0, listed = 0;
    OK(host_open(&source, TILEC_DEVICE_SIM, (tilec_context_options){.cache_folder = from}));
    OK(host_open(&target, TILEC_DEVICE_SIM, (tilec_context_options){.cache_folder = to}));
    OK(step_run(&source, STEP));
    OK(step_run(&source, (Step){.n = 1}));
    FAILS(tilec_cache_export(source.context, "/dev/full", NULL), TILEC_INVALID, "No space");
    OK(tilec_cache_export(source.context, archive, &count));
    assert_int_equal(count, 2);
    OK(tilec_cache_import(target.context, archive, &count));
    OK(tilec_cache_list(target.context, count_entry, &listed));
    assert_true(count == 2 && listed == 2 && hits(to, STEP));

    OK(tilec_cache_clear(target.context, TILEC_CACHE_DISK));
    assert_int_equal(truncate(archive, list(scratch_path(""), "archive").bytes - 8), 0);
    FAILS(tilec_cache_import(target.context, archive, NULL), TILEC_INVALID, "cut short after 2");
    flip_byte(archive, 50); // in the key, which gives the file its name
    FAILS(tilec_cache_import(target.context, archive, NULL), TILEC_INVALID, "entry 1 of");
    FAILS(tilec_cache_import(target.context, "kernels.tile", NULL), TILEC_INVALID, "not a cache archive");
    assert_int_equal(list(to, "*").count, 2);
    host_close(&source);
    host_close(&target);
}

static int share_folder(const char *folder, int number, bool is_victim) {
    mishap = is_victim ? WRITER_DIES : WRITES_WORK;
    Host host;
    tilec_error *error =
        host_open(&host, TILEC_DEVICE_SIM,
                  (tilec_context_options){.cache_folder = folder, .disabled_caches = TILEC_CACHE_MEMORY});
    for (int i = 0; !error && i < 12; i++)
        error = step_run(&host, (Step){.n = 15 + (i + number) % 2, .step = 2, .num_warps = 1 << i % 3});
    // One variant that no survivor writes, so that every victim comes to write.
    error = error || !is_victim ? error : step_run(&host, (Step){.n = 1});
    return error != NULL;
}

static void eight_processes_share_a_folder_while_some_die(void **state) {
    (void)state;
    const char *folder = scratch_path("shared");
    pid_t children[8];
    for (int i = 0; i < 8; i++)
        if ((children[i] = fork()) == 0)
            _exit(share_folder(folder, i, i % 3 == 1));
    for (int i = 0; i < 8; i++) {
        int status = 0;
        waitpid(children[i], &status, 0);
        assert_int_equal(status, i % 3 == 1 ? SIGKILL : 0);
    }
    assert_int_equal(list(folder, "*.draft").count, 3);
    assert_int_equal(list(folder, "*.kernel").count, 6);
    assert_true(hits(folder, (Step){.n = 15, .step = 2, .num_warps = 1}));
    assert_false(hits(folder, (Step){.n = 1}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_covers_what_decides_the_code),
        cmocka_unit_test(damage_costs_one_compile),
        cmocka_unit_test(a_faulty_plan_under_a_right_checksum_costs_one_compile),
        cmocka_unit_test(fields_may_be_added_and_dropped),
        cmocka_unit_test(version_1_keeps_its_values),
        cmocka_unit_test(an_unwritable_folder_costs_compiles),
        cmocka_unit_test(the_default_folder_is_private),
        cmocka_unit_test(the_folder_is_bounded_and_keeps_strangers),
        cmocka_unit_test(an_archive_moves_the_cache),
        cmocka_unit_test(eight_processes_share_a_folder_while_some_die),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
