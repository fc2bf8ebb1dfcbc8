#include "runtime/jit/steps.h"

#include <string.h>

#include "codegen/codegen.h"
#include "compiler/ir/text.h"
#include "compiler/passes/passes.h"
#include "runtime/devices/assembling.h"
#include "runtime/devices/device.h"

enum { OWN_LAYOUT_CACHE_BYTES = 32 << 20 };

static void destroy_layout_cache(void *cache) {
    layout_cache_destroy(cache);
}

static LayoutCache *choose_layout_cache(const Compile *compile, unsigned flags) {
    if (flags & TILEC_SKIP_LAYOUT_CACHE || !compile->context->layouts)
        return NULL;
    if (!(flags & TILEC_EMPTY_LAYOUT_CACHE))
        return compile->context->layouts;
    LayoutCache *cache = layout_cache_create(OWN_LAYOUT_CACHE_BYTES);
    if (cache)
        job_defer(compile->job, destroy_layout_cache, cache);
    return cache;
}

// Finding ptxas costs a process, so with no GPU it is asked only where it will assemble, or where the user's own
// instructions may need all that it reads.
static int newest_ptx_version(const Compile *compile) {
    bool matters = device_assembles(&compile->code->settings) || compile->until == TILEC_STAGE_CUBIN ||
                   ir_has_op(compile->function, OP_ASM);
    int version = matters ? assembler_ptx_version(compile->job, &compile->code->settings) : 0;
    return version ? version : target_ptx_version(&compile->code->settings.target);
}

Compile *compile_start(Reading *reading, const Code *code, Target target, tilec_stage until, unsigned flags) {
    Compile *compile = NEW(reading->job, Compile);
    *compile = (Compile){.job = reading->job,
                         .reading = reading,
                         .context = code->kernel->module->context,
                         .code = code,
                         .until = until,
                         .has_line_info = code->settings.has_line_info};
    compile->layouts.cache = choose_layout_cache(compile, flags);
    compile->binary =
        (Binary){.kernel = code->kernel->name, .sm = code->settings.target.sm, .registers = -1, .spill_bytes = -1};
    compile->function = reading_specialise(reading, code->signature.items, target, &compile->layouts);
    phase_stop(reading->timer);
    compile->function->target.ptx_version = newest_ptx_version(compile);
    return compile;
}

Bytes compile_print_ir(const Compile *compile) {
    Text text = {.job = compile->job};
    ir_print(&text, compile->function);
    return (Bytes){text_string(&text), text.length};
}

void compile_run_passes(Job *job, void *data) {
    (void)job;
    Compile *compile = data;
    passes_to_layouts(compile->function, compile->reading->timer);
    if (compile->until > TILEC_STAGE_LAYOUTS)
        passes_finish(compile->function, compile->reading->timer);
    compile->binary.shared_bytes = compile->function->shared_bytes;
}

Bytes compile_generate(Compile *compile) {
    compile_run_passes(compile->job, compile);
    CodegenOptions options = {compile->until == TILEC_STAGE_LLVM, compile->has_line_info, compile->reading->timer};
    Generated generated = codegen(compile->function, &options);
    compile->binary.symbol = generated.symbol;
    compile->binary.is_cooperative = generated.cooperative;
    compile->binary.plan = *compile->function->plan;
    return (Bytes){generated.text, generated.length};
}

Compile *compile_start_again(Job *job, const Code *code, Target target, tilec_stage until) {
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = code->kernel};
    return compile_start(reading, code, target, until, 0);
}

Binary code_plain_binary(Job *job, const Code *code, Target target) {
    const tilec_device *device = code->settings.device;
    bool has_extra_lines = device && device->methods->needs_line_info && !code->settings.has_line_info;
    if (code->binary.ptx.size && !has_extra_lines && !memcmp(&target, &code->settings.target, sizeof target))
        return code->binary;
    Compile *compile = compile_start_again(job, code, target, TILEC_STAGE_PTX);
    compile->binary.ptx = compile_generate(compile);
    return compile->binary;
}
