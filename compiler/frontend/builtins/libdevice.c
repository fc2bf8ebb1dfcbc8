// NVIDIA's math library, under the names that Triton gives its functions.
#include "compiler/frontend/builtins/builtins.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/modules/modules.h"
#include "compiler/frontend/tensors.h"

enum { MAX_OPERANDS = 4 };

static const struct {
    const char *name, *overloads;
} FUNCTIONS[] = {
#define FUNCTION(name, overloads) {name, overloads},
#include "compiler/frontend/builtins/libdevice.def"
};

static DType letter_type(char letter) {
    static const char LETTERS[] = "fdiluqb";
    static const DType TYPES[] = {DTYPE_FP32, DTYPE_FP64, DTYPE_I32, DTYPE_I64, DTYPE_U32, DTYPE_U64, DTYPE_I32};
    return TYPES[strchr(LETTERS, letter) - LETTERS];
}

static const char *next_overload(const char *overload) {
    overload = strchrnul(overload, ' ');
    return overload + (*overload == ' ');
}

// Where no overload takes a Python number in its own type, it may take that of any float parameter.
static const char *find_overload(const char *overloads, const Object *operands, Value *const *values, int count) {
    for (int pass = 0; pass < 2; pass++)
        for (const char *overload = overloads; *overload; overload = next_overload(overload)) {
            bool fits = true;
            for (int i = 0; i < count; i++)
                fits &= letter_type(overload[i]) == element_of(values[i]) ||
                        (pass && is_number(operands[i]) && dtype_is_float(letter_type(overload[i])));
            if (fits)
                return overload;
        }
    return NULL;
}

static _Noreturn void fail_for_types(Reader *r, const char *overloads, Value *const *values, int count) {
    Text taken = {.job = r->job}, given = {.job = r->job};
    for (const char *overload = overloads; *overload; overload = next_overload(overload))
        for (int i = 0; i < count; i++)
            text_printf(&taken, "%s%s%s",
                        i              ? ", "
                        : taken.length ? " or ("
                                       : "(",
                        spell_str(r, make_type(letter_type(overload[i]))), i == count - 1 ? ")" : "");
    for (int i = 0; i < count; i++)
        text_printf(&given, "%s%s", i ? ", " : "", spell_str(r, make_type(element_of(values[i]))));
    fail(r, "`%s` takes %s, not (%s); convert with `.to(...)`", called_title(r), text_string(&taken),
         text_string(&given));
}

static Object build_overload(Reader *r, const char *overload, Value **values, int count) {
    broadcast_together(r, values, count);
    const char *result = overload + count + 1, *symbol = result + 2;
    Op *op = build_op(&r->builder, OP_LIBDEVICE, values, count);
    op->text = job_format(r->job, "__nv_%.*s", (int)strcspn(symbol, " "), symbol);
    Value *value =
        ir_add_result(r->builder.function, op, tile_type(r, letter_type(*result), shape_of(op->operands[0])));
    return make_tensor(*result == 'b' ? cast_to(r, value, DTYPE_I1) : value);
}

static Object call_libdevice(Reader *r, const Call *call) {
    const Object *operands = call->values;
    const char *overloads = FUNCTIONS[call->builtin->variant].overloads;
    int count = (int)strcspn(overloads, ">");
    Value *values[MAX_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        values[i] = need_tensor(r, operands[i], job_format(r->job, "arg%d", i));
    const char *overload = find_overload(overloads, operands, values, count);
    if (!overload)
        fail_for_types(r, overloads, values, count);
    // That is one instruction, the same as the language's own.
    if (count == 1 && strcmp(call->builtin->name, "rsqrt") == 0 && is_tensor(operands[0]) &&
        element_of(values[0]) == DTYPE_FP32)
        return call_with(r, language_attribute(r, "rsqrt"), operands, 1);
    for (int i = 0; i < count; i++)
        values[i] = is_number(operands[i]) ? literal(r, operands[i], letter_type(overload[i])) : values[i];
    return build_overload(r, overload, values, count);
}

static Builtin row_of(int function) {
    static const char *const SIGNATURES[MAX_OPERANDS] = {"arg0", "arg0 arg1", "arg0 arg1 arg2", "arg0 arg1 arg2 arg3"};
    const char *signature = SIGNATURES[strcspn(FUNCTIONS[function].overloads, ">") - 1];
    return (Builtin){"libdevice", FUNCTIONS[function].name, signature, call_libdevice, BUILDS_IR, function};
}

Object libdevice_function(Reader *r, const char *name) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (strcmp(FUNCTIONS[i].name, name) != 0)
            continue;
        Builtin builtin = row_of(i);
        return (Object){.kind = OBJECT_BUILTIN, .builtin = job_copy(r->job, &builtin, sizeof builtin)};
    }
    return UNBOUND;
}

