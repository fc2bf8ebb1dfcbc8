// Numbers, strings and f-strings.
#include <ctype.h>
#include <locale.h>
#include <stdlib.h>

#include "compiler/syntax/parser.h"

static int digit_value(char c) {
    return isdigit((unsigned char)c) ? c - '0' : isalpha((unsigned char)c) ? (c | 0x20) - 'a' + 10 : 99;
}

static _Noreturn void fail_number(const Parser *parser) {
    const Token *token = &parser->lexer.token;
    lexer_fail(&parser->lexer, token, "`%.*s` is not a valid number", token->length > 40 ? 40 : token->length,
               token->start);
}

static void read_integer(Parser *parser, Node *node, const char *digits, int base) {
    if (!*digits || (base == 10 && digits[0] == '0' && digits[strspn(digits, "0")]))
        fail_number(parser);
    for (; *digits; digits++) {
        int digit = digit_value(*digits);
        if (digit >= base)
            fail_number(parser);
        if (node->integer > (((__int128)1 << 126) - 1 + ((__int128)1 << 126) - digit) / base) {
            node->kind = NODE_UNSUPPORTED;
            node->name = "this integer is past the limit of 128 bits for a constant";
            return;
        }
        node->integer = node->integer * base + digit;
    }
}

// The host's locale must not change what a point means.
static void read_float(Parser *parser, Node *node, const char *digits) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        job_fail(parser->job, STATUS_NO_MEMORY, "out of memory");
    char *end = NULL;
    node->kind = NODE_FLOAT;
    node->real = strtod_l(digits, &end, plain);
    freelocale(plain);
    if ((*end | 0x20) == 'j' && !end[1]) {
        node->kind = NODE_UNSUPPORTED;
        node->name = "complex numbers are not supported";
    } else if (*end) {
        fail_number(parser);
    }
}

Node *parse_number(Parser *parser) {
    const Token *token = &parser->lexer.token;
    Node *node = parser_node(parser, NODE_INTEGER);
    char *digits = job_allocate(parser->job, (size_t)token->length + 1, 1);
    for (int i = 0, count = 0; i < token->length; i++)
        if (token->start[i] != '_')
            digits[count++] = token->start[i];
        else if (!isxdigit((unsigned char)token->start[i + 1]))
            fail_number(parser);
    int letter = digits[0] == '0' ? digits[1] | 0x20 : 0;
    if (letter == 'x' || letter == 'o' || letter == 'b')
        read_integer(parser, node, digits + 2, letter == 'x' ? 16 : letter == 'o' ? 8 : 2);
    else if (strpbrk(digits, ".eEjJ"))
        read_float(parser, node, digits);
    else
        read_integer(parser, node, digits, 10);
    advance(parser);
    return node;
}

// Zero takes two bytes, so that strings stay C strings.
static void add_character(Text *text, uint32_t code) {
    int length = code >= 0x10000 ? 4 : code >= 0x800 ? 3 : code >= 0x80 || !code ? 2 : 1;
    unsigned char bytes[4];
    for (int i = length - 1; i > 0; i--, code >>= 6)
        bytes[i] = 0x80 | (code & 0x3F);
    bytes[0] = (unsigned char)(length == 1 ? code : 0xFF00u >> length | code);
    text_add_bytes(text, bytes, (size_t)length);
}

// Reads the escape whose backslash is at `at`. One that Python does not know stays as written, and so does \N{name}.
static const char *add_escape(Text *text, const char *at) {
    static const char LETTERS[] = "\\'\"abfnrtv", MEANINGS[] = "\\'\"\a\b\f\n\r\t\v";
    const char *letter = strchr(LETTERS, *++at);
    if (letter || *at == '\n') {
        text_add_bytes(text, letter ? MEANINGS + (letter - LETTERS) : "", letter != NULL);
        return at + 1;
    }
    int base = digit_value(*at) < 8 ? 8 : 16;
    int most = base == 8 ? 3 : *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    const char *digits = base == 8 ? at : at + 1;
    uint32_t code = 0;
    int count = 0;
    for (; count < most && digit_value(digits[count]) < base; count++)
        code = code * (uint32_t)base + (uint32_t)digit_value(digits[count]);
    if (count && code <= 0x10FFFF) {
        add_character(text, code);
        return digits + count;
    }
    size_t kept = at[0] == 'N' && at[1] == '{' ? strcspn(at, "}'\"") : 0;
    kept += kept && at[kept] == '}';
    text_add_bytes(text, at - 1, kept + 1);
    return at + kept;
}

