// Assertions that are checked when the kernel runs, and the checks for overflow that debugging adds.
//
// A function that combines elements cannot stop the launch itself: it has no effects, and a scan also runs it on values
// that are then thrown away. So it computes the number of the assertion that failed, or 0. That number is combined
// along with the elements, and tested after the reduction or scan.
#include "compiler/frontend/control_flow.h"
#include "compiler/frontend/data_model.h"
#include "compiler/frontend/tensors.h"

static bool is_in_combiner_loop(const Reader *r) {
    return r->combiner && r->builder.block != r->combiner->block;
}

static void note_failure(Reader *r, Combiner *combiner, Value *holds, const char *message) {
    if (is_in_combiner_loop(r))
        fail(r, "an assertion in a function that combines elements cannot be inside a run-time loop");
    Assertion assertion = {message, r->now.place};
    PUSH(r->job, combiner->assertions, assertion);
    Value *earlier = combiner->failure ? combiner->failure : build_i32(&r->builder, 0);
    Value *own = build_i32(&r->builder, combiner->assertions.count);
    combiner->failure = build_select(&r->builder, holds, earlier, own);
}

void build_assertion(Reader *r, Value *holds, const char *message) {
    Object is_skipped = apply_unary(r, OPERATOR_NOT, selected_elements(r));
    if (is_tensor(is_skipped))
        holds = tensor_binary(r, OPERATOR_BIT_OR, make_tensor(holds), is_skipped).tensor;
    if (ir_is_constant(holds, 1))
        return;
    if (r->combiner)
        note_failure(r, r->combiner, holds, message);
    else
        build_op(&r->builder, OP_ASSERT, &holds, 1)->text = message;
}

void assert_after_combining(Reader *r, const Combiner *combiner, Value *failures) {
    const Place *place = r->now.place;
    for (int i = 0; i < combiner->assertions.count; i++) {
        set_place(r, combiner->assertions.items[i].place);
        Object holds = tensor_binary(r, OPERATOR_NE, make_tensor(failures), make_integer(i + 1));
        build_assertion(r, holds.tensor, combiner->assertions.items[i].message);
    }
    set_place(r, place);
}

static const char *checked_operation(Operator op) {
    return op == OPERATOR_ADD ? "add" : op == OPERATOR_SUB ? "sub" : op == OPERATOR_MUL ? "mul" : NULL;
}

// The language's own functions wrap where they mean to.
static bool checks_overflow(const Reader *r) {
    return r->is_debug && !(r->builder.function->target.modes & MODE_NO_OVERFLOW_CHECKS) &&
           !r->now.frame->file->is_prelude && !is_in_combiner_loop(r);
}

Object checked_binary(Reader *r, Operator op, Object left, Object right) {
    Object result = tensor_binary(r, op, left, right);
    DType type = element_of(result.tensor);
    if (!checks_overflow(r) || !checked_operation(op) || !dtype_is_integer(type) || dtype_bits(type) == 64)
        return result;
    Value *operands[2];
    unify(r, left, right, false, operands);
    Value *wide_left = cast_to(r, operands[0], DTYPE_I64);
    Object exact = tensor_binary(r, op, make_tensor(wide_left), make_tensor(cast_to(r, operands[1], DTYPE_I64)));
    Object fits = tensor_binary(r, OPERATOR_EQ, exact, make_tensor(cast_to(r, result.tensor, DTYPE_I64)));
    const char *message =
        job_format(r->job, "int%d overflow detected for operation %s", dtype_bits(type), checked_operation(op));
    build_assertion(r, fits.tensor, message);
    return result;
}
