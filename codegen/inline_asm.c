// The user's inline PTX. LLVM aborts on much that can be wrong with it, so everything is checked here first.
#include <ctype.h>
#include <stdlib.h>

#include "codegen/instructions.h"
#include "codegen/integers.h"
#include "codegen/operations.h"
#include "codegen/state.h"

enum { MAX_ASSEMBLY_OPERANDS = 1024 };

// One `$N`: some elements of a pack, in one register.
typedef struct Slot {
    const Value *value;
    int first, count;
    char letter;
    LLVMTypeRef type;
} Slot;

typedef struct Assembly {
    Emitter *emitter;
    const Op *op;
    const char *code;
    LIST(Slot) slots; // the outputs, then the inputs
    int output_count;
    Text constraints;
} Assembly;

static void add_slots(Assembly *assembly, Value *const *values, int count) {
    Job *job = assembly->emitter->job;
    int pack = assembly->op->attributes.assembly.pack;
    for (int i = 0; i < count; i++) {
        int bits = dtype_bits(values[i]->type->element);
        int together = bits == 1 ? 1 : min_int(max_int(32 / bits, 1), pack);
        if (pack % together || together == 3)
            fail_at(job, assembly->op->place, "inline assembly cannot pack %d elements of %s in registers", pack,
                    dtype_name(values[i]->type->element));
        for (int first = 0; first < pack; first += together) {
            if (assembly->slots.count == MAX_ASSEMBLY_OPERANDS)
                fail_at(job, assembly->op->place, "inline assembly may have at most %d operands",
                        MAX_ASSEMBLY_OPERANDS);
            PUSH(job, assembly->slots, ((Slot){.value = values[i], .first = first, .count = together}));
        }
    }
}

static int register_bits(char letter) {
    switch (letter) {
    case 'b': return 1;
    case 'c':
    case 'h': return 16;
    case 'f':
    case 'r': return 32;
    case 'd':
    case 'l':
    case 'n': return 64;
    default: return 0;
    }
}

// An input may be tied to an output by that one's number, but only one to each.
static char tied_letter(Assembly *assembly, const char *constraint, bool *is_tied) {
    char *end = NULL;
    long output = strtol(constraint, &end, 10);
    if (*end || output >= assembly->output_count || is_tied[output])
        return '\0';
    is_tied[output] = true;
    text_printf(&assembly->constraints, "%ld", output);
    return assembly->slots.items[output].letter;
}

static void read_constraint(Assembly *assembly, int index, const char *constraint, bool *is_tied) {
    Emitter *e = assembly->emitter;
    Slot *slot = &assembly->slots.items[index];
    bool is_output = index < assembly->output_count;
    if (is_output != (constraint[0] == '='))
        fail_at(e->job, assembly->op->place, "operand $%d of this inline assembly is an %s, but its constraint is `%s`",
                index, is_output ? "output" : "input", constraint);
    const char *letters = constraint + is_output + (is_output && constraint[1] == '&');
    text_add(&assembly->constraints, index ? "," : "");
    if (!is_output && isdigit((unsigned char)letters[0])) {
        slot->letter = tied_letter(assembly, letters, is_tied);
    } else if (strlen(letters) == 1 && !(is_output && letters[0] == 'n')) {
        // Users write code of several instructions on the understanding that outputs have registers of their own.
        slot->letter = letters[0];
        text_printf(&assembly->constraints, "%s%c", is_output ? "=&" : "", slot->letter);
    }
    int bits = register_bits(slot->letter);
    if (!bits)
        fail_at(
            e->job, assembly->op->place,
            "`%s` is no constraint for inline assembly; use b, c, h, r, f, l, d, or for an input n or the number of "
            "an output",
            constraint);
    DType element = slot->value->type->element;
    if (slot->count * dtype_bits(element) > bits)
        fail_at(e->job, assembly->op->place, "operand $%d of this inline assembly has %d bits of %s, but `%s` holds %d",
                index, slot->count * dtype_bits(element), dtype_name(element), constraint, bits);
    slot->type = LLVMIntTypeInContext(e->context, (unsigned)bits);
}

static void read_constraints(Assembly *assembly, char *list) {
    Job *job = assembly->emitter->job;
    LIST(const char *) constraints = {0};
    char *rest = NULL;
    for (const char *word = strtok_r(list, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest))
        if (word[0] != '~') // clobbers say nothing that `pure` does not
            PUSH(job, constraints, word);
    if (constraints.count != assembly->slots.count)
        fail_at(job, assembly->op->place,
                "this inline assembly has %d constraints, but needs %d for its outputs and %d for its inputs",
                constraints.count, assembly->output_count, assembly->slots.count - assembly->output_count);
    bool *is_tied = NEW_ARRAY(job, bool, assembly->output_count);
    for (int i = 0; i < constraints.count; i++)
        read_constraint(assembly, i, constraints.items[i], is_tied);
}

