#include "compiler/syntax/lexer.h"
#include "support/utf8.h"

#include <string.h>

static const char *const OPERATORS[] = {
    "",  "+",  "-",  "*", "@",  "/", "//", "%",  "**",     "<<", ">>",     "&",   "|",  "^",
    "~", "==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in", "and", "or", "not",
};

static const char KEYWORDS[][9] = {
    "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
    "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
    "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
    "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield",
};

const char *operator_spelling(Operator op) {
    return OPERATORS[op];
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_byte(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || (c & 0x80);
}

Lexer lexer_at(Job *job, const SourceFile *file, const char *start, int line, int column) {
    return (Lexer){.job = job,
                   .file = file,
                   .at = start,
                   .at_line_start = column == 1,
                   .counted = start,
                   .line = line,
                   .column = column};
}

void lexer_count_to(Lexer *lexer, const char *at) {
    const char *from = lexer->counted;
    for (const char *end; at - from > 16 && (end = memchr(from, '\n', (size_t)(at - from))); from = end + 1) {
        lexer->line++;
        lexer->column = 1;
    }
    for (; from < at; from++) {
        lexer->line += *from == '\n';
        lexer->column = *from == '\n' ? 1 : lexer->column + ((*from & 0xC0) != 0x80);
    }
    lexer->counted = at;
}

void lexer_fail(const Lexer *lexer, const Token *token, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = job_vformat(lexer->job, format, arguments);
    va_end(arguments);
    Place place = {.file = lexer->file, .line = token->line, .column = token->column};
    fail_at(lexer->job, &place, "%s", message);
}

static _Noreturn void fail_at_byte(const Lexer *lexer, const char *at, const char *message) {
    Lexer counter = *lexer;
    lexer_count_to(&counter, at);
    lexer_fail(lexer, &(Token){.line = counter.line, .column = counter.column}, "%s", message);
}

bool read_quoting(const char *at, Quoting *quoting) {
    *quoting = (Quoting){0};
    for (int letters = 0; *at != '"' && *at != '\''; at++, letters++) {
        char letter = (char)(*at | 0x20);
        if (letters == 2 || (letter != 'r' && letter != 'f' && letter != 'b' && letter != 'u'))
            return false;
        quoting->is_raw |= letter == 'r';
        quoting->is_format |= letter == 'f';
        quoting->is_bytes |= letter == 'b';
    }
    quoting->quote = *at;
    quoting->quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    quoting->content = at + quoting->quotes;
    return true;
}

// The start of the string, prefix included, whose opening quote is at `quote`.
static const char *string_start(const Lexer *lexer, const char *quote) {
    const char *start = quote;
    while (start > lexer->file->text && quote - start < 3 && is_name_byte(start[-1]))
        start--;
    Quoting quoting;
    return read_quoting(start, &quoting) ? start : quote;
}

static const char *skip_string(const Lexer *lexer, const char *start, int depth);

// Passes over a replacement field from just after its brace. It may hold strings in any quotes.
static const char *skip_field(const Lexer *lexer, const char *at, int depth) {
    const char *start = at - 1;
    if (depth > MAX_NESTING)
        fail_at_byte(lexer, start, "f-strings are nested deeper than the limit of 200");
    bool in_format = false;
    for (int brackets = 0; *at;) {
        if (*at == '}' && !brackets)
            return at + 1;
        if (in_format) {
            at = *at == '{' ? skip_field(lexer, at + 1, depth + 1) : at + 1;
        } else if (*at == '"' || *at == '\'') {
            at = skip_string(lexer, string_start(lexer, at), depth + 1);
        } else if (*at == '#') {
            at = strchrnul(at, '\n');
        } else {
            brackets += (*at == '(' || *at == '[' || *at == '{') - (*at == ')' || *at == ']' || *at == '}');
            in_format = *at++ == ':' && !brackets;
        }
    }
    fail_at_byte(lexer, start, "this `{` in an f-string is never closed");
}

static const char *skip_string(const Lexer *lexer, const char *start, int depth) {
    Quoting quoting;
    read_quoting(start, &quoting);
    const char stops[] = {quoting.quote, '\\', quoting.quotes == 1 ? '\n' : '\\', quoting.is_format ? '{' : 0, 0};
    for (const char *at = quoting.content;;) {
        at += strcspn(at, stops);
        if (!*at || *at == '\n')
            fail_at_byte(lexer, start, "this string is never closed");
        if (*at == '\\')
            at += at[1] && !(quoting.is_format && at[1] == '{') ? 2 : 1;
        else if (*at == '{')
            at = at[1] == '{' ? at + 2 : skip_field(lexer, at + 1, depth);
        else if (quoting.quotes == 1 || (at[1] == *at && at[2] == *at))
            return at + quoting.quotes;
        else
            at++;
    }
}

// Gives the newline or zero byte that ends a logical line, and its last character outside comments.
static const char *skim_line(const Lexer *lexer, const char *at, char *last) {
    const char *opening = NULL;
    for (int brackets = 0;;) {
        const char *from = at;
        at += strcspn(at, "\n#'\"()[]{}\\");
        for (const char *back = at; last && back > from; back--)
            if (back[-1] != ' ' && back[-1] != '\t') {
                *last = back[-1];
                break;
            }
        if (!*at && brackets)
            fail_at_byte(lexer, opening, job_format(lexer->job, "this `%c` is never closed", *opening));
        if (!*at || (*at == '\n' && !brackets))
            return at;
        if (last && *at != '#')
            *last = *at;
        switch (*at) {
        case '#': at = strchrnul(at, '\n'); break;
        case '"':
        case '\'': at = skip_string(lexer, string_start(lexer, at), 0); break;
        case '\\': at += at[1] == '\n' ? 2 : 1; break;
        case '\n': at++; break;
        case '(':
        case '[':
        case '{':
            opening = brackets++ ? opening : at;
            at++;
            break;
        default: brackets -= brackets > 0; at++;
        }
    }
}

// Passes over blank lines and comments to the first token of a line, and measures its indentation.
static const char *skip_to_code(const char *at, int *indent) {
    for (*indent = 0;; at++) {
        if (*at == '#')
            at = strchrnul(at, '\n');
        if (*at == ' ')
            ++*indent;
        else if (*at == '\t')
            *indent = (*indent | 7) + 1;
        else if (*at == '\n' || *at == '\f')
            *indent = 0;
        else
            break;
    }
    *indent = *at ? *indent : -1;
    return at;
}

Suite lexer_skim_suite(Lexer *lexer, int indent) {
    lexer_count_to(lexer, lexer->at);
    Suite suite = {
        .file = lexer->file, .start = lexer->at, .line = lexer->line, .column = lexer->column, .indent = indent};
    int next_indent = 0;
    const char *at = lexer->at;
    do {
        suite.end = skim_line(lexer, at, NULL);
        at = skip_to_code(suite.end, &next_indent);
    } while (next_indent > indent);
    lexer->at = suite.end;
    lexer->at_line_start = true;
    lexer_advance(lexer);
    return suite;
}

bool lexer_line_opens_block(const Lexer *lexer) {
    char last = 0;
    skim_line(lexer, lexer->at, &last);
    return last == ':';
}

static const char *skip_space(const Lexer *lexer, const char *at) {
    for (;; at++) {
        if (*at == '#')
            at = strchrnul(at, '\n');
        if (*at == '\\' && at[1] != '\n')
            fail_at_byte(lexer, at, "a backslash outside a string must be the last character of its line");
        if (*at == '\\')
            at++;
        else if (*at != ' ' && *at != '\t' && *at != '\f' && (*at != '\n' || !lexer->brackets))
            return at;
    }
}

// Spaces, quotes, dashes and signs that word processors and web pages put in the place of ASCII ones.
static bool is_symbol(uint32_t code) {
    bool is_latin_letter = code == 0xAA || code == 0xB5 || code == 0xB7 || code == 0xBA;
    return (code < 0xC0 && !is_latin_letter) || code == 0xD7 || code == 0xF7 || (code >= 0x2000 && code < 0x2070) ||
           (code >= 0x2190 && code < 0x2C00) || (code >= 0x3000 && code < 0x3005) || code == 0xFEFF ||
           (code >= 0xFF01 && code < 0xFF10) || (code >= 0xFF1A && code < 0xFF21) ||
           (code >= 0x1F000 && code < 0x20000);
}

static void refuse_symbols(const Lexer *lexer, const char *at, size_t length) {
    Characters name = utf8_decode(lexer->job, at, length);
    for (size_t i = 0; i < name.count; i++) {
        uint32_t code = name.codes[i];
        int bytes = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        if (bytes > 1 && is_symbol(code))
            fail_at_byte(lexer, at, job_format(lexer->job, "invalid character `%.*s` (U+%04X)", bytes, at, code));
        at += bytes;
    }
}

static const char *skip_name(const Lexer *lexer, const char *start) {
    const char *end = start;
    while (is_name_byte(*end))
        end++;
    if (!is_ascii_text(start, (size_t)(end - start)))
        refuse_symbols(lexer, start, (size_t)(end - start));
    return end;
}

static bool is_keyword(const char *start, size_t length) {
    for (int i = 0; length < sizeof *KEYWORDS && i < COUNT_OF(KEYWORDS); i++)
        if (KEYWORDS[i][0] == *start && !KEYWORDS[i][length] && memcmp(KEYWORDS[i], start, length) == 0)
            return true;
    return false;
}

// A keyword may follow a number directly, as in `1if x else 2`; any other letters are the parser's to refuse.
static const char *skip_number(const Lexer *lexer, const char *at) {
    if (at[0] == '0' && at[1] && strchr("xXoObB", at[1]))
        return skip_name(lexer, at);
    at += strspn(at, "0123456789_");
    if (*at == '.')
        at += 1 + strspn(at + 1, "0123456789_");
    if ((*at | 0x20) == 'e' && (at[1] == '+' || at[1] == '-') && is_digit(at[2]))
        at += 2;
    const char *end = skip_name(lexer, at);
    return is_keyword(at, (size_t)(end - at)) ? at : end;
}

static void track_bracket(Lexer *lexer, char bracket) {
    if (bracket == ')' || bracket == ']' || bracket == '}') {
        lexer->brackets -= lexer->brackets > 0;
    } else if (bracket == '(' || bracket == '[' || bracket == '{') {
        if (!lexer->brackets)
            lexer->outermost_bracket = lexer->token;
        if (++lexer->brackets > MAX_NESTING)
            lexer_fail(lexer, &lexer->token, "brackets are nested deeper than the limit of %d", MAX_NESTING);
    }
}

static const char *read_symbol(Lexer *lexer, const char *at) {
    Token *token = &lexer->token;
    token->kind = TOKEN_PUNCTUATION;
    if (strncmp(at, "...", 3) == 0)
        return at + 3;
    if ((at[0] == '-' && at[1] == '>') || (at[0] == ':' && at[1] == '='))
        return at + 2;
    if (strchr("()[]{},:.;", *at) || ((*at == '=' || *at == '!') && at[1] != '=')) {
        track_bracket(lexer, *at);
        return at + 1;
    }
    for (Operator op = OPERATOR_ADD; op <= OPERATOR_GE; op++)
        if (OPERATORS[op][0] == at[0] && (OPERATORS[op][1] ? OPERATORS[op][1] == at[1] : !token->op))
            token->op = op;
    if (!token->op)
        lexer_fail(lexer, token, *at > ' ' && *at < 0x7F ? "invalid character `%c`" : "invalid character U+%04X", *at);
    at += strlen(OPERATORS[token->op]);
    token->kind = *at == '=' && token->op <= OPERATOR_BIT_XOR ? TOKEN_AUGMENT : TOKEN_OPERATOR;
    return at + (token->kind == TOKEN_AUGMENT);
}

static const char *read_token(Lexer *lexer, const char *at) {
    Token *token = &lexer->token;
    Quoting quoting;
    if (!*at && lexer->brackets)
        lexer_fail(lexer, &lexer->outermost_bracket, "this `%c` is never closed", *lexer->outermost_bracket.start);
    if (!*at || *at == '\n') {
        token->kind = lexer->indent < 0 ? TOKEN_END : TOKEN_NEWLINE;
        lexer->at_line_start = true;
        return at;
    }
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        token->kind = TOKEN_NUMBER;
        return skip_number(lexer, at);
    }
    if (read_quoting(at, &quoting)) {
        token->kind = TOKEN_STRING;
        return skip_string(lexer, at, 0);
    }
    if (!is_name_byte(*at))
        return read_symbol(lexer, at);
    const char *end = skip_name(lexer, at);
    token->kind = is_keyword(at, (size_t)(end - at)) ? TOKEN_KEYWORD : TOKEN_NAME;
    return end;
}

void lexer_advance(Lexer *lexer) {
    const char *at = lexer->previous_end = lexer->at;
    if (lexer->at_line_start)
        at = skip_to_code(at, &lexer->indent);
    lexer->at_line_start = false;
    at = skip_space(lexer, at);
    lexer_count_to(lexer, at);
    lexer->token = (Token){.start = at, .line = lexer->line, .column = lexer->column, .indent = lexer->indent};
    lexer->at = read_token(lexer, at);
    lexer->token.length = (int)(lexer->at - at);
}
