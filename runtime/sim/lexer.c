#include "runtime/sim/lexer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/float_formats.h"

enum { MAX_NESTING = 64, MAX_DIGITS = 100 };

void ptx_fail(const Lexer *lexer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *cause = job_vformat(lexer->job, format, arguments);
    va_end(arguments);
    job_fail(lexer->job, STATUS_INVALID, "the simulator cannot read line %d of the PTX: %s", lexer->taken_line, cause);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$';
}

static char peek(const Lexer *lexer, int ahead) {
    return lexer->end - lexer->at > ahead ? lexer->at[ahead] : (char)0;
}

static void skip_to_line_end(Lexer *lexer) {
    const char *newline = memchr(lexer->at, '\n', (size_t)(lexer->end - lexer->at));
    lexer->at = newline ? newline : lexer->end;
}

static void skip_blanks(Lexer *lexer) {
    for (bool in_comment = false; lexer->at < lexer->end;) {
        char c = *lexer->at;
        if (in_comment ? c == '*' && peek(lexer, 1) == '/' : c == '/' && peek(lexer, 1) == '*') {
            in_comment = !in_comment;
            lexer->at += 2;
        } else if (in_comment || c == ' ' || (c >= '\t' && c <= '\r')) {
            lexer->line += c == '\n';
            lexer->at++;
        } else if (c == '/' && peek(lexer, 1) == '/') {
            skip_to_line_end(lexer);
        } else {
            return;
        }
    }
}

static void scan_word(Lexer *lexer, bool takes_colons) {
    for (;; lexer->at += 2) {
        while (is_name_character(peek(lexer, 0)))
            lexer->at++;
        if (!takes_colons || peek(lexer, 0) != ':' || peek(lexer, 1) != ':')
            return;
    }
}

static void scan_number(Lexer *lexer) {
    bool is_decimal = !strchr("xfd", peek(lexer, 1) | 32);
    for (char c = peek(lexer, 0);; lexer->at++, c = peek(lexer, 0))
        if (!is_name_character(c) && c != '.' && !(is_decimal && (c == '+' || c == '-') && (lexer->at[-1] | 32) == 'e'))
            return;
}

static void scan_string(Lexer *lexer) {
    while (peek(lexer, 0) != '"') {
        if (!peek(lexer, 0) || peek(lexer, 0) == '\n')
            ptx_fail(lexer, "a string has no end");
        lexer->at += peek(lexer, 0) == '\\' && peek(lexer, 1) ? 2 : 1;
    }
}

static Token scan(Lexer *lexer) {
    skip_blanks(lexer);
    Token token = {TOKEN_END, lexer->at, 0, lexer->line};
    if (lexer->at == lexer->end)
        return token;
    char first = *lexer->at;
    if (is_digit(first)) {
        token.kind = TOKEN_NUMBER;
        scan_number(lexer);
    } else if (first == '.' || first == '"') {
        token.kind = first == '.' ? TOKEN_DOTTED : TOKEN_STRING;
        token.text = ++lexer->at;
        first == '.' ? scan_word(lexer, true) : scan_string(lexer);
    } else if (is_name_character(first) || first == '%') {
        token.kind = TOKEN_NAME;
        lexer->at++;
        scan_word(lexer, false);
    } else {
        token.kind = TOKEN_MARK;
        lexer->at++;
    }
    token.length = (int)(lexer->at - token.text);
    lexer->at += token.kind == TOKEN_STRING;
    return token;
}

Lexer ptx_start_lexer(Job *job, const char *text, size_t length) {
    Lexer lexer = {.job = job, .at = text, .end = text + length, .line = 1, .taken_line = 1};
    if (length > INT_MAX / 2)
        ptx_fail(&lexer, "the text is longer than the limit of 1 GiB");
    lexer.token = scan(&lexer);
    return lexer;
}

Token ptx_next(Lexer *lexer) {
    Token taken = lexer->token;
    lexer->taken_line = taken.line;
    if (taken.kind == TOKEN_END)
        ptx_fail(lexer, "the text ends too soon");
    lexer->token = scan(lexer);
    return taken;
}

