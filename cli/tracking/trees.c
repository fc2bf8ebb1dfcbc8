// A busy machine's speed drifts over seconds, so each kernel's old and new compile are timed back to back, and the test
// is on their ratios. Two more things keep the verdict from the noise. A kernel whose inputs are the same in both trees
// takes the same work, so it is the same whatever its samples say. And a kernel gets as many samples again, up to LOOKS
// times in all, if they cannot judge it or first find it slower; each look has its share of the chance of a false
// alarm.
#include "cli/tracking/trees.h"

#include <string.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/targets.h"
#include "cli/tracking/tracker.h"
#include "support/bits.h"

enum { OLD_TREE, NEW_TREE };
enum { LOOKS = 4, RUNS_IF_UNCHANGED = 3 };

// One name's subjects in the two trees.
typedef struct Pair {
    Subject *subjects[2];
    bool is_unchanged;
    int runs, wanted_runs;
} Pair;

typedef struct Trees {
    Job *job;
    Tracker *trackers[2];
    LIST(Pair *) pairs;
    Table pairs_by_name;
    Table suspects; // the names that a look has found slower
} Trees;

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

// Else the old tree's kernels would import the new tree's helpers, and a change in those would go unseen.
static Session *session_in_tree(Session *session, const char *tree) {
    Strings given = session->options->given[OPTION_INCLUDE], folders = {0};
    for (int i = 0; i < given.count; i++) {
        const char *own = path_join(session->job, tree, given.items[i]);
        PUSH(session->job, folders, exists(own) ? own : given.items[i]);
    }
    return session_with_option(session, OPTION_INCLUDE, folders);
}

// The kernels are always the tree's own, wherever the suite is found.
static Suite read_suite_of(Session *session, const char *tree, const char *other_tree) {
    Job *job = session->job;
    const char *name = option_text(session->options, OPTION_SUITE);
    if (!name)
        return suite_read(session, tree);
    bool is_relative = name[0] != '/';
    const char *own = path_join(job, tree, name), *other = path_join(job, other_tree, name);
    if (is_relative && exists(own))
        return suite_read(session, own);
    if (!has_suffix(name, ".json"))
        job_fail(job, STATUS_INVALID, "--suite %s is not in the tree %s", name, tree);
    if (is_relative && exists(other)) {
        say("note: %s has no %s, so its kernels are tracked by %s", tree, name, other);
        return suite_read_in(session, other, path_folder(job, own));
    }
    if (!exists(name))
        job_fail(job, STATUS_INVALID, "--suite %s is neither in %s nor in %s", name, tree, other_tree);
    return suite_read_in(session, name, tree);
}