// The length of the reference after a `$`, or zero if it is none.
static size_t reference_length(const Assembly *assembly, const char *reference) {
    if (reference[0] == '$')
        return 1;
    if (strncmp(reference, "{:uid}", strlen("{:uid}")) == 0)
        return strlen("{:uid}");
    bool has_braces = reference[0] == '{';
    if (!isdigit((unsigned char)reference[has_braces]))
        return 0;
    char *end = NULL;
    if (strtol(reference + has_braces, &end, 10) >= assembly->slots.count)
        fail_at(assembly->emitter->job, assembly->op->place,
                "this inline assembly uses $%.*s, but has only %d operands", (int)(end - reference - has_braces),
                reference + has_braces, assembly->slots.count);
    return has_braces && *end != '}' ? 0 : (size_t)(end - reference) + has_braces;
}

static void check_references(const Assembly *assembly) {
    for (const char *at = strchr(assembly->code, '$'); at; at = strchr(at, '$')) {
        size_t length = reference_length(assembly, at + 1);
        if (!length)
            fail_at(assembly->emitter->job, assembly->op->place,
                    "in inline assembly `$` must be followed by an operand's number; write `$$` for the sign itself");
        at += 1 + length;
    }
}

static Assembly read_assembly(Emitter *e, const Op *op) {
    const char *newline = strchr(op->text, '\n');
    if (!newline || op->attributes.assembly.pack < 1)
        fail_at(e->job, op->place, "inline assembly needs constraints, code, and a pack of at least 1");
    Assembly assembly = {.emitter = e, .op = op, .code = newline + 1, .constraints = {.job = e->job}};
    add_slots(&assembly, op->results, op->result_count);
    assembly.output_count = assembly.slots.count;
    add_slots(&assembly, op->operands, op->operand_count);
    read_constraints(&assembly, job_copy(e->job, op->text, (size_t)(newline - op->text)));
    check_references(&assembly);
    return assembly;
}

// A thread with too few elements to fill a pack repeats them.
static LLVMValueRef input_for(const Assembly *assembly, const Slot *slot, int start, int registers) {
    Emitter *e = assembly->emitter;
    DType element = slot->value->type->element;
    LLVMValueRef elements[4] = {0}, bits = NULL;
    for (int i = 0; i < slot->count; i++)
        elements[i] = emit_registers(e, slot->value)[(start + slot->first + i) % registers];
    if (slot->count > 1)
        emit_pack(e, element, elements, slot->count, &bits);
    else
        bits = emit_bitcast(e, elements[0], LLVMIntTypeInContext(e->context, (unsigned)dtype_bits(element)));
    if (slot->letter == 'n' && !LLVMIsAConstantInt(bits))
        fail_at(e->job, assembly->op->place, "the constraint `n` of inline assembly needs a constant");
    return emit_resize(e, bits, slot->type, slot->letter == 'n' && dtype_is_signed(element));
}

static void take_output(Emitter *e, const Slot *slot, LLVMValueRef bits, int start, int registers) {
    DType element = slot->value->type->element;
    LLVMValueRef elements[4] = {0};
    if (slot->count > 1) {
        LLVMValueRef word = emit_resize(e, bits, e->i32, false);
        emit_unpack(e, element, &word, slot->count, elements);
    } else {
        LLVMTypeRef integer = LLVMIntTypeInContext(e->context, (unsigned)dtype_bits(element));
        elements[0] = emit_bitcast(e, emit_resize(e, bits, integer, false), emit_element_type(e, element));
    }
    for (int i = 0; i < slot->count && start + slot->first + i < registers; i++)
        emit_registers(e, slot->value)[start + slot->first + i] = elements[i];
}

static LLVMTypeRef result_type(const Assembly *assembly) {
    Emitter *e = assembly->emitter;
    if (assembly->output_count < 2)
        return assembly->output_count ? assembly->slots.items[0].type : e->void_type;
    LLVMTypeRef *fields = NEW_ARRAY(e->job, LLVMTypeRef, assembly->output_count);
    for (int i = 0; i < assembly->output_count; i++)
        fields[i] = assembly->slots.items[i].type;
    return LLVMStructTypeInContext(e->context, fields, (unsigned)assembly->output_count, false);
}

void emit_inline_asm(Emitter *e, const Op *op) {
    Assembly assembly = read_assembly(e, op);
    const Slot *slots = assembly.slots.items;
    int outputs = assembly.output_count, inputs = assembly.slots.count - outputs;
    int registers = assembly.slots.count ? layout_registers(&slots[0].value->type->layout) : 1;
    e->state->has_users_code = true;
    for (int i = 0; i < op->result_count; i++)
        emit_define(e, op->results[i]);
    LLVMTypeRef type = result_type(&assembly);
    LLVMValueRef *arguments = NEW_ARRAY(e->job, LLVMValueRef, inputs);
    for (int start = 0; start < registers; start += op->attributes.assembly.pack) {
        for (int i = 0; i < inputs; i++)
            arguments[i] = input_for(&assembly, &slots[outputs + i], start, registers);
        LLVMValueRef call = (op->attributes.assembly.pure ? emit_pure_asm : emit_asm)(
            e, assembly.code, text_string(&assembly.constraints), type, arguments, inputs);
        for (int i = 0; i < outputs; i++)
            take_output(e, &slots[i], outputs == 1 ? call : emit_field(e, call, i), start, registers);
    }
}
