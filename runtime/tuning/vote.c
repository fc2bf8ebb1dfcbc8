// Runs each candidate once from the same start. For each output, the candidates whose results agree form a camp, and
// those outside the largest are rejected.
#include "runtime/devices/regions.h"
#include "runtime/tuning/tuning.h"
#include "support/agreement.h"

// Each camp holds a copy of its result, so a candidate that agrees with none of this many stands alone.
enum { MAX_CAMPS = 8, NO_CAMP = -1 };

// A lenient tuning compares this much of a larger buffer, in stretches from its first byte to its last.
enum { STRETCHES = 16, STRETCH_BYTES = 32 << 10, SAMPLE_BYTES = STRETCHES * STRETCH_BYTES };

typedef struct Camp {
    const Trial *founder;
    const void *result;
    int size;
} Camp;

typedef struct Ballot {
    int camp;
    const char *dissents[MAX_CAMPS]; // how it differs from each camp that it was compared with
} Ballot;

// On one output.
typedef struct Poll {
    const Output *output;
    Elements elements; // that are compared
    bool is_sampled;
    void *latest; // the result of the latest run
    Camp camps[MAX_CAMPS];
    int camp_count, voters;
    Ballot *ballots; // for each trial
} Poll;

static Poll open_poll(const Tuning *tuning, const Output *output) {
    bool is_sampled = is_lenient(tuning) && output->buffer->size > SAMPLE_BYTES;
    Elements elements = elements_of_buffer(output->buffer->type, is_sampled ? SAMPLE_BYTES : output->buffer->size);
    elements.leeway = output->leeway;
    return (Poll){output, elements, is_sampled, .ballots = NEW_ARRAY(tuning->job, Ballot, tuning->trials.count)};
}

static void read_result(Tuning *tuning, Poll *poll) {
    const tilec_arg *buffer = poll->output->buffer;
    size_t stretches = poll->is_sampled ? STRETCHES : 1, bytes = poll->is_sampled ? STRETCH_BYTES : buffer->size;
    size_t element_bytes = (size_t)poll->elements.bytes, last_start = (buffer->size - bytes) / element_bytes;
    if (!poll->latest)
        poll->latest = job_allocate(tuning->job, stretches, bytes);
    for (size_t i = 0; i < stretches; i++) {
        const char *from = (const char *)buffer->as.address + last_start * i / (STRETCHES - 1) * element_bytes;
        tilec_error *error = tilec_buffer_read(tuning->bench.device, from, (char *)poll->latest + i * bytes, bytes);
        bench_require(tuning->job, &tuning->bench, error);
    }
}

typedef struct Voter {
    const Poll *poll;
    Tolerance tolerance;
    const char *dissents[MAX_CAMPS];
    int camp;
} Voter;

static void compare_with_camps(Job *job, void *data) {
    Voter *voter = data;
    const Poll *poll = voter->poll;
    for (voter->camp = 0; voter->camp < poll->camp_count; voter->camp++) {
        const void *theirs = poll->camps[voter->camp].result;
        const char *how = find_disagreement(job, poll->elements, poll->latest, theirs, voter->tolerance);
        if (!how)
            return;
        voter->dissents[voter->camp] = how;
    }
}

// Comparisons take their memory from `passing`, which keeps none of it.
static void cast_ballot(Tuning *tuning, Job *passing, Poll *poll, const Trial *trial) {
    Ballot *ballot = &poll->ballots[trial->result.index];
    Voter voter = {.poll = poll, .tolerance = {tuning->options.tolerance, tuning->options.absolute_tolerance}};
    read_result(tuning, poll);
    job_run_in(tuning->job, passing, compare_with_camps, &voter);
    for (int i = 0; i < voter.camp; i++)
        ballot->dissents[i] = job_format(tuning->job, "in %s`%s`, %s", poll->is_sampled ? "a sample of " : "",
                                         poll->output->name, voter.dissents[i]);
    job_release(passing);
    poll->voters++;
    ballot->camp = voter.camp < MAX_CAMPS ? voter.camp : NO_CAMP;
    if (ballot->camp == poll->camp_count) {
        poll->camps[poll->camp_count++] = (Camp){trial, poll->latest, 0};
        poll->latest = NULL;
    }
    if (ballot->camp != NO_CAMP)
        poll->camps[ballot->camp].size++;
}

// A lenient tuning has no list of scratch buffers, and takes one with this many different results to be one.
static bool is_abandoned(const Tuning *tuning, const Poll *poll) {
    return is_lenient(tuning) && poll->camp_count == MAX_CAMPS;
}

