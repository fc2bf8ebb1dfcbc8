// Encodings as text. Parsing checks only the spelling; encoding_check judges the meaning.
#include "layouts/encoding.h"

// Printing.

static void print_list(Text *out, const char *label, const uint32_t *numbers, int count) {
    text_printf(out, "%s=[", label);
    for (int i = 0; i < count; i++)
        text_printf(out, "%s%u", i ? ", " : "", numbers[i]);
    text_add(out, "]");
}

static void print_counts(Text *out, const char *label, const uint8_t *logarithms, int count) {
    uint32_t numbers[MAX_BLOCKED_RANK] = {0};
    for (int i = 0; i < count; i++)
        numbers[i] = 1U << logarithms[i];
    print_list(out, label, numbers, count);
}

static void print_blocked(Text *out, const BlockedEncoding *blocked, int rank) {
    uint32_t order[MAX_BLOCKED_RANK] = {0};
    for (int i = 0; i < rank; i++)
        order[i] = blocked->order[i];
    print_counts(out, "blocked<per_thread", blocked->per_thread, rank);
    print_counts(out, ", lanes", blocked->lanes, rank);
    print_counts(out, ", warps", blocked->warps, rank);
    print_list(out, ", order", order, rank);
}

static void print_fragment(Text *out, const Encoding *encoding) {
    const MmaEncoding *mma = &encoding->mma;
    const uint8_t warps[] = {mma->warps_batch, mma->warps_m, mma->warps_n};
    int rank = encoding->rank == 3 ? 3 : 2;
    print_counts(out, mma->is_wgmma ? "wgmma<warps" : "mma<warps", warps + 3 - rank, rank);
    if (mma->row_order)
        text_add(out, mma->row_order == ROWS_PAIRED ? ", rows=paired" : ", rows=spread");
    if (encoding->kind == ENCODING_OPERAND)
        text_printf(out, ", operand=%s, element_bytes=%d", mma->is_right_operand ? "right" : "left",
                    mma->element_bytes);
}

static void print_linear(Text *out, const Layout *layout) {
    print_list(out, layout->lane_bits ? "linear<registers" : "linear<offsets", layout->columns, layout->register_bits);
    if (layout->lane_bits) {
        print_list(out, ", lanes", layout_thread_columns(layout), layout->lane_bits);
        print_list(out, ", warps", layout_thread_columns(layout) + layout->lane_bits, layout->warp_bits);
    }
}

void encoding_print(Text *out, const Encoding *encoding) {
    switch (encoding->kind) {
    case ENCODING_BLOCKED: print_blocked(out, &encoding->blocked, encoding->rank); break;
    case ENCODING_MMA:
    case ENCODING_OPERAND: print_fragment(out, encoding); break;
    case ENCODING_SHARED:
        text_printf(out, "shared<contiguous_axis=%d, swizzle_bytes=%d, element_bytes=%d",
                    encoding->shared.contiguous_axis, encoding->shared.swizzle_bytes, encoding->shared.element_bytes);
        text_add(out, encoding->shared.is_skewed ? ", skewed" : "");
        break;
    case ENCODING_TENSOR: text_printf(out, "tensor<rows=%d", encoding->tensor.rows); break;
    case ENCODING_LINEAR: print_linear(out, &encoding->linear); break;
    default: text_add(out, "none"); return;
    }
    uint32_t sliced[MAX_BLOCKED_RANK] = {0};
    int count = 0;
    for (uint32_t rest = encoding->sliced; rest; rest &= rest - 1)
        sliced[count++] = (uint32_t)lowest_bit(rest);
    if (count)
        print_list(out, ", sliced", sliced, count);
    text_add(out, ">");
}

// Parsing. After the first fault the reader stays where it is, and every step does nothing.

typedef struct Reader {
    const char *at;
    const char *fault;
} Reader;

typedef struct Numbers {
    uint32_t items[MAX_COLUMNS];
    int count;
} Numbers;

