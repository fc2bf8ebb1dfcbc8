// Times the candidates in heats. All that are left run in each heat, so that a card which warms up slows them alike,
// and after each heat those that trail the leader by more than a narrowing margin leave.
#include <math.h>

#include "runtime/tuning/tuning.h"
#include "support/bits.h"
#include "support/quantile.h"

// Each heat takes `share` of repeat_ms from each runner.
static const struct {
    double share, margin;
} HEATS[] = {{0.02, 1.4}, {0.04, 1.15}, {0.06, 1.08}, {0.08, 1.05}, {0.1, 1.03}, {0.1, 1.02}, {0.1, INFINITY}};

// No one's first few samples are trusted alone.
enum { LEAST_SAMPLES = 3, LEAST_HEATS = 2 };

typedef struct Runner {
    Trial *trial;
    double estimate;
    LIST(double) samples;
    double behind; // its ratio to the leader when it left, or 0
} Runner;

typedef LIST(Runner) Runners;

static void run_heat(Tuning *tuning, Runner *runner, double milliseconds) {
    int count = max_int(rounds_within(milliseconds, runner->estimate), LEAST_SAMPLES);
    const double *samples = bench_sample(tuning->job, &tuning->bench, trial_subject(runner->trial), count);
    for (int i = 0; i < count; i++)
        PUSH(tuning->job, runner->samples, samples[i]);
    tilec_trial *result = &runner->trial->result;
    size_t taken = (size_t)runner->samples.count;
    result->ms = quantile_in_place(runner->samples.items, taken, 0.5);
    result->p20_ms = quantile_in_place(runner->samples.items, taken, 0.2);
    result->p80_ms = quantile_in_place(runner->samples.items, taken, 0.8);
}

static double leading_time(Runners runners, double recalled) {
    double best = recalled;
    for (int i = 0; i < runners.count; i++)
        best = runners.items[i].behind > 0 ? best : fmin(best, runners.items[i].trial->result.ms);
    return best;
}

// Gives the number that are left.
static int drop_losers(Runners runners, double leading, double margin) {
    int left = 0;
    for (Runner *runner = runners.items; runner < runners.items + runners.count; runner++) {
        tilec_trial *result = &runner->trial->result;
        if (runner->behind == 0 && leading > 0 && result->ms > margin * leading) {
            runner->behind = result->ms / leading;
            result->outcome = TILEC_TRIAL_DROPPED;
        }
        left += runner->behind == 0;
    }
    return left;
}

void race(Tuning *tuning) {
    Job *job = tuning->job;
    Runners runners = {0};
    double recalled = INFINITY;
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++) {
        if (trial_is_sound(trial) && trial->result.is_recalled)
            recalled = fmin(recalled, trial->result.ms);
        else if (trial_is_sound(trial))
            PUSH(job, runners,
                 ((Runner){trial, .estimate = bench_estimate(job, &tuning->bench, trial_subject(trial))}));
    }
    if (runners.count)
        bench_warm_up(job, &tuning->bench, trial_subject(runners.items->trial), runners.items->estimate);
    int left = runners.count, needed = isfinite(recalled) ? 1 : 2;
    for (int heat = 0; heat < COUNT_OF(HEATS) && left && (heat < LEAST_HEATS || left >= needed); heat++) {
        for (int i = 0; i < runners.count; i++) {
            Runner *runner = &runners.items[heat % 2 ? runners.count - 1 - i : i];
            if (runner->behind == 0)
                run_heat(tuning, runner, HEATS[heat].share * tuning->bench.options.repeat_ms);
        }
        left = drop_losers(runners, leading_time(runners, recalled), HEATS[heat].margin);
    }
    // One that left while the card was cool must not look better than those that stayed.
    double best = leading_time(runners, recalled);
    for (int i = 0; i < runners.count; i++) {
        tilec_trial *result = &runners.items[i].trial->result;
        result->ms = fmax(result->ms, runners.items[i].behind * best);
        result->p80_ms = fmax(result->p80_ms, result->ms);
    }
}

void benchmark_by_host(Tuning *tuning) {
    for (Trial *trial = tuning->trials.items; trial < tuning->trials.items + tuning->trials.count; trial++) {
        tilec_trial *result = &trial->result;
        if (!trial_is_sound(trial) || result->is_recalled)
            continue;
        bench_reset(tuning->job, &tuning->bench, false);
        bench_require(tuning->job, &tuning->bench,
                      tuning->options.benchmark(tuning->options.host, result->index, &result->ms));
        if (isnan(result->ms))
            job_fail(tuning->job, STATUS_USAGE, "the host's timer gave NaN for %s", result->description);
        result->p20_ms = result->p80_ms = result->ms;
    }
}
