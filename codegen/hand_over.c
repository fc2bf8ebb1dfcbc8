// `deal`, `park` and `resume`. Each warp hands its own registers to the same warp of the next worker, so neither needs
// a barrier. It has a flag in the workspace, and after the flags a place for its words: vector after vector, each with
// all its lanes side by side. Each operation is one piece of inline PTX, which costs LLVM least.
#include "codegen/hand_over.h"

#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/pairs.h"
#include "codegen/state.h"
#include "codegen/sums.h"
#include "compiler/ir/dot.h"
#include "compiler/ir/roles.h"

enum { VECTOR_WORDS = 4, VECTOR_BYTES = 4 * VECTOR_WORDS };

typedef LIST(LLVMValueRef *) Homes;

static LLVMValueRef emit_workspace(Emitter *e) {
    const LaunchPlan *plan = e->function->plan;
    unsigned index = (unsigned)(e->function->parameters.count + plan->tensor_map_count);
    return plan->parked_bytes ? LLVMGetParam(e->kernel, index) : LLVMConstNull(e->i64);
}

// Lay the trips of the two waves end to end. Each worker takes a program's worth of them and `extra` more, until the
// last wave's are used up. $0 to $5 are the share; then come the programs, their trips, the workspace and the least
// gain; then the worker's index and their count. A launch with no workspace skips the divisions.
static const char DEAL[] = "{\n\t.reg .pred whole;\n\t"
                           ".reg .u32 worker, workers, left, last_trips, extra, gain, before, after, span;\n\t"
                           "mov.u32 $0, $6;\n\tmov.u32 $1, $6;\n\t"
                           "mov.u32 $2, 0;\n\tmov.u32 $3, 0;\n\tmov.u32 $4, 0;\n\tmov.u32 $5, 0;\n\t"
                           "setp.eq.u64 whole, $8, 0;\n\t"
                           "@whole bra.uni done;\n\t"
                           "mov.u32 worker, $10;\n\t"
                           "mov.u32 workers, $11;\n\t"
                           "rem.u32 left, $6, workers;\n\t"
                           "mul.lo.u32 last_trips, left, $7;\n\t"
                           "add.u32 extra, last_trips, workers;\n\t"
                           "sub.u32 extra, extra, 1;\n\t"
                           "div.u32 extra, extra, workers;\n\t"
                           "sub.u32 gain, $7, extra;\n\t"
                           "setp.lt.s32 whole, gain, $9;\n\t"
                           "@whole bra.uni done;\n\t"
                           // The extra trips of the workers before this one, and with this one's.
                           "mul.lo.u32 before, worker, extra;\n\t"
                           "add.u32 after, before, extra;\n\t"
                           "min.u32 before, before, last_trips;\n\t"
                           "min.u32 after, after, last_trips;\n\t"
                           // The position, which is this worker's program of the last full wave.
                           "sub.u32 $0, $6, left;\n\tsub.u32 $0, $0, workers;\n\tadd.u32 $0, $0, worker;\n\t"
                           // The lowest program, and its start.
                           "div.u32 $4, before, $7;\n\trem.u32 $5, before, $7;\n\tadd.u32 $4, $4, $0;\n\t"
                           // The highest, and its end.
                           "div.u32 $2, after, $7;\n\trem.u32 $3, after, $7;\n\tadd.u32 $2, $2, $0;\n\t"
                           "min.u32 span, $3, 1;\n\tadd.u32 $2, $2, span;\n\t"
                           // The stop, just after the last piece's position.
                           "sub.u32 span, $2, $4;\n\tmad.lo.u32 $1, span, workers, $0;\n\tadd.u32 $1, $1, 1;\n\t"
                           "done:\n\t}";

