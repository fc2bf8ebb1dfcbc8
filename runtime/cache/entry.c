// Names the fields of each kind of entry. A new member of Binary, LaunchPlan or TuningRecord needs one line here.
#include "runtime/cache/entry.h"

#include "runtime/cache/fields.h"

// Each writes the member or reads it, as `fields` says.
#define INTEGER(fields, name, member) ((member) = (__typeof__(member))field_integer(fields, name, member))
#define REAL(fields, name, member) ((member) = field_real(fields, name, member))
#define STRING(fields, name, member) ((member) = field_string(fields, name, member))
#define BYTES(fields, name, member) ((member) = field_bytes(fields, name, member))

static const char *within(const Fields *fields, const char *group, const char *name) {
    return job_format(fields->job, "%s.%s", group, name);
}

static const char *item(const Fields *fields, const char *list, int index) {
    return job_format(fields->job, "%s.%d", list, index);
}

static void step_fields(Fields *fields, const char *group, HostStep *step) {
    INTEGER(fields, within(fields, group, "operation"), step->operation);
    INTEGER(fields, within(fields, group, "left"), step->left);
    INTEGER(fields, within(fields, group, "right"), step->right);
}

static void tensor_map_fields(Fields *fields, const char *group, TensorMap *map) {
    INTEGER(fields, within(fields, group, "rank"), map->rank);
    INTEGER(fields, within(fields, group, "element_bytes"), map->element_bytes);
    INTEGER(fields, within(fields, group, "swizzle_bytes"), map->swizzle_bytes);
    INTEGER(fields, within(fields, group, "is_null_based"), map->is_null_based);
    INTEGER(fields, within(fields, group, "fitted_dimension"), map->fitted_dimension);
    INTEGER(fields, within(fields, group, "base"), map->base);
    INTEGER(fields, within(fields, group, "remainder"), map->remainder);
    for (int i = 0; i < map->rank && i < MAX_MAP_RANK; i++) {
        const char *dimension = item(fields, group, i);
        INTEGER(fields, within(fields, dimension, "box"), map->box[i]);
        INTEGER(fields, within(fields, dimension, "extent"), map->extents[i]);
        if (i)
            INTEGER(fields, within(fields, dimension, "stride"), map->strides[i - 1]);
    }
}

// The counts are not checked here: a compile checks the whole plan against its own function.
static void plan_fields(Fields *fields, LaunchPlan *plan) {
    INTEGER(fields, "extra_warps", plan->extra_warps);
    INTEGER(fields, "least_registers", plan->least_registers);
    INTEGER(fields, "is_persistent", plan->is_persistent);
    INTEGER(fields, "is_paired", plan->is_paired);
    INTEGER(fields, "max_programs", plan->max_programs);
    INTEGER(fields, "parked_bytes", plan->parked_bytes);
    INTEGER(fields, "has_guesses", plan->has_guesses);
    INTEGER(fields, "remainder", plan->remainder);
    INTEGER(fields, "reversed_axes", plan->reversed_axes);
    INTEGER(fields, "roomy_bytes", plan->roomy_bytes);
    INTEGER(fields, "step_count", plan->step_count);
    for (int i = 0; i < plan->step_count && i < MAX_HOST_STEPS; i++)
        step_fields(fields, item(fields, "step", i), &plan->steps[i]);
    INTEGER(fields, "tensor_map_count", plan->tensor_map_count);
    for (int i = 0; i < plan->tensor_map_count && i < MAX_TENSOR_MAPS; i++)
        tensor_map_fields(fields, item(fields, "tensor_map", i), &plan->tensor_maps[i]);
}

static void binary_fields(Fields *fields, Binary *binary) {
    STRING(fields, "kernel", binary->kernel);
    STRING(fields, "symbol", binary->symbol);
    INTEGER(fields, "sm", binary->sm);
    INTEGER(fields, "shared_bytes", binary->shared_bytes);
    INTEGER(fields, "is_cooperative", binary->is_cooperative);
    INTEGER(fields, "registers", binary->registers);
    INTEGER(fields, "spill_bytes", binary->spill_bytes);
    plan_fields(fields, &binary->plan);
    BYTES(fields, "ptx", binary->ptx);
    BYTES(fields, "cubin", binary->cubin);
}

static void tuning_fields(Fields *fields, TuningRecord *tuning) {
    STRING(fields, "kernel", tuning->kernel);
    INTEGER(fields, "sm", tuning->sm);
    INTEGER(fields, "outcome", tuning->outcome);
    REAL(fields, "ms", tuning->ms);
    REAL(fields, "p20_ms", tuning->p20_ms);
    REAL(fields, "p80_ms", tuning->p80_ms);
    STRING(fields, "reason", tuning->reason);
    STRING(fields, "basis", tuning->basis);
    BYTES(fields, "timings", tuning->timings);
}

static void verdict_fields(Fields *fields, Verdict *verdict) {
    STRING(fields, "gpu", verdict->gpu);
    INTEGER(fields, "sm", verdict->sm);
    STRING(fields, "failure", verdict->failure);
}

static void entry_fields(Fields *fields, CacheEntry *entry) {
    INTEGER(fields, "kind", entry->kind);
    if (entry->kind == CACHE_ENTRY_TUNING)
        tuning_fields(fields, &entry->tuning);
    else if (entry->kind == CACHE_ENTRY_VERDICT)
        verdict_fields(fields, &entry->verdict);
    else
        binary_fields(fields, &entry->binary);
}

Bytes record_encode(Job *job, const CacheEntry *entry) {
    CacheEntry copy = *entry;
    Fields fields = fields_start(job, &entry->key);
    entry_fields(&fields, &copy);
    return fields_finish(&fields);
}

bool record_decode(Job *job, Bytes record, CacheEntry *entry) {
    Fields fields;
    *entry = (CacheEntry){0};
    if (!fields_open(job, record_upgrade(job, record), &fields, &entry->key))
        return false;
    entry_fields(&fields, entry);
    return true;
}
