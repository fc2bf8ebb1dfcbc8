// Atomic updates, as inline PTX, since LLVM's atomicrmw loses its order and scope.
#include "codegen/control_flow.h"
#include "codegen/demand.h"
#include "codegen/elementwise.h"
#include "codegen/global_memory.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/packing.h"
#include "codegen/statement.h"

static DType element_of(const Op *op) {
    return op->operands[ACCESS_VALUES]->type->element;
}

static const char *const SCOPES[] = {".gpu", ".cta", ".sys"};

static const char *const ORDERS[] = {".relaxed", ".acquire", ".release", ".acq_rel"};

static bool releases(const Op *op) {
    return op->attributes.atomic.order == ORDER_RELEASE || op->attributes.atomic.order == ORDER_ACQ_REL;
}

// `red` gives no result, and cannot acquire or exchange.
static bool can_use_red(const Emitter *e, const Op *op) {
    return !is_demanded(e, op->results[0]) && !atomic_acquires(op) && op->attributes.atomic.update < UPDATE_XCHG;
}

// One instruction, such as `max.s32`, whose operands are `count` groups of the statement's width.
typedef struct Instruction {
    const char *name;
    MemoryOrder order;
    Address address;
    LLVMValueRef predicate;
    const LLVMValueRef *expected, *values;
    int count;
} Instruction;

static void add_instruction(Statement *statement, const Op *op, Instruction instruction) {
    statement_guard(statement, instruction.predicate);
    statement_add(statement, statement->outputs.count ? "atom" : "red");
    statement_add(statement, ORDERS[instruction.order]);
    statement_add(statement, SCOPES[op->attributes.atomic.scope]);
    statement_add(statement, ".global.");
    statement_add(statement, instruction.name);
    statement_add(statement, " ");
    statement_outputs(statement);
    statement_add(statement, statement->outputs.count ? ", " : "");
    statement_address(statement, instruction.address);
    if (instruction.expected) {
        statement_add(statement, ", ");
        statement_inputs(statement, instruction.expected, 1);
    }
    statement_add(statement, ", ");
    statement_inputs(statement, instruction.values, instruction.count);
}

// Null where PTX has no instruction for the update.
static const char *instruction_name(Emitter *e, const Op *op, Units units) {
    static const char *const UPDATES[] = {"add", "max", "min", "and", "or", "xor", "exch", "cas"};
    DType element = element_of(op);
    Update update = op->attributes.atomic.update;
    int bits = dtype_bits(element);
    if (update == UPDATE_ADD && dtype_is_float(element)) {
        if (bits == 8 || (element == DTYPE_BF16 && !emit_has(e, FEATURE_BF16_ATOMICS)))
            return NULL;
        if (units.count > 1)
            emit_require(e, FEATURE_VECTOR_ATOMICS);
        const char *vector = units.count == 4 ? ".v4" : units.count == 2 ? ".v2" : "";
        if (bits > 16)
            return job_format(e->job, "add%s.f%d", vector, bits);
        return job_format(e->job, "add.noftz%s.%s%s", vector, element == DTYPE_BF16 ? "bf16" : "f16",
                          units.are_words ? "x2" : "");
    }
    if (bits < (update == UPDATE_CAS ? 16 : 32))
        return NULL;
    bool compares = update == UPDATE_MAX || update == UPDATE_MIN;
    char kind = update == UPDATE_ADD                                  ? 'u'
                : !compares                                           ? 'b'
                : dtype_is_signed(element) || dtype_is_float(element) ? 's'
                                                                      : 'u';
    return job_format(e->job, "%s.%c%d", UPDATES[update], kind, bits);
}

// Floats without a sign bit are ordered as signed integers, and those with one in reverse as unsigned integers.
static void add_float_extreme(Statement *statement, const Op *op, Instruction instruction) {
    Emitter *e = statement->emitter;
    int bits = dtype_bits(element_of(op));
    LLVMValueRef integer = emit_bitcast(e, instruction.values[0], bits == 32 ? e->i32 : e->i64);
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(integer)), mask = instruction.predicate;
    instruction.predicate = emit_binary(e, LLVMAnd, mask, emit_compare(e, LLVMIntSGE, integer, zero));
    add_instruction(statement, op, instruction);
    statement_add(statement, ";\n\t");
    instruction.predicate = emit_binary(e, LLVMAnd, mask, emit_compare(e, LLVMIntSLT, integer, zero));
    instruction.name = job_format(e->job, "%s.u%d", op->attributes.atomic.update == UPDATE_MAX ? "min" : "max", bits);
    add_instruction(statement, op, instruction);
}