// As in "`__nv_ilogbf` from (fp32) to i32".
static void describe_overload(Text *out, const char *overload) {
    const char *arrow = strchr(overload, '>'), *symbol = strchr(arrow, ':') + 1;
    text_printf(out, "`__nv_%.*s` from ", (int)strcspn(symbol, " "), symbol);
    for (const char *letter = overload; letter < arrow; letter++)
        text_printf(out, "%s%s", letter == overload ? "(" : ", ", dtype_name(letter_type(*letter)));
    text_printf(out, ") to %s", dtype_name(arrow[1] == 'b' ? DTYPE_I1 : letter_type(arrow[1])));
}

void catalogue_libdevice(Catalogue *catalogue) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        Builtin row = row_of(i);
        Text signature = {.job = catalogue->job};
        text_printf(&signature, "%s\n", row.signature);
        for (const char *overload = FUNCTIONS[i].overloads; *overload; overload = next_overload(overload)) {
            describe_overload(&signature, overload);
            text_add(&signature, *next_overload(overload) ? ", or " : ".");
        }
        row.signature = text_string(&signature);
        catalogue_add_row(catalogue, &row, "libdevice");
    }
}

void suggest_from_libdevice(Suggestion *suggestion) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        suggestion_consider(suggestion, FUNCTIONS[i].name);
}

// The overload that has this symbol and takes operands of these widths and kinds; or null.
static const char *overload_of_symbol(const char *symbol, Value *const *values, int count) {
    for (int row = 0; row < COUNT_OF(FUNCTIONS); row++)
        for (const char *overload = FUNCTIONS[row].overloads; *overload; overload = next_overload(overload)) {
            const char *name = strchr(overload, ':') + 1;
            bool fits = (int)strcspn(overload, ">") == count && strcspn(name, " ") == strlen(symbol) &&
                        strncmp(name, symbol, strlen(symbol)) == 0;
            for (int i = 0; fits && i < count; i++)
                fits = dtype_bits(letter_type(overload[i])) == dtype_bits(element_of(values[i])) &&
                       dtype_is_float(letter_type(overload[i])) == dtype_is_float(element_of(values[i]));
            if (fits)
                return overload;
        }
    return NULL;
}

// How a library reaches a function of libdevice by its symbol. The dict leads from the operands' types to that symbol
// and the result's type.
static Object extern_elementwise(Reader *r, const Call *call) {
    const Sequence *operands = items_of(r, argument(call, "args"));
    Object types = make_sequence(r, OBJECT_TUPLE, NULL, operands->count);
    Value **values = NEW_ARRAY(r->job, Value *, operands->count);
    for (int i = 0; i < operands->count; i++) {
        values[i] = need_tensor(r, operands->items[i], "args");
        types.sequence->items[i] = make_type(element_of(values[i]));
    }
    Object entry = get_item(r, argument(call, "arg_type_symbol_dict"), types);
    const char *symbol = need_string(r, get_item(r, entry, make_integer(0)), "arg_type_symbol_dict");
    DType type = need_dtype(r, get_item(r, entry, make_integer(1)), "arg_type_symbol_dict");
    bool is_nvidias = strncmp(symbol, "__nv_", strlen("__nv_")) == 0;
    const char *overload = is_nvidias ? overload_of_symbol(symbol + strlen("__nv_"), values, operands->count) : NULL;
    if (!overload)
        fail(r, "`%s` is no function of libdevice for %s, and other libraries are not supported", symbol,
             spell_str(r, types));
    for (int i = 0; i < operands->count; i++)
        values[i] = cast_to(r, values[i], letter_type(overload[i]));
    return make_tensor(cast_to(r, build_overload(r, overload, values, operands->count).tensor, type));
}

const Builtin EXTERN_BUILTINS[] = {
    {"tl", "extern_elementwise",
     "lib_name lib_path args arg_type_symbol_dict is_pure\n"
     "Calls a function of libdevice on each element. `arg_type_symbol_dict` maps the arguments' types to its "
     "symbol and its result's type.",
     extern_elementwise, BUILDS_IR, 0},
    {0},
};
