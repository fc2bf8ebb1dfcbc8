// What the parser's files share.
#ifndef TILEC_COMPILER_SYNTAX_PARSER_H
#define TILEC_COMPILER_SYNTAX_PARSER_H

#include <string.h>

#include "compiler/syntax/lexer.h"

typedef struct Parser {
    Job *job;
    Lexer lexer;
    int operators, blocks; // how deeply each is nested; the lexer counts brackets
    Suite *suite;          // of the function being parsed, or null
} Parser;

// Whether the current token is this keyword or symbol.
static inline bool at_token(const Parser *parser, const char *spelling) {
    const Token *token = &parser->lexer.token;
    return *token->start == *spelling && (size_t)token->length == strlen(spelling) &&
           memcmp(token->start, spelling, (size_t)token->length) == 0;
}

static inline void advance(Parser *parser) {
    lexer_advance(&parser->lexer);
}

static inline bool take(Parser *parser, const char *spelling) {
    if (!at_token(parser, spelling))
        return false;
    advance(parser);
    return true;
}

_Noreturn void parser_fail_expecting(const Parser *parser, const char *wanted);
void parser_expect(Parser *parser, const char *spelling);
const char *parse_identifier(Parser *parser);

// A node at the current token.
Node *parser_node(Parser *parser, NodeKind kind);
Node *parser_unsupported(Parser *parser, const char *reason);
void parser_add(Parser *parser, Node *node, Node *item);

Node *parse_name(Parser *parser);
Node *parse_number(Parser *parser);
Node *parse_strings(Parser *parser);
Node *parse_expression(Parser *parser);
Node *parse_named_expression(Parser *parser);
Node *parse_expression_list(Parser *parser);
Node *parse_targets(Parser *parser);
void parser_check_target(const Parser *parser, const Node *target);

// Both start inside the list, and take its closing token.
void parse_arguments(Parser *parser, Node *call);
void parse_parameters(Parser *parser, Node *function, const char *closer);

#endif
