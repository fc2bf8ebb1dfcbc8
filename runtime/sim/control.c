// Jumps, calls, exits, and the instructions that have no effect here.
#include "runtime/sim/decoder.h"
#include "runtime/sim/memory.h"

static void run_branch(Warp *warp, const Instruction *in) {
    sim_jump(warp, in->target);
}

static void aim(Decoder *d, Instruction *in, Token label) {
    in->flags |= FLAG_JUMPS;
    PUSH(d->job, d->jumps, ((Jump){label, d->kernel->code.count}));
}

static void decode_branch(Decoder *d, int sources) {
    ptx_ignore(d, "uni");
    Token label = ptx_take_terms(d, 0, sources)->name;
    ptx_require(d, label.length);
    aim(d, &d->in, label);
}

void ptx_emit_jump(Decoder *d, Token label) {
    Instruction in = ptx_blank_instruction(d, run_branch);
    in.flags |= FLAG_IMPLIED;
    aim(d, &in, label);
    ptx_emit(d, in, NULL, 0);
}

// The target is the first of `offset` jumps.
static void run_indexed_branch(Warp *warp, const Instruction *in) {
    int targets[WARP_SIZE];
    FOR_EACH_BIT (lane, warp->active) {
        uint32_t index = (uint32_t)source(warp, in, 0)[lane];
        if (index >= in->offset)
            sim_fault(warp, (int)lane, "brx.idx has no target %u", index);
        targets[lane] = in->target + (int)index;
    }
    sim_scatter(warp, targets);
}

static const Symbol *symbol_of(const Decoder *d, const Term *term, SymbolKind kind) {
    const Symbol *symbol = term->name.length ? ptx_find(d, term->name) : NULL;
    ptx_require(d, symbol && symbol->kind == kind);
    return symbol;
}

static void decode_indexed_branch(Decoder *d, int sources) {
    ptx_ignore(d, "idx uni");
    ptx_add_sources(d, BITS_TYPE(32), sources);
    const Symbol *list = symbol_of(d, ptx_take_terms(d, 0, 1), SYMBOL_TARGETS);
    d->in.flags |= FLAG_JUMPS;
    d->in.target = list->number;
    d->in.offset = list->size;
}

static void copy_spans(const Warp *warp, const Spans *to, const Spans *from) {
    FOR_EACH_BIT (lane, warp->active)
        for (int i = 0; i < to->count; i++)
            memmove(local_bytes(warp, lane, to->items[i].offset), local_bytes(warp, lane, from->items[i].offset),
                    (size_t)min_int(to->items[i].size, from->items[i].size));
}

// The place to return to is 0 while the function is not running.
static int exchange_return_place(const Warp *warp, uint32_t lane, const Function *function, int place) {
    int before = 0;
    memcpy(&before, local_bytes(warp, lane, function->return_offset), sizeof before);
    memcpy(local_bytes(warp, lane, function->return_offset), &place, sizeof place);
    return before;
}

static void run_call(Warp *warp, const Instruction *in) {
    const Call *call = in->detail;
    const Function *callee = call->callee;
    if (callee->start < 0)
        sim_fault(warp, -1, "the function '%s' has no body in the PTX", callee->name);
    FOR_EACH_BIT (lane, warp->active)
        if (exchange_return_place(warp, lane, callee, warp->pc))
            sim_fault(warp, (int)lane, "the simulator does not support the recursive call of '%s'", callee->name);
    copy_spans(warp, &callee->parameters, &call->arguments);
    sim_jump(warp, callee->start);
}

static void run_take_results(Warp *warp, const Instruction *in) {
    const Call *call = in->detail;
    copy_spans(warp, &call->results, &call->callee->results);
}

static void read_spans(Decoder *d, Spans *spans) {
    if (!ptx_operands_left(d) || ptx_peek_operand(d).bracket != '(')
        return;
    int count = ptx_peek_operand(d).count;
    const Term *terms = ptx_take_terms(d, '(', count);
    for (int i = 0; i < count; i++) {
        const Symbol *symbol = symbol_of(d, &terms[i], SYMBOL_VARIABLE);
        ptx_require(d, symbol->space == SPACE_LOCAL);
        PUSH(d->job, *spans, ((Span){(int)(uint32_t)symbol->address, symbol->size}));
    }
}

