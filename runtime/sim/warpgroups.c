// Some instructions bind a whole warpgroup: its four warps must run the same ones, in the same order. They need not
// run them at one time, so the warp that is ahead lists them, and the others follow the list.
#include "runtime/sim/machine.h"

static Warp *first_of_warpgroup(const Warp *warp) {
    return &warp->program->warps[warp->index - warp->index % WARPGROUP_WARPS];
}

static const Warp *last_to_follow(const Warp *warp) {
    const Warp *first = first_of_warpgroup(warp), *last = first;
    for (const Warp *other = first; other < first + WARPGROUP_WARPS; other++)
        last = other->warpgroup_steps < last->warpgroup_steps ? other : last;
    return last;
}

static void drop_followed_steps(const Warp *warp, Warpgroup *group) {
    int followed = (int)(last_to_follow(warp)->warpgroup_steps - group->steps_dropped);
    if (followed <= group->steps.count / 2)
        return;
    group->steps.count -= followed;
    group->steps_dropped += (uint64_t)followed;
    memmove((void *)group->steps.items, (const void *)(group->steps.items + followed),
            (size_t)group->steps.count * sizeof *group->steps.items);
}

void sim_check_warpgroup_step(Warp *warp, const Instruction *in) {
    if (warp->active != ALL_LANES || (warp->index | (WARPGROUP_WARPS - 1)) >= warp->machine->warp_count)
        sim_fault(warp, -1, "wgmma and setmaxnreg need a whole warpgroup of 128 threads");
    Warpgroup *group = &warp->program->warpgroups[warp->index / WARPGROUP_WARPS];
    int step = (int)(warp->warpgroup_steps++ - group->steps_dropped);
    if (step == group->steps.count)
        PUSH(warp->machine->job, group->steps, in);
    else if (group->steps.items[step] != in)
        sim_fault(warp, -1, "divergent warpgroup: another of its warps ran a different .aligned instruction here (%s)",
                  sim_describe_line(warp->machine, group->steps.items[step]->ptx_line));
    drop_followed_steps(warp, group);
}

void sim_check_warpgroups_at_end(Program *program) {
    for (int first = 0; first + WARPGROUP_WARPS <= program->warps->machine->warp_count; first += WARPGROUP_WARPS) {
        const Warpgroup *group = &program->warpgroups[first / WARPGROUP_WARPS];
        Warp *last = &program->warps[last_to_follow(&program->warps[first])->index];
        int step = (int)(last->warpgroup_steps - group->steps_dropped);
        if (step == group->steps.count)
            continue;
        last->current = group->steps.items[step];
        sim_fault(last, -1,
                  "divergent warpgroup: a warp never runs an .aligned instruction that others of its warpgroup ran");
    }
}