static void require(Reader *reader, bool condition, const char *fault) {
    if (!condition && !reader->fault)
        reader->fault = fault;
}

static const char *skip_blanks(const char *at) {
    return at + strspn(at, " \t");
}

// Blanks are free before the phrase and around its punctuation.
static bool accept(Reader *reader, const char *phrase) {
    if (reader->fault)
        return false;
    const char *at = reader->at = skip_blanks(reader->at);
    for (; *phrase; phrase++) {
        if (strchr(" =<", *phrase))
            at = skip_blanks(at);
        if (*phrase != ' ' && *at++ != *phrase)
            return false;
    }
    reader->at = at;
    return true;
}

#define EXPECT(reader, phrase) require(reader, accept(reader, phrase), "expected `" phrase "`")

static uint32_t read_number(Reader *reader, uint32_t most) {
    if (reader->fault)
        return 0;
    const char *at = reader->at = skip_blanks(reader->at);
    uint32_t number = 0;
    for (; *at >= '0' && *at <= '9' && number <= most; at++)
        number = 10 * number + (uint32_t)(*at - '0');
    require(reader, at != reader->at, "expected a number");
    require(reader, number <= most, "this number is too large");
    if (reader->fault)
        return 0;
    reader->at = at;
    return number;
}

// list: '[' [number {',' number}] ']'
static Numbers read_list(Reader *reader, int longest, uint32_t most) {
    Numbers list = {0};
    EXPECT(reader, "[");
    if (accept(reader, "]"))
        return list;
    do {
        require(reader, list.count < longest, "this list is too long");
        if (!reader->fault)
            list.items[list.count++] = read_number(reader, most);
    } while (accept(reader, ","));
    EXPECT(reader, "]");
    return list;
}

// Reads powers of two as their logarithms, and returns how many.
static int read_counts(Reader *reader, uint8_t *logarithms, int longest) {
    Numbers list = read_list(reader, longest, 1U << MAX_TILE_BITS);
    for (int i = 0; i < list.count; i++) {
        require(reader, is_power_of_two(list.items[i]), "each count must be a power of two");
        logarithms[i] = (uint8_t)lowest_bit(list.items[i]);
    }
    return list.count;
}

static void read_blocked(Reader *reader, Encoding *encoding) {
    static const char UNEQUAL[] = "each list must have one number for each axis";
    BlockedEncoding *blocked = &encoding->blocked;
    encoding->kind = ENCODING_BLOCKED;
    EXPECT(reader, "per_thread=");
    encoding->rank = (uint8_t)read_counts(reader, blocked->per_thread, MAX_BLOCKED_RANK);
    EXPECT(reader, ", lanes=");
    require(reader, read_counts(reader, blocked->lanes, MAX_BLOCKED_RANK) == encoding->rank, UNEQUAL);
    EXPECT(reader, ", warps=");
    require(reader, read_counts(reader, blocked->warps, MAX_BLOCKED_RANK) == encoding->rank, UNEQUAL);
    EXPECT(reader, ", order=");
    Numbers order = read_list(reader, MAX_BLOCKED_RANK, MAX_BLOCKED_RANK - 1);
    require(reader, order.count == encoding->rank, UNEQUAL);
    for (int i = 0; i < order.count; i++)
        blocked->order[i] = (uint8_t)order.items[i];
}

static void read_fragment(Reader *reader, Encoding *encoding, bool is_wgmma) {
    uint8_t warps[3] = {0};
    EXPECT(reader, "warps=");
    int rank = read_counts(reader, warps, 3);
    require(reader, rank >= 2, "expected warps for [M, N] or for [batch, M, N]");
    if (reader->fault)
        return;
    *encoding = encoding_mma(rank, (MmaEncoding){.is_wgmma = is_wgmma,
                                                 .warps_m = warps[rank - 2],
                                                 .warps_n = warps[rank - 1],
                                                 .warps_batch = rank == 3 ? warps[0] : 0});
    if (accept(reader, ", rows=")) {
        bool is_paired = accept(reader, "paired");
        require(reader, is_paired || accept(reader, "spread"), "expected `paired` or `spread`");
        encoding->mma.row_order = is_paired ? ROWS_PAIRED : ROWS_SPREAD;
    }
    if (!accept(reader, ", operand="))
        return;
    bool is_right = accept(reader, "right");
    require(reader, is_right || accept(reader, "left"), "expected `left` or `right`");
    EXPECT(reader, ", element_bytes=");
    *encoding = encoding_operand(encoding, is_right, (int)read_number(reader, UINT8_MAX));
}

