// Reads an instruction's statement and hands it to the family that knows its opcode.
#include "runtime/sim/decoder.h"

enum { MAX_TERMS = 512 };

static const Opcode *const FAMILIES[] = {
    SIM_FLOAT_OPCODES,      SIM_INTEGER_OPCODES,       SIM_BIT_OPCODES,      SIM_COMPARE_OPCODES,
    SIM_CONVERT_OPCODES,    SIM_MOVE_OPCODES,          SIM_CONTROL_OPCODES,  SIM_BARRIER_OPCODES,
    SIM_COLLECTIVE_OPCODES, SIM_LOAD_STORE_OPCODES,    SIM_ATOMIC_OPCODES,   SIM_ASYNC_COPY_OPCODES,
    SIM_MMA_OPCODES,        SIM_WGMMA_OPCODES,         SIM_MBARRIER_OPCODES, SIM_REGISTER_POOL_OPCODES,
    SIM_OBSERVE_OPCODES,    SIM_TENSOR_MEMORY_OPCODES, SIM_PAIR_OPCODES,
};

typedef struct Meanings {
    const Opcode *on_floats, *otherwise;
    Flow flow;
} Meanings;

void ptx_index_opcodes(Decoder *d) {
    for (int i = 0; i < COUNT_OF(FAMILIES); i++) {
        for (const Opcode *opcode = FAMILIES[i]; opcode->name; opcode++) {
            void **slot = table_slot(d->job, &d->opcodes, opcode->name, strlen(opcode->name));
            Meanings *meanings = *slot ? *slot : NEW(d->job, Meanings);
            *(FAMILIES[i] == SIM_FLOAT_OPCODES ? &meanings->on_floats : &meanings->otherwise) = opcode;
            meanings->flow = ptx_flow_of(opcode->name);
            *slot = meanings;
        }
    }
}

Type ptx_type_named(Token name) {
    static const struct {
        const char *name;
        Type type;
    } TYPES[] = {
        {"b32", {KIND_BITS, 32, 1, 0}},
        {"f32", {KIND_FLOAT, 32, 1, FLOAT_FP32}},
        {"s32", {KIND_SIGNED, 32, 1, 0}},
        {"u32", {KIND_UNSIGNED, 32, 1, 0}},
        {"b64", {KIND_BITS, 64, 1, 0}},
        {"s64", {KIND_SIGNED, 64, 1, 0}},
        {"u64", {KIND_UNSIGNED, 64, 1, 0}},
        {"f64", {KIND_FLOAT, 64, 1, FLOAT_FP64}},
        {"b16", {KIND_BITS, 16, 1, 0}},
        {"s16", {KIND_SIGNED, 16, 1, 0}},
        {"u16", {KIND_UNSIGNED, 16, 1, 0}},
        {"f16", {KIND_FLOAT, 16, 1, FLOAT_FP16}},
        {"b8", {KIND_BITS, 8, 1, 0}},
        {"s8", {KIND_SIGNED, 8, 1, 0}},
        {"u8", {KIND_UNSIGNED, 8, 1, 0}},
        {"pred", {KIND_PREDICATE, 1, 1, 0}},
        {"bf16", {KIND_FLOAT, 16, 1, FLOAT_BF16}},
        {"tf32", {KIND_FLOAT, 32, 1, FLOAT_TF32}},
        {"e4m3", {KIND_FLOAT, 8, 1, FLOAT_E4M3}},
        {"e5m2", {KIND_FLOAT, 8, 1, FLOAT_E5M2}},
        {"f16x2", {KIND_FLOAT, 16, 2, FLOAT_FP16}},
        {"bf16x2", {KIND_FLOAT, 16, 2, FLOAT_BF16}},
        {"e4m3x2", {KIND_FLOAT, 8, 2, FLOAT_E4M3}},
        {"e5m2x2", {KIND_FLOAT, 8, 2, FLOAT_E5M2}},
        {"s16x2", {KIND_SIGNED, 16, 2, 0}},
        {"u16x2", {KIND_UNSIGNED, 16, 2, 0}},
        {"f32x2", {KIND_FLOAT, 32, 2, FLOAT_FP32}},
        {"e2m1", {KIND_NARROW, 8, 1, NARROW_E2M1}},
        {"e2m3", {KIND_NARROW, 8, 1, NARROW_E2M3}},
        {"e3m2", {KIND_NARROW, 8, 1, NARROW_E3M2}},
    };
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if (token_is(name, TYPES[i].name))
            return TYPES[i].type;
    return (Type){0};
}

