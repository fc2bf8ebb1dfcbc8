// Reads the text form that docs/ir.md describes. It checks spelling and names; the verifier checks the rest.
#include "compiler/ir/spelling.h"
#include "compiler/ir/text.h"
#include "compiler/ir/upgrade.h"
#include "compiler/ir/verify.h"

enum { MAX_PARAMETERS = 1024, MAX_QUOTED_IN_MESSAGE = 40 };

typedef LIST(Word) WordList;

// Text.

const Place *parser_place(Parser *parser, const char *at) {
    if (at < parser->counted) {
        parser->counted = parser->file->text;
        parser->line = parser->column = 1;
    }
    for (; parser->counted < at; parser->counted++) {
        char c = *parser->counted;
        parser->line += c == '\n';
        parser->column = c == '\n' ? 1 : parser->column + ((c & 0xC0) != 0x80);
    }
    Place *place = NEW(parser->job, Place);
    *place = (Place){.file = parser->file, .line = parser->line, .column = parser->column};
    return place;
}

#define FAIL(parser, at, ...) fail_at((parser)->job, parser_place(parser, at), __VA_ARGS__)
#define QUOTE(word) min_int((word).length, MAX_QUOTED_IN_MESSAGE), (word).start

// Skips blanks and a comment, but not the line's end.
static const char *skip_blanks(const char *at) {
    at += strspn(at, " \t\r");
    return at[0] == '/' && at[1] == '/' ? at + strcspn(at, "\n") : at;
}

static const char *skip_lines(const char *at) {
    for (at = skip_blanks(at); *at == '\n';)
        at = skip_blanks(at + 1);
    return at;
}

static char peek(Parser *parser) {
    parser->at = skip_blanks(parser->at);
    return *parser->at;
}

bool parser_accept(Parser *parser, char c) {
    bool found = peek(parser) == c;
    parser->at += found;
    return found;
}

static void expect(Parser *parser, char c) {
    if (!parser_accept(parser, c))
        FAIL(parser, parser->at, "expected `%c`%s", c, *parser->at ? "" : ", but the text ends here");
}

void parser_end_line(Parser *parser) {
    if (peek(parser) && *parser->at != '\n')
        FAIL(parser, parser->at, "expected the end of the line");
    parser->at = skip_lines(parser->at);
}

// A name, number or element type; empty if there is none.
static Word peek_word(Parser *parser) {
    peek(parser);
    Word word = {parser->at, 0};
    for (char c = *word.start; is_name_character(c) || c == '-' || c == '+' || c == '*';)
        c = word.start[++word.length];
    return word;
}

static Word read_word(Parser *parser, const char *wanted) {
    Word word = peek_word(parser);
    if (!word.length)
        FAIL(parser, parser->at, "expected %s%s", wanted, *parser->at ? "" : ", but the text ends here");
    parser->at += word.length;
    return word;
}

bool parser_accept_word(Parser *parser, const char *wanted) {
    Word word = peek_word(parser);
    bool found = word_is(word, wanted);
    parser->at += found ? word.length : 0;
    return found;
}

static void expect_word(Parser *parser, const char *wanted) {
    if (!parser_accept_word(parser, wanted))
        FAIL(parser, parser->at, "expected `%s`", wanted);
}

static int read_integer(Parser *parser) {
    Word word = read_word(parser, "a number");
    uint64_t bits = 0;
    if (!constant_parse(word, DTYPE_I32, &bits))
        FAIL(parser, word.start, "expected a whole number that fits 32 bits");
    return (int)sign_extend(bits, 32);
}

// setting: name '=' integer
int parser_read_setting(Parser *parser, const char *name) {
    expect_word(parser, name);
    expect(parser, '=');
    return read_integer(parser);
}

