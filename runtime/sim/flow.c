// Follows values through a kernel's registers, before it runs, to learn two things about each instruction.
//
// Which pointer parameters its address comes from, so that an access that leaves its buffer is a fault even where it
// lands in another. Every operation passes its operands' parameters on, so `p + (q - p)` may reach either buffer. Where
// a register holds one of several pointers, as after `c ? p : q`, the machine keeps track of which. An address may
// reach any buffer if it comes from none, or if a 64-bit number from outside may have taken the pointer's place: in `p
// + offset` it cannot, but in `c ? p : loaded` or `p + (loaded - p)` it can.
//
// Which loads its effect depends on. Every warp loads a small tile that only one of them stores, and a race for a value
// that the warp then drops does no harm.
#include "runtime/sim/decoder.h"

typedef struct Facts {
    uint64_t pointers, loads;
    bool has_foreign_part; // a 64-bit number from memory or from another parameter went into it
    bool may_be_number;    // it need not be a pointer plus an offset
    bool is_scrambled;     // a pointer went through something other than a sum or a move
} Facts;

typedef struct Tracing {
    Decoder *decoder;
    Facts *registers;
    uint64_t stored_pointers; // which any load may then give
    bool has_grown;
} Tracing;

static const Facts NUMBER = {.may_be_number = true};

Flow ptx_flow_of(const char *opcode) {
    static const struct {
        const char *opcode;
        Flow flow;
    } FLOWS[] = {
        {"mov", FLOW_MOVE},       {"cvta", FLOW_MOVE},       {"selp", FLOW_CHOICE},     {"add", FLOW_SUM},
        {"sub", FLOW_DIFFERENCE}, {"mad", FLOW_PRODUCT_SUM}, {"setp", FLOW_COMPARISON}, {"ld", FLOW_LOAD},
        {"ldu", FLOW_LOAD},       {"ldmatrix", FLOW_LOAD},   {"st", FLOW_STORE},        {"stmatrix", FLOW_STORE},
        {"atom", FLOW_ATOMIC},    {"red", FLOW_ATOMIC},
    };
    for (int i = 0; i < COUNT_OF(FLOWS); i++)
        if (strcmp(opcode, FLOWS[i].opcode) == 0)
            return FLOWS[i].flow;
    return FLOW_OTHER;
}

static Facts either(Facts a, Facts b) {
    return (Facts){a.pointers | b.pointers, a.loads | b.loads, a.has_foreign_part || b.has_foreign_part,
                   a.may_be_number || b.may_be_number, a.is_scrambled || b.is_scrambled};
}

static Facts scrambled(Facts facts) {
    facts.is_scrambled |= facts.pointers != 0;
    facts.may_be_number = true;
    return facts;
}

static bool is_sure_pointer(Facts facts) {
    return facts.pointers && !facts.may_be_number && !facts.is_scrambled;
}

static bool is_tracked(Facts facts) {
    return is_sure_pointer(facts) && count_bits(facts.pointers) > 1;
}

static Facts sum(Facts a, Facts b) {
    Facts facts = either(a, b);
    facts.is_scrambled |= a.pointers && b.pointers;
    facts.may_be_number = a.may_be_number && b.may_be_number;
    // Whatever is added to a sure pointer is an offset.
    if (is_sure_pointer(facts))
        facts.has_foreign_part = false;
    return facts;
}

// A parameter's address stands for its value, since a choice of two parameters may be compiled as one of two addresses.
static Facts of_operand(const Tracing *t, int operand) {
    if (operand >= 0)
        return t->registers[operand];
    const SimKernel *kernel = t->decoder->kernel;
    uint64_t constant = t->decoder->constants.items[~operand];
    for (int i = 0; constant >> 32 == WINDOW_PARAMETERS && i < kernel->pointer_parameters.count; i++) {
        int position = kernel->pointer_parameters.items[i];
        if (position < kernel->parameters.count && kernel->parameters.items[position].offset == (int)constant)
            return (Facts){.pointers = set_bit(i)};
    }
    return NUMBER;
}

static Facts of_sources(const Tracing *t, const Instruction *in, int first, int end) {
    Facts all = {0};
    for (int i = in->result_count + first; i < min_int(in->result_count + end, in->operand_count); i++)
        all = either(all, of_operand(t, in->operands[i]));
    return all;
}

static Facts of_source(const Tracing *t, const Instruction *in, int index) {
    return of_sources(t, in, index, index + 1);
}

static Facts of_load(const Tracing *t, const Instruction *in) {
    bool is_parameter = in->flags & FLAG_PARAMETER, is_wide = in->type.bits == 64;
    if (is_parameter && is_wide && !in->offset && of_source(t, in, 0).pointers)
        return either(of_source(t, in, 0), (Facts){.has_foreign_part = of_source(t, in, 0).may_be_number});
    // A function's results come as parameters too, so those may be stored pointers like any other.
    int base = in->operands[in->result_count];
    bool is_given = base < 0 && t->decoder->constants.items[~base] >> 32 == WINDOW_PARAMETERS;
    uint64_t stored = is_given ? 0 : t->stored_pointers;
    return (Facts){stored, in->own_load, .has_foreign_part = is_wide || stored, .may_be_number = true};
}

