// Mutates text by words and lines. Most changes to single bytes stop at the lexer; these reach what lies behind it.
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/fuzz/mutator.h"

enum { TRIES = 64, LONGEST_PIECE = 512 };

// Words that can stand for one another, each between spaces.
static const char *const FAMILIES[] = {
    " i1 i8 i16 i32 i64 u8 u16 u32 u64 fp8e4nv fp8e5 fp16 bf16 fp32 fp64 ",
    " int1 int8 int16 int32 int64 uint8 uint16 uint32 uint64 float8e4nv float8e5 float16 bfloat16 float32 float64 ",
    " pred b8 b16 b32 b64 b128 s8 s16 s32 s64 u8 u16 u32 u64 f16 f16x2 bf16 bf16x2 tf32 e4m3 e5m2x2 f32 f64 ",
    " sm_80 sm_86 sm_89 sm_90a ",
    " 80 86 89 90 ",
    " b c h r f l d n ",
    " add sub mul div rem and or xor shl shr min max mulhi addptr join gather histogram stage acquire ",
    " cast bitcast abs broadcast reshape convert share fetch dot_wait ",
    " async_commit async_fence async_wait barrier grid_sync box_wait yield ",
    " load store atomic async_copy select fma dot ",
    " reduce scan ",
    " eq ne lt le gt ge ",
    " exp exp2 log log2 sin cos sqrt sqrt_rn rsqrt erf floor ceil abs ",
    " none ca cg cv wb cs wt ",
    " relaxed acquire release acq_rel ",
    " gpu cta sys ",
    " global shared local param const ",
    " True False None ",
};
static const char SMALL_NUMBERS[] = " 0 1 2 3 4 8 16 32 64 128 256 ";
static const char EDGE_NUMBERS[] = " -1 7 31 33 63 65 255 1024 1025 65536 1048576 1073741824 2147483647 2147483648 "
                                   "-2147483648 4294967295 9223372036854775807 18446744073709551615 0.5 1e39 ";

typedef struct Piece {
    const char *start;
    size_t length;
} Piece;

typedef struct Mutation {
    char *text;
    size_t size, room;
    unsigned random;
} Mutation;

static size_t below(Mutation *m, size_t limit) {
    return (size_t)rand_r(&m->random) % limit;
}

static int is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

static int is_in_line(char c) {
    return c != '\n';
}

static int is_in_choice(char c) {
    return c != ' ';
}

// The run of bytes around a random one; empty if none is found.
static Piece random_piece(Mutation *m, Piece whole, int (*belongs)(char)) {
    for (int i = 0; i < TRIES; i++) {
        size_t start = below(m, whole.length), end = start;
        while (end < whole.length && belongs(whole.start[end]))
            end++;
        if (end == start)
            continue;
        while (start && belongs(whole.start[start - 1]))
            start--;
        return (Piece){whole.start + start, end - start};
    }
    return (Piece){whole.start, 0};
}

static Piece piece_of_text(Mutation *m, int (*belongs)(char)) {
    return random_piece(m, (Piece){m->text, m->size}, belongs);
}

static Piece one_of(Mutation *m, const char *choices) {
    return random_piece(m, (Piece){choices, strlen(choices)}, is_in_choice);
}

static int sign_before(const Mutation *m, Piece word) {
    return word.start > m->text && strchr("%#$.", word.start[-1]) ? word.start[-1] : ' ';
}

static Piece word_like(Mutation *m, Piece word) {
    char spaced[LONGEST_PIECE];
    snprintf(spaced, sizeof spaced, " %.*s ", (int)word.length, word.start);
    for (size_t i = 0; i < sizeof FAMILIES / sizeof *FAMILIES; i++)
        if (strstr(FAMILIES[i], spaced) && below(m, 4))
            return one_of(m, FAMILIES[i]);
    int sign = sign_before(m, word);
    if (isdigit((unsigned char)*word.start) && sign != '%')
        return one_of(m, below(m, 4) ? SMALL_NUMBERS : EDGE_NUMBERS);
    Piece other = piece_of_text(m, is_in_word);
    for (int i = 0; i < TRIES && sign_before(m, other) != sign; i++)
        other = piece_of_text(m, is_in_word);
    return other;
}

// `with` may lie in the text.
static void replace(Mutation *m, Piece old, Piece with) {
    char copy[LONGEST_PIECE];
    if (with.length > sizeof copy || m->size - old.length + with.length > m->room)
        return;
    size_t at = (size_t)(old.start - m->text);
    memcpy(copy, with.start, with.length);
    memmove(m->text + at + with.length, old.start + old.length, m->size - at - old.length);
    memcpy(m->text + at, copy, with.length);
    m->size += with.length - old.length;
}

// A type or an extent seldom stays valid unless it changes everywhere.
static void replace_everywhere(Mutation *m, Piece word, Piece with) {
    if (!word.length || word.length > LONGEST_PIECE || with.length > LONGEST_PIECE)
        return;
    char old[LONGEST_PIECE], new[LONGEST_PIECE];
    memcpy(old, word.start, word.length);
    memcpy(new, with.start, with.length);
    for (size_t end = m->size; end >= word.length; end--) {
        const char *at = m->text + end - word.length;
        if (end <= m->size && memcmp(at, old, word.length) == 0 && (at == m->text || !is_in_word(at[-1])) &&
            (end == m->size || !is_in_word(m->text[end])))
            replace(m, (Piece){at, word.length}, (Piece){new, with.length});
    }
}

// As in `lanes=[4, 8]`, where the product must stay.
static void swap_with_next(Mutation *m, Piece word) {
    const char *gap = word.start + word.length, *end = m->text + m->size, *next = gap;
    while (next < end && !is_in_word(*next))
        next++;
    const char *after = next;
    while (after < end && is_in_word(*after))
        after++;
    char swapped[LONGEST_PIECE];
    size_t length = (size_t)(after - word.start);
    if (length > sizeof swapped)
        return;
    char *at = mempcpy(swapped, next, (size_t)(after - next));
    memcpy(mempcpy(at, gap, (size_t)(next - gap)), word.start, word.length);
    replace(m, (Piece){word.start, length}, (Piece){swapped, length});
}

static Piece random_line(Mutation *m) {
    Piece line = piece_of_text(m, is_in_line);
    line.length += line.start + line.length < m->text + m->size;
    return line;
}

// NOLINTNEXTLINE(readability-identifier-naming)
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
    Mutation m = {(char *)bytes, size, room, seed};
    size_t kind = below(&m, 14);
    if (kind < 3 || !size || size > room)
        return LLVMFuzzerMutate(bytes, size, room);
    Piece word = piece_of_text(&m, is_in_word), line = random_line(&m);
    if (kind < 7)
        replace(&m, word, word_like(&m, word));
    else if (kind < 10)
        replace_everywhere(&m, word, word_like(&m, word));
    else if (kind < 12)
        swap_with_next(&m, word);
    else if (kind < 13)
        replace(&m, line, (Piece){"", 0});
    else
        replace(&m, (Piece){line.start, 0}, random_line(&m));
    return m.size ? m.size : LLVMFuzzerMutate(bytes, 1, room);
}