static char read_escape(Parser *parser) {
    const char *start = parser->at - 1;
    char c = *parser->at++;
    if (c == 'n' || c == '"' || c == '\\')
        return c == 'n' ? '\n' : c;
    uint64_t byte = 0;
    if (c == 'x' && parser->at[0] && parser->at[1]) {
        const char digits[] = {'0', 'x', parser->at[0], parser->at[1]};
        parser->at += 2;
        if (constant_parse((Word){digits, sizeof digits}, DTYPE_U8, &byte) && byte)
            return (char)byte;
    }
    FAIL(parser, start, "the escapes are \\n, \\\", \\\\ and \\x01 to \\xFF");
}

static const char *read_string(Parser *parser) {
    expect(parser, '"');
    const char *start = parser->at - 1;
    Text text = {.job = parser->job};
    for (char c = *parser->at++; c != '"'; c = *parser->at++) {
        if (!c || c == '\n')
            FAIL(parser, start, "this string has no closing quote");
        if (c == '\\')
            c = read_escape(parser);
        text_add_bytes(&text, &c, 1);
    }
    return text_string(&text);
}

// name: ('%' | '#') word. The result includes the sign.
static Word read_name(Parser *parser, char sign) {
    expect(parser, sign);
    Word name = {parser->at - 1, 1};
    for (; is_name_character(*parser->at); parser->at++)
        name.length++;
    if (name.length == 1)
        FAIL(parser, parser->at, "expected a name after `%c`", sign);
    return name;
}

// Types and values.

// shape: ['[' integer {',' integer} ']']
static Shape read_shape(Parser *parser) {
    Shape shape = {0};
    if (!parser_accept(parser, '['))
        return shape;
    do {
        const char *start = skip_blanks(parser->at);
        int extent = read_integer(parser);
        if (extent <= 0 || !is_power_of_two((uint64_t)extent))
            FAIL(parser, start, "an extent must be a power of two, not %d", extent);
        if (shape.rank == MAX_RANK)
            FAIL(parser, start, "a tile may have at most %d axes", MAX_RANK);
        shape.bits[shape.rank++] = (uint8_t)lowest_bit((uint64_t)extent);
        if (shape_bits(&shape) > MAX_TILE_BITS)
            FAIL(parser, start, "a tile may have at most 2^%d elements", MAX_TILE_BITS);
    } while (parser_accept(parser, ','));
    expect(parser, ']');
    return shape;
}

static const Encoding *read_encoding_name(Parser *parser, const Shape *shape) {
    Word name = read_name(parser, '#');
    const Encoding *encoding = table_get(&parser->encodings, name.start, (size_t)name.length);
    if (!encoding)
        FAIL(parser, name.start, "the layout %.*s is not defined", QUOTE(name));
    const char *fault = shape->rank ? encoding_check(encoding, shape, parser->warp_bits) : "a scalar has no layout";
    if (fault)
        FAIL(parser, name.start, "the layout %.*s does not suit this type: %s", QUOTE(name), fault);
    return encoding;
}

// type: 'token' | ['buffer' '<' integer '>'] element shape [name]
static const Type *read_type(Parser *parser) {
    if (parser_accept_word(parser, "token"))
        return &TOKEN_TYPE;
    int stages = 0;
    if (parser_accept_word(parser, "buffer")) {
        expect(parser, '<');
        stages = read_integer(parser);
        if (stages < 1)
            FAIL(parser, parser->at, "a buffer has at least one stage");
        expect(parser, '>');
    }
    Word word = read_word(parser, "a type");
    DType element = DTYPE_I1;
    if (!dtype_parse(word.start, (size_t)word.length, &element))
        FAIL(parser, word.start, "`%.*s` is not a type", QUOTE(word));
    Shape shape = read_shape(parser);
    const Encoding *encoding = peek(parser) == '#' ? read_encoding_name(parser, &shape) : NULL;
    return ir_buffer_type(parser->function, element, &shape, encoding, stages);
}

static void define(Parser *parser, Word name, Value *value) {
    void **slot = table_slot(parser->job, &parser->values, name.start, (size_t)name.length);
    if (*slot)
        FAIL(parser, name.start, "%.*s is already defined", QUOTE(name));
    *slot = value;
    PUSH(parser->job, parser->in_scope, slot);
}

