// Writes the text form that docs/ir.md describes.
#include "compiler/ir/spelling.h"
#include "compiler/ir/text.h"

typedef struct Printer {
    Job *job;
    Text body, encodings; // apart, since encodings are met in the body and go before it
    const char **names;   // by value id
    int number_count;
    Table encoding_names, names_of_kind;
} Printer;

static void print_quoted(Text *out, const char *string) {
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at == '"' || *at == '\\')
            text_printf(out, "\\%c", *at);
        else if (*at == '\n')
            text_add(out, "\\n");
        else if (*at < ' ' || *at > '~')
            text_printf(out, "\\x%02X", *at);
        else
            text_add_bytes(out, at, 1);
    }
    text_add(out, "\"");
}

static void print_plain_type(Text *out, const Type *type) {
    if (type_is_buffer(type))
        text_printf(out, "buffer<%d> ", type->stages);
    text_add(out, type->is_token ? "token" : dtype_name(type->element));
    for (int axis = 0; axis < type->shape.rank; axis++)
        text_printf(out, "%s%d", axis ? ", " : "[", shape_extent(&type->shape, axis));
    if (type->shape.rank)
        text_add(out, "]");
}

const char *ir_type_name(Job *job, const Type *type) {
    Text text = {.job = job};
    print_plain_type(&text, type);
    return text_string(&text);
}

static const char *encoding_stem(const Encoding *encoding) {
    if (encoding->sliced)
        return "slice";
    switch (encoding->kind) {
    case ENCODING_BLOCKED: return "blocked";
    case ENCODING_MMA: return "mma";
    case ENCODING_OPERAND: return "operand";
    case ENCODING_TENSOR: return "tensor";
    default: return encoding_is_shared(encoding) ? "shared" : "linear";
    }
}

static const char *encoding_name(Printer *printer, const Encoding *encoding) {
    void **name = table_slot(printer->job, &printer->encoding_names, encoding, sizeof *encoding);
    if (!*name) {
        const char *stem = encoding_stem(encoding);
        void **count = table_slot(printer->job, &printer->names_of_kind, stem, strlen(stem));
        if (!*count)
            *count = NEW(printer->job, int);
        *name = job_format(printer->job, "#%s%d", stem, (*(int *)*count)++);
        text_printf(&printer->encodings, "%s = ", (const char *)*name);
        encoding_print(&printer->encodings, encoding);
        text_add(&printer->encodings, "\n");
    }
    return *name;
}

static void print_type(Printer *printer, const Type *type) {
    print_plain_type(&printer->body, type);
    if (type->encoding.kind != ENCODING_NONE)
        text_printf(&printer->body, " %s", encoding_name(printer, &type->encoding));
}

// Values are numbered as they first appear, so that ids never reach the text.
static void print_values(Printer *printer, Value *const *values, int count) {
    for (int i = 0; i < count; i++) {
        const char **name = &printer->names[values[i]->id];
        if (!*name)
            *name = job_format(printer->job, "%d", printer->number_count++);
        text_printf(&printer->body, "%s%%%s", i ? ", " : "", *name);
    }
}

static void print_declaration(Printer *printer, Value *value) {
    print_values(printer, &value, 1);
    text_add(&printer->body, ": ");
    print_type(printer, value->type);
}

// Other attributes are left out when zero.
static bool is_always_printed(Word name) {
    static const char *const NAMES[] = {"start", "axis", "predicate", "function", "update", "promise", "precision"};
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (word_is(name, NAMES[i]))
            return true;
    return false;
}

static void print_attributes(Text *out, const Op *op) {
    if (op->code == OP_CONSTANT && op->result_count) {
        text_add(out, " ");
        constant_print(out, op->results[0]->type->element, op->attributes.bits);
    }
    if (op->code == OP_PERMUTE && op->result_count) {
        text_add(out, " order=[");
        for (int axis = 0; axis < op->results[0]->type->shape.rank; axis++)
            text_printf(out, "%s%d", axis ? ", " : "", op->attributes.order[axis]);
        text_add(out, "]");
    }
    AttributeSpelling spellings[MAX_ATTRIBUTES];
    int count = attribute_spellings(OP_INFO[op->code].attributes, spellings);
    for (int i = 0; i < count; i++) {
        int value = op->attributes.words[i];
        Word name = spellings[i].name, choice = attribute_choice(&spellings[i], value);
        if (!value && !is_always_printed(name))
            continue;
        if (choice.length)
            text_printf(out, " %.*s=%.*s", name.length, name.start, choice.length, choice.start);
        else
            text_printf(out, " %.*s=%d", name.length, name.start, value);
    }
    if (op->text) {
        text_add(out, " ");
        print_quoted(out, op->text);
    }
}

