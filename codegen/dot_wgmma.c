// Dots by wgmma, which LLVM lacks. A whole dot is one piece of inline PTX, from its fence to its commit: LLVM can then
// put no move of an accumulator in between, and handles the accumulators once, not at every step of K.
#include "codegen/descriptors.h"
#include "codegen/roles.h"
#include "codegen/sums.h"
#include "compiler/target/occupancy.h"

enum { WARPGROUP_BITS = LANE_BITS + 2, INSTRUCTION_ROWS = 64, MAX_INSTRUCTION_COLUMNS = 256, MOST_SUMS_AT_ONCE = 128 };

typedef struct Wgmma {
    Emitter *e;
    const Op *dot;
    Matrix matrices[3];
    bool in_place[2]; // the operands that the tensor cores read from their buffers
    Descriptor descriptors[2];
    LLVMValueRef lows[2]; // their low words, for this warpgroup's first cell
    int columns, step;    // of one instruction
    // The statement being written. Its operands are the sums, and then these inputs.
    Text code;
    LIST(LLVMValueRef) inputs;
} Wgmma;

// Where this thread's warpgroup starts in the buffer.
static LLVMValueRef warpgroup_units(Wgmma *w, int operand, const Descriptor *descriptor) {
    const Matrix *result = &w->matrices[DOT_ACCUMULATOR];
    int result_columns = shape_extent(result->shape, 1);
    uint32_t columns[MAX_THREAD_BITS] = {0};
    for (int bit = WARPGROUP_BITS; bit < LANE_BITS + result->layout.warp_bits; bit++) {
        int flat = (int)layout_thread_columns(&result->layout)[bit];
        Cell cell =
            operand == DOT_LEFT ? (Cell){.row = flat / result_columns} : (Cell){.column = flat % result_columns};
        columns[bit] = descriptor_units_to(descriptor, cell);
    }
    return emit_warp_function(w->e, columns);
}

static void describe(Wgmma *w, int operand) {
    Descriptor *descriptor = &w->descriptors[operand];
    *descriptor = describe_operand(w->dot, operand);
    LLVMValueRef start = emit_descriptor_start(w->e, w->matrices[operand].address);
    LLVMValueRef own = emit_binary_with(w->e, LLVMAdd, warpgroup_units(w, operand, descriptor), descriptor->leading);
    w->lows[operand] = emit_binary(w->e, LLVMAdd, start, own);
}

static int sum_count(const Wgmma *w) {
    return layout_registers(&w->matrices[DOT_ACCUMULATOR].layout);
}

static const char *operand_name(int operand) {
    return operand == DOT_LEFT ? "left" : "right";
}

// The assembler sets a high word once if the steps are added to one whole descriptor, and else anew for each step.
static void write_first_descriptor(Wgmma *w, int operand) {
    text_printf(&w->code, "mov.b64 first_%s, {$%d, 0x%x};\n\t", operand_name(operand), sum_count(w) + w->inputs.count,
                w->descriptors[operand].high);
    PUSH(w->e->job, w->inputs, w->lows[operand]);
}

static void write_descriptor(Wgmma *w, int operand, Cell cell) {
    const char *name = operand_name(operand);
    text_printf(&w->code, "add.u64 %s, first_%s, %u;\n\t", name, name,
                descriptor_units_to(&w->descriptors[operand], cell));
}

static void write_left_fragment(Wgmma *w, Cell cell) {
    LLVMValueRef words[4];
    left_fragment(w->e, &w->matrices[DOT_LEFT], cell, words);
    for (int i = 0; i < 4; i++) {
        text_printf(&w->code, "%s$%d", i ? ", " : "{", sum_count(w) + w->inputs.count);
        PUSH(w->e->job, w->inputs, words[i]);
    }
    text_add(&w->code, "}");
}