void emit_deal(Emitter *e, const Op *op) {
    LLVMValueRef share[SHARE_FIELDS];
    for (int i = 0; i < SHARE_FIELDS; i++)
        share[i] = emit_i32(e, 0);
    LLVMValueRef inputs[] = {
        *emit_registers(e, op->operands[0]),    *emit_registers(e, op->operands[1]), emit_workspace(e),
        emit_i32(e, op->attributes.least_gain), emit_worker(e, WORKER_INDEX),        emit_worker(e, WORKER_COUNT)};
    emit_on_sums(e, DEAL, share, SHARE_FIELDS, SUMS_WRITTEN, inputs, COUNT_OF(inputs));
    for (int i = 0; i < SHARE_FIELDS; i++)
        *emit_define(e, op->results[i]) = share[i];
}

// A vector needs consecutive registers, and the tensor cores keep two columns of two rows in those.
static void add_homes(Emitter *e, Homes *homes, const Type *type, LLVMValueRef *registers) {
    uint32_t count = (uint32_t)layout_registers(&type->layout), fastest = 1;
    if (type->shape.rank > 1) {
        uint32_t rows =
            gather_bits(~shape_axis_mask(&type->shape, type->shape.rank - 1), layout_register_mask(&type->layout));
        fastest |= rows & -rows;
    }
    int fast_bits = count_bits(fastest);
    for (uint32_t i = 0; i < count; i++)
        PUSH(e->job, *homes, &registers[scatter_bits(i, fastest) | scatter_bits(i >> fast_bits, ~fastest)]);
}

// The addresses of this warp's flag and of this thread's first vector, in this worker's place or in the one before.
static void emit_addresses(Emitter *e, int workers_back, LLVMValueRef addresses[2]) {
    LLVMValueRef worker =
        emit_binary_with(e, LLVMSub, emit_special_register(e, "ctaid.x"), workers_back << e->function->is_paired);
    LLVMValueRef own_warp = emit_binary_with(e, LLVMLShr, e->state->thread, LANE_BITS);
    LLVMValueRef warp = emit_binary(e, LLVMAdd, emit_binary_with(e, LLVMShl, worker, e->warp_bits), own_warp);
    LLVMValueRef lane = emit_binary_with(e, LLVMAnd, e->state->thread, WARP_SIZE - 1);
    LLVMValueRef place = emit_binary_with(e, LLVMMul, warp, e->function->plan->parked_bytes >> e->warp_bits);
    LLVMValueRef offsets[] = {emit_binary_with(e, LLVMMul, warp, WORKSPACE_FLAG_BYTES),
                              emit_binary(e, LLVMAdd, place, emit_binary_with(e, LLVMMul, lane, VECTOR_BYTES))};
    for (int i = 0; i < 2; i++) {
        LLVMValueRef offset = emit_resize(e, offsets[i], e->i64, false);
        addresses[i] = emit_binary(e, LLVMAdd, emit_workspace(e), offset);
    }
}

// Moves the statement's first `count` operands, through the address that is operand `address`.
static void write_accesses(Text *code, const char *guard, bool stores, int count, int address) {
    for (int word = 0, width = VECTOR_WORDS, offset = WORKSPACE_HEAD_BYTES; word < count;
         word += width, offset += WARP_SIZE * VECTOR_BYTES) {
        while (word + width > count)
            width /= 2;
        const char *vector = width == 4 ? ".v4" : width == 2 ? ".v2" : "";
        if (stores)
            text_printf(code, "st.global.cg%s.b32 [$%d+%d], ", vector, address, offset);
        else
            text_printf(code, "%sld.global.cg%s.b32 ", guard, vector);
        for (int i = 0; i < width; i++)
            text_printf(code, "%s$%d%s", i ? "," : width > 1 ? "{" : "", word + i, i && i + 1 == width ? "}" : "");
        if (!stores)
            text_printf(code, ", [$%d+%d]", address, offset);
        text_add(code, ";\n\t");
    }
}

static LLVMValueRef *words_in(Emitter *e, const Homes *homes) {
    LLVMValueRef *words = NEW_ARRAY(e->job, LLVMValueRef, homes->count);
    for (int i = 0; i < homes->count; i++)
        words[i] = *homes->items[i];
    return words;
}

