// Has each resident program work through many of the grid's, so that its producer fetches the next one's operands
// during this one's epilogue. They are dealt out in advance, which suits only programs of equal length.
#include "compiler/ir/carried.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/pipeline/lowering.h"

// Why a value may differ from one program to the next.
enum { FROM_ID = 1, FROM_ELSEWHERE = 2 };

// Whether a condition only tests a program's place against limits from the host, as `pid >= tiles` does. The host made
// the grid from the same numbers, so few programs fail such a test.
static bool tests_bounds(const uint8_t *sources, const Value *condition) {
    const Op *op = condition->op;
    if (!sources[condition->id])
        return true;
    if (!op)
        return false;
    if (op->code == OP_AND || op->code == OP_OR || op->code == OP_XOR)
        return tests_bounds(sources, op->operands[0]) && tests_bounds(sources, op->operands[1]);
    return op->code == OP_COMPARE && op->attributes.predicate >= COMPARE_LT && sources[condition->id] == FROM_ID &&
           !(sources[op->operands[0]->id] && sources[op->operands[1]->id]);
}

static bool runs_in_most_programs(const uint8_t *sources, const Op *loop) {
    for (const Op *owner = loop->parent->owner; owner; owner = owner->parent->owner)
        if (owner->code != OP_IF || !tests_bounds(sources, owner->operands[0]))
            return false;
    for (int i = 0; i < FOR_FIRST_CARRIED; i++)
        if (sources[loop->operands[i]->id])
            return false;
    return true;
}

bool programs_are_alike(Function *function) {
    uint8_t *sources = NEW_ARRAY(function->job, uint8_t, function->value_count);
    for (const Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        // Messages and assembly would take the resident program's id for the grid's.
        if (op->code == OP_PRINT || op->code == OP_ASM || op->code == OP_WHILE)
            return false;
        const Op *loop =
            is_staged_load(op) && is_by_producer(op->attributes.access.transport) ? op->parent->owner : NULL;
        if ((orders_all_accesses(op) && op->code != OP_ATOMIC) || (loop && !runs_in_most_programs(sources, loop)))
            return false;
        uint8_t own = op->code == OP_PROGRAM_ID                    ? FROM_ID
                      : op->code == OP_LOAD || is_control_flow(op) ? FROM_ELSEWHERE
                                                                   : 0;
        for (int i = 0; i < op->operand_count; i++)
            own |= sources[op->operands[i]->id];
        for (int i = 0; i < op->result_count; i++)
            sources[op->results[i]->id] = own;
    }
    return true;
}

static Value *build_query(Builder *builder, Opcode code, int word) {
    Attributes attributes = NO_ATTRIBUTES;
    attributes.words[0] = word;
    return build(builder, code, ir_scalar_type(builder->function, DTYPE_I32), NULL, 0, attributes);
}

static bool is_staging_work(const Op *op) {
    if (op->code == OP_BOX_WAIT)
        return !op->attributes.until_written;
    const Op *last = op->parent->last;
    for (; op->code == OP_ALLOCATE && last->code == OP_BOX_WAIT; last = last->previous)
        if (last->operands[0] == op->results[0])
            return true;
    return false;
}

// Of the grid's programs, those whose lowest bit is the rank.
static Value *build_programs_of_rank(Builder *builder, Value *programs, Value *rank) {
    Value *one = build_i32(builder, 1);
    Value *last = build_binary(builder, OP_SUB, build_binary(builder, OP_SUB, programs, one), rank);
    return build_binary(builder, OP_ADD, build_binary(builder, OP_SHR, last, one), one);
}

static void number_programs(Function *function, Block *program, Value *number) {
    for (Op *op = program->first; op; op = ir_walk_next(program, op))
        if (op->code == OP_PROGRAM_ID)
            ir_add_operand(function, op, number);
}

// The loop counts pairs of programs. The last of an odd number stands in for its own partner.
static void number_pairs(Function *function, Op *loop, Value *pair, Value *programs, Value *rank) {
    Block *program = loop->blocks[0];
    Builder builder = builder_at(function, program, pair->op ? pair->op->next : program->first);
    builder.place = function->place;
    Value *own = build_binary(&builder, OP_ADD, build_binary(&builder, OP_ADD, pair, pair), rank);
    Value *other = build_binary(&builder, OP_XOR, own, build_i32(&builder, 1));
    Value *has_partner = build_compare(&builder, COMPARE_LT, other, programs);
    number_programs(function, program, own);
    pair_loads(function, loop, has_partner, build_select(&builder, has_partner, other, own));
    function->is_paired = true;
    remark(function, NULL, "workers run in pairs, and load a common box once",
           "its rows lie across lines, and would keep the second-level cache too busy");
}

void make_persistent(Function *function) {
    Block *body = &function->body;
    Op *first = body->first;
    Builder builder = builder_at(function, body, first);
    builder.place = function->place;
    Value *programs = build_i32(&builder, 1);
    for (int axis = 0; axis < 3; axis++)
        programs = build_binary(&builder, OP_MUL, programs, build_query(&builder, OP_NUM_PROGRAMS, axis));
    Value *range[] = {build_query(&builder, OP_WORKER, WORKER_INDEX), programs, NULL};
    range[FOR_STEP] = build_query(&builder, OP_WORKER, WORKER_COUNT);
    Value *rank = function->schedule->is_paired ? build_query(&builder, OP_WORKER, WORKER_RANK) : NULL;
    if (rank)
        range[FOR_STOP] = build_programs_of_rank(&builder, programs, rank);
    Op *loop = build_op(&builder, OP_FOR, range, COUNT_OF(range));
    Block *inner = loop->blocks[0];
    ir_add_argument(function, inner, programs->type);
    ir_move_ops(loop->next, NULL, inner);
    // A box store's buffer stays in use from one program to the next, and only the last one waits for it.
    FOR_EACH_OP (op, inner)
        if (is_staging_work(op)) {
            ir_unlink(op);
            ir_insert(body, op->code == OP_ALLOCATE ? loop : NULL, op);
        }
    ir_insert(inner, NULL, ir_op(function, OP_YIELD, NULL, 0));
    Value *program = share_last_wave(function, loop);
    if (rank)
        number_pairs(function, loop, program, programs, rank);
    else
        number_programs(function, inner, program);
    function->is_persistent = true;
}
