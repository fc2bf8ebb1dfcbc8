#include "runtime/bundle/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/arguments/specialise.h"

char *c_identifier(Job *job, const char *name) {
    char *copy = job_copy(job, name, strlen(name));
    for (char *at = copy; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
    return copy;
}

const char *c_unique_name(Job *job, Table *taken, const char *name) {
    const char *own = name;
    for (int number = 2; table_get(taken, own, strlen(own)); number++)
        own = job_format(job, "%s_%d", name, number);
    *table_slot(job, taken, own, strlen(own)) = taken;
    return own;
}

void c_add_escaped(Text *out, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        bool is_before_digit = i + 1 < length && isdigit((unsigned char)bytes[i + 1]);
        if (byte == '\t' || (isprint(byte) && !strchr("\\\"?", byte)))
            text_add_bytes(out, &byte, 1);
        else if (byte == 0 && !is_before_digit) // as most of a cubin's are
            text_add(out, "\\0");
        else
            text_add_bytes(
                out, (char[]){'\\', (char)('0' + byte / 64), (char)('0' + byte / 8 % 8), (char)('0' + byte % 8)}, 4);
    }
}

const char *c_escaped(Job *job, const char *text) {
    Text out = {.job = job};
    c_add_escaped(&out, text, strlen(text));
    return text_string(&out);
}

void c_add_template(Text *out, const char *prefix, const char *text) {
    for (const char *mark = strchr(text, '$'); mark; text = mark + 1, mark = strchr(text, '$')) {
        text_add_bytes(out, text, (size_t)(mark - text));
        text_add(out, prefix);
    }
    text_add(out, text);
}

const char *c_type(Job *job, DType type) {
    if (dtype_is_pointer(type))
        return "CUdeviceptr";
    if (type == DTYPE_FP32 || type == DTYPE_FP64)
        return type == DTYPE_FP32 ? "float" : "double";
    return job_format(job, "%sint%d_t", dtype_is_signed(type) ? "" : "u", 8 * dtype_bytes(type));
}

const char *c_integer(Job *job, int64_t value) {
    return value == INT64_MIN ? "INT64_MIN" : job_format(job, "%" PRId64, value);
}

static const char *c_real(Job *job, double value, DType type) {
    if (isnan(value) || (type != DTYPE_FP32 && type != DTYPE_FP64))
        return NULL;
    if (isinf(value))
        return value < 0 ? "-INFINITY" : "INFINITY";
    return job_format(job, "%s%.17e", type == DTYPE_FP32 ? "(float)" : "", value);
}

const char *c_number(Job *job, const tilec_arg *number, DType type) {
    if (!is_integer(number))
        return number->kind == TILEC_ARG_FLOAT ? c_real(job, number->as.real, type) : NULL;
    __int128 value = integer_of(number);
    if (dtype_is_float(type))
        return c_real(job, (double)value, type);
    return value > INT64_MAX ? job_format(job, "%" PRIu64 "u", (uint64_t)value) : c_integer(job, (int64_t)value);
}