void ptx_unsupported(const Decoder *d) {
    Token spelling = d->statement.opcode;
    spelling.length = d->statement.spelling_length;
    ptx_fail(&d->lexer, "'%.*s' is not supported in this form", TOKEN_TEXT(spelling));
}

void ptx_require(const Decoder *d, bool is_supported) {
    if (!is_supported)
        ptx_unsupported(d);
}

// term = '!'? name component? (('+' | '-') constant)? | constant
static void read_term(Decoder *d) {
    Lexer *lexer = &d->lexer;
    Term term = {.negated = ptx_accept(lexer, '!')};
    if (lexer->token.kind == TOKEN_NAME) {
        term.name = ptx_next(lexer);
        if (lexer->token.kind == TOKEN_DOTTED)
            term.component = ptx_next(lexer);
    }
    if (!term.name.length || at_mark(lexer, '+') || at_mark(lexer, '-'))
        term.number = ptx_constant(lexer);
    ptx_require(d, d->statement.terms.count < MAX_TERMS);
    PUSH(d->job, d->statement.terms, term);
}

// operand = term ('|' term)? | '{' terms '}' | '[' terms ('{' terms '}')? ']' | '(' terms ')'
static Operand read_operand(Decoder *d) {
    Lexer *lexer = &d->lexer;
    Operand operand = {.first = d->statement.terms.count};
    if (at_mark(lexer, '{') || at_mark(lexer, '[') || (at_mark(lexer, '(') && token_is(d->statement.opcode, "call"))) {
        operand.bracket = ptx_next(lexer).text[0];
        char closing = (char)(operand.bracket == '{' ? '}' : operand.bracket == '[' ? ']' : ')');
        bool has_coordinates = false;
        for (bool more = !at_mark(lexer, closing); more; more = ptx_accept(lexer, ',')) {
            has_coordinates = has_coordinates || (closing == ']' && ptx_accept(lexer, '{'));
            read_term(d);
        }
        if (has_coordinates)
            ptx_expect(lexer, '}');
        ptx_expect(lexer, closing);
    } else {
        read_term(d);
        if (ptx_accept(lexer, '|')) {
            operand.bracket = '|';
            read_term(d);
        }
    }
    operand.count = d->statement.terms.count - operand.first;
    return operand;
}

static void read_modifiers(Decoder *d, Token opcode) {
    Statement *s = &d->statement;
    s->opcode = opcode;
    s->spelling_length = opcode.length;
    s->modifier_count = s->type_count = 0;
    while (d->lexer.token.kind == TOKEN_DOTTED) {
        Token word = ptx_next(&d->lexer);
        s->spelling_length = (int)(word.text - opcode.text) + word.length;
        ptx_require(d, s->modifier_count + s->type_count < MAX_MODIFIERS && word.length);
        Type type = ptx_type_named(word);
        if (type.kind)
            s->types[s->type_count++] = type;
        else
            s->modifiers[s->modifier_count++] = word;
    }
}

static void read_operands(Decoder *d) {
    Statement *s = &d->statement;
    s->operand_count = s->operands_taken = s->terms.count = 0;
    for (bool more = !at_mark(&d->lexer, ';'); more; more = ptx_accept(&d->lexer, ',')) {
        ptx_require(d, s->operand_count < MAX_OPERANDS);
        s->operands[s->operand_count++] = read_operand(d);
    }
    ptx_expect(&d->lexer, ';');
}

