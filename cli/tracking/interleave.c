#include "cli/tracking/interleave.h"

#include <stdio.h>
#include <sys/wait.h>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/tracking/process.h"
#include "cli/tracking/tracker.h"

static Strings track_command(Job *job, const Options *options, const char *program) {
    Strings words = {0};
    const char *const start[] = {program, "track", "--runs", "2"};
    for (int i = 0; i < COUNT_OF(start); i++)
        PUSH(job, words, start[i]);
    for (Option option = 0; option < OPTION_COUNT; option++)
        for (int i = 0; TRACKING_OPTIONS >> option & 1 && i < options->given[option].count; i++)
            PUSH(job, words, option_spelling(job, option, options->given[option].items[i]));
    PUSH(job, words, "--");
    PUSH(job, words, option_text(options, OPTION_SUITE));
    PUSH(job, words, NULL);
    return words;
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
static void pass_on_messages(const Turn *turn, Bytes text) {
    void **said = table_slot(turn->options->job, turn->messages, text.data, text.size + 1);
    if (!*said)
        fputs(text.data, stderr);
    *said = turn->messages;
}

static Record *parse_record(Job *job, const char *program, Bytes text) {
    json_t *root = json_parse(job, job_format(job, "the output of `%s track`", program), text);
    return record_from_json(job, program, json_keep(job, root));
}

static void take_turn(Job *job, void *data) {
    Turn *turn = data;
    Finished track = process_run(job, track_command(job, turn->options, turn->program).items);
    if (track.error)
        job_fail(job, STATUS_INVALID, "cannot run %s: %s", turn->program, system_error(job, track.error));
    pass_on_messages(turn, track.messages);
    // A kernel that fails is in the record, and compare judges it.
    if (!track.output.size || !WIFEXITED(track.status) || WEXITSTATUS(track.status) > EXIT_FAULT)
        fail_as_track(job, turn->program, track.status);
    const Record *round = parse_record(job, turn->program, track.output);
    Job *keeper = turn->options->job;
    if (!turn->merged) {
        turn->merged = parse_record(keeper, turn->program, track.output);
        record_forget_rounds(turn->merged);
    }
    record_add_round(keeper, turn->merged, round);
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
