// One point of a benchmark: prepares every provider, checks their results, and times them in turns.
#ifndef TILEC_CLI_BENCHMARK_CONTEST_H
#define TILEC_CLI_BENCHMARK_CONTEST_H

#include "cli/benchmark/provider.h"

enum { DEFAULT_ROUNDS = 5, MAX_ROUNDS = 1000 };

// The first is the subject's, whose steps are those of --then.
typedef LIST(Recipe) Recipes;

// Reads --then and --against, and starts the outside programs.
Recipes recipes_from_options(Session *session);

bool contests_are_timed(Session *session);

// `launch` is the subject's first kernel, not yet compiled. Gives a row of results.json, without its point.
json_t *contest_run(Launch *launch, Recipes recipes);

// In check.c. The two checks give in words what confirmed the subject's result, or null.
void contest_find_roles(Contest *contest);
const char *contest_check_by_reference(Contest *contest);
bool contest_check_later_steps(Contest *contest); // whether the reference confirmed all that --then adds
const char *contest_check_by_rivals(Contest *contest);
void contest_reset_buffers(Job *job, const Contest *contest, bool only_in_place);

// `provider` is a Provider of this process.
tilec_work provider_queue;

// Runs `body` in `job`. A rival that lacks something, or whose program breaks down, is skipped.
void contest_attempt(Job *job, Contest *contest, Provider *provider, void (*body)(Job *job, Contest *, Provider *));

// What the card can do in a second, with the subject's kind of arithmetic. Zero is unknown.
typedef struct Peaks {
    double bandwidth, arithmetic;
} Peaks;

Peaks peaks_for(const Execution *subject);

// In peaks.c: the share of the card's peak bandwidth or arithmetic, whichever is larger, and which that is.
void add_share_of_peak(json_t *run, const Execution *subject);

#endif
