// Gives every value an affine form (affine.h), in one walk and a worklist. Facts only ever weaken, and each can do so
// only a bounded number of times, so nested loops cost no more than others.
#include "compiler/analysis/addresses.h"

#include "compiler/analysis/affine.h"
#include "compiler/ir/carried.h"

struct AddressFacts {
    const Affine **forms; // by value id; null until reached
    uint8_t *grounds;     // by value id: RESTS_ON_ bits
    int count, thread_bits;
};

typedef struct Analysis {
    Job *job;
    AddressFacts *facts;
    const Range *ranges;
    Use **uses;
    LIST(Use) worklist;
    bool *is_waiting; // by operation id
} Analysis;

static uint32_t all_bits(const Value *value) {
    return (uint32_t)low_mask(shape_bits(&value->type->shape));
}

static int width_of(const Value *value) {
    return dtype_bits(value->type->element);
}

static uint64_t unit_step(const Value *value) {
    DType element = value->type->element;
    return dtype_is_pointer(element) ? (uint64_t)dtype_bytes(dtype_pointee(element)) : 1;
}

static bool forms_are_equal(const Affine *a, const Affine *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static const Affine *unknown_form(int width) {
    static const Affine UNKNOWN[] = {{.width = 1},  {.width = 2},  {.width = 4}, {.width = 8},
                                     {.width = 16}, {.width = 32}, {.width = 64}};
    return &UNKNOWN[lowest_bit((uint64_t)width)];
}

// Nothing is known of a value that has not been reached, or is newer than the facts.
static const Affine *form_of(const AddressFacts *facts, const Value *value) {
    const Affine *form = value->id < facts->count ? facts->forms[value->id] : NULL;
    return form ? form : unknown_form(width_of(value));
}

// A form that says nothing takes no room.
static const Affine *keep_form(Job *job, const Affine *form) {
    bool is_unknown = !form->known && !form->near && !form->modulus;
    return is_unknown ? unknown_form(form->width) : job_copy(job, form, sizeof *form);
}

static const Affine *operand_form(const Analysis *analysis, const Op *op, int index) {
    return form_of(analysis->facts, op->operands[index]);
}

// How many of an axis's lowest bits have the strides step, 2 step, 4 step...
static int run_bits(const Affine *form, const Shape *shape, int axis, uint64_t step) {
    int shift = shape_shift(shape, axis), bits = 0;
    while (bits < shape->bits[axis] && form->known >> (shift + bits) & 1 &&
           form->stride[shift + bits] == (step << bits & low_mask(form->width)))
        bits++;
    return bits;
}

static bool passes_values_on(const Op *op) {
    return is_control_flow(op) || op->code == OP_YIELD;
}

// What passes values on is visited an operand at a time, since it may have thousands.
static void schedule(Analysis *analysis, Use use) {
    if (passes_values_on(use.op) || !analysis->is_waiting[use.op->id])
        PUSH(analysis->job, analysis->worklist, use);
    analysis->is_waiting[use.op->id] = true;
}

// Adds to what the value may be, and revisits its users if that is news.
static void may_be(Analysis *analysis, const Value *value, const Affine *form, unsigned grounds) {
    const Affine **stored = &analysis->facts->forms[value->id];
    uint8_t *own_grounds = &analysis->facts->grounds[value->id], old_grounds = *own_grounds;
    if (form->known || form->modulus)
        *own_grounds |= (uint8_t)grounds;
    if (!*stored) {
        *stored = keep_form(analysis->job, form);
        return;
    }
    Affine either = affine_either(*stored, form, UINT32_MAX);
    if (forms_are_equal(*stored, &either) && *own_grounds == old_grounds)
        return;
    *stored = keep_form(analysis->job, &either);
    for (const Use *use = analysis->uses[value->id]; use; use = use->next)
        schedule(analysis, *use);
}

// Shapes.

static void copy_bits(Affine *to, int first, const Affine *from, int from_first, int count) {
    to->known |= (uint32_t)(from->known >> from_first & low_mask(count)) << first;
    to->near |= (uint32_t)(from->near >> from_first & low_mask(count)) << first;
    memcpy(to->stride + first, from->stride + from_first, (size_t)count * sizeof(uint64_t));
}

static Affine without_bits(const Affine *form) {
    return (Affine){.width = form->width, .modulus = form->modulus, .residue = form->residue};
}

// Broadcasts and permutations.
static Affine move_axes(const Op *op, const Affine *source) {
    const Shape *from = &op->operands[0]->type->shape, *to = &op->results[0]->type->shape;
    Affine form = without_bits(source);
    for (int axis = 0; axis < to->rank; axis++) {
        int from_axis = op->code == OP_PERMUTE ? op->attributes.order[axis] : axis;
        if (from->bits[from_axis])
            copy_bits(&form, shape_shift(to, axis), source, shape_shift(from, from_axis), to->bits[axis]);
        else
            form.known |= shape_axis_mask(to, axis);
    }
    return form;
}

static Affine join_form(const Affine *first, const Affine *second) {
    Affine either = affine_either(first, second, UINT32_MAX), form = without_bits(&either);
    copy_bits(&form, 1, &either, 0, MAX_TILE_BITS - 1);
    return form;
}

static Affine split_form(const Affine *pairs, int half) {
    Affine form = without_bits(pairs);
    copy_bits(&form, 0, pairs, 1, MAX_TILE_BITS - 1);
    form.residue = (form.residue + (half ? pairs->stride[0] : 0)) & low_mask(form.modulus);
    return form;
}

// Hints. A promise of divisibility speaks of the first element of each contiguous run, so it must not be used until
// the runs are known: `max_contiguous(multiple_of(x, 4), 4)` does not make every element a multiple of 4.

enum { MAX_HINT_CHAIN = 3 * MAX_RANK };

static bool more_hints_follow(const Analysis *analysis, const Op *hint) {
    for (const Use *use = analysis->uses[hint->results[0]->id]; use; use = use->next)
        if (use->op->code == OP_HINT && !is_guess(use->op->results[0]))
            return true;
    return false;
}

static void promise_runs(Affine *form, const Op *hint) {
    const Value *value = hint->results[0];
    int axis = hint->attributes.hint.axis, shift = shape_shift(&value->type->shape, axis);
    uint64_t step = hint->attributes.hint.promise == PROMISE_CONTIGUOUS ? unit_step(value) : 0;
    for (int i = 0; i < min_int(hint->attributes.hint.bits, value->type->shape.bits[axis]); i++) {
        if (!(form->known >> (shift + i) & 1))
            form->stride[shift + i] = step << i & low_mask(form->width);
        form->known |= 1U << (shift + i);
    }
    form->near &= ~form->known;
}

static void promise_divisible(Affine *form, const Op *hint) {
    const Shape *shape = &hint->results[0]->type->shape;
    int bits = min_int(hint->attributes.hint.bits, form->width);
    bool may_hide_runs = false;
    for (int axis = 0; axis < shape->rank; axis++)
        may_hide_runs |= shape->bits[axis] && form->near >> shape_shift(shape, axis) & 1;
    bool knows_runs = run_bits(form, shape, hint->attributes.hint.axis, unit_step(hint->results[0])) > 0;
    if ((knows_runs || !may_hide_runs) && form->residue == 0)
        form->modulus = max_int(form->modulus, bits);
}

static Affine hint_form(const Analysis *analysis, const Op *op) {
    Affine form = *operand_form(analysis, op, 0);
    if (is_hinted(op->results[0], PROMISE_NOT_NEGATIVE))
        return form;
    if (op->attributes.hint.promise != PROMISE_DIVISIBLE)
        promise_runs(&form, op);
    if (all_bits(op->results[0]) && more_hints_follow(analysis, op))
        return form;
    const Op *hint = op;
    for (int i = 0; hint && i < MAX_HINT_CHAIN; i++, hint = ir_made_by(hint->operands[0], OP_HINT))
        if (hint->attributes.hint.promise == PROMISE_DIVISIBLE)
            promise_divisible(&form, hint);
    return form;
}

// Arithmetic.

// Any function of the operands' elements is constant wherever they all are.
static Affine any_function(const Analysis *analysis, const Op *op) {
    uint32_t constant = all_bits(op->results[0]);
    for (int i = 0; i < op->operand_count && constant && !op->operands[i]->type->is_token; i++)
        constant &= affine_constant_bits(operand_form(analysis, op, i));
    return affine_unknown(width_of(op->results[0]), constant);
}

static Affine resized(const Analysis *analysis, const Value *value, int width) {
    return affine_resize(form_of(analysis->facts, value), width, dtype_is_signed(value->type->element),
                         analysis->ranges[value->id]);
}

static Affine shift_form(const Analysis *analysis, const Op *op, const Affine *a) {
    const Value *result = op->results[0];
    Range amount = analysis->ranges[op->operands[1]->id];
    if (amount.least != amount.most || amount.least < 0 || amount.least >= a->width) {
        Affine form = any_function(analysis, op);
        form.modulus = op->code == OP_SHL ? affine_alignment(a, 0) : 0;
        return form;
    }
    if (op->code == OP_SHL)
        return affine_scale(a, UINT64_C(1) << amount.least);
    return affine_shift_right(a, (int)amount.least, dtype_is_signed(result->type->element),
                              analysis->ranges[result->id]);
}

static bool may_be_negative(const Analysis *analysis, const Value *dividend) {
    return analysis->ranges[dividend->id].least < 0 && !is_hinted(dividend, PROMISE_NOT_NEGATIVE);
}

// A division by a power of two that leaves no remainder is a shift, whatever the sign.
static Affine division_form(const Analysis *analysis, const Op *op, const Affine *a, const Affine *b) {
    const Value *result = op->results[0];
    Range divisor = analysis->ranges[op->operands[1]->id];
    bool is_shift = op->code == OP_DIV && divisor.least == divisor.most && divisor.least > 0 &&
                    is_power_of_two((uint64_t)divisor.least) &&
                    affine_alignment(a, 0) >= lowest_bit((uint64_t)divisor.least);
    if (is_shift)
        return affine_shift_right(a, lowest_bit((uint64_t)divisor.least), dtype_is_signed(result->type->element),
                                  analysis->ranges[result->id]);
    return affine_divide(op->code, a, b, may_be_negative(analysis, op->operands[0]));
}

static Affine plus_multiple(const Affine *a, const Affine *b, uint64_t factor) {
    Affine multiple = affine_scale(b, factor);
    return affine_add(a, &multiple);
}

// Of integers and pointers.
static Affine binary_form(const Analysis *analysis, const Op *op) {
    const Affine *a = operand_form(analysis, op, 0), *b = operand_form(analysis, op, 1);
    switch (op->code) {
    case OP_ADD: return affine_add(a, b);
    case OP_SUB: return plus_multiple(a, b, UINT64_MAX);
    case OP_ADDPTR: {
        Affine count = resized(analysis, op->operands[1], a->width);
        return plus_multiple(a, &count, unit_step(op->results[0]));
    }
    case OP_MUL: return affine_multiply(a, b);
    case OP_DIV:
    case OP_REM: return division_form(analysis, op, a, b);
    case OP_AND:
    case OP_OR:
    case OP_XOR: return affine_bitwise(op->code, a, b);
    case OP_SHL:
    case OP_SHR: return shift_form(analysis, op, a);
    case OP_MIN:
    case OP_MAX: return affine_either(a, b, affine_constant_bits(a) & affine_constant_bits(b));
    case OP_COMPARE: return affine_compare(op->attributes.predicate, a, b);
    default: return any_function(analysis, op);
    }
}

static Affine arange_form(const Op *op) {
    Affine form = affine_constant(32, all_bits(op->results[0]), (uint64_t)op->attributes.start);
    FOR_EACH_BIT (bit, form.known)
        form.stride[bit] = UINT64_C(1) << bit;
    return form;
}

static Affine choice_form(const Analysis *analysis, const Op *op) {
    const Affine *first = operand_form(analysis, op, op->operand_count - 2);
    const Affine *second = operand_form(analysis, op, op->operand_count - 1);
    if (op->code == OP_JOIN)
        return join_form(first, second);
    return affine_either(first, second, affine_constant_bits(operand_form(analysis, op, 0)));
}

static Affine result_form(const Analysis *analysis, const Value *result) {
    const Op *op = result->op;
    DType from = op->operand_count ? op->operands[0]->type->element : DTYPE_I1, to = result->type->element;
    switch (op->code) {
    case OP_CONSTANT: return affine_constant(width_of(result), all_bits(result), op->attributes.bits);
    case OP_ARANGE: return arange_form(op);
    case OP_BITCAST:
    case OP_RESHAPE:
    case OP_CONVERT: return *operand_form(analysis, op, 0);
    case OP_BROADCAST:
    case OP_PERMUTE: return move_axes(op, operand_form(analysis, op, 0));
    case OP_SPLIT: return split_form(operand_form(analysis, op, 0), result->index);
    case OP_JOIN:
    case OP_SELECT: return choice_form(analysis, op);
    case OP_HINT: return hint_form(analysis, op);
    case OP_CAST:
        if (dtype_is_integer(from) && dtype_is_integer(to) && to != DTYPE_I1)
            return resized(analysis, op->operands[0], width_of(result));
        return any_function(analysis, op);
    case OP_LOAD:
        return op->attributes.access.is_volatile ? affine_unknown(width_of(result), 0) : any_function(analysis, op);
    default:
        if (!(OP_INFO[op->code].traits & ELEMENTWISE) || op->code == OP_ASM)
            return affine_unknown(width_of(result), 0);
        return op->operand_count == 2 && !dtype_is_float(from) ? binary_form(analysis, op) : any_function(analysis, op);
    }
}

static unsigned grounds_of_result(const Analysis *analysis, const Value *result, const Affine *form) {
    const Op *op = result->op;
    unsigned grounds = 0;
    for (int i = 0; i < op->operand_count; i++)
        grounds |= analysis->facts->grounds[op->operands[i]->id];
    if (op->code != OP_HINT)
        return grounds;
    if (is_guess(result))
        return grounds | RESTS_ON_A_GUESS;
    return forms_are_equal(operand_form(analysis, op, 0), form) ? grounds : grounds | RESTS_ON_A_PROMISE;
}

// Control flow.

// An initial or yielded value may become the result, and the block arguments that stand for it.
static void flow(Analysis *analysis, const Use *use) {
    int slot = 0;
    const Op *owner = slot_of_use(use->op, use->operand, &slot);
    if (!owner)
        return;
    const Affine *form = operand_form(analysis, use->op, use->operand);
    unsigned grounds = analysis->facts->grounds[use->op->operands[use->operand]->id];
    may_be(analysis, owner->results[slot], form, grounds);
    for (int i = 0; i < ir_block_count(owner) && is_loop(owner); i++)
        may_be(analysis, owner->blocks[i]->arguments.items[slot + (owner->code == OP_FOR)], form, grounds);
}

static void visit_counter(Analysis *analysis, const Op *loop) {
    const Affine *start = operand_form(analysis, loop, FOR_START);
    Affine steps = affine_unknown(start->width, 0);
    steps.modulus = affine_alignment(operand_form(analysis, loop, FOR_STEP), 0);
    Affine counter = affine_add(start, &steps);
    const uint8_t *grounds = analysis->facts->grounds;
    may_be(analysis, loop->blocks[0]->arguments.items[0], &counter,
           grounds[loop->operands[FOR_START]->id] | grounds[loop->operands[FOR_STEP]->id]);
}

static void visit(Analysis *analysis, const Use *use) {
    const Op *op = use->op;
    analysis->is_waiting[op->id] = false;
    if (op->code == OP_FOR && use->operand < FOR_FIRST_CARRIED) {
        visit_counter(analysis, op);
    } else if (passes_values_on(op)) {
        flow(analysis, use);
    } else {
        for (int i = 0; i < op->result_count; i++) {
            Affine form = result_form(analysis, op->results[i]);
            may_be(analysis, op->results[i], &form, grounds_of_result(analysis, op->results[i], &form));
        }
    }
}

const AddressFacts *analyse_addresses(Function *function) {
    Job *job = function->job;
    Analysis analysis = {.job = job, .facts = NEW(job, AddressFacts), .uses = ir_find_uses(function)};
    *analysis.facts = (AddressFacts){.forms = NEW_ARRAY(job, const Affine *, function->value_count),
                                     .grounds = NEW_ARRAY(job, uint8_t, function->value_count),
                                     .count = function->value_count,
                                     .thread_bits = LANE_BITS + ir_warp_bits(function)};
    analysis.ranges = analyse_ranges(function, COUNTERS_UNBOUNDED);
    analysis.is_waiting = NEW_ARRAY(job, bool, function->op_count);
    memset(analysis.is_waiting, true, (size_t)function->op_count);
    for (int i = 0; i < function->parameters.count; i++) {
        const Value *parameter = function->body.arguments.items[i];
        Affine form = affine_unknown(width_of(parameter), 0);
        form.modulus = min_int(lowest_bit((uint64_t)function->parameters.items[i].divisor), form.width);
        may_be(&analysis, parameter, &form, 0);
    }
    for (Op *op = function->body.first; op; op = ir_walk_next(&function->body, op))
        for (int i = 0; i < (passes_values_on(op) ? op->operand_count : 1); i++)
            visit(&analysis, &(Use){.op = op, .operand = i});
    for (int next = 0; next < analysis.worklist.count; next++) {
        Use use = analysis.worklist.items[next];
        visit(&analysis, &use);
    }
    return analysis.facts;
}

// Questions.

static int run_alignment(const Affine *form, const Shape *shape, int axis, int bits) {
    return affine_alignment(form, (uint32_t)low_mask(bits) << shape_shift(shape, axis));
}

AxisFacts address_facts(const AddressFacts *facts, const Value *value, int axis) {
    const Shape *shape = &value->type->shape;
    const Affine *form = form_of(facts, value);
    int contiguous = run_bits(form, shape, axis, unit_step(value));
    return (AxisFacts){.contiguous = (uint8_t)contiguous,
                       .divisible = (uint8_t)min_int(run_alignment(form, shape, axis, contiguous), 62),
                       .constant = (uint8_t)run_bits(form, shape, axis, 0)};
}

bool facts_rest_on(const AddressFacts *facts, const Value *value, unsigned grounds) {
    return value->id < facts->count && facts->grounds[value->id] & grounds;
}

uint32_t strided_index_bits(const AddressFacts *facts, const Value *value) {
    return form_of(facts, value)->known;
}

uint32_t repeating_index_bits(const AddressFacts *facts, const Value *value) {
    return affine_constant_bits(form_of(facts, value));
}

int64_t strided_distance(const AddressFacts *facts, const Value *value, uint32_t index) {
    uint64_t distance = 0;
    FOR_EACH_BIT (bit, index)
        distance += form_of(facts, value)->stride[bit];
    return (int64_t)distance;
}

// A bit that is only guessed to take a small step is taken to step twice as far as the bit below it.
uint32_t close_index_bits(const AddressFacts *facts, const Value *pointers, uint64_t bytes) {
    const Shape *shape = &pointers->type->shape;
    const Affine *form = form_of(facts, pointers);
    uint32_t close = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        uint64_t guess = unit_step(pointers);
        FOR_EACH_BIT (bit, shape_axis_mask(shape, axis)) {
            uint64_t step = (int64_t)form->stride[bit] < 0 ? -form->stride[bit] : form->stride[bit];
            if (!(form->known >> bit & 1))
                step = form->near >> bit & 1 || guess > unit_step(pointers) ? guess : bytes;
            close |= (uint32_t)(step < bytes) << bit;
            guess = step && step < bytes ? 2 * step : step ? unit_step(pointers) : guess;
        }
    }
    return close;
}

