// Reads a PTX module: its directives, its functions, and the one kernel that is asked for.
#include <limits.h>

#include "runtime/sim/decoder.h"

static void skip_statement(Lexer *lexer) {
    while (!ptx_accept(lexer, ';'))
        ptx_next(lexer);
}

// registers = '.reg' type name ('<' count '>')? (',' name ...)* ';'
static void read_registers(Decoder *d) {
    Token type = ptx_expect_kind(&d->lexer, TOKEN_DOTTED);
    if (!ptx_type_named(type).kind)
        ptx_fail(&d->lexer, "'.%.*s' registers are not supported", TOKEN_TEXT(type));
    do {
        Token name = ptx_expect_kind(&d->lexer, TOKEN_NAME);
        int count = 0;
        if (ptx_accept(&d->lexer, '<')) {
            count = max_int(ptx_count(&d->lexer, INT_MAX), 1);
            ptx_expect(&d->lexer, '>');
        }
        ptx_declare_registers(d, name, count, ptx_type_named(type));
    } while (ptx_accept(&d->lexer, ','));
    ptx_expect(&d->lexer, ';');
}

// The list becomes a jump for each label, behind one that passes over them all.
static void read_branch_targets(Decoder *d, Symbol *list) {
    Token after = {TOKEN_NAME, "", 0, 0};
    ptx_emit_jump(d, after);
    d->jumps.count--;
    list->kind = SYMBOL_TARGETS;
    list->number = d->kernel->code.count;
    do
        ptx_emit_jump(d, ptx_expect_kind(&d->lexer, TOKEN_NAME));
    while (ptx_accept(&d->lexer, ','));
    ptx_expect(&d->lexer, ';');
    list->size = d->kernel->code.count - list->number;
    d->kernel->code.items[list->number - 1].target = d->kernel->code.count;
}

static void read_label(Decoder *d, Token name) {
    Symbol *label = ptx_declare(d, name, SYMBOL_LABEL);
    label->number = d->kernel->code.count;
    if (ptx_accept_dotted(&d->lexer, "branchtargets"))
        read_branch_targets(d, label);
}

static bool accept_annotation(Decoder *d) {
    Lexer *lexer = &d->lexer;
    if (ptx_accept_dotted(lexer, "loc")) {
        d->file = ptx_count(lexer, INT_MAX);
        d->line = ptx_count(lexer, INT_MAX);
        d->column = ptx_count(lexer, INT_MAX);
        if (at_mark(lexer, ','))
            ptx_skip_line(lexer);
    } else if (ptx_accept_dotted(lexer, "file")) {
        FileName file = {.number = ptx_count(lexer, INT_MAX)};
        file.path = ptx_string(lexer);
        PUSH(d->job, d->kernel->files, file);
        ptx_skip_line(lexer);
    } else if (ptx_accept_dotted(lexer, "pragma")) {
        skip_statement(lexer);
    } else {
        return false;
    }
    return true;
}

static void read_statement(Decoder *d) {
    Lexer *lexer = &d->lexer;
    if (ptx_accept(lexer, '{')) {
        ptx_open_scope(d);
    } else if (ptx_accept(lexer, '}')) {
        ptx_close_scope(d);
    } else if (lexer->token.kind == TOKEN_NAME || at_mark(lexer, '@')) {
        Token first = ptx_next(lexer);
        if (first.kind == TOKEN_NAME && ptx_accept(lexer, ':'))
            read_label(d, first);
        else
            ptx_read_instruction(d, first);
    } else if (ptx_accept_dotted(lexer, "reg")) {
        read_registers(d);
    } else if (!accept_annotation(d) && !ptx_accept(lexer, ';') && !ptx_accept_variables(d, false)) {
        Token token = ptx_next(lexer);
        ptx_fail(lexer, "'%.*s' does not start a statement that is supported", TOKEN_TEXT(token));
    }
}

// The scope of the parameters is open.
static void read_body(Decoder *d, const Function *function) {
    int start = d->kernel->code.count;
    d->function = function;
    d->file = d->line = d->column = 0;
    ptx_expect(&d->lexer, '{');
    ptx_open_scope(d);
    while (d->scopes.count > 1)
        read_statement(d);
    ptx_emit_return(d);
    ptx_close_scope(d);
    ptx_trace_flow(d, start);
    ptx_share_registers(d, start);
}