static void update_by_instruction(Emitter *e, const Op *op, const Piece *piece, const char *name, MemoryOrder order) {
    Units units = emit_units(e, element_of(op), piece->count);
    Update update = op->attributes.atomic.update;
    LLVMValueRef values[MAX_UNITS], expected[MAX_UNITS], old[MAX_UNITS];
    emit_piece_units(e, piece, op->operands[ACCESS_VALUES], values);
    if (update == UPDATE_CAS)
        emit_piece_units(e, piece, op->operands[ACCESS_EXPECTED], expected);
    Instruction instruction = {name,   order,      piece->address, piece->mask, update == UPDATE_CAS ? expected : NULL,
                               values, units.count};

    Statement statement = statement_begin(e, can_use_red(e, op) ? NULL : &units);
    for (int i = 0; i < units.count; i++)
        old[i] = LLVMConstNull(units.type);
    statement_defaults(&statement, old);
    if (dtype_is_float(element_of(op)) && (update == UPDATE_MAX || update == UPDATE_MIN))
        add_float_extreme(&statement, op, instruction);
    else
        add_instruction(&statement, op, instruction);
    statement_end(&statement, old);
    emit_piece_results(e, piece, op->results[0], old);
}

static LLVMValueRef as_integer(Emitter *e, LLVMValueRef value) {
    return emit_bitcast(e, value, LLVMIntTypeInContext(e->context, (unsigned)emit_type_bits(LLVMTypeOf(value))));
}

static LLVMValueRef updated(Emitter *e, const Op *op, uint32_t r, LLVMValueRef old) {
    static const Opcode OPCODES[] = {OP_ADD, OP_MAX, OP_MIN, OP_AND, OP_OR, OP_XOR};
    LLVMValueRef value = emit_registers(e, op->operands[ACCESS_VALUES])[r];
    Update update = op->attributes.atomic.update;
    if (update == UPDATE_XCHG)
        return value;
    if (update == UPDATE_CAS) {
        LLVMValueRef expected = as_integer(e, emit_registers(e, op->operands[ACCESS_EXPECTED])[r]);
        return emit_select(e, emit_compare(e, LLVMIntEQ, as_integer(e, old), expected), value, old);
    }
    DType element = element_of(op);
    if (dtype_is_fp8(element) || (dtype_is_float(element) && update >= UPDATE_AND))
        fail_at(e->job, op->place, "this atomic update is not supported for %s", dtype_name(element));
    return emit_arithmetic(e, OPCODES[update], NO_ATTRIBUTES, element, (LLVMValueRef[]){old, value});
}

// Swaps the aligned 16 bits around a narrow element until no other thread came between. The first guess is zero.
static LLVMValueRef swap_until_unchanged(Emitter *e, const Op *op, const Piece *piece, MemoryOrder order) {
    DType element = element_of(op);
    LLVMValueRef address = emit_binary_with(e, LLVMAdd, piece->address.base, piece->address.offset);
    LLVMValueRef shift = LLVMConstNull(e->i16), guess = shift;
    if (dtype_bytes(element) == 1) {
        shift =
            emit_binary_with(e, LLVMShl, emit_binary_with(e, LLVMAnd, emit_resize(e, address, e->i16, false), 1), 3);
        address = emit_binary_with(e, LLVMAnd, address, ~1);
    }
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder), again = emit_new_block(e), done = emit_new_block(e);
    LLVMBuildBr(e->builder, again);
    emit_continue_in(e, again);
    LLVMValueRef cell = LLVMBuildPhi(e->builder, e->i16, "");
    LLVMAddIncoming(cell, &guess, &from, 1);

    LLVMTypeRef integer = LLVMIntTypeInContext(e->context, (unsigned)dtype_bits(element));
    LLVMValueRef bits = emit_resize(e, emit_binary(e, LLVMLShr, cell, shift), integer, false);
    LLVMValueRef old = emit_bitcast(e, bits, emit_element_type(e, element));
    LLVMValueRef change = emit_binary(e, LLVMXor, bits, as_integer(e, updated(e, op, piece->registers[0], old)));
    LLVMValueRef wanted =
        emit_binary(e, LLVMXor, cell, emit_binary(e, LLVMShl, emit_resize(e, change, e->i16, false), shift));

    Units units = emit_units(e, DTYPE_U16, 1);
    Statement swap = statement_begin(e, &units);
    add_instruction(&swap, op, (Instruction){"cas.b16", order, split_address(address), NULL, &cell, &wanted, 1});
    statement_end(&swap, &guess);
    LLVMAddIncoming(cell, &guess, &again, 1);
    LLVMBuildCondBr(e->builder, emit_compare(e, LLVMIntEQ, guess, cell), done, again);
    emit_continue_in(e, done);
    return old;
}