static Value *read_operand(Parser *parser) {
    Word name = read_name(parser, '%');
    Value *value = table_get(&parser->values, name.start, (size_t)name.length);
    if (!value)
        FAIL(parser, name.start, "%.*s is not defined before this, in this block or one around it", QUOTE(name));
    return value;
}

// Operations.

static Opcode read_opcode(Parser *parser) {
    Word word = read_word(parser, "an operation or `}`");
    for (int code = 0; code < OPCODE_COUNT; code++)
        if (word_is(word, OP_INFO[code].name))
            return (Opcode)code;
    FAIL(parser, word.start, "`%.*s` is not an operation", QUOTE(word));
}

// order: 'order' '=' '[' integer {',' integer} ']'. Returns the number of axes.
static int read_order(Parser *parser, Op *op) {
    expect_word(parser, "order");
    expect(parser, '=');
    expect(parser, '[');
    int count = 0;
    do {
        const char *start = skip_blanks(parser->at);
        int axis = read_integer(parser);
        if (axis < 0 || axis >= MAX_RANK || count == MAX_RANK)
            FAIL(parser, start, "a tile has at most %d axes, counted from 0", MAX_RANK);
        op->attributes.order[count++] = (uint8_t)axis;
    } while (parser_accept(parser, ','));
    expect(parser, ']');
    return count;
}

static int read_choice(Parser *parser, const AttributeSpelling *spelling) {
    Word word = read_word(parser, "a value");
    for (int value = 0; attribute_choice(spelling, value).length; value++)
        if (words_equal(word, attribute_choice(spelling, value)))
            return value;
    FAIL(parser, word.start, "`%.*s` must be one of %.*s", QUOTE(spelling->name), spelling->choices.length,
         spelling->choices.start);
}

// attributes: {word '=' word}
static void read_attributes(Parser *parser, Op *op) {
    AttributeSpelling spellings[MAX_ATTRIBUTES];
    int count = attribute_spellings(attributes_in_version(op->code, parser->version), spellings);
    for (Word name = peek_word(parser); name.length && *skip_blanks(name.start + name.length) == '=';
         name = peek_word(parser)) {
        int i = 0;
        while (i < count && !words_equal(name, spellings[i].name))
            i++;
        if (i == count)
            FAIL(parser, name.start, "`%s` has no attribute `%.*s`", OP_INFO[op->code].name, QUOTE(name));
        parser->at += name.length;
        expect(parser, '=');
        op->attributes.words[i] =
            spellings[i].choices.length ? read_choice(parser, &spellings[i]) : read_integer(parser);
    }
}

static void read_op(Parser *parser, Block *block);

// body: '{' newline {operation} '}'
static void read_body(Parser *parser, Block *block) {
    expect(parser, '{');
    parser_end_line(parser);
    while (!parser_accept(parser, '}'))
        read_op(parser, block);
}

// block: keyword ['(' name ':' type {',' name ':' type} ')'] body
void parser_read_block(Parser *parser, Block *block, const char *keyword) {
    expect_word(parser, keyword);
    if (++parser->depth > MAX_BLOCK_DEPTH)
        FAIL(parser, parser->at, "blocks may nest at most %d deep", MAX_BLOCK_DEPTH);
    int outer_count = parser->in_scope.count, outer_warp_bits = parser->warp_bits;
    if (block->owner->code == OP_ROLE)
        parser->warp_bits = min_int(lowest_bit((uint64_t)block->owner->attributes.role.warps), MAX_WARP_BITS);
    if (parser_accept(parser, '(')) {
        do {
            Word name = read_name(parser, '%');
            expect(parser, ':');
            define(parser, name, ir_add_argument(parser->function, block, read_type(parser)));
        } while (parser_accept(parser, ','));
        expect(parser, ')');
    }
    read_body(parser, block);
    while (parser->in_scope.count > outer_count)
        *parser->in_scope.items[--parser->in_scope.count] = NULL;
    parser->warp_bits = outer_warp_bits;
    parser->depth--;
}

