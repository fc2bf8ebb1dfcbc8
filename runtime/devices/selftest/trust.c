#include "runtime/devices/selftest/trust.h"

#include "runtime/devices/assembling.h"
#include "runtime/devices/cuda_device.h"
#include "runtime/devices/selftest/child.h"

Trust trust_at_first(const tilec_device_info *info) {
    Abilities unproven = card_unproven(info);
    if (!unproven.features && !unproven.dot_units)
        return TRUST_GIVEN;
    return is_known_card(info) ? TRUST_PENDING : TRUST_REFUSED;
}

static void say_safe_path(Job *job, const tilec_device *device, const char *reason) {
    bool lacks_only_maps = card_unproven(&device->info).features == FEATURE_NULL_BASED_MAPS;
    const char *safe_path = lacks_only_maps ? "cp.async in place of null-based tensor maps" : "mma.sync and cp.async";
    const char *note =
        job_format(job, "note: on %s, tilec keeps to its safe path of %s, since %s. `tilec selftest` checks the card",
                   device->info.name, safe_path, reason);
    context_say_once(device->context, SAID_SAFE_PATH, note);
}

bool trust_is_needed(Job *job, const tilec_device *device, int sm, const char *ptx) {
    const tilec_device_info *info = &device->info;
    if (device->trust == TRUST_GIVEN || sm != info->sm)
        return false;
    if (!is_known_card(info))
        say_safe_path(job, device,
                      job_format(job, "it does not know compute capability %d.%d", info->compute_capability / 10,
                                 info->compute_capability % 10));
    for (int i = 0; path_at(i); i++)
        if (!path_is_proven(path_at(i), device) && path_is_taken(job, path_at(i), ptx))
            return true;
    return false;
}

// The assembler's identity holds the driver's release and the card's capability.
static Digest verdict_key(Job *job, const tilec_device *device) {
    Settings settings = {(tilec_device *)device, .target = {.sm = device->info.sm}};
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add_string(&hasher, "tilec verdict 1");
    hasher_add_string(&hasher, tilec_build_id());
    hasher_add_string(&hasher, device->info.name);
    hasher_add_string(&hasher, assembler_identity(job, &settings));
    return hasher_digest(&hasher);
}

// Gives the failure in words, or nothing. It is stored unless a test could not be run, since the next process may be
// able to.
static const char *pass_verdict(Job *job, const tilec_device *device, const tilec_path_result *results, int count) {
    const tilec_path_result *bad = results;
    while (bad < results + count && (bad->is_proven || bad->outcome == TILEC_PATH_PASSED))
        bad++;
    Verdict verdict = {device->info.name, device->info.sm, .failure = ""};
    if (bad < results + count && bad->outcome == TILEC_PATH_NOT_RUN)
        return job_format(job, "the self-test of %s could not be run: %s", bad->name, bad->detail);
    if (bad < results + count)
        verdict.failure = job_format(job, "the self-test of %s failed: %s", bad->name, bad->detail);
    const DiskCache *disk = &device->context->disk;
    Digest key = verdict_key(job, device);
    const char *problem = disk->folder ? disk_cache_put_verdict(job, disk, &key, &verdict) : NULL;
    if (problem)
        context_log(device->context, TILEC_LOG_DETAIL, problem);
    return verdict.failure;
}

static const char *test_unproven_paths(Job *job, const tilec_device *device) {
    Paths all = paths_of(job, device), unproven = {0};
    for (int i = 0; i < all.count; i++)
        if (!path_is_proven(all.items[i], device))
            PUSH(job, unproven, all.items[i]);
    tilec_path_result *results = NEW_ARRAY(job, tilec_path_result, unproven.count);
    int count = unproven.count ? test_in_child(job, device, unproven.items, unproven.count, results) : 0;
    return pass_verdict(job, device, results, count);
}

static void settle(Job *job, void *data) {
    tilec_device *device = data;
    const DiskCache *disk = &device->context->disk;
    Digest key = verdict_key(job, device);
    Verdict stored;
    bool is_stored = disk->folder && disk_cache_get_verdict(job, disk, &key, &stored);
    const char *failure = is_stored ? stored.failure : test_unproven_paths(job, device);
    device->trust = *failure ? TRUST_REFUSED : TRUST_GIVEN;
    if (*failure)
        say_safe_path(job, device, failure);
}

tilec_error *trust_settle(tilec_device *device) {
    pthread_mutex_lock(&device->trust_lock);
    tilec_error *error = device->trust == TRUST_PENDING ? call(settle, device) : NULL;
    pthread_mutex_unlock(&device->trust_lock);
    return error;
}

typedef struct Testing {
    tilec_device *device;
    void (*report)(void *host, const tilec_path_result *result);
    void *host;
} Testing;

static void test_every_path(Job *job, void *data) {
    const Testing *testing = data;
    Paths paths = paths_of(job, testing->device);
    tilec_path_result *results = NEW_ARRAY(job, tilec_path_result, paths.count);
    for (int done = 0, reported = 0; done < paths.count;) {
        done += test_in_child(job, testing->device, paths.items + done, paths.count - done, results + done);
        for (; testing->report && reported < done; reported++)
            testing->report(testing->host, &results[reported]);
    }
    if (trust_at_first(&testing->device->info) == TRUST_PENDING)
        pass_verdict(job, testing->device, results, paths.count);
}

tilec_error *tilec_selftest(tilec_device *device, void (*report)(void *host, const tilec_path_result *), void *host) {
    if (!gpu_of(device))
        return error_format(TILEC_UNAVAILABLE, "the self-test needs a GPU, and the device is the %s",
                            device->info.name);
    return call(test_every_path, &(Testing){device, report, host});
}
