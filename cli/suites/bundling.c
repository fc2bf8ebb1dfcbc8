#include "cli/suites/bundling.h"

#include <ctype.h>
#include <string.h>

#include "cli/files.h"
#include "cli/targets.h"
#include "cli/tracking/suite.h"

// The entries that share a launcher.
typedef struct Group {
    const char *name; // of its first entry
    json_t *globals;  // what the recorded program's names meant, as far as its entries asked
    Table followed;   // for each constant, the number of members that know its heuristic
    int member_count;
    struct Group *next; // of the same kernel, file and settings
} Group;

// An entry for one target.
typedef struct Member {
    Session *session;
    SuiteEntry entry;
    const SuiteItem *taken; // the entry's own item, or one of its candidates
    Launch *launch;
    Group *group;
} Member;

typedef struct Bundler {
    Job *job;
    LIST(Member *) members;
    Table groups;
    Table group_counts; // by the kernel's name
} Bundler;

static int *counter(Job *job, Table *table, const char *key) {
    void **slot = table_slot(job, table, key, strlen(key));
    return *slot = *slot ? *slot : NEW(job, int);
}

static void compile_to_ptx(Job *job, void *launch) {
    (void)job;
    launch_compile(launch);
}

static void take_item(Job *job, Member *member, const SuiteItem *item) {
    SuiteEntry entry = suite_entry_as(&member->entry, item);
    member->taken = item;
    member->launch = suite_launch(member->session, job, &entry, NULL);
}

// What was tuned for one card may not fit another, which then takes the first candidate that does.
static void take_tuned_candidate(Job *job, Member *member) {
    const SuiteItem *item = member->entry.item;
    int sm = member->launch->request.sm;
    take_item(job, member, suite_item_tuned(item, NULL, sm));
    const SuiteItems *candidates = &item->tuning.candidates;
    for (int i = 0; i < candidates->count && job_run(job, compile_to_ptx, member->launch) == STATUS_DOES_NOT_FIT; i++)
        take_item(job, member, &candidates->items[i]);
}

// The choices for a kernel's own @triton.autotune are in the disk cache, under the card that they were made on.
static void ask_for_tuned_configuration(const Member *member) {
    tilec_request *request = &member->launch->request;
    if (!tilec_kernel_has_configurations(member->launch->kernel) || request->flags & TILEC_COMPLETED)
        return;
    request->device = session_assembling_device(member->session, request->sm);
    request->flags |= request->device ? TILEC_TUNED : 0;
}

static const json_t *parse_copy(Job *job, const SuiteItem *item) {
    return json_keep(job, json_parse(job, item->name, (Bytes){item->copy->json, strlen(item->copy->json)}));
}

static const char *without_spaces(Job *job, const char *text) {
    Text kept = {.job = job};
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            text_add_bytes(&kept, text, 1);
    return text_string(&kept);
}

// Shipping the old kernel is never what was meant. Of an edit elsewhere in the file, the suite's reader has told.
static void refuse_if_stale(Job *job, const SuiteItem *item) {
    bool is_recorded = item->copy && item->copy->has_host && item->file_digest;
    const char *digest = is_recorded ? suite_file_digest(job, item->file) : NULL;
    if (!digest || strcmp(digest, item->file_digest) == 0)
        return;
    const char *definition = strstr(json_text_at(parse_copy(job, item), "text", ""), "def ");
    if (definition && !strstr(without_spaces(job, file_read(job, item->file).data), without_spaces(job, definition)))
        job_fail(job, STATUS_INVALID, "it is stale, since %s has been edited in %s; record the program again",
                 item->kernel, item->file);
}

static void prepare_launch(Job *job, void *data) {
    Member *member = data;
    refuse_if_stale(job, member->entry.item);
    take_item(job, member, member->entry.item);
    if (member->entry.item->tuning.id)
        take_tuned_candidate(job, member);
    ask_for_tuned_configuration(member);
    Launch *launch = member->launch;
    launch->request.args = launch_arguments(launch, place_nowhere, NULL);
    launch->request.arg_count = tilec_kernel_parameter_count(launch->kernel);
    if (launch->bindings.has_used_stand_in)
        launch_compile(launch);
}

// What the recorded program told the compiler of its globals and its objects, by question.
static json_t *globals_of(Job *job, const SuiteItem *item) {
    json_t *globals = json_keep(job, json_object());
    if (item->copy)
        json_object_update(globals, json_object_get(parse_copy(job, item), "answers"));
    return globals;
}

static bool agree(const json_t *known, json_t *more) {
    const char *question = NULL;
    json_t *answer = NULL;
    json_object_foreach(more, question, answer) {
        const json_t *other = json_object_get(known, question);
        bool is_argument = strncmp(question, "constants#:", strlen("constants#:")) == 0; // which the launcher checks
        if (other && !is_argument && !json_equal(other, answer))
            return false;
    }
    return true;
}