static void write_instruction(Wgmma *w, Cell first, int k, bool adds) {
    const Matrix *left = &w->matrices[DOT_LEFT], *result = &w->matrices[DOT_ACCUMULATOR];
    Cell left_cell = {.row = first.row, .column = k};
    if (w->in_place[DOT_LEFT])
        write_descriptor(w, DOT_LEFT, left_cell);
    write_descriptor(w, DOT_RIGHT, (Cell){.row = k, .column = first.column});
    bool is_integer = dtype_is_integer(left->element);
    text_printf(&w->code, "wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s ", w->columns, w->step,
                is_integer ? "s32" : "f32", dot_type_name(left->element),
                dot_type_name(w->matrices[DOT_RIGHT].element));
    for (int i = 0; i < w->columns / 2; i++) {
        Cell cell = accumulator_cell(result, (Cell){.row = first.row, .column = first.column + i / 4 * 8}, i % 4);
        text_add(&w->code, i ? ",$" : "{$");
        text_add_number(&w->code, (unsigned)matrix_register(result, cell));
    }
    text_add(&w->code, w->in_place[DOT_LEFT] ? "}, left" : "}, ");
    if (!w->in_place[DOT_LEFT])
        write_left_fragment(w, left_cell);
    text_printf(&w->code, ", right, %d%s", adds, is_integer ? "" : ", 1, 1");
    for (int operand = DOT_LEFT; operand <= DOT_RIGHT && dtype_bytes(left->element) == 2; operand++)
        if (w->in_place[operand])
            text_printf(&w->code, ", %d", !w->descriptors[operand].is_depth_major);
    text_add(&w->code, ";\n\t");
}

// One step of K, for the sums from register `start` up to `stop`.
static void write_step(Wgmma *w, int start, int stop, int k, bool adds) {
    for (int i = start; i < stop; i++) {
        Cell first = matrix_cell(&w->matrices[DOT_ACCUMULATOR], i);
        if (first.row % INSTRUCTION_ROWS == 0 && first.column % w->columns == 0)
            write_instruction(w, first, k, adds);
    }
}

// Later waits count on a group, so a dot that does not run commits an empty one. With one commit for both ways, the
// assembler would add a group of its own.
static const char SKIPPED_DOT[] = "bra.uni done;\n\tskipped:\n\twgmma.fence.sync.aligned;\n\t"
                                  "wgmma.commit_group.sync.aligned;\n\tdone:\n\t";

static void write_guard(Wgmma *w) {
    text_printf(&w->code, ".reg .pred skips;\n\tsetp.eq.u32 skips, $%d, 0;\n\t@skips bra.uni skipped;\n\t",
                sum_count(w) + w->inputs.count);
    PUSH(w->e->job, w->inputs, emit_cast(w->e, LLVMZExt, *emit_registers(w->e, dot_guard(w->dot)), w->e->i32));
}

// The products from `start` up to `stop` along K, added to `sums` or put in their place.
static void multiply(Wgmma *w, int start, int stop, LLVMValueRef *sums, bool adds) {
    w->code = (Text){.job = w->e->job};
    w->inputs.count = 0;
    text_add(&w->code, "{\n\t.reg .b64 first_left, first_right, left, right;\n\t");
    if (dot_guard(w->dot))
        write_guard(w);
    text_add(&w->code, "wgmma.fence.sync.aligned;\n\t");
    for (int operand = DOT_LEFT; operand <= DOT_RIGHT; operand++)
        if (w->in_place[operand])
            write_first_descriptor(w, operand);
    // More sums than a thread has registers must be spilled. Taken part by part, each is then reloaded only once.
    int part = min_int(sum_count(w), MOST_SUMS_AT_ONCE);
    for (int done = 0; done < sum_count(w); done += part)
        for (int k = start; k < stop; k += w->step)
            write_step(w, done, done + part, k, adds || k > start);
    text_add(&w->code, "wgmma.commit_group.sync.aligned;\n\t");
    text_add(&w->code, dot_guard(w->dot) ? SKIPPED_DOT : "");
    if (w->dot->attributes.dot.ping_pong & PING_PONG_SIGNALS && stop == dot_depth(w->dot)) {
        text_printf(&w->code, "bar.arrive $%d, %d;\n\t", sum_count(w) + w->inputs.count, PING_PONG_THREADS);
        PUSH(w->e->job, w->inputs, emit_ping_pong_barrier(w->e, OTHER_WARPGROUP));
    }
    text_add(&w->code, w->dot->attributes.dot.async ? "}" : "wgmma.wait_group.sync.aligned 0;\n\t}");
    emit_on_sums(w->e, text_string(&w->code), sums, sum_count(w), adds ? SUMS_UPDATED : SUMS_WRITTEN, w->inputs.items,
                 w->inputs.count);
}

// The tensor cores keep only about 14 bits of an fp8 sum.
static void multiply_apart(Wgmma *w) {
    LLVMValueRef *sums = w->matrices[DOT_ACCUMULATOR].registers;
    LLVMValueRef *part = job_copy(w->e->job, (void *)sums, (size_t)sum_count(w) * sizeof(LLVMValueRef));
    int depth = dot_depth(w->dot), part_depth = (int)round_up(w->dot->attributes.dot.imprecise, w->step);
    for (int k = 0; k < depth; k += part_depth) {
        multiply(w, k, min_int(k + part_depth, depth), part, false);
        for (int i = 0; i < sum_count(w); i++)
            sums[i] = emit_binary(w->e, LLVMFAdd, sums[i], part[i]);
    }
}

