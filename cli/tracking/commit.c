#include "cli/tracking/commit.h"

#include <stdlib.h>
#include <string.h>

#include "cli/tracking/process.h"

json_t *date_describe(time_t moment) {
    char date[32] = "";
    struct tm parts;
    if (gmtime_r(&moment, &parts))
        strftime(date, sizeof date, "%FT%TZ", &parts);
    return json_string(date);
}

// What git prints, or null if it fails. It is told to write nothing, not even a fresher index.
static const char *ask_git(Job *job, const char *folder, const char *command, const char *option, const char *operand) {
    const char *const words[] = {"git", "--no-optional-locks", "-C", folder, command, option, operand, NULL};
    Finished git = process_run(job, words);
    return git.error || git.status ? NULL : git.output.data;
}

json_t *commit_describe(Job *job, const char *folder) {
    const char *head = ask_git(job, folder, "rev-list", "--timestamp", "HEAD^!"); // "SECONDS HASH"
    if (!head)
        return NULL;
    char *hash = NULL;
    time_t moment = (time_t)strtoll(head, &hash, 10);
    hash += strspn(hash, " ");
    const char *count = ask_git(job, folder, "rev-list", "--count", "HEAD^@");
    const char *changes = ask_git(job, folder, "status", "--porcelain", "--untracked-files=no");
    json_int_t ancestors = count ? strtoll(count, NULL, 10) : 0;
    return json_pack("{ss# so sI sb}", "hash", hash, (int)strcspn(hash, "\n"), "date", date_describe(moment),
                     "ancestors", ancestors, "is_modified", changes && *changes);
}