// Gathers adjacent string tokens into pieces of text and fields.
typedef struct Pieces {
    Parser *parser;
    Node *whole;
    Text text;
} Pieces;

static Pieces start_pieces(Parser *parser) {
    return (Pieces){parser, parser_node(parser, NODE_FORMAT), {.job = parser->job}};
}

static void end_text(Pieces *pieces) {
    Node *piece = parser_node(pieces->parser, NODE_STRING);
    piece->name = text_string(&pieces->text);
    parser_add(pieces->parser, pieces->whole, piece);
    pieces->text = (Text){.job = pieces->parser->job};
}

static const char *add_content(Pieces *pieces, const Quoting *quoting, const char *at, const char *end, bool is_spec);

// field: '{' expressions ['='] ['!' letter] [':' format] '}'
static const char *add_field(Pieces *pieces, const Quoting *quoting, const char *start, const char *end) {
    Parser *outer = pieces->parser;
    lexer_count_to(&outer->lexer, start);
    Parser *inner = job_copy(outer->job, outer, sizeof *outer);
    inner->lexer = lexer_at(outer->job, outer->lexer.file, start, outer->lexer.line, outer->lexer.column);
    inner->lexer.at_line_start = false;
    inner->lexer.brackets = outer->lexer.brackets;
    advance(inner);
    Node *field = parser_node(inner, NODE_FIELD);
    advance(inner);
    field->value = parse_expression_list(inner);
    bool echoes = take(inner, "=");
    if (echoes)
        text_add_bytes(&pieces->text, start + 1, (size_t)(inner->lexer.token.start - start - 1));
    if (take(inner, "!"))
        field->integer = (unsigned char)*parse_identifier(inner);
    const char *at = inner->lexer.token.start;
    if (*at == ':') {
        Pieces format = start_pieces(outer);
        at = add_content(&format, quoting, at + 1, end, true);
        end_text(&format);
        field->body = format.whole;
    } else if (echoes && !field->integer) {
        field->integer = 'r';
    }
    if (*at != '}' || at >= end)
        parser_fail_expecting(inner, "`}`");
    end_text(pieces);
    parser_add(outer, pieces->whole, field);
    return at + 1;
}

static const char *add_content(Pieces *pieces, const Quoting *quoting, const char *at, const char *end, bool is_spec) {
    while (at < end && !(is_spec && *at == '}')) {
        bool is_brace = quoting->is_format && (*at == '{' || *at == '}');
        if (*at == '\\' && !quoting->is_raw) {
            pieces->whole->integer |= at[1] == 'N';
            at = add_escape(&pieces->text, at);
        } else if (is_brace && at[1] == *at && !is_spec) {
            text_add_bytes(&pieces->text, at, 1);
            at += 2;
        } else if (is_brace && *at == '{') {
            at = add_field(pieces, quoting, at, end);
        } else {
            const char *run = at++;
            while (at < end && *at != '\\' && *at != '{' && *at != '}')
                at++;
            text_add_bytes(&pieces->text, run, (size_t)(at - run));
        }
    }
    return at;
}

Node *parse_strings(Parser *parser) {
    Pieces pieces = start_pieces(parser);
    for (const Token *token = &parser->lexer.token; token->kind == TOKEN_STRING; advance(parser)) {
        Quoting quoting;
        read_quoting(token->start, &quoting);
        pieces.whole->integer |= quoting.is_bytes;
        add_content(&pieces, &quoting, quoting.content, token->start + token->length - quoting.quotes, false);
    }
    if (pieces.whole->items.count) {
        end_text(&pieces);
    } else {
        pieces.whole->kind = NODE_STRING;
        pieces.whole->name = text_string(&pieces.text);
    }
    return pieces.whole;
}
