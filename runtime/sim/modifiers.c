// Takes the modifiers of a statement.
#include "runtime/sim/decoder.h"

static int position_among(Token word, const char *choices) {
    for (int position = 0; word.length && *choices; position++) {
        size_t length = strcspn(choices, " ");
        if (length == (size_t)word.length && memcmp(choices, word.text, length) == 0)
            return position;
        choices += length + (choices[length] == ' ');
    }
    return -1;
}

static int take_any(Decoder *d, const char *choices) {
    for (int i = 0; i < d->statement.modifier_count; i++) {
        int position = position_among(d->statement.modifiers[i], choices);
        if (position >= 0) {
            d->statement.modifiers[i].length = 0;
            return position;
        }
    }
    return -1;
}

bool ptx_take(Decoder *d, const char *modifier) {
    return take_any(d, modifier) >= 0;
}

int ptx_take_choice(Decoder *d, const char *choices, int otherwise) {
    int position = take_any(d, choices);
    ptx_require(d, position >= 0 || otherwise >= 0);
    return position >= 0 ? position : otherwise;
}

void ptx_ignore(Decoder *d, const char *choices) {
    while (ptx_take(d, choices))
        continue;
}

void ptx_take_flag(Decoder *d, const char *modifier, uint32_t flag) {
    if (ptx_take(d, modifier))
        d->in.flags |= flag;
}

Type ptx_take_types(Decoder *d, int count) {
    ptx_require(d, d->statement.type_count == count);
    d->in.type = d->statement.types[0];
    d->in.source_type = d->statement.types[count - 1];
    return d->in.type;
}

void ptx_take_rounding(Decoder *d) {
    d->in.rounding = (uint8_t)ptx_take_choice(d, "rn rz rm rp", ROUND_NEAREST_EVEN);
}

Space ptx_take_space(Decoder *d) {
    if (ptx_take(d, "global const"))
        return SPACE_GLOBAL;
    if (ptx_take(d, "shared shared::cta shared::cluster"))
        return SPACE_SHARED;
    if (ptx_take(d, "local"))
        return SPACE_LOCAL;
    ptx_take_flag(d, "param param::entry param::func", FLAG_PARAMETER);
    return SPACE_GENERIC;
}

void ptx_take_ordering(Decoder *d) {
    ptx_take_flag(d, "volatile relaxed", FLAG_STRONG);
    ptx_take_flag(d, "acquire", FLAG_STRONG | FLAG_ACQUIRE);
    ptx_take_flag(d, "release", FLAG_STRONG | FLAG_RELEASE);
    ptx_take_flag(d, "acq_rel", FLAG_STRONG | FLAG_ACQUIRE | FLAG_RELEASE);
    ptx_take_flag(d, "cta cluster", FLAG_PROGRAM_SCOPE);
    ptx_ignore(d, "weak mmio gpu sys");
}

bool ptx_take_cache_hints(Decoder *d) {
    ptx_ignore(d, "nc ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last "
                  "L1::no_allocate L2::evict_normal L2::evict_first L2::evict_last L2::64B L2::128B L2::256B");
    return ptx_take(d, "L2::cache_hint");
}

void ptx_take_vector_width(Decoder *d) {
    d->in.width = (uint8_t)(1 << ptx_take_choice(d, "v1 v2 v4 v8", 0));
}

// Reads a letter and the number after it, or gives 0.
static int read_extent(Token *word, char letter) {
    int value = 0, at = 1;
    if (!word->length || word->text[0] != letter)
        return 0;
    for (; at < word->length && at < 4 && word->text[at] >= '0' && word->text[at] <= '9'; at++)
        value = 10 * value + word->text[at] - '0';
    word->text += at;
    word->length -= at;
    return value;
}

void ptx_take_shape(Decoder *d, int *m, int *n, int *k) {
    for (int i = 0; i < d->statement.modifier_count; i++) {
        Token word = d->statement.modifiers[i];
        *m = read_extent(&word, 'm');
        *n = read_extent(&word, 'n');
        *k = read_extent(&word, 'k');
        if (*m && *n && *k && !word.length) {
            d->statement.modifiers[i].length = 0;
            return;
        }
    }
    ptx_unsupported(d);
}