bool distinct_element_bits(const AddressFacts *facts, const Value *value, uint64_t *bits) {
    const Affine *form = form_of(facts, value);
    *bits = 0;
    FOR_EACH_BIT (bit, form->known)
        *bits |= is_power_of_two(form->stride[bit]) ? form->stride[bit] : 0;
    return count_bits(*bits) == shape_bits(&value->type->shape) && !facts_rest_on(facts, value, RESTS_ON_A_GUESS);
}

bool known_first_element(const AddressFacts *facts, const Value *value, uint64_t *first) {
    const Affine *form = form_of(facts, value);
    *first = form->residue;
    return form->known == all_bits(value) && form->modulus >= form->width &&
           !facts_rest_on(facts, value, RESTS_ON_A_GUESS);
}

// Lower where neighbours along the axis are likely to lie closer in memory.
static uint64_t likely_distance(const Affine *form, const Value *pointers, int axis) {
    const Shape *shape = &pointers->type->shape;
    const uint64_t unknown = UINT64_C(1) << 32;
    if (!shape->bits[axis])
        return unknown + 2;
    // Runs of equal addresses, as of `k // 2`, say nothing of how far apart the runs are.
    int bit = shape_shift(shape, axis) + min_int(run_bits(form, shape, axis, 0), shape->bits[axis] - 1);
    if (!(form->known >> bit & 1))
        return form->near >> bit & 1 ? unit_step(pointers) + 1 : unknown;
    uint64_t distance = (int64_t)form->stride[bit] < 0 ? -form->stride[bit] : form->stride[bit];
    const uint64_t cache_line = 128;
    return !distance ? unknown + 1 : distance < cache_line ? distance : unknown;
}

