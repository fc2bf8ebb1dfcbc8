// A persistent kernel works through the grid in *waves*, of one program for each worker. If the last wave is nearly
// empty, most workers sit it out. So the trips of the last two waves are shared out evenly instead. With three workers
// and four programs of six trips:
//
//     worker 0    program 1, trips 0 to 2; park    program 0, whole
//     worker 1    program 2, trips 0 to 4; park    resume; program 1, trips 2 to 6, and its epilogue
//     worker 2    program 3, whole                 resume; program 2, trips 4 to 6, and its epilogue
//
// A worker *parks* what the loop carries in the launch's workspace, and the next one *resumes* from there. Unlike in
// stream-K, no partial sums are added, so the results have the same bits. Each parks first and resumes last, so none
// has long to wait, and only ever for a worker that started before it. The loop over programs becomes:
//
//     for each piece                  a whole program, until the last two waves
//         what comes before the loop  again for each piece, so it must have no effects
//         sums = resume               if the piece starts in the middle
//         for the piece's trips
//         park sums, if the piece ends in the middle; else the epilogue
#include "compiler/ir/carried.h"
#include "compiler/ir/roles.h"
#include "compiler/passes/explain.h"
#include "compiler/passes/pipeline/lowering.h"

// With at most MOST_SHARING_WORKERS, the trips of a wave then fit in 31 bits.
enum { MOST_TRIPS = INT32_MAX / 2 / MOST_SHARING_WORKERS };

// A hand-over waits for memory twice, each time for as long as a ring takes to bring in half this much.
enum { HAND_OVER_LATENCY_BYTES = 192 << 10 };

// Which loops can be cut.

// Null unless the program has just one.
static Op *only_loop(const Block *program) {
    Op *found = NULL;
    for (Op *op = program->first; op; op = ir_walk_next(program, op)) {
        if (is_loop(op) && found)
            return NULL;
        found = is_loop(op) ? op : found;
    }
    return found;
}

// What each trip adds to a carried value, if that is a scalar from outside the loop; else null.
static Value *increment_of(const Op *loop, int slot) {
    const Block *body = loop->blocks[0];
    const Value *carried = body->arguments.items[1 + slot];
    const Op *sum = body->last->operands[slot]->op;
    bool is_sum = sum && (sum->code == OP_ADD || sum->code == OP_ADDPTR);
    if (!is_sum || !type_is_scalar(carried->type) || dtype_is_float(carried->type->element))
        return NULL;
    for (int i = 0; i < 2; i++)
        if (sum->operands[i] == carried && !ir_is_inside(ir_home(sum->operands[1 - i]), loop))
            return sum->operands[1 - i];
    return NULL;
}

static bool is_from_parameters(const Value *value) {
    const Op *op = value->op;
    if (!op)
        return !value->block->owner;
    bool is_from = OP_INFO[op->code].traits & ELEMENTWISE || op->code == OP_NUM_PROGRAMS;
    for (int i = 0; is_from && i < op->operand_count; i++)
        is_from = is_from_parameters(op->operands[i]);
    return is_from;
}

// What comes before the loop runs again for each piece, and the loop may keep no state but what it carries.
static bool acts_before_epilogue(const Op *loop) {
    const Block *program = loop->parent;
    for (const Op *op = program->first; op != loop->next; op = ir_walk_next(program, op))
        if (ir_own_effects(op) & WRITES && !fills_a_ring(op) && op->code != OP_AWAIT_PREREQUISITES &&
            op->code != OP_LAUNCH_DEPENDENTS)
            return true;
    return false;
}

// The producer parks nothing, so it must need nothing that is parked. What a branch gives may be such a value.
static bool producer_needs_parked(Function *function, const Op *loop) {
    bool *is_parked = NEW_ARRAY(function->job, bool, function->value_count);
    for (int slot = 0; slot < loop->result_count; slot++)
        is_parked[loop->blocks[0]->arguments.items[1 + slot]->id] = !increment_of(loop, slot);
    for (const Op *op = loop; op; op = ir_walk_next(loop->parent, op)) {
        bool depends = is_control_flow(op);
        for (int i = 0; i < op->operand_count; i++)
            depends |= is_parked[op->operands[i]->id];
        for (int i = 0; i < op->result_count; i++)
            is_parked[op->results[i]->id] = depends;
        if (fills_a_ring(op) && (depends || op->parent->owner->code == OP_IF))
            return true;
    }
    return false;
}

