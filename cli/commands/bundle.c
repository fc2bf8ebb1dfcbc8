#include <stdio.h>
#include <string.h>

#include "cli/c_files.h"
#include "cli/command.h"
#include "cli/files.h"
#include "cli/targets.h"
#include "cli/tracking/suite.h"

// An entry of the suite for one target.
typedef struct Member {
    Session *session;
    SuiteEntry entry;
    const char *group; // the same for the entries that share a launcher
    tilec_bundle_item item;
} Member;

typedef LIST(Member *) Members;

static const char *const *end_with_null(Job *job, SuiteStrings strings) {
    const char **list = NEW_ARRAY(job, const char *, strings.count + 1);
    for (int i = 0; i < strings.count; i++)
        list[i] = strings.items[i];
    return list;
}

static void compile_to_ptx(Job *job, void *launch) {
    (void)job;
    launch_compile(launch);
}

// What was tuned for one card may not fit another, which then takes the first candidate that does.
static Launch *launch_that_fits(Job *job, const Member *member) {
    Launch *launch = suite_launch(member->session, job, &member->entry, NULL);
    const SuiteItems *candidates = &member->entry.item->tuning.candidates;
    for (int i = 0; i < candidates->count && job_run(job, compile_to_ptx, launch) == STATUS_DOES_NOT_FIT; i++) {
        SuiteEntry candidate = suite_entry_as(&member->entry, &candidates->items[i]);
        launch = suite_launch(member->session, job, &candidate, NULL);
    }
    return launch;
}

static void describe_tuning(Job *job, const SuiteTuning *tuning, tilec_bundle_item *item) {
    SuiteStrings key = {0}, chosen = {0};
    for (int i = 0; i < tuning->key.count; i++)
        if (tilec_kernel_parameter_index(item->kernel, tuning->key.items[i].name) >= 0)
            PUSH(job, key, tuning->key.items[i].name);
    for (int i = 0; i < tuning->parameters.count; i++)
        if (tilec_kernel_parameter_index(item->kernel, tuning->parameters.items[i]) >= 0)
            PUSH(job, chosen, tuning->parameters.items[i]);
    item->key = end_with_null(job, key);
    item->chosen = end_with_null(job, chosen);
}

// Defines and modes change what a kernel computes, and no argument tells of them.
static const char *group_of(Job *job, const SuiteEntry *entry, const Launch *launch) {
    const unsigned modes = TILEC_NO_FP_FUSION | TILEC_KEEP_SUBNORMALS | TILEC_DEBUG | TILEC_NO_OVERFLOW_CHECKS;
    Text group = {.job = job};
    text_printf(&group, "%s\n%s\n%x", tilec_kernel_name(launch->kernel), entry->file, launch->request.flags & modes);
    for (int i = 0; i < entry->item->defines.count; i++)
        text_printf(&group, "\n%s", entry->item->defines.items[i]);
    return text_string(&group);
}

static void make_item(Job *job, void *data) {
    Member *member = data;
    Launch *launch = launch_that_fits(job, member);
    launch->request.args = launch_arguments(launch, place_nowhere, NULL);
    launch->request.arg_count = tilec_kernel_parameter_count(launch->kernel);
    if (launch->bindings.has_used_stand_in)
        launch_compile(launch);
    member->group = group_of(job, &member->entry, launch);
    member->item = (tilec_bundle_item){.size = sizeof member->item,
                                       .name = member->entry.name,
                                       .kernel = launch->kernel,
                                       .request = &launch->request,
                                       .grid = launch->grid};
    if (member->entry.item->tuning.id)
        describe_tuning(job, &member->entry.item->tuning, &member->item);
}

static Members read_members(Session *session, const char *path) {
    Job *job = session->job;
    Sessions targets = sessions_per_target(session);
    Suite suite = suite_read(session, path);
    Members members = {0};
    for (int i = 0; i < suite.count; i++) {
        for (int t = 0; t < targets.count; t++) {
            Member *member = NEW(job, Member);
            *member = (Member){targets.items[t], suite.items[i], .group = NULL};
            Status status = job_run(job, make_item, member);
            if (status != STATUS_OK) // the fault is the suite's, not the command line's
                job_fail(job, status == STATUS_USAGE ? STATUS_INVALID : status, "%s cannot be bundled:\n%s",
                         member->entry.name, job->message);
            PUSH(job, members, member);
        }
    }
    return members;
}

// A launcher has its kernel's name, unless another would too. Each then has the name of its first entry.
static void name_launchers(Job *job, Members members) {
    Table firsts = {0}, groups_by_kernel = {0}, ambiguous = {0};
    for (int i = 0; i < members.count; i++) {
        const Member *member = members.items[i];
        const char *kernel = tilec_kernel_name(member->item.kernel);
        void **first = table_slot(job, &firsts, member->group, strlen(member->group));
        void **group = table_slot(job, &groups_by_kernel, kernel, strlen(kernel));
        *first = *first ? *first : (void *)member->entry.name;
        *group = *group ? *group : (void *)member->group;
        if (strcmp(*group, member->group) != 0)
            *table_slot(job, &ambiguous, kernel, strlen(kernel)) = &ambiguous;
    }
    for (int i = 0; i < members.count; i++) {
        Member *member = members.items[i];
        const char *kernel = tilec_kernel_name(member->item.kernel);
        if (table_get(&ambiguous, kernel, strlen(kernel)))
            member->item.launcher = table_get(&firsts, member->group, strlen(member->group));
    }
}

static const char *symbol_prefix(Job *job, const char *header_path) {
    const char *name = path_last_part(header_path);
    char *prefix = job_copy(job, name, strlen(name) - strlen(".h"));
    for (char *at = prefix; (at = strpbrk(at, "-. "));)
        *at = '_';
    return prefix;
}

static void bundle(Session *session) {
    Job *job = session->job;
    const char *name = option_text(session->options, OPTION_OUTPUT);
    if (path_is_stdout(name))
        job_fail(job, STATUS_USAGE, "a bundle is two files; give their name, as in -o model");
    CFiles files = c_files_claim(job, "-o", name);
    session->says_notes_once = true;
    Members members = read_members(session, session->options->operands.items[0]);
    outputs_check(job);
    name_launchers(job, members);
    const tilec_bundle_item **items = NEW_ARRAY(job, const tilec_bundle_item *, members.count);
    for (int i = 0; i < members.count; i++)
        items[i] = &members.items[i]->item;
    char *header = NULL, *source = NULL;
    require(job, tilec_bundle(symbol_prefix(job, files.header), items, members.count, &header, &source));
    job_defer(job, tilec_free, header);
    job_defer(job, tilec_free, source);
    c_files_write(job, files, header, source);
    printf("wrote %s and %s\n", files.header, files.source);
}

const Command BUNDLE_COMMAND = {
    .name = "bundle",
    .operands = "SUITE.json -o NAME",
    .summary = "write a suite's kernels as C that needs only the CUDA driver",
    .details =
        "Writes NAME.h and NAME.c, whose symbols start with NAME's last part. Each kernel gets one launcher, which\n"
        "picks among its variants by card, alignment, constants, heuristics and tuned key. It needs no GPU.\n\n"
        "  tilec bundle model.json -o model --arch sm_80 --arch sm_90a\n",
    .least_operands = 1,
    .most_operands = 1,
    .options = TAKES(OUTPUT) | TAKES(FILTER) | TAKES(LINE_INFO) | SOURCE_OPTIONS | TARGET_OPTIONS | CACHE_OPTIONS,
    .repeatable = TAKES(ARCH),
    .run = bundle,
};
