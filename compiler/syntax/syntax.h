// Python source as a tree. The body of a `def` or `class` is only skimmed until it is asked for, so host code costs
// little and its faults stay out of the way.
#ifndef TILEC_COMPILER_SYNTAX_SYNTAX_H
#define TILEC_COMPILER_SYNTAX_SYNTAX_H

#include "support/diagnostic.h"

enum { MAX_SOURCE_BYTES = 16 << 20, MAX_NESTING = 200 };

// Each kind names the fields of Node that it uses. Those in brackets may be null.
typedef enum NodeKind {
    NODE_NAME,          // name
    NODE_INTEGER,       // integer
    NODE_FLOAT,         // real
    NODE_STRING,        // name, integer: is only a stand-in, for bytes or a string with `\N{...}`
    NODE_BOOL,          // integer
    NODE_NONE,          //
    NODE_ELLIPSIS,      //
    NODE_FORMAT,        // an f-string. items: strings and fields, integer: as for a string
    NODE_FIELD,         // value, [body]: its format, integer: its conversion letter or 0
    NODE_TUPLE,         // items
    NODE_LIST,          // items
    NODE_SET,           // items
    NODE_DICT,          // items: pairs and double stars
    NODE_PAIR,          // left, right
    NODE_STAR,          // value
    NODE_DOUBLE_STAR,   // value
    NODE_KEYWORD,       // name, value
    NODE_COMPREHENSION, // value: an element or a pair, items: clauses and conditions, integer: is a generator
    NODE_CLAUSE,        // `for target in value`
    NODE_UNARY,         // op, value
    NODE_BINARY,        // op, left, right
    NODE_LOGIC,         // op, items
    NODE_COMPARE,       // left, items: each a NODE_UNARY with the comparison and its right side
    NODE_CONDITIONAL,   // test, body, otherwise
    NODE_WALRUS,        // target, value
    NODE_LAMBDA,        // items: parameters, body
    NODE_CALL,          // subject, items
    NODE_ATTRIBUTE,     // subject, name
    NODE_SUBSCRIPT,     // subject, value
    NODE_SLICE,         // [left], [right], [body]: the step
    NODE_PARAMETER,     // name, op: none or a star's, [annotation], [value], integer: is keyword-only
    NODE_ALIAS,         // name: as imported, [target]
    NODE_UNSUPPORTED,   // name: why it cannot be evaluated, items: the targets and blocks that it holds

    NODE_BLOCK,       // items
    NODE_EXPRESSION,  // value
    NODE_ASSIGN,      // items: targets, [value], [annotation]
    NODE_AUGMENT,     // target, op, value
    NODE_IF,          // test, body, [otherwise]: a block, or the `if` of an `elif`
    NODE_FOR,         // target, value, body, [otherwise]
    NODE_WHILE,       // test, body, [otherwise]
    NODE_TRY,         // body, items: handlers, [otherwise], [value]: the `finally` block
    NODE_HANDLER,     // `except [test] as [value]`, body
    NODE_WITH,        // items: each a clause, `value as [target]`, body
    NODE_DELETE,      // target
    NODE_DECLARE,     // `global` or `nonlocal`; the suite lists the names
    NODE_DEF,         // name, items: parameters, [value]: a list of decorators, suite
    NODE_CLASS,       // name, items: bases, [value]: a list of decorators, suite
    NODE_RETURN,      // [value]
    NODE_RAISE,       // [value]
    NODE_ASSERT,      // test, [value]
    NODE_IMPORT,      // items: aliases
    NODE_IMPORT_FROM, // name, integer: the leading dots, items: aliases, or none for `*`
    NODE_PASS,
    NODE_BREAK,
    NODE_CONTINUE,
} NodeKind;

typedef enum Operator {
    OPERATOR_NONE,
    OPERATOR_ADD,
    OPERATOR_SUB,
    OPERATOR_MUL,
    OPERATOR_MATMUL,
    OPERATOR_DIV,
    OPERATOR_FLOOR_DIV,
    OPERATOR_MOD,
    OPERATOR_POW,
    OPERATOR_SHL,
    OPERATOR_SHR,
    OPERATOR_BIT_AND,
    OPERATOR_BIT_OR,
    OPERATOR_BIT_XOR,
    OPERATOR_INVERT,
    OPERATOR_EQ, // the six comparisons are in the order of the IR's predicates
    OPERATOR_NE,
    OPERATOR_LT,
    OPERATOR_LE,
    OPERATOR_GT,
    OPERATOR_GE,
    OPERATOR_IS,
    OPERATOR_IS_NOT,
    OPERATOR_IN,
    OPERATOR_NOT_IN,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_NOT,
} Operator;

const char *operator_spelling(Operator op);

typedef struct Node Node;
typedef LIST(Node *) NodeList;

// Where a skimmed body starts: just after its colon.
typedef struct Suite {
    const SourceFile *file;
    const char *start, *end;
    int line, column, indent;
    // Once parsed.
    Node *block;
    NodeList globals, nonlocals;
    bool is_generator; // or a coroutine: a call runs nothing yet
} Suite;

struct Node {
    NodeKind kind;
    Operator op;
    int line, column;
    const char *name;
    union {
        __int128 integer;
        double real;
        Suite *suite;
    };
    union {
        Node *left, *target, *test, *subject, *annotation;
    };
    union {
        Node *right, *value;
    };
    Node *body, *otherwise;
    NodeList items;
    const char *text; // a parameter's default, as written
};

// Turns a file as it was saved into UTF-8 with '\n' line ends, heeding a byte-order mark or a coding line.
SourceFile *source_decode(Job *job, const char *path, const char *bytes, size_t length);

// The whole file, as a block.
Node *parse_file(Job *job, const SourceFile *file);

typedef struct Bookmark {
    const char *start;
    int line, column;
} Bookmark;

// Visits the file's statements in turn, since a tree takes up to a hundred times the memory of its text. An assignment
// or expression with a line to itself comes with a bookmark, and its nodes and names last only for the visit.
typedef void StatementVisitor(const Node *statement, const Bookmark *bookmark, void *data);
void parse_each_statement(Job *job, const SourceFile *file, StatementVisitor *visit, void *data);

Node *parse_statement_at(Job *job, const SourceFile *file, Bookmark bookmark);

// A file that holds one expression.
Node *parse_lone_expression(Job *job, const SourceFile *file);

// The block of a `def` or `class`.
Node *parse_body(Job *job, const Node *definition);

#endif
