// The two functions that the driver supplies to kernels: vprintf and __assertfail.
#include <stdio.h>

#include "runtime/sim/floats.h"
#include "runtime/sim/memory.h"

enum { MAX_STRING_BYTES = 1 << 16, MAX_FIELD_WIDTH = 4096 };

typedef struct Printing {
    Warp *warp;
    int lane;
    const char *format; // what is left of it
    uint64_t arguments;
    int argument_count;
} Printing;

static uint64_t call_argument(const Warp *warp, const Instruction *in, int lane, int index) {
    Span span = ((const Call *)in->detail)->arguments.items[index];
    uint64_t value = 0;
    memcpy(&value, local_bytes(warp, (uint32_t)lane, span.offset), (size_t)min_int(span.size, sizeof value));
    return value;
}

static const char *string_at(Warp *warp, int lane, uint64_t address) {
    if (!address)
        return "(null)";
    for (int length = 0; length < MAX_STRING_BYTES; length++) {
        const unsigned char *bytes = sim_locate_bytes(warp, lane, SPACE_GENERIC, address, length + 1);
        if (!bytes[length])
            return (const char *)bytes;
    }
    sim_fault(warp, lane, "a string is longer than the limit of %d bytes", MAX_STRING_BYTES);
}

static uint64_t next_argument(Printing *p, int size) {
    uint64_t address = (p->arguments + (uint64_t)size - 1) & -(uint64_t)size;
    p->arguments = address + (uint64_t)size;
    p->argument_count++;
    return read_element(sim_locate_bytes(p->warp, p->lane, SPACE_GENERIC, address, size), size);
}

static int read_field(Printing *p) {
    int value = 0;
    if (*p->format == '*') {
        p->format++;
        value = (int32_t)next_argument(p, 4);
    }
    for (; *p->format >= '0' && *p->format <= '9'; p->format++)
        value = 10 * min_int(max_int(value, 0), MAX_FIELD_WIDTH) + *p->format - '0';
    return max_int(min_int(value, MAX_FIELD_WIDTH), -MAX_FIELD_WIDTH);
}

// The host's printf sees only a specification that is rebuilt from checked parts.
static void print_conversion(Printing *p, Text *out) {
    char specification[16] = "%";
    size_t flags = strspn(p->format, "-+ #0");
    char *end = mempcpy(specification + 1, p->format, flags < 5 ? flags : 5);
    p->format += flags;
    int width = read_field(p), precision = -1;
    if (*p->format == '.') {
        p->format++;
        precision = read_field(p);
    }
    size_t halves = strspn(p->format, "h"), longs = strspn(p->format + halves, "lzjt");
    p->format += halves + longs;
    char letter = *p->format;
    if (!letter || !strchr("diuoxXcpsfFeEgGaA", letter))
        sim_fault(p->warp, p->lane, "printf's format has a conversion that is not supported");
    p->format++;
    end = stpcpy(end, strchr("diuoxX", letter) ? "*.*ll" : "*.*");
    *end = (char)(letter == 'c' || letter == 'p' ? 's' : letter);
    if (strchr("diuoxX", letter)) {
        Type type = {strchr("di", letter) ? KIND_SIGNED : KIND_UNSIGNED,
                     longs        ? 64
                     : halves > 1 ? 8
                     : halves     ? 16
                                  : 32,
                     1, 0};
        text_printf(out, specification, width, precision, (long long)extend(type, next_argument(p, longs ? 8 : 4)));
    } else if (letter == 's') {
        text_printf(out, specification, width, precision, string_at(p->warp, p->lane, next_argument(p, 8)));
    } else if (letter == 'c' || letter == 'p') {
        char text[24] = "";
        if (letter == 'c')
            text[0] = (char)next_argument(p, 4);
        else
            snprintf(text, sizeof text, "0x%llx", (unsigned long long)next_argument(p, 8));
        text_printf(out, specification, width, -1, text);
    } else {
        text_printf(out, specification, width, precision, as_fp64(next_argument(p, 8)));
    }
}

static void deliver(const Machine *machine, const char *line) {
    const CpuLaunch *launch = &machine->launch->common;
    if (launch->print)
        launch->print(launch->listener, line);
}

static void deliver_whole_lines(Machine *machine) {
    Text *text = &machine->printed;
    if (!text->length)
        return;
    char *start = text->bytes;
    for (char *end = strchr(start, '\n'); end; start = end + 1, end = strchr(start, '\n')) {
        *end = 0;
        deliver(machine, start);
    }
    text->length = strlen(start);
    memmove(text->bytes, start, text->length + 1);
    if (text->length > MAX_STRING_BYTES)
        sim_flush_printed(machine);
}

void sim_flush_printed(Machine *machine) {
    if (machine->printed.length)
        deliver(machine, text_string(&machine->printed));
    machine->printed.length = 0;
}

void sim_run_vprintf(Warp *warp, const Instruction *in) {
    const Call *call = in->detail;
    Text *out = &warp->machine->printed;
    FOR_EACH_BIT (lane, warp->active) {
        Printing p = {.warp = warp, .lane = (int)lane, .arguments = call_argument(warp, in, (int)lane, 1)};
        for (p.format = string_at(warp, p.lane, call_argument(warp, in, p.lane, 0)); *p.format;) {
            char c = *p.format++;
            if (c == '%' && *p.format != '%') {
                print_conversion(&p, out);
            } else {
                text_add_bytes(out, &c, 1);
                p.format += c == '%';
            }
        }
        deliver_whole_lines(warp->machine);
        if (call->results.count)
            memcpy(local_bytes(warp, lane, call->results.items[0].offset), &p.argument_count,
                   (size_t)min_int(call->results.items[0].size, sizeof p.argument_count));
    }
}

// The arguments are the message, the file, the line, the function and the size of a character.
void sim_run_assertfail(Warp *warp, const Instruction *in) {
    int lane = lowest_bit(warp->active);
    const char *message = string_at(warp, lane, call_argument(warp, in, lane, 0));
    if (in->line)
        sim_fault(warp, lane, "assertion failed: %s", message);
    sim_fault(warp, lane, "assertion failed at %s:%d: %s", string_at(warp, lane, call_argument(warp, in, lane, 1)),
              (int)call_argument(warp, in, lane, 2), message);
}
