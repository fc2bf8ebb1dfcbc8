// How near a run comes to what the card could do at its highest clock rates.
#include <string.h>

#include "cli/benchmark/contest.h"

// A multiprocessor's dense operations in a cycle: on tensor cores for 16-bit operands, and in plain fp32.
static const struct {
    int capability, tensor, plain;
} RATES[] = {{80, 2048, 128}, {86, 1024, 256}, {87, 2048, 256}, {89, 1024, 256}, {90, 4096, 256}};

// The operands of the subject's matrix instructions, as PTX spells them, and their rate against 16-bit ones.
static const struct {
    const char *spelling;
    double factor;
} OPERANDS[] = {{".f32.e4m3.e", 2},  {".f32.e5m2.e", 2},  {".s32.s8.", 2},       {".s32.u8.", 2},
                {".f32.f16.f16", 1}, {".f16.f16.f16", 1}, {".f32.bf16.bf16", 1}, {".f32.tf32.tf32", 0.5}};

// Zero for a card that the table lacks.
static double operations_in_a_cycle(const Execution *subject) {
    const tilec_device_info *device = tilec_device_describe(subject->device);
    const char *ptx = NULL;
    require(subject->launch->job, tilec_variant_stage(subject->variant, TILEC_STAGE_PTX, &ptx, NULL));
    for (int r = 0; r < COUNT_OF(RATES); r++) {
        if (RATES[r].capability != device->compute_capability)
            continue;
        for (int i = 0; i < COUNT_OF(OPERANDS); i++)
            if (strstr(ptx, OPERANDS[i].spelling))
                return OPERANDS[i].factor * RATES[r].tensor * device->multiprocessors;
        return RATES[r].plain * device->multiprocessors;
    }
    return 0;
}

Peaks peaks_for(const Execution *subject) {
    double bandwidth = 0, clock = 0;
    require(subject->launch->job, tilec_device_peaks(subject->device, &bandwidth, &clock));
    return (Peaks){bandwidth, clock * operations_in_a_cycle(subject)};
}

void add_share_of_peak(json_t *run, const Execution *subject) {
    Peaks peaks = peaks_for(subject);
    double of_bandwidth = peaks.bandwidth > 0 ? 1e9 * json_number_at(run, "gbps", 0) / peaks.bandwidth : 0;
    double of_arithmetic = peaks.arithmetic > 0 ? 1e12 * json_number_at(run, "tflops", 0) / peaks.arithmetic : 0;
    if (of_bandwidth > of_arithmetic)
        json_object_update_new(run, json_pack("{ss sf}", "peak", "bandwidth", "share_of_peak", of_bandwidth));
    else if (of_arithmetic > 0)
        json_object_update_new(run, json_pack("{ss sf}", "peak", "arithmetic", "share_of_peak", of_arithmetic));
}
