// Parses expressions. Each function stands under its grammar rule.
#include "compiler/syntax/parser.h"

void parser_fail_expecting(const Parser *parser, const char *wanted) {
    const Token *token = &parser->lexer.token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE)
        lexer_fail(&parser->lexer, token, "invalid syntax: expected %s before the end of the %s", wanted,
                   token->kind == TOKEN_END ? "file" : "line");
    if (token->kind == TOKEN_STRING || token->length > 60)
        lexer_fail(&parser->lexer, token, "invalid syntax: expected %s here", wanted);
    lexer_fail(&parser->lexer, token, "invalid syntax: expected %s, not `%.*s`", wanted, token->length, token->start);
}

static _Noreturn void parser_fail_at(const Parser *parser, const Node *node, const char *message) {
    lexer_fail(&parser->lexer, &(Token){.line = node->line, .column = node->column}, "invalid syntax: %s", message);
}

void parser_expect(Parser *parser, const char *spelling) {
    if (!take(parser, spelling))
        parser_fail_expecting(parser, job_format(parser->job, "`%s`", spelling));
}

const char *parse_identifier(Parser *parser) {
    const Token *token = &parser->lexer.token;
    if (token->kind != TOKEN_NAME)
        parser_fail_expecting(parser, "a name");
    const char *name = job_copy(parser->job, token->start, (size_t)token->length);
    advance(parser);
    return name;
}

Node *parser_node(Parser *parser, NodeKind kind) {
    Node *node = NEW(parser->job, Node);
    node->kind = kind;
    node->line = parser->lexer.token.line;
    node->column = parser->lexer.token.column;
    return node;
}

Node *parser_unsupported(Parser *parser, const char *reason) {
    Node *node = parser_node(parser, NODE_UNSUPPORTED);
    node->name = reason;
    return node;
}

void parser_add(Parser *parser, Node *node, Node *item) {
    PUSH(parser->job, node->items, item);
}

// A node at the current token, which it takes.
static Node *take_node(Parser *parser, NodeKind kind) {
    Node *node = parser_node(parser, kind);
    node->op = parser->lexer.token.op;
    advance(parser);
    return node;
}

static Node *node_at(Parser *parser, NodeKind kind, const Node *position) {
    Node *node = parser_node(parser, kind);
    node->line = position->line;
    node->column = position->column;
    return node;
}

// Parses an operand that is nested without brackets.
static Node *nested(Parser *parser, Node *(*parse)(Parser *)) {
    if (++parser->operators > MAX_NESTING)
        lexer_fail(&parser->lexer, &parser->lexer.token, "the expression is nested deeper than the limit of %d",
                   MAX_NESTING);
    Node *node = parse(parser);
    parser->operators--;
    return node;
}

Node *parse_name(Parser *parser) {
    Node *node = parser_node(parser, NODE_NAME);
    node->name = parse_identifier(parser);
    return node;
}

static Node *parse_or(Parser *parser);
static Node *parse_bitwise(Parser *parser);

static bool at_clause(const Parser *parser) {
    return at_token(parser, "for") || at_token(parser, "async");
}

// clauses: (['async'] 'for' targets 'in' or ('if' or)*)+
static Node *parse_comprehension(Parser *parser, Node *element, bool is_generator) {
    Node *node = node_at(parser, NODE_COMPREHENSION, element);
    node->value = element;
    node->integer = is_generator;
    while (at_clause(parser)) {
        Node *clause = parser_node(parser, NODE_CLAUSE);
        take(parser, "async");
        parser_expect(parser, "for");
        clause->target = parse_targets(parser);
        parser_expect(parser, "in");
        clause->value = parse_or(parser);
        parser_add(parser, node, clause);
        while (take(parser, "if"))
            parser_add(parser, node, parse_or(parser));
    }
    return node;
}

static Node *parse_starred(Parser *parser, Node *(*parse)(Parser *)) {
    if (!at_token(parser, "*"))
        return parse(parser);
    Node *node = take_node(parser, NODE_STAR);
    node->value = parse(parser);
    return node;
}

static Node *parse_element(Parser *parser) {
    return parse_starred(parser, parse_named_expression);
}

// Whether a list goes on; takes the comma, or the closing token.
static bool continues(Parser *parser, const char *closer) {
    bool has_comma = take(parser, ",");
    if (take(parser, closer))
        return false;
    if (!has_comma)
        parser_fail_expecting(parser, job_format(parser->job, "`,` or `%s`", closer));
    return true;
}

// entry: '**' bitwise | element [':' expression]
static Node *parse_entry(Parser *parser) {
    if (at_token(parser, "**")) {
        Node *spread = take_node(parser, NODE_DOUBLE_STAR);
        spread->value = parse_bitwise(parser);
        return spread;
    }
    Node *key = parse_element(parser);
    if (!take(parser, ":"))
        return key;
    Node *pair = node_at(parser, NODE_PAIR, key);
    pair->left = key;
    pair->right = parse_expression(parser);
    return pair;
}

