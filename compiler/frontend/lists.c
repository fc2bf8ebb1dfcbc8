// Lists that a kernel makes and changes. As in Triton they count as tuples, and exist only while it is compiled.
//
// A change is made in place, so every name for the list sees it. But only assignments to variables are undone and
// merged by run-time branches and loops. So under those, a list that is older than they are is copied, and the one
// variable that holds it is assigned the copy.
#include "compiler/frontend/control_flow.h"

Object as_kernel_list(Object tuple) {
    tuple.sequence->is_kernel_list = true;
    return tuple;
}

bool changes_a_list(const char *method) {
    static const char *const METHODS[] = {"append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"};
    for (int i = 0; i < COUNT_OF(METHODS); i++)
        if (strcmp(method, METHODS[i]) == 0)
            return true;
    return false;
}

static bool reaches(Reader *r, Object object, const Sequence *list) {
    if (!has_sequence(object))
        return false;
    bool is_found = object.sequence == list;
    descend(r);
    for (int i = 0; !is_found && i < object.sequence->count; i++)
        is_found = reaches(r, object.sequence->items[i], list);
    ascend(r);
    return is_found;
}

bool is_only_holder(Reader *r, const Variable *variable) {
    const Frame *frame = r->now.frame;
    // The caller may have a name for a list that is older than this call.
    if (!is_kernel_list(variable->value) || variable->value.sequence->origin.time < frame->origin.time)
        return false;
    for (int i = 0; i < frame->variables.count; i++)
        if (frame->variables.items[i] != variable &&
            reaches(r, frame->variables.items[i]->value, variable->value.sequence))
            return false;
    return true;
}

Object list_to_change(Reader *r, Object list) {
    const Frame *frame = r->now.frame;
    int made = list.sequence->origin.time;
    if (made < r->loop_since)
        fail(r, "a run-time loop can change an earlier list only by assigning its items, in the function that made it "
                "and through its only name; to build a list, use `tl.static_range`");
    if (made > branch_since(r))
        return list;
    for (int i = 0; i < frame->variables.count; i++) {
        Variable *variable = frame->variables.items[i];
        if (is_kernel_list(variable->value) && variable->value.sequence == list.sequence &&
            is_only_holder(r, variable)) {
            set_variable(r, variable, copy_sequence(r, list));
            return variable->value;
        }
    }
    fail(r, "under a run-time condition, a list can be changed only in the function that made it, and through its only "
            "name");
}
