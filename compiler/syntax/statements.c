// Parses statements. Each function stands under its grammar rule.
#include "compiler/syntax/parser.h"

static void parse_statement(Parser *parser, Node *block);

static const Token *current(const Parser *parser) {
    return &parser->lexer.token;
}

static bool at_statement_end(const Parser *parser) {
    return current(parser)->kind <= TOKEN_NEWLINE || at_token(parser, ";");
}

// dotted: NAME ('.' NAME)*
static const char *parse_dotted_name(Parser *parser) {
    const char *first = parse_identifier(parser);
    if (!at_token(parser, "."))
        return first;
    Text name = {.job = parser->job};
    text_add(&name, first);
    while (take(parser, ".")) {
        text_add(&name, ".");
        text_add(&name, parse_identifier(parser));
    }
    return text_string(&name);
}

// aliases: dotted ['as' NAME] (',' dotted ['as' NAME])* [',']
static void parse_aliases(Parser *parser, Node *import) {
    do {
        Node *alias = parser_node(parser, NODE_ALIAS);
        alias->name = parse_dotted_name(parser);
        alias->target = take(parser, "as") ? parse_name(parser) : NULL;
        parser_add(parser, import, alias);
    } while (take(parser, ",") && !at_token(parser, ")"));
}

// from: 'from' '.'* [dotted] 'import' ('*' | aliases | '(' aliases ')')
static void parse_import_from(Parser *parser, Node *node) {
    for (; at_token(parser, ".") || at_token(parser, "..."); advance(parser))
        node->integer += current(parser)->length;
    node->name = node->integer && at_token(parser, "import") ? "" : parse_dotted_name(parser);
    parser_expect(parser, "import");
    if (take(parser, "*"))
        return;
    bool is_bracketed = take(parser, "(");
    parse_aliases(parser, node);
    if (is_bracketed)
        parser_expect(parser, ")");
}

// assignment: expressions (':' expression ['=' expressions] | AUGMENT expressions | ('=' expressions)*)
static void parse_assignment(Parser *parser, Node *node) {
    Node *first = parse_expression_list(parser);
    if (current(parser)->kind == TOKEN_AUGMENT) {
        parser_check_target(parser, first);
        *node = *parser_node(parser, NODE_AUGMENT);
        node->op = current(parser)->op;
        node->target = first;
        advance(parser);
        node->value = parse_expression_list(parser);
        return;
    }
    node->value = first;
    node->annotation = take(parser, ":") ? parse_expression(parser) : NULL;
    while (at_token(parser, "=") || (node->annotation && !node->items.count)) {
        parser_check_target(parser, node->value);
        parser_add(parser, node, node->value);
        node->value = take(parser, "=") ? parse_expression_list(parser) : NULL;
    }
    node->kind = node->items.count ? NODE_ASSIGN : NODE_EXPRESSION;
    bool is_type_alias = first->kind == NODE_NAME && !strcmp(first->name, "type") && !node->items.count &&
                         current(parser)->kind == TOKEN_NAME;
    if (is_type_alias) {
        *node = *parser_unsupported(parser, "`type` statements are not supported");
        parser_add(parser, node, parse_name(parser));
        while (!at_statement_end(parser))
            advance(parser);
    }
}

// declaration: ('global' | 'nonlocal') NAME (',' NAME)*
static void parse_declaration(Parser *parser, bool is_global) {
    do {
        Node *name = parse_name(parser);
        if (parser->suite)
            PUSH(parser->job, *(is_global ? &parser->suite->globals : &parser->suite->nonlocals), name);
    } while (take(parser, ","));
}

static Node *parse_simple_statement(Parser *parser) {
    static const struct {
        const char *keyword;
        NodeKind kind;
    } KINDS[] = {
        {"return", NODE_RETURN}, {"import", NODE_IMPORT},     {"from", NODE_IMPORT_FROM}, {"pass", NODE_PASS},
        {"break", NODE_BREAK},   {"continue", NODE_CONTINUE}, {"raise", NODE_RAISE},      {"assert", NODE_ASSERT},
        {"del", NODE_DELETE},    {"global", NODE_DECLARE},    {"nonlocal", NODE_DECLARE},
    };
    Node *node = parser_node(parser, NODE_EXPRESSION);
    bool is_global = at_token(parser, "global");
    for (int i = 0; i < COUNT_OF(KINDS) && current(parser)->kind == TOKEN_KEYWORD; i++)
        if (take(parser, KINDS[i].keyword)) {
            node->kind = KINDS[i].kind;
            break;
        }
    switch (node->kind) {
    case NODE_EXPRESSION: parse_assignment(parser, node); break;
    case NODE_IMPORT: parse_aliases(parser, node); break;
    case NODE_IMPORT_FROM: parse_import_from(parser, node); break;
    case NODE_RETURN: node->value = at_statement_end(parser) ? NULL : parse_expression_list(parser); break;
    case NODE_RAISE:
        node->value = at_statement_end(parser) ? NULL : parse_expression(parser);
        if (take(parser, "from"))
            parse_expression(parser);
        break;
    case NODE_ASSERT:
        node->test = parse_expression(parser);
        node->value = take(parser, ",") ? parse_expression(parser) : NULL;
        break;
    case NODE_DELETE: node->target = parse_targets(parser); break;
    case NODE_DECLARE: parse_declaration(parser, is_global); break;
    default: break;
    }
    return node;
}

