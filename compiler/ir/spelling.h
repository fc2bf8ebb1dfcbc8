// The spellings that the printer, the parser and the verifier have in common.
#ifndef TILEC_COMPILER_IR_SPELLING_H
#define TILEC_COMPILER_IR_SPELLING_H

#include "compiler/ir/ir.h"

#define IR_MAGIC "tilec-ir"
enum { IR_VERSION = 2, MAX_ATTRIBUTES = 6 };

// A stretch of a longer string.
typedef struct Word {
    const char *start;
    int length;
} Word;

static inline bool words_equal(Word a, Word b) {
    return a.length == b.length && memcmp(a.start, b.start, (size_t)a.length) == 0;
}

static inline bool word_is(Word word, const char *string) {
    return words_equal(word, (Word){string, (int)strlen(string)});
}

// One entry of ops.def's last column.
typedef struct AttributeSpelling {
    Word name;
    Word choices; // `a|b`; empty for a number
} AttributeSpelling;

// Takes that column. Fills `spellings` in the order of Attributes.words, and returns how many there are.
int attribute_spellings(const char *attributes, AttributeSpelling spellings[MAX_ATTRIBUTES]);

// Empty if there is no such choice.
Word attribute_choice(const AttributeSpelling *spelling, int value);

// The keyword before a block: `do`, `else`.
const char *block_keyword(Opcode code, int block);

// What may follow `%` or `#`.
static inline bool is_name_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '.';
}

// A constant's value. Floats take the fewest digits that read back, and NaNs and pointers show their bits.
void constant_print(Text *out, DType type, uint64_t bits);
bool constant_parse(Word word, DType type, uint64_t *bits);

#endif
