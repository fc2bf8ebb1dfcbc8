// Imports an archive into a cache under the working folder, exports it again, and launches a kernel from its entry.
// The first record gets that kernel's key and a right checksum, or no mutation of it would be read.
#include "runtime/cache/disk_cache.h"
#include "test/fuzz/fuzzer.h"
#include "test/fuzz/mutator.h"

enum { KEY_OFFSET = 16, HEADER_BYTES = 1024, SIDE = 64, DEPTH = 16, STEP_LIMIT = 5000 };

// On sm_90 its launch plan has tensor maps and producer warps.
static const char SOURCE[] = "import triton, triton.language as tl\n@triton.jit\ndef product(a, c, K):\n"
                             "    m, k, sum = tl.arange(0, 64), tl.arange(0, 16), tl.zeros((64, 16), tl.float32)\n"
                             "    for j in range(0, K, 16):\n"
                             "        right = tl.load(a + j * 16 + k[:, None] * 16 + k)\n"
                             "        sum = tl.dot(tl.load(a + j + m[:, None] * K + k), right, sum)\n"
                             "    tl.store(c + m, tl.sum(sum, 1))\n";

static tilec_context *context;
static tilec_device *device;
static tilec_kernel *kernel;
static Digest key;

static bool launch(void) {
    static _Alignas(256) uint16_t a[SIDE * DEPTH];
    static _Alignas(256) float c[SIDE];
    tilec_arg args[] = {tilec_buffer(TILEC_FP16, a, sizeof a), tilec_buffer(TILEC_FP32, c, sizeof c), tilec_int(DEPTH)};
    tilec_request request = {.size = sizeof request, .device = device, .args = args, .arg_count = 3};
    tilec_launch_options options = {.size = sizeof options, .step_limit = STEP_LIMIT};
    return succeeds(tilec_launch(kernel, &request, (tilec_grid){1, 1, 1}, &options));
}

static void take_key(void *host, const tilec_cache_entry *entry) {
    (void)host;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        key.bytes[i] = (unsigned char)strtoul((char[]){entry->key[2 * i], entry->key[2 * i + 1], 0}, NULL, 16);
}

// Also writes the seed, since an entry's layout is this build's own.
int LLVMFuzzerInitialize(void) { // NOLINT(readability-identifier-naming,misc-use-internal-linkage)
    static tilec_module *module;
    tilec_context_options options = {
        .size = sizeof options, .cache_folder = "entries", .disabled_caches = TILEC_CACHE_MEMORY};
    if (!succeeds(tilec_context_create(&options, &context)) ||
        !succeeds(tilec_cache_clear(context, TILEC_CACHE_DISK)) ||
        !succeeds(tilec_device_open(context, TILEC_DEVICE_SIM, 0, &device)) ||
        !succeeds(tilec_module_load_text(context, "product.tile", SOURCE, strlen(SOURCE), NULL, &module)) ||
        !succeeds(tilec_module_kernel(module, NULL, &kernel)) || !launch() ||
        !succeeds(tilec_cache_list(context, take_key, NULL)))
        report_finding("the kernel does not run");
    succeeds(tilec_cache_export(context, "corpus/seed", NULL));
    return 0;
}

// Nearly all of an archive is PTX, which has a fuzzer of its own, and a change of length spoils all that follows.
// NOLINTNEXTLINE(readability-identifier-naming)
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    if (seed % 8 == 0 || size <= HEADER_BYTES || size > room)
        return LLVMFuzzerMutate(bytes, size, room);
    size_t start = (size_t)rand_r(&seed) % (seed % 8 == 1 ? size - 4 : HEADER_BYTES - 4) / 4 * 4;
    LLVMFuzzerMutate(bytes + start, 4, 4);
    return size;
}

// The record, or nothing if the archive has none.
static Bytes seal_first_record(char *archive, size_t size) {
    const char *line_end = memchr(archive, '\n', size);
    uint64_t length = 0;
    size_t start = line_end ? (size_t)(line_end - archive) + 1 + sizeof length : SIZE_MAX;
    if (start <= size)
        memcpy(&length, archive + start - sizeof length, sizeof length);
    if (length < KEY_OFFSET + 2 * sizeof(Digest) || length > size - start)
        return (Bytes){0};
    memcpy(archive + start + KEY_OFFSET, &key, sizeof key);
    Digest checksum = digest_of(archive + start, length - sizeof checksum);
    memcpy(archive + start + length - sizeof checksum, &checksum, sizeof checksum);
    return (Bytes){archive + start, length};
}

static void try_input(Job *job, Input input) {
    char *archive = job_copy(job, input.bytes, input.size);
    Bytes record = seal_first_record(archive, input.size);
    bool is_sound = record_decode(job, record, &(CacheEntry){0});
    succeeds(tilec_cache_clear(context, TILEC_CACHE_DISK));
    int count = 0;
    succeeds(tilec_cache_import(context, input_as_file(job, (Input){archive, input.size}), &count));
    succeeds(tilec_cache_export(context, "/dev/null", NULL));
    if (is_sound && count)
        launch();
}
