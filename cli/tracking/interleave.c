#include "cli/tracking/interleave.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/files.h"

static Strings track_command(Job *job, const Options *options, const char *program) {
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

// A child's output comes through a file in memory, so that nothing is left behind.
typedef struct Capture {
    int descriptor;
    const char *path;
} Capture;

static void close_capture(void *capture) {
    close(((Capture *)capture)->descriptor);
}

static Capture *capture_create(Job *job) {
    Capture *capture = NEW(job, Capture);
    capture->descriptor = memfd_create("track", MFD_CLOEXEC);
    if (capture->descriptor < 0)
        job_fail(job, STATUS_UNAVAILABLE, "cannot make a file in memory: %s", system_error(job, errno));
    job_defer(job, close_capture, capture);
    capture->path = job_format(job, "/proc/self/fd/%d", capture->descriptor);
    return capture;
}

// Gives the status as waitpid does.
static int run_program(Job *job, Strings words, const Capture *output, const Capture *messages) {
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, output->descriptor, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, messages->descriptor, STDERR_FILENO);
    if (!error)
        error = posix_spawnp(&child, words.items[0], &actions, NULL, (char *const *)words.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (error || waitpid(child, &status, 0) < 0)
        job_fail(job, STATUS_INVALID, "cannot run %s: %s", words.items[0], system_error(job, error ? error : errno));
    return status;
}

static _Noreturn void fail_as_track(Job *job, const char *program, int status) {
    if (WIFSIGNALED(status))
        job_fail(job, STATUS_INVALID, "`%s track` was ended by signal %d", program, WTERMSIG(status));
    int code = WEXITSTATUS(status);
    Status own = code == EXIT_USAGE ? STATUS_USAGE : code == EXIT_MACHINE_LACKS ? STATUS_UNAVAILABLE : STATUS_INVALID;
    job_fail(job, own, "`%s track` made no record", program);
}

typedef struct Turn {
    const Options *options;
    const char *program;
    Record *merged;  // of the program's turns so far, in the options' job
    Table *messages; // that were passed on
} Turn;

// Every turn says the same, so each message is passed on once.
static void pass_on_messages(Job *job, const Turn *turn, const Capture *capture) {
    Bytes text = file_read(job, capture->path);
    void **said = table_slot(turn->options->job, turn->messages, text.data, text.size + 1);
    if (!*said)
        fputs(text.data, stderr);
    *said = turn->messages;
}

static void take_turn(Job *job, void *data) {
    Turn *turn = data;
    const Capture *output = capture_create(job), *messages = capture_create(job);
    int status = run_program(job, track_command(job, turn->options, turn->program), output, messages);
    pass_on_messages(job, turn, messages);
    // A kernel that fails is in the record, and compare judges it.
    bool has_record = lseek(output->descriptor, 0, SEEK_END) > 0;
    if (!has_record || !WIFEXITED(status) || WEXITSTATUS(status) > EXIT_FAULT)
        fail_as_track(job, turn->program, status);
    Job *keeper = turn->options->job;
    if (!turn->merged)
        turn->merged = record_without_rounds(keeper, output->path);
    turn->merged->label = turn->program;
    record_add_round(keeper, turn->merged, record_read(job, output->path));
}

void track_interleaved(const Options *options, const char *const programs[2], int turns, Record *records[2]) {
    Job *job = options->job, *own = job_create_child(job);
    Table messages = {0};
    Turn sides[] = {{options, programs[0], NULL, &messages}, {options, programs[1], NULL, &messages}};
    input_note(programs[0]);
    input_note(programs[1]);
    input_note(option_text(options, OPTION_SUITE));
    outputs_check(job);
    for (int i = 0; i < 2 * turns; i++) {
        int side = (i + i / 2) % 2; // old, new, new, old: a steady drift favours neither
        if (job_run(own, take_turn, &sides[side]) != STATUS_OK)
            job_fail(job, own->status, "%s", own->message);
        job_release(own);
    }
    for (int side = 0; side < 2; side++)
        records[side] = sides[side].merged;
}
