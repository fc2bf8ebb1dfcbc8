// What the reader of printed IR shares with upgrade.c, which reads the forms of earlier versions.
#ifndef TILEC_COMPILER_IR_PARSER_H
#define TILEC_COMPILER_IR_PARSER_H

#include "compiler/ir/ir.h"

typedef struct OldLaunch OldLaunch;

typedef struct Parser {
    Job *job;
    const SourceFile *file;
    const char *at;
    const char *counted; // how far `line` and `column` have been counted
    int line, column;
    Function *function;
    Table values, encodings; // by name
    LIST(void **) in_scope;  // slots of `values`, to empty when their block ends
    int depth;
    int warp_bits; // of the role being read
    int version;   // of the text
    OldLaunch *old_launch;
} Parser;

const Place *parser_place(Parser *parser, const char *at);
bool parser_accept(Parser *parser, char c);
bool parser_accept_word(Parser *parser, const char *wanted);
void parser_end_line(Parser *parser);
int parser_read_setting(Parser *parser, const char *name);
void parser_read_block(Parser *parser, Block *block, const char *keyword);

#endif
