// Turns the operands of a statement into registers and constants.
#include "runtime/sim/decoder.h"
#include "runtime/sim/machine.h"

LANEWISE(run_negation, ~a & 1)
LANEWISE(run_displacement, a + (uint64_t)in->offset)

int ptx_operands_left(const Decoder *d) {
    return d->statement.operand_count - d->statement.operands_taken;
}

Operand ptx_peek_operand(const Decoder *d) {
    if (!ptx_operands_left(d))
        ptx_fail(&d->lexer, "'%.*s' has too few operands", TOKEN_TEXT(d->statement.opcode));
    return d->statement.operands[d->statement.operands_taken];
}

// One value may stand with or without braces.
const Term *ptx_take_terms(Decoder *d, char bracket, int count) {
    Operand operand = ptx_peek_operand(d);
    d->statement.operands_taken++;
    if (operand.count != count || (operand.bracket != bracket && (operand.bracket || bracket != '{')))
        ptx_fail(&d->lexer, "operand %d of '%.*s' has the wrong form", d->statement.operands_taken,
                 TOKEN_TEXT(d->statement.opcode));
    return &d->statement.terms.items[operand.first];
}

uint64_t ptx_take_integer(Decoder *d) {
    const Term *term = ptx_take_terms(d, 0, 1);
    ptx_require(d, !term->name.length && term->number.kind == NUMBER_INTEGER);
    return term->number.bits;
}

int ptx_register_named(const Decoder *d, Token name) {
    int number = name.length ? ptx_find_register(d, name) : -1;
    if (number < 0)
        ptx_fail(&d->lexer, "'%.*s' is not a register", name.length ? min_int(name.length, 80) : 8,
                 name.length ? name.text : "a number");
    return number;
}

static void add_result(Decoder *d, const Term *term) {
    ptx_require(d, !term || (!term->component.length && !term->number.bits && !term->negated));
    int number = !term || token_is(term->name, "_") ? ptx_new_register(d) : ptx_register_named(d, term->name);
    PUSH(d->job, d->operands, number);
    d->in.result_count++;
}

void ptx_add_results(Decoder *d, int count) {
    const Term *terms = ptx_take_terms(d, '{', count);
    for (int i = 0; i < count; i++)
        add_result(d, &terms[i]);
}

void ptx_add_result_pair(Decoder *d) {
    bool has_both = ptx_peek_operand(d).bracket == '|';
    const Term *terms = has_both ? ptx_take_terms(d, '|', 2) : ptx_take_terms(d, 0, 1);
    add_result(d, &terms[0]);
    add_result(d, has_both ? &terms[1] : NULL);
}

uint64_t ptx_number_as(Number number, Type type) {
    if (type.kind == KIND_PREDICATE)
        return number.bits != 0;
    if (number.kind == NUMBER_INTEGER)
        return number.bits;
    FloatFormat written = number.kind == NUMBER_FP32 ? FLOAT_FP32 : FLOAT_FP64;
    FloatFormat wanted = type.bits == 64 ? FLOAT_FP64 : FLOAT_FP32;
    if (type.kind == KIND_FLOAT && type.bits < 32 && type.count == 1)
        wanted = type.format;
    return written == wanted ? number.bits
                             : float_encode(wanted, float_decode(written, number.bits), ROUND_NEAREST_EVEN);
}

// The operand that a term's name stands for, without the number added to it.
static int named_operand(Decoder *d, const Term *term) {
    int number = term->component.length ? -1 : ptx_find_register(d, term->name);
    if (number < 0)
        number = ptx_read_special_register(d, term);
    if (number >= 0)
        return number;
    if (token_is(term->name, "WARP_SZ"))
        return ptx_constant_operand(d, WARP_SIZE);
    const Symbol *symbol = ptx_find(d, term->name);
    if (!symbol || term->component.length || (symbol->kind != SYMBOL_VARIABLE && symbol->kind != SYMBOL_DYNAMIC_SHARED))
        ptx_fail(&d->lexer, "'%.*s' is not a register or a variable", TOKEN_TEXT(term->name));
    return symbol->kind == SYMBOL_VARIABLE ? ptx_constant_operand(d, symbol->address) : DYNAMIC_SHARED_OPERAND;
}

static void add_source(Decoder *d, const Term *term, Type type) {
    int operand =
        term->name.length ? named_operand(d, term) : ptx_constant_operand(d, ptx_number_as(term->number, type));
    if (term->name.length && term->number.bits) {
        Instruction sum = ptx_blank_instruction(d, run_displacement);
        sum.offset = (int64_t)term->number.bits;
        operand = ptx_emit_implied(d, sum, operand);
    }
    if (term->negated)
        operand = ptx_emit_implied(d, ptx_blank_instruction(d, run_negation), operand);
    PUSH(d->job, d->operands, operand);
}

void ptx_add_vector(Decoder *d, Type type, int count) {
    const Term *terms = ptx_take_terms(d, '{', count);
    for (int i = 0; i < count; i++)
        add_source(d, &terms[i], type);
}

void ptx_add_sources(Decoder *d, Type type, int count) {
    for (int i = 0; i < count; i++)
        ptx_add_vector(d, type, 1);
}

void ptx_add_constant(Decoder *d, uint64_t value) {
    int operand = ptx_constant_operand(d, value);
    PUSH(d->job, d->operands, operand);
}

int64_t ptx_add_address(Decoder *d, Space space) {
    return ptx_add_coordinates(d, space, 0);
}

int64_t ptx_add_coordinates(Decoder *d, Space space, int count) {
    const Term *term = ptx_take_terms(d, '[', 1 + count);
    int base = term->name.length ? named_operand(d, term) : ZERO_OPERAND;
    PUSH(d->job, d->operands, base);
    for (int i = 1; i <= count; i++)
        add_source(d, &term[i], BITS_TYPE(32));
    const Symbol *symbol = base < 0 && term->name.length && space == SPACE_GENERIC ? ptx_find(d, term->name) : NULL;
    bool needs_window = symbol && symbol->space == SPACE_SHARED;
    return (int64_t)(term->number.bits + (needs_window ? in_window(WINDOW_SHARED, 0) : 0));
}

void ptx_decode_plain(Decoder *d, int sources) {
    Type type = ptx_take_types(d, 1);
    ptx_add_results(d, 1);
    ptx_add_sources(d, type, sources);
}