static void read_shared(Reader *reader, Encoding *encoding) {
    encoding->kind = ENCODING_SHARED;
    EXPECT(reader, "contiguous_axis=");
    encoding->shared.contiguous_axis = (uint8_t)read_number(reader, UINT8_MAX);
    EXPECT(reader, ", swizzle_bytes=");
    encoding->shared.swizzle_bytes = (uint8_t)read_number(reader, UINT8_MAX);
    EXPECT(reader, ", element_bytes=");
    encoding->shared.element_bytes = (uint8_t)read_number(reader, UINT8_MAX);
    encoding->shared.is_skewed = accept(reader, ", skewed");
}

static void read_tensor(Reader *reader, Encoding *encoding) {
    EXPECT(reader, "rows=");
    *encoding = encoding_tensor((int)read_number(reader, UINT8_MAX));
}

// Appends to a layout's columns, and returns how many.
static uint8_t read_columns(Reader *reader, Layout *layout, int longest) {
    Numbers list = read_list(reader, longest, (uint32_t)low_mask(MAX_TILE_BITS));
    memcpy(layout->columns + layout->register_bits + layout->lane_bits, list.items, list.count * sizeof(uint32_t));
    return (uint8_t)list.count;
}

static void read_linear(Reader *reader, Encoding *encoding) {
    Layout *layout = &encoding->linear;
    encoding->kind = ENCODING_LINEAR;
    bool is_shared = accept(reader, "offsets=");
    require(reader, is_shared || accept(reader, "registers="), "expected `registers=` or `offsets=`");
    layout->register_bits = read_columns(reader, layout, MAX_TILE_BITS);
    if (is_shared)
        return;
    EXPECT(reader, ", lanes=");
    layout->lane_bits = read_columns(reader, layout, LANE_BITS);
    require(reader, layout->lane_bits == LANE_BITS, "expected five lane columns");
    EXPECT(reader, ", warps=");
    layout->warp_bits = read_columns(reader, layout, MAX_WARP_BITS);
}

static void read_encoding(Reader *reader, Encoding *encoding) {
    if (accept(reader, "blocked<"))
        read_blocked(reader, encoding);
    else if (accept(reader, "mma<"))
        read_fragment(reader, encoding, false);
    else if (accept(reader, "wgmma<"))
        read_fragment(reader, encoding, true);
    else if (accept(reader, "shared<"))
        read_shared(reader, encoding);
    else if (accept(reader, "tensor<"))
        read_tensor(reader, encoding);
    else if (accept(reader, "linear<"))
        read_linear(reader, encoding);
    else
        require(reader, false, "expected a layout: `blocked<`, `mma<`, `wgmma<`, `shared<`, `tensor<` or `linear<`");
    if (encoding->rank && accept(reader, ", sliced=")) {
        Numbers axes = read_list(reader, MAX_BLOCKED_RANK, MAX_BLOCKED_RANK - 1);
        for (int i = 0; i < axes.count; i++)
            encoding->sliced |= 1U << axes.items[i];
    }
    EXPECT(reader, ">");
}

const char *encoding_parse(const char **cursor, Encoding *encoding) {
    Reader reader = {.at = *cursor};
    memset(encoding, 0, sizeof *encoding);
    if (!accept(&reader, "none"))
        read_encoding(&reader, encoding);
    *cursor = reader.at;
    return reader.fault;
}