static bool is_dict_entry(const Node *entry) {
    return entry->kind == NODE_PAIR || entry->kind == NODE_DOUBLE_STAR;
}

// display: opener [item (clauses | (',' item)* [','])] closer
static Node *parse_display(Parser *parser, NodeKind kind, const char *closer) {
    Node *node = take_node(parser, kind);
    if (take(parser, closer))
        return node;
    Node *(*parse)(Parser *) = kind == NODE_DICT ? parse_entry : parse_element;
    Node *first = parse(parser);
    if (kind == NODE_DICT && !is_dict_entry(first))
        node->kind = NODE_SET;
    if (at_clause(parser)) {
        Node *comprehension = parse_comprehension(parser, first, kind == NODE_TUPLE);
        parser_expect(parser, closer);
        if (node->kind != NODE_SET)
            return comprehension;
        Node *spread = node_at(parser, NODE_STAR, first);
        spread->value = comprehension;
        parser_add(parser, node, spread);
        return node;
    }
    if (kind == NODE_TUPLE && take(parser, closer))
        return first;
    parser_add(parser, node, first);
    while (continues(parser, closer)) {
        Node *item = parse(parser);
        if (is_dict_entry(item) != is_dict_entry(first))
            parser_fail_at(parser, item, "either every entry has a key, or none has");
        parser_add(parser, node, item);
    }
    return node;
}

// atom: NAME | NUMBER | STRING+ | 'None' | 'True' | 'False' | '...' | display
static Node *parse_atom(Parser *parser) {
    switch (parser->lexer.token.kind) {
    case TOKEN_NAME: return parse_name(parser);
    case TOKEN_NUMBER: return parse_number(parser);
    case TOKEN_STRING: return parse_strings(parser);
    default: break;
    }
    if (at_token(parser, "("))
        return parse_display(parser, NODE_TUPLE, ")");
    if (at_token(parser, "["))
        return parse_display(parser, NODE_LIST, "]");
    if (at_token(parser, "{"))
        return parse_display(parser, NODE_DICT, "}");
    if (at_token(parser, "None"))
        return take_node(parser, NODE_NONE);
    bool is_true = at_token(parser, "True");
    if (is_true || at_token(parser, "False")) {
        Node *node = take_node(parser, NODE_BOOL);
        node->integer = is_true;
        return node;
    }
    Node *ellipsis = parser_node(parser, NODE_ELLIPSIS);
    if (!take(parser, "..."))
        parser_fail_expecting(parser, "an expression");
    return ellipsis;
}

// argument: '**' expression | NAME '=' expression | element [clauses]
static Node *parse_argument(Parser *parser) {
    if (at_token(parser, "**")) {
        Node *spread = take_node(parser, NODE_DOUBLE_STAR);
        spread->value = parse_expression(parser);
        return spread;
    }
    Node *node = parse_element(parser);
    if (node->kind == NODE_NAME && take(parser, "=")) {
        node->kind = NODE_KEYWORD;
        node->value = parse_expression(parser);
    }
    return at_clause(parser) ? parse_comprehension(parser, node, true) : node;
}

void parse_arguments(Parser *parser, Node *call) {
    if (take(parser, ")"))
        return;
    bool after_keyword = false;
    do {
        Node *argument = parse_argument(parser);
        bool is_keyword = argument->kind == NODE_KEYWORD || argument->kind == NODE_DOUBLE_STAR;
        if (after_keyword && !is_keyword && argument->kind != NODE_STAR)
            parser_fail_at(parser, argument, "a positional argument follows a keyword argument");
        after_keyword |= is_keyword;
        parser_add(parser, call, argument);
    } while (continues(parser, ")"));
}

static Node *parse_slice_bound(Parser *parser) {
    return at_token(parser, ":") || at_token(parser, ",") || at_token(parser, "]") ? NULL : parse_expression(parser);
}

// slice: element | [expression] ':' [expression] [':' [expression]]
static Node *parse_slice(Parser *parser) {
    Node *start = at_token(parser, ":") ? NULL : parse_element(parser);
    if (start && !at_token(parser, ":"))
        return start;
    Node *node = take_node(parser, NODE_SLICE);
    node->left = start;
    node->right = parse_slice_bound(parser);
    node->body = take(parser, ":") ? parse_slice_bound(parser) : NULL;
    return node;
}

// index: slice (',' slice)* [','] ']'
static Node *parse_index(Parser *parser) {
    Node *first = parse_slice(parser);
    if (take(parser, "]"))
        return first;
    Node *tuple = node_at(parser, NODE_TUPLE, first);
    parser_add(parser, tuple, first);
    while (continues(parser, "]"))
        parser_add(parser, tuple, parse_slice(parser));
    return tuple;
}

