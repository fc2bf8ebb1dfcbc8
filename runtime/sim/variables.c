// Declarations of variables and parameters, each of which gets a fixed place in its space.
#include "runtime/sim/decoder.h"

enum { MAX_VARIABLE_BYTES = 64 << 20, MAX_LOCAL_BYTES = 512 << 10, MAX_PARAMETER_BYTES = 32764, MAX_ALIGNMENT = 65536 };

typedef struct Element {
    Type type;
    int size, alignment;
} Element;

// element = ('.align' count | '.v2' | '.v4' | type | '.ptr' space? ('.align' count)?)*
static Element read_declared_type(Decoder *d) {
    Element element = {.alignment = 1};
    int width = 1;
    for (bool is_pointer = false; d->lexer.token.kind == TOKEN_DOTTED;) {
        Token word = ptx_next(&d->lexer);
        if (token_is(word, "align")) {
            int alignment = ptx_count(&d->lexer, MAX_ALIGNMENT);
            element.alignment = is_pointer ? element.alignment : max_int(alignment, 1);
        } else if (token_is(word, "v2") || token_is(word, "v4")) {
            width = word.text[1] - '0';
        } else if (ptx_type_named(word).kind) {
            element.type = ptx_type_named(word);
        } else if (token_is(word, "ptr")) {
            is_pointer = true;
        } else if (!is_pointer) {
            ptx_fail(&d->lexer, "'.%.*s' is not supported in a declaration", TOKEN_TEXT(word));
        }
    }
    element.size = type_bytes(element.type) * width;
    if (!element.size)
        ptx_fail(&d->lexer, "a variable needs a type of whole bytes");
    element.alignment = max_int(element.alignment, element.size);
    return element;
}

// The variable's bytes; 0 where an extent is left open, and just past every limit where it is larger still.
static int read_extents(Decoder *d, Element element) {
    int size = element.size;
    while (ptx_accept(&d->lexer, '[')) {
        int64_t bytes = at_mark(&d->lexer, ']') ? 0 : (int64_t)size * ptx_count(&d->lexer, INT32_MAX);
        size = bytes > MAX_VARIABLE_BYTES ? MAX_VARIABLE_BYTES + 1 : (int)bytes;
        ptx_expect(&d->lexer, ']');
    }
    return size;
}

static int reserve(Decoder *d, int *end, int size, int alignment, int limit, const char *what) {
    int offset = (int)round_up(*end, alignment);
    if (size > limit - offset)
        ptx_fail(&d->lexer, "%s pass the limit of %d bytes", what, limit);
    *end = offset + size;
    return offset;
}

int ptx_reserve_local(Decoder *d, int size, int alignment) {
    return reserve(d, &d->kernel->local_bytes, size, alignment, MAX_LOCAL_BYTES, "a thread's local variables");
}

static void declare_variable(Decoder *d, Token name, Space space, uint64_t address, int size) {
    Symbol *symbol = ptx_declare(d, name, SYMBOL_VARIABLE);
    symbol->space = space;
    symbol->address = address;
    symbol->size = size;
}

Span ptx_read_parameter(Decoder *d, bool is_local, const Span *known) {
    if (!ptx_accept_dotted(&d->lexer, "param"))
        ptx_fail(&d->lexer, "only .param parameters are supported");
    Element element = read_declared_type(d);
    Token name = ptx_expect_kind(&d->lexer, TOKEN_NAME);
    Span span = {.size = read_extents(d, element)};
    if (known)
        span = *known;
    else if (is_local)
        span.offset = ptx_reserve_local(d, span.size, element.alignment);
    else
        span.offset = reserve(d, &d->kernel->parameter_bytes, span.size, element.alignment, MAX_PARAMETER_BYTES,
                              "the kernel's parameters");
    uint64_t address = in_window(is_local ? WINDOW_LOCAL : WINDOW_PARAMETERS, (uint64_t)span.offset);
    declare_variable(d, name, is_local ? SPACE_LOCAL : SPACE_GLOBAL, address, span.size);
    return span;
}

