// Printing and assertions, through the driver's vprintf and __assertfail. The user's text is only ever an argument.
#include "codegen/backend.h"
#include "codegen/control_flow.h"
#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/operations.h"
#include "codegen/state.h"

// The program's place in the grid, an element's coordinates, the user's text and the element.
enum { MAX_FIELDS = 3 + MAX_RANK + 2 };

typedef struct Line {
    Text format;
    LLVMValueRef fields[MAX_FIELDS];
    int count;
} Line;

static LLVMValueRef string_constant(Emitter *e, const char *string) {
    size_t length = strlen(string);
    void **slot = table_slot(e->job, &e->state->strings, string, length + 1);
    if (!*slot) {
        backend_require_room_for_text(e->job, length);
        LLVMValueRef bytes = LLVMConstStringInContext2(e->context, string, length, false);
        LLVMValueRef global = LLVMAddGlobalInAddressSpace(e->module, LLVMTypeOf(bytes), "__text", GLOBAL_SPACE);
        LLVMSetInitializer(global, bytes);
        LLVMSetLinkage(global, LLVMInternalLinkage);
        *slot = LLVMConstAddrSpaceCast(global, LLVMPointerTypeInContext(e->context, 0));
    }
    return *slot;
}

static void call_driver(Emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *arguments, int count) {
    LLVMTypeRef type = emit_signature(e, result, arguments, count);
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    if (!function)
        function = LLVMAddFunction(e->module, name, type);
    emit_within_limit(e, LLVMBuildCall2(e->builder, type, function, arguments, (unsigned)count, ""));
}

static void add_field(Line *line, const char *format, LLVMValueRef value) {
    text_add(&line->format, format);
    line->fields[line->count++] = value;
}

static Line begin_line(Emitter *e) {
    Line line = {.format = {.job = e->job}};
    add_field(&line, "pid (%u", emit_special_register(e, "ctaid.x"));
    add_field(&line, ", %u", emit_special_register(e, "ctaid.y"));
    add_field(&line, ", %u)", emit_special_register(e, "ctaid.z"));
    return line;
}

// vprintf takes its arguments in memory, each aligned to its size.
static void print_line(Emitter *e, Line *line) {
    if (!e->state->print_fields)
        e->state->print_fields = emit_local_memory(e, LLVMArrayType2(e->i64, MAX_FIELDS), 8);
    int64_t offset = 0;
    for (int i = 0; i < line->count; i++) {
        int bytes = LLVMTypeOf(line->fields[i]) == e->i32 ? 4 : 8;
        offset = round_up(offset, bytes);
        LLVMValueRef index = emit_i32(e, offset);
        LLVMValueRef place = LLVMBuildGEP2(e->builder, e->i8, e->state->print_fields, &index, 1, "");
        emit_within_limit(e, LLVMBuildStore(e->builder, line->fields[i], place));
        offset += bytes;
    }
    text_add(&line->format, "\n");
    LLVMValueRef arguments[] = {string_constant(e, text_string(&line->format)), e->state->print_fields};
    call_driver(e, "vprintf", e->i32, arguments, COUNT_OF(arguments));
}

static void add_coordinates(Emitter *e, Line *line, const Type *type, uint32_t r) {
    const Shape *shape = &type->shape;
    LLVMValueRef index = emit_thread_function(e, layout_thread_columns(&type->layout), layout_apply(&type->layout, r));
    text_add(&line->format, " idx (");
    for (int axis = 0; axis < shape->rank; axis++) {
        int digits = 1;
        for (int last = shape_extent(shape, axis) - 1; last >= 10; last /= 10)
            digits++;
        LLVMValueRef shifted = emit_binary_with(e, LLVMLShr, index, shape_shift(shape, axis));
        add_field(line, job_format(e->job, "%s%%%du", axis ? ", " : "", digits),
                  emit_binary_with(e, LLVMAnd, shifted, shape_extent(shape, axis) - 1));
    }
    text_add(&line->format, ")");
}