static void update_by_swapping(Emitter *e, const Op *op, const Piece *piece, MemoryOrder order) {
    LLVMBasicBlockRef from[2] = {LLVMGetInsertBlock(e->builder)}, after = emit_begin_when(e, piece->mask);
    LLVMValueRef olds[2] = {LLVMConstNull(emit_element_type(e, element_of(op))),
                            swap_until_unchanged(e, op, piece, order)};
    from[1] = LLVMGetInsertBlock(e->builder);
    emit_end_when(e, after);
    LLVMValueRef old = emit_pure(e, LLVMBuildPhi(e->builder, LLVMTypeOf(olds[0]), ""));
    LLVMAddIncoming(old, olds, from, 2);
    emit_registers(e, op->results[0])[piece->registers[0]] = old;
}

// An atomic load or store is an ordinary one with an order and a scope.
static void load_or_store(Emitter *e, const Op *op, const Piece *piece, MemoryOrder order) {
    bool loads = op->attributes.atomic.update == UPDATE_LOAD;
    Units units = emit_units(e, element_of(op), 1);
    LLVMValueRef old = LLVMConstNull(units.type), value = NULL;
    Statement statement = statement_begin(e, loads ? &units : NULL);
    statement_defaults(&statement, &old);
    statement_guard(&statement, piece->mask);
    statement_add(&statement, job_format(e->job, "%s%s%s.global", loads ? "ld" : "st", ORDERS[order],
                                         SCOPES[op->attributes.atomic.scope]));
    statement_type(&statement, units, 'b');
    statement_add(&statement, " ");
    statement_outputs(&statement);
    statement_add(&statement, loads ? ", " : "");
    statement_address(&statement, piece->address);
    if (!loads) {
        emit_piece_units(e, piece, op->operands[ACCESS_VALUES], &value);
        statement_add(&statement, ", ");
        statement_inputs(&statement, &value, 1);
    }
    statement_end(&statement, &old);
    emit_piece_results(e, piece, op->results[0], &old);
}

static void emit_fence(Emitter *e, const Op *op) {
    emit_asm(e, job_format(e->job, "fence.acq_rel%s;", SCOPES[op->attributes.atomic.scope]), "", e->void_type, NULL, 0);
}

// The barriers make an order hold for all the program's threads, and not only for those that do the update.
void emit_atomic(Emitter *e, const Op *op) {
    int count = 0;
    const Piece *pieces = emit_pieces(e, op, &count);
    bool updates = op->attributes.atomic.update < UPDATE_LOAD;
    const char *name = !updates ? NULL : instruction_name(e, op, emit_units(e, element_of(op), pieces->count));
    emit_define(e, op->results[0]);
    // Each instruction that releases is a fence of its own, so several share one. One that acquires only waits for its
    // result, so it takes more of those to be worth a fence.
    bool fences_before = count > 1 && releases(op), fences_after = count > 2 && atomic_acquires(op);
    MemoryOrder order = op->attributes.atomic.order;
    if (fences_before || fences_after)
        order = atomic_acquires(op) && !fences_after ? ORDER_ACQUIRE : ORDER_RELAXED;
    if (releases(op))
        emit_barrier(e);
    if (fences_before)
        emit_fence(e, op);
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        if (!updates)
            load_or_store(e, op, piece, order);
        else if (name)
            update_by_instruction(e, op, piece, name, order);
        else
            update_by_swapping(e, op, piece, order);
    }
    if (fences_after)
        emit_fence(e, op);
    if (!emit_spread_to_copies(e, op) && atomic_acquires(op))
        emit_barrier(e);
}