static bool are_same_strings(SuiteStrings a, SuiteStrings b) {
    for (int i = 0; i < a.count && i < b.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

static bool are_same_bindings(const Bindings *a, const Bindings *b) {
    for (int i = 0; i < a->all.count; i++) {
        const Binding *other = bindings_find(b, a->all.items[i]->name);
        if (!other || strcmp(other->text, a->all.items[i]->text) != 0)
            return false;
    }
    return a->all.count == b->all.count;
}

static bool are_same_requests(const tilec_request *a, const tilec_request *b) {
    return a->sm == b->sm && a->num_warps == b->num_warps && a->num_stages == b->num_stages && a->flags == b->flags &&
           a->max_registers == b->max_registers && a->configuration == b->configuration;
}

// A recording's copy also holds the values of the program's globals.
static bool have_same_settings(const SuiteItem *a, const SuiteItem *b) {
    bool is_same_copy = a->copy && b->copy ? strcmp(a->copy->json, b->copy->json) == 0 : a->copy == b->copy;
    return is_same_copy && are_same_strings(a->defines, b->defines);
}

// The source's hash covers imports and environment variables.
static bool have_same_inputs(const Subject *old, const Subject *new) {
    const Launch *before = &old->measurement->launch, *after = &new->measurement->launch;
    const tilec_metrics *then = tilec_variant_metrics(before->variant), *now = tilec_variant_metrics(after->variant);
    bool is_same_kernel = strcmp(then->source_hash, now->source_hash) == 0 && then->ptx_bytes == now->ptx_bytes &&
                          strcmp(tilec_kernel_name(before->kernel), tilec_kernel_name(after->kernel)) == 0;
    return is_same_kernel && have_same_settings(old->entry.item, new->entry.item) &&
           are_same_bindings(&before->bindings, &after->bindings) &&
           are_same_requests(&before->request, &after->request);
}

static void find_pairs(Trees *trees, int runs) {
    const Subjects *subjects = &trees->trackers[NEW_TREE]->subjects;
    for (int i = 0; i < subjects->count; i++) {
        Subject *new = subjects->items[i], *old = tracker_find(trees->trackers[OLD_TREE], new->name);
        if (!old || !subject_is_sound(old) || !subject_is_sound(new))
            continue;
        Pair *pair = NEW(trees->job, Pair);
        *pair = (Pair){.subjects = {old, new}, .is_unchanged = have_same_inputs(old, new)};
        pair->wanted_runs = pair->is_unchanged ? min_int(runs, RUNS_IF_UNCHANGED) : runs;
        PUSH(trees->job, trees->pairs, pair);
        *table_slot(trees->job, &trees->pairs_by_name, new->name, strlen(new->name)) = pair;
    }
}

// One sample of each pair that wants more. False if none does.
static bool take_round(const Trees *trees) {
    bool has_timed = false;
    for (int i = 0; i < trees->pairs.count; i++) {
        Pair *pair = trees->pairs.items[i];
        if (pair->runs == pair->wanted_runs)
            continue;
        int first = pair->runs++ % 2; // so that going first favours neither
        subject_time(pair->subjects[first]);
        subject_time(pair->subjects[1 - first]);
        has_timed = true;
    }
    return has_timed;
}

static Record *record_of(const Trees *trees, int side) {
    Tracker *tracker = trees->trackers[side];
    Record *record = record_from_json(trees->job, tracker->tree, tracker_describe(tracker));
    for (int i = 0; i < record->kernels.count; i++) {
        TrackedKernel *kernel = record->kernels.items[i];
        const Pair *pair = table_get(&trees->pairs_by_name, kernel->name, strlen(kernel->name));
        kernel->is_unchanged = pair && pair->is_unchanged;
    }
    return record;
}

static void want_more(Pair *pair) {
    if (pair && !pair->is_unchanged)
        pair->wanted_runs = 2 * pair->runs;
}

// A spell of noise can outlast a few samples, so a regression must be seen twice.
static bool is_first_suspicion(Trees *trees, const Change *change) {
    if (change->verdict != VERDICT_REGRESSED || time_kind_named(change->metric) == NO_TIME)
        return false;
    const char *key = job_format(trees->job, "%d %s %s", change->is_suite, change->metric, change->name);
    void **slot = table_slot(trees->job, &trees->suspects, key, strlen(key));
    bool is_first = !*slot;
    *slot = trees;
    return is_first;
}

// The whole suite's test needs more of every kernel, which is worth it only if no kernel has failed the gate by itself.
static void want_more_where_in_doubt(Trees *trees, const Comparison *comparison) {
    bool is_suite_in_doubt = false, has_regression = false;
    for (int i = 0; i < comparison->changes.count; i++) {
        const Change *change = &comparison->changes.items[i];
        bool is_in_doubt = change->verdict == VERDICT_INCONCLUSIVE || is_first_suspicion(trees, change);
        if (change->is_suite)
            is_suite_in_doubt |= is_in_doubt;
        else if (is_in_doubt)
            want_more(table_get(&trees->pairs_by_name, change->name, strlen(change->name)));
        else
            has_regression |= change->verdict == VERDICT_REGRESSED;
    }
    for (int i = 0; is_suite_in_doubt && !has_regression && i < trees->pairs.count; i++)
        want_more(trees->pairs.items[i]);
}

Comparison compare_trees(Session *session, const char *const paths[2], int runs, Criteria criteria) {
    Trees trees = {.job = session->job};
    tracking_prepare(session);
    for (int side = 0; side < 2; side++) {
        Session *own = session_in_tree(session, paths[side]);
        trees.trackers[side] = tracker_create(own, read_suite_of(own, paths[side], paths[1 - side]), paths[side]);
    }
    outputs_check(trees.job);
    find_pairs(&trees, runs);
    criteria.are_paired = true;
    criteria.looks = LOOKS;
    Comparison comparison;
    for (int look = 0; look < LOOKS && (take_round(&trees) || !look); look++) {
        while (take_round(&trees))
            continue;
        comparison = compare_records(trees.job, record_of(&trees, OLD_TREE), record_of(&trees, NEW_TREE), criteria);
        want_more_where_in_doubt(&trees, &comparison);
    }
    return comparison;
}