// primary: atom ('.' NAME | '(' arguments | '[' index)*
static Node *parse_primary(Parser *parser) {
    Node *node = parse_atom(parser);
    // A call is shown where its dotted name starts; a method of a longer expression, at the method.
    for (const Node *start = node;;) {
        Node *outer = NULL;
        if (take(parser, ".")) {
            outer = parser_node(parser, NODE_ATTRIBUTE);
            outer->name = parse_identifier(parser);
            start = node->kind == NODE_NAME || node->kind == NODE_ATTRIBUTE ? start : outer;
        } else if (take(parser, "(")) {
            outer = node_at(parser, NODE_CALL, start);
            parse_arguments(parser, outer);
        } else if (at_token(parser, "[")) {
            outer = take_node(parser, NODE_SUBSCRIPT);
            outer->value = parse_index(parser);
        } else {
            return node;
        }
        outer->subject = node;
        node = outer;
    }
}

// unary: ('+' | '-' | '~' | 'await') unary | primary ['**' unary]
static Node *parse_unary(Parser *parser) {
    if (at_token(parser, "-") || at_token(parser, "+") || at_token(parser, "~")) {
        Node *node = take_node(parser, NODE_UNARY);
        node->value = nested(parser, parse_unary);
        return node;
    }
    if (at_token(parser, "await")) {
        Node *node = parser_unsupported(parser, "`await` is not supported");
        advance(parser);
        nested(parser, parse_unary);
        return node;
    }
    Node *base = parse_primary(parser);
    if (!at_token(parser, "**"))
        return base;
    Node *power = take_node(parser, NODE_BINARY);
    power->left = base;
    power->right = nested(parser, parse_unary);
    return power;
}

static int binding_strength(const Token *token) {
    static const int STRENGTH[OPERATOR_NOT + 1] = {
        [OPERATOR_BIT_OR] = 1, [OPERATOR_BIT_XOR] = 2, [OPERATOR_BIT_AND] = 3,   [OPERATOR_SHL] = 4,
        [OPERATOR_SHR] = 4,    [OPERATOR_ADD] = 5,     [OPERATOR_SUB] = 5,       [OPERATOR_MUL] = 6,
        [OPERATOR_MATMUL] = 6, [OPERATOR_DIV] = 6,     [OPERATOR_FLOOR_DIV] = 6, [OPERATOR_MOD] = 6,
    };
    return token->kind == TOKEN_OPERATOR ? STRENGTH[token->op] : 0;
}

// binary: unary (operator unary)*, for operators that bind more strongly than `weakest`
static Node *parse_binary(Parser *parser, int weakest) {
    Node *left = parse_unary(parser);
    for (int strength; (strength = binding_strength(&parser->lexer.token)) > weakest;) {
        Node *node = take_node(parser, NODE_BINARY);
        node->left = left;
        node->right = parse_binary(parser, strength);
        left = node;
    }
    return left;
}

static Node *parse_bitwise(Parser *parser) {
    return parse_binary(parser, 0);
}

static Node *take_comparison(Parser *parser) {
    if (parser->lexer.token.op >= OPERATOR_EQ)
        return take_node(parser, NODE_UNARY);
    bool is_identity = at_token(parser, "is"), is_negated = at_token(parser, "not");
    if (!is_identity && !is_negated && !at_token(parser, "in"))
        return NULL;
    Node *link = take_node(parser, NODE_UNARY);
    if (is_negated)
        parser_expect(parser, "in");
    if (is_identity)
        link->op = take(parser, "not") ? OPERATOR_IS_NOT : OPERATOR_IS;
    else
        link->op = is_negated ? OPERATOR_NOT_IN : OPERATOR_IN;
    return link;
}

// not: 'not' not | bitwise (comparison bitwise)*
static Node *parse_not(Parser *parser) {
    if (at_token(parser, "not")) {
        Node *node = take_node(parser, NODE_UNARY);
        node->op = OPERATOR_NOT;
        node->value = nested(parser, parse_not);
        return node;
    }
    Node *left = parse_bitwise(parser), *link = take_comparison(parser);
    if (!link)
        return left;
    Node *node = node_at(parser, NODE_COMPARE, link);
    node->left = left;
    for (; link; link = take_comparison(parser)) {
        link->value = parse_bitwise(parser);
        parser_add(parser, node, link);
    }
    return node;
}

static Node *parse_logic(Parser *parser, Operator op, Node *(*parse)(Parser *)) {
    Node *first = parse(parser);
    if (parser->lexer.token.kind != TOKEN_KEYWORD || !at_token(parser, operator_spelling(op)))
        return first;
    Node *node = parser_node(parser, NODE_LOGIC);
    node->op = op;
    parser_add(parser, node, first);
    while (take(parser, operator_spelling(op)))
        parser_add(parser, node, parse(parser));
    return node;
}

