// One compile, from the front end to loaded code, with the disk cache in the middle.
#include <string.h>

#include "codegen/codegen.h"
#include "compiler/ir/text.h"
#include "compiler/ir/verify.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/passes.h"
#include "runtime/bundle/emit_c.h"
#include "runtime/code.h"
#include "runtime/devices/cuda/assembler.h"
#include "runtime/devices/device.h"
#include "support/room.h"

enum { OWN_LAYOUT_CACHE_BYTES = 32 << 20 };

typedef struct Compile {
    Job *job;
    Reading *reading;
    tilec_context *context;
    const Code *code;
    tilec_stage until; // never TILEC_STAGE_DEFAULT
    bool has_line_info;
    Gpu *gpu; // that the code is assembled for; may be null
    LayoutSource layouts;
    Function *function;
    Binary binary;
    tilec_metrics metrics;
    uint64_t uncounted_nanoseconds;
} Compile;

// The GPU that the code is assembled for, or null.
static Gpu *gpu_of(const Code *code) {
    Gpu *gpu = code->settings.device ? code->settings.device->gpu : NULL;
    return gpu && gpu_can_run(gpu, code->settings.target.sm) ? gpu : NULL;
}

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
    bool matters = compile->gpu || compile->until == TILEC_STAGE_CUBIN || ir_has_op(compile->function, OP_ASM);
    int version = matters ? assembler_find(compile->job, compile->gpu, compile->binary.sm).ptx_version : 0;
    return version ? version : USUAL_PTX_VERSION;
}

static Compile *start(Reading *reading, const Code *code, Target target, tilec_stage until, unsigned flags) {
    Compile *compile = NEW(reading->job, Compile);
    *compile = (Compile){.job = reading->job,
                         .reading = reading,
                         .context = code->kernel->module->context,
                         .code = code,
                         .until = until,
                         .has_line_info = code->settings.has_line_info,
                         .gpu = gpu_of(code)};
    compile->layouts.cache = choose_layout_cache(compile, flags);
    compile->binary =
        (Binary){.kernel = code->kernel->name, .sm = code->settings.target.sm, .registers = -1, .spill_bytes = -1};
    compile->function = reading_specialise(reading, code->signature.items, target, &compile->layouts);
    phase_stop(reading->timer);
    compile->function->target.ptx_version = newest_ptx_version(compile);
    return compile;
}

static Bytes print_ir(const Compile *compile) {
    Text text = {.job = compile->job};
    ir_print(&text, compile->function);
    return (Bytes){text_string(&text), text.length};
}

static void run_passes(Job *job, void *data) {
    (void)job;
    Compile *compile = data;
    passes_to_layouts(compile->function, compile->reading->timer);
    if (compile->until > TILEC_STAGE_LAYOUTS)
        passes_finish(compile->function, compile->reading->timer);
    compile->binary.shared_bytes = compile->function->shared_bytes;
}

// The PTX, or where the compile stops there the LLVM IR.
static Bytes generate(Compile *compile) {
    run_passes(compile->job, compile);
    CodegenOptions options = {compile->until == TILEC_STAGE_LLVM, compile->has_line_info, compile->reading->timer};
    Generated generated = codegen(compile->function, &options);
    compile->binary.symbol = generated.symbol;
    compile->binary.is_cooperative = generated.cooperative;
    compile->binary.plan = compile->function->plan;
    return (Bytes){generated.text, generated.length};
}

// The driver assembles in this process, where it must not take the room that another thread's LLVM counts on.
static Assembled assemble(Job *job, Gpu *gpu, Bytes ptx, int sm) {
    enum { SPARE_BYTES = 64 << 20, BYTES_A_BYTE_OF_PTX = 256 };
    Assembler assembler = assembler_require(job, gpu, sm);
    size_t room = gpu ? SPARE_BYTES + BYTES_A_BYTE_OF_PTX * ptx.size : 0;
    if (!room_promise(room))
        job_fail(job, STATUS_NO_MEMORY, "out of memory: the assembler may need %zu MiB more", room >> 20);
    Assembled assembled = assembler_run(job, &assembler, ptx);
    room_promise(0);
    return assembled;
}

static void hash_place(Hasher *hasher, const Place *place) {
    place = place_in_user_code(place);
    if (place) {
        const int position[] = {place->line, place->column};
        hasher_add_string(hasher, place->file->path);
        hasher_add_string(hasher, place->function);
        hasher_add(hasher, position, sizeof position);
    }
}

// Printed IR stands for everything that the front end resolved. It lacks places, which reach the PTX only as line
// info and in an assertion's message; so moving a file or editing a comment otherwise keeps its entries.
static Digest disk_key(const Compile *compile, Bytes ir) {
    const Function *function = compile->function;
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add_string(&hasher, tilec_build_id());
    hasher_add_string(&hasher, codegen_llvm_version());
    hasher_add(&hasher, &function->target, sizeof function->target);
    hasher_add(&hasher, &compile->has_line_info, sizeof compile->has_line_info);
    if (compile->until == TILEC_STAGE_CUBIN)
        hasher_add_string(&hasher, assembler_require(compile->job, compile->gpu, compile->binary.sm).identity);
    hasher_add(&hasher, ir.data, ir.size);
    if (compile->has_line_info)
        hash_place(&hasher, function->place);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (compile->has_line_info || op->code == OP_ASSERT)
            hash_place(&hasher, op->place);
    return hasher_digest(&hasher);
}

