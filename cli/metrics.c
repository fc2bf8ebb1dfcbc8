#include "cli/metrics.h"

static json_t *describe_layout_cache(const tilec_metrics *metrics) {
    json_t *kinds = json_object();
    json_int_t hits = 0, misses = 0;
    for (int i = 0; i < metrics->layout_kind_count; i++) {
        const tilec_layout_lookups *lookups = &metrics->layout_cache[i];
        json_object_set_new(
            kinds, lookups->kind,
            json_pack("{sI sI}", "hits", (json_int_t)lookups->hits, "misses", (json_int_t)lookups->misses));
        hits += (json_int_t)lookups->hits;
        misses += (json_int_t)lookups->misses;
    }
    return json_pack("{sI sI sI so}", "lookups", hits + misses, "hits", hits, "misses", misses, "kinds", kinds);
}

static void set_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

json_t *metrics_describe(const Launch *launch) {
    const tilec_metrics *metrics = tilec_variant_metrics(launch->variant);
    const tilec_variant_info *info = tilec_variant_describe(launch->variant);
    json_t *phases = json_object();
    for (int i = 0; i < metrics->phase_count; i++)
        json_object_set_new(phases, metrics->phases[i].name, json_real(metrics->phases[i].ms));
    json_t *object = json_keep(launch->job, json_object());
    json_object_set_new(object, "name", json_text(tilec_kernel_name(launch->kernel)));
    json_object_set_new(object, "source_hash", json_string(metrics->source_hash));
    json_object_set_new(object, "arch", json_string(arch_name(info->sm)));
    set_count(object, "num_warps", (uint64_t)info->num_warps);
    set_count(object, "num_stages", (uint64_t)info->num_stages);
    if (info->configuration)
        json_object_set_new(object, "configuration", json_text(info->configuration));
    json_object_set_new(object, "cache", json_string(metrics->disk_cache_hit ? "hit" : "miss"));
    json_object_set_new(object, "to_ptx_ms", json_real(metrics->to_ptx_ms));
    json_object_set_new(object, "phases", phases);
    json_object_set_new(object, "layout_cache", describe_layout_cache(metrics));
    set_count(object, "ir_bytes", metrics->ir_bytes);
    set_count(object, "ptx_bytes", metrics->ptx_bytes);
    set_count(object, "arena_bytes", metrics->arena_bytes);
    set_count(object, "shared_bytes", (uint64_t)metrics->shared_bytes);
    metrics_add_assembly(object, metrics);
    return object;
}

void metrics_add_assembly(json_t *object, const tilec_metrics *metrics) {
    if (metrics->registers < 0)
        return;
    set_count(object, "cubin_bytes", metrics->cubin_bytes);
    set_count(object, "registers", (uint64_t)metrics->registers);
    set_count(object, "spill_bytes", (uint64_t)metrics->spill_bytes);
}

void metrics_add_counts(json_t *object, const tilec_counts *counts) {
    json_t *simulator = json_object();
    set_count(simulator, "warp_instructions", counts->warp_instructions);
    set_count(simulator, "tensor_core_instructions", counts->tensor_core_instructions);
    set_count(simulator, "global_loads", counts->global_loads);
    set_count(simulator, "global_load_transactions", counts->global_load_sectors);
    set_count(simulator, "global_stores", counts->global_stores);
    set_count(simulator, "global_store_transactions", counts->global_store_sectors);
    set_count(simulator, "shared_accesses", counts->shared_accesses);
    set_count(simulator, "bank_conflicts", counts->bank_conflicts);
    set_count(simulator, "split_copies", counts->split_copies);
    set_count(simulator, "barriers", counts->barriers);
    json_object_set_new(object, "simulator", simulator);
}

void metrics_write(const Session *session, const json_t *object) {
    const char *path = option_text(session->options, OPTION_METRICS);
    if (path)
        json_write(session->job, path, object);
}