static void add_element(Emitter *e, Line *line, LLVMValueRef value, DType element, bool in_hex) {
    int bits = dtype_bits(element);
    if (dtype_is_pointer(element)) {
        add_field(line, "%p", value);
        return;
    }
    if (dtype_is_float(element) && !in_hex) {
        add_field(line, "%f", emit_number_cast(e, value, element, DTYPE_FP64));
        return;
    }
    bool is_signed = dtype_is_signed(element) && !in_hex;
    const char *size = bits == 64 ? "ll" : "";
    const char *format = in_hex ? job_format(e->job, "0x%%0%d%sx", max_int(bits / 4, 1), size)
                                : job_format(e->job, "%%%s%c", size, is_signed ? 'i' : 'u');
    value = emit_bitcast(e, value, LLVMIntTypeInContext(e->context, (unsigned)bits));
    add_field(line, format, emit_resize(e, value, bits == 64 ? e->i64 : e->i32, is_signed));
}

static void print_operand(Emitter *e, const Op *op, int operand) {
    const Type *type = op->operands[operand]->type;
    LLVMBasicBlockRef after = emit_begin_when(e, emit_thread_is_first(e, layout_copy_mask(&type->layout)));
    for (int r = 0; r < layout_registers(&type->layout); r++) {
        Line line = begin_line(e);
        add_coordinates(e, &line, type, (uint32_t)r);
        add_field(&line, "%s", string_constant(e, op->text));
        if (op->operand_count > 1)
            text_printf(&line.format, "(operand %d) ", operand);
        add_element(e, &line, emit_registers(e, op->operands[operand])[r], type->element, op->attributes.hex);
        print_line(e, &line);
    }
    emit_end_when(e, after);
}

void emit_print(Emitter *e, const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        print_operand(e, op, i);
    if (op->operand_count)
        return;
    LLVMBasicBlockRef after = emit_begin_when(e, emit_thread_is_first(e, UINT32_MAX));
    Line line = begin_line(e);
    add_field(&line, "%s", string_constant(e, op->text));
    print_line(e, &line);
    emit_end_when(e, after);
}

// The barrier keeps one tile's elements apart from the next one's.
void emit_observe(Emitter *e, const Op *op) {
    const Type *type = op->operands[0]->type;
    LLVMTypeRef integer = LLVMIntTypeInContext(e->context, (unsigned)dtype_bits(type->element));
    const char *code = job_format(e->job, "observe.b64 %d, $0, $1;", op->attributes.probe);
    LLVMBasicBlockRef after = emit_begin_when(e, emit_thread_is_first(e, layout_copy_mask(&type->layout)));
    for (int r = 0; r < layout_registers(&type->layout); r++) {
        uint32_t element = layout_apply(&type->layout, (uint32_t)r);
        LLVMValueRef bits = emit_bitcast(e, emit_registers(e, op->operands[0])[r], integer);
        LLVMValueRef arguments[] = {emit_thread_function(e, layout_thread_columns(&type->layout), element),
                                    emit_resize(e, bits, e->i64, false)};
        emit_asm(e, code, "r,l", e->void_type, arguments, COUNT_OF(arguments));
    }
    emit_end_when(e, after);
    emit_barrier(e);
}

static void report_failure(Emitter *e, const Op *op) {
    const Place *place = place_in_user_code(op->place);
    LLVMValueRef arguments[5] = {string_constant(e, op->text)};
    arguments[1] = string_constant(e, place ? place->file->path : "unknown");
    arguments[2] = emit_i32(e, place ? place->line : 0);
    arguments[3] = string_constant(e, place && place->function ? place->function : e->function->name);
    arguments[4] = emit_constant(e, e->i64, sizeof(char));
    call_driver(e, "__assertfail", e->void_type, arguments, COUNT_OF(arguments));
}

void emit_assert(Emitter *e, const Op *op) {
    const Value *condition = op->operands[0];
    LLVMValueRef holds = LLVMConstAllOnes(e->i1);
    for (int r = 0; r < layout_registers(&condition->type->layout); r++)
        holds = emit_binary(e, LLVMAnd, holds, emit_registers(e, condition)[r]);
    LLVMBasicBlockRef after = emit_begin_when(e, emit_binary_with(e, LLVMXor, holds, 1));
    report_failure(e, op);
    // Also shows ptxas that the call does not return, so that it keeps no registers across it.
    emit_asm(e, "trap;", "", e->void_type, NULL, 0);
    emit_end_when(e, after);
    // No thread may go on to the access that another's element was to guard.
    if (type_is_tile(condition->type) && layout_threads_along(&condition->type->layout, UINT32_MAX))
        emit_barrier(e);
}