// Null if the loop can stop after any trip, and go on in another worker; otherwise, why not.
static const char *check_loop(Function *function, const Op *loop) {
    if (ir_has_op(function, OP_TENSOR_DOT))
        return "its sums are in tensor memory";
    // Such programs run faster once their neighbours have ended, and small tiles lose most by being out of step.
    if (function->schedule->programs > 1)
        return "several programs share a multiprocessor";
    if (!loop)
        return "a program has more than one loop";
    if (loop->parent->owner->code == OP_IF)
        return "its loop is in a branch";
    for (int i = 0; i < FOR_FIRST_CARRIED; i++)
        if (!is_from_parameters(loop->operands[i]))
            return "the loop's range does not follow from the parameters";
    if (acts_before_epilogue(loop))
        return "a program writes to memory before its loop has ended";
    for (int slot = 0; slot < loop->result_count; slot++)
        if (!increment_of(loop, slot) && !can_be_parked(loop->results[slot]->type))
            return "the loop carries a value whose elements do not have 32 bits";
    return producer_needs_parked(function, loop) ? "a load's address depends on the trips before it" : NULL;
}

// A worker's share.

static Value *rebuild(Builder *builder, Value *value, ValueMap *rebuilt) {
    const Op *op = value->op;
    if (op && ir_mapped(rebuilt, value) == value) {
        for (int i = 0; i < op->operand_count; i++)
            rebuild(builder, op->operands[i], rebuilt);
        build_clone(builder, op, rebuilt);
    }
    return ir_mapped(rebuilt, value);
}

// An i32. It is 1 for a loop of no trip, or of too many to count, and such a loop is then too short to share.
static Value *build_trips(Builder *builder, const Op *loop) {
    ValueMap rebuilt = ir_value_map(builder->function);
    Value *range[FOR_FIRST_CARRIED];
    for (int i = 0; i < FOR_FIRST_CARRIED; i++)
        range[i] = rebuild(builder, loop->operands[i], &rebuilt);
    Value *trips = build_trip_count(builder, &(Op){.operands = range}), *one = build_integer(builder, trips->type, 1);
    Value *most = build_integer(builder, trips->type, MOST_TRIPS);
    Value *is_countable = build_compare(builder, COMPARE_LT, build_binary(builder, OP_SUB, trips, one), most);
    return build_cast(builder, build_select(builder, is_countable, trips, one), DTYPE_I32);
}

// How many trips take as long as a hand-over, going by the bytes that each moves.
static int trips_of_hand_over(const Function *function, const Op *loop) {
    int64_t handed = HAND_OVER_LATENCY_BYTES, loaded = 1;
    for (int slot = 0; slot < loop->result_count; slot++)
        handed += increment_of(loop, slot) ? 0 : 2 * (int64_t)type_tile_bytes(loop->results[slot]->type);
    for (int i = 0; i < function->schedule->loads.count; i++) {
        const StagedLoad *staged = &function->schedule->loads.items[i];
        loaded += staged->loop == loop ? type_tile_bytes(staged->stage_type) : 0;
    }
    return (int)(1 + handed / loaded);
}

static Value **build_share(Function *function, Op *programs, const Op *loop) {
    Builder builder = builder_at(function, programs->parent, programs);
    builder.place = programs->place;
    Value *operands[] = {programs->operands[FOR_STOP], build_trips(&builder, loop)};
    Op *deal = build_op(&builder, OP_DEAL, operands, COUNT_OF(operands));
    deal->attributes.least_gain = trips_of_hand_over(function, loop);
    for (int i = 0; i < SHARE_FIELDS; i++)
        ir_add_result(function, deal, ir_scalar_type(function, DTYPE_I32));
    return deal->results;
}

// Its pieces.