// line: simple (';' simple)* [';'] NEWLINE
static void parse_line(Parser *parser, Node *block) {
    do
        parser_add(parser, block, parse_simple_statement(parser));
    while (take(parser, ";") && current(parser)->kind != TOKEN_NEWLINE);
    if (current(parser)->kind != TOKEN_NEWLINE)
        parser_fail_expecting(parser, "the end of the line");
    advance(parser);
}

static void parse_lines(Parser *parser, Node *block, int outer_indent, void (*parse)(Parser *, Node *)) {
    int indent = current(parser)->indent;
    while (current(parser)->indent > outer_indent) {
        if (current(parser)->indent != indent)
            lexer_fail(&parser->lexer, current(parser),
                       "invalid syntax: this line's indentation matches no block around it");
        parse(parser, block);
    }
}

// suite: line | NEWLINE INDENT statement+ DEDENT
static Node *parse_suite(Parser *parser, int outer_indent, void (*parse)(Parser *, Node *)) {
    Node *block = parser_node(parser, NODE_BLOCK);
    if (current(parser)->kind != TOKEN_NEWLINE) {
        parse_line(parser, block);
        return block;
    }
    Token line_end = *current(parser);
    advance(parser);
    if (current(parser)->indent <= outer_indent)
        lexer_fail(&parser->lexer, current(parser)->kind == TOKEN_END ? &line_end : current(parser),
                   "invalid syntax: expected an indented block");
    if (++parser->blocks > MAX_NESTING)
        lexer_fail(&parser->lexer, current(parser), "blocks are nested deeper than the limit of %d", MAX_NESTING);
    parse_lines(parser, block, outer_indent, parse);
    parser->blocks--;
    return block;
}

// block: ':' suite
static Node *parse_block(Parser *parser, int indent) {
    parser_expect(parser, ":");
    return parse_suite(parser, indent, parse_statement);
}

static bool take_clause(Parser *parser, int indent, const char *keyword) {
    return current(parser)->indent == indent && take(parser, keyword);
}

static Node *parse_else(Parser *parser, int indent) {
    return take_clause(parser, indent, "else") ? parse_block(parser, indent) : NULL;
}

// if: 'if' named block ('elif' named block)* ['else' block]
static void parse_if(Parser *parser, Node *node, int indent) {
    for (;; node = node->otherwise) {
        node->test = parse_named_expression(parser);
        node->body = parse_block(parser, indent);
        if (current(parser)->indent != indent || !at_token(parser, "elif"))
            break;
        node->otherwise = parser_node(parser, NODE_IF);
        advance(parser);
    }
    node->otherwise = parse_else(parser, indent);
}

// for: 'for' targets 'in' expressions block ['else' block]
static void parse_for(Parser *parser, Node *node, int indent) {
    node->target = parse_targets(parser);
    parser_expect(parser, "in");
    node->value = parse_expression_list(parser);
    node->body = parse_block(parser, indent);
    node->otherwise = parse_else(parser, indent);
}

// while: 'while' named block ['else' block]
static void parse_while(Parser *parser, Node *node, int indent) {
    node->test = parse_named_expression(parser);
    node->body = parse_block(parser, indent);
    node->otherwise = parse_else(parser, indent);
}

// handler: 'except' ['*'] [expressions ['as' NAME]] block
static Node *parse_handler(Parser *parser, int indent) {
    Node *handler = parser_node(parser, NODE_HANDLER);
    take(parser, "*");
    handler->test = at_token(parser, ":") ? NULL : parse_expression_list(parser);
    handler->value = take(parser, "as") ? parse_name(parser) : NULL;
    handler->body = parse_block(parser, indent);
    return handler;
}

