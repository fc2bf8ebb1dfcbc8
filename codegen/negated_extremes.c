// Works round a fault of NVIDIA's assembler (12.8 and 13.0, for sm_90 and sm_100). It merges two signed maxima or
// minima into one instruction of three operands, and in doing so drops the sign of an operand that is a negation:
//
//     neg.s32 n, b
//     max.s32 m, a, n          is assembled as max(a, b, c)
//     max.s32 r, m, c
//
// So where an operand may be a negation, the choice is made by a comparison, which it does not merge. This is done on
// the text, because LLVM makes a maximum of any selection that amounts to one.
#include <string.h>

#include "codegen/backend.h"
#include "support/table.h"
#include "support/text.h"

// LLVM writes "\tname \t%rD, A, B;".
typedef struct Instruction {
    const char *operands[3];
    int lengths[3], count;
} Instruction;

static bool read_instruction(const char *line, const char *name, Instruction *instruction) {
    size_t length = strlen(name);
    if (line[0] != '\t' || strncmp(line + 1, name, length) != 0 || strncmp(line + 1 + length, " \t", 2) != 0)
        return false;
    const char *at = line + length + 3;
    for (instruction->count = 0; instruction->count < COUNT_OF(instruction->operands); at += strlen(", ")) {
        instruction->operands[instruction->count] = at;
        at += instruction->lengths[instruction->count++] = (int)strcspn(at, ",;\n");
        if (strncmp(at, ", ", 2) != 0)
            break;
    }
    return *at == ';';
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static bool is_among(const Table *registers, const Instruction *instruction, int operand) {
    return table_get(registers, instruction->operands[operand], (size_t)instruction->lengths[operand]);
}

// The assembler may come to know that a difference is from zero, or a product is with -1, as when it unrolls a loop.
static Table find_negations(Job *job, const char *ptx) {
    Table negations = {0};
    for (const char *line = ptx; *line; line = next_line(line)) {
        Instruction found;
        if (read_instruction(line, "neg.s32", &found) || read_instruction(line, "sub.s32", &found) ||
            read_instruction(line, "mul.lo.s32", &found) ||
            (read_instruction(line, "mov.b32", &found) && found.count == 2 && is_among(&negations, &found, 1)))
            *table_slot(job, &negations, found.operands[0], (size_t)found.lengths[0]) = job;
    }
    return negations;
}

static void write_comparison(Text *out, const Instruction *extreme, bool is_maximum) {
    const char *const *names = extreme->operands;
    const int *lengths = extreme->lengths;
    text_printf(out, "\t{\n\t.reg .pred first;\n\tsetp.%s.s32 first, %.*s, %.*s;\n", is_maximum ? "gt" : "lt",
                lengths[1], names[1], lengths[2], names[2]);
    text_printf(out, "\tselp.b32 %.*s, %.*s, %.*s, first;\n\t}\n", lengths[0], names[0], lengths[1], names[1],
                lengths[2], names[2]);
}

const char *mend_negated_extremes(Job *job, const char *ptx, size_t *length) {
    if (!strstr(ptx, "\tmax.s32") && !strstr(ptx, "\tmin.s32"))
        return ptx;
    Table negations = find_negations(job, ptx);
    Text out = {.job = job};
    const char *copied = ptx;
    for (const char *line = ptx; *line; line = next_line(line)) {
        Instruction extreme;
        bool is_maximum = read_instruction(line, "max.s32", &extreme);
        if (!(is_maximum || read_instruction(line, "min.s32", &extreme)) || extreme.count != 3 ||
            !(is_among(&negations, &extreme, 1) || is_among(&negations, &extreme, 2)))
            continue;
        text_add_bytes(&out, copied, (size_t)(line - copied));
        write_comparison(&out, &extreme, is_maximum);
        copied = next_line(line);
    }
    text_add(&out, copied);
    *length = out.length;
    return text_string(&out);
}