bool ptx_accept(Lexer *lexer, char mark) {
    bool found = at_mark(lexer, mark);
    if (found)
        ptx_next(lexer);
    return found;
}

bool ptx_accept_dotted(Lexer *lexer, const char *word) {
    bool found = lexer->token.kind == TOKEN_DOTTED && token_is(lexer->token, word);
    if (found)
        ptx_next(lexer);
    return found;
}

void ptx_expect(Lexer *lexer, char mark) {
    Token token = ptx_next(lexer);
    if (token.kind != TOKEN_MARK || token.text[0] != mark)
        ptx_fail(lexer, "expected '%c', not '%.*s'", mark, TOKEN_TEXT(token));
}

Token ptx_expect_kind(Lexer *lexer, TokenKind kind) {
    static const char *const NAMES[] = {"the end", "a name", "a directive", "a number", "a string", "punctuation"};
    Token token = ptx_next(lexer);
    if (token.kind != kind)
        ptx_fail(lexer, "expected %s, not '%.*s'", NAMES[kind], TOKEN_TEXT(token));
    return token;
}

void ptx_skip_line(Lexer *lexer) {
    if (lexer->token.line != lexer->taken_line)
        return;
    skip_to_line_end(lexer);
    lexer->token = scan(lexer);
}

void ptx_skip_block(Lexer *lexer) {
    ptx_expect(lexer, '{');
    for (int depth = 1; depth; ptx_next(lexer))
        depth += at_mark(lexer, '{') - at_mark(lexer, '}');
}

static uint64_t read_digits(const Lexer *lexer, Token token, int start, unsigned base) {
    int end = token.length - (token.text[token.length - 1] == 'U');
    uint64_t value = 0;
    bool is_valid = start < end;
    for (int i = start; i < end && is_valid; i++) {
        unsigned digit = is_digit(token.text[i]) ? (unsigned)(token.text[i] - '0') : ((token.text[i] | 32u) - 'a') + 10;
        is_valid = digit < base && !__builtin_mul_overflow(value, base, &value) &&
                   !__builtin_add_overflow(value, digit, &value);
    }
    if (!is_valid)
        ptx_fail(lexer, "'%.*s' is not a number", TOKEN_TEXT(token));
    return value;
}

// The point is folded into the exponent, since strtod would take it from the host's locale.
static Number read_decimal_float(const Lexer *lexer, Token token) {
    char digits[MAX_DIGITS + 32];
    int count = 0, exponent = 0, at = 0;
    for (bool in_fraction = false; at < token.length && (token.text[at] | 32) != 'e'; at++) {
        if (token.text[at] == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!is_digit(token.text[at]) || count == MAX_DIGITS)
            ptx_fail(lexer, "'%.*s' is not a number", TOKEN_TEXT(token));
        digits[count++] = token.text[at];
        exponent -= in_fraction;
    }
    if (at < token.length) {
        bool has_sign = at + 1 < token.length && !is_digit(token.text[at + 1]);
        uint64_t written = read_digits(lexer, token, at + 1 + has_sign, 10);
        exponent += (written > 9999 ? 9999 : (int)written) * (token.text[at + 1] == '-' ? -1 : 1);
    }
    snprintf(digits + count, sizeof digits - (size_t)count, "e%d", exponent);
    return (Number){NUMBER_FP64, float_encode(FLOAT_FP64, strtod(digits, NULL), ROUND_NEAREST_EVEN)};
}

