// Each record is an entry of the disk cache. So jobs that share a folder need no locks, and exporting and importing
// caches merges their records.
//
// A candidate's record holds its time, but no verdict on its result: that rests on the data and the other candidates.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/arguments/values.h"
#include "runtime/tuning/tuning.h"

static const char TIME_FORMAT[] = "tilec timing 1", CHOICE_FORMAT[] = "tilec choice 1";

// One candidate in the record of a choice.
typedef struct Timing {
    double outcome, ms, p20_ms, p80_ms;
} Timing;

static void spell_for_key(Text *out, const tilec_arg *arg) {
    if (arg->kind == TILEC_ARG_BUFFER)
        text_printf(out, "%zu bytes", arg->size);
    for (size_t i = 0; arg->kind == TILEC_ARG_TUPLE && i < arg->size; i++)
        spell_for_key(out, &arg->as.members[i]);
    if (arg->kind != TILEC_ARG_TUPLE)
        value_spell(out, arg);
    text_add(out, ",");
}

// All that a key holds but the code.
static Hasher start_key(const Tuning *tuning, const char *format, const char *subject) {
    const tilec_device_info *device = &tuning->bench.device->info;
    const tilec_timing_options *timing = &tuning->bench.options;
    int timer = tuning->options.benchmark ? TILEC_TIMER_HOST : (int)timing->timer;
    Text key = {.job = tuning->job};
    text_printf(&key, "%s\n%s, %d\n%d %d %a\n%s\n", format, device->name, device->multiprocessors, timer,
                timing->keep_l2, tuning->options.tolerance, subject);
    for (int i = 0; i < tuning->options.scratch_count; i++)
        text_printf(&key, "%s ", tuning->options.scratch[i]);
    text_add(&key, tuning->options.key ? tuning->options.key : "");
    for (int i = 0; !tuning->options.key && i < tuning->request.arg_count; i++)
        if (!tuning->is_key || tuning->is_key[i])
            spell_for_key(&key, &tuning->request.args[i]);
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, key.bytes, key.length);
    return hasher;
}

// The code stands for the source, the types and the constants, so an edit elsewhere in the file keeps the record.
static Digest time_key(const Tuning *tuning, const Trial *trial) {
    Bytes ptx = trial->variant->code->binary.ptx;
    Hasher hasher = start_key(tuning, TIME_FORMAT, trial->result.description);
    hasher_add(&hasher, ptx.data, ptx.size);
    return hasher_digest(&hasher);
}

static Digest choice_key(const Tuning *tuning) {
    Hasher hasher = start_key(tuning, CHOICE_FORMAT, tuning->kernel->name);
    for (int i = 0; i < tuning->trials.count; i++)
        hasher_add_string(&hasher, tuning->trials.items[i].result.description);
    return hasher_digest(&hasher);
}

static const char *time_basis(const Tuning *tuning, const Trial *trial) {
    return job_format(tuning->job, "grid %" PRId64 ",%" PRId64 ",%" PRId64, trial->grid.x, trial->grid.y,
                      trial->grid.z);
}

static const char *choice_basis(const Tuning *tuning, const Trial *best) {
    Bytes ptx = best->variant->code->binary.ptx;
    Digest digest = digest_of(ptx.data, ptx.size);
    DigestText text = digest_text(&digest);
    return job_format(tuning->job, "code %s", text.digits);
}

static bool records_choice(const Tuning *tuning) {
    return tuning->options.flags & TILEC_TUNE_RECORD_CHOICE;
}

static const DiskCache *cache_of(const Tuning *tuning) {
    const DiskCache *disk = &tuning->kernel->module->context->disk;
    bool has_code = tuning->bench.device->methods->runs != TILEC_STAGE_IR;
    bool is_wanted =
        !(tuning->request.flags & TILEC_SKIP_DISK_CACHE) && !(tuning->options.flags & TILEC_TUNE_WITHOUT_RECORDS);
    return disk->folder && has_code && is_wanted ? disk : NULL;
}

static bool fetch(const Tuning *tuning, Digest key, TuningRecord *record) {
    return !tuning->options.afresh && disk_cache_get_tuning(tuning->job, cache_of(tuning), &key, record);
}

static void take_timing(tilec_trial *result, Timing timing) {
    result->outcome = (tilec_outcome)timing.outcome;
    result->ms = timing.ms;
    result->p20_ms = timing.p20_ms > 0 ? timing.p20_ms : timing.ms;
    result->p80_ms = timing.p80_ms > 0 ? timing.p80_ms : timing.ms;
    result->is_recalled = true;
}

// Records of version 1 do not say their grid.
static bool holds_time(const TuningRecord *record, const char *basis) {
    bool is_timed = record->outcome == TILEC_TRIAL_SLOWER || record->outcome == TILEC_TRIAL_DROPPED;
    return is_timed && isfinite(record->ms) && record->ms >= 0 && (!*record->basis || !strcmp(record->basis, basis));
}