static Facts of_results(const Tracing *t, const Instruction *in, Facts all) {
    switch ((Flow)in->flow) {
    case FLOW_MOVE: return in->width == 1 ? all : scrambled(all);
    case FLOW_CHOICE: return of_sources(t, in, 0, 2);
    case FLOW_SUM: return sum(of_source(t, in, 0), of_source(t, in, 1));
    case FLOW_DIFFERENCE: return sum(of_source(t, in, 0), scrambled(of_source(t, in, 1)));
    case FLOW_PRODUCT_SUM: return sum(scrambled(of_sources(t, in, 0, 2)), of_source(t, in, 2));
    case FLOW_COMPARISON: return NUMBER;
    case FLOW_LOAD:
    case FLOW_ATOMIC: return of_load(t, in);
    default: return scrambled(all);
    }
}

static bool are_same(Facts a, Facts b) {
    return a.pointers == b.pointers && a.loads == b.loads && a.has_foreign_part == b.has_foreign_part &&
           a.may_be_number == b.may_be_number && a.is_scrambled == b.is_scrambled;
}

static void follow(Tracing *t, Instruction *in) {
    Facts all = of_sources(t, in, 0, in->operand_count), facts = of_results(t, in, all);
    uint64_t loads = all.loads | of_operand(t, in->guard).loads;
    facts.loads |= loads;
    for (int i = 0; i < in->result_count; i++) {
        Facts *known = &t->registers[in->operands[i]], grown = either(*known, facts);
        t->has_grown |= !are_same(*known, grown);
        *known = grown;
    }
    if (!in->result_count || in->flow == FLOW_ATOMIC)
        in->used_loads = loads;
    if (in->flow == FLOW_STORE || in->flow == FLOW_ATOMIC) {
        uint64_t stored = of_sources(t, in, 1, in->operand_count).pointers;
        t->has_grown |= (stored & ~t->stored_pointers) != 0;
        t->stored_pointers |= stored;
    }
}

static bool may_be_global(const Instruction *in) {
    return in->space == SPACE_GLOBAL || in->space == SPACE_GENERIC;
}

static Origin origin_of_source(const Tracing *t, const Instruction *in, int index) {
    Facts facts = of_source(t, in, index);
    return (Origin){facts.pointers, is_tracked(facts) ? in->result_count + index : -1};
}

// Its result is a sure pointer, so it is a choice of two sources, or comes from one.
static void note_tracking(const Tracing *t, Instruction *in) {
    Origin *origins = NEW_ARRAY(t->decoder->job, Origin, 2);
    origins[0] = origins[1] = (Origin){ANY_POINTER, -1};
    for (int i = 0; i < in->operand_count - in->result_count; i++)
        if (of_source(t, in, i).pointers)
            origins[in->flow == FLOW_CHOICE && i] = origin_of_source(t, in, i);
    in->result_origins = origins;
    t->decoder->kernel->tracks_origins = true;
}

// A copy has several addresses, or coordinates that spell one, and only those of its global side come from pointers.
static void note_reach(const Tracing *t, Instruction *in) {
    bool is_copy = in->flow == FLOW_COPY_IN || in->flow == FLOW_COPY_OUT;
    Facts address = is_copy ? (Facts){0} : of_source(t, in, 0);
    for (int i = 0; is_copy && i < in->operand_count; i++)
        if (of_source(t, in, i).pointers)
            address = either(address, of_source(t, in, i));
    bool may_be_replaced = address.has_foreign_part && (address.may_be_number || address.is_scrambled);
    if (address.pointers && !may_be_replaced)
        in->address.pointers = address.pointers;
    for (int i = 0; i < (is_copy ? in->operand_count : 1) && is_tracked(address); i++)
        if (of_source(t, in, i).pointers == address.pointers)
            in->address = origin_of_source(t, in, i);
}

void ptx_trace_flow(Decoder *d, int start) {
    Instruction *first = d->kernel->code.items + start, *end = d->kernel->code.items + d->kernel->code.count;
    Tracing t = {.decoder = d, .registers = NEW_ARRAY(d->job, Facts, d->register_count), .has_grown = !d->function};
    int loads = 0;
    for (Instruction *in = first; in < end && !d->function; in++)
        if (in->flow == FLOW_LOAD && may_be_global(in) && !(in->flags & FLAG_PARAMETER))
            in->own_load = set_bit(loads++);
    while (t.has_grown) {
        t.has_grown = false;
        for (Instruction *in = first; in < end; in++)
            follow(&t, in);
    }
    for (Instruction *in = first; in < end; in++) {
        if (in->result_count == 1 && is_tracked(t.registers[in->operands[0]]))
            note_tracking(&t, in);
        if (in->flow >= FLOW_LOAD)
            note_reach(&t, in);
        if (in->flow == FLOW_COPY_OUT || ((in->flow == FLOW_STORE || in->flow == FLOW_ATOMIC) && may_be_global(in)))
            d->kernel->written_pointers |= in->address.pointers;
    }
}