Vector promised_vector(const AddressFacts *facts, const Op *access) {
    const Value *pointers = access->operands[ACCESS_POINTERS];
    const Shape *shape = &pointers->type->shape;
    const Affine *form = form_of(facts, pointers), *mask = form_of(facts, access->operands[ACCESS_MASK]);
    Vector vector = {0};
    for (int axis = 1; axis < shape->rank; axis++)
        if (likely_distance(form, pointers, axis) <= likely_distance(form, pointers, vector.axis))
            vector.axis = axis;
    int element_bits = lowest_bit(unit_step(pointers));
    vector.bits =
        min_int(run_bits(form, shape, vector.axis, unit_step(pointers)), run_bits(mask, shape, vector.axis, 0));
    vector.bits = min_int(vector.bits, lowest_bit(WIDEST_VECTOR_BYTES) - element_bits);
    while (vector.bits > 0 && run_alignment(form, shape, vector.axis, vector.bits) < vector.bits + element_bits)
        vector.bits--;
    return vector;
}

// Triton spreads a tile over all threads before it widens anything, so up to there a false promise does no harm.
Vector widest_vector(const AddressFacts *facts, const Op *access) {
    Vector vector = promised_vector(facts, access);
    int bits_a_thread = shape_bits(&access->operands[ACCESS_POINTERS]->type->shape) - facts->thread_bits;
    if (access->code != OP_ASYNC_COPY && access_rests_on(facts, access, RESTS_ON_A_PROMISE))
        vector.bits = min_int(vector.bits, max_int(bits_a_thread, 0));
    return vector;
}

Vector vector_in_layout(const AddressFacts *facts, const Op *access, const Layout *layout) {
    Vector vector = widest_vector(facts, access);
    int shift = shape_shift(&access->operands[ACCESS_POINTERS]->type->shape, vector.axis);
    vector.bits = min_int(vector.bits, lowest_bit(~(layout_register_mask(layout) >> shift)));
    return vector;
}