// The largest camp's index, but for the one that is `excluded`.
static int largest_camp(const Poll *poll, int excluded) {
    int largest = NO_CAMP;
    for (int i = 0; i < poll->camp_count; i++)
        if (i != excluded && (largest == NO_CAMP || poll->camps[i].size > poll->camps[largest].size))
            largest = i;
    return largest;
}

// Of two camps' founders, only the later was compared with the other.
static const char *describe_split(const Tuning *tuning, const Poll *poll, int first, int second) {
    const Camp *earlier = &poll->camps[first < second ? first : second];
    const Camp *later = &poll->camps[first < second ? second : first];
    return job_format(tuning->job,
                      "the candidates of `%s` disagree, and no result has a majority: %s\nnote: that is under %s, "
                      "against %s",
                      tuning->kernel->name, poll->ballots[later->founder->result.index].dissents[earlier - poll->camps],
                      later->founder->result.description, earlier->founder->result.description);
}

// NO_CAMP where the poll rejects no one.
static int find_winner(Tuning *tuning, const Poll *poll) {
    int winner = largest_camp(poll, NO_CAMP), rival = largest_camp(poll, winner);
    if (rival == NO_CAMP)
        return NO_CAMP;
    int size = poll->camps[winner].size;
    if (is_lenient(tuning) ? 2 * size > poll->voters && !is_abandoned(tuning, poll) : size > poll->camps[rival].size)
        return winner;
    const char *split = describe_split(tuning, poll, winner, rival);
    if (!is_lenient(tuning))
        job_fail(tuning->job, STATUS_INVALID, "%s\nnote: a buffer that may differ must be named as scratch", split);
    tuning->doubt = tuning->doubt ? tuning->doubt : split;
    return NO_CAMP;
}

static void note_dissenters(Tuning *tuning, const Poll *poll, const char **reasons) {
    int winner = find_winner(tuning, poll);
    for (int i = 0; winner != NO_CAMP && i < tuning->trials.count; i++) {
        const Ballot *own = &poll->ballots[i], *winning = &poll->ballots[poll->camps[winner].founder->result.index];
        if (!trial_is_sound(&tuning->trials.items[i]) || own->camp == winner || reasons[i])
            continue;
        reasons[i] = own->dissents[winner]
                         ? job_format(tuning->job, "it disagrees with the rest: %s", own->dissents[winner])
                         : job_format(tuning->job, "the rest disagree with it: %s", winning->dissents[own->camp]);
    }
}

static void count_ballots(Tuning *tuning, const Poll *polls) {
    const char **reasons = NEW_ARRAY(tuning->job, const char *, tuning->trials.count), *some_reason = NULL;
    for (int i = 0; i < tuning->outputs.count; i++)
        note_dissenters(tuning, &polls[i], reasons);
    bool is_any_left = false;
    for (int i = 0; i < tuning->trials.count; i++) {
        is_any_left |= trial_is_sound(&tuning->trials.items[i]) && !reasons[i];
        some_reason = reasons[i] ? reasons[i] : some_reason;
    }
    if (!is_any_left && some_reason && is_lenient(tuning)) {
        tuning->doubt =
            job_format(tuning->job, "each candidate of `%s` differs from the rest in some buffer; for one, %s",
                       tuning->kernel->name, some_reason);
        return;
    }
    for (int i = 0; i < tuning->trials.count; i++) {
        tilec_trial *result = &tuning->trials.items[i].result;
        if (reasons[i])
            *result = (tilec_trial){i, result->description, TILEC_TRIAL_REJECTED, .reason = reasons[i]};
    }
}

static void release_job(void *job) {
    job_release(job);
}

// Poison shows an output that is left unwritten. But a lenient host's hooks may read it, and its views have gaps.
void reject_dissenters(Tuning *tuning) {
    Job *job = tuning->job, *passing = NEW(job, Job);
    job_defer(job, release_job, passing);
    Poll *polls = NEW_ARRAY(job, Poll, tuning->outputs.count);
    for (int i = 0; i < tuning->outputs.count; i++)
        polls[i] = open_poll(tuning, &tuning->outputs.items[i]);
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++) {
        if (!trial_is_sound(trial))
            continue;
        bench_reset(job, &tuning->bench, !is_lenient(tuning));
        tilec_error *error = bench_run_once(job, &tuning->bench, trial_subject(trial));
        if (error)
            trial_fail(tuning, trial, error);
        for (int i = 0; !error && i < tuning->outputs.count; i++)
            if (!is_abandoned(tuning, &polls[i]))
                cast_ballot(tuning, passing, &polls[i], trial);
    }
    count_ballots(tuning, polls);
}
