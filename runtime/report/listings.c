// The kernel's stages, with each line's operation and place.
#include <stdlib.h>
#include <string.h>

#include "codegen/codegen.h"
#include "compiler/analysis/registers.h"
#include "runtime/devices/assembling.h"
#include "runtime/jit/steps.h"
#include "runtime/report/report.h"

Lines split_lines(Job *job, const char *text) {
    Lines lines = {0};
    while (*text) {
        size_t length = strcspn(text, "\n");
        PUSH(job, lines, job_copy(job, text, length));
        text += length + (text[length] == '\n');
    }
    return lines;
}

static const char *unindented(const char *line) {
    return line + strspn(line, " \t");
}

static bool starts_with(const char *line, const char *start) {
    return strncmp(unindented(line), start, strlen(start)) == 0;
}

bool is_ptx_statement(const char *line) {
    return !strchr(".$/", *unindented(line));
}

// In printed IR the body opens at the first brace. Each line after that starts an operation, or closes a block.
static Listing list_ir(const Compile *compile) {
    Job *job = compile->job;
    const Block *body = &compile->function->body;
    Lines lines = split_lines(job, compile_print_ir(compile).data);
    Listing listing = {0};
    const Op *next = NULL;
    bool is_in_body = false;
    for (int i = 0; i < lines.count; i++) {
        Row row = {.text = lines.items[i]};
        if (is_in_body && next && !starts_with(row.text, "}")) {
            row.op = next;
            row.place = next->place;
            next = ir_walk_next(body, next);
        }
        if (!is_in_body && *row.text && row.text[strlen(row.text) - 1] == '{') {
            is_in_body = true;
            next = body->first;
        }
        PUSH(job, listing, row);
    }
    return listing;
}

// What a pass has added with no place, such as a barrier, is there for the sake of what follows.
static void fill_in_places(const Block *block, const Place *of_owner) {
    const Place *following = NULL;
    FOR_EACH_OP_BACKWARD (op, block) {
        if (!op->place)
            op->place = following ? following : of_owner;
        following = op->code == OP_YIELD ? following : op->place;
        for (int i = 0; i < ir_block_count(op); i++)
            fill_in_places(op->blocks[i], op->place);
    }
}

// An operation's line is one more than its id, and the kernel's own is past them all.
static Generated generate_with_numbers(Report *report) {
    static const SourceFile NUMBERS = {.path = "operations", .text = ""};
    Function *function = report->function;
    Place *numbers = NEW_ARRAY(report->job, Place, function->op_count + 1);
    const Place **places = NEW_ARRAY(report->job, const Place *, function->op_count), *own = function->place;
    for (int id = 0; id <= function->op_count; id++)
        numbers[id] = (Place){&NUMBERS, .line = id + 1, .column = 1};
    report->ops = NEW_ARRAY(report->job, const Op *, function->op_count);
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        report->ops[op->id] = op;
        places[op->id] = op->place;
        op->place = &numbers[op->id];
    }
    function->place = &numbers[function->op_count];
    Generated generated = codegen(function, &(CodegenOptions){.line_info = true});
    function->place = own;
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        op->place = places[op->id];
    return generated;
}

// A row with no text yet, for the operation that line info names.
static Row row_for_number(const Report *report, const char *digits) {
    long id = strtol(digits, NULL, 10) - 1;
    const Op *op = id >= 0 && id < report->function->op_count ? report->ops[id] : NULL;
    return (Row){.op = op, .place = op ? op->place : report->function->place};
}

static bool is_only_for_tools(const char *line) {
    static const char *const STARTS[] = {".file", ".section", "$L__tmp", "$L__func_"};
    for (int i = 0; i < COUNT_OF(STARTS); i++)
        if (starts_with(line, STARTS[i]))
            return true;
    return false;
}

// Line info reads `.loc FILE LINE COLUMN`. Line 0 is what LLVM has merged from several.
static Listing list_ptx(const Report *report, const char *ptx) {
    Lines lines = split_lines(report->job, ptx);
    Listing listing = {0};
    Row current = {0};
    for (int i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (starts_with(line, ".loc\t")) {
            char *after_file = NULL;
            strtol(unindented(line) + strlen(".loc"), &after_file, 10);
            current = strtol(after_file, NULL, 10) ? row_for_number(report, after_file) : current;
        } else if (!is_only_for_tools(line)) {
            bool is_in_body = unindented(line) != line && !starts_with(line, "//");
            Row row = is_in_body || (is_ptx_statement(line) && *line != '}') ? current : (Row){0};
            row.text = line;
            PUSH(report->job, listing, row);
        }
    }
    return listing;
}

// An instruction reads `/*0040*/   MOV R13, 0x0 ;`, under a line such as `//## File "operations", line 15`.
static Listing list_sass(const Report *report, const char *sass) {
    Job *job = report->job;
    Lines lines = split_lines(job, sass);
    Listing listing = {0};
    Row current = {0};
    for (int i = 0; i < lines.count; i++) {
        const char *line = unindented(lines.items[i]), *number = strstr(line, "\", line "), *end = strstr(line, "*/");
        if (starts_with(line, "//## File") && number) {
            current = row_for_number(report, number + strlen("\", line "));
        } else if (starts_with(line, ".L_")) {
            PUSH(job, listing, ((Row){.text = line}));
        } else if (starts_with(line, "/*") && end) {
            Row row = current;
            row.text = job_format(job, "  %.*s  %s", (int)(end - line - 2), line + 2, unindented(end + 2));
            PUSH(job, listing, row);
        }
    }
    // The code is padded with these.
    while (listing.count &&
           (strstr(listing.items[listing.count - 1].text, " NOP") || !listing.items[listing.count - 1].place))
        listing.count--;
    return listing;
}

typedef struct Assembly {
    Report *report;
    Binary binary;
    bool wants_sass;
} Assembly;

static void assemble_and_list(Job *job, void *data) {
    Assembly *assembly = data;
    Report *report = assembly->report;
    report->assembled = assembly_report(job, report->code, &assembly->binary);
    if (!assembly->wants_sass)
        return;
    assembly->binary.cubin = report->assembled.cubin;
    report->sass = list_sass(report, sass_of(job, &report->code->settings, &assembly->binary));
}

void report_list_stages(Report *report, bool wants_sass) {
    Job *job = report->job;
    Compile *compile = compile_start_again(job, report->code, report->code->settings.target, TILEC_STAGE_PTX);
    Function *function = report->function = compile->function;
    if (!function->has_layouts)
        report->tile_ir = list_ir(compile);
    for (int i = 0; i < report->tile_ir.count; i++)
        report->tile_ir.items[i].op = NULL; // the passes do with those as they please
    compile_run_passes(job, compile);
    fill_in_places(&function->body, function->place);
    report->layout_ir = list_ir(compile);
    Generated generated = generate_with_numbers(report);
    report->ptx = list_ptx(report, generated.text);

    Assembly assembly = {report, report->code->binary, wants_sass};
    assembly.binary.ptx = (Bytes){generated.text, generated.length};
    assembly.binary.cubin = (Bytes){0};
    Status status = job_run(job, assemble_and_list, &assembly);
    if (status != STATUS_OK && status != STATUS_UNAVAILABLE)
        job_fail_again(job);
    report->why_no_sass = status == STATUS_OK ? NULL : job->message;
    if (!report->assembled.assembler) {
        int registers = registers_of_kernel(function, analyse_addresses(function));
        report->assembled = (Assembled){.registers = registers, .spill_bytes = -1, .notes = ""};
    }
}
