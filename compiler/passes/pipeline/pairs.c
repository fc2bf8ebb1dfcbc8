// Rows that lie across two lines take twice the requests, and the second-level cache then cannot feed the tensor cores.
// So the workers of such a kernel form *pairs*, which are clusters of two, and a pair runs two neighbouring programs.
// Those mostly have one operand in common, and the first worker then loads it for both.
//
// Which operand that is depends on how the kernel orders its programs, and may change along the grid. So each producer
// works out its partner's corner too, and compares:
//
//     row, partners_row = tile_of(program), tile_of(program ^ 1)
//     produce ring, phase, map, k, row, has_partner, is_common = has_partner & row == partners_row
//
// A pair keeps step, which costs small tiles up to a tenth. Rows that start on a line gain nothing in return.
#include "compiler/ir/carried.h"
#include "compiler/ir/roles.h"
#include "compiler/passes/pipeline/lowering.h"

// What a worker knows of the value that its partner has.
typedef enum Knowledge { IS_THE_SAME, FOLLOWS_FROM_ID, IS_UNKNOWN } Knowledge;

static Knowledge knowledge_of_result(const uint8_t *known, const Op *op) {
    unsigned traits = OP_INFO[op->code].traits;
    if (op->code == OP_PROGRAM_ID)
        return FOLLOWS_FROM_ID;
    // A pair is one worker, and has one share of the last wave.
    if (op->code == OP_NUM_PROGRAMS || op->code == OP_DEAL ||
        (op->code == OP_WORKER && op->attributes.words[0] != WORKER_RANK))
        return IS_THE_SAME;
    if (!(traits & ELEMENTWISE) || traits & HAS_TEXT || !type_is_scalar(op->results[0]->type))
        return IS_UNKNOWN;
    int least = IS_THE_SAME;
    for (int i = 0; i < op->operand_count; i++)
        least = max_int(least, known[op->operands[i]->id]);
    return (Knowledge)least;
}

// Says whether a carried value that was taken to be the same is not.
static bool doubt_carried_values(uint8_t *known, const Op *loop) {
    const Block *body = loop->blocks[0];
    bool is_doubted = false;
    for (int i = 0; i < body->arguments.count; i++) {
        bool differs =
            i ? known[loop->operands[FOR_FIRST_CARRIED + i - 1]->id] || known[body->last->operands[i - 1]->id]
              : known[loop->operands[FOR_START]->id] || known[loop->operands[FOR_STEP]->id];
        uint8_t *own = &known[body->arguments.items[i]->id];
        is_doubted |= differs && !*own;
        *own = differs ? IS_UNKNOWN : *own;
    }
    return is_doubted;
}

// By value id.
static const uint8_t *find_knowledge(Function *function) {
    uint8_t *known = NEW_ARRAY(function->job, uint8_t, function->value_count);
    for (bool is_doubted = true; is_doubted;) {
        is_doubted = false;
        for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
            for (int i = 0; i < op->result_count; i++)
                known[op->results[i]->id] = (uint8_t)knowledge_of_result(known, op);
            if (op->code == OP_YIELD && op->parent->owner->code == OP_FOR)
                is_doubted |= doubt_carried_values(known, op->parent->owner);
        }
    }
    return known;
}

// Whether to pair.

// A stride that is only guessed to be a multiple of 16 bytes is no multiple of 16 elements, so its rows start anywhere.
static bool has_guessed_stride(const Function *function, const Op *map) {
    const Value *stride = map_stride(map, map->attributes.map.row_dimension);
    while (ir_made_by(stride, OP_CAST))
        stride = stride->op->operands[0];
    return !stride->op && function->parameters.items[stride->index].is_guessed;
}

static bool knows_partners_box(const uint8_t *known, const Transfer *transfer) {
    bool knows = !transfer->map->op->attributes.map.is_null_based && known[transfer->holds->id] != IS_UNKNOWN;
    for (int i = 0; i < transfer->corner_count; i++)
        knows &= known[transfer->corner[i]->id] != IS_UNKNOWN;
    return knows;
}

static bool is_box_of_a_loop(const StagedLoad *staged) {
    return staged->loop && staged->transport == TRANSPORT_TMA;
}

bool gains_by_pairs(Function *function, const Schedule *schedule) {
    const StagedLoad *first = schedule->loads.items, *end = first + schedule->loads.count;
    bool gains = false;
    for (const StagedLoad *staged = first; staged < end; staged++)
        gains |= is_box_of_a_loop(staged) && has_guessed_stride(function, staged->transfer.map->op);
    if (!gains || !schedule->is_persistent || !target_has(&function->target, FEATURE_PAIRS))
        return false;
    const uint8_t *known = find_knowledge(function);
    for (const StagedLoad *staged = first; staged < end; staged++)
        gains &=
            !is_box_of_a_loop(staged) || (!staged->loop->parent->owner && knows_partners_box(known, &staged->transfer));
    return gains;
}

// The partner's boxes.

typedef struct Partner {
    Function *function;
    const uint8_t *known;
    Value *exists, *program;
    ValueMap values;
} Partner;

// Each step stands beside the worker's own, and so outside the same loops.
static Value *partners_value(Partner *partner, Value *own) {
    if (partner->known[own->id] == IS_THE_SAME || ir_mapped(&partner->values, own) != own)
        return ir_mapped(&partner->values, own);
    Op *op = own->op;
    for (int i = 0; op->code != OP_PROGRAM_ID && i < op->operand_count; i++)
        partners_value(partner, op->operands[i]);
    Builder builder = builder_at(partner->function, op->parent, op->next);
    builder.place = op->place;
    Op *copy = build_copy(&builder, op, &partner->values);
    if (op->code == OP_PROGRAM_ID)
        copy->operands[0] = partner->program;
    return partner->values.to[own->id] = copy->results[0];
}

static void pair_produce(Partner *partner, Op *produce) {
    Function *function = partner->function;
    int corner_end = transfer_corner_end(produce);
    Value *const *slow_way = transfer_slow_way(produce);
    Builder builder = builder_at(function, produce->parent, produce);
    builder.place = produce->place;
    Value *is_common = partner->exists;
    if (slow_way) {
        Value *partners_holds = partners_value(partner, slow_way[SLOW_HOLDS]);
        is_common = build_binary(&builder, OP_AND, is_common,
                                 build_binary(&builder, OP_AND, slow_way[SLOW_HOLDS], partners_holds));
    }
    for (int i = TRANSFER_CORNER; i < corner_end; i++) {
        Value *own = produce->operands[i], *other = partners_value(partner, own);
        if (other != own)
            is_common = build_binary(&builder, OP_AND, is_common, build_compare(&builder, COMPARE_EQ, own, other));
    }
    Value *added[PAIR_OPERANDS + SLOW_OPERANDS] = {partner->exists, is_common};
    int count = PAIR_OPERANDS;
    for (int i = 0; slow_way && i < SLOW_OPERANDS; i++)
        added[count++] = slow_way[i];
    produce->operand_count = corner_end;
    for (int i = 0; i < count; i++)
        ir_add_operand(function, produce, added[i]);
    produce->attributes.is_paired = true;
}

void pair_loads(Function *function, Op *programs, Value *has_partner, Value *partners_program) {
    Partner partner = {function, find_knowledge(function), has_partner, partners_program, ir_value_map(function)};
    Block *program = programs->blocks[0];
    for (Op *op = program->first; op; op = ir_walk_next(program, op))
        if (op->code == OP_PRODUCE && op->parent != program)
            pair_produce(&partner, op);
}