void recall_times(Tuning *tuning) {
    for (int i = 0; cache_of(tuning) && !records_choice(tuning) && i < tuning->trials.count; i++) {
        Trial *trial = &tuning->trials.items[i];
        TuningRecord record;
        if (trial_is_sound(trial) && fetch(tuning, time_key(tuning, trial), &record) &&
            holds_time(&record, time_basis(tuning, trial)))
            take_timing(&trial->result, (Timing){record.outcome, record.ms, record.p20_ms, record.p80_ms});
    }
}

// Null unless there is exactly one, and every outcome is one that a record can hold.
static Trial *recorded_best(const Tuning *tuning, const Timing *timings) {
    Trial *best = NULL;
    for (int i = 0; i < tuning->trials.count; i++) {
        double outcome = timings[i].outcome;
        bool is_other =
            outcome == TILEC_TRIAL_SLOWER || outcome == TILEC_TRIAL_DROPPED || outcome == TILEC_TRIAL_SKIPPED;
        if (!is_other && (outcome != TILEC_TRIAL_BEST || best))
            return NULL;
        best = is_other ? best : &tuning->trials.items[i];
    }
    return best;
}

Trial *recall_choice(Tuning *tuning) {
    TuningRecord record;
    if (!cache_of(tuning) || !records_choice(tuning) || !fetch(tuning, choice_key(tuning), &record) ||
        record.timings.size != (size_t)tuning->trials.count * sizeof(Timing))
        return NULL;
    const Timing *timings = job_copy(tuning->job, record.timings.data, record.timings.size);
    Trial *best = recorded_best(tuning, timings);
    if (best)
        tilec_error_free(trial_compile(best)); // which the tuning will meet again
    if (!best || !best->variant || strcmp(record.basis, choice_basis(tuning, best)) != 0)
        return NULL;
    for (int i = 0; i < tuning->trials.count; i++) {
        tilec_trial *result = &tuning->trials.items[i].result;
        take_timing(result, timings[i]);
        result->reason = result->outcome == TILEC_TRIAL_SKIPPED ? "it was skipped when the choice was made" : NULL;
    }
    return best;
}

static void store(const Tuning *tuning, Digest key, const Trial *trial, TuningRecord record) {
    record.kernel = tuning->kernel->name;
    record.sm = trial->variant->info.sm;
    record.outcome = (int)trial->result.outcome;
    record.ms = trial->result.ms;
    record.p20_ms = trial->result.p20_ms;
    record.p80_ms = trial->result.p80_ms;
    const char *problem = disk_cache_put_tuning(tuning->job, cache_of(tuning), &key, &record);
    if (problem)
        context_log(tuning->kernel->module->context, TILEC_LOG_DETAIL, problem);
}

// A choice that a rejection went into is not kept, since the fault may lie in the grid or the data.
static void store_choice(const Tuning *tuning, const Trial *best) {
    Timing *timings = NEW_ARRAY(tuning->job, Timing, tuning->trials.count);
    for (int i = 0; i < tuning->trials.count; i++) {
        const tilec_trial *result = &tuning->trials.items[i].result;
        if (result->outcome == TILEC_TRIAL_REJECTED)
            return;
        tilec_outcome outcome = result == &best->result ? TILEC_TRIAL_BEST : result->outcome;
        timings[i] = (Timing){outcome, result->ms, result->p20_ms, result->p80_ms};
    }
    Bytes bytes = {(const char *)timings, (size_t)tuning->trials.count * sizeof *timings};
    store(tuning, choice_key(tuning), best, (TuningRecord){.basis = choice_basis(tuning, best), .timings = bytes});
}

void store_records(const Tuning *tuning, const Trial *best) {
    if (!cache_of(tuning) || tuning->is_declined)
        return;
    if (records_choice(tuning)) {
        store_choice(tuning, best);
        return;
    }
    for (const Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++)
        if (trial_is_sound(trial) && !trial->result.is_recalled)
            store(tuning, time_key(tuning, trial), trial, (TuningRecord){.basis = time_basis(tuning, trial)});
}

void serve_choice(const Tuning *tuning, const Trial *best) {
    if (!tuning->served_key || tuning->is_declined)
        return;
    tilec_context *context = tuning->kernel->module->context;
    tilec_choice choice = {tuning->bench.device->info.name, tuning->served_key, best->result.description,
                           tuning->kernel->name, best->variant->info.sm};
    const char *problem = choices_put(tuning->job, &context->choices, cache_of(tuning), &choice);
    if (problem)
        context_log(context, TILEC_LOG_DETAIL, problem);
}