static int read_thread_count(Lexer *lexer) {
    int threads = 1;
    do
        threads *= ptx_count(lexer, 1024 / max_int(threads, 1));
    while (ptx_accept(lexer, ','));
    return threads;
}

static int read_cluster(Lexer *lexer) {
    int programs = ptx_count(lexer, INT_MAX);
    bool is_supported = programs == 1 || programs == 2;
    while (ptx_accept(lexer, ','))
        is_supported &= ptx_count(lexer, INT_MAX) == 1;
    if (!is_supported)
        ptx_fail(lexer, "the simulator supports only clusters of one program, or of two along x");
    return programs;
}

// Of the directives between a function's parameters and its body, only the bounds on threads and registers matter here,
// and the cluster's size.
static void read_tuning(Decoder *d, bool is_chosen) {
    Lexer *lexer = &d->lexer;
    if (is_chosen)
        d->kernel->cluster_programs = 1;
    while (!at_mark(lexer, '{') && !at_mark(lexer, ';')) {
        if (is_chosen && ptx_accept_dotted(lexer, "reqntid"))
            d->kernel->required_threads = read_thread_count(lexer);
        else if (is_chosen && ptx_accept_dotted(lexer, "maxntid"))
            d->kernel->most_threads = read_thread_count(lexer);
        else if (is_chosen && ptx_accept_dotted(lexer, "maxnreg"))
            d->kernel->most_registers = ptx_count(lexer, 1024);
        else if (is_chosen && ptx_accept_dotted(lexer, "minnctapersm"))
            d->kernel->fewest_resident = ptx_count(lexer, 1024);
        else if (is_chosen && ptx_accept_dotted(lexer, "reqnctapercluster"))
            d->kernel->cluster_programs = read_cluster(lexer);
        else if (!accept_annotation(d))
            ptx_next(lexer);
    }
}

// Steps through `( item, ... )`, which may be absent: true while another item follows.
static bool list_goes_on(Lexer *lexer, int items_read) {
    if (items_read ? ptx_accept(lexer, ',') : ptx_accept(lexer, '('))
        return items_read || !ptx_accept(lexer, ')');
    if (items_read)
        ptx_expect(lexer, ')');
    return false;
}

static void read_entry(Decoder *d, const char *wanted) {
    SimKernel *kernel = d->kernel;
    Token name = ptx_expect_kind(&d->lexer, TOKEN_NAME);
    if (wanted && !token_is(name, wanted)) {
        read_tuning(d, false);
        if (!ptx_accept(&d->lexer, ';'))
            ptx_skip_block(&d->lexer);
        return;
    }
    if (kernel->start >= 0)
        ptx_fail(&d->lexer, "there is more than one kernel, so one must be named");
    ptx_open_scope(d);
    while (list_goes_on(&d->lexer, kernel->parameters.count)) {
        Span parameter = ptx_read_parameter(d, false, NULL);
        PUSH(d->job, kernel->parameters, parameter);
    }
    read_tuning(d, true);
    kernel->start = kernel->code.count;
    read_body(d, NULL);
}

// The name stands after the results, but is needed first, to find the places that a prototype gave them.
static Function *declare_function(Decoder *d, bool *is_new) {
    Lexer ahead = d->lexer;
    if (at_mark(&ahead, '('))
        while (!ptx_accept(&ahead, ')'))
            ptx_next(&ahead);
    Token name = ptx_expect_kind(&ahead, TOKEN_NAME);
    const Symbol *known = ptx_find(d, name);
    *is_new = !known || !known->function;
    if (!*is_new)
        return known->function;
    Function *function = NEW(d->job, Function);
    function->name = job_copy(d->job, name.text, (size_t)name.length);
    function->return_offset = ptx_reserve_local(d, sizeof(int), sizeof(int));
    function->start = -1;
    ptx_declare(d, name, SYMBOL_FUNCTION)->function = function;
    return function;
}