static void pad_variables(Decoder *d, int end) {
    if (end > MAX_VARIABLE_BYTES)
        ptx_fail(&d->lexer, "global variables pass the limit of %d bytes", MAX_VARIABLE_BYTES);
    while (d->kernel->variables.count < end)
        PUSH(d->job, d->kernel->variables, 0);
}

// value = constant | (name | 'generic' '(' name ')') ('+' constant)?
static uint64_t read_initial_value(Decoder *d, Type type) {
    if (d->lexer.token.kind != TOKEN_NAME)
        return ptx_number_as(ptx_constant(&d->lexer), type);
    Token name = ptx_next(&d->lexer);
    if (token_is(name, "generic") && ptx_accept(&d->lexer, '(')) {
        name = ptx_expect_kind(&d->lexer, TOKEN_NAME);
        ptx_expect(&d->lexer, ')');
    }
    const Symbol *symbol = ptx_find(d, name);
    if (!symbol || symbol->kind != SYMBOL_VARIABLE)
        ptx_fail(&d->lexer, "'%.*s' is not a variable", TOKEN_TEXT(name));
    return symbol->address + (at_mark(&d->lexer, '+') ? ptx_constant(&d->lexer).bits : 0);
}

static void read_initial_values(Decoder *d, Type type) {
    int depth = 0;
    do {
        while (ptx_accept(&d->lexer, '{'))
            depth++;
        uint64_t value = read_initial_value(d, type);
        int offset = d->kernel->variables.count;
        pad_variables(d, offset + type_bytes(type));
        memcpy(d->kernel->variables.items + offset, &value, (size_t)min_int(type_bytes(type), sizeof value));
        while (depth && ptx_accept(&d->lexer, '}'))
            depth--;
    } while (depth && ptx_accept(&d->lexer, ','));
    if (depth)
        ptx_expect(&d->lexer, '}');
}

static void define_global(Decoder *d, Token name, Element element, int size) {
    int offset = (int)round_up(d->kernel->variables.count, element.alignment);
    pad_variables(d, offset);
    declare_variable(d, name, SPACE_GLOBAL, in_window(WINDOW_VARIABLES, (uint64_t)offset), size);
    if (ptx_accept(&d->lexer, '='))
        read_initial_values(d, element.type);
    pad_variables(d, offset + size);
}

static void define(Decoder *d, Space space, Element element, bool is_extern) {
    Token name = ptx_expect_kind(&d->lexer, TOKEN_NAME);
    int size = read_extents(d, element);
    if (space == SPACE_GLOBAL) {
        define_global(d, name, element, size);
    } else if (space == SPACE_LOCAL) {
        int offset = ptx_reserve_local(d, size, element.alignment);
        declare_variable(d, name, space, in_window(WINDOW_LOCAL, (uint64_t)offset), size);
    } else if (is_extern) {
        ptx_declare(d, name, SYMBOL_DYNAMIC_SHARED)->space = space;
        d->dynamic_shared_alignment = max_int(d->dynamic_shared_alignment, element.alignment);
    } else {
        int offset =
            reserve(d, &d->shared_end, size, element.alignment, SHARED_START + MAX_SHARED_BYTES, "shared variables");
        declare_variable(d, name, space, (uint64_t)offset, size);
    }
}

// variables = space element name extents ('=' values)? (',' name ...)* ';'
bool ptx_accept_variables(Decoder *d, bool is_extern) {
    Lexer *lexer = &d->lexer;
    Space space = SPACE_GLOBAL;
    if (ptx_accept_dotted(lexer, "shared"))
        space = SPACE_SHARED;
    else if (ptx_accept_dotted(lexer, "local") || ptx_accept_dotted(lexer, "param"))
        space = SPACE_LOCAL;
    else if (!ptx_accept_dotted(lexer, "global") && !ptx_accept_dotted(lexer, "const"))
        return false;
    Element element = read_declared_type(d);
    do
        define(d, space, element, is_extern);
    while (ptx_accept(lexer, ','));
    ptx_expect(lexer, ';');
    return true;
}