// details: [name {',' name}] [constant | order] attributes [string] [':' type {',' type}]
static void read_details(Parser *parser, Op *op, int result_count) {
    for (bool more = peek(parser) == '%'; more; more = parser_accept(parser, ','))
        ir_add_operand(parser->function, op, read_operand(parser));
    Word constant = op->code == OP_CONSTANT ? read_word(parser, "the constant's value") : (Word){0};
    int axis_count = op->code == OP_PERMUTE ? read_order(parser, op) : 0;
    read_attributes(parser, op);
    if (OP_INFO[op->code].traits & HAS_TEXT)
        op->text = read_string(parser);
    for (int i = 0; i < result_count; i++) {
        expect(parser, i ? ',' : ':');
        ir_add_result(parser->function, op, read_type(parser));
    }
    if (!result_count)
        return;
    const Type *type = op->results[0]->type;
    if (op->code == OP_CONSTANT && !constant_parse(constant, type->element, &op->attributes.bits))
        FAIL(parser, constant.start, "`%.*s` is not a value of %s", QUOTE(constant), dtype_name(type->element));
    if (op->code == OP_PERMUTE && axis_count != type->shape.rank)
        fail_at(parser->job, op->place, "`order` must name each of the result's %d axes", type->shape.rank);
}

// operation: [name {',' name} '='] word details {block} newline
static void read_op(Parser *parser, Block *block) {
    WordList results = {0};
    for (bool more = peek(parser) == '%'; more; more = parser_accept(parser, ',')) {
        Word name = read_name(parser, '%');
        PUSH(parser->job, results, name);
    }
    if (results.count)
        expect(parser, '=');
    const Place *place = parser_place(parser, skip_blanks(parser->at));
    Op *op = ir_op(parser->function, read_opcode(parser), NULL, 0);
    op->place = place;
    ir_insert(block, NULL, op);
    read_details(parser, op, results.count);
    if (op->code == OP_SPECIALISE && parser->version == OLDEST_IR_VERSION)
        read_old_roles(parser, op);
    else
        for (int i = 0; i < ir_block_count(op); i++)
            parser_read_block(parser, op->blocks[i], block_keyword(op->code, i));
    for (int i = 0; i < results.count; i++)
        define(parser, results.items[i], op->results[i]);
    parser_end_line(parser);
}

// The top level.

// header: 'tilec-ir' integer ('tiles' | 'layouts') newline 'target' setting setting setting newline
static void read_header(Parser *parser) {
    Function *function = parser->function;
    expect_word(parser, IR_MAGIC);
    const char *start = skip_blanks(parser->at);
    parser->version = read_integer(parser);
    if (parser->version < OLDEST_IR_VERSION || parser->version > IR_VERSION)
        FAIL(parser, start, "this is version %d of the IR, and this tilec reads versions %d to %d", parser->version,
             OLDEST_IR_VERSION, IR_VERSION);
    function->has_layouts = parser_accept_word(parser, "layouts");
    if (!function->has_layouts && !parser_accept_word(parser, "tiles"))
        FAIL(parser, parser->at, "expected `tiles` or `layouts`");
    parser_end_line(parser);
    start = parser->at;
    expect_word(parser, "target");
    function->target.sm = parser_read_setting(parser, "sm");
    function->target.num_warps = parser_read_setting(parser, "num_warps");
    function->target.num_stages = parser_read_setting(parser, "num_stages");
    const char *fault = ir_target_fault(&function->target);
    if (fault)
        FAIL(parser, start, "%s", fault);
    parser->warp_bits = ir_warp_bits(function);
    parser_end_line(parser);
}