// The types that came with Blackwell go with few instructions.
static bool takes_type(const Statement *s, Type type) {
    if (type.kind == KIND_NARROW)
        return token_is(s->opcode, "mma");
    if (type.count == 1 || type.bits < 32)
        return true;
    return s->type_count == 1 && (token_is(s->opcode, "add") || token_is(s->opcode, "sub") ||
                                  token_is(s->opcode, "mul") || token_is(s->opcode, "fma"));
}

static const Opcode *find_opcode(Decoder *d, Token name) {
    const Statement *s = &d->statement;
    const Meanings *meanings = table_get(&d->opcodes, name.text, (size_t)name.length);
    if (!meanings)
        ptx_fail(&d->lexer, "the instruction '%.*s' is not supported", TOKEN_TEXT(name));
    bool is_float = s->type_count && s->types[0].kind == KIND_FLOAT;
    const Opcode *opcode = is_float && meanings->on_floats ? meanings->on_floats : meanings->otherwise;
    ptx_require(d, opcode);
    for (int i = 0; i < s->type_count; i++)
        ptx_require(d, takes_type(s, s->types[i]));
    d->in.flow = (uint8_t)meanings->flow;
    return opcode;
}

Instruction ptx_blank_instruction(const Decoder *d, Handler *run) {
    return (Instruction){.run = run,
                         .guard = ZERO_OPERAND,
                         .width = 1,
                         .address = {ANY_POINTER, -1},
                         .ptx_line = d->lexer.taken_line,
                         .file = d->file,
                         .line = d->line,
                         .column = d->column};
}

void ptx_emit(Decoder *d, Instruction in, const int *operands, int count) {
    int room = max_int(count, LANE_FUNCTION_OPERANDS);
    in.operands = NEW_ARRAY(d->job, int, room);
    in.operand_count = count;
    for (int i = 0; i < room; i++)
        in.operands[i] = i < count ? operands[i] : ZERO_OPERAND;
    PUSH(d->job, d->kernel->code, in);
}

int ptx_emit_implied(Decoder *d, Instruction in, int source) {
    int operands[] = {ptx_new_register(d), source};
    in.result_count = 1;
    in.flags |= FLAG_IMPLIED;
    ptx_emit(d, in, operands, COUNT_OF(operands));
    return operands[0];
}

void ptx_finish_instruction(Decoder *d) {
    Instruction next = ptx_blank_instruction(d, NULL);
    next.guard = d->in.guard;
    next.guard_negated = d->in.guard_negated;
    ptx_emit(d, d->in, d->operands.items, d->operands.count);
    d->operands.count = 0;
    d->in = next;
}

// instruction = ('@' '!'? name)? name modifier* (operand (',' operand)*)? ';'
void ptx_read_instruction(Decoder *d, Token first) {
    d->in = ptx_blank_instruction(d, NULL);
    if (first.kind == TOKEN_MARK) {
        d->in.guard_negated = ptx_accept(&d->lexer, '!');
        d->in.guard = ptx_register_named(d, ptx_expect_kind(&d->lexer, TOKEN_NAME));
        first = ptx_expect_kind(&d->lexer, TOKEN_NAME);
    }
    read_modifiers(d, first);
    const Opcode *opcode = find_opcode(d, first);
    read_operands(d);
    d->in.run = opcode->run;
    d->in.function = opcode->function;
    d->in.variant = (uint8_t)opcode->variant;
    opcode->decode(d, opcode->sources);
    for (int i = 0; i < d->statement.modifier_count; i++)
        ptx_require(d, !d->statement.modifiers[i].length);
    ptx_require(d, !ptx_operands_left(d));
    ptx_finish_instruction(d);
}