// Each half's fragments are loaded while the other half runs. The wait frees their registers from the last trip's.
static void multiply_in_halves(Wgmma *w, bool adds) {
    int depth = dot_depth(w->dot), part_depth = depth >> dot_runs_in_halves(w->dot);
    for (int k = 0; k < depth; k += part_depth) {
        emit_effect(w->e, job_format(w->e->job, "wgmma.wait_group.sync.aligned %d;", part_depth < depth), "", NULL, 0);
        multiply(w, k, k + part_depth, w->matrices[DOT_ACCUMULATOR].registers, adds || k > 0);
    }
}

// The columns that a warpgroup holds, of which each thread has two in every eight.
static int warpgroup_columns(const Matrix *result) {
    return 4 << count_bits(result->register_mask & shape_axis_mask(result->shape, 1));
}

// ptxas refuses an instruction whose sums do not fit, with some to spare, in the registers that a thread starts with,
// though the thread has traded for more. Fewer columns than a strip of the widest swizzle would need another buffer.
static int instruction_columns(const Emitter *e, const Matrix *result) {
    enum { SPARE_REGISTERS = 30, FEWEST_COLUMNS = 64 };
    const Target *target = &e->function->target;
    int columns = min_int(warpgroup_columns(result), MAX_INSTRUCTION_COLUMNS);
    // No schedule has room for these sums. A tuner is better served by the refusal than by code that spills them.
    if (columns / 2 + SPARE_REGISTERS > register_budget(target, target->num_warps, 1))
        return columns;
    while (columns > FEWEST_COLUMNS && columns / 2 + SPARE_REGISTERS > e->most_registers)
        columns /= 2;
    return columns;
}

void emit_wgmma_dot(Emitter *e, const Op *dot) {
    if (dot->attributes.dot.ping_pong & PING_PONG_WAITS)
        emit_ping_pong_wait(e);
    Wgmma w = {.e = e,
               .dot = dot,
               .matrices = {dot_operand_matrix(e, dot, DOT_LEFT), dot_operand_matrix(e, dot, DOT_RIGHT),
                            dot_result_matrix(e, dot)}};
    w.in_place[DOT_LEFT] = w.matrices[DOT_LEFT].buffer && !dot_streams_left(dot);
    w.in_place[DOT_RIGHT] = true;
    w.columns = instruction_columns(e, &w.matrices[DOT_ACCUMULATOR]);
    w.step = DOT_STEP_BYTES / dtype_bytes(w.matrices[DOT_LEFT].element);
    for (int operand = DOT_LEFT; operand <= DOT_RIGHT; operand++)
        if (w.in_place[operand])
            describe(&w, operand);
    bool adds = dot_guard(dot) || !ir_is_constant(dot->operands[DOT_ACCUMULATOR], 0);
    if (dot_sums_apart(dot))
        multiply_apart(&w);
    else if (dot_streams_left(dot) && dot->attributes.dot.async)
        multiply_in_halves(&w, adds);
    else
        multiply(&w, 0, dot_depth(dot), w.matrices[DOT_ACCUMULATOR].registers, adds);
}

// The results pass through the wait, as nothing else would keep LLVM from reading them before it.
void emit_dot_wait(Emitter *e, const Op *op) {
    LIST(LLVMValueRef) sums = {0};
    LIST(LLVMValueRef *) homes = {0};
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op->operands[i]->type;
        const LLVMValueRef *from = emit_registers(e, op->operands[i]);
        LLVMValueRef *to = emit_define(e, op->results[i]);
        bool may_be_sums = type_is_tile(type) && (type->element == DTYPE_FP32 || type->element == DTYPE_I32);
        for (int r = 0; r < (type_is_tile(type) ? layout_registers(&type->layout) : 1); r++) {
            to[r] = from[r];
            if (may_be_sums) {
                PUSH(e->job, sums, from[r]);
                PUSH(e->job, homes, &to[r]);
            }
        }
    }
    const char *code = job_format(e->job, "wgmma.wait_group.sync.aligned %d;", op->attributes.pending);
    emit_on_sums(e, code, sums.items, sums.count, SUMS_UPDATED, NULL, 0);
    for (int i = 0; i < sums.count; i++)
        *homes.items[i] = sums.items[i];
    emit_unname_sums(e, op);
}