// definition: name '=' encoding newline
static void read_encoding_definition(Parser *parser) {
    Word name = read_name(parser, '#');
    void **slot = table_slot(parser->job, &parser->encodings, name.start, (size_t)name.length);
    if (*slot)
        FAIL(parser, name.start, "%.*s is already defined", QUOTE(name));
    expect(parser, '=');
    *slot = NEW(parser->job, Encoding);
    const char *fault = encoding_parse(&parser->at, *slot);
    if (fault)
        FAIL(parser, parser->at, "%s", fault);
    parser_end_line(parser);
}

// parameter: name ':' type ['name' '=' string] [setting]
static void read_parameter(Parser *parser) {
    Word name = read_name(parser, '%');
    if (parser->function->parameters.count == MAX_PARAMETERS)
        FAIL(parser, name.start, "a kernel may have at most %d parameters", MAX_PARAMETERS);
    expect(parser, ':');
    const Type *type = read_type(parser);
    if (!type_is_scalar(type) || type_is_buffer(type))
        FAIL(parser, name.start, "a parameter must be a scalar");
    const char *spelling = job_copy(parser->job, name.start + 1, (size_t)name.length - 1);
    if (parser_accept_word(parser, "name")) {
        expect(parser, '=');
        spelling = read_string(parser);
    }
    int divisor = word_is(peek_word(parser), "divisor") ? parser_read_setting(parser, "divisor") : 1;
    define(parser, name, ir_add_parameter(parser->function, spelling, type->element, divisor));
}

// kernel: 'kernel' string '(' [parameter {',' parameter}] ')' body
static void read_kernel(Parser *parser) {
    parser->function->place = parser_place(parser, parser->at);
    expect_word(parser, "kernel");
    parser->function->name = read_string(parser);
    expect(parser, '(');
    parser->at = skip_lines(parser->at);
    for (bool more = peek(parser) != ')'; more; more = parser_accept(parser, ',')) {
        parser->at = skip_lines(parser->at);
        read_parameter(parser);
        parser->at = skip_lines(parser->at);
    }
    expect(parser, ')');
    read_body(parser, &parser->function->body);
}

bool ir_is_text(const char *text, size_t length) {
    const char *end = text + length;
    while (text < end) {
        if (end - text >= 2 && memcmp(text, "//", 2) == 0)
            text = memchr(text, '\n', (size_t)(end - text));
        else if (*text && strchr(" \t\r\n", *text))
            text++;
        else
            break;
        text = text ? text : end;
    }
    return (size_t)(end - text) >= strlen(IR_MAGIC) && memcmp(text, IR_MAGIC, strlen(IR_MAGIC)) == 0;
}

// text: header ['persistent' ['paired'] newline] ['grid' 'max_programs' '=' number newline] {definition} kernel
Function *ir_parse(Job *job, LayoutSource *layouts, const SourceFile *file) {
    Parser parser = {.job = job, .file = file, .counted = file->text, .line = 1, .column = 1};
    parser.at = skip_lines(file->text);
    parser.function = ir_function(job, layouts, "", (Target){0});
    read_header(&parser);
    if (parser.version == OLDEST_IR_VERSION) {
        read_old_launch(&parser);
    } else if (parser_accept_word(&parser, "persistent")) {
        parser.function->is_persistent = true;
        parser.function->is_paired = parser_accept_word(&parser, "paired");
        parser_end_line(&parser);
    }
    if (parser_accept_word(&parser, "grid")) {
        parser.function->max_programs = parser_read_setting(&parser, "max_programs");
        parser_end_line(&parser);
    }
    while (peek(&parser) == '#')
        read_encoding_definition(&parser);
    read_kernel(&parser);
    parser.at = skip_lines(parser.at);
    if (parser.at != file->text + file->length)
        FAIL(&parser, parser.at, "expected nothing after the kernel");
    if (parser.version == OLDEST_IR_VERSION)
        upgrade_function(&parser);
    ir_verify(parser.function, STATUS_INVALID);
    return parser.function;
}
