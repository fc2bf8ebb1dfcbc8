// Shows that f(a, b) is f(b, a), by evaluating both on symbols.
//
// A symbol is a residue modulo a large prime, and each argument gets an arbitrary one. Sums, products and float
// quotients are computed in that field, so expressions that algebra makes equal get one residue: Welford's
// `a + (b - a) * m / (n + m)` equals its mirror image. Any other operation is a hash of its operands.
//
// A comparison, a minimum or an unknown boolean is a *question*. Each answer is assumed in turn, and the two sides must
// agree under every set of answers. "Equal" replaces one symbol by the other. So an argmax that breaks ties by index
// passes, and one that takes the later of two equal elements does not. An impossible set of answers can only make the
// proof fail, as do loops and running out of steps.
//
// Two things are taken for granted, since without them the usual functions are not even associative. Nothing is NaN
// unless the function tests for that with `x != x`. And where a function divides, a total `a + b` that it returns is a
// weight, which passes the guards against a zero divisor.
#include "compiler/ir/commuting.h"

#include "compiler/ir/evaluate.h"

#include <math.h>

typedef uint64_t Symbol;

static const Symbol PRIME = UINT64_MAX - 58;
static const Symbol NOT_A_NUMBER = 0x4E614E4E614E4E61;

enum { MOST_FACTS = 24, MOST_VALUES = 256, MOST_STEPS = 50000 };

typedef enum Relation { LESS, GREATER, EQUAL, UNORDERED } Relation;

// Under EQUAL, `left` is replaced by `right`.
typedef struct Fact {
    DType type;
    Symbol left, right;
    Relation relation;
} Fact;

typedef struct Known {
    const Value *value;
    Symbol symbol;
} Known;

typedef struct Prover {
    const Op *reduction;
    bool divides, gave_up;
    int steps;
    Fact facts[MOST_FACTS];
    int fact_count;
    // The first question that the facts left open. Once there is one, the evaluation's result means nothing.
    Fact answers[3];
    int answer_count;
    // Of one evaluation.
    bool is_swapped;
    Known known[MOST_VALUES];
    int known_count;
} Prover;

static Symbol add(Symbol a, Symbol b) {
    return (Symbol)(((unsigned __int128)a + b) % PRIME);
}

static Symbol multiply(Symbol a, Symbol b) {
    return (Symbol)((unsigned __int128)a * b % PRIME);
}

static Symbol power(Symbol base, uint64_t exponent) {
    Symbol result = 1;
    for (; exponent; exponent >>= 1, base = multiply(base, base))
        result = exponent & 1 ? multiply(result, base) : result;
    return result;
}

static Symbol inverse(Symbol a) {
    return power(a, PRIME - 2);
}

static Symbol of_integer(int64_t integer) {
    return integer < 0 ? PRIME + (uint64_t)integer : (uint64_t)integer;
}

static Symbol mix(Symbol hash, uint64_t word) {
    for (int round = 0; round < 3; round++) {
        hash = (hash ^ hash >> 31) * 0x9E3779B97F4A7C15 + word + 1;
        word ^= hash >> 29;
    }
    return hash % PRIME;
}

static Symbol of_constant(DType type, uint64_t bits) {
    if (!dtype_is_float(type))
        return of_integer(integer_value(type, bits));
    double number = float_value(type, bits);
    if (!isfinite(number))
        return isnan(number) ? NOT_A_NUMBER : mix(OP_CONSTANT, bits);
    int exponent = 0;
    Symbol digits = of_integer((int64_t)ldexp(frexp(number, &exponent), 53));
    exponent -= 53;
    return multiply(digits, exponent < 0 ? power(PRIME / 2 + 1, (uint64_t)-exponent) : power(2, (uint64_t)exponent));
}

static Symbol of_argument(int index) {
    return mix(OP_REDUCE, (uint64_t)index);
}

static void ask(Prover *prover, const Fact *answers, int count) {
    if (prover->answer_count)
        return;
    memcpy(prover->answers, answers, sizeof *answers * (size_t)count);
    prover->answer_count = count;
}

static const Fact *find_fact(const Prover *prover, DType type, Symbol left, Symbol right) {
    for (const Fact *fact = prover->facts; fact < prover->facts + prover->fact_count; fact++)
        if (fact->type == type && fact->left == left && fact->right == right)
            return fact;
    return NULL;
}

// Whether this is a returned total, and `bound` a constant from 0 to 1, as in `where(total == 0, ...)`.
static bool is_guarded_weight(const Prover *prover, Symbol symbol, const Value *bound) {
    if (!prover->divides || !ir_made_by(bound, OP_CONSTANT))
        return false;
    DType type = bound->type->element;
    uint64_t bits = bound->op->attributes.bits;
    double number = dtype_is_float(type) ? float_value(type, bits) : (double)bits;
    int count = prover->reduction->operand_count;
    for (int i = 0; i < count && number >= 0 && number <= 1; i++)
        if (symbol == add(of_argument(i), of_argument(count + i)))
            return ir_made_by(prover->reduction->blocks[0]->last->operands[i], OP_ADD);
    return false;
}

