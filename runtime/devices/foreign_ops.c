// Each operation gets a kernel of one warp around it, which reads and writes elements as 64-bit words.
#include "runtime/devices/foreign_ops.h"

#include "codegen/codegen.h"
#include "compiler/ir/builder.h"
#include "compiler/passes/passes.h"
#include "runtime/sim/sim.h"

enum { MAX_PACK_BITS = 10 };

typedef struct ForeignOps {
    Job *job;
    Target target;
    LayoutSource layouts;
    Table kernels; // by operation id
    Job scratch;   // for one run of the simulator
} ForeignOps;

typedef struct Kernel {
    const SimKernel *code;
    int shared_bytes;
} Kernel;

typedef struct Run {
    const Kernel *kernel;
    const ForeignCall *call;
} Run;

// Enough elements for each thread to have a whole pack.
static int tile_bits(const Op *op) {
    int pack_bits = 0;
    while (op->code == OP_ASM && 1 << pack_bits < op->attributes.assembly.pack && pack_bits < MAX_PACK_BITS)
        pack_bits++;
    return LANE_BITS + pack_bits;
}

// A tile smaller than the kernel's repeats, as it would among real threads.
static Value *build_indices(Builder *builder, const Op *op) {
    Function *function = builder->function;
    const Type *type = ir_tile_type(function, DTYPE_I32, &(Shape){.rank = 1, .bits = {(uint8_t)tile_bits(op)}}, NULL);
    Value *program = build(builder, OP_PROGRAM_ID, ir_scalar_type(function, DTYPE_I32), NULL, 0, NO_ATTRIBUTES);
    Value *start = build_binary(builder, OP_SHL, program, build_i32(builder, tile_bits(op)));
    Value *within = build(builder, OP_ARANGE, type, NULL, 0, NO_ATTRIBUTES);
    Value *indices = build_binary(builder, OP_ADD, build_splat(builder, start, type), within);
    return build_binary(builder, OP_AND, indices,
                        build_integer(builder, type, shape_elements(&op->results[0]->type->shape) - 1));
}

// Accesses the array that a new parameter points to.
static Op *build_access(Builder *builder, Opcode code, Value *indices, Value *words) {
    Function *function = builder->function;
    Value *array = ir_add_parameter(function, "words", dtype_pointer_to(DTYPE_U64), 1);
    Value *operands[] = {build_binary(builder, OP_ADDPTR, build_splat(builder, array, indices->type), indices),
                         build_constant(builder, ir_with_element(function, indices->type, DTYPE_I1), 1), words};
    return build_op(builder, code, operands, COUNT_OF(operands));
}

static Function *build_kernel(ForeignOps *ops, const Op *op) {
    Function *function = ir_function(ops->job, &ops->layouts, "foreign_operation", ops->target);
    Builder builder = builder_at(function, &function->body, NULL);
    builder.place = function->place = op->place;
    Value *indices = build_indices(&builder, op);
    Value *zeros = build_constant(&builder, ir_with_element(function, indices->type, DTYPE_U64), 0);
    Op *copy = ir_op(function, op->code, NULL, 0);
    copy->attributes = op->attributes;
    copy->text = op->text;
    copy->place = op->place;
    for (int i = 0; i < op->operand_count; i++) {
        DType element = op->operands[i]->type->element;
        Value *words = ir_add_result(function, build_access(&builder, OP_LOAD, indices, zeros), zeros->type);
        Value *bits = build_cast(&builder, words, dtype_integer(dtype_bits(element), false));
        ir_add_operand(function, copy, build_bitcast(&builder, bits, element));
    }
    ir_insert(&function->body, NULL, copy);
    for (int i = 0; i < op->result_count; i++) {
        DType element = op->results[i]->type->element;
        Value *result = ir_add_result(function, copy, ir_with_element(function, indices->type, element));
        Value *bits = build_bitcast(&builder, result, dtype_integer(dtype_bits(element), false));
        build_access(&builder, OP_STORE, indices, build_cast(&builder, bits, DTYPE_U64));
    }
    return function;
}

static const Kernel *kernel_for(ForeignOps *ops, const Op *op) {
    void **slot = table_slot(ops->job, &ops->kernels, &op->id, sizeof op->id);
    if (!*slot) {
        Function *function = build_kernel(ops, op);
        passes_to_layouts(function, NULL);
        passes_finish(function, NULL);
        Generated ptx = codegen(function, &(CodegenOptions){0});
        Kernel kernel = {sim_decode(ops->job, ptx.text, ptx.length, ptx.symbol), function->shared_bytes};
        *slot = job_copy(ops->job, &kernel, sizeof kernel);
    }
    return *slot;
}

// Assembly may follow pointers, so the launch's own regions stay open to it.
static void simulate(Job *job, void *data) {
    const Run *run = data;
    const ForeignCall *call = run->call;
    const Op *op = call->op;
    int array_count = op->operand_count + op->result_count;
    Region *regions = NEW_ARRAY(job, Region, array_count + call->launch->region_count);
    void **parameters = NEW_ARRAY(job, void *, array_count);
    for (int i = 0; i < array_count; i++) {
        const uint64_t *words = i < op->operand_count ? call->operands[i] : call->results[i - op->operand_count];
        regions[i] = (Region){"an operand", (unsigned char *)words, .size = (size_t)call->count * sizeof *words};
        parameters[i] = (void *)&regions[i].bytes;
    }
    for (int i = 0; i < call->launch->region_count; i++) {
        regions[array_count + i] = call->launch->regions[i];
        regions[array_count + i].parameter = 0;
    }
    SimLaunch launch = {.threads = WARP_SIZE, .shared_bytes = run->kernel->shared_bytes, .allows_races = true};
    launch.common = (CpuLaunch){.grid = {(uint32_t)max_int(call->count >> tile_bits(op), 1), 1, 1},
                                .parameters = parameters,
                                .parameter_count = array_count,
                                .regions = regions,
                                .region_count = array_count + call->launch->region_count,
                                .step_limit = call->launch->step_limit,
                                .is_cancelled = call->launch->is_cancelled,
                                .listener = call->launch->listener};
    sim_run(job, run->kernel->code, &launch, &(SimCounts){0}, &(SimFault){0});
}

static void release_job(void *job) {
    job_release(job);
}

static void evaluate(Job *job, void *data, const ForeignCall *call) {
    ForeignOps *ops = data;
    Run run = {kernel_for(ops, call->op), call};
    Status status = job_run(&ops->scratch, simulate, &run);
    if (status != STATUS_OK)
        fail_at_with(job, status, call->op->place, "%s", ops->scratch.message);
    job_release(&ops->scratch);
}

ForeignHook foreign_ops_hook(Job *job, Target target) {
    ForeignOps *ops = NEW(job, ForeignOps);
    ops->job = job;
    ops->target =
        (Target){.sm = target.sm, .num_warps = 1, .num_stages = 1, .modes = target.modes, .avoids_tensor_maps = true};
    job_defer(job, release_job, &ops->scratch);
    return (ForeignHook){evaluate, ops};
}