// Defines, modes and globals change what a kernel computes, and no argument tells of them.
static void join_group(Bundler *bundler, Member *member) {
    const unsigned modes = TILEC_NO_FP_FUSION | TILEC_KEEP_SUBNORMALS | TILEC_DEBUG | TILEC_NO_OVERFLOW_CHECKS;
    Job *job = bundler->job;
    const char *kernel = tilec_kernel_name(member->launch->kernel);
    Text key = {.job = job};
    text_printf(&key, "%s\n%s\n%x", kernel, member->entry.file, member->launch->request.flags & modes);
    for (int i = 0; i < member->taken->defines.count; i++)
        text_printf(&key, "\n%s", member->taken->defines.items[i]);
    json_t *globals = globals_of(job, member->taken);
    Group **link = (Group **)table_slot(job, &bundler->groups, key.bytes, key.length);
    while (*link && !agree((*link)->globals, globals))
        link = &(*link)->next;
    if (!*link) {
        *link = job_copy(job, &(Group){member->entry.name, .globals = globals}, sizeof(Group));
        ++*counter(job, &bundler->group_counts, kernel);
    }
    Group *group = member->group = *link;
    json_object_update_missing(group->globals, globals);
    group->member_count++;
    for (int i = 0; i < member->taken->heuristics.count; i++)
        ++*counter(job, &group->followed, member->taken->heuristics.items[i].name);
}

static void add_member(Bundler *bundler, Session *session, SuiteEntry entry) {
    Job *job = bundler->job;
    Member *member = job_copy(job, &(Member){session, entry, .taken = NULL}, sizeof(Member));
    Status status = job_run(job, prepare_launch, member);
    if (status != STATUS_OK) // the fault is the suite's, not the command line's
        job_fail(job, status == STATUS_USAGE ? STATUS_INVALID : status, "%s cannot be bundled:\n%s", entry.name,
                 job->message);
    join_group(bundler, member);
    PUSH(job, bundler->members, member);
}

static const char *const *end_with_null(Job *job, Strings strings) {
    PUSH(job, strings, NULL);
    return strings.items;
}

static void add_if_parameter(const Member *member, Strings *names, const char *name) {
    if (tilec_kernel_parameter_index(member->launch->kernel, name) >= 0)
        PUSH(member->launch->job, *names, name);
}

// A constant is the caller's to pass unless every entry knows the heuristic that set it.
static void describe_decorators(Job *job, const Member *member, tilec_bundle_item *item) {
    const SuiteTuning *tuning = &member->entry.item->tuning;
    Strings key = {0}, chosen = {0}, conditions = {0};
    for (int i = 0; i < tuning->key.count; i++)
        add_if_parameter(member, &key, tuning->key.items[i].name);
    for (int i = 0; i < tuning->parameters.count; i++)
        add_if_parameter(member, &chosen, tuning->parameters.items[i]);
    for (int i = 0; i < member->taken->heuristics.count; i++) {
        SuiteArgument heuristic = member->taken->heuristics.items[i];
        if (*counter(job, &member->group->followed, heuristic.name) < member->group->member_count)
            continue;
        PUSH(job, chosen, heuristic.name);
        if (strcmp(heuristic.value, "True") != 0)
            PUSH(job, conditions, heuristic.value);
    }
    item->key = tuning->id ? end_with_null(job, key) : NULL;
    item->chosen = end_with_null(job, chosen);
    item->conditions = end_with_null(job, conditions);
}

static const char *const *spellings_of(Job *job, const Member *member) {
    const tilec_kernel *kernel = member->launch->kernel;
    const char **spellings = NEW_ARRAY(job, const char *, tilec_kernel_parameter_count(kernel));
    for (int i = 0; i < member->taken->spellings.count; i++) {
        SuiteArgument spelling = member->taken->spellings.items[i];
        int index = tilec_kernel_parameter_index(kernel, spelling.name);
        if (index >= 0)
            spellings[index] = spelling.value;
    }
    return spellings;
}

// A launcher has its kernel's name, unless another would too. Each then has the name of its first entry.
static const tilec_bundle_item *item_of(Bundler *bundler, const Member *member) {
    Launch *launch = member->launch;
    bool is_ambiguous = *counter(bundler->job, &bundler->group_counts, tilec_kernel_name(launch->kernel)) > 1;
    tilec_bundle_item item = {.size = sizeof item,
                              .kernel = launch->kernel,
                              .request = &launch->request,
                              .name = member->entry.name,
                              .launcher = is_ambiguous ? member->group->name : NULL,
                              .grid = launch->grid,
                              .spellings = spellings_of(bundler->job, member)};
    if (is_ambiguous)
        say_once(member->session, job_format(bundler->job,
                                             "note: the entries of %s differ in their file, defines, modes or globals, "
                                             "so their launchers are named after entries",
                                             tilec_kernel_name(launch->kernel)));
    describe_decorators(bundler->job, member, &item);
    return job_copy(bundler->job, &item, sizeof item);
}

BundleItems bundle_items_read(Session *session, const char *path) {
    Bundler bundler = {.job = session->job};
    Sessions targets = sessions_per_target(session);
    Suite suite = suite_read(session, path);
    for (int i = 0; i < suite.count; i++)
        for (int t = 0; t < targets.count; t++)
            add_member(&bundler, targets.items[t], suite.items[i]);
    BundleItems items = {0};
    for (int i = 0; i < bundler.members.count; i++)
        PUSH(bundler.job, items, item_of(&bundler, bundler.members.items[i]));
    return items;
}
