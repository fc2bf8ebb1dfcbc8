// A kernel may use a value that the host chooses, as long as the choice makes no difference. The kernel is built once
// for each way in which the forks that it meets can go, depth first, and all builds must print alike.
#include "compiler/frontend/doubts.h"
#include "compiler/ir/text.h"
#include "compiler/passes/passes.h"

enum { MAX_BUILDS = 64 };

typedef struct Decision {
    int side;
    Object value; // that first needed it, and where
    Place place;
} Decision;

struct Decisions {
    LIST(Decision) path;
    int met;            // how many of them this build has taken
    LIST(Fork *) taken; // in this build
    Table conditions;   // an unknown condition's fork
    NameList notes;     // of this build, from its first fork on
    Function *(*make)(Reader *r, void *data);
    void *data;
    Function *function;
};

static int decide(Reader *r, Fork *fork, Object value) {
    Decisions *decisions = r->decisions;
    if (fork->side)
        return fork->side;
    if (decisions->met == decisions->path.count)
        PUSH(r->job, decisions->path, ((Decision){1, value, *r->now.place}));
    PUSH(r->job, decisions->taken, fork);
    return fork->side = decisions->path.items[decisions->met++].side;
}

Object take_side(Reader *r, Object value) {
    while (r->decisions && is_unknown(value) && value.unknown->sides) {
        Object side = value.unknown->sides[decide(r, value.unknown->fork, value) - 1];
        if (!side.kind)
            fail_for_unknown(r, value);
        value = unless_spoilt(r, side);
    }
    return value;
}

bool take_branch(Reader *r, Object condition) {
    if (!r->decisions)
        fail_for_unknown(r, condition);
    void **slot = table_slot(r->job, &r->decisions->conditions, (const void *)&condition.unknown, sizeof(void *));
    *slot = *slot ? *slot : NEW(r->job, Fork);
    return decide(r, *slot, condition) == 1;
}

Object fix_side(Object value, bool (*wanted)(Object side)) {
    if (!is_unknown(value) || !value.unknown->sides)
        return value;
    Object first = fix_side(value.unknown->sides[0], wanted), second = fix_side(value.unknown->sides[1], wanted);
    if (wanted(first) == wanted(second) || is_unknown(first) || is_unknown(second))
        return value;
    value.unknown->fork->side = wanted(first) ? 1 : 2;
    return wanted(first) ? first : second;
}

bool hold_note(Reader *r, const char *note) {
    if (!r->decisions || !r->decisions->path.count)
        return false;
    bool is_repeat = !r->decisions->met;
    if (!is_repeat)
        PUSH(r->job, r->decisions->notes, note);
    return true;
}

static void run_build(Reader *r, void *data) {
    Decisions *decisions = data;
    decisions->function = decisions->make(r, decisions->data);
}

static const char *build_once(Reader *r, Decisions *decisions) {
    decisions->met = 0;
    decisions->notes = (NameList){0};
    r->decisions = decisions;
    const char *fault = attempt(r, run_build, decisions);
    r->decisions = NULL;
    for (; decisions->taken.count; decisions->taken.count--)
        decisions->taken.items[decisions->taken.count - 1]->side = 0;
    return fault;
}

static const char *print_build(Reader *r, const Decisions *decisions) {
    Text text = {.job = r->job};
    remove_dead_code(decisions->function);
    ir_print(&text, decisions->function);
    for (int i = 0; i < decisions->notes.count; i++)
        text_printf(&text, "\n%s", decisions->notes.items[i]);
    return text_string(&text);
}

static _Noreturn void fail_at_decision(Reader *r, const Decision *decision) {
    set_place(r, &decision->place);
    fail_for_unknown(r, decision->value);
}

// Turns the last fork that has a side left, and gives it; null if there is none.
static Decision *turn_last_fork(Decisions *decisions) {
    while (decisions->path.count && decisions->path.items[decisions->path.count - 1].side == 2)
        decisions->path.count--;
    Decision *last = decisions->path.count ? &decisions->path.items[decisions->path.count - 1] : NULL;
    if (last)
        last->side = 2;
    return last;
}

Function *build_every_way(Reader *r, Function *(*make)(Reader *r, void *data), void *data) {
    Decisions decisions = {.make = make, .data = data};
    const char *fault = build_once(r, &decisions);
    if (!decisions.path.count && fault)
        fail_again(r, fault);
    if (!decisions.path.count)
        return decisions.function;
    // A fault that every side has is the kernel's own.
    const char *expected = fault ? fault : print_build(r, &decisions);
    int builds = 1;
    for (const Decision *last; (last = turn_last_fork(&decisions));) {
        Decision turned = *last;
        fault = build_once(r, &decisions);
        if (++builds > MAX_BUILDS || strcmp(expected, fault ? fault : print_build(r, &decisions)) != 0)
            fail_at_decision(r, &turned);
    }
    if (fault)
        fail_again(r, fault);
    for (int i = 0; i < decisions.notes.count; i++)
        give_note(r, NULL, decisions.notes.items[i]);
    return decisions.function;
}
