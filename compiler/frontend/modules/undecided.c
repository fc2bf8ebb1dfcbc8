// Host code under a condition that only the host can decide. Every side is run, and what they leave is merged:
//
//     if torch.foo():  BLOCK, STAGES = 64, 3
//     else:            BLOCK, STAGES = 32, 3        BLOCK is unknown, with the sides 64 and 32; STAGES is 3
//
// A side's assignments in its own frame are undone at its end, as for a run-time `if`. Nothing else is undone. So a
// variable elsewhere that a side assigns is merged with its old value at once, and an older list, dict or record that a
// side changes is *spoilt*: from then on it reads as unknown. A side that surely raises an exception leaves nothing.
#include "compiler/frontend/doubts.h"

Object doubt_over(Reader *r, Origin origin, const Frame *frame) {
    if (origin.module && !r->now.running)
        fail(r, "this changes a module's state each time that it is evaluated, which only the host can follow");
    const Doubt *doubt = r->now.doubt;
    // A module outlasts the condition under which it was first imported.
    bool is_older = doubt && (origin.time < doubt->since || (origin.module != r->now.running));
    if (is_older && (!frame || frame != doubt->frame))
        return doubt->cause;
    return r->now.trial ? doubt_from_trials(r, origin, frame) : UNBOUND;
}

Object doubt_over_change(Reader *r, Sequence *sequence) {
    if (sequence->origin.module != r->now.running)
        sequence->origin.meddled = ++r->time;
    return doubt_over(r, sequence->origin, NULL);
}

bool may_change(Reader *r, Object container) {
    Sequence *sequence = container.sequence;
    Object doubt = doubt_over_change(r, sequence);
    if (doubt.kind && !sequence->spoilt)
        sequence->spoilt = join_unknowns(r, doubt, NONE).unknown;
    return !sequence->spoilt;
}

const Doubt *make_doubt(Reader *r, Object cause, const Frame *frame) {
    Unknown condition = *join_unknowns(r, cause, NONE).unknown;
    condition.reach = UNBOUND;
    Doubt *doubt = NEW(r->job, Doubt);
    *doubt = (Doubt){wrap_unknown(r, condition), ++r->time, frame, r->now.doubt && r->now.doubt->may_have_returned};
    return doubt;
}

static bool is_surely_bool(Object value) {
    return value.kind == OBJECT_BOOL || (is_unknown(value) && value.unknown->is_bool);
}

Object merge_values(Reader *r, Object cause, Fork *fork, Object first, Object second) {
    if (objects_identical(r, first, second))
        return first;
    Unknown merged = *join_unknowns(r, join_unknowns(r, cause, first), second).unknown;
    merged.is_bool = is_surely_bool(first) && is_surely_bool(second);
    merged.fork = fork ? fork : NEW(r->job, Fork);
    merged.sides = make_pair(r, OBJECT_TUPLE, first, second).sequence->items;
    return wrap_unknown(r, merged);
}

bool may_be_unbound(Object value) {
    const Object *sides = is_unknown(value) ? value.unknown->sides : NULL;
    return sides && (!sides[0].kind || !sides[1].kind);
}

Object unless_unbound(Reader *r, Object value) {
    if (!may_be_unbound(value))
        return value;
    const Object *sides = value.unknown->sides;
    if (!r->now.probes && !is_trying(r))
        return unless_unbound(r, sides[0].kind ? sides[0] : sides[1]);
    note_hazard(r, value, NULL);
    Unknown maybe = *join_unknowns(r, value, NONE).unknown;
    maybe.is_missing = true;
    return wrap_unknown(r, maybe);
}

void apply_changes(Reader *r, const ChangeList *changes) {
    for (int i = 0; changes && i < changes->count; i++)
        set_variable(r, changes->items[i].variable, changes->items[i].value);
}

typedef struct Side {
    const Node *block;
    Flow flow;
} Side;

static void run_side(Reader *r, void *data) {
    Side *side = data;
    side->flow = execute_statement(r, side->block);
}

Outcome explore(Reader *r, const Doubt *doubt, const ChangeList *start, const Node *block) {
    const Doubt *outer = r->now.doubt;
    Side side = {.block = block};
    int mark = start_region(r);
    r->now.doubt = doubt;
    apply_changes(r, start);
    const char *fault = attempt(r, run_side, &side);
    r->now.doubt = outer;
    ChangeList changes = end_region(r, mark);
    if (fault && fault != r->exception)
        fail_again(r, fault);
    return (Outcome){side.flow, changes, fault, r->raised};
}

// A variable that one list lacks keeps its present value on that side.
static ChangeList merge_changes(Reader *r, Object cause, const ChangeList *first, const ChangeList *second) {
    Fork *fork = NEW(r->job, Fork);
    ChangeList merged = {0};
    ChangePairs pairs = pair_changes(r, first, second);
    for (int i = 0; i < pairs.count; i++) {
        ChangePair *pair = &pairs.items[i];
        for (int side = 0; side < COUNT_OF(pair->sides); side++)
            if (!pair->is_changed[side] && !pair->sides[side].kind)
                pair->sides[side] = r->now.frame->spoilt;
        Change change = {pair->variable, merge_values(r, cause, fork, pair->sides[0], pair->sides[1])};
        PUSH(r->job, merged, change);
    }
    return merged;
}

static Object result_of(const Frame *frame, const Outcome *outcome) {
    for (int i = 0; i < outcome->changes.count; i++)
        if (outcome->changes.items[i].variable == &frame->result)
            return outcome->changes.items[i].value;
    return NONE;
}

void return_in_doubt(Reader *r, const Doubt *doubt, Object result) {
    Frame *frame = r->now.frame;
    Doubt *early = job_copy(r->job, doubt, sizeof *doubt);
    early->may_have_returned = true;
    early->cause = frame->early ? join_unknowns(r, frame->early->cause, doubt->cause) : doubt->cause;
    frame->early_result = frame->early ? merge_values(r, early->cause, NULL, frame->early_result, result) : result;
    frame->early = early;
}

Flow merge_outcomes(Reader *r, const Doubt *doubt, const Outcome *outcomes, int count) {
    bool goes_on = false;
    for (int i = 0; i < count; i++) {
        goes_on |= !outcomes[i].exception && outcomes[i].flow != FLOW_RETURN;
        if (outcomes[i].exception)
            note_hazard(r, doubt->cause, outcomes[i].raised);
    }
    Outcome merged = {0};
    int survivors = 0;
    for (const Outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
        if (outcome->exception)
            continue;
        if (goes_on && outcome->flow == FLOW_RETURN)
            return_in_doubt(r, doubt, result_of(r->now.frame, outcome));
        else if (!survivors++)
            merged = *outcome;
        else if (outcome->flow == merged.flow)
            merged.changes = merge_changes(r, doubt->cause, &merged.changes, &outcome->changes);
        else
            fail_for_unknown(r, doubt->cause);
    }
    if (!survivors)
        raise_again(r, outcomes[0].raised == outcomes[count - 1].raised ? outcomes[0].raised : NULL,
                    outcomes[0].exception);
    apply_changes(r, &merged.changes);
    return merged.flow;
}

Flow execute_undecided(Reader *r, const Node *node, Object condition) {
    const Doubt *doubt = make_doubt(r, condition, r->now.frame);
    Outcome outcomes[2];
    outcomes[0] = explore(r, doubt, NULL, node->body);
    outcomes[1] = explore(r, doubt, NULL, node->otherwise);
    return merge_outcomes(r, doubt, outcomes, 2);
}