// try: 'try' block handler* ['else' block] ['finally' block]
static void parse_try(Parser *parser, Node *node, int indent) {
    node->body = parse_block(parser, indent);
    while (take_clause(parser, indent, "except"))
        parser_add(parser, node, parse_handler(parser, indent));
    node->otherwise = parse_else(parser, indent);
    node->value = take_clause(parser, indent, "finally") ? parse_block(parser, indent) : NULL;
    if (!node->items.count && !node->value)
        parser_fail_expecting(parser, "`except` or `finally`");
}

// Whether a bracket opens here that closes just before the header's colon.
static bool brackets_whole_header(const Parser *parser) {
    if (!at_token(parser, "("))
        return false;
    Parser ahead = *parser;
    while (ahead.lexer.brackets && current(&ahead)->kind > TOKEN_NEWLINE)
        advance(&ahead);
    advance(&ahead);
    return at_token(&ahead, ":");
}

// with: 'with' (managers | '(' managers [','] ')') block, where managers: expression ['as' target] (',' ...)*
static void parse_with(Parser *parser, Node *node, int indent) {
    bool is_bracketed = brackets_whole_header(parser) && take(parser, "(");
    do {
        Node *clause = parser_node(parser, NODE_CLAUSE);
        clause->value = parse_named_expression(parser);
        clause->target = take(parser, "as") ? parse_expression(parser) : NULL;
        parser_add(parser, node, clause);
    } while (take(parser, ",") && !at_token(parser, ")"));
    if (is_bracketed)
        parser_expect(parser, ")");
    node->body = parse_block(parser, indent);
}

// Passes over a pattern, and makes the names that it captures the targets of `capture`.
static void skip_pattern(Parser *parser, Node *capture) {
    bool after_dot = false;
    while (current(parser)->kind > TOKEN_NEWLINE &&
           (parser->lexer.brackets || (!at_token(parser, ":") && !at_token(parser, "if")))) {
        if (current(parser)->kind != TOKEN_NAME || after_dot) {
            after_dot = at_token(parser, ".");
            advance(parser);
            continue;
        }
        Node *name = parse_name(parser);
        if (!at_token(parser, ".") && !at_token(parser, "(") && !at_token(parser, "="))
            parser_add(parser, capture, name);
    }
}

// case: 'case' pattern ['if' named] block
static void parse_case(Parser *parser, Node *cases) {
    int indent = current(parser)->indent;
    parser_expect(parser, "case");
    Node *capture = parser_node(parser, NODE_ASSIGN);
    skip_pattern(parser, capture);
    capture->value = take(parser, "if") ? parse_named_expression(parser) : parser_node(parser, NODE_NONE);
    parser_add(parser, cases, capture);
    parser_add(parser, cases, parse_block(parser, indent));
}

// match: 'match' expressions ':' NEWLINE INDENT case+ DEDENT
static void parse_match(Parser *parser, Node *node, int indent) {
    node->name = "`match` is not supported; use `if` and `elif`";
    node->value = parse_expression_list(parser);
    parser_expect(parser, ":");
    parser_add(parser, node, parse_suite(parser, indent, parse_case));
}

// definition: ('def' NAME [generics] '(' parameters ['->' expression] | 'class' NAME [generics] ['(' arguments]) block
static void parse_definition(Parser *parser, Node *node, int indent) {
    node->name = parse_identifier(parser);
    if (at_token(parser, "[")) {
        while (parser->lexer.brackets)
            advance(parser);
        advance(parser);
    }
    if (node->kind == NODE_DEF) {
        parser_expect(parser, "(");
        parse_parameters(parser, node, ")");
        if (take(parser, "->"))
            parse_expression(parser);
    } else if (take(parser, "(")) {
        parse_arguments(parser, node);
    }
    if (!at_token(parser, ":"))
        parser_fail_expecting(parser, "`:`");
    node->suite = NEW(parser->job, Suite);
    *node->suite = lexer_skim_suite(&parser->lexer, indent);
}

// decorators: ('@' named NEWLINE)*
static Node *parse_decorators(Parser *parser) {
    Node *list = at_token(parser, "@") ? parser_node(parser, NODE_LIST) : NULL;
    while (list && take(parser, "@")) {
        parser_add(parser, list, parse_named_expression(parser));
        if (current(parser)->kind != TOKEN_NEWLINE)
            parser_fail_expecting(parser, "the end of the line");
        advance(parser);
    }
    return list;
}