// and: not ('and' not)*
static Node *parse_and(Parser *parser) {
    return parse_logic(parser, OPERATOR_AND, parse_not);
}

// or: and ('or' and)*
static Node *parse_or(Parser *parser) {
    return parse_logic(parser, OPERATOR_OR, parse_and);
}

// parameter: ['*' | '**'] NAME [':' expression] ['=' expression] | '*' | '/'
void parse_parameters(Parser *parser, Node *function, const char *closer) {
    if (take(parser, closer))
        return;
    bool is_keyword_only = false;
    do {
        if (take(parser, "/"))
            continue;
        Operator stars = take(parser, "*") ? OPERATOR_MUL : take(parser, "**") ? OPERATOR_POW : OPERATOR_NONE;
        is_keyword_only |= stars == OPERATOR_MUL;
        if (stars == OPERATOR_MUL && at_token(parser, ","))
            continue;
        Node *parameter = parse_name(parser);
        parameter->kind = NODE_PARAMETER;
        parameter->op = stars;
        parameter->integer = is_keyword_only;
        if (function->kind == NODE_DEF && take(parser, ":"))
            parameter->annotation = parse_starred(parser, parse_expression);
        if (take(parser, "=")) {
            const char *start = parser->lexer.token.start;
            parameter->value = nested(parser, parse_expression);
            parameter->text = job_copy(parser->job, start, (size_t)(parser->lexer.previous_end - start));
        }
        parser_add(parser, function, parameter);
    } while (continues(parser, closer));
}

static bool at_list_end(const Parser *parser) {
    const Token *token = &parser->lexer.token;
    return token->kind <= TOKEN_NEWLINE || token->kind == TOKEN_AUGMENT || at_token(parser, "in") ||
           (token->kind == TOKEN_PUNCTUATION && strchr(")]}:;=!", *token->start));
}

// expression: 'lambda' parameters ':' expression | 'yield' ['from'] [expressions] | or ['if' or 'else' expression]
Node *parse_expression(Parser *parser) {
    if (at_token(parser, "lambda")) {
        Node *node = take_node(parser, NODE_LAMBDA);
        node->name = "lambda";
        parse_parameters(parser, node, ":");
        node->body = nested(parser, parse_expression);
        return node;
    }
    if (at_token(parser, "yield")) {
        Node *node = parser_unsupported(parser, "`yield` is not supported");
        if (parser->suite)
            parser->suite->is_generator = true;
        advance(parser);
        if (take(parser, "from") || !at_list_end(parser))
            nested(parser, parse_expression_list);
        return node;
    }
    Node *body = parse_or(parser);
    if (!at_token(parser, "if"))
        return body;
    Node *node = take_node(parser, NODE_CONDITIONAL);
    node->body = body;
    node->test = parse_or(parser);
    parser_expect(parser, "else");
    node->otherwise = nested(parser, parse_expression);
    return node;
}

// named: [NAME ':='] expression
Node *parse_named_expression(Parser *parser) {
    Node *target = parse_expression(parser);
    if (target->kind != NODE_NAME || !at_token(parser, ":="))
        return target;
    Node *node = take_node(parser, NODE_WALRUS);
    node->target = target;
    node->value = parse_expression(parser);
    return node;
}

static Node *parse_bare_tuple(Parser *parser, Node *(*parse)(Parser *)) {
    Node *first = parse_starred(parser, parse);
    if (!at_token(parser, ","))
        return first;
    Node *tuple = node_at(parser, NODE_TUPLE, first);
    parser_add(parser, tuple, first);
    while (take(parser, ",") && !at_list_end(parser))
        parser_add(parser, tuple, parse_starred(parser, parse));
    return tuple;
}

// expressions: ['*'] expression (',' ['*'] expression)* [',']
Node *parse_expression_list(Parser *parser) {
    return parse_bare_tuple(parser, parse_expression);
}

void parser_check_target(const Parser *parser, const Node *target) {
    if (target->kind == NODE_STAR)
        parser_check_target(parser, target->value);
    else if (target->kind == NODE_TUPLE || target->kind == NODE_LIST)
        for (int i = 0; i < target->items.count; i++)
            parser_check_target(parser, target->items.items[i]);
    else if (target->kind != NODE_NAME && target->kind != NODE_ATTRIBUTE && target->kind != NODE_SUBSCRIPT)
        parser_fail_at(parser, target, "this cannot be assigned to");
}

// targets: ['*'] primary (',' ['*'] primary)* [',']
Node *parse_targets(Parser *parser) {
    Node *targets = parse_bare_tuple(parser, parse_primary);
    parser_check_target(parser, targets);
    return targets;
}
