// Python's tokens, one at a time. In place of indent and dedent tokens, each token carries its line's indentation.
#ifndef TILEC_COMPILER_SYNTAX_LEXER_H
#define TILEC_COMPILER_SYNTAX_LEXER_H

#include "compiler/syntax/syntax.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_NAME,
    TOKEN_KEYWORD,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_OPERATOR, // has `op`
    TOKEN_AUGMENT,  // `op` and `=`
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Operator op;
    const char *start;
    int length, line, column;
    int indent; // -1 at the end of the file
} Token;

typedef struct Lexer {
    Job *job;
    const SourceFile *file;
    Token token;              // the current one
    const char *at;           // just after it
    const char *previous_end; // just after the one before
    bool at_line_start;
    int indent, brackets;
    Token outermost_bracket;
    // Lines and columns are counted forward from here on demand.
    const char *counted;
    int line, column;
} Lexer;

// The lexer has no current token until the first lexer_advance.
Lexer lexer_at(Job *job, const SourceFile *file, const char *start, int line, int column);
void lexer_advance(Lexer *lexer);

// With a colon as the current token, passes over the body that belongs to a header at `indent`.
Suite lexer_skim_suite(Lexer *lexer, int indent);

// Whether the current logical line ends in a colon.
bool lexer_line_opens_block(const Lexer *lexer);

// Brings `line` and `column` to `at`, which must not lie before an earlier position.
void lexer_count_to(Lexer *lexer, const char *at);

_Noreturn void lexer_fail(const Lexer *lexer, const Token *token, const char *format, ...) PRINTF_LIKE(3, 4);

// What a string's prefix and opening quotes say.
typedef struct Quoting {
    bool is_raw, is_format, is_bytes;
    char quote;
    int quotes;
    const char *content;
} Quoting;

// False if no string starts at `at`.
bool read_quoting(const char *at, Quoting *quoting);

#endif