static void parse_statement(Parser *parser, Node *block) {
    static const struct {
        const char *keyword;
        NodeKind kind;
        void (*parse)(Parser *, Node *, int);
    } COMPOUNDS[] = {
        {"def", NODE_DEF, parse_definition}, {"class", NODE_CLASS, parse_definition},  {"if", NODE_IF, parse_if},
        {"for", NODE_FOR, parse_for},        {"while", NODE_WHILE, parse_while},       {"try", NODE_TRY, parse_try},
        {"with", NODE_WITH, parse_with},     {"match", NODE_UNSUPPORTED, parse_match},
    };
    int indent = current(parser)->indent;
    Node *decorators = parse_decorators(parser);
    bool is_async = take(parser, "async");
    if (decorators && !at_token(parser, "def") && !at_token(parser, "class"))
        parser_fail_expecting(parser, "`def` or `class` after a decorator");
    for (int i = 0; i < COUNT_OF(COMPOUNDS); i++) {
        if (!at_token(parser, COMPOUNDS[i].keyword))
            continue;
        // `match` is also an ordinary name.
        if (current(parser)->kind == TOKEN_NAME && !lexer_line_opens_block(&parser->lexer))
            break;
        Node *node = parser_node(parser, COMPOUNDS[i].kind);
        node->value = decorators;
        advance(parser);
        COMPOUNDS[i].parse(parser, node, indent);
        if (node->kind == NODE_DEF)
            node->suite->is_generator = is_async;
        parser_add(parser, block, node);
        return;
    }
    parse_line(parser, block);
}

static Parser start_parser(Job *job, const SourceFile *file, const char *start, int line, int column) {
    Parser parser = {.job = job, .lexer = lexer_at(job, file, start, line, column)};
    advance(&parser);
    return parser;
}

Node *parse_file(Job *job, const SourceFile *file) {
    Parser parser = start_parser(job, file, file->text, 1, 1);
    Node *block = parser_node(&parser, NODE_BLOCK);
    parse_lines(&parser, block, -1, parse_statement);
    return block;
}

typedef struct Stream {
    Parser parser; // first, so that its address is the stream's
    Parser ahead;  // in `scratch`
    Job scratch;
    Node *line;
    StatementVisitor *visit;
    void *data;
} Stream;

static void parse_line_ahead(Job *scratch, void *data) {
    Stream *stream = data;
    stream->ahead = stream->parser;
    stream->ahead.job = stream->ahead.lexer.job = scratch;
    stream->line = parser_node(&stream->ahead, NODE_BLOCK);
    parse_line(&stream->ahead, stream->line);
}

// A line that fails ahead is parsed again, for its error or because it opens a `match`.
static void parse_and_visit(Parser *parser, Node *block) {
    Stream *stream = (Stream *)parser;
    Token first = *current(parser);
    if (first.kind != TOKEN_KEYWORD && !at_token(parser, "@") &&
        job_run(&stream->scratch, parse_line_ahead, stream) == STATUS_OK && stream->line->items.count == 1) {
        stream->visit(stream->line->items.items[0], &(Bookmark){first.start, first.line, first.column}, stream->data);
        parser->lexer = stream->ahead.lexer;
        parser->lexer.job = parser->job;
    } else {
        block->items.count = 0;
        parse_statement(parser, block);
        for (int i = 0; i < block->items.count; i++)
            stream->visit(block->items.items[i], NULL, stream->data);
    }
    job_release(&stream->scratch);
}

static void release_scratch(void *scratch) {
    job_release(scratch);
}

void parse_each_statement(Job *job, const SourceFile *file, StatementVisitor *visit, void *data) {
    Stream *stream = NEW(job, Stream);
    *stream = (Stream){.parser = start_parser(job, file, file->text, 1, 1), .visit = visit, .data = data};
    job_defer(job, release_scratch, &stream->scratch);
    parse_lines(&stream->parser, parser_node(&stream->parser, NODE_BLOCK), -1, parse_and_visit);
}

Node *parse_statement_at(Job *job, const SourceFile *file, Bookmark bookmark) {
    Parser parser = start_parser(job, file, bookmark.start, bookmark.line, bookmark.column);
    Node *block = parser_node(&parser, NODE_BLOCK);
    parse_statement(&parser, block);
    return block->items.items[0];
}

Node *parse_lone_expression(Job *job, const SourceFile *file) {
    Parser parser = start_parser(job, file, file->text, 1, 1);
    Node *node = parse_expression_list(&parser);
    if (current(&parser)->kind != TOKEN_NEWLINE)
        parser_fail_expecting(&parser, "the end of the value");
    return node;
}

Node *parse_body(Job *job, const Node *definition) {
    Suite *suite = definition->suite;
    if (!suite->block) {
        Parser parser = start_parser(job, suite->file, suite->start, suite->line, suite->column);
        parser.suite = suite;
        suite->block = parse_suite(&parser, suite->indent, parse_statement);
    }
    return suite->block;
}