typedef struct Piece {
    Value *program;
    Value *start, *end; // as in a share
} Piece;

static Piece build_piece(Function *function, Op *programs, Value *const *share) {
    Block *body = programs->blocks[0];
    Builder builder = builder_at(function, body, body->first);
    builder.place = programs->place;
    Value *position = body->arguments.items[0], *zero = build_i32(&builder, 0);
    Value *next = loop_carry(function, programs, share[SHARE_HIGHEST]);
    Value *is_shared = build_compare(&builder, COMPARE_GE, position, share[SHARE_POSITION]);
    Value *descent = build_cast(&builder, is_shared, DTYPE_I32);
    ir_add_operand(function, body->last, build_binary(&builder, OP_SUB, next, descent));
    Value *is_highest = build_compare(&builder, COMPARE_EQ, position, share[SHARE_POSITION]);
    Value *is_lowest = build_compare(&builder, COMPARE_EQ, next, share[SHARE_LOWEST]);
    Piece piece = {.program = build_select(&builder, is_shared, next, position)};
    piece.start =
        build_select(&builder, build_binary(&builder, OP_AND, is_shared, is_lowest), share[SHARE_START], zero);
    piece.end = build_select(&builder, is_highest, share[SHARE_END], zero);
    programs->operands[FOR_STOP] = share[SHARE_STOP];
    return piece;
}

// What `first` has become after so many trips.
static Value *advance(Builder *builder, Value *first, Value *increment, Value *trips) {
    bool is_pointer = dtype_is_pointer(first->type->element);
    increment = is_pointer ? build_cast(builder, increment, DTYPE_I64) : increment;
    Value *distance = build_binary(builder, OP_MUL, build_cast(builder, trips, increment->type->element), increment);
    return build_binary(builder, is_pointer ? OP_ADDPTR : OP_ADD, first, distance);
}

static void cut_loop(Function *function, Op *loop, Piece piece) {
    Builder builder = builder_at(function, loop->parent, loop);
    builder.place = loop->place;
    Value **range = loop->operands, **initial = loop->operands + FOR_FIRST_CARRIED, *zero = build_i32(&builder, 0);
    Value *parks = build_compare(&builder, COMPARE_NE, piece.end, zero);
    Value *resumes = build_compare(&builder, COMPARE_NE, piece.start, zero);
    Value *early_stop = advance(&builder, range[FOR_START], range[FOR_STEP], piece.end);
    range[FOR_STOP] = build_select(&builder, parks, early_stop, range[FOR_STOP]);
    range[FOR_START] = advance(&builder, range[FOR_START], range[FOR_STEP], piece.start);

    Op *resume = build_op(&builder, OP_RESUME, &resumes, 1), *park = ir_op(function, OP_PARK, NULL, 0);
    for (int slot = 0; slot < loop->result_count; slot++) {
        Value *increment = increment_of(loop, slot);
        if (increment) {
            initial[slot] = advance(&builder, initial[slot], increment, piece.start);
            continue;
        }
        ir_add_operand(function, resume, initial[slot]);
        initial[slot] = ir_add_result(function, resume, loop->results[slot]->type);
        ir_add_operand(function, park, loop->results[slot]);
    }

    builder.before = loop->next;
    Op *branch = build_op(&builder, OP_IF, &parks, 1);
    park->place = loop->place;
    ir_insert(branch->blocks[0], NULL, park);
    ir_move_ops(branch->next, loop->parent->last, branch->blocks[1]);
    for (int i = 0; i < 2; i++)
        ir_insert(branch->blocks[i], NULL, ir_op(function, OP_YIELD, NULL, 0));
}

Value *share_last_wave(Function *function, Op *programs) {
    Op *loop = only_loop(programs->blocks[0]);
    const char *fault =
        function->target.is_dependent ? "a dependent launch has no workspace to itself" : check_loop(function, loop);
    if (fault) {
        remark(function, NULL, "last wave not shared out", fault);
        return programs->blocks[0]->arguments.items[0];
    }
    Piece piece = build_piece(function, programs, build_share(function, programs, loop));
    cut_loop(function, loop, piece);
    return piece.program;
}
