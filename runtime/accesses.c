// Which buffers a variant may read or write, from its IR.
#include <string.h>

#include "compiler/passes/origins.h"
#include "runtime/variant.h"

typedef struct Touched {
    Origins read, written;
} Touched;

// A pointer that was loaded from memory may point into any buffer.
static Origins origins_of_operands(const Op *op, const Origins *origins, bool pointers_only) {
    Origins all = 0;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        if (dtype_is_pointer(operand->type->element))
            all |= origins[operand->id] ? origins[operand->id] : UINT64_MAX;
        else if (!pointers_only)
            all |= origins[operand->id];
    }
    return all;
}

static Touched find_touched(Function *function) {
    const Origins *origins = find_origins(function, ir_find_uses(function));
    Touched touched = {0};
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        bool is_assembly = op->code == OP_ASM, stores = op->code == OP_STORE || op->code == OP_BOX_STORE;
        if (!is_assembly && !ir_own_effects(op))
            continue;
        Origins reached = origins_of_operands(op, origins, !is_assembly);
        if (!stores)
            touched.read |= reached;
        if (stores || op->code == OP_ATOMIC || (is_assembly && !op->attributes.assembly.pure))
            touched.written |= reached;
    }
    return touched;
}

// A tuple's members are called `name.0`.
static int parameter_behind(Job *job, const tilec_kernel *kernel, const char *name) {
    int index = tilec_kernel_parameter_index(kernel, name);
    return index >= 0 ? index : tilec_kernel_parameter_index(kernel, job_copy(job, name, strcspn(name, ".")));
}

typedef struct Inquiry {
    const Code *code;
    unsigned *accesses;
} Inquiry;

static void find_accesses(Job *job, void *data) {
    const Inquiry *inquiry = data;
    const Code *code = inquiry->code;
    Reading *reading = NEW(job, Reading);
    *reading = (Reading){.job = job, .kernel = code->kernel};
    Function *function =
        reading_specialise(reading, code->signature.items, code->settings.target, NEW(job, LayoutSource));
    Touched touched = find_touched(function);
    for (int i = 0, pointers = 0; i < function->parameters.count; i++) {
        if (!dtype_is_pointer(function->body.arguments.items[i]->type->element))
            continue;
        Origins own = UINT64_C(1) << pointers++ % 64;
        int index = parameter_behind(job, code->kernel, function->parameters.items[i].name);
        JOB_REQUIRE(job, index >= 0);
        inquiry->accesses[index] |=
            (touched.read & own ? TILEC_MAY_READ : 0) | (touched.written & own ? TILEC_MAY_WRITE : 0);
    }
}

tilec_error *tilec_variant_accesses(tilec_variant *variant, unsigned *accesses) {
    for (int i = 0; i < variant->code->kernel->parameter_count; i++)
        accesses[i] = 0;
    return call_deep(find_accesses, &(Inquiry){variant->code, accesses});
}
