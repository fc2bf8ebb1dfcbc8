// Gives a function's registers their storage. Compilers use each name once, so without sharing, a warp of a large
// kernel would need megabytes.
#include "runtime/sim/decoder.h"

typedef struct Lifetime {
    int first, last; // places in the function, counted from 1; 0 if it is never named
    bool starts_afresh;
    int family;      // itself, or a register that a move connects it with
    bool near_wgmma; // at the root of a family: one of them is a wgmma's operand
    int storage;
    int next_starting, next_ending;
} Lifetime;

typedef struct Point {
    int block;
    int loop_first, loop_last; // the places that backward jumps connect with this one
    int starting, ending;      // lists of registers, each numbered from 1
} Point;

typedef struct Sharing {
    Instruction *code;
    int start, length, register_count;
    Lifetime *lifetimes;
    Point *points; // from 1
} Sharing;

static void find_blocks_and_loops(const Sharing *s) {
    Point *points = s->points;
    for (int at = 1; at <= s->length; at++) {
        const Instruction *in = &s->code[at - 1];
        if (!(in->flags & FLAG_JUMPS))
            continue;
        int target = in->target - s->start + 1;
        points[target].block = points[at + 1].block = 1;
        if (target <= at)
            points[target].loop_last = at;
    }
    for (int at = 1, first = 0, last = 0; at <= s->length; at++) {
        points[at].block += points[at - 1].block;
        first = at > last ? at : first;
        last = max_int(last, max_int(at, points[at].loop_last));
        points[at].loop_first = first;
        points[first].loop_last = last;
    }
}

static int family_of(const Sharing *s, int number) {
    Lifetime *all = s->lifetimes;
    while (all[number].family != number)
        number = all[number].family = all[all[number].family].family;
    return number;
}

static void note_mention(const Sharing *s, int number, int at, bool overwrites) {
    if (number < 0)
        return;
    Lifetime *lifetime = &s->lifetimes[number];
    if (!lifetime->first)
        *lifetime = (Lifetime){.first = at, .starts_afresh = overwrites, .family = number};
    lifetime->last = at;
}

static void find_lifetimes(const Sharing *s) {
    for (int at = 1; at <= s->length; at++) {
        const Instruction *in = &s->code[at - 1];
        note_mention(s, in->guard, at, false);
        for (int i = in->operand_count - 1; i >= 0; i--)
            note_mention(s, in->operands[i], at, i < in->result_count && in->guard < 0);
        if ((in->flags & FLAG_COPY) && in->operands[1] >= 0)
            s->lifetimes[family_of(s, in->operands[0])].family = family_of(s, in->operands[1]);
    }
    for (const Instruction *in = s->code; in < s->code + s->length; in++)
        for (int i = 0; (in->flags & FLAG_WGMMA) && i < in->result_count + in->width; i++)
            if (in->operands[i] >= 0)
                s->lifetimes[family_of(s, in->operands[i])].near_wgmma = true;
}

// A value that is not made and used within one block may travel around any loop that it touches. A wgmma uses its
// registers after it last names them, so those keep their storage to themselves.
static void list_lifetimes(const Sharing *s) {
    for (int number = 0; number < s->register_count; number++) {
        Lifetime *lifetime = &s->lifetimes[number];
        int first = lifetime->first, last = lifetime->last;
        if (!first)
            continue;
        if (s->lifetimes[family_of(s, number)].near_wgmma) {
            first = 1;
            last = s->length;
        } else if (!lifetime->starts_afresh || s->points[first].block != s->points[last].block) {
            first = s->points[first].loop_first;
            last = s->points[s->points[last].loop_first].loop_last;
        }
        lifetime->next_starting = s->points[first].starting;
        lifetime->next_ending = s->points[last].ending;
        s->points[first].starting = s->points[last].ending = number + 1;
    }
}

static void assign_storage(Decoder *d, const Sharing *s) {
    LIST(int) unused = {0};
    for (int at = 1; at <= s->length; at++) {
        for (int i = s->points[at].starting; i; i = s->lifetimes[i - 1].next_starting)
            s->lifetimes[i - 1].storage = unused.count ? unused.items[--unused.count] : d->kernel->register_count++;
        for (int i = s->points[at].ending; i; i = s->lifetimes[i - 1].next_ending)
            PUSH(d->job, unused, s->lifetimes[i - 1].storage);
    }
}

static void renumber(const Sharing *s, Instruction *in, int *operand) {
    if (*operand < 0)
        return;
    if (s->lifetimes[family_of(s, *operand)].near_wgmma)
        in->flags |= FLAG_NEAR_WGMMA;
    *operand = s->lifetimes[*operand].storage;
}

void ptx_share_registers(Decoder *d, int start) {
    Sharing s = {.code = d->kernel->code.items + start,
                 .start = start,
                 .length = d->kernel->code.count - start,
                 .register_count = d->register_count};
    s.lifetimes = NEW_ARRAY(d->job, Lifetime, s.register_count);
    s.points = NEW_ARRAY(d->job, Point, s.length + 2);
    find_blocks_and_loops(&s);
    find_lifetimes(&s);
    list_lifetimes(&s);
    assign_storage(d, &s);
    for (Instruction *in = s.code; in < s.code + s.length; in++) {
        renumber(&s, in, &in->guard);
        for (int i = 0; i < in->operand_count; i++)
            renumber(&s, in, &in->operands[i]);
    }
    d->register_count = 0;
}