static Number read_literal(Lexer *lexer) {
    Token token = ptx_expect_kind(lexer, TOKEN_NUMBER);
    switch (token.length > 1 && token.text[0] == '0' ? token.text[1] | 32 : 0) {
    case 'x': return (Number){NUMBER_INTEGER, read_digits(lexer, token, 2, 16)};
    case 'b': return (Number){NUMBER_INTEGER, read_digits(lexer, token, 2, 2)};
    case 'f': return (Number){NUMBER_FP32, read_digits(lexer, token, 2, 16)};
    case 'd': return (Number){NUMBER_FP64, read_digits(lexer, token, 2, 16)};
    default: break;
    }
    for (int i = 0; i < token.length; i++)
        if (token.text[i] == '.' || (token.text[i] | 32) == 'e')
            return read_decimal_float(lexer, token);
    return (Number){NUMBER_INTEGER, read_digits(lexer, token, 0, token.text[0] == '0' ? 8 : 10)};
}

static Number read_expression(Lexer *lexer, int weakest, int depth);

// unary = literal | '(' expression ')' | ('+' | '-' | '~') unary
static Number read_unary(Lexer *lexer, int depth) {
    if (depth > MAX_NESTING)
        ptx_fail(lexer, "an expression is nested more than %d deep", MAX_NESTING);
    if (ptx_accept(lexer, '(')) {
        Number inner = read_expression(lexer, 1, depth + 1);
        ptx_expect(lexer, ')');
        return inner;
    }
    if (!at_mark(lexer, '+') && !at_mark(lexer, '-') && !at_mark(lexer, '~'))
        return read_literal(lexer);
    char mark = ptx_next(lexer).text[0];
    Number number = read_unary(lexer, depth + 1);
    if (mark == '~')
        number.bits = ~number.bits;
    else if (mark == '-' && number.kind == NUMBER_INTEGER)
        number.bits = -number.bits;
    else if (mark == '-')
        number.bits ^= UINT64_C(1) << (number.kind == NUMBER_FP32 ? 31 : 63);
    return number;
}

static int precedence(const Lexer *lexer) {
    static const char *const LEVELS[] = {"|", "^", "&", "<>", "+-", "*"};
    for (int i = 0; lexer->token.kind == TOKEN_MARK && lexer->token.text[0] && i < COUNT_OF(LEVELS); i++)
        if (strchr(LEVELS[i], lexer->token.text[0]))
            return i + 1;
    return 0;
}

static uint64_t apply(char mark, uint64_t a, uint64_t b) {
    switch (mark) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return (uint64_t)((int64_t)a >> (b & 63));
    case '+': return a + b;
    case '-': return a - b;
    default: return a * b;
    }
}

// expression = unary (operator unary)*
static Number read_expression(Lexer *lexer, int weakest, int depth) {
    Number left = read_unary(lexer, depth);
    for (int level = precedence(lexer); level >= weakest; level = precedence(lexer)) {
        char mark = ptx_next(lexer).text[0];
        if (mark == '<' || mark == '>')
            ptx_expect(lexer, mark);
        Number right = read_expression(lexer, level + 1, depth + 1);
        if (left.kind != NUMBER_INTEGER || right.kind != NUMBER_INTEGER)
            ptx_fail(lexer, "arithmetic on floating-point constants is not supported");
        left.bits = apply(mark, left.bits, right.bits);
    }
    return left;
}

Number ptx_constant(Lexer *lexer) {
    return read_expression(lexer, 1, 0);
}

int ptx_count(Lexer *lexer, int most) {
    Number number = read_literal(lexer);
    if (number.kind != NUMBER_INTEGER || number.bits > (uint64_t)most)
        ptx_fail(lexer, "expected an integer from 0 to %d", most);
    return (int)number.bits;
}

const char *ptx_string(Lexer *lexer) {
    Token token = ptx_expect_kind(lexer, TOKEN_STRING);
    char *text = NEW_ARRAY(lexer->job, char, token.length + 1), *out = text;
    for (const char *at = token.text, *end = at + token.length; at < end;) {
        at += *at == '\\';
        bool is_octal = at > token.text && at[-1] == '\\' && end - at >= 3 && is_digit(at[0]) && is_digit(at[2]);
        *out++ = is_octal ? (char)((at[0] & 3) << 6 | (at[1] & 7) << 3 | (at[2] & 7)) : *at;
        at += is_octal ? 3 : 1;
    }
    return text;
}