void emit_park(Emitter *e, const Op *op) {
    Homes homes = {0};
    for (int i = 0; i < op->operand_count; i++)
        add_homes(e, &homes, op->operands[i]->type, emit_sums_of(e, op->operands[i]));
    LLVMValueRef addresses[2];
    emit_addresses(e, 0, addresses);
    Text code = {.job = e->job};
    write_accesses(&code, "", true, homes.count, homes.count + 1);
    text_printf(&code, "bar.warp.sync -1;\n\tst.release.gpu.global.b32 [$%d], 1;", homes.count);
    emit_on_sums(e, text_string(&code), words_in(e, &homes), homes.count, SUMS_READ, addresses, COUNT_OF(addresses));
}

// It takes the flag down again, for the next launch that has this workspace.
static const char *write_resume(Emitter *e, int count, bool skips_loads) {
    int resumes = count, flag = count + 1, place = count + 2;
    Text code = {.job = e->job};
    text_printf(&code,
                "{\n\t.reg .pred down;\n\t.reg .b32 flag;\n\t@!$%d bra.uni done;\n\twait:\n\t"
                "ld.acquire.gpu.global.b32 flag, [$%d];\n\tsetp.eq.b32 down, flag, 0;\n\t"
                "vote.sync.any.pred down, down, -1;\n\t@down bra.uni wait;\n\t"
                "st.relaxed.gpu.global.b32 [$%d], 0;\n\t%s",
                resumes, flag, flag, skips_loads ? "" : "done:\n\t");
    write_accesses(&code, skips_loads ? "" : job_format(e->job, "@$%d ", resumes), false, count, place);
    text_add(&code, skips_loads ? "done:\n\t}" : "}");
    return text_string(&code);
}

static void emit_taking_over(Emitter *e, const Op *resume, bool skips_loads) {
    Homes homes = {0};
    for (int i = 0; i < resume->result_count; i++)
        add_homes(e, &homes, resume->results[i]->type, emit_registers(e, resume->results[i]));
    LLVMValueRef *words = words_in(e, &homes), inputs[3] = {*emit_registers(e, resume->operands[0])};
    emit_addresses(e, 1, inputs + 1);
    const char *code = write_resume(e, homes.count, skips_loads);
    emit_on_sums(e, code, words, homes.count, SUMS_UPDATED, inputs, COUNT_OF(inputs));
    for (int i = 0; i < homes.count; i++)
        *homes.items[i] = words[i];
}

static bool multiplies_only_buffers(const Op *loop) {
    FOR_EACH_OP (op, loop->blocks[0])
        if (op->code == OP_DOT && (!type_is_buffer(op->operands[DOT_LEFT]->type) || dot_streams_left(op)))
            return false;
    return true;
}

// A branch round the loads makes ptxas serialise the loop's wgmmas, so each load has a guard instead, which costs every
// program some time. It does no harm if it comes after the test for no trips, and no operand goes through registers.
static bool waits_for_entry(Emitter *e, const Op *resume) {
    bool waits = resume->result_count;
    for (int i = 0; waits && i < resume->result_count; i++)
        waits = has_named_sums(e, resume->results[i]) &&
                emit_uses(e, resume->results[i])->op == emit_uses(e, resume->results[0])->op;
    return waits && multiplies_only_buffers(emit_uses(e, resume->results[0])->op);
}

void emit_resume(Emitter *e, const Op *op) {
    for (int i = 0; i < op->result_count; i++)
        emit_sums_from(e, op->results[i], op->operands[1 + i]);
    if (!waits_for_entry(e, op))
        emit_taking_over(e, op, false);
}

const Op *resume_on_entry(Emitter *e, const Op *loop) {
    for (int i = FOR_FIRST_CARRIED; i < loop->operand_count; i++) {
        const Op *resume = ir_made_by(loop->operands[i], OP_RESUME);
        if (resume && waits_for_entry(e, resume))
            return resume;
    }
    return NULL;
}

void emit_resume_on_entry(Emitter *e, const Op *resume) {
    emit_taking_over(e, resume, true);
}
