#include "cli/tracking/interleave.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static Strings track_command(const Options *options, const char *program) {
    Job *job = options->job;
    Strings words = {0};
    const char *const start[] = {program, "track", "--runs", "2"};
    for (int i = 0; i < COUNT_OF(start); i++)
        PUSH(job, words, start[i]);
    for (Option option = 0; option < OPTION_COUNT; option++)
        for (int i = 0; INTERLEAVED_OPTIONS >> option & 1 && i < options->given[option].count; i++)
            PUSH(job, words, option_spelling(job, option, options->given[option].items[i]));
    PUSH(job, words, "--");
    PUSH(job, words, option_text(options, OPTION_SUITE));
    PUSH(job, words, NULL);
    return words;
}

// The record comes through a file in memory, so that nothing is left behind.
static Record *track_once(const Options *options, const char *program) {
    Job *job = options->job;
    Strings words = track_command(options, program);
    int output = memfd_create("record", MFD_CLOEXEC), status = 0;
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = output < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!error)
        error = posix_spawnp(&child, program, &actions, NULL, (char *const *)words.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        job_fail(job, STATUS_INVALID, "cannot run %s: %s", program, strerror(error));
    if (waitpid(child, &status, 0) < 0 || status)
        job_fail(job, STATUS_INVALID, "`%s track` failed", program);
    Record *record = record_read(job, job_format(job, "/proc/self/fd/%d", output));
    close(output);
    record->label = program;
    return record;
}

void track_interleaved(const Options *options, const char *const programs[2], int turns, Record *records[2]) {
    Record **parts[] = {NEW_ARRAY(options->job, Record *, turns), NEW_ARRAY(options->job, Record *, turns)};
    for (int i = 0; i < 2 * turns; i++) {
        int side = (i + i / 2) % 2; // old, new, new, old: a steady drift favours neither
        parts[side][i / 2] = track_once(options, programs[side]);
    }
    for (int side = 0; side < 2; side++)
        records[side] = record_merge(options->job, parts[side], turns);
}
