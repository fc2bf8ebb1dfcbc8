// Reads and writes are put down to the pointer parameters that their addresses come from. An address that is written to
// is also traced backwards, to the integers that it may have been made from.
#include "runtime/accesses.h"

#include "compiler/analysis/origins.h"
#include "compiler/ir/carried.h"

// What a traced value is: part of a written address, or of the address of a table that such a one is loaded from.
typedef enum Role { ROLE_WRITTEN = 1, ROLE_TABLE = 2 } Role;

typedef struct Lead {
    const Value *value;
    Role role;
} Lead;

typedef struct Survey {
    Job *job;
    Footprint *footprint;
    Origins read, written;
    unsigned char *roles; // by value
    LIST(Lead) leads;
} Survey;

static bool is_pointer(const Value *value) {
    return dtype_is_pointer(value->type->element);
}

static void add_lead(Survey *survey, const Value *value, Role role) {
    DType element = value->type->element;
    if (dtype_bits(element) != 64 || element == DTYPE_FP64 || survey->roles[value->id] & role)
        return;
    survey->roles[value->id] |= role;
    PUSH(survey->job, survey->leads, ((Lead){value, role}));
}

static void follow(Survey *survey, Lead lead) {
    int slot = 0;
    const Op *owner = slot_of_value(lead.value, &slot), *op = lead.value->op;
    if (owner) {
        Slot carried = slot_values(owner, slot);
        for (int i = 0; i < carried.count; i++)
            add_lead(survey, carried.values[i], lead.role);
    } else if (op && (op->code == OP_LOAD || op->code == OP_ATOMIC)) {
        survey->footprint->follows_addresses |= lead.role == ROLE_TABLE;
        add_lead(survey, op->operands[0], ROLE_TABLE);
    } else if (op) {
        int count = op->code == OP_ADDPTR ? 1 : op->operand_count; // an offset is no address
        for (int i = 0; i < count; i++)
            add_lead(survey, op->operands[i], lead.role);
    }
}

// A pointer that was loaded from memory may point into any buffer.
static void note_access(Survey *survey, const Op *op, const Origins *origins) {
    bool is_assembly = op->code == OP_ASM, stores = op->code == OP_STORE || op->code == OP_BOX_STORE;
    bool writes = stores || ir_is_atomic_write(op) || (is_assembly && !op->attributes.assembly.pure);
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i];
        if (!is_pointer(operand) && !is_assembly)
            continue;
        bool is_loaded = is_pointer(operand) && !origins[operand->id];
        Origins reached = is_loaded ? UINT64_MAX : origins[operand->id];
        survey->read |= stores ? 0 : reached;
        if (!writes)
            continue;
        survey->written |= reached;
        survey->footprint->writes_elsewhere |= is_loaded;
        add_lead(survey, operand, ROLE_WRITTEN);
    }
}

static void survey_function(Survey *survey, Function *function) {
    const Origins *origins = find_origins(function, ir_find_uses(function));
    survey->roles = NEW_ARRAY(survey->job, unsigned char, function->value_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        if (op->code == OP_ASM || ir_own_effects(op))
            note_access(survey, op, origins);
    while (survey->leads.count)
        follow(survey, survey->leads.items[--survey->leads.count]);
}

void find_footprint(const Code *code, Function *function, Footprint *footprint) {
    Job *job = function->job;
    Survey survey = {.job = job, .footprint = footprint};
    survey_function(&survey, function);
    for (int i = 0, pointers = 0; i < function->parameters.count; i++) {
        const Value *parameter = function->body.arguments.items[i];
        Role holding = is_pointer(parameter) ? ROLE_TABLE : ROLE_WRITTEN;
        int index = code_parameter_behind(job, code, function->parameters.items[i].name);
        if (footprint->holds_addresses && survey.roles[parameter->id] & holding)
            footprint->holds_addresses[index] = true;
        if (!is_pointer(parameter))
            continue;
        Origins own = UINT64_C(1) << pointers++ % 64;
        footprint->accesses[index] |=
            (survey.read & own ? TILEC_MAY_READ : 0) | (survey.written & own ? TILEC_MAY_WRITE : 0);
    }
}

typedef struct Inquiry {
    const Code *code;
    Footprint footprint;
} Inquiry;

static void inquire(Job *job, void *data) {
    Inquiry *inquiry = data;
    find_footprint(inquiry->code, code_specialise(job, inquiry->code), &inquiry->footprint);
}

tilec_error *tilec_variant_accesses(tilec_variant *variant, unsigned *accesses) {
    for (int i = 0; i < variant->code->kernel->parameter_count; i++)
        accesses[i] = 0;
    return call_deep(inquire, &(Inquiry){variant->code, {.accesses = accesses}});
}