// Between an operation's two operands.
static Relation relate(Prover *prover, const Op *op, Symbol left, Symbol right) {
    DType type = op->operands[0]->type->element;
    if (left == NOT_A_NUMBER || right == NOT_A_NUMBER)
        return UNORDERED;
    if (left == right) {
        bool tests_for_nan = op->operands[0] == op->operands[1] && dtype_is_float(type);
        if (tests_for_nan && !find_fact(prover, type, left, left))
            ask(prover, (Fact[]){{type, left, left, EQUAL}, {type, left, NOT_A_NUMBER, EQUAL}}, 2);
        return EQUAL;
    }
    if (type == DTYPE_I1)
        return left < right ? LESS : GREATER;
    if (is_guarded_weight(prover, left, op->operands[1]))
        return GREATER;
    const Fact *fact = find_fact(prover, type, left, right), *mirror = find_fact(prover, type, right, left);
    if (fact)
        return fact->relation;
    if (mirror)
        return mirror->relation == EQUAL ? EQUAL : mirror->relation == LESS ? GREATER : LESS;
    ask(prover, (Fact[]){{type, left, right, LESS}, {type, left, right, GREATER}, {type, left, right, EQUAL}}, 3);
    return LESS;
}

static bool holds(Predicate predicate, Relation relation) {
    switch (predicate) {
    case COMPARE_EQ: return relation == EQUAL;
    case COMPARE_NE: return relation != EQUAL;
    case COMPARE_LT: return relation == LESS;
    case COMPARE_LE: return relation == LESS || relation == EQUAL;
    case COMPARE_GT: return relation == GREATER;
    default: return relation == GREATER || relation == EQUAL;
    }
}

static Symbol extreme(Prover *prover, const Op *op, Symbol a, Symbol b) {
    Relation relation = relate(prover, op, a, b);
    if (relation == UNORDERED)
        return (a == NOT_A_NUMBER) == (bool)op->attributes.keeps_nan ? a : b;
    return (relation == LESS) == (op->code == OP_MIN) ? a : b;
}

// One of an operation's results, as a function about which nothing is known but whether it commutes.
static Symbol opaque(const Value *value, const Symbol *operands) {
    const Op *op = value->op;
    Symbol hash = mix(mix(op->code, value->type->element), (uint64_t)value->index);
    for (size_t i = 0; i < COUNT_OF(op->attributes.words); i++)
        hash = mix(hash, (uint64_t)op->attributes.words[i]);
    for (const char *letter = op->text; letter && *letter; letter++)
        hash = mix(hash, (uint64_t)*letter);
    if (OP_INFO[op->code].traits & COMMUTES)
        return mix(hash, add(mix(hash, operands[0]), mix(hash, operands[1])));
    for (int i = 0; i < op->operand_count; i++)
        hash = mix(mix(hash, op->operands[i]->type->element), operands[i]);
    return hash;
}

// Booleans are always 0 or 1 here, so logic on them is simply computed.
static Symbol logic(const Op *op, const Symbol *operands) {
    ScalarOp scalar = {op->code, DTYPE_I1, {DTYPE_I1, DTYPE_I1, DTYPE_I1}, op->attributes};
    return evaluate_scalar(&scalar, operands);
}

static Symbol arithmetic(const Value *value, const Symbol *operands) {
    const Op *op = value->op;
    Symbol a = operands[0], b = operands[1];
    bool is_float = dtype_is_float(value->type->element);
    switch (op->code) {
    case OP_ADD: return add(a, b);
    case OP_SUB: return add(a, PRIME - b);
    case OP_MUL: return multiply(a, b);
    case OP_FMA: return add(multiply(a, b), operands[2]);
    case OP_DIV: return is_float && b ? multiply(a, inverse(b)) : opaque(value, operands);
    case OP_CAST: return is_float || op->operands[0]->type->element == DTYPE_I1 ? a : opaque(value, operands);
    case OP_MATH: return !a && op->attributes.function <= MATH_EXP2 ? 1 : opaque(value, operands);
    default: return opaque(value, operands);
    }
}

static Symbol evaluate(Prover *prover, const Value *value);

