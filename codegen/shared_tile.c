// Moves tiles between registers and shared memory, by the plans of layouts/access.h.
#include "codegen/demand.h"
#include "codegen/integers.h"
#include "codegen/packing.h"
#include "codegen/statement.h"
#include "codegen/tiles.h"
#include "compiler/passes/memory/scratch.h"
#include "layouts/span.h"

static void add_matrix_opcode(Statement *statement, const char *name, const SharedAccess *access, int words) {
    statement_add(statement, name);
    statement_add(statement, words == 4   ? ".sync.aligned.m8n8.x4"
                             : words == 2 ? ".sync.aligned.m8n8.x2"
                                          : ".sync.aligned.m8n8.x1");
    statement_add(statement, access->instruction == ACCESS_MATRIX_TRANSPOSED ? ".trans.shared.b16 " : ".shared.b16 ");
}

static void load_matrices(Emitter *e, const SharedAccess *access, LLVMValueRef address, DType element,
                          LLVMValueRef *elements) {
    Units units = emit_units(e, element, 1 << access->moved_bits);
    LLVMValueRef loaded[MAX_UNITS];
    Statement load = statement_begin(e, &units);
    add_matrix_opcode(&load, "ldmatrix", access, units.count);
    // These two instructions take even one register in braces.
    statement_add(&load, units.count == 1 ? "{" : "");
    statement_outputs(&load);
    statement_add(&load, units.count == 1 ? "}, " : ", ");
    statement_address(&load, split_address(address));
    statement_end(&load, loaded);
    emit_from_units(e, element, loaded, 1 << access->moved_bits, elements);
}

// The predicate is the same for a whole warp.
static void store_matrices(Emitter *e, const SharedAccess *access, LLVMValueRef address, DType element,
                           const LLVMValueRef *elements, LLVMValueRef predicate) {
    int count = emit_units(e, element, 1 << access->moved_bits).count;
    LLVMValueRef stored[MAX_UNITS];
    emit_to_units(e, element, elements, 1 << access->moved_bits, stored);
    Statement store = statement_begin(e, NULL);
    statement_guard(&store, predicate);
    add_matrix_opcode(&store, "stmatrix", access, count);
    statement_address(&store, split_address(address));
    statement_add(&store, count == 1 ? ", {" : ", ");
    statement_inputs(&store, stored, count);
    statement_add(&store, count == 1 ? "}" : "");
    statement_end(&store, NULL);
}

static LLVMValueRef address_of(Emitter *e, LLVMValueRef base, const SharedAccess *access, uint32_t r) {
    return emit_shared_address(e, base, access->thread_addresses, combine_columns(access->register_addresses, r));
}

// The register bits that tell one instruction from another.
static uint32_t step_mask(const SharedAccess *access, const Layout *layout) {
    return (uint32_t)low_mask(layout->register_bits) &
           ~combine_columns(access->moved, (uint32_t)low_mask(access->moved_bits));
}

void emit_planned_store(Emitter *e, LLVMValueRef base, const SharedAccess *access, const Layout *layout, DType element,
                        uint32_t part_mask, uint32_t part, const LLVMValueRef *registers) {
    uint32_t idle = layout_copy_mask(layout) | layout_threads_along(layout, part_mask);
    LLVMValueRef predicate = idle ? emit_thread_matches(e, idle, layout_threads_along(layout, part)) : NULL;
    uint32_t steps = step_mask(access, layout) & ~gather_bits(part_mask, layout_register_mask(layout));
    uint32_t first = gather_bits(part, layout_register_mask(layout)), step = 0;
    do {
        LLVMValueRef elements[MAX_VECTOR], address = address_of(e, base, access, first | step);
        for (uint32_t i = 0; i < 1U << access->moved_bits; i++)
            elements[i] = registers[first | step | combine_columns(access->moved, i)];
        if (access->instruction == ACCESS_VECTOR)
            emit_shared_store(e, address, element, 1 << access->moved_bits, elements, predicate);
        else
            store_matrices(e, access, address, element, elements, predicate);
    } while ((step = next_within(step, steps)));
}

void emit_planned_load(Emitter *e, LLVMValueRef base, const SharedAccess *access, const Layout *layout, DType element,
                       uint32_t part_mask, uint32_t part, LLVMValueRef *registers) {
    uint32_t steps = step_mask(access, layout), first = part & steps, step = 0;
    do {
        if (registers[first | step])
            continue;
        LLVMValueRef elements[MAX_VECTOR], address = address_of(e, base, access, first | step);
        if (access->instruction == ACCESS_VECTOR)
            emit_shared_load(e, address, element, 1 << access->moved_bits, elements);
        else
            load_matrices(e, access, address, element, elements);
        for (uint32_t i = 0; i < 1U << access->moved_bits; i++)
            registers[first | step | combine_columns(access->moved, i)] = elements[i];
    } while ((step = next_within(step, steps & ~part_mask)));
}

void emit_tile_store(Emitter *e, LLVMValueRef base, const Layout *shared, const Layout *layout, DType element,
                     const LLVMValueRef *registers) {
    SharedAccess access = layouts_access(e->function->layouts, shared, layout, dtype_bytes(element),
                                         store_direction(&e->function->target));
    emit_planned_store(e, base, &access, layout, element, 0, 0, registers);
}

void emit_tile_load(Emitter *e, LLVMValueRef base, const Layout *shared, const Layout *layout, DType element,
                    uint32_t part_mask, uint32_t part, LLVMValueRef *registers) {
    SharedAccess access = layouts_access(e->function->layouts, shared, layout, dtype_bytes(element), DIRECTION_LOAD);
    emit_planned_load(e, base, &access, layout, element, part_mask, part, registers);
}

void emit_share(Emitter *e, const Op *op) {
    const Type *tile = op->operands[0]->type;
    LLVMValueRef base = *emit_define(e, op->results[0]) = emit_shared_base(e, op);
    emit_tile_store(e, base, &op->results[0]->type->layout, &tile->layout, tile->element,
                    emit_registers(e, op->operands[0]));
}

void emit_fetch(Emitter *e, const Op *op) {
    const Type *tile = op->results[0]->type;
    emit_tile_load(e, *emit_registers(e, op->operands[0]), &op->operands[0]->type->layout, &tile->layout, tile->element,
                   0, 0, emit_define(e, op->results[0]));
}
