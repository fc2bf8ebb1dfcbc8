// Any stage of a variant's code, made from the source again unless the code holds it.
#include <stdlib.h>
#include <string.h>

#include "compiler/passes/explain.h"
#include "runtime/bundle/emit_c.h"
#include "runtime/devices/assembling.h"
#include "runtime/jit/steps.h"

typedef struct Inspection {
    const Code *code;
    Binary binary;
    Assembled assembled;
} Inspection;

static void inspect(Job *job, void *data) {
    Inspection *inspection = data;
    inspection->assembled = assembly_report(job, inspection->code, &inspection->binary);
}

// The assembler and the PTX are those of the code that is launched, so the cubin is the same.
static void explain_assembly(Text *out, const Code *code, Function *function) {
    Inspection inspection = {code, .binary = code_plain_binary(out->job, code, code->settings.target)};
    if (job_run(out->job, inspect, &inspection) != STATUS_OK) {
        if (out->job->status == STATUS_NO_MEMORY)
            job_fail_again(out->job);
        text_printf(out, "not assembled: %s\n", out->job->message);
        explain_registers(out, function);
        return;
    }
    const Assembled *assembled = &inspection.assembled;
    text_printf(out, "assembled by %s: %d registers", assembled->assembler, assembled->registers);
    if (assembled->spill_bytes >= 0)
        text_printf(out, ", %d bytes of spills", assembled->spill_bytes);
    text_add(out, "\n");
    for (const char *note = assembled->notes; *note; note = strchr(note, '\n') + 1)
        text_printf(out, "    %.*s\n", (int)strcspn(note, "\n"), note);
}

static Bytes explanation(const Compile *compile) {
    Text text = {.job = compile->job};
    explain(&text, compile->function);
    explain_assembly(&text, compile->code, compile->function);
    return (Bytes){text_string(&text), text.length};
}

static Bytes code_stage(Job *job, const tilec_variant *variant, tilec_stage stage) {
    const Code *code = variant->code;
    Target target = code->settings.target;
    if (stage >= TILEC_STAGE_C_HEADER)
        return emit_c(job, variant, stage == TILEC_STAGE_C_SOURCE);
    if (stage == TILEC_STAGE_LLVM)
        return compile_generate(compile_start_again(job, code, target, stage));
    if (stage < TILEC_STAGE_LLVM) {
        Compile *compile = compile_start_again(job, code, target, stage);
        if (stage > TILEC_STAGE_IR)
            compile_run_passes(job, compile);
        return stage == TILEC_STAGE_EXPLANATION ? explanation(compile) : compile_print_ir(compile);
    }
    Binary binary = code_plain_binary(job, code, target);
    return stage == TILEC_STAGE_CUBIN ? cubin_of(job, &code->settings, &binary) : binary.ptx;
}

typedef struct Staging {
    const tilec_variant *variant;
    tilec_stage stage;
    _Atomic(Bytes *) *slot;
} Staging;

static void make_stage(Job *job, void *data) {
    const Staging *staging = data;
    Bytes made = code_stage(job, staging->variant, staging->stage);
    Bytes *kept = heap_allocate(job, sizeof *kept + made.size + 1), *expected = NULL;
    *kept = (Bytes){memcpy(kept + 1, made.data, made.size), made.size};
    if (!atomic_compare_exchange_strong(staging->slot, &expected, kept))
        free(kept);
}

tilec_error *tilec_variant_stage(tilec_variant *variant, tilec_stage stage, const char **bytes, size_t *size) {
    *bytes = NULL;
    if (stage == TILEC_STAGE_DEFAULT || (unsigned)stage >= STAGE_COUNT)
        return error_format(TILEC_USAGE, "%d is no stage that can be shown", (int)stage);
    bool is_c = stage >= TILEC_STAGE_C_HEADER;
    _Atomic(Bytes *) *slot = is_c ? &variant->c_stages[stage - TILEC_STAGE_C_HEADER] : &variant->code->stages[stage];
    tilec_error *error = *slot ? NULL : call_deep(make_stage, &(Staging){variant, stage, slot});
    if (error)
        return error;
    const Bytes *made = *slot;
    *bytes = made->data;
    if (size)
        *size = made->size;
    return NULL;
}