static Symbol evaluate_result(Prover *prover, const Value *value) {
    const Op *op = value->op;
    if (op->code == OP_IF)
        return evaluate(prover, op->blocks[!evaluate(prover, op->operands[0])]->last->operands[value->index]);
    if (op->code == OP_SELECT)
        return evaluate(prover, op->operands[evaluate(prover, op->operands[0]) ? 1 : 2]);
    Symbol operands[3] = {0};
    if (!(OP_INFO[op->code].traits & ELEMENTWISE) || ir_own_effects(op) || op->operand_count > 3) {
        prover->gave_up = true;
        return 0;
    }
    for (int i = 0; i < op->operand_count; i++)
        operands[i] = evaluate(prover, op->operands[i]);
    if (op->code == OP_COMPARE)
        return holds(op->attributes.predicate, relate(prover, op, operands[0], operands[1]));
    if (op->code == OP_MIN || op->code == OP_MAX)
        return extreme(prover, op, operands[0], operands[1]);
    if (value->type->element == DTYPE_I1 && OP_INFO[op->code].operands == 2)
        return logic(op, operands);
    // These give NaN for NaN; other operations treat it as any symbol.
    bool spreads_nan = op->code == OP_ADD || op->code == OP_SUB || op->code == OP_MUL || op->code == OP_DIV;
    if (spreads_nan && (operands[0] == NOT_A_NUMBER || operands[1] == NOT_A_NUMBER))
        return NOT_A_NUMBER;
    return arithmetic(value, operands);
}

static Symbol evaluate_afresh(Prover *prover, const Value *value) {
    int count = prover->reduction->operand_count;
    if (ir_made_by(value, OP_CONSTANT))
        return of_constant(value->type->element, value->op->attributes.bits);
    if (!ir_is_inside(ir_home(value), prover->reduction))
        return mix(OP_YIELD, (uint64_t)value->id);
    if (value->op)
        return evaluate_result(prover, value);
    return of_argument(prover->is_swapped ? (value->index + count) % (2 * count) : value->index);
}

static Symbol apply_facts(Prover *prover, DType type, Symbol symbol) {
    for (const Fact *fact = prover->facts; fact < prover->facts + prover->fact_count; fact++)
        if (fact->relation == EQUAL && fact->type == type && fact->left == symbol)
            symbol = fact->right;
    if (type != DTYPE_I1 || symbol <= 1)
        return symbol;
    ask(prover, (Fact[]){{type, symbol, 0, EQUAL}, {type, symbol, 1, EQUAL}}, 2);
    return 0;
}

static Symbol evaluate(Prover *prover, const Value *value) {
    for (int i = 0; i < prover->known_count; i++)
        if (prover->known[i].value == value)
            return prover->known[i].symbol;
    prover->gave_up |= prover->known_count == MOST_VALUES || ++prover->steps > MOST_STEPS;
    if (prover->gave_up || prover->answer_count)
        return 0;
    Known *known = &prover->known[prover->known_count++];
    known->value = value;
    known->symbol = apply_facts(prover, value->type->element, evaluate_afresh(prover, value));
    return known->symbol;
}

static Symbol evaluate_side(Prover *prover, const Value *result, bool is_swapped) {
    prover->is_swapped = is_swapped;
    prover->known_count = 0;
    return evaluate(prover, result);
}

// Under the facts so far, and every answer to what they leave open.
static bool is_symmetric(Prover *prover, const Value *result) {
    prover->answer_count = 0;
    Symbol straight = evaluate_side(prover, result, false), swapped = evaluate_side(prover, result, true);
    if (prover->gave_up || prover->fact_count == MOST_FACTS)
        return false;
    if (!prover->answer_count)
        return straight == swapped;
    Fact answers[COUNT_OF(prover->answers)];
    memcpy(answers, prover->answers, sizeof answers);
    bool agrees = true;
    for (int i = 0, count = prover->answer_count; agrees && i < count; i++) {
        prover->facts[prover->fact_count++] = answers[i];
        agrees = is_symmetric(prover, result);
        prover->fact_count--;
    }
    return agrees;
}

const Op *sole_combining_op(const Op *op) {
    const Block *block = op->blocks[0];
    const Op *sole = block->first;
    if (op->operand_count != 1 || sole->next != block->last || !(OP_INFO[sole->code].traits & COMMUTES))
        return NULL;
    bool takes_both = sole->operands[0]->block == block && sole->operands[1]->block == block &&
                      sole->operands[0] != sole->operands[1];
    return takes_both && block->last->operands[0] == sole->results[0] ? sole : NULL;
}

bool combiner_commutes(const Op *reduction) {
    if (sole_combining_op(reduction))
        return true;
    const Block *block = reduction->blocks[0];
    Prover prover = {.reduction = reduction};
    for (const Op *op = block->first; op; op = ir_walk_next(block, op))
        prover.divides |= op->code == OP_DIV && dtype_is_float(op->results[0]->type->element);
    for (int i = 0; i < reduction->operand_count; i++)
        if (!is_symmetric(&prover, block->last->operands[i]))
            return false;
    return true;
}
