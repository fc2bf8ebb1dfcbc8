// Each record is an entry of the disk cache. So jobs that share a folder need no locks, and exporting and importing
// caches merges their records.
#include <math.h>

#include "runtime/tuning/tuning.h"
#include "runtime/values.h"

static const char FORMAT[] = "tilec timing 1";

static void spell_for_key(Text *out, const tilec_arg *arg) {
    if (arg->kind == TILEC_ARG_BUFFER)
        text_printf(out, "%zu bytes", arg->size);
    for (size_t i = 0; arg->kind == TILEC_ARG_TUPLE && i < arg->size; i++)
        spell_for_key(out, &arg->as.members[i]);
    if (arg->kind != TILEC_ARG_TUPLE)
        value_spell(out, arg);
    text_add(out, ",");
}

// The code stands for the source, the types and the constants, so an edit elsewhere in the file keeps the record.
static Digest record_key(const Tuning *tuning, const Trial *trial) {
    const tilec_device_info *device = &tuning->bench.device->info;
    const tilec_timing_options *timing = &tuning->bench.options;
    const Code *code = trial->variant->code;
    Text key = {.job = tuning->job};
    text_printf(&key, "%s\n%s, %d\n%d %d %a\n%s\n", FORMAT, device->name, device->multiprocessors, (int)timing->timer,
                timing->keep_l2, tuning->options.tolerance, trial->result.description);
    for (int i = 0; i < tuning->options.scratch_count; i++)
        text_printf(&key, "%s ", tuning->options.scratch[i]);
    text_add(&key, tuning->options.key ? tuning->options.key : "");
    for (int i = 0; !tuning->options.key && i < tuning->request.arg_count; i++)
        if (!tuning->is_key || tuning->is_key[i])
            spell_for_key(&key, &tuning->request.args[i]);
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, key.bytes, key.length);
    hasher_add(&hasher, code->binary.ptx.data, code->binary.ptx.size);
    return hasher_digest(&hasher);
}

static const DiskCache *cache_of(const Tuning *tuning) {
    const DiskCache *disk = &tuning->kernel->module->context->disk;
    bool has_code = tuning->bench.device->info.kind != TILEC_DEVICE_REF;
    return disk->folder && has_code && !(tuning->request.flags & TILEC_SKIP_DISK_CACHE) ? disk : NULL;
}

static void read_record(tilec_trial *result, const TuningRecord *record) {
    bool is_outcome = record->outcome >= TILEC_TRIAL_SLOWER && record->outcome <= TILEC_TRIAL_REJECTED;
    if (!is_outcome || !isfinite(record->ms) || record->ms < 0)
        return;
    result->outcome = (tilec_outcome)record->outcome;
    result->ms = record->ms;
    result->reason = record->outcome == TILEC_TRIAL_REJECTED ? record->reason : NULL;
    result->is_recalled = true;
}

void recall_records(Tuning *tuning) {
    const DiskCache *disk = cache_of(tuning);
    for (Trial *trial = tuning->trials.items; disk && trial < tuning->trials.items + tuning->trials.count; trial++) {
        if (!trial->variant)
            continue;
        trial->key = record_key(tuning, trial);
        TuningRecord record;
        if (!tuning->options.afresh && disk_cache_get_tuning(tuning->job, disk, &trial->key, &record))
            read_record(&trial->result, &record);
    }
}

void store_records(const Tuning *tuning) {
    const DiskCache *disk = cache_of(tuning);
    for (int i = 0; disk && i < tuning->trials.count; i++) {
        const Trial *trial = &tuning->trials.items[i];
        const tilec_trial *result = &trial->result;
        if (result->is_recalled || result->outcome == TILEC_TRIAL_SKIPPED)
            continue;
        TuningRecord record = {.kernel = tuning->kernel->name,
                               .sm = trial->variant->info.sm,
                               .outcome = (int)result->outcome,
                               .ms = result->ms,
                               .reason = result->reason};
        const char *problem = disk_cache_put_tuning(tuning->job, disk, &trial->key, &record);
        if (problem)
            context_log(tuning->kernel->module->context, TILEC_LOG_DETAIL, problem);
    }
}