static double elapsed_ms(const Compile *compile) {
    return (double)(clock_nanoseconds() - compile->reading->started - compile->uncounted_nanoseconds) / 1e6;
}

// A checksum shows damage, but the launcher indexes its own arrays by the plan, and so takes none on trust.
static bool load_from_disk(Compile *compile, const Digest *key) {
    Binary found;
    if (!disk_cache_get(compile->job, &compile->context->disk, key, &found) ||
        ir_plan_fault(compile->function, &found.plan))
        return false;
    compile->binary = found;
    return true;
}

static void make_binary(Compile *compile, Bytes ir, bool uses_disk) {
    Binary *binary = &compile->binary;
    const DiskCache *disk = &compile->context->disk;
    Digest key = uses_disk ? disk_key(compile, ir) : (Digest){{0}};
    compile->metrics.disk_cache_hit = uses_disk && load_from_disk(compile, &key);
    if (!compile->metrics.disk_cache_hit)
        binary->ptx = generate(compile);
    compile->metrics.to_ptx_ms = elapsed_ms(compile);
    if (compile->metrics.disk_cache_hit)
        return;
    if (compile->until == TILEC_STAGE_CUBIN) {
        phase_enter(compile->reading->timer, PHASE_ASSEMBLE);
        Assembled assembled = assemble(compile->job, compile->gpu, binary->ptx, binary->sm);
        binary->cubin = assembled.cubin;
        binary->registers = assembled.registers;
        binary->spill_bytes = assembled.spill_bytes;
    }
    phase_stop(compile->reading->timer);
    const char *problem = uses_disk ? disk_cache_put(compile->job, disk, &key, binary) : NULL;
    if (problem)
        context_log(compile->context, TILEC_LOG_DETAIL, problem);
}

// The reference interpreter judges the passes, so it must run where they fail. It needs them only to refuse what a GPU
// has no room for.
static void check_fit(Compile *compile) {
    const Block *body = &compile->function->body;
    for (const Op *op = body->first; op; op = ir_walk_next(body, op))
        compile->binary.is_cooperative |= op->code == OP_GRID_SYNC;
    Status status = job_run(compile->job, run_passes, compile);
    if (status == STATUS_DOES_NOT_FIT || status == STATUS_NO_MEMORY)
        job_fail_again(compile->job);
}

static void keep_binary(Keeper keeper, Code *code, const Binary *binary) {
    code->binary = *binary;
    code->binary.kernel = code->kernel->name;
    code->binary.symbol = keep_string(keeper, binary->symbol);
    code->binary.ptx.data = keep_bytes(keeper, binary->ptx.data, binary->ptx.size);
    code->binary.cubin.data = keep_bytes(keeper, binary->cubin.data, binary->cubin.size);
    code->maps.slots = keep_array(keeper, (size_t)binary->plan.tensor_map_count, sizeof *code->maps.slots);
}

static void keep_metrics(Keeper keeper, Code *code, const Compile *compile) {
    tilec_phase_time *phases = keep_array(keeper, PHASE_COUNT, sizeof *phases);
    for (int i = 0; i < PHASE_COUNT; i++)
        phases[i] = (tilec_phase_time){phase_name((Phase)i), (double)compile->reading->timer->nanoseconds[i] / 1e6};
    tilec_layout_lookups *lookups = keep_array(keeper, ENTRY_KIND_COUNT, sizeof *lookups);
    for (int i = 0; i < ENTRY_KIND_COUNT; i++)
        lookups[i] = (tilec_layout_lookups){layout_entry_kind_name((LayoutEntryKind)i), compile->layouts.hits[i],
                                            compile->layouts.misses[i]};
    Digest sources = hasher_digest(&compile->reading->sources);
    DigestText source_hash = digest_text(&sources);
    tilec_metrics *metrics = &code->metrics;
    *metrics = compile->metrics;
    metrics->total_ms = elapsed_ms(compile);
    metrics->phases = phases;
    metrics->phase_count = PHASE_COUNT;
    metrics->layout_cache = lookups;
    metrics->layout_kind_count = ENTRY_KIND_COUNT;
    metrics->ptx_bytes = code->binary.ptx.size;
    metrics->cubin_bytes = code->binary.cubin.size;
    metrics->arena_bytes = compile->job->arena.reserved;
    metrics->shared_bytes = code->binary.shared_bytes;
    metrics->registers = code->binary.registers;
    metrics->spill_bytes = code->binary.spill_bytes;
    metrics->source_hash = keep_string(keeper, source_hash.digits);
}

static tilec_stage last_stage(const Settings *settings) {
    if (settings->until == TILEC_STAGE_DEFAULT && settings->device && settings->device->gpu)
        return TILEC_STAGE_CUBIN;
    if (settings->until == TILEC_STAGE_DEFAULT || settings->until > TILEC_STAGE_CUBIN)
        return TILEC_STAGE_PTX;
    return (tilec_stage)settings->until;
}