static void decode_call(Decoder *d, int sources) {
    Call *call = NEW(d->job, Call);
    ptx_ignore(d, "uni");
    read_spans(d, &call->results);
    const Function *callee = call->callee = symbol_of(d, ptx_take_terms(d, 0, sources), SYMBOL_FUNCTION)->function;
    read_spans(d, &call->arguments);
    if (call->arguments.count != callee->parameters.count || call->results.count > callee->results.count)
        ptx_fail(&d->lexer, "the call does not match the declaration of '%s'", callee->name);
    d->in.detail = call;
    if (strcmp(callee->name, "vprintf") == 0 && call->arguments.count == 2) {
        d->in.run = sim_run_vprintf;
    } else if (strcmp(callee->name, "__assertfail") == 0 && call->arguments.count == 5) {
        d->in.run = sim_run_assertfail;
    } else {
        ptx_finish_instruction(d);
        d->in.run = run_take_results;
        d->in.detail = call;
        d->in.flags |= FLAG_IMPLIED;
    }
}

static void run_exit(Warp *warp, const Instruction *in) {
    (void)in;
    sim_exit_lanes(warp);
}

static void run_return(Warp *warp, const Instruction *in) {
    int targets[WARP_SIZE];
    FOR_EACH_BIT (lane, warp->active) {
        targets[lane] = exchange_return_place(warp, lane, in->detail, 0);
        if (targets[lane] <= 0 || targets[lane] >= warp->machine->kernel->code.count)
            sim_fault(warp, (int)lane, "a store to local memory overwrote a return address");
    }
    sim_scatter(warp, targets);
}

static void decode_return(Decoder *d, int sources) {
    (void)sources;
    ptx_ignore(d, "uni");
    d->in.run = d->function ? run_return : run_exit;
    d->in.detail = d->function;
}

void ptx_emit_return(Decoder *d) {
    Instruction in = ptx_blank_instruction(d, d->function ? run_return : run_exit);
    in.detail = d->function;
    ptx_emit(d, in, NULL, 0);
}

static void run_trap(Warp *warp, const Instruction *in) {
    (void)in;
    sim_fault(warp, lowest_bit(warp->active), "the kernel ran a trap instruction");
}

static void run_sleep(Warp *warp, const Instruction *in) {
    (void)in;
    warp->state = WARP_YIELDED;
}

// For instructions whose modifiers and sources make no difference here. The first `results` operands are checked.
static void decode_anything(Decoder *d, int results) {
    if (results)
        ptx_add_results(d, results);
    d->statement.modifier_count = 0;
    d->statement.operands_taken = d->statement.operand_count;
}

LANEWISE(run_zero, 0)

const Opcode SIM_CONTROL_OPCODES[] = {
    {"bra", decode_branch, 1, run_branch, NULL, 0},
    {"brx", decode_indexed_branch, 1, run_indexed_branch, NULL, 0},
    {"call", decode_call, 1, run_call, NULL, 0},
    {"ret", decode_return, 0, NULL, NULL, 0},
    {"exit", decode_anything, 0, run_exit, NULL, 0},
    {"trap", decode_anything, 0, run_trap, NULL, 0},
    {"brkpt", decode_anything, 0, run_trap, NULL, 0},
    {"nanosleep", decode_anything, 0, run_sleep, NULL, 0},
    {"createpolicy", decode_anything, 1, run_zero, NULL, 0},
    {"griddepcontrol", decode_anything, 0, sim_run_nothing, NULL, 0},

    {"prefetch", decode_anything, 0, sim_run_nothing, NULL, 0},
    {"prefetchu", decode_anything, 0, sim_run_nothing, NULL, 0},
    {"applypriority", decode_anything, 0, sim_run_nothing, NULL, 0},
    {"pmevent", decode_anything, 0, sim_run_nothing, NULL, 0},
    {0},
};
