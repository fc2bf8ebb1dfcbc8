// Splits PTX text into tokens.
#ifndef TILEC_RUNTIME_SIM_LEXER_H
#define TILEC_RUNTIME_SIM_LEXER_H

#include <string.h>

#include "support/job.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_DOTTED, // a directive or a modifier; its text leaves out the dot
    TOKEN_NUMBER,
    TOKEN_STRING, // its text leaves out the quotes
    TOKEN_MARK,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *text;
    int length, line;
} Token;

typedef struct Lexer {
    Job *job;
    const char *at, *end;
    int line;
    Token token;    // the next to be taken
    int taken_line; // that of the last one taken, which errors name
} Lexer;

typedef enum NumberKind { NUMBER_INTEGER, NUMBER_FP32, NUMBER_FP64 } NumberKind;

typedef struct Number {
    NumberKind kind;
    uint64_t bits;
} Number;

// For a "%.*s" in a message.
#define TOKEN_TEXT(token) ((token).length < 80 ? (token).length : 80), (token).text

static inline bool token_is(Token token, const char *text) {
    return token.length && token.text[0] == text[0] && strncmp(token.text, text, (size_t)token.length) == 0 &&
           !text[token.length];
}

static inline bool at_mark(const Lexer *lexer, char mark) {
    return lexer->token.kind == TOKEN_MARK && lexer->token.text[0] == mark;
}

Lexer ptx_start_lexer(Job *job, const char *text, size_t length);
_Noreturn void ptx_fail(const Lexer *lexer, const char *format, ...) PRINTF_LIKE(2, 3);

Token ptx_next(Lexer *lexer);
bool ptx_accept(Lexer *lexer, char mark);
bool ptx_accept_dotted(Lexer *lexer, const char *word);
void ptx_expect(Lexer *lexer, char mark);
Token ptx_expect_kind(Lexer *lexer, TokenKind kind);

// Passes over what is left of the line of the last token taken.
void ptx_skip_line(Lexer *lexer);
// Passes over a { } block and all that it holds.
void ptx_skip_block(Lexer *lexer);

// A constant expression.
Number ptx_constant(Lexer *lexer);
// One integer literal, from 0 to `most`.
int ptx_count(Lexer *lexer, int most);
const char *ptx_string(Lexer *lexer);

#endif
