#include "support/values/buffer.h"

#include <math.h>
#include <unistd.h>

#include "support/text.h"

// Drawing and rounding a number is slow. Past FRESH_ELEMENTS, each element is a random pick from the first POOL.
enum { FRESH_ELEMENTS = 1 << 20, POOL = 1 << 16 };

bool buffer_count_elements(Buffer *buffer) {
    buffer->count = 1;
    bool overflows = false;
    for (int axis = 0; axis < buffer->rank; axis++)
        overflows |= __builtin_mul_overflow(buffer->count, (size_t)buffer->shape[axis], &buffer->count);
    return !overflows && buffer->count < (size_t)1 << 56;
}

// SplitMix64.
static uint64_t random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

static double random_uniform(uint64_t *state) {
    return (double)(random_bits(state) >> 11) * 0x1p-53;
}

static double random_normal(uint64_t *state) {
    double radius = sqrt(-2 * log(1 - random_uniform(state)));
    return radius * cos(2 * M_PI * random_uniform(state));
}

static uint64_t generate(const Buffer *buffer, size_t index, uint64_t *state) {
    const ElementType *type = buffer->type;
    switch (buffer->fill) {
    case FILL_CONSTANT: return buffer->constant;
    case FILL_ARANGE: return element_from_integer(type, index);
    case FILL_INTEGERS:
        return element_from_integer(type, buffer->low + random_bits(state) % (buffer->high - buffer->low));
    default: break;
    }
    if (index >= FRESH_ELEMENTS)
        return element_load(type, buffer->content, random_bits(state) % POOL);
    if (buffer->fill == FILL_UNIFORM) // rounding down keeps it below 1
        return float_encode(type->format, random_uniform(state), ROUND_DOWN);
    return float_encode(type->format, random_normal(state), ROUND_NEAREST_EVEN);
}

unsigned char *buffer_content(Job *job, Buffer *buffer) {
    if (buffer->content)
        return buffer->content;
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (buffer_bytes(buffer) > memory)
        job_fail(job, STATUS_NO_MEMORY, "a buffer of %zu bytes does not fit in this machine's %zu bytes of memory",
                 buffer_bytes(buffer), memory);
    buffer->content = job_allocate(job, buffer->count + 1, (size_t)buffer->type->bytes);
    if (buffer->fill == FILL_CONSTANT && !buffer->constant)
        return buffer->content;
    uint64_t state = buffer->seed;
    state = random_bits(&state);
    for (size_t i = 0; i < buffer->count; i++)
        element_store(buffer->type, buffer->content, i, generate(buffer, i, &state));
    return buffer->content;
}

const char *buffer_describe_index(Job *job, const Buffer *buffer, size_t index) {
    Text text = {.job = job};
    text_add(&text, "[");
    size_t stride = buffer->count;
    for (int axis = 0; axis < buffer->rank; axis++) {
        stride /= (size_t)buffer->shape[axis];
        text_printf(&text, "%s%zu", axis ? ", " : "", index / stride);
        index %= stride;
    }
    text_add(&text, "]");
    return text_string(&text);
}
