// A short loop that loads under an `if` waits for memory in every trip, since ptxas moves no load out of a branch. This
// pass unrolls it, and starts all its loads first, each masked by the condition of its branch:
//
//     for split in range(2):                          first = load(x, mask = 0 < splits)
//         if split < splits:              becomes     second = load(x + n, mask = 1 < splits)
//             sum += f(load(x + split * n))           if 0 < splits: sum += f(first)
//                                                     if 1 < splits: sum += f(second)
//
// The arithmetic stays in the branches, so a trip that was skipped costs only its addresses.
//
// Takes tile IR.
#include "compiler/ir/box.h"
#include "compiler/ir/builder.h"
#include "compiler/ir/carried.h"
#include "compiler/ir/formula.h"
#include "compiler/passes/passes.h"

// The words are those that a thread loads in all the trips, and the operations those of one trip.
enum { MOST_TRIPS = 16, MOST_WORDS = 48, MOST_OPS = 128 };

typedef struct Unrolling {
    Op *loop;
    int trips;
    OpList early; // the loads, and the formulas of the counter, in program order
    OpList loads;
    int ops, words; // of one trip
    bool has_guarded_load;
} Unrolling;

static bool is_early(const Unrolling *unrolling, const Value *value) {
    if (!ir_is_inside(ir_home(value), unrolling->loop) || value == unrolling->loop->blocks[0]->arguments.items[0])
        return true;
    for (int i = 0; i < unrolling->early.count; i++)
        if (unrolling->early.items[i] == value->op)
            return value->op->code != OP_LOAD;
    return false;
}

static bool has_early_operands(const Unrolling *unrolling, const Op *op) {
    for (int i = 0; i < op->operand_count; i++)
        if (!is_early(unrolling, op->operands[i]))
            return false;
    return true;
}

// The `if` of the loop's body that a load stands in, or null.
static Op *branch_of(const Unrolling *unrolling, const Op *load) {
    return load->parent->owner == unrolling->loop ? NULL : load->parent->owner;
}

static bool add_load(Function *function, Unrolling *unrolling, Op *load) {
    const Op *branch = branch_of(unrolling, load);
    if (ir_own_effects(load) != LOADS || access_has_box(load) || !has_early_operands(unrolling, load) ||
        (branch && (branch->parent->owner != unrolling->loop || !has_early_operands(unrolling, branch))))
        return false;
    int thread_bytes = type_tile_bytes(load->results[0]->type) >> (LANE_BITS + ir_warp_bits(function));
    unrolling->words += max_int(1, thread_bytes / 4);
    unrolling->has_guarded_load |= branch != NULL;
    PUSH(function->job, unrolling->loads, load);
    PUSH(function->job, unrolling->early, load);
    return true;
}

// Says whether the loop is worth it, and all its loads can go first.
static bool survey(Function *function, Unrolling *unrolling) {
    const Block *body = unrolling->loop->blocks[0];
    for (Op *op = body->first; op; op = ir_walk_next(body, op)) {
        if (++unrolling->ops > MOST_OPS || is_loop(op) || op->code == OP_DOT)
            return false;
        if (op->code == OP_LOAD ? !add_load(function, unrolling, op) : ir_own_effects(op))
            return false;
        if (is_formula_step(op) && has_early_operands(unrolling, op))
            PUSH(function->job, unrolling->early, op);
    }
    return unrolling->has_guarded_load && unrolling->words * unrolling->trips <= MOST_WORDS;
}

static Value *build_early_load(Builder *builder, const Unrolling *unrolling, const Op *load, const ValueMap *map) {
    builder->place = load->place;
    Value *mask = ir_mapped(map, load->operands[ACCESS_MASK]);
    const Op *branch = branch_of(unrolling, load);
    if (branch) {
        Value *runs = ir_mapped(map, branch->operands[0]);
        if (load->parent == branch->blocks[1])
            runs = build_binary(builder, OP_XOR, runs, build_constant(builder, runs->type, 1));
        mask = build_binary(builder, OP_AND, mask, build_splat(builder, runs, mask->type));
    }
    Op *copy = build_copy(builder, load, map);
    copy->operands[ACCESS_MASK] = mask;
    return copy->results[0];
}

static void enter_trip(Builder *builder, const Op *loop, int trip, ValueMap *map) {
    Value *step = loop->operands[FOR_STEP];
    Value *distance = build_binary(builder, OP_MUL, step, build_integer(builder, step->type, trip));
    map->to[loop->blocks[0]->arguments.items[0]->id] =
        build_binary(builder, OP_ADD, loop->operands[FOR_START], distance);
}

// Gives what they load, trip after trip.
static ValueList build_loads(Builder *builder, const Unrolling *unrolling, ValueMap *map) {
    ValueList loaded = {0};
    for (int trip = 0; trip < unrolling->trips; trip++) {
        enter_trip(builder, unrolling->loop, trip, map);
        for (int i = 0; i < unrolling->early.count; i++) {
            const Op *op = unrolling->early.items[i];
            if (op->code == OP_LOAD)
                PUSH(builder->function->job, loaded, build_early_load(builder, unrolling, op, map));
            else
                build_clone(builder, op, map);
        }
    }
    return loaded;
}

// The loop's results are mapped to the carried values throughout.
static void unroll(Function *function, const Unrolling *unrolling, ValueMap *map) {
    Op *loop = unrolling->loop;
    const Block *body = loop->blocks[0];
    Builder builder = builder_at(function, loop->parent, loop);
    Value **loaded = build_loads(&builder, unrolling, map).items;
    for (int i = 0; i < unrolling->loads.count; i++)
        ir_unlink(unrolling->loads.items[i]);
    for (int i = 0; i < loop->result_count; i++)
        map->to[loop->results[i]->id] = ir_mapped(map, loop->operands[FOR_FIRST_CARRIED + i]);
    for (int trip = 0; trip < unrolling->trips; trip++) {
        enter_trip(&builder, loop, trip, map);
        for (int i = 0; i < loop->result_count; i++)
            map->to[body->arguments.items[1 + i]->id] = map->to[loop->results[i]->id];
        for (int i = 0; i < unrolling->loads.count; i++)
            map->to[unrolling->loads.items[i]->results[0]->id] = *loaded++;
        for (const Op *op = body->first; op != body->last; op = op->next)
            build_clone(&builder, op, map);
        for (int i = 0; i < loop->result_count; i++)
            map->to[loop->results[i]->id] = ir_mapped(map, body->last->operands[i]);
    }
    ir_unlink(loop);
}

void unroll_guarded_loads(Function *function) {
    LIST(Unrolling) unrollings = {0};
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op)) {
        int64_t trips = op->code == OP_FOR ? constant_trips(op->operands) : -1;
        Unrolling unrolling = {op, .trips = (int)trips};
        if (trips > 1 && trips <= MOST_TRIPS && survey(function, &unrolling))
            PUSH(function->job, unrollings, unrolling);
    }
    if (!unrollings.count)
        return;
    ValueMap map = ir_value_map(function);
    for (int i = 0; i < unrollings.count; i++)
        unroll(function, &unrollings.items[i], &map);
    ir_apply_map(&function->body, &map);
    simplify(function);
}
