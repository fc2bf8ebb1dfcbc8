#include "compiler/ir/spelling.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compiler/ir/evaluate.h"

enum { MAX_NUMBER_LENGTH = 64, MAX_DOUBLE_DIGITS = 17 };

int attribute_spellings(const char *attributes, AttributeSpelling spellings[MAX_ATTRIBUTES]) {
    int count = 0;
    for (const char *at = attributes; *at && count < MAX_ATTRIBUTES; at += strspn(at, " ")) {
        Word name = {at, (int)strcspn(at, ": ")};
        at += name.length + (at[name.length] == ':');
        Word choices = {at, (int)strcspn(at, " ")};
        at += choices.length;
        spellings[count++] = (AttributeSpelling){name, choices};
    }
    return count;
}

Word attribute_choice(const AttributeSpelling *spelling, int value) {
    const char *at = spelling->choices.start, *end = at + spelling->choices.length;
    for (int i = 0; at < end; i++) {
        Word choice = {at, (int)strcspn(at, "| ")};
        if (i == value)
            return choice;
        at += choice.length + (at + choice.length < end);
    }
    return (Word){end, 0};
}

const char *block_keyword(Opcode code, int block) {
    switch (code) {
    case OP_IF: return block ? "else" : "then";
    case OP_WHILE: return block ? "do" : "test";
    case OP_FOR:
    case OP_ROLE: return "do";
    case OP_SPECIALISE: return "into";
    default: return "by";
    }
}

// The host may have chosen a locale with a decimal comma.
static locale_t enter_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t previous) {
    if (previous)
        freelocale(uselocale(previous));
}

static void print_float(Text *out, DType type, uint64_t bits) {
    double value = float_value(type, bits);
    char digits[MAX_NUMBER_LENGTH];
    locale_t previous = enter_c_locale();
    snprintf(digits, sizeof digits, "%.1f", value);
    bool reads_back = fabs(value) < 1e9 && value == floor(value);
    for (int precision = 1; precision <= MAX_DOUBLE_DIGITS && !reads_back; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        reads_back = float_bits(type, strtod(digits, NULL)) == bits;
    }
    leave_c_locale(previous);
    if (reads_back && !isnan(value))
        text_add(out, digits);
    else
        text_printf(out, "0x%" PRIX64, bits);
}

void constant_print(Text *out, DType type, uint64_t bits) {
    if (type == DTYPE_I1)
        text_add(out, bits ? "true" : "false");
    else if (dtype_is_float(type))
        print_float(out, type, bits);
    else if (dtype_is_signed(type))
        text_printf(out, "%" PRId64, integer_value(type, bits));
    else
        text_printf(out, dtype_is_pointer(type) ? "0x%" PRIX64 : "%" PRIu64, bits);
}

bool constant_parse(Word word, DType type, uint64_t *bits) {
    char digits[MAX_NUMBER_LENGTH] = {0};
    if (word.length == 0 || word.length >= MAX_NUMBER_LENGTH)
        return false;
    memcpy(digits, word.start, (size_t)word.length);
    if (type == DTYPE_I1 && (word_is(word, "true") || word_is(word, "false"))) {
        *bits = digits[0] == 't';
        return true;
    }
    char *end = NULL;
    bool is_hex = digits[0] == '0' && digits[1] == 'x';
    if (dtype_is_float(type) && !is_hex) {
        locale_t previous = enter_c_locale();
        *bits = float_bits(type, strtod(digits, &end));
        leave_c_locale(previous);
        return !*end;
    }
    uint64_t mask = low_mask(dtype_bits(type));
    errno = 0;
    if (dtype_is_signed(type) && !is_hex) {
        int64_t value = strtoll(digits, &end, 10);
        *bits = (uint64_t)value & mask;
        return !*end && !errno && integer_value(type, *bits) == value;
    }
    *bits = strtoull(digits, &end, is_hex ? 16 : 10);
    return !*end && !errno && digits[0] != '-' && *bits <= mask;
}