static void print_block(Printer *printer, const Block *block, int depth);

static void print_op(Printer *printer, const Op *op, int depth) {
    Text *out = &printer->body;
    text_printf(out, "%*s", 2 * depth, "");
    print_values(printer, op->results, op->result_count);
    text_printf(out, "%s%s%s", op->result_count ? " = " : "", OP_INFO[op->code].name, op->operand_count ? " " : "");
    print_values(printer, op->operands, op->operand_count);
    print_attributes(out, op);
    for (int i = 0; i < op->result_count; i++) {
        text_add(out, i ? ", " : " : ");
        print_type(printer, op->results[i]->type);
    }
    for (int i = 0; i < ir_block_count(op); i++) {
        const ValueList *arguments = &op->blocks[i]->arguments;
        text_printf(out, " %s ", block_keyword(op->code, i));
        for (int j = 0; j < arguments->count; j++) {
            text_add(out, j ? ", " : "(");
            print_declaration(printer, arguments->items[j]);
        }
        text_add(out, arguments->count ? ") " : "");
        print_block(printer, op->blocks[i], depth);
    }
    text_add(out, "\n");
}

static void print_block(Printer *printer, const Block *block, int depth) {
    text_add(&printer->body, "{\n");
    for (const Op *op = block->first; op; op = op->next)
        print_op(printer, op, depth + 1);
    text_printf(&printer->body, "%*s}", 2 * depth, "");
}

static bool can_name_a_value(const char *name) {
    for (const char *at = name; *at; at++)
        if (!is_name_character(*at))
            return false;
    return *name > '9';
}

static void print_parameters(Printer *printer, const Function *function) {
    Table taken = {0};
    for (int i = 0; i < function->parameters.count; i++) {
        const Parameter *parameter = &function->parameters.items[i];
        Value *value = function->body.arguments.items[i];
        void **holder = table_slot(printer->job, &taken, parameter->name, strlen(parameter->name) + 1);
        bool goes_by_name = !*holder && can_name_a_value(parameter->name);
        *holder = value;
        printer->names[value->id] = goes_by_name ? parameter->name : NULL;
        text_add(&printer->body, i ? ",\n  " : "\n  ");
        print_declaration(printer, value);
        if (!goes_by_name) {
            text_add(&printer->body, " name=");
            print_quoted(&printer->body, parameter->name);
        }
        if (parameter->divisor != 1)
            text_printf(&printer->body, " divisor=%d", parameter->divisor);
    }
}

void ir_print(Text *out, const Function *function) {
    Job *job = out->job;
    Printer printer = {.job = job, .body = {.job = job}, .encodings = {.job = job}};
    printer.names = NEW_ARRAY(job, const char *, function->value_count);
    text_add(&printer.body, "kernel ");
    print_quoted(&printer.body, function->name);
    text_add(&printer.body, " (");
    print_parameters(&printer, function);
    text_add(&printer.body, function->parameters.count ? "\n) " : ") ");
    print_block(&printer, &function->body, 0);

    const Target *target = &function->target;
    text_printf(out, "%s %d %s\n", IR_MAGIC, IR_VERSION, function->has_layouts ? "layouts" : "tiles");
    text_printf(out, "target sm=%d num_warps=%d num_stages=%d\n", target->sm, target->num_warps, target->num_stages);
    if (function->is_persistent)
        text_add(out, function->is_paired ? "persistent paired\n" : "persistent\n");
    if (function->max_programs)
        text_printf(out, "grid max_programs=%d\n", function->max_programs);
    text_add(out, "\n");
    if (printer.encodings.length)
        text_printf(out, "%s\n", text_string(&printer.encodings));
    text_add_bytes(out, printer.body.bytes, printer.body.length);
    text_add(out, "\n");
}