void code_compile(Reading *reading, Code *code, unsigned flags) {
    tilec_device *device = code->settings.until == TILEC_STAGE_DEFAULT ? code->settings.device : NULL;
    bool is_reference = device && device->info.kind == TILEC_DEVICE_REF;
    Compile *compile = start(reading, code, code->settings.target, last_stage(&code->settings), flags);
    compile->has_line_info |= device && device->info.kind == TILEC_DEVICE_SIM; // so that a fault has a place
    bool uses_disk = compile->context->disk.folder && !(flags & TILEC_SKIP_DISK_CACHE);

    uint64_t before_printing = clock_nanoseconds();
    Bytes ir = print_ir(compile);
    compile->metrics.ir_bytes = ir.size;
    if (!uses_disk) // then it was printed only to be measured
        compile->uncounted_nanoseconds = clock_nanoseconds() - before_printing;

    if (is_reference)
        check_fit(compile);
    else if (compile->until >= TILEC_STAGE_PTX)
        make_binary(compile, ir, uses_disk);
    else if (compile->until > TILEC_STAGE_IR)
        run_passes(compile->job, compile);

    Keeper keeper = {compile->job, &code->store.arena};
    keep_binary(keeper, code, &compile->binary);
    if (device) {
        phase_enter(reading->timer, PHASE_LOAD);
        job_run_in(compile->job, &code->store, device->methods->load, code);
    }
    phase_stop(reading->timer);
    keep_metrics(keeper, code, compile);
}

static Compile *start_again(Job *job, const Code *code, Target target, tilec_stage until) {
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = code->kernel};
    return start(reading, code, target, until, 0);
}

// With the PTX that users are shown, which has line info only if they asked for it.
static Binary plain_binary(Job *job, const Code *code, Target target) {
    const tilec_device *device = code->settings.device;
    bool has_extra_lines = device && device->info.kind == TILEC_DEVICE_SIM && !code->settings.has_line_info;
    if (code->binary.ptx.size && !has_extra_lines && !memcmp(&target, &code->settings.target, sizeof target))
        return code->binary;
    Compile *compile = start_again(job, code, target, TILEC_STAGE_PTX);
    compile->binary.ptx = generate(compile);
    return compile->binary;
}

typedef struct Inspection {
    const Code *code;
    Binary binary;
    Assembled assembled;
} Inspection;

// A driver that assembles only as it loads tells of its work then.
static void inspect(Job *job, void *data) {
    Inspection *inspection = data;
    const Binary *binary = &inspection->binary;
    Gpu *gpu = gpu_of(inspection->code);
    inspection->assembled = assemble(job, gpu, binary->ptx, binary->sm);
    if (inspection->assembled.cubin.size)
        return;
    const GpuKernel *kernel =
        gpu_load(job, gpu, (GpuImage){.ptx = binary->ptx}, binary->symbol, code_gpu_shape(inspection->code, binary));
    inspection->assembled = ptx_library_report(job, kernel->library);
    inspection->assembled.registers = kernel->registers;
}

// The assembler and the PTX are those of the code that is launched, so the cubin is the same.
static void explain_assembly(Text *out, const Code *code) {
    Inspection inspection = {code, .binary = plain_binary(out->job, code, code->settings.target)};
    if (job_run(out->job, inspect, &inspection) != STATUS_OK) {
        if (out->job->status == STATUS_NO_MEMORY)
            job_fail_again(out->job);
        text_printf(out, "not assembled: %s\n", out->job->message);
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
    explain_assembly(&text, compile->code);
    return (Bytes){text_string(&text), text.length};
}

static Bytes cubin_of(Job *job, const Code *code, const Binary *binary) {
    Bytes cubin = binary->cubin;
    if (!cubin.size)
        cubin = assemble(job, gpu_of(code), binary->ptx, binary->sm).cubin;
    return cubin.size ? cubin : assemble(job, NULL, binary->ptx, binary->sm).cubin; // the driver keeps its own
}

Bytes code_stage(Job *job, const tilec_variant *variant, tilec_stage stage) {
    const Code *code = variant->code;
    Target target = code->settings.target;
    target.avoids_tensor_maps |= stage >= TILEC_STAGE_C_HEADER;
    if (stage == TILEC_STAGE_LLVM)
        return generate(start_again(job, code, target, stage));
    if (stage < TILEC_STAGE_LLVM) {
        Compile *compile = start_again(job, code, target, stage);
        if (stage > TILEC_STAGE_IR)
            run_passes(job, compile);
        return stage == TILEC_STAGE_EXPLANATION ? explanation(compile) : print_ir(compile);
    }
    Binary binary = plain_binary(job, code, target);
    if (stage == TILEC_STAGE_CUBIN)
        return cubin_of(job, code, &binary);
    return stage == TILEC_STAGE_PTX ? binary.ptx : emit_c(job, variant, &binary, stage == TILEC_STAGE_C_SOURCE);
}
