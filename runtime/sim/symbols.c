// Names in nested scopes, and the pool of constants.
#include "runtime/sim/decoder.h"

enum { MAX_SCOPES = 200, MAX_REGISTERS = 1 << 22 };

void ptx_open_scope(Decoder *d) {
    if (d->scopes.count == MAX_SCOPES)
        ptx_fail(&d->lexer, "blocks are nested more than %d deep", MAX_SCOPES);
    PUSH(d->job, d->scopes, ((Scope){d->symbols.count, d->jumps.count}));
}

// A jump may come before its label, so it is bound when the label's scope closes.
static void bind_jumps(Decoder *d, int first) {
    int kept = first;
    for (int i = first; i < d->jumps.count; i++) {
        Jump jump = d->jumps.items[i];
        const Symbol *label = ptx_find(d, jump.label);
        if (label && label->kind == SYMBOL_LABEL && label->depth == d->scopes.count)
            d->kernel->code.items[jump.from].target = label->number;
        else
            d->jumps.items[kept++] = jump;
    }
    d->jumps.count = kept;
}

void ptx_close_scope(Decoder *d) {
    Scope scope = d->scopes.items[d->scopes.count - 1];
    bind_jumps(d, scope.first_jump);
    while (d->symbols.count > scope.first_symbol) {
        const Symbol *symbol = d->symbols.items[--d->symbols.count];
        *symbol->slot = symbol->hidden;
    }
    if (--d->scopes.count == 0 && d->jumps.count) {
        d->lexer.taken_line = d->jumps.items[0].label.line;
        ptx_fail(&d->lexer, "there is no label '%.*s'", TOKEN_TEXT(d->jumps.items[0].label));
    }
}

static Symbol *declare_in(Decoder *d, Table *table, Token name, SymbolKind kind) {
    Symbol *symbol = NEW(d->job, Symbol);
    void **slot = table_slot(d->job, table, name.text, (size_t)name.length);
    *symbol = (Symbol){.kind = kind, .depth = d->scopes.count, .hidden = *slot, .slot = slot};
    if (symbol->hidden && symbol->hidden->depth == symbol->depth)
        ptx_fail(&d->lexer, "'%.*s' is declared twice", TOKEN_TEXT(name));
    *slot = symbol;
    PUSH(d->job, d->symbols, symbol);
    return symbol;
}

Symbol *ptx_declare(Decoder *d, Token name, SymbolKind kind) {
    return declare_in(d, &d->names, name, kind);
}

static int reserve_registers(Decoder *d, int count) {
    if (count > MAX_REGISTERS - d->register_count)
        ptx_fail(&d->lexer, "the code declares more than the limit of %d registers", MAX_REGISTERS);
    d->register_count += count;
    return d->register_count - count;
}

int ptx_new_register(Decoder *d) {
    return reserve_registers(d, 1);
}

void ptx_declare_registers(Decoder *d, Token name, int count, Type type) {
    Symbol *symbol = declare_in(d, count ? &d->register_ranges : &d->names, name, SYMBOL_REGISTER);
    symbol->size = count;
    symbol->is_predicate = type.kind == KIND_PREDICATE;
    symbol->number = reserve_registers(d, max_int(count, 1));
}

const Symbol *ptx_find(const Decoder *d, Token name) {
    return table_get(&d->names, name.text, (size_t)name.length);
}

// `index` receives the register's place in a declaration such as `%r<8>`.
static const Symbol *find_register(const Decoder *d, Token name, int *index) {
    int stem = name.length;
    *index = 0;
    for (int scale = 1; stem > 1 && scale <= MAX_REGISTERS && name.text[stem - 1] >= '0' && name.text[stem - 1] <= '9';
         scale *= 10)
        *index += scale * (name.text[--stem] - '0');
    const Symbol *range = stem < name.length ? table_get(&d->register_ranges, name.text, (size_t)stem) : NULL;
    while (range && *index >= range->size)
        range = range->hidden;
    if (range && range->depth == d->scopes.count)
        return range;
    const Symbol *single = ptx_find(d, name);
    if (range && (!single || single->depth < range->depth))
        return range;
    *index = 0;
    return single && single->kind == SYMBOL_REGISTER ? single : NULL;
}

const Symbol *ptx_register_declaration(const Decoder *d, Token name) {
    int index = 0;
    return find_register(d, name, &index);
}

int ptx_find_register(const Decoder *d, Token name) {
    int index = 0;
    const Symbol *declaration = find_register(d, name, &index);
    return declaration ? declaration->number + index : -1;
}

int ptx_constant_operand(Decoder *d, uint64_t value) {
    if (!value)
        return ZERO_OPERAND;
    void **slot = table_slot(d->job, &d->constant_numbers, &value, sizeof value);
    if (!*slot) {
        *slot = job_copy(d->job, &d->constants.count, sizeof(int));
        PUSH(d->job, d->constants, value);
    }
    return ~*(const int *)*slot;
}
