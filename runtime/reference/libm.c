// libdevice's functions: from libm, in double, where it has them, and otherwise through the hook.
#include <math.h>

#include "compiler/ir/evaluate.h"
#include "runtime/reference/machine.h"

typedef struct LibmFunction {
    const char *name;
    double (*unary)(double);
    double (*binary)(double, double);
} LibmFunction;

#define UNARY(name) {"__nv_" #name, name, NULL}
#define BINARY(name) {"__nv_" #name, NULL, name}

static const LibmFunction FUNCTIONS[] = {
    UNARY(acos),  UNARY(acosh),      UNARY(asin),   UNARY(asinh),     UNARY(atan),      UNARY(atanh),  UNARY(cbrt),
    UNARY(ceil),  UNARY(cos),        UNARY(cosh),   UNARY(erf),       UNARY(erfc),      UNARY(exp),    UNARY(exp10),
    UNARY(exp2),  UNARY(expm1),      UNARY(fabs),   UNARY(floor),     UNARY(j0),        UNARY(j1),     UNARY(log),
    UNARY(log10), UNARY(log1p),      UNARY(log2),   UNARY(logb),      UNARY(nearbyint), UNARY(rint),   UNARY(round),
    UNARY(sin),   UNARY(sinh),       UNARY(sqrt),   UNARY(tan),       UNARY(tanh),      UNARY(tgamma), UNARY(trunc),
    UNARY(y0),    UNARY(y1),         BINARY(atan2), BINARY(copysign), BINARY(fdim),     BINARY(fmod),  BINARY(hypot),
    BINARY(pow),  BINARY(remainder),
};

// The fp32 form of a function has an `f` after its name.
static const LibmFunction *find_in_libm(const Op *op) {
    DType element = op->results[0]->type->element;
    for (int i = 0; i < op->operand_count; i++)
        if (op->operands[i]->type->element != element)
            return NULL;
    for (int i = 0; i < COUNT_OF(FUNCTIONS) && (element == DTYPE_FP32 || element == DTYPE_FP64); i++) {
        size_t length = strlen(FUNCTIONS[i].name);
        if (strncmp(op->text, FUNCTIONS[i].name, length) == 0 &&
            strcmp(op->text + length, element == DTYPE_FP32 ? "f" : "") == 0)
            return op->operand_count == (FUNCTIONS[i].unary ? 1 : 2) ? &FUNCTIONS[i] : NULL;
    }
    return NULL;
}

void execute_libdevice(Machine *machine, const Op *op) {
    const LibmFunction *function = find_in_libm(op);
    if (!function) {
        execute_foreign(machine, op);
        return;
    }
    DType element = op->results[0]->type->element;
    const uint64_t *first = words_of(machine, op->operands[0]);
    const uint64_t *last = words_of(machine, op->operands[op->operand_count - 1]);
    uint64_t *results = words_of(machine, op->results[0]);
    for (size_t i = 0, count = word_count(op->results[0]); i < count; i++) {
        double x = float_value(element, first[i]);
        results[i] = float_bits(element, function->unary ? function->unary(x)
                                                         : function->binary(x, float_value(element, last[i])));
    }
}

void execute_foreign(Machine *machine, const Op *op) {
    if (!machine->hook.evaluate)
        fail_at(machine->job, op->place, "this `%s` needs the simulator, which this launch does not have",
                OP_INFO[op->code].name);
    // Not in the scratch, which a reduction around this operation may be using.
    void **arrays = table_slot(machine->job, &machine->foreign_arrays, &op->id, sizeof op->id);
    if (!*arrays)
        *arrays = (void *)NEW_ARRAY(machine->job, uint64_t *, op->operand_count + op->result_count);
    uint64_t **operands = *arrays, **results = operands + op->operand_count;
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = words_of(machine, op->operands[i]);
    for (int i = 0; i < op->result_count; i++)
        results[i] = words_of(machine, op->results[i]);
    ForeignCall call = {op, machine->launch, (const uint64_t *const *)operands, results,
                        (int)word_count(op->results[0])};
    machine->hook.evaluate(machine->job, machine->hook.data, &call);
    machine->memory_version += ir_own_effects(op) != 0;
}