static void read_frame(Decoder *d, Spans *spans, bool is_new) {
    for (int i = 0; list_goes_on(&d->lexer, i); i++) {
        if (!is_new && i >= spans->count)
            ptx_fail(&d->lexer, "the function does not match its prototype");
        Span span = ptx_read_parameter(d, true, is_new ? NULL : &spans->items[i]);
        if (is_new)
            PUSH(d->job, *spans, span);
    }
}

// function = '.func' ('(' results ')')? name ('(' parameters ')')? directives (';' | body)
static void read_function(Decoder *d) {
    bool is_new = false;
    Function *function = declare_function(d, &is_new);
    ptx_open_scope(d);
    read_frame(d, &function->results, is_new);
    ptx_expect_kind(&d->lexer, TOKEN_NAME);
    read_frame(d, &function->parameters, is_new);
    read_tuning(d, false);
    if (ptx_accept(&d->lexer, ';')) {
        ptx_close_scope(d);
        return;
    }
    function->start = d->kernel->code.count;
    read_body(d, function);
}

static void read_directive(Decoder *d, const char *entry) {
    Lexer *lexer = &d->lexer;
    bool is_extern = ptx_accept_dotted(lexer, "extern");
    if (accept_annotation(d) || ptx_accept_variables(d, is_extern))
        return;
    Token word = ptx_expect_kind(lexer, TOKEN_DOTTED);
    if (token_is(word, "entry")) {
        read_entry(d, entry);
    } else if (token_is(word, "func")) {
        read_function(d);
    } else if (token_is(word, "section")) {
        ptx_next(lexer);
        ptx_skip_block(lexer);
    } else if (token_is(word, "version") || token_is(word, "target")) {
        do
            ptx_next(lexer);
        while (ptx_accept(lexer, ','));
    } else if (token_is(word, "address_size")) {
        if (ptx_count(lexer, 64) != 64)
            ptx_fail(lexer, "only 64-bit addresses are supported");
    } else if (!token_is(word, "visible") && !token_is(word, "weak") && !token_is(word, "common")) {
        ptx_fail(lexer, "the directive '.%.*s' is not supported", TOKEN_TEXT(word));
    }
}

static void spread_constants(Decoder *d) {
    d->kernel->constants = NEW_ARRAY(d->job, Lanes, d->constants.count);
    for (int i = 0; i < d->constants.count; i++)
        for (int lane = 0; lane < WARP_SIZE; lane++)
            d->kernel->constants[i][lane] = d->constants.items[i];
}

const SimKernel *sim_decode(Job *job, const char *ptx, size_t length, const char *entry) {
    return sim_decode_with_pointers(job, ptx, length, entry, NULL, 0);
}

const SimKernel *sim_decode_with_pointers(Job *job, const char *ptx, size_t length, const char *entry,
                                          const int *pointers, int pointer_count) {
    SimKernel *kernel = NEW(job, SimKernel);
    *kernel = (SimKernel){.start = -1, .narrowest_shared_write = 16};
    for (int i = 0; i < pointer_count; i++)
        PUSH(job, kernel->pointer_parameters, pointers[i]);
    Decoder *d = NEW(job, Decoder);
    *d = (Decoder){.job = job, .kernel = kernel, .shared_end = SHARED_START, .dynamic_shared_alignment = 16};
    d->lexer = ptx_start_lexer(job, ptx, length);
    while (d->constants.count <= ~DYNAMIC_SHARED_OPERAND)
        PUSH(job, d->constants, 0);
    ptx_index_opcodes(d);
    while (d->lexer.token.kind != TOKEN_END)
        read_directive(d, entry);
    if (kernel->start < 0)
        job_fail(job, STATUS_INVALID, "the PTX has no kernel%s%s", entry ? " named " : "", entry ? entry : "");
    kernel->dynamic_shared_start = (int)round_up(d->shared_end, d->dynamic_shared_alignment);
    kernel->local_bytes = (int)round_up(kernel->local_bytes, 16);
    d->constants.items[~DYNAMIC_SHARED_OPERAND] = (uint64_t)kernel->dynamic_shared_start;
    spread_constants(d);
    return kernel;
}
